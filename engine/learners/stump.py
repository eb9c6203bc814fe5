"""The decision stump: a tree with one split."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from sklearn.utils import Tags

from engine.core import ColumnKind, TrainingSet
from engine.trees import ALL_BRANCHES, LEAF, MISSING_SPLIT_THRESHOLD, Tree, TreeClassifier, find_round_thresholds

MISSING_BRANCH = 2  # the third child takes the missing values


class StumpSplit(NamedTuple):
    """The best split on one feature, with its weighted `entropy` and `counts[branch, class]`.

    `cut_rank` is the rank of the category in the first branch, or of the largest numeric value in it.
    """

    entropy: float
    feature_index: int
    cut_rank: int
    counts: np.ndarray


class Stump(TreeClassifier):
    """A decision tree classifier with the single split that minimizes entropy.

    The split is a numeric threshold, or one category against the rest. Missing values take a third branch.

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

    def grow_tree(self, training_set: TrainingSet) -> Tree:
        table = training_set.table
        splits = (_find_best_split(training_set, feature_index) for feature_index in range(len(table.features)))
        _, feature_index, cut_rank, branch_counts = min(splits, key=lambda split: round(split.entropy, 6))
        counts = np.vstack([training_set.class_counts, branch_counts])
        prediction_counts = np.where(counts.any(axis=1, keepdims=True), counts, counts[0])
        distinct_values = table.distinct_values[feature_index]
        is_category = table.features[feature_index].kind == ColumnKind.CATEGORY
        threshold = np.nan if is_category and len(distinct_values) else MISSING_SPLIT_THRESHOLD
        if not is_category and cut_rank + 1 < len(distinct_values):
            threshold = find_round_thresholds(distinct_values[[cut_rank]], distinct_values[[cut_rank + 1]])[0]
        return Tree(
            feature=np.array([feature_index, LEAF, LEAF, LEAF]),
            first_child=np.array([1, 0, 0, 0]),
            n_children=np.array([3, 0, 0, 0]),
            threshold=np.array([threshold, np.nan, np.nan, np.nan]),
            branch_start=np.zeros(4, dtype=np.intp),
            branches=(np.arange(table.features[feature_index].n_values) != cut_rank).astype(np.intp),
            missing_branch=np.array([MISSING_BRANCH, ALL_BRANCHES, ALL_BRANCHES, ALL_BRANCHES]),
            counts=counts,
            probabilities=prediction_counts / prediction_counts.sum(axis=1, keepdims=True),
            features=table.features,
            classes=training_set.class_names,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # One split cannot separate three classes.
        tags.classifier_tags.poor_score = True
        return tags


def _find_best_split(training_set: TrainingSet, feature_index: int) -> StumpSplit:
    table, n_classes = training_set.table, len(training_set.classes)
    histogram_indices = table.ranks[feature_index] * n_classes + training_set.y_true
    counts_by_value = np.bincount(
        histogram_indices, training_set.sample_weight, (len(table.distinct_values[feature_index]) + 1) * n_classes
    ).reshape(-1, n_classes)
    known_counts = counts_by_value[:-1] if len(counts_by_value) > 1 else 0 * counts_by_value
    missing_counts = counts_by_value[-1]
    is_category = table.features[feature_index].kind == ColumnKind.CATEGORY
    left_counts = known_counts if is_category else known_counts.cumsum(axis=0)
    right_counts = np.maximum(known_counts.sum(axis=0) - left_counts, 0)
    counts = np.stack([left_counts, right_counts, np.broadcast_to(missing_counts, left_counts.shape)], axis=1)
    branch_sizes = counts.sum(axis=2)
    entropies = xlogy(branch_sizes, branch_sizes).sum(axis=1) - xlogy(counts, counts).sum(axis=(1, 2))
    cut_rank = int(entropies.argmin())
    return StumpSplit(float(entropies[cut_rank]), feature_index, cut_rank, counts[cut_rank])
