"""Assign each column of a study a role: student identifier, cohort, attribute or excluded."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.core import (
    ColumnKind,
    ColumnLabel,
    format_label,
    get_identifier_columns,
    infer_feature_kind,
    parse_numeric_column,
)
from engine.messages import InputError, Message, build_message
from engine.studies.outcome import MIN_STUDY_STUDENT_COUNT
from engine.studies.results import AttributeSummary, NumberDomain
from engine.studies.settings import Settings
from engine.tables import ExcludedColumn, find_leaks, split_words

_COHORT_WORDS = {"cohort", "cohorte", "coorte"}
_COHORT_QUALIFIER_WORDS = {
    "entry",
    "admission",
    "year",
    "term",
    "of",
    "ingreso",
    "admision",
    "ingresso",
    "ano",
    "anio",
    "de",
    "la",
}

# An identifier with more rows per value than this, on average, identifies a group (such as a tutor's), not a student.
_MAX_MEAN_ROWS_PER_STUDENT = 50


def find_student_column(frame: pd.DataFrame, settings: Settings) -> str | None:
    """Return `settings.student`, or else the first identifier column with enough distinct values, or None."""
    identifiers = (name for name in get_identifier_columns(frame) if name in frame)
    min_student_count = max(2, len(frame) / _MAX_MEAN_ROWS_PER_STUDENT)
    return settings.student or next((name for name in identifiers if frame[name].nunique() >= min_student_count), None)


def encode_students(frame: pd.DataFrame, column: str | None) -> np.ndarray:
    """Return a student index for each row of `frame`, from the identifiers in `column`.

    A row without an identifier counts as a separate student, as does every row if `column` is None. Raise `InputError`
    if `column` has fewer than `MIN_STUDY_STUDENT_COUNT` students.
    """
    if column is None:
        return np.arange(len(frame))
    codes = pd.factorize(frame[column])[0]
    codes = pd.factorize(np.where(codes < 0, -1 - np.arange(len(frame)), codes))[0]
    if (student_count := int(codes.max()) + 1) < MIN_STUDY_STUDENT_COUNT:
        raise InputError(
            "studies.too_few_students", column=column, students=student_count, fewest=MIN_STUDY_STUDENT_COUNT
        )
    return codes


def is_cohort_header(header: str) -> bool:
    """Return True if `header` names a cohort column: "cohorte de ingreso" does, "rank in cohort" does not."""
    header_words = set(split_words(header)) - _COHORT_QUALIFIER_WORDS
    return bool(header_words) and header_words <= _COHORT_WORDS


def find_cohort_column(frame: pd.DataFrame, settings: Settings) -> str | None:
    """Return `settings.cohort`, or else the first column with a cohort header that is not the outcome, or None."""
    return settings.cohort or next(
        (name for name in frame if name != settings.outcome and is_cohort_header(name)), None
    )


def rank_cohorts(column: pd.Series) -> np.ndarray:
    """Return the chronological rank of each row's cohort, or NaN if it is missing or contains no number."""
    if infer_feature_kind(column) != ColumnKind.CATEGORY:
        return column.rank(method="dense").to_numpy(dtype=float)
    sort_keys = {name: key for name in column.dropna().unique() if (key := tuple(_build_cohort_sort_key(str(name))))}
    ranks_by_key = {key: rank for rank, key in enumerate(sorted(set(sort_keys.values())))}
    ranks_by_name = {name: ranks_by_key[key] for name, key in sort_keys.items()}
    return column.astype(object).map(ranks_by_name).to_numpy(dtype=float)


def _build_cohort_sort_key(name: str) -> list[int]:
    """Return the year in `name`, then its other numbers, then its Roman term number.

    Both "2015-1" and "II-2015" therefore sort by year. The key is empty if `name` has no digits.
    """
    numbers = sorted((int(digits) for digits in re.findall(r"\d+", name)), key=lambda number: number < 1000)
    roman_match = re.search(r"\bI{1,3}\b", name)
    return [*numbers, len(roman_match.group())] if numbers and roman_match else numbers


def format_cohort_name(value: object) -> str:
    return value.date().isoformat() if isinstance(value, pd.Timestamp) else format_label(value)


def check_named_columns(column_names: set[str], settings: Settings) -> None:
    """Raise `InputError` if `settings` refers to a column that is not in `column_names`.

    Otherwise a misspelt name in `settings.left_out` would silently keep the column in the study.
    """
    required_attributes = settings.search.keep if settings.search else []
    referenced_columns = [
        *settings.left_out,
        *settings.put_back,
        *required_attributes,
        settings.student,
        settings.cohort,
    ]
    if unknown_columns := [name for name in referenced_columns if name and name not in column_names]:
        raise InputError("studies.unknown_columns", columns=unknown_columns)


def find_excluded_columns(
    frame: pd.DataFrame,
    outcome: pd.Series,
    settings: Settings,
    cohort_column: str | None,
    labels: Sequence[ColumnLabel],
    suspected_leaks: Sequence[ExcludedColumn],
) -> list[ExcludedColumn]:
    """Return the columns of `frame` that the learner must not use, each with its reason.

    `suspected_leaks` are added to the leaks detected here. `settings.put_back` restores a leak or the cohort column,
    but never an identifier.
    """
    reasons: dict[str | None, Message] = dict.fromkeys(settings.left_out, build_message("studies.left_out_by_user"))
    # Labelled columns are derived from records up to a checkpoint, so they cannot leak, however well they predict.
    uploaded_frame = frame.drop(columns=[label.column for label in labels], errors="ignore")
    for leak in [*find_leaks(uploaded_frame, outcome), *suspected_leaks]:
        if leak.column not in settings.put_back:
            reasons[leak.column] = leak.reason
    # The cohort does not generalize: no new student belongs to a past cohort, and recent cohorts are censored.
    if cohort_column not in settings.put_back:
        reasons[cohort_column] = build_message("studies.cohort_column")
    for name in [*get_identifier_columns(frame), settings.student]:
        reasons[name] = build_message("studies.identifier_column")
    return [ExcludedColumn(name, reasons[name]) for name in frame if name in reasons]


def summarize_attributes(frame: pd.DataFrame, excluded_columns: Sequence[ExcludedColumn]) -> list[AttributeSummary]:
    """Summarize each column of `frame` that is not in `excluded_columns`. Raise `InputError` if none remains."""
    excluded_names = [excluded_column.column for excluded_column in excluded_columns]
    attributes = [
        AttributeSummary(str(name), infer_feature_kind(column), int(column.isna().sum()), infer_number_domain(column))
        for name, column in frame.items()
        if name not in excluded_names
    ]
    if not attributes:
        raise InputError("studies.no_attributes", columns=excluded_names)
    return attributes


def infer_number_domain(column: pd.Series) -> NumberDomain:
    """Return the narrowest `NumberDomain` that contains the values of `column`, or "any" if it is not numeric."""
    if infer_feature_kind(column) != ColumnKind.NUMBER:
        return "any"
    values = np.nan_to_num(parse_numeric_column(column, ColumnKind.NUMBER))
    if (values < 0).any():
        return "any"
    return "amounts" if (values % 1).any() else "counts"
