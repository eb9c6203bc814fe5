"""Equal-frequency binning of numeric features, with bin edges at round numbers."""

from dataclasses import replace

import numpy as np

from engine.core import ColumnKind, EncodedTable, TrainingSet


def bin_numeric_features(training_set: TrainingSet, n_bins: int) -> EncodedTable:
    """Return the training table with each numeric feature in at most `n_bins` bins and its `bin_edges` set."""
    table = training_set.table
    features, distinct_values, ranks = list(table.features), list(table.distinct_values), table.ranks.copy()
    for feature_index, feature in enumerate(features):
        if feature.kind != ColumnKind.CATEGORY:
            values = distinct_values[feature_index]
            bin_edges = compute_bin_edges(values, ranks[feature_index], training_set.sample_weight, n_bins)
            bin_by_rank = np.append(np.searchsorted(bin_edges, values), len(bin_edges) + 1)
            ranks[feature_index] = bin_by_rank.take(ranks[feature_index])
            features[feature_index] = replace(feature, bin_edges=bin_edges.tolist())
            distinct_values[feature_index] = np.arange(len(bin_edges) + 1.0)
    return EncodedTable(features, distinct_values, [True] * len(features), ranks)


def compute_bin_edges(distinct_values: np.ndarray, ranks: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """Return the ascending, inclusive upper edges of at most `n_bins` bins of about equal weight.

    The last bin has no edge. With at most `n_bins` distinct values, each gets its own bin.
    """
    if len(distinct_values) <= n_bins:
        return find_round_thresholds(distinct_values[:-1], distinct_values[1:])
    cumulative_weights = np.cumsum(np.bincount(ranks, weights, minlength=len(distinct_values) + 1)[:-1])
    quantile_weights = np.arange(1, n_bins) * (cumulative_weights[-1] / n_bins)
    # An edge may deviate from its quantile by a tenth of a bin's weight, to allow a rounder number.
    tolerance = cumulative_weights[-1] / n_bins / 10
    lower_indices = np.minimum(
        np.searchsorted(cumulative_weights, quantile_weights - tolerance), len(distinct_values) - 2
    )
    upper_indices = np.clip(
        np.searchsorted(cumulative_weights, quantile_weights + tolerance), lower_indices + 1, len(distinct_values) - 1
    )
    bin_edges = find_round_thresholds(distinct_values[lower_indices], distinct_values[upper_indices])
    return bin_edges[np.unique(np.searchsorted(distinct_values, bin_edges, side="right"), return_index=True)[1]]


def find_round_thresholds(lower_bounds: np.ndarray, upper_bounds: np.ndarray) -> np.ndarray:
    """Return for each interval [lower, upper) the number in it with the fewest decimals, nearest the midpoint.

    The result is the lower bound if more than 15 decimals would be needed.
    """
    thresholds, pending_indices = lower_bounds.copy(), np.arange(len(lower_bounds))
    for decimals in range(16):
        lower, upper, scale = lower_bounds[pending_indices], upper_bounds[pending_indices], 10.0**decimals
        with np.errstate(over="ignore"):
            scaled_midpoints = np.ceil((lower / 2 + upper / 2) * scale - 0.5)
        candidates = np.where(scaled_midpoints / scale < upper, scaled_midpoints, scaled_midpoints - 1) / scale
        is_in_range = (lower <= candidates) & (candidates < upper)
        thresholds[pending_indices[is_in_range]] = candidates[is_in_range] + 0.0  # never -0.0
        pending_indices = pending_indices[~is_in_range]
        if not len(pending_indices):
            break
    return thresholds
