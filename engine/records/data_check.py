"""The data check: a stored summary of a programme's exports and of the problems found in them."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pandas as pd

from engine.core import Key
from engine.messages import Message, build_message
from engine.records.cohorts import CohortSplit
from engine.records.histories import CohortData, ProgrammeSummary
from engine.records.mapping import CourseResult, FileKind, PlanCourse
from engine.records.outcomes import Count
from engine.records.schema import Records
from engine.records.sources import MAX_EXAMPLE_COUNT


@dataclass(frozen=True)
class CourseStudentCounts:
    """The numbers of students who took a course, failed it at least once, and took it more than once."""

    code: Annotated[str, Key("code")]
    title: Annotated[str, Key("title")]
    student_count: Annotated[int, Key("students")]
    failed_count: Annotated[int, Key("failed")]
    repeated_count: Annotated[int, Key("repeated")]


@dataclass(frozen=True)
class DataCheck:
    """The summary of one version of the exports.

    `row_count` is that of the academic export. `term_counts`, `programme_counts` and `exclusion_counts` count students
    by regular term, programme and exclusion reason. `plan_courses` is the newest plan, or else the proposed one.
    """

    programme_summary: Annotated[ProgrammeSummary, Key("facts")]
    student_count: Annotated[int, Key("students")]
    row_count: Annotated[int, Key("rows")]
    first_term: Annotated[str, Key("first_term")]
    last_term: Annotated[str, Key("last_term")]
    term_counts: Annotated[list[Count], Key("terms")]
    gaps: Annotated[list[str], Key("gaps")]
    programme_counts: Annotated[list[Count], Key("programmes")]
    plan_courses: Annotated[list[PlanCourse], Key("plan")]
    course_counts: Annotated[list[CourseStudentCounts], Key("courses")]
    exclusion_counts: Annotated[list[Count], Key("left_out")]
    transfer_count: Annotated[int, Key("transfers")]
    has_degrees: Annotated[bool, Key("has_degrees")]
    notes: Annotated[list[Message], Key("notes")]
    cohort_splits: Annotated[list[CohortSplit], Key("splits")] = field(default_factory=list)
    is_pass_mark_guessed: Annotated[bool, Key("pass_mark_guessed")] = False
    format: Annotated[int, Key("format")] = 1


def build_data_check(cohort_data: CohortData) -> DataCheck:
    records = cohort_data.records
    coverage = cohort_data.coverage
    programme_summary = cohort_data.histories.programme_summary
    format_term, plans = records.calendar.format_term, records.curriculum.plans
    results = cohort_data.student_entries.results
    enrolments = results[~results["extra"]].drop_duplicates(["student", "term"])
    first_term = min(span.first_term for span in coverage.spans)
    term_range = range(first_term, coverage.last_term + records.calendar.terms_per_year + 1)
    term_counts = np.trim_zeros(enrolments["term"].value_counts().reindex(term_range, fill_value=0), "b")
    exclusion_reasons = pd.Series(cohort_data.student_entries.exclusion_reasons)
    return DataCheck(
        programme_summary=programme_summary,
        student_count=len(records.student_ids),
        row_count=len(records.sources[FileKind.ACADEMIC].frame),
        first_term=format_term(first_term),
        last_term=format_term(coverage.last_term),
        term_counts=[Count(format_term(term), int(count)) for term, count in term_counts.items()],
        gaps=[format_term(term) for term in coverage.gaps],
        programme_counts=_count_values(records.results.drop_duplicates(["student", "programme"])["programme"]),
        plan_courses=plans[-1].courses if plans else programme_summary.proposed_plan,
        course_counts=_count_course_students(records, results),
        exclusion_counts=_count_values(exclusion_reasons[exclusion_reasons != ""]),
        transfer_count=int(cohort_data.student_entries.is_transfer.sum()),
        has_degrees=records.degrees is not None,
        notes=collect_data_check_notes(cohort_data),
    )


def collect_data_check_notes(cohort_data: CohortData) -> list[Message]:
    """Return the notes on gaps, on students missing from a file, and on rows that could not be read as written."""
    return cohort_data.coverage.notes + _describe_unmatched_students(cohort_data.records) + cohort_data.records.notes


def _count_values(values: pd.Series) -> list[Count]:
    return [Count(value, int(count)) for value, count in values.value_counts().items() if count]


def _describe_unmatched_students(records: Records) -> list[Message]:
    """Return notes on the students who are in only one of the academic export and the admission or degree file."""

    def build_student_mask(student_indices: pd.Series) -> np.ndarray:
        return np.bincount(student_indices, minlength=len(records.student_ids)) > 0

    is_enrolled = build_student_mask(records.results["student"])
    is_admitted = build_student_mask(records.entries["student"][records.entries["row"] >= 0])
    mask_by_message_code = {
        "records.only_admitted": is_admitted & ~is_enrolled,
        "records.never_admitted": is_enrolled & ~is_admitted & (FileKind.ADMISSION in records.sources),
    }
    if records.degrees is not None:
        mask_by_message_code["records.only_graduated"] = build_student_mask(records.degrees["student"]) & ~is_enrolled
    return [
        build_message(
            message_code, count=int(mask.sum()), students=records.student_ids[mask][:MAX_EXAMPLE_COUNT].tolist()
        )
        for message_code, mask in mask_by_message_code.items()
        if mask.any()
    ]


def _count_course_students(records: Records, results: pd.DataFrame) -> list[CourseStudentCounts]:
    attempts = results[results["course"].notna() & (results["result"] != CourseResult.VALIDATED)]
    attempt_summary = attempts.groupby(["course", "student"], observed=True)["failed"].agg(["any", "size"])
    counts = attempt_summary.assign(size=attempt_summary["size"] > 1, students=1).groupby("course", observed=True).sum()
    return [
        CourseStudentCounts(
            code,
            records.curriculum.format_course_title(code),
            int(student_count),
            int(failed_count),
            int(repeated_count),
        )
        for code, failed_count, repeated_count, student_count in counts.itertuples()
    ]
