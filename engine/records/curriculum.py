"""Study plans, course equivalences and prerequisites."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from engine.core import Key
from engine.records.mapping import PlanCourse

type CourseGraph = dict[str, list[str]]


@dataclass(frozen=True)
class StudyPlan:
    """One version of a programme's plan, with a nominal length of `term_count` regular terms.

    `valid_from` is the absolute term in which it took effect, or None if it has always applied. If `programme` is None,
    it applies to every programme.
    """

    courses: Annotated[list[PlanCourse], Key("courses")]
    term_count: Annotated[int, Key("terms")]
    programme: Annotated[str | None, Key("programme")] = None
    valid_from: Annotated[int | None, Key("valid_from")] = None

    def list_required_courses(self, up_to_year: int | None = None) -> list[str]:
        """Return the codes of the required courses of plan years 1 to `up_to_year`, or of all years if None."""
        return [
            plan_course.course
            for plan_course in self.courses
            if plan_course.is_required and plan_course.year <= (up_to_year or plan_course.year)
        ]


@dataclass(frozen=True)
class Curriculum:
    """A programme's plans, ordered from oldest to newest, and the relations between its courses.

    `successors` maps an old course code to the codes that replaced it. `prerequisites` maps a current code to its
    direct prerequisites.
    """

    plans: Annotated[list[StudyPlan], Key("plans")] = field(default_factory=list)
    successors: Annotated[CourseGraph, Key("successors")] = field(default_factory=dict)
    prerequisites: Annotated[CourseGraph, Key("prerequisites")] = field(default_factory=dict)
    course_names: Annotated[dict[str, str], Key("names")] = field(default_factory=dict)

    def find_plan_in_force(self, term: int, programme: str | None = None) -> StudyPlan | None:
        """Return the newest plan of `programme` that is valid in `term`.

        Return the oldest plan if none is valid yet, and None if no plan applies to `programme`.
        """
        plans = [plan for plan in self.plans if programme is None or plan.programme in (None, programme)]
        started_plans = [plan for plan in plans if plan.valid_from is None or plan.valid_from <= term]
        return started_plans[-1] if started_plans else next(iter(plans), None)

    def resolve_current_code(self, code: str) -> str:
        """Return the code at the end of the chain of equivalences that starts at `code`.

        All codes on a cycle resolve to the same one. Among several candidates, that of the newest plan is preferred.
        """
        reachable_codes = {code: 0} | _compute_graph_distances(self.successors, code)
        terminal_codes = [
            candidate
            for candidate in reachable_codes
            if all(
                candidate in _compute_graph_distances(self.successors, successor)
                for successor in _compute_graph_distances(self.successors, candidate)
            )
        ]
        return min(
            terminal_codes, key=lambda candidate: (-self._newest_plan_index_by_course.get(candidate, -1), candidate)
        )

    def find_equivalent_codes(self, code: str) -> set[str]:
        """Return `code` with its transitive predecessors and successors.

        Two courses that were merged into one are not equivalent to each other.
        """
        return {
            code,
            *_compute_graph_distances(self.successors, code),
            *_compute_graph_distances(self._predecessors, code),
        }

    def compute_prerequisite_depths(self, code: str) -> dict[str, int]:
        """Return the shortest distance from `code` to each transitive prerequisite; a direct one is at 1."""
        return _compute_graph_distances(self.prerequisites, self.resolve_current_code(code))

    def format_course_title(self, code: str) -> str:
        name = self.course_names.get(code, code)
        return code if name == code else f"{code} {name}"

    @cached_property
    def _predecessors(self) -> CourseGraph:
        predecessors: CourseGraph = {}
        for old_code, new_codes in self.successors.items():
            for new_code in new_codes:
                predecessors.setdefault(new_code, []).append(old_code)
        return predecessors

    @cached_property
    def _newest_plan_index_by_course(self) -> dict[str, int]:
        return {
            plan_course.course: plan_index for plan_index, plan in enumerate(self.plans) for plan_course in plan.courses
        }


def _compute_graph_distances(graph: CourseGraph, start_code: str) -> dict[str, int]:
    """Return the breadth-first distance of each code reachable from `start_code`.

    `start_code` itself is included only if it is on a cycle.
    """
    distances: dict[str, int] = {}
    frontier, distance = [start_code], 0
    while frontier:
        distance += 1
        frontier = list(
            dict.fromkeys(
                neighbour for code in frontier for neighbour in graph.get(code, []) if neighbour not in distances
            )
        )
        distances |= dict.fromkeys(frontier, distance)
    return distances
