"""Column kinds: the enum, the mapping from dtypes, and the list of a frame's identifier columns."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

import pandas as pd
from pandas.api import types

# Stored in the metadata of Parquet files, and documented for users.
_IDENTIFIERS_KEY = "identifiers"


class ColumnKind(StrEnum):
    """The kind of a column. The values are stored. A feature is never an `IDENTIFIER`."""

    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    IDENTIFIER = "identifier"

    def __repr__(self) -> str:
        """Print as the plain string, which is how the manual's examples show a condition's `kind`."""
        return repr(self.value)


# Keyed by the result of `pandas.api.types.infer_dtype`.
_KINDS_BY_INFERRED_DTYPE = {
    "integer": ColumnKind.NUMBER,
    "floating": ColumnKind.NUMBER,
    "mixed-integer-float": ColumnKind.NUMBER,
    "decimal": ColumnKind.NUMBER,
    "timedelta": ColumnKind.NUMBER,
    "date": ColumnKind.DATE,
    "datetime": ColumnKind.DATE,
}


def get_identifier_columns(frame: pd.DataFrame) -> list[str]:
    """Return the names marked as identifiers. After a column selection, some may be absent from `frame`."""
    return list(frame.attrs.get(_IDENTIFIERS_KEY, ()))


def mark_identifiers(frame: pd.DataFrame, identifiers: Iterable[str]) -> pd.DataFrame:
    """Mark the `identifiers` that are columns of `frame`, in place, and return `frame`."""
    frame.attrs[_IDENTIFIERS_KEY] = [name for name in identifiers if name in frame]
    return frame


def get_column_kind(frame: pd.DataFrame, name: str) -> ColumnKind:
    """Return the kind of column `name` of a typed table, from its identifier mark and its dtype."""
    dtype = frame[name].dtype
    return ColumnKind.IDENTIFIER if name in get_identifier_columns(frame) else _get_dtype_kind(dtype)


def infer_feature_kind(column: pd.Series) -> ColumnKind:
    """Return the kind as which estimators encode `column`.

    Estimators also accept untyped input, so this extends the dtype rule of `get_column_kind`: durations are numbers,
    and an `object` column has the kind of its non-missing values. Raise `ValueError` for a complex dtype.
    """
    if types.is_object_dtype(column.dtype):
        values = column[column.notna() & ~column.isin([""])]
        return _KINDS_BY_INFERRED_DTYPE.get(types.infer_dtype(values), ColumnKind.CATEGORY)
    if column.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    return ColumnKind.NUMBER if column.dtype.kind == "m" else _get_dtype_kind(column.dtype)


def _get_dtype_kind(dtype: Any) -> ColumnKind:
    if dtype.kind == "M":
        return ColumnKind.DATE
    return ColumnKind.NUMBER if dtype.kind in "iufc" else ColumnKind.CATEGORY
