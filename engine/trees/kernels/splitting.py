"""Kernels that find the best split of a node from a histogram of its rows, by the criteria of C4.5 and ID3.

Entropies are in nats multiplied by the weight of the rows, so that they can be added without a division.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from engine.core import compile_helper, compile_inline, int64
from engine.trees.kernels.structures import (
    CUT_BY_CATEGORY,
    GAIN_EXHAUSTED,
    GAIN_INVALID,
    NO_FEATURE,
    TOLERANCE,
    MultiwayParameters,
    ScratchBuffers,
    SlotTable,
)

_LOWEST_BIT = np.uint64(1)

NATS_PER_BIT = math.log(2)
MIN_VALUE_GAP = 1e-5  # no threshold separates two values that are closer than this
MIN_BRANCH_WEIGHT_CAP = 25.0  # caps the minimum branch weight that C4.5 derives from the node's size
AVERAGE_GAIN_TOLERANCE = 1e-3  # how far below the average gain a selected split may be


@compile_inline
def accumulate_histogram(slots: np.ndarray, rows: np.ndarray, features: np.ndarray, histogram: np.ndarray) -> None:
    """Add `rows` to `histogram[slot, class]` for all `features` in one pass, as a row's slots share a cache line."""
    for i in range(len(rows)):
        row_index, class_index, weight = rows[i].index, rows[i].class_index, rows[i].weight
        for j in range(len(features)):
            histogram[slots[row_index, features[j]], class_index] += weight


@compile_inline
def collect_bins(table: SlotTable, scratch: ScratchBuffers, rows: np.ndarray, feature: int) -> int:
    """Move the occupied non-missing slots of `feature` from the histogram to bins, in order. Return the bin count."""
    first_slot, missing_slot = table.first_slot[feature], table.first_slot[feature + 1] - 1
    n_bins = 0
    if missing_slot - first_slot <= len(rows):
        for slot in range(first_slot, missing_slot):
            n_bins += move_slot_to_bin(scratch, slot, n_bins)
        return n_bins
    # With fewer rows than values, a bitmap finds the occupied slots in order faster than a scan.
    for i in range(len(rows)):
        slot = table.slots[rows[i].index, feature]
        scratch.slot_bitmap[slot >> 6] |= _LOWEST_BIT << np.uint64(slot & 63)
    scratch.slot_bitmap[missing_slot >> 6] &= ~(_LOWEST_BIT << np.uint64(missing_slot & 63))
    for word_index in range(first_slot >> 6, (missing_slot >> 6) + 1):
        bits = scratch.slot_bitmap[word_index]
        scratch.slot_bitmap[word_index] = 0
        while bits:
            n_bins += move_slot_to_bin(scratch, (word_index << 6) + int64(trailing_zeros(bits)), n_bins)  # type: ignore[call-arg]
            bits &= bits - _LOWEST_BIT
    return n_bins


@compile_inline
def move_slot_to_bin(scratch: ScratchBuffers, slot: int, bin_index: int) -> bool:
    """Move the class weights of `slot` to bin `bin_index`, zeroing the histogram. Return True if any is positive."""
    source, target = np.uint64(slot), np.uint64(bin_index)  # unsigned indices skip numba's test for negative ones
    weight = 0.0
    for class_index in range(scratch.histogram.shape[1]):
        scratch.bin_counts[target, class_index] = scratch.histogram[source, class_index]
        weight += scratch.histogram[source, class_index]
        scratch.histogram[source, class_index] = 0.0
    scratch.bin_slots[target] = slot
    scratch.bin_weights[target] = weight
    return weight > 0.0


@compile_inline
def collect_missing_weight(table: SlotTable, scratch: ScratchBuffers, counts: np.ndarray, feature: int) -> float:
    """Return the weight of the rows that lack `feature`, and zero their histogram slot.

    The class weights of the other rows are stored in `scratch.class_totals`.
    """
    missing_slot = table.first_slot[feature + 1] - 1
    missing_weight = 0.0
    for class_index in range(len(counts)):
        scratch.class_totals[class_index] = counts[class_index] - scratch.histogram[missing_slot, class_index]
        missing_weight += scratch.histogram[missing_slot, class_index]
        scratch.histogram[missing_slot, class_index] = 0.0
    return missing_weight


@compile_inline
def compute_x_log_x(x: float, x_log_x_table: np.ndarray) -> float:
    """Return `x * log(x)`, from the table for small integers, and 0 for `x` below `TOLERANCE`."""
    index = int64(x)
    if index == x and 0 <= index < len(x_log_x_table):
        return x_log_x_table[index]
    return x * math.log(x) if x >= TOLERANCE else 0.0


@compile_helper
def score_multiway_splits(
    table: SlotTable,
    parameters: MultiwayParameters,
    scratch: ScratchBuffers,
    rows: np.ndarray,
    counts: np.ndarray,
    weight: float,
    features: np.ndarray,
    splits: np.ndarray,
) -> None:
    """Set `splits[feature]` to the best split on each of `features`, for a node with `rows` and class `counts`."""
    accumulate_histogram(table.slots, rows, features, scratch.histogram)
    for j in range(len(features)):
        feature = int64(features[j])
        n_bins = collect_bins(table, scratch, rows, feature)
        missing_weight = collect_missing_weight(table, scratch, counts, feature)
        split = splits[feature]
        split.gain, split.gain_ratio, split.cut, split.first_child = GAIN_EXHAUSTED, 0.0, CUT_BY_CATEGORY, 0
        if n_bins < 2:
            continue
        if table.is_numeric[feature]:
            split.gain = GAIN_INVALID
            entropy_reduction, branch_size_terms, split.cut = _score_threshold_split(
                table, parameters, scratch, n_bins, weight - missing_weight, weight
            )
        else:
            entropy_reduction, branch_size_terms = _score_categorical_split(
                parameters, scratch, n_bins, weight - missing_weight
            )
        if entropy_reduction != GAIN_INVALID:
            split_information = (
                compute_x_log_x(weight, scratch.x_log_x_table)
                - branch_size_terms
                - compute_x_log_x(missing_weight, scratch.x_log_x_table)
            )
            split.gain = entropy_reduction / (weight * NATS_PER_BIT)
            split.gain_ratio = entropy_reduction / split_information if split_information > TOLERANCE else 0.0


@compile_inline
def _compute_entropy(counts: np.ndarray, weight: float, x_log_x_table: np.ndarray) -> float:
    entropy = compute_x_log_x(weight, x_log_x_table)
    for class_index in range(len(counts)):
        entropy -= compute_x_log_x(counts[class_index], x_log_x_table)
    return entropy


@compile_inline
def _score_categorical_split(
    parameters: MultiwayParameters, scratch: ScratchBuffers, n_bins: int, known_weight: float
) -> tuple[float, float]:
    """Return the entropy reduction and the sum of x log x over the branch weights.

    The reduction is `GAIN_INVALID` unless two branches reach `min_leaf`.
    """
    n_large_branches = 0
    for bin_index in range(n_bins):
        n_large_branches += scratch.bin_weights[bin_index] >= parameters.min_leaf - TOLERANCE
    if n_large_branches < 2:
        return GAIN_INVALID, 0.0
    branch_size_terms = class_count_terms = 0.0
    for bin_index in range(n_bins):
        branch_size_terms += compute_x_log_x(scratch.bin_weights[bin_index], scratch.x_log_x_table)
        for class_index in range(len(scratch.class_totals)):
            class_count_terms += compute_x_log_x(scratch.bin_counts[bin_index, class_index], scratch.x_log_x_table)
    entropy_reduction = _compute_entropy(scratch.class_totals, known_weight, scratch.x_log_x_table) - (
        branch_size_terms - class_count_terms
    )
    return (entropy_reduction if entropy_reduction > TOLERANCE else 0.0), branch_size_terms


@compile_inline
def _score_threshold_split(
    table: SlotTable,
    parameters: MultiwayParameters,
    scratch: ScratchBuffers,
    n_bins: int,
    known_weight: float,
    weight: float,
) -> tuple[float, float, int]:
    """Return the best threshold's entropy reduction, the sum of x log x over its branch weights, and its cut.

    The reduction is net of a penalty of log(number of valid cuts), and is `GAIN_INVALID` if no cut exceeds the penalty.
    """
    n_cuts = _mark_valid_cuts(table, parameters, scratch, n_bins, known_weight)
    if n_cuts == 0:
        return GAIN_INVALID, 0.0, CUT_BY_CATEGORY
    x_log_x_table = scratch.x_log_x_table
    penalty = compute_x_log_x(float(n_cuts), x_log_x_table) / n_cuts
    entropy_reduction, bin_index = _find_best_cut(
        scratch, n_bins, known_weight, penalty, TOLERANCE * NATS_PER_BIT * weight
    )
    if bin_index < 0:
        return GAIN_INVALID, 0.0, CUT_BY_CATEGORY
    left_weight = scratch.bin_weights[bin_index]
    right_weight = known_weight - left_weight
    branch_size_terms = compute_x_log_x(left_weight, x_log_x_table) + compute_x_log_x(right_weight, x_log_x_table)
    cut = _find_threshold_slot(table.values, scratch.bin_slots[bin_index], scratch.bin_slots[bin_index + 1])
    return entropy_reduction - penalty, branch_size_terms, cut


@compile_inline
def _mark_valid_cuts(
    table: SlotTable, parameters: MultiwayParameters, scratch: ScratchBuffers, n_bins: int, known_weight: float
) -> int:
    """Replace each bin's weight with the cumulative weight, or 0 if no valid cut follows it. Return the cut count."""
    min_branch_weight = 0.1 * known_weight / len(scratch.class_totals)
    min_branch_weight = (
        parameters.min_leaf
        if min_branch_weight <= parameters.min_leaf
        else min(min_branch_weight, MIN_BRANCH_WEIGHT_CAP)
    ) - TOLERANCE
    n_cuts, left_weight = 0, 0.0
    for bin_index in range(n_bins - 1):
        left_weight += scratch.bin_weights[bin_index]
        has_value_gap = (
            table.values[scratch.bin_slots[bin_index]] + MIN_VALUE_GAP < table.values[scratch.bin_slots[bin_index + 1]]
        )
        is_valid = (
            has_value_gap & (left_weight >= min_branch_weight) & (known_weight - left_weight >= min_branch_weight)
        )
        scratch.bin_weights[bin_index] = left_weight * is_valid
        n_cuts += is_valid
    return n_cuts


@compile_inline
def _find_best_cut(
    scratch: ScratchBuffers, n_bins: int, known_weight: float, penalty: float, tolerance: float
) -> tuple[float, int]:
    """Return the largest entropy reduction above `penalty`, and the last bin before its cut (-1 if there is none).

    Pearson's chi-square needs no logarithm and is an upper bound of the reduction, so it rejects most cuts cheaply.
    """
    x_log_x_table, n_classes = scratch.x_log_x_table, len(scratch.class_totals)
    for class_index in range(n_classes):
        scratch.left_counts[class_index] = 0.0
        scratch.inverse_class_totals[class_index] = (
            1.0 / scratch.class_totals[class_index] if scratch.class_totals[class_index] > TOLERANCE else 0.0
        )
    best_reduction, best_bin, parent_entropy = penalty, -1, -1.0
    for bin_index in range(n_bins - 1):
        left_weight = scratch.bin_weights[bin_index]
        chi_square_numerator = 0.0
        for class_index in range(n_classes):
            scratch.left_counts[class_index] += scratch.bin_counts[bin_index, class_index]
            excess = scratch.left_counts[class_index] * known_weight - left_weight * scratch.class_totals[class_index]
            chi_square_numerator += excess**2 * scratch.inverse_class_totals[class_index]
        if (left_weight == 0.0) | (chi_square_numerator <= best_reduction * left_weight * (known_weight - left_weight)):
            continue
        if parent_entropy < 0.0:
            parent_entropy = _compute_entropy(scratch.class_totals, known_weight, x_log_x_table)
        entropy_reduction = (
            parent_entropy
            - compute_x_log_x(left_weight, x_log_x_table)
            - compute_x_log_x(known_weight - left_weight, x_log_x_table)
        )
        for class_index in range(n_classes):
            left_count = scratch.left_counts[class_index]
            left_term = compute_x_log_x(left_count, x_log_x_table)
            right_term = compute_x_log_x(scratch.class_totals[class_index] - left_count, x_log_x_table)
            entropy_reduction += left_term + right_term
        if entropy_reduction > best_reduction + tolerance:
            best_reduction, best_bin = entropy_reduction, bin_index
    return best_reduction, best_bin


@compile_inline
def _find_threshold_slot(values: np.ndarray, lower_slot: int, upper_slot: int) -> int:
    """Return the slot of the largest training value that does not exceed the midpoint of the two slots' values."""
    midpoint = values[lower_slot] / 2 + values[upper_slot] / 2 + TOLERANCE
    low, high = int64(lower_slot), int64(upper_slot)
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if values[middle] <= midpoint else (low, middle)
    return low


@compile_inline
def choose_split_feature(
    table: SlotTable, parameters: MultiwayParameters, splits: np.ndarray, features: np.ndarray
) -> int:
    """Return the feature to split on, or `NO_FEATURE`.

    ID3 takes the highest gain. C4.5 takes the highest gain ratio among the features with at least average gain.
    """
    best_feature, best_score = NO_FEATURE, -0.5 if parameters.use_information_gain else 0.0
    min_gain = (
        0.0
        if parameters.use_information_gain
        else _compute_average_gain(table, splits, features) - AVERAGE_GAIN_TOLERANCE
    )
    for j in range(len(features)):
        split = splits[features[j]]
        score = split.gain if parameters.use_information_gain else split.gain_ratio
        if split.gain >= min_gain and score > best_score + TOLERANCE:
            best_feature, best_score = int64(features[j]), score
    return best_feature


@compile_inline
def _compute_average_gain(table: SlotTable, splits: np.ndarray, features: np.ndarray) -> float:
    """Return the mean gain of the valid splits, or infinity if there are none.

    High-cardinality features are excluded, unless all `features` are high-cardinality.
    """
    all_high_cardinality = True
    for j in range(len(features)):
        all_high_cardinality &= table.is_high_cardinality[features[j]]
    total_gain, n_valid = 0.0, 0
    for j in range(len(features)):
        gain = splits[features[j]].gain
        is_included = (gain > GAIN_INVALID) & (all_high_cardinality | (not table.is_high_cardinality[features[j]]))
        total_gain += gain * is_included
        n_valid += is_included
    return total_gain / n_valid if n_valid else math.inf
