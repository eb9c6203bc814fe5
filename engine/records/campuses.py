"""Assign students to campuses, and detect pooled institutions whose records end in different terms.

`enrolments` is always the frame that `build_term_enrolments` returns.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from engine.messages import Message, build_message
from engine.records.gaps import MIN_RELIABLE_STUDENT_COUNT
from engine.records.mapping import FileKind
from engine.records.schema import Records

MAX_CAMPUS_COUNT = 60
# The minimum excess over the typical rate of junior students who never return, for a term to count as a mass exit.
MIN_MASS_EXIT_EXCESS_RATE = 0.15


def assign_campuses(records: Records, enrolments: pd.DataFrame) -> tuple[np.ndarray, list[str | None], list[Message]]:
    """Return each student's campus index, the campus names, and notes for the data check.

    If no campus column is mapped, use the first column in which one group's records end early. Without such a column,
    all students share one campus whose name is None.
    """
    student_count = len(records.student_ids)
    for frame in (records.entries, records.results):
        if frame["campus"].notna().any():
            campuses = _find_first_value_per_student(frame["student"], frame["campus"], student_count)
            fallback_campuses = _find_first_value_per_student(
                records.results["student"], records.results["campus"], student_count
            )
            return *_encode_campuses(campuses.fillna(fallback_campuses)), []
    for header, values in _iter_campus_column_candidates(records):
        if _has_group_ending_early(enrolments, values.cat.codes.to_numpy(), records.calendar.terms_per_year):
            return *_encode_campuses(values), [build_message("records.pooled", column=header)]
    return np.zeros(student_count, dtype=int), [None], []


def _find_first_value_per_student(students: pd.Series, values: pd.Series, student_count: int) -> pd.Series:
    """Return each student's first non-missing item of `values`, indexed by student."""
    first_rows = pd.DataFrame({"student": students.array, "value": values.array}).dropna().drop_duplicates("student")
    return first_rows.set_index("student")["value"].reindex(range(student_count))


def _encode_campuses(values: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    campus_indices, names = pd.factorize(values, use_na_sentinel=False)
    return campus_indices, [None if pd.isna(name) else str(name) for name in names]


def _iter_campus_column_candidates(records: Records) -> Iterator[tuple[str, pd.Series]]:
    """Yield the header and each student's first value for the columns that could identify a campus.

    These are programme or unmapped columns with 2 to `MAX_CAMPUS_COUNT` distinct values, fewest values first.
    """
    rows_by_kind = {
        FileKind.ADMISSION: records.entries[records.entries["row"] >= 0],
        FileKind.ACADEMIC: records.results,
    }
    candidates = []
    for kind in (kind for kind in rows_by_kind if kind in records.sources):
        frame, student_rows = records.sources[kind].frame, rows_by_kind[kind]
        programme_headers = records.mapping.get_headers(kind, "programme")
        for header in frame:
            distinct_count = len(frame[header].cat.categories)
            if 1 < distinct_count <= MAX_CAMPUS_COUNT and (
                header in programme_headers or header not in records.mapping.get_assigned_headers(kind)
            ):
                candidates.append(
                    (distinct_count, header, student_rows["student"], frame[header].iloc[student_rows["row"]])
                )
    for _, header, students, values in sorted(candidates, key=lambda candidate: candidate[0]):
        yield header, _find_first_value_per_student(students, values, len(records.student_ids))


def _has_group_ending_early(enrolments: pd.DataFrame, group_indices: np.ndarray, terms_per_year: int) -> bool:
    """Return True if one group's records end at least a year before the export does.

    The group must end abruptly, at its normal size and with first-year students in it. `group_indices` has one item per
    student.
    """
    is_first_year = enrolments["term"] - enrolments["first_term"] < terms_per_year
    enrolment_flags = enrolments[["is_due", "is_last_term"]].assign(is_first_year=is_first_year)
    counts_by_group_and_term = enrolment_flags.groupby([group_indices[enrolments["student"]], enrolments["term"]]).sum()
    export_last_term = enrolments["term"].max()
    for _, group_counts in counts_by_group_and_term.groupby(level=0):
        (_, group_last_term) = group_counts.index[-1]
        last_term_counts = group_counts.iloc[-1]
        earlier_exit_counts = group_counts["is_last_term"].iloc[:-1]
        is_at_full_size = last_term_counts["is_due"] >= max(
            MIN_RELIABLE_STUDENT_COUNT, 0.5 * group_counts["is_due"].median()
        )
        # A truncated campus has both steady attrition and a sudden end. A group defined by its last term, or by a
        # dropout status, has only one of the two.
        has_steady_attrition = earlier_exit_counts.iloc[:-terms_per_year].sum() >= 0.15 * last_term_counts["is_due"]
        is_sudden_end = last_term_counts["is_due"] >= 2 * earlier_exit_counts.iloc[-terms_per_year:].max()
        if (
            group_last_term <= export_last_term - terms_per_year
            and is_at_full_size
            and has_steady_attrition
            and is_sudden_end
            and 0 < last_term_counts["is_first_year"] < group_counts["is_first_year"].sum()
        ):
            return True
    return False


def find_unlabelled_campus_ends(
    records: Records, enrolments: pd.DataFrame, first_term: int, last_term: int
) -> list[int]:
    """Return the terms after which part of a pooled export ends, when no column identifies that part."""
    terms_per_year = records.calendar.terms_per_year
    end_terms = {
        *_find_mass_exit_terms(enrolments, first_term, last_term, terms_per_year),
        *_find_programme_cutoff_terms(records.results, enrolments),
    }
    return sorted(int(term) for term in end_terms if term <= last_term - terms_per_year)


def _find_mass_exit_terms(enrolments: pd.DataFrame, first_term: int, last_term: int, terms_per_year: int) -> list[int]:
    """Return the terms after which unusually many junior students never return and the intake also drops.

    The intake distinguishes truncated records from a year of high attrition, after which it is stable.
    """
    # Students first recorded in the export's first year may be seniors returning from a break.
    entrant_enrolments = enrolments[enrolments["first_term"] >= first_term + terms_per_year]
    junior_enrolments = entrant_enrolments[
        entrant_enrolments["is_due"]
        & (entrant_enrolments["term"] - entrant_enrolments["first_term"] <= terms_per_year)
        & (entrant_enrolments["term"] < last_term)
    ]
    exit_rates = junior_enrolments.groupby("term")["is_last_term"].agg(["mean", "size"])
    exit_rates = exit_rates[exit_rates["size"] >= MIN_RELIABLE_STUDENT_COUNT]
    typical_exit_rate = (
        exit_rates["mean"].groupby(exit_rates.index % terms_per_year).transform("median").clip(0.02, 0.98)
    )
    excess_exit_rate = exit_rates["mean"] - typical_exit_rate
    is_significant = excess_exit_rate > 5 * np.sqrt(typical_exit_rate * (1 - typical_exit_rate) / exit_rates["size"])
    entry_terms = entrant_enrolments["first_term"][entrant_enrolments["first_term"] == entrant_enrolments["term"]]

    def has_intake_drop(term: int) -> bool:
        window_terms = (
            min(2, (last_term - term) // terms_per_year, (term - first_term + 1) // terms_per_year - 1) * terms_per_year
        )
        intake_before = entry_terms.between(term - window_terms + 1, term).sum()
        intake_after = entry_terms.between(term + 1, term + window_terms).sum()
        return bool(intake_after < intake_before * (1 - 0.75 * excess_exit_rate[term]))

    candidate_terms = exit_rates.index[(excess_exit_rate >= MIN_MASS_EXIT_EXCESS_RATE) & is_significant]
    return [term for term in candidate_terms if has_intake_drop(term)]


def _find_programme_cutoff_terms(results: pd.DataFrame, enrolments: pd.DataFrame) -> list[int]:
    """Return the terms in which several programmes end and most of their students neither graduate nor transfer."""
    regular_results = results.loc[~results["extra"], ["student", "term", "programme"]]
    last_term_results = regular_results[
        regular_results["term"] == regular_results.groupby("programme", observed=True)["term"].transform("max")
    ]
    last_term_enrolments = last_term_results.drop_duplicates(["student", "term"]).merge(
        enrolments[enrolments["is_due"]], on=["student", "term"]
    )
    exit_counts_by_term = (
        last_term_enrolments.groupby(["term", "programme"], observed=True)["is_last_term"]
        .agg(["sum", "size"])
        .groupby("term")
    )
    exit_counts = exit_counts_by_term["sum"].sum()
    is_cutoff = (exit_counts - exit_counts_by_term["sum"].max() >= MIN_RELIABLE_STUDENT_COUNT) & (
        exit_counts >= 0.8 * exit_counts_by_term["size"].sum()
    )
    return exit_counts.index[is_cutoff].tolist()
