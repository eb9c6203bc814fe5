"""Assign a role to the columns of each export file, from their headers and values."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from engine.messages import InputError
from engine.records.ingest.column_inspection import ColumnInspector
from engine.records.ingest.headers import score_header
from engine.records.ingest.value_meanings import is_transfer_value, parse_course_result
from engine.records.mapping import REQUIRED_ROLES, ROLES_BY_FILE_KIND, ColumnAssignment, FileKind
from engine.records.sources import ExportSource, SourcesByKind, normalize_code
from engine.tables import match_column_names, split_words

MAX_DISTINCT_TERM_COUNT = 400


def propose_column_assignments(sources: SourcesByKind, user_columns: list[ColumnAssignment]) -> list[ColumnAssignment]:
    """Return an assignment for every role of every file in `sources`, with no headers if no column matches.

    `user_columns` are kept and the other roles are proposed. Raise `InputError` if they name an unknown header.
    """
    columns: list[ColumnAssignment] = []
    for kind in (kind for kind in FileKind if kind in sources):
        fixed_headers_by_role = {
            column.role: _resolve_headers(column, sources[kind]) for column in user_columns if column.file_kind == kind
        }
        headers_by_role = RoleMatcher(
            kind, sources[kind], fixed_headers_by_role, _sample_known_student_ids(kind, sources, columns)
        ).assign_roles()
        columns += [ColumnAssignment(kind, role, headers_by_role.get(role, [])) for role in ROLES_BY_FILE_KIND[kind]]
    return columns


def require_roles(sources: SourcesByKind, columns: list[ColumnAssignment]) -> None:
    """Raise `InputError` if a role in `REQUIRED_ROLES` has no headers in `columns`."""
    for column in columns:
        if column.role in REQUIRED_ROLES[column.file_kind] and not column.headers:
            available_headers = list(sources[column.file_kind].frame.columns)
            raise InputError("records.role_missing", file=column.file_kind, role=column.role, headers=available_headers)


def _resolve_headers(column: ColumnAssignment, source: ExportSource) -> list[str]:
    """Return the headers of `column` as `source` spells them. "a+b" is split unless it is itself a header."""
    available_headers = list(source.frame.columns)
    requested_headers = column.headers
    if len(requested_headers) == 1 and not match_column_names(requested_headers, available_headers):
        requested_headers = [header_part.strip() for header_part in requested_headers[0].split("+")]
    matches = match_column_names(requested_headers, available_headers)
    for header in requested_headers:
        if header not in matches:
            raise InputError("records.no_such_header", file=column.file_kind, header=header, headers=available_headers)
    return [matches[header] for header in requested_headers]


def _sample_known_student_ids(kind: FileKind, sources: SourcesByKind, columns: list[ColumnAssignment]) -> set[str]:
    """Return a sample of student identifiers from another file, to identify the student column of `kind`."""
    if kind in (FileKind.ADMISSION, FileKind.DEGREES) and FileKind.ACADEMIC in sources:
        headers = next(column.headers for column in columns if column.role == "student")
        return _sample_identifiers(sources[FileKind.ACADEMIC].join_columns(headers))
    if kind == FileKind.ACADEMIC and FileKind.ADMISSION in sources:
        frame = sources[FileKind.ADMISSION].frame
        return set().union(*(_sample_identifiers(frame[header]) for header in frame if score_header(header, "student")))
    return set()


def _sample_identifiers(cells: pd.Series) -> set[str]:
    """Return the normalized identifiers in `cells`; of more than 2,000, only those that end in "7".

    Sampling by suffix selects the same identifiers in every file.
    """
    values = cells.cat.categories
    return {normalize_code(value) for value in (values[values.str.endswith("7")] if len(values) > 2000 else values)}


class RoleMatcher:
    """Selects the columns for each role of one file.

    Roles in `fixed_headers_by_role` are kept. `known_student_ids` is a sample of identifiers from another file. Each
    `_find_*` method returns the headers for a role, or an empty list.
    """

    def __init__(
        self,
        kind: FileKind,
        source: ExportSource,
        fixed_headers_by_role: dict[str, list[str]],
        known_student_ids: set[str],
    ) -> None:
        self.kind, self.frame, self.inspector = kind, source.frame, ColumnInspector(source)
        self.headers_by_role, self.known_student_ids = dict(fixed_headers_by_role), known_student_ids

    def assign_roles(self) -> dict[str, list[str]]:
        """Return the headers of each role. A column is proposed for at most one role."""
        # Specific roles come first, so that "ciclo de ingreso" is assigned before "term" accepts any "ciclo".
        finder_by_role: dict[str, Callable[[], list[str]]] = {
            "student": self._find_student,
            "birth_date": lambda: self._find_by_header("birth_date", self.inspector.has_dates),
            "degree_term": lambda: self._find_term("degree_term"),
            "entry_term": self._find_entry_term,
            "term": self._find_record_term,
            "valid_from": lambda: self._find_term("valid_from"),
            "requires": lambda: self._find_by_header("requires"),
            "old": lambda: self._find_by_header("old") or self._list_unassigned_headers()[:1],
            "new": lambda: self._find_by_header("new") or self._list_unassigned_headers()[:1],
            "course": self._find_course,
            "course_name": lambda: self._find_by_header("course_name"),
            "credits": lambda: self._find_by_header("credits", self.inspector.has_numbers),
            "credits_earned": self._find_credits_earned,
            "points": lambda: self._find_by_header("points", self.inspector.has_numbers),
            "grade": self._find_grade,
            "status": self._find_status,
            "programme": self._find_programme,
            "campus": lambda: self._find_by_header("campus"),
            "transfer": lambda: self._find_by_header(
                "transfer", lambda header: any(map(is_transfer_value, self.inspector.get_categories(header)))
            ),
            "year": lambda: self._find_by_header("year", self.inspector.has_plan_levels),
            "semester": lambda: self._find_by_header("semester", self.inspector.has_plan_levels),
            "required": lambda: self._find_by_header(
                "required", lambda header: len(self.inspector.get_categories(header)) <= 8
            ),
        }
        for role, find_headers in finder_by_role.items():
            if role in ROLES_BY_FILE_KIND[self.kind] and role not in self.headers_by_role:
                self.headers_by_role[role] = find_headers()
        return self.headers_by_role

    def _list_unassigned_headers(self) -> list[str]:
        """Return the headers of the non-empty columns that have no role yet."""
        assigned_headers = {header for headers in self.headers_by_role.values() for header in headers}
        return [
            header
            for header in self.frame
            if header not in assigned_headers and len(self.inspector.get_categories(header))
        ]

    def _rank_headers(self, role: str) -> list[str]:
        """Return the unassigned headers that match `role`, by descending `score_header`."""
        scores = {header: score_header(header, role) for header in self._list_unassigned_headers()}
        return sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)

    def _find_by_header(self, role: str, is_suitable: Callable[[str], bool] = bool) -> list[str]:
        return next(([header] for header in self._rank_headers(role) if is_suitable(header)), [])

    def _find_student(self) -> list[str]:
        """Prefer a column that shares identifiers with another file, then a matching header, then cardinality."""

        def has_expected_repeats(header: str) -> bool:
            return self.kind != FileKind.ACADEMIC or len(self.inspector.get_categories(header)) < len(self.frame)

        def has_known_ids(header: str) -> bool:
            sampled_ids = _sample_identifiers(self.frame[header])
            return (
                len(sampled_ids & self.known_student_ids) > 0.3 * min(len(sampled_ids), len(self.known_student_ids)) > 0
            )

        name_matches = self._rank_headers("student")
        strong_matches = [header for header in name_matches if score_header(header, "student") > 2]
        headers_by_cardinality = sorted(
            self._list_unassigned_headers(), key=lambda header: len(self.inspector.get_categories(header)), reverse=True
        )
        id_like_headers = [
            header
            for header in headers_by_cardinality
            if has_expected_repeats(header) and not self.inspector.is_measurement(header)
        ][:1]
        candidates = sorted(strong_matches, key=has_expected_repeats, reverse=True) + id_like_headers + name_matches
        confirmed_headers = [
            header
            for header in [*candidates, *headers_by_cardinality[:3]]
            if has_expected_repeats(header) and has_known_ids(header)
        ]
        return (confirmed_headers or candidates)[:1]

    def _find_term(self, *roles: str) -> list[str]:
        """Return the best term columns for `roles`: a term code, a year with a term number, a date, or a year."""
        name_matches = list(dict.fromkeys(header for role in roles for header in self._rank_headers(role)))
        format_by_header = {header: self.inspector.infer_term_format(header) for header in name_matches}
        code_headers, year_headers, date_headers = (
            [header for header in name_matches if format_by_header[header] == term_format]
            for term_format in ("code", "year", "date")
        )
        part_headers = [
            header for header in name_matches if not format_by_header[header] and self.inspector.has_year_parts(header)
        ]
        if year_headers and part_headers and not code_headers:
            return [year_headers[0], min(part_headers, key=lambda header: len(self.inspector.get_categories(header)))]
        return (code_headers + date_headers + year_headers)[:1]

    def _find_entry_term(self) -> list[str]:
        relative_term_headers = [
            header for header in self._rank_headers("entry_term") if "relativ" in "".join(split_words(header))
        ]
        if self.kind == FileKind.ACADEMIC:
            return self._find_term("entry_term") or relative_term_headers[:1]
        term_headers = self._find_term("entry_term") or self._find_term("term")
        return (
            term_headers
            if term_headers
            and (score_header(term_headers[0], "entry_term") or self._is_generic_term_header(term_headers[0]))
            else []
        )

    def _is_generic_term_header(self, header: str) -> bool:
        return score_header(header, "term") == 10 or score_header(header, "calendar_year") == 10

    def _find_record_term(self) -> list[str]:
        name_matches = (
            self._find_term("degree_term", "term") if self.kind == FileKind.DEGREES else self._find_term("term")
        )
        if name_matches:
            return name_matches
        low_cardinality_headers = [
            header
            for header in self._list_unassigned_headers()
            if len(self.inspector.get_categories(header)) <= MAX_DISTINCT_TERM_COUNT
        ]
        candidates = [
            header
            for header in low_cardinality_headers
            if not any(score_header(header, role) for role in ("course", "programme"))
        ]
        return [header for header in candidates if self.inspector.infer_term_format(header) in ("code", "date")][:1]

    def _find_course(self) -> list[str]:
        if self.kind != FileKind.ACADEMIC:
            name_matches = [
                header
                for header in self._rank_headers("course")
                if len(self.inspector.get_categories(header)) > len(self.frame) / 20
            ]
            unmatched_headers = [
                header
                for header in self._list_unassigned_headers()
                if not any(score_header(header, role) for role in ROLES_BY_FILE_KIND[self.kind])
            ]
            return self._find_course_prefix_and_number() or name_matches[:1] or unmatched_headers[:1]
        name_matches = self._find_by_header(
            "course", lambda header: self.inspector.has_course_cardinality(header, self.headers_by_role["student"])
        )
        is_full_code_header = name_matches and score_header(name_matches[0], "course") == 10
        if (
            is_full_code_header
            and not score_header(name_matches[0], "course_prefix")
            and not score_header(name_matches[0], "course_number")
        ):
            return name_matches
        return (
            self._find_course_prefix_and_number()
            or self._find_code_for_course_name(name_matches)
            or name_matches
            or self._find_course_by_values()
        )

    def _find_code_for_course_name(self, name_headers: list[str]) -> list[str]:
        """Return a generic code column, such as "clave", whose values correspond to those of `name_headers`."""
        code_headers = [
            header for header in self._rank_headers("course") if name_headers and score_header(header, "course") == 6
        ]
        return [
            header
            for header in code_headers
            if self.inspector.count_distinct(header, *name_headers) < 1.2 * self.inspector.count_distinct(header)
        ][:1]

    def _find_course_prefix_and_number(self) -> list[str]:
        """Return the two columns of a split course code, such as "MATH" and "101"."""
        prefix_headers, number_headers = self._find_by_header("course_prefix"), self._find_by_header("course_number")
        is_prefix_alphabetic = (
            prefix_headers and not self.inspector.get_categories(prefix_headers[0]).str.contains(r"\d").any()
        )
        return prefix_headers + number_headers if is_prefix_alphabetic and number_headers else []

    def _find_course_by_values(self) -> list[str]:
        """Return the column that distinguishes a student's rows within a term, if there are several such rows."""
        key_headers = self.headers_by_role["student"] + self.headers_by_role["term"]
        if not key_headers or self.inspector.count_distinct(*key_headers) > 0.8 * len(self.frame):
            return []
        candidates = [
            header
            for header in self._list_unassigned_headers()
            if len(self.inspector.get_categories(header)) < len(self.frame) / 2
        ]
        candidates = [
            header
            for header in candidates
            if not score_header(header, "grade") and not self.inspector.is_measurement(header)
        ]
        return [
            header
            for header in candidates
            if self.inspector.count_distinct(*key_headers, header) > 0.9 * len(self.frame)
        ][:1]

    def _find_credits_earned(self) -> list[str]:
        """Return the earned credits. In term rows with attempted credits, a plain "credits" column qualifies."""
        name_matches = self._find_by_header("credits_earned", self.inspector.has_numbers)
        has_attempted_credits = any(score_header(header, "credits") == 10 for header in self.headers_by_role["credits"])
        if name_matches or not has_attempted_credits or self.headers_by_role["course"]:
            return name_matches
        return self._find_by_header("credits", lambda header: score_header(header, "credits") == 8)

    def _find_grade(self) -> list[str]:
        name_matches = self._find_by_header("grade")
        if self.kind == FileKind.SCALE:
            return name_matches or self._list_unassigned_headers()[:1]
        key_header_lists = [self.headers_by_role["student"], self.headers_by_role["course"]]
        value_matches = (
            []
            if name_matches
            else [
                header
                for header in self._list_unassigned_headers()
                if self.inspector.has_grades(header, key_header_lists)
            ]
        )
        return (
            name_matches
            or [header for header in self._rank_headers("status") if header in value_matches][:1]
            or value_matches * (len(value_matches) == 1)
        )

    def _find_status(self) -> list[str]:
        """Return the status column of a file with courses. In term rows a status is a standing, not a result."""

        def compute_parse_rate(header: str) -> float:
            frequencies = self.frame[header].value_counts(normalize=True)
            return (
                sum(frequency for value, frequency in frequencies.items() if parse_course_result(value))
                if len(frequencies) <= 40
                else -1
            )

        if not self.headers_by_role["course"]:
            return []
        is_row_level = partial(
            self.inspector.is_varying_within_student, student_headers=self.headers_by_role["student"]
        )
        name_matches = [
            header
            for header in self._rank_headers("status")
            if compute_parse_rate(header) >= 0 and is_row_level(header)
        ]
        long_text_headers = [
            header
            for header in self._list_unassigned_headers()
            if self.inspector.get_categories(header).str.len().max() > 5
        ]
        value_matches = [
            header for header in long_text_headers if compute_parse_rate(header) > 0.9 and is_row_level(header)
        ]
        return (
            sorted(name_matches, key=lambda header: compute_parse_rate(header) > 0.5, reverse=True)[:1]
            or value_matches[:1]
        )

    def _find_programme(self) -> list[str]:
        """Return the programme column, or a Portuguese "curso" column that rarely changes within a student."""
        curso_headers = [
            header
            for header in self._list_unassigned_headers()
            if "curso" in split_words(header) and score_header(header, "course")
        ]
        student_headers = self.headers_by_role.get("student", [])
        student_level_headers = [
            header
            for header in curso_headers
            if student_headers
            and self.inspector.count_distinct(*student_headers, header)
            < 1.5 * self.inspector.count_distinct(*student_headers)
        ]
        return self._find_by_header("programme") or student_level_headers[:1]
