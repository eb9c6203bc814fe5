"""Parsing of dates in numeric and month-name formats. One order of day and month applies to a whole column."""

import datetime
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.tables.inference.distinct_values import DistinctValues, ParsedColumn, match_pattern
from engine.tables.inference.text import PLACEHOLDER_DATE_PATTERN, find_missing_markers, normalize_text

_MONTH_NAMES = (
    "enero january janeiro",
    "febrero february fevereiro",
    "marzo march marco",
    "abril april",
    "mayo may maio",
    "junio june junho",
    "julio july julho",
    "agosto august",
    "septiembre setiembre september setembro",
    "octubre october outubro",
    "noviembre november novembro",
    "diciembre december dezembro",
)
_MONTH_NUMBERS_BY_NAME = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
}
_TIME_SUFFIX_PATTERN = (
    r"(?i)((T|,? +|:)\d{1,2}:\d\d(:\d\d([.,]\d+)?)?| \d\d\.\d\d\.\d\d[.,]\d+)"
    r" ?([ap]\.? ?m\.?)? ?(Z|UTC|[+-]\d\d:?(\d\d)?)?$"
)
_DATE_LIKE_PATTERN = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|.*\d.*[A-Za-zçÇ]{3}.*\d\d|[A-Za-zçÇ]{3}.*[-/ .]\d{2,4}"
_YEAR_FIRST_PATTERN = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_YEAR_LAST_PATTERN = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)")
_COMPACT_YEAR_LAST_PATTERN = re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d)")  # not YYYYMMDD: no month is 19 or 20
_FILLER_WORD_PATTERN = re.compile(
    r"\b(de|del|of|lunes|martes|miercoles|jueves|viernes|sabado|domingo|(mon|tues|wednes|thurs|fri|satur|sun)day)\b"
    r"|(?<=\d)(st|nd|rd|th)\b|^(lun|mar|mie|jue|vie|sab|dom|mon|tue|wed|thu|fri|sat|sun)\b(?=.*[a-z]{3})"
)
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
_TWO_DIGIT_YEAR_PIVOT = 45  # "45" is 2045 and "46" is 1946

type OptionalDate = datetime.date | None


@dataclass(frozen=True)
class DateParser:
    """The distinct texts of a column, parsed both day first and month first.

    The arrays have one datetime64 per text of `column`, with NaT where parsing fails. `swapped_example` is a text whose
    day and month a spreadsheet had swapped, if any were restored.
    """

    column: DistinctValues
    day_first_values: np.ndarray
    month_first_values: np.ndarray
    swapped_example: str | None = None

    @classmethod
    def from_distinct_values(cls, column: DistinctValues, *, allow_numeric: bool) -> DateParser:
        """Parse the texts of `column`, ignoring times of day.

        `allow_numeric` also accepts spreadsheet serial numbers and forms such as 20150131, which are dates only in a
        date column.
        """
        date_texts = column.texts.str.replace(_TIME_SUFFIX_PATTERN, "", regex=True)
        is_date_like = match_pattern(
            date_texts, _DATE_LIKE_PATTERN + (r"|\d{5}([.,]\d+)?|\d{7,8}" if allow_numeric else "")
        )
        codes, texts = pd.factorize(
            date_texts.where(is_date_like & ~match_pattern(date_texts, PLACEHOLDER_DATE_PATTERN))
        )
        date_pairs = list(map(_parse_in_both_orders, texts))
        swapped_dates = _find_swapped_dates(texts.tolist(), date_pairs)
        for text_index, date in swapped_dates.items():
            date_pairs[text_index] = (date.replace(month=date.day, day=date.month),) * 2
        parsed_dates = np.array([*date_pairs, (None, None)], "datetime64[D]").astype("datetime64[s]")
        swapped_example = next(
            (texts[text_index] for text_index, date in swapped_dates.items() if date.day != date.month), None
        )
        return cls(column, parsed_dates[codes, 0], parsed_dates[codes, 1], swapped_example)

    @property
    def is_parsable(self) -> np.ndarray:
        """A mask of the texts that are valid dates in at least one order."""
        return ~np.isnat(self.day_first_values) | ~np.isnat(self.month_first_values)

    @property
    def required_orders(self) -> set[bool]:
        """The values of `day_first` that some text requires. Both are present if the column mixes orders."""
        fits_day_first, fits_month_first = ~np.isnat(self.day_first_values), ~np.isnat(self.month_first_values)
        masks_by_order = {True: fits_day_first & ~fits_month_first, False: fits_month_first & ~fits_day_first}
        return {day_first for day_first, text_mask in masks_by_order.items() if text_mask.any()}

    @property
    def ambiguous_example(self) -> str | None:
        """The first text that gives a different valid date in each order, or None."""
        is_ambiguous = (self.day_first_values < self.month_first_values) | (
            self.day_first_values > self.month_first_values
        )
        return self.column.texts[is_ambiguous].iloc[0] if is_ambiguous.any() else None

    def resolve_day_first(self, requested_day_first: bool | None) -> bool | None:
        """Return the order that the texts require, or `requested_day_first` if they require neither or both."""
        orders = self.required_orders
        return orders.pop() if len(orders) == 1 else requested_day_first

    def parse_values(self, day_first: bool | None) -> np.ndarray:
        """Return the date of each distinct text. A `day_first` of None is treated as True."""
        return self.month_first_values if day_first is False else self.day_first_values

    def find_example(self, day_first: bool) -> str:
        """Return the first text that is valid only in the order `day_first`. One must exist."""
        return self.column.texts[self.is_parsable & np.isnat(self.parse_values(not day_first))].iloc[0]


def parse_dates(column: pd.Series, day_first: bool | None = None) -> ParsedColumn:
    """Parse `column` as dates, in the order that its cells require, else `day_first`, else day first.

    The result has an `ambiguous_example` only if the column mixes both orders and `day_first` is None.
    """
    if pd.api.types.is_datetime64_any_dtype(column):
        return ParsedColumn(column, pd.Series(False, index=column.index))
    parser = DateParser.from_distinct_values(distinct := DistinctValues.from_column(column), allow_numeric=True)
    values = parser.parse_values(parser.resolve_day_first(day_first))
    is_invalid = np.isnat(values) & ~find_missing_markers(distinct, np.isnat(values))
    has_mixed_orders = len(parser.required_orders) == 2 and day_first is None
    return ParsedColumn(
        distinct.expand_to_rows(values, np.datetime64("NaT", "s")),
        distinct.expand_to_rows(is_invalid, False),
        parser.find_example(day_first=False) if has_mixed_orders else None,
    )


def _find_swapped_dates(
    texts: list[str], date_pairs: list[tuple[OptionalDate, OptionalDate]]
) -> dict[int, datetime.date]:
    """Return the ISO dates whose day and month a spreadsheet swapped, by their index in `texts`.

    A spreadsheet that expects the other order converts 03/04/1998 to the wrong date, and leaves 25/04/1998 as text. In
    such a column no ISO date has a day above 12, and no remaining text is valid in both orders.
    """
    iso_dates = {
        text_index: date
        for text_index, (date, _) in enumerate(date_pairs)
        if date and _YEAR_FIRST_PATTERN.fullmatch(texts[text_index])
    }
    days_of_month = {date.day for date in iso_dates.values()}
    if len(days_of_month) < 4 or max(days_of_month) > 12:
        return {}
    unconverted_pairs = [
        date_pair for text, date_pair in zip(texts, date_pairs, strict=True) if _YEAR_LAST_PATTERN.fullmatch(text)
    ]
    return iso_dates if len(unconverted_pairs) >= 4 and not any(map(all, unconverted_pairs)) else {}


def _build_date(year: str, month: int | str, day: int | str) -> OptionalDate:
    """Return the date, or None if it is invalid or its year is outside 1801 to 2199."""
    full_year = int(year)
    if len(year) == 2:
        full_year += 2000 if full_year <= _TWO_DIGIT_YEAR_PIVOT else 1900
    try:
        return datetime.date(full_year, int(month), int(day)) if 1800 < full_year < 2200 else None
    except ValueError, OverflowError:
        return None


def _parse_in_both_orders(text: str) -> tuple[OptionalDate, OptionalDate]:
    """Return `text` parsed as `(day first, month first)`. The two are equal if the format fixes the order."""
    if match := _YEAR_LAST_PATTERN.fullmatch(text) or _COMPACT_YEAR_LAST_PATTERN.fullmatch(text):
        first, second, year = match.groups()
        return _build_date(year, second, first), _build_date(year, first, second)
    if match := _YEAR_FIRST_PATTERN.fullmatch(text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        date = _build_date(*match.groups())
    elif re.fullmatch(r"\d{5}([.,]\d+)?", text):
        date = _SPREADSHEET_EPOCH + datetime.timedelta(int(text[:5])) if text < "60000" else None
    else:
        date = _parse_with_month_name(text)
    return date, date


def _parse_with_month_name(text: str) -> OptionalDate:
    """Parse a date with a Spanish, English or Portuguese month name, or return None. The default day is 1."""
    parts = re.findall(r"[a-z]+|[0-9]+", _FILLER_WORD_PATTERN.sub(" ", normalize_text(text)))
    names, numbers = [part for part in parts if part.isalpha()], [part for part in parts if part.isdigit()]
    if len(names) != 1 or names[0] not in _MONTH_NUMBERS_BY_NAME or len(numbers) not in (1, 2):
        return None
    if len(numbers) == 1:
        return _build_date(numbers[0], _MONTH_NUMBERS_BY_NAME[names[0]], 1) if len(numbers[0]) == 4 else None
    day, year = sorted(numbers, key=len)
    return _build_date(year, _MONTH_NUMBERS_BY_NAME[names[0]], day)
