"""Summarize each student's records in the few values that outcomes and cohort curves need."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pandas as pd

from engine.core import Key
from engine.messages import InputError, Message
from engine.records.calendar import NEVER, compute_earliest_terms, compute_latest_terms
from engine.records.coverage import RecordCoverage, detect_coverage
from engine.records.entry import StudentEntries, resolve_student_entries
from engine.records.gaps import MIN_RELIABLE_STUDENT_COUNT
from engine.records.mapping import PlanCourse
from engine.records.milestones import Milestone, MilestoneFinder
from engine.records.questions import MAX_HORIZON_TERMS, TOPIC_DEFINITIONS, Topic
from engine.records.schema import Records


@dataclass(frozen=True)
class MilestoneRule:
    """How the milestone of `topic` is determined or, for an unavailable milestone, why it cannot be.

    `untaken_courses` lists the required courses that were not offered to some cohort.
    """

    topic: Annotated[Topic, Key("topic")]
    description: Annotated[Message, Key("text")]
    untaken_courses: Annotated[list[str], Key("untaken")] = field(default_factory=list)


@dataclass(frozen=True)
class ProgrammeSummary:
    """The programme-level results of `follow`.

    `plan_terms` is the most frequent nominal length among the students. `proposed_plan` is empty unless the plan was
    inferred from the records.
    """

    terms_per_year: Annotated[int, Key("per_year")]
    plan_terms: Annotated[int, Key("plan_terms")]
    is_plan_length_inferred: Annotated[bool, Key("length_guessed")]
    year_credits: Annotated[float | None, Key("year_credits")]
    proposed_plan: Annotated[list[PlanCourse], Key("proposed_plan")]
    milestone_rules: Annotated[list[MilestoneRule], Key("rules")]
    unavailable_milestones: Annotated[list[MilestoneRule], Key("missing")]

    def find_milestone_rule(self, topic: Topic) -> MilestoneRule | None:
        return next((rule for rule in self.milestone_rules if rule.topic == topic), None)


@dataclass(frozen=True)
class StudentHistories:
    """One row per student in `students`, in the order of `Records.student_ids`.

    Terms are relative, and `NEVER` means that the event did not occur. The column names are a stored format:

    cohort:        the formatted entry term
    left_out:      the reason for exclusion from every study, or ""
    observed:      the number of terms that the records cover
    gap:           the first term that is a gap in the records
    degrees_seen:  the number of terms that the degree records cover; 0 if they start too late for the cohort
    enrolled:      a bitmask in which bit n is set if the student was enrolled in regular term n
    moved:         the first term in another programme after the last term in this one
    is_current:    whether the student is enrolled in the last observed term, or admitted for a later one
    length:        the nominal length of the student's plan
    TOPIC:         for each available milestone, the term in which it was reached
    misfit TOPIC:  whether the student's cohort followed a plan other than the one that defines the milestone
    """

    students: pd.DataFrame
    programme_summary: ProgrammeSummary

    def is_enrolled_between(self, first_term: int, last_term: int) -> np.ndarray:
        """Return a mask of the students enrolled in any relative term from `first_term` to `last_term` inclusive."""
        term_bitmask = np.uint64((1 << last_term + 1) - (1 << first_term))
        return self.students["enrolled"].to_numpy() & term_bitmask > 0


@dataclass(frozen=True)
class CohortData:
    """A programme's records with the coverage, entries and histories that `follow` computes from them."""

    records: Records
    coverage: RecordCoverage
    student_entries: StudentEntries
    histories: StudentHistories


def follow(records: Records) -> CohortData:
    """Compute each student's entry term, enrolment history and milestones.

    Parameters
    ----------
    records : Records
        The result of `read_records`.

    Returns
    -------
    CohortData
        The input of `derive`. It does not depend on the question, so one result serves all questions.

    Raises
    ------
    InputError
        If `records.mapping` names an unreadable term, or a plan length or credit count that is not positive.
    """
    cohort_data = _build_cohort_data(records, detect_coverage(records))
    students = cohort_data.histories.students
    if records.degrees is None and Topic.GRADUATION in students and cohort_data.coverage.notes:
        # An apparent gap may be a cohort that completed the plan together, so repeat the detection with the
        # inferred graduation terms.
        terms_to_graduation = students[Topic.GRADUATION].to_numpy()
        entry_terms = cohort_data.student_entries.entry_terms
        graduation_terms = np.where(terms_to_graduation < NEVER, entry_terms + terms_to_graduation - 1, NEVER)
        return _build_cohort_data(records, detect_coverage(records, graduation_terms))
    return cohort_data


def _build_cohort_data(records: Records, coverage: RecordCoverage) -> CohortData:
    student_entries = resolve_student_entries(records, coverage)
    students = _build_history_table(records, coverage, student_entries)
    milestone_finder = MilestoneFinder(records, student_entries, students["observed"].to_numpy())
    milestone_by_topic: dict[Topic, Milestone] = {}
    error_by_topic: dict[Topic, Message] = {}
    for topic, definition in TOPIC_DEFINITIONS.items():
        if definition.find_milestone is None:
            continue
        try:
            milestone_by_topic[topic] = definition.find_milestone(milestone_finder)
        except InputError as error:
            error_by_topic[topic] = error.message
    for topic, milestone in milestone_by_topic.items():
        students[topic.value] = milestone.relative_terms
        students[f"misfit {topic}"] = False if milestone.plan_mismatch_mask is None else milestone.plan_mismatch_mask
    students["length"], is_plan_length_inferred = milestone_finder.compute_plan_lengths(
        milestone_by_topic.get(Topic.GRADUATION)
    )
    students["degrees_seen"] = (
        NEVER
        if records.degrees is None
        else _compute_degree_coverage(students, student_entries, coverage, records.calendar.terms_per_year)
    )

    included_plan_lengths = students["length"][students["left_out"] == ""]
    programme_summary = ProgrammeSummary(
        terms_per_year=records.calendar.terms_per_year,
        plan_terms=int((included_plan_lengths if len(included_plan_lengths) else students["length"]).mode().iloc[-1]),
        is_plan_length_inferred=is_plan_length_inferred,
        year_credits=milestone_finder.year_credits,
        proposed_plan=milestone_finder.proposed_plan.courses if milestone_finder.proposed_plan else [],
        milestone_rules=[
            MilestoneRule(topic, milestone.definition, milestone.untaken_courses)
            for topic, milestone in milestone_by_topic.items()
        ],
        unavailable_milestones=[MilestoneRule(topic, reason) for topic, reason in error_by_topic.items()],
    )
    return CohortData(records, coverage, student_entries, StudentHistories(students, programme_summary))


def _build_history_table(records: Records, coverage: RecordCoverage, student_entries: StudentEntries) -> pd.DataFrame:
    """Return the columns of `StudentHistories.students` that do not depend on a milestone or a plan."""
    student_count = len(records.student_ids)
    entry_terms = student_entries.entry_terms
    last_observed_terms = coverage.get_student_span_terms(lambda span: span.last_term)
    regular_results = student_entries.results[
        ~student_entries.results["extra"] & student_entries.results["relative_term"].between(1, MAX_HORIZON_TERMS)
    ]
    enrolment_bitmasks = np.zeros(student_count, dtype=np.uint64)
    np.bitwise_or.at(
        enrolment_bitmasks,
        regular_results["student"].to_numpy(),
        np.uint64(1) << regular_results["relative_term"].to_numpy(np.uint64),
    )
    cohort_indices, cohort_terms = pd.factorize(np.where(entry_terms < NEVER, entry_terms, np.nan), sort=True)
    last_enrolled_terms = compute_latest_terms(regular_results["student"], regular_results["term"], student_count)
    other_programme_results = records.results[~records.results.index.isin(student_entries.results.index)]
    other_programme_results = other_programme_results[
        other_programme_results["term"] > last_enrolled_terms[other_programme_results["student"]]
    ]

    def to_relative_terms(terms: np.ndarray) -> np.ndarray:
        return np.where(terms < NEVER, terms - entry_terms + 1, NEVER)

    cohort_labels = [records.calendar.format_term(int(term)) for term in cohort_terms]
    programme_change_terms = compute_earliest_terms(
        other_programme_results["student"], other_programme_results["term"], student_count
    )
    is_admitted_later = (last_observed_terms < entry_terms) & (entry_terms < NEVER)
    return pd.DataFrame(
        {
            "cohort": pd.Categorical.from_codes(cohort_indices, cohort_labels),
            "left_out": pd.Categorical(student_entries.exclusion_reasons),
            "observed": to_relative_terms(last_observed_terms),
            "gap": to_relative_terms(coverage.find_next_gap_terms(lambda span: span.gaps, entry_terms)),
            "enrolled": enrolment_bitmasks,
            "moved": to_relative_terms(programme_change_terms),
            "is_current": (last_enrolled_terms >= last_observed_terms) | is_admitted_later,
        }
    )


def _compute_degree_coverage(
    students: pd.DataFrame, student_entries: StudentEntries, coverage: RecordCoverage, terms_per_year: int
) -> np.ndarray:
    """Return the number of relative terms that the degree records cover for each student.

    Coverage ends at the first degree gap from one year before the student's nominal graduation term, and is `NEVER`
    without such a gap. It is 0 for students due before the campus's first degree, if the degree records start at least
    two years too late for `MIN_RELIABLE_STUDENT_COUNT` students.
    """
    due_terms = student_entries.entry_terms + students["length"].to_numpy() - 1
    next_gap_terms = coverage.find_next_gap_terms(
        lambda span: span.degree_gaps, np.minimum(due_terms - terms_per_year, NEVER)
    )
    first_degree_terms = compute_earliest_terms(
        coverage.campus_indices, student_entries.degree_terms, len(coverage.spans)
    )[coverage.campus_indices]
    has_reached_final_term = (
        students["enrolled"].to_numpy() >> students["length"].clip(upper=63).to_numpy(np.uint64) > 0
    )
    degree_records_start = np.minimum(
        first_degree_terms, coverage.get_student_span_terms(lambda span: span.last_term) + 1
    )
    overdue_counts = np.bincount(
        coverage.campus_indices,
        has_reached_final_term
        & (student_entries.exclusion_reasons == "")
        & (due_terms + 2 * terms_per_year <= degree_records_start),
    )
    has_late_degree_records = (overdue_counts >= MIN_RELIABLE_STUDENT_COUNT)[coverage.campus_indices] & (
        due_terms < first_degree_terms
    )
    return np.select(
        [has_late_degree_records, next_gap_terms < NEVER], [0, next_gap_terms - student_entries.entry_terms], NEVER
    )
