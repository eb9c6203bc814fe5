"""`Tree`, the fitted model of every tree learner, and its JSON format."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic_core import core_schema

from engine.core import (
    Feature,
    Key,
    build_feature_matrix,
    check_format,
    check_keys,
    from_json,
    get_stored_fields,
    get_values_by_key,
    to_field_arguments,
    to_json,
)
from engine.trees.kernels.structures import ALL_BRANCHES
from engine.trees.nodes import LEAF, NODE_ARRAY_KEYS, DecisionPaths, NodeArrays, build_root_visits, group_nodes_by_depth

TREE_FORMAT = 1
_FLOAT_ARRAY_KEYS = ("threshold", "counts", "probabilities")


@dataclass(frozen=True, eq=False, repr=False)
class Tree(NodeArrays):
    """An immutable fitted decision tree. Nodes are numbered breadth first, and the root is 0.

    `NodeArrays` documents the arrays that are indexed by node, such as `counts` and `probabilities`.

    Attributes
    ----------
    features : list of Feature
        The features that `feature` indexes.
    classes : list of str
        The class labels, in the column order of `counts` and `probabilities`.
    """

    features: Annotated[list[Feature], Key("attributes")]
    classes: Annotated[list[str], Key("classes")]

    @property
    def n_nodes(self) -> int:
        return len(self.feature)

    @cached_property
    def leaves(self) -> np.ndarray:
        """The indices of the leaves, including empty ones."""
        return np.flatnonzero(self.feature == LEAF)

    @property
    def n_leaves(self) -> int:
        return len(self.leaves)

    @cached_property
    def parents(self) -> np.ndarray:
        """The parent of each node, and -1 for the root."""
        return np.append(-1, np.repeat(np.arange(self.n_nodes), self.n_children))

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The node indices at each depth."""
        return group_nodes_by_depth(self.first_child, self.n_children)

    @cached_property
    def depths(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.levels)), [len(level) for level in self.levels])

    def is_leaf(self, node: int) -> bool:
        return bool(self.feature[node] == LEAF)

    def get_children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def get_path(self, node: int) -> list[int]:
        """Return the nodes from the root to `node`, both included."""
        path = [int(node)]
        while path[-1] != 0:
            path.append(int(self.parents[path[-1]]))
        return path[::-1]

    def get_split_feature(self, node: int) -> Feature:
        """Return the feature that `node` tests. Raise ValueError if it is a leaf."""
        if self.is_leaf(node):
            raise ValueError(f"Node {node} is a leaf, so it has no split feature.")
        return self.features[self.feature[node]]

    @cached_property
    def used_feature_indices(self) -> np.ndarray:
        """The indices of the features that some node tests, in breadth-first order of first use."""
        feature_indices, first_nodes = np.unique(self.feature[self.feature != LEAF], return_index=True)
        return feature_indices[np.argsort(first_nodes)]

    @property
    def used_features(self) -> list[Feature]:
        return [self.features[feature_index] for feature_index in self.used_feature_indices]

    def predict_proba(self, table: Any) -> np.ndarray:
        """Return the class probabilities of each row.

        Parameters
        ----------
        table : DataFrame, array-like or EncodedTable
            The rows. Columns are matched by name, and only `used_features` are required.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes`.
        """
        feature_matrix = build_feature_matrix(table, self.features, self.used_feature_indices)
        n_rows = feature_matrix.shape[1]
        return self.sum_leaf_probabilities(self.iter_visits(feature_matrix, build_root_visits(n_rows)), n_rows)

    def route(self, table: Any) -> DecisionPaths:
        """Return the path of each row through the tree.

        Parameters
        ----------
        table : DataFrame, array-like or EncodedTable
            The rows. Columns are matched by name, and only `used_features` are required.

        Returns
        -------
        DecisionPaths
            The nodes that each row reaches, and its probabilities.
        """
        feature_names = [feature.name for feature in self.features]
        return DecisionPaths(self, feature_names, build_feature_matrix(table, self.features, self.used_feature_indices))

    def collapse_nodes(self, nodes: Any = ()) -> Tree:
        """Return a copy in which `nodes` are leaves, without unreachable nodes and renumbered breadth first."""
        child_counts = np.where(self.feature == LEAF, 0, self.n_children)
        child_counts[np.asarray(nodes, dtype=np.intp)] = 0
        retained_nodes = np.concatenate(group_nodes_by_depth(self.first_child, child_counts))
        child_counts = child_counts[retained_nodes]
        is_internal = child_counts > 0
        return replace(
            self,
            feature=np.where(is_internal, self.feature[retained_nodes], LEAF),
            first_child=np.where(is_internal, np.cumsum(child_counts) - child_counts + 1, 0),
            n_children=child_counts,
            threshold=np.where(is_internal, self.threshold[retained_nodes], np.nan),
            branch_start=np.where(is_internal, self.branch_start[retained_nodes], 0),
            missing_branch=np.where(is_internal, self.missing_branch[retained_nodes], ALL_BRANCHES),
            counts=self.counts[retained_nodes],
            probabilities=self.probabilities[retained_nodes],
        )

    def get_arrays(self) -> dict[str, np.ndarray]:
        """Return the node arrays by stored key."""
        values = get_values_by_key(self)
        return {key: values[key] for key in NODE_ARRAY_KEYS}

    def to_json(self) -> dict[str, Any]:
        """Return the tree as a JSON-serializable dict, which `from_json` reads. NaN thresholds become None."""
        return {
            "format": TREE_FORMAT,
            "attributes": to_json(self.features, list[Feature]),
            "classes": list(self.classes),
            **{key: array.tolist() for key, array in self.get_arrays().items()},
            "threshold": [None if threshold != threshold else threshold for threshold in self.threshold.tolist()],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Tree:
        """Deserialize the output of `to_json`, rejecting an unknown key or a newer format."""
        check_format(data["format"], TREE_FORMAT)
        check_keys(data, ["format", *get_stored_fields(cls)])
        arrays = {
            key: np.array(data[key], dtype=float if key in _FLOAT_ARRAY_KEYS else np.intp) for key in NODE_ARRAY_KEYS
        }
        return cls(
            **to_field_arguments(NodeArrays, arrays),
            features=from_json(list[Feature], data["attributes"]),
            classes=data["classes"],
        )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        """Return the pydantic schema that lets a `Tree` be a field of a stored dataclass."""
        return core_schema.no_info_plain_validator_function(
            lambda data: data if isinstance(data, cls) else cls.from_json(data),
            serialization=core_schema.plain_serializer_function_ser_schema(cls.to_json),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(tuple(self.feature.tolist()))

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves} leaves>"
