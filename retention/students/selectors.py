"""Load and search the rosters of a study: its training students, its current students and its uploaded files."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from uuid import UUID

import numpy as np
import pandas as pd
from django.http import Http404
from django.utils.translation import gettext as _

from engine.core import get_identifier_columns
from engine.scoring import ClassifiedStudents, LeafAssignments, SchemaMismatch
from engine.studies import FinishedStudy
from engine.tables import normalize_text
from retention.documents.models import Download
from retention.storage.files import load_frame, read_file_bytes
from retention.students.models import StudentFile
from retention.studies.classification import classify_students
from retention.studies.context import StudyContext
from retention.studies.models import Study
from retention.studies.selectors import load_study_context

# These keys appear in URLs and stored job arguments. The key of an uploaded file's roster is its id.
PAST_ROSTER_KEY = "past"
CURRENT_ROSTER_KEY = "current"

_ROSTER_CACHE_SIZE = 4

_MAX_SEARCH_MATCHES = 8
_MAX_SEARCHED_FILES = 2


@dataclass(frozen=True, eq=False)
class Roster:
    """A table of students, identified in URLs by `key`.

    `row_numbers` identify the students who have no identifier: line numbers for an uploaded file, and otherwise row
    numbers from 1.
    """

    key: str
    table: pd.DataFrame
    row_numbers: np.ndarray

    @property
    def identifier_columns(self) -> list[str]:
        return [name for name in get_identifier_columns(self.table) if name in self.table]

    def format_identifiers(self, row_index: int) -> list[str]:
        """Return the student's non-missing identifiers or, if there are none, their row or line number."""
        if identifiers := [str(cell) for column in self._identifier_arrays if not pd.isna(cell := column[row_index])]:
            return identifiers
        template = _("Row %(number)s") if self.key in (PAST_ROSTER_KEY, CURRENT_ROSTER_KEY) else _("Line %(number)s")
        return [template % {"number": self.row_numbers[row_index]}]

    def match_search(self, query: str) -> np.ndarray:
        """Return a mask of the students whose identifiers contain every word of `query`, ignoring case and accents."""
        is_match = np.ones(len(self.table), dtype=bool)
        for word in normalize_text(query).split():
            if self.identifier_columns or word.isdigit():
                is_match &= self._search_texts.str.contains(word, regex=False).to_numpy(dtype=bool)
            else:
                is_match &= word in normalize_text(self.format_identifiers(0)[0])
        return is_match

    @cached_property
    def search_text_lengths(self) -> np.ndarray:
        return self._search_texts.str.len().to_numpy()

    @cached_property
    def _identifier_arrays(self) -> list[np.ndarray]:
        return [self.table[name].to_numpy(dtype=object) for name in self.identifier_columns]

    @cached_property
    def _search_texts(self) -> pd.Series:
        rows = zip(*(self._identifier_arrays or [self.row_numbers]), strict=True)
        # `cell == cell` is False for NaN.
        texts = [normalize_text(" ".join(str(cell) for cell in row if cell == cell)) for row in rows]
        return pd.Series(texts, dtype="str")


@dataclass(frozen=True, eq=False)
class ScoredRoster:
    """A roster with the classification of each of its rows."""

    roster: Roster
    classified_students: ClassifiedStudents


@dataclass(frozen=True)
class StudentMatch:
    """A search result: row `row_index` of the roster `roster_key`, whose display name is `roster_label`."""

    roster_key: str
    row_index: int
    identifiers: list[str]
    roster_label: str


def get_past_roster(study_context: StudyContext) -> Roster:
    """Return the roster of the students that the tree was trained on."""
    return _build_cached_past_roster(study_context.finished_study)


@lru_cache(_ROSTER_CACHE_SIZE)
def _build_cached_past_roster(finished_study: FinishedStudy) -> Roster:
    return Roster(PAST_ROSTER_KEY, finished_study.table, np.arange(len(finished_study.table)) + 1)


def get_scored_current_roster(study_context: StudyContext) -> ScoredRoster | None:
    """Return the study's current students, classified and cached, or None if it has none."""

    def score_roster() -> ScoredRoster | None:
        if (current_table := study_context.current_students) is None or current_table.empty:
            return None
        classified_students = classify_students(study_context, current_table)
        roster = Roster(CURRENT_ROSTER_KEY, classified_students.table, np.arange(len(current_table)) + 1)
        return ScoredRoster(roster, classified_students)

    return study_context.cache.get_or_compute("students.current", score_roster)


def load_scored_file_roster(student_file: StudentFile) -> ScoredRoster:
    return _load_cached_file_roster(student_file.pk, student_file.table_id)


@lru_cache(_ROSTER_CACHE_SIZE)
def _load_cached_file_roster(student_file_id: UUID, table_id: UUID) -> ScoredRoster:
    """Load a classified file. `table_id` is only part of the cache key: it changes when the file is read again."""
    queryset = StudentFile.objects.select_related("study__programme", "table", "leaf_assignments")
    student_file = queryset.get(pk=student_file_id)
    table = load_frame(student_file.table)
    leaf_assignments = LeafAssignments.from_bytes(read_file_bytes(student_file.leaf_assignments))
    classified_students = ClassifiedStudents(
        load_study_context(student_file.study).result.model,
        table,
        leaf_assignments,
        student_file.mismatch or SchemaMismatch(),
    )
    return ScoredRoster(Roster(str(student_file_id), table, table.index.to_numpy()), classified_students)


def get_roster_or_404(study: Study, study_context: StudyContext, roster_key: str) -> Roster:
    if roster_key == PAST_ROSTER_KEY:
        return get_past_roster(study_context)
    return get_scored_roster_or_404(study, study_context, roster_key).roster


def get_scored_roster_or_404(study: Study, study_context: StudyContext, roster_key: str) -> ScoredRoster:
    if roster_key == CURRENT_ROSTER_KEY and (current_roster := get_scored_current_roster(study_context)):
        return current_roster
    for student_file in study.student_files.exclude(table=None):
        if str(student_file.pk) == roster_key:
            return load_scored_file_roster(student_file)
    raise Http404


def search_students(study: Study, study_context: StudyContext, query: str) -> list[StudentMatch]:
    """Return up to `_MAX_SEARCH_MATCHES` students who match `query`: current, then uploaded, then training.

    Within a roster, shorter identifiers come first, so that 12 precedes 120.
    """
    matches: list[StudentMatch] = []
    for roster_label, roster in _iter_searchable_rosters(study, study_context):
        row_indices = np.flatnonzero(roster.match_search(query))
        order = np.argsort(roster.search_text_lengths[row_indices], kind="stable")
        row_indices = row_indices[order[: _MAX_SEARCH_MATCHES - len(matches)]]
        matches += [
            StudentMatch(roster.key, row_index, roster.format_identifiers(row_index), roster_label)
            for row_index in row_indices.tolist()
        ]
    return matches


def _iter_searchable_rosters(study: Study, study_context: StudyContext) -> Iterator[tuple[str, Roster]]:
    """Yield the (label, roster) pairs to search, in order of priority."""
    if current_roster := get_scored_current_roster(study_context):
        yield _("Current student"), current_roster.roster
    student_files = study.student_files.exclude(table=None).select_related("file").order_by("-created_at")
    for student_file in student_files[:_MAX_SEARCHED_FILES]:
        yield str(student_file), load_scored_file_roster(student_file).roster
    yield _("In the study"), get_past_roster(study_context)


def get_download_study(download: Download) -> Study:
    """Return the study of a student list `download`, whose owner is that study or one of its uploaded files."""
    owner_id = str(download.job.owner_id)
    study_id = StudentFile.objects.filter(pk=owner_id).values_list("study", flat=True).first()
    return download.programme.studies.get(pk=study_id or owner_id)
