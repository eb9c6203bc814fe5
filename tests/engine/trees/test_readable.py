import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from engine import C45, ReadableTree
from engine.core.estimator import build_training_set
from engine.trees.binary import BinaryTreeGrower
from engine.trees.binning import bin_numeric_features
from engine.trees.conditions import build_edge_condition
from engine.trees.kernels.structures import BinaryTreeParameters
from engine.trees.readable import SHRINKAGE_CANDIDATES, compute_auc_by_size
from tests.engine.trees.factories import simulate_dataset


def simulate_noise_features(rng, row_count, column_count=6):
    X = pd.DataFrame(rng.normal(size=(row_count, column_count))).add_prefix("noise ")
    return X.assign(school=[f"s{school_index}" for school_index in rng.integers(0, 60, row_count)])


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_is_binary_and_small_and_its_counts_are_real_students(seed):
    X, y = simulate_dataset(seed, row_count=1500)
    tree = ReadableTree().fit(X, y).tree_
    paths = tree.route(X)

    assert 3 < tree.n_leaves <= 30
    assert set(tree.n_children) == {0, 2}
    assert tree.sizes.min() >= 10
    assert not paths.is_weighted.any()
    assert pd.crosstab(paths.leaf, y).to_numpy().tolist() == tree.counts[tree.leaves].tolist()
    assert ((tree.probabilities > 0) & (tree.probabilities < 1)).all()


def test_held_out_auc_exceeds_that_of_c45():
    (X, y), (X_test, y_test) = simulate_dataset(0, row_count=1500), simulate_dataset(1, row_count=3000)
    readable_auc, c45_auc = (
        roc_auc_score(y_test, learner.fit(X, y).predict_proba(X_test), multi_class="ovr")
        for learner in (ReadableTree(), C45())
    )

    assert readable_auc > c45_auc + 0.01


def test_a_simple_rule_gives_a_single_split():
    rng = np.random.default_rng(0)
    X = simulate_noise_features(rng, 1000).assign(course=rng.choice(list("abcdef"), 1000))
    tree = ReadableTree().fit(X, X["course"].isin(list("ade"))).tree_

    assert sorted(build_edge_condition(tree, leaf).categories for leaf in tree.leaves) == [list("ade"), list("bcf")]


def simulate_rare_outcome(row_count, seed):
    """Return `X`, `y` and the mask of the 5% of rows whose risk is 0.75 instead of 0.013."""
    rng = np.random.default_rng(seed)
    X = simulate_noise_features(rng, row_count).assign(
        grade=rng.uniform(0, 20, row_count), debtor=rng.random(row_count) < 0.25
    )
    is_at_risk = (X["grade"] < 4) & X["debtor"]
    y = np.where(rng.random(row_count) < np.where(is_at_risk, 0.75, 0.013), "leaves", "continues")
    return X, y, is_at_risk


def test_mean_recall_of_a_small_group_at_risk():
    """At 600 rows the group has about 30 members, so only the mean is bounded: 3 of 20 seeds are below 0.7."""
    samples = [simulate_rare_outcome(600, seed) for seed in range(20)]
    recalls = [(ReadableTree().fit(X, y).predict(X[is_at_risk]) == "leaves").mean() for X, y, is_at_risk in samples]

    assert np.mean(recalls) > 0.7


# With 600 rows and seed 1, only 7 of the 15 members in a leaf of the group leave, so that leaf is not flagged.
@pytest.mark.parametrize(
    ("row_count", "seed", "min_recall"),
    [(600, 0, 0.7), (600, 1, 0.5), (600, 2, 0.7), (4000, 0, 0.7), (4000, 1, 0.7), (4000, 2, 0.7)],
)
def test_a_rare_outcome_still_has_its_group_at_risk(row_count, seed, min_recall):
    X, y, is_at_risk = simulate_rare_outcome(row_count, seed)
    model = ReadableTree().fit(X, y)
    is_flagged, risk = model.predict(X) == "leaves", model.predict_proba(X)[:, 1]

    assert 0.03 < (y == "leaves").mean() < 0.07
    assert risk[is_at_risk].mean() > 10 * risk[~is_at_risk].mean()
    assert is_flagged[is_at_risk].mean() > min_recall
    assert is_flagged[~is_at_risk].mean() < 0.02


def test_a_random_outcome_usually_gives_a_single_leaf():
    generators = [np.random.default_rng(seed) for seed in range(10)]
    leaf_counts = [
        ReadableTree().fit(simulate_noise_features(rng, 500), rng.random(500) < 0.3).n_leaves_ for rng in generators
    ]

    assert leaf_counts.count(1) >= 8


def test_a_column_with_a_category_for_each_student_is_not_used():
    X, y = simulate_dataset(0, row_count=2000)
    tree = ReadableTree().fit(X.assign(name=[f"student {n}" for n in range(2000)]), y).tree_

    assert "name" not in [feature.name for feature in tree.used_features]


@pytest.mark.parametrize("missing_value_class", ["low", "high", "neither"])
def test_missing_values_go_to_the_branch_with_the_highest_gain(missing_value_class):
    X = pd.DataFrame({"grade": [*np.linspace(0, 20, 100), *[None] * 40]})
    y = ["low"] * 50 + ["high"] * 50 + [missing_value_class] * 40
    model = ReadableTree().fit(X, y)

    assert model.n_leaves_ == len(set(y))
    assert list(model.predict(X)) == y


def test_a_missing_value_unseen_in_training_averages_the_branches():
    model = ReadableTree(shrinkage=0, guided=False).fit(np.arange(100.0)[:, None], np.arange(100) < 30)

    assert model.predict_proba([[np.nan]]).tolist() == [[0.7, 0.3]]


def test_a_leaf_is_shrunk_toward_its_parent():
    model = ReadableTree(shrinkage=10, guided=False).fit(np.arange(100.0)[:, None], np.arange(100) < 30)

    assert model.predict_proba([[0], [99]])[:, 1] == pytest.approx([(30 + 3) / 40, 3 / 80])


def test_a_tiny_table_may_have_smaller_leaves():
    X, y = np.arange(16.0)[:, None], np.arange(16) < 7

    assert ReadableTree().fit(X, y).score(X, y) == 1


def test_the_same_seed_gives_the_same_tree():
    X, y = simulate_dataset(0)

    assert ReadableTree(random_state=3).fit(X, y).tree_ == ReadableTree(random_state=3).fit(X, y).tree_


@pytest.mark.parametrize("seed", range(8))
def test_the_first_split_matches_an_exhaustive_search(seed):
    X, y = simulate_dataset(seed, row_count=150, class_count=2)
    grade, one_hot_classes = X["grade"].round().to_numpy(), pd.get_dummies(y).to_numpy(float)

    def compute_split_score(is_left):
        excess = one_hot_classes[is_left].sum(axis=0) - is_left.mean() * one_hot_classes.sum(axis=0)
        return excess[0] ** 2 / is_left.mean() / (1 - is_left.mean()) if 10 <= is_left.sum() <= 140 else 0

    tree = ReadableTree(max_leaves=2, shrinkage=0, guided=False).fit(grade[:, None], y).tree_
    best_score = max(
        compute_split_score((grade <= threshold) | (np.isnan(grade) & is_missing_left))
        for threshold in range(25)
        for is_missing_left in (False, True)
    )

    assert compute_split_score(tree.route(grade[:, None]).leaf == 1) == pytest.approx(best_score)


def test_the_auc_of_each_size_is_that_of_the_tree_grown_to_that_size():
    X, y = simulate_dataset(0, row_count=600)
    training_set = build_training_set(X, y)
    grower = BinaryTreeGrower(bin_numeric_features(training_set, 128), 3, 8)
    grower.reset_root(np.arange(600), training_set.one_hot_weights, BinaryTreeParameters(8, 10.0, 1.0, 0.0))
    nodes = grower.grow_node_arrays(training_set.one_hot_weights)

    for size, auc in enumerate(compute_auc_by_size(nodes, nodes.counts, 8)[:, 1], start=1):
        probabilities = ReadableTree(size, shrinkage=SHRINKAGE_CANDIDATES[1], guided=False).fit(X, y).predict_proba(X)
        assert auc == pytest.approx(roc_auc_score(y, probabilities, multi_class="ovr", average="weighted"))
