"""Post-pruning methods for a grown `Tree`. Error-based pruning is in `kernels.pruning`.

Each `select_by_*` function returns the indices of the nodes to pass to `Tree.collapse_nodes`. `held_out_counts[node,
class]` is the weight of the pruning set that reaches each node.
"""

import heapq

import numpy as np

from engine.trees.kernels.structures import TOLERANCE
from engine.trees.tree import Tree

PRUNING_METHODS = (
    "error-based",
    "reduced-error",
    "pessimistic",
    "minimum-error",
    "critical-value",
    "cost-complexity",
    "cost-complexity-1se",
    "none",
)

M_ESTIMATE_CANDIDATES = (0.5, 1, 2, 3, 4, 8, 12, 16, 32, 64, 128, 512, 1024)


def select_by_reduced_error(tree: Tree, held_out_counts: np.ndarray) -> np.ndarray:
    """Return the nodes that, as leaves, have no more errors on the pruning set than their pruned subtrees."""
    return _select_bottom_up(tree, _count_leaf_errors(tree, held_out_counts))


def select_by_pessimistic_error(tree: Tree) -> np.ndarray:
    """Return the nodes whose corrected training errors are within one standard error of their subtree's.

    The continuity correction is 0.5 per leaf, or half the leaf's weight if that weight is below 1.
    """
    leaf_errors, sizes = _count_leaf_errors(tree, tree.counts) + 0.5 * np.minimum(tree.sizes, 1), tree.sizes
    subtree_errors = leaf_errors.copy()
    for internal_nodes in _list_internal_levels(tree):
        subtree_errors[internal_nodes] = _sum_children(tree, internal_nodes, subtree_errors)
    standard_errors = _compute_standard_error(subtree_errors, np.maximum(sizes, TOLERANCE))
    return np.flatnonzero(leaf_errors <= subtree_errors + standard_errors + TOLERANCE)


def select_by_m_estimate(tree: Tree, m: float) -> np.ndarray:
    """Return the nodes whose m-estimate of error is no higher than their subtree's. The root gives the prior."""
    probabilities = (tree.counts + m * tree.counts[0] / tree.sizes[0]) / (tree.sizes[:, None] + m)
    return _select_bottom_up(tree, tree.sizes * (1 - probabilities.max(axis=1)))


def select_by_minimum_error(tree: Tree, held_out_counts: np.ndarray) -> np.ndarray:
    """Return `select_by_m_estimate` for the `m` with the fewest held-out errors. Ties go to the smallest tree."""
    errors = _count_leaf_errors(tree, held_out_counts)

    def compute_cost(nodes: np.ndarray) -> tuple[float, int]:
        is_split = _propagate_minimum_down(tree, np.isin(np.arange(tree.n_nodes), nodes, invert=True) * 1.0) > 0
        return -round(_compute_error_reductions(tree, errors)[is_split].sum(), 6), int(tree.n_children[is_split].sum())

    return min((select_by_m_estimate(tree, m) for m in M_ESTIMATE_CANDIDATES), key=compute_cost)


def select_by_critical_value(tree: Tree, gain_ratios: np.ndarray, held_out_counts: np.ndarray) -> np.ndarray:
    """Return the nodes whose subtree has no gain ratio above a threshold, which the pruning set selects."""
    strengths = np.where(tree.n_children > 0, gain_ratios, 0.0)
    for level in tree.levels[:0:-1]:
        np.maximum.at(strengths, tree.parents[level], strengths[level])
    return _select_from_pruning_sequence(tree, strengths, held_out_counts, standard_errors=0)


def select_by_cost_complexity(tree: Tree, held_out_counts: np.ndarray, standard_errors: float) -> np.ndarray:
    """Return the nodes that weakest-link pruning removes, with the tree size selected on the pruning set."""
    return _select_from_pruning_sequence(tree, compute_link_strengths(tree), held_out_counts, standard_errors)


def compute_link_strengths(tree: Tree) -> np.ndarray:
    """Return the complexity parameter, in training errors per leaf, at which each node's split is pruned.

    Working bottom-up, a split absorbs the stronger splits below it, because they are removed together with it.
    """
    strengths = np.zeros(tree.n_nodes)
    error_reductions = _compute_error_reductions(tree, _count_leaf_errors(tree, tree.counts))
    heap_by_node: dict[int, list[tuple[float, float, int]]] = {}  # heaps of (-strength, errors_saved, leaves_added)
    for node in np.flatnonzero(tree.n_children)[::-1].tolist():
        heap, *smaller_heaps = sorted(
            (heap_by_node.pop(child, []) for child in tree.get_children(node)), key=len, reverse=True
        )
        for link in (link for smaller_heap in smaller_heaps for link in smaller_heap):
            heapq.heappush(heap, link)
        errors_saved, leaves_added = error_reductions[node], np.count_nonzero(tree.sizes[tree.get_children(node)]) - 1
        while heap and -heap[0][0] * leaves_added > errors_saved:
            _, child_errors_saved, child_leaves_added = heapq.heappop(heap)
            errors_saved, leaves_added = errors_saved + child_errors_saved, leaves_added + child_leaves_added
        strengths[node], heap_by_node[node] = errors_saved / leaves_added, heap
        heapq.heappush(heap, (-float(strengths[node]), errors_saved, int(leaves_added)))
    return _propagate_minimum_down(tree, strengths)


def _select_from_pruning_sequence(
    tree: Tree, strengths: np.ndarray, held_out_counts: np.ndarray, standard_errors: float
) -> np.ndarray:
    """Return the nodes to prune for the best of the nested trees that keep the splits above a strength.

    The best is the smallest tree whose held-out errors are within `standard_errors` of the minimum.
    """
    internal_nodes, errors = np.flatnonzero(tree.n_children), _count_leaf_errors(tree, held_out_counts)
    _, strength_ranks = np.unique(-strengths[internal_nodes].round(9), return_inverse=True)
    error_reductions = _compute_error_reductions(tree, errors)[internal_nodes]
    errors_by_size = errors[0] - np.append(0, np.bincount(strength_ranks, error_reductions).cumsum())
    held_out_weight = max(held_out_counts[0].sum(), TOLERANCE)
    tolerance = standard_errors * _compute_standard_error(errors_by_size.min(), held_out_weight)
    return internal_nodes[strength_ranks >= np.argmax(errors_by_size <= errors_by_size.min() + tolerance + TOLERANCE)]


def _select_bottom_up(tree: Tree, leaf_errors: np.ndarray) -> np.ndarray:
    """Return the nodes whose `leaf_errors` do not exceed the errors of their optimally pruned subtrees."""
    min_errors = leaf_errors.copy()
    for internal_nodes in _list_internal_levels(tree):
        subtree_errors = _sum_children(tree, internal_nodes, min_errors)
        min_errors[internal_nodes] = np.where(
            leaf_errors[internal_nodes] <= subtree_errors + TOLERANCE, leaf_errors[internal_nodes], subtree_errors
        )
    return np.flatnonzero(min_errors == leaf_errors)


def _count_leaf_errors(tree: Tree, counts: np.ndarray) -> np.ndarray:
    """Return the errors that each node would make on `counts[node, class]` if it were a leaf."""
    return counts.sum(axis=1) - counts[np.arange(tree.n_nodes), tree.probabilities.argmax(axis=1)]


def _compute_error_reductions(tree: Tree, errors: np.ndarray) -> np.ndarray:
    """Return each node's `errors` minus the sum of its children's, or 0 for a leaf."""
    return (errors - np.bincount(tree.parents[1:], errors[1:], tree.n_nodes)) * (tree.n_children > 0)


def _propagate_minimum_down(tree: Tree, strengths: np.ndarray) -> np.ndarray:
    """Replace each of `strengths`, in place, with the minimum over the node and its ancestors."""
    for level in tree.levels[1:]:
        strengths[level] = np.minimum(strengths[level], strengths[tree.parents[level]])
    return strengths


def _compute_standard_error(errors: np.ndarray, size: np.ndarray | float) -> np.ndarray:
    return np.sqrt(np.maximum(errors * (size - errors), 0) / size)


def _list_internal_levels(tree: Tree) -> list[np.ndarray]:
    """Return the internal nodes at each depth, deepest first."""
    return [level[tree.n_children[level] > 0] for level in tree.levels[-2::-1]]


def _sum_children(tree: Tree, internal_nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the sum of `values` over the children of each node.

    `internal_nodes` must be all the internal nodes of one depth, so that their children are contiguous.
    """
    starts = tree.first_child[internal_nodes]
    return np.add.reduceat(values[: starts[-1] + tree.n_children[internal_nodes[-1]]], starts)
