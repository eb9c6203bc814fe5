"""Disclosure control for trees: pooling small branches so that none is shown or derivable by subtraction."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from engine.core import MIN_GROUP_SIZE, ColumnKind, select_groups_to_pool
from engine.trees.kernels.structures import ALL_BRANCHES
from engine.trees.nodes import LEAF
from engine.trees.tree import Tree


@dataclass(frozen=True, eq=False)
class PooledTree:
    """A tree with its small branches pooled, and the mapping between its nodes and the original tree's.

    Attributes
    ----------
    tree : Tree
        The pooled tree.
    original_nodes : ndarray
        For each node of `tree`, its index in the original tree. A pooled leaf has that of its first member.
    pooled_nodes : ndarray
        For each node of the original tree, the node of `tree` that contains its rows.
    """

    tree: Tree
    original_nodes: np.ndarray
    pooled_nodes: np.ndarray

    @classmethod
    def from_full_tree(cls, tree: Tree) -> PooledTree:
        """Wrap `tree` without pooling anything."""
        return cls(tree, np.arange(tree.n_nodes), np.arange(tree.n_nodes))

    def locate_node(self, original_node: int) -> int:
        """Return the node that contains `original_node`, or its parent if it is empty, or 0 for an invalid index."""
        node = int(self.pooled_nodes[original_node]) if 0 <= original_node < len(self.pooled_nodes) else 0
        return node if self.tree.sizes[node] > 0 else int(self.tree.parents[node])


def pool_small_branches(tree: Tree, min_group_size: int = MIN_GROUP_SIZE) -> PooledTree:
    """Merge each split's branches below `min_group_size` into one leaf, with others if needed to reach that size.

    A node becomes a leaf if all its non-empty branches would be merged.
    """
    groups = [[0]]
    pooled_nodes = np.full(tree.n_nodes, -1)
    child_counts = []
    for pooled_node, group in enumerate(groups):
        pooled_nodes[group] = pooled_node
        child_groups = _group_children(tree, group[0], min_group_size) if len(group) == 1 else []
        child_counts.append(len(child_groups))
        groups.extend(child_groups)
    for level in tree.levels[1:]:
        pooled_nodes[level] = np.where(pooled_nodes[level] < 0, pooled_nodes[tree.parents[level]], pooled_nodes[level])
    return PooledTree(
        _build_pooled_tree(tree, groups, np.array(child_counts), pooled_nodes),
        np.array([group[0] for group in groups]),
        pooled_nodes,
    )


def _group_children(tree: Tree, node: int, min_group_size: int) -> list[list[int]]:
    """Return the children of `node` in groups, with the pooled group last, or [] if `node` becomes a leaf."""
    if tree.is_leaf(node):
        return []
    children = tree.get_children(node)
    by_size = sorted((child for child in children if tree.sizes[child] > 0), key=lambda child: tree.sizes[child])
    pooled_children = list(compress(by_size, select_groups_to_pool(tree.sizes[by_size], min_group_size)))
    if pooled_children and tree.get_split_feature(node).kind != ColumnKind.CATEGORY:
        # Pooled numeric branches must form one interval.
        pooled_children = list(range(min(pooled_children), max(pooled_children) + 1))
    pooled_child_set = set(pooled_children)
    separate_groups = [[child] for child in children if child not in pooled_child_set]
    if not any(tree.sizes[group[0]] > 0 for group in separate_groups):
        return []
    return [*separate_groups, pooled_children] if pooled_children else separate_groups


def _build_pooled_tree(tree: Tree, groups: list[list[int]], child_counts: np.ndarray, pooled_nodes: np.ndarray) -> Tree:
    """Return the tree that has one node for each of `groups`, which list original nodes in breadth-first order."""
    original_nodes = np.array([group[0] for group in groups])
    is_internal = child_counts > 0
    first_child = np.where(is_internal, np.cumsum(child_counts) - child_counts + 1, 0)
    missing_branch, branch_start = np.full(len(groups), ALL_BRANCHES), np.zeros(len(groups), dtype=np.intp)
    branches: list[int] = []
    for pooled_node in np.flatnonzero(is_internal).tolist():
        node = original_nodes[pooled_node]
        # The appended entry maps ALL_BRANCHES, which is index -1, to itself.
        branch_lookup = np.append(pooled_nodes[tree.get_children(node)] - first_child[pooled_node], ALL_BRANCHES)
        missing_branch[pooled_node] = branch_lookup[tree.missing_branch[node]]
        if np.isnan(tree.threshold[node]):
            start, branch_start[pooled_node] = tree.branch_start[node], len(branches)
            branches.extend(branch_lookup[tree.branches[start : start + tree.get_split_feature(node).n_values]])
    counts, probabilities = tree.counts[original_nodes], tree.probabilities[original_nodes]
    for pooled_node, group in enumerate(groups):
        if len(group) > 1:
            counts[pooled_node] = tree.counts[group].sum(axis=0)
            probabilities[pooled_node] = np.average(tree.probabilities[group], axis=0, weights=tree.sizes[group])
    return replace(
        tree,
        feature=np.where(is_internal, tree.feature[original_nodes], LEAF),
        first_child=first_child,
        n_children=child_counts,
        threshold=np.where(is_internal, tree.threshold[original_nodes], np.nan),
        branch_start=branch_start,
        branches=np.array(branches, dtype=np.intp),
        missing_branch=missing_branch,
        counts=counts,
        probabilities=probabilities,
    )
