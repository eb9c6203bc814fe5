"""Select the tree nodes to describe in a summary: large, far from the overall rate and with few conditions."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.core import MIN_GROUP_SIZE
from engine.findings.findings import HeadlineGroup, estimate_proportion
from engine.trees import Tree, conditions

MAX_CONDITION_COUNT = 3
MIN_GROUP_SHARE = 0.01
# The tree selected its nodes among many candidates, so the conventional threshold of 2 would admit false positives.
MIN_Z_SCORE = 3
# A group's score is multiplied by this for each condition, and again for every four categories in a condition.
DESCRIPTION_LENGTH_DISCOUNT = 0.85
# A subgroup of a selected group is also selected only if its positive rate is at least this many times as high.
MIN_SUBGROUP_RISK_RATIO = 1.2


class _ScoredGroup(NamedTuple):
    """A candidate group. `score` is negative if its positive rate is below the overall rate."""

    score: float
    group: HeadlineGroup


def select_headline_groups(tree: Tree, table: pd.DataFrame, y_true: np.ndarray) -> list[HeadlineGroup]:
    """Return up to two high-risk groups, followed by up to one low-risk group. `table` is already prepared."""
    candidates = sorted(_iter_scored_groups(tree, table, y_true), key=lambda candidate: -abs(candidate.score))
    high_risk_groups = [group for score, group in candidates if score > 0]
    selected_groups = high_risk_groups[:1]
    # The second group must add a feature, or every sentence of the summary would be about the same one.
    selected_groups += [
        group
        for group in high_risk_groups[1:]
        if _is_informative(tree, group, selected_groups[0])
        and _get_path_features(tree, group) - _get_path_features(tree, selected_groups[0])
    ][:1]
    low_risk_groups = [
        group
        for score, group in candidates
        if score < 0
        and all(_is_safe_from_differencing(tree, group, selected_group) for selected_group in selected_groups)
    ]
    return selected_groups + low_risk_groups[:1]


def _get_path_features(tree: Tree, group: HeadlineGroup) -> set[int]:
    return {int(tree.feature[node]) for node in tree.get_path(group.node)[:-1]}


def _iter_scored_groups(tree: Tree, table: pd.DataFrame, y_true: np.ndarray) -> Iterator[_ScoredGroup]:
    """Yield the nodes that meet the limits on size, z-score and number of conditions."""
    counts = _count_classes_by_node(tree, table, y_true)
    sizes = counts.sum(axis=1)
    row_count = len(y_true)
    overall_rate = float((y_true == 0).mean())
    min_size = max(MIN_GROUP_SIZE, MIN_GROUP_SHARE * row_count)
    has_valid_size = (sizes >= min_size) & (sizes <= row_count - MIN_GROUP_SIZE)
    for node in map(int, np.flatnonzero(has_valid_size)):
        positive_rate = estimate_proportion(counts[node, 0], sizes[node])
        rate_difference = positive_rate.value - overall_rate
        standard_error = sqrt(overall_rate * (1 - overall_rate) * (1 / positive_rate.denominator - 1 / row_count))
        z_score = rate_difference / standard_error
        path_conditions = conditions(tree, node)
        if abs(z_score) >= MIN_Z_SCORE and len(path_conditions) <= MAX_CONDITION_COUNT:
            description_length = sum(1 + len(condition.categories or ()) // 4 for condition in path_conditions)
            yield _ScoredGroup(
                rate_difference * sqrt(positive_rate.denominator) * DESCRIPTION_LENGTH_DISCOUNT**description_length,
                HeadlineGroup(node, counts[node].tolist(), positive_rate),
            )


def _count_classes_by_node(tree: Tree, table: pd.DataFrame, y_true: np.ndarray) -> np.ndarray:
    """Return class counts of shape (n_nodes, n_classes), counting only rows that reach a node with weight 1.

    A row that is distributed over several branches meets the condition of none of them.
    """
    row, node, weight = tree.route(table).visits
    is_full_weight, n_classes = weight == 1, len(tree.classes)
    return np.bincount(
        node[is_full_weight] * n_classes + y_true[row[is_full_weight]], minlength=tree.n_nodes * n_classes
    ).reshape(-1, n_classes)


def _is_informative(tree: Tree, group: HeadlineGroup, first_group: HeadlineGroup) -> bool:
    """Return True if `group` is disjoint from `first_group`, or is a markedly riskier subgroup of it."""
    if first_group.node in tree.get_path(group.node):
        return (
            group.positive_rate.value >= MIN_SUBGROUP_RISK_RATIO * first_group.positive_rate.value
            and _is_safe_from_differencing(tree, group, first_group)
        )
    return group.node not in tree.get_path(first_group.node)


def _is_safe_from_differencing(tree: Tree, group: HeadlineGroup, other_group: HeadlineGroup) -> bool:
    """Return False if one group contains the other and their sizes differ by less than `MIN_GROUP_SIZE`.

    Subtracting their counts would disclose the outcomes of the few students in the difference.
    """
    is_nested = group.node in tree.get_path(other_group.node) or other_group.node in tree.get_path(group.node)
    size_difference = abs(group.positive_rate.denominator - other_group.positive_rate.denominator)
    return not is_nested or size_difference >= MIN_GROUP_SIZE
