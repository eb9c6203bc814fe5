from django.utils.translation import gettext_lazy as _

from retention.core.navigation import MENUS

MENUS["programme"].add_pages("programmes:members", "api")
MENUS["settings"].add_tab(30, _("API tokens"), "api:tokens")
