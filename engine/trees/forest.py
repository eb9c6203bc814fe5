"""`Forest`, the model of a tree ensemble, and the conversion of scikit-learn's trees into its members."""

import io
import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from engine.core import (
    ColumnKind,
    EncodedTable,
    Feature,
    as_data_frame,
    build_feature_matrix,
    check_format,
    check_keys,
    from_json,
    to_field_arguments,
    to_json,
)
from engine.trees.nodes import LEAF, MISSING_SPLIT_THRESHOLD, NODE_ARRAY_KEYS, NodeArrays, NodeVisits
from engine.trees.tree import TREE_FORMAT, Tree

_MAX_VISITS_PER_BATCH = 50_000  # rows x trees that are routed at once


class Forest:
    """An ensemble that predicts the weighted mean of its trees' probabilities.

    Parameters
    ----------
    trees : sequence of Tree
        The members, which must have the same `classes`.
    weights : sequence of float, optional
        The weight of each tree. The default is equal weights.
    """

    def __init__(self, trees: Sequence[Tree], weights: Sequence[float] | None = None) -> None:
        if any(tree.classes != trees[0].classes for tree in trees):
            raise ValueError("All trees must have the same `classes`.")
        self.trees = list(trees)
        self.weights = np.ones(len(trees)) if weights is None else np.array(weights, dtype=float)
        self.classes = trees[0].classes

    def predict_proba(self, table: Any) -> np.ndarray:
        """Return the class probabilities of a frame, array or `EncodedTable`, of shape (n_rows, n_classes)."""
        table = table if isinstance(table, EncodedTable) else as_data_frame(table)
        normalized_weights = self.weights / self.weights.sum()
        probabilities = np.zeros((len(table), len(self.classes)))
        for features, tree_indices, nodes, used_feature_indices in self._concatenated_groups:
            roots = _compute_offsets([self.trees[tree_index].n_nodes for tree_index in tree_indices])
            feature_matrix = build_feature_matrix(table, features, used_feature_indices)
            batch_size = max(1, _MAX_VISITS_PER_BATCH // len(roots))
            for start in range(0, len(table), batch_size):
                batch = feature_matrix[:, start : start + batch_size]
                n_rows = batch.shape[1]
                visits = NodeVisits(
                    np.tile(np.arange(n_rows), len(roots)),
                    roots.repeat(n_rows),
                    normalized_weights[tree_indices].repeat(n_rows),
                )
                visit_batches = nodes.iter_visits(batch, visits)
                probabilities[start : start + n_rows] += nodes.sum_leaf_probabilities(visit_batches, n_rows)
        return probabilities

    @cached_property
    def _concatenated_groups(self) -> list[tuple[list[Feature], list[int], NodeArrays, np.ndarray]]:
        """The features, tree indices, concatenated nodes and used feature indices of each group of trees.

        Concatenation lets one traversal route the rows through all trees of a group.
        """
        groups = []
        for features, tree_indices in self._group_by_features():
            nodes = _concatenate_trees([self.trees[tree_index] for tree_index in tree_indices])
            groups.append((features, tree_indices, nodes, np.flatnonzero(np.bincount(nodes.feature + 1)[1:])))
        return groups

    def _group_by_features(self) -> list[tuple[list[Feature], list[int]]]:
        """Return the features and tree indices of each run of consecutive trees with equal `features`."""
        groups: list[tuple[list[Feature], list[int]]] = []
        for tree_index, tree in enumerate(self.trees):
            if not groups or groups[-1][0] != tree.features:
                groups.append((tree.features, []))
            groups[-1][1].append(tree_index)
        return groups

    def to_bytes(self) -> bytes:
        """Serialize the forest as a compressed npz archive with a JSON header."""
        tree_arrays = [tree.get_arrays() for tree in self.trees]
        header = {
            "format": TREE_FORMAT,
            "classes": self.classes,
            "weights": self.weights.tolist(),
            "families": [
                [to_json(features, list[Feature]), len(tree_indices)]
                for features, tree_indices in self._group_by_features()
            ],
            "lengths": {key: [len(arrays[key]) for arrays in tree_arrays] for key in NODE_ARRAY_KEYS},
        }
        arrays = _concatenate_arrays(self.trees)
        stream = io.BytesIO()
        np.savez_compressed(
            stream, allow_pickle=False, header=np.frombuffer(json.dumps(header).encode(), dtype=np.uint8), **arrays
        )
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Forest:
        """Deserialize the output of `to_bytes`, rejecting an unknown key or a newer format."""
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            check_format(header["format"], TREE_FORMAT)
            check_keys(header, ["format", "classes", "weights", "families", "lengths"])
            check_keys(archive, ["header", *NODE_ARRAY_KEYS])
            arrays_by_key = {key: np.split(archive[key], np.cumsum(header["lengths"][key])) for key in NODE_ARRAY_KEYS}
        features_by_tree = []
        for features, n_trees in header["families"]:
            features_by_tree += [from_json(list[Feature], features)] * n_trees
        trees = [
            Tree(
                **to_field_arguments(NodeArrays, {key: arrays_by_key[key][tree_index] for key in NODE_ARRAY_KEYS}),
                features=features,
                classes=header["classes"],
            )
            for tree_index, features in enumerate(features_by_tree)
        ]
        return cls(trees, header["weights"])


def _compute_offsets(lengths: list[int]) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def _concatenate_arrays(trees: list[Tree]) -> dict[str, np.ndarray]:
    tree_arrays = [tree.get_arrays() for tree in trees]
    return {key: np.concatenate([arrays[key] for arrays in tree_arrays]) for key in NODE_ARRAY_KEYS}


def _concatenate_trees(trees: list[Tree]) -> NodeArrays:
    """Return the nodes of all `trees` in one `NodeArrays`, with child and branch indices offset to match."""
    arrays = _concatenate_arrays(trees)
    n_nodes = [tree.n_nodes for tree in trees]
    arrays["first_child"] += _compute_offsets(n_nodes).repeat(n_nodes)
    arrays["branch_start"] += _compute_offsets([len(tree.branches) for tree in trees]).repeat(n_nodes)
    return NodeArrays(**to_field_arguments(NodeArrays, arrays))


def convert_sklearn_tree(estimator: Any, feature_names: Sequence[str], classes: Sequence[Any]) -> Tree:
    """Convert a fitted scikit-learn classification tree, whose features are numeric, to a `Tree`."""
    sklearn_tree = estimator.tree_
    internal_nodes = np.flatnonzero(sklearn_tree.children_left >= 0)
    # `Tree` needs contiguous children, so the order is the root and then each split's two children.
    order = np.append(
        0, np.column_stack([sklearn_tree.children_left[internal_nodes], sklearn_tree.children_right[internal_nodes]])
    )
    first_child = np.zeros(sklearn_tree.node_count, dtype=np.intp)
    first_child[internal_nodes] = 1 + 2 * np.arange(len(internal_nodes))
    probabilities = sklearn_tree.value[order, 0]
    return Tree(
        feature=np.where(first_child[order] > 0, sklearn_tree.feature[order], LEAF),
        first_child=first_child[order],
        n_children=np.full(len(order), 2),
        threshold=_to_float64_thresholds(sklearn_tree.threshold[order]),
        branch_start=np.zeros(len(order), dtype=np.intp),
        branches=np.zeros(0, dtype=np.intp),
        missing_branch=np.where(sklearn_tree.missing_go_to_left[order], 0, 1),
        counts=probabilities * sklearn_tree.weighted_n_node_samples[order, None],
        probabilities=probabilities,
        features=[Feature(str(name), ColumnKind.NUMBER) for name in feature_names],
        classes=[str(label) for label in classes],
    ).collapse_nodes()


def _to_float64_thresholds(thresholds: np.ndarray) -> np.ndarray:
    """Return for each threshold the largest float64 value that scikit-learn sends to the left child.

    scikit-learn rounds feature values to float32 before comparing them, whereas `Tree` does not.
    """
    float32_floor = thresholds.astype(np.float32)
    float32_floor = np.where(
        float32_floor > thresholds, np.nextafter(float32_floor, np.float32(-np.inf)), float32_floor
    )
    midpoints = (float32_floor.astype(np.float64) + np.nextafter(float32_floor, np.float32(np.inf))) / 2
    float64_thresholds = np.where(
        midpoints.astype(np.float32) > thresholds, np.nextafter(midpoints, -np.inf), midpoints
    )
    return np.minimum(float64_thresholds, MISSING_SPLIT_THRESHOLD)
