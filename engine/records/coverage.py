"""Determine which terms the records of each campus cover.

An undetected gap or early end would label whole cohorts as leavers.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.messages import Message, build_message
from engine.records.calendar import NEVER, compute_earliest_terms
from engine.records.campuses import assign_campuses, find_unlabelled_campus_ends
from engine.records.gaps import (
    build_term_enrolments,
    count_students_by_term,
    find_collapsed_terms,
    find_first_term,
    find_runs_without_degrees,
)
from engine.records.schema import Records


@dataclass(frozen=True)
class ObservedSpan:
    """The absolute terms that one campus's records cover.

    `gaps` are the terms missing from its academic records, and `degree_gaps` those missing from its degree records.
    """

    campus: str | None
    first_term: int
    last_term: int
    gaps: list[int]
    degree_gaps: list[int]


@dataclass(frozen=True)
class RecordCoverage:
    """The observed span of each campus. `campus_indices` gives each student's index in `spans`."""

    spans: list[ObservedSpan]
    campus_indices: np.ndarray
    notes: list[Message]

    @property
    def last_term(self) -> int:
        return max(span.last_term for span in self.spans)

    @property
    def gaps(self) -> list[int]:
        return sorted({gap for span in self.spans for gap in span.gaps})

    def get_student_span_terms(self, get_term: Callable[[ObservedSpan], int]) -> np.ndarray:
        """Return `get_term(span)` for the span of each student's campus."""
        return np.array([get_term(span) for span in self.spans])[self.campus_indices]

    def find_next_gap_terms(self, get_gaps: Callable[[ObservedSpan], list[int]], start_terms: np.ndarray) -> np.ndarray:
        """Return each student's first term in `get_gaps(span)` at or after their item of `start_terms`, or `NEVER`."""
        next_gap_terms = np.full(len(start_terms), NEVER)
        for campus_index, span in enumerate(self.spans):
            is_on_campus, gaps = self.campus_indices == campus_index, get_gaps(span)
            next_gap_terms[is_on_campus] = np.array([*gaps, NEVER])[np.searchsorted(gaps, start_terms[is_on_campus])]
        return next_gap_terms


def detect_coverage(records: Records, graduation_terms: np.ndarray | None = None) -> RecordCoverage:
    """Detect the first term, last term and gaps of each campus's records.

    `graduation_terms` gives each student's absolute graduation term, for use when there are no degree records.
    """
    student_count, degrees = len(records.student_ids), records.degrees
    degree_terms = (
        np.full(student_count, NEVER)
        if degrees is None
        else compute_earliest_terms(degrees["student"], degrees["term"], student_count)
    )
    enrolments = build_term_enrolments(records, degree_terms if graduation_terms is None else graduation_terms)
    campus_indices, campus_names, notes = assign_campuses(records, enrolments)
    enrolments_by_campus = dict(list(enrolments.groupby(campus_indices[enrolments["student"]])))
    spans: list[ObservedSpan] = []
    last_term_by_campus: dict[str, str] = {}
    for campus_index, campus_name in enumerate(campus_names):
        detector = _GapDetector(records, campus_name, enrolments_by_campus.get(campus_index, enrolments))
        spans.append(detector.detect_span(degree_terms, may_mix_campuses=campus_names == [None]))
        if campus_index in enrolments_by_campus:
            notes += detector.notes
            if campus_name:
                last_term_by_campus[campus_name] = records.calendar.format_term(spans[-1].last_term)
    if len(set(last_term_by_campus.values())) > 1:
        notes.append(
            build_message(
                "records.different_ends", campuses=list(last_term_by_campus), terms=list(last_term_by_campus.values())
            )
        )
    return RecordCoverage(spans, campus_indices, notes)


class _GapDetector:
    """Detects the observed span of one campus, and appends a message to `notes` for each gap."""

    def __init__(self, records: Records, campus: str | None, enrolments: pd.DataFrame) -> None:
        self.records, self.calendar, self.campus, self.enrolments = records, records.calendar, campus, enrolments
        self.notes: list[Message] = []
        self.term_counts = count_students_by_term(enrolments, last_term=enrolments["term"].max())
        self.complete_terms = {self.calendar.parse_term(term_label) for term_label in records.mapping.complete_terms}
        self.collapsed_terms = find_collapsed_terms(self.term_counts)
        if 0 < enrolments["is_in_programme"].mean() < 1:
            # The selected programmes may be missing from a term that is complete for the rest of the campus.
            self.collapsed_terms |= find_collapsed_terms(
                count_students_by_term(enrolments[enrolments["is_in_programme"]], self.term_counts.index[-1])
            )
        self.collapsed_terms -= self.complete_terms

    def detect_span(self, degree_terms: np.ndarray, may_mix_campuses: bool) -> ObservedSpan:
        """Return the span. If `may_mix_campuses`, the term after an unlabelled campus's end is also a gap."""
        first_term = find_first_term(self.term_counts)
        last_term = self._find_last_usable_term(first_term)
        gaps = sorted(term for term in self.collapsed_terms if first_term < term < last_term)
        mass_exit_gaps = self._find_mass_exit_gaps(first_term, last_term) if may_mix_campuses else []
        for term in gaps + mass_exit_gaps:
            self._add_term_note("records.gap" if term in gaps else "records.mass_exit", term)
        degree_gaps = self._find_degree_gaps(degree_terms, last_term)
        return ObservedSpan(self.campus, first_term, last_term, sorted(gaps + mass_exit_gaps), degree_gaps)

    def _find_mass_exit_gaps(self, first_term: int, last_term: int) -> list[int]:
        end_terms = find_unlabelled_campus_ends(self.records, self.enrolments, first_term, last_term)
        return [
            end_term + 1
            for end_term in end_terms
            if end_term + 1 not in self.complete_terms and not {end_term, end_term + 1} & self.collapsed_terms
        ]

    def _find_last_usable_term(self, first_term: int) -> int:
        """Return the last term that is not collapsed, empty or mostly ungraded, up to `Mapping.last_term`."""
        term_counts, last_term, complete_terms = self.term_counts, int(self.term_counts.index[-1]), self.complete_terms
        if self.records.mapping.last_term:
            stated_last_slot = self.calendar.parse_slot(self.records.mapping.last_term)
            stated_last_term = stated_last_slot.term - stated_last_slot.is_extra
            last_term = min(last_term, stated_last_term)
            complete_terms = complete_terms | {stated_last_term}
        is_ungraded = (term_counts["in_progress_rate"] > 0.5) & (term_counts["in_progress_rate"] < 0.5).any()
        unusable_terms = (
            self.collapsed_terms | set(term_counts.index[is_ungraded | (term_counts["student_count"] == 0)])
        ) - complete_terms
        while last_term > first_term and last_term in unusable_terms:
            if term_counts["student_count"][last_term]:
                self._add_term_note(
                    "records.partial_last_term" if last_term in self.collapsed_terms else "records.ungraded_last_term",
                    last_term,
                )
            last_term -= 1
        return last_term

    def _find_degree_gaps(self, degree_terms: np.ndarray, last_term: int) -> list[int]:
        gaps: list[int] = []
        pauses: list[int] = []
        for run in find_runs_without_degrees(self.enrolments, degree_terms, last_term, self.calendar.terms_per_year):
            # A skipped ceremony's degrees are awarded at the next one, so a pause of under a year is only reported.
            (gaps if len(run) >= self.calendar.terms_per_year or run[-1] == last_term else pauses).extend(run)
        for message_code, terms in {"records.degree_gaps": gaps, "records.degree_pauses": pauses}.items():
            if terms:
                self.notes.append(
                    build_message(
                        message_code, campus=self.campus, term=[*map(self.calendar.format_term, terms)], students=0
                    )
                )
        return gaps

    def _add_term_note(self, message_code: str, term: int) -> None:
        student_count = int(self.term_counts["student_count"][term])
        self.notes.append(
            build_message(
                message_code, campus=self.campus, term=self.calendar.format_term(term), students=student_count
            )
        )
