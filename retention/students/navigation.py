"""The menu tabs and named links of the students app."""

from django.utils.translation import gettext_lazy as _

from retention.core.navigation import LINK_VIEW_NAMES, MENUS
from retention.programmes.navigation import is_analyst

MENUS["programme"].add_pages("studies:list", "students")
MENUS["study"].add_tab(90, _("Current students"), "students:list", "students", is_visible=is_analyst)
MENUS["study"].add_pages("studies:tree", "students:group")
MENUS["study"].add_pages("studies:classify", "students:record")
LINK_VIEW_NAMES["current_students"] = "students:list"
LINK_VIEW_NAMES["group_students"] = "students:group"
LINK_VIEW_NAMES["student_search"] = "students:find"
