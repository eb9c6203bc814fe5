"""scikit-learn's estimator checks. docs/comparing.md lists the expected failures."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import engine
from engine.learners.registry import ESTIMATOR_CLASSES
from tests.installation import ROOT

FAST_PARAMETERS = {"budget": 20, "n_members": 2, "n_jobs": 1, "folds": 2, "method": "forward"}
ERROR_TEXT = "InputError is a ValueError whose text is a message code, not scikit-learn's sentence"
COMMON_FAILURES = dict.fromkeys(
    ["check_all_zero_sample_weights_error", "check_estimators_empty_data_messages"], ERROR_TEXT
)
WEIGHT_EQUIVALENCE = {"check_sample_weight_equivalence_on_dense_data": "a weight of 2 differs from a repeated row"}
ESTIMATOR_FAILURES = {
    **dict.fromkeys(["ReadableTree", "Bagging", "Neighbours", "GradientBoosting", "Logistic"], WEIGHT_EQUIVALENCE),
    "AttributeSearch": WEIGHT_EQUIVALENCE
    | dict.fromkeys(
        ["check_classifiers_one_label", "check_classifiers_one_label_sample_weights", "check_fit2d_1sample"],
        "subsets cannot be scored on one class or one row",
    ),
}


class SinglePeriodMixin:
    """Supplies the required `periods`, which the checks cannot pass to `fit`."""

    def fit(self, X, y, sample_weight=None):
        shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
        return super().fit(X, y, sample_weight, periods=np.zeros(shape[0]))


class SinglePeriodBagE(SinglePeriodMixin, engine.BagE):
    pass


class SinglePeriodBagP(SinglePeriodMixin, engine.BagP):
    pass


CHECKED_CLASSES = ESTIMATOR_CLASSES | {
    "AttributeSearch": engine.AttributeSearch,
    "CostSensitive": engine.CostSensitive,
    "BagE": SinglePeriodBagE,
    "BagP": SinglePeriodBagP,
}


@pytest.mark.parametrize("name", CHECKED_CLASSES)
def test_exactly_the_expected_estimator_checks_fail(name):
    estimator = CHECKED_CLASSES[name]()
    estimator.set_params(**{key: value for key, value in FAST_PARAMETERS.items() if key in estimator.get_params()})
    expected_failures = COMMON_FAILURES | ESTIMATOR_FAILURES.get(name, {})
    results = check_estimator(estimator, expected_failed_checks=expected_failures, on_skip=None)
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == set(expected_failures)


def test_the_manual_lists_every_expected_failure():
    manual = (ROOT / "docs" / "comparing.md").read_text("utf-8")
    check_names = set(COMMON_FAILURES).union(*ESTIMATOR_FAILURES.values())
    assert {name for name in check_names if f"`{name}`" not in manual} == set()
