"""Predict a student's results and suggest courses, from a transcript and a trained model."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from engine.advising.advice import (
    DEFAULT_WRONG_PASS_COST,
    Advice,
    AdviceReason,
    CourseAdvice,
    Outlook,
    compute_pass_threshold,
)
from engine.advising.course_statistics import CourseStatistics, compute_expected_grades
from engine.advising.features import EnrolmentBatch, FeatureColumns, compute_enrolment_features
from engine.advising.learning import PassModel
from engine.advising.offerings import CourseOfferings
from engine.advising.reasons import build_advice_reasons, build_course_warnings, explain_course_failure_rate
from engine.advising.student_progress import StudentProgress
from engine.advising.table import build_feature_frame
from engine.advising.transcript import Transcript
from engine.messages import InputError, build_message
from engine.records import normalize_code

# The knapsack needs integer weights, so credits are rounded up to tenths.
_KNAPSACK_UNITS_PER_CREDIT = 10

# The maximum number of candidate courses from outside the plan, with and without a plan.
_MAX_EXTRA_COURSES_WITH_PLAN = 8
_MAX_COURSES_WITHOUT_PLAN = 24

# A course's bonus utility for each pending credit that requires it.
_DEPENDANT_CREDIT_WEIGHT = 0.25
# The fraction of its base utility that a course gains for each semester before `max_suggested_semester`.
_URGENCY_WEIGHT = 0.25
# The utility of an elective credit, relative to a required one.
_ELECTIVE_WEIGHT = 0.5


class Counsellor:
    """Gives course advice for the term after a transcript's last complete one.

    Parameters
    ----------
    transcript : Transcript
        The programme's course results, from `transcript_of`.
    model : PassModel
        The trained model, from `train`.

    Attributes
    ----------
    catalog : CourseCatalog
        The transcript's courses, plans and terms.
    course_statistics : CourseStatistics
        Per-course statistics at the start of the term advised on.
    offerings : CourseOfferings
        Recent enrolment patterns.
    """

    def __init__(self, transcript: Transcript, model: PassModel) -> None:
        self.transcript, self.catalog, self.model = transcript, transcript.catalog, model
        self.course_statistics = CourseStatistics(self.catalog, transcript.rows, self.catalog.next_term)
        self.offerings = CourseOfferings(transcript, self.course_statistics.credits)

    def position(self, student: str | None) -> StudentProgress:
        """Return a student's progress through the curriculum.

        Parameters
        ----------
        student : str or None
            The student's id, or None for a new student.

        Returns
        -------
        StudentProgress
            The first argument of `advise` and `suggest`.

        Raises
        ------
        InputError
            If `student` is not on record. It is not treated as a new student, because the id may be mistyped.
        """
        if student is None:
            return StudentProgress(self.transcript, -1)
        if (student_index := self.transcript.find_student(student)) is None:
            raise InputError("advising.unknown_student")
        return StudentProgress(self.transcript, student_index)

    def resolve_course_codes(self, courses: Sequence[str]) -> list[str]:
        """Return the distinct current codes of `courses`, given as current codes, old codes or full names.

        Raise `InputError` if any of them is unknown.
        """
        matched_codes = [
            code if code in self.catalog.index_by_code else self._code_by_spelling.get(normalize_code(code))
            for code in courses
        ]
        unknown_courses = [input_text for input_text, code in zip(courses, matched_codes, strict=True) if code is None]
        if unknown_courses:
            raise InputError("advising.unknown_courses", courses=unknown_courses)
        return list(dict.fromkeys(self.catalog.curriculum.resolve_current_code(code) for code in matched_codes if code))

    @cached_property
    def _code_by_spelling(self) -> dict[str, str]:
        """Course codes by normalized code, title and unambiguous name."""
        curriculum, course_codes = self.catalog.curriculum, self.catalog.course_codes
        codes_by_name: dict[str, set[str]] = {}
        for code, name in curriculum.course_names.items():
            codes_by_name.setdefault(normalize_code(name), set()).add(curriculum.resolve_current_code(code))
        code_by_unique_name = {name: min(codes) for name, codes in codes_by_name.items() if len(codes) == 1}
        return code_by_unique_name | {
            normalize_code(spelling): code
            for code in course_codes
            for spelling in (curriculum.format_course_title(code), code)
        }

    def list_candidate_courses(self, student_progress: StudentProgress) -> list[str]:
        """Return the plan's pending courses, then other failed courses, then common successors of the latest ones."""
        next_course_shares = self.offerings.compute_next_course_shares(student_progress.last_term_course_indices)
        course_codes = self.catalog.course_codes
        popular_indices = np.argsort(-next_course_shares, kind="stable")[: np.count_nonzero(next_course_shares)]
        popular_courses = (course_codes[course_index] for course_index in popular_indices)
        excluded_courses = (
            student_progress.plan_courses.keys() | self._retired_courses | student_progress.presumed_passed_courses
        )
        extra_courses = [
            code
            for code in dict.fromkeys([*sorted(student_progress.courses_to_retake), *popular_courses])
            if code not in excluded_courses and not student_progress.is_passed_or_in_progress(code)
        ]
        max_extra_count = _MAX_EXTRA_COURSES_WITH_PLAN if student_progress.plan_courses else _MAX_COURSES_WITHOUT_PLAN
        return student_progress.pending_courses + extra_courses[:max_extra_count]

    @cached_property
    def _retired_courses(self) -> set[str]:
        return self.catalog.find_retired_courses(self.catalog.next_term)

    def advise(
        self,
        student_progress: StudentProgress,
        courses: Sequence[str],
        alternative_courses: Sequence[str] = (),
        cost: float = DEFAULT_WRONG_PASS_COST,
    ) -> Advice:
        """Predict a student's result in each of a set of courses.

        Parameters
        ----------
        student_progress : StudentProgress
            The result of `position`.
        courses : sequence of str
            The codes or names of the courses to be taken together.
        alternative_courses : sequence of str, default=()
            The current codes of other courses, each predicted as if it alone were added to `courses`.
        cost : float, default=2
            The cost of a wrong "will pass", relative to a false warning. It affects outlooks, not probabilities.

        Returns
        -------
        Advice
            Each course's pass probability, expected grade, reasons and warnings.

        Raises
        ------
        InputError
            If an entry of `courses` is unknown.
        """
        selected_codes = self.resolve_course_codes(courses)
        codes = [*selected_codes, *(code for code in alternative_courses if code not in selected_codes)]
        term_label = self.catalog.format_term(self.catalog.next_term)
        if not codes:
            return Advice(term_label, [], [])
        course_indices = self._to_course_indices(codes)
        credits = self.course_statistics.credits[course_indices]
        loads = credits[: len(selected_codes)].sum() + credits * (np.arange(len(codes)) >= len(selected_codes))
        columns, pass_probabilities = self._predict_enrolments(student_progress, course_indices, loads)
        student_based_grades = self.course_statistics.predict_student_based_grades(
            student_progress.rows, np.full(len(codes), student_progress.student_index), course_indices
        )
        expected_grades = compute_expected_grades(
            self.course_statistics, (columns["expected_grade"] + student_based_grades) / 2, pass_probabilities
        )
        columns |= {"chance": pass_probabilities, "grade": expected_grades}
        course_advice = [
            self._build_course_advice(
                student_progress,
                code,
                {name: float(column[row_index]) for name, column in columns.items()},
                cost,
                include_reasons=row_index < len(selected_codes),
            )
            for row_index, code in enumerate(codes)
        ]
        return Advice(term_label, course_advice[: len(selected_codes)], course_advice[len(selected_codes) :])

    def suggest(self, student_progress: StudentProgress, load: float) -> list[str]:
        """Return the set of courses with the highest utility within a credit limit.

        A course's utility is its expected credits, plus bonuses for being early in the plan and for being a
        prerequisite of pending courses.

        Parameters
        ----------
        student_progress : StudentProgress
            The result of `position`.
        load : float
            The maximum total credits.

        Returns
        -------
        list of str
            The course codes. Empty if no eligible course fits.
        """
        codes = [
            code for code in self.list_candidate_courses(student_progress) if self._can_suggest(student_progress, code)
        ]
        if not codes:
            return []
        course_indices = self._to_course_indices(codes)
        credits = self.course_statistics.credits[course_indices]
        _, pass_probabilities = self._predict_enrolments(student_progress, course_indices, np.full(len(codes), load))
        utilities = self._compute_course_utilities(student_progress, codes, pass_probabilities)
        return [codes[item_index] for item_index in solve_knapsack(utilities, credits, load)]

    def _can_suggest(self, student_progress: StudentProgress, code: str) -> bool:
        plan_course = student_progress.plan_courses.get(code)
        if plan_course and plan_course.semester > student_progress.max_suggested_semester:
            return False
        if self.offerings.is_out_of_season[self.catalog.index_by_code[code]]:
            return False
        unmet_prerequisites = student_progress.find_unmet_prerequisites(code)
        return (
            not unmet_prerequisites.missing
            and set(unmet_prerequisites.unknown) <= student_progress.presumed_passed_courses
        )

    def _compute_course_utilities(
        self, student_progress: StudentProgress, codes: list[str], pass_probabilities: np.ndarray
    ) -> np.ndarray:
        """Return the utility of each of `codes`, in credits. It is positive even for a course without credits."""
        course_indices = self._to_course_indices(codes)
        pending_courses = set(student_progress.pending_courses)
        all_course_shares = self.offerings.compute_next_course_shares(student_progress.last_term_course_indices)
        next_course_shares = all_course_shares[course_indices]
        base_utilities, bonuses = [], []
        for code, credits, share in zip(
            codes, self.course_statistics.credits[course_indices], next_course_shares, strict=True
        ):
            if plan_course := student_progress.plan_courses.get(code):
                relevance = 1 if plan_course.is_required else _ELECTIVE_WEIGHT
                urgency = student_progress.max_suggested_semester - plan_course.semester
            else:
                relevance = _ELECTIVE_WEIGHT * (1 if code in student_progress.courses_to_retake else share)
                urgency = 0
            dependants = self.catalog.dependants_by_course.get(code, [])
            pending_dependants = [dependant for dependant in dependants if dependant in pending_courses]
            dependant_indices = self._to_course_indices(pending_dependants)
            base_utilities.append(relevance * credits)
            bonuses.append(
                _URGENCY_WEIGHT * urgency * base_utilities[-1]
                + _DEPENDANT_CREDIT_WEIGHT * self.course_statistics.credits[dependant_indices].sum()
            )
        # The bonus is scaled by at least 0.5, because postponing a hard prerequisite does not make it easier.
        return pass_probabilities * base_utilities + np.maximum(pass_probabilities, 0.5) * bonuses + 1e-6

    def _to_course_indices(self, codes: Sequence[str]) -> np.ndarray:
        return np.array([self.catalog.index_by_code[code] for code in codes], dtype=int)

    def _predict_enrolments(
        self, student_progress: StudentProgress, course_indices: np.ndarray, loads: np.ndarray
    ) -> tuple[FeatureColumns, np.ndarray]:
        """Return the features and pass probabilities for each pair in `course_indices` and `loads`."""
        student_indices = np.full(len(course_indices), student_progress.student_index)
        programme_indices = np.full(len(course_indices), student_progress.programme_index)
        enrolments = EnrolmentBatch(student_indices, course_indices, loads, programme_indices)
        columns = compute_enrolment_features(self.course_statistics, student_progress.rows, enrolments)
        if not student_progress.rows.is_attempted.any():
            # The training data has no student without a history, so fall back to the course's pass rate.
            return columns, 1 - self.course_statistics.failure_rates[course_indices]
        features = build_feature_frame(self.catalog, course_indices, columns)
        return columns, self.model.predict_pass_probabilities(features)

    def _build_course_advice(
        self,
        student_progress: StudentProgress,
        code: str,
        feature_values: dict[str, float],
        cost: float,
        include_reasons: bool,
    ) -> CourseAdvice:
        course_statistics = self.course_statistics
        course_index = self.catalog.index_by_code[code]
        pass_probability = feature_values["chance"]
        has_history = student_progress.rows.is_attempted.any()
        unmet_prerequisites = student_progress.find_unmet_prerequisites(code)
        outlook = (
            _classify_outlook(pass_probability, cost)
            if has_history and course_statistics.has_enough_attempts(course_index)
            else Outlook.INSUFFICIENT_DATA
        )
        should_show_grade = course_statistics.is_graded[course_index] and outlook != Outlook.INSUFFICIENT_DATA
        reasons = []
        if include_reasons and has_history:
            reasons = build_advice_reasons(
                course_statistics, student_progress, course_index, feature_values, self.offerings.median_load
            )
        elif include_reasons:
            reasons = [
                AdviceReason("neutral", build_message("advising.reason.no_history")),
                explain_course_failure_rate(course_statistics, course_index),
            ]
        return CourseAdvice(
            course=code,
            name=self.catalog.get_course_name(code),
            credits=feature_values["credits"],
            chance=pass_probability,
            outlook=outlook,
            expected_grade=feature_values["grade"] if should_show_grade else None,
            reasons=reasons,
            warnings=build_course_warnings(student_progress, code, unmet_prerequisites),
            is_ready=not unmet_prerequisites.missing,
        )


def _classify_outlook(pass_probability: float, cost: float) -> Outlook:
    if pass_probability >= compute_pass_threshold(cost):
        return Outlook.LIKELY
    return Outlook.UNCERTAIN if pass_probability >= 0.5 else Outlook.DIFFICULT


def solve_knapsack(values: np.ndarray, credits: np.ndarray, max_credits: float) -> list[int]:
    """Return the ascending indices of the items that maximize total `values` within `max_credits` (0/1 knapsack)."""
    weights = np.ceil(credits * _KNAPSACK_UNITS_PER_CREDIT - 1e-6).astype(int)
    capacity = int(min(max_credits * _KNAPSACK_UNITS_PER_CREDIT + 1e-6, weights.sum()))
    best_values = np.zeros(capacity + 1)
    is_taken = np.zeros((len(weights), capacity + 1), dtype=bool)
    for item_index in np.flatnonzero(weights <= capacity).tolist():
        weight = weights[item_index]
        values_with_item = best_values[: capacity + 1 - weight] + values[item_index]
        is_taken[item_index, weight:] = values_with_item > best_values[weight:]
        best_values[weight:] = np.maximum(best_values[weight:], values_with_item)
    selected_indices = []
    for item_index in reversed(range(len(weights))):
        if is_taken[item_index, capacity]:
            selected_indices.append(item_index)
            capacity -= weights[item_index]
    return selected_indices[::-1]
