"""Parsing of numbers with a decimal comma or point, thousands separators, percent signs, currencies and units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables.inference.distinct_values import DistinctValues, ParsedColumn, match_pattern
from engine.tables.inference.text import find_missing_markers

_PLAIN_NUMBER_PATTERN = r"-?[0-9]+(\.[0-9]+)?"
_DECIMAL_POINT_PATTERN = r"[+-]?(([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?"
_DECIMAL_COMMA_PATTERN = r"[+-]?(([0-9]+|[1-9][0-9]{0,2}(\.[0-9]{3})+)(,[0-9]*)?|,[0-9]+)([eE][+-]?[0-9]{1,3})?"
_AMBIGUOUS_NUMBER_PATTERN = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_ROOM_CODE_PATTERN = r"[0-9]+E[0-9]+"  # 2E3 is a room or group code; scientific notation is exported as 2E+03
_SPACE_GROUPED_PATTERN = r"[+-]?[0-9]{1,3}([ '’][0-9]{3})+([.,][0-9]+)?"
_CURRENCY_PATTERN = r"((R|RD|US|C)?\$|S/\.?|[BG]s\.?|[€£₡¢₲]|USD|EUR|ARS|BRL|CLP|COP|CRC|GTQ|MXN|PEN)"
_UNIT_SUFFIX_PATTERN = rf"( ?(%|{_CURRENCY_PATTERN}|años|anos|years|créditos|credits|puntos|pts|horas|hours|km))"
_DECIMAL_MARK_MAJORITY_FRACTION = 0.9

DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class NumberParser:
    """The distinct texts of a column, parsed with both decimal marks.

    `stripped_texts`, `unambiguous_values` and `is_ambiguous` have one element per text of `column`.
    `unambiguous_values` is NaN for a text that is invalid, or ambiguous like 1.234. `decimal_point_count` and
    `decimal_comma_count` count the rows that are valid only with that mark.
    """

    column: DistinctValues
    stripped_texts: pd.Series
    unambiguous_values: np.ndarray
    is_ambiguous: np.ndarray
    decimal_point_count: int
    decimal_comma_count: int

    @classmethod
    def from_distinct_values(cls, column: DistinctValues) -> NumberParser:
        if not match_pattern(column.texts, r"(?s).*[0-9０-９].*").any():
            return cls(
                column, column.texts, np.full(len(column.texts), np.nan), np.zeros(len(column.texts), bool), 0, 0
            )
        texts = _strip_number_formatting(column.texts)
        fits_point = match_pattern(texts, _DECIMAL_POINT_PATTERN)
        fits_comma = match_pattern(texts, _DECIMAL_COMMA_PATTERN)
        values = np.full(len(texts), np.nan)
        values[fits_comma & ~fits_point] = _cast_to_float(texts, fits_comma & ~fits_point, ",")
        values[fits_point] = _cast_to_float(texts, fits_point, ".")
        is_ambiguous = match_pattern(texts, _AMBIGUOUS_NUMBER_PATTERN)
        values[is_ambiguous | np.isinf(values) | match_pattern(texts, _ROOM_CODE_PATTERN)] = np.nan
        return cls(
            column,
            texts,
            values,
            is_ambiguous,
            column.count_rows(fits_point & ~fits_comma),
            column.count_rows(fits_comma & ~fits_point),
        )

    @property
    def is_parsable(self) -> np.ndarray:
        """A mask of the texts that are valid numbers with at least one decimal mark."""
        return ~np.isnan(self.unambiguous_values) | self.is_ambiguous

    @property
    def detected_decimal_mark(self) -> DecimalMark | None:
        """The mark of over 90% of the cells that are valid with only one mark, or None."""
        counts = (self.decimal_point_count, self.decimal_comma_count)
        if max(counts) <= _DECIMAL_MARK_MAJORITY_FRACTION * sum(counts):
            return None
        return "." if self.decimal_point_count > self.decimal_comma_count else ","

    @property
    def ambiguous_example(self) -> str | None:
        """The first text whose value depends on the decimal mark, or None."""
        return self.column.texts[self.is_ambiguous].iloc[0] if self.is_ambiguous.any() else None

    def resolve_decimal_mark(self, requested_mark: DecimalMark | None) -> DecimalMark | None:
        """Return the mark for the ambiguous cells, or None if none was requested or detected.

        `requested_mark` applies to the whole file, so the detected mark overrides it if the cells that show a mark
        outnumber the ambiguous ones.
        """
        if self.decimal_point_count + self.decimal_comma_count > self.column.count_rows(self.is_ambiguous):
            return self.detected_decimal_mark or requested_mark
        return requested_mark or self.detected_decimal_mark

    def parse_values(self, decimal_mark: DecimalMark | None) -> np.ndarray:
        """Return the value of each distinct text, or NaN. Ambiguous texts use `decimal_mark`, or "." if None."""
        values = self.unambiguous_values.copy()
        values[self.is_ambiguous] = _cast_to_float(self.stripped_texts, self.is_ambiguous, decimal_mark or ".")
        return _scale_fractions_to_percent(self.column.texts, values)


def parse_numbers(column: pd.Series, decimal: DecimalMark | None = None) -> ParsedColumn:
    """Parse `column` as floats. `decimal` is the file's decimal mark, or None to detect it.

    If the mark remains unknown, ambiguous cells are read with a point and the result has an `ambiguous_example`.
    """
    if pd.api.types.is_numeric_dtype(column):
        return ParsedColumn(column.astype(float), pd.Series(False, index=column.index))
    parser = NumberParser.from_distinct_values(distinct := DistinctValues.from_column(column))
    decimal_mark = parser.resolve_decimal_mark(decimal)
    is_invalid = ~parser.is_parsable & ~find_missing_markers(distinct, ~parser.is_parsable)
    return ParsedColumn(
        distinct.expand_to_rows(parser.parse_values(decimal_mark), np.nan),
        distinct.expand_to_rows(is_invalid, False),
        None if decimal_mark else parser.ambiguous_example,
    )


def find_outliers(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return a mask of the integer `values` so large that they probably lost a decimal mark.

    `counts` holds the number of rows with each value.
    """
    magnitudes = np.nan_to_num(np.abs(values))
    is_nonzero = magnitudes > 0
    if counts[is_nonzero].sum() < 5:
        return np.zeros(len(values), bool)
    low_quantile, high_quantile = np.quantile(
        magnitudes[is_nonzero], [0.25, 0.9], weights=counts[is_nonzero], method="inverted_cdf"
    )
    is_integer = magnitudes == np.floor(magnitudes)
    # In a column of decimals with a narrow spread, a much smaller ratio already marks an outlier.
    return is_integer & (
        (magnitudes > max(low_quantile, 1) * 1e5)
        | ((magnitudes > 8 * high_quantile) & (high_quantile < 2 * low_quantile) & ~is_integer[is_nonzero].all())
    )


def _strip_number_formatting(texts: pd.Series) -> pd.Series:
    """Return `texts` without currencies, units and grouping spaces, and with any minus sign in front."""
    is_formatted = ~match_pattern(texts, _PLAIN_NUMBER_PATTERN) & match_pattern(
        texts, rf"\S{{0,4}} ?[^A-Za-z]+{_UNIT_SUFFIX_PATTERN}?"
    )
    if not is_formatted.any():
        return texts
    stripped_texts = texts[is_formatted].str.normalize("NFKC").str.strip().str.replace("^[−–]", "-", regex=True)
    if not texts.str.startswith("(").all():
        stripped_texts = stripped_texts.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    # Move a trailing minus sign to the front, except in a grade such as "7-".
    stripped_texts = stripped_texts.str.replace(r"^(.*[0-9].*[.,0-9][0-9])-$", r"-\1", regex=True)
    stripped_texts = stripped_texts.str.replace(rf"^(-?){_CURRENCY_PATTERN} ?", r"\1", regex=True).str.replace(
        f"{_UNIT_SUFFIX_PATTERN}$", "", regex=True
    )
    stripped_texts = stripped_texts.mask(
        stripped_texts.str.fullmatch(_SPACE_GROUPED_PATTERN), stripped_texts.str.replace("[ '’]", "", regex=True)
    )
    texts = texts.copy()
    texts[is_formatted] = stripped_texts
    return texts


def _scale_fractions_to_percent(texts: pd.Series, values: np.ndarray) -> np.ndarray:
    """Multiply the plain fractions by 100 in a column of percentages: next to 50%, a spreadsheet's 0.75 is 75."""
    has_percent_sign = match_pattern(texts, ".*%")
    if (values[has_percent_sign] > 1).any() and not (np.abs(values[~has_percent_sign]) > 1).any():
        return np.where(has_percent_sign, values, np.round(100 * values, 10))
    return values


def _cast_to_float(texts: pd.Series, text_mask: np.ndarray, decimal_mark: DecimalMark) -> np.ndarray:
    """Return the `texts` that `text_mask` selects as floats. The other mark is taken as a thousands separator."""
    if not text_mask.any():
        return np.empty(0)
    cells = pc.replace_substring(
        pa.array(texts, pa.large_string()).filter(text_mask), "," if decimal_mark == "." else ".", ""
    )
    return np.asarray(pc.cast(pc.utf8_ltrim(pc.replace_substring(cells, ",", "."), "+"), pa.float64()))
