"""Build the cohort overview and the question previews of an export version."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from django.utils.translation import gettext as _

from engine.core import get_min_group_size
from engine.messages import InputError, Message
from engine.records import (
    POOLED_GROUP,
    STATE_ENROLLED,
    STATE_GRADUATED,
    STATE_NOT_ENROLLED,
    STATE_OTHER_PROGRAMME,
    CohortCurve,
    CohortSplit,
    Question,
    StudentOutcomes,
    Topic,
    compute_cohort_curves,
    compute_outcomes,
    compute_student_states,
    describe_outcome_classes,
    pool_small_cohort_groups,
    require_study_students,
    resolve_outcome_bands,
)
from retention.core.charts import ChartSpec
from retention.core.formatting import format_number, format_percent
from retention.core.messages import format_message
from retention.programmes.models import Programme
from retention.records.charts import build_cohort_curve_chart, build_cohort_heatmap, build_terms_taken_chart
from retention.records.messages import (
    EXCLUSION_REASON_LABELS,
    OUTCOME_CLASS_LABELS,
    TOPIC_LABELS,
)
from retention.records.models import Exports
from retention.records.selectors import find_latest_ready_exports, load_export_histories

MAX_TOP_COURSE_COUNT = 10


@dataclass(frozen=True)
class CourseRateRow:
    """A course that `student_count` students took, of whom `affected_count` failed it or repeated it."""

    title: str
    student_count: int
    affected_count: int

    @property
    def share(self) -> float:
        return self.affected_count / self.student_count


@dataclass(frozen=True)
class CohortSummaryRow:
    """A cohort's size, and its share in each enrolment state in its last observed term."""

    name: str
    student_count: int
    observed_term_count: int
    state_shares: list[float]


class CohortOverview:
    """The cohort curves and course statistics of an export version, for the Cohorts page and the report.

    No group shown has fewer than `min_group_size` students, and smaller cohorts are excluded from the totals too.
    `enrolment_states` has shape (terms, students), with -1 where a state is unknown or suppressed.
    """

    def __init__(self, exports: Exports, suppress_small_groups: bool = True) -> None:
        histories = load_export_histories(exports)
        assert exports.data_check
        self.data_check = exports.data_check
        self.min_group_size = get_min_group_size(suppress_small_groups)
        self.students = histories.students
        self.enrolment_states = compute_student_states(histories)
        cohort_codes = self.students["cohort"].cat.codes.to_numpy()
        cohort_names = self.students["cohort"].cat.categories
        cohort_curves = compute_cohort_curves(self.enrolment_states, cohort_codes, self.min_group_size)
        self.curves_by_cohort = {cohort_names[curve.group_index]: curve for curve in cohort_curves}

        # Mask the terms that a cohort's own curve omits. The extra last entry is for code -1 (no cohort).
        visible_term_counts = np.zeros(len(cohort_names) + 1, dtype=int)
        for curve in cohort_curves:
            visible_term_counts[curve.group_index] = len(curve.state_counts)
        term_indices = np.arange(len(self.enrolment_states))[:, None]
        self.enrolment_states[term_indices >= visible_term_counts[cohort_codes]] = -1

    @cached_property
    def overall_curve(self) -> CohortCurve | None:
        """The curve of all visible cohorts together, or None if no cohort is visible."""
        curves = compute_cohort_curves(self.enrolment_states, np.zeros(len(self.students)), self.min_group_size)
        return curves[0] if curves else None

    @property
    def summary_sentences(self) -> list[str]:
        """Up to three sentences: second-year attrition, status at the horizon and the most failed course."""
        if self.overall_curve is None:
            return []
        terms_per_year = self.data_check.programme_summary.terms_per_year
        plan_terms = self.data_check.programme_summary.plan_terms
        counts, shares = self.overall_curve.state_counts, self.overall_curve.state_shares
        second_year_term = terms_per_year + 1
        graduation_bands = resolve_outcome_bands(Question(Topic.GRADUATION), terms_per_year, plan_terms)
        horizon = min(graduation_bands.horizon, len(counts))

        def format_term_params(term: int) -> dict[str, str]:
            term_shares = shares[term - 1]
            return {
                "students": format_number(counts[term - 1].sum()),
                "term": format_number(term),
                "gone": format_percent(term_shares[STATE_NOT_ENROLLED] + term_shares[STATE_OTHER_PROGRAMME]),
                "enrolled": format_percent(term_shares[STATE_ENROLLED]),
                "graduated": format_percent(term_shares[STATE_GRADUATED]),
            }

        sentences = []
        if len(counts) >= second_year_term:
            template = _(
                "Of the %(students)s students followed into their second year, %(gone)s did not enrol when it began."
            )
            sentences.append(template % format_term_params(second_year_term))
        if horizon >= plan_terms:
            template = _(
                "Of the %(students)s followed for %(term)s terms, %(graduated)s had graduated by then, "
                "%(enrolled)s were still enrolled and %(gone)s were gone."
            )
            sentences.append(template % format_term_params(horizon))
        if courses := self.top_failed_courses:
            template = _("The course that most students fail is %(course)s: %(share)s of those who take it.")
            sentences.append(template % {"course": courses[0].title, "share": format_percent(courses[0].share)})
        return sentences

    @property
    def charts(self) -> list[tuple[str, ChartSpec]]:
        """The (title, chart) pairs for the report."""
        if self.overall_curve is None:
            return []
        overall_chart = build_cohort_curve_chart(self.overall_curve, len(self.overall_curve.state_counts))
        return [
            (_("All cohorts"), overall_chart),
            (_("Cohort by cohort"), build_cohort_heatmap(self.curves_by_cohort, STATE_NOT_ENROLLED)),
        ]

    def build_group_charts(self, cohort: str, split: CohortSplit | None) -> list[tuple[str, int, ChartSpec]]:
        """Return (name, student count, chart) for each group of `split`, pooling the small groups.

        `cohort` is a cohort name, or "" for all cohorts. If `split` is None, there is a single group.
        """
        is_selected = (self.enrolment_states[0] >= 0) & (self.students["cohort"] == cohort if cohort else True)
        groups = pool_small_cohort_groups(
            np.where(is_selected, self.students[split.column] if split else 0, -1), self.min_group_size
        )

        def format_group_name(group: int) -> str:
            if not split:
                return cohort or _("All cohorts")
            return _("Small groups together") if group == POOLED_GROUP else format_message(split.group_labels[group])

        term_count = len(self.overall_curve.state_counts) if self.overall_curve else 0
        group_curves = compute_cohort_curves(self.enrolment_states, groups, self.min_group_size)
        return [
            (format_group_name(curve.group_index), curve.student_count, build_cohort_curve_chart(curve, term_count))
            for curve in group_curves
        ]

    @property
    def cohort_rows(self) -> list[CohortSummaryRow]:
        return [
            CohortSummaryRow(name, curve.student_count, len(curve.state_counts), curve.state_shares[-1].tolist())
            for name, curve in reversed(self.curves_by_cohort.items())
        ]

    @property
    def top_failed_courses(self) -> list[CourseRateRow]:
        return self._select_top_courses(
            CourseRateRow(course.title, course.student_count, course.failed_count)
            for course in self.data_check.course_counts
        )

    @property
    def top_repeated_courses(self) -> list[CourseRateRow]:
        return self._select_top_courses(
            CourseRateRow(course.title, course.student_count, course.repeated_count)
            for course in self.data_check.course_counts
        )

    def _select_top_courses(self, rows: Iterable[CourseRateRow]) -> list[CourseRateRow]:
        visible_rows = [row for row in rows if row.affected_count >= self.min_group_size]
        return sorted(visible_rows, key=lambda row: -row.affected_count)[:MAX_TOP_COURSE_COUNT]


def build_programme_overview(programme: Programme) -> CohortOverview | None:
    """Return the overview of the latest ready exports, with small groups suppressed, or None if there are none."""
    exports = find_latest_ready_exports(programme)
    return CohortOverview(exports) if exports else None


@dataclass(frozen=True)
class QuestionPreview:
    """The students and outcome classes that a study of `question` would have.

    `error` is set if the question cannot be answered. `outcomes` may be set even then, to show the exclusions.
    """

    question: Question
    outcomes: StudentOutcomes | None = None
    error: Message | None = None
    notes: list[Message] = field(default_factory=list)

    @property
    def topic_label(self) -> str:
        return str(TOPIC_LABELS[self.question.topic])

    @property
    def class_counts(self) -> list[int]:
        return [count.count for count in self.outcomes.class_counts] if self.outcomes else []

    @property
    def student_count(self) -> int:
        return sum(self.class_counts)

    @property
    def class_rows(self) -> list[tuple[str, int, float]]:
        """The (label, student count, share) of each outcome class."""
        pairs = zip(self.question.topic.class_names, self.class_counts, strict=False)
        return [(str(OUTCOME_CLASS_LABELS[name]), count, count / (self.student_count or 1)) for name, count in pairs]

    @property
    def exclusion_rows(self) -> list[tuple[str, int, int]]:
        """The (reason, excluded count, remaining count) of each exclusion, in the order applied."""
        assert self.outcomes
        remaining_count, rows = len(self.outcomes.class_indices), []
        for exclusion in self.outcomes.funnel:
            remaining_count -= exclusion.count
            rows.append((str(EXCLUSION_REASON_LABELS[exclusion.value]), exclusion.count, remaining_count))
        return rows

    @property
    def current_student_count(self) -> int:
        return int(self.outcomes.is_current.sum()) if self.outcomes else 0

    @property
    def chart(self) -> ChartSpec:
        assert self.outcomes
        return build_terms_taken_chart(
            self.question, self.outcomes.bands, self.outcomes.student_counts_by_duration, self.class_counts[0]
        )


def build_question_previews(exports: Exports, questions: dict[Topic, Question]) -> dict[Topic, QuestionPreview]:
    histories, previews = load_export_histories(exports), {}
    for topic, question in questions.items():
        outcomes = None
        try:
            outcomes = compute_outcomes(histories, question)
            require_study_students(outcomes)
        except InputError as error:
            previews[topic] = QuestionPreview(question, outcomes, error.message)
        else:
            notes = [describe_outcome_classes(outcomes), *outcomes.notes]
            previews[topic] = QuestionPreview(question, outcomes, notes=notes)
    return previews
