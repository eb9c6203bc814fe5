import numpy as np
import pandas as pd
import pytest

from engine import C45, C45Rules, CostSensitive, GradientBoosting, NaiveBayes, Neighbours, Stump
from tests.engine.learners.factories import simulate_mixed_dataset
from tests.engine.trees.factories import build_weather_dataset


def test_the_stump_splits_on_overcast():
    X, y = build_weather_dataset()
    probabilities = Stump().fit(X, y).predict_proba(X)[:, 1]
    assert probabilities.tolist() == np.where(X["outlook"] == "overcast", 1, 0.5).tolist()


def test_the_stump_gives_missing_values_a_branch():
    X = pd.DataFrame({"grade": [1, 2, 8, 9, np.nan, np.nan]})
    stump = Stump().fit(X, list("aabbcc"))
    assert (stump.tree_.threshold[0], "".join(stump.predict(X))) == (5, "aabbcc")


def test_rules_remove_the_replicated_subtrees_of_a_disjunction():
    X = pd.DataFrame(np.random.default_rng(0).choice(["no", "yes"], (400, 4)), columns=list("abcd"))
    is_yes = X == "yes"
    y = (is_yes["a"] & is_yes["b"]) | (is_yes["c"] & is_yes["d"])
    estimator = C45Rules().fit(X, y)
    true_rules = [rule for rule in estimator.rules_ if rule.counts.argmax() == 1]
    assert sorted(sorted(condition.feature_index for condition in rule.conditions) for rule in true_rules) == [
        [0, 1],
        [2, 3],
    ]
    assert estimator.score(X, y) == 1
    assert max(len(rule.conditions) for rule in estimator.rules_) < C45().fit(X, y).tree_.depths.max()


def test_rules_that_only_describe_noise_are_dropped():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.choice(list("pqr"), (300, 6))), rng.random(300) < 0.3
    assert C45Rules().fit(X, y).size_ < C45(pruning="none").fit(X, y).n_leaves_ / 10


def test_a_category_mismatch_equals_the_full_numeric_range_in_distance():
    X = pd.DataFrame({"age": [20, 60, 20], "school": ["public", "private", "technical"]})
    estimator = Neighbours(k=1).fit(X, list("abc"))
    # From (21, private): a and c are a school and 1/40 away, b is 39/40 away. From (19, private), b is 41/40 away.
    X_test = pd.DataFrame({"age": [21, 19], "school": ["private", "private"]})
    assert estimator.predict_proba(X_test).tolist() == [[0, 1, 0], [0.5, 0, 0.5]]


def test_a_noisy_outcome_selects_a_larger_k():
    rng, X = np.random.default_rng(0), pd.DataFrame({"x": np.arange(300.0)})
    assert Neighbours().fit(X, X["x"] // 10 % 2).model_.k <= 3
    assert Neighbours().fit(X, rng.random(300) < 0.5).model_.k >= 15


@pytest.mark.parametrize(
    ("options", "expected_counts"),
    [({"balanced": True}, [7, 7]), ({"costs": {"no": 3}}, [14 * 15 / 24, 14 * 9 / 24])],
)
def test_costs_and_balancing_reweight_the_classes_and_keep_the_total(options, expected_counts):
    estimator = CostSensitive(NaiveBayes(), **options).fit(*build_weather_dataset())
    assert estimator.learner_.network_.class_counts == pytest.approx(expected_counts)


def test_a_higher_miss_cost_raises_recall():
    (X, y), (X_test, y_test) = simulate_mixed_dataset(400), simulate_mixed_dataset(400, seed=1)
    unweighted_predictions, weighted_predictions = (
        CostSensitive(costs={"leaves": cost}).fit(X, y).predict(X_test) for cost in (1, 10)
    )
    assert (weighted_predictions[y_test == "leaves"] == "leaves").sum() > (
        unweighted_predictions[y_test == "leaves"] == "leaves"
    ).sum()


def test_gradient_boosting_takes_more_categories_than_scikit_learn_does_and_a_class_of_one():
    X = pd.DataFrame({"school": [f"s{row % 300}" for row in range(330)], "grade": np.arange(330) // 30 * 30})
    estimator = GradientBoosting().fit(X, ["rare", *np.where(X["grade"][1:] < 150, "a", "b")])
    assert list(estimator.predict(X.iloc[[50, 300]])) == ["a", "b"]
    assert estimator.size_ >= 300
