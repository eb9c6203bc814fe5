"""`ReadableTree`, a small binary tree, with the tuning of its size and its growth guided by a teacher model."""

from dataclasses import replace
from operator import itemgetter

import numpy as np
import pandas as pd

from engine.core import TrainingSet
from engine.trees.base import TreeClassifier
from engine.trees.binary import (
    BinaryTreeGrower,
    apply_shrinkage,
    build_binary_tree,
    compute_shrunk_probabilities,
    limit_shrinkage,
)
from engine.trees.binning import bin_numeric_features
from engine.trees.kernels.structures import BinaryTreeParameters
from engine.trees.nodes import NodeArrays
from engine.trees.teacher import compute_teacher_probabilities
from engine.trees.tree import Tree

MAX_BIN_COUNT = 128
MIN_LEAF_CAPACITY = 6  # `min_leaf` is lowered until the training set has enough weight for this many leaves

# Tuning of the size and shrinkage.
SHRINKAGE_CANDIDATES = np.array([3.0, 10.0, 30.0, 100.0])
MIN_AUC_GAIN = 0.0001  # the AUC gain that justifies more leaves or more shrinkage
FULL_DATA_LEAF_FACTOR = 1.24  # the whole training set supports more leaves than a training fold
MIN_AUC_Z_SCORE = 2.0  # standard errors by which the best AUC must exceed 0.5

# Guided growth. Above MAX_TEACHER_ROW_COUNT, the outcomes are stable and more informative than the teacher model.
MAX_TEACHER_ROW_COUNT = 20_000
TEACHER_BLEND_WEIGHT = 0.8  # the weight of the teacher's probabilities in the targets; the outcomes have the rest
RANK_BLEND_WEIGHT = 0.5
GUIDED_SHRINKAGE_FACTOR = 0.3  # blended targets are already partly shrunk
GUIDED_SPLIT_PENALTY = 3.0
GUIDED_LEAF_FACTOR = 1.6  # blended targets have less variance, so they support more leaves than the tuned size
GUIDED_CANDIDATE_COUNT = 8


class ReadableTree(TreeClassifier):
    """A small binary decision tree classifier, designed to be interpretable.

    The tree is grown best first. A split is a numeric threshold or two groups of categories, and each node's
    probabilities are shrunk toward its parent's.

    Parameters
    ----------
    max_leaves : int, default=30
        The maximum number of leaves, from 1 to 500.
    min_leaf : float, default=10
        The minimum weight of a leaf. It is capped at a sixth of the total weight.
    shrinkage : float or None, default=None
        The number of pseudo-rows with the parent's probabilities that are added to each node. If None, it and the
        tree's size are selected by cross-validated AUC. Otherwise the tree grows to `max_leaves` if it can.
    guided : bool, default=True
        Whether to fit the tree to a blend of the outcomes and a small boosted model's probabilities, and keep the best
        of several candidate trees.
    folds : int, default=5
        The number of cross-validation folds that are used if `shrinkage` is None.
    random_state : int or None, default=0
        The seed of the folds and of guided growth.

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

    def __init__(
        self,
        max_leaves: int = 30,
        min_leaf: float = 10,
        shrinkage: float | None = None,
        guided: bool = True,
        folds: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.max_leaves = max_leaves
        self.min_leaf = min_leaf
        self.shrinkage = shrinkage
        self.guided = guided
        self.folds = folds
        self.random_state = random_state

    def validate_parameters(self) -> None:
        self._require_in_range("max_leaves", 1, 500, is_integer=True)
        self._require_in_range("min_leaf", 1e-4)
        self._require_in_range("folds", 2, is_integer=True)
        if self.shrinkage is not None:
            self._require_in_range("shrinkage", 0, 1e9)

    def build_tree_parameters(self, training_set: TrainingSet) -> BinaryTreeParameters:
        """Return the kernel parameters before tuning, with `min_leaf` lowered for a small training set."""
        min_leaf = min(self.min_leaf, training_set.sample_weight.sum() / MIN_LEAF_CAPACITY)
        return BinaryTreeParameters(int(self.max_leaves), float(min_leaf), 1.0, float(self.shrinkage or 0))

    def grow_tree(self, training_set: TrainingSet) -> Tree:
        binned_table = bin_numeric_features(training_set, MAX_BIN_COUNT)
        parameters = self.build_tree_parameters(training_set)
        grower = BinaryTreeGrower(binned_table, len(training_set.classes), parameters.max_leaves)
        rng = np.random.default_rng(self.random_state)
        if self.shrinkage is None:
            parameters = tune_size_and_shrinkage(grower, training_set, parameters, int(self.folds), rng)
        if self.guided and parameters.max_leaves > 1:
            nodes = grow_guided_nodes(grower, training_set.one_hot_weights, parameters, rng)
        else:
            grower.reset_root(np.arange(len(training_set)), training_set.one_hot_weights, parameters)
            nodes = apply_shrinkage(grower.grow_node_arrays(training_set.one_hot_weights), parameters.shrinkage)
        if self.shrinkage is None:
            nodes = limit_shrinkage(nodes)
        return build_binary_tree(nodes, binned_table.features, training_set.class_names)


def tune_size_and_shrinkage(
    grower: BinaryTreeGrower,
    training_set: TrainingSet,
    parameters: BinaryTreeParameters,
    n_folds: int,
    rng: np.random.Generator,
) -> BinaryTreeParameters:
    """Return `parameters` with `max_leaves` and `shrinkage` selected by cross-validated AUC.

    The smallest size within `MIN_AUC_GAIN` of the best AUC is scaled by `FULL_DATA_LEAF_FACTOR`. `max_leaves` is 1 if
    no AUC is significantly above 0.5.
    """
    if np.count_nonzero(training_set.class_counts) < 2:
        return parameters._replace(max_leaves=1)
    aucs = _cross_validate_sizes(grower, training_set, parameters, n_folds, rng).round(9)
    if aucs.max() < 0.5 + MIN_AUC_Z_SCORE * _compute_null_auc_standard_error(training_set.y_true):
        return parameters._replace(max_leaves=1)
    size_index = _find_first_near_best(aucs.max(axis=1))
    n_leaves = min(parameters.max_leaves, int((size_index + 1) * FULL_DATA_LEAF_FACTOR))
    return parameters._replace(
        max_leaves=n_leaves, shrinkage=float(SHRINKAGE_CANDIDATES[_find_first_near_best(aucs[size_index])])
    )


def _find_first_near_best(aucs: np.ndarray) -> int:
    return int(np.argmax(aucs >= aucs.max() - MIN_AUC_GAIN))


def _compute_null_auc_standard_error(y_true: np.ndarray) -> float:
    """Return the Mann-Whitney standard error of a random AUC, for the majority class against the rest."""
    majority_count = np.bincount(y_true).max()
    return np.sqrt(len(y_true) / (12 * majority_count * (len(y_true) - majority_count)))


def _cross_validate_sizes(
    grower: BinaryTreeGrower,
    training_set: TrainingSet,
    parameters: BinaryTreeParameters,
    n_folds: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the mean held-out AUC over the folds, as `[leaf count - 1, shrinkage]`."""
    table, one_hot_weights, rows = grower.table, training_set.one_hot_weights, np.arange(len(training_set))
    feature_matrix = table.values.astype(np.float32)[table.slots].T
    # Limit the fold count so that every fold contains at least two classes.
    n_folds = max(2, min(n_folds, np.sort(np.bincount(training_set.y_true))[-2]))
    fold_indices = training_set.assign_folds(n_folds, rng)
    auc_sums = np.zeros((parameters.max_leaves, len(SHRINKAGE_CANDIDATES)))
    for is_held_out in (fold_indices == fold_index for fold_index in range(n_folds)):
        grower.reset_root(rows[~is_held_out], one_hot_weights, parameters)
        nodes = grower.grow_node_arrays(one_hot_weights)
        held_out_counts = nodes.compute_class_counts(feature_matrix, rows[is_held_out], one_hot_weights)
        auc_sums += compute_auc_by_size(nodes, held_out_counts, parameters.max_leaves)
    return auc_sums / n_folds


def compute_auc_by_size(nodes: NodeArrays, held_out_counts: np.ndarray, max_leaves: int) -> np.ndarray:
    """Return the class-weighted AUC of the tree after each split, as `[leaf count - 1, shrinkage]`.

    `nodes` must be in growth order. The second axis follows `SHRINKAGE_CANDIDATES`.
    """
    n_nodes = 2 * np.arange(max_leaves)[:, None] + 1
    is_leaf = (np.arange(len(held_out_counts)) < n_nodes) & ((nodes.n_children == 0) | (nodes.first_child >= n_nodes))
    probabilities, class_counts = compute_shrunk_probabilities(nodes, SHRINKAGE_CANDIDATES).T, held_out_counts[0]
    concordance = np.zeros((len(SHRINKAGE_CANDIDATES), len(held_out_counts), len(held_out_counts)))
    for class_index in np.flatnonzero((class_counts > 0) & (class_counts < class_counts.sum())):
        positive_counts = held_out_counts[:, class_index]
        negative_counts = held_out_counts.sum(axis=1) - positive_counts
        pair_weights = np.outer(positive_counts, negative_counts) / (class_counts.sum() - class_counts[class_index])
        differences = probabilities[class_index, :, :, None] - probabilities[class_index, :, None, :]
        concordance += np.sign(differences) * pair_weights
    return 0.5 + ((is_leaf @ concordance) * is_leaf).sum(axis=2).T / class_counts.sum() / 2


def grow_guided_nodes(
    grower: BinaryTreeGrower, one_hot_weights: np.ndarray, parameters: BinaryTreeParameters, rng: np.random.Generator
) -> NodeArrays:
    """Grow `GUIDED_CANDIDATE_COUNT` trees on randomly reweighted rows, and return the one with the highest AUC.

    Up to `MAX_TEACHER_ROW_COUNT` rows, the targets blend the outcomes with the teacher's probabilities. The `counts` of
    the result are always observed outcomes.
    """
    rows, split_targets, leaf_targets = np.arange(len(one_hot_weights)), one_hot_weights, one_hot_weights
    if len(rows) <= MAX_TEACHER_ROW_COUNT:
        probabilities = compute_teacher_probabilities(grower, one_hot_weights, parameters.min_leaf, rng)
        split_targets = _blend_targets(one_hot_weights, _blend_with_ranks(probabilities))
        leaf_targets = _blend_targets(one_hot_weights, probabilities)
        n_leaves = min(grower.max_leaves, int(GUIDED_LEAF_FACTOR * parameters.max_leaves))
        parameters = BinaryTreeParameters(
            n_leaves,
            parameters.min_leaf,
            1 - TEACHER_BLEND_WEIGHT,
            parameters.shrinkage * GUIDED_SHRINKAGE_FACTOR,
            GUIDED_SPLIT_PENALTY,
        )

    def grow_candidate(row_weights: np.ndarray) -> tuple[float, NodeArrays]:
        target_variance = parameters.target_variance * float(row_weights.mean())
        grower.reset_root(rows, split_targets * row_weights, parameters._replace(target_variance=target_variance))
        nodes = grower.grow_node_arrays(leaf_targets)
        auc = compute_auc_by_size(nodes, nodes.counts, parameters.max_leaves)[-1, 0]
        observed_nodes = nodes if leaf_targets is one_hot_weights else grower.grow_node_arrays(one_hot_weights)
        return round(auc, 9), replace(apply_shrinkage(nodes, parameters.shrinkage), counts=observed_nodes.counts)

    # Row weights never exceed 1, so that every leaf still has at least `min_leaf` real rows.
    candidate_row_weights = (
        0.01 + 0.99 * rng.random((len(rows), 1)) ** 2 if candidate_index else np.ones(1)
        for candidate_index in range(GUIDED_CANDIDATE_COUNT)
    )
    return max(map(grow_candidate, candidate_row_weights), key=itemgetter(0))[1]


def _blend_targets(one_hot_weights: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the teacher's `probabilities` and the outcomes, as class weights per row."""
    teacher_targets = probabilities * one_hot_weights.sum(axis=1, keepdims=True)
    return np.ascontiguousarray(TEACHER_BLEND_WEIGHT * teacher_targets + (1 - TEACHER_BLEND_WEIGHT) * one_hot_weights)


def _blend_with_ranks(probabilities: np.ndarray) -> np.ndarray:
    """Blend `probabilities` with their percentile ranks.

    AUC depends only on order, so a difference matters more where many rows have similar probabilities.
    """
    ranks = pd.DataFrame(probabilities).rank(pct=True).to_numpy()
    blend = (1 - RANK_BLEND_WEIGHT) * probabilities + RANK_BLEND_WEIGHT * 2 * ranks * probabilities.mean(axis=0)
    return blend / blend.sum(axis=1, keepdims=True)
