"""Template filters and tags, available in every template without `{% load %}`."""

import json
from collections.abc import Sequence
from itertools import accumulate

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from retention.core.charts import ChartSpec, apply_chart_theme, compute_chart_bundle_version
from retention.core.colours import CLASS_PALETTE
from retention.core.formatting import format_number, format_percent
from retention.core.messages import format_message, format_parameter
from retention.core.navigation import MENUS, PANEL_TEMPLATES, get_link_url

register = template.Library()
register.filter(format_message)
register.filter(format_parameter)
register.filter("number", format_number)
register.filter("percent", format_percent)
register.simple_tag(get_link_url, name="link_url")


@register.simple_tag
def render_chart(spec: ChartSpec, description: str) -> SafeString:
    """Render the element in which charts.js draws `spec`. `description` is its text for screen readers."""
    return format_html(
        '<div class="chart" data-description="{}" data-chart="{}" data-library="{}"></div>',
        description,
        json.dumps(apply_chart_theme(spec), default=str, allow_nan=False),
        reverse("core:chart_library", args=[compute_chart_bundle_version()]),
    )


@register.filter(name="colour_class")
def get_colour_css_class(class_index: int) -> str:
    return f"class-{class_index % len(CLASS_PALETTE)}"


@register.simple_tag
def render_share_bar(counts: Sequence[float]) -> SafeString:
    """Render `counts` as a stacked bar in the class colours.

    The bar is hidden from screen readers, so the template must also state the shares as text.
    """
    widths = [100 * count / (sum(counts) or 1) for count in counts]
    bars = format_html_join(
        "",
        '<rect class="{}" x="{}" width="{}" height="1"/>',
        (
            (get_colour_css_class(index), f"{end - width:.2f}", f"{width:.2f}")
            for index, (width, end) in enumerate(zip(widths, accumulate(widths), strict=True))
        ),
    )
    return format_html(
        '<svg class="shares" viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true">{}</svg>', bars
    )


@register.simple_tag(takes_context=True)
def render_tab(context: template.Context, label: str, view_name: str, pk: object, pages: str = "") -> SafeString:
    """Render a link to `view_name`, marked as current there and on the space-separated view names in `pages`."""
    is_current = context["request"].resolver_match.view_name in (view_name, *pages.split())
    return _render_tab_link(label, view_name, pk, is_current)


@register.simple_tag(takes_context=True)
def render_menu_tabs(context: template.Context, name: str, pk: object) -> SafeString:
    """Render the visible tabs of the registered menu `name`, for the object with primary key `pk`."""
    menu = MENUS[name]
    current_tab = menu.find_current_tab(context["request"].resolver_match)
    visible_tabs = [tab for tab in menu.tabs if tab.is_visible(context)]
    links = [[_render_tab_link(str(tab.label), tab.view_name, pk, tab is current_tab)] for tab in visible_tabs]
    return format_html_join("\n", "{}", links)


def _render_tab_link(label: str, view_name: str, pk: object, is_current: bool) -> SafeString:
    url = reverse(view_name, args=[pk])
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, "page" if is_current else "false", label)


@register.simple_tag(takes_context=True)
def render_panel(context: template.Context, name: str) -> SafeString:
    """Render the template of the registered panel `name` with the current context."""
    assert context.template
    return context.template.engine.get_template(PANEL_TEMPLATES[name]).render(context)


@register.simple_tag
def get_max_file_bytes() -> str:
    return str(settings.MAX_FILE_BYTES)
