import os
import subprocess
import sys

import numpy as np
import pytest

import engine
from engine.core.parallel import resolve_thread_count
from engine.learners.registry import ESTIMATOR_CLASSES, LEARNERS, STUDY_LEARNERS, resolve_learner_key
from engine.messages import InputError
from engine.trees.base import TreeClassifier
from tests.engine.learners.factories import simulate_mixed_dataset


def test_every_public_name_and_registered_class_is_an_attribute_of_engine():
    for name in {*engine.__all__, *ESTIMATOR_CLASSES}:
        assert getattr(engine, name).__name__ == name
    assert not hasattr(engine, "UnregisteredLearner")


def test_importing_engine_does_not_import_the_learners():
    code = "import sys; from engine import messages; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("key", LEARNERS)
def test_build_estimator_applies_the_registered_parameters(key):
    spec = LEARNERS[key]
    assert spec.build_estimator().get_params().items() >= spec.parameters.items()


def test_study_learners_fit_one_tree():
    assert all(issubclass(spec.estimator_class, TreeClassifier) for spec in STUDY_LEARNERS.values())


def test_a_study_rejects_a_learner_that_is_only_for_comparisons():
    assert [resolve_learner_key(name) for name in ("C4.5", "readable-tree", "ID3")] == ["c45", "readable", "id3"]
    with pytest.raises(InputError, match="unknown_learner"):
        resolve_learner_key("bagging")


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 8), (3, 3), (-1, 8), (-2, 7), (-100, 1)])
def test_negative_n_jobs_counts_back_from_the_core_count(n_jobs, expected, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    assert resolve_thread_count(n_jobs) == expected


@pytest.mark.parametrize("n_jobs", [-1, -2, -100])
@pytest.mark.parametrize("name", ["Bagging", "BagE", "BagP", "AttributeSearch"])
def test_negative_n_jobs_gives_the_single_threaded_result(name, n_jobs):
    X, y = simulate_mixed_dataset(90)
    fit_arguments = {"periods": np.arange(90) // 30} if name in ("BagE", "BagP") else {}
    expected, actual = (
        getattr(engine, name)(n_jobs=value).fit(X, y, **fit_arguments).predict_proba(X) for value in (1, n_jobs)
    )
    assert np.array_equal(actual, expected)
