from django.utils.translation import gettext_lazy as _

from retention.core.navigation import MENUS

MENUS["programme"].add_pages("studies:list", "comparisons")
MENUS["programme"].add_pages(
    "advising:home", "comparisons:adviser", "comparisons:adviser_start", "comparisons:adviser_network"
)
MENUS["study"].add_tab(100, _("Compare methods"), "comparisons:study", "comparisons")
MENUS["advising"].add_tab(40, _("Compare methods"), "comparisons:adviser")
