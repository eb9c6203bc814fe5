import threading
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

from engine import C45, ID3, AttributeSearch, ReadableTree
from engine.messages import InputError
from engine.search import cross_validation, planning, predictors
from engine.search.planning import plan_search
from tests.engine.trees.factories import simulate_dataset

METHODS = ["exhaustive", "forward", "backward", "best-first"]
SCORERS = {
    "weighted_auc": "roc_auc_ovr_weighted",
    "accuracy": "accuracy",
    "recall": make_scorer(recall_score, labels=["b"], average="macro"),
}


def simulate_rule_dataset(row_count=400):
    """Return `X` with six binary features, and `y = a + c`."""
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (row_count, 6)), columns=list("abcdef"))
    return X, X["a"] + X["c"]


@pytest.mark.parametrize("scoring", SCORERS)
def test_a_score_is_scikit_learns_cross_validation_of_the_candidate(scoring):
    X, y = simulate_dataset(0)
    search = AttributeSearch(C45(), "forward", folds=3, scoring=scoring, target_class="b").fit(X, y)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)

    expected = cross_val_score(C45(subtree_raising=False), X[search.chosen_], y, cv=folds, scoring=SCORERS[scoring])

    assert search.best_score_ == pytest.approx(expected.mean(), abs=1e-11)
    assert search.tree_ == C45().fit(X[search.chosen_], y).tree_


@settings(max_examples=24)
@given(
    learner=st.sampled_from([C45(), C45(0.5, 1), C45(0.01, 5), ID3(), ReadableTree(), ReadableTree(6, 3)]),
    seed=st.integers(0, 10**6),
    missing_fraction=st.sampled_from([0, 0.2]),
    is_weighted=st.booleans(),
    cache_bytes=st.sampled_from([20_000, 200_000, 10**7]),
)
def test_cached_subset_scores_equal_refitted_scores(learner, seed, missing_fraction, is_weighted, cache_bytes):
    X, y = simulate_dataset(seed, row_count=240, missing_fraction=missing_fraction)
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(y)) if is_weighted else None
    search = AttributeSearch(learner, "exhaustive", folds=2, leave_out=["campus"])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cross_validation, "MAX_SEARCH_CACHE_BYTES", cache_bytes)
        cached_scores = search.fit(X, y, weights).scores_
        patch.setattr(cross_validation, "select_predictor", lambda candidate: ("other", predictors.RefitPredictor))
        assert cached_scores == search.fit(X, y, weights).scores_


@pytest.mark.parametrize("confidence", [0.25, 0.001])
def test_a_split_that_lowers_the_estimate_but_saves_no_errors_collapses_in_a_search_too(confidence):
    X, y = pd.DataFrame({"debtor": np.arange(20_000) < 4000}), np.arange(20_000) < 1800
    search = AttributeSearch(C45(confidence), folds=2).fit(X, y)

    assert (search.n_leaves_, search.best_score_) == (1, 0.5)


@pytest.mark.parametrize("method", ["auto", *METHODS])
@pytest.mark.parametrize("learner", [C45(), ID3(), ReadableTree()], ids=str)
def test_each_method_selects_exactly_the_informative_features(learner, method):
    X, y = simulate_rule_dataset()
    search = AttributeSearch(learner, method).fit(X, y)

    assert (search.chosen_, search.best_score_) == (["a", "c"], 1)
    assert search.score(X, y) == 1


def test_best_first_escapes_a_plateau():
    X, _ = simulate_rule_dataset()
    X = pd.concat([X[["a", "b", "c"]].drop_duplicates()] * 50)
    y = 2 * X["a"] + (X["b"] ^ X["c"]) * X["a"]
    forward, best_first = (AttributeSearch(ID3(), method).fit(X, y) for method in ("forward", "best-first"))

    assert (forward.chosen_, best_first.chosen_) == (["a"], ["a", "b", "c"])


def test_exhaustive_search_respects_keep_and_leave_out():
    X, y = simulate_rule_dataset()
    search = AttributeSearch(method="exhaustive", keep=["f"], leave_out=["a", "b"]).fit(X, y)
    best_pair_score = max(subset_score.score for subset_score in search.scores_ if len(subset_score.attributes) == 2)

    assert sorted(subset_score.attributes for subset_score in search.scores_) == sorted(
        [*optional_features, "f"] for size in range(4) for optional_features in combinations("cde", size)
    )
    assert search.n_subsets_ == 8
    assert [len(subset_score.attributes) for subset_score in search.by_size_] == [1, 2, 3, 4]
    assert search.by_size_[1].score == best_pair_score
    assert AttributeSearch(method="exhaustive").fit(X, y).n_subsets_ == 63


@pytest.mark.parametrize("method", METHODS)
def test_keeping_everything_leaves_one_subset(method):
    X, y = simulate_rule_dataset()
    search = AttributeSearch(method=method, keep=X.columns).fit(X, y)

    assert (search.chosen_, search.n_subsets_) == (list("abcdef"), 1)


@pytest.mark.parametrize("learner", [C45(), ReadableTree()], ids=str)
def test_the_number_of_threads_changes_nothing(learner):
    X, y = simulate_dataset(0, row_count=800)
    serial_search, parallel_search = (
        AttributeSearch(learner, "exhaustive", n_jobs=thread_count).fit(X, y) for thread_count in (1, 4)
    )

    assert (serial_search.scores_, serial_search.tree_) == (parallel_search.scores_, parallel_search.tree_)


def test_any_classifier_can_be_searched():
    X, y = simulate_rule_dataset()
    search = AttributeSearch(GaussianNB(), "forward", folds=2).fit(X, y, sample_weight=np.arange(400) % 3)

    assert search.chosen_ == ["a", "c"]
    assert search.predict(X).shape == (400,)


def test_on_noise_the_selection_score_is_optimistic_and_the_nested_score_is_not():
    rng = np.random.default_rng(0)
    selection_scores, nested_scores = [], []
    for _ in range(4):
        X, y = rng.integers(0, 3, (120, 7)).astype(str), np.arange(120) % 2
        search = AttributeSearch(C45(), "exhaustive", scoring="accuracy")
        selection_scores.append(search.fit(X, y).best_score_)
        nested_scores.append(cross_val_score(search, X, y).mean())

    assert np.mean(selection_scores) > 0.58
    assert np.mean(nested_scores) == pytest.approx(0.5, abs=0.06)


def test_progress_comes_on_the_calling_thread_with_the_best_subset_so_far(monkeypatch):
    monkeypatch.setattr(cross_validation, "PROGRESS_INTERVAL_SECONDS", 0)
    calls = []
    AttributeSearch(method="forward").fit(
        *simulate_rule_dataset(), progress=lambda *call: calls.append((*call, threading.get_ident()))
    )
    fractions, log_messages, thread_ids = zip(*calls, strict=True)

    assert list(fractions) == sorted(fractions) and fractions[-1] == 1
    assert set(thread_ids) == {threading.get_ident()}
    assert [len(log_message.params["attributes"]) for log_message in log_messages if log_message] == [1, 2]


def test_a_callback_that_raises_ends_the_search_and_its_threads():
    def raise_interrupt(fraction_complete, log_message):
        raise KeyboardInterrupt

    initial_thread_count = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        AttributeSearch(method="exhaustive").fit(*simulate_rule_dataset(), progress=raise_interrupt)

    assert threading.active_count() <= initial_thread_count


def test_a_huge_table_is_searched_on_a_sample_and_fitted_whole(monkeypatch):
    monkeypatch.setattr(planning, "MAX_SEARCH_CELL_COUNT", 100 * 6 * 5)
    search = AttributeSearch(C45()).fit(*simulate_rule_dataset())

    assert (search.chosen_, search.tree_.sizes[0]) == (["a", "c"], 400)


def test_a_class_of_one_student_does_not_stop_the_search():
    X, y = simulate_rule_dataset()

    assert AttributeSearch().fit(X, [9, *y[1:]]).classes_.tolist() == [0, 1, 2, 9]


def test_the_default_is_exhaustive_only_where_that_is_quick():
    methods = [
        plan_search("auto", row_count=row_count, optional_feature_count=feature_count).method
        for row_count, feature_count in [(4000, 8), (4000, 36), (80000, 60)]
    ]

    assert methods == ["exhaustive", "best-first", "forward"]


def test_an_infeasible_search_is_refused_with_an_alternative():
    X = np.random.default_rng(0).random((200, 80))
    with pytest.raises(InputError) as error_info:
        AttributeSearch(method="exhaustive").fit(X, X[:, 0] > 0.5)

    assert error_info.value.message.code == "search.too_long"
    assert error_info.value.message.params["alternative"] == "best-first"


@pytest.mark.parametrize(
    ("code", "options", "row_count"),
    [
        ("search.bad_setting", {"method": "sideways"}, 400),
        ("search.bad_setting", {"scoring": "luck"}, 400),
        ("search.bad_setting", {"folds": 1}, 400),
        ("search.bad_setting", {"keep": ["a"], "leave_out": ["a"]}, 400),
        ("search.unknown_attributes", {"keep": ["z"]}, 400),
        ("search.unknown_class", {"scoring": "recall", "target_class": 7}, 400),
        ("search.too_few_rows", {}, 3),
        ("trees.no_attributes", {"leave_out": list("abcdef")}, 400),
        ("trees.bad_setting", {"estimator": C45(min_leaf=-1)}, 400),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(code, options, row_count):
    with pytest.raises(InputError) as error_info:
        AttributeSearch(**options).fit(*simulate_rule_dataset(row_count))

    assert error_info.value.message.code == code
