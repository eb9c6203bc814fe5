"""Decision trees: the `Tree` model, the learners `ReadableTree`, `C45` and `ID3`, and their compiled kernels."""

from engine.trees.base import TreeClassifier, allocate_scratch_buffers, build_slot_table
from engine.trees.binary import BinaryTreeGrower
from engine.trees.binning import bin_numeric_features, find_round_thresholds
from engine.trees.c45 import C45
from engine.trees.conditions import Condition, build_edge_condition, conditions
from engine.trees.forest import Forest, convert_sklearn_tree
from engine.trees.id3 import ID3, ID3_PARAMETERS, encode_missing_as_category
from engine.trees.kernels.multiway import (
    can_split,
    count_branches,
    gather_span_rows,
    set_child_weights,
    sort_rows_by_branch,
)
from engine.trees.kernels.node_pool import accumulate_pool_predictions, list_unscored_features, reset_splits
from engine.trees.kernels.pruning import COLLAPSE_TOLERANCE, PRUNING_TOLERANCE, estimate_errors, estimate_leaf_errors
from engine.trees.kernels.splitting import choose_split_feature, compute_x_log_x, score_multiway_splits
from engine.trees.kernels.structures import (
    ALL_BRANCHES,
    BUFFER_FULL,
    GAIN_EXHAUSTED,
    NO_FEATURE,
    POOL_USAGE_DTYPE,
    ROW_SPAN_DTYPE,
    SPLIT_DTYPE,
    UNSEEN_SLOT,
    VISIT_DTYPE,
    WEIGHTED_ROW_DTYPE,
    X_LOG_X_TABLE,
    MultiwayParameters,
    NodePool,
    ScratchBuffers,
    SlotTable,
)
from engine.trees.multiway import build_multiway_parameters, initialize_root
from engine.trees.nodes import (
    LEAF,
    MISSING_SPLIT_THRESHOLD,
    PROBABILITY_DECIMALS,
    NodeVisits,
    build_root_visits,
    concatenate_ranges,
)
from engine.trees.pruning import PRUNING_METHODS
from engine.trees.readable import MAX_BIN_COUNT, ReadableTree
from engine.trees.suppression import PooledTree, pool_small_branches
from engine.trees.tree import Tree
from engine.trees.warm_up import warm_up_tree_kernels

__all__ = [
    "ALL_BRANCHES",
    "BUFFER_FULL",
    "C45",
    "COLLAPSE_TOLERANCE",
    "GAIN_EXHAUSTED",
    "ID3",
    "ID3_PARAMETERS",
    "LEAF",
    "MAX_BIN_COUNT",
    "MISSING_SPLIT_THRESHOLD",
    "NO_FEATURE",
    "POOL_USAGE_DTYPE",
    "PROBABILITY_DECIMALS",
    "PRUNING_METHODS",
    "PRUNING_TOLERANCE",
    "ROW_SPAN_DTYPE",
    "SPLIT_DTYPE",
    "UNSEEN_SLOT",
    "VISIT_DTYPE",
    "WEIGHTED_ROW_DTYPE",
    "X_LOG_X_TABLE",
    "BinaryTreeGrower",
    "Condition",
    "Forest",
    "MultiwayParameters",
    "NodePool",
    "NodeVisits",
    "PooledTree",
    "ReadableTree",
    "ScratchBuffers",
    "SlotTable",
    "Tree",
    "TreeClassifier",
    "accumulate_pool_predictions",
    "allocate_scratch_buffers",
    "bin_numeric_features",
    "build_edge_condition",
    "build_multiway_parameters",
    "build_root_visits",
    "build_slot_table",
    "can_split",
    "choose_split_feature",
    "compute_x_log_x",
    "concatenate_ranges",
    "conditions",
    "convert_sklearn_tree",
    "count_branches",
    "encode_missing_as_category",
    "estimate_errors",
    "estimate_leaf_errors",
    "find_round_thresholds",
    "gather_span_rows",
    "initialize_root",
    "list_unscored_features",
    "pool_small_branches",
    "reset_splits",
    "score_multiway_splits",
    "set_child_weights",
    "sort_rows_by_branch",
    "warm_up_tree_kernels",
]
