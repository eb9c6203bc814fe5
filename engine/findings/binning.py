"""Partition the rows of one column into a few bins of a minimum size."""

from math import floor, log10
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.core import (
    MIN_GROUP_SIZE,
    ColumnKind,
    encode_labels,
    infer_feature_kind,
    parse_numeric_column,
    select_groups_to_pool,
)
from engine.findings.findings import ValueBin

MAX_CATEGORY_BIN_COUNT = 24
NUMERIC_BIN_COUNT = 6


class BinnedColumn(NamedTuple):
    """The bins of a column. `codes` holds each row's index in `bins`."""

    bins: list[ValueBin]
    codes: np.ndarray


def bin_column(column: pd.Series, min_bin_size: float = MIN_GROUP_SIZE) -> BinnedColumn:
    """Assign every row of `column` to a bin of at least `min_bin_size` rows.

    No row is omitted, so a small group cannot be recovered by subtracting the bins from the total.
    """
    kind = infer_feature_kind(column)
    if kind == ColumnKind.CATEGORY:
        return _bin_categories(*encode_labels(column), min_bin_size)
    return bin_numeric_values(_round_for_display(parse_numeric_column(column, kind)), NUMERIC_BIN_COUNT, min_bin_size)


def _round_for_display(numbers: np.ndarray) -> np.ndarray:
    """Round `numbers` to two decimals, or more if their spread is small, because bin edges appear in sentences."""
    known_values = numbers[~np.isnan(numbers)]
    interdecile_range = float(np.ptp(np.percentile(known_values, [10, 90]))) if len(known_values) else 0
    return numbers.round(max(2, 2 - floor(log10(interdecile_range)))) if interdecile_range > 1e-12 else numbers


def bin_numeric_values(numbers: np.ndarray, target_bin_count: int, min_bin_size: float) -> BinnedColumn:
    """Split `numbers` into about `target_bin_count` ranges of similar size, each of at least `min_bin_size` rows.

    Missing values get their own bin, or join the largest bin if there are fewer than `min_bin_size` of them.
    """
    is_missing = np.isnan(numbers)
    distinct_values, counts = np.unique(numbers[~is_missing], return_counts=True)
    if counts.sum() < min_bin_size:
        return BinnedColumn([ValueBin(has_values=False, includes_rare=True)], np.zeros(len(numbers), dtype=np.intp))
    target_bin_size = min_bin_size
    if len(distinct_values) > target_bin_count:
        target_bin_size = max(min_bin_size, 0.8 * counts.sum() / target_bin_count)
    ends = _find_bin_ends(counts, target_bin_size)
    starts = [0, *(end + 1 for end in ends[:-1])]
    codes = np.searchsorted(distinct_values[ends], numbers)
    missing_host_index = int(np.bincount(codes[~is_missing]).argmax()) if 0 < is_missing.sum() < min_bin_size else None
    # The outer edges stay open, because the minimum or maximum may disclose one student's value.
    bins = [
        ValueBin(
            low=float(distinct_values[start]) if start > 0 or start == end else None,
            high=float(distinct_values[end]) if end < len(distinct_values) - 1 or start == end else None,
            includes_missing=bin_index == missing_host_index,
        )
        for bin_index, (start, end) in enumerate(zip(starts, ends, strict=True))
    ]
    if missing_host_index is not None:
        codes[is_missing] = missing_host_index
    elif is_missing.any():
        bins.append(ValueBin(has_values=False, includes_missing=True))
    return BinnedColumn(bins, codes)


def _find_bin_ends(counts: np.ndarray, min_bin_size: float) -> list[int]:
    """Return the last index in `counts` of each run of at least `min_bin_size` rows.

    A shorter final run is merged into the previous one.
    """
    cumulative_counts = np.cumsum(counts)
    ends: list[int] = []
    end = int(np.searchsorted(cumulative_counts, min_bin_size))
    while end < len(cumulative_counts):
        ends.append(end)
        end = int(np.searchsorted(cumulative_counts, min_bin_size + cumulative_counts[end]))
    return [*ends[:-1], len(cumulative_counts) - 1]


def _bin_categories(codes: np.ndarray, labels: list[str], min_bin_size: float) -> BinnedColumn:
    """Return one bin per frequent category, and pool the rare ones. A negative code is a missing value."""
    codes = np.where(codes < 0, len(labels), codes.astype(np.intp))
    counts = np.bincount(codes, minlength=len(labels) + 1)
    ascending_codes = np.argsort(-counts, kind="stable")[::-1]
    ascending_counts = counts[ascending_codes]
    is_rare = (ascending_counts < min_bin_size) | (np.arange(len(counts)) < len(counts) - MAX_CATEGORY_BIN_COUNT)
    is_pooled = select_groups_to_pool(ascending_counts, min_bin_size, is_always_pooled=is_rare)
    shown_codes = sorted(ascending_codes[~is_rare].tolist())
    rare_count = ascending_counts[is_rare].sum()
    # If the rare categories are too few rows for a bin, they join the bin of the smallest frequent category.
    rare_host_code = next(iter(ascending_codes[is_pooled & ~is_rare].tolist()), None)
    bins = [
        ValueBin(
            [*labels, None][code],
            has_values=code < len(labels),
            includes_missing=code == len(labels),
            includes_rare=code == rare_host_code,
        )
        for code in shown_codes
    ]
    if rare_count and rare_host_code is None:
        bins.append(ValueBin(has_values=False, includes_rare=True))
    rare_bin_index = len(shown_codes) if rare_host_code is None else shown_codes.index(rare_host_code)
    bin_by_code = np.full(len(counts), rare_bin_index)
    bin_by_code[shown_codes] = np.arange(len(shown_codes))
    return BinnedColumn(bins, bin_by_code[codes])
