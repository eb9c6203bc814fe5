"""Building a `Lookup` step from a small reference table, such as districts and their development index."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from engine.core import ColumnKind, get_column_kind, get_identifier_columns, mark_identifiers
from engine.messages import InputError
from engine.tables.inference.distinct_values import DistinctValues
from engine.tables.inference.header_words import is_identifier_header
from engine.tables.inference.text import (
    build_match_keys,
    is_row_counter,
    make_unique_name,
    match_column_names,
    to_spelling_key,
)
from engine.tables.io.base import DEFAULT_READ_OPTIONS, MAX_LOOKUP_ROW_COUNT, ReadOptions
from engine.tables.io.table_detection import RawTable
from engine.tables.reading import convert_raw_table, require_unambiguous_table
from engine.tables.steps import Lookup, LookupColumn


def build_lookup_step(
    table: pd.DataFrame,
    column: str,
    raw_table: RawTable,
    file_name: str,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    reserved_names: Sequence[str] = (),
) -> Lookup:
    """Return a step that adds the columns of `raw_table` to `table` by matching the values of `column`.

    The lookup's key is its column of the same name if any value matches, and otherwise the column that matches most
    values. The added columns get names that are in neither `table` nor `reserved_names`. Raise `InputError` if the
    lookup is too long, matches nothing, adds nothing or has conflicting rows for one key.
    """
    if len(raw_table.frame) > MAX_LOOKUP_ROW_COUNT:
        raise InputError("tables.lookup_too_long", most=MAX_LOOKUP_ROW_COUNT)
    table_values = DistinctValues.from_column(table[column]).texts
    match_counts = {
        name: _count_matching_values(table_values, DistinctValues.from_column(raw_table.frame[name]).texts)
        for name in raw_table.frame
    }
    # A row counter can hold the same small integers as the key, so a matching header takes precedence.
    same_name_column = match_column_names([column], raw_table.frame).get(column)
    row_counter_columns = [name for name in raw_table.frame if is_row_counter(raw_table.frame[name])]
    key_column = max(
        match_counts,
        key=lambda name: (
            name == same_name_column and match_counts[name] > 0,
            match_counts[name],
            name not in row_counter_columns,
        ),
    )
    if not match_counts[key_column]:
        raise InputError("tables.lookup_unmatched", column=column)
    values = _convert_lookup_columns(
        replace(raw_table, frame=raw_table.frame.drop(columns=key_column)), options, table, column
    )
    values.index = raw_table.frame.index
    keys = raw_table.frame[key_column].astype("str").dropna()
    rows = values.loc[keys.index].assign(**{key_column: keys.map(to_spelling_key)}).drop_duplicates()
    duplicate_lines = rows.index[rows.duplicated(key_column)]
    if len(duplicate_lines):
        raise InputError("tables.lookup_key_twice", value=keys[duplicate_lines[0]], line=int(duplicate_lines[0]))
    added_columns = [
        LookupColumn(
            make_unique_name(name, [*table, *reserved_names]),
            get_column_kind(values, name),
            _to_json_values(rows[name]),
        )
        for name in values.columns
    ]
    return Lookup(column, file_name, keys[rows.index].tolist(), added_columns)


def _count_matching_values(table_values: pd.Series, lookup_values: pd.Series) -> int:
    table_keys, lookup_keys = build_match_keys(table_values.map(to_spelling_key), lookup_values.map(to_spelling_key))
    return int(table_keys.isin(lookup_keys).sum())


def _convert_lookup_columns(
    raw_table: RawTable, options: ReadOptions, table: pd.DataFrame, column: str
) -> pd.DataFrame:
    """Return the typed columns of a lookup, without those that identify people.

    Every row of a lookup is distinct, so uniqueness alone does not make an identifier. The other columns that were
    inferred as identifiers become categories.
    """
    typed_frame = require_unambiguous_table(convert_raw_table(raw_table, options))
    is_keyed_by_student = get_column_kind(table, column) == ColumnKind.IDENTIFIER
    identifiers = get_identifier_columns(typed_frame)
    typed_frame = mark_identifiers(typed_frame, [])
    for name in identifiers:
        is_personal = is_keyed_by_student or is_identifier_header(name) or typed_frame[name].str.contains("@").any()
        typed_frame = typed_frame.drop(columns=name) if is_personal else typed_frame.astype({name: "category"})
    if not len(typed_frame.columns):
        raise InputError("tables.lookup_adds_nothing")
    return typed_frame


def _to_json_values(column: pd.Series) -> list[float | str | None]:
    if pd.api.types.is_datetime64_any_dtype(column):
        column = column.dt.strftime("%Y-%m-%d")
    return column.astype(object).where(column.notna(), None).tolist()
