"""The conditions that a row must satisfy to reach a node of a tree."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core import ColumnKind
from engine.trees.nodes import MISSING_SPLIT_THRESHOLD
from engine.trees.tree import Tree


@dataclass(frozen=True)
class Condition:
    """A condition on one feature: `above < value <= up_to`, or membership in `categories`.

    Attributes
    ----------
    attribute : str
        The feature's name.
    kind : ColumnKind
        The feature's kind.
    above, up_to : float or None
        The exclusive lower and inclusive upper bound of a numeric feature. None means unbounded.
    categories : list of str or None
        The accepted categories. None for a numeric feature.
    blank : bool
        Whether a missing value satisfies the condition.
    known : bool
        Whether any non-missing value satisfies the condition.
    """

    attribute: str
    kind: ColumnKind
    above: float | None = None
    up_to: float | None = None
    categories: list[str] | None = None
    blank: bool = False
    known: bool = True


def build_edge_condition(tree: Tree, node: int) -> Condition:
    """Return the condition on the edge from the parent of `node`. Raise ValueError for the root."""
    if node == 0:
        raise ValueError("node must not be 0: the root has no incoming edge.")
    parent = tree.parents[node]
    branch = node - tree.first_child[parent]
    feature = tree.get_split_feature(parent)
    condition = Condition(feature.name, feature.kind, blank=bool(tree.missing_branch[parent] == branch))
    threshold = float(tree.threshold[parent])
    if threshold == MISSING_SPLIT_THRESHOLD:
        return replace(condition, known=bool(branch == 0))
    if not np.isnan(threshold):
        return replace(condition, above=threshold) if branch else replace(condition, up_to=threshold)
    start = tree.branch_start[parent]
    value_indices = np.flatnonzero(tree.branches[start : start + feature.n_values] == branch)
    if feature.kind == ColumnKind.CATEGORY:
        return replace(
            condition,
            categories=[feature.categories[category_index] for category_index in value_indices],
            known=len(value_indices) > 0,
        )
    if not len(value_indices):
        return replace(condition, known=False)
    bounds = [None, *feature.bin_edges, None]
    return replace(condition, above=bounds[value_indices[0]], up_to=bounds[value_indices[-1] + 1])


def conditions(tree: Tree, node: int) -> list[Condition]:
    """Return the conditions on the path from the root to `node`, merged into one per feature.

    Parameters
    ----------
    tree : Tree
        A fitted tree.
    node : int
        The index of a node of `tree`.

    Returns
    -------
    list of Condition
        In the order in which the features are first tested. Empty for the root.
    """
    condition_by_feature: dict[str, Condition] = {}
    for path_node in tree.get_path(node)[1:]:
        condition = build_edge_condition(tree, path_node)
        if condition.attribute in condition_by_feature:
            condition = _merge_conditions(condition_by_feature[condition.attribute], condition)
        condition_by_feature[condition.attribute] = condition
    return list(condition_by_feature.values())


def _merge_conditions(first: Condition, second: Condition) -> Condition:
    """Return the intersection of two conditions on the same feature."""
    intersection = Condition(first.attribute, first.kind, blank=first.blank and second.blank)
    if first.categories is not None and second.categories is not None:
        second_categories = set(second.categories)
        common_categories = [category for category in first.categories if category in second_categories]
        return replace(intersection, categories=common_categories, known=bool(common_categories))
    if not (first.known and second.known):
        return replace(intersection, known=False)
    return replace(
        intersection,
        above=max((bound for bound in (first.above, second.above) if bound is not None), default=None),
        up_to=min((bound for bound in (first.up_to, second.up_to) if bound is not None), default=None),
    )
