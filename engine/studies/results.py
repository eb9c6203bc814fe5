"""The results of a study, and the application of its fitted models to a table."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

import numpy as np
import pandas as pd

from engine.core import ColumnKind, Key
from engine.evaluation import ClassificationScores, HeldOutPredictions, Interval, ScoreDifference
from engine.messages import Message
from engine.search import SubsetScore
from engine.studies.settings import ExcludedRows, SearchSettings, Settings
from engine.tables import ExcludedColumn, PreparationStep, apply_steps
from engine.trees import Tree

# The values that a numeric column takes, so that a condition can read "0" instead of "0 or less".
# Each domain is a subset of the previous one: amounts are non-negative, and counts are also integers.
NumberDomain = Literal["any", "amounts", "counts"]
NUMBER_DOMAINS = get_args(NumberDomain)


@dataclass(frozen=True)
class AttributeSummary:
    """A column offered to the learner. `number_domain` describes its non-missing values."""

    name: Annotated[str, Key("name")]
    kind: Annotated[ColumnKind, Key("kind")]
    missing_count: Annotated[int, Key("missing")]
    number_domain: Annotated[NumberDomain, Key("numbers")] = "any"


@dataclass(frozen=True)
class StudyModel:
    """The preparation steps and tree fitted on one training set. `attributes` are those offered to the tree."""

    outcome: Annotated[str, Key("outcome")]
    steps: Annotated[list[PreparationStep], Key("steps")]
    attributes: Annotated[list[str], Key("attributes")]
    tree: Annotated[Tree, Key("tree")]


@dataclass(frozen=True)
class FoldScore:
    """The held-out scores and the size of one fold's tree."""

    accuracy: Annotated[float, Key("accuracy")]
    weighted_auc: Annotated[float | None, Key("weighted_auc")]
    leaf_count: Annotated[int, Key("leaves")]
    train_row_count: Annotated[int, Key("train_rows")]
    test_row_count: Annotated[int, Key("test_rows")]


@dataclass(frozen=True)
class LaterCohortScores:
    """Scores on the cohorts from `first_test_cohort` onwards, of a tree trained on the earlier ones."""

    cohort_column: Annotated[str, Key("column")]
    first_test_cohort: Annotated[str, Key("first_tested")]
    train_row_count: Annotated[int, Key("train_rows")]
    scores: Annotated[ClassificationScores, Key("scores")]


@dataclass(frozen=True)
class SearchResult:
    """The result of one attribute search.

    `selection_score` is optimistically biased, because the subset was selected by it. `subset_count` is the number of
    subsets evaluated.
    """

    method: Annotated[str, Key("method")]
    selected_attributes: Annotated[list[str], Key("chosen")]
    selection_score: Annotated[float, Key("own_score")]
    subset_count: Annotated[int, Key("subsets")]
    best_subsets_by_size: Annotated[list[SubsetScore], Key("by_size")]


@dataclass(frozen=True)
class SelectionCount:
    """The number of outer folds whose search selected `attribute`."""

    attribute: Annotated[str, Key("attribute")]
    fold_count: Annotated[int, Key("folds")]


@dataclass(frozen=True)
class SearchSummary(SearchResult):
    """The search on all rows, with its stability over the outer folds and a baseline without a search.

    `all_attributes_scores` are those of the same learner with every attribute, on the same folds. `auc_test` and
    `accuracy_test` test the selected attributes' scores minus those, and are None with a single fold.
    """

    settings: Annotated[SearchSettings, Key("asked")]
    selection_counts: Annotated[list[SelectionCount], Key("times_chosen")]
    all_attributes_scores: Annotated[ClassificationScores, Key("all_attributes")]
    all_attributes_leaf_count: Annotated[int, Key("all_leaves")]
    auc_test: Annotated[ScoreDifference | None, Key("auc_test")]
    accuracy_test: Annotated[ScoreDifference | None, Key("accuracy_test")]


@dataclass(frozen=True)
class StudyResult:
    """The stored result of a study. It contains only aggregates; the rows are in `FinishedStudy`.

    Attributes
    ----------
    classes : list of str
        The class names, positive class first. Every per-class list in the scores and trees has this order.
    model : StudyModel
        The final model, fitted on all rows.
    scores : ClassificationScores
        Scores of the pooled held-out predictions of the fold models.
    later_cohorts : LaterCohortScores or None
        None if the cohorts do not allow training on earlier ones and testing on later ones.
    search : SearchSummary or None
        None if the study had no attribute search.
    """

    settings: Annotated[Settings, Key("settings")]
    classes: Annotated[list[str], Key("classes")]
    class_counts: Annotated[list[int], Key("class_counts")]
    excluded_rows: Annotated[list[ExcludedRows], Key("left_out")]
    attributes: Annotated[list[AttributeSummary], Key("attributes")]
    excluded_columns: Annotated[list[ExcludedColumn], Key("excluded")]
    model: Annotated[StudyModel, Key("model")]
    scores: Annotated[ClassificationScores, Key("scores")]
    fold_scores: Annotated[list[FoldScore], Key("fold_scores")]
    later_cohorts: Annotated[LaterCohortScores | None, Key("later")] = None
    search: Annotated[SearchSummary | None, Key("search")] = None
    notes: Annotated[list[Message], Key("notes")] = field(default_factory=list)
    format: Annotated[int, Key("format")] = 1

    @property
    def row_count(self) -> int:
        return sum(self.class_counts)

    @property
    def leaf_count(self) -> int:
        return self.model.tree.n_leaves

    @property
    def fold_count(self) -> int:
        return len(self.fold_scores)


@dataclass(frozen=True, eq=False)
class FinishedStudy:
    """A study's result together with its row-level data.

    Attributes
    ----------
    result : StudyResult
        The final model and the held-out scores.
    table : DataFrame
        The rows studied, before any fitted preparation step.
    held_out : HeldOutPredictions
        The predictions from which the scores were computed.
    fold_models : list of StudyModel
        The model at index k was trained without the test rows of fold k.
    """

    result: StudyResult
    table: pd.DataFrame
    held_out: HeldOutPredictions
    fold_models: list[StudyModel]

    @property
    def y_true(self) -> np.ndarray:
        """The class index of each row of `table`."""
        return self.table[self.result.settings.outcome].cat.codes.to_numpy(dtype=np.intp)


@dataclass(frozen=True)
class HeadlineScores:
    """The subset of `ClassificationScores` that a list of studies shows."""

    accuracy: Annotated[float, Key("accuracy")]
    accuracy_interval: Annotated[Interval, Key("accuracy_interval")]
    weighted_auc: Annotated[float | None, Key("weighted_auc")]
    weighted_auc_interval: Annotated[Interval | None, Key("weighted_auc_interval")]

    @classmethod
    def from_scores(cls, scores: ClassificationScores) -> HeadlineScores:
        return cls(scores.accuracy, scores.accuracy_interval, scores.weighted_auc, scores.auc_interval)


@dataclass(frozen=True)
class StudyHeadline:
    """The figures that a list of studies shows, stored separately so that the list deserializes no tree.

    After a search, `scores` are those of the selected attributes and `all_attributes_scores` those without the search.
    """

    row_count: Annotated[int, Key("rows")]
    leaf_count: Annotated[int, Key("leaves")]
    baseline_accuracy: Annotated[float, Key("baseline")]
    beats_baseline: Annotated[bool, Key("beats_baseline")]
    ranks_better_than_chance: Annotated[bool, Key("ranks_better_than_chance")]
    scores: Annotated[HeadlineScores, Key("figures")]
    all_attributes_scores: Annotated[HeadlineScores | None, Key("unsearched")] = None
    format: Annotated[int, Key("format")] = 1

    @classmethod
    def from_result(cls, result: StudyResult) -> StudyHeadline:
        scores, search = result.scores, result.search
        return cls(
            row_count=result.row_count,
            leaf_count=result.leaf_count,
            baseline_accuracy=scores.baseline,
            beats_baseline=scores.beats_baseline,
            ranks_better_than_chance=scores.ranks_better_than_chance,
            scores=HeadlineScores.from_scores(scores),
            all_attributes_scores=HeadlineScores.from_scores(search.all_attributes_scores) if search else None,
        )


def apply_model_steps(model: StudyModel, frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` after the preparation steps of `model`. An outcome column passes through unchanged."""
    if not model.steps:
        return frame
    features = apply_steps(model.steps, frame.drop(columns=model.outcome, errors="ignore"))
    return features.assign(**{model.outcome: frame[model.outcome]}) if model.outcome in frame else features


def predict_class_probabilities(model: StudyModel, frame: pd.DataFrame) -> np.ndarray:
    """Return class probabilities of shape (n_rows, n_classes) for `frame`, which is not yet prepared."""
    return model.tree.predict_proba(apply_model_steps(model, frame))
