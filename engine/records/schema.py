"""The normalized form of a programme's exports, which studies and course advice take as input."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.messages import Message
from engine.records.calendar import Calendar
from engine.records.curriculum import Curriculum
from engine.records.mapping import FileKind, Mapping
from engine.records.sources import SourcesByKind


@dataclass(frozen=True)
class Records:
    """A programme's exports after parsing and normalization.

    In every frame, "student" is an index in `student_ids`, "row" is a row position in the source file, and "term" is an
    absolute term number.

    Attributes
    ----------
    sources : dict of FileKind to ExportSource
        The unconverted files.
    mapping : Mapping
        The complete mapping with which they were read.
    calendar : Calendar
        Converts between term labels and term numbers.
    curriculum : Curriculum
        The plans, equivalences and prerequisites.
    student_ids : Index
        The identifiers of the students in all files.
    results : DataFrame
        One row per student, term and course, sorted by student and time. Columns: student, term, extra and moment (see
        `TermSlot`), course (the current code), course_taken (the recorded code), credits, credits_earned, grade,
        result, passed, failed, programme, campus, row.
    entries : DataFrame
        The entries that the files state, sorted by student and term. Columns: student, term (`NEVER` if not stated),
        programme, campus, transfer, row (in the admission file, or -1).
    degrees : DataFrame or None
        Columns: student, term, programme. None if the files have no degree records.
    selected_programmes : list of str
        The programme codes that `mapping.programmes` matches. Empty if no programme is selected.
    notes : list of Message
        The problems found while reading the files.
    """

    sources: SourcesByKind
    mapping: Mapping
    calendar: Calendar
    curriculum: Curriculum
    student_ids: pd.Index
    results: pd.DataFrame
    entries: pd.DataFrame
    degrees: pd.DataFrame | None
    selected_programmes: list[str]
    notes: list[Message]

    @property
    def has_courses(self) -> bool:
        return bool(self.mapping.get_headers(FileKind.ACADEMIC, "course"))

    def build_programme_mask(self, frame: pd.DataFrame) -> np.ndarray:
        """Return a mask of the rows of `frame` in `selected_programmes`, or of all rows if none is selected."""
        if not self.selected_programmes:
            return np.ones(len(frame), dtype=bool)
        return frame["programme"].isin(self.selected_programmes).to_numpy()
