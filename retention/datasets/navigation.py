from django.utils.translation import gettext_lazy as _

from retention.core.navigation import MENUS
from retention.programmes.navigation import is_analyst

MENUS["programme"].add_tab(20, _("Data"), "datasets:list", "datasets", is_visible=is_analyst)
