"""Build the adviser's training table: past enrolments, with their features as of the start of their term."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.advising.catalog import CourseCatalog
from engine.advising.course_statistics import CourseStatistics
from engine.advising.features import EnrolmentBatch, FeatureColumns, compute_enrolment_features
from engine.advising.transcript import Transcript
from engine.messages import InputError, ProgressCallback, discard_progress

# Bounds memory, since each enrolment is paired with every earlier attempt of its student.
_ENROLMENT_BATCH_SIZE = 20_000


@dataclass(frozen=True, eq=False)
class EnrolmentTable:
    """One row per enrolment in a regular term by a student who has an earlier term, sorted by term."""

    catalog: CourseCatalog
    features: pd.DataFrame
    is_passed: np.ndarray
    grade: np.ndarray
    term: np.ndarray
    student: np.ndarray

    def __len__(self) -> int:
        return len(self.is_passed)

    @property
    def course(self) -> np.ndarray:
        return pd.Index(self.catalog.course_codes).get_indexer(self.features["course"])

    @property
    def year(self) -> np.ndarray:
        return np.array(self.catalog.term_years)[self.term - self.catalog.first_term]

    @property
    def term_labels(self) -> dict[int, str]:
        return {term: self.catalog.format_term(term) for term in np.unique(self.term).tolist()}

    def select_rows(self, indexer: np.ndarray) -> EnrolmentTable:
        features = self.features.iloc[indexer].reset_index(drop=True)
        features["course"] = features["course"].cat.remove_unused_categories()
        return replace(
            self,
            features=features,
            is_passed=self.is_passed[indexer],
            grade=self.grade[indexer],
            term=self.term[indexer],
            student=self.student[indexer],
        )

    def select_training_rows(self, term: int) -> EnrolmentTable:
        """Return the rows before `term`, without the courses that are retired by then."""
        is_retired = self.features["course"].isin(self.catalog.find_retired_courses(term)).to_numpy()
        return self.select_rows((self.term < term) & ~is_retired)


def training_table(transcript: Transcript, progress: ProgressCallback = discard_progress) -> EnrolmentTable:
    """Build the table from which to train a model for the next term.

    Parameters
    ----------
    transcript : Transcript
        The programme's course results, from `transcript_of`.
    progress : callable, optional
        Called with the fraction complete and None. It may raise to stop the computation.

    Returns
    -------
    EnrolmentTable
        The past enrolments and their features, without first terms, summers, validated and retired courses.

    Raises
    ------
    InputError
        If no student has results in a term after their first.
    """
    return build_enrolment_table(transcript, progress).select_training_rows(transcript.catalog.next_term)


def build_enrolment_table(transcript: Transcript, progress: ProgressCallback = discard_progress) -> EnrolmentTable:
    """Return the enrolments of every complete term, including retired courses. Raise `InputError` if none qualifies."""
    rows, catalog = transcript.rows, transcript.catalog
    has_history = transcript.first_terms[rows.student] < rows.term
    is_example = (
        rows.is_attempted & rows.is_in_programme & has_history & ~rows.is_extra_term & (rows.term <= catalog.last_term)
    )
    if not is_example.any():
        raise InputError("advising.one_term")
    terms = np.unique(rows.term[is_example]).tolist()
    row_index_batches = []
    feature_batches = []
    for term_index, term in enumerate(terms):
        course_statistics = CourseStatistics(catalog, rows, term)
        term_row_indices = np.flatnonzero((rows.term == term) & ~rows.is_extra_term)
        loads = rows.select_rows(term_row_indices).compute_term_loads(course_statistics.credits)
        example_indices = np.flatnonzero(is_example[term_row_indices])
        batch_starts = range(_ENROLMENT_BATCH_SIZE, len(example_indices), _ENROLMENT_BATCH_SIZE)
        for batch in np.split(example_indices, batch_starts):
            progress(term_index / len(terms), None)
            batch_rows = rows.select_rows(term_row_indices[batch])
            enrolments = EnrolmentBatch(batch_rows.student, batch_rows.course, loads[batch], batch_rows.programme)
            feature_batches.append(compute_enrolment_features(course_statistics, rows, enrolments))
            row_index_batches.append(term_row_indices[batch])
    example_rows = rows.select_rows(np.concatenate(row_index_batches))
    columns = {name: np.concatenate([batch[name] for batch in feature_batches]) for name in feature_batches[0]}
    features = build_feature_frame(catalog, example_rows.course, columns)
    return EnrolmentTable(
        catalog, features, example_rows.is_passed, example_rows.grade, example_rows.term, example_rows.student
    )


def build_feature_frame(catalog: CourseCatalog, course_indices: np.ndarray, columns: FeatureColumns) -> pd.DataFrame:
    """Return `columns` as a frame, preceded by a categorical "course" column with the codes of `course_indices`."""
    distinct_courses, category_codes = np.unique(course_indices, return_inverse=True)
    course_codes = [catalog.course_codes[course_index] for course_index in distinct_courses]
    course_column = pd.Categorical.from_codes(category_codes, course_codes)
    return pd.DataFrame({"course": course_column, **columns})
