"""Views for the user guide and the chart script."""

from functools import cache

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString
from django.views.decorators.cache import cache_control
from markdown_it import MarkdownIt

from retention.core.charts import ensure_chart_bundle


@cache
def render_guide_html(language: str) -> SafeString:
    """Return docs/guide.`language`.md as HTML, with its images served as static files."""
    markdown = (settings.ASSETS_DIR / "docs" / f"guide.{language}.md").read_text("utf-8")
    return SafeString(MarkdownIt("js-default").render(markdown.replace("](images/", f"]({settings.STATIC_URL}guide/")))


@login_not_required
@cache_control(public=True, max_age=365 * 24 * 3600, immutable=True)
def serve_chart_bundle(request: HttpRequest, version: str) -> FileResponse:
    """Serve the Vega bundle. `version` is unused: it changes the URL, so that browsers can cache indefinitely."""
    return FileResponse(ensure_chart_bundle().open("rb"), content_type="text/javascript; charset=utf-8")


@login_not_required
def show_guide(request: HttpRequest) -> HttpResponse:
    return render(request, "core/guide.html", {"guide_html": render_guide_html(request.LANGUAGE_CODE)})
