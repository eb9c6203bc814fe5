"""Tree nodes as flat arrays, and the vectorized routing of rows through them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np

from engine.core import (
    Key,
    get_stored_fields,
)
from engine.trees.kernels.structures import ALL_BRANCHES

LEAF = -1  # the `feature` of a leaf

# The threshold of a split that separates known from missing values. It is finite because JSON has no infinity.
MISSING_SPLIT_THRESHOLD = 1e300

# Probabilities are rounded because the order of summation changes their last bits, which would break ties.
PROBABILITY_DECIMALS = 12

# Bounds the memory of one routing step, in the worst case that every row takes every branch.
MAX_VISITS_PER_STEP = 2_000_000


class NodeVisits(NamedTuple):
    """Parallel arrays, with one entry for each time that the fraction `weight` of a `row` reaches a `node`."""

    row: np.ndarray
    node: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True, eq=False)
class NodeArrays:
    """The nodes of one or more trees as parallel arrays. A node's children are contiguous and come after it.

    Attributes
    ----------
    feature : ndarray of shape (n_nodes,)
        The index of the split feature, or `LEAF`.
    first_child, n_children : ndarray of shape (n_nodes,)
        The index range of the node's children.
    threshold : ndarray of shape (n_nodes,)
        Values up to the threshold go to the first child, and larger ones to the second. NaN if the split is on
        categories or bins.
    branch_start, branches : ndarray
        Where `threshold` is NaN, category or bin `c` takes branch `branches[branch_start[node] + c]`.
    missing_branch : ndarray of shape (n_nodes,)
        The branch of a missing value, or `ALL_BRANCHES`.
    counts : ndarray of shape (n_nodes, n_classes)
        The training weight of each class.
    probabilities : ndarray of shape (n_nodes, n_classes)
        The predicted probabilities, which may differ from the shares of `counts`.
    """

    feature: Annotated[np.ndarray, Key("attribute")]
    first_child: Annotated[np.ndarray, Key("first_child")]
    n_children: Annotated[np.ndarray, Key("n_children")]
    threshold: Annotated[np.ndarray, Key("threshold")]
    branch_start: Annotated[np.ndarray, Key("branch_start")]
    branches: Annotated[np.ndarray, Key("branches")]
    missing_branch: Annotated[np.ndarray, Key("blank_branch")]
    counts: Annotated[np.ndarray, Key("counts")]
    probabilities: Annotated[np.ndarray, Key("probabilities")]

    @cached_property
    def sizes(self) -> np.ndarray:
        """The total training weight of each node."""
        return self.counts.sum(axis=1)

    def iter_visits(self, feature_matrix: np.ndarray, visits: NodeVisits) -> Iterator[NodeVisits]:
        """Yield `visits` and then the visits of each deeper level, in batches bounded by `MAX_VISITS_PER_STEP`.

        `feature_matrix[feature, row]` is the result of `build_feature_matrix`.
        """
        pending_visits = [visits]
        while pending_visits:
            visits = pending_visits.pop()
            if len(visits.row) > 1 and self.n_children[visits.node].sum() > MAX_VISITS_PER_STEP:
                pending_visits += map(NodeVisits, *(np.array_split(column, 2)[::-1] for column in visits), strict=False)
            elif len(visits.row):
                yield visits
                pending_visits.append(self.advance_visits(feature_matrix, visits))

    def advance_visits(self, feature_matrix: np.ndarray, visits: NodeVisits) -> NodeVisits:
        """Return the visits one level below `visits`. Visits to leaves are dropped."""
        internal_indices = np.flatnonzero(self.feature[visits.node] != LEAF)
        row, node, weight = (column[internal_indices] for column in visits)
        branch = self.select_branches(node, feature_matrix[self.feature[node], row])
        visits = NodeVisits(row, self.first_child[node] + branch, weight)
        if not (takes_all_branches := branch == ALL_BRANCHES).any():
            return visits
        distributed_visits = self._split_among_children(
            NodeVisits(row[takes_all_branches], node[takes_all_branches], weight[takes_all_branches])
        )
        return NodeVisits(
            *(
                np.append(column_values[~takes_all_branches], distributed_values)
                for column_values, distributed_values in zip(visits, distributed_visits, strict=True)
            )
        )

    def select_branches(self, nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return the branch index, or `ALL_BRANCHES`, that each of `values` takes at the corresponding node."""
        thresholds = self.threshold[nodes]
        branches = (values > thresholds).astype(np.intp)
        is_missing = np.isnan(values)
        categorical_indices = np.flatnonzero(np.isnan(thresholds) & ~is_missing)
        if len(categorical_indices):
            category_indices = values[categorical_indices].astype(np.intp)
            branches[categorical_indices] = np.where(
                category_indices < 0,
                ALL_BRANCHES,
                self.branches[self.branch_start[nodes[categorical_indices]] + category_indices],
            )
        branches[is_missing] = self.missing_branch[nodes[is_missing]]
        return branches

    def _split_among_children(self, visits: NodeVisits) -> NodeVisits:
        """Divide each visit among all children of its node, in proportion to their sizes."""
        child_counts = self.n_children[visits.node]
        children = concatenate_ranges(self.first_child[visits.node], child_counts)
        weights = np.repeat(visits.weight, child_counts) * (
            self.sizes[children] / np.repeat(self.sizes[visits.node], child_counts)
        )
        has_weight = weights > 0
        return NodeVisits(np.repeat(visits.row, child_counts)[has_weight], children[has_weight], weights[has_weight])

    def compute_class_counts(
        self, feature_matrix: np.ndarray, rows: np.ndarray, one_hot_weights: np.ndarray
    ) -> np.ndarray:
        """Route `rows` from the root, and return the sum of their `one_hot_weights` as `[node, class]`."""
        counts = np.zeros((len(self.feature), one_hot_weights.shape[1]))
        root_visits = NodeVisits(rows, np.zeros_like(rows), np.ones(len(rows)))
        for row, node, weight in self.iter_visits(feature_matrix, root_visits):
            for class_index in range(one_hot_weights.shape[1]):
                counts[:, class_index] += np.bincount(node, weight * one_hot_weights[row, class_index], len(counts))
        return counts

    def sum_leaf_probabilities(self, visit_batches: Iterator[NodeVisits], n_rows: int) -> np.ndarray:
        """Return the weighted sum of the probabilities of the leaves that each row reaches, as `[row, class]`."""
        probabilities = np.zeros((n_rows, self.probabilities.shape[1]))
        for visits in visit_batches:
            leaf_indices = np.flatnonzero(self.feature[visits.node] == LEAF)
            row, node, weight = (column[leaf_indices] for column in visits)
            for class_index in range(probabilities.shape[1] if len(leaf_indices) else 0):
                probabilities[:, class_index] += np.bincount(
                    row, weight * self.probabilities[node, class_index], minlength=n_rows
                )
        return probabilities.round(PROBABILITY_DECIMALS)


NODE_ARRAY_KEYS = list(get_stored_fields(NodeArrays))


@dataclass(frozen=True)
class AmbiguousSplit:
    """A node at which a row took all branches, because its value was missing ("blank") or an unseen category."""

    node: int
    feature_name: str
    reason: Literal["blank", "unseen"]


class DecisionPaths:
    """The paths of a table's rows through a tree, as returned by `Tree.route`. Rows are positional indices.

    Attributes
    ----------
    visits : NodeVisits
        Every node that each row reaches, including internal nodes, with parents before their children.
    probabilities : ndarray of shape (n_rows, n_classes)
        The predicted probabilities.
    """

    def __init__(self, nodes: NodeArrays, feature_names: list[str], feature_matrix: np.ndarray) -> None:
        self._nodes, self._feature_names, self._feature_matrix = nodes, feature_names, feature_matrix
        self._n_rows = feature_matrix.shape[1]
        root_visits = build_root_visits(self._n_rows)
        visit_batches = list(nodes.iter_visits(feature_matrix, root_visits)) or [build_root_visits(0)]
        self.visits = NodeVisits(*map(np.concatenate, zip(*visit_batches, strict=True)))
        self.probabilities = nodes.sum_leaf_probabilities(iter(visit_batches), self._n_rows)

    @cached_property
    def leaf(self) -> np.ndarray:
        """For each row, the leaf that receives most of its weight. Ties go to the lowest index."""
        is_leaf = self._nodes.feature[self.visits.node] == LEAF
        row, node, weight = (column[is_leaf] for column in self.visits)
        order = np.lexsort((node, -weight, row))
        return node[order[np.searchsorted(row[order], np.arange(self._n_rows))]]

    @cached_property
    def is_weighted(self) -> np.ndarray:
        """For each row, whether it took all branches at some node."""
        return np.bincount(self.ambiguous_visits.row, minlength=self._n_rows) > 0

    def get_row_visits(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the nodes that `row` reaches, and its weight at each."""
        row_mask = self.visits.row == row
        return self.visits.node[row_mask], self.visits.weight[row_mask]

    def find_ambiguous_splits(self, row: int) -> list[AmbiguousSplit]:
        """Return the splits at which `row` took all branches."""
        nodes = self.ambiguous_visits.node[self.ambiguous_visits.row == row]
        return [
            AmbiguousSplit(
                int(node),
                self._feature_names[feature_index],
                "blank" if np.isnan(self._feature_matrix[feature_index, row]) else "unseen",
            )
            for node, feature_index in zip(nodes, self._nodes.feature[nodes], strict=True)
        ]

    @cached_property
    def ambiguous_visits(self) -> NodeVisits:
        """The visits at which a row took all branches."""
        is_internal = self._nodes.feature[self.visits.node] != LEAF
        row, node, weight = (column[is_internal] for column in self.visits)
        takes_all_branches = (
            self._nodes.select_branches(node, self._feature_matrix[self._nodes.feature[node], row]) == ALL_BRANCHES
        )
        return NodeVisits(row[takes_all_branches], node[takes_all_branches], weight[takes_all_branches])


def build_root_visits(n_rows: int) -> NodeVisits:
    """Return a visit of weight 1 to node 0 for each of `n_rows` rows."""
    return NodeVisits(np.arange(n_rows), np.zeros(n_rows, dtype=np.intp), np.ones(n_rows))


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `arange(start, start + length)` for each pair in `starts` and `lengths`."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def group_nodes_by_depth(first_child: np.ndarray, n_children: np.ndarray) -> list[np.ndarray]:
    """Return the indices of the nodes reachable from node 0, as one array per depth."""
    levels = [np.zeros(1, dtype=np.intp)]
    while len(next_level := concatenate_ranges(first_child[levels[-1]], n_children[levels[-1]])):
        levels.append(next_level)
    return levels
