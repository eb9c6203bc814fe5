import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from engine.evaluation.calibration import assign_quantile_bins, compute_calibration_table


def test_the_table_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    probabilities = rng.random(1000)
    is_positive = rng.random(1000) < probabilities
    table = compute_calibration_table(
        probabilities, is_positive, assign_quantile_bins(probabilities, np.arange(1000), 10, 10)
    )
    expected_rates, expected_means = calibration_curve(is_positive, probabilities, n_bins=10, strategy="quantile")
    assert [entry.row_count for entry in table] == [100] * 10
    assert [entry.observed_rate for entry in table] == pytest.approx(expected_rates)
    assert [entry.mean_probability for entry in table] == pytest.approx(expected_means)


@pytest.mark.parametrize(("rows_per_student", "expected_bin_count"), [(1, 10), (5, 2), (50, 1)])
def test_bins_are_widened_until_each_has_enough_distinct_students(rows_per_student, expected_bin_count):
    bin_indices = assign_quantile_bins(np.linspace(0, 1, 100), np.arange(100) // rows_per_student, 10, 10)
    assert len(np.unique(bin_indices)) == expected_bin_count


def test_equal_probabilities_share_a_bin():
    bin_indices = assign_quantile_bins(np.repeat([0.2, 0.7], [70, 30]), np.arange(100), 10, 10)
    assert np.unique(bin_indices, return_counts=True)[1].tolist() == [70, 30]
