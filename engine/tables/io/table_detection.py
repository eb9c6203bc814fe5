"""Extraction of the table from a grid: named columns and data rows, with a notice of everything that is skipped."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.messages import InputError, Message, build_message
from engine.tables.inference.distinct_values import MAX_EXAMPLE_COUNT, DistinctValues
from engine.tables.io.base import CellGrid, FileLayout, ReadOptions, check_table_shape
from engine.tables.io.header_detection import (
    RowSample,
    build_column_names,
    find_header_line,
    has_units_row,
    is_numeric_text,
    merge_header_rows,
)
from engine.tables.io.non_data_rows import (
    count_filled_cells,
    count_footer_rows,
    find_decoration_rows,
    find_remark_rows,
    find_total_rows,
)


@dataclass(frozen=True)
class RawTable:
    """A table before type conversion. `frame` has categorical text columns, and is indexed by line number."""

    frame: pd.DataFrame
    layout: FileLayout
    notices: list[Message]


def extract_table(grid: CellGrid, options: ReadOptions) -> RawTable:
    """Find the header and the data rows of `grid`, and return them as a table with unique column names.

    Raise `InputError` if there is no header or no data row, if a row has extra cells, or if a size limit is exceeded.
    """
    rows = grid.frame[(count_filled_cells(grid.frame) > 0) | (grid.overflow_widths > 0)]
    if rows.empty:
        raise InputError("tables.empty")
    header_line = find_header_line(RowSample.from_frame(rows)) if options.header_line is None else options.header_line
    if header_line and header_line not in rows.index:
        raise InputError("tables.empty_header_line", line=header_line)
    header = rows.loc[header_line].dropna().to_dict() if header_line else {}

    notices = grid.notices + _build_line_notices("tables.title_skipped", rows.index[rows.index < header_line])
    if len(grid.layout.sheets) > 1 and options.sheet is None:
        notices.append(build_message("tables.sheet_chosen", sheet=grid.layout.sheet, sheets=grid.layout.sheets))
    empty_lines = grid.frame.index.difference(rows.index)
    notices += _build_line_notices(
        "tables.empty_rows_skipped", empty_lines[(empty_lines > header_line) & (empty_lines < rows.index[-1])]
    )
    body, header = _select_data_rows(rows[rows.index > header_line], header, notices)
    check_table_shape(*body.shape)
    if header:
        notices += _check_row_widths(grid, body, header, header_line)

    column_indices = [
        column_index for column_index in body if column_index in header or body[column_index].notna().any()
    ]
    if empty_column_count := sum(column_index not in column_indices for column_index in range(max(column_indices))):
        notices.append(build_message("tables.empty_columns_skipped", count=empty_column_count))
    names, rename_notices = build_column_names(
        {column_index: header.get(column_index) for column_index in column_indices}
    )
    frame = pd.DataFrame(
        {
            name: _drop_unused_categories(body[column_index])
            for name, column_index in zip(names, column_indices, strict=True)
        },
        body.index,
    )
    return RawTable(
        frame, replace(grid.layout, header_line=header_line), notices + (rename_notices if header_line else [])
    )


def _build_line_notices(code: str, lines: pd.Index) -> list[Message]:
    """Return one notice with the count and the first few of `lines`, or an empty list if there are none."""
    return [build_message(code, count=len(lines), lines=lines[:MAX_EXAMPLE_COUNT].tolist())] if len(lines) else []


def _select_data_rows(
    body: pd.DataFrame, header: dict[int, str], notices: list[Message]
) -> tuple[pd.DataFrame, dict[int, str]]:
    """Return the data rows of `body`, and `header` merged with any second header row.

    Append the skipped lines to `notices`. Raise `InputError` if no row remains.
    """

    def drop_rows(code: str, drop_mask: np.ndarray) -> pd.DataFrame:
        notices.extend(_build_line_notices(code, body.index[drop_mask]))
        if drop_mask.all():
            raise InputError("tables.no_rows")
        return body[~drop_mask] if drop_mask.any() else body

    body = drop_rows("tables.decoration_skipped", find_decoration_rows(body, header))
    if header and has_units_row(RowSample.from_frame(body)):
        header = merge_header_rows(header, body.iloc[0].dropna().to_dict())
        body = drop_rows("tables.units_skipped", np.arange(len(body)) == 0)
    body = drop_rows("tables.footer_skipped", np.arange(len(body))[::-1] < count_footer_rows(body))
    body = drop_rows("tables.totals_skipped", find_total_rows(body))
    body = drop_rows("tables.remarks_skipped", find_remark_rows(body))
    return drop_rows("tables.footer_skipped", np.arange(len(body))[::-1] < count_footer_rows(body)), header


def _check_row_widths(grid: CellGrid, body: pd.DataFrame, header: dict[int, str], header_line: int) -> list[Message]:
    """Return a notice of any rows that are shorter than the header.

    Raise `InputError` for rows with more cells than the header, whose values would be in the wrong columns.
    """
    row_indices = grid.frame.index.get_indexer(body.index)
    row_widths, last_column_index = grid.row_widths[row_indices], max(header)
    header_width = int(grid.row_widths[grid.frame.index.get_loc(header_line)])
    has_extra_cells = (
        (grid.overflow_widths[row_indices] > 0)
        | (count_filled_cells(body.iloc[:, header_width:]) > 0)
        | _find_shifted_rows(body, last_column_index)
    )
    is_wider = row_widths > max(header_width, np.median(row_widths))
    if body[last_column_index][~is_wider].isna().any():
        # If the last column has missing values, an extra empty cell may be that column's, shifted to the right.
        has_extra_cells |= is_wider
    if has_extra_cells.any():
        lines = body.index[has_extra_cells]
        raise InputError("tables.extra_cells", line=int(lines[0]), count=len(lines), columns=last_column_index + 1)
    return _build_line_notices("tables.short_rows", body.index[row_widths <= last_column_index])


def _find_shifted_rows(body: pd.DataFrame, last_column_index: int) -> np.ndarray:
    """Return a mask of the rows of a padded file whose last value is in an unnamed, almost empty column."""
    is_shifted = np.zeros(len(body), bool)
    if last_column_index + 1 not in body:
        return is_shifted
    has_overflow = body[last_column_index + 1].notna().to_numpy()
    if has_overflow.sum() <= max(1, len(body) / 10):
        last_column_values = set(body[last_column_index][~has_overflow].dropna().unique())
        is_numeric_column = bool(last_column_values) and all(map(is_numeric_text, last_column_values))
        is_shifted[has_overflow] = [
            text in last_column_values or (is_numeric_column and is_numeric_text(text))
            for text in body[last_column_index + 1][has_overflow]
        ]
    return is_shifted


def _drop_unused_categories(column: pd.Series) -> pd.Categorical:
    distinct = DistinctValues.from_column(column)
    return pd.Categorical.from_codes(distinct.codes, pd.Index(distinct.texts), validate=False)
