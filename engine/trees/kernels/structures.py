"""Constants, record dtypes and array bundles that the tree kernels share."""

from typing import NamedTuple

import numpy as np

TOLERANCE = 1e-6  # weights and gains that differ by less are treated as equal
BUFFER_FULL = -1  # a kernel's return value when a preallocated array is too short
NO_FEATURE = -1  # the `feature` of a leaf
UNSEEN_SLOT = 2**32 - 1  # the slot of a category that is absent from the training set
ALL_BRANCHES = -1  # a branch index that sends the row to every child, weighted by the child's size

# Special values of `cut`. Any other value is the last slot that goes to the first branch.
CUT_BY_CATEGORY = -1  # one branch per category
CUT_BY_GROUP = -2  # two branches, with each slot's branch in `NodePool.slot_branches`

# Special values of `gain`.
GAIN_INVALID = -1.0  # the feature has no valid split at this node
GAIN_UNSCORED = -2.0  # the feature has not been scored at this node
GAIN_EXHAUSTED = -3.0  # the feature has no valid split at this node or at any descendant

# x * log(x) for small integers, so that unweighted counts need no logarithm.
_INTEGERS = np.arange(1 << 15)
X_LOG_X_TABLE = _INTEGERS * np.log(np.maximum(_INTEGERS, 1))

WEIGHTED_ROW_DTYPE = np.dtype([("index", "u4"), ("class_index", "u4"), ("weight", "f8")])
ROW_INDEX_DTYPE = np.dtype([("index", "u4")])  # a row whose class weights are in a separate `targets` array
VISIT_DTYPE = np.dtype([("node", "i8"), ("weight", "f8")])
POOL_USAGE_DTYPE = np.dtype([("n_nodes", "i8"), ("n_rows", "i8"), ("n_splits", "i8")])

# The best split of one node on one feature.
SPLIT_DTYPE = np.dtype([("gain", "f8"), ("gain_ratio", "f8"), ("cut", "i4"), ("first_child", "i4")])

# The location of a node's rows in the `rows` array.
ROW_SPAN_DTYPE = np.dtype(
    [
        ("start", "i4"),  # rows[start:end] belong to the node with their full weight
        ("end", "i4"),
        ("missing_start", "i4"),  # rows[missing_start:missing_end] lack the parent's split feature
        ("missing_end", "i4"),
        ("free_start", "i8"),  # rows[free_start:] may be overwritten
        ("missing_fraction", "f8"),  # the fraction of each missing row's weight that the node receives
    ]
)

NODE_DTYPE = np.dtype(
    [
        ("feature", "i4"),
        ("cut", "i4"),
        ("first_child", "i4"),
        ("n_children", "i4"),
        ("parent", "i4"),
        ("n_visited_children", "i4"),  # the state of a depth-first traversal, which needs no stack
        ("n_active_features", "i8"),  # features that are not exhausted for the children
        ("split_score", "f8"),  # the gain ratio in a multiway tree, the penalized gain in a binary tree
        ("weight", "f8"),
        ("leaf_errors", "f8"),  # training errors if the node were a leaf
        ("subtree_errors", "f8"),  # training errors of the subtree
        ("estimated_errors", "f8"),  # the sum of `estimate_errors` over the subtree's leaves
    ]
)


class SlotTable(NamedTuple):
    """A table whose cells are slots: indices into the distinct values of all features, concatenated.

    Each feature has a contiguous range of slots in ascending order of value, plus a last slot for missing values.
    """

    slots: np.ndarray  # [row, feature]
    first_slot: np.ndarray  # [feature], followed by the total slot count
    values: np.ndarray  # [slot]
    is_numeric: np.ndarray  # [feature]
    is_high_cardinality: np.ndarray  # [feature]: has so many categories that C4.5's average gain excludes it


class MultiwayParameters(NamedTuple):
    """The hyperparameters of a C4.5 or ID3 tree."""

    min_leaf: float
    use_information_gain: bool  # True for ID3; C4.5 uses the gain ratio
    confidence: float
    z_score: float  # the normal quantile of 1 - confidence


class BinaryTreeParameters(NamedTuple):
    max_leaves: int
    min_leaf: float
    target_variance: float  # the sampling variance of the targets, relative to that of observed outcomes
    shrinkage: float  # the m of the m-estimate that shrinks a node toward its parent
    split_penalty: float = 0.0  # the minimum gain of a split, in multiples of a random split's expected gain


class ScratchBuffers(NamedTuple):
    """Temporary arrays for the kernels. A bin is a slot of one feature that occurs among one node's rows."""

    histogram: np.ndarray  # [slot, class], all zero between uses
    slot_bitmap: np.ndarray  # one bit per slot, all zero between uses
    bin_slots: np.ndarray  # [bin]
    bin_counts: np.ndarray  # [bin, class]
    bin_weights: np.ndarray  # [bin]
    sort_keys: np.ndarray  # [bin]
    cursors: np.ndarray  # [branch]: write offsets in a multiway tree; [bin]: the scan order in a binary tree
    unscored_features: np.ndarray  # [feature]
    class_totals: np.ndarray  # [class]: weights in a multiway tree, shares in a binary tree
    left_counts: np.ndarray  # [class]
    inverse_class_totals: np.ndarray  # [class]
    x_log_x_table: np.ndarray


class TreeBuffers(NamedTuple):
    """The preallocated arrays in which one multiway tree is grown."""

    nodes: np.ndarray  # [node] of NODE_DTYPE
    counts: np.ndarray  # [node, class]
    spans: np.ndarray  # [node] of ROW_SPAN_DTYPE
    rows: np.ndarray  # of WEIGHTED_ROW_DTYPE


class NodePool(NamedTuple):
    """A cache of nodes for trees that are grown on the same rows with different features.

    A node is identified by its path from the root (node 0), so every tree with that path reuses it. The nodes'
    `feature`, `cut`, `first_child` and `n_children` describe the current tree, which is the last one grown.
    """

    nodes: np.ndarray
    counts: np.ndarray  # [node, class]
    spans: np.ndarray  # [node]
    rows: np.ndarray
    predictions: np.ndarray  # [node, class]
    splits: np.ndarray  # [node or `splits_row`, feature]; `first_child` is 0 until a tree has created the children
    slot_branches: np.ndarray  # [node, slot]: the branch of each slot, for binary trees only
    usage: np.ndarray  # one POOL_USAGE_DTYPE record: the used lengths of `nodes`, `rows` and `splits`
