"""How the tree learners handle column types, column matching and invalid input."""

import json
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from engine import C45, ID3, AttributeSearch, ReadableTree
from engine.core.encoding import encode_table
from engine.messages import InputError
from engine.trees import multiway, nodes
from engine.trees.forest import Forest
from engine.trees.tree import Tree
from tests.engine.trees.factories import simulate_dataset

FEATURE_VALUES = np.repeat(np.arange(4), 20)
OUTCOME = np.where(FEATURE_VALUES < 2, "stays", "leaves")
DATES = pd.to_datetime("2020-01-01") + pd.to_timedelta(FEATURE_VALUES, unit="D")
COLUMNS_BY_TYPE = {
    "booleans": FEATURE_VALUES < 2,
    "nullable booleans": pd.array([None, *(FEATURE_VALUES < 2)[1:]], dtype="boolean"),
    "nullable integers": pd.array([None, *FEATURE_VALUES[1:]], dtype="Int64"),
    "arrow floats": pd.array([None, *FEATURE_VALUES[1:]], dtype="double[pyarrow]"),
    "nullable text": pd.array([None, *FEATURE_VALUES[1:].astype(str)], dtype="string"),
    "coded categories": pd.Categorical(FEATURE_VALUES),
    "mixed objects": np.array([1, "one", 2.5, "ñ"], dtype=object)[FEATURE_VALUES],
    "numbers and empty text": np.array(["", *FEATURE_VALUES[1:].tolist()], dtype=object),
    "decimals": [Decimal(int(step)) for step in FEATURE_VALUES],
    "dates": DATES.where(np.arange(80) > 0),
    "dates with a zone": DATES.tz_localize("America/Lima"),
    "date objects": [date(2020, 1, 1) + timedelta(int(step)) for step in FEATURE_VALUES],
    "durations": pd.to_timedelta(FEATURE_VALUES, unit="D"),
    "infinite values": np.array([np.inf, -np.inf, *FEATURE_VALUES[2:]]),
    "huge values": FEATURE_VALUES * 1e250,
}


@pytest.fixture(params=[C45(), ID3(), ReadableTree(), AttributeSearch(C45()), AttributeSearch()], ids=str)
def learner(request):
    return clone(request.param)


def test_every_kind_of_column_is_learnt_from(learner):
    for kind, cells in COLUMNS_BY_TYPE.items():
        X = pd.DataFrame({"x": cells, "no numbers": np.nan, "no text": None, "constant": "a"})
        assert (learner.fit(X, OUTCOME).predict(X) == OUTCOME)[2:].all(), kind


def test_uninformative_features_give_the_class_priors(learner):
    X = pd.DataFrame({"no numbers": [np.nan] * 80, "no text": None})

    assert learner.fit(X, FEATURE_VALUES > 0).predict_proba(X[:1]).tolist() == [[0.25, 0.75]]


def test_columns_are_matched_by_name_whatever_their_order_or_type(learner):
    X, y = simulate_dataset(0, row_count=120)
    X = X.set_axis([3, ("a", "b"), 2.5, "año", None], axis="columns")
    expected = learner.fit(X, y).predict_proba(X)

    assert (learner.predict_proba(X.iloc[:, ::-1].assign(extra=1)) == expected).all()
    assert (learner.predict_proba(X.astype(object)) == expected).all()
    assert (learner.predict_proba(X.to_numpy()) == expected).all()
    assert learner.predict_proba(X[:0]).shape == (0, 3)


def test_an_encoded_table_predicts_the_same_as_its_frame(learner):
    X, y = simulate_dataset(0, row_count=200)
    encoded_table, row_indices = encode_table(X), np.arange(100)

    expected = learner.fit(X[:100], y[:100]).predict_proba(X)

    assert (learner.fit(encoded_table.take_rows(row_indices), y[:100]).predict_proba(encoded_table) == expected).all()


def test_thousands_of_categories_and_unseen_categories_give_valid_probabilities(learner):
    X, y = simulate_dataset(0, row_count=6000)
    X = X[["grade"]].assign(postcode=[f"p{row % 3000}" for row in range(6000)])
    probabilities = learner.fit(X, y).predict_proba(X.assign(postcode="elsewhere")[:50])

    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_exceeding_the_node_limit_reports_the_highest_cardinality_column(monkeypatch):
    monkeypatch.setattr(multiway, "MAX_NODE_COUNT", 1000)
    row_indices = np.arange(400)
    X = pd.DataFrame(
        {"school": pd.Categorical(row_indices // 4), "postcode": pd.Categorical(row_indices % 2, range(500))}
    )
    with pytest.raises(InputError) as error_info:
        ID3().fit(X, row_indices % 2 ^ row_indices // 4 % 2)

    assert (error_info.value.message.code, error_info.value.message.params) == (
        "trees.too_large",
        {"column": "postcode"},
    )


def test_batched_routing_equals_unbatched_routing(monkeypatch):
    tree, X_test = C45().fit(*simulate_dataset(0)).tree_, simulate_dataset(1, row_count=40, missing_fraction=0.7)[0]
    expected = tree.route(X_test)
    monkeypatch.setattr(nodes, "MAX_VISITS_PER_STEP", 30)
    actual = tree.route(X_test)

    np.testing.assert_allclose(actual.probabilities, expected.probabilities, atol=1e-11)
    assert (actual.leaf == expected.leaf).all()


def test_identifiers_never_reach_a_learner(learner):
    X = pd.DataFrame({"student": np.arange(80), "x": FEATURE_VALUES % 2})
    X.attrs["identifiers"] = ["student"]

    assert [feature.name for feature in learner.fit(X, OUTCOME).tree_.features] == ["x"]


def test_a_deserialized_tree_predicts_the_same(learner):
    X, y = simulate_dataset(0)
    tree, X_test = learner.fit(X, y).tree_, simulate_dataset(1)[0]
    restored_tree = Tree.from_json(json.loads(json.dumps(tree.to_json(), allow_nan=False)))
    forest = Forest.from_bytes(Forest([tree, tree]).to_bytes())

    assert (restored_tree.predict_proba(X_test) == learner.predict_proba(X_test)).all()
    np.testing.assert_allclose(forest.predict_proba(X_test), learner.predict_proba(X_test), atol=1e-9)


X = pd.DataFrame({"x": FEATURE_VALUES})


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("trees.no_rows", lambda: C45().fit(X[:0], [])),
        ("trees.no_attributes", lambda: C45().fit(X[[]], OUTCOME)),
        ("trees.duplicate_columns", lambda: C45().fit(X[["x", "x"]], OUTCOME)),
        ("trees.length_mismatch", lambda: C45().fit(X, OUTCOME[1:])),
        ("trees.missing_outcome", lambda: C45().fit(X, [None, *OUTCOME[1:]])),
        ("trees.continuous_outcome", lambda: C45().fit(X, FEATURE_VALUES / 3)),
        ("trees.bad_weights", lambda: C45().fit(X, OUTCOME, FEATURE_VALUES - 1)),
        ("trees.bad_weights", lambda: C45().fit(X, OUTCOME, FEATURE_VALUES * 1e200)),
        ("trees.bad_setting", lambda: C45(confidence=0.9).fit(X, OUTCOME)),
        ("trees.bad_setting", lambda: C45(pruning="hard").fit(X, OUTCOME)),
        ("trees.bad_setting", lambda: ReadableTree(max_leaves=2.5).fit(X, OUTCOME)),
        ("trees.bad_setting", lambda: ReadableTree(min_leaf=np.inf).fit(X, OUTCOME)),
        ("trees.absent_columns", lambda: C45().fit(X, OUTCOME).predict(X.add_prefix("other"))),
        ("trees.not_a_number", lambda: C45().fit(X, OUTCOME).predict(X.assign(x="many"))),
    ],
)
def test_bad_input_is_refused_with_its_cause(code, call):
    with pytest.raises(InputError) as error_info:
        call()

    assert error_info.value.message.code == code


# Expected failures: these checks need scikit-learn's error texts, weights equivalent to repeated rows, or one class.
ERROR_TEXT_CHECKS = [
    "check_all_zero_sample_weights_error",
    "check_estimators_empty_data_messages",
    "check_supervised_y_2d",
]
WEIGHT_EQUIVALENCE_CHECKS = ["check_sample_weight_equivalence_on_dense_data"]
SINGLE_CLASS_CHECKS = [
    "check_classifiers_one_label",
    "check_classifiers_one_label_sample_weights",
    "check_fit2d_1sample",
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "expected_failures"),
    [
        (C45(), ERROR_TEXT_CHECKS),
        (ID3(), ERROR_TEXT_CHECKS),
        (ReadableTree(), ERROR_TEXT_CHECKS + WEIGHT_EQUIVALENCE_CHECKS),
        (
            AttributeSearch(C45(), "forward", folds=2),
            ERROR_TEXT_CHECKS + WEIGHT_EQUIVALENCE_CHECKS + SINGLE_CLASS_CHECKS,
        ),
    ],
    ids=["C45", "ID3", "ReadableTree", "AttributeSearch"],
)
def test_scikit_learns_own_checks_pass(estimator, expected_failures):
    results = check_estimator(estimator, on_fail=None)

    assert {result["check_name"] for result in results if result["status"] == "failed"} <= set(expected_failures)
