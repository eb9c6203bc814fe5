"""Detect leakage: uploaded columns that were filled in after the checkpoint and reveal the outcome."""

import numpy as np
import pandas as pd

from engine.core import ColumnKind, get_column_kind, get_identifier_columns, mark_identifiers
from engine.messages import build_message
from engine.records.calendar import NEVER
from engine.records.histories import CohortData
from engine.records.mapping import FileKind
from engine.records.questions import Topic
from engine.records.schema import Records
from engine.tables import ExcludedColumn, find_leaks

# A numeric column leaks if its correlation with a total of the students' complete records exceeds this threshold,
# measured on at least `MIN_PAIR_COUNT` students.
LEAK_CORRELATION_THRESHOLD = 0.95
MIN_PAIR_COUNT = 30


def find_leaking_columns(
    cohort_data: CohortData, uploaded_table: pd.DataFrame, class_labels: np.ndarray
) -> list[ExcludedColumn]:
    """Return the columns of `uploaded_table` that leak the outcome, each with the reason.

    `uploaded_table` and `class_labels` have one item per student. The label is "" for students outside the study.
    """
    records, is_in_study = cohort_data.records, class_labels != ""

    def find_leaks_by_column(column_names: list[str], labels: np.ndarray) -> dict[str, ExcludedColumn]:
        frame = mark_identifiers(uploaded_table.loc[is_in_study, column_names], get_identifier_columns(uploaded_table))
        return {leak.column: leak for leak in find_leaks(frame, pd.Series(labels[is_in_study], dtype="category"))}

    leak_by_column = find_leaks_by_column(list(uploaded_table), class_labels)
    undated_columns = [
        column_name
        for column_name in uploaded_table
        if column_name not in leak_by_column and not _is_time_varying(records, column_name)
    ]
    if Topic.GRADUATION in cohort_data.histories.students:
        # A current status reveals who ever graduated, which may match the question's own outcome only in part.
        has_graduated = cohort_data.histories.students[Topic.GRADUATION].to_numpy() < NEVER
        leak_by_column |= find_leaks_by_column(undated_columns, has_graduated)
    numeric_columns = [
        column_name
        for column_name in undated_columns
        if get_column_kind(uploaded_table, column_name) == ColumnKind.NUMBER
        and uploaded_table[column_name].nunique() > 1
    ]
    full_record_totals = _aggregate_full_records(records) if numeric_columns else pd.DataFrame()
    for column_name in numeric_columns:
        if any(
            full_record_totals[total_name].corr(uploaded_table[column_name], min_periods=MIN_PAIR_COUNT)
            > LEAK_CORRELATION_THRESHOLD
            for total_name in full_record_totals
        ):
            leak_by_column.setdefault(column_name, ExcludedColumn(column_name, build_message("records.sums_up_career")))
    return list(leak_by_column.values())


def _is_time_varying(records: Records, header: str) -> bool:
    """Return True if `header` is a column of the academic export that changes between a student's rows.

    Each value of such a column is dated by its row's term. Up to 0.05 changes per student are ignored.
    """
    frame = records.sources[FileKind.ACADEMIC].frame
    if header not in frame:
        return False
    category_codes = frame[header].cat.codes.to_numpy()[records.results["row"]]
    student_indices = records.results["student"].to_numpy()
    change_count = ((np.diff(category_codes) != 0) & (np.diff(student_indices) == 0)).sum()
    return bool(change_count > 0.05 * len(records.student_ids))


def _aggregate_full_records(records: Records) -> pd.DataFrame:
    """Return each student's totals and average grade over all terms, without constant columns."""
    results = records.results
    weights = results["credits"].fillna(1).where(results["grade"].notna())
    totals = (
        results[["student", "credits", "credits_earned", "passed", "failed"]]
        .assign(terms=~results.duplicated(["student", "term"]), points=results["grade"] * weights, weights=weights)
        .groupby("student")
        .sum()
    )
    totals["average"] = totals.pop("points") / totals.pop("weights")
    return totals.loc[:, totals.nunique() > 1]
