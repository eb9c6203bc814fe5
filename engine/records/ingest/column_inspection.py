"""Test whether the values of a column are plausible for a role."""

import numpy as np
import pandas as pd

from engine.records.calendar import parse_term_cells, parse_year_part
from engine.records.ingest.headers import score_header
from engine.records.ingest.value_meanings import is_letter_scale
from engine.records.sources import ExportSource
from engine.tables import parse_dates, parse_numbers


class ColumnInspector:
    """Tests on the values of one file's columns, used to confirm or reject a candidate for a role."""

    def __init__(self, source: ExportSource) -> None:
        self.source, self.frame = source, source.frame

    def get_categories(self, header: str) -> pd.Index:
        return self.frame[header].cat.categories

    def count_distinct(self, *headers: str) -> int:
        """Return the number of distinct combinations of values in the columns `headers`."""
        return len(self.frame[list(dict.fromkeys(headers))].drop_duplicates())

    def has_numbers(self, header: str) -> bool:
        return parse_numbers(self.frame[header]).values.count() >= 0.5 * self.frame[header].count()

    def has_dates(self, header: str) -> bool:
        values = pd.Series(self.get_categories(header)[:200])
        parse_result = parse_dates(values, day_first=True)
        return parse_result.values.notna().mean() > 0.3 or values.str.fullmatch(r"(19|20)\d\d").mean() > 0.8

    def has_plan_levels(self, header: str) -> bool:
        """Return True unless every value has three consecutive digits, as calendar years and term codes do."""
        return not self.get_categories(header).str.contains(r"\d{3}").all()

    def has_year_parts(self, header: str) -> bool:
        """Return True if over 95% of the cells are among six values that name a term of the year, such as "II"."""
        top_frequencies = self.frame[header].value_counts(normalize=True).head(6)
        return sum(frequency for value, frequency in top_frequencies.items() if parse_year_part(value)) > 0.95

    def is_measurement(self, header: str) -> bool:
        """Return True if the header or the values (decimals or dates) show that the column is not an identifier."""
        has_measurement_header = any(
            score_header(header, role) for role in ("grade", "term", "birth_date", "credits", "course_name")
        )
        return (
            has_measurement_header
            or self.get_categories(header).str.fullmatch(r"-?\d+[.,]\d+|\d{4}-\d\d-\d\d.*").mean() > 0.3
        )

    def infer_term_format(self, header: str) -> str | None:
        """Return the column's most frequent term format: "code" (such as 2015-1), "date", "year" or None."""
        cells = self.frame[header].dropna()
        cells = cells.iloc[:: max(1, len(cells) // 300)].cat.remove_unused_categories()
        codes = parse_term_cells(cells, self.source.options.day_first, strict=False)
        formats = ["" if not code else "date" if code.month else "code" if code.part else "year" for code in codes]
        format_frequencies = pd.Series(np.array(formats)[cells.cat.codes]).value_counts(normalize=True)
        return (
            format_frequencies.drop("").idxmax()
            if 0 < format_frequencies.get("", 0) < 0.5
            else format_frequencies.idxmax() or None
        )

    def has_grades(self, header: str, key_header_lists: list[list[str]]) -> bool:
        """Return True if the column holds letter grades or many distinct numbers in the range of grades.

        It must also vary within each key in `key_header_lists`, unlike a property of the student or the course.
        """
        values = self.get_categories(header)
        numbers = parse_numbers(pd.Series(values)).values if len(values) < 1002 else pd.Series()
        has_letter_grades = values.str.fullmatch("[A-F][+-]").any() and is_letter_scale(values.tolist())
        if not has_letter_grades and (
            numbers.count() <= 8 or numbers.count() < 0.7 * len(values) or numbers.median() > 100
        ):
            return False
        return all(key_header_lists) and all(
            self.count_distinct(*key_headers, header) > 2 * self.count_distinct(*key_headers)
            for key_headers in key_header_lists
        )

    def has_course_cardinality(self, header: str, student_headers: list[str]) -> bool:
        """Return True if the column varies among a student's rows as a course code does.

        "Curso" is the programme in Portuguese and the year of study in Spain; neither changes from row to row.
        """
        if not student_headers or (
            len(self.get_categories(header)) <= 7 and self.get_categories(header).str.fullmatch(r"\d\D?").all()
        ):
            return not student_headers
        return self.count_distinct(*student_headers, header) >= min(
            1.5 * self.count_distinct(*student_headers), 0.9 * len(self.frame)
        )

    def is_varying_within_student(self, header: str, student_headers: list[str]) -> bool:
        """Return True if the column changes within some student, or if the file is too small to tell.

        A status that is constant for each student describes the student, not a course result.
        """
        return (
            not student_headers
            or len(self.frame) < 50
            or self.count_distinct(*student_headers, header) > self.count_distinct(*student_headers)
        )
