"""Parse the notations of terms and dates, and convert them to absolute term numbers.

Absolute term numbers count regular terms only. An extra (summer) term has the number of the next regular term.
"""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.messages import InputError
from engine.records.mapping import Mapping, YearPart
from engine.tables import normalize_text, parse_dates

# The term number of an event that has not occurred. It is greater than every real term number.
NEVER = 10**6

VALID_YEARS = range(1940, 2100)

# The default start month of each season, which also defines the default order of the seasons.
SEASON_START_MONTHS = {"WI": 1, "SP": 2, "SU": 6, "FA": 8}

_PART_SPELLINGS = {
    "1": "i primer primero primera primeiro primeira first",
    "2": "ii segundo segunda second",
    "3": "iii tercer tercero tercera terceiro terceira third",
    "4": "iv cuarto quarto fourth",
    "WI": "w wi win wn winter invierno inverno inv",
    "SP": "s sp spr spg spring primavera pri prim",
    "SU": "v su sum sm summer verano verao ver estival ferias intersemestral",
    "FA": "f fa fal fall au aut autumn otono outono oto",
    **{letter.upper(): letter for letter in "abcde"},
}
_PART_BY_WORD = {word: part for part, spellings in _PART_SPELLINGS.items() for word in spellings.split()}

_MONTH_SPELLINGS = [
    "ene enero jan january janeiro",
    "feb febrero february fev fevereiro",
    "mar marzo march marco",
    "abr abril apr april",
    "may mayo mai maio",
    "jun junio june junho",
    "jul julio july julho",
    "ago agosto aug august",
    "sep sept set septiembre setiembre september setembro",
    "oct octubre october out outubro",
    "nov noviembre november novembro",
    "dic diciembre dec december dez dezembro",
]
_MONTH_BY_WORD = {word: month for month, spellings in enumerate(_MONTH_SPELLINGS, 1) for word in spellings.split()}

_DATE_PATTERN = re.compile(r"\d{4}[-/.]\d\d[-/.]\d\d|\d\d?[-/. ]\w{1,10}[-/. ]\d{2,4}\b|\d{8}$")
_YEAR_RANGE_PATTERN = re.compile(r"(\d{4})\s*[-/–]\s*(\d{4}|\d\d)(?!\d)")


class TermCode(NamedTuple):
    """A parsed term or date, independent of any calendar.

    `part` is a `YearPart` name, and `month` is set for dates and month names. Both are None for a bare year.
    """

    year: int
    part: str | None = None
    month: int | None = None


class TermSlot(NamedTuple):
    """A position in a `Calendar`.

    `term` is the absolute term number. `is_extra` marks a non-regular or suspended term. `sequence_number` orders all
    terms, including extra ones; it is the "moment" column of `Records.results`.
    """

    term: int
    is_extra: bool
    sequence_number: int


class Calendar:
    """Converts between term codes and absolute term numbers. Suspended terms are skipped in the numbering."""

    def __init__(self, mapping: Mapping) -> None:
        self.parts = mapping.parts
        self.regular_parts = [part for part in self.parts if part.is_regular]
        if not self.regular_parts:
            raise InputError("records.no_regular_terms")
        self.terms_per_year = len(self.regular_parts)
        self._year_start_month = mapping.year_starts
        # `parse_term` reads this attribute. While it is empty, the numbers that it returns include suspended terms.
        self._suspended_terms: list[int] = []
        self._suspended_terms = sorted({self.parse_term(term_label) for term_label in mapping.suspended_terms})

    def locate_code(self, code: TermCode) -> TermSlot | None:
        """Return the slot of `code`, or None if its part corresponds to no part of this calendar."""
        if code.month is not None:
            return self._locate_month(code.year, code.month)
        part_name = code.part if code.part and len(self.parts) > 1 else self.regular_parts[0].name
        for part_index, part in enumerate(self.parts):
            if part.name == part_name:
                return self._build_slot(code.year, part_index, not part.is_regular)
        return self._locate_unknown_part(code.year, part_name)

    def parse_term(self, term_label: str) -> int:
        return self.parse_slot(term_label).term

    def parse_slot(self, term_label: str) -> TermSlot:
        """Return the slot of `term_label`, such as "2020-1". Raise `InputError` if it is not a term."""
        code = parse_term_code(term_label)
        slot = self.locate_code(code) if code else None
        if slot is None:
            raise InputError("records.unknown_term", term=term_label, example=f"2020-{self.regular_parts[0].name}")
        return slot

    def format_term(self, term: int) -> str:
        year = self.get_year(term)
        return str(year) if len(self.parts) == 1 else f"{year}-{self.get_part(term).name}"

    def get_year(self, term: int) -> int:
        return self._add_suspended_terms(term) // self.terms_per_year

    def get_part(self, term: int) -> YearPart:
        return self.regular_parts[self._add_suspended_terms(term) % self.terms_per_year]

    def compute_start_year_fraction(self, term: int) -> float:
        """Return the start of `term` as a fractional year: 2015.5 is July 2015."""
        return self.get_year(term) + (self._start_month_by_part[self.get_part(term).name] - 1) / 12

    @cached_property
    def _start_month_by_part(self) -> dict[str, int]:
        evenly_spaced_months = {
            part.name: self._year_start_month + 12 * part_index // self.terms_per_year
            for part_index, part in enumerate(self.regular_parts)
        }
        return evenly_spaced_months | {
            part.name: part.start_month for part in self.parts if part.start_month is not None
        }

    def _add_suspended_terms(self, term: int) -> int:
        """Convert `term` to the numbering that also counts suspended terms."""
        for suspended_term in self._suspended_terms:
            term += suspended_term <= term
        return int(term)

    def _build_slot(self, year: int, part_index: int, is_extra: bool) -> TermSlot:
        term = year * self.terms_per_year + sum(part.is_regular for part in self.parts[:part_index])
        suspended_count = sum(suspended_term < term for suspended_term in self._suspended_terms)
        return TermSlot(
            term - suspended_count, is_extra or term in self._suspended_terms, year * len(self.parts) + part_index
        )

    def _locate_month(self, year: int, month: int) -> TermSlot:
        """Return the slot of the last term that starts in or before `month` of `year`."""
        part_starts = [
            (12 * start_year + self._start_month_by_part[part.name], start_year, part_index)
            for start_year in range(year - 2, year + 2)
            for part_index, part in enumerate(self.parts)
            if part.name in self._start_month_by_part
        ]
        _, start_year, part_index = max(part_start for part_start in part_starts if part_start[0] <= 12 * year + month)
        return self._build_slot(start_year, part_index, not self.parts[part_index].is_regular)

    def _locate_unknown_part(self, year: int, part_name: str) -> TermSlot | None:
        """Return the slot that best corresponds to a `part_name` that is not in `parts`, or None.

        Another file may use a different notation, or contain a summer term that the academic export lacks.
        """
        if part_name in SEASON_START_MONTHS and part_name != "SU":
            return self._locate_month(year, SEASON_START_MONTHS[part_name])
        if part_name == "SU":
            return self._build_slot(year, len(self.parts), is_extra=True)
        part_number = int(part_name) if part_name.isdigit() else ord(part_name[0]) - ord("A") + 1
        calendar_part_numbers = [int(part.name) for part in self.parts if part.name.isdigit()]
        if calendar_part_numbers and (min(calendar_part_numbers) < 10) == (part_number < 10) and part_name.isdigit():
            if 6 < part_number <= 12 and max(calendar_part_numbers) <= 6:
                return self._locate_month(year, part_number)
            return self._build_slot(
                year,
                sum(calendar_part_number < part_number for calendar_part_number in calendar_part_numbers),
                is_extra=True,
            )
        if 1 <= part_number <= self.terms_per_year:
            return self._build_slot(year, self.parts.index(self.regular_parts[part_number - 1]), is_extra=False)
        return self._locate_month(year, part_number) if 1 <= part_number <= 12 else None


def parse_term_code(text: str, is_year_range: bool = False) -> TermCode | None:
    """Parse `text` such as "2015-1", "I-2015" or "FA2015". Return None for a full date or unrecognized text.

    If `is_year_range` is True, "2009-10" is the academic year 2009 instead of its tenth term.
    """
    text = re.sub(r"^(\d{5,6})[.,]0$", r"\1", normalize_text(text))
    if _DATE_PATTERN.match(text) and not _is_year_range_with_part(text):
        return None
    tokens = re.findall(r"\d+|[a-z]+", _strip_second_year(text, is_year_range))
    digit_tokens = [token for token in tokens if token.isdigit()]
    word_tokens = [token for token in tokens if not token.isdigit()]
    year, other_digit_tokens = _extract_year(digit_tokens, bool(word_tokens))
    if year not in VALID_YEARS or len(other_digit_tokens) > 1 or any(len(digits) > 2 for digits in other_digit_tokens):
        return None
    months = [_MONTH_BY_WORD[word] for word in word_tokens if word in _MONTH_BY_WORD]
    if months and not other_digit_tokens:
        return TermCode(year, month=months[0])
    part = parse_year_part(" ".join(other_digit_tokens + word_tokens))
    if part is None and word_tokens not in ([], ["ano"], ["year"], ["anual"]):
        return None
    return TermCode(year, part)


def parse_year_part(text: str) -> str | None:
    """Return the `YearPart` name that `text` denotes ("2" for "II", "SU" for "verano"), or None."""
    tokens = re.findall(r"\d+|[a-z]+", normalize_text(text))
    word_part_pairs = [(word, _PART_BY_WORD[word]) for word in tokens if word in _PART_BY_WORD]
    # A season takes precedence over a number ("Summer 2"), except that the S of "2015-S2" means semester.
    season_parts = [part for word, part in word_part_pairs if part in SEASON_START_MONTHS and word != "s"]
    numeric_parts = [str(int(token)) for token in tokens if token.isdigit()] + [
        part for _, part in word_part_pairs if part.isdigit()
    ]
    return next(iter(season_parts + numeric_parts + [part for _, part in word_part_pairs]), None)


def _has_year_range(text: str) -> bool:
    """Return True if `text` contains two consecutive years, such as "2015/16"."""
    year_range_match = _YEAR_RANGE_PATTERN.search(text)
    return year_range_match is not None and (int(year_range_match[1]) + 1) % 100 == int(year_range_match[2]) % 100


def _is_year_range_with_part(text: str) -> bool:
    return _has_year_range(text) and not re.match(r"\d{4}[-/.]\d\d[-/.]\d\d", text)


def _strip_second_year(text: str, is_year_range: bool) -> str:
    """Replace a year range in `text` by its first year. A bare "2009-10" is kept unless `is_year_range`."""
    year_range_match = _YEAR_RANGE_PATTERN.search(text)
    if (
        year_range_match
        and _has_year_range(text)
        and (is_year_range or len(year_range_match[2]) == 4 or year_range_match[0] != text)
    ):
        return text.replace(year_range_match[0], year_range_match[1])
    return text


def _extract_year(digit_tokens: list[str], has_letters: bool) -> tuple[int, list[str]]:
    """Return the year in `digit_tokens`, or 0 if there is none, and the remaining tokens."""
    for token_index, digits in enumerate(digit_tokens):
        other_tokens = digit_tokens[:token_index] + digit_tokens[token_index + 1 :]
        if len(digits) == 4:
            return int(digits), other_tokens
        if len(digits) in (5, 6):
            if int(digits[:4]) in VALID_YEARS:
                return int(digits[:4]), [digits[4:], *other_tokens]
            return int(digits[-4:]), [digits[:-4], *other_tokens]
    two_digit_tokens = [digits for digits in digit_tokens if len(digits) == 2]
    if len(two_digit_tokens) == 1 and (has_letters or len(digit_tokens) == 2):
        year = int(two_digit_tokens[0])
        return year + (1900 if year >= 60 else 2000), [digits for digits in digit_tokens if len(digits) != 2]
    return 0, []


def parse_term_cells(cells: pd.Series, day_first: bool | None = None, strict: bool = True) -> list[TermCode | None]:
    """Return a code for each category of `cells`, or None for one that is neither a term nor a date.

    If the order of day and month is ambiguous, raise `InputError` when `strict`, and otherwise assume day first.
    """
    values = cells.cat.categories
    is_year_range = all(_has_year_range(value) for value in values)
    codes = [parse_term_code(value, is_year_range) for value in values]
    unparsed_values = pd.Series([value for value, code in zip(values, codes, strict=True) if code is None], dtype="str")
    if unparsed_values.empty:
        return codes
    parse_result = parse_dates(unparsed_values, day_first)
    if parse_result.ambiguous_example:
        parse_result = parse_dates(
            unparsed_values, _infer_day_first(unparsed_values, str(cells.name), parse_result.ambiguous_example, strict)
        )
    code_by_date_text = {
        value: TermCode(date.year, month=date.month)
        for value, date in zip(unparsed_values, parse_result.values, strict=True)
        if pd.notna(date) and date.year in VALID_YEARS
    }
    return [code or code_by_date_text.get(value) for value, code in zip(values, codes, strict=True)]


def _infer_day_first(dates: pd.Series, header: str, example_value: str, strict: bool) -> bool:
    """Return the `day_first` setting under which all `dates` fall on the first day of a month.

    Terms written as dates are the first day of several months, not several days of January. If neither setting fits,
    raise `InputError` when `strict`, and otherwise return True.
    """
    for day_first in (True, False):
        if (parse_dates(dates, day_first).values.dropna().dt.day == 1).all():
            return day_first
    if strict:
        raise InputError("records.ambiguous_date", column=header, value=example_value)
    return True


def locate_term_cells(cells: pd.Series, codes: list[TermCode | None], calendar: Calendar) -> pd.DataFrame:
    """Return the columns term, extra and moment (see `TermSlot`) for each row of `cells`.

    `codes` has one item per category of `cells`. The term is `NEVER` for a missing or unreadable cell.
    """
    unknown_slot = TermSlot(NEVER, False, NEVER)
    slot_by_code = {code: calendar.locate_code(code) or unknown_slot for code in set(codes) if code}
    slots = np.array([*(slot_by_code[code] if code else unknown_slot for code in codes), unknown_slot], dtype=np.int32)
    return pd.DataFrame(slots[cells.cat.codes.to_numpy()], columns=["term", "extra", "moment"]).astype({"extra": bool})


def shift_date_codes(codes: list[TermCode | None], month_count: int) -> list[TermCode | None]:
    """Return `codes` with those that have a month moved `month_count` months later."""

    def shift_code(code: TermCode | None) -> TermCode | None:
        if code is None or code.month is None:
            return code
        year, month = divmod(12 * code.year + code.month - 1 + month_count, 12)
        return TermCode(year, month=month + 1)

    return [shift_code(code) for code in codes]


def compute_earliest_terms(
    group_indices: np.ndarray | pd.Series, terms: np.ndarray | pd.Series, group_count: int
) -> np.ndarray:
    """Return the minimum of `terms` for each of `group_count` groups, or `NEVER` for an empty group."""
    earliest_terms = np.full(group_count, NEVER)
    np.minimum.at(earliest_terms, np.asarray(group_indices), np.asarray(terms, dtype=earliest_terms.dtype))
    return earliest_terms


def compute_latest_terms(
    group_indices: np.ndarray | pd.Series, terms: np.ndarray | pd.Series, group_count: int
) -> np.ndarray:
    """Return the maximum of `terms` for each of `group_count` groups, or `-NEVER` for an empty group."""
    return -compute_earliest_terms(group_indices, -np.asarray(terms), group_count)
