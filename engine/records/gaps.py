"""Detect terms with missing enrolments or degrees from the student counts of one campus."""

import numpy as np
import pandas as pd

from engine.records.calendar import compute_earliest_terms, compute_latest_terms
from engine.records.mapping import CourseResult
from engine.records.schema import Records

# The minimum number of students from which a rate is evaluated.
MIN_RELIABLE_STUDENT_COUNT = 20
# The minimum number of expected degrees for a run of terms without any to count as missing data.
MIN_MISSING_DEGREE_COUNT = 10
# A term has collapsed if its return rate is below this fraction of the campus's typical rate.
COLLAPSE_RATIO = 0.5


def build_term_enrolments(records: Records, graduation_terms: np.ndarray) -> pd.DataFrame:
    """Return one row per student and regular term, with the columns student, term and these:

    in_progress_rate:  the fraction of the student's results in the term that are in progress
    is_due:            whether the student is expected back, not having graduated by this term
    is_in_next_term:   whether the student is enrolled in the next term
    is_last_term:      whether this is the student's last term
    first_term:        the student's first term
    is_in_programme:   whether the student has any record in the selected programmes
    """
    student_count, results = len(records.student_ids), records.results
    regular_results = results[~results["extra"]]
    regular_results = regular_results if len(regular_results) else results
    enrolments = (
        regular_results.assign(in_progress_rate=regular_results["result"] == CourseResult.IN_PROGRESS)
        .groupby(["student", "term"], as_index=False)["in_progress_rate"]
        .mean()
    )
    student_indices, terms = enrolments["student"].to_numpy(), enrolments["term"].to_numpy()
    return enrolments.assign(
        is_due=graduation_terms[student_indices] > terms,
        is_in_next_term=np.append((student_indices[1:] == student_indices[:-1]) & (terms[1:] == terms[:-1] + 1), False),
        is_last_term=compute_latest_terms(student_indices, terms, student_count)[student_indices] == terms,
        first_term=compute_earliest_terms(student_indices, terms, student_count)[student_indices],
        is_in_programme=np.isin(student_indices, results["student"][records.build_programme_mask(results)]),
    )


def count_students_by_term(enrolments: pd.DataFrame, last_term: int) -> pd.DataFrame:
    """Return counts for each term from the first in `enrolments` to `last_term`.

    student_count:     the students enrolled in the term
    due_count:         the previous term's students who had not graduated
    returned_count:    those of `due_count` who are enrolled in the term
    in_progress_rate:  the mean fraction of a student's results that are in progress
    """
    has_returned = enrolments["is_due"] & enrolments["is_in_next_term"]
    enrolments_by_term = enrolments.assign(has_returned=has_returned).groupby("term")
    term_counts = enrolments_by_term.agg(
        student_count=("student", "size"),
        due_count=("is_due", "sum"),
        returned_count=("has_returned", "sum"),
        in_progress_rate=("in_progress_rate", "mean"),
    )
    term_counts = term_counts.reindex(range(term_counts.index[0], last_term + 1), fill_value=0)
    term_counts[["due_count", "returned_count"]] = term_counts[["due_count", "returned_count"]].shift(fill_value=0)
    return term_counts


def find_collapsed_terms(term_counts: pd.DataFrame) -> set[int]:
    """Return the terms whose return rate is zero or below `COLLAPSE_RATIO` times the typical rate.

    Also include the under-populated terms that directly follow one, and trailing outlier terms.
    """
    has_enough_students = term_counts["due_count"] >= MIN_RELIABLE_STUDENT_COUNT
    return_rates = (term_counts["returned_count"] / term_counts["due_count"])[has_enough_students]
    # With two rates or fewer, the gap itself would lower the median.
    typical_return_rate = return_rates.median() if len(return_rates) > 2 else max(return_rates.max(), 0.7)
    collapsed_terms = set(
        return_rates.index[(return_rates < COLLAPSE_RATIO * typical_return_rate) | (return_rates == 0)]
    )
    last_normal_count = 0
    for term, student_count in term_counts["student_count"].items():
        # After a gap too few students are due for a reliable rate, so it lasts until the student count recovers.
        if (
            term - 1 in collapsed_terms
            and not has_enough_students[term]
            and student_count < COLLAPSE_RATIO * last_normal_count
        ):
            collapsed_terms.add(term)
        if term not in collapsed_terms:
            last_normal_count = student_count
    return collapsed_terms | _find_trailing_outlier_terms(term_counts["student_count"])


def _find_trailing_outlier_terms(student_counts: pd.Series) -> set[int]:
    """Return the terms after the last real one, if only a few students follow a break of four terms or more.

    Rows dated years after all the others are data entry errors.
    """
    nonzero_counts = student_counts[student_counts > 0]
    terms_after_long_break = nonzero_counts.index[1:][np.diff(nonzero_counts.index) > 4]
    if terms_after_long_break.empty:
        return set()
    is_trailing = nonzero_counts.index >= terms_after_long_break[-1]
    if nonzero_counts[is_trailing].sum() >= min(MIN_RELIABLE_STUDENT_COUNT, 0.1 * nonzero_counts.sum()):
        return set()
    last_real_term = nonzero_counts.index[~is_trailing][-1]
    return set(range(last_real_term + 1, nonzero_counts.index[-1] + 1))


def find_first_term(term_counts: pd.DataFrame) -> int:
    """Return the first term of the export, ignoring a few earlier rows such as validated courses."""
    student_counts = term_counts["student_count"]
    is_sudden_rise = (student_counts >= MIN_RELIABLE_STUDENT_COUNT) & (
        student_counts.cummax().shift(fill_value=0) < 0.1 * student_counts
    )
    return int(student_counts.index[is_sudden_rise][-1] if is_sudden_rise.any() else student_counts.index[0])


def find_runs_without_degrees(
    enrolments: pd.DataFrame, degree_terms: np.ndarray, last_term: int, terms_per_year: int
) -> list[list[int]]:
    """Return the runs of consecutive terms for which the degree records appear to be missing.

    Such a run has no degree although earlier years predict at least `MIN_MISSING_DEGREE_COUNT`, and at least half the
    predicted number of senior students left without one. `degree_terms` gives each student's degree term, or `NEVER`.
    """
    last_enrolments = enrolments[enrolments["is_last_term"]]
    last_enrolments = last_enrolments.assign(degree_term=degree_terms[last_enrolments["student"]])
    degree_counts = last_enrolments["degree_term"][last_enrolments["degree_term"] <= last_term].value_counts()
    if degree_counts.empty:
        return []
    degree_counts = degree_counts.reindex(range(degree_counts.index.min(), last_term + 1), fill_value=0)
    # Degrees may be awarded in only one term of the year, so compare each term with the same term of earlier years.
    expected_counts = degree_counts.groupby(degree_counts.index % terms_per_year).transform(
        lambda same_part_counts: same_part_counts.rolling(3, 1).median().shift()
    )
    runs = expected_counts[degree_counts == 0].groupby((degree_counts > 0).cumsum())
    stay_lengths = last_enrolments["term"] - last_enrolments["first_term"]
    senior_exit_terms = last_enrolments["term"][
        (last_enrolments["degree_term"] > last_term)
        & (stay_lengths >= stay_lengths[last_enrolments["degree_term"] <= last_term].quantile(0.1))
    ]
    return [
        run.index.tolist()
        for _, run in runs
        if run.sum() >= MIN_MISSING_DEGREE_COUNT
        and senior_exit_terms.between(run.index[0] - terms_per_year, run.index[-1]).sum() >= run.sum() / 2
    ]
