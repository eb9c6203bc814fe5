"""Factories for small simulated tables and for studies that finish quickly."""

import numpy as np
import pandas as pd

from engine.evaluation.validation import Validation
from engine.messages import build_message
from engine.studies.settings import Settings, StudyRecipe, TableOrigin
from engine.study import run_study
from retention.datasets import models
from retention.studies.context import StudyContext
from retention.studies.models import Study
from retention.studies.services import start_study
from tests.datasets.factories import create_ready_dataset


def simulate_students(row_count=240, seed=0):
    """Simulate a table in which the outcome depends only on the columns "grade" and "failed"."""
    rng = np.random.default_rng(seed)
    grade = rng.normal(7, 1.3, row_count).round(1)
    failed_count = rng.poisson(1, row_count).astype(float)
    is_leaver = rng.random(row_count) < 1 / (1 + np.exp(2 * (grade - 6) - 1.2 * (failed_count - 1)))
    frame = pd.DataFrame(
        {
            "student": [f"S{index:05}" for index in range(row_count)],
            "sex": pd.Categorical(rng.choice(["female", "male"], row_count)),
            "school": pd.Categorical(rng.choice(["private", "public", "technical"], row_count)),
            "cohort": pd.Categorical(rng.choice(["2015-1", "2016-1", "2017-1"], row_count)),
            "grade": grade,
            "failed": failed_count,
            "noise": rng.random(row_count).round(2),
            "outcome": pd.Categorical(np.where(is_leaver, "leaves", "continues")),
        }
    )
    frame.attrs["identifiers"] = ["student"]
    return frame


def build_fast_settings(**settings):
    return Settings(**{"outcome": "outcome", "validation": Validation(folds=3), **settings})


def build_study_context(frame=None, *, labels=(), steps=(), **settings):
    """Run a study of `frame` in this process, without a database, and return its context."""
    finished_study = run_study(
        simulate_students() if frame is None else frame, build_fast_settings(**settings), steps, labels, thread_count=1
    )
    recipe = StudyRecipe(TableOrigin(build_message("core.text", text="Students")), list(steps), list(labels))
    return StudyContext("A study", finished_study.result, recipe, lambda: finished_study)


def create_finished_study(programme_fixture, frame=None, *, current_students=None, labels=(), steps=(), **settings):
    """Create a dataset from `frame`, run a study of it as a job, and return the stored study."""
    origin = models.DatasetOrigin(build_message("core.text", text="Students"), labels=list(labels)) if labels else None
    dataset = create_ready_dataset(
        programme_fixture,
        simulate_students() if frame is None else frame,
        steps=steps,
        origin=origin,
        current_students=current_students,
    )
    study = start_study(dataset, programme_fixture.analyst, build_fast_settings(**settings))
    programme_fixture.run_jobs()
    study = Study.objects.get(pk=study.pk)
    assert study.is_finished, study.job.error
    return study
