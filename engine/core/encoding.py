"""Numeric encoding of data frames for estimators.

A frame is encoded once as integer ranks, so that estimators can be fitted on any subset of its rows.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pandas.api import types

from engine.core.column_kinds import ColumnKind, get_identifier_columns, infer_feature_kind
from engine.core.serialization import Key
from engine.messages import InputError

UNSEEN_CATEGORY = -1  # the index of a category that is absent from the training data

_EPOCH = pd.Timestamp("1970-01-01")
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Feature:
    """The description of one input column of an estimator.

    Dates are encoded as days since 1970-01-01. For a binned number or date, `bin_edges` holds the inclusive upper bound
    of every bin except the last.
    """

    name: Annotated[str, Key("name")]
    kind: Annotated[ColumnKind, Key("kind")]
    categories: Annotated[list[str], Key("categories")] = field(default_factory=list)
    bin_edges: Annotated[list[float], Key("cuts")] = field(default_factory=list)

    @property
    def n_values(self) -> int:
        """The number of categories or bins."""
        return len(self.categories) if self.kind == ColumnKind.CATEGORY else len(self.bin_edges) + 1


@dataclass(frozen=True, eq=False)
class EncodedTable:
    """A table with each cell encoded as its rank among the distinct values of its column.

    Attributes
    ----------
    features : list of Feature
        One per column.
    distinct_values : list of ndarray
        For each feature, the sorted distinct numbers, or the indices of its sorted categories.
    has_declared_categories : list of bool
        For each feature, whether the categories come from a categorical dtype, and so are kept even with no rows.
    ranks : ndarray of shape (n_features, n_rows)
        Each cell's index in the feature's `distinct_values`, or the length of that array for a missing value.
    """

    features: list[Feature]
    distinct_values: list[np.ndarray]
    has_declared_categories: list[bool]
    ranks: np.ndarray

    def __len__(self) -> int:
        return self.ranks.shape[1]

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def take_rows(self, rows: Any) -> EncodedTable:
        """Return the table that encoding only `rows` (indices or a boolean mask) would give.

        Values that do not occur in `rows` are removed, except for declared categories.
        """
        rows = np.asarray(rows)
        ranks = self.ranks.take(np.flatnonzero(rows) if rows.dtype == bool else rows, axis=1)
        features, distinct_values = list(self.features), list(self.distinct_values)
        for feature_index in np.flatnonzero(np.logical_not(self.has_declared_categories)):
            is_present = np.bincount(ranks[feature_index], minlength=len(distinct_values[feature_index]) + 1) > 0
            if is_present[:-1].all():
                continue
            ranks[feature_index] = (np.cumsum(is_present) - is_present)[ranks[feature_index]]
            distinct_values[feature_index] = distinct_values[feature_index][is_present[:-1]]
            if (feature := features[feature_index]).kind == ColumnKind.CATEGORY:
                present_categories = [feature.categories[int(index)] for index in distinct_values[feature_index]]
                features[feature_index] = replace(feature, categories=present_categories)
                distinct_values[feature_index] = np.arange(len(present_categories), dtype=np.float64)
        return EncodedTable(features, distinct_values, self.has_declared_categories, ranks)

    def select_features(self, feature_names: Sequence[str]) -> EncodedTable:
        """Return a table with the features `feature_names`, in that order. Raise `InputError` if one is absent."""
        if list(feature_names) == self.feature_names:
            return self
        feature_indices = require_feature_indices(
            self.feature_names, [Feature(name, ColumnKind.NUMBER) for name in feature_names]
        )
        return EncodedTable(
            [self.features[feature_index] for feature_index in feature_indices],
            [self.distinct_values[feature_index] for feature_index in feature_indices],
            [self.has_declared_categories[feature_index] for feature_index in feature_indices],
            self.ranks[feature_indices],
        )

    def read_feature_columns(self, features: list[Feature]) -> list[np.ndarray]:
        """Return the arrays that the module-level `read_feature_columns` gives for the original frame."""
        columns = []
        for feature, feature_index in zip(features, require_feature_indices(self.feature_names, features), strict=True):
            ranks = self.ranks[feature_index]
            if feature.kind == ColumnKind.CATEGORY:
                columns.append(map_category_indices(ranks, self.features[feature_index].categories, feature.categories))
            else:
                columns.append(np.append(self.distinct_values[feature_index], np.nan)[ranks])
        return columns


def as_data_frame(table: Any) -> pd.DataFrame:
    """Return a DataFrame unchanged, or wrap a 2-D array or list of rows with the column names x0, x1, ...

    Raise `TypeError` for a sparse matrix, and `ValueError` for input that is not two-dimensional.
    """
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "toarray"):
        raise TypeError("Estimators do not accept sparse input: convert it with toarray().")
    cells = np.array(table, dtype=object) if isinstance(table, list | tuple) else np.asarray(table)
    if cells.ndim != 2:
        raise ValueError(f"Expected a 2-D table, got shape {cells.shape}. Reshape your data to two dimensions.")
    return pd.DataFrame(cells).add_prefix("x")


def format_label(value: Any) -> str:
    """Return `value` as a string, with 3.0 formatted as "3".

    One missing value turns a column of integer codes into floats, and must not change its labels.
    """
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def encode_labels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return `(codes, labels)`, where `codes` holds each row's index in `labels`, or -1 for a missing value."""
    cells = column.array
    codes, values = (cells.codes, cells.categories) if isinstance(cells, pd.Categorical) else pd.factorize(cells)
    return codes, [format_label(value) for value in values.tolist()]


def parse_numeric_column(column: pd.Series, kind: ColumnKind) -> np.ndarray:
    """Return `column` as float64, with NaN for missing and infinite values. Dates and durations are in days.

    Raise `InputError` for a cell that cannot be parsed as `kind`.
    """
    if kind == ColumnKind.DATE or column.dtype.kind not in "iuf":
        column = _convert_to_numeric(column, kind)
    numbers = column.to_numpy(dtype=np.float64)
    return np.where(np.isinf(numbers), np.nan, numbers)


def _convert_to_numeric(column: pd.Series, kind: ColumnKind) -> pd.Series:
    if column.dtype.kind == "m" or types.infer_dtype(column) == "timedelta":
        return pd.to_timedelta(column) / _DAY
    if kind == ColumnKind.DATE:
        dates = pd.to_datetime(column, errors="coerce", format="ISO8601", utc=True)
        numbers = (dates.dt.tz_localize(None) - _EPOCH) / _DAY
    else:
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
    invalid_cells = [cell for cell in column[numbers.isna() & column.notna()] if cell != ""]
    if invalid_cells:
        raise InputError("trees.not_a_number", column=str(column.name), value=str(invalid_cells[0]))
    return numbers


def map_category_indices(codes: np.ndarray, labels: list[str], categories: list[str]) -> np.ndarray:
    """Convert `codes`, which index `labels`, to float indices into `categories`.

    A missing value or empty label gives NaN. A label that is not in `categories` gives `UNSEEN_CATEGORY`.
    """
    index_by_label = {label: float(index) for index, label in enumerate(categories)} | {"": np.nan}
    return np.array([*(index_by_label.get(label, UNSEEN_CATEGORY) for label in labels), np.nan])[codes]


def require_feature_indices(column_names: list[str], features: list[Feature]) -> list[int]:
    """Return each feature's index in `column_names`. Raise `InputError` if a name is absent or duplicated."""
    if missing_names := [feature.name for feature in features if feature.name not in column_names]:
        raise InputError("trees.absent_columns", columns=missing_names)
    if duplicate_names := [feature.name for feature in features if column_names.count(feature.name) > 1]:
        raise InputError("trees.duplicate_columns", columns=duplicate_names)
    return [column_names.index(feature.name) for feature in features]


def read_feature_columns(frame: pd.DataFrame, features: list[Feature]) -> list[np.ndarray]:
    """Return one float array per feature: the values of a number or date, or the category indices."""
    column_names = [str(name) for name in frame.columns]
    columns = (frame[frame.columns[index]] for index in require_feature_indices(column_names, features))
    return [
        map_category_indices(*encode_labels(column), feature.categories)
        if feature.kind == ColumnKind.CATEGORY
        else parse_numeric_column(column, feature.kind)
        for feature, column in zip(features, columns, strict=True)
    ]


def encode_table(table: Any) -> EncodedTable:
    """Encode every column of `table` except its identifiers. An `EncodedTable` is returned unchanged.

    Raise `InputError` for duplicate column names.
    """
    if isinstance(table, EncodedTable):
        return table
    frame = as_data_frame(table)
    identifier_columns = set(get_identifier_columns(frame))
    # pd.DataFrame(frame) drops `attrs`, which pandas would deep-copy for every column access.
    columns = [(str(name), column) for name, column in pd.DataFrame(frame).items() if name not in identifier_columns]
    if duplicate_names := [name for name, count in Counter(name for name, _ in columns).items() if count > 1]:
        raise InputError("trees.duplicate_columns", columns=duplicate_names)
    ranks = np.empty((len(columns), len(frame)), dtype=np.uint32)
    features, distinct_values = [], []
    for feature_index, (name, column) in enumerate(columns):
        kind = infer_feature_kind(column)
        if kind == ColumnKind.CATEGORY:
            categories = _rank_categories(column, ranks[feature_index])
            features.append(Feature(name, kind, categories))
            distinct_values.append(np.arange(len(categories), dtype=np.float64))
        else:
            features.append(Feature(name, kind))
            distinct_values.append(_rank_numbers(parse_numeric_column(column, kind), ranks[feature_index]))
    has_declared_categories = [isinstance(column.dtype, pd.CategoricalDtype) for _, column in columns]
    return EncodedTable(features, distinct_values, has_declared_categories, ranks)


def _rank_categories(column: pd.Series, ranks: np.ndarray) -> list[str]:
    """Write each row's rank into `ranks`, and return the sorted categories. An empty string counts as missing."""
    codes, labels = encode_labels(column)
    categories = sorted(set(labels) - {""})
    rank_lookup = {label: rank for rank, label in enumerate([*categories, ""])}
    ranks[:] = np.array([rank_lookup[label] for label in [*labels, ""]], dtype=np.uint32).take(codes)
    return categories


def _rank_numbers(numbers: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Write each row's rank into `ranks`, and return the sorted distinct values. NaN ranks last."""
    codes, distinct_values = pd.factorize(numbers)
    order = np.argsort(distinct_values)
    rank_lookup = np.full(len(order) + 1, len(order), dtype=np.uint32)
    rank_lookup[order] = np.arange(len(order))
    ranks[:] = rank_lookup.take(codes)
    return distinct_values[order]


def build_feature_matrix(table: Any, features: list[Feature], feature_indices: np.ndarray) -> np.ndarray:
    """Return the values that an estimator tests, as a float array of shape `(len(features), len(table))`.

    Categories and binned numbers are given by index. Only the rows at `feature_indices` are filled, and the others are
    uninitialized.
    """
    selected_features = [features[feature_index] for feature_index in feature_indices]
    if not isinstance(table, EncodedTable):
        table = as_data_frame(table)
    matrix = np.empty((len(features), len(table)))
    columns = (
        table.read_feature_columns(selected_features)
        if isinstance(table, EncodedTable)
        else read_feature_columns(table, selected_features)
    )
    for feature_index, feature, column in zip(feature_indices, selected_features, columns, strict=True):
        matrix[feature_index] = _assign_bins(column, feature.bin_edges) if feature.bin_edges else column
    return matrix


def _assign_bins(numbers: np.ndarray, bin_edges: Any) -> np.ndarray:
    return np.where(np.isnan(numbers), np.nan, np.searchsorted(bin_edges, numbers))
