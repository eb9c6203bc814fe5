"""The stored description of a programme's exports: column roles, calendar, grading and study options."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

from engine.core import Key
from engine.messages import InputError


class FileKind(StrEnum):
    """The kind of an export file. It determines the roles that the file's columns can have."""

    ACADEMIC = "academic"
    ADMISSION = "admission"
    DEGREES = "degrees"
    PLAN = "plan"
    EQUIVALENCES = "equivalences"
    PREREQUISITES = "prerequisites"
    SCALE = "scale"


_STUDENT_ROLES = ["programme", "campus", "entry_term", "degree_term", "birth_date"]

ROLES_BY_FILE_KIND: dict[FileKind, list[str]] = {
    FileKind.ACADEMIC: [
        *["student", "term", "course", "course_name", "credits", "credits_earned", "grade", "status"],
        *_STUDENT_ROLES,
    ],
    FileKind.ADMISSION: ["student", *_STUDENT_ROLES, "transfer"],
    FileKind.DEGREES: ["student", "term", "programme"],
    FileKind.PLAN: ["course", "course_name", "year", "semester", "credits", "required", "programme", "valid_from"],
    FileKind.EQUIVALENCES: ["old", "new"],
    FileKind.PREREQUISITES: ["course", "requires"],
    FileKind.SCALE: ["grade", "points"],
}

REQUIRED_ROLES: dict[FileKind, list[str]] = {
    FileKind.ACADEMIC: ["student", "term"],
    FileKind.ADMISSION: ["student"],
    FileKind.DEGREES: ["student"],
    FileKind.PLAN: ["course"],
    FileKind.EQUIVALENCES: ["old", "new"],
    FileKind.PREREQUISITES: ["course", "requires"],
    FileKind.SCALE: ["grade", "points"],
}


class CourseResult(StrEnum):
    """The result of one course attempt.

    Members are ordered from best to worst, which selects among several sittings in one term. The order is also part of
    the stored format of course advice.
    """

    PASSED = "passed"
    VALIDATED = "validated"
    IN_PROGRESS = "in_progress"
    FAILED = "failed"
    ABSENT = "absent"
    WITHDRAWN = "withdrawn"
    NO_RESULT = "no_result"


@dataclass(frozen=True)
class ColumnAssignment:
    """The columns that hold `role` in the file of `file_kind`.

    The cells of several `headers` are joined with a space. An empty `headers` means that the file lacks the role.
    """

    file_kind: Annotated[FileKind, Key("file")]
    role: Annotated[str, Key("role")]
    headers: Annotated[list[str], Key("headers")]


@dataclass(frozen=True)
class YearPart:
    """One term of the academic year, such as "1" or "SU". `start_month` is None unless the exports give it."""

    name: Annotated[str, Key("name")]
    is_regular: Annotated[bool, Key("regular")]
    start_month: Annotated[int | None, Key("month")] = None


@dataclass(frozen=True)
class ValueMeaning:
    """The meaning of a status or letter grade `value`.

    If `result` is None, the row's other cells determine the result. `points` is a letter's numeric grade.
    """

    value: Annotated[str, Key("value")]
    result: Annotated[CourseResult | None, Key("result")]
    points: Annotated[float | None, Key("points")] = None


@dataclass(frozen=True)
class PlanCourse:
    """A course of a study plan. `semester` is its 1-based term in the whole plan, and `year` its plan year."""

    course: Annotated[str, Key("course")]
    semester: Annotated[int, Key("semester")]
    year: Annotated[int, Key("year")]
    credits: Annotated[float | None, Key("credits")] = None
    is_required: Annotated[bool, Key("required")] = True


@dataclass(frozen=True)
class Mapping:
    """How to interpret a programme's exports. `read_records` proposes the settings that are left unset.

    Parameters
    ----------
    columns : list of ColumnAssignment
        The columns of each role. Roles that are not listed are proposed from the headers and values.
    parts : list of YearPart
        The terms of a year, in chronological order. Inferred if empty.
    year_starts : int, default=1
        The month in which a year's first term starts, used to convert dates to terms. 0 and below are months of the
        previous calendar year. Inferred if `parts` is empty.
    last_term : str, optional
        The last term to use, such as "2020-2". Detected by default.
    suspended_terms : list of str
        Terms without teaching, which are not counted.
    complete_terms : list of str
        Terms that are fully exported, and so are never treated as gaps.
    pass_mark : float, optional
        The lowest passing grade. Inferred by default.
    statuses : list of ValueMeaning
        The meanings of the values of the status column.
    letters : list of ValueMeaning
        The meanings of the non-numeric values of the grade column.
    programmes : list of str
        The programmes to study, as names, glob patterns or leading digits of a code. Empty selects all.
    institution_wide : bool, default=False
        Whether enrolments and degrees in other programmes count toward outcomes.
    first_term_is_new : bool, default=False
        Whether students without a stated entry term who appear in the export's first term entered in that term.
    without_transfers : bool, default=False
        Whether to exclude transfer students.
    plan : list of PlanCourse, optional
        The study plan. By default it is read from the plan file or, without one, proposed from the records.
    plan_terms : int, optional
        The nominal length of the programme in regular terms.
    year_credits : float, optional
        The credits of one plan year, used when no plan defines the year.
    final_course : str, optional
        The course whose pass counts as graduation when there are no degree records.
    total_credits : float, optional
        The earned credits that count as graduation when there are no degree records and no `final_course`.
    format : int, default=1
        The version of the stored format.
    """

    columns: Annotated[list[ColumnAssignment], Key("columns")] = field(default_factory=list)

    parts: Annotated[list[YearPart], Key("parts")] = field(default_factory=list)
    year_starts: Annotated[int, Key("year_starts")] = 1
    last_term: Annotated[str | None, Key("last_term")] = None
    suspended_terms: Annotated[list[str], Key("suspended_terms")] = field(default_factory=list)
    complete_terms: Annotated[list[str], Key("complete_terms")] = field(default_factory=list)

    pass_mark: Annotated[float | None, Key("pass_mark")] = None
    statuses: Annotated[list[ValueMeaning], Key("statuses")] = field(default_factory=list)
    letters: Annotated[list[ValueMeaning], Key("letters")] = field(default_factory=list)

    programmes: Annotated[list[str], Key("programmes")] = field(default_factory=list)
    institution_wide: Annotated[bool, Key("institution_wide")] = False
    first_term_is_new: Annotated[bool, Key("first_term_is_new")] = False
    without_transfers: Annotated[bool, Key("without_transfers")] = False

    plan: Annotated[list[PlanCourse] | None, Key("plan")] = None
    plan_terms: Annotated[int | None, Key("plan_terms")] = None
    year_credits: Annotated[float | None, Key("year_credits")] = None
    final_course: Annotated[str | None, Key("final_course")] = None
    total_credits: Annotated[float | None, Key("total_credits")] = None

    format: Annotated[int, Key("format")] = 1

    def get_headers(self, file_kind: FileKind, role: str) -> list[str]:
        """Return the headers assigned to `role` in the file of `file_kind`, or an empty list."""
        return next(
            (column.headers for column in self.columns if (column.file_kind, column.role) == (file_kind, role)), []
        )

    def get_assigned_headers(self, file_kind: FileKind) -> set[str]:
        """Return the headers that have any role in the file of `file_kind`."""
        return {header for column in self.columns if column.file_kind == file_kind for header in column.headers}


def parse_column_assignments(assignments: Iterable[str]) -> list[ColumnAssignment]:
    """Parse `assignments` of the form "academic.course=abbrev+number".

    A "+" is not split here, because a header may contain one; `propose_column_assignments` splits it once the file's
    headers are known. Raise `InputError` for a malformed assignment or an unknown file kind or role.
    """
    columns = {}
    for assignment in assignments:
        target, separator, header = assignment.partition("=")
        kind_name, _, role = target.strip().lower().partition(".")
        if not separator or kind_name not in list(FileKind):
            raise InputError("records.bad_column_option", given=assignment, files=list(map(str, FileKind)))
        file_kind = FileKind(kind_name)
        if role not in ROLES_BY_FILE_KIND[file_kind]:
            raise InputError("records.unknown_role", file=kind_name, role=role, roles=ROLES_BY_FILE_KIND[file_kind])
        columns[file_kind, role] = ColumnAssignment(file_kind, role, [header.strip()] if header.strip() else [])
    return list(columns.values())
