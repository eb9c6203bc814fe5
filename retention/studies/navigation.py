"""The menu tabs and named links of the studies app."""

from django.template import Context
from django.utils.translation import gettext_lazy as _

from retention.core.navigation import LINK_VIEW_NAMES, MENUS
from retention.studies.models import Study


def has_search(context: Context) -> bool:
    """Return True if the study in the template `context` includes an attribute search."""
    study: Study = context["study"]
    return study.settings.search is not None


MENUS["programme"].add_tab(10, _("Studies"), "studies:list", "studies")
MENUS["study"].add_tab(10, _("Summary"), "studies:summary")
MENUS["study"].add_tab(20, _("Tree"), "studies:tree")
MENUS["study"].add_tab(30, _("Rules"), "studies:rules")
MENUS["study"].add_tab(40, _("Factors"), "studies:factors")
MENUS["study"].add_tab(50, _("Scores"), "studies:dashboard")
MENUS["study"].add_tab(60, _("Best attributes"), "studies:search", is_visible=has_search)
MENUS["study"].add_tab(70, _("Trust"), "studies:trust")
MENUS["study"].add_tab(80, _("Classify a student"), "studies:classify")
LINK_VIEW_NAMES["programme_home"] = "studies:list"
LINK_VIEW_NAMES["new_study"] = "studies:new"
