from django.utils.translation import gettext_lazy as _

from retention.core.navigation import LINK_VIEW_NAMES, MENUS, PANEL_TEMPLATES

MENUS["programme"].add_tab(30, _("Cohorts"), "records:overview")
MENUS["programme"].add_pages("datasets:list", "records")
LINK_VIEW_NAMES["exports_upload"] = "records:upload"
LINK_VIEW_NAMES["example_programme"] = "records:example"
PANEL_TEMPLATES["export_versions"] = "records/versions.html"
