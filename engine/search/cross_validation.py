"""Cross-validation of feature subsets on a thread pool.

A subset is an integer with one bit per feature, or a row of the boolean array `subset_masks[subset, feature]`.
"""

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from threading import Lock

import numpy as np

from engine.evaluation import Fold
from engine.messages import ProgressCallback, build_message
from engine.search.kernels import count_correct_predictions
from engine.search.planning import SearchPlan
from engine.search.predictors import RefitPredictor, SearchProblem, select_predictor
from engine.search.strategies import SubsetSortKey
from engine.trees import (
    PROBABILITY_DECIMALS,
)

MAX_SEARCH_CACHE_BYTES = 160 << 20  # for all the folds of one search
MAX_MACHINE_CACHE_BYTES = 240 << 20  # shared by concurrent searches, in proportion to their thread counts

# A task scores a batch of subsets on one fold.
MAX_CELLS_PER_TASK = 1 << 20  # subsets x classes x held-out rows
MAX_SUBSETS_PER_TASK = 64
TARGET_TASK_SECONDS = 0.05
MAX_PENDING_TASKS_PER_FOLD = 16

PROGRESS_INTERVAL_SECONDS = 0.5

# Maps `probabilities[subset, class, row]` and `y_true` to one score per subset.
type SubsetMetric = Callable[[np.ndarray, np.ndarray], np.ndarray]


class SubsetCrossValidator:
    """Scores subsets by their mean over the folds, and records the results.

    `progress` is called only on the thread that calls `score_subsets`.

    Attributes
    ----------
    scores : dict of int to float
        The score of each subset, in the order of scoring.
    best_subset : int
        The subset with the lowest `get_sort_key` so far, or 0 if none has been scored.
    """

    def __init__(
        self,
        problem: SearchProblem,
        folds: list[Fold],
        metric: SubsetMetric,
        plan: SearchPlan,
        n_threads: int,
        progress: ProgressCallback,
    ) -> None:
        self._feature_names, self._plan, self._progress = problem.training_set.table.feature_names, plan, progress
        self._executor = ThreadPoolExecutor(min(n_threads, len(folds)))
        cache_bytes = min(MAX_SEARCH_CACHE_BYTES, MAX_MACHINE_CACHE_BYTES * n_threads // (os.cpu_count() or 1))
        self._fold_scorers = [FoldScorer(problem, fold, metric, cache_bytes // len(folds)) for fold in folds]
        task_size_by_time = TARGET_TASK_SECONDS * plan.subset_count * len(folds) / plan.seconds
        task_size_by_memory = MAX_CELLS_PER_TASK / len(folds[0].test) / len(problem.training_set.classes)
        self._task_size = max(1, int(min(task_size_by_time, task_size_by_memory, MAX_SUBSETS_PER_TASK)))
        self._reported_subset, self._reported_at = 0, 0.0
        self.scores: dict[int, float] = {}
        self.best_subset = 0

    def close(self) -> None:
        """Cancel the pending tasks, wait for the running ones and release the folds' caches."""
        self._executor.shutdown(cancel_futures=True)
        self._fold_scorers.clear()

    def score_subsets(self, subsets: Iterable[int]) -> list[int]:
        """Score those of `subsets` that are not empty and not yet scored, and return them."""
        new_subsets, scored_subsets = (subset for subset in subsets if subset and subset not in self.scores), []
        while batch := list(islice(new_subsets, MAX_PENDING_TASKS_PER_FOLD * self._task_size)):
            self._score_batch(batch)
            scored_subsets += batch
        return scored_subsets

    def get_sort_key(self, subset: int) -> SubsetSortKey:
        """Return a key that sorts scored subsets by descending score, then by ascending size."""
        return -self.scores[subset], subset.bit_count(), subset

    def _score_batch(self, batch: list[int]) -> None:
        subset_masks = unpack_subset_masks(batch, len(self._feature_names))
        starts = range(0, len(batch), self._task_size)
        futures_by_task = [
            [
                self._executor.submit(fold_scorer.score_subsets, subset_masks[start : start + self._task_size])
                for fold_scorer in self._fold_scorers
            ]
            for start in starts
        ]
        for start, fold_futures in zip(starts, futures_by_task, strict=True):
            mean_scores = np.mean([future.result() for future in fold_futures], axis=0).round(PROBABILITY_DECIMALS)
            subsets = batch[start : start + self._task_size]
            self.scores.update(zip(subsets, mean_scores.tolist(), strict=True))
            self.best_subset = min([self.best_subset or subsets[0], *subsets], key=self.get_sort_key)
            if time.monotonic() - self._reported_at >= PROGRESS_INTERVAL_SECONDS:
                self.report_progress(min(0.95, len(self.scores) / self._plan.subset_count))

    def report_progress(self, fraction_complete: float) -> None:
        """Call `progress`, with a log message if `best_subset` has changed since the last call."""
        log_message = None
        if self.best_subset != self._reported_subset:
            feature_names = get_subset_names(self.best_subset, self._feature_names)
            log_message = build_message(
                "search.best_so_far",
                attributes=feature_names,
                score=self.scores[self.best_subset],
                subsets=len(self.scores),
            )
        self._reported_subset, self._reported_at = self.best_subset, time.monotonic()
        self._progress(fraction_complete, log_message)


class FoldScorer:
    """Scores subsets on one fold.

    A lock gives one thread at a time access to the predictor. Its cache affects only the running time, never a score.
    """

    def __init__(self, problem: SearchProblem, fold: Fold, metric: SubsetMetric, cache_bytes: int) -> None:
        self._problem, self._fold, self._metric, self._cache_bytes = problem, fold, metric, cache_bytes
        self._lock = Lock()
        self._predictor: RefitPredictor | None = None

    def score_subsets(self, subset_masks: np.ndarray) -> np.ndarray:
        training_set, test_rows = self._problem.training_set, self._fold.test
        probabilities = np.zeros((len(subset_masks), len(training_set.classes), len(test_rows)))
        with self._lock:
            if self._predictor is None:
                _, predictor_class = select_predictor(self._problem.candidate)
                self._predictor = predictor_class(self._problem, self._fold, self._cache_bytes)
            self._predictor.predict_subsets(subset_masks, probabilities)
        return self._metric(probabilities, training_set.y_true[test_rows])


def compute_subset_scores(
    probabilities: np.ndarray, y_true: np.ndarray, scoring: str, target_class_index: int | None
) -> np.ndarray:
    """Return each subset's score from `probabilities[subset, class, row]`. Recall is that of `target_class_index`."""
    if scoring == "weighted_auc":
        return _compute_weighted_aucs(np.rint(probabilities * 10.0**PROBABILITY_DECIMALS).astype(np.int64), y_true)
    row_mask = y_true == target_class_index if scoring == "recall" else np.ones(len(y_true), dtype=bool)
    correct_counts = np.zeros(len(probabilities), dtype=np.int64)
    count_correct_predictions(
        probabilities, y_true.astype(np.uint32), row_mask, 10.0**PROBABILITY_DECIMALS, correct_counts
    )
    return correct_counts / max(1, row_mask.sum())


def _compute_weighted_aucs(quantized_probabilities: np.ndarray, y_true: np.ndarray) -> np.ndarray:
    """Return each subset's one-vs-rest AUC, weighted by class size, from rank sums.

    Ties count as half, by averaging one sort that breaks them against the class and one that breaks them in its favour.
    """
    n_rows, aucs = len(y_true), np.zeros(len(quantized_probabilities))
    ranks = np.arange(n_rows)
    for class_index, class_size in zip(*np.unique(y_true, return_counts=True), strict=True):
        if class_size == n_rows:
            return aucs + 0.5
        sort_keys, is_positive = quantized_probabilities[:, class_index] << 1, y_true == class_index
        max_rank_sums = (np.sort(sort_keys | is_positive) & 1) @ ranks
        min_rank_sums = ranks.sum() - (np.sort(sort_keys | ~is_positive) & 1) @ ranks
        aucs += (max_rank_sums + min_rank_sums - class_size * (class_size - 1)) / (2 * (n_rows - class_size) * n_rows)
    return aucs


def unpack_subset_masks(subsets: list[int], n_features: int) -> np.ndarray:
    """Convert integer `subsets` to a boolean array `[subset, feature]`."""
    subset_bytes = b"".join(subset.to_bytes(n_features // 8 + 1, "little") for subset in subsets)
    byte_matrix = np.frombuffer(subset_bytes, dtype=np.uint8).reshape(len(subsets), -1)
    return np.unpackbits(byte_matrix, axis=1, count=n_features, bitorder="little").astype(bool)


def get_subset_names(subset: int, feature_names: list[str]) -> list[str]:
    """Return the names of the features whose bits are set in `subset`."""
    return [name for feature_index, name in enumerate(feature_names) if subset >> feature_index & 1]
