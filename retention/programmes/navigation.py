from django.template import Context
from django.utils.translation import gettext_lazy as _

from retention.core.navigation import LINK_VIEW_NAMES, MENUS


def is_analyst(context: Context) -> bool:
    return context["is_analyst"]


def is_owner(context: Context) -> bool:
    return context["is_owner"]


MENUS["programme"].add_tab(70, _("Settings"), "programmes:members", "programmes", is_visible=is_owner)
MENUS["settings"].add_tab(10, _("Members"), "programmes:members")
MENUS["settings"].add_tab(20, _("Access log"), "programmes:access_log")
MENUS["settings"].add_tab(40, _("Rename or delete"), "programmes:edit", "programmes:delete")
LINK_VIEW_NAMES["home"] = "programmes:list"
