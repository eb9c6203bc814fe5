"""The catalogue of a programme's courses, plans and terms."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

from engine.core import Key
from engine.messages import Message
from engine.records import Curriculum, PlanCourse, StudyPlan


@dataclass(frozen=True)
class CourseCatalog:
    """A programme's courses, plans and terms. It contains no student data.

    Attributes
    ----------
    course_codes, programmes : list of str
        The values to which course indices and programme indices refer.
    first_term : int
        The term at index 0 of `term_labels` and `term_years`.
    last_term : int
        The last term whose results are complete.
    next_term : int
        The term to advise on.
    notes : list of Message
        The problems found in the curriculum, such as prerequisite cycles.
    points_by_letter : dict of str to float
        The numeric value of each letter grade.
    """

    course_codes: Annotated[list[str], Key("courses")]
    programmes: Annotated[list[str], Key("programmes")]
    curriculum: Annotated[Curriculum, Key("curriculum")]
    pass_mark: Annotated[float | None, Key("pass_mark")]
    first_term: Annotated[int, Key("first_term")]
    last_term: Annotated[int, Key("last_term")]
    next_term: Annotated[int, Key("next_term")]
    term_labels: Annotated[list[str], Key("term_labels")]
    term_years: Annotated[list[int], Key("years")]
    terms_per_year: Annotated[int, Key("terms_per_year")]
    notes: Annotated[list[Message], Key("notes")]
    points_by_letter: Annotated[dict[str, float], Key("letters")] = field(default_factory=dict)
    format: Annotated[int, Key("format")] = 1

    def format_term(self, term: int) -> str:
        return self.term_labels[term - self.first_term]

    def get_course_name(self, code: str) -> str:
        return self.curriculum.course_names.get(code, code)

    @cached_property
    def index_by_code(self) -> dict[str, int]:
        return {code: course_index for course_index, code in enumerate(self.course_codes)}

    def find_plan_in_force(self, term: int, programme_index: int = -1) -> StudyPlan | None:
        """Return the plan that applies in `term`, or None. A `programme_index` of -1 means an unknown programme."""
        return self.curriculum.find_plan_in_force(
            term, self.programmes[programme_index] if programme_index >= 0 else None
        )

    def index_plan_courses(self, plan: StudyPlan | None) -> dict[str, PlanCourse]:
        """Return the courses of `plan` by current code, in order of semester."""
        plan_courses = sorted(plan.courses if plan else [], key=lambda plan_course: plan_course.semester)
        recoded_courses = [
            replace(plan_course, course=self._current_code_by_code[plan_course.course]) for plan_course in plan_courses
        ]
        return {
            plan_course.course: plan_course
            for plan_course in recoded_courses
            if plan_course.course in self.index_by_code
        }

    def find_retired_courses(self, term: int) -> set[str]:
        """Return the codes of courses in superseded plans that have no equivalent in a plan in force in `term`.

        An elective that is in no plan is not retired.
        """
        started_plans = [plan for plan in self.curriculum.plans if plan.valid_from is None or plan.valid_from <= term]
        plans_in_force = {plan.programme: plan for plan in started_plans}.values()
        active_codes = {code for plan in plans_in_force for code in self.index_plan_courses(plan)}
        return {code for plan in started_plans for code in self.index_plan_courses(plan)} - active_codes

    @cached_property
    def prerequisite_depths(self) -> dict[str, dict[str, int]]:
        """For each course, its direct and indirect prerequisites and their depths. A direct one has depth 1."""
        return {code: self.curriculum.compute_prerequisite_depths(code) for code in self.curriculum.prerequisites}

    @cached_property
    def dependants_by_course(self) -> dict[str, list[str]]:
        """For each course, the courses that require it directly or indirectly."""
        dependants: dict[str, list[str]] = {}
        for code, prerequisites in self.prerequisite_depths.items():
            for prerequisite in prerequisites:
                dependants.setdefault(prerequisite, []).append(code)
        return dependants

    @cached_property
    def _current_code_by_code(self) -> dict[str, str]:
        plans = self.curriculum.plans
        return {
            plan_course.course: self.curriculum.resolve_current_code(plan_course.course)
            for plan in plans
            for plan_course in plan.courses
        }
