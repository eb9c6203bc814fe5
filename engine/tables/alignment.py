"""Alignment of new rows with a training table: columns are matched by name, and categories by label."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from engine.core import ColumnKind, get_column_kind, mark_identifiers
from engine.messages import InputError
from engine.tables.codebook import Codebook, group_labels_by_column, map_codes_to_labels
from engine.tables.conversion import FormatResolver, convert_to_dates, convert_to_identifiers, convert_to_numbers
from engine.tables.inference.distinct_values import (
    DistinctValues,
)
from engine.tables.inference.kinds import TextColumn
from engine.tables.inference.text import (
    NULL_TOKENS,
    match_column_names,
    strip_zero_decimals,
    to_spelling_key,
)
from engine.tables.io.base import DEFAULT_READ_OPTIONS, ReadOptions, clean_cell_texts

_MAX_REPORTED_CATEGORY_COUNT = 50


@dataclass(frozen=True)
class ColumnSpec:
    """The name, kind and categories of a column of a training table."""

    name: str
    kind: ColumnKind
    categories: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AlignedTable:
    """The result of `align_table`.

    `absent_columns` were filled with missing values, and `extra_columns` were dropped. `unseen_categories` maps a
    column to categories that the training table lacks, and `invalid_values` to texts that could not be parsed as a
    number or date. The lists in both are truncated.
    """

    frame: pd.DataFrame
    absent_columns: list[str]
    extra_columns: list[str]
    unseen_categories: dict[str, list[str]]
    invalid_values: dict[str, list[str]]


def build_column_specs(frame: pd.DataFrame) -> list[ColumnSpec]:
    """Return a spec for each column of the typed table `frame`."""
    specs = [ColumnSpec(name, get_column_kind(frame, name)) for name in frame]
    for spec in specs:
        if spec.kind == ColumnKind.CATEGORY:
            spec.categories.extend(map(str, frame[spec.name].astype("category").cat.categories))
    return specs


def align_table(
    table: pd.DataFrame,
    specs: list[ColumnSpec],
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    codebook: Codebook | None = None,
) -> AlignedTable:
    """Convert `table` to the columns, kinds and categories of `specs`, keeping its index.

    `table` may hold text, typed values or both. Columns are matched by name and categories by label, ignoring spelling
    differences. Raise `InputError` for an ambiguous decimal mark or date order.
    """
    headers = match_column_names([spec.name for spec in specs], table)
    labels = group_labels_by_column(codebook, headers)
    columns = {
        spec.name: table[headers[spec.name]] if spec.name in headers else _build_missing_column(table) for spec in specs
    }
    text_columns = {
        spec.name: _to_text_column(columns[spec.name], spec)
        for spec in specs
        if not _has_expected_dtype(columns[spec.name], spec)
    }
    format_resolver = FormatResolver(
        options,
        number_columns=[
            text_columns[spec.name] for spec in specs if spec.name in text_columns and spec.kind == ColumnKind.NUMBER
        ],
        date_columns=[
            text_columns[spec.name] for spec in specs if spec.name in text_columns and spec.kind == ColumnKind.DATE
        ],
    )
    unseen_categories, invalid_values = {}, {}
    for spec in specs:
        if (column := text_columns.get(spec.name)) is None:
            columns[spec.name] = columns[spec.name].astype(float if spec.kind == ColumnKind.NUMBER else "datetime64[s]")
        elif spec.kind == ColumnKind.CATEGORY:
            columns[spec.name], unseen_categories[spec.name] = _align_categories(
                column.distinct_values, spec, labels.get(spec.name)
            )
        elif spec.kind == ColumnKind.IDENTIFIER:
            columns[spec.name], _ = convert_to_identifiers(column)
        else:
            columns[spec.name], report = (
                convert_to_numbers(column, format_resolver.resolve_decimal_mark(column))
                if spec.kind == ColumnKind.NUMBER
                else convert_to_dates(column, format_resolver.resolve_day_first(column))
            )
            invalid_values[spec.name] = [example.text for example in report.invalid_examples]
    for ambiguity in format_resolver.ambiguities:
        raise InputError(ambiguity.code, **ambiguity.params)
    frame = pd.DataFrame({name: column.array for name, column in columns.items()}, table.index)
    return AlignedTable(
        mark_identifiers(frame, [spec.name for spec in specs if spec.kind == ColumnKind.IDENTIFIER]),
        absent_columns=[spec.name for spec in specs if spec.name not in headers],
        extra_columns=[name for name in table if name not in headers.values()],
        unseen_categories={
            name: examples[:_MAX_REPORTED_CATEGORY_COUNT] for name, examples in unseen_categories.items() if examples
        },
        invalid_values={name: examples for name, examples in invalid_values.items() if examples},
    )


def _build_missing_column(table: pd.DataFrame) -> pd.Series:
    return pd.Series(np.nan, table.index)


def _has_expected_dtype(column: pd.Series, spec: ColumnSpec) -> bool:
    """Return True if `column` already holds the numbers or dates that `spec` requires."""
    if spec.kind == ColumnKind.NUMBER:
        return pd.api.types.is_numeric_dtype(column.infer_objects())
    return spec.kind == ColumnKind.DATE and pd.api.types.is_datetime64_any_dtype(column)


def _to_text_column(column: pd.Series, spec: ColumnSpec) -> TextColumn:
    """Return `column` as text. Unless it is categorical, clean the cells that are not categories of `spec`."""
    distinct = DistinctValues.from_column(column)
    if not isinstance(column.dtype, pd.CategoricalDtype) and not set(spec.categories).issuperset(distinct.texts):
        texts = distinct.texts.where(distinct.texts.isin(spec.categories), clean_cell_texts(distinct.texts))
        distinct = DistinctValues.from_column(distinct.relabel_rows(texts))
    return TextColumn(spec.name, distinct)


def _align_categories(
    column: DistinctValues, spec: ColumnSpec, labels: dict[str, str] | None
) -> tuple[pd.Series, list[str]]:
    """Return a categorical with the categories of `spec` followed by the unseen ones, and the unseen ones.

    A text is matched exactly, then by spelling key, then through the codebook `labels`, then as a numeric code.
    """
    known_categories = set(spec.categories)
    texts = column.texts
    if not known_categories.issuperset(texts):
        stripped_texts = strip_zero_decimals(texts)
        categories_by_key = {to_spelling_key(category): category for category in spec.categories}
        matched_categories = texts.where(texts.isin(known_categories)).fillna(
            stripped_texts.map(to_spelling_key).map(categories_by_key).astype("str")
        )
        if labels:
            matched_categories = matched_categories.fillna(map_codes_to_labels(stripped_texts, labels))
        numeric_categories = {category: category for category in spec.categories if category.isdigit()}
        texts = matched_categories.fillna(map_codes_to_labels(stripped_texts, numeric_categories)).fillna(
            stripped_texts.mask(stripped_texts.isin(NULL_TOKENS))
        )
    unseen_categories = sorted(set(texts.dropna()) - known_categories)
    categories = pd.Index([*spec.categories, *unseen_categories], dtype="str")
    return column.relabel_rows(texts).cat.set_categories(categories), unseen_categories
