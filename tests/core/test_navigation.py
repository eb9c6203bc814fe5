import re
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.conf import settings
from django.template import Context, Template
from django.urls import NoReverseMatch, get_resolver
from django.utils import translation

from retention.core.navigation import LINK_VIEW_NAMES, MENUS
from tests.installation import ROOT
from tests.test_access import iter_url_names


def build_resolver_match(view_name):
    return SimpleNamespace(view_name=view_name, app_name=view_name.partition(":")[0])


def render_template(source, **variables):
    request = SimpleNamespace(resolver_match=build_resolver_match("studies:list"))
    return Template(source).render(Context({"request": request, "pk": uuid4(), **variables}))


def find_references(app, other_apps):
    """Return the URL names and templates of `other_apps` that occur in the code and templates of `app`."""
    pattern = re.compile(rf"""["' ]((?:{"|".join(other_apps)})(?::{{?[a-z_]+|/[\w/{{}}]+\.html))""")
    paths = [*(ROOT / "retention" / app).rglob("*.py"), *(ROOT / "templates" / app).rglob("*.html")]
    return {(path.name, name) for path in paths for name in pattern.findall(path.read_text("utf-8"))}


@pytest.mark.parametrize("app", settings.OWN_APPS[:-1])
def test_an_app_names_no_url_or_template_of_a_later_app(app):
    assert find_references(app, settings.OWN_APPS[settings.OWN_APPS.index(app) + 1 :]) == set()


def test_find_references_detects_urls_and_templates():
    references = find_references("students", ["studies"])
    assert {("navigation.py", "studies:tree"), ("base.html", "studies/base.html")} <= references


def test_every_registered_view_name_exists():
    view_names = {*LINK_VIEW_NAMES.values(), *(tab.view_name for menu in MENUS.values() for tab in menu.tabs)}
    assert view_names <= set(iter_url_names(get_resolver()))


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ('{% render_tab "Label" "studies:unknown" pk %}', NoReverseMatch),
        ('{% render_menu_tabs "unknown" pk %}', KeyError),
        ('{% link_url "unknown" pk as url %}', KeyError),
        ('{% render_panel "unknown" %}', KeyError),
    ],
)
def test_an_unknown_name_raises(source, error):
    with pytest.raises(error):
        render_template(source)


@pytest.mark.parametrize(
    ("menu", "page", "expected_tab"),
    [
        ("programme", "records:upload", "datasets:list"),
        ("programme", "records:overview", "records:overview"),
        ("programme", "comparisons:study", "studies:list"),
        ("programme", "comparisons:adviser_network", "advising:home"),
        ("programme", "api:tokens", "programmes:members"),
        ("study", "students:upload", "students:list"),
        ("study", "students:group", "studies:tree"),
        ("study", "students:record", "studies:classify"),
    ],
)
def test_a_view_s_tab_takes_precedence_over_its_app_s(menu, page, expected_tab):
    assert MENUS[menu].find_current_tab(build_resolver_match(page)).view_name == expected_tab


@pytest.mark.parametrize(
    ("is_owner", "expected_labels"),
    [
        (False, ["Studies", "Cohorts", "Course advice", "Programme report"]),
        (True, ["Studies", "Data", "Cohorts", "Course advice", "Programme report", "Jobs", "Settings"]),
    ],
)
def test_a_menu_renders_the_visible_tabs_in_order(is_owner, expected_labels):
    with translation.override("en"):
        html = render_template('{% render_menu_tabs "programme" pk %}', is_analyst=is_owner, is_owner=is_owner)
    assert re.findall(r">(.+)</a>", html) == expected_labels
    assert re.findall(r'"page">(.+)</a>', html) == ["Studies"]
