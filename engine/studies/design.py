"""Resolve a study's rows, attributes and folds before any tree is fitted.

The design is deterministic, so each worker rebuilds it instead of receiving it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.core import ColumnLabel
from engine.evaluation import Fold, build_folds
from engine.learners import resolve_learner_key
from engine.messages import InputError, Message, build_message
from engine.search import plan_search
from engine.studies.columns import (
    check_named_columns,
    encode_students,
    find_cohort_column,
    find_excluded_columns,
    find_student_column,
    rank_cohorts,
    summarize_attributes,
)
from engine.studies.outcome import MIN_STUDY_STUDENT_COUNT, encode_outcome
from engine.studies.results import AttributeSummary
from engine.studies.settings import MAX_SEED, ExcludedRows, SearchSettings, Settings
from engine.tables import (
    ExcludedColumn,
    PreparationStep,
    apply_row_filters,
    apply_steps,
    find_source_columns,
    fit_steps,
)


@dataclass(frozen=True, eq=False)
class StudyDesign:
    """The validated inputs of a study.

    Attributes
    ----------
    settings : Settings
        The user's settings, with `learner` and `student` resolved.
    table : DataFrame
        The rows that pass the filters and have an outcome, before any other preparation step.
    y_true : ndarray of shape (n_rows,)
        Each row's index in `classes`. Class 0 is the positive class.
    student_codes : ndarray of shape (n_rows,)
        Each row's student index.
    cohorts : Series or None
        The cohort column, if there is one.
    search : SearchSettings or None
        `settings.search`, with its method and recall class resolved.
    later_cohort_fold : Fold or None
        The fold that trains on earlier cohorts and tests on later ones, if the cohorts allow it.
    """

    settings: Settings
    steps: list[PreparationStep]
    labels: list[ColumnLabel]
    table: pd.DataFrame
    y_true: np.ndarray
    classes: list[str]
    student_codes: np.ndarray
    cohorts: pd.Series | None
    attributes: list[AttributeSummary]
    excluded_columns: list[ExcludedColumn]
    excluded_rows: list[ExcludedRows]
    search: SearchSettings | None
    folds: list[Fold]
    later_cohort_fold: Fold | None

    @property
    def attribute_names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @property
    def training_sets(self) -> list[np.ndarray]:
        """The training row indices of each part: the final model (all rows), each fold, then the earlier cohorts."""
        folds = list(self.folds)
        if self.later_cohort_fold and self.later_cohort_fold is not self.folds[0]:
            folds.append(self.later_cohort_fold)
        return [np.arange(len(self.table)), *(fold.train for fold in folds)]

    @property
    def notes(self) -> list[Message]:
        """Messages about reduced folds, repeated students and a skipped later-cohort check."""
        notes, validation = [], self.settings.validation
        if validation.method == "cross-validation" and len(self.folds) < validation.folds:
            notes.append(build_message("studies.fewer_folds", folds=len(self.folds), asked=validation.folds))
        if repeated_student_count := int((np.bincount(self.student_codes) > 1).sum()):
            notes.append(build_message("studies.repeated_students", students=repeated_student_count))
        if self.cohorts is not None and self.later_cohort_fold is None:
            notes.append(build_message("studies.no_later_cohorts"))
        return notes


def build_study_design(
    table: pd.DataFrame,
    settings: Settings,
    steps: Sequence[PreparationStep] = (),
    labels: Sequence[ColumnLabel] = (),
    suspected_leaks: Sequence[ExcludedColumn] = (),
) -> StudyDesign:
    """Validate the inputs and return the study's design. The parameters are those of `run_study`.

    Raise `InputError` for anything that makes the study impossible, so that it fails before any long computation.
    """
    steps = list(steps)
    settings.validation.validate_fields()
    if not 0 <= settings.seed <= MAX_SEED:
        raise InputError("trees.bad_setting", name="seed", value=str(settings.seed))
    study_table, excluded_rows = _select_study_rows(table, settings.outcome, steps, labels)
    outcome = study_table[settings.outcome]
    prepared_table = _prepare_filtered_rows(steps, study_table.drop(columns=settings.outcome))
    check_named_columns({*study_table.columns, *prepared_table.columns}, settings)
    settings = replace(
        settings, learner=resolve_learner_key(settings.learner), student=find_student_column(study_table, settings)
    )
    outcome_sources = [
        ExcludedColumn(name, build_message("studies.outcome_source"))
        for name in find_source_columns(steps, [settings.outcome])
    ]
    cohort_column = find_cohort_column(study_table, settings)
    excluded_columns = find_excluded_columns(
        prepared_table, outcome, settings, cohort_column, labels, [*suspected_leaks, *outcome_sources]
    )
    attributes = summarize_attributes(prepared_table, excluded_columns)

    y_true = outcome.cat.codes.to_numpy(dtype=np.intp)
    student_codes = encode_students(study_table, settings.student)
    cohort_table = study_table if cohort_column in study_table else prepared_table
    cohorts = cohort_table[cohort_column] if cohort_column else None
    cohort_ranks = None if cohorts is None else rank_cohorts(cohorts)
    folds = build_folds(y_true, settings.validation, settings.seed, student_codes, cohort_ranks)
    is_cohort_validation = settings.validation.method == "cohorts"
    if is_cohort_validation and not _can_score_fold(folds[0], y_true):
        raise InputError("studies.too_few_cohorts")
    later_cohort_fold = (
        folds[0] if is_cohort_validation else _build_later_cohort_fold(y_true, settings, student_codes, cohort_ranks)
    )
    return StudyDesign(
        settings=settings,
        steps=steps,
        labels=list(labels),
        table=study_table,
        y_true=y_true,
        classes=list(outcome.cat.categories),
        student_codes=student_codes,
        cohorts=cohorts,
        attributes=attributes,
        excluded_columns=excluded_columns,
        excluded_rows=excluded_rows,
        search=_resolve_search_settings(settings, attributes, outcome),
        folds=folds,
        later_cohort_fold=later_cohort_fold,
    )


def _prepare_filtered_rows(steps: list[PreparationStep], rows: pd.DataFrame) -> pd.DataFrame:
    """Fit and apply `steps` to `rows`, without their row filters.

    `rows` are already filtered. Filtering again, on refitted bins, would drop more of them.
    """
    return apply_steps(fit_steps(steps, rows), rows)


def _select_study_rows(
    table: pd.DataFrame, outcome: str, steps: list[PreparationStep], labels: Sequence[ColumnLabel]
) -> tuple[pd.DataFrame, list[ExcludedRows]]:
    """Return the rows that pass the filters and have an outcome, and the counts of the others by reason."""
    filtered_table = apply_row_filters(steps, table).reset_index(drop=True)
    classes = encode_outcome(_prepare_filtered_rows(steps, filtered_table), outcome, labels)
    study_table = filtered_table.assign(**{outcome: classes})[classes.notna()].reset_index(drop=True)
    exclusion_counts = {
        "studies.rows_filtered": len(table) - len(filtered_table),
        "studies.rows_without_outcome": classes.isna().sum(),
    }
    excluded_rows = [ExcludedRows(build_message(code), int(count)) for code, count in exclusion_counts.items() if count]
    return study_table, excluded_rows


def _resolve_search_settings(
    settings: Settings, attributes: list[AttributeSummary], outcome: pd.Series
) -> SearchSettings | None:
    """Resolve the "auto" method and the default recall class once, so that every outer fold runs the same search."""
    if settings.search is None:
        return None
    required_attributes = [attribute.name for attribute in attributes if attribute.name in settings.search.keep]
    plan = plan_search(
        settings.search.method,
        row_count=len(outcome),
        optional_feature_count=len(attributes) - len(required_attributes),
        required_feature_count=len(required_attributes),
        learner=settings.learner,
    )
    recall_class = None
    if settings.search.scoring == "recall":
        recall_class = settings.search.recall_class or outcome.cat.categories[0]
        if recall_class not in outcome.cat.categories:
            raise InputError("search.unknown_class", value=recall_class)
    return replace(settings.search, method=plan.method, keep=required_attributes, recall_class=recall_class)


def _build_later_cohort_fold(
    y_true: np.ndarray, settings: Settings, student_codes: np.ndarray, cohort_ranks: np.ndarray | None
) -> Fold | None:
    """Return the fold that tests on later cohorts, or None if the cohorts do not allow one.

    This validation is supplementary, so it is skipped instead of raising.
    """
    if cohort_ranks is None or pd.Series(cohort_ranks).groupby(student_codes).min().nunique() < 2:
        return None
    (fold,) = build_folds(
        y_true, replace(settings.validation, method="cohorts"), settings.seed, student_codes, cohort_ranks
    )
    return fold if _can_score_fold(fold, y_true) else None


def _can_score_fold(fold: Fold, y_true: np.ndarray) -> bool:
    """Return True if both sides of `fold` have enough rows and two classes have at least two training rows."""
    return min(map(len, fold)) >= MIN_STUDY_STUDENT_COUNT and int((np.bincount(y_true[fold.train]) > 1).sum()) > 1
