"""Kernels that evaluate many feature subsets, growing their C4.5 or ID3 trees in one `NodePool`.

Pruning is by branch and bound: a subtree is abandoned as soon as its estimated errors cannot be lower than those of a
leaf at its root or at an ancestor. Collapsing depends on the training errors of the abandoned subtrees, so if a subtree
survives without saving training errors, the tree is regrown in full and pruned afterwards.

Paths that apply the same conditions in a different order select the same rows. Such equivalent nodes are found by a
hash of their rows, and share their splits and children.
"""

import math

import numpy as np

from engine.core import compile_helper, compile_inline, compile_kernel, int64
from engine.trees import (
    BUFFER_FULL,
    COLLAPSE_TOLERANCE,
    GAIN_EXHAUSTED,
    NO_FEATURE,
    PRUNING_TOLERANCE,
    MultiwayParameters,
    NodePool,
    ScratchBuffers,
    SlotTable,
    accumulate_pool_predictions,
    can_split,
    choose_split_feature,
    count_branches,
    estimate_errors,
    estimate_leaf_errors,
    gather_span_rows,
    list_unscored_features,
    reset_splits,
    score_multiway_splits,
    set_child_weights,
    sort_rows_by_branch,
)

NO_PRUNING, BRANCH_AND_BOUND, POST_PRUNING = range(3)  # values of `growth_mode`
# Below this confidence, error estimates lose the monotonicity that `lower_bound` relies on.
MIN_BRANCH_AND_BOUND_CONFIDENCE = 0.01
TREE_COMPLETE, NEEDS_REGROWTH = 0, -2  # statuses of `_grow_subset_tree`, besides BUFFER_FULL
NO_SPLITS_ROW = -1  # the `splits_row` of a node that has none yet
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

SHARED_NODE_DTYPE = np.dtype(
    [
        ("feature", "i4"),
        ("cut", "i4"),
        ("first_child", "i4"),
        ("n_children", "i4"),
        ("parent", "i4"),
        ("splits_row", "i4"),  # most nodes are never split, so rows of `NodePool.splits` are assigned on demand
        ("digest", "u8"),  # hash of the row indices; 0 before the first split, or if some rows are fractional
        ("weight", "f8"),
        ("leaf_errors", "f8"),
        ("leaf_estimate", "f8"),  # estimated errors if the node were a leaf
        ("lower_bound", "f8"),  # on the estimated errors of any subtree at this node
        ("subtree_estimate", "f8"),  # estimated errors of the finished children
        ("subtree_errors", "f8"),  # training errors of the finished children
        ("error_budget", "f8"),  # how far the children's estimates may still exceed their lower bounds
    ]
)


@compile_kernel
def predict_multiway_subsets(
    table: SlotTable,
    parameters: MultiwayParameters,
    scratch: ScratchBuffers,
    pool: NodePool,
    node_by_digest: np.ndarray,
    held_out_table: SlotTable,
    visit_stack: np.ndarray,
    subset_features: np.ndarray,
    subset_sizes: np.ndarray,
    probabilities: np.ndarray,
) -> int:
    """Grow a tree per subset, and add its predictions for `held_out_table` to `probabilities[subset, class, row]`.

    Subset `i` is `subset_features[i, : subset_sizes[i]]`. `node_by_digest` is a hash table that keeps the last node of
    each bucket. Return the number of subsets completed before `pool` became full.
    """
    if pool.usage[0].n_nodes == 1:
        _initialize_node(parameters, pool, int64(0), int64(0))
        pool.usage[0].n_splits = 0
    for subset_index in range(len(subset_features)):
        if parameters.use_information_gain:
            growth_mode = NO_PRUNING
        elif parameters.confidence >= MIN_BRANCH_AND_BOUND_CONFIDENCE:
            growth_mode = BRANCH_AND_BOUND
        else:
            growth_mode = POST_PRUNING
        features = subset_features[subset_index][: subset_sizes[subset_index]]
        status = int64(NEEDS_REGROWTH)
        while status == NEEDS_REGROWTH:
            status = _grow_subset_tree(table, parameters, scratch, pool, node_by_digest, features, growth_mode)
            growth_mode = POST_PRUNING
        if status == BUFFER_FULL:
            return subset_index
        accumulate_pool_predictions(held_out_table, pool, visit_stack, probabilities[subset_index])
    return len(subset_features)


@compile_inline
def _grow_subset_tree(
    table: SlotTable,
    parameters: MultiwayParameters,
    scratch: ScratchBuffers,
    pool: NodePool,
    node_by_digest: np.ndarray,
    features: np.ndarray,
    growth_mode: int,
) -> int:
    """Grow the tree of `features` depth first. Return `TREE_COMPLETE`, `NEEDS_REGROWTH` or `BUFFER_FULL`.

    `error_budget` is how far a node's estimated errors may exceed its `lower_bound` before an ancestor is pruned.
    """
    nodes, node, error_budget = pool.nodes, int64(0), math.inf
    while True:
        node_record = nodes[node]
        node_record.n_children = 0
        error_limit = (
            min(node_record.leaf_estimate - PRUNING_TOLERANCE, node_record.lower_bound + error_budget)
            if growth_mode == BRANCH_AND_BOUND
            else math.inf
        )
        if node_record.lower_bound < error_limit and can_split(node_record, parameters):
            if node_record.splits_row == NO_SPLITS_ROW and not _assign_splits_row(pool, node_by_digest, node):
                return BUFFER_FULL
            if not _split_node(table, parameters, scratch, pool, features, node):
                return BUFFER_FULL
            node_record.error_budget = error_limit
            for child in range(node_record.first_child, node_record.first_child + node_record.n_children):
                nodes[child].parent = node
                node_record.error_budget -= nodes[child].lower_bound
            if node_record.n_children and node_record.error_budget > 0.0:
                node, error_budget = int64(node_record.first_child), node_record.error_budget
                continue
            node_record.n_children = 0
        node = _advance_to_next_node(nodes, node, growth_mode)
        if node in (TREE_COMPLETE, NEEDS_REGROWTH):
            return node
        error_budget = nodes[nodes[node].parent].error_budget


@compile_inline
def _advance_to_next_node(nodes: np.ndarray, node: int, growth_mode: int) -> int:
    """Ascend from the leaf `node`, finalizing each ancestor that is complete or has spent its error budget.

    Return the next node to grow, `TREE_COMPLETE` or `NEEDS_REGROWTH`.
    """
    estimated_errors, training_errors = nodes[node].leaf_estimate, nodes[node].leaf_errors
    while node:
        parent = nodes[nodes[node].parent]
        if node == parent.first_child:
            parent.subtree_estimate = parent.subtree_errors = 0.0
        parent.error_budget -= estimated_errors - nodes[node].lower_bound
        estimated_errors = parent.subtree_estimate = parent.subtree_estimate + estimated_errors
        training_errors = parent.subtree_errors = parent.subtree_errors + training_errors
        should_collapse = training_errors >= parent.leaf_errors - COLLAPSE_TOLERANCE
        if parent.error_budget <= 0.0:
            parent.n_children, estimated_errors, training_errors = 0, parent.leaf_estimate, parent.leaf_errors
        elif node + 1 < parent.first_child + parent.n_children:
            return node + 1
        elif growth_mode == BRANCH_AND_BOUND and should_collapse:
            return NEEDS_REGROWTH
        elif growth_mode == POST_PRUNING and (
            should_collapse or parent.leaf_estimate <= estimated_errors + PRUNING_TOLERANCE
        ):
            parent.n_children, estimated_errors = 0, parent.leaf_estimate
        node = int64(nodes[node].parent)
    return TREE_COMPLETE


@compile_inline
def _split_node(
    table: SlotTable,
    parameters: MultiwayParameters,
    scratch: ScratchBuffers,
    pool: NodePool,
    features: np.ndarray,
    node: int,
) -> bool:
    """Apply the best split of `node` among `features`, if there is one. Return False if `pool` is full."""
    node_record, span = pool.nodes[node], pool.spans[node]
    splits = pool.splits[node_record.splits_row]
    if node:
        _mark_exhausted_features(table, pool, features, node_record.parent, splits)
    unscored_features = scratch.unscored_features[: list_unscored_features(splits, features, scratch.unscored_features)]
    if len(unscored_features):
        rows = pool.rows[span.start : span.end]
        score_multiway_splits(
            table, parameters, scratch, rows, pool.counts[node], node_record.weight, unscored_features, splits
        )
    feature = choose_split_feature(table, parameters, splits, features)
    if feature == NO_FEATURE:
        return True
    split, cut = splits[feature], int64(splits[feature].cut)
    if split.first_child == 0:
        split.first_child = _create_children(table, parameters, scratch, pool, node, feature, cut)
    node_record.feature, node_record.cut = feature, cut
    node_record.first_child, node_record.n_children = split.first_child, count_branches(table, feature, cut)
    return split.first_child != BUFFER_FULL


@compile_inline
def _mark_exhausted_features(
    table: SlotTable, pool: NodePool, features: np.ndarray, parent: int, splits: np.ndarray
) -> None:
    """Mark as exhausted in `splits` the features exhausted at `parent`, and its split feature if categorical."""
    parent_splits, parent_feature = pool.splits[pool.nodes[parent].splits_row], pool.nodes[parent].feature
    for j in range(len(features)):
        feature = features[j]
        is_exhausted = (parent_splits[feature].gain == GAIN_EXHAUSTED) | (
            (feature == parent_feature) & (not table.is_numeric[feature])
        )
        splits[feature].gain = GAIN_EXHAUSTED if is_exhausted else splits[feature].gain


@compile_inline
def _assign_splits_row(pool: NodePool, node_by_digest: np.ndarray, node: int) -> bool:
    """Set the node's `splits_row` to that of an equivalent node, or to a new row. Return False if `pool` is full."""
    usage, node_record, span = pool.usage[0], pool.nodes[node], pool.spans[node]
    if span.missing_start == span.missing_end and (node == 0 or pool.nodes[node_record.parent].digest):
        node_record.digest = _hash_rows(pool.rows[span.start : span.end])
        bucket = node_record.digest % np.uint64(len(node_by_digest))
        equivalent_node, node_by_digest[bucket] = node_by_digest[bucket], node
        if (
            equivalent_node != node
            and equivalent_node < usage.n_nodes
            and pool.nodes[equivalent_node].digest == node_record.digest
        ):
            node_record.splits_row = pool.nodes[equivalent_node].splits_row
            return True
    span.free_start = usage.n_rows
    if usage.n_splits == len(pool.splits) or not gather_span_rows(pool.rows, span):
        return False
    reset_splits(pool.splits[usage.n_splits])
    node_record.splits_row, usage.n_splits, usage.n_rows = usage.n_splits, usage.n_splits + 1, span.free_start
    return True


@compile_inline
def _hash_rows(rows: np.ndarray) -> np.uint64:
    """Return a hash of the row indices that does not depend on their order."""
    digest = np.uint64(0)
    for i in range(len(rows)):
        row_hash = np.uint64(rows[i].index + 1) * _HASH_MULTIPLIER
        row_hash = (row_hash ^ (row_hash >> np.uint64(32))) * _HASH_MULTIPLIER
        digest += row_hash ^ (row_hash >> np.uint64(29))
    return digest


@compile_helper
def _create_children(
    table: SlotTable,
    parameters: MultiwayParameters,
    scratch: ScratchBuffers,
    pool: NodePool,
    node: int,
    feature: int,
    cut: int,
) -> int:
    """Append the children of a split to `pool`. Return the index of the first, or `BUFFER_FULL`."""
    usage, span, n_children = pool.usage[0], pool.spans[node], count_branches(table, feature, cut)
    first_child, span.free_start = usage.n_nodes, usage.n_rows
    usage.n_nodes, usage.n_rows = first_child + n_children, usage.n_rows + span.end - span.start
    if usage.n_nodes > len(pool.nodes) or usage.n_rows > len(pool.rows):
        return BUFFER_FULL
    sort_rows_by_branch(table, scratch, pool.rows, span, feature, cut, pool.spans[first_child : usage.n_nodes])
    set_child_weights(scratch, pool, first_child, n_children)
    for child in range(first_child, usage.n_nodes):
        _initialize_node(parameters, pool, child, node)
    return first_child


@compile_helper
def _initialize_node(parameters: MultiwayParameters, pool: NodePool, node: int, parent: int) -> None:
    """Set a new node's error estimates and prediction. An empty node takes the prediction of `parent`."""
    node_record = pool.nodes[node]
    node_record.splits_row, node_record.digest = NO_SPLITS_ROW, 0
    node_record.leaf_estimate = node_record.lower_bound = estimate_leaf_errors(node_record, parameters)
    if can_split(node_record, parameters):
        node_record.lower_bound = min(node_record.leaf_estimate, _compute_error_lower_bound(node_record, parameters))
    for class_index in range(pool.counts.shape[1]):
        pool.predictions[node, class_index] = (
            pool.counts[node, class_index] / node_record.weight
            if node_record.weight > 0.0
            else pool.predictions[parent, class_index]
        )


@compile_inline
def _compute_error_lower_bound(node: np.record, parameters: MultiwayParameters) -> float:
    """Return a lower bound on the estimated errors of any subtree that splits `node`.

    The best case is two leaves without errors, one of weight `min_leaf`. If the node's errors are too few to be the
    majority of that leaf, they either remain errors in it or need a third leaf.
    """
    errors = node.leaf_errors if node.leaf_errors <= min(1.0, parameters.min_leaf / 2) else 0.0
    small_leaf_errors = _estimate_with_parameters(parameters.min_leaf, 0.0, parameters)
    if errors > 0.0:
        small_leaf_errors = min(
            small_leaf_errors + _estimate_with_parameters(errors, 0.0, parameters),
            _estimate_with_parameters(parameters.min_leaf, errors, parameters),
        )
    return small_leaf_errors + _estimate_with_parameters(node.weight - parameters.min_leaf - errors, 0.0, parameters)


@compile_inline
def _estimate_with_parameters(weight: float, errors: float, parameters: MultiwayParameters) -> float:
    return estimate_errors(weight, errors, parameters.confidence, parameters.z_score)


@compile_kernel
def count_correct_predictions(
    probabilities: np.ndarray, y_true: np.ndarray, row_mask: np.ndarray, scale: float, correct_counts: np.ndarray
) -> None:
    """Set `correct_counts[subset]` to the number of rows in `row_mask` whose most probable class is `y_true`.

    `probabilities[subset, class, row]` are rounded to multiples of `1 / scale`. Ties go to the first class.
    """
    for subset in range(len(probabilities)):
        subset_probabilities, correct_count = probabilities[subset], 0
        for row in range(len(y_true)):
            true_class_score, is_correct = np.rint(subset_probabilities[y_true[row], row] * scale), row_mask[row]
            for class_index in range(len(subset_probabilities)):
                is_correct &= (
                    np.rint(subset_probabilities[class_index, row] * scale) + (class_index < y_true[row])
                    <= true_class_score
                )
            correct_count += is_correct
        correct_counts[subset] = correct_count
