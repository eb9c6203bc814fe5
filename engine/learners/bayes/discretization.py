"""Supervised discretization of a training set, and the counts and scores that structure search needs from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import prod

import numpy as np

from engine.core import ColumnKind, Feature, TrainingSet
from engine.learners.bayes.kernels import compute_mdl_bins, count_family, score_family
from engine.learners.bayes.network import BayesianNetwork, NetworkNode, NetworkStructure
from engine.trees import X_LOG_X_TABLE, find_round_thresholds

# An arc is rejected if it makes a node's probability table larger than this, since most cells would be empty.
MAX_TABLE_CELL_COUNT = 50_000
# Arcs between features are searched among at most this many features, since the cost is quadratic.
MAX_LINKABLE_FEATURE_COUNT = 100


@dataclass(frozen=True, eq=False)
class DiscreteTrainingSet:
    """A training set whose features are all discrete. Constant features are omitted.

    `value_indices[feature, row]` is in `range(cardinalities[feature])`. If a feature has missing values, they are its
    last value.
    """

    features: list[Feature]
    cardinalities: list[int]
    value_indices: np.ndarray
    y_true: np.ndarray
    sample_weight: np.ndarray
    classes: list[str]

    def take_rows(self, rows: np.ndarray) -> DiscreteTrainingSet:
        value_indices = self.value_indices.take(rows, axis=1)
        return replace(
            self, value_indices=value_indices, y_true=self.y_true[rows], sample_weight=self.sample_weight[rows]
        )

    def is_within_table_limit(self, *family: int) -> bool:
        """Return True if the table of the class and the features `family` is within `MAX_TABLE_CELL_COUNT`."""
        return len(self.classes) * prod(self.cardinalities[member] for member in family) <= MAX_TABLE_CELL_COUNT

    def encode_configurations(self, features: tuple[int, ...], include_class: bool = True) -> tuple[np.ndarray, int]:
        """Return each row's combination of class and `features` as one integer, and the number of combinations."""
        configurations, n_configurations = (
            (self.y_true, len(self.classes)) if include_class else (np.zeros_like(self.y_true), 1)
        )
        for feature in features:
            configurations = configurations * self.cardinalities[feature] + self.value_indices[feature]
            n_configurations = n_configurations * self.cardinalities[feature]
        return configurations, n_configurations

    def compute_parent_gains(
        self, child: int, parents: tuple[int, ...], candidates: list[int], use_k2_score: bool
    ) -> np.ndarray:
        """Return the increase in the score of `child` from adding each of `candidates` to `parents`.

        The gain is minus infinity if the table would exceed `MAX_TABLE_CELL_COUNT`.
        """
        configurations, n_configurations = self.encode_configurations(parents)

        def score_parent(parent_values: np.ndarray, cardinality: int) -> float:
            counts = np.zeros((n_configurations, cardinality, self.cardinalities[child]))
            return score_family(
                configurations, parent_values, self.value_indices[child], self.sample_weight, counts, use_k2_score
            )

        scores = [
            score_parent(self.value_indices[candidate], self.cardinalities[candidate])
            if self.is_within_table_limit(child, *parents, candidate)
            else -np.inf
            for candidate in candidates
        ]
        return np.array(scores) - score_parent(np.zeros_like(configurations), 1)

    @cached_property
    def linkable_features(self) -> list[int]:
        """The features that may have arcs between them, in column order.

        These are all features, or the `MAX_LINKABLE_FEATURE_COUNT` that best predict the class by K2 score.
        """
        if len(self.cardinalities) <= MAX_LINKABLE_FEATURE_COUNT:
            return list(range(len(self.cardinalities)))
        zero_indices, n_classes = np.zeros_like(self.y_true), len(self.classes)
        scores = [
            score_family(
                zero_indices,
                value_indices,
                self.y_true,
                self.sample_weight,
                np.zeros((1, cardinality, n_classes)),
                True,
            )
            for value_indices, cardinality in zip(self.value_indices, self.cardinalities, strict=True)
        ]
        return sorted(np.argsort(scores, kind="stable")[-MAX_LINKABLE_FEATURE_COUNT:].tolist())

    @property
    def class_counts(self) -> np.ndarray:
        return np.bincount(self.y_true, self.sample_weight, minlength=len(self.classes))

    def build_network(self, structure: NetworkStructure) -> BayesianNetwork:
        """Return the network with `structure`, with its tables counted from these rows."""
        nodes, zero_indices = [], np.zeros_like(self.y_true)
        for child, parents in enumerate(structure):
            configurations, n_configurations = self.encode_configurations(parents or ())
            counts = np.zeros((n_configurations, 1, self.cardinalities[child]))
            count_family(configurations, zero_indices, self.value_indices[child], self.sample_weight, counts)
            shape = (len(self.classes), *(self.cardinalities[member] for member in (*(parents or ()), child)))
            nodes.append(NetworkNode(self.features[child], parents, counts.reshape(shape)))
        return BayesianNetwork(self.classes, self.class_counts, nodes)


def discretize_training_set(training_set: TrainingSet) -> DiscreteTrainingSet:
    """Bin each numeric feature by Fayyad and Irani's MDL rule, and drop the features that are then constant."""
    table, y_true = training_set.table, training_set.y_true.astype(np.uint32)
    features, value_indices, lower_bounds, upper_bounds = list(table.features), table.ranks.copy(), [], []
    numeric_indices = [
        feature_index
        for feature_index, feature in enumerate(features)
        if feature.kind != ColumnKind.CATEGORY and len(table.distinct_values[feature_index])
    ]
    for feature_index in numeric_indices:
        distinct_values = table.distinct_values[feature_index]
        cumulative_counts = np.zeros((len(distinct_values) + 2, len(training_set.classes)))
        bin_by_rank = np.zeros(len(distinct_values) + 1, dtype=np.uint32)
        compute_mdl_bins(
            table.ranks[feature_index],
            y_true,
            training_set.sample_weight,
            X_LOG_X_TABLE,
            cumulative_counts,
            bin_by_rank,
        )
        bin_by_rank.take(table.ranks[feature_index], out=value_indices[feature_index], mode="clip")
        bin_start_ranks = bin_by_rank.searchsorted(np.arange(1, bin_by_rank[-1], dtype=np.uint32))
        lower_bounds.append(distinct_values[bin_start_ranks - 1])
        upper_bounds.append(distinct_values[bin_start_ranks])
    # Round the bin edges of all features in one vectorized call.
    bin_edges = iter(
        find_round_thresholds(np.concatenate([[], *lower_bounds]), np.concatenate([[], *upper_bounds])).tolist()
    )
    for feature_index, feature_lower_bounds in zip(numeric_indices, lower_bounds, strict=True):
        features[feature_index] = Feature(
            features[feature_index].name,
            features[feature_index].kind,
            bin_edges=list(islice(bin_edges, len(feature_lower_bounds))),
        )
    max_value_indices = value_indices.max(axis=1)
    nonconstant_indices = np.flatnonzero(value_indices.min(axis=1) < max_value_indices).tolist()
    cardinalities = [
        max(features[feature_index].n_values, int(max_value_indices[feature_index]) + 1)
        for feature_index in nonconstant_indices
    ]
    return DiscreteTrainingSet(
        [features[feature_index] for feature_index in nonconstant_indices],
        cardinalities,
        value_indices[nonconstant_indices],
        y_true,
        training_set.sample_weight,
        training_set.class_names,
    )
