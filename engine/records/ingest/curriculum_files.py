"""Read a `Curriculum` from the plan, equivalences and prerequisites files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from math import ceil

import numpy as np
import pandas as pd

from engine.messages import InputError, Message, build_message
from engine.records.calendar import NEVER, Calendar, locate_term_cells, parse_term_cells
from engine.records.curriculum import CourseGraph, Curriculum, StudyPlan
from engine.records.ingest.headers import score_header
from engine.records.mapping import FileKind, PlanCourse
from engine.records.sources import MAX_EXAMPLE_COUNT, CodeIndex, MappedFile, map_categories
from engine.tables import is_missing_marker, normalize_text

# For each ordinal from 1: its Roman numeral, then the stems of its Spanish, Portuguese and English words.
_ORDINAL_SPELLINGS = [
    "i prim first",
    "ii seg second",
    "iii terc third",
    "iv cuart quart fourth",
    "v quint fifth",
    "vi sext sixth",
    "vii sept setim seventh",
    "viii octav oitav eighth",
    "ix noven non ninth",
    "x decim tenth",
    "xi",
    "xii",
]

type FilesByKind = dict[FileKind, MappedFile]


def build_course_code_index(files: FilesByKind) -> CodeIndex:
    """Return the index of all course codes in `files`, preferring the plan file's spellings."""
    kind_role_pairs = [
        (FileKind.PLAN, "course"),
        (FileKind.ACADEMIC, "course"),
        (FileKind.EQUIVALENCES, "new"),
        (FileKind.EQUIVALENCES, "old"),
    ]
    return CodeIndex(files[kind].get_cells(role).cat.categories for kind, role in kind_role_pairs if kind in files)


def read_curriculum(
    files: FilesByKind,
    course_codes: CodeIndex,
    programme_codes: CodeIndex,
    selected_programmes: list[str],
    calendar: Calendar,
) -> Curriculum:
    """Return the curriculum in `files`. A plan in the mapping takes precedence over the plan file."""
    academic_file = files[FileKind.ACADEMIC]
    curriculum = Curriculum(course_names=_read_course_names(files, course_codes))
    if FileKind.EQUIVALENCES in files:
        equivalence_pairs = _iter_course_pairs(files[FileKind.EQUIVALENCES], "old", "new", course_codes)
        curriculum = replace(curriculum, successors=_build_course_graph(equivalence_pairs))
    if academic_file.mapping.plan:
        edited_courses = [
            replace(plan_course, course=course_codes.standardize_spelling(plan_course.course))
            for plan_course in academic_file.mapping.plan
        ]
        term_count = max(plan_course.semester for plan_course in edited_courses)
        curriculum = replace(curriculum, plans=[StudyPlan(edited_courses, term_count)])
    elif FileKind.PLAN in files:
        plans = _read_plans(files[FileKind.PLAN], course_codes, programme_codes, selected_programmes, calendar)
        curriculum = replace(curriculum, plans=plans)
    if academic_file.has_role("course"):
        _report_unmatched_courses(academic_file, course_codes, curriculum)
    return replace(curriculum, prerequisites=_read_prerequisites(files, course_codes, curriculum))


def _report_unmatched_courses(academic_file: MappedFile, course_codes: CodeIndex, curriculum: Curriculum) -> None:
    """Report the plan courses that no student took, and the equivalences that match no taken or planned course."""
    taken_codes = {course_codes.standardize_spelling(code) for code in academic_file.get_cells("course").cat.categories}
    planned_codes = dict.fromkeys(plan_course.course for plan in curriculum.plans for plan_course in plan.courses)
    untaken_codes = [code for code in planned_codes if not curriculum.find_equivalent_codes(code) & taken_codes]
    _report_courses(academic_file.notes, "records.untaken_courses", FileKind.PLAN, untaken_codes)
    known_codes = taken_codes | set(planned_codes)
    unknown_codes = [code for code in curriculum.successors if not curriculum.find_equivalent_codes(code) & known_codes]
    _report_courses(academic_file.notes, "records.unknown_courses", FileKind.EQUIVALENCES, unknown_codes)


def _read_course_names(files: FilesByKind, course_codes: CodeIndex) -> dict[str, str]:
    names: dict[str, str] = {}
    for file in (files[kind] for kind in (FileKind.ACADEMIC, FileKind.PLAN) if kind in files):
        if file.has_role("course_name"):
            pairs = pd.DataFrame({"code": file.get_cells("course"), "name": file.get_cells("course_name")}).dropna()
            names |= {
                course_codes.standardize_spelling(code): name for code, name in pairs.drop_duplicates("code").to_numpy()
            }
    return names


def _read_plans(
    file: MappedFile,
    course_codes: CodeIndex,
    programme_codes: CodeIndex,
    selected_programmes: list[str],
    calendar: Calendar,
) -> list[StudyPlan]:
    """Return one plan per programme and start term in `file`, from oldest to newest."""
    rows = _read_plan_rows(file, course_codes, programme_codes, calendar)
    if selected_programmes and rows["programme"].isin(selected_programmes).any():
        rows = rows[rows["programme"].isin([*selected_programmes, ""])]
    plans = []
    for programme, programme_rows in rows.groupby("programme"):
        plan_courses: dict[str, PlanCourse] = {}
        for valid_from, version_rows in programme_rows.groupby("valid_from"):
            version_courses = {
                row.course: PlanCourse(
                    row.course,
                    int(row.semester),
                    int(row.year),
                    None if np.isnan(row.credits) else row.credits,
                    row.required,
                )
                for row in version_rows.itertuples()
            }
            # A version with under half as many courses as the previous plan amends it instead of replacing it.
            plan_courses = (
                plan_courses | version_courses if len(version_courses) < len(plan_courses) / 2 else version_courses
            )
            term_count = max(
                plan_course.semester if file.has_role("semester") else plan_course.year * calendar.terms_per_year
                for plan_course in plan_courses.values()
            )
            plans.append(
                StudyPlan(
                    list(plan_courses.values()),
                    term_count,
                    programme or None,
                    None if valid_from == -NEVER else int(valid_from),
                )
            )
    return sorted(plans, key=lambda plan: -NEVER if plan.valid_from is None else plan.valid_from)


def _read_plan_rows(
    file: MappedFile, course_codes: CodeIndex, programme_codes: CodeIndex, calendar: Calendar
) -> pd.DataFrame:
    """Return the parsed rows of the plan file, and report those without a course or a position in the plan.

    A missing year is computed from the semester and vice versa. A missing "valid_from" is `-NEVER`.
    """
    if not file.has_role("year") and not file.has_role("semester"):
        raise InputError("records.role_missing", file=file.kind, role="year", headers=list(file.source.frame.columns))
    years, semesters = (map_categories(file.get_cells(role), _parse_ordinal, 0) for role in ("year", "semester"))
    terms_per_year = calendar.terms_per_year
    if semesters.max() <= terms_per_year and years.max() > 1:
        # The file numbers semesters within each year; convert them to positions in the whole plan.
        semesters = np.where(semesters > 0, (years - 1) * terms_per_year + semesters, 0)
    semesters = np.where(semesters > 0, semesters, (years - 1) * terms_per_year + 1)
    years = np.where(years > 0, years, [ceil(semester_number / terms_per_year) for semester_number in semesters])
    valid_from_cells = file.get_cells("valid_from")
    valid_from_codes = parse_term_cells(valid_from_cells, file.source.options.day_first)
    valid_from = locate_term_cells(valid_from_cells, valid_from_codes, calendar)["term"].to_numpy()
    file.report_rows(
        "records.unreadable_validity", valid_from_cells.notna().to_numpy() & (valid_from == NEVER), "valid_from"
    )
    rows = pd.DataFrame(
        {
            "course": pd.Series(course_codes.encode_column(file.get_cells("course"))).astype(object),
            "semester": semesters,
            "year": years,
            "credits": file.parse_numbers("credits"),
            "required": _read_required_flags(file),
            "programme": map_categories(file.get_cells("programme"), programme_codes.standardize_spelling, ""),
            "valid_from": np.where(valid_from == NEVER, -NEVER, valid_from),
        }
    )
    is_valid_row = rows["course"].notna() & (rows["year"] > 0)
    file.report_rows("records.unplaced_courses", ~is_valid_row, "course")
    if not is_valid_row.any():
        raise InputError("records.empty_plan")
    return rows[is_valid_row]


def _parse_ordinal(text: str) -> int:
    """Return the number in `text` such as "3", "3.º", "III" or "tercer semestre", or 0 if there is none."""
    for word in re.findall(r"\d+|[a-z]+", normalize_text(text)):
        if word.isdigit():
            return int(word) if int(word) <= 30 else 0
        for ordinal, spellings in enumerate(_ORDINAL_SPELLINGS, 1):
            roman_numeral, *stems = spellings.split()
            if word == roman_numeral or word.startswith(tuple(stems)):
                return ordinal
    return 0


def _read_required_flags(file: MappedFile) -> np.ndarray:
    """Return whether each row's course is required.

    A missing cell means required, unless the column has a single value that marks the required courses.
    """
    cells = file.get_cells("required")
    # A score of 8 is a header such as "optativa", under which "yes" means not required.
    is_elective_column = file.has_role("required") and score_header(str(cells.name), "required") == 8

    def is_required(value: str) -> bool:
        normalized_value = normalize_text(value)
        if re.search(r"opt|elec|elet|libre|livre|complement|^(op|e)$", normalized_value):
            return False
        if re.fullmatch(r"no|nao|n|0|fals[eo]|f", normalized_value):
            return is_elective_column
        return not (is_elective_column and re.fullmatch(r"si|sim|yes|s|y|1|x|true|verdade(ro|iro)", normalized_value))

    has_only_check_marks = (
        len(cells.cat.categories) == 1 and is_required(cells.cat.categories[0]) and not is_elective_column
    )
    return map_categories(cells, is_required, not has_only_check_marks)


def _iter_course_pairs(
    file: MappedFile, left_role: str, right_role: str, course_codes: CodeIndex
) -> Iterator[tuple[str, str]]:
    """Yield each row's (`left_role`, `right_role`) codes; every combination if a cell lists several courses."""

    def parse_course_list(cell: str) -> list[str]:
        tokens = [cell] if course_codes.find_spelling(cell) else re.split(r"\s*[,;|/+&]\s*|\s+(?:y|e|and)\s+", cell)
        course_tokens = [
            token
            for token in tokens
            if token and (course_codes.find_spelling(token) or not _is_none_placeholder(token))
        ]
        return [course_codes.standardize_spelling(token) for token in course_tokens]

    for left_cell, right_cell in (
        pd.DataFrame({0: file.get_cells(left_role), 1: file.get_cells(right_role)}).dropna().to_numpy()
    ):
        yield from (
            (left_code, right_code)
            for left_code in parse_course_list(left_cell)
            for right_code in parse_course_list(right_cell)
        )


def _is_none_placeholder(text: str) -> bool:
    """Return True if `text` means "no course", such as "ninguno" or "none"."""
    return is_missing_marker(text) or bool(
        re.fullmatch(r"ningun[oa]?|nenhum|none|no( tiene)?|sin \w+|sem \w+", normalize_text(text))
    )


def _build_course_graph(pairs: Iterator[tuple[str, str]]) -> CourseGraph:
    graph: CourseGraph = {}
    for source_code, target_code in dict.fromkeys(pairs):
        graph.setdefault(source_code, []).append(target_code)
    return graph


def _read_prerequisites(files: FilesByKind, course_codes: CodeIndex, curriculum: Curriculum) -> CourseGraph:
    """Return the prerequisite graph over current codes. Unknown courses and cycles are reported and removed."""
    if FileKind.PREREQUISITES not in files:
        return {}
    file = files[FileKind.PREREQUISITES]
    pairs = list(_iter_course_pairs(file, "course", "requires", course_codes))
    unknown_codes = list(dict.fromkeys(code for pair in pairs for code in pair if not course_codes.find_spelling(code)))
    _report_courses(file.notes, "records.unknown_courses", file.kind, unknown_codes)
    known_pairs = [pair for pair in pairs if not set(pair) & set(unknown_codes)]
    # Two old courses merged into one new course no longer require each other.
    distinct_pairs = [
        (course_code, prerequisite_code)
        for course_code, prerequisite_code in known_pairs
        if course_code == prerequisite_code
        or curriculum.resolve_current_code(course_code) != curriculum.resolve_current_code(prerequisite_code)
    ]
    graph = _build_course_graph(
        (curriculum.resolve_current_code(course_code), curriculum.resolve_current_code(prerequisite_code))
        for course_code, prerequisite_code in distinct_pairs
    )
    semester_by_course = {
        plan_course.course: plan_course.semester for plan in curriculum.plans for plan_course in plan.courses
    }
    while True:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycle = error.args[1]
            file.notes.append(
                build_message(
                    "records.prerequisite_cycle", courses=[curriculum.format_course_title(code) for code in cycle]
                )
            )
            # Remove the edge whose prerequisite is latest in the plan relative to its course: the likeliest error.
            prerequisite, course = max(
                pairwise(cycle),
                key=lambda edge: semester_by_course.get(edge[0], 0) - semester_by_course.get(edge[1], 0),
            )
            graph[course].remove(prerequisite)
        else:
            return {course: prerequisites for course, prerequisites in graph.items() if prerequisites}


def _report_courses(notes: list[Message], message_code: str, kind: FileKind, course_codes: list[str]) -> None:
    if course_codes:
        notes.append(
            build_message(
                message_code, file=kind, courses=course_codes[: 2 * MAX_EXAMPLE_COUNT], count=len(course_codes)
            )
        )
