"""Kernels for the `NodePool` of binary and multiway trees: its split cache, and prediction with its current tree."""

import numpy as np

from engine.core import compile_inline, compile_kernel, int64
from engine.trees.kernels.multiway import get_branch
from engine.trees.kernels.structures import ALL_BRANCHES, CUT_BY_GROUP, GAIN_UNSCORED, UNSEEN_SLOT, NodePool, SlotTable


@compile_inline
def reset_splits(splits: np.ndarray) -> None:
    """Mark every split of one node as unscored and without children."""
    for feature in range(len(splits)):
        splits[feature].gain, splits[feature].first_child = GAIN_UNSCORED, 0


@compile_inline
def list_unscored_features(splits: np.ndarray, features: np.ndarray, unscored_features: np.ndarray) -> int:
    """Write those of `features` that are unscored in `splits` to `unscored_features`, and return their count."""
    n_unscored = 0
    for j in range(len(features)):
        unscored_features[n_unscored] = features[j]
        n_unscored += splits[features[j]].gain == GAIN_UNSCORED
    return n_unscored


@compile_kernel
def accumulate_pool_predictions(
    table: SlotTable, pool: NodePool, visit_stack: np.ndarray, predictions: np.ndarray
) -> None:
    """Add the current tree's prediction for each row of `table` to `predictions[class, row]`.

    A row that reaches several leaves gets the weighted mean of their predictions.
    """
    nodes = pool.nodes
    for row in range(len(table.slots)):
        visit_stack[0].node, visit_stack[0].weight, stack_size = 0, 1.0, 1
        while stack_size:
            stack_size -= 1
            node = _follow_branches(table, pool, row, visit_stack[stack_size].node)
            weight = visit_stack[stack_size].weight
            node_record = nodes[node]
            for child in range(node_record.first_child, node_record.first_child + node_record.n_children):
                visit_stack[stack_size].node = child
                visit_stack[stack_size].weight = weight * (nodes[child].weight / node_record.weight)
                stack_size += nodes[child].weight > 0.0
            if node_record.n_children == 0:
                for class_index in range(len(predictions)):
                    predictions[class_index, row] += weight * pool.predictions[node, class_index]


@compile_inline
def _follow_branches(table: SlotTable, pool: NodePool, row: int, start_node: int) -> np.uint64:
    """Descend from `start_node` to a leaf or to a node where `row` takes all branches, and return that node."""
    node = np.uint64(start_node)
    while pool.nodes[node].n_children:
        node_record = pool.nodes[node]
        feature = np.uint32(node_record.feature)
        slot = table.slots[row, feature]
        if slot == UNSEEN_SLOT:
            break
        if node_record.cut == CUT_BY_GROUP:
            branch = int64(pool.slot_branches[node, slot])
        else:
            first_slot, missing_slot = table.first_slot[feature], table.first_slot[feature + 1] - 1
            branch = (
                ALL_BRANCHES
                if slot == missing_slot
                else int64(get_branch(slot, first_slot, missing_slot, node_record.cut))
            )
        if branch == ALL_BRANCHES:
            break
        node = np.uint64(node_record.first_child + branch)
    return node
