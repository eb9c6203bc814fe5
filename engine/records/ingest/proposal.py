"""Complete a partial `Mapping` with settings inferred from the export files."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.messages import InputError
from engine.records.calendar import (
    Calendar,
    compute_earliest_terms,
    compute_latest_terms,
    locate_term_cells,
    parse_term_cells,
)
from engine.records.ingest.calendar_inference import mark_regular_parts, merge_year_parts, propose_year_parts
from engine.records.ingest.roles import propose_column_assignments, require_roles
from engine.records.ingest.value_meanings import (
    MIN_PASSING_LETTER_POINTS,
    infer_pass_mark_from_distribution,
    infer_pass_mark_from_results,
    is_letter_scale,
    propose_letter_meanings,
    propose_status_meanings,
)
from engine.records.mapping import ColumnAssignment, CourseResult, FileKind, Mapping, ValueMeaning
from engine.records.sources import MappedFile, SourcesByKind, count_cell_values, encode_student_ids, map_categories
from engine.tables import match_column_names, normalize_text

MAX_LETTER_GRADE_COUNT = 60
MIN_GRADES_FOR_SCALE_CHECK = 20


@dataclass(frozen=True)
class MappingProposal:
    """A complete mapping. If `is_pass_mark_guessed`, no status confirms the pass mark, so the user must."""

    mapping: Mapping
    is_pass_mark_guessed: bool


def propose_mapping(
    sources: SourcesByKind, user_mapping: Mapping | None = None, regular_terms: list[str] | None = None
) -> MappingProposal:
    """Return `user_mapping` with its unset columns, calendar, value meanings and pass mark inferred from `sources`.

    `regular_terms` overrides which terms are regular. Raise `InputError` if the academic export or a required role is
    missing, most terms are unreadable, or the pass mark is above every grade.
    """
    mapping = user_mapping or Mapping()
    if FileKind.ACADEMIC not in sources:
        raise InputError("records.no_academic_file")
    mapping = replace(mapping, columns=propose_column_assignments(sources, mapping.columns))
    require_roles(sources, mapping.columns)
    return _propose_value_meanings(sources, _propose_calendar(sources, mapping, regular_terms))


def filter_valid_assignments(sources: SourcesByKind, columns: list[ColumnAssignment]) -> list[ColumnAssignment]:
    """Return the stored assignments in `columns` whose headers exist in `sources`.

    If a file lacks an assigned header, its empty assignments are dropped too, so that those roles are proposed again.
    """

    def has_all_headers(column: ColumnAssignment) -> bool:
        return len(match_column_names(column.headers, sources[column.file_kind].frame)) == len(column.headers)

    applicable_columns = [column for column in columns if column.file_kind in sources]
    changed_kinds = {column.file_kind for column in applicable_columns if not has_all_headers(column)}
    return [
        column
        for column in applicable_columns
        if has_all_headers(column) and (column.headers or column.file_kind not in changed_kinds)
    ]


def _propose_calendar(sources: SourcesByKind, mapping: Mapping, regular_terms: list[str] | None) -> Mapping:
    """Return `mapping` with its year parts. Parts that are new to an existing calendar are added as extra terms."""
    academic_file = MappedFile(FileKind.ACADEMIC, sources[FileKind.ACADEMIC], mapping, [])
    term_cells = academic_file.get_cells("term")
    codes = parse_term_cells(term_cells, academic_file.source.options.day_first)
    is_readable = np.append([code is not None for code in codes], False)[term_cells.cat.codes]
    if is_readable.sum() <= term_cells.count() / 2:
        examples = count_cell_values(term_cells[~is_readable]).index[:3].tolist()
        raise InputError(
            "records.terms_unreadable",
            column=" + ".join(mapping.get_headers(academic_file.kind, "term")),
            values=examples,
        )
    detected_parts = propose_year_parts(academic_file.get_cells("student"), term_cells, codes)
    parts = (
        merge_year_parts(mapping.parts, [replace(part, is_regular=False) for part in detected_parts])
        if mapping.parts
        else detected_parts
    )
    proposed_mapping = replace(mapping, parts=mark_regular_parts(parts, regular_terms) if regular_terms else parts)
    return (
        proposed_mapping
        if mapping.parts
        else replace(proposed_mapping, year_starts=_infer_year_start_month(sources, proposed_mapping))
    )


def _infer_year_start_month(sources: SourcesByKind, mapping: Mapping) -> int:
    """Return the `Mapping.year_starts` under which entry or degree dates best match first or last records.

    Return 1 unless another month raises the match rate by more than 0.2.
    """
    if any(part.start_month for part in mapping.parts):
        return 1
    academic_file = MappedFile(FileKind.ACADEMIC, sources[FileKind.ACADEMIC], mapping, [])
    date_sources = [
        (FileKind.ADMISSION, "entry_term", compute_earliest_terms),
        (FileKind.ACADEMIC, "entry_term", compute_earliest_terms),
        (FileKind.DEGREES, "term", compute_latest_terms),
    ]
    for kind, role, aggregate_terms in date_sources:
        if not mapping.get_headers(kind, role):
            continue
        file = MappedFile(kind, sources[kind], mapping, [])
        date_cells, term_cells = file.get_cells(role), academic_file.get_cells("term")
        codes = parse_term_cells(date_cells, file.source.options.day_first)
        if not any(code and code.month for code in codes):
            continue
        (academic_student_indices, file_student_indices), student_ids = encode_student_ids(
            [academic_file.get_cells("student"), file.get_cells("student")]
        )
        slots = locate_term_cells(
            term_cells, parse_term_cells(term_cells, academic_file.source.options.day_first), Calendar(mapping)
        )
        term_by_student = aggregate_terms(academic_student_indices, slots["term"], len(student_ids) + 1)
        expected_terms = term_by_student[file_student_indices]
        match_rate_by_month = {
            month: (
                locate_term_cells(date_cells, codes, Calendar(replace(mapping, year_starts=month)))["term"]
                == expected_terms
            ).mean()
            for month in sorted(range(-5, 11), key=lambda month: abs(month - 1))
        }
        best_month = max(match_rate_by_month, key=match_rate_by_month.__getitem__)
        return best_month if match_rate_by_month[best_month] > match_rate_by_month[1] + 0.2 else 1
    return 1


def _propose_value_meanings(sources: SourcesByKind, mapping: Mapping) -> MappingProposal:
    """Complete the letter grades, pass mark and statuses of `mapping`."""
    academic_file = MappedFile(FileKind.ACADEMIC, sources[FileKind.ACADEMIC], mapping, [])
    grade_cells = academic_file.get_cells("grade")
    grades = academic_file.parse_numbers("grade")
    status_cells = academic_file.get_cells("status")
    non_numeric_counts = count_cell_values(grade_cells[np.isnan(grades)])
    letters = non_numeric_counts.index[:MAX_LETTER_GRADE_COUNT].tolist()
    uses_letter_grades = non_numeric_counts.sum() > grade_cells.count() / 2 and is_letter_scale(letters)
    proposed_letters = propose_letter_meanings(letters, _read_letter_scale(sources, mapping), uses_letter_grades)
    mapping = replace(mapping, letters=_merge_meanings(mapping.letters, proposed_letters))

    pass_mark, is_pass_mark_guessed = mapping.pass_mark, False
    points = [letter.points for letter in mapping.letters if letter.points is not None]
    if points and non_numeric_counts.sum() > grade_cells.count() / 2:
        if pass_mark is None and max(points) <= 4.5:
            pass_mark = MIN_PASSING_LETTER_POINTS
        points_by_letter = {letter.value: letter.points for letter in mapping.letters if letter.points is not None}
        grades = np.fmax(grades, map_categories(grade_cells, lambda value: points_by_letter.get(value, np.nan), np.nan))
    if (
        pass_mark is not None
        and (grades < pass_mark).sum() > MIN_GRADES_FOR_SCALE_CHECK
        and not (grades >= pass_mark).any()
    ):
        raise InputError("records.pass_mark_off_scale", mark=pass_mark, top=float(np.nanmax(grades)))
    if pass_mark is None and academic_file.has_role("course"):
        result_by_status = {
            meaning.value: meaning.result
            for meaning in _merge_meanings(mapping.statuses, propose_status_meanings(status_cells, grades, None))
        }
        pass_mark = infer_pass_mark_from_results(
            grades, map_categories(status_cells, lambda value: result_by_status.get(value) or "", "")
        )
        if pass_mark is None:
            pass_mark = infer_pass_mark_from_distribution(grades)
            is_pass_mark_guessed = _needs_pass_mark(status_cells, result_by_status, grades)
    statuses = _merge_meanings(mapping.statuses, propose_status_meanings(status_cells, grades, pass_mark))
    return MappingProposal(replace(mapping, pass_mark=pass_mark, statuses=statuses), is_pass_mark_guessed)


def _needs_pass_mark(
    status_cells: pd.Series, result_by_status: dict[str, CourseResult | None], grades: np.ndarray
) -> bool:
    """Return True if some graded row has no status that determines its result."""
    is_undetermined = map_categories(status_cells, lambda value: result_by_status.get(value) is None, True)
    return bool((is_undetermined & ~np.isnan(grades)).any())


def _merge_meanings(user_meanings: list[ValueMeaning], proposed_meanings: list[ValueMeaning]) -> list[ValueMeaning]:
    """Return one meaning per normalized value, preferring `user_meanings` to `proposed_meanings`."""
    meaning_by_spelling = {normalize_text(meaning.value): meaning for meaning in user_meanings}
    for meaning in proposed_meanings:
        meaning_by_spelling.setdefault(normalize_text(meaning.value), meaning)
    return list(meaning_by_spelling.values())


def _read_letter_scale(sources: SourcesByKind, mapping: Mapping) -> dict[str, float]:
    """Return the points of each normalized letter in the scale file, or an empty dict without that file."""
    if FileKind.SCALE not in sources:
        return {}
    file = MappedFile(FileKind.SCALE, sources[FileKind.SCALE], mapping, [])
    pairs = zip(file.get_cells("grade"), file.parse_numbers("points"), strict=True)
    return {normalize_text(letter): float(points) for letter, points in pairs if pd.notna(letter) and pd.notna(points)}
