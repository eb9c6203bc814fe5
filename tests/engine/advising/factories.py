"""Build the exports, transcript and adviser of a small simulated programme with four terms of grades."""

from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd

from engine.advising.backtest import run_backtest
from engine.advising.counsellor import Counsellor
from engine.advising.learning import AdviceMethod, train
from engine.advising.table import training_table
from engine.advising.transcript import transcript_of
from engine.records.ingest.loading import read_records
from engine.records.mapping import Mapping

TERMS = ["2020-1", "2020-2", "2021-1", "2021-2"]
MAPPING = Mapping(pass_mark=6)
# Code, name, semester, credits and mean grade. The calculus courses are hard, and no student has taken the thesis.
PLAN = [
    ("MA1", "Calculus I", 1, 4, 6.6),
    ("PR1", "Programming I", 1, 4, 7.6),
    ("HU1", "Writing", 1, 2, 8.6),
    ("MA2", "Calculus II", 2, 4, 6.2),
    ("PR2", "Programming II", 2, 4, 7.4),
    ("HU2", "Ethics", 2, 2, 8.6),
    ("MA3", "Calculus III", 3, 4, 6.2),
    ("PR3", "Databases", 3, 4, 7.4),
    ("HU3", "History", 3, 2, 8.6),
    ("ST4", "Statistics", 4, 4, 7.0),
    ("PR4", "Networks", 4, 4, 7.4),
    ("TH9", "Thesis", 9, 6, 8.0),
]
PREREQUISITE_BY_COURSE = {
    "MA2": "MA1",
    "MA3": "MA2",
    "ST4": "MA3",
    "PR2": "PR1",
    "PR3": "PR2",
    "PR4": "PR3",
    "TH9": "ST4",
}
# STRONG and WEAK entered in the last term. SENIOR takes third-semester courses in the export's first term.
FIXED_GRADE_ROWS = [
    *[("STRONG", "2021-2", code, 9.8) for code in ("MA1", "PR1", "HU1")],
    *[("WEAK", "2021-2", code, grade) for code, grade in {"MA1": 3, "PR1": 6, "HU1": 6.5}.items()],
    *[("SENIOR", "2020-1", code, 8) for code in ("PR3", "HU3")],
]


def simulate_grades():
    rng, rows = np.random.default_rng(0), list(FIXED_GRADE_ROWS)
    for student in range(100):
        ability, passed_courses = rng.normal(0, 1.1), {None}
        for term in TERMS[student % 4 :]:
            eligible_courses = [
                course
                for course in PLAN
                if course[0] not in passed_courses and PREREQUISITE_BY_COURSE.get(course[0]) in passed_courses
            ]
            for code, *_, mean_grade in sorted(eligible_courses, key=lambda course: course[2])[: rng.integers(2, 5)]:
                grade = round(float(np.clip(mean_grade + ability + rng.normal(0, 0.7), 0.5, 10)), 1)
                rows += [(f"S{student:03}", term, code, grade)] if code != "TH9" else []
                passed_courses |= {code} if grade >= 6 else set()
    return pd.DataFrame(rows, columns=["student", "term", "course", "grade"])


def build_export_tables():
    return {
        "academic": simulate_grades(),
        "plan": pd.DataFrame([course[:4] for course in PLAN], columns=["course", "course name", "semester", "credits"]),
        "prerequisites": pd.DataFrame(PREREQUISITE_BY_COURSE.items(), columns=["course", "requires"]),
    }


def write_export_files(directory, **overrides):
    paths = {}
    for kind, table in (build_export_tables() | overrides).items():
        if table is not None:
            paths[kind] = directory / f"{kind}.tsv"
            table.to_csv(paths[kind], sep="\t", index=False)
    return paths


def load_transcript_from_frames(mapping=MAPPING, **frames):
    """Return the transcript of `frames`, whose keywords are file kinds such as `academic` and `plan`."""
    content = {kind: table.to_csv(sep="\t", index=False).encode() for kind, table in frames.items()}
    return transcript_of(read_records(mapping, **content))


def limit_tree_count():
    return patch("engine.advising.learning.MAX_TREES_PER_FOLD", 8)


@cache
def get_trained_counsellor():
    transcript = load_transcript_from_frames(**build_export_tables())
    with limit_tree_count():
        return Counsellor(transcript, train(training_table(transcript)))


@cache
def get_c45_backtest():
    """Return a cached C4.5 back-test, which has the same structure as the default method's and is much faster."""
    return run_backtest(get_trained_counsellor().transcript, AdviceMethod.C45)
