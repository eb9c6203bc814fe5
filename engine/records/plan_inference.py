"""Infer the courses, length and yearly credits of a programme that has no plan file."""

from math import ceil

import numpy as np
import pandas as pd

from engine.records.calendar import NEVER, compute_latest_terms
from engine.records.curriculum import StudyPlan
from engine.records.entry import StudentEntries
from engine.records.gaps import MIN_RELIABLE_STUDENT_COUNT
from engine.records.mapping import PlanCourse
from engine.records.schema import Records

# Thresholds on the share of advanced students who took a course (see `_compute_course_shares`), for marking it as
# required and for listing it in the proposed plan.
MIN_REQUIRED_COURSE_SHARE = 0.85
MIN_LISTED_COURSE_SHARE = 0.25
DEFAULT_PROGRAMME_YEARS = 4


def propose_plan(records: Records, student_entries: StudentEntries) -> StudyPlan | None:
    """Infer a plan from the terms in which students first take each course. Return None if none is required."""
    results = _select_new_entrant_results(student_entries).dropna(subset="course")
    if results.empty:
        return None
    first_attempts = results.drop_duplicates(["student", "course"])
    attempts_by_course = first_attempts.groupby("course", observed=True)
    # Delayed students take a course late, so a low quantile estimates its term in the plan.
    semester_by_course = (
        attempts_by_course["relative_term"].quantile(0.3, interpolation="lower").clip(lower=1).astype(int)
    )
    share_by_course = _compute_course_shares(
        results, first_attempts, semester_by_course, records.calendar.terms_per_year
    )
    credits_by_course = attempts_by_course["credits"].median()
    courses = [
        PlanCourse(
            code,
            int(semester_by_course[code]),
            ceil(semester_by_course[code] / records.calendar.terms_per_year),
            float(credits_by_course[code]),
            is_required=bool(course_share >= MIN_REQUIRED_COURSE_SHARE),
        )
        for code, course_share in share_by_course[share_by_course >= MIN_LISTED_COURSE_SHARE].items()
    ]
    required_semesters = [course.semester for course in courses if course.is_required]
    if not required_semesters:
        return None
    return StudyPlan(sorted(courses, key=lambda course: (course.semester, course.course)), max(required_semesters))


def _select_new_entrant_results(student_entries: StudentEntries) -> pd.DataFrame:
    """Return the results of the students who are neither excluded nor transfers."""
    is_new_entrant = (student_entries.exclusion_reasons == "") & ~student_entries.is_transfer
    return student_entries.results[is_new_entrant[student_entries.results["student"]]]


def _compute_course_shares(
    results: pd.DataFrame, first_attempts: pd.DataFrame, semester_by_course: pd.Series, terms_per_year: int
) -> pd.Series:
    """Return the share of advanced students who took each course.

    A student is advanced for a course after passing about as many courses as the plan has up to one year after it.
    """
    pass_counts = np.bincount(results["student"], results["passed"])
    sorted_pass_counts = np.sort(pass_counts[pass_counts > 0])
    if not len(sorted_pass_counts):
        return semester_by_course * 0.0
    courses_per_term = (
        results[results["relative_term"] <= terms_per_year].groupby(["student", "relative_term"]).size().median()
    )
    # The plan's last courses have no following year, so cap the threshold near the highest pass count.
    former_student_pass_counts = pass_counts[
        compute_latest_terms(results["student"], results["term"], len(pass_counts)) < results["term"].max()
    ]
    top_pass_count = np.quantile(
        former_student_pass_counts if former_student_pass_counts.any() else sorted_pass_counts, 0.95, method="lower"
    )
    pass_count_thresholds = np.minimum((semester_by_course + terms_per_year) * courses_per_term, max(top_pass_count, 1))
    is_past_threshold = pd.Series(
        pass_counts[first_attempts["student"]] >= pass_count_thresholds.reindex(first_attempts["course"]).to_numpy()
    )
    return is_past_threshold.groupby(first_attempts["course"].array, observed=True).sum() / (
        len(sorted_pass_counts) - np.searchsorted(sorted_pass_counts, pass_count_thresholds)
    )


def propose_year_credits(student_entries: StudentEntries, terms_per_year: int) -> float | None:
    """Return the median first-year credit load of the students enrolled in all its terms, or None if below 1."""
    results = _select_new_entrant_results(student_entries)
    first_year_results = results[results["relative_term"].between(1, terms_per_year) & ~results["extra"]]
    credit_load = first_year_results["credits"].fillna(first_year_results["credits_earned"])
    totals = (
        first_year_results.assign(load=credit_load)
        .groupby("student")
        .agg(load=("load", "sum"), terms=("relative_term", "nunique"))
    )
    median_load = totals["load"][totals["terms"] == terms_per_year].median()
    return float(round(median_load)) if median_load >= 1 else None


def infer_plan_terms_from_graduates(student_entries: StudentEntries, terms_to_graduation: np.ndarray) -> int | None:
    """Return the first quartile of `terms_to_graduation` among non-transfer graduates, or None without any."""
    is_usable_graduate = (
        (student_entries.exclusion_reasons == "") & ~student_entries.is_transfer & (terms_to_graduation < NEVER)
    )
    if not is_usable_graduate.any():
        return None
    return int(np.quantile(terms_to_graduation[is_usable_graduate], 0.25, method="lower"))


def infer_plan_terms_from_exits(
    student_entries: StudentEntries, observed_terms: np.ndarray, terms_per_year: int
) -> int:
    """Return the first relative term whose exit rate exceeds both 0.3 and twice the previous term's.

    This is the estimate without graduation data. It defaults to the terms of `DEFAULT_PROGRAMME_YEARS` years.
    """
    results = _select_new_entrant_results(student_entries)
    last_relative_terms = compute_latest_terms(results["student"], results["relative_term"], len(observed_terms))
    previous_exit_rate = 1.0
    for relative_term in range(1, 8 * terms_per_year):
        at_risk_last_terms = last_relative_terms[
            (last_relative_terms >= relative_term) & (observed_terms >= relative_term + terms_per_year)
        ]
        if len(at_risk_last_terms) < MIN_RELIABLE_STUDENT_COUNT:
            break
        exit_rate = float((at_risk_last_terms == relative_term).mean())
        if exit_rate > max(0.3, 2 * previous_exit_rate):
            return relative_term
        previous_exit_rate = exit_rate
    return DEFAULT_PROGRAMME_YEARS * terms_per_year
