import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import engine
from engine.core.encoding import encode_table
from engine.messages import InputError
from tests.engine.learners.factories import simulate_mixed_dataset

LEARNERS = [
    engine.NaiveBayes(),
    engine.TAN(),
    engine.K2(),
    engine.BayesVMO(budget=200),
    engine.Bagging(n_members=3),
    engine.AdaBoost(n_members=3),
    engine.C45Rules(),
    engine.Stump(),
    engine.Neighbours(),
    engine.CostSensitive(balanced=True),
    engine.GradientBoosting(),
    engine.Logistic(),
]
parametrize_learners = pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)


def is_distribution(probabilities):
    return (probabilities >= 0).all() and np.allclose(probabilities.sum(axis=1), 1)


@parametrize_learners
def test_learner_fits_a_raw_frame_and_predicts_unseen_values(learner):
    (X, y), (X_test, y_test) = simulate_mixed_dataset(), simulate_mixed_dataset(seed=1)
    with pytest.raises(NotFittedError):
        clone(learner).predict(X)
    estimator = clone(learner).fit(X, y)
    assert list(estimator.classes_) == ["leaves", "stays"]
    assert estimator.score(X_test, y_test) > 0.72
    probabilities = estimator.predict_proba(X_test)
    assert np.allclose(estimator.predict_proba(X_test[X_test.columns[::-1]].assign(extra=1)), probabilities)
    assert np.allclose(clone(learner).fit(encode_table(X), y).predict_proba(encode_table(X_test)), probabilities)
    X_unseen = pd.DataFrame({"grade": [np.nan, 1e9], "school": [None, "abroad"], "born": [pd.NaT, pd.NaT]})
    assert is_distribution(estimator.predict_proba(X_unseen))
    assert estimator.predict_proba(X_test.iloc[:0]).shape == (0, 2)


@parametrize_learners
@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        ({"a": [1.0, 2.0, 3.0]}, "xxx"),
        ({"a": [np.nan] * 4, "b": [None] * 4, "c": ["same"] * 4}, "xxxy"),
        ({"a": [np.nan] * 3}, "xxy"),
        ({"a": [1.0, np.nan, 1.0, np.nan, 1.0], "b": pd.Categorical([None] * 5, ["unused"])}, "xyxyz"),
        ({"a": ["p"]}, "x"),
    ],
)
def test_learner_predicts_after_fitting_a_degenerate_table(learner, cells, outcome):
    X = pd.DataFrame(cells)
    probabilities = clone(learner).fit(X, list(outcome)).predict_proba(X)
    assert probabilities.shape == (len(X), len(set(outcome)))
    assert is_distribution(probabilities)


@pytest.mark.parametrize(
    "learner",
    [
        engine.K2(max_parents=-1),
        engine.BayesVMO(mesh_size=1),
        engine.Bagging(n_members=0),
        engine.AdaBoost(engine.C45(confidence=3)),
        engine.C45Rules(min_leaf=0),
        engine.Neighbours(k=1.5),
        engine.CostSensitive(costs={"leves": 3}),
        engine.CostSensitive(costs={"leaves": -1}),
    ],
)
def test_a_bad_setting_is_refused_by_name(learner):
    with pytest.raises(InputError, match="bad_setting"):
        learner.fit(*simulate_mixed_dataset(40))
