import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine.evaluation.significance import adjust_p_values_holm, compute_anova, compute_corrected_t_test, rank_methods

SEED_STRATEGY = st.integers(0, 10**6)


def build_scores_by_table(scores):
    return [dict(zip("abcde", table_scores, strict=False)) for table_scores in np.transpose(scores)]


def test_analysis_of_variance_on_a_worked_example():
    # The method means are 2, 4 and 6. The sums of squares are 24 between methods (df 2) and 4 residual (df 4).
    anova = compute_anova([[1, 2, 3], [4, 3, 5], [4, 7, 7]])
    assert (anova.statistic, anova.degrees_of_freedom) == (pytest.approx(12), (2, 4))
    assert anova.p_value == pytest.approx(1 / 49)


@given(SEED_STRATEGY)
def test_anova_of_two_methods_equals_the_paired_t_test(seed):
    first, second = np.random.default_rng(seed).random((2, 10))
    assert compute_anova([first, second]).p_value == pytest.approx(stats.ttest_rel(first, second).pvalue)
    corrected_p_value = compute_corrected_t_test(first, second, 1 / 9).p_value
    assert compute_anova([first, second], 1 / 9).p_value == pytest.approx(corrected_p_value)


def test_the_corrected_t_test_on_a_worked_example():
    # The differences 1, 2 and 3 have mean 2 and variance 1, so the standard error is sqrt(1/3 + 1/2).
    assert compute_corrected_t_test([2, 4, 6], [1, 2, 3], 1 / 2).p_value == pytest.approx(
        2 * stats.t.sf(2 / (5 / 6) ** 0.5, 2)
    )


def test_anova_on_degenerate_input():
    assert compute_anova([[0.5, None], [0.6, 0.7]]) is None
    assert compute_anova([[1, 2], [1, 2]]).p_value == 1
    assert compute_anova([[1, 2], [2, 3]]).p_value == 0


@given(SEED_STRATEGY)
def test_friedman_agrees_with_scipy_ties_included(seed):
    scores = np.random.default_rng(seed).integers(5, size=(4, 8))
    ranking, expected = rank_methods(build_scores_by_table(scores)), stats.friedmanchisquare(*scores)
    assert (ranking.friedman_statistic, ranking.friedman_p_value) == pytest.approx(
        (expected.statistic, expected.pvalue), abs=1e-9
    )


def test_iman_davenport_and_holm_on_a_worked_example():
    # Ranks 1, 2, 3 on five tables and 2, 1, 3 on one: means 7/6, 11/6, 3. χ² = 31/3, so F = 5 χ² / (12 - χ²) = 31.
    ranking = rank_methods(build_scores_by_table([[9] * 5 + [8], [8] * 5 + [9], [7] * 6]))
    assert [(method.key, method.mean_rank) for method in ranking.methods] == [("a", 7 / 6), ("b", 11 / 6), ("c", 3)]
    assert (ranking.friedman_statistic, ranking.iman_davenport.statistic) == pytest.approx((31 / 3, 31))
    assert ranking.iman_davenport.p_value == pytest.approx(stats.f.sf(31, 2, 10))
    # The standard error of a difference of mean ranks is sqrt(3 * 4 / (6 * 6)).
    p_value_b, p_value_c = (2 * stats.norm.sf(gap * 3**0.5) for gap in (4 / 6, 11 / 6))
    assert [method.p_value for method in ranking.methods] == [
        None,
        pytest.approx(p_value_b),
        pytest.approx(2 * p_value_c),
    ]
    assert [method.is_worse for method in ranking.methods] == [False, False, True]


def test_holm_adjustment_scales_by_remaining_tests_and_is_monotonic():
    assert adjust_p_values_holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_two_agreeing_tables_are_not_significant():
    ranking = rank_methods([{"a": 0.9, "b": 0.8, "only here": 1}, {"a": 0.7, "b": 0.6}])
    assert [method.key for method in ranking.methods] == ["a", "b"]
    assert ranking.iman_davenport.p_value == 0.5
    assert rank_methods([{"a": 1, "b": 2}]) is None
