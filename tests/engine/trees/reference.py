"""A naive implementation of C4.5, against which the kernels are tested."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np
import pandas as pd

TOLERANCE = 1e-6


@dataclass
class ReferenceNode:
    counts: np.ndarray
    column: str | None = None
    threshold: float | None = None
    children: list = field(default_factory=list)

    @property
    def error_weight(self):
        return self.counts.sum() - self.counts.max()

    def list_leaves(self):
        return [leaf for child in self.children for leaf in child.list_leaves()] or [self]

    def flatten_nodes(self):
        """Return `(column, threshold, counts)` for each node of the subtree, in preorder."""
        counts = self.counts.tolist()
        return [
            (self.column, self.threshold, counts),
            *(node_summary for child in self.children for node_summary in child.flatten_nodes()),
        ]


def flatten_tree(tree, node=0):
    """Return the subtree of `tree` at `node` in the format of `ReferenceNode.flatten_nodes`."""
    column = None if tree.is_leaf(node) else tree.get_split_feature(node).name
    threshold = None if np.isnan(tree.threshold[node]) else tree.threshold[node]
    descendants = (node_summary for child in tree.get_children(node) for node_summary in flatten_tree(tree, child))
    return [(column, threshold, tree.counts[node].tolist()), *descendants]


def compute_entropy(weights):
    total = sum(weights)
    return -sum(weight / total * math.log2(weight / total) for weight in weights if weight > 0)


def compute_upper_error_rate(errors, size, confidence=0.25):
    if errors < 1:
        zero_error_rate = 1 - confidence ** (1 / size)
        return zero_error_rate + errors * (max(compute_upper_error_rate(1, size), 1 / size) - zero_error_rate)
    if errors + 0.5 >= size:
        return 1
    corrected_rate, z = (errors + 0.5) / size, NormalDist().inv_cdf(1 - confidence)
    return (
        corrected_rate
        + z * z / 2 / size
        + z * math.sqrt(corrected_rate * (1 - corrected_rate) / size + z * z / 4 / size**2)
    ) / (1 + z * z / size)


class ReferenceC45:
    """A fitted C4.5 tree. A node's rows are represented by one weight per table row, which is 0 outside the node."""

    def __init__(self, X, y, weights, min_leaf, subtree_raising):
        self.min_leaf, self.subtree_raising, self.total_weight = min_leaf, subtree_raising, weights.sum()
        self.one_hot_classes = pd.get_dummies(y).to_numpy(float)
        self.known_masks = {name: column.notna().to_numpy() for name, column in X.items()}
        self.numeric_columns = {name: column.to_numpy(float) for name, column in X.select_dtypes("number").items()}
        self.category_masks = {
            name: list(pd.get_dummies(X[name]).to_numpy().T) for name in X if name not in self.numeric_columns
        }
        self.root = self.grow_subtree(weights)
        self.collapse_subtree(self.root)
        self.root = self.prune_subtree(self.root, weights)

    def build_branch_masks(self, column, threshold):
        if threshold is None:
            return self.category_masks[column]
        return [self.numeric_columns[column] <= threshold, self.numeric_columns[column] > threshold]

    def partition_weights(self, weights, node):
        is_known, branches = self.known_masks[node.column], self.build_branch_masks(node.column, node.threshold)
        known_weight = weights @ is_known
        fractions = [
            weights @ branch / known_weight if known_weight > TOLERANCE else 1 / len(branches) for branch in branches
        ]
        return [weights * (branch + fraction * ~is_known) for branch, fraction in zip(branches, fractions, strict=True)]

    def compute_gain(self, weights, branches):
        branch_counts = (np.array(branches) * weights) @ self.one_hot_classes
        child_entropy = sum(
            sum(class_counts) * compute_entropy(class_counts) for class_counts in branch_counts.tolist()
        )
        return (
            branch_counts.sum() * compute_entropy(branch_counts.sum(axis=0).tolist()) - child_entropy
        ) / weights.sum()

    def find_best_split(self, weights, column):
        """Return the gain and threshold of the best split on `column`, or None if it has no valid split."""
        if column in self.category_masks:
            large_branch_count = sum(
                weights @ branch >= self.min_leaf - TOLERANCE for branch in self.category_masks[column]
            )
            return (self.compute_gain(weights, self.category_masks[column]), None) if large_branch_count >= 2 else None
        column_values, is_known = self.numeric_columns[column], self.known_masks[column]
        min_branch_weight = (
            min(max(0.1 * (weights @ is_known) / self.one_hot_classes.shape[1], self.min_leaf), 25) - TOLERANCE
        )
        distinct_values = np.unique(column_values[is_known & (weights > 0)])
        thresholds = [
            threshold
            for threshold in (distinct_values[1:] + distinct_values[:-1]) / 2
            if (self.build_branch_masks(column, threshold) @ weights).min() >= min_branch_weight
        ]
        gains = [self.compute_gain(weights, self.build_branch_masks(column, threshold)) for threshold in thresholds]
        if not thresholds or (gain := max(gains) - math.log2(len(thresholds)) / weights.sum()) <= TOLERANCE:
            return None
        threshold = next(
            threshold
            for threshold, candidate_gain in zip(thresholds, gains, strict=True)
            if candidate_gain >= max(gains) - TOLERANCE
        )
        return gain, column_values[column_values <= threshold + TOLERANCE].max()

    def grow_subtree(self, weights):
        node = ReferenceNode(weights @ self.one_hot_classes)
        if node.error_weight < TOLERANCE or weights.sum() < 2 * self.min_leaf - TOLERANCE:
            return node
        splits = {column: split for column in self.known_masks if (split := self.find_best_split(weights, column))}
        gains = [
            gain
            for name, (gain, _) in splits.items()
            if len(self.category_masks.get(name, ())) < 0.3 * self.total_weight
        ]
        best_ratio = 0
        for column, (gain, threshold) in splits.items():
            ratio = gain / compute_entropy(
                [*self.build_branch_masks(column, threshold) @ weights, weights @ ~self.known_masks[column]]
            )
            if gains and gain >= np.mean(gains) - 0.001 and ratio > best_ratio + TOLERANCE:
                best_ratio, node.column, node.threshold = ratio, column, threshold
        if node.column:
            node.children = [
                self.grow_subtree(child_weights) for child_weights in self.partition_weights(weights, node)
            ]
        return node

    def collapse_subtree(self, node):
        if sum(leaf.error_weight for leaf in node.list_leaves()) >= node.error_weight - 0.001:
            node.column, node.threshold, node.children = None, None, []
        for child in node.children:
            self.collapse_subtree(child)

    def recompute_counts(self, node, weights):
        weights_by_child = self.partition_weights(weights, node) if node.children else []
        children = [
            self.recompute_counts(child, child_weights)
            for child, child_weights in zip(node.children, weights_by_child, strict=True)
        ]
        return ReferenceNode(weights @ self.one_hot_classes, node.column, node.threshold, children)

    def prune_subtree(self, node, weights):
        if not node.children:
            return node
        node.children = [
            self.prune_subtree(*pair) for pair in zip(node.children, self.partition_weights(weights, node), strict=True)
        ]
        sizes = [child.counts.sum() for child in node.children]
        largest_children = [
            child for child, size in zip(node.children, sizes, strict=True) if size >= max(sizes) - TOLERANCE
        ]
        raised_subtree, leaf = self.recompute_counts(largest_children[-1], weights), ReferenceNode(node.counts)
        raised_errors = estimate_subtree_errors(raised_subtree) if self.subtree_raising else math.inf
        if estimate_subtree_errors(leaf) <= min(estimate_subtree_errors(node), raised_errors) + 0.1 + TOLERANCE:
            return leaf
        return (
            self.prune_subtree(raised_subtree, weights)
            if raised_errors <= estimate_subtree_errors(node) + 0.1 + TOLERANCE
            else node
        )


def estimate_subtree_errors(node):
    errors_and_sizes = [(leaf.error_weight, leaf.counts.sum()) for leaf in node.list_leaves()]
    return sum(size * compute_upper_error_rate(errors, size) for errors, size in errors_and_sizes if size > TOLERANCE)
