"""Summarize past course offerings: results by term, seasonality and enrolment patterns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from engine.advising.transcript import Transcript
from engine.records import CourseResult

RECENT_YEAR_COUNT = 3
# A course that is never offered in this term of the year is out of season only with this many enrolments in others.
_MIN_ENROLMENTS_FOR_SEASONALITY = 20


@dataclass(frozen=True)
class CoursePerformance:
    """The results of a course, overall or in one term. `difficulty` is the credit-weighted mean grade, if any."""

    attempt_count: int
    failure_rate: float
    difficulty: float | None


class CoursePerformanceTable:
    """The results of every course, overall and by term.

    A term in which a course had fewer than `min_group_size` students is also omitted from the course's total, so it
    cannot be recovered by subtraction.
    """

    def __init__(self, transcript: Transcript, min_group_size: int = 1) -> None:
        self._catalog, rows = transcript.catalog, transcript.rows
        rows = rows.select_rows(rows.is_attempted & rows.is_in_programme)
        addends = {
            "attempts": 1,
            "failures": rows.is_failed,
            "weight": rows.grade_weight,
            "points": np.nan_to_num(rows.grade) * rows.grade_weight,
        }
        rows_by_offering = pd.DataFrame({"student": rows.student, **addends}).groupby([rows.course, rows.term])
        is_reportable = rows_by_offering["student"].nunique() >= min_group_size
        self._term_totals = rows_by_offering[list(addends)].sum()[is_reportable]
        course_totals = self._term_totals.groupby(level=0).sum()
        self.performance_by_course = {
            self._catalog.course_codes[course_index]: _build_performance(*row)
            for course_index, *row in course_totals.itertuples()
        }

    def compute_term_performance(self, code: str) -> dict[str, CoursePerformance]:
        """Return the results of course `code` by term label. A summer counts towards the next regular term."""
        course_mask = self._term_totals.index.get_level_values(0) == self._catalog.index_by_code[code]
        term_totals = self._term_totals[course_mask]
        return {
            self._catalog.format_term(term): _build_performance(*row) for (_, term), *row in term_totals.itertuples()
        }


def _build_performance(
    attempt_count: int, failure_count: int, total_weight: float, weighted_grade_sum: float
) -> CoursePerformance:
    difficulty = weighted_grade_sum / total_weight if total_weight else None
    return CoursePerformance(attempt_count, failure_count / attempt_count, difficulty)


class CourseOfferings:
    """Enrolment patterns in the regular terms of the last `RECENT_YEAR_COUNT` years. Arrays are indexed by course."""

    def __init__(self, transcript: Transcript, course_credits: np.ndarray) -> None:
        self._transcript, self._catalog = transcript, transcript.catalog
        rows, catalog = transcript.rows, transcript.catalog
        is_regular_enrolment = ~rows.is_extra_term & rows.is_in_programme & (rows.term < catalog.next_term)
        cutoff_term = rows.term[is_regular_enrolment].max() - RECENT_YEAR_COUNT * catalog.terms_per_year
        self._recent_rows = rows.select_rows(is_regular_enrolment & (rows.term > cutoff_term))
        enrolled_rows = self._recent_rows.select_rows(~self._recent_rows.has_result(CourseResult.VALIDATED))
        self.median_load = float(np.quantile(enrolled_rows.compute_term_loads(course_credits), 0.5, method="lower"))

    @cached_property
    def is_out_of_season(self) -> np.ndarray:
        """Whether each course is offered only in other terms of the year than the one advised on."""
        rows, catalog = self._recent_rows, self._catalog
        is_in_season = (catalog.next_term - rows.term) % catalog.terms_per_year == 0
        in_season_counts, total_counts = (
            np.bincount(course_indices, minlength=len(catalog.course_codes))
            for course_indices in (rows.course[is_in_season], rows.course)
        )
        return (
            (in_season_counts == 0)
            & (total_counts >= _MIN_ENROLMENTS_FOR_SEASONALITY)
            & (len(np.unique(rows.term[is_in_season])) > 1)
        )

    def compute_next_course_shares(self, course_indices: np.ndarray) -> np.ndarray:
        """Return, for each course, the mean share of the students of `course_indices` who took it in their next term.

        If `course_indices` is empty, return the share of new students who took it in their first term.
        """
        source_rows = course_indices if len(course_indices) else [len(self._catalog.course_codes)]
        return self._transition_matrix[source_rows].mean(axis=0)

    @cached_property
    def _transition_matrix(self) -> sparse.csr_array:
        """Entry [a, b] is the smoothed share of course a's students who took b next. The last row is for entrants."""
        rows, course_count = self._recent_rows, len(self._catalog.course_codes)
        is_first_of_term = rows.is_first_of_term
        student_term_indices = np.cumsum(is_first_of_term) - 1
        student_indices = rows.student[is_first_of_term]
        enrolment_matrix = sparse.csr_array(
            (np.ones(len(rows)), (student_term_indices, rows.course)), shape=(len(student_indices), course_count)
        )
        indices_with_next_term = np.flatnonzero(np.diff(student_indices) == 0)
        is_entry_term = (
            self._transcript.first_terms[student_indices] == rows.term[is_first_of_term]
        ) & ~self._transcript.may_have_prior_studies[student_indices]
        transition_counts = sparse.vstack(
            [
                enrolment_matrix[indices_with_next_term].T @ enrolment_matrix[indices_with_next_term + 1],
                sparse.csr_array(is_entry_term[None] * 1.0) @ enrolment_matrix,
            ]
        )
        student_counts = np.append(enrolment_matrix[indices_with_next_term].sum(axis=0), is_entry_term.sum())
        return (sparse.diags_array(1 / (student_counts + 1)) @ transition_counts).tocsr()
