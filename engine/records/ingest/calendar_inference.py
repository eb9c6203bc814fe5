"""Infer the terms of a year, their order and which are regular, from the enrolments in each term."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from engine.messages import InputError
from engine.records.calendar import SEASON_START_MONTHS, TermCode, parse_year_part
from engine.records.mapping import YearPart

# The minimum student count of a regular term, as a fraction of that of the largest term of the year.
MIN_REGULAR_TERM_SIZE_RATIO = 0.55
MIN_REGULAR_SUMMER_SIZE_RATIO = 0.8

MAX_TERM_STARTS_PER_YEAR = 6

type StudentsByTerm = dict[tuple[int, str], np.ndarray]


def propose_year_parts(student_cells: pd.Series, term_cells: pd.Series, codes: list[TermCode | None]) -> list[YearPart]:
    """Return the terms of a year in chronological order. `codes` has one item per category of `term_cells`.

    If the terms are dates spread over the whole year, return two regular half-years.
    """
    valid_codes = [code for code in codes if code]
    date_codes = [code for code in valid_codes if code.month]
    start_month_by_part: dict[str, int] = {}
    if len(date_codes) > len(valid_codes) / 2:
        start_months = _infer_start_months(date_codes)
        if not start_months:
            return [YearPart("1", True), YearPart("2", True)]
        start_month_by_part = {str(part_number): month for part_number, month in enumerate(start_months, 1)}
        codes = [_convert_month_to_part(code, start_months) for code in codes]
    students_by_term = _group_students_by_term(student_cells, term_cells, codes)
    part_order = _infer_part_order(_list_plausible_parts(students_by_term), students_by_term)
    part_sizes = _estimate_part_sizes(part_order, students_by_term)
    min_size_ratios = {
        part_name: MIN_REGULAR_SUMMER_SIZE_RATIO if part_name in ("SU", "0") else MIN_REGULAR_TERM_SIZE_RATIO
        for part_name in part_order
    }
    parts = [
        YearPart(
            part_name,
            part_sizes[part_name] >= min_size_ratios[part_name] * max(part_sizes.values()),
            start_month_by_part.get(part_name),
        )
        for part_name in part_order
    ]
    return _assign_months_from_names(parts)


def mark_regular_parts(parts: list[YearPart], regular_names: list[str]) -> list[YearPart]:
    """Return `parts` with exactly those in `regular_names` marked as regular.

    A numbered term that a short export lacks is added. Raise `InputError` if no name is in `parts`, or if a name is
    missing and not all terms are numbered.
    """
    requested_names = [parse_year_part(name) or name for name in regular_names]
    existing_names = [part.name for part in parts]
    missing_names = [name for name in requested_names if name not in existing_names]
    if missing_names and (
        missing_names == requested_names or not all(name.isdigit() for name in existing_names + missing_names)
    ):
        raise InputError("records.unknown_regular_terms", given=missing_names, found=existing_names)
    parts = merge_year_parts(parts, [YearPart(name, True) for name in missing_names])
    return [replace(part, is_regular=part.name in requested_names) for part in parts]


def merge_year_parts(parts: list[YearPart], detected_parts: list[YearPart]) -> list[YearPart]:
    """Return `parts` with the `detected_parts` that it lacks inserted in order.

    If `parts` has start months, return it unchanged.
    """
    existing_names = {part.name for part in parts}
    new_parts = [part for part in detected_parts if part.name not in existing_names]
    if not new_parts or any(part.start_month for part in parts):
        return parts
    if all(part.name.isdigit() for part in parts + new_parts):
        return sorted(parts + new_parts, key=lambda part: int(part.name))
    detected_order = [part.name for part in detected_parts]
    return sorted(
        parts + new_parts,
        key=lambda part: detected_order.index(part.name) if part.name in detected_order else len(detected_order),
    )


def _infer_start_months(date_codes: list[TermCode]) -> list[int]:
    """Return the months in which terms start, or an empty list if the dates span the year, as exam dates do."""
    years_by_month = defaultdict(set)
    for code in date_codes:
        years_by_month[code.month or 1].add(code.year)
    months = sorted(years_by_month)
    # Adjacent months that never occur in the same year are one term, such as late August and early September.
    start_months = [
        month
        for month in months
        if month - 1 not in years_by_month or years_by_month[month] & years_by_month[month - 1]
    ]
    dates_per_year = len(date_codes) / len({code.year for code in date_codes})
    if len(start_months) > MAX_TERM_STARTS_PER_YEAR or dates_per_year > 2 * MAX_TERM_STARTS_PER_YEAR:
        return []
    return start_months


def _convert_month_to_part(code: TermCode | None, start_months: list[int]) -> TermCode | None:
    if code is None or code.month is None:
        return None
    return TermCode(code.year, str(sum(start_month <= code.month for start_month in start_months)))


def _group_students_by_term(
    student_cells: pd.Series, term_cells: pd.Series, codes: list[TermCode | None]
) -> StudentsByTerm:
    """Return the category codes of the students enrolled in each (year, part name)."""
    has_parts = any(code and code.part for code in codes)
    students_by_term: StudentsByTerm = {}
    for category_index, term_students in student_cells.cat.codes.groupby(term_cells.cat.codes.to_numpy()):
        code = codes[category_index] if category_index >= 0 else None
        if code and not code.month and (code.part or not has_parts):
            term_key = (code.year, code.part or "1")
            students_by_term[term_key] = np.union1d(students_by_term.get(term_key, []), term_students.unique())
    return students_by_term


def _list_plausible_parts(students_by_term: StudentsByTerm) -> list[str]:
    """Return the part names in their default order, without typing errors such as an isolated "2015-9"."""
    part_sizes: dict[str, int] = defaultdict(int)
    for (_, name), term_students in students_by_term.items():
        part_sizes[name] += len(term_students)
    max_part_number = max((int(name) for name, size in part_sizes.items() if name.isdigit() and size > 2), default=99)
    part_names = [
        name for name, size in part_sizes.items() if size > 2 or not name.isdigit() or int(name) <= max_part_number + 2
    ]
    return sorted(
        part_names,
        key=lambda name: (0, int(name), "") if name.isdigit() else (1, SEASON_START_MONTHS.get(name, 0), name),
    )


def _infer_part_order(part_names: list[str], students_by_term: StudentsByTerm) -> list[str]:
    """Return the order of `part_names` that maximizes the students shared by consecutive terms.

    The default order of seasons does not hold in the southern hemisphere or within an academic year.
    """
    seasons = [name for name in part_names if name in SEASON_START_MONTHS]
    if not seasons or len(part_names) > 5:
        return part_names
    non_season_parts = [name for name in part_names if name not in seasons]
    candidate_orders = [
        list(order)
        for order in permutations(part_names)
        if [name for name in order if name in non_season_parts] == non_season_parts
    ]
    years = sorted({year for year, _ in students_by_term})
    part_sizes = _estimate_part_sizes(part_names, students_by_term)
    main_parts = [
        name
        for name in part_names
        if name != "SU" and part_sizes[name] >= MIN_REGULAR_TERM_SIZE_RATIO * max(part_sizes.values())
    ]

    @cache
    def count_shared_students(first_key: tuple[int, str], second_key: tuple[int, str]) -> int:
        return len(np.intersect1d(students_by_term[first_key], students_by_term[second_key], assume_unique=True))

    def score_continuity(order: list[str], short_part: str | None = None) -> int:
        """Sum the students shared by consecutive main terms or, given `short_part`, by it and its neighbours."""
        term_keys = [
            (year, name)
            for year in years
            for name in order
            if (year, name) in students_by_term and name in [*main_parts, short_part]
        ]
        return sum(
            count_shared_students(earlier_key, later_key)
            for earlier_key, later_key in pairwise(term_keys)
            if short_part in (None, earlier_key[1], later_key[1])
        )

    def score_order(order: list[str]) -> tuple[float, float]:
        # Keep the default order unless another scores over 1% higher.
        default_order_bonus = 1.01 if [name for name in order if name in main_parts] == main_parts else 1
        short_term_score = sum(score_continuity(order, name) for name in part_names if name not in main_parts)
        return default_order_bonus * score_continuity(order), short_term_score * (1.01 if order == part_names else 1)

    return max(candidate_orders, key=score_order)


def _estimate_part_sizes(part_order: list[str], students_by_term: StudentsByTerm) -> dict[str, float]:
    """Return the upper quartile of each part's yearly student count, which is robust to gaps and partial terms."""
    year_part_pairs = sorted((year, part_order.index(name)) for year, name in students_by_term if name in part_order)
    years = sorted({year for year, _ in year_part_pairs})
    return {
        name: float(
            np.quantile(
                [
                    len(students_by_term.get((year, name), ()))
                    for year in years
                    if year_part_pairs[0] <= (year, part_index) <= year_part_pairs[-1]
                ],
                0.75,
            )
        )
        for part_index, name in enumerate(part_order)
    }


def _assign_months_from_names(parts: list[YearPart]) -> list[YearPart]:
    """Set `start_month` if the part names are month numbers, as in "201503" and "201508"."""
    part_numbers = [int(part.name) for part in parts if part.is_regular and part.name.isdigit()]
    if (
        part_numbers
        and 6 < max(part_numbers) <= 12
        and all(part.name.isdigit() and 0 < int(part.name) <= 12 for part in parts)
    ):
        return [replace(part, start_month=int(part.name)) for part in parts]
    return parts
