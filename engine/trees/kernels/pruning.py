"""Kernels for C4.5's subtree collapsing and error-based pruning, including subtree raising."""

import math

import numpy as np

from engine.core import compile_helper, compile_inline, compile_kernel, int64
from engine.trees.kernels.multiway import gather_span_rows, partition_node_rows, visit_next_child
from engine.trees.kernels.structures import (
    BUFFER_FULL,
    NO_FEATURE,
    TOLERANCE,
    MultiwayParameters,
    ScratchBuffers,
    SlotTable,
    TreeBuffers,
)

COLLAPSE_TOLERANCE = 1e-3  # a subtree must save more training errors than this
PRUNING_TOLERANCE = 0.1 + TOLERANCE  # a subtree must save more estimated errors than this
_VISITED = -1  # the `parent` of a finished stack entry in `_estimate_raised_errors`


@compile_kernel
def estimate_errors(weight: float, errors: float, confidence: float, z_score: float) -> float:
    """Return the upper confidence limit of the errors of a leaf with `errors` in `weight` rows: N x U(E, N).

    `z_score` is the normal quantile of `1 - confidence`.
    """
    if weight < TOLERANCE:
        return 0.0
    clamped_errors = max(errors, 1.0)
    if clamped_errors + 0.5 >= weight:
        upper_limit = max(weight, clamped_errors)
    else:
        error_rate, z_squared_per_row = (clamped_errors + 0.5) / weight, z_score * z_score / weight
        margin = math.sqrt(z_squared_per_row * (error_rate - error_rate * error_rate + z_squared_per_row / 4))
        upper_limit = weight * (error_rate + z_squared_per_row / 2 + margin) / (1 + z_squared_per_row)
    if errors >= 1.0:
        return upper_limit
    zero_error_limit = weight * (1.0 - confidence ** (1.0 / weight))
    return zero_error_limit + errors * (upper_limit - zero_error_limit)


@compile_inline
def estimate_leaf_errors(node: np.record, parameters: MultiwayParameters) -> float:
    return estimate_errors(node.weight, node.leaf_errors, parameters.confidence, parameters.z_score)


@compile_inline
def _should_collapse(nodes: np.ndarray, node: int) -> bool:
    """Set the node's `subtree_errors` from its children's. Return True if a leaf would have no more errors."""
    node_record = nodes[node]
    node_record.subtree_errors = 0.0 if node_record.n_children else node_record.leaf_errors
    for child in range(node_record.first_child, node_record.first_child + node_record.n_children):
        node_record.subtree_errors += nodes[child].subtree_errors
    return node_record.subtree_errors >= node_record.leaf_errors - COLLAPSE_TOLERANCE


@compile_inline
def _sum_child_estimates(nodes: np.ndarray, node: int) -> float:
    total = 0.0
    for child in range(nodes[node].first_child, nodes[node].first_child + nodes[node].n_children):
        total += nodes[child].estimated_errors
    return total


@compile_kernel
def collapse_subtrees(nodes: np.ndarray) -> None:
    """Replace with a leaf every subtree that saves no training errors."""
    for node in range(len(nodes) - 1, -1, -1):
        if _should_collapse(nodes, node):
            nodes[node].feature, nodes[node].n_children = NO_FEATURE, 0


@compile_kernel
def prune_error_based(
    table: SlotTable,
    parameters: MultiwayParameters,
    scratch: ScratchBuffers,
    buffers: TreeBuffers,
    n_nodes: int,
    subtree_raising: bool,
) -> int:
    """Prune the tree in `buffers` bottom-up, in place. Return `n_nodes`, or `BUFFER_FULL`.

    With `subtree_raising`, the rows are partitioned again on the way down, because a raised subtree receives more rows.
    """
    nodes, node = buffers.nodes, int64(0)
    nodes[0].n_visited_children = 0
    while True:
        node_record = nodes[node]
        if node_record.n_visited_children < node_record.n_children:
            if (
                subtree_raising
                and node_record.n_visited_children == 0
                and not _apply_split(table, scratch, buffers, node, node, node_record.first_child)
            ):
                return BUFFER_FULL
            node = visit_next_child(nodes, node)
            continue
        node_record.estimated_errors = estimate_leaf_errors(node_record, parameters)
        if node_record.n_children:
            subtree_errors = _sum_child_estimates(nodes, node)
            largest_child = _find_largest_child(nodes, node)
            raised_errors = math.inf
            if subtree_raising and nodes[largest_child].n_children:
                raised_errors = _estimate_raised_errors(
                    table, parameters, scratch, buffers, node, largest_child, n_nodes
                )
            if raised_errors == BUFFER_FULL:
                return BUFFER_FULL
            if node_record.estimated_errors <= min(subtree_errors, raised_errors) + PRUNING_TOLERANCE:
                node_record.feature, node_record.n_children = NO_FEATURE, 0
            elif raised_errors <= subtree_errors + PRUNING_TOLERANCE:
                _copy_split(node_record, nodes[largest_child])
                continue
            else:
                node_record.estimated_errors = subtree_errors
        if node == 0:
            return n_nodes
        node = node_record.parent


@compile_inline
def _copy_split(node: np.record, source: np.record) -> None:
    node.feature, node.cut, node.split_score = source.feature, source.cut, source.split_score
    node.first_child, node.n_children, node.n_visited_children = source.first_child, source.n_children, 0


@compile_inline
def _find_largest_child(nodes: np.ndarray, node: int) -> int:
    """Return the child with the largest weight. Ties go to the last."""
    largest_child = int64(nodes[node].first_child)
    for child in range(largest_child, largest_child + nodes[node].n_children):
        if nodes[child].weight >= nodes[largest_child].weight - TOLERANCE:
            largest_child = child
    return largest_child


@compile_inline
def _apply_split(
    table: SlotTable, scratch: ScratchBuffers, buffers: TreeBuffers, node: int, split_node: int, first_child: int
) -> bool:
    """Partition the rows of `node` by the split of `split_node`. Return False if `buffers` is full."""
    split_record = buffers.nodes[split_node]
    if first_child + split_record.n_children > len(buffers.nodes):
        return False
    if not gather_span_rows(buffers.rows, buffers.spans[node]):
        return False
    partition_node_rows(
        table, scratch, buffers, node, int64(split_record.feature), int64(split_record.cut), int64(first_child)
    )
    return True


@compile_helper
def _estimate_raised_errors(
    table: SlotTable,
    parameters: MultiwayParameters,
    scratch: ScratchBuffers,
    buffers: TreeBuffers,
    node: int,
    raised_node: int,
    n_nodes: int,
) -> float:
    """Return the estimated errors of the subtree at `raised_node` on all rows of `node`, or `BUFFER_FULL`.

    `buffers.nodes[n_nodes:]` is used as a stack of temporary nodes. The `parent` of each is the tree node that it
    mirrors.
    """
    nodes, total_errors, stack_top = buffers.nodes, 0.0, n_nodes
    while True:
        if nodes[raised_node].n_children == 0 or nodes[node].weight < TOLERANCE:
            total_errors += estimate_leaf_errors(nodes[node], parameters)
        elif _apply_split(table, scratch, buffers, node, raised_node, stack_top):
            for branch_index in range(nodes[raised_node].n_children):
                nodes[stack_top + branch_index].parent = nodes[raised_node].first_child + branch_index
            stack_top += nodes[raised_node].n_children
        else:
            return float(BUFFER_FULL)
        while stack_top > n_nodes and nodes[stack_top - 1].parent == _VISITED:
            stack_top -= 1
        if stack_top == n_nodes:
            return total_errors
        node, raised_node = stack_top - 1, nodes[stack_top - 1].parent
        nodes[node].parent = _VISITED
