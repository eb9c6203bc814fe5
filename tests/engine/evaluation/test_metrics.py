import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from engine.core.serialization import from_json, to_json
from engine.evaluation.metrics import compute_roc_points, score_predictions
from engine.evaluation.scores import ClassificationScores, RocPoint, classify_auc, compute_wilson_interval
from engine.evaluation.significance import compute_corrected_t_test


def simulate_predictions(seed, row_count=300, class_count=3):
    """Return `y_true` and probabilities with only 12 distinct rows, so that there are many ties, as from a tree."""
    rng = np.random.default_rng(seed)
    leaf_probabilities = rng.dirichlet(np.ones(class_count), size=12)
    probabilities = leaf_probabilities[rng.integers(12, size=row_count)]
    return (rng.random((row_count, 1)) > probabilities.cumsum(axis=1)).sum(axis=1), probabilities


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_scikit_learn(seed):
    y_true, probabilities = simulate_predictions(seed)
    y_pred = probabilities.argmax(axis=1)
    scores = score_predictions(y_true, probabilities)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y_true, y_pred, average="weighted", zero_division=np.nan
    )
    assert scores.confusion_matrix == metrics.confusion_matrix(y_true, y_pred).tolist()
    assert scores.kappa == pytest.approx(metrics.cohen_kappa_score(y_true, y_pred))
    assert (scores.weighted_rates.precision, scores.weighted_rates.tp_rate, scores.weighted_rates.f1) == pytest.approx(
        (precision, recall, f1)
    )
    assert scores.weighted_auc == pytest.approx(
        metrics.roc_auc_score(y_true, probabilities, multi_class="ovr", average="weighted")
    )


def test_a_majority_class_predictor_equals_the_baseline():
    scores = score_predictions(np.array([0] * 90 + [1] * 10), np.tile([0.9, 0.1], (100, 1)))
    assert (scores.accuracy, scores.baseline, scores.weighted_auc) == (0.9, 0.9, 0.5)
    assert scores.kappa == pytest.approx(0)
    assert (scores.per_class[0].fp_rate, scores.per_class[1].precision) == (1, None)
    assert not scores.beats_baseline
    assert not scores.ranks_better_than_chance


def test_a_class_absent_from_the_test_rows_has_undefined_scores_that_survive_storage():
    scores = score_predictions(np.array([0, 0, 1, 1]), np.array([[0.8, 0.1, 0.1]] * 2 + [[0.1, 0.8, 0.1]] * 2))
    assert (scores.per_class[2].auc, scores.per_class[2].tp_rate, scores.per_class[2].roc) == (None, None, [])
    assert scores.weighted_auc == 1
    assert from_json(ClassificationScores, to_json(scores)) == scores


def test_the_auc_interval_covers_the_true_value_in_95_percent_of_samples():
    rng, true_auc = np.random.default_rng(1), stats.norm.cdf(1 / np.sqrt(2))
    y_true = np.repeat([0, 1], [140, 60])
    coverage_count = 0
    for _ in range(200):
        risk = stats.norm.cdf(rng.normal(y_true))
        interval = score_predictions(y_true, np.column_stack([1 - risk, risk])).auc_interval
        coverage_count += interval.low <= true_auc <= interval.high
    assert 180 <= coverage_count <= 198


def test_predicting_the_same_students_again_does_not_narrow_the_intervals():
    y_true, probabilities = simulate_predictions(1)
    single_scores = score_predictions(y_true, probabilities)
    repeated_scores = score_predictions(np.tile(y_true, 4), np.tile(probabilities, (4, 1)), student_count=len(y_true))
    assert repeated_scores.accuracy_interval.low == pytest.approx(single_scores.accuracy_interval.low)
    assert repeated_scores.auc_interval.low == pytest.approx(single_scores.auc_interval.low)


def test_a_downsampled_roc_curve_keeps_its_endpoints_and_area():
    rng = np.random.default_rng(2)
    is_positive = rng.random(20_000) < 0.2
    values = rng.normal(is_positive)
    points = compute_roc_points(is_positive, values)
    assert len(points) <= 120
    assert (points[0], points[-1]) == (RocPoint(0, 0), RocPoint(1, 1))
    curve_area = np.trapezoid([point.tp_rate for point in points], [point.fp_rate for point in points])
    assert curve_area == pytest.approx(metrics.roc_auc_score(is_positive, values), abs=0.002)


@pytest.mark.parametrize(("successes", "total"), [(0, 10), (3, 10), (750, 1000)])
def test_the_wilson_interval_agrees_with_scipy(successes, total):
    interval = compute_wilson_interval(successes, total)
    expected = stats.binomtest(successes, total).proportion_ci(method="wilson")
    assert (interval.low, interval.high) == pytest.approx(tuple(expected))


def test_the_corrected_t_test_is_the_paired_one_with_a_wider_variance():
    first, second = [0.81, 0.78, 0.84, 0.80, 0.83], [0.79, 0.78, 0.80, 0.77, 0.82]
    uncorrected_test = stats.ttest_rel(first, second)
    assert compute_corrected_t_test(first, second, 0).p_value == pytest.approx(uncorrected_test.pvalue)
    corrected_test = compute_corrected_t_test(first, second, 1 / 4)
    assert corrected_test.p_value == pytest.approx(2 * stats.t.sf(uncorrected_test.statistic / np.sqrt(1 + 5 / 4), 4))
    assert uncorrected_test.pvalue < 0.05
    assert not corrected_test.is_significant


def test_equal_scores_give_p_value_one_and_a_single_fold_gives_none():
    assert compute_corrected_t_test([0.7, 0.8], [0.7, 0.8], 1).p_value == 1
    assert compute_corrected_t_test([0.7, None], [0.6, 0.8], 1) is None


def test_auc_is_graded_in_words():
    grades = [classify_auc(value) for value in (0.59, 0.6, 0.8, 0.95, 0.98)]
    assert grades == ["poor", "fair", "good", "very_good", "excellent"]
