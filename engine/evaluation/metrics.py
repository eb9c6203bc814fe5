"""Compute classification scores, ROC curves and AUCs from held-out predictions.

Throughout, `y_true` holds class indices and `probabilities` has shape (n_predictions, n_classes).
"""

from dataclasses import fields
from math import sqrt
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_curve

from engine.evaluation.scores import (
    CRITICAL_Z_SCORE,
    ClassificationRates,
    ClassificationScores,
    ClassScores,
    Interval,
    RocPoint,
    compute_normal_interval,
    compute_wilson_interval,
)

MAX_ROC_POINT_COUNT = 120


class AucEstimate(NamedTuple):
    """An AUC and each row's influence on it. The sum of the squared `influences` is DeLong's variance."""

    value: float
    influences: np.ndarray


def score_predictions(
    y_true: np.ndarray, probabilities: np.ndarray, student_count: int | None = None
) -> ClassificationScores:
    """Return the overall and per-class scores of `probabilities` against `y_true`.

    Pass `student_count`, the number of distinct students, if any student is predicted more than once, so that repeated
    predictions do not narrow the confidence intervals.
    """
    prediction_count, n_classes = probabilities.shape
    predictions_per_student = prediction_count / (student_count or prediction_count)
    y_pred = probabilities.argmax(axis=1)
    confusion_matrix = np.zeros((n_classes, n_classes), dtype=np.int64)
    np.add.at(confusion_matrix, (y_true, y_pred), 1)
    class_counts, correct_count = confusion_matrix.sum(axis=1), int(confusion_matrix.trace())
    majority_class = int(class_counts.argmax())
    auc_estimates = _estimate_class_aucs(y_true, probabilities)
    per_class = [
        _compute_class_scores(
            class_index, confusion_matrix, y_true, probabilities, auc_estimates[class_index], predictions_per_student
        )
        for class_index in range(n_classes)
    ]
    return ClassificationScores(
        prediction_count=prediction_count,
        correct_count=correct_count,
        accuracy=correct_count / prediction_count,
        accuracy_interval=compute_wilson_interval(
            correct_count / predictions_per_student, prediction_count / predictions_per_student
        ),
        baseline=float(class_counts[majority_class] / prediction_count),
        baseline_class=majority_class,
        beats_baseline=_is_better_than_baseline(y_pred == y_true, y_true == majority_class, predictions_per_student),
        kappa=_compute_kappa(confusion_matrix),
        weighted_rates=ClassificationRates(
            **{rate.name: _average_rate(per_class, rate.name) for rate in fields(ClassificationRates)}
        ),
        auc_interval=_compute_auc_interval(_average_auc_estimates(y_true, auc_estimates), predictions_per_student),
        confusion_matrix=confusion_matrix.tolist(),
        per_class=per_class,
    )


def compute_accuracy(y_true: np.ndarray, probabilities: np.ndarray) -> float:
    return float((probabilities.argmax(axis=1) == y_true).mean())


def compute_auc(is_positive: np.ndarray, values: np.ndarray) -> float | None:
    """Return the AUC of `values` for `is_positive`, or None if only one class is present."""
    estimate = estimate_auc(is_positive, values)
    return estimate.value if estimate else None


def compute_weighted_auc(y_true: np.ndarray, probabilities: np.ndarray) -> float | None:
    """Return the mean one-vs-rest AUC, weighted by class size, or None if `y_true` has only one class."""
    estimate = _average_auc_estimates(y_true, _estimate_class_aucs(y_true, probabilities))
    return estimate.value if estimate else None


def estimate_auc(is_positive: np.ndarray, values: np.ndarray) -> AucEstimate | None:
    """Return the AUC of `values` for `is_positive`, or None if only one class is present. Ties count half."""
    if is_positive.all() or not is_positive.any():
        return None
    distinct_values, ranks = np.unique(values, return_inverse=True)
    positive_counts = np.bincount(ranks[is_positive], minlength=len(distinct_values))
    negative_counts = np.bincount(ranks[~is_positive], minlength=len(distinct_values))
    negative_fraction_below = _compute_fraction_below(negative_counts)
    auc_value = float(negative_fraction_below @ positive_counts / positive_counts.sum())
    positive_influences = (negative_fraction_below - auc_value) / positive_counts.sum()
    negative_influences = (1 - _compute_fraction_below(positive_counts) - auc_value) / negative_counts.sum()
    return AucEstimate(auc_value, np.where(is_positive, positive_influences[ranks], negative_influences[ranks]))


def _compute_fraction_below(counts: np.ndarray) -> np.ndarray:
    """Return, for each rank in `counts`, the fraction of rows below it, plus half of those tied with it."""
    return (np.cumsum(counts) - counts / 2) / counts.sum()


def compute_roc_points(
    is_positive: np.ndarray, values: np.ndarray, max_point_count: int = MAX_ROC_POINT_COUNT
) -> list[RocPoint]:
    """Return the ROC curve from (0, 0) to (1, 1), downsampled to at most `max_point_count` evenly spaced points.

    The list is empty if only one class is present.
    """
    if is_positive.all() or not is_positive.any():
        return []
    fp_rates, tp_rates, _ = roc_curve(is_positive, values)
    point_indices = np.arange(len(fp_rates))
    if len(point_indices) > max_point_count:
        point_indices = np.unique(np.searchsorted(fp_rates + tp_rates, np.linspace(0, 2, max_point_count)))
    return [RocPoint(round(float(fp_rates[i]), 5), round(float(tp_rates[i]), 5)) for i in point_indices]


def _estimate_class_aucs(y_true: np.ndarray, probabilities: np.ndarray) -> list[AucEstimate | None]:
    return [estimate_auc(y_true == class_index, column) for class_index, column in enumerate(probabilities.T)]


def _average_auc_estimates(y_true: np.ndarray, auc_estimates: list[AucEstimate | None]) -> AucEstimate | None:
    weighted_estimates = [
        (float((y_true == class_index).mean()), estimate)
        for class_index, estimate in enumerate(auc_estimates)
        if estimate
    ]
    if not weighted_estimates:
        return None
    return AucEstimate(
        sum(share * estimate.value for share, estimate in weighted_estimates),
        np.sum([share * estimate.influences for share, estimate in weighted_estimates], axis=0),
    )


def _compute_auc_interval(estimate: AucEstimate | None, predictions_per_student: float) -> Interval | None:
    if estimate is None:
        return None
    standard_error = sqrt(estimate.influences @ estimate.influences * predictions_per_student)
    return compute_normal_interval(estimate.value, standard_error)


def _compute_class_scores(
    class_index: int,
    confusion_matrix: np.ndarray,
    y_true: np.ndarray,
    probabilities: np.ndarray,
    estimate: AucEstimate | None,
    predictions_per_student: float,
) -> ClassScores:
    true_positives = confusion_matrix[class_index, class_index]
    actual_count = confusion_matrix[class_index].sum()
    predicted_count = confusion_matrix[:, class_index].sum()
    return ClassScores(
        count=int(actual_count),
        tp_rate=_divide_or_none(true_positives, actual_count),
        fp_rate=_divide_or_none(predicted_count - true_positives, len(y_true) - actual_count),
        precision=_divide_or_none(true_positives, predicted_count),
        f1=_divide_or_none(2 * true_positives, actual_count + predicted_count),
        auc=estimate.value if estimate else None,
        auc_interval=_compute_auc_interval(estimate, predictions_per_student),
        roc=compute_roc_points(y_true == class_index, probabilities[:, class_index]),
    )


def _average_rate(per_class: list[ClassScores], rate_name: str) -> float | None:
    """Return the mean of field `rate_name`, weighted by class size, over the classes for which it is defined."""
    defined_scores = [scores for scores in per_class if getattr(scores, rate_name) is not None]
    return _divide_or_none(
        sum(getattr(class_scores, rate_name) * class_scores.count for class_scores in defined_scores),
        sum(class_scores.count for class_scores in defined_scores),
    )


def _compute_kappa(confusion_matrix: np.ndarray) -> float | None:
    proportions = confusion_matrix / confusion_matrix.sum()
    expected_agreement = proportions.sum(axis=0) @ proportions.sum(axis=1)
    return _divide_or_none(proportions.trace() - expected_agreement, 1 - expected_agreement)


def _is_better_than_baseline(
    is_correct: np.ndarray, is_baseline_correct: np.ndarray, predictions_per_student: float
) -> bool:
    """Return True if McNemar's test, with continuity correction, favours the model over the baseline."""
    wins = (is_correct & ~is_baseline_correct).sum() / predictions_per_student
    losses = (is_baseline_correct & ~is_correct).sum() / predictions_per_student
    return bool(wins - losses - 1 > CRITICAL_Z_SCORE * sqrt(wins + losses))


def _divide_or_none(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator else None
