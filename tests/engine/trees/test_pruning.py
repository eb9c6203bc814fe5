"""Pruning methods, checked against manual calculations on this tree. Counts are (stays, leaves).

0 (50, 30) ── 1 (40, 10) ── 3 (38, 2)
           │             └─ 4 (2, 8)
           └─ 2 (10, 20) ── 5 (6, 5)
                         └─ 6 (4, 15)

As leaves, nodes 0 to 6 make 30, 10, 10, 2, 2, 5 and 4 training errors.
"""

import numpy as np
import pytest

from engine import C45
from engine.core.encoding import Feature
from engine.trees import pruning
from engine.trees.pruning import PRUNING_METHODS
from engine.trees.tree import Tree
from tests.engine.trees.factories import simulate_dataset


def build_node_counts(leaf_counts):
    node_3, node_4, node_5, node_6 = np.array(leaf_counts, dtype=float)
    return np.array(
        [node_3 + node_4 + node_5 + node_6, node_3 + node_4, node_5 + node_6, node_3, node_4, node_5, node_6]
    )


def build_tree(leaf_counts):
    counts = build_node_counts(leaf_counts)
    return Tree(
        feature=np.array([0, 0, 0, -1, -1, -1, -1]),
        first_child=np.array([1, 3, 5, 0, 0, 0, 0]),
        n_children=np.array([2, 2, 2, 0, 0, 0, 0]),
        threshold=np.array([2, 1, 3, *[np.nan] * 4]),
        branch_start=np.zeros(7, dtype=int),
        branches=np.zeros(0, dtype=int),
        missing_branch=np.full(7, -1),
        counts=counts,
        probabilities=counts / counts.sum(axis=1, keepdims=True),
        features=[Feature("x", "number")],
        classes=["stays", "leaves"],
    )


TREE = build_tree([(38, 2), (2, 8), (6, 5), (4, 15)])
# As leaves, nodes 0 to 6 make 17, 4, 4, 1, 2, 3 and 1 errors on this pruning set.
HELD_OUT_COUNTS = build_node_counts([(17, 1), (2, 3), (3, 3), (1, 10)])


def compute_pruned_leaf_sizes(nodes, tree=TREE):
    pruned_tree = tree.collapse_nodes(nodes)
    return sorted(pruned_tree.sizes[pruned_tree.leaves])


UNPRUNED_LEAF_SIZES, NODE_2_PRUNED_LEAF_SIZES, STUMP_LEAF_SIZES = [10, 11, 19, 40], [10, 30, 40], [30, 50]


def test_reduced_error_prunes_where_the_leaf_has_no_more_errors():
    # Node 1: 4 against 1 + 2, kept. Node 2: 4 against 3 + 1, pruned.
    assert compute_pruned_leaf_sizes(pruning.select_by_reduced_error(TREE, HELD_OUT_COUNTS)) == NODE_2_PRUNED_LEAF_SIZES
    assert (
        compute_pruned_leaf_sizes(
            pruning.select_by_reduced_error(TREE, build_node_counts([(17, 1), (2, 3), (4, 3), (1, 10)]))
        )
        == UNPRUNED_LEAF_SIZES
    )


def test_pessimistic_prunes_within_one_standard_error():
    # Node 1: 10.5 against 5 + 2.12, kept. Node 2: 10.5 against 10 + 2.58, pruned. Root: 30.5 against 15 + 3.49.
    assert compute_pruned_leaf_sizes(pruning.select_by_pessimistic_error(TREE)) == NODE_2_PRUNED_LEAF_SIZES


def test_minimum_error_prunes_by_the_m_estimate():
    # The prior is (5/8, 3/8) and m is 2. Node 1: 8.75/50 = 0.175 against (30 x 0.75/32 + 18 x 8.75/20)/48 = 0.179,
    # pruned. Node 2: 11.25/34 = 0.331 against (11 x 5.75/13 + 21 x 5.25/23)/32 = 0.302, kept.
    tree = build_tree([(30, 0), (10, 8), (6, 5), (4, 17)])

    assert compute_pruned_leaf_sizes(pruning.select_by_m_estimate(tree, m=2), tree) == [11, 21, 48]


def test_critical_value_keeps_a_weak_split_above_a_strong_one():
    # The root (0.05) inherits node 1's 0.5. The thresholds give 17, 7 and 7 errors, and the smaller tied tree wins.
    assert (
        compute_pruned_leaf_sizes(
            pruning.select_by_critical_value(TREE, np.array([0.05, 0.5, 0.1, 0, 0, 0, 0]), HELD_OUT_COUNTS)
        )
        == NODE_2_PRUNED_LEAF_SIZES
    )
    # Here node 1 is pruned before node 2, which gives 17, 8 and 7 errors.
    assert (
        compute_pruned_leaf_sizes(
            pruning.select_by_critical_value(TREE, np.array([0.05, 0.1, 0.5, 0, 0, 0, 0]), HELD_OUT_COUNTS)
        )
        == UNPRUNED_LEAF_SIZES
    )


def test_cost_complexity_cuts_the_weakest_links_in_turn():
    # Nodes 2, 1 and 0 save 1, 6 and 10 errors for a leaf each. Trees of 4 to 1 leaves make 7, 7, 8 and 17 errors,
    # and the standard error of 7 in 40 is 2.4.
    assert pruning.compute_link_strengths(TREE)[:3].tolist() == [10, 6, 1]
    assert (
        compute_pruned_leaf_sizes(pruning.select_by_cost_complexity(TREE, HELD_OUT_COUNTS, standard_errors=0))
        == NODE_2_PRUNED_LEAF_SIZES
    )
    assert (
        compute_pruned_leaf_sizes(pruning.select_by_cost_complexity(TREE, HELD_OUT_COUNTS, standard_errors=1))
        == STUMP_LEAF_SIZES
    )


@pytest.mark.parametrize("seed", range(3))
def test_link_strengths_are_those_of_cutting_one_link_at_a_time(seed):
    tree = C45(pruning="none").fit(*simulate_dataset(seed, row_count=120)).tree_
    strengths = pruning.compute_link_strengths(tree)

    def count_errors_and_leaves(tree, node):
        child_totals = [count_errors_and_leaves(tree, child) for child in tree.get_children(node)]
        return (
            np.sum(child_totals, axis=0)
            if child_totals
            else (tree.sizes[node] - tree.counts[node].max(), tree.sizes[node] > 0)
        )

    def compute_link_strength(tree, node):
        errors, leaf_count = count_errors_and_leaves(tree, node)
        return (tree.sizes[node] - tree.counts[node].max() - errors) / (leaf_count - 1)

    pruned_tree = tree
    while pruned_tree.n_leaves > 1:
        strength_by_node = {
            node: compute_link_strength(pruned_tree, node) for node in np.flatnonzero(pruned_tree.n_children)
        }
        min_strength = min(strength_by_node.values()) + 1e-9
        pruned_tree = pruned_tree.collapse_nodes(
            [node for node, value in strength_by_node.items() if value <= min_strength]
        )
        assert tree.collapse_nodes(np.flatnonzero(strengths <= min_strength)) == pruned_tree


def test_error_based_pruning_matches_quinlans_worked_example():
    # Leaves of 6, 9 and 1 rows without errors estimate 3.27 errors, and one leaf with 1 error in 16 about 2.5.
    X, y = [["n"]] * 6 + [["y"]] * 9 + [["u"]], ["democrat"] * 15 + ["republican"]

    assert C45(pruning="none").fit(X, y).n_leaves_ == 3
    assert C45(pruning="error-based").fit(X, y).n_leaves_ == 1


@pytest.mark.parametrize("method", sorted(set(PRUNING_METHODS) - {"none"}))
def test_each_method_gives_a_smaller_tree_that_still_predicts_and_counts_every_row(method):
    (X, y) = simulate_dataset(0, row_count=900, class_count=2)
    test_data = simulate_dataset(1, row_count=900, class_count=2)
    model, unpruned = C45(pruning=method).fit(X, y), C45(pruning="none").fit(X, y)

    assert 1 < model.n_leaves_ < unpruned.n_leaves_
    assert model.score(*test_data) > 0.65  # random predictions score 0.5
    # Pessimistic pruning loses 0.026 of accuracy on average over 10 seeds. Every other method gains.
    max_accuracy_loss = 0.04 if method == "pessimistic" else 0.02
    assert model.score(*test_data) >= unpruned.score(*test_data) - max_accuracy_loss
    assert model.tree_.counts[model.tree_.leaves].sum(axis=0) == pytest.approx([450, 450])


@pytest.mark.parametrize("method", PRUNING_METHODS)
@pytest.mark.parametrize("row_count", [1, 2, 5])
def test_each_method_fits_very_few_rows(method, row_count):
    model = C45(pruning=method).fit(np.arange(row_count)[:, None], np.arange(row_count) % 2)

    assert model.tree_.sizes[0] == row_count
