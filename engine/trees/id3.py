"""Quinlan's ID3."""

from dataclasses import replace

import numpy as np

from engine.core import ColumnKind, EncodedTable, Feature, TrainingSet
from engine.trees.base import TreeClassifier
from engine.trees.binning import bin_numeric_features
from engine.trees.kernels.structures import ALL_BRANCHES
from engine.trees.multiway import build_multiway_parameters, grow_multiway_tree
from engine.trees.nodes import LEAF, MISSING_SPLIT_THRESHOLD
from engine.trees.tree import Tree

ID3_PARAMETERS = build_multiway_parameters(min_leaf=1e-5, use_information_gain=True)


class ID3(TreeClassifier):
    """An ID3 decision tree classifier.

    Splits are selected by information gain and have one branch per category or bin. A missing value is an additional
    category. The tree is not pruned.

    Parameters
    ----------
    bins : int, default=5
        The maximum number of equal-frequency bins of each numeric feature. At least 2.

    Attributes
    ----------
    tree_ : Tree
        The fitted tree.
    n_leaves_ : int
        The number of leaves, including empty ones.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def __init__(self, bins: int = 5) -> None:
        self.bins = bins

    def validate_parameters(self) -> None:
        self._require_in_range("bins", 2, is_integer=True)

    def grow_tree(self, training_set: TrainingSet) -> Tree:
        binned_table = bin_numeric_features(training_set, int(self.bins))
        features, categorical_table = binned_table.features, encode_missing_as_category(binned_table)
        tree_arrays = grow_multiway_tree(
            replace(training_set, table=categorical_table),
            ID3_PARAMETERS,
            should_collapse=False,
            should_prune=False,
            subtree_raising=False,
        )
        tree = tree_arrays.to_tree(features, training_set.class_names)
        n_values = np.array([feature.n_values for feature in features])[tree.feature]
        is_internal = tree.feature != LEAF
        has_single_bin = np.array(
            [feature.kind != ColumnKind.CATEGORY and not feature.bin_edges for feature in features]
        )
        return replace(
            tree,
            missing_branch=np.where(is_internal & (tree.n_children > n_values), n_values, ALL_BRANCHES),
            threshold=np.where(is_internal & has_single_bin[tree.feature], MISSING_SPLIT_THRESHOLD, np.nan),
        )


def encode_missing_as_category(binned_table: EncodedTable) -> EncodedTable:
    """Return `binned_table` with every feature categorical, and missing values, if any, as the last category."""
    category_counts = np.maximum(
        [feature.n_values for feature in binned_table.features], binned_table.ranks.max(axis=1) + 1
    )
    categorical_features = [Feature(name, ColumnKind.CATEGORY) for name in binned_table.feature_names]
    return EncodedTable(
        categorical_features,
        [np.arange(float(category_count)) for category_count in category_counts],
        binned_table.has_declared_categories,
        binned_table.ranks,
    )
