"""Find the attributes that a tree did not use because they are correlated with one that it did."""

from collections import defaultdict
from math import sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.core import ColumnKind, encode_labels, infer_feature_kind, parse_numeric_column
from engine.findings.binning import bin_column
from engine.findings.findings import CorrelatedFeature

MIN_FEATURE_ASSOCIATION = 0.8
MAX_ASSOCIATION_ROW_COUNT = 5000
MAX_ASSOCIATION_CATEGORY_COUNT = 200


class _RankedColumn(NamedTuple):
    """A column encoded for measuring association.

    `codes` are consecutive category or bin indices from 0. `ranks` is None for a categorical column, and NaN at missing
    values.
    """

    codes: np.ndarray
    ranks: np.ndarray | None


def find_correlated_features(
    table: pd.DataFrame, used_names: list[str], unused_names: list[str]
) -> dict[str, list[CorrelatedFeature]]:
    """Return, for each of `used_names`, the `unused_names` whose strongest association is with it.

    Associations below `MIN_FEATURE_ASSOCIATION` are omitted.
    """
    correlated_by_feature: dict[str, list[CorrelatedFeature]] = defaultdict(list)
    if not used_names:
        return correlated_by_feature
    is_too_large = len(table) > MAX_ASSOCIATION_ROW_COUNT
    sample = table.sample(MAX_ASSOCIATION_ROW_COUNT, random_state=0) if is_too_large else table
    used_columns = {name: _rank_column(sample[name]) for name in used_names}
    for name in unused_names:
        column = _rank_column(sample[name])
        associations = {
            used_name: _compute_association(column, used_column) for used_name, used_column in used_columns.items()
        }
        nearest_name = max(associations, key=associations.__getitem__)
        if associations[nearest_name] >= MIN_FEATURE_ASSOCIATION:
            correlated_by_feature[nearest_name].append(CorrelatedFeature(name, min(1.0, associations[nearest_name])))
    return correlated_by_feature


def _rank_column(column: pd.Series) -> _RankedColumn:
    kind = infer_feature_kind(column)
    if kind != ColumnKind.CATEGORY:
        return _RankedColumn(bin_column(column).codes, pd.Series(parse_numeric_column(column, kind)).rank().to_numpy())
    codes, values = pd.factorize(encode_labels(column)[0])
    return _RankedColumn(codes if len(values) <= MAX_ASSOCIATION_CATEGORY_COUNT else bin_column(column).codes, None)


def _compute_association(first: _RankedColumn, second: _RankedColumn) -> float:
    if first.ranks is not None and second.ranks is not None:
        return _compute_rank_correlation(first.ranks, second.ranks)
    return _compute_cramers_v(first.codes, second.codes)


def _compute_rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return the absolute correlation of two rank arrays over the rows that have both values.

    Return 0 if those are at most half of the rows that have either: columns that are filled in for different students
    cannot replace each other.
    """
    has_both = ~np.isnan(first + second)
    if 2 * has_both.sum() <= (~np.isnan(np.fmax(first, second))).sum():
        return 0.0
    first = first[has_both] - first[has_both].mean()
    second = second[has_both] - second[has_both].mean()
    norm_product = sqrt((first * first).sum() * (second * second).sum())
    return float(abs((first * second).sum()) / norm_product) if norm_product else 0.0


def _compute_cramers_v(first: np.ndarray, second: np.ndarray) -> float:
    """Return Cramér's V of two code arrays, with Bergsma's (2013) bias correction.

    Without the correction, a high-cardinality column appears associated with every other column.
    """
    row_count = len(first)
    first_cardinality = first.max() + 1
    second_cardinality = second.max() + 1
    cell_counts = np.bincount(first * second_cardinality + second, minlength=first_cardinality * second_cardinality)
    contingency_table = cell_counts.reshape(first_cardinality, second_cardinality)
    margin_products = np.outer(contingency_table.sum(axis=1), contingency_table.sum(axis=0))
    phi_squared = (contingency_table**2 / margin_products).sum() - 1
    bias = (first_cardinality - 1) * (second_cardinality - 1) / (row_count - 1)
    corrected_cardinalities = [
        cardinality - (cardinality - 1) ** 2 / (row_count - 1)
        for cardinality in (first_cardinality, second_cardinality)
    ]
    max_phi_squared = min(corrected_cardinalities) - 1
    return sqrt(max(0.0, phi_squared - bias) / max_phi_squared) if max_phi_squared > 1e-9 else 0.0
