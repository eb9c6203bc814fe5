"""The subset of a programme's records that course advice uses, and its stored format."""

import io
import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from engine.advising.catalog import CourseCatalog
from engine.core import Key, check_keys, from_json, get_values_by_key, to_field_arguments, to_json
from engine.messages import InputError
from engine.records import (
    NEVER,
    CourseResult,
    FileKind,
    Records,
    compute_earliest_terms,
    compute_latest_terms,
    detect_coverage,
    normalize_code,
)

# Transcripts store indices into this list, so its order is part of their format.
COURSE_RESULTS = list(CourseResult)
# The weight of a grade in a course without credits, so that it still has a weighted mean.
_MIN_GRADE_WEIGHT = 1e-6

_CURRICULUM_NOTE_CODES = {"records.prerequisite_cycle", "records.unknown_courses", "records.untaken_courses"}


@dataclass(frozen=True, eq=False)
class ResultRows:
    """Course results as parallel arrays, sorted by student and time.

    A request reads a few dozen rows of one student, for which a DataFrame would be too slow.

    Attributes
    ----------
    student : ndarray
        Indices in `Transcript.student_ids`.
    term, is_extra_term : ndarray
        The term index. An extra term, such as a summer, has the index of the regular term that follows it.
    course, recorded_course : ndarray
        Indices in `CourseCatalog.course_codes` of the current code and of the code on record.
    result : ndarray
        Indices in `COURSE_RESULTS`.
    programme : ndarray
        Indices in `CourseCatalog.programmes`, or -1 if unknown.
    """

    student: Annotated[np.ndarray, Key("student")]
    term: Annotated[np.ndarray, Key("term")]
    is_extra_term: Annotated[np.ndarray, Key("extra")]
    course: Annotated[np.ndarray, Key("course")]
    recorded_course: Annotated[np.ndarray, Key("taken")]
    credits: Annotated[np.ndarray, Key("credits")]
    grade: Annotated[np.ndarray, Key("grade")]
    result: Annotated[np.ndarray, Key("result")]
    programme: Annotated[np.ndarray, Key("programme")]
    is_in_programme: Annotated[np.ndarray, Key("in_programme")]

    def __len__(self) -> int:
        return len(self.student)

    def select_rows(self, indexer: Any) -> ResultRows:
        return ResultRows(**{field.name: getattr(self, field.name)[indexer] for field in fields(self)})

    def select_before_term(self, term: int) -> ResultRows:
        """Return the rows known at the start of regular term `term`, including the extra term with the same index."""
        return self.select_rows((self.term < term) | ((self.term == term) & self.is_extra_term))

    def select_student(self, student_index: int) -> ResultRows:
        bounds = np.searchsorted(self.student, np.array([student_index, student_index + 1], self.student.dtype))
        return self.select_rows(slice(*bounds))

    def has_result(self, *results: CourseResult) -> np.ndarray:
        """Return a mask of the rows whose result is one of `results`."""
        return np.array([result in results for result in COURSE_RESULTS])[self.result]

    def compute_term_loads(self, course_credits: np.ndarray) -> np.ndarray:
        """Return, for each row, its student's total credits in that term, without validated courses.

        `course_credits` is indexed by course.
        """
        student_term_indices = np.cumsum(self.is_first_of_term) - 1
        enrolled_credits = course_credits[self.course] * ~self.has_result(CourseResult.VALIDATED)
        return np.bincount(student_term_indices, enrolled_credits)[student_term_indices]

    @property
    def is_first_of_term(self) -> np.ndarray:
        """Whether each row is the first of its student in its term."""
        return (np.diff(self.student, prepend=-1) != 0) | (np.diff(2 * self.term - self.is_extra_term, prepend=-1) != 0)

    @cached_property
    def is_passed(self) -> np.ndarray:
        return self.has_result(CourseResult.PASSED, CourseResult.VALIDATED)

    @cached_property
    def is_failed(self) -> np.ndarray:
        """Whether each row is a failure, absence or withdrawal, since none of them earns the credits."""
        return self.has_result(CourseResult.FAILED, CourseResult.ABSENT, CourseResult.WITHDRAWN)

    @cached_property
    def is_attempted(self) -> np.ndarray:
        """Whether each row is a completed attempt, as opposed to a validated course or one in progress."""
        return self.is_failed | self.has_result(CourseResult.PASSED)

    @cached_property
    def grade_weight(self) -> np.ndarray:
        """The credits of each attempt that has a grade, and 0 for the other rows."""
        return np.where(self.is_attempted & ~np.isnan(self.grade), np.maximum(self.credits, _MIN_GRADE_WEIGHT), 0)


@dataclass(frozen=True, eq=False)
class Transcript:
    """The course results of all of a programme's students.

    Attributes
    ----------
    catalog : CourseCatalog
        The courses, plans and terms.
    rows : ResultRows
        One row per course result.
    student_ids : list of str
        The ids to which student indices refer.
    may_have_prior_studies : ndarray of shape (n_students,)
        True if the student transferred in or may have studied before the export begins.
    is_new_entrant : ndarray of shape (n_students,)
        True if the student has a recorded entry within the export's period, and is not a transfer.
    """

    catalog: CourseCatalog
    rows: ResultRows
    student_ids: list[str]
    may_have_prior_studies: np.ndarray
    is_new_entrant: np.ndarray

    @cached_property
    def first_terms(self) -> np.ndarray:
        """Each student's first regular term on record."""
        regular_rows = self.rows.select_rows(~self.rows.is_extra_term)
        return compute_earliest_terms(regular_rows.student, regular_rows.term, len(self.student_ids))

    def find_student(self, student_id: str) -> int | None:
        """Return the index of `student_id`, matched exactly or else after normalization, or None."""
        exact_index = self._index_by_id.get(student_id)
        return self._index_by_normalized_id.get(normalize_code(student_id)) if exact_index is None else exact_index

    def search_students(self, query: str, limit: int) -> list[int]:
        """Return up to `limit` indices of the programme's students whose id contains `query`, latest enrolled first."""
        normalized_ids, student_indices = self._search_index
        return student_indices[np.strings.find(normalized_ids, normalize_code(query)) >= 0][:limit].tolist()

    @cached_property
    def last_terms(self) -> np.ndarray:
        return compute_latest_terms(self.rows.student, self.rows.term, len(self.student_ids))

    @cached_property
    def _index_by_id(self) -> dict[str, int]:
        return {student_id: student_index for student_index, student_id in enumerate(self.student_ids)}

    @cached_property
    def _index_by_normalized_id(self) -> dict[str, int | None]:
        """Student indices by normalized id. A shared id maps to None, to avoid showing the wrong student."""
        index_by_id: dict[str, int | None] = {}
        for student_index, normalized_id in enumerate(self._normalized_ids):
            index_by_id[normalized_id] = None if normalized_id in index_by_id else student_index
        return index_by_id

    @cached_property
    def _normalized_ids(self) -> list[str]:
        return [normalize_code(student_id) for student_id in self.student_ids]

    @cached_property
    def _search_index(self) -> tuple[np.ndarray, np.ndarray]:
        student_order = np.argsort(-self.last_terms, kind="stable")
        other_programme_students = np.setdiff1d(self.rows.student, self.rows.student[self.rows.is_in_programme])
        student_order = student_order[~np.isin(student_order, other_programme_students)]
        return np.array(self._normalized_ids, dtype=np.dtypes.StringDType())[student_order], student_order

    def to_bytes(self) -> bytes:
        header_json = json.dumps({"outline": to_json(self.catalog), "students": self.student_ids})
        header = np.frombuffer(header_json.encode(), dtype=np.uint8)
        stream = io.BytesIO()
        arrays: dict[str, Any] = {
            "began_earlier": self.may_have_prior_studies,
            "is_new": self.is_new_entrant,
            **get_values_by_key(self.rows),
        }
        np.savez(stream, header=header, **arrays)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Transcript:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").tobytes())
        catalog = from_json(CourseCatalog, header["outline"])
        check_keys(header, ["outline", "students"])
        may_have_prior_studies = arrays.pop("began_earlier")
        is_new_entrant = arrays.pop("is_new")
        rows = ResultRows(**to_field_arguments(ResultRows, arrays))
        return cls(catalog, rows, header["students"], may_have_prior_studies, is_new_entrant)


def transcript_of(records: Records) -> Transcript:
    """Extract the data that course advice uses from a programme's records.

    Parameters
    ----------
    records : Records
        The result of `read_records`, with one academic row per student and course.

    Returns
    -------
    Transcript
        The course results, the students and the course catalogue.

    Raises
    ------
    InputError
        If `records` has no courses, or neither grades nor pass/fail results.
    """
    if not records.has_courses:
        raise InputError("advising.no_courses")
    if not any(records.mapping.get_headers(FileKind.ACADEMIC, role) for role in ("grade", "status")):
        raise InputError("advising.no_grades")
    rows, student_count = _build_result_rows(records), len(records.student_ids)
    if not rows.is_attempted.any():
        raise InputError("advising.no_grades")
    coverage = detect_coverage(records)
    export_first_terms = coverage.get_student_span_terms(lambda span: span.first_term)
    entry_terms = compute_earliest_terms(records.entries["student"], records.entries["term"], student_count)
    first_record_terms = compute_earliest_terms(rows.student, rows.term, student_count)
    is_entry_unknown = (first_record_terms <= export_first_terms) & (not records.mapping.first_term_is_new)
    may_have_prior_studies = np.where(entry_terms < NEVER, entry_terms < export_first_terms, is_entry_unknown)
    may_have_prior_studies[records.entries["student"][records.entries["transfer"].astype(bool)]] = True
    catalog = _build_catalog(records, rows, coverage.last_term)
    is_new_entrant = (entry_terms < NEVER) & ~may_have_prior_studies
    return Transcript(catalog, rows, records.student_ids.tolist(), may_have_prior_studies, is_new_entrant)


def _build_result_rows(records: Records) -> ResultRows:
    results = records.results[records.results["course"].notna()]
    return ResultRows(
        student=results["student"].to_numpy(np.int32),
        term=results["term"].to_numpy(np.int32),
        is_extra_term=results["extra"].to_numpy(bool),
        course=results["course"].cat.codes.to_numpy(np.int32),
        recorded_course=results["course_taken"].cat.codes.to_numpy(np.int32),
        credits=results["credits"].to_numpy(float),
        grade=results["grade"].to_numpy(float),
        result=results["result"].cat.codes.to_numpy(np.int8),
        programme=results["programme"].cat.codes.to_numpy(np.int32),
        is_in_programme=records.build_programme_mask(results),
    )


def _build_catalog(records: Records, rows: ResultRows, last_term: int) -> CourseCatalog:
    # If the term after `last_term` already has enrolments, advise on the one after it.
    next_term = last_term + 1 + bool(((rows.term == last_term + 1) & ~rows.is_extra_term).any())
    plan_start_terms = [plan.valid_from for plan in records.curriculum.plans if plan.valid_from is not None]
    boundary_terms = [int(rows.term.min()), int(rows.term.max()), last_term, next_term, *plan_start_terms]
    terms = range(min(boundary_terms) - 1, max(boundary_terms) + 1)
    return CourseCatalog(
        course_codes=records.results["course"].cat.categories.tolist(),
        programmes=records.results["programme"].cat.categories.tolist(),
        curriculum=records.curriculum,
        pass_mark=records.mapping.pass_mark,
        first_term=terms[0],
        last_term=last_term,
        next_term=next_term,
        term_labels=[records.calendar.format_term(term) for term in terms],
        term_years=[records.calendar.get_year(term) for term in terms],
        terms_per_year=records.calendar.terms_per_year,
        notes=[note for note in records.notes if note.code in _CURRICULUM_NOTE_CODES],
        points_by_letter={
            letter.value: letter.points for letter in records.mapping.letters if letter.points is not None
        },
    )
