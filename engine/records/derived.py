"""Build a question's table, with one row per student, and the steps that join lookup tables to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core import ColumnKind, ColumnLabel, ValueLabel, get_column_kind, get_identifier_columns, mark_identifiers
from engine.messages import InputError, Message, build_message
from engine.records.attributes import (
    build_course_attributes,
    build_entry_attributes,
    build_progress_attributes,
    extract_academic_columns,
    extract_admission_columns,
)
from engine.records.histories import CohortData
from engine.records.leakage import find_leaking_columns
from engine.records.outcomes import StudentOutcomes, compute_outcomes, require_study_students
from engine.records.questions import Question
from engine.records.sources import ExportSource
from engine.tables import (
    DistinctValues,
    ExcludedColumn,
    PreparationStep,
    build_lookup_step,
    build_match_keys,
    fit_and_apply_step,
    is_step_applicable,
    list_step_inputs,
    list_step_outputs,
    make_unique_name,
    remove_unused_categories,
    to_header_key,
    to_spelling_key,
)

STUDENT_COLUMN, COHORT_COLUMN, OUTCOME_COLUMN = "student", "cohort", "outcome"

# The fraction of a column's values that a lookup key with a different header must match.
MIN_LOOKUP_MATCH_RATE = 0.3


@dataclass(frozen=True)
class CheckpointAttributes:
    """The attributes of every student at one checkpoint.

    `uploaded_columns` names the columns of `frame` that were copied from the exports instead of computed.
    """

    frame: pd.DataFrame
    labels: list[ColumnLabel]
    uploaded_columns: list[str]

    @property
    def uploaded_table(self) -> pd.DataFrame:
        return mark_identifiers(self.frame[self.uploaded_columns], get_identifier_columns(self.frame))


@dataclass(frozen=True)
class DerivedTable:
    """The result of `derive`.

    Attributes
    ----------
    table : DataFrame
        One row per student in the study: "student", "cohort", the attributes and "outcome". It includes `leaks`.
    current : DataFrame
        The same columns except "outcome", for the enrolled students who are too recent to label.
    labels : list of ColumnLabel
        The display names of the computed columns and their values.
    leaks : list of ExcludedColumn
        The uploaded columns that reveal the outcome.
    outcomes : StudentOutcomes
        The outcome of every student. Its `funnel` counts the excluded students by reason.
    """

    table: pd.DataFrame
    current: pd.DataFrame
    labels: list[ColumnLabel]
    leaks: list[ExcludedColumn]
    outcomes: StudentOutcomes

    def build_training_table(
        self, restored_columns: Sequence[str] = (), steps: Sequence[PreparationStep] = ()
    ) -> pd.DataFrame:
        """Apply `steps` to `table` and drop the columns that must not be used for training.

        Parameters
        ----------
        restored_columns : sequence of str
            Columns to keep although they would be dropped.
        steps : sequence of PreparationStep
            Steps to fit and apply on the whole table, in order.

        Returns
        -------
        DataFrame
            The student, the attributes and, last, the outcome. The cohort, other identifiers, leaks and columns
            computed from leaks are dropped.

        Raises
        ------
        InputError
            If a step does not apply to the table's columns.
        """
        table, excluded_columns = self.table, {COHORT_COLUMN, *(leak.column for leak in self.leaks)}
        for step in steps:
            if not is_step_applicable(step, table):
                raise InputError("records.step_does_not_apply", step=step.step, columns=list_step_inputs(step))
            if excluded_columns.intersection(list_step_inputs(step)) - {COHORT_COLUMN, *restored_columns}:
                excluded_columns.update(list_step_outputs(step))
            table = fit_and_apply_step(step, table)
        excluded_columns = (excluded_columns - set(restored_columns)) | (
            set(get_identifier_columns(self.table)) - {STUDENT_COLUMN, *restored_columns}
        )
        included_columns = [column_name for column_name in table if column_name not in excluded_columns]
        return table[sorted(included_columns, key=lambda column_name: column_name == OUTCOME_COLUMN)]


def build_checkpoint_attributes(cohort_data: CohortData, checkpoint: int) -> CheckpointAttributes:
    """Return every student's attributes, from admission data and the records of terms 1 to `checkpoint`."""
    records, student_entries = cohort_data.records, cohort_data.student_entries
    checkpoint_results = student_entries.results[student_entries.results["relative_term"].between(1, checkpoint)]
    attribute_groups = [build_entry_attributes(records, student_entries)]
    if checkpoint:
        attribute_groups.append(build_progress_attributes(records, checkpoint_results, checkpoint))
    if checkpoint and records.has_courses:
        attribute_groups.append(build_course_attributes(records, checkpoint_results, checkpoint))
    labels = [label for _, group_labels in attribute_groups for label in group_labels]

    admission_table = extract_admission_columns(records, student_entries)
    uploaded_columns: dict[str, pd.Series] = {}
    identifiers = [STUDENT_COLUMN]
    for frame in (admission_table, extract_academic_columns(records, checkpoint_results, list(admission_table))):
        for header in frame:
            column_name = make_unique_name(
                header,
                [STUDENT_COLUMN, COHORT_COLUMN, OUTCOME_COLUMN, *(label.column for label in labels), *uploaded_columns],
            )
            uploaded_columns[column_name] = frame[header]
            identifiers += [column_name] * (header in get_identifier_columns(frame))
    base_table = pd.DataFrame(
        {STUDENT_COLUMN: records.student_ids.array, COHORT_COLUMN: cohort_data.histories.students["cohort"]}
        | uploaded_columns
    )
    frame = pd.concat([base_table, *(frame for frame, _ in attribute_groups)], axis="columns")
    return CheckpointAttributes(mark_identifiers(frame, identifiers), labels, list(uploaded_columns))


def derive(
    cohort_data: CohortData, question: Question, checkpoint_attributes: CheckpointAttributes | None = None
) -> DerivedTable:
    """Build the table of attributes and outcomes for `question`.

    Parameters
    ----------
    cohort_data : CohortData
        The result of `follow`.
    question : Question
        The outcome and the checkpoint.
    checkpoint_attributes : CheckpointAttributes, optional
        The result of `build_checkpoint_attributes` for `question.checkpoint`, to reuse across questions.

    Returns
    -------
    DerivedTable
        The labelled students, the current students and the leaking columns.

    Raises
    ------
    InputError
        If the records cannot answer `question`, or no student qualifies for the study.
    """
    outcomes = compute_outcomes(cohort_data.histories, question)
    require_study_students(outcomes)
    checkpoint_attributes = checkpoint_attributes or build_checkpoint_attributes(cohort_data, question.checkpoint)
    identifiers = get_identifier_columns(checkpoint_attributes.frame)

    def select_students(student_mask: np.ndarray, **extra_columns: pd.Categorical) -> pd.DataFrame:
        frame = (
            checkpoint_attributes.frame[student_mask]
            .assign(**extra_columns)
            .sort_values(STUDENT_COLUMN, ignore_index=True)
        )
        return mark_identifiers(remove_unused_categories(frame), identifiers)

    class_labels = [
        ValueLabel(class_name, build_message(f"records.class_{class_name}"))
        for class_name in question.topic.class_names
    ]
    labels = [
        ColumnLabel(STUDENT_COLUMN, build_message("records.column_student")),
        ColumnLabel(COHORT_COLUMN, build_message("records.column_cohort")),
        ColumnLabel(OUTCOME_COLUMN, build_message(f"records.topic_{question.topic}"), class_labels),
    ]
    return DerivedTable(
        table=select_students(
            outcomes.is_in_study, outcome=pd.Categorical(outcomes.class_labels[outcomes.is_in_study])
        ),
        current=select_students(outcomes.is_current),
        labels=labels + checkpoint_attributes.labels,
        leaks=find_leaking_columns(cohort_data, checkpoint_attributes.uploaded_table, outcomes.class_labels),
        outcomes=outcomes,
    )


def build_lookup_steps(table: pd.DataFrame, sources: list[ExportSource]) -> tuple[list[PreparationStep], list[Message]]:
    """Return a join step for each lookup in `sources` that matches a column of `table`, and a note for each other."""
    steps: list[PreparationStep] = []
    unmatched_notes = []
    for source in sources:
        column = _find_join_column(table, source.frame)
        if column is None:
            unmatched_notes.append(build_message("records.lookup_unmatched", name=source.name))
            continue
        try:
            steps.append(build_lookup_step(table, column, source.cells, source.name, source.options))
        except InputError as error:
            raise InputError("records.in_file", name=source.name, problem=error.message) from error
    return steps, unmatched_notes


def _find_join_column(table: pd.DataFrame, lookup: pd.DataFrame) -> str | None:
    """Return the column of `table` that best matches a key column of `lookup`, or None.

    Small numbers match by coincidence, so a numeric column must also have the same header as the key.
    """
    key_headers = [header for header in lookup if len(lookup[header].cat.categories) >= len(lookup) / 2]
    scores = {}
    for column_name in table.columns.difference([COHORT_COLUMN, OUTCOME_COLUMN]):
        for key_header in key_headers:
            is_same_header = to_header_key(key_header) == to_header_key(column_name)
            if is_same_header or get_column_kind(table, column_name) != ColumnKind.NUMBER:
                match_rate = _compute_match_rate(
                    DistinctValues.from_column(table[column_name]), DistinctValues.from_column(lookup[key_header])
                )
                if match_rate >= MIN_LOOKUP_MATCH_RATE or (match_rate and is_same_header):
                    scores[column_name, key_header] = match_rate + is_same_header
    return max(scores, key=scores.__getitem__)[0] if scores else None


def _compute_match_rate(table_values: DistinctValues, lookup_values: DistinctValues) -> float:
    """Return the fraction of the non-missing cells of `table_values` that occur in `lookup_values`."""
    if not table_values.non_missing_count:
        return 0
    table_keys, lookup_keys = build_match_keys(
        table_values.texts.map(to_spelling_key), lookup_values.texts.map(to_spelling_key)
    )
    return float(table_values.counts[table_keys.isin(lookup_keys).to_numpy()].sum() / table_values.non_missing_count)
