"""A fitted Bayesian network, its stored form, and the selection of the table cells to display."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from engine.core import ColumnKind, Feature, Key, build_feature_matrix, select_groups_to_pool

# Added to the count of each class, and of each feature value within each class.
PSEUDOCOUNT = 0.5
# A table with parents besides the class is smoothed with this many pseudo-rows from the class-conditional table.
PRIOR_SAMPLE_SIZE = 5.0

# Each feature's parents besides the class. None means that the feature has no parents, not even the class, so that
# it affects the prediction only as a parent of other features.
type NetworkStructure = tuple[tuple[int, ...] | None, ...]


@dataclass(frozen=True, eq=False)
class NetworkNode:
    """One feature of a network, with its parents as in `NetworkStructure`.

    `counts` is indexed by `[class, *parent values, value]`. If training had missing values, they are the last value.
    """

    feature: Feature
    parents: tuple[int, ...] | None
    counts: np.ndarray

    @cached_property
    def class_conditional_table(self) -> np.ndarray:
        """The smoothed P(value | class), as `[class, value]`."""
        counts = self.counts.sum(axis=tuple(range(1, self.counts.ndim - 1))) + PSEUDOCOUNT
        return counts / counts.sum(axis=-1, keepdims=True)

    @cached_property
    def probability_table(self) -> np.ndarray:
        """The smoothed P(value | class, parent values), indexed like `counts`."""
        if not self.parents:
            return self.class_conditional_table
        prior = np.expand_dims(self.class_conditional_table, tuple(range(1, self.counts.ndim - 1)))
        counts = self.counts + PRIOR_SAMPLE_SIZE * prior
        return counts / counts.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class BayesianNetwork:
    """A fitted Bayesian network classifier: the class distribution, and one node per feature."""

    classes: list[str]
    class_counts: np.ndarray
    nodes: list[NetworkNode]

    @property
    def n_arcs(self) -> int:
        """The number of arcs, including those from the class."""
        return sum(1 + len(node.parents) for node in self.nodes if node.parents is not None)

    @property
    def connected_nodes(self) -> list[int]:
        """The sorted indices of the nodes that have at least one arc."""
        families = ((child, *node.parents) for child, node in enumerate(self.nodes) if node.parents is not None)
        return sorted({member for family in families for member in family})

    @property
    def priors(self) -> np.ndarray:
        """The smoothed probability of each class."""
        counts = self.class_counts + PSEUDOCOUNT
        return counts / counts.sum()

    def to_stored(self) -> StoredNetwork:
        nodes = []
        for node in self.nodes:
            nonzero_indices = np.flatnonzero(node.counts)
            counts = node.counts.take(nonzero_indices).tolist()
            nodes.append(
                StoredNetworkNode(node.feature, node.parents, node.counts.shape, nonzero_indices.tolist(), counts)
            )
        return StoredNetwork(self.classes, self.class_counts.tolist(), nodes)

    def predict_proba(self, table: Any) -> np.ndarray:
        """Return the class probabilities of each row of `table`, of shape (n_rows, n_classes).

        A value that is absent from the training set is ignored, and its node's children are conditioned on the class
        alone.
        """
        connected_nodes = self.connected_nodes
        feature_matrix = build_feature_matrix(
            table, [node.feature for node in self.nodes], np.array(connected_nodes, dtype=np.intp)
        )
        values_by_node = {
            node_index: _get_value_indices(self.nodes[node_index], feature_matrix[node_index])
            for node_index in connected_nodes
        }
        log_probabilities = np.tile(np.log(self.priors)[:, None], feature_matrix.shape[1])
        for node_index, node_values in values_by_node.items():
            if (node := self.nodes[node_index]).parents is not None:
                parent_values = [values_by_node[parent] for parent in node.parents]
                is_known = np.all(np.array(parent_values) >= 0, axis=0)
                class_indices = np.arange(len(self.classes))[:, None]
                likelihoods = np.where(
                    is_known,
                    node.probability_table[class_indices, *parent_values, node_values],
                    node.class_conditional_table[:, node_values],
                )
                log_probabilities += np.log(likelihoods) * (node_values >= 0)
        exponentials = np.exp(log_probabilities - log_probabilities.max(axis=0))
        return (exponentials / exponentials.sum(axis=0)).T


def _get_value_indices(node: NetworkNode, feature_values: np.ndarray) -> np.ndarray:
    """Return the index of each value in the node's table, or -1 for a value that is absent from the training set."""
    feature = node.feature
    missing_index = feature.n_values if node.counts.shape[-1] > feature.n_values else -1
    has_single_bin = feature.kind != ColumnKind.CATEGORY and not feature.bin_edges
    known_indices = 0 if has_single_bin else feature_values
    value_indices = np.where(np.isnan(feature_values), missing_index, known_indices).astype(np.intp)
    is_seen = np.append(node.counts.reshape(-1, node.counts.shape[-1]).any(axis=0), False)
    return np.where(is_seen[value_indices], value_indices, -1)


@dataclass(frozen=True)
class StoredNetworkNode:
    """The stored form of a `NetworkNode`. Large tables are sparse, so only nonzero counts are kept, by flat index."""

    feature: Annotated[Feature, Key("attribute")]
    parents: Annotated[tuple[int, ...] | None, Key("parents")]
    shape: Annotated[tuple[int, ...], Key("shape")]
    nonzero_indices: Annotated[list[int], Key("filled")]
    counts: Annotated[list[float], Key("counts")]

    def to_node(self) -> NetworkNode:
        counts = np.zeros(self.shape)
        counts.put(self.nonzero_indices, self.counts)
        return NetworkNode(self.feature, self.parents, counts)


@dataclass(frozen=True)
class StoredNetwork:
    """The stored form of a `BayesianNetwork`."""

    classes: Annotated[list[str], Key("classes")]
    class_counts: Annotated[list[float], Key("class_counts")]
    nodes: Annotated[list[StoredNetworkNode], Key("nodes")]
    format: Annotated[int, Key("format")] = 1

    def to_network(self) -> BayesianNetwork:
        return BayesianNetwork(self.classes, np.array(self.class_counts), [node.to_node() for node in self.nodes])


def find_disclosable_cells(counts: np.ndarray) -> np.ndarray:
    """Return the mask of the cells of `counts` that may be shown. The last axis is the node's own value.

    Small cells are suppressed. If their sum is itself a small group, another cell is suppressed too.
    """
    return ~select_groups_to_pool(counts)


def select_populated_cells(
    counts: np.ndarray, max_row_count: int, max_column_count: int
) -> tuple[list[tuple[int, ...]], list[int], bool]:
    """Return the parent configurations and the values with the largest counts, and whether any count is omitted.

    Both lists are in table order, and have at most `max_row_count` and `max_column_count` entries.
    """
    count_matrix = counts.reshape(-1, counts.shape[-1])
    rows = _select_largest(count_matrix.sum(axis=1), max_row_count)
    columns = _select_largest(count_matrix.sum(axis=0), max_column_count)
    is_truncated = np.count_nonzero(count_matrix[np.ix_(rows, columns)]) < np.count_nonzero(count_matrix)
    return [tuple(map(int, np.unravel_index(row, counts.shape[:-1]))) for row in rows], columns, bool(is_truncated)


def _select_largest(sizes: np.ndarray, max_count: int) -> list[int]:
    """Return the sorted indices of the at most `max_count` largest nonzero `sizes`."""
    return sorted(np.argsort(-sizes, kind="stable")[: min(max_count, np.count_nonzero(sizes))].tolist())
