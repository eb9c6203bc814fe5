from django.utils.translation import gettext_lazy as _

from retention.core.navigation import LINK_VIEW_NAMES, MENUS

MENUS["programme"].add_tab(50, _("Programme report"), "reports:programme")
MENUS["programme"].add_pages("studies:list", "reports:study")
MENUS["study"].add_tab(110, _("Report"), "reports:study")
LINK_VIEW_NAMES["study_report"] = "reports:study"
