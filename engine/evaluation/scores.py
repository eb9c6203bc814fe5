"""The stored types for scores and their confidence intervals. An undefined score is None."""

from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist
from typing import Annotated, Literal

from engine.core import Key

CONFIDENCE_LEVEL = 0.95
CRITICAL_Z_SCORE = NormalDist().inv_cdf((1 + CONFIDENCE_LEVEL) / 2)

AucGrade = Literal["poor", "fair", "good", "very_good", "excellent"]


@dataclass(frozen=True)
class Interval:
    low: Annotated[float, Key("low")]
    high: Annotated[float, Key("high")]


@dataclass(frozen=True)
class RocPoint:
    fp_rate: Annotated[float, Key("fp_rate")]
    tp_rate: Annotated[float, Key("tp_rate")]


@dataclass(frozen=True)
class ClassificationRates:
    """The one-vs-rest rates of a class, or their weighted mean over the classes."""

    tp_rate: Annotated[float | None, Key("tp_rate")]
    fp_rate: Annotated[float | None, Key("fp_rate")]
    precision: Annotated[float | None, Key("precision")]
    f1: Annotated[float | None, Key("f1")]
    auc: Annotated[float | None, Key("auc")]


@dataclass(frozen=True)
class ClassScores(ClassificationRates):
    """The scores of one class against the rest. `count` is the number of predictions whose true class it is."""

    count: Annotated[int, Key("count")]
    auc_interval: Annotated[Interval | None, Key("auc_interval")]
    roc: Annotated[list[RocPoint], Key("roc")]


@dataclass(frozen=True)
class ClassificationScores:
    """The scores of a set of held-out predictions.

    `baseline` is the accuracy of always predicting the majority class, `baseline_class`. `per_class` and
    `confusion_matrix[actual][predicted]` are indexed by class.
    """

    prediction_count: Annotated[int, Key("rows")]
    correct_count: Annotated[int, Key("correct")]
    accuracy: Annotated[float, Key("accuracy")]
    accuracy_interval: Annotated[Interval, Key("accuracy_interval")]
    baseline: Annotated[float, Key("baseline")]
    baseline_class: Annotated[int, Key("baseline_class")]
    beats_baseline: Annotated[bool, Key("beats_baseline")]
    kappa: Annotated[float | None, Key("kappa")]
    weighted_rates: Annotated[ClassificationRates, Key("weighted")]
    auc_interval: Annotated[Interval | None, Key("auc_interval")]
    confusion_matrix: Annotated[list[list[int]], Key("confusion")]
    per_class: Annotated[list[ClassScores], Key("per_class")]

    @property
    def incorrect_count(self) -> int:
        return self.prediction_count - self.correct_count

    @property
    def weighted_auc(self) -> float | None:
        return self.weighted_rates.auc

    @property
    def ranks_better_than_chance(self) -> bool:
        """Whether the AUC interval lies above 0.5. With a rare outcome this can hold without `beats_baseline`."""
        return self.auc_interval is not None and self.auc_interval.low > 0.5


@dataclass(frozen=True)
class ScoreDifference:
    """The first method's score minus the second's, averaged over their shared folds."""

    mean: Annotated[float, Key("mean")]
    interval: Annotated[Interval, Key("interval")]
    p_value: Annotated[float, Key("p_value")]

    @property
    def is_significant(self) -> bool:
        return self.p_value < 1 - CONFIDENCE_LEVEL


def classify_auc(auc: float) -> AucGrade:
    """Return the verbal grade of `auc`."""
    if auc < 0.6:
        return "poor"
    if auc <= 0.75:
        return "fair"
    if auc <= 0.9:
        return "good"
    return "very_good" if auc <= 0.97 else "excellent"


def compute_wilson_interval(successes: float, total: float) -> Interval:
    """Return the Wilson score interval of `successes / total`, or [0, 1] if `total` is not positive.

    The counts may be fractional, as in a tree with missing values.
    """
    if total <= 0:
        return Interval(0.0, 1.0)
    failures = max(total - successes, 0.0)
    centre = (successes + CRITICAL_Z_SCORE**2 / 2) / (total + CRITICAL_Z_SCORE**2)
    standard_error = sqrt(successes * failures / total + CRITICAL_Z_SCORE**2 / 4) / (total + CRITICAL_Z_SCORE**2)
    return compute_normal_interval(centre, standard_error)


def compute_normal_interval(score: float, standard_error: float) -> Interval:
    """Return the normal confidence interval around `score`, clipped to [0, 1]."""
    return Interval(
        max(0.0, float(score - CRITICAL_Z_SCORE * standard_error)),
        min(1.0, float(score + CRITICAL_Z_SCORE * standard_error)),
    )
