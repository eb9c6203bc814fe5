"""The state of the tree explorer: which nodes are visible, and what the page shows about the selected one."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import vl_convert
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from engine.core import MIN_GROUP_SIZE
from engine.evaluation import compute_wilson_interval
from engine.trees import PooledTree, Tree, build_edge_condition, conditions
from retention.core.formatting import format_number, format_percent
from retention.core.graphs import parse_svg_size, render_graph_svgs
from retention.studies.context import StudyContext
from retention.studies.presenters.tree_graph import (
    RenderOptions,
    build_tree_graph,
    estimate_node_height,
    list_nonempty_children,
    render_tree_legend,
    render_tree_svg,
    smooth_svg_edges,
)
from retention.studies.presenters.tree_text import (
    MAX_LISTED_CATEGORIES,
    TreeFormatter,
    build_visible_tree_formatter,
    format_student_count,
    format_weighted_count,
    rank_leaves,
)
from retention.studies.selectors import get_visible_tree

# The panel mentions shrinkage if a probability differs from the observed share by more than this.
_MIN_NOTABLE_SHRINKAGE = 0.03

# More nodes would be slow to lay out and impossible to read.
MAX_VISIBLE_NODES = 150
# The branches that a node shows when first expanded, those added by each further expansion, and the limit.
_INITIAL_BRANCH_COUNT = 5
_BRANCH_COUNT_INCREMENT = 15
_MAX_BRANCH_COUNT = 110
# Limits of the initial expansion: its estimated height in points, and the depth of its nodes.
_MAX_INITIAL_HEIGHT = 430
_MAX_INITIAL_DEPTH = 3

MAX_DOWNLOAD_NODES = 3000
_MAX_PNG_PIXELS = 16_000_000


@dataclass(frozen=True)
class TreeExpansion:
    """An immutable record of the expanded nodes and the selected node of `tree`.

    `expanded_nodes` is in order of expansion. Each repetition of a node reveals more of its branches.
    """

    tree: Tree
    expanded_nodes: tuple[int, ...] = ()
    selected_node: int = 0

    @classmethod
    def build_initial(cls, formatter: TreeFormatter) -> TreeExpansion:
        """Expand the top levels of the tree, largest nodes first, while they fit in `_MAX_INITIAL_HEIGHT`."""
        tree = formatter.tree
        expansion = cls(tree, (0,))
        for level in tree.levels[1:_MAX_INITIAL_DEPTH]:
            for node in sorted(set(level.tolist()) & set(expansion.visible_nodes), key=lambda node: -tree.sizes[node]):
                if tree.is_leaf(node):
                    continue
                candidate = replace(expansion, expanded_nodes=(*expansion.expanded_nodes, node))
                frontier = set(candidate.visible_nodes) - set(candidate.expanded_nodes)
                height = sum(estimate_node_height(formatter, frontier_node) for frontier_node in frontier)
                if height <= _MAX_INITIAL_HEIGHT:
                    expansion = candidate
        return expansion

    @cached_property
    def visible_nodes(self) -> list[int]:
        """The root, the largest children of each expanded node and the selected path, in breadth-first order."""
        expansion_counts = Counter(self.expanded_nodes)
        path = set(self.tree.get_path(self.selected_node))
        nodes = [0]
        for node in nodes:
            if node in expansion_counts or node in path:
                children = sorted(list_nonempty_children(self.tree, node), key=lambda child: -self.tree.sizes[child])
                branch_limit = _count_visible_branches(expansion_counts[node], len(children))
                nodes += [
                    child for size_rank, child in enumerate(children) if size_rank < branch_limit or child in path
                ]
        return nodes

    def has_visible_children(self, node: int) -> bool:
        return not set(self.tree.get_children(node)).isdisjoint(self.visible_nodes)

    def can_expand(self, node: int) -> bool:
        """Return True if expanding `node` once more would raise its branch limit and it has hidden children."""
        children = list_nonempty_children(self.tree, node)
        expansion_count = self.expanded_nodes.count(node)
        current_limit = _count_visible_branches(expansion_count, len(children))
        next_limit = _count_visible_branches(expansion_count + 1, len(children))
        return next_limit > current_limit and not set(children) <= set(self.visible_nodes)

    def select_node(self, node: int) -> TreeExpansion:
        """Return a copy with `node` selected and its ancestors expanded."""
        return replace(self, selected_node=node).expand_nodes(
            ancestor for ancestor in self.tree.get_path(node)[:-1] if ancestor not in self.expanded_nodes
        )

    def expand_selected(self) -> TreeExpansion:
        return self.expand_nodes([self.selected_node]) if self.can_expand(self.selected_node) else self

    def collapse_selected(self) -> TreeExpansion:
        """Return a copy with the selected node and all its descendants collapsed."""
        remaining_nodes = (node for node in self.expanded_nodes if self.selected_node not in self.tree.get_path(node))
        return replace(self, expanded_nodes=tuple(remaining_nodes))

    def expand_nodes(self, nodes: Iterable[int]) -> TreeExpansion:
        """Return a copy with `nodes` expanded too.

        While more than `MAX_VISIBLE_NODES` are visible, the earliest expanded nodes are collapsed, those on the
        selected path last.
        """
        expansion = replace(self, expanded_nodes=(*self.expanded_nodes, *nodes))
        path = self.tree.get_path(self.selected_node)
        while len(expansion.visible_nodes) > MAX_VISIBLE_NODES and expansion.expanded_nodes:
            evicted_node = min(expansion.expanded_nodes, key=lambda node: (node in path) + (node == self.selected_node))
            expansion = replace(
                expansion, expanded_nodes=tuple(node for node in expansion.expanded_nodes if node != evicted_node)
            )
        return expansion


def _count_visible_branches(expansion_count: int, branch_count: int) -> int:
    """Return how many of a node's `branch_count` branches are visible after `expansion_count` expansions."""
    if not expansion_count:
        return 0
    branch_limit = min(_INITIAL_BRANCH_COUNT + _BRANCH_COUNT_INCREMENT * (expansion_count - 1), _MAX_BRANCH_COUNT)
    # Hiding only one or two branches would save no space.
    return branch_count if branch_count <= branch_limit + 2 else branch_limit


@dataclass(frozen=True)
class ExplorerState:
    """Everything that the explorer page displays for one query string.

    `expansion` indexes the nodes of `pooled_tree.tree`. The `node` parameter of a URL, and the `_node_id` properties,
    index the full tree instead, so that an analyst's link also works for a viewer. `tint_class` is the index of the
    class whose share tints the nodes, or None.
    """

    formatter: TreeFormatter
    pooled_tree: PooledTree
    expansion: TreeExpansion
    tint_class: int | None

    @classmethod
    def from_query(
        cls, study_context: StudyContext, suppress_small_groups: bool, query: dict[str, Any]
    ) -> ExplorerState:
        """Build the state from the result of `parse_explorer_query`, ignoring nodes and classes that do not exist."""
        pooled_tree = get_visible_tree(study_context, suppress_small_groups)
        formatter = build_visible_tree_formatter(study_context, suppress_small_groups)
        tree, expanded_nodes = pooled_tree.tree, query.get("open")
        if expanded_nodes is None:
            expansion = TreeExpansion.build_initial(formatter)
        else:
            expansion = TreeExpansion(tree, tuple(node for node in expanded_nodes if node < tree.n_nodes))
        expansion = expansion.select_node(pooled_tree.locate_node(query.get("node") or 0))
        if action := query.get("action"):
            expansion = expansion.expand_selected() if action == "expand" else expansion.collapse_selected()
        tint_class = query.get("colour")
        return cls(formatter, pooled_tree, expansion, tint_class if tint_class in range(len(tree.classes)) else None)

    @property
    def render_options(self) -> RenderOptions:
        return RenderOptions(self.tint_class, set(self.formatter.tree.get_path(self.expansion.selected_node)))

    @property
    def svg(self) -> str:
        return render_tree_svg(self.formatter, self.expansion.visible_nodes, self.render_options)

    @property
    def selected_node_id(self) -> int:
        return self._get_original_node_id(self.expansion.selected_node)

    @property
    def highest_risk_node_id(self) -> int:
        return self._get_original_node_id(find_highest_risk_leaf(self.formatter.tree))

    @property
    def breadcrumbs(self) -> list[tuple[int, str]]:
        """The (node id, name) of each node from the root to the selected node."""
        path = self.formatter.tree.get_path(self.expansion.selected_node)
        return [(self._get_original_node_id(node), format_node_name(self.formatter, node)) for node in path]

    @property
    def group_panel(self) -> dict[str, object]:
        expansion, node = self.expansion, self.expansion.selected_node
        expansion_flags = {
            "can_expand": expansion.can_expand(node),
            "is_expanded": expansion.has_visible_children(node),
        }
        return build_group_panel_context(self.formatter, node, self.tint_class or 0) | expansion_flags

    @property
    def can_download_full_tree(self) -> bool:
        return int((self.formatter.tree.sizes > 0).sum()) <= MAX_DOWNLOAD_NODES

    def to_client_state(self) -> dict[str, object]:
        """Return the state that explorer.js needs.

        "nodes" describes each visible node, with its id in the full tree under "link". "chosen" is the selected node
        and "open" the value of the `open` query parameter.
        """
        tree = self.formatter.tree
        nodes = {
            node: {
                "link": self._get_original_node_id(node),
                "parent": int(tree.parents[node]),
                "level": int(tree.depths[node]) + 1,
                "name": self._format_accessible_name(node),
            }
            for node in self.expansion.visible_nodes
        }
        return {
            "nodes": nodes,
            "chosen": self.expansion.selected_node,
            "open": ".".join(map(str, self.expansion.expanded_nodes)),
        }

    def render_standalone_svg(self, title: str, is_full_tree: bool = False) -> str:
        """Render an SVG with `title` and a legend. `is_full_tree` is ignored above `MAX_DOWNLOAD_NODES` nodes."""
        nonempty_nodes = (self.formatter.tree.sizes > 0).nonzero()[0].tolist()
        visible_nodes = nonempty_nodes if is_full_tree and self.can_download_full_tree else self.expansion.visible_nodes
        graph = build_tree_graph(self.formatter, visible_nodes, self.render_options)
        graph.attr(
            label=render_tree_legend(self.formatter, title), labelloc="t", labeljust="l", bgcolor="white", pad="0.25"
        )
        return smooth_svg_edges(render_graph_svgs([graph])[0])

    def _get_original_node_id(self, node: int) -> int:
        return int(self.pooled_tree.original_nodes[node])

    def _format_accessible_name(self, node: int) -> str:
        tree, class_index = self.formatter.tree, self.tint_class or 0
        return _("%(step)s. %(students)s, %(share)s %(name)s") % {
            "step": format_node_name(self.formatter, node),
            "students": format_student_count(tree.sizes[node]),
            "share": format_percent(tree.counts[node, class_index] / tree.sizes[node]),
            "name": self.formatter.class_names[class_index],
        }


@dataclass(frozen=True)
class GroupClassShare:
    """A class's share of a group, with its 95% interval (`low`, `high`) and its share of all students."""

    name: str
    count_text: str
    share: float
    low: float
    high: float
    overall_share: float


def build_group_panel_context(formatter: TreeFormatter, node: int, compared_class: int) -> dict[str, object]:
    """Build the side panel's context for `node`. The share of class `compared_class` is compared with the root's."""
    tree, shares = formatter.tree, _compute_class_shares(formatter, node)
    truncated_conditions = [
        path_condition
        for path_condition in conditions(tree, node)
        if len(path_condition.categories or ()) > MAX_LISTED_CATEGORIES
    ]
    predicted_class = int(tree.probabilities[node].argmax())
    probability = tree.probabilities[node, predicted_class]
    return {
        "size_text": format_student_count(tree.sizes[node]),
        "share_of_all": tree.sizes[node] / tree.sizes[0],
        "description": formatter.describe_group(node),
        "category_lists": [
            (formatter.labels.format_column(path_condition.attribute), formatter.list_category_labels(path_condition))
            for path_condition in truncated_conditions
        ],
        "class_shares": shares,
        "comparison_sentence": _describe_share_difference(shares[compared_class]) if node else "",
        "is_small": tree.sizes[node] < MIN_GROUP_SIZE,
        "predicted_label": formatter.class_names[predicted_class] if tree.is_leaf(node) else "",
        "probability": probability,
        "is_shrunk": abs(probability - shares[predicted_class].share) > _MIN_NOTABLE_SHRINKAGE,
    }


def _compute_class_shares(formatter: TreeFormatter, node: int) -> list[GroupClassShare]:
    tree, student_count = formatter.tree, formatter.tree.sizes[node]
    shares = []
    for name, count, overall_count in zip(formatter.class_names, tree.counts[node], tree.counts[0], strict=True):
        interval = compute_wilson_interval(count, student_count)
        overall_share = overall_count / tree.sizes[0]
        shares.append(
            GroupClassShare(
                name, format_weighted_count(count), count / student_count, interval.low, interval.high, overall_share
            )
        )
    return shares


def _describe_share_difference(class_share: GroupClassShare) -> str:
    if class_share.low <= class_share.overall_share <= class_share.high:
        template = _("“%(name)s” is %(here)s here and %(overall)s among all students: chance could explain that gap.")
    elif class_share.share >= 1.5 * class_share.overall_share:
        template = _("“%(name)s” is %(here)s here, %(times)s times the %(overall)s among all students.")
    elif class_share.share > class_share.overall_share:
        template = _("“%(name)s” is %(here)s here, above the %(overall)s among all students.")
    else:
        template = _("“%(name)s” is %(here)s here, below the %(overall)s among all students.")
    ratio_text = format_number(class_share.share / class_share.overall_share if class_share.overall_share else None, 1)
    return template % {
        "name": class_share.name,
        "here": format_percent(class_share.share),
        "overall": format_percent(class_share.overall_share),
        "times": ratio_text,
    }


def find_highest_risk_leaf(tree: Tree) -> int:
    """Return the highest-risk leaf that has at least `MIN_GROUP_SIZE` students, or else the highest-risk leaf.

    A smaller leaf could rank first by chance.
    """
    leaves = rank_leaves(tree)
    return next((leaf for leaf in leaves if tree.sizes[leaf] >= MIN_GROUP_SIZE), leaves[0])


def format_node_name(formatter: TreeFormatter, node: int) -> str:
    """Format the condition on the edge into `node` as a truncated "attribute: values"."""
    if node == 0:
        return _("All students")
    edge_condition = build_edge_condition(formatter.tree, node)
    attribute = formatter.labels.format_column(edge_condition.attribute)
    values = formatter.format_condition_values(edge_condition, 2)
    return f"{Truncator(attribute).chars(45)}: {Truncator(values).chars(80)}"


def convert_svg_to_png(svg: str) -> bytes:
    """Rasterize `svg` at twice its size, or smaller if that would exceed `_MAX_PNG_PIXELS`."""
    # Convert points to CSS pixels.
    width, height = (points * 4 / 3 for points in parse_svg_size(svg))
    return vl_convert.svg_to_png(svg, scale=min(2, (_MAX_PNG_PIXELS / (width * height)) ** 0.5))
