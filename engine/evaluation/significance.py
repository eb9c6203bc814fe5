"""Significance tests for differences between methods scored on the same folds or tables. Higher scores are better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import factorial
from typing import Annotated, Any

import numpy as np
from scipy import stats

from engine.core import Key
from engine.evaluation.scores import CONFIDENCE_LEVEL, Interval, ScoreDifference

_EPSILON = 1e-12


@dataclass(frozen=True)
class FTestResult:
    """The result of an F-test. `statistic` is None if it is infinite."""

    statistic: Annotated[float | None, Key("statistic")]
    degrees_of_freedom: Annotated[tuple[int, int], Key("freedom")]
    p_value: Annotated[float, Key("p_value")]

    @property
    def is_significant(self) -> bool:
        return self.p_value < 1 - CONFIDENCE_LEVEL


@dataclass(frozen=True)
class RankedMethod:
    """A method's mean rank and score over several tables.

    `p_value` is Holm-adjusted and against the first-ranked method, for which it is None.
    """

    key: str
    mean_rank: float
    mean_score: float
    p_value: float | None

    @property
    def is_worse(self) -> bool:
        return self.p_value is not None and self.p_value < 1 - CONFIDENCE_LEVEL


@dataclass(frozen=True)
class MethodRanking:
    """Methods ordered from best to worst over `table_count` tables, with the tests of whether their ranks differ."""

    methods: list[RankedMethod]
    table_count: int
    friedman_statistic: float
    friedman_p_value: float
    iman_davenport: FTestResult


def compute_corrected_t_test(
    first_scores: Sequence[float | None], second_scores: Sequence[float | None], test_train_ratio: float
) -> ScoreDifference | None:
    """Test `first_scores` minus `second_scores` with Nadeau and Bengio's corrected resampled t-test.

    The correction inflates the variance for the overlap of the training sets. `test_train_ratio` is test rows divided
    by training rows: 1/9 for ten folds. Return None if fewer than two folds have both scores.
    """
    differences = np.array(first_scores, dtype=float) - np.array(second_scores, dtype=float)
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return None
    mean, degrees_of_freedom = float(differences.mean()), len(differences) - 1
    standard_error = float(np.sqrt((1 / len(differences) + test_train_ratio) * differences.var(ddof=1)))
    if standard_error < _EPSILON:
        return ScoreDifference(mean, Interval(mean, mean), 1.0 if abs(mean) < _EPSILON else 0.0)
    margin_of_error = float(stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, degrees_of_freedom)) * standard_error
    return ScoreDifference(
        mean,
        Interval(mean - margin_of_error, mean + margin_of_error),
        float(2 * stats.t.sf(abs(mean) / standard_error, degrees_of_freedom)),
    )


def compute_anova(scores: Any, test_train_ratio: float = 0.0) -> FTestResult | None:
    """Test whether the methods in `scores`, of shape (n_methods, n_blocks), have equal means.

    The ANOVA is two-way because the methods share their blocks. A block with any missing score is dropped.
    `test_train_ratio` inflates the error term as in `compute_corrected_t_test`, which this equals for two methods.
    Return None with fewer than two methods or blocks.
    """
    scores = np.array(scores, dtype=float, ndmin=2)
    scores = scores[:, ~np.isnan(scores).any(axis=0)]
    method_count, block_count = scores.shape
    if min(method_count, block_count) < 2:
        return None
    scores -= scores.mean(axis=0)
    method_effects = scores.mean(axis=1, keepdims=True)
    error_sum_of_squares = ((scores - method_effects) ** 2).sum() * (1 + block_count * test_train_ratio)
    between_variation = block_count * (method_effects**2).sum() * (block_count - 1)
    return _compute_f_test(between_variation, error_sum_of_squares, method_count, block_count)


def rank_methods(scores_by_table: Sequence[Mapping[str, float]]) -> MethodRanking | None:
    """Rank the methods that have a score in every entry of `scores_by_table`.

    Use Friedman's ranks, the Iman-Davenport test, and Holm-adjusted comparisons with the best method. Return None with
    fewer than two methods or tables.
    """
    if not scores_by_table:
        return None
    method_keys = [key for key in scores_by_table[0] if all(key in table_scores for table_scores in scores_by_table)]
    method_count, table_count = len(method_keys), len(scores_by_table)
    if min(method_count, table_count) < 2:
        return None
    scores = np.array([[table_scores[key] for table_scores in scores_by_table] for key in method_keys])
    ranks = stats.rankdata(-scores, axis=0)
    mean_ranks = ranks.mean(axis=1)
    # Dividing by the observed variance of the ranks corrects for ties.
    rank_sum_of_squares = ((ranks - (method_count + 1) / 2) ** 2).sum()
    mean_rank_sum_of_squares = ((mean_ranks - (method_count + 1) / 2) ** 2).sum()
    friedman_numerator = (method_count - 1) * table_count * table_count * mean_rank_sum_of_squares
    friedman_statistic = float(friedman_numerator / rank_sum_of_squares) if rank_sum_of_squares else 0.0
    best_index, *other_indices = np.lexsort((-scores.mean(axis=1), mean_ranks))
    standard_error = np.sqrt(method_count * (method_count + 1) / (6 * table_count))
    z_scores = (mean_ranks[other_indices] - mean_ranks[best_index]) / standard_error
    p_values = [None, *adjust_p_values_holm(2 * stats.norm.sf(z_scores))]
    ranked_methods = [
        RankedMethod(method_keys[index], float(mean_ranks[index]), float(scores[index].mean()), p_value)
        for index, p_value in zip([best_index, *other_indices], p_values, strict=True)
    ]
    iman_davenport = _compute_f_test(
        (table_count - 1) * friedman_statistic,
        table_count * (method_count - 1) - friedman_statistic,
        method_count,
        table_count,
    )
    if iman_davenport.statistic is None:
        # F is infinite when every table gives the same order, so use the exact probability of that event.
        iman_davenport = replace(iman_davenport, p_value=(1 / factorial(method_count)) ** (table_count - 1))
    return MethodRanking(
        ranked_methods,
        table_count,
        friedman_statistic,
        float(stats.chi2.sf(friedman_statistic, method_count - 1)),
        iman_davenport,
    )


def adjust_p_values_holm(p_values: Any) -> list[float]:
    """Return the Holm-adjusted `p_values`, in their original order."""
    order = np.argsort(p_values)
    adjusted_p_values = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted_p_values, 1)[np.argsort(order)].tolist()


def _compute_f_test(
    between_variation: float, within_variation: float, method_count: int, block_count: int
) -> FTestResult:
    degrees_of_freedom = (method_count - 1, (method_count - 1) * (block_count - 1))
    if between_variation < _EPSILON:
        return FTestResult(0.0, degrees_of_freedom, 1.0)
    if within_variation < _EPSILON:
        return FTestResult(None, degrees_of_freedom, 0.0)
    statistic = float(between_variation / within_variation)
    return FTestResult(statistic, degrees_of_freedom, float(stats.f.sf(statistic, *degrees_of_freedom)))
