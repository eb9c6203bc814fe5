"""The stored options and results of a comparison. Results contain only aggregates, and every score is held-out."""

from dataclasses import dataclass, field
from typing import Annotated

from engine.core import Key
from engine.evaluation import FTestResult, Interval, ScoreDifference
from engine.learners import COMPARISON_LEARNERS, ModelSizeUnit
from engine.messages import Message

# The key of the reference model: the study's tree or the adviser's model. Every comparison includes it.
REFERENCE_METHOD_KEY = "own"
# The key of the part that retrains the reference learner without the oldest terms.
WINDOWS_PART_KEY = "windows"


@dataclass(frozen=True)
class ComparisonOptions:
    """The methods to compare, by learner key, and their class weights.

    `miss_cost` is the cost of a false negative relative to any other error. `balanced` gives the classes equal total
    weight. Neither applies to the training of the reference model.
    """

    methods: Annotated[list[str], Key("methods")] = field(
        default_factory=lambda: [key for key, spec in COMPARISON_LEARNERS.items() if spec.is_compared_by_default]
    )
    miss_cost: Annotated[float, Key("miss_cost")] = 1.0
    balanced: Annotated[bool, Key("balanced")] = False

    @property
    def is_weighted(self) -> bool:
        return self.balanced or self.miss_cost != 1


@dataclass(frozen=True)
class IntervalEstimate:
    """A score and its confidence interval, or the median of a size or a time and its range over the folds."""

    value: Annotated[float, Key("value")]
    interval: Annotated[Interval, Key("interval")]


@dataclass(frozen=True)
class MethodTrial:
    """The results of one method over all folds.

    `mean_cost` is the misclassification cost per prediction. `block_aucs` and `block_accuracies` have one score per
    block: a fold, or part of one if there are too few folds for a significance test. `is_sampled` is True if the method
    was trained on a sample of the rows.
    """

    key: Annotated[str, Key("key")]
    auc: Annotated[IntervalEstimate | None, Key("auc")]
    accuracy: Annotated[IntervalEstimate, Key("accuracy")]
    positive_recall: Annotated[float | None, Key("caught")]
    mean_cost: Annotated[float, Key("cost")]
    size: Annotated[IntervalEstimate, Key("size")]
    seconds: Annotated[IntervalEstimate, Key("seconds")]
    block_aucs: Annotated[list[float | None], Key("block_aucs")]
    block_accuracies: Annotated[list[float], Key("block_accuracies")]
    is_sampled: Annotated[bool, Key("sampled")]

    @property
    def size_unit(self) -> ModelSizeUnit:
        return COMPARISON_LEARNERS[self.key].size_unit if self.key in COMPARISON_LEARNERS else "leaves"


@dataclass(frozen=True)
class MethodFailure:
    """A part of a comparison that raised, and the message for the user."""

    key: Annotated[str, Key("key")]
    reason: Annotated[Message, Key("reason")]


@dataclass(frozen=True)
class ComparisonEntry:
    """A ranked method. The gaps are its scores minus those of the best method, for which they are None."""

    trial: Annotated[MethodTrial, Key("trial")]
    auc_gap: Annotated[ScoreDifference | None, Key("auc_gap")]
    accuracy_gap: Annotated[ScoreDifference | None, Key("accuracy_gap")]


@dataclass(frozen=True)
class TrainingWindow:
    """The AUC of the reference learner when trained on the periods from `first_period` onwards.

    `auc_gap` is the difference from the longest window, with a Holm-adjusted p-value.
    """

    first_period: Annotated[str, Key("first")]
    auc: Annotated[IntervalEstimate, Key("auc")]
    auc_gap: Annotated[ScoreDifference | None, Key("gap")]


@dataclass(frozen=True)
class WindowComparison:
    """Training windows, longest first, all scored on the periods from `first_test_period` onwards."""

    first_test_period: Annotated[str, Key("first_tested")]
    windows: Annotated[list[TrainingWindow], Key("windows")]

    @property
    def best_improving_window(self) -> TrainingWindow | None:
        """The window with the highest AUC among those significantly better than the longest, or None."""
        improving_windows = [
            window
            for window in self.windows
            if window.auc_gap and window.auc_gap.is_significant and window.auc_gap.mean > 0
        ]
        return max(improving_windows, key=lambda window: window.auc.value, default=None)


@dataclass(frozen=True)
class ComparisonResult:
    """The result of a comparison.

    Attributes
    ----------
    options : ComparisonOptions
        The options that were used.
    entries : list of ComparisonEntry
        The methods that finished, by descending AUC.
    failures : list of MethodFailure
        The methods that raised.
    auc_anova, accuracy_anova : FTestResult or None
        Tests of whether any methods differ. None with fewer than two methods or blocks.
    window_comparison : WindowComparison or None
        The effect of dropping the oldest periods, if it could be measured.
    fold_count, block_count : int
        The number of folds, and of paired samples in the significance tests.
    positive_student_count : int
        The number of distinct test students in the positive class.
    has_repeated_students : bool
        Whether any student has several rows.
    """

    options: Annotated[ComparisonOptions, Key("options")]
    entries: Annotated[list[ComparisonEntry], Key("entries")]
    failures: Annotated[list[MethodFailure], Key("failures")]
    auc_anova: Annotated[FTestResult | None, Key("auc_variance")]
    accuracy_anova: Annotated[FTestResult | None, Key("accuracy_variance")]
    window_comparison: Annotated[WindowComparison | None, Key("windows")]
    fold_count: Annotated[int, Key("folds")]
    block_count: Annotated[int, Key("blocks")]
    positive_student_count: Annotated[int, Key("concern_students")]
    has_repeated_students: Annotated[bool, Key("has_repeats")]
    format: Annotated[int, Key("format")] = 1

    @property
    def reference_entry(self) -> ComparisonEntry | None:
        return next((entry for entry in self.entries if entry.trial.key == REFERENCE_METHOD_KEY), None)

    @property
    def auc_by_method(self) -> dict[str, float]:
        return {entry.trial.key: entry.trial.auc.value for entry in self.entries if entry.trial.auc}
