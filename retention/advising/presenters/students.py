"""The contents of the student search and the student advice page."""

import math
from dataclasses import dataclass

from django.http import QueryDict
from django.utils.translation import gettext as _

from engine.advising import Advice, Counsellor, CourseAdvice, Outlook, StudentProgress
from engine.messages import InputError
from engine.records import CourseResult
from retention.advising.forms import CreditLoadForm
from retention.advising.messages import COURSE_RESULT_LABELS
from retention.advising.selectors import hash_student_id
from retention.core.formatting import format_number, format_percent
from retention.core.messages import format_message

MAX_STUDENT_MATCH_COUNT = 12
MAX_COURSE_OPTION_COUNT = 500


@dataclass(frozen=True)
class StudentSummary:
    """The totals of one student.

    `id` and `last_term` are empty for a new student. `retake_count` is the number of courses failed and not yet passed.
    `has_earlier_history` is True if the student may have taken courses before the export begins.
    """

    id: str
    last_term: str
    earned_credits: float
    average_grade: float | None
    retake_count: int
    has_earlier_history: bool

    @property
    def id_hash(self) -> str:
        return hash_student_id(self.id)


@dataclass(frozen=True)
class CourseAttempt:
    """One enrolment in a student's course history."""

    code: str
    name: str
    grade: float | None
    result: CourseResult

    @property
    def result_label(self) -> str:
        return str(COURSE_RESULT_LABELS[self.result])


@dataclass(frozen=True)
class CourseAdviceRow:
    """The advice on one course, and whether its checkbox is selected."""

    advice: CourseAdvice
    is_selected: bool

    @property
    def probability_label(self) -> str:
        """The pass probability as text, clipped so that it never shows as 0% or 100%.

        With insufficient data, it is rounded to a multiple of 10%.
        """
        probability = self.advice.chance
        if self.advice.outlook == Outlook.INSUFFICIENT_DATA:
            return f"≈ {format_percent(min(max(round(probability, 1), 0.1), 0.9))}"
        if probability > 0.99:
            return f"> {format_percent(0.99)}"
        if probability < 0.01:
            return f"< {format_percent(0.01)}"
        return format_percent(probability)

    @property
    def bar_width(self) -> str:
        """The pass probability from 0 to 100, as an unlocalized SVG attribute value."""
        return f"{100 * self.advice.chance:.0f}"


@dataclass(frozen=True)
class TermPlan:
    """The state of the planner: the advice on the selected courses, and the courses that can be selected.

    `course_groups` holds (heading, rows) pairs. `is_suggestion` is True if the counsellor, not the user, made the
    selection.
    """

    advice: Advice
    course_groups: list[tuple[str, list[CourseAdviceRow]]]
    load_form: CreditLoadForm
    default_load: float
    is_suggestion: bool
    errors: list[str]

    @property
    def selected_rows(self) -> list[CourseAdviceRow]:
        """The selected courses, in ascending order of pass probability."""
        rows = (row for _, rows in self.course_groups for row in rows if row.is_selected)
        return sorted(rows, key=lambda row: row.advice.chance)

    @property
    def has_insufficient_data(self) -> bool:
        return all(course.outlook == Outlook.INSUFFICIENT_DATA for course in self.advice.courses)

    @property
    def headline(self) -> str:
        placeholders = {
            "credits": format_number(self.advice.credits),
            "expected": format_number(self.advice.expected_credits, 1),
        }
        return _("Of %(credits)s credits, expect to earn about %(expected)s.") % placeholders


def search_student_summaries(counsellor: Counsellor, search_text: str) -> list[StudentSummary]:
    """Return up to `MAX_STUDENT_MATCH_COUNT` students whose id matches `search_text`."""
    transcript = counsellor.transcript
    student_indices = transcript.search_students(search_text, MAX_STUDENT_MATCH_COUNT)
    student_ids = (transcript.student_ids[student_index] for student_index in student_indices)
    return [summarize_student(counsellor, counsellor.position(student_id)) for student_id in student_ids]


def summarize_student(counsellor: Counsellor, progress: StudentProgress) -> StudentSummary:
    result_rows = progress.rows
    last_term_label = ""
    if len(result_rows):
        # An extra term has the index of the regular term that follows it.
        last_term_label = progress.catalog.format_term(result_rows.term[-1] - result_rows.is_extra_term[-1])
    return StudentSummary(
        id=counsellor.transcript.student_ids[progress.student_index] if progress.student_index >= 0 else "",
        last_term=last_term_label,
        earned_credits=progress.earned_credits,
        average_grade=progress.average_grade,
        retake_count=len(progress.courses_to_retake),
        has_earlier_history=progress.may_have_prior_studies,
    )


def build_course_history(progress: StudentProgress) -> list[tuple[str, list[CourseAttempt]]]:
    """Return (term label, attempts) pairs, with the latest term first."""
    catalog, result_rows, results = progress.catalog, progress.rows, list(CourseResult)
    attempts_by_term: dict[str, list[CourseAttempt]] = {}
    for term, is_extra_term, course_index, grade, result_index in zip(
        result_rows.term,
        result_rows.is_extra_term,
        result_rows.recorded_course,
        result_rows.grade,
        result_rows.result,
        strict=True,
    ):
        term_label, code = catalog.format_term(term), catalog.course_codes[course_index]
        attempt = CourseAttempt(
            code, catalog.get_course_name(code), None if math.isnan(grade) else float(grade), results[result_index]
        )
        heading = _("Extra term before %(term)s") % {"term": term_label} if is_extra_term else term_label
        attempts_by_term.setdefault(heading, []).append(attempt)
    return list(attempts_by_term.items())[::-1]


def build_unit_notes(counsellor: Counsellor) -> list[str]:
    """Return a note for each unit that differs from the export's: default credits, or letter grades as points."""
    notes = []
    if (counsellor.course_statistics.credits == 1).all():
        notes.append(_("The files give no credits, so each course counts as 1."))
    if points_by_letter := counsellor.catalog.points_by_letter:
        scale_entries = (
            f"{letter} = {format_number(points_by_letter[letter])}"
            for letter in sorted(points_by_letter, key=lambda grade_letter: -points_by_letter[grade_letter])
        )
        notes.append(_("Letter grades are shown as points: %(scale)s.") % {"scale": "; ".join(scale_entries)})
    return notes


def list_course_options(counsellor: Counsellor) -> list[str]:
    """Return the sorted titles of the most attempted courses, for autocompletion. The input accepts others too."""
    catalog, attempt_counts = counsellor.catalog, counsellor.course_statistics.attempt_counts
    course_indices = (-attempt_counts).argsort(kind="stable")[:MAX_COURSE_OPTION_COUNT]
    return sorted(
        catalog.curriculum.format_course_title(catalog.course_codes[course_index])
        for course_index in course_indices
        if attempt_counts[course_index]
    )


def build_term_plan(
    counsellor: Counsellor, progress: StudentProgress, query: QueryDict, wrong_pass_cost: float
) -> TermPlan:
    """Build the planner from the page's `query` parameters.

    The first request, which has no `load`, and a request with `suggest` and a valid `load` get a suggested set of
    courses. Any other request selects the courses in `course` and `add`.
    """
    default_load = counsellor.offerings.median_load
    is_initial_request = "load" not in query
    if "suggest" in query:
        form = CreditLoadForm(query)
    else:
        form = CreditLoadForm(initial={"load": query.get("load", default_load)})
    is_suggestion = is_initial_request or form.is_valid()
    errors: list[str] = []
    if is_suggestion:
        selected_codes = counsellor.suggest(progress, form.cleaned_data["load"] if form.is_valid() else default_load)
    else:
        entered_codes = [*query.getlist("course"), query.get("add", "").strip()]
        selected_codes, errors = _resolve_course_codes(counsellor, entered_codes)
    candidate_codes = counsellor.list_candidate_courses(progress)
    advice = counsellor.advise(progress, selected_codes, candidate_codes, wrong_pass_cost)
    course_groups = _group_advice_rows(progress, advice, candidate_codes)
    return TermPlan(advice, course_groups, form, default_load, is_suggestion, errors)


def _resolve_course_codes(counsellor: Counsellor, entered_codes: list[str]) -> tuple[list[str], list[str]]:
    """Return the resolved codes of the known courses in `entered_codes`, and error messages for the unknown ones."""
    entered_codes = [code for code in entered_codes if code]
    try:
        return counsellor.resolve_course_codes(entered_codes), []
    except InputError as error:
        known_codes = [code for code in entered_codes if code not in error.message.params["courses"]]
        return counsellor.resolve_course_codes(known_codes), [format_message(error.message)]


def _group_advice_rows(
    progress: StudentProgress, advice: Advice, candidate_codes: list[str]
) -> list[tuple[str, list[CourseAdviceRow]]]:
    """Group the rows by heading. Candidates keep the order of `candidate_codes`, whichever of them are selected."""
    rows_by_code = {course.course: CourseAdviceRow(course, False) for course in advice.alternative_courses}
    rows_by_code |= {course.course: CourseAdviceRow(course, True) for course in advice.courses}
    rows_by_heading: dict[str, list[CourseAdviceRow]] = {}
    for code in dict.fromkeys([*candidate_codes, *rows_by_code]):
        heading = _format_group_heading(progress, code) if code in candidate_codes else _("Added by you")
        rows_by_heading.setdefault(heading, []).append(rows_by_code[code])
    return list(rows_by_heading.items())


def _format_group_heading(progress: StudentProgress, course_code: str) -> str:
    if course_code in progress.plan_courses:
        return _("Semester %(number)s of the plan") % {"number": progress.plan_courses[course_code].semester}
    return _("Not yet passed") if course_code in progress.courses_to_retake else _("Often taken at this point")
