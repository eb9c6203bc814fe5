"""Find the term in which each student passed each plan year and graduated.

Depending on the exports, a milestone is defined by degree records, required courses, a final course or credits.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from engine.messages import InputError, Message, build_message
from engine.records.calendar import NEVER, compute_earliest_terms, compute_latest_terms
from engine.records.curriculum import Curriculum, StudyPlan
from engine.records.entry import StudentEntries
from engine.records.gaps import MIN_RELIABLE_STUDENT_COUNT
from engine.records.plan_inference import (
    infer_plan_terms_from_exits,
    infer_plan_terms_from_graduates,
    propose_plan,
    propose_year_credits,
)
from engine.records.schema import Records
from engine.records.sources import CodeIndex

# A course was not offered to a set of cohorts if at least this many of their students reached its term, and less than
# this share of them took it or finished without it.
MIN_PERSISTING_STUDENT_COUNT = 10
MAX_UNOFFERED_COURSE_SHARE = 0.1


@dataclass(frozen=True)
class Milestone:
    """The relative term in which each student reached a milestone, or `NEVER`.

    `definition` describes the criterion. The other fields are those of `PlanCompletion`, if a plan is the criterion.
    """

    relative_terms: np.ndarray
    definition: Message
    plan_mismatch_mask: np.ndarray | None = None
    untaken_courses: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PlanCompletion:
    """When each student had passed a set of required courses.

    `completion_terms` is absolute, or `NEVER`. `plan_mismatch_mask` marks the students whose cohort followed some other
    plan, and `untaken_courses` lists the required courses that were not offered to them.
    """

    completion_terms: np.ndarray
    plan_mismatch_mask: np.ndarray
    untaken_courses: list[str]


class MilestoneFinder:
    """Selects the criterion for each milestone from the available data, and applies it.

    `observed_terms` gives the number of relative terms that the records cover for each student.
    """

    def __init__(self, records: Records, student_entries: StudentEntries, observed_terms: np.ndarray) -> None:
        self.records = records
        self.student_entries = student_entries
        self.observed_terms = observed_terms
        self.mapping = records.mapping
        numeric_settings = (self.mapping.plan_terms, self.mapping.year_credits, self.mapping.total_credits)
        if not all(setting is None or setting > 0 for setting in numeric_settings):
            raise InputError("records.not_positive")
        self.terms_per_year = records.calendar.terms_per_year
        # Without grades or a pass mark no course is passed, and a plan would label every student as not finished.
        has_passes = bool(records.results["passed"].any())
        supplied_plans = records.curriculum.plans if has_passes else []
        self.proposed_plan: StudyPlan | None = (
            propose_plan(records, student_entries) if has_passes and not supplied_plans else None
        )
        self.plans = supplied_plans or ([self.proposed_plan] if self.proposed_plan else [])
        self.plan_progress = PlanProgress(records, student_entries, self.plans) if has_passes else None
        self.year_credits = self.mapping.year_credits or self._infer_year_credits()

    def find_milestone(self, plan_year: int | None) -> Milestone:
        """Return the milestone of passing `plan_year`, or of graduating if it is None.

        Raise `InputError` if the exports lack the data to determine it.
        """
        return self._compute_year_milestone(plan_year) if plan_year else self._compute_graduation_milestone()

    def compute_plan_lengths(self, graduation: Milestone | None) -> tuple[np.ndarray, bool]:
        """Return each student's nominal programme length in terms, and whether it was inferred from the records."""
        student_count, plans = len(self.observed_terms), self.records.curriculum.plans
        if self.mapping.plan_terms:
            return np.full(student_count, self.mapping.plan_terms), False
        if plans and self.plan_progress:
            return self.plan_progress.get_plan_lengths(), False
        if plans:
            return np.full(student_count, plans[-1].term_count), False
        return np.full(student_count, self._infer_plan_length(graduation)), True

    def _infer_plan_length(self, graduation: Milestone | None) -> int:
        plan_length = (
            infer_plan_terms_from_graduates(self.student_entries, graduation.relative_terms) if graduation else None
        )
        if not plan_length:
            return infer_plan_terms_from_exits(self.student_entries, self.observed_terms, self.terms_per_year)
        # If few finish on time or degrees are awarded late, a proposed plan of similar length is more accurate.
        if (
            self.proposed_plan
            and plan_length <= 1.5 * self.proposed_plan.term_count
            and self._has_enough_required_credits(self.proposed_plan, None)
        ):
            return min(plan_length, self.proposed_plan.term_count)
        return plan_length

    def _infer_year_credits(self) -> float | None:
        if plans := self.records.curriculum.plans:
            required_credits = sum(course.credits or 0 for course in plans[-1].courses if course.is_required)
            if required_credits:
                return required_credits * self.terms_per_year / plans[-1].term_count
        return propose_year_credits(self.student_entries, self.terms_per_year)

    def _compute_graduation_milestone(self) -> Milestone:
        """Use the first available criterion: degree records, the final course, total credits or the plan."""
        if self.records.degrees is not None:
            return Milestone(
                self._to_relative_terms(self.student_entries.degree_terms), build_message("records.by_degree")
            )
        if self.mapping.final_course and self.plan_progress:
            course = CodeIndex([self.records.results["course"].cat.categories]).find_spelling(self.mapping.final_course)
            if course is None:
                raise InputError("records.unknown_final_course", course=self.mapping.final_course)
            return Milestone(
                self._to_relative_terms(self.plan_progress.find_first_pass_terms(course)),
                build_message("records.by_course", course=course),
            )
        if self.mapping.total_credits:
            return self._compute_credit_milestone(self.mapping.total_credits, "records.by_credits")
        if self.plans and (self.mapping.plan_terms or 0) < self.plans[-1].term_count + self.terms_per_year:
            plan_milestone = self._compute_plan_milestone(None)
            if not self.proposed_plan or self._is_plan_whole_programme(plan_milestone.relative_terms):
                return plan_milestone
        raise InputError("records.needs_degrees")

    def _is_plan_whole_programme(self, terms_to_completion: np.ndarray) -> bool:
        """Return True if the proposed plan covers the whole programme.

        Over 80% of those who complete it must stop enrolling within a year, and over 60% of the former students who
        stayed for its full length must have completed it.
        """
        assert self.plan_progress and self.proposed_plan
        last_relative_terms = self.plan_progress.last_relative_terms
        is_included = self.student_entries.exclusion_reasons == ""
        is_observed_after_completion = is_included & (
            self.observed_terms >= np.minimum(terms_to_completion, NEVER // 2) + self.terms_per_year
        )
        has_reached_plan_end = (
            is_included
            & (last_relative_terms >= self.proposed_plan.term_count)
            & (self.observed_terms >= last_relative_terms + self.terms_per_year)
        )
        if is_observed_after_completion.sum() < MIN_RELIABLE_STUDENT_COUNT / 4 or not has_reached_plan_end.any():
            return False
        has_left_within_year = last_relative_terms < terms_to_completion + self.terms_per_year
        exit_rate = has_left_within_year[is_observed_after_completion].mean()
        completion_rate = (terms_to_completion[has_reached_plan_end] < NEVER).mean()
        return exit_rate > 0.8 and completion_rate > 0.6

    def _compute_year_milestone(self, year: int) -> Milestone:
        """Use the plan's required courses if they define `year`, and otherwise `year` times `year_credits`."""
        plan_year_count = max(
            (course.year for plan in self.plans for course in plan.courses if course.is_required), default=0
        )
        if plan_year_count >= year and (
            not self.proposed_plan
            or (not self.mapping.year_credits and self._has_enough_required_credits(self.proposed_plan, year))
        ):
            return self._compute_plan_milestone(year)
        if 0 < plan_year_count < year and (
            not self.proposed_plan or self._is_plan_whole_programme(self._compute_plan_milestone(None).relative_terms)
        ):
            raise InputError("records.plan_too_short", year=year, years=plan_year_count)
        if not self.year_credits:
            raise InputError("records.needs_courses_or_credits")
        message_code = "records.by_credits" if self.mapping.year_credits else "records.by_proposed_credits"
        return self._compute_credit_milestone(year * self.year_credits, message_code)

    def _has_enough_required_credits(self, proposed_plan: StudyPlan, year_count: int | None) -> bool:
        """Return True if required courses give at least half the credits of `year_count` years (None for all).

        If most courses are electives, the few required ones do not define a year.
        """
        required_courses = set(proposed_plan.list_required_courses(year_count))
        required_credits = sum(
            course.credits or 0 for course in proposed_plan.courses if course.course in required_courses
        )
        return (
            required_credits
            >= (year_count or proposed_plan.term_count / self.terms_per_year) * (self.year_credits or 0) / 2
        )

    def _compute_plan_milestone(self, up_to_year: int | None) -> Milestone:
        assert self.plan_progress
        completion = self.plan_progress.compute_completion(up_to_year)
        message_code = "records.by_proposed_plan" if self.proposed_plan else "records.by_plan"
        definition = build_message(message_code, courses=len(self.plans[-1].list_required_courses(up_to_year)))
        return Milestone(
            self._to_relative_terms(completion.completion_terms),
            definition,
            completion.plan_mismatch_mask,
            completion.untaken_courses,
        )

    def _compute_credit_milestone(self, required_credits: float, message_code: str) -> Milestone:
        if not (self.student_entries.results["credits_earned"] > 0).any():
            raise InputError("records.needs_courses_or_credits")
        results = self.student_entries.results
        if self.records.has_courses:
            # A course that is passed twice earns its credits once.
            results = results[results["credits_earned"] > 0].drop_duplicates(["student", "course_taken"])
        results_past_threshold = results[
            results["credits_earned"].fillna(0).groupby(results["student"]).cumsum() >= required_credits - 1e-9
        ]
        terms = compute_earliest_terms(
            results_past_threshold["student"], results_past_threshold["term"], len(self.observed_terms)
        )
        return Milestone(
            self._to_relative_terms(terms), build_message(message_code, credits=round(required_credits, 2))
        )

    def _to_relative_terms(self, terms: np.ndarray) -> np.ndarray:
        """Convert each student's absolute term to a relative term of at least 1. `NEVER` is preserved."""
        return np.where(terms < NEVER, np.maximum(terms - self.student_entries.entry_terms + 1, 1), NEVER)


class PlanProgress:
    """Matches the students' results to the required courses of `plans`, including equivalent courses."""

    def __init__(self, records: Records, student_entries: StudentEntries, plans: list[StudyPlan]) -> None:
        self.curriculum: Curriculum = replace(records.curriculum, plans=plans)
        self.student_entries = student_entries
        self.terms_per_year = records.calendar.terms_per_year
        self.student_count = len(student_entries.entry_terms)
        self.results = student_entries.results[["student", "term", "course_taken", "passed"]]
        self.last_relative_terms = compute_latest_terms(
            student_entries.results["student"], student_entries.results["relative_term"], self.student_count
        )
        self.entry_plan_indices = self._assign_entry_plans()

    def get_plan_lengths(self) -> np.ndarray:
        """Return the term count of the plan that was in force at each student's entry."""
        return np.array([plan.term_count for plan in self.curriculum.plans])[self.entry_plan_indices]

    def compute_completion(self, up_to_year: int | None) -> PlanCompletion:
        """Return the completion of plan years 1 to `up_to_year`, or of the whole plan if it is None.

        A student who switched to a later plan may complete either plan.
        """
        plans = self.curriculum.plans
        courses_by_plan = [plan.list_required_courses(up_to_year) for plan in plans]
        results_by_plan = [self._select_course_results(courses) for courses in courses_by_plan]

        completion_terms = np.full(self.student_count, NEVER)
        for plan_index, plan in enumerate(plans):
            pass_terms = self._compute_completion_terms(results_by_plan[plan_index], len(courses_by_plan[plan_index]))
            has_switched = self._find_plan_switchers(plan_index) & (pass_terms >= (plan.valid_from or 0))
            is_plan_applicable = (self.entry_plan_indices == plan_index) | has_switched
            completion_terms = np.minimum(completion_terms, np.where(is_plan_applicable, pass_terms, NEVER))

        plan_mismatch_mask, untaken_courses = np.zeros(self.student_count, dtype=bool), []
        for plan_index, plan in enumerate(plans):
            semester_by_course = {course.course: course.semester for course in plan.courses}
            course_indices, students, terms = (
                results_by_plan[plan_index][["course_index", "student", "term"]].to_numpy().T
            )
            for course_index, code in enumerate(courses_by_plan[plan_index]):
                attempts = students[course_indices == course_index], terms[course_indices == course_index]
                unoffered_mask = self._find_cohorts_without_offering(
                    attempts, semester_by_course[code], self.entry_plan_indices == plan_index, completion_terms
                )
                plan_mismatch_mask |= unoffered_mask
                if unoffered_mask.any():
                    untaken_courses.append(code)
        return PlanCompletion(completion_terms, plan_mismatch_mask, list(dict.fromkeys(untaken_courses)))

    def find_first_pass_terms(self, course: str) -> np.ndarray:
        """Return the absolute term in which each student first passed `course` or an equivalent, or `NEVER`."""
        course_results = self._select_course_results([course])
        return (
            course_results[course_results["passed"]]
            .groupby("student")["term"]
            .min()
            .reindex(range(self.student_count), fill_value=NEVER)
            .to_numpy()
        )

    def _compute_completion_terms(self, course_results: pd.DataFrame, course_count: int) -> np.ndarray:
        """Return the term by which each student had passed all `course_count` courses, or `NEVER`."""
        first_pass_terms = course_results[course_results["passed"]].groupby(["student", "course_index"])["term"].min()
        pass_summary = first_pass_terms.groupby("student").agg(["max", "size"])
        last_pass_terms = pass_summary["max"][pass_summary["size"] == course_count]
        return last_pass_terms.reindex(range(self.student_count), fill_value=NEVER).to_numpy()

    def _find_plan_switchers(self, plan_index: int) -> np.ndarray:
        """Return a mask of the students who entered under an earlier plan and switched to plan `plan_index`.

        A student switched if they took a course that only the new plan has. All students of the earlier plan switched
        if the courses that the new plan dropped were discontinued before it took effect.
        """
        plans, has_switched = self.curriculum.plans, np.zeros(self.student_count, dtype=bool)
        new_plan = plans[plan_index]
        for old_plan_index, old_plan in enumerate(plans[:plan_index]):
            if old_plan.programme == new_plan.programme:
                exclusive_courses = (
                    self._list_courses_without_equivalent(new_plan, old_plan),
                    self._list_courses_without_equivalent(old_plan, new_plan),
                )
                if not any(exclusive_courses):
                    continue
                added_course_results, dropped_course_results = map(self._select_course_results, exclusive_courses)
                is_discontinued = len(dropped_course_results) > 0 and dropped_course_results["term"].max() < (
                    new_plan.valid_from or 0
                )
                has_taken_added_course = np.bincount(added_course_results["student"], minlength=self.student_count) > 0
                has_switched |= (self.entry_plan_indices == old_plan_index) & (has_taken_added_course | is_discontinued)
        return has_switched

    def _list_courses_without_equivalent(self, plan: StudyPlan, other_plan: StudyPlan) -> list[str]:
        """Return the required courses of `plan` that have no equivalent in `other_plan`."""
        other_plan_codes = {course.course for course in other_plan.courses}
        return [
            code
            for code in plan.list_required_courses()
            if not self.curriculum.find_equivalent_codes(code) & other_plan_codes
        ]

    def _assign_entry_plans(self) -> np.ndarray:
        """Return the index of the plan in force for each student's entry term and first programme."""
        first_programmes = self.student_entries.results.drop_duplicates("student").set_index("student")["programme"]
        group_keys = pd.DataFrame(
            {
                "entry": self.student_entries.entry_terms,
                "programme": first_programmes.reindex(range(self.student_count)).astype(object),
            }
        )
        plans, plan_indices = self.curriculum.plans, np.zeros(self.student_count, dtype=int)
        plan_programmes = {plan.programme for plan in plans}
        group_keys["programme"] = group_keys["programme"].where(group_keys["programme"].isin(plan_programmes), "")
        for (entry_term, programme), student_indices in (
            group_keys.fillna("").groupby(["entry", "programme"]).indices.items()
        ):
            plan = self.curriculum.find_plan_in_force(entry_term, programme or None)
            plan_indices[student_indices] = plans.index(plan) if plan else 0
        return plan_indices

    def _select_course_results(self, required_courses: list[str]) -> pd.DataFrame:
        """Return the results in `required_courses` or their equivalents; "course_index" indexes that list."""
        codes = self.results["course_taken"].cat.categories
        index_pairs = [
            (codes.get_loc(code), course_index)
            for course_index, course in enumerate(required_courses)
            for code in self.curriculum.find_equivalent_codes(course)
            if code in codes
        ]
        equivalence_table = pd.DataFrame(index_pairs, columns=["code", "course_index"], dtype=int)
        return self.results.assign(code=self.results["course_taken"].cat.codes).merge(equivalence_table, on="code")

    def _find_cohorts_without_offering(
        self,
        attempts: tuple[np.ndarray, np.ndarray],
        semester: int,
        is_on_plan: np.ndarray,
        completion_terms: np.ndarray,
    ) -> np.ndarray:
        """Return a mask of the students due to take a course before its first offering or after its last.

        `attempts` holds the student indices and terms of the course's results, and `semester` is its term in the plan.
        The mask is set only if enough of those students reached `semester` and almost none of them took the course or
        completed the plan without it.
        """
        due_terms, (students, terms) = self.student_entries.entry_terms + semester - 1, attempts
        has_taken_or_finished = (np.bincount(students, minlength=self.student_count) > 0) | (completion_terms < NEVER)
        unoffered_mask = np.zeros(self.student_count, dtype=bool)
        for terms_outside_offering in (terms.min(initial=NEVER) - due_terms, due_terms - terms.max(initial=-NEVER)):
            persisting_mask = (
                is_on_plan & (self.last_relative_terms >= semester) & (terms_outside_offering >= self.terms_per_year)
            )
            if (
                persisting_mask.sum() >= MIN_PERSISTING_STUDENT_COUNT
                and has_taken_or_finished[persisting_mask].mean() < MAX_UNOFFERED_COURSE_SHARE
            ):
                unoffered_mask |= is_on_plan & (terms_outside_offering > 0)
        return unoffered_mask
