"""Factories for simulated exports, and helpers that compute outcomes from modified copies of them."""

from functools import cache

import pandas as pd

from engine.records.derived import derive
from engine.records.histories import follow
from engine.records.ingest.loading import propose_and_load_records
from engine.records.mapping import FileKind, Mapping
from engine.records.outcomes import compute_outcomes
from engine.records.questions import Question, Topic
from engine.records.sources import read_export_source
from engine.simulation.exports import simulate_exports
from engine.tables.io.writing import to_tsv


@cache
def _simulate_exports_once():
    return simulate_exports(450, seed=3)


def build_exports(*kinds):
    """Return a mutable copy of the simulated export of each of `kinds` (by default, the five main files)."""
    return {
        kind: _simulate_exports_once()[kind].copy()
        for kind in kinds or ("academic", "admission", "degrees", "plan", "equivalences")
    }


_read_export_source_cached = cache(read_export_source)


def build_cohort_data(frames, **mapping):
    sources = {FileKind(kind): _read_export_source_cached(to_tsv(frame)) for kind, frame in frames.items()}
    records, _ = propose_and_load_records(sources, Mapping(**mapping))
    return follow(records)


@cache
def get_complete_cohort_data():
    """Return the cohort data of the unmodified exports, which is the reference for the tests."""
    return build_cohort_data(build_exports())


def compute_labels_by_student(cohort_data, topic="continues", checkpoint=0, **options):
    """Return the class label of each student in the study, keyed by student identifier."""
    class_labels = compute_outcomes(cohort_data.histories, Question(Topic(topic), checkpoint, **options)).class_labels
    return {
        student: label for student, label in zip(cohort_data.records.student_ids, class_labels, strict=True) if label
    }


def build_student_table(cohort_data, topic="continues", checkpoint=0, **options):
    return derive(cohort_data, Question(Topic(topic), checkpoint, **options)).table.set_index("student")


def count_exclusions(cohort_data, topic="continues", checkpoint=0):
    return {
        exclusion.value: exclusion.count
        for exclusion in compute_outcomes(cohort_data.histories, Question(Topic(topic), checkpoint)).funnel
    }


def get_note_parameters(cohort_data):
    return {
        note.code.removeprefix("records."): note.params
        for note in cohort_data.coverage.notes + cohort_data.records.notes
    }


def parse_rows(header, *lines):
    """Return a frame from whitespace-separated `header` and `lines`. "_" is a missing cell."""
    return pd.DataFrame([line.split() for line in lines], columns=header.split()).replace("_", None)


def assert_no_mislabelled_students(cohort_data, topics=("continues", "graduation", "year-1")):
    """Assert that each study is non-empty and that its labels equal those from the complete exports."""
    for topic in topics:
        labels_by_student = compute_labels_by_student(cohort_data, topic)
        assert labels_by_student
        assert labels_by_student.items() <= compute_labels_by_student(get_complete_cohort_data(), topic).items(), topic
