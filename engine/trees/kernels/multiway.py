"""Kernels that grow one C4.5 or ID3 tree depth first.

A row whose split feature is missing goes to every child, with its weight divided in proportion to their sizes.
"""

import numpy as np

from engine.core import compile_helper, compile_inline, compile_kernel, int64
from engine.trees.kernels.splitting import choose_split_feature, score_multiway_splits
from engine.trees.kernels.structures import (
    BUFFER_FULL,
    CUT_BY_CATEGORY,
    GAIN_EXHAUSTED,
    NO_FEATURE,
    TOLERANCE,
    MultiwayParameters,
    NodePool,
    ScratchBuffers,
    SlotTable,
    TreeBuffers,
)


@compile_inline
def count_branches(table: SlotTable, feature: int, cut: int) -> int:
    return table.first_slot[feature + 1] - table.first_slot[feature] - 1 if cut == CUT_BY_CATEGORY else 2


@compile_inline
def get_branch(slot: int, first_slot: int, missing_slot: int, cut: int) -> np.uint64:
    """Return the branch index of `slot`. For `missing_slot` it is the branch count, one past the last branch."""
    return np.uint64(slot - first_slot if cut == CUT_BY_CATEGORY else int64(slot > cut) + int64(slot == missing_slot))


@compile_helper
def sort_rows_by_branch(
    table: SlotTable,
    scratch: ScratchBuffers,
    rows: np.ndarray,
    span: np.record,
    feature: int,
    cut: int,
    child_spans: np.ndarray,
) -> None:
    """Copy the rows of `span` to `rows[span.free_start:]`, grouped by branch, with missing values last.

    Sets the ranges of `child_spans`, and leaves the class weights of each branch in `scratch.bin_counts`.
    """
    first_slot, missing_slot = table.first_slot[feature], table.first_slot[feature + 1] - 1
    node_rows, cursors = rows[span.start : span.end], scratch.cursors
    for branch_index in range(len(child_spans) + 1):
        cursors[branch_index] = 0
        for class_index in range(scratch.bin_counts.shape[1]):
            scratch.bin_counts[branch_index, class_index] = 0.0
    for i in range(len(node_rows)):
        branch = get_branch(table.slots[node_rows[i].index, feature], first_slot, missing_slot, cut)
        cursors[branch] += 1
        scratch.bin_counts[branch, node_rows[i].class_index] += node_rows[i].weight
    start, end = span.free_start, span.free_start + len(node_rows)
    for branch_index in range(len(child_spans)):
        child_span = child_spans[branch_index]
        child_span.start, child_span.end = start, start + cursors[branch_index]
        child_span.missing_start, child_span.missing_end = end - cursors[len(child_spans)], end
        cursors[branch_index], start = start, child_span.end
    cursors[len(child_spans)] = start
    for i in range(len(node_rows)):
        branch = get_branch(table.slots[node_rows[i].index, feature], first_slot, missing_slot, cut)
        rows[np.uint64(cursors[branch])] = node_rows[i]
        cursors[branch] += 1


@compile_helper
def set_child_weights(
    scratch: ScratchBuffers, buffers: TreeBuffers | NodePool, first_child: int, n_children: int
) -> None:
    """Set each child's counts, weight, leaf errors and `missing_fraction`. Call after `sort_rows_by_branch`."""
    known_weight = 0.0
    for branch_index in range(n_children):
        scratch.bin_weights[branch_index] = 0.0
        for class_index in range(scratch.bin_counts.shape[1]):
            scratch.bin_weights[branch_index] += scratch.bin_counts[branch_index, class_index]
        known_weight += scratch.bin_weights[branch_index]
    for branch_index in range(n_children):
        missing_fraction = (
            scratch.bin_weights[branch_index] / known_weight if known_weight > TOLERANCE else 1.0 / n_children
        )
        missing_fraction = missing_fraction if missing_fraction > TOLERANCE else 0.0
        weight = majority_count = 0.0
        for class_index in range(scratch.bin_counts.shape[1]):
            count = (
                scratch.bin_counts[branch_index, class_index]
                + missing_fraction * scratch.bin_counts[n_children, class_index]
            )
            buffers.counts[first_child + branch_index, class_index] = count
            weight, majority_count = weight + count, max(majority_count, count)
        buffers.spans[first_child + branch_index].missing_fraction = missing_fraction
        buffers.nodes[first_child + branch_index].weight = weight
        buffers.nodes[first_child + branch_index].leaf_errors = weight - majority_count


@compile_helper
def gather_span_rows(rows: np.ndarray, span: np.record) -> bool:
    """Merge the span's known and missing rows into one contiguous range, with free space to partition it.

    Return False if `rows` is too short.
    """
    n_known = span.end - span.start
    n_missing = span.missing_end - span.missing_start if span.missing_fraction > 0.0 else 0
    if span.free_start + 2 * (n_known + n_missing) > len(rows):
        return False
    if n_missing:
        target = rows[span.free_start : span.free_start + n_known + n_missing]
        missing_rows = rows[span.missing_start : span.missing_end]
        _copy_rows(rows[span.start : span.end], target, 1.0)
        _copy_rows(missing_rows, target[n_known:], span.missing_fraction)
        span.start = span.free_start
        span.end = span.free_start + len(target)
        span.free_start = span.free_start + len(target)
    span.missing_end = span.missing_start
    return True


@compile_inline
def _copy_rows(source: np.ndarray, target: np.ndarray, weight_factor: float) -> None:
    for i in range(len(source)):
        target[i] = source[i]
        target[i].weight *= weight_factor


@compile_helper
def partition_node_rows(
    table: SlotTable, scratch: ScratchBuffers, buffers: TreeBuffers, node: int, feature: int, cut: int, first_child: int
) -> None:
    """Partition a node's rows among its children. Call after `gather_span_rows`.

    The rows stay within the node's own range, so that the row buffer does not grow with the depth of the tree.
    """
    span, n_children = buffers.spans[node], count_branches(table, feature, cut)
    child_spans = buffers.spans[first_child : first_child + n_children]
    sort_rows_by_branch(table, scratch, buffers.rows, span, feature, cut, child_spans)
    set_child_weights(scratch, buffers, first_child, n_children)
    offset = span.free_start - span.start
    _copy_rows(buffers.rows[span.free_start : span.end + offset], buffers.rows[span.start : span.end], 1.0)
    for branch_index in range(n_children):
        child_span = child_spans[branch_index]
        child_span.start = child_span.start - offset
        child_span.end = child_span.end - offset
        child_span.free_start = span.free_start
        child_span.missing_start = child_span.missing_start - offset
        child_span.missing_end = child_span.missing_end - offset


@compile_inline
def can_split(node: np.record, parameters: MultiwayParameters) -> bool:
    """Return True if `node` is impure and has enough weight for two leaves."""
    return node.leaf_errors > TOLERANCE and node.weight >= 2 * parameters.min_leaf - TOLERANCE


@compile_inline
def visit_next_child(nodes: np.ndarray, node: int) -> int:
    """Return the next unvisited child of `node` in a depth-first traversal, and count it as visited."""
    child = nodes[node].first_child + nodes[node].n_visited_children
    nodes[node].n_visited_children += 1
    nodes[child].parent, nodes[child].n_visited_children = node, 0
    return child


@compile_kernel
def grow_depth_first(
    table: SlotTable,
    parameters: MultiwayParameters,
    scratch: ScratchBuffers,
    buffers: TreeBuffers,
    features: np.ndarray,
    splits: np.ndarray,
) -> int:
    """Grow a tree from the initialized root of `buffers`. Return the node count, or `BUFFER_FULL`."""
    nodes, node, n_nodes = buffers.nodes, int64(0), int64(1)
    for j in range(len(features)):
        scratch.unscored_features[j] = features[j]
    while True:
        node_record, span = nodes[node], buffers.spans[node]
        node_record.feature, node_record.n_children = NO_FEATURE, 0
        active_features = scratch.unscored_features[
            : nodes[node_record.parent].n_active_features if node else len(features)
        ]
        if can_split(node_record, parameters):
            if not gather_span_rows(buffers.rows, span):
                return BUFFER_FULL
            rows = buffers.rows[span.start : span.end]
            score_multiway_splits(
                table, parameters, scratch, rows, buffers.counts[node], node_record.weight, active_features, splits
            )
            node_record.feature = choose_split_feature(table, parameters, splits, features)
        if node_record.feature != NO_FEATURE:
            feature, cut = int64(node_record.feature), int64(splits[node_record.feature].cut)
            if cut == CUT_BY_CATEGORY:
                splits[feature].gain = GAIN_EXHAUSTED
            node_record.cut = cut
            node_record.split_score = splits[feature].gain_ratio
            node_record.n_active_features = _partition_active_features(splits, active_features)
            node_record.first_child, node_record.n_children = n_nodes, count_branches(table, feature, cut)
            if n_nodes + node_record.n_children > len(nodes):
                return BUFFER_FULL
            partition_node_rows(table, scratch, buffers, node, feature, cut, n_nodes)
            n_nodes += node_record.n_children
        while nodes[node].n_visited_children == nodes[node].n_children:
            if node == 0:
                return n_nodes
            node = nodes[node].parent
        node = visit_next_child(nodes, node)


@compile_inline
def _partition_active_features(splits: np.ndarray, features: np.ndarray) -> int:
    """Move the features whose gain is `GAIN_EXHAUSTED` to the end of `features`, and return the count of the others."""
    n_active = 0
    for j in range(len(features)):
        feature = features[j]
        features[j], features[n_active] = features[n_active], feature
        n_active += splits[feature].gain != GAIN_EXHAUSTED
    return n_active
