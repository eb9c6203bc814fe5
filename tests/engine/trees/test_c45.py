import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import C45, ID3
from engine.trees.conditions import conditions
from engine.trees.kernels.pruning import estimate_errors
from engine.trees.multiway import build_multiway_parameters
from tests.engine.trees.factories import build_weather_dataset, simulate_dataset
from tests.engine.trees.reference import ReferenceC45, compute_entropy, flatten_tree


def compute_root_gain(tree):
    child_entropy = sum(tree.sizes[child] * compute_entropy(tree.counts[child]) for child in tree.get_children(0))
    return compute_entropy(tree.counts[0]) - child_entropy / tree.sizes[0]


def test_id3_finds_the_published_gains_and_tree_of_the_weather_table():
    X, y = build_weather_dataset()
    gains = {name: compute_root_gain(ID3().fit(X[[name]], y).tree_) for name in X}
    tree = ID3().fit(X, y).tree_

    assert compute_entropy(tree.counts[0]) == pytest.approx(0.940, abs=5e-4)
    assert gains == pytest.approx({"outlook": 0.247, "humidity": 0.152, "windy": 0.048, "temperature": 0.029}, abs=5e-4)
    assert [name for name, _, _ in flatten_tree(tree)] == ["outlook", None, "windy", None, None, "humidity", None, None]


def test_id3_bins_numbers_and_gives_missing_values_a_branch():
    X = pd.DataFrame({"grade": [*range(20), *[None] * 5]})
    model = ID3(bins=2).fit(X, ["low"] * 10 + ["high"] * 10 + ["absent"] * 5)

    assert model.n_leaves_ == 3
    assert list(model.predict(pd.DataFrame({"grade": [-4, 99, None]}))) == ["low", "high", "absent"]


@pytest.mark.parametrize(("errors", "size", "expected_rate"), [(0, 2, 0.50), (0, 3, 0.37), (2, 5, 0.64), (2, 2.4, 1)])
def test_the_upper_error_rate_matches_reference_values(errors, size, expected_rate):
    parameters = build_multiway_parameters(2, confidence=0.25)
    estimate = estimate_errors(float(size), float(errors), parameters.confidence, parameters.z_score)

    assert estimate / size == pytest.approx(expected_rate, abs=0.005)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    row_count=st.integers(8, 90),
    missing_fraction=st.sampled_from([0, 0.15]),
    class_count=st.integers(2, 4),
    min_leaf=st.sampled_from([1, 2, 5]),
    is_weighted=st.booleans(),
    subtree_raising=st.booleans(),
)
def test_the_kernels_match_the_reference_implementation(
    seed, row_count, missing_fraction, class_count, min_leaf, is_weighted, subtree_raising
):
    X, y = simulate_dataset(seed, row_count, missing_fraction, class_count)
    weights = np.random.default_rng(seed).uniform(0.3, 3, row_count) if is_weighted else np.ones(row_count)

    actual = flatten_tree(C45(min_leaf=min_leaf, subtree_raising=subtree_raising).fit(X, y, weights).tree_)
    expected = ReferenceC45(X, y, weights, min_leaf, subtree_raising).root.flatten_nodes()

    assert [node_summary[:2] for node_summary in actual] == [node_summary[:2] for node_summary in expected]
    np.testing.assert_allclose(
        [node_summary[2] for node_summary in actual], [node_summary[2] for node_summary in expected], atol=1e-6
    )


@pytest.mark.parametrize("learner", [C45(), C45(pruning="pessimistic"), ID3()], ids=str)
def test_an_integer_weight_equals_repeating_the_row(learner):
    X, y = simulate_dataset(1)
    repeat_counts = np.random.default_rng(0).integers(0, 4, len(y))
    row_indices = np.repeat(np.arange(len(y)), repeat_counts)

    weighted_probabilities = learner.fit(X, y, repeat_counts).predict_proba(X)

    np.testing.assert_allclose(
        weighted_probabilities, learner.fit(X.iloc[row_indices], y.iloc[row_indices]).predict_proba(X), atol=1e-9
    )


def test_a_threshold_is_the_largest_training_value_not_above_the_midpoint():
    X = pd.DataFrame({"group": ["a"] * 12 + ["b"] * 12, "x": [1] * 6 + [9] * 6 + [0, 4, 6, 10] * 3})
    tree = C45().fit(X, ["p"] * 6 + ["q"] * 6 + ["r"] * 12).tree_

    assert {condition.up_to for leaf in tree.leaves for condition in conditions(tree, leaf)} == {None, 4}


def test_missing_and_unseen_values_average_the_branches_and_an_empty_branch_uses_its_parent():
    X = pd.DataFrame({"campus": pd.Categorical(["a"] * 6 + ["b"] * 2, categories=["a", "b", "c"])})
    model = C45().fit(X, ["stays"] * 6 + ["leaves"] * 2)
    X_test = pd.DataFrame({"campus": [None, "new", "c", "b"]})
    paths = model.tree_.route(X_test)

    assert model.n_leaves_ == 3
    assert model.predict_proba(X_test)[:, 0].tolist() == [0.25, 0.25, 0.25, 1]
    assert [[ambiguous_split.reason for ambiguous_split in paths.find_ambiguous_splits(row)] for row in range(4)] == [
        ["blank"],
        ["unseen"],
        [],
        [],
    ]


def test_a_very_deep_tree_fits_and_predicts():
    X = np.arange(3000.0)[:, None]
    y = np.arange(3000) // 30 % 2

    assert C45().fit(X, y).score(X, y) == 1
