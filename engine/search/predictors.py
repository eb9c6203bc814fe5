"""Held-out predictions of one fold for any feature subset, sharing work between subsets for the tree learners."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from engine.core import ColumnKind, EncodedTable, TrainingSet
from engine.evaluation import Fold
from engine.search.kernels import SHARED_NODE_DTYPE, predict_multiway_subsets
from engine.trees import (
    C45,
    ID3,
    ID3_PARAMETERS,
    MAX_BIN_COUNT,
    POOL_USAGE_DTYPE,
    ROW_SPAN_DTYPE,
    SPLIT_DTYPE,
    UNSEEN_SLOT,
    VISIT_DTYPE,
    WEIGHTED_ROW_DTYPE,
    BinaryTreeGrower,
    NodePool,
    ReadableTree,
    SlotTable,
    allocate_scratch_buffers,
    bin_numeric_features,
    build_multiway_parameters,
    build_slot_table,
    encode_missing_as_category,
    initialize_root,
)

CANDIDATE_SHRINKAGE = 30.0  # replaces `ReadableTree`'s tuned shrinkage while subsets are scored


@dataclass(frozen=True, eq=False)
class SearchProblem:
    """The inputs of a search.

    Attributes
    ----------
    candidate : estimator
        The unfitted estimator that is cross-validated on each subset.
    training_set : TrainingSet
        The rows, without the excluded features.
    table : DataFrame or EncodedTable
        The same rows and features, in the type that `candidate` accepts.
    """

    candidate: Any
    training_set: TrainingSet
    table: pd.DataFrame | EncodedTable

    def select_table(self, rows: np.ndarray, feature_indices: Sequence[int]) -> pd.DataFrame | EncodedTable:
        if isinstance(self.table, EncodedTable):
            feature_names = [self.table.features[feature_index].name for feature_index in feature_indices]
            return self.table.select_features(feature_names).take_rows(rows)
        return self.table.iloc[rows, list(feature_indices)]

    def fit_estimator(self, estimator: Any, rows: np.ndarray, feature_indices: Sequence[int]) -> Any:
        """Return a clone of `estimator` fitted on `rows` and `feature_indices`. Unit weights are not passed."""
        training_set, weights = self.training_set, self.training_set.sample_weight[rows]
        fit_parameters = {} if (weights == 1).all() else {"sample_weight": weights}
        return clone(estimator).fit(
            self.select_table(rows, feature_indices), training_set.classes[training_set.y_true[rows]], **fit_parameters
        )


class RefitPredictor:
    """Predicts one fold's held-out rows by fitting the candidate from scratch on each subset."""

    def __init__(self, problem: SearchProblem, fold: Fold, cache_bytes: int) -> None:
        self._problem, self._fold = problem, fold

    def predict_subsets(self, subset_masks: np.ndarray, probabilities: np.ndarray) -> None:
        """Fill `probabilities[subset, class, row]`, which must be zero, for each of `subset_masks[subset, feature]`."""
        problem, classes = self._problem, self._problem.training_set.classes.tolist()
        for subset_mask, subset_probabilities in zip(subset_masks, probabilities, strict=True):
            feature_indices = np.flatnonzero(subset_mask).tolist()
            estimator = problem.fit_estimator(problem.candidate, self._fold.train, feature_indices)
            class_indices = [classes.index(label) for label in estimator.classes_.tolist()]
            test_table = problem.select_table(self._fold.test, feature_indices)
            subset_probabilities[class_indices] = estimator.predict_proba(test_table).T


class CachedBinaryPredictor(RefitPredictor):
    """A predictor for `ReadableTree` that shares nodes between subsets through a `NodePool`."""

    def __init__(self, problem: SearchProblem, fold: Fold, cache_bytes: int) -> None:
        training_set = problem.training_set.take_rows(fold.train)
        binned_table = bin_numeric_features(training_set, MAX_BIN_COUNT)
        parameters = problem.candidate.build_tree_parameters(training_set)
        self._grower = BinaryTreeGrower(binned_table, len(training_set.classes), parameters.max_leaves, cache_bytes)
        self._grower.reset_root(np.arange(len(training_set)), training_set.one_hot_weights, parameters)
        self._held_out_table = _build_held_out_table(
            problem.training_set.table.take_rows(fold.test), binned_table, self._grower.table
        )

    def predict_subsets(self, subset_masks: np.ndarray, probabilities: np.ndarray) -> None:
        for subset_mask, subset_probabilities in zip(subset_masks, probabilities, strict=True):
            self._grower.grow_in_pool(self._grower.feature_indices[subset_mask])
            self._grower.accumulate_predictions(self._held_out_table, subset_probabilities)


class CachedMultiwayPredictor(RefitPredictor):
    """A predictor for `C45` and `ID3` that shares nodes between subsets through a `NodePool`.

    A full pool is cleared. A tree that overflows the empty pool is fitted from scratch instead.
    """

    def __init__(self, problem: SearchProblem, fold: Fold, cache_bytes: int) -> None:
        super().__init__(problem, fold, cache_bytes)
        estimator, training_set = problem.candidate, problem.training_set.take_rows(fold.train)
        if isinstance(estimator, C45):
            training_table = split_table = training_set.table
            parameters = build_multiway_parameters(estimator.min_leaf, estimator.confidence)
        else:
            training_table = bin_numeric_features(training_set, int(estimator.bins))
            parameters, split_table = ID3_PARAMETERS, encode_missing_as_category(training_table)
        slot_table = build_slot_table(split_table, training_set.sample_weight.sum())
        self._pool = pool = _allocate_node_pool(training_set, cache_bytes)
        held_out_table = _build_held_out_table(
            problem.training_set.table.take_rows(fold.test), training_table, slot_table
        )
        scratch = allocate_scratch_buffers(slot_table, len(training_set.classes))
        visit_stack = np.empty(len(pool.nodes), VISIT_DTYPE)
        self._kernel_arguments = (
            slot_table,
            parameters,
            scratch,
            pool,
            np.zeros(2 * len(pool.splits) + 1, np.uint32),
            held_out_table,
            visit_stack,
        )
        self._overflow_subset_size = np.inf  # the size of the smallest subset whose tree overflowed the pool

    def predict_subsets(self, subset_masks: np.ndarray, probabilities: np.ndarray) -> None:
        subset_features = np.argsort(~subset_masks, axis=1, kind="stable").astype(np.uint32)
        subset_sizes = subset_masks.sum(axis=1)
        n_done = 0
        while n_done < len(subset_masks):
            if subset_sizes[n_done] >= self._overflow_subset_size:
                super().predict_subsets(subset_masks[n_done : n_done + 1], probabilities[n_done : n_done + 1])
                n_done += 1
                continue
            was_empty = self._pool.usage["n_nodes"][0] == 1
            n_predicted = predict_multiway_subsets(
                *self._kernel_arguments, subset_features[n_done:], subset_sizes[n_done:], probabilities[n_done:]
            )
            n_done += n_predicted
            if n_done < len(subset_masks):
                self._pool.usage[0] = (1, self._pool.spans["end"][0], 0)
                if was_empty and not n_predicted:
                    self._overflow_subset_size = subset_sizes[n_done]


def build_candidate_estimator(estimator: Any) -> Any:
    """Return a clone of `estimator` for scoring subsets, without the costly options that only the final fit needs."""
    candidate = clone(estimator)
    if type(candidate) is C45:
        return candidate.set_params(pruning="error-based", subtree_raising=False)
    if type(candidate) is ReadableTree:
        shrinkage = CANDIDATE_SHRINKAGE if candidate.shrinkage is None else candidate.shrinkage
        return candidate.set_params(guided=False, shrinkage=shrinkage)
    return candidate


def select_predictor(candidate: Any) -> tuple[str, type[RefitPredictor]]:
    """Return the `learner` argument of `plan_search` for `candidate`, and its predictor class."""
    if type(candidate) is ReadableTree:
        return "readable", CachedBinaryPredictor
    if type(candidate) is ID3:
        return "id3", CachedMultiwayPredictor
    if type(candidate) is C45:
        return "c45", CachedMultiwayPredictor
    return "other", RefitPredictor


def _allocate_node_pool(training_set: TrainingSet, cache_bytes: int) -> NodePool:
    """Return a pool of about `cache_bytes` for multiway trees, with every training row at the root."""
    n_classes, n_features = len(training_set.classes), len(training_set.table.features)
    n_nodes = 1 + cache_bytes // 4 // (SHARED_NODE_DTYPE.itemsize + ROW_SPAN_DTYPE.itemsize + 16 * n_classes)
    pool = NodePool(
        nodes=np.empty(n_nodes, SHARED_NODE_DTYPE),
        counts=np.empty((n_nodes, n_classes)),
        spans=np.empty(n_nodes, ROW_SPAN_DTYPE),
        rows=np.empty(len(training_set) + cache_bytes // 2 // WEIGHTED_ROW_DTYPE.itemsize, WEIGHTED_ROW_DTYPE),
        predictions=np.empty((n_nodes, n_classes)),
        splits=np.empty((cache_bytes // 4 // (SPLIT_DTYPE.itemsize * n_features), n_features), SPLIT_DTYPE),
        slot_branches=np.empty((0, 0), dtype=np.int8),
        usage=np.array([(1, len(training_set), 0)], POOL_USAGE_DTYPE),
    )
    initialize_root(pool, training_set)
    return pool


def _build_held_out_table(test_table: EncodedTable, training_table: EncodedTable, slot_table: SlotTable) -> SlotTable:
    """Encode `test_table` in the slots of `slot_table`.

    A number takes the slot of the first training value or bin that is not below it, or else the last.
    """
    slots = np.empty((len(test_table), len(training_table.features)), dtype=np.uint32)
    columns = test_table.read_feature_columns(training_table.features)
    for feature_index, (feature, values) in enumerate(zip(training_table.features, columns, strict=True)):
        ranks = values
        if feature.kind != ColumnKind.CATEGORY:
            ranks = np.searchsorted(feature.bin_edges or training_table.distinct_values[feature_index][:-1], values)
        ranks = np.where(np.isnan(values), len(training_table.distinct_values[feature_index]), ranks)
        slots[:, feature_index] = np.where(ranks < 0, UNSEEN_SLOT, slot_table.first_slot[feature_index] + ranks)
    return slot_table._replace(slots=slots)
