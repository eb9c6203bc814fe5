"""Kernels for Bayesian networks: counting and scoring families, and supervised discretization.

A family is a node and its parents. A configuration is a combination of parent values, encoded as one integer.
"""

import math

import numpy as np

from engine.core import compile_helper, compile_inline, compile_kernel, int64
from engine.trees import compute_x_log_x


@compile_kernel
def count_family(
    configurations: np.ndarray,
    parent_values: np.ndarray,
    child_values: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add each row's weight to `counts[configuration, parent_value, child_value]`."""
    for row in range(len(configurations)):
        counts[configurations[row], parent_values[row], child_values[row]] += weights[row]


@compile_kernel
def score_family(
    configurations: np.ndarray,
    parent_values: np.ndarray,
    child_values: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    use_k2_score: bool,
) -> float:
    """Return the child's log-likelihood given its parents, or with `use_k2_score` the log of the K2 score.

    `counts[configuration, parent_value, child_value]` must be zero on entry.
    """
    count_family(configurations, parent_values, child_values, weights, counts)
    score, n_values = 0.0, counts.shape[2]
    for configuration in range(counts.shape[0]):
        for parent_value in range(counts.shape[1]):
            total = 0.0
            for child_value in range(n_values):
                count = counts[configuration, parent_value, child_value]
                if count > 0.0:
                    total += count
                    score += math.lgamma(count + 1.0) if use_k2_score else count * math.log(count)
            if total > 0.0:
                score -= (
                    math.lgamma(total + n_values) - math.lgamma(n_values) if use_k2_score else total * math.log(total)
                )
    return score


@compile_kernel
def compute_held_out_probabilities(
    configurations: np.ndarray,
    child_values: np.ndarray,
    y_true: np.ndarray,
    weights: np.ndarray,
    fold_starts: np.ndarray,
    counts: np.ndarray,
    prior_weight: float,
    probabilities: np.ndarray,
) -> None:
    """Replace each prior in `probabilities[class, row]` with P(child value | configuration, class).

    Each row's estimate is counted in the other folds and smoothed toward its prior by `prior_weight` pseudo-rows. Rows
    must be sorted by fold. `counts[configuration, value, class]` must be zero on entry, and has one extra value for the
    configuration's total.
    """
    _accumulate_counts(configurations, child_values, y_true, weights, 0, len(configurations), 1.0, counts)
    total_index = np.uint64(counts.shape[1] - 1)
    for fold in range(len(fold_starts) - 1):
        start, end = fold_starts[fold], fold_starts[fold + 1]
        _accumulate_counts(configurations, child_values, y_true, weights, start, end, -1.0, counts)
        for class_index in range(len(probabilities)):
            for row in range(np.uint64(start), np.uint64(end)):
                count = max(counts[configurations[row], child_values[row], class_index], 0.0)
                total = counts[configurations[row], total_index, class_index]
                prior_count = prior_weight * probabilities[class_index, row]
                probabilities[class_index, row] = (count + prior_count) / (total + prior_weight)
        _accumulate_counts(configurations, child_values, y_true, weights, start, end, 1.0, counts)


@compile_inline
def _accumulate_counts(
    configurations: np.ndarray,
    child_values: np.ndarray,
    y_true: np.ndarray,
    weights: np.ndarray,
    start: int,
    end: int,
    sign: float,
    counts: np.ndarray,
) -> None:
    """Add `sign` times the weights of rows `start:end` to their cells of `counts` and to the totals."""
    total_index = np.uint64(counts.shape[1] - 1)
    for row in range(np.uint64(start), np.uint64(end)):
        counts[configurations[row], child_values[row], y_true[row]] += sign * weights[row]
        counts[configurations[row], total_index, y_true[row]] += sign * weights[row]


@compile_kernel
def compute_mdl_bins(
    ranks: np.ndarray,
    y_true: np.ndarray,
    weights: np.ndarray,
    x_log_x_table: np.ndarray,
    cumulative_counts: np.ndarray,
    bin_by_rank: np.ndarray,
) -> None:
    """Discretize one feature by Fayyad and Irani's MDL rule, and write each rank's bin to `bin_by_rank`.

    The last rank is that of missing values, and gets its own bin. `bin_by_rank` and `cumulative_counts[rank, class]`
    must be zero on entry. The latter has one more row, and receives the class weights below each rank.
    """
    rank_counts = cumulative_counts[1:]
    for row in range(len(ranks)):
        rank_counts[ranks[row], y_true[row]] += weights[row]
    for rank in range(len(rank_counts)):
        for class_index in range(rank_counts.shape[1]):
            rank_counts[rank, class_index] += cumulative_counts[rank, class_index]
    # Until the last loop, `bin_by_rank` is 1 at each rank that starts a new bin.
    start, bin_by_rank[-1] = int64(0), 1
    while start < len(bin_by_rank) - 1:
        end = start + 1
        while not bin_by_rank[end]:
            end += 1
        cut = _find_mdl_cut(cumulative_counts, start, end, x_log_x_table)
        if cut:
            bin_by_rank[cut] = 1
        else:
            start = end
    for rank in range(1, len(bin_by_rank)):
        bin_by_rank[rank] += bin_by_rank[rank - 1]


@compile_helper
def _find_mdl_cut(cumulative_counts: np.ndarray, start: int, end: int, x_log_x_table: np.ndarray) -> int:
    """Return the rank that splits `start:end` with the least entropy, or 0 if the MDL criterion rejects it."""
    weight, parent_entropy, n_classes = _summarize_range(cumulative_counts, start, end, x_log_x_table)
    cut, min_entropy = int64(0), parent_entropy - 1e-9
    for candidate_cut in range(start + 1, end):
        split_entropy = (
            _summarize_range(cumulative_counts, start, candidate_cut, x_log_x_table)[1]
            + _summarize_range(cumulative_counts, candidate_cut, end, x_log_x_table)[1]
        )
        if split_entropy < min_entropy:
            cut, min_entropy = candidate_cut, split_entropy
    if cut == 0:
        return 0
    description_cost = math.log(3.0**n_classes - 2) - n_classes * parent_entropy / weight
    for side_statistics in (
        _summarize_range(cumulative_counts, start, cut, x_log_x_table),
        _summarize_range(cumulative_counts, cut, end, x_log_x_table),
    ):
        description_cost += side_statistics[2] * side_statistics[1] / side_statistics[0]
    return cut if parent_entropy - min_entropy > math.log(end - start - 1) + description_cost else 0


@compile_inline
def _summarize_range(
    cumulative_counts: np.ndarray, start: int, end: int, x_log_x_table: np.ndarray
) -> tuple[float, float, int]:
    """Return the weight of ranks `start:end`, their entropy in nats times that weight, and their class count."""
    weight, class_count_terms, n_classes = 0.0, 0.0, 0
    for class_index in range(cumulative_counts.shape[1]):
        count = cumulative_counts[np.uint64(end), class_index] - cumulative_counts[np.uint64(start), class_index]
        weight = weight + count
        class_count_terms = class_count_terms + compute_x_log_x(count, x_log_x_table)
        n_classes = n_classes + (count > 1e-9)
    return weight, compute_x_log_x(weight, x_log_x_table) - class_count_terms, n_classes
