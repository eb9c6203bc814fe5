import numpy as np
import pytest

from engine.scoring.classifying import find_node_members
from engine.trees.suppression import pool_small_branches
from tests.studies.explorer.factories import LEARNER_FACTORIES, fit_district_tree, simulate_district_students

CASES = [(learner, seed) for learner in LEARNER_FACTORIES for seed in range(4)]


@pytest.mark.parametrize(("learner", "seed"), CASES)
def test_no_small_group_remains_or_is_derivable_by_subtraction(learner, seed):
    tree = pool_small_branches(fit_district_tree(learner, seed=seed)).tree
    assert tree.n_nodes > 1
    assert not ((tree.sizes > 0) & (tree.sizes < 10)).any()
    for node in set(range(tree.n_nodes)) - set(tree.leaves):
        assert tree.counts[tree.get_children(node)].sum(axis=0) == pytest.approx(tree.counts[node])


@pytest.mark.parametrize(("learner", "seed"), CASES)
def test_routing_through_the_pooled_tree_matches_its_counts(learner, seed):
    tree, frame = pool_small_branches(fit_district_tree(learner, seed=seed)).tree, simulate_district_students(seed=seed)
    node_weights = [find_node_members(tree, frame, node)[1].sum() for node in range(tree.n_nodes)]
    assert node_weights == pytest.approx(tree.sizes.tolist())


def test_small_branches_are_pooled_and_the_large_ones_stay():
    original_tree = fit_district_tree("id3", seed=0)
    pooling = pool_small_branches(original_tree)
    assert 2 < pooling.tree.n_children[0] < original_tree.n_children[0]
    assert np.array_equal(pooling.pooled_nodes[pooling.original_nodes], np.arange(pooling.tree.n_nodes))


def test_every_original_node_maps_to_a_pooled_node_that_contains_it():
    original_tree = fit_district_tree("c45", seed=1)
    pooling = pool_small_branches(original_tree)
    for node in range(original_tree.n_nodes):
        assert pooling.tree.sizes[pooling.locate_node(node)] >= max(10, original_tree.sizes[node] - 1e-9)
    assert pooling.locate_node(10**9) == 0
