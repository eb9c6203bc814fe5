"""The stored types for a study's findings.

They describe no group smaller than `MIN_GROUP_SIZE`, so every role may see them. "Positive" refers to the study's first
class, and "risk" to its predicted probability.
"""

from dataclasses import dataclass, field
from typing import Annotated

from engine.core import ColumnKind, Key
from engine.evaluation import Interval, compute_wilson_interval

# With fewer students than this, a rate's confidence interval is about 40 percentage points wide or more.
MIN_RATE_SAMPLE_SIZE = 20


@dataclass(frozen=True)
class Proportion:
    """A ratio with its Wilson interval. The counts may be fractional under repeated holdout."""

    numerator: Annotated[float, Key("part")]
    denominator: Annotated[float, Key("whole")]
    interval: Annotated[Interval, Key("interval")]

    @property
    def value(self) -> float:
        return self.numerator / self.denominator


@dataclass(frozen=True)
class ValueBin:
    """A set of values of one column: one `category`, or the numbers from `low` to `high` inclusive.

    An edge of None is open. `includes_missing` and `includes_rare` add the missing values and the values too rare to
    show separately. If `has_values` is False, the bin contains only those.
    """

    category: Annotated[str | None, Key("category")] = None
    low: Annotated[float | None, Key("low")] = None
    high: Annotated[float | None, Key("high")] = None
    has_values: Annotated[bool, Key("known")] = True
    includes_missing: Annotated[bool, Key("blank")] = False
    includes_rare: Annotated[bool, Key("rare")] = False


@dataclass(frozen=True)
class HeadlineGroup:
    """The students who meet every condition on the path to tree node `node`."""

    node: Annotated[int, Key("node")]
    class_counts: Annotated[list[int], Key("counts")]
    positive_rate: Annotated[Proportion, Key("cases")]


@dataclass(frozen=True)
class BinOutcomes:
    """The number of students of each class in one bin of an attribute."""

    value_bin: Annotated[ValueBin, Key("band")]
    class_counts: Annotated[list[int], Key("counts")]

    @property
    def student_count(self) -> int:
        return sum(self.class_counts)

    @property
    def positive_rate(self) -> float:
        return self.class_counts[0] / self.student_count


@dataclass(frozen=True)
class CorrelatedFeature:
    """An attribute that the tree did not use, and its `association`, from 0 to 1, with one that it did."""

    attribute: Annotated[str, Key("attribute")]
    association: Annotated[float, Key("likeness")]


@dataclass(frozen=True)
class Factor:
    """One attribute's contribution to the predictions.

    Attributes
    ----------
    attribute : str
        The column name.
    kind : ColumnKind
        The column's kind after preparation.
    importance : float
        The held-out weighted AUC lost when the attribute is permuted, averaged over the folds and clipped at 0.
    is_significant : bool
        Whether the loss is neither negligible nor explained by its variance over the folds.
    used_fold_count : int
        The number of folds whose tree uses the attribute.
    improved_fold_count : int
        The number of folds in which the loss is positive.
    is_in_tree : bool
        Whether the final tree uses the attribute.
    outcomes_by_bin : list of BinOutcomes
        The class counts for each category or range of the attribute.
    twins : list of CorrelatedFeature
        The unused attributes that are strongly correlated with this one.
    """

    attribute: Annotated[str, Key("attribute")]
    kind: Annotated[ColumnKind, Key("kind")]
    importance: Annotated[float, Key("importance")]
    is_significant: Annotated[bool, Key("is_clear")]
    used_fold_count: Annotated[int, Key("folds_used")]
    improved_fold_count: Annotated[int, Key("folds_helped")]
    is_in_tree: Annotated[bool, Key("in_tree")]
    outcomes_by_bin: Annotated[list[BinOutcomes], Key("by_value")]
    twins: Annotated[list[CorrelatedFeature], Key("twins")] = field(default_factory=list)


@dataclass(frozen=True)
class CalibrationPoint:
    """The mean `predicted` risk and the `observed` positive rate in one bin of held-out risk."""

    predicted: Annotated[float, Key("predicted")]
    observed: Annotated[Proportion, Key("observed")]


@dataclass(frozen=True)
class GainsPoint:
    """The number of positive students among the `percent` of students with the highest held-out risk."""

    percent: Annotated[int, Key("percent")]
    contacted_count: Annotated[int, Key("contacted")]
    true_positive_count: Annotated[int, Key("reached")]


@dataclass(frozen=True)
class GroupErrorRates:
    """The error rates of one group of students. A rate is None if its denominator is below `MIN_RATE_SAMPLE_SIZE`.

    `wrong` is the misclassification rate, `missed` the false negative rate and `false_alarms` the false positive rate.
    `elevated_rate_names` lists those that are significantly higher than for all other students.
    """

    value_bin: Annotated[ValueBin, Key("band")]
    student_count: Annotated[int, Key("students")]
    wrong: Annotated[Proportion | None, Key("wrong")]
    missed: Annotated[Proportion | None, Key("missed")]
    false_alarms: Annotated[Proportion | None, Key("false_alarms")]
    elevated_rate_names: Annotated[list[str], Key("worse")] = field(default_factory=list)


@dataclass(frozen=True)
class ColumnErrorRates:
    """The error rates for each bin of one column."""

    column: Annotated[str, Key("attribute")]
    kind: Annotated[ColumnKind, Key("kind")]
    groups: Annotated[list[GroupErrorRates], Key("groups")]


@dataclass(frozen=True)
class Findings:
    """The findings of one study.

    Attributes
    ----------
    groups : list of HeadlineGroup
        Up to two high-risk groups and one low-risk group. Empty if the tree ranks no better than chance.
    factors : list of Factor
        The attributes, most important first.
    calibration : list of CalibrationPoint
        The calibration curve. Empty with fewer than `MIN_RATE_SAMPLE_SIZE` held-out students.
    gains_curve : list of GainsPoint
        The cumulative gains, from 0% to 100% of the held-out students.
    overall_errors : GroupErrorRates
        The error rates of all held-out students.
    errors_by_column : list of ColumnErrorRates
        The error rates by group, demographic columns first.
    flagged_percent : int or None
        The percentage of highest-risk students who count as flagged in the miss and false-alarm rates. If None, the
        students whose predicted class is positive are flagged.
    """

    groups: Annotated[list[HeadlineGroup], Key("groups")]
    factors: Annotated[list[Factor], Key("factors")]
    calibration: Annotated[list[CalibrationPoint], Key("calibration")]
    gains_curve: Annotated[list[GainsPoint], Key("contacts")]
    overall_errors: Annotated[GroupErrorRates, Key("overall_errors")]
    errors_by_column: Annotated[list[ColumnErrorRates], Key("errors")]
    flagged_percent: Annotated[int | None, Key("alarm_percent")]
    format: Annotated[int, Key("format")] = 1


def estimate_proportion(numerator: float, denominator: float, predictions_per_student: float = 1) -> Proportion:
    """Return `numerator / denominator` with its Wilson interval.

    Both counts are divided by `predictions_per_student`, so that repeated predictions do not narrow the interval.
    """
    numerator = float(numerator / predictions_per_student)
    denominator = float(denominator / predictions_per_student)
    return Proportion(numerator, denominator, compute_wilson_interval(numerator, denominator))
