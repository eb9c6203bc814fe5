"""Conversion of text columns to their kinds, with a report of the cells that were changed or could not be parsed."""

from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
import pandas as pd

from engine.core import ColumnKind, Key
from engine.messages import Message, build_message
from engine.tables.codebook import map_codes_to_labels
from engine.tables.inference.distinct_values import (
    MAX_EXAMPLE_COUNT,
    CellExample,
    DistinctValues,
    match_pattern,
    to_boolean_mask,
)
from engine.tables.inference.header_words import is_code_header
from engine.tables.inference.kinds import TextColumn
from engine.tables.inference.numbers import DecimalMark, find_outliers
from engine.tables.inference.text import (
    NULL_TOKENS,
    SpellingMerge,
    find_missing_markers,
    merge_spellings,
    strip_zero_decimals,
)
from engine.tables.io.base import ReadOptions

type ConvertedColumn = tuple[pd.Series, ColumnReport]

_MAX_REPORTED_MERGE_COUNT = 200


@dataclass(frozen=True)
class ColumnReport:
    """What the conversion of one column found.

    The counts are totals over all rows. The lists are truncated, and the `_examples` lists hold the most frequent
    texts. `missing_count` covers missing-value markers such as "N/A", but not empty cells. Invalid cells become missing
    values, and outliers are kept. `unlabelled_codes` are values that the codebook lacks.
    """

    name: Annotated[str, Key("name")]
    kind: Annotated[ColumnKind, Key("kind")]
    missing_count: Annotated[int, Key("missing_count")] = 0
    missing_examples: Annotated[list[CellExample], Key("missing")] = field(default_factory=list)
    invalid_count: Annotated[int, Key("odd_count")] = 0
    invalid_examples: Annotated[list[CellExample], Key("odd")] = field(default_factory=list)
    outlier_count: Annotated[int, Key("absurd_count")] = 0
    outlier_examples: Annotated[list[CellExample], Key("absurd")] = field(default_factory=list)
    spelling_merges: Annotated[list[SpellingMerge], Key("merges")] = field(default_factory=list)
    unlabelled_codes: Annotated[list[str], Key("unlabelled")] = field(default_factory=list)


@dataclass
class FormatResolver:
    """Chooses each column's decimal mark or date order, from its cells, the `options` and the other columns.

    The `resolve_` methods append their assumptions to `notices`, and what the user must decide to `ambiguities`.
    """

    options: ReadOptions
    number_columns: list[TextColumn]
    date_columns: list[TextColumn]
    notices: list[Message] = field(default_factory=list)
    ambiguities: list[Message] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.common_decimal_mark = _find_unanimous_value(
            {column.number_parser.detected_decimal_mark for column in self.number_columns}
        )
        self.common_day_first = _find_unanimous_value(
            {column.date_parser.resolve_day_first(None) for column in self.date_columns}
        )

    def resolve_decimal_mark(self, column: TextColumn) -> DecimalMark | None:
        """Return the decimal mark for `column`, or None if it needs none or an ambiguity was recorded."""
        decimal_mark = column.number_parser.resolve_decimal_mark(self.options.decimal)
        example = column.number_parser.ambiguous_example
        if decimal_mark or example is None:
            return decimal_mark
        if self.common_decimal_mark and (self.common_decimal_mark not in example or self._has_three_decimal_column()):
            self.notices.append(
                build_message("tables.mark_borrowed", column=column.name, text=example, mark=self.common_decimal_mark)
            )
            return self.common_decimal_mark
        line = column.distinct_values.list_cell_examples(column.distinct_values.texts == example)[0].first_line
        self.ambiguities.append(build_message("tables.ambiguous_number", column=column.name, text=example, line=line))
        return None

    def _has_three_decimal_column(self) -> bool:
        """Return True if a column with a known decimal mark mostly has values such as 0.125."""
        return any(
            column.number_parser.detected_decimal_mark and column.matches_majority(r"-?\d+[.,]\d{3}")
            for column in self.number_columns
        )

    def resolve_day_first(self, column: TextColumn) -> bool | None:
        """Return whether the dates of `column` have the day first, or None if nothing in the file determines it."""
        parser = column.date_parser
        if parser.swapped_example:
            self.notices.append(build_message("tables.dates_restored", column=column.name, text=parser.swapped_example))
        if (day_first := parser.resolve_day_first(self.options.day_first)) is not None:
            return day_first
        if parser.required_orders:
            examples = {
                "day_first": parser.find_example(day_first=True),
                "month_first": parser.find_example(day_first=False),
            }
            self.ambiguities.append(build_message("tables.mixed_dates", column=column.name, **examples))
        elif parser.ambiguous_example and self.common_day_first is None:
            self.notices.append(
                build_message("tables.day_first_assumed", column=column.name, text=parser.ambiguous_example)
            )
        return self.common_day_first

    @property
    def reported_decimal_mark(self) -> DecimalMark | None:
        """The mark for the file's layout: the requested one, else the one detected in most columns, else "."."""
        decimal_marks = [
            column.number_parser.detected_decimal_mark
            for column in self.number_columns
            if column.number_parser.detected_decimal_mark
        ]
        return self.options.decimal or max(decimal_marks, key=decimal_marks.count, default=".")

    @property
    def reported_day_first(self) -> bool | None:
        """The date order for the file's layout, or None if the file has no date column."""
        if not self.date_columns:
            return None
        return self.common_day_first is not False if self.options.day_first is None else self.options.day_first


def convert_to_numbers(column: TextColumn, decimal_mark: DecimalMark | None) -> ConvertedColumn:
    """Return `column` as float64, and its report. Cells that cannot be parsed become NaN."""
    values = column.number_parser.parse_values(decimal_mark)
    is_outlier = find_outliers(values, column.distinct_values.counts)
    is_missing, is_invalid = _classify_unparsed_values(column, np.isnan(values))
    report = _build_column_report(column, ColumnKind.NUMBER, is_missing, is_invalid, is_outlier)
    return column.distinct_values.expand_to_rows(values, np.nan), report


def convert_to_dates(column: TextColumn, day_first: bool | None) -> ConvertedColumn:
    """Return `column` as datetime64[s], and its report. Cells that cannot be parsed become NaT."""
    values = column.date_parser.parse_values(day_first)
    is_missing, is_invalid = _classify_unparsed_values(column, np.isnat(values))
    report = _build_column_report(column, ColumnKind.DATE, is_missing, is_invalid)
    return column.distinct_values.expand_to_rows(values, np.datetime64("NaT", "s")), report


def convert_to_identifiers(column: TextColumn) -> ConvertedColumn:
    """Return `column` as strings, and its report. Null tokens and repeated missing markers become missing values."""
    distinct = column.distinct_values
    is_repeated = (distinct.counts > 1) & ~match_pattern(distinct.texts, "0+")
    # A repeated marker such as "-" must not make several students count as one.
    is_missing = to_boolean_mask(distinct.texts.isin(NULL_TOKENS)) | find_missing_markers(distinct, is_repeated)
    values = strip_zero_decimals(distinct.texts).mask(is_missing).array.take(distinct.codes, allow_fill=True)
    return pd.Series(values, distinct.index), _build_column_report(column, ColumnKind.IDENTIFIER, is_missing)


def convert_to_categories(
    column: TextColumn, *, should_merge_spellings: bool, labels: dict[str, str] | None
) -> ConvertedColumn:
    """Return `column` as a categorical, and its report. `labels` maps codes to category names.

    The report lists spelling variants even if `should_merge_spellings` is False.
    """
    column = _strip_digit_grouping(column)
    distinct = column.distinct_values
    is_missing = to_boolean_mask(distinct.texts.isin(NULL_TOKENS))
    if column.number_parser.is_parsable.any() and column.is_mainly_parsable(column.number_parser.is_parsable):
        is_missing = is_missing | find_missing_markers(distinct, ~column.number_parser.is_parsable)
    spellings, merges = merge_spellings(distinct)
    texts = pd.Series(spellings, dtype="str") if should_merge_spellings else distinct.texts
    unlabelled_codes = []
    if labels:
        labelled_texts = map_codes_to_labels(texts, labels)
        is_missing = is_missing & to_boolean_mask(labelled_texts.isna())
        is_unlabelled = labelled_texts.isna() & ~is_missing & ~texts.isin(labels.values())
        unlabelled_codes = texts[is_unlabelled].unique()[:MAX_EXAMPLE_COUNT].tolist()
        texts = labelled_texts.fillna(texts)
    report = replace(
        _build_column_report(column, ColumnKind.CATEGORY, is_missing),
        spelling_merges=merges[:_MAX_REPORTED_MERGE_COUNT],
        unlabelled_codes=unlabelled_codes,
    )
    return distinct.relabel_rows(texts.mask(is_missing)), report


def _find_unanimous_value[T](values: set[T | None]) -> T | None:
    """Return the only element of `values` other than None, or None if there is not exactly one."""
    values.discard(None)
    return values.pop() if len(values) == 1 else None


def _strip_digit_grouping(column: TextColumn) -> TextColumn:
    """Remove thousands separators from a column of codes, which a spreadsheet formats as if they were amounts."""
    if not (is_code_header(column.name) and column.matches_majority(r"\d{1,3}([., ]\d{3})*")):
        return column
    digits = column.distinct_values.texts.str.replace(r"[., ](\d{3})\b", r"\1", regex=True)
    return TextColumn(column.name, DistinctValues.from_column(column.distinct_values.relabel_rows(digits)))


def _classify_unparsed_values(column: TextColumn, is_unparsed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split the mask `is_unparsed` into masks of missing-value markers and of invalid texts."""
    is_missing = find_missing_markers(column.distinct_values, is_unparsed)
    return is_missing, is_unparsed & ~is_missing


def _build_column_report(
    column: TextColumn,
    kind: ColumnKind,
    is_missing: np.ndarray,
    is_invalid: np.ndarray | None = None,
    is_outlier: np.ndarray | None = None,
) -> ColumnReport:
    """Return the counts and examples for masks over the distinct texts of `column`. None selects no text."""
    distinct = column.distinct_values

    def summarize_cells(value_mask: np.ndarray | None) -> tuple[int, list[CellExample]]:
        if value_mask is None:
            return 0, []
        return distinct.count_rows(value_mask), distinct.list_cell_examples(value_mask)

    return ColumnReport(
        column.name, kind, *summarize_cells(is_missing), *summarize_cells(is_invalid), *summarize_cells(is_outlier)
    )
