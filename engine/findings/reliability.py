"""Assess the reliability of a study's held-out risks: calibration, cumulative gains, verdict and cautions."""

from math import pi, sqrt
from typing import Literal, NamedTuple

import numpy as np

from engine.core import MIN_GROUP_SIZE
from engine.evaluation import ClassificationScores, HeldOutPredictions, classify_auc, compute_calibration_table
from engine.findings.binning import bin_numeric_values
from engine.findings.findings import MIN_RATE_SAMPLE_SIZE, CalibrationPoint, GainsPoint, estimate_proportion
from engine.studies import StudyResult

CALIBRATION_BIN_COUNT = 8
MAX_CALIBRATION_ERROR = 0.03
GAINS_PERCENT_STEPS = (1, 2, 5, 10, 20, 25, 50)

# The limits beyond which `list_cautions` adds a caution.
MAX_AUC_INTERVAL_WIDTH = 0.15
MIN_POSITIVE_COUNT = 30
MAX_LATER_AUC_DROP = 0.03
MAX_READABLE_LEAF_COUNT = 100

TrustVerdict = Literal["chance", "ranks_only", "weak", "fair", "good", "suspect"]
TrustCaution = Literal["few_students", "weaker_later", "large_tree"]

_VERDICT_BY_GRADE: dict[str, TrustVerdict] = {
    "poor": "weak",
    "fair": "fair",
    "good": "good",
    "very_good": "good",
    "excellent": "suspect",
}


class HeldOutRisks(NamedTuple):
    """The risk and true label of each held-out prediction. `predictions_per_student` is a mean."""

    risk: np.ndarray
    is_positive: np.ndarray
    predictions_per_student: float

    @classmethod
    def from_predictions(cls, held_out: HeldOutPredictions) -> HeldOutRisks:
        predictions_per_student = len(held_out.rows) / len(np.unique(held_out.rows))
        return cls(held_out.probabilities[:, 0], held_out.truth == 0, predictions_per_student)

    @property
    def student_count(self) -> int:
        return round(len(self.risk) / self.predictions_per_student)

    def compute_contact_probabilities(self, percent: int) -> np.ndarray:
        """Return each prediction's probability of being in the top `percent` by risk, with ties broken at random."""
        _, risk_ranks, counts = np.unique(-self.risk, return_inverse=True, return_counts=True)
        remaining_capacity = len(self.risk) * percent / 100 - (np.cumsum(counts) - counts)
        return np.clip(remaining_capacity / counts, 0, 1)[risk_ranks]


def compute_calibration_points(risks: HeldOutRisks) -> list[CalibrationPoint]:
    """Return the calibration curve, or an empty list with fewer than `MIN_RATE_SAMPLE_SIZE` students."""
    if risks.student_count < MIN_RATE_SAMPLE_SIZE:
        return []
    min_bin_size = MIN_RATE_SAMPLE_SIZE * risks.predictions_per_student
    codes = bin_numeric_values(risks.risk, CALIBRATION_BIN_COUNT, min_bin_size).codes
    return [
        CalibrationPoint(
            entry.mean_probability,
            estimate_proportion(entry.positive_count, entry.row_count, risks.predictions_per_student),
        )
        for entry in compute_calibration_table(risks.risk, risks.is_positive, codes)
    ]


def compute_calibration_error(points: list[CalibrationPoint]) -> float:
    """Return the mean absolute difference between predicted and observed rates, weighted by bin size."""
    total_error = sum(abs(point.predicted - point.observed.value) * point.observed.denominator for point in points)
    return total_error / sum(point.observed.denominator for point in points)


def is_calibrated(points: list[CalibrationPoint]) -> bool:
    """Return True if the calibration error exceeds the expected sampling error by at most `MAX_CALIBRATION_ERROR`."""
    expected_sampling_error = sum(
        sqrt(2 / pi * point.predicted * (1 - point.predicted) * point.observed.denominator) for point in points
    )
    student_count = sum(point.observed.denominator for point in points)
    return compute_calibration_error(points) - expected_sampling_error / student_count <= MAX_CALIBRATION_ERROR


def compute_gains_curve(risks: HeldOutRisks) -> list[GainsPoint]:
    """Return the cumulative gains from 0% to 100% of the students, in steps of at least `MIN_GROUP_SIZE` students.

    Among equal risks, the counts are the expected values under a random order.
    """
    step = next((step for step in GAINS_PERCENT_STEPS if step * risks.student_count >= 100 * MIN_GROUP_SIZE), 100)
    _, risk_ranks = np.unique(-risks.risk, return_inverse=True)
    cumulative_students, cumulative_positives = (
        np.append(0, np.cumsum(np.bincount(risk_ranks, weights))) / risks.predictions_per_student
        for weights in (None, risks.is_positive)
    )
    contacted_by_percent = {percent: (risks.student_count * percent + 50) // 100 for percent in range(0, 101, step)}
    return [
        GainsPoint(percent, count, int(np.interp(count, cumulative_students, cumulative_positives) + 0.5))
        for percent, count in contacted_by_percent.items()
    ]


def select_default_gains_point(gains_curve: list[GainsPoint]) -> GainsPoint:
    """Return the point whose `contacted_count` is closest to the total number of positive students."""
    return min(
        gains_curve[1:-1] or gains_curve[1:],
        key=lambda point: abs(point.contacted_count - gains_curve[-1].true_positive_count),
    )


def determine_verdict(scores: ClassificationScores) -> TrustVerdict:
    """Return the trust verdict for `scores`, from the AUC and whether the accuracy beats the baseline."""
    if scores.weighted_auc is None or not scores.ranks_better_than_chance:
        return "chance"
    return _VERDICT_BY_GRADE[classify_auc(scores.weighted_auc)] if scores.beats_baseline else "ranks_only"


def list_cautions(result: StudyResult) -> list[TrustCaution]:
    interval = result.scores.auc_interval
    is_interval_wide = interval is not None and interval.high - interval.low > MAX_AUC_INTERVAL_WIDTH
    applicability_by_caution: dict[TrustCaution, bool] = {
        "few_students": is_interval_wide or result.class_counts[0] < MIN_POSITIVE_COUNT,
        "weaker_later": result.later_cohorts is not None and _has_auc_drop(result.scores, result.later_cohorts.scores),
        "large_tree": result.leaf_count > MAX_READABLE_LEAF_COUNT,
    }
    return [caution for caution, applies in applicability_by_caution.items() if applies]


def _has_auc_drop(scores: ClassificationScores, later_scores: ClassificationScores) -> bool:
    """Return True if the AUC on later cohorts is lower by more than `MAX_LATER_AUC_DROP`, with disjoint intervals."""
    if scores.auc_interval is None or later_scores.auc_interval is None:
        return False
    auc_drop = (scores.weighted_auc or 0) - (later_scores.weighted_auc or 0)
    return auc_drop > MAX_LATER_AUC_DROP and later_scores.auc_interval.high < scores.auc_interval.low
