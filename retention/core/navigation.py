"""The registry through which an app adds tabs, links and panels to the pages of the apps before it.

Each app registers in its `navigation` module, which `CoreConfig.ready` imports. An unknown name raises `KeyError`.
"""

from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.template import Context
from django.urls import ResolverMatch, reverse

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Tab:
    """A link in a menu. The URL `view_name` takes the primary key of the menu's object; lower positions come first."""

    label: StrOrPromise
    view_name: str
    position: int
    is_visible: Callable[[Context], bool]


class Menu:
    """An ordered list of tabs, with the pages on which each tab is the current one."""

    def __init__(self) -> None:
        self.tabs: list[Tab] = []
        self._tabs_by_page: dict[str, Tab] = {}

    def add_tab(
        self,
        position: int,
        label: StrOrPromise,
        view_name: str,
        *page_names: str,
        is_visible: Callable[[Context], bool] = lambda context: True,
    ) -> None:
        """Add a tab that is current on `view_name` and `page_names`. `is_visible` receives the template context."""
        insort(self.tabs, Tab(label, view_name, position, is_visible), key=lambda tab: tab.position)
        self.add_pages(view_name, view_name, *page_names)

    def add_pages(self, tab_view_name: str, *page_names: str) -> None:
        """Make the tab that links to `tab_view_name` current on `page_names`, which are view names or app names."""
        tab = {tab.view_name: tab for tab in self.tabs}[tab_view_name]
        self._tabs_by_page |= dict.fromkeys(page_names, tab)

    def find_current_tab(self, match: ResolverMatch) -> Tab | None:
        """Return the tab of the page `match`. An entry for its view takes precedence over one for its app."""
        return self._tabs_by_page.get(match.view_name) or self._tabs_by_page.get(match.app_name)


MENUS = {name: Menu() for name in ("programme", "settings", "study", "advising")}
# The view name of each link and the template name of each panel, by registered name.
LINK_VIEW_NAMES: dict[str, str] = {}
PANEL_TEMPLATES: dict[str, str] = {}


def get_link_url(name: str, *args: object) -> str:
    """Return the URL of the registered link `name`, with `args` as its URL arguments."""
    return reverse(LINK_VIEW_NAMES[name], args=args)
