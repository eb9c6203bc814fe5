"""Kernels that grow a binary tree best first in a `NodePool`, reusing the splits and nodes that it caches.

A split is a threshold or a partition of the categories into two groups. Its gain is a smoothed chi-square statistic,
minus a penalty for the number of candidates tried. The null gain is the expected statistic of a random split.
"""

import math

import numpy as np

from engine.core import compile_helper, compile_inline, compile_kernel, int64
from engine.trees.kernels.node_pool import list_unscored_features, reset_splits
from engine.trees.kernels.splitting import collect_bins, move_slot_to_bin
from engine.trees.kernels.structures import (
    ALL_BRANCHES,
    CUT_BY_GROUP,
    NO_FEATURE,
    TOLERANCE,
    BinaryTreeParameters,
    NodePool,
    ScratchBuffers,
    SlotTable,
)

# Added to a class's share before dividing by it, so that a few rows of a rare class cannot dominate the gain.
CLASS_SHARE_SMOOTHING = 0.2
CATEGORY_PENALTY = 0.9  # per category beyond the second, in multiples of the null gain
POOLED_BRANCH = 2  # a placeholder in `slot_branches` until the bin of pooled rare categories has a branch


@compile_kernel
def grow_best_first(
    table: SlotTable,
    parameters: BinaryTreeParameters,
    scratch: ScratchBuffers,
    pool: NodePool,
    targets: np.ndarray,
    features: np.ndarray,
    tree_nodes: np.ndarray,
) -> int:
    """Grow a tree on `features`, always splitting the leaf with the highest score, and return its node count.

    `tree_nodes` receives the pool indices of the root and then of each split's two children. `targets[row, class]` are
    weights. The caller must ensure that `pool` has capacity for a whole tree.
    """
    tree_nodes[0], n_tree_nodes, n_scored = 0, 1, 0
    pool.nodes[0].n_children = 0
    while n_tree_nodes < 2 * parameters.max_leaves - 1:
        for index in range(n_scored, n_tree_nodes):
            _choose_leaf_split(table, parameters, scratch, pool, targets, features, tree_nodes[index])
        node = _find_best_leaf(pool.nodes, tree_nodes[:n_tree_nodes])
        if node < 0:
            break
        node_record = pool.nodes[node]
        split = pool.splits[node, node_record.feature]
        if split.first_child == 0:
            split.first_child = _create_children(table, parameters, pool, targets, node)
        node_record.cut, node_record.first_child, node_record.n_children = CUT_BY_GROUP, split.first_child, 2
        for branch in range(2):
            tree_nodes[n_tree_nodes + branch] = split.first_child + branch
            pool.nodes[split.first_child + branch].n_children = 0
        n_scored, n_tree_nodes = n_tree_nodes, n_tree_nodes + 2
    return n_tree_nodes


@compile_inline
def _find_best_leaf(nodes: np.ndarray, tree_nodes: np.ndarray) -> int:
    """Return the leaf with the highest positive `split_score`, or -1 if there is none."""
    best_leaf, best_score = -1, 0.0
    for index in range(len(tree_nodes)):
        node = nodes[tree_nodes[index]]
        if node.n_children == 0 and node.split_score > best_score:
            best_leaf, best_score = tree_nodes[index], node.split_score
    return best_leaf


@compile_helper
def _choose_leaf_split(
    table: SlotTable,
    parameters: BinaryTreeParameters,
    scratch: ScratchBuffers,
    pool: NodePool,
    targets: np.ndarray,
    features: np.ndarray,
    node: int,
) -> None:
    """Set the leaf's `feature` to its best split's, and its `split_score` to that gain minus the split penalty."""
    node_record, splits = pool.nodes[node], pool.splits[node]
    node_record.feature, node_record.split_score = NO_FEATURE, 0.0
    if node_record.weight < 2 * parameters.min_leaf - TOLERANCE:
        return
    unscored_features = scratch.unscored_features[: list_unscored_features(splits, features, scratch.unscored_features)]
    rows = pool.rows[pool.spans[node].start : pool.spans[node].end]
    if len(unscored_features):
        _accumulate_target_histogram(table.slots, rows, targets, unscored_features, scratch.histogram)
    null_gain = parameters.target_variance * _set_class_shares(scratch, pool.counts[node], node_record.weight)
    slot_branches = pool.slot_branches[node]
    for j in range(len(unscored_features)):
        feature = int64(unscored_features[j])
        splits[feature].gain = _score_binary_split(
            table, scratch, rows, feature, parameters.min_leaf, null_gain, slot_branches
        )
    for j in range(len(features)):
        if splits[features[j]].gain > node_record.split_score + TOLERANCE:
            node_record.feature, node_record.split_score = features[j], splits[features[j]].gain
    # The relative standard deviation of a random split's gain falls as the class count rises.
    node_record.split_score -= parameters.split_penalty * null_gain / math.sqrt(max(1, targets.shape[1] - 1))


@compile_inline
def _accumulate_target_histogram(
    slots: np.ndarray, rows: np.ndarray, targets: np.ndarray, features: np.ndarray, histogram: np.ndarray
) -> None:
    """Add the `targets` of `rows` to `histogram[slot, class]` for each of `features`."""
    for i in range(len(rows)):
        row_index = rows[i].index
        for class_index in range(targets.shape[1]):
            unsigned_class_index, weight = np.uint64(class_index), targets[row_index, class_index]
            if weight != 0.0:
                for j in range(len(features)):
                    histogram[slots[row_index, features[j]], unsigned_class_index] += weight


@compile_inline
def _set_class_shares(scratch: ScratchBuffers, counts: np.ndarray, weight: float) -> float:
    """Store the class shares in `scratch.class_totals`, with their smoothed inverses. Return the null gain."""
    null_gain = 0.0
    for class_index in range(len(counts)):
        share = counts[class_index] / weight
        scratch.class_totals[class_index] = share
        scratch.inverse_class_totals[class_index] = 1 / (share + CLASS_SHARE_SMOOTHING)
        null_gain += share * (1 - share) * scratch.inverse_class_totals[class_index]
    return null_gain


@compile_helper
def _score_binary_split(
    table: SlotTable,
    scratch: ScratchBuffers,
    rows: np.ndarray,
    feature: int,
    min_leaf: float,
    null_gain: float,
    slot_branches: np.ndarray,
) -> float:
    """Return the gain of the best split on `feature`, or 0 if there is none.

    Consumes the feature's part of `scratch.histogram`, and writes the branch of each of its slots to `slot_branches`.
    """
    first_slot, missing_slot = table.first_slot[feature], table.first_slot[feature + 1] - 1
    n_known = collect_bins(table, scratch, rows, feature)
    n_bins = n_known + move_slot_to_bin(scratch, missing_slot, n_known)
    for slot in range(first_slot, missing_slot + 1):
        slot_branches[slot] = ALL_BRANCHES
    if table.is_numeric[feature]:
        gain = _find_best_threshold(scratch, n_bins, n_bins > n_known, min_leaf, null_gain, slot_branches)
        if gain > 0.0:
            _assign_absent_slots(scratch.bin_slots, n_known, slot_branches, first_slot, missing_slot)
        return gain
    n_bins, pooled_slot = _pool_rare_categories(scratch, n_bins, min_leaf, slot_branches)
    gain = _find_best_category_partition(scratch, n_bins, min_leaf, null_gain, slot_branches)
    for slot in range(first_slot, missing_slot + 1):
        if slot_branches[slot] == POOLED_BRANCH:
            slot_branches[slot] = slot_branches[pooled_slot]
    return gain


@compile_inline
def _find_best_threshold(
    scratch: ScratchBuffers,
    n_bins: int,
    has_missing: bool,
    min_leaf: float,
    null_gain: float,
    slot_branches: np.ndarray,
) -> float:
    """Return the penalized gain of the best threshold. The bin of missing values is tried last and first in order."""
    best_gain = penalty = null_gain * math.log(max(n_bins - 1, 1))
    for is_missing_first in range(1 + has_missing):
        for bin_index in range(n_bins):
            scratch.cursors[bin_index] = bin_index - is_missing_first
        scratch.cursors[0] += n_bins * is_missing_first
        best_gain = _scan_cuts(scratch, n_bins, min_leaf, best_gain, slot_branches)
    return best_gain - penalty


@compile_inline
def _find_best_category_partition(
    scratch: ScratchBuffers, n_bins: int, min_leaf: float, null_gain: float, slot_branches: np.ndarray
) -> float:
    """Return the penalized gain of the best partition of the bins into two groups.

    With two classes, the best partition is a cut of the bins sorted by one class's share. With more classes, the order
    of each class is tried.
    """
    best_gain = penalty = null_gain * CATEGORY_PENALTY * max(n_bins - 2, 0)
    for class_index in range(len(scratch.class_totals) if min(len(scratch.class_totals), n_bins) > 2 else 1):
        _sort_bins_by_class_share(scratch, n_bins, class_index, min_leaf)
        best_gain = _scan_cuts(scratch, n_bins, min_leaf, best_gain, slot_branches)
    return best_gain - penalty


@compile_inline
def _pool_rare_categories(
    scratch: ScratchBuffers, n_bins: int, min_weight: float, slot_branches: np.ndarray
) -> tuple[int, int]:
    """Merge the bins lighter than `min_weight` into the first of them, since they are too small to score alone.

    The other merged slots get `POOLED_BRANCH`. Return the new bin count and the merged bin's slot (-1 if none is rare).
    """
    n_remaining, pooled_bin = 0, -1
    for bin_index in range(n_bins):
        is_rare = scratch.bin_weights[bin_index] < min_weight
        if is_rare and pooled_bin >= 0:
            slot_branches[scratch.bin_slots[bin_index]] = POOLED_BRANCH
            scratch.bin_weights[pooled_bin] += scratch.bin_weights[bin_index]
            for class_index in range(len(scratch.class_totals)):
                scratch.bin_counts[pooled_bin, class_index] += scratch.bin_counts[bin_index, class_index]
            continue
        scratch.bin_slots[n_remaining] = scratch.bin_slots[bin_index]
        scratch.bin_weights[n_remaining] = scratch.bin_weights[bin_index]
        for class_index in range(len(scratch.class_totals)):
            scratch.bin_counts[n_remaining, class_index] = scratch.bin_counts[bin_index, class_index]
        pooled_bin, n_remaining = (n_remaining if is_rare else pooled_bin), n_remaining + 1
    return n_remaining, (int64(scratch.bin_slots[pooled_bin]) if pooled_bin >= 0 else -1)


@compile_inline
def _sort_bins_by_class_share(scratch: ScratchBuffers, n_bins: int, class_index: int, smoothing: float) -> None:
    """Shell-sort the bin indices into `scratch.cursors` by the share of `class_index`.

    `smoothing` shrinks the share of a small bin toward that of the node.
    """
    order, sort_keys, share = scratch.cursors, scratch.sort_keys, scratch.class_totals[class_index]
    for bin_index in range(n_bins):
        order[bin_index] = bin_index
        excess = scratch.bin_counts[bin_index, class_index] - share * scratch.bin_weights[bin_index]
        sort_keys[bin_index] = excess / (scratch.bin_weights[bin_index] + smoothing)
    gap = n_bins
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for end in range(gap, n_bins):
            inserted_bin, insertion_index = order[end], end
            while insertion_index >= gap and sort_keys[order[insertion_index - gap]] > sort_keys[inserted_bin]:
                order[insertion_index] = order[insertion_index - gap]
                insertion_index -= gap
            order[insertion_index] = inserted_bin


@compile_helper
def _scan_cuts(
    scratch: ScratchBuffers, n_bins: int, min_leaf: float, best_gain: float, slot_branches: np.ndarray
) -> float:
    """Score every cut of the bins in the order of `scratch.cursors`, and return the new best gain.

    `slot_branches` is updated only if a cut exceeds `best_gain`.
    """
    total_weight, left_weight, n_left = 0.0, 0.0, 0
    for bin_index in range(n_bins):
        total_weight += scratch.bin_weights[bin_index]
    for class_index in range(len(scratch.left_counts)):
        scratch.left_counts[class_index] = 0.0
    for index in range(n_bins - 1):
        current_bin = np.uint64(scratch.cursors[index])
        left_weight += scratch.bin_weights[current_bin]
        numerator = 0.0
        for class_index in range(len(scratch.left_counts)):
            scratch.left_counts[class_index] += scratch.bin_counts[current_bin, class_index]
            excess = scratch.left_counts[class_index] - left_weight * scratch.class_totals[class_index]
            numerator += excess**2 * scratch.inverse_class_totals[class_index]
        numerator, denominator = numerator * total_weight, left_weight * (total_weight - left_weight)
        if (
            numerator > (best_gain + TOLERANCE) * denominator
            and min(left_weight, total_weight - left_weight) >= min_leaf - TOLERANCE
        ):
            best_gain, n_left = numerator / denominator, index + 1
    for index in range(n_bins if n_left else 0):
        slot_branches[scratch.bin_slots[scratch.cursors[index]]] = index >= n_left
    return best_gain


@compile_inline
def _assign_absent_slots(
    bin_slots: np.ndarray, n_known: int, slot_branches: np.ndarray, first_slot: int, missing_slot: int
) -> None:
    """Give each numeric slot that has no rows in the node the branch of the nearest slot that has some."""
    bin_index = 0
    for slot in range(first_slot, missing_slot):
        bin_index += bin_index + 1 < n_known and 2 * slot > bin_slots[bin_index] + bin_slots[bin_index + 1]
        slot_branches[slot] = slot_branches[bin_slots[bin_index]]


@compile_helper
def _create_children(
    table: SlotTable, parameters: BinaryTreeParameters, pool: NodePool, targets: np.ndarray, node: int
) -> int:
    """Append the two children of the node's selected split to `pool`, and return the index of the first."""
    usage, feature, slot_branches = pool.usage[0], pool.nodes[node].feature, pool.slot_branches[node]
    node_rows = pool.rows[pool.spans[node].start : pool.spans[node].end]
    for branch in range(2):
        span = pool.spans[usage.n_nodes + branch]
        end = span.start = usage.n_rows
        for i in range(len(node_rows)):
            pool.rows[np.uint64(end)] = node_rows[i]
            end += slot_branches[table.slots[node_rows[i].index, feature]] == branch
        span.end = usage.n_rows = end
        _initialize_child(parameters, pool, targets, usage.n_nodes + branch, node)
    usage.n_nodes += 2
    return usage.n_nodes - 2


@compile_inline
def _initialize_child(
    parameters: BinaryTreeParameters, pool: NodePool, targets: np.ndarray, node: int, parent: int
) -> None:
    """Compute a new node's class counts and shrunk prediction, and mark its splits as unscored."""
    node_record, rows = pool.nodes[node], pool.rows[pool.spans[node].start : pool.spans[node].end]
    node_record.parent, node_record.weight = parent, 0.0
    for class_index in range(targets.shape[1]):
        count = 0.0
        for i in range(len(rows)):
            count += targets[rows[i].index, class_index]
        pool.counts[node, class_index] = count
        node_record.weight += count
    for class_index in range(targets.shape[1]):
        pool.predictions[node, class_index] = compute_m_estimate(
            pool.counts[node, class_index],
            node_record.weight,
            pool.predictions[parent, class_index],
            parameters.shrinkage,
        )
    reset_splits(pool.splits[node])


@compile_inline
def compute_m_estimate(count: float, weight: float, prior: float, shrinkage: float) -> float:
    """Return the share `count / weight` after adding `shrinkage` pseudo-rows whose share is `prior`."""
    return (count + shrinkage * prior) / (weight + shrinkage)
