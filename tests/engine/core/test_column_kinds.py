from datetime import date
from decimal import Decimal

import pandas as pd
import pytest

from engine.core.column_kinds import (
    ColumnKind,
    get_column_kind,
    get_identifier_columns,
    infer_feature_kind,
    mark_identifiers,
)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([1.5, None], "float64", "number"),
        ([1, None], "Int64", "number"),
        ([1, 2], "uint8", "number"),
        ([True, False], "bool", "category"),
        ([True, None], "boolean", "category"),
        ([1, 2], "category", "category"),
        (["1", "2"], "str", "category"),
        (["a", 1], "object", "category"),
        (["2020-01-31", None], "datetime64[s]", "date"),
        (["2020-01-31", None], "datetime64[s, UTC]", "date"),
    ],
)
def test_tables_and_estimators_agree_on_typed_columns(values, dtype, expected):
    frame = pd.DataFrame({"x": pd.Series(values, dtype=dtype)})
    assert get_column_kind(frame, "x") is infer_feature_kind(frame["x"]) is ColumnKind(expected)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([1, 2.5, "", None], "object", ColumnKind.NUMBER),
        ([Decimal("1.5")], "object", ColumnKind.NUMBER),
        ([date(2020, 1, 31), None], "object", ColumnKind.DATE),
        ([1, 2], "timedelta64[s]", ColumnKind.NUMBER),
    ],
)
def test_only_estimators_infer_the_kind_of_untyped_columns(values, dtype, expected):
    frame = pd.DataFrame({"x": pd.Series(values, dtype=dtype)})
    assert infer_feature_kind(frame["x"]) is expected
    assert get_column_kind(frame, "x") is ColumnKind.CATEGORY


def test_complex_features_are_rejected():
    with pytest.raises(ValueError, match="Complex"):
        infer_feature_kind(pd.Series([1j]))


def test_identifiers_are_stored_under_the_documented_key():
    frame = pd.DataFrame({"student": [1], "age": [20]})
    assert get_identifier_columns(frame) == []
    mark_identifiers(frame, ["student", "absent"])
    get_identifier_columns(frame).clear()
    assert frame.attrs == {"identifiers": ["student"]}
    assert [get_column_kind(frame, name) for name in frame] == [ColumnKind.IDENTIFIER, ColumnKind.NUMBER]
