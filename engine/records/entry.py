"""Determine each student's entry term, and the records that count toward the selected programmes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.records.calendar import NEVER, compute_earliest_terms
from engine.records.coverage import RecordCoverage
from engine.records.schema import Records


@dataclass(frozen=True)
class StudentEntries:
    """Each student's entry into the programme. Every array has one item per student.

    entry_terms:        the absolute entry term, or `NEVER`
    admission_rows:     the row position in the admission file, or -1
    exclusion_reasons:  the reason for exclusion from every study, or ""
    results:            the rows of `Records.results` that count, with an added column "relative_term"
    degree_terms:       the absolute term of the first degree that counts, or `NEVER`
    """

    entry_terms: np.ndarray
    admission_rows: np.ndarray
    is_transfer: np.ndarray
    exclusion_reasons: np.ndarray
    results: pd.DataFrame
    degree_terms: np.ndarray


def resolve_student_entries(records: Records, coverage: RecordCoverage) -> StudentEntries:
    """Return each student's entry term and exclusion reason.

    The entry term is the one that the exports state. It is the first term in the selected programmes if none is stated,
    or if the student came from another programme.
    """
    student_count, mapping, results = len(records.student_ids), records.mapping, records.results
    programme_results = results[records.build_programme_mask(results)]
    first_terms, first_programme_terms = (
        compute_earliest_terms(rows["student"], rows["term"], student_count) for rows in (results, programme_results)
    )
    entries = _select_programme_entries(records)
    stated_entry_terms = entries["term"].reindex(range(student_count), fill_value=NEVER).to_numpy()
    is_from_other_programme = (first_terms < first_programme_terms) & (first_programme_terms < NEVER)
    entry_terms = np.where(
        (stated_entry_terms < NEVER) & ~is_from_other_programme, stated_entry_terms, first_programme_terms
    )

    export_first_terms = coverage.get_student_span_terms(lambda span: span.first_term)
    admission_terms = compute_earliest_terms(records.entries["student"], records.entries["term"], student_count)
    is_entry_unknown = (
        (admission_terms == NEVER) & (entry_terms <= export_first_terms) & (not mapping.first_term_is_new)
    )
    is_transfer = entries["transfer"].reindex(range(student_count), fill_value=False).to_numpy(bool)
    is_in_programme = (first_programme_terms < NEVER) | (
        (first_terms == NEVER) & np.isin(np.arange(student_count), entries.index)
    )
    degree_terms = _compute_first_degree_terms(records)
    exclusion_masks = {
        "other_programme": ~is_in_programme & bool(records.selected_programmes),
        "no_record": first_programme_terms == NEVER,
        "degree_before_entry": degree_terms < entry_terms,
        "before_records": (entry_terms < export_first_terms)
        | ((admission_terms < export_first_terms) & (entry_terms <= export_first_terms)),
        "entry_unknown": is_entry_unknown,
        "transfer": is_transfer & mapping.without_transfers,
    }
    included_results = results if mapping.institution_wide else programme_results
    return StudentEntries(
        entry_terms=entry_terms,
        admission_rows=entries["row"].reindex(range(student_count), fill_value=-1).to_numpy(),
        is_transfer=is_transfer,
        exclusion_reasons=np.select(list(exclusion_masks.values()), list(exclusion_masks), ""),
        results=included_results.assign(
            relative_term=included_results["term"] - entry_terms[included_results["student"]] + 1
        ),
        degree_terms=degree_terms,
    )


def _select_programme_entries(records: Records) -> pd.DataFrame:
    """Return each student's first entry to the selected programmes, indexed by student.

    An enrolled student who has only entries to other programmes gets the first of those, with the term `NEVER`.
    """
    entries = records.entries
    is_in_programme = records.build_programme_mask(entries) | entries["programme"].isna().to_numpy()
    other_programme_entries = entries[
        ~is_in_programme & entries["student"].isin(records.results["student"]).to_numpy()
    ].assign(term=NEVER)
    return (
        pd.concat([entries[is_in_programme], other_programme_entries]).drop_duplicates("student").set_index("student")
    )


def _compute_first_degree_terms(records: Records) -> np.ndarray:
    student_count, degrees = len(records.student_ids), records.degrees
    if degrees is None:
        return np.full(student_count, NEVER)
    if not records.mapping.institution_wide:
        degrees = degrees[records.build_programme_mask(degrees)]
    return compute_earliest_terms(degrees["student"], degrees["term"], student_count)
