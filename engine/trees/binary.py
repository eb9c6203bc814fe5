"""Growing binary trees with the compiled kernels, shrinking their probabilities and converting them to a `Tree`."""

from dataclasses import replace

import numpy as np

from engine.core import ColumnKind, EncodedTable, Feature, get_values_by_key, to_field_arguments
from engine.trees.base import allocate_scratch_buffers, build_slot_table
from engine.trees.kernels.binary import compute_m_estimate, grow_best_first
from engine.trees.kernels.node_pool import accumulate_pool_predictions
from engine.trees.kernels.structures import (
    ALL_BRANCHES,
    GAIN_UNSCORED,
    NODE_DTYPE,
    POOL_USAGE_DTYPE,
    ROW_INDEX_DTYPE,
    ROW_SPAN_DTYPE,
    SPLIT_DTYPE,
    VISIT_DTYPE,
    BinaryTreeParameters,
    NodePool,
    SlotTable,
)
from engine.trees.nodes import LEAF, MISSING_SPLIT_THRESHOLD, NodeArrays
from engine.trees.tree import Tree

MAX_SHRINKAGE_STANDARD_ERRORS = 2.0


class BinaryTreeGrower:
    """Grows binary trees on one binned table.

    Trees grown after the same `reset_root` call share their nodes through `pool`, which has capacity for one tree of
    `max_leaves` leaves plus `cache_bytes`. An instance is not thread-safe.
    """

    def __init__(self, binned_table: EncodedTable, n_classes: int, max_leaves: int, cache_bytes: int = 0) -> None:
        self.max_leaves = max_leaves
        self.table = build_slot_table(binned_table, len(binned_table))
        self.feature_indices = np.arange(len(binned_table.features), dtype=np.uint32)
        self._scratch = allocate_scratch_buffers(self.table, n_classes)
        self._tree_nodes = np.empty(2 * max_leaves, dtype=np.int64)
        self._visit_stack = np.empty(2 * max_leaves, VISIT_DTYPE)
        self._max_rows_per_tree = max_leaves * len(binned_table) + 1
        n_slots, n_features = len(self.table.values), len(self.feature_indices)
        node_bytes = (
            NODE_DTYPE.itemsize + ROW_SPAN_DTYPE.itemsize + 16 * n_classes + SPLIT_DTYPE.itemsize * n_features + n_slots
        )
        n_nodes = len(self._tree_nodes) + 1 + cache_bytes // 2 // node_bytes
        n_rows = len(binned_table) + self._max_rows_per_tree + cache_bytes // 2 // ROW_INDEX_DTYPE.itemsize
        self.pool = NodePool(
            nodes=np.empty(n_nodes, NODE_DTYPE),
            counts=np.empty((n_nodes, n_classes)),
            spans=np.empty(n_nodes, ROW_SPAN_DTYPE),
            rows=np.empty(n_rows, ROW_INDEX_DTYPE),
            predictions=np.empty((n_nodes, n_classes)),
            splits=np.empty((n_nodes, n_features), SPLIT_DTYPE),
            slot_branches=np.empty((n_nodes, n_slots), dtype=np.int8),
            usage=np.zeros(1, POOL_USAGE_DTYPE),
        )

    def reset_root(self, rows: np.ndarray, targets: np.ndarray, parameters: BinaryTreeParameters) -> None:
        """Clear the pool and put `rows` at the root. `targets[row, class]` are weights for every row of the table."""
        pool, self._targets, self._parameters = self.pool, targets, parameters
        pool.rows["index"][: len(rows)] = rows
        pool.spans[0] = (0, len(rows), 0, 0, 0, 0.0)
        pool.counts[0] = np.einsum("rc->c", targets.take(rows, axis=0))
        pool.nodes["weight"][0] = pool.counts[0].sum()
        pool.predictions[0] = pool.counts[0] / pool.counts[0].sum()
        _clear_pool(pool)

    def grow_in_pool(self, feature_indices: np.ndarray) -> np.ndarray:
        """Grow a tree on `feature_indices`, and return its pool indices: the root, then each split's two children.

        The result is a view that the next call overwrites.
        """
        pool = self.pool
        n_nodes, n_rows, _ = pool.usage.item()
        if n_nodes + len(self._tree_nodes) > len(pool.nodes) or n_rows + self._max_rows_per_tree > len(pool.rows):
            _clear_pool(pool)
        n_tree_nodes = grow_best_first(
            self.table, self._parameters, self._scratch, pool, self._targets, feature_indices, self._tree_nodes
        )
        return self._tree_nodes[:n_tree_nodes]

    def accumulate_predictions(self, table: SlotTable, predictions: np.ndarray) -> None:
        """Add the last grown tree's prediction for each row of `table` to `predictions[class, row]`."""
        accumulate_pool_predictions(table, self.pool, self._visit_stack, predictions)

    def sum_by_node(self, tree_nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return the sum of `values[row, class]` over the rows of each of `tree_nodes`, as `[node, class]`."""
        spans, row_indices = self.pool.spans[tree_nodes], self.pool.rows["index"]
        row_ranges = zip(spans["start"].tolist(), spans["end"].tolist(), strict=True)
        return np.array([np.einsum("rc->c", values.take(row_indices[start:end], axis=0)) for start, end in row_ranges])

    def grow_node_arrays(self, targets: np.ndarray) -> NodeArrays:
        """Grow a tree on all features, and return it with splits on bin indices and counts summed from `targets`.

        No tree with other features may have been grown since `reset_root`, because pool indices become node indices.
        """
        tree_nodes = self.grow_in_pool(self.feature_indices)
        nodes = self.pool.nodes[tree_nodes]
        slot_branches = self.pool.slot_branches[tree_nodes]
        counts = self.sum_by_node(tree_nodes, targets)
        is_internal = nodes["n_children"] > 0
        feature = np.where(is_internal, nodes["feature"], 0)
        first_slots, missing_slots = self.table.first_slot[feature], self.table.first_slot[feature + 1] - 1
        lengths = (missing_slots - first_slots) * is_internal
        return NodeArrays(
            feature=np.where(is_internal, feature, LEAF).astype(np.intp),
            first_child=np.where(is_internal, nodes["first_child"], 0).astype(np.intp),
            n_children=2 * is_internal,
            threshold=np.full(len(tree_nodes), np.nan),
            branch_start=np.cumsum(lengths) - lengths,
            branches=np.concatenate(
                [slot_branches[node, first_slots[node] : first_slots[node] + lengths[node]] for node in tree_nodes],
                dtype=np.intp,
            ),
            missing_branch=np.where(is_internal, slot_branches[tree_nodes, missing_slots], ALL_BRANCHES).astype(
                np.intp
            ),
            counts=counts,
            probabilities=counts / counts.sum(axis=1, keepdims=True),
        )


def _clear_pool(pool: NodePool) -> None:
    """Discard every node except the root, and the root's cached splits."""
    pool.splits[0] = (GAIN_UNSCORED, 0.0, 0, 0)
    pool.usage[0] = (1, pool.spans[0]["end"], 0)


def compute_shrunk_probabilities(nodes: NodeArrays, shrinkages: np.ndarray) -> np.ndarray:
    """Return `[node, shrinkage, class]`: each node's m-estimate, with its parent's m-estimate as the prior."""
    probabilities = np.repeat(nodes.probabilities[:, None], len(shrinkages), axis=1)
    for parent in np.flatnonzero(nodes.n_children):
        children = slice(nodes.first_child[parent], nodes.first_child[parent] + 2)
        counts, sizes = nodes.counts[children, None], nodes.sizes[children, None, None]
        probabilities[children] = compute_m_estimate.py_func(counts, sizes, probabilities[parent], shrinkages[:, None])  # type: ignore[attr-defined]
    return probabilities


def apply_shrinkage(nodes: NodeArrays, shrinkage: float) -> NodeArrays:
    """Return `nodes` with each node's probabilities shrunk toward its parent's by `shrinkage` pseudo-rows."""
    return replace(nodes, probabilities=compute_shrunk_probabilities(nodes, np.array([shrinkage]))[:, 0])


def limit_shrinkage(nodes: NodeArrays) -> NodeArrays:
    """Return `nodes` with probabilities within `MAX_SHRINKAGE_STANDARD_ERRORS` of the observed class shares.

    Otherwise shrinkage could hide a small group with a clearly high risk.
    """
    sizes = nodes.sizes[:, None]
    observed_shares, smoothed_shares = nodes.counts / sizes, (nodes.counts + 1) / (sizes + 2)
    max_deviation = MAX_SHRINKAGE_STANDARD_ERRORS * np.sqrt(smoothed_shares * (1 - smoothed_shares) / sizes)
    deviation = nodes.probabilities - observed_shares
    scale = (max_deviation / np.maximum(np.abs(deviation), max_deviation)).min(axis=1, keepdims=True)
    return replace(nodes, probabilities=observed_shares + scale * deviation)


def build_binary_tree(nodes: NodeArrays, features: list[Feature], classes: list[str]) -> Tree:
    """Convert `nodes` to a breadth-first `Tree`, replacing the splits on bins with numeric thresholds."""
    threshold = nodes.threshold.copy()
    for node in np.flatnonzero(nodes.n_children):
        feature, start = features[nodes.feature[node]], nodes.branch_start[node]
        if feature.kind != ColumnKind.CATEGORY:
            n_left = np.count_nonzero(nodes.branches[start : start + feature.n_values] == 0)
            threshold[node] = [*feature.bin_edges, MISSING_SPLIT_THRESHOLD][n_left - 1]
    arrays = to_field_arguments(NodeArrays, get_values_by_key(nodes) | {"threshold": threshold})
    tree = Tree(**arrays, features=[replace(feature, bin_edges=[]) for feature in features], classes=classes)
    return tree.collapse_nodes()
