"""Build the attributes of a student from admission data and the records of terms 1 to the checkpoint.

`checkpoint_results` is always the rows of `StudentEntries.results` in those terms, so no later result can affect an
attribute. Every returned frame has one row per student.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.core import ColumnLabel, ValueLabel, get_identifier_columns, mark_identifiers
from engine.messages import InputError, build_message
from engine.records.calendar import NEVER
from engine.records.entry import StudentEntries
from engine.records.mapping import CourseResult, FileKind
from engine.records.schema import Records
from engine.records.sources import ExportSource
from engine.tables import convert_raw_table, match_column_names, parse_dates, require_unambiguous_table

# Early courses get their own attributes. Without a plan, they are those that this share of the students took.
MIN_EARLY_COURSE_SHARE = 0.3
MAX_EARLY_COURSE_COUNT = 30

# The categories of a "result CODE" attribute, and the results that are merged into another category.
NOT_TAKEN = "not_taken"
_RESULT_CATEGORIES = [
    CourseResult.FAILED,
    CourseResult.WITHDRAWN,
    NOT_TAKEN,
    CourseResult.IN_PROGRESS,
    CourseResult.VALIDATED,
    CourseResult.PASSED,
]
_RESULT_REPLACEMENTS = {CourseResult.ABSENT: CourseResult.FAILED, CourseResult.NO_RESULT: CourseResult.IN_PROGRESS}

# Mapped columns are not attributes, except those with these roles.
_ATTRIBUTE_ROLES = ("programme", "campus", "transfer")
_VALID_AGE_RANGE = (10, 100)


def build_progress_attributes(
    records: Records, checkpoint_results: pd.DataFrame, checkpoint: int
) -> tuple[pd.DataFrame, list[ColumnLabel]]:
    """Return the credit, grade and enrolment aggregates at `checkpoint`, and their labels."""
    aggregator = _StudentAggregator(checkpoint_results, len(records.student_ids))

    def has_role(role: str) -> bool:
        return bool(records.mapping.get_headers(FileKind.ACADEMIC, role))

    columns = (
        _aggregate_course_rows(aggregator, checkpoint)
        if records.has_courses
        else _aggregate_term_rows(aggregator, has_role("credits"), has_role("credits_earned"))
    )
    if has_role("grade"):
        columns["average"] = aggregator.average_grades(True)
    if has_role("grade") and checkpoint > 1:
        columns["last_average"] = aggregator.average_grades(checkpoint_results["relative_term"] == checkpoint)
        columns["average_change"] = columns["last_average"] - aggregator.average_grades(
            aggregator.build_previous_term_mask(checkpoint)
        )
    if checkpoint > 1:
        is_first_row_of_term = ~checkpoint_results["extra"] & ~checkpoint_results.duplicated(
            ["student", "relative_term", "extra"]
        )
        columns["terms_skipped"] = checkpoint - aggregator.sum_by_student(is_first_row_of_term)
    frame = pd.DataFrame(columns, index=range(aggregator.student_count), dtype=float).round(4)
    return frame, [ColumnLabel(column_name, build_message(f"records.attribute_{column_name}")) for column_name in frame]


class _StudentAggregator:
    """Aggregates values that are aligned with the rows of `results` into one value per student."""

    def __init__(self, results: pd.DataFrame, student_count: int) -> None:
        self.results, self.student_count = results, student_count

    def sum_by_student(self, values: pd.Series) -> np.ndarray:
        return np.bincount(self.results["student"], values.astype(float).fillna(0), self.student_count)

    def sum_or_nan(self, values: pd.Series) -> np.ndarray:
        """Return each student's sum of `values`, or NaN if all of them are missing."""
        return np.where(self.sum_by_student(values.notna()) > 0, self.sum_by_student(values), np.nan)

    def average_grades(self, row_mask: pd.Series | bool) -> np.ndarray:
        """Return each student's credit-weighted mean grade over the rows in `row_mask`, or NaN.

        A zero-credit course has a negligible positive weight, so it counts if the student has no other grade.
        """
        grades = self.results["grade"]
        weights = self.results["credits"].fillna(self.results["credits_earned"]).fillna(1).clip(lower=1e-9)
        weights = weights * (grades.notna() & row_mask)
        return _divide_or_nan(self.sum_by_student(grades * weights), self.sum_by_student(weights))

    def build_previous_term_mask(self, checkpoint: int) -> pd.Series:
        """Return a mask of the graded rows of each student's last graded term before `checkpoint`."""
        graded_terms = self.results["relative_term"].where(
            (self.results["relative_term"] < checkpoint) & self.results["grade"].notna()
        )
        return graded_terms == graded_terms.groupby(self.results["student"]).transform("max")


def _divide_or_nan(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _aggregate_term_rows(
    aggregator: _StudentAggregator, has_attempted_credits: bool, has_earned_credits: bool
) -> dict[str, np.ndarray]:
    """Return the credit attributes for an export with one row per student and term."""
    columns = {}
    if has_attempted_credits:
        columns["credits_attempted"] = aggregator.sum_or_nan(aggregator.results["credits"])
    if has_earned_credits:
        columns["credits_earned"] = aggregator.sum_or_nan(aggregator.results["credits_earned"])
    if has_attempted_credits and has_earned_credits:
        columns["pass_rate"] = np.minimum(_divide_or_nan(columns["credits_earned"], columns["credits_attempted"]), 1)
    return columns


def _aggregate_course_rows(aggregator: _StudentAggregator, checkpoint: int) -> dict[str, np.ndarray]:
    """Return the credit and course-count attributes for an export with one row per course attempt."""
    checkpoint_results = aggregator.results
    is_passed, is_withdrawn, is_validated = (
        checkpoint_results["result"] == result
        for result in (CourseResult.PASSED, CourseResult.WITHDRAWN, CourseResult.VALIDATED)
    )
    is_concluded = is_passed | is_withdrawn | checkpoint_results["failed"]
    columns = {
        "credits_attempted": aggregator.sum_by_student(checkpoint_results["credits"] * ~is_validated),
        "credits_earned": aggregator.sum_by_student(checkpoint_results["credits_earned"]),
        "pass_rate": _divide_or_nan(
            aggregator.sum_by_student(checkpoint_results["credits"] * is_passed),
            aggregator.sum_by_student(checkpoint_results["credits"] * is_concluded),
        ),
        "courses_passed": aggregator.sum_by_student(is_passed),
        "courses_failed": aggregator.sum_by_student(checkpoint_results["failed"]),
        "courses_withdrawn": aggregator.sum_by_student(is_withdrawn),
        "courses_validated": aggregator.sum_by_student(is_validated),
    }
    if checkpoint > 1:
        columns["courses_repeated"] = aggregator.sum_by_student(
            checkpoint_results.groupby(["student", "course"]).cumcount() == 1
        )
    return columns


def build_course_attributes(
    records: Records, checkpoint_results: pd.DataFrame, checkpoint: int
) -> tuple[pd.DataFrame, list[ColumnLabel]]:
    """Return the best result and the attempt count in each early course, and their labels."""
    student_count, columns, labels = len(records.student_ids), {}, []
    category_by_result = np.array(
        [_RESULT_CATEGORIES.index(_RESULT_REPLACEMENTS.get(result, result)) for result in CourseResult]
    )
    value_labels = [ValueLabel(str(result), build_message(f"records.result_{result}")) for result in _RESULT_CATEGORIES]
    for code in _select_early_courses(records, checkpoint_results, checkpoint):
        course_results = checkpoint_results[
            checkpoint_results["course_taken"].isin(records.curriculum.find_equivalent_codes(code))
        ]
        best_results = course_results["result"].cat.codes.groupby(course_results["student"]).min()
        category_codes = np.full(student_count, _RESULT_CATEGORIES.index(NOT_TAKEN))
        category_codes[best_results.index] = category_by_result[best_results]
        title = records.curriculum.format_course_title(code)
        columns[f"result {code}"] = pd.Categorical.from_codes(
            category_codes, [value_label.value for value_label in value_labels]
        )
        columns[f"attempts {code}"] = np.bincount(
            course_results["student"], course_results["result"] != CourseResult.VALIDATED, student_count
        )
        labels += [
            ColumnLabel(f"result {code}", build_message("records.attribute_result", course=title), value_labels),
            ColumnLabel(f"attempts {code}", build_message("records.attribute_attempts", course=title)),
        ]
    return pd.DataFrame(columns, index=range(student_count)), labels


def _select_early_courses(records: Records, checkpoint_results: pd.DataFrame, checkpoint: int) -> list[str]:
    """Return the plans' required courses up to `checkpoint` or, without a plan, the courses most taken by then."""
    curriculum = records.curriculum
    if curriculum.plans:
        semester_course_pairs = sorted(
            (course.semester, course.course)
            for plan in curriculum.plans
            for course in plan.courses
            if course.is_required and course.semester <= checkpoint
        )
        current_codes = dict.fromkeys(curriculum.resolve_current_code(code) for _, code in semester_course_pairs)
        return list(current_codes)[:MAX_EARLY_COURSE_COUNT]
    student_counts = checkpoint_results.drop_duplicates(["student", "course"])["course"].value_counts()
    min_student_count = max(1, MIN_EARLY_COURSE_SHARE * checkpoint_results["student"].nunique())
    return sorted(student_counts[student_counts >= min_student_count].index[:MAX_EARLY_COURSE_COUNT])


def build_entry_attributes(records: Records, student_entries: StudentEntries) -> tuple[pd.DataFrame, list[ColumnLabel]]:
    """Return "age_at_entry" and "entry_part" (the term of the year), where they apply, and their labels."""
    calendar, columns, labels = records.calendar, {}, []
    entry_terms, term_indices = np.unique(student_entries.entry_terms, return_inverse=True)
    birth_years = _parse_birth_years(records, student_entries)
    if birth_years is not None:
        start_years = [calendar.compute_start_year_fraction(term) if term < NEVER else np.nan for term in entry_terms]
        entry_years = np.array(start_years)[term_indices]
        ages = np.floor(entry_years - birth_years)
        columns["age_at_entry"] = np.where((ages >= _VALID_AGE_RANGE[0]) & (ages <= _VALID_AGE_RANGE[1]), ages, np.nan)
        labels.append(ColumnLabel("age_at_entry", build_message("records.attribute_age_at_entry")))
    if calendar.terms_per_year > 1:
        entry_parts = pd.Categorical([f"term {calendar.get_part(term).name}" for term in entry_terms])
        columns["entry_part"] = entry_parts[term_indices]
        value_labels = [
            ValueLabel(f"term {part.name}", build_message("records.part", name=part.name))
            for part in calendar.regular_parts
        ]
        labels.append(ColumnLabel("entry_part", build_message("records.attribute_entry_part"), value_labels))
    return pd.DataFrame(columns, index=range(len(student_entries.entry_terms))), labels


def _parse_birth_years(records: Records, student_entries: StudentEntries) -> np.ndarray | None:
    """Return each student's birth date as a fractional year (1997.5 is mid-1997), or None if none is mapped."""
    first_rows = records.results.drop_duplicates("student").set_index("student")["row"]
    row_indices_by_kind = {
        FileKind.ADMISSION: student_entries.admission_rows,
        FileKind.ACADEMIC: first_rows.reindex(range(len(student_entries.entry_terms)), fill_value=-1),
    }
    for kind, row_indices in row_indices_by_kind.items():
        if headers := records.mapping.get_headers(kind, "birth_date"):
            source = records.sources[kind]
            cells = source.join_columns(headers)
            parse_result = parse_dates(cells, source.options.day_first)
            dates = (parse_dates(cells, day_first=True) if parse_result.ambiguous_example else parse_result).values
            year_only_values = pd.to_numeric(cells.astype("str").where(cells.str.fullmatch(r"(19|20)\d\d", na=False)))
            years = year_only_values.fillna(dates.dt.year + (dates.dt.day_of_year - 1) / 366)
            return np.append(years.to_numpy(float), np.nan)[row_indices]
    return None


def extract_admission_columns(records: Records, student_entries: StudentEntries) -> pd.DataFrame:
    """Return the attribute columns of the admission export, converted to their inferred kinds."""
    if FileKind.ADMISSION not in records.sources:
        return pd.DataFrame(index=range(len(student_entries.entry_terms)))
    source = records.sources[FileKind.ADMISSION]
    return _build_typed_table(
        source, source.frame[_list_attribute_headers(records, FileKind.ADMISSION)], student_entries.admission_rows
    )


def extract_academic_columns(
    records: Records, checkpoint_results: pd.DataFrame, admission_headers: list[str]
) -> pd.DataFrame:
    """Return the attribute columns of the academic export, from each student's last row up to the checkpoint.

    Skip columns that vary within a term, since they describe a course and not a student. Also skip those in
    `admission_headers`, except the programme.
    """
    source, student_count = records.sources[FileKind.ACADEMIC], len(records.student_ids)
    headers = _list_attribute_headers(records, FileKind.ACADEMIC)
    programme_headers = records.mapping.get_headers(FileKind.ACADEMIC, "programme")
    duplicate_headers = match_column_names(headers, admission_headers)
    cells = source.frame[
        [header for header in headers if header not in duplicate_headers or header in programme_headers]
    ].iloc[checkpoint_results["row"]]
    is_same_term_as_previous = checkpoint_results.duplicated(["student", "moment"]).to_numpy()
    student_level_headers = [
        header
        for header in cells
        if _is_constant_within_terms(cells[header].cat.codes.to_numpy(), is_same_term_as_previous)
    ]
    is_last_row = ~checkpoint_results.duplicated("student", keep="last").to_numpy()
    row_indices = np.full(student_count, -1)
    row_indices[checkpoint_results["student"][is_last_row]] = np.arange(is_last_row.sum())
    return _build_typed_table(source, cells.loc[is_last_row, student_level_headers], row_indices)


def _is_constant_within_terms(category_codes: np.ndarray, is_same_term_as_previous: np.ndarray) -> bool:
    """Return True if the column has a value and changes in at most 1% of consecutive rows of the same term."""
    is_changed = np.append(False, np.diff(category_codes) != 0)[: len(category_codes)]
    return bool(
        (category_codes >= 0).any()
        and (is_changed & is_same_term_as_previous).sum() <= 0.01 * is_same_term_as_previous.sum()
    )


def _list_attribute_headers(records: Records, kind: FileKind) -> list[str]:
    mapping = records.mapping
    attribute_role_headers = {header for role in _ATTRIBUTE_ROLES for header in mapping.get_headers(kind, role)}
    return [
        header
        for header in records.sources[kind].frame
        if header in attribute_role_headers or header not in mapping.get_assigned_headers(kind)
    ]


def _build_typed_table(source: ExportSource, cells: pd.DataFrame, row_indices: np.ndarray) -> pd.DataFrame:
    """Convert `cells` to a typed table. `row_indices` gives each student's row in `cells`, or -1 for none."""
    if cells.empty:
        return pd.DataFrame(index=range(len(row_indices)))
    try:
        table = require_unambiguous_table(convert_raw_table(replace(source.cells, frame=cells), source.options))
    except InputError as error:
        raise InputError("records.in_file", name=source.name, problem=error.message) from error
    return mark_identifiers(table.reindex(row_indices).reset_index(drop=True), get_identifier_columns(table))
