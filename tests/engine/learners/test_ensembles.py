from math import log

import numpy as np
import pandas as pd
import pytest

from engine import C45, AdaBoost, BagE, Bagging, BagP, Stump
from engine.learners.period_ensembles import YearlyForest
from engine.messages import InputError
from engine.trees.forest import Forest
from tests.engine.learners.factories import simulate_mixed_dataset

X, y = simulate_mixed_dataset(240)
YEARS = np.repeat([2015, 2016, 2017, 2018], 60)


def test_bootstrap_samples_have_the_table_size_for_any_thread_count():
    forest = Bagging(n_jobs=1).fit(X, y).forest_
    assert [round(tree.sizes[0]) for tree in forest.trees] == [240] * 25
    assert len(set(map(str, (tree.to_json() for tree in forest.trees)))) == 25
    assert Bagging(n_jobs=3).fit(X, y).forest_.trees == forest.trees


def test_adaboost_weights_match_a_worked_example():
    features, labels = pd.DataFrame({"x": range(10)}), list("+++---+++-")
    estimator = AdaBoost(Stump(), n_members=3).fit(features, labels)
    # The first stump errs on 3 of 10. Those then weigh 1/6 each and the others 1/14, of which the second misses 3.
    assert estimator.forest_.weights[:2] == pytest.approx([log(7 / 3), log(11 / 3)])
    assert estimator.score(features, labels) == 1


def test_adaboost_stops_at_zero_training_error():
    assert len(AdaBoost().fit(pd.DataFrame({"x": range(10)}), list("aaaaabbbbb")).forest_.trees) == 1


def test_bag_e_averages_a_tree_for_each_year():
    expected_root_counts = [C45().fit(X[year == YEARS], y[year == YEARS]).tree_.counts[0] for year in np.unique(YEARS)]
    forest = BagE().fit(X, y, periods=YEARS).forest_
    assert np.allclose([tree.counts[0] for tree in forest.trees], expected_root_counts)
    assert np.allclose(forest.predict_proba(X), np.mean([tree.predict_proba(X) for tree in forest.trees], axis=0))


def test_bag_e_refits_only_new_and_changed_years():
    original_forest = BagE().fit(X[:180], y[:180], periods=YEARS[:180]).yearly_
    restored_forest, X_changed = YearlyForest.from_bytes(original_forest.to_bytes()), X.copy()
    X_changed.loc[239, "school"] = "abroad"
    refitted_estimator = BagE().fit(X_changed[::-1], y[::-1], periods=YEARS[::-1], earlier=restored_forest)
    assert (refitted_estimator.n_reused_, refitted_estimator.forest_.trees[:3]) == (3, original_forest.forest.trees)
    X_changed.loc[0, "grade"] = 0
    assert BagE().fit(X_changed, y, periods=YEARS, earlier=restored_forest).n_reused_ == 2
    assert BagE(C45(min_leaf=9)).fit(X, y, periods=YEARS, earlier=restored_forest).n_reused_ == 0


@pytest.mark.parametrize(("member_count", "expected_sizes"), [(25, [240, 180, 120, 60]), (2, [240, 60])])
def test_bag_p_drops_the_oldest_term_each_time(member_count, expected_sizes):
    terms = pd.Series(YEARS).astype(str) + "-1"
    assert [
        round(tree.sizes[0]) for tree in BagP(n_members=member_count).fit(X, y, periods=terms).forest_.trees
    ] == expected_sizes


@pytest.mark.parametrize("periods", [None, YEARS[1:]])
def test_periods_are_needed_for_every_row(periods):
    with pytest.raises(InputError):
        BagE().fit(X, y, periods=periods)


def test_a_year_missing_a_class_still_predicts_every_class():
    outcome = y.where(YEARS > 2015, "stays")
    assert BagE().fit(X, outcome, periods=YEARS).forest_.trees[0].probabilities.tolist() == [[0, 1]]


@pytest.mark.parametrize("learner", [Bagging(n_members=4), AdaBoost(n_members=4)])
def test_a_deserialized_ensemble_predicts_the_same(learner):
    content = learner.fit(X, y).forest_.to_bytes()
    assert (Forest.from_bytes(content).predict_proba(X) == learner.predict_proba(X)).all()
