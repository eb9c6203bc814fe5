from graphlib import TopologicalSorter
from itertools import combinations
from math import factorial, log, prod
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import mutual_info_score

from engine import K2, TAN, BayesVMO, NaiveBayes
from engine.core.estimator import build_training_set
from engine.core.serialization import from_json, to_json
from engine.learners.bayes import discretization
from engine.learners.bayes.discretization import discretize_training_set
from engine.learners.bayes.network import StoredNetwork, find_disclosable_cells
from engine.learners.bayes.vmo import StructureOperators, _compute_likelihoods, get_changed_arcs
from tests.engine.learners.factories import simulate_mixed_dataset, simulate_xor_dataset
from tests.engine.trees.factories import build_weather_dataset


def get_arc_names(estimator):
    names = [node.feature.name for node in estimator.network_.nodes]
    return {
        (names[parent_index], names[child_index])
        for child_index, node in enumerate(estimator.network_.nodes)
        for parent_index in node.parents or ()
    }


def test_naive_bayes_multiplies_the_smoothed_probabilities():
    X_test = pd.DataFrame({"outlook": ["sunny"], "temperature": ["cool"], "humidity": ["high"], "windy": ["yes"]})
    no_score = 5.5 * (3.5 / 6.5) * (1.5 / 6.5) * (4.5 / 6) * (3.5 / 6)
    yes_score = 9.5 * (2.5 / 10.5) * (3.5 / 10.5) * (3.5 / 10) * (3.5 / 10)
    assert NaiveBayes().fit(*build_weather_dataset()).predict_proba(X_test)[0, 0] == pytest.approx(
        no_score / (no_score + yes_score)
    )


def test_an_unseen_or_missing_value_is_ignored():
    X, y = build_weather_dataset()
    expected = NaiveBayes().fit(X.drop(columns="outlook"), y).predict_proba(X)
    for value in ("foggy", None):
        assert np.allclose(NaiveBayes().fit(X, y).predict_proba(X.assign(outlook=value)), expected)


def test_discretization_splits_at_class_boundaries_and_drops_noise():
    X = pd.DataFrame({"grade": np.arange(90) / 10, "noise": np.random.default_rng(0).random(90)})
    (feature,) = discretize_training_set(build_training_set(X, np.repeat(["a", "b", "a"], 30))).features
    assert (feature.name, feature.bin_edges) == ("grade", [2.9, 5.9])


def test_tan_is_the_maximum_spanning_tree_of_conditional_mutual_information():
    rng = np.random.default_rng(3)
    X = pd.DataFrame((rng.normal(size=(300, 6)) @ rng.normal(size=(6, 6)) > 0).astype(str)).add_prefix("c")
    y, information = X.pop("c5"), np.zeros((5, 5))
    for a, b in combinations(range(5), 2):
        information[a, b] = sum(len(g) * mutual_info_score(g.iloc[:, a], g.iloc[:, b]) for _, g in X.groupby(y))
    expected = {frozenset((f"c{a}", f"c{b}")) for a, b in np.argwhere(minimum_spanning_tree(-information).toarray())}
    assert set(map(frozenset, get_arc_names(TAN().fit(X, y)))) == expected


def test_the_k2_score_is_the_product_of_factorials():
    X = pd.DataFrame({"x2": list("0101010101"), "x3": list("0111010101")})
    training_set = discretize_training_set(build_training_set(X, list("1101001010")))
    counts = (
        pd.crosstab([training_set.y_true, X["x2"]], X["x3"]).to_numpy(),
        pd.crosstab(training_set.y_true, X["x3"]).to_numpy(),
    )
    score_with_parent, score_without_parent = (
        prod(prod(map(factorial, row)) / factorial(sum(row) + 1) for row in table) for table in counts
    )
    assert training_set.compute_parent_gains(1, (), [0], use_k2_score=True)[0] == pytest.approx(
        log(score_with_parent / score_without_parent)
    )


@pytest.mark.parametrize("learner", [K2(), BayesVMO()])
def test_structure_search_finds_the_only_informative_arc(learner):
    estimator = learner.fit(*simulate_xor_dataset())
    assert set(map(frozenset, get_arc_names(estimator))) == {frozenset("ab")}
    assert estimator.score(*simulate_xor_dataset(seed=1)) == 1


def test_k2_takes_parents_only_from_earlier_columns():
    X, y = simulate_xor_dataset()
    assert get_arc_names(K2().fit(X[["b", "a"]], y)) == {("b", "a")}


def test_bayes_vmo_respects_its_budget_and_is_deterministic():
    first, second = (BayesVMO(budget=90).fit(*simulate_mixed_dataset()) for _ in range(2))
    assert first.n_evaluations_ <= 90
    assert first.network_.to_stored() == second.network_.to_stored()


def test_the_fitness_counts_each_row_in_the_other_folds_only():
    training_set = discretize_training_set(build_training_set(*simulate_xor_dataset(60)))
    fold_starts = np.array([0, 25, 60])
    likelihoods = _compute_likelihoods(
        training_set, fold_starts, 3, (1,), _compute_likelihoods(training_set, fold_starts, 3, (), None)
    )
    node = training_set.take_rows(np.arange(25, 60)).build_network(((), (), (), (1,))).nodes[3]
    assert np.allclose(
        likelihoods[:, :25],
        node.probability_table[:, training_set.value_indices[1, :25], training_set.value_indices[3, :25]],
    )


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_no_operator_creates_a_cycle_or_exceeds_max_parents(seed, max_parents):
    operators = StructureOperators(
        discretize_training_set(build_training_set(*build_weather_dataset())), max_parents, Random(seed)
    )
    structure, arcs = operators.generate_random_structure(), operators.iter_shuffled_arcs()
    for _ in range(10):
        structure = operators.toggle_arc(
            operators.combine_structures(structure, operators.generate_random_structure()), *next(arcs)
        )
        TopologicalSorter({child: parents or () for child, parents in enumerate(structure)}).prepare()
        assert all(len(parents or ()) <= max_parents for parents in structure)


def test_the_distance_is_the_arcs_that_only_one_network_has():
    assert len(get_changed_arcs(((), (0,), (0, 1))) ^ get_changed_arcs((None, (0,), (1,)))) == 2


def test_a_wide_table_links_only_its_most_informative_features(monkeypatch):
    monkeypatch.setattr(discretization, "MAX_LINKABLE_FEATURE_COUNT", 2)
    assert get_arc_names(TAN().fit(*build_weather_dataset())) == {("outlook", "humidity")}


def test_a_deserialized_network_predicts_the_same():
    X, y = simulate_mixed_dataset()
    network = TAN().fit(X, y).network_
    assert (
        from_json(StoredNetwork, to_json(network.to_stored())).to_network().predict_proba(X) == network.predict_proba(X)
    ).all()


@given(st.lists(st.integers(0, 25), min_size=2, max_size=5))
def test_no_small_group_is_disclosed_or_derivable_by_subtraction(counts):
    counts = np.array(counts)
    is_disclosable = find_disclosable_cells(counts)
    assert (counts[is_disclosable] >= 10).all()
    assert not (is_disclosable.any() and 0 < counts[~is_disclosable].sum() < 10)
