"""Growing C4.5 and ID3 trees with the compiled kernels, and converting the result to a `Tree`."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from engine.core import Feature, TrainingSet
from engine.messages import InputError
from engine.trees.base import allocate_scratch_buffers, build_slot_table
from engine.trees.kernels.multiway import grow_depth_first
from engine.trees.kernels.pruning import collapse_subtrees, prune_error_based
from engine.trees.kernels.structures import (
    ALL_BRANCHES,
    BUFFER_FULL,
    CUT_BY_CATEGORY,
    NODE_DTYPE,
    ROW_SPAN_DTYPE,
    SPLIT_DTYPE,
    WEIGHTED_ROW_DTYPE,
    MultiwayParameters,
    NodePool,
    SlotTable,
    TreeBuffers,
)
from engine.trees.nodes import LEAF, group_nodes_by_depth
from engine.trees.tree import Tree

# A split has a branch per category and a missing value takes all of them, so a tree can exhaust memory.
# The node limit is the larger of these two.
MAX_NODE_COUNT = 4_000_000
MAX_NODES_PER_ROW = 16


@dataclass(frozen=True, eq=False)
class MultiwayTreeArrays:
    """A tree as the kernels leave it: `nodes` of `NODE_DTYPE`, including pruned ones, and `counts[node, class]`."""

    table: SlotTable
    nodes: np.ndarray
    counts: np.ndarray

    def to_tree(self, features: list[Feature], classes: list[str]) -> Tree:
        """Return a breadth-first `Tree` of the nodes that are reachable from the root."""
        nodes = self.nodes
        is_internal = nodes["feature"] != LEAF
        has_threshold = is_internal & (nodes["cut"] != CUT_BY_CATEGORY)
        child_counts = nodes["n_children"].astype(np.intp)
        tree = Tree(
            feature=nodes["feature"].astype(np.intp),
            first_child=nodes["first_child"].astype(np.intp),
            n_children=child_counts,
            threshold=self.table.values[np.where(has_threshold, nodes["cut"], -1)],
            branch_start=np.zeros(len(nodes), dtype=np.intp),
            branches=np.arange(max(feature.n_values for feature in features)),
            missing_branch=np.full(len(nodes), ALL_BRANCHES),
            counts=self.counts,
            probabilities=self.counts,
            features=features,
            classes=classes,
        ).collapse_nodes()
        return replace_class_counts(tree, tree.counts)

    def get_gain_ratios(self) -> np.ndarray:
        """Return the gain ratio of each node's split, indexed like the nodes of `to_tree`."""
        levels = group_nodes_by_depth(self.nodes["first_child"], self.nodes["n_children"])
        return self.nodes["split_score"][np.concatenate(levels)]


def build_multiway_parameters(
    min_leaf: float, confidence: float = 0.25, use_information_gain: bool = False
) -> MultiwayParameters:
    return MultiwayParameters(
        float(min_leaf), use_information_gain, float(confidence), NormalDist().inv_cdf(1 - confidence)
    )


def grow_multiway_tree(
    training_set: TrainingSet,
    parameters: MultiwayParameters,
    should_collapse: bool,
    should_prune: bool,
    subtree_raising: bool,
) -> MultiwayTreeArrays:
    """Grow a tree, then optionally collapse it and apply error-based pruning.

    When the buffers fill up, growth restarts with larger ones. Raise InputError "trees.too_large" at the node limit.
    """
    table = build_slot_table(training_set.table, training_set.sample_weight.sum())
    scratch = allocate_scratch_buffers(table, len(training_set.classes))
    features = np.arange(len(table.is_numeric), dtype=np.uint32)
    node_capacity = 4 * (len(training_set) + len(scratch.bin_slots))
    max_node_count = max(MAX_NODE_COUNT, MAX_NODES_PER_ROW * len(training_set))
    while True:
        buffers = _allocate_tree_buffers(training_set, node_capacity, 4 * node_capacity)
        n_nodes = grow_depth_first(table, parameters, scratch, buffers, features, np.empty(len(features), SPLIT_DTYPE))
        if n_nodes != BUFFER_FULL and should_collapse:
            collapse_subtrees(buffers.nodes[:n_nodes])
        if n_nodes != BUFFER_FULL and should_prune:
            n_nodes = prune_error_based(table, parameters, scratch, buffers, n_nodes, subtree_raising)
        if n_nodes != BUFFER_FULL:
            return MultiwayTreeArrays(table, buffers.nodes[:n_nodes], buffers.counts[:n_nodes])
        if node_capacity >= max_node_count:
            widest_feature = np.argmax(np.diff(table.first_slot) * ~table.is_numeric)
            raise InputError("trees.too_large", column=training_set.table.feature_names[widest_feature])
        node_capacity = min(4 * node_capacity, max_node_count)


def _allocate_tree_buffers(training_set: TrainingSet, n_nodes: int, n_rows: int) -> TreeBuffers:
    """Return buffers for `n_nodes` nodes and `n_rows` rows, with every training row at the root.

    The arrays are uninitialized, so unused capacity takes no physical memory.
    """
    counts = np.empty((n_nodes, len(training_set.classes)))
    buffers = TreeBuffers(
        np.empty(n_nodes, NODE_DTYPE), counts, np.empty(n_nodes, ROW_SPAN_DTYPE), np.empty(n_rows, WEIGHTED_ROW_DTYPE)
    )
    initialize_root(buffers, training_set)
    return buffers


def initialize_root(buffers: TreeBuffers | NodePool, training_set: TrainingSet) -> None:
    """Put every row of `training_set` in node 0 of `buffers`."""
    rows, counts = buffers.rows[: len(training_set)], buffers.counts
    rows["index"] = np.arange(len(training_set))
    rows["class_index"] = training_set.y_true
    rows["weight"] = training_set.sample_weight
    counts[0] = training_set.class_counts
    buffers.nodes[0] = 0
    buffers.nodes[0]["weight"], buffers.nodes[0]["leaf_errors"] = counts[0].sum(), counts[0].sum() - counts[0].max()
    buffers.spans[0] = (0, len(rows), 0, 0, len(rows), 1.0)


def replace_class_counts(tree: Tree, counts: np.ndarray) -> Tree:
    """Return `tree` with `counts` and their class shares as probabilities. An empty node takes its parent's."""
    sizes = counts.sum(axis=1, keepdims=True)
    source_nodes = np.where(sizes[:, 0] > 0, np.arange(tree.n_nodes), tree.parents)
    return replace(tree, counts=counts, probabilities=counts[source_nodes] / sizes[source_nodes])
