"""Determine one student's progress through the curriculum."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

import numpy as np

from engine.advising.transcript import ResultRows, Transcript
from engine.records import CourseResult, PlanCourse


@dataclass(frozen=True)
class UnmetPrerequisites:
    """The direct prerequisites of a course that have no passing record.

    Those in `unknown` may have been passed before the export begins. Those in `missing` were not.
    """

    missing: list[str]
    in_progress: list[str]
    unknown: list[str]


class StudentProgress:
    """One student's passed, current and pending courses, as course codes.

    `student_index` is an index in `transcript.student_ids`, or -1 for a new student.
    """

    def __init__(self, transcript: Transcript, student_index: int) -> None:
        self._transcript, self.student_index = transcript, student_index
        self.catalog = catalog = transcript.catalog
        self.rows: ResultRows = transcript.rows.select_student(student_index)
        rows = self.rows
        self.programme_index = int(rows.programme[-1]) if len(rows) else -1
        self.plan_courses: dict[str, PlanCourse] = catalog.index_plan_courses(
            catalog.find_plan_in_force(catalog.next_term, self.programme_index)
        )
        self.passed_courses = self._collect_course_codes(rows.is_passed)
        # An ungraded course from before the last complete term is not in progress.
        self.courses_in_progress = self._collect_course_codes(
            rows.has_result(CourseResult.IN_PROGRESS) & (rows.term >= catalog.last_term)
        )
        self.courses_in_progress -= self.passed_courses
        self.recorded_courses = self._collect_course_codes(slice(None))
        self.courses_to_retake = (
            self._collect_course_codes(rows.is_failed) - self.passed_courses - self.courses_in_progress
        )

    @property
    def earned_credits(self) -> float:
        """The total credits of the passed courses. A course that was passed twice counts once."""
        passed_rows = self.rows.select_rows(self.rows.is_passed)
        return float(passed_rows.credits[np.unique(passed_rows.recorded_course, return_index=True)[1]].sum())

    @property
    def average_grade(self) -> float | None:
        """The credit-weighted mean grade of all attempts, or None if there is no grade."""
        graded_rows = self.rows.select_rows(self.rows.grade_weight > 0)
        return float(np.average(graded_rows.grade, weights=graded_rows.grade_weight)) if len(graded_rows) else None

    @cached_property
    def last_term_course_indices(self) -> np.ndarray:
        regular_rows = self.rows.select_rows(~self.rows.is_extra_term)
        return regular_rows.course[regular_rows.term == regular_rows.term.max(initial=0)]

    @cached_property
    def may_have_prior_studies(self) -> bool:
        """Whether the student may have taken courses that the export does not cover."""
        if self.student_index < 0 or self._transcript.is_new_entrant[self.student_index]:
            return False
        return (
            bool(self._transcript.may_have_prior_studies[self.student_index])
            or self._first_semester > self.catalog.terms_per_year
        )

    @cached_property
    def presumed_passed_courses(self) -> set[str]:
        """Unrecorded courses that precede the student's recorded ones, so were probably passed before the export."""
        if not self.may_have_prior_studies:
            return set()
        implied_prerequisites = {
            prerequisite
            for code in self.recorded_courses
            for prerequisite in self.catalog.prerequisite_depths.get(code, {})
        }
        earlier_semester_courses = {
            code for code, plan_course in self.plan_courses.items() if plan_course.semester < self._first_semester
        }
        return (implied_prerequisites | earlier_semester_courses) - self.recorded_courses

    @cached_property
    def pending_courses(self) -> list[str]:
        """The plan's courses that are not passed, presumed passed or in progress, in order of semester."""
        covered_courses = self.passed_courses | self.courses_in_progress | self.presumed_passed_courses
        return [code for code in self.plan_courses if code not in covered_courses]

    @cached_property
    def max_suggested_semester(self) -> int:
        """The latest semester of the plan from which courses are suggested."""
        first_pending_semester = min((self.plan_courses[code].semester for code in self.pending_courses), default=0)
        return max(self._compute_median_semester(self.last_term_course_indices) + 1, first_pending_semester) + 1

    def find_unmet_prerequisites(self, code: str) -> UnmetPrerequisites:
        unmet_prerequisites = UnmetPrerequisites([], [], [])
        for prerequisite in self.catalog.curriculum.prerequisites.get(code, []):
            if prerequisite in self.courses_in_progress:
                unmet_prerequisites.in_progress.append(prerequisite)
            elif self._is_result_unknown(prerequisite):
                unmet_prerequisites.unknown.append(prerequisite)
            elif prerequisite not in self.passed_courses:
                unmet_prerequisites.missing.append(prerequisite)
        return unmet_prerequisites

    def _is_result_unknown(self, code: str) -> bool:
        """Return True if course `code` has no record but may have been passed before the export.

        That is ruled out if one of its prerequisites is on record, unless the course is presumed passed.
        """
        if not self.may_have_prior_studies or code in self.recorded_courses:
            return False
        return (
            code in self.presumed_passed_courses
            or not self.recorded_courses & self.catalog.prerequisite_depths.get(code, {}).keys()
        )

    def is_passed_or_in_progress(self, code: str) -> bool:
        return code in self.passed_courses or code in self.courses_in_progress

    @cached_property
    def _first_semester(self) -> int:
        """The median plan semester of the courses in the student's first regular term on record, or 0."""
        regular_rows = self.rows.select_rows(~self.rows.is_extra_term & ~self.rows.has_result(CourseResult.VALIDATED))
        if not len(regular_rows):
            return 0
        return self._compute_median_semester(regular_rows.course[regular_rows.term == regular_rows.term[0]])

    def _compute_median_semester(self, course_indices: np.ndarray) -> int:
        codes = (self.catalog.course_codes[course_index] for course_index in course_indices)
        return median_low([self.plan_courses[code].semester for code in codes if code in self.plan_courses] or [0])

    def _collect_course_codes(self, indexer: np.ndarray | slice) -> set[str]:
        return {self.catalog.course_codes[course_index] for course_index in self.rows.course[indexer]}
