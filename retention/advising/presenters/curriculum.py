"""The curriculum map: its plan selector, bottleneck ranking and prerequisite graph."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from uuid import UUID

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from graphviz import Digraph

from engine.advising import CourseCatalog, CoursePerformance, CoursePerformanceTable
from engine.records import StudyPlan
from retention.core import colours
from retention.core.formatting import format_percent
from retention.core.graphs import build_digraph, escape_label_line, format_graph_label, wrap_label_text

MAX_LISTED_COURSE_COUNT = 150
MAX_MAP_NODE_COUNT = 150
HIGHLIGHTED_BOTTLENECK_COUNT = 5

# The thresholds divide failure rates into ranges, each with one fill colour.
FAILURE_RATE_THRESHOLDS = [0.1, 0.2, 0.3, 0.4]
FAILURE_RATE_COLOURS = ["#fff8f0", "#fee3c6", "#fdc48f", "#fba35c", "#f0803c"]
NO_DATA_COLOUR = "#eef1f5"


@dataclass(frozen=True)
class CurriculumCourse:
    """A course on the curriculum map.

    `semester` is None without a study plan, and `performance` is None if the results are missing or suppressed.
    `dependant_count` is the number of courses on the map that require this one, directly or indirectly.
    """

    code: str
    name: str
    url: str
    semester: int | None
    performance: CoursePerformance | None
    dependant_count: int

    @property
    def failure_rate(self) -> float:
        return self.performance.failure_rate if self.performance else 0


@dataclass(frozen=True)
class PlanChoice:
    """A study plan in the map's plan selector."""

    plan: StudyPlan
    name: str
    is_selected: bool


def build_plan_choices(catalog: CourseCatalog, requested_index: str) -> list[PlanChoice]:
    """Return a choice for each study plan.

    The selected plan is the one at `requested_index`, an unvalidated query parameter, or else the one in force next
    term.
    """
    plans = catalog.curriculum.plans
    plans_by_index = {str(plan_index): plan for plan_index, plan in enumerate(plans)}
    selected_plan = plans_by_index.get(requested_index) or catalog.find_plan_in_force(catalog.next_term)
    return [
        PlanChoice(plan, _format_plan_name(catalog, plan_index), plan is selected_plan)
        for plan_index, plan in enumerate(plans)
    ]


def _format_plan_name(catalog: CourseCatalog, plan_index: int) -> str:
    """Name a plan by its programme and validity period, which ends when that programme's next plan starts."""
    plan, *later_plans = catalog.curriculum.plans[plan_index:]
    replacement_term = next(
        (later_plan.valid_from for later_plan in later_plans if later_plan.programme == plan.programme), None
    )
    boundary_terms = {"first": plan.valid_from, "last": None if replacement_term is None else replacement_term - 1}
    labels = {boundary: catalog.format_term(term) for boundary, term in boundary_terms.items() if term is not None}
    if "last" in labels:
        template = _("Plan of %(first)s to %(last)s") if "first" in labels else _("Plan until %(last)s")
    else:
        template = _("Plan from %(first)s") if labels else _("Study plan")
    return f"{plan.programme}: {template % labels}" if plan.programme else template % labels


def _build_course_url(programme_id: UUID, course_code: str) -> str:
    return reverse("advising:course", args=[programme_id], query={"code": course_code})


def build_course_links(catalog: CourseCatalog, course_codes: list[str], programme_id: UUID) -> list[tuple[str, str]]:
    """Return a (title, URL) pair for each of `course_codes`."""
    return [
        (catalog.curriculum.format_course_title(code), _build_course_url(programme_id, code)) for code in course_codes
    ]


def list_curriculum_courses(
    catalog: CourseCatalog, plan: StudyPlan | None, performance_table: CoursePerformanceTable, programme_id: UUID
) -> list[CurriculumCourse]:
    """Return the courses of `plan`.

    If `plan` is None, return the courses in prerequisite relations, followed by those with the most attempts.
    """
    plan_courses = catalog.index_plan_courses(plan)
    performance_by_course = performance_table.performance_by_course
    codes_by_attempt_count = sorted(performance_by_course, key=lambda code: -performance_by_course[code].attempt_count)
    fallback_codes = [*catalog.dependants_by_course, *catalog.prerequisite_depths, *codes_by_attempt_count]
    codes = plan_courses or dict.fromkeys(fallback_codes[: 2 * MAX_LISTED_COURSE_COUNT])
    return [
        CurriculumCourse(
            code=code,
            name=catalog.get_course_name(code),
            url=_build_course_url(programme_id, code),
            semester=plan_courses[code].semester if plan_courses else None,
            performance=performance_by_course.get(code),
            dependant_count=sum(
                dependant_code in codes for dependant_code in catalog.dependants_by_course.get(code, [])
            ),
        )
        for code in codes
    ]


def rank_bottleneck_courses(courses: list[CurriculumCourse]) -> list[CurriculumCourse]:
    """Return the top `MAX_LISTED_COURSE_COUNT` courses by failure rate times dependant count, then by failure count."""

    def compute_sort_key(course: CurriculumCourse) -> tuple[float, float]:
        attempt_count = course.performance.attempt_count if course.performance else 0
        return course.failure_rate * course.dependant_count, course.failure_rate * attempt_count

    return sorted(courses, key=compute_sort_key, reverse=True)[:MAX_LISTED_COURSE_COUNT]


def describe_top_bottleneck(courses: list[CurriculumCourse]) -> str:
    """Return a sentence on the top-ranked bottleneck, or "" if no course has failures."""
    top_course = next(iter(rank_bottleneck_courses(courses)), None)
    if top_course is None or not top_course.failure_rate:
        return ""
    placeholders = {
        "course": top_course.name,
        "failure": format_percent(top_course.failure_rate),
        "count": top_course.dependant_count,
    }
    if not top_course.dependant_count:
        return _("%(course)s is the course with the most failures: %(failure)s of its enrolments.") % placeholders
    template = ngettext(
        "%(course)s is the tightest bottleneck: %(failure)s do not pass it, and it holds up %(count)s other course.",
        "%(course)s is the tightest bottleneck: %(failure)s do not pass it, and it holds up %(count)s other courses.",
        top_course.dependant_count,
    )
    return template % placeholders


def build_map_legend() -> list[tuple[str, str]]:
    """Return a (colour, label) pair for each range of failure rates, and one for courses without data."""
    range_labels = [
        f"{format_percent(low)} – {format_percent(high)}" for low, high in pairwise([0, *FAILURE_RATE_THRESHOLDS])
    ]
    return [
        *zip(FAILURE_RATE_COLOURS, [*range_labels, f"≥ {format_percent(FAILURE_RATE_THRESHOLDS[-1])}"], strict=True),
        (NO_DATA_COLOUR, _("No figures")),
    ]


def build_curriculum_graph(catalog: CourseCatalog, courses: list[CurriculumCourse]) -> Digraph | None:
    """Return the prerequisite graph, with a column per semester and nodes coloured by failure rate.

    Return None if none of `courses` has a semester, a prerequisite or a dependant.
    """
    visible_courses = [
        course
        for course in courses
        if course.semester or course.dependant_count or course.code in catalog.prerequisite_depths
    ]
    visible_courses = visible_courses[:MAX_MAP_NODE_COUNT]
    if not visible_courses:
        return None
    graph = build_digraph(rankdir="LR", nodesep="0.1", ranksep="0.32", newrank="true", nslimit="5")
    node_ids = {course.code: str(node_index) for node_index, course in enumerate(visible_courses)}
    bottlenecks = [
        course
        for course in rank_bottleneck_courses(visible_courses)[:HIGHLIGHTED_BOTTLENECK_COUNT]
        if course.dependant_count and course.failure_rate
    ]
    for course in visible_courses:
        _add_course_node(graph, node_ids[course.code], course, course in bottlenecks)
        for prerequisite_code in catalog.curriculum.prerequisites.get(course.code, []):
            if prerequisite_code in node_ids:
                graph.edge(node_ids[prerequisite_code], node_ids[course.code], arrowsize="0.6")
    semesters = sorted({course.semester for course in visible_courses if course.semester})
    for semester in semesters:
        with graph.subgraph(graph_attr={"rank": "same"}) as semester_subgraph:
            title = format_graph_label(_("Semester %(number)s") % {"number": semester})
            semester_subgraph.node(f"s{semester}", title, shape="plain", style="", fontcolor=colours.MUTED_TEXT_COLOUR)
            for course in visible_courses:
                if course.semester == semester:
                    semester_subgraph.node(node_ids[course.code])
    # Invisible edges keep the semester columns in order.
    for previous_semester, next_semester in pairwise(semesters):
        graph.edge(f"s{previous_semester}", f"s{next_semester}", style="invis", weight="20")
    return graph


def _add_course_node(graph: Digraph, node_id: str, course: CurriculumCourse, is_bottleneck: bool) -> None:
    name_html = "<br/>".join(map(escape_label_line, wrap_label_text(course.name, 22, 3)))
    detail_labels = [format_percent(course.failure_rate)] if course.performance else []
    detail_labels += [_("holds up %(count)s") % {"count": course.dependant_count}] if course.dependant_count else []
    detail_html = f"<br/><b>{escape_label_line(' · '.join(detail_labels))}</b>" if detail_labels else ""
    colour_index = bisect_right(FAILURE_RATE_THRESHOLDS, course.failure_rate)
    graph.node(
        node_id,
        f"<{name_html}{detail_html}>",
        fillcolor=FAILURE_RATE_COLOURS[colour_index] if course.performance else NO_DATA_COLOUR,
        color=colours.TEXT_COLOUR if is_bottleneck else colours.OUTLINE_COLOUR,
        penwidth="3" if is_bottleneck else "1",
        width="1.7",
        margin="0.06,0.05",
        URL=course.url,
        tooltip=_("See its difficulty over time"),
    )
