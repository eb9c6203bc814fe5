"""Detection of the header among the first rows of a grid, and naming of the columns."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.messages import InputError, Message, build_message
from engine.tables.inference.header_words import is_identifier_header
from engine.tables.inference.text import is_missing_marker, make_unique_name

_SAMPLE_ROW_COUNT = 120
_MAX_TITLE_ROW_COUNT = 40
_MAX_COLUMN_NAME_LENGTH = 200
_NUMERIC_TEXT_PATTERN = re.compile(r"[-+$]?\d[\d.,:/ %-]*([eE][-+]?\d+)?")
_UNIT_LABEL_PATTERN = re.compile(r"[-–—]+|[$€£₡%#°]\S?|[(\[].*[)\]]")


@dataclass(frozen=True)
class RowSample:
    """The first non-empty rows of a grid. Each of `rows` maps a column index to the text of a filled cell."""

    line_numbers: list[int]
    rows: list[dict[int, str]]

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> RowSample:
        head = frame.iloc[:_SAMPLE_ROW_COUNT]
        columns = [np.asarray(column.array).tolist() for _, column in head.items()]
        rows = [
            {column_index: cell for column_index, cell in zip(head, cells, strict=True) if isinstance(cell, str)}
            for cells in zip(*columns, strict=True)
        ]
        return cls(head.index.tolist(), rows)

    def list_cells_below(self, row_index: int, column_index: int) -> list[str]:
        """Return the filled cells of a column below `row_index`, skipping rows that duplicate that row."""
        return [
            cells[column_index]
            for cells in self.rows[row_index + 1 :]
            if column_index in cells and cells != self.rows[row_index]
        ]

    def list_cells_above_numbers(self, row_index: int) -> list[str]:
        """Return the cells of row `row_index` in the columns where over 70% of the cells below are numeric."""
        return [
            text
            for column_index, text in self.rows[row_index].items()
            if (cells_below := self.list_cells_below(row_index, column_index))
            and sum(map(is_numeric_text, cells_below)) > 0.7 * len(cells_below)
        ]

    def has_value_repeated_below(self, row_index: int) -> bool:
        """Return True if a cell of row `row_index` occurs again lower in its column."""
        return any(
            text in self.list_cells_below(row_index, column_index)
            for column_index, text in self.rows[row_index].items()
        )

    def is_header_like(self, row_index: int) -> bool:
        """Return True if row `row_index` has words above columns of numbers or of a few repeated values."""
        cells = self.rows[row_index]
        if sum(map(is_numeric_text, cells.values())) > len(cells) / 2 or self.has_value_repeated_below(row_index):
            return False
        if cells_above_numbers := self.list_cells_above_numbers(row_index):
            return (
                sum(not is_numeric_text(text) and not is_missing_marker(text) for text in cells_above_numbers)
                > len(cells_above_numbers) / 2
            )
        return any(
            len(set(cells_below := self.list_cells_below(row_index, column_index))) < len(cells_below) / 3
            for column_index in cells
        )


def is_numeric_text(text: str) -> bool:
    """Return True if `text` is a number or a date in digits, which is common in data and rare in headers."""
    return _NUMERIC_TEXT_PATTERN.fullmatch(text) is not None


def find_header_line(sample: RowSample) -> int:
    """Return the line number of the header. Raise `InputError` if the best candidate is a data row.

    The header is the first row that fills over half of the table's width, unless a later header-like row has more
    names, or has as many and follows a preamble.
    """
    width_counts = Counter(len(cells) for cells in sample.rows[len(sample.rows) // 2 :])
    table_width = max(width_counts, key=lambda row_width: (width_counts[row_width] * row_width, row_width))
    header_index = next(row_index for row_index, cells in enumerate(sample.rows) if len(cells) > table_width / 2)
    for row_index in range(header_index + 1, min(len(sample.rows) - 1, _MAX_TITLE_ROW_COUNT)):
        extra_name_count = len(set(sample.rows[row_index].values())) - len(set(sample.rows[header_index].values()))
        is_new = not any(
            sample.rows[row_index].items() & earlier_row.items()
            for earlier_row in sample.rows[header_index + 1 : row_index]
        )
        if (
            extra_name_count >= 0
            and is_new
            and sample.is_header_like(row_index)
            and (extra_name_count > 0 or _is_preamble(sample, header_index, row_index))
        ):
            header_index = row_index
        elif len(sample.rows[row_index]) > max(table_width / 2, 4) and sample.has_value_repeated_below(row_index):
            break
    if _is_data_row(sample, header_index):
        raise InputError("tables.no_header", line=sample.line_numbers[header_index])
    return sample.line_numbers[header_index]


def _is_data_row(sample: RowSample, row_index: int) -> bool:
    """Return True if row `row_index` resembles the rows below it more than a header."""
    cells, cells_above_numbers = sample.rows[row_index], sample.list_cells_above_numbers(row_index)
    cells_above_digits = [
        text
        for column_index, text in cells.items()
        if (cells_below := sample.list_cells_below(row_index, column_index)) and all(map(_has_digit, cells_below))
    ]
    names = [text for text in cells_above_digits if not _has_digit(text) and not is_missing_marker(text)]
    # Such names mark a header, even if its other cells are course numbers or words, like "beca", that recur below.
    if names and (names == cells_above_digits or any(map(is_identifier_header, names))):
        return False
    repeated_count = sum(text in sample.list_cells_below(row_index, index) for index, text in cells.items())
    if repeated_count > max(1, len(cells) / 2):
        return True
    if not cells_above_numbers or not all(map(is_numeric_text, cells_above_numbers)):
        return False
    has_identifier_header = any(text.isalpha() and is_identifier_header(text) for text in cells.values())
    return sample.has_value_repeated_below(row_index) or not (
        has_identifier_header or _can_be_column_headers(cells_above_numbers)
    )


def _can_be_column_headers(texts: list[str]) -> bool:
    """Return True if all `texts` are years, terms or numbers of up to two digits, which can be headers."""
    return all(re.match(r"(19|20)\d\d(\D|\d?\d?$)|\d\d?$", text) for text in texts)


def _is_preamble(sample: RowSample, header_index: int, next_header_index: int) -> bool:
    """Return True if the row at `header_index` holds export metadata, such as "Date: ...".

    Such a row can be as wide as a narrow table, so its width does not distinguish it from the header.
    """
    has_label = any(text.endswith(":") for text in sample.rows[header_index].values())
    numeric_cell_count = sum(map(is_numeric_text, sample.rows[header_index].values()))
    return (
        has_label
        or numeric_cell_count > len(sample.list_cells_above_numbers(header_index))
        or sample.line_numbers[next_header_index] - sample.line_numbers[next_header_index - 1] > 1
    )


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def has_units_row(sample: RowSample) -> bool:
    """Return True if the first row of `sample`, which starts below the header, holds units or subheaders."""
    if len(sample.rows) < 4 or any(map(is_numeric_text, sample.rows[0].values())):
        return False
    cells_above_numbers = sample.list_cells_above_numbers(0)
    unit_flags = (
        _UNIT_LABEL_PATTERN.fullmatch(text) or (text in cells_above_numbers and not is_missing_marker(text))
        for text in sample.rows[0].values()
    )
    # A student absent from every exam also has words in numeric columns, but repeats one word or has an identifier.
    is_student_row = (len(set(cells_above_numbers)) == 1 and len(sample.rows[0]) > len(cells_above_numbers)) or any(
        _has_digit(text)
        and all(map(_has_digit, sample.list_cells_below(0, column_index)))
        and text not in cells_above_numbers
        for column_index, text in sample.rows[0].items()
    )
    return all(unit_flags) or (sample.is_header_like(0) and len(cells_above_numbers) > 1 and not is_student_row)


def merge_header_rows(header: dict[int, str], second_row: dict[int, str]) -> dict[int, str]:
    """Join each name in `second_row` to the name in `header` that spans its column, such as a term's name.

    Return `header` unchanged if it has a name for every column that `second_row` fills.
    """
    if set(second_row) <= set(header):
        return header
    spanning_names = {
        column_index: header.get(
            max((header_index for header_index in header if header_index <= column_index), default=column_index), ""
        )
        for column_index in second_row
    }
    return header | {
        column_index: f"{spanning_names[column_index]} {text}".strip() for column_index, text in second_row.items()
    }


def build_column_names(headers: dict[int, str | None]) -> tuple[list[str], list[Message]]:
    """Return unique names for `headers`, which is keyed by column index, and a notice for each generated name."""
    header_texts = {
        column_index: " ".join(text.split())[:_MAX_COLUMN_NAME_LENGTH] for column_index, text in headers.items() if text
    }
    reserved_names, assigned_names = set(header_texts.values()), set()
    names, notices = [], []
    for column_index in headers:
        name = header_texts.get(column_index)
        if name is None:
            name = make_unique_name(f"#{column_index + 1}", reserved_names)
            notices.append(build_message("tables.unnamed_column", name=name))
        elif name in assigned_names:
            name = make_unique_name(name, reserved_names)
            notices.append(build_message("tables.repeated_header", header=header_texts[column_index], name=name))
        reserved_names.add(name)
        assigned_names.add(name)
        names.append(name)
    return names, notices
