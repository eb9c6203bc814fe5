from django.utils.translation import gettext_lazy as _

from retention.core.navigation import MENUS
from retention.programmes.navigation import is_analyst

MENUS["programme"].add_tab(40, _("Course advice"), "advising:home", "advising")
MENUS["advising"].add_tab(10, _("Advice"), "advising:home", "advising:student", "advising:students")
MENUS["advising"].add_tab(20, _("Curriculum map"), "advising:map", "advising:course")
MENUS["advising"].add_tab(30, _("How reliable is it?"), "advising:backtest")
MENUS["advising"].add_tab(50, _("Adviser's settings"), "advising:settings", is_visible=is_analyst)
