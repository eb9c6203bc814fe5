"""Inference of each column's kind from its header and its values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core import ColumnKind
from engine.tables.inference.dates import DateParser
from engine.tables.inference.distinct_values import DistinctValues, match_pattern
from engine.tables.inference.header_words import (
    is_code_header,
    is_date_header,
    is_flag_header,
    is_identifier_header,
    is_measure_header,
    is_personal_data_header,
    is_term_header,
)
from engine.tables.inference.numbers import NumberParser
from engine.tables.inference.text import find_missing_markers, is_row_counter

_EMAIL_PATTERN = r"[^@\s]+@[^@\s]+\.\w+"
_NATIONAL_ID_PATTERN = (
    r"\d{1,2}\.?\d{3}\.?\d{3}-[\dkK]|\d{3}\.\d{3}\.\d{3}-\d\d|\d-\d{4}-\d{4}|\d{3}-\d\d-\d{4}|\d{8}-?[A-Z]"
)
_NUMERIC_TERM_PATTERN = r"(19|20)\d\d[.,]?\d\d?"
_MONEY_AMOUNT_PATTERN = r"\d+[.,](\d?[1-9]|[1-9]0)|[1-9][\d.,]+000"  # "matrícula" can be a student ID or a fee
ROUNDED_IDENTIFIER_PATTERN = r"\d[.,]\d+E\+\d\d"  # a long identifier in a spreadsheet's scientific notation
_LOW_CARDINALITY_LIMIT = 10
_MIN_CODED_COLUMN_COUNT = 3  # with this many columns of integer codes, 0/1 columns are categories too


@dataclass(frozen=True)
class TextColumn:
    """A named column of text, with number and date parsers that are built on first use."""

    name: str
    distinct_values: DistinctValues

    @cached_property
    def number_parser(self) -> NumberParser:
        return NumberParser.from_distinct_values(self.distinct_values)

    @cached_property
    def date_parser(self) -> DateParser:
        return DateParser.from_distinct_values(self.distinct_values, allow_numeric=True)

    def matches_majority(self, pattern: str) -> bool:
        """Return True if over 80% of the non-missing cells fully match `pattern`."""
        distinct = self.distinct_values
        return distinct.count_rows(match_pattern(distinct.texts, pattern)) > 0.8 * distinct.non_missing_count

    @property
    def unique_fraction(self) -> float:
        """The number of distinct texts divided by the number of non-missing cells, which must not be 0."""
        return len(self.distinct_values.texts) / self.distinct_values.non_missing_count

    @property
    def is_non_negative_integer(self) -> bool:
        """Whether every unambiguous number in the column is an integer of at least 0."""
        values = self.number_parser.unambiguous_values[~np.isnan(self.number_parser.unambiguous_values)]
        return bool(((values == np.floor(values)) & (values >= 0)).all())

    @property
    def is_binary(self) -> bool:
        """Whether the column's numbers are exactly 0 and 1."""
        values = self.number_parser.unambiguous_values[self.number_parser.is_parsable]
        return len(values) < _LOW_CARDINALITY_LIMIT and set(values) == {0, 1}

    def is_mainly_parsable(self, is_parsable: np.ndarray) -> bool:
        """Return True if the texts outside the mask `is_parsable` are rare enough to treat as invalid cells.

        Missing-value markers do not count as invalid.
        """
        valid_count = self.distinct_values.count_rows(is_parsable)
        if not valid_count:
            return False
        is_invalid = ~is_parsable & ~find_missing_markers(self.distinct_values, ~is_parsable)
        invalid_count = self.distinct_values.count_rows(is_invalid)
        if is_parsable.sum() > _LOW_CARDINALITY_LIMIT:
            # Allow more invalid cells among decimals, so that grades stay numbers when many students were absent.
            max_invalid_count = valid_count / 2 if self.is_non_negative_integer else 2 * valid_count
            return invalid_count <= valid_count / 9 or (
                invalid_count <= max_invalid_count and is_invalid.sum() <= is_parsable.sum() / 3
            )
        # With few distinct values, a recurring text is another category, as in 1, 2, 3, "4 or more".
        has_invalid_digits = self.distinct_values.texts[is_invalid].str.contains(r"\d").any()
        max_repeat_count = valid_count / (100 if has_invalid_digits else 15)
        return invalid_count == 0 or (
            invalid_count <= valid_count / 4
            and self.distinct_values.counts[is_invalid].max() <= max(2, max_repeat_count)
        )


def infer_column_kinds(columns: list[TextColumn]) -> dict[str, ColumnKind]:
    """Return the inferred kind of each of `columns`, by name.

    A 0/1 column is a category if it is the last column, if its header suggests a flag, or if the table has at least
    `_MIN_CODED_COLUMN_COUNT` columns of integer codes.
    """
    kinds = {column.name: _infer_text_column_kind(column) for column in columns}
    coded_column_count = sum(
        kinds[column.name] == ColumnKind.CATEGORY and column.matches_majority(r"\d+([.,]0+)?") for column in columns
    )
    for column in columns:
        is_flag = coded_column_count >= _MIN_CODED_COLUMN_COUNT or column is columns[-1] or is_flag_header(column.name)
        if kinds[column.name] == ColumnKind.NUMBER and is_flag and column.is_binary:
            kinds[column.name] = ColumnKind.CATEGORY
    return kinds


def _infer_text_column_kind(column: TextColumn) -> ColumnKind:
    if not column.distinct_values.non_missing_count:
        return ColumnKind.NUMBER
    if _is_personal_identifier(column):
        return ColumnKind.IDENTIFIER
    if column.is_mainly_parsable(column.number_parser.is_parsable):
        return _infer_numeric_column_kind(column)
    if match_pattern(column.distinct_values.texts, r".*\d.*[-/. A-Za-z].*\d.*|[A-Za-z]{3}.*\d{4}").any():
        is_date = column.date_parser.is_parsable
        if column.is_mainly_parsable(is_date) and (is_date & ~column.number_parser.is_parsable).any():
            return ColumnKind.DATE
    is_nearly_unique = (
        column.unique_fraction > 0.9 and column.distinct_values.non_missing_count > _LOW_CARDINALITY_LIMIT
    )
    return ColumnKind.IDENTIFIER if is_nearly_unique else ColumnKind.CATEGORY


def _is_personal_identifier(column: TextColumn) -> bool:
    """Return True if the header or the values show names, contact details or personal identifiers."""
    has_many_values = column.unique_fraction > 0.5 or len(column.distinct_values.texts) > _LOW_CARDINALITY_LIMIT
    if is_personal_data_header(column.name):
        return has_many_values or not column.matches_majority(r"(?i)yes|no|s[ií]|sim|não|[01ynst]|true|false")
    if is_identifier_header(column.name) and not column.matches_majority(_MONEY_AMOUNT_PATTERN):
        return (
            has_many_values
            or column.matches_majority(r"\D*\d{3,}")
            or column.matches_majority(ROUNDED_IDENTIFIER_PATTERN)
        )
    return column.matches_majority(_EMAIL_PATTERN) or column.matches_majority(_NATIONAL_ID_PATTERN)


def _infer_numeric_column_kind(column: TextColumn) -> ColumnKind:
    """Return the kind of a column that parses as numbers, which may be dates, terms, codes or identifiers."""
    name, texts = column.name, column.distinct_values.texts
    if is_date_header(name) and column.is_mainly_parsable(column.date_parser.is_parsable):
        return ColumnKind.DATE
    if is_term_header(name) and column.matches_majority(_NUMERIC_TERM_PATTERN):
        return ColumnKind.CATEGORY
    if not column.is_non_negative_integer or (column.number_parser.is_ambiguous.any() and not is_code_header(name)):
        return ColumnKind.NUMBER
    has_leading_zeros = match_pattern(texts, r"0\d{2,}").any() and not is_measure_header(name)
    values = column.number_parser.unambiguous_values[column.number_parser.is_parsable]
    if has_leading_zeros or (is_code_header(name) and not _is_score_range(values)):
        is_nearly_unique = (
            column.unique_fraction > 0.95 and column.distinct_values.non_missing_count > _LOW_CARDINALITY_LIMIT
        )
        return ColumnKind.IDENTIFIER if is_nearly_unique else ColumnKind.CATEGORY
    if is_measure_header(name) or column.matches_majority(r"\d*[05]"):
        return ColumnKind.NUMBER
    if column.unique_fraction > 0.9 and len(texts) > _LOW_CARDINALITY_LIMIT and _is_serial_number(column, values):
        return ColumnKind.IDENTIFIER
    return ColumnKind.CATEGORY if column.unique_fraction < 0.1 and _is_sparse_code_set(values) else ColumnKind.NUMBER


def _is_score_range(values: np.ndarray) -> bool:
    """Return True for over 20 distinct `values` from 10 to 100. These are scores, since short codes start near 1."""
    return bool(len(values) > 2 * _LOW_CARDINALITY_LIMIT and values.min() >= 10 and values.max() <= 100)


def _is_sparse_code_set(values: np.ndarray) -> bool:
    """Return True for a few large `values` with wide gaps between them, such as 1105, 2210 and 3301."""
    return bool(2 < len(values) <= 50 and values.min() >= 100 and np.median(np.diff(np.sort(values))) > 50)


def _is_serial_number(column: TextColumn, values: np.ndarray) -> bool:
    """Return True for a row counter, long numbers of equal length, or too many numbers to be unique by chance."""
    texts = column.distinct_values.texts
    lengths = texts.str.len()
    if column.unique_fraction < 1:
        return column.matches_majority(rf"\d{{{max(lengths.max(), 8)}}}")
    # A ranking is also unique, but starts at a low value.
    is_improbably_unique = values.min() > 100 and len(values) ** 2 / 2 > 15 * (np.ptp(values) + 1)
    is_counter = is_row_counter(column.distinct_values.expand_to_rows(texts, ""))
    return bool(is_counter or is_improbably_unique or (lengths.min() >= 5 and lengths.nunique() == 1))
