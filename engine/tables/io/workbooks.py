"""Reading one sheet of an xlsx, xls or ods workbook into a `CellGrid`."""

import datetime
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import xlrd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from engine.messages import InputError, build_message
from engine.tables.io.base import (
    MAX_SHEET_CELL_COUNT,
    MAX_WORKBOOK_BYTES,
    MEGABYTE,
    CellGrid,
    FileLayout,
    build_text_column,
    check_table_shape,
)

_FORMAT_SAMPLE_ROW_COUNT = 2000  # the number of leading rows whose cell formats are inspected
_FORMAT_LITERAL_PATTERN = re.compile(r'"[^"]*"|\\.')  # a quoted or escaped % does not scale the value
_ODS_TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE_ATTRIBUTE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"

_THOUSANDS_LIKE_PATTERN = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_MULTI_LETTER_COLUMN_PATTERN = re.compile(rb'<(?:\w+:)?c r="([A-Z]{2,3})\d+"[^>/]*>')
_ROW_NUMBER_PATTERN = re.compile(rb'<(?:\w+:)?c r="[A-Z]+(\d+)"[^>/]*>')
_MAX_COVER_SHEET_ROW_COUNT = 200  # a sheet up to this length may be a cover, notes or a list of the columns

type CellFormats = Iterator[tuple[int, str]]  # (column index, number format) of each numeric cell


def read_workbook(content: bytes, requested_sheet: str | None) -> CellGrid:
    """Read `requested_sheet`, or the likely data sheet if it is None, as a grid of text.

    Raise `InputError` if the workbook is damaged, encrypted, empty or too large, or has no such sheet.
    """
    supports_merged_cells = not _is_opendocument(content)
    try:
        if content.startswith(b"PK"):
            _check_workbook_archive(content)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            sheet_names = _list_sheet_names(workbook)
            sheet = _choose_sheet(
                partial(workbook.get_sheet_by_name, load_merged_cells=supports_merged_cells),
                sheet_names,
                requested_sheet,
            )
            check_table_shape(sheet.total_height + 1, sheet.width, MAX_SHEET_CELL_COUNT)
            rows = sheet.to_python()
    except PasswordError as error:
        raise InputError("tables.password") from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise InputError("tables.damaged") from error
    if not rows or sheet.start is None:
        raise InputError("tables.empty", sheets=sheet_names)
    notices = []
    try:
        _scale_percent_columns(rows, sheet.start[1], content, sheet.name)
    except Exception:  # exports have malformed styles, for which each library raises different exceptions
        notices.append(build_message("tables.formats_unread"))
    if supports_merged_cells:
        _fill_merged_cells(rows, sheet)
    columns = {
        column_index: build_text_column(
            pa.array([cell if type(cell) is str else _format_workbook_cell(cell) for cell in cells], pa.string())
        )
        for column_index, cells in enumerate(zip(*rows, strict=True))
    }
    frame = pd.DataFrame(columns, index=np.arange(len(rows)) + sheet.start[0] + 1)
    layout = FileLayout("workbook", sheets=sheet_names, sheet=sheet.name)
    return CellGrid(frame, np.full(len(rows), len(columns)), np.zeros(len(rows), int), layout, notices)


def _check_workbook_archive(content: bytes) -> None:
    """Raise `InputError` if the zip archive is too large when unpacked, is encrypted, or is not a workbook."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_WORKBOOK_BYTES:
            raise InputError("tables.workbook_too_large", megabytes=MAX_WORKBOOK_BYTES // MEGABYTE)
        if any(member.flag_bits & 1 for member in members):
            raise InputError("tables.password")
        if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
            raise InputError("tables.not_a_table")
        for member in members:
            if member.filename.startswith("xl/worksheets/"):
                _check_sheet_extent(archive, member)


def _check_sheet_extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    """Raise `InputError` if the cell references in the sheet's XML exceed the size limits.

    calamine loads a sheet as a dense rectangle, so one distant cell could allocate gigabytes.
    """
    row_count = column_count = 1
    with archive.open(member) as sheet:
        while block := sheet.read(4 * MEGABYTE):
            for letters in set(_MULTI_LETTER_COLUMN_PATTERN.findall(block)):
                column_count = max(
                    column_count, sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
                )
            if column_count > 1:
                row_count = max([row_count, *map(int, _ROW_NUMBER_PATTERN.findall(block)[-1:])])
                check_table_shape(row_count, column_count, MAX_SHEET_CELL_COUNT)


def _list_sheet_names(workbook: CalamineWorkbook) -> list[str]:
    """Return the names of the worksheets, with the visible ones first."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    return [sheet.name for sheet in sorted(sheets, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)]


def _choose_sheet(
    load_sheet: Callable[[str], CalamineSheet], sheet_names: list[str], requested_sheet: str | None
) -> CalamineSheet:
    """Return `requested_sheet`, or else the first sheet at least a quarter as large as the largest one loaded.

    Loading stops at the first sheet that is too long to be a cover sheet.
    """
    if requested_sheet is not None:
        if requested_sheet not in sheet_names:
            raise InputError("tables.no_such_sheet", sheet=requested_sheet, sheets=sheet_names)
        return load_sheet(requested_sheet)
    sheets = []
    for name in sheet_names:
        sheets.append(load_sheet(name))
        if sheets[-1].height > _MAX_COVER_SHEET_ROW_COUNT and sheets[-1].width > 1:
            break
    if not sheets:
        raise InputError("tables.empty")
    sizes = [sheet.height * max(sheet.width - 1, 0.1) for sheet in sheets]
    return next(sheet for sheet, size in zip(sheets, sizes, strict=True) if size >= max(sizes) / 4)


def _fill_merged_cells(rows: list[list[Any]], sheet: CalamineSheet) -> None:
    """Copy the value of each vertically merged cell, such as a campus, to all of its `rows`, in place."""
    row_offset, column_offset = sheet.start or (0, 0)
    for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges:
        if (
            first_column == last_column
            and 0 <= first_row - row_offset < len(rows)
            and 0 <= first_column - column_offset < len(rows[0])
        ):
            for row in rows[first_row - row_offset + 1 : last_row - row_offset + 1]:
                row[first_column - column_offset] = rows[first_row - row_offset][first_column - column_offset]


def _format_workbook_cell(cell: Any) -> str:
    """Return a typed cell as text that the number and date parsers read unambiguously."""
    if isinstance(cell, float):
        text = f"{cell:.0f}" if cell.is_integer() else repr(cell)
        # A trailing zero stops the number parser from reading a stored 1.234 as 1234.
        return text + "0" if _THOUSANDS_LIKE_PATTERN.fullmatch(text) else text
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return str(cell)


def _is_opendocument(content: bytes) -> bool:
    return b"opendocument" in content[:200]


def _scale_percent_columns(rows: list[list[Any]], first_column_index: int, content: bytes, sheet_name: str) -> None:
    """Multiply the numbers of percent-formatted columns by 100, in place, to give the displayed values.

    A workbook stores 85% as 0.85. calamine does not expose cell formats, so they are read with a second parser.
    `first_column_index` is the sheet column at which `rows` start.
    """
    candidate_indices = [
        column_index
        for column_index, cells in enumerate(zip(*rows[:_FORMAT_SAMPLE_ROW_COUNT], strict=True))
        if _is_percent_column_candidate(cells)
    ]
    if not candidate_indices:
        return
    if _is_opendocument(content):
        iter_formats = _iter_ods_formats
    else:
        iter_formats = _iter_xlsx_formats if content.startswith(b"PK") else _iter_xls_formats
    percent_votes: Counter[int] = Counter()
    for (sheet_column_index, number_format), count in Counter(iter_formats(content, sheet_name)).items():
        is_percent = "%" in _FORMAT_LITERAL_PATTERN.sub("", number_format)
        percent_votes[sheet_column_index - first_column_index] += count if is_percent else -count
    for column_index in candidate_indices:
        for row in rows if percent_votes[column_index] > 0 else []:
            if type(row[column_index]) in (int, float):
                row[column_index] = round(100.0 * row[column_index], 10)


def _is_percent_column_candidate(cells: tuple[Any, ...]) -> bool:
    """Return True if over 25% of the numeric `cells` have an absolute value of at most 1.

    A workbook with no candidate is not parsed again for its cell formats.
    """
    magnitudes = [abs(cell) for cell in cells if type(cell) in (int, float)]
    return sum(magnitude <= 1 for magnitude in magnitudes) > len(magnitudes) / 4


def _iter_xlsx_formats(content: bytes, sheet_name: str) -> CellFormats:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    if not re.search(rb'%|numFmtId="(9|10)"', styles):
        return
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns about features that saving would lose
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        sheet = workbook[sheet_name]
        sheet.reset_dimensions()  # exports often declare wrong dimensions
        for row in sheet.iter_rows(max_row=_FORMAT_SAMPLE_ROW_COUNT):
            yield from ((cell.column - 1, cell.number_format) for cell in row if type(cell.value) in (int, float))


def _iter_xls_formats(content: bytes, sheet_name: str) -> CellFormats:
    workbook = xlrd.open_workbook(file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO())
    for row in islice(workbook.sheet_by_name(sheet_name).get_rows(), _FORMAT_SAMPLE_ROW_COUNT):
        for column_index, cell in enumerate(row):
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                yield column_index, workbook.format_map[workbook.xf_list[cell.xf_index].format_key].format_str or ""


def _iter_ods_formats(content: bytes, sheet_name: str) -> CellFormats:
    for row in islice(_iter_ods_rows(content, sheet_name), _FORMAT_SAMPLE_ROW_COUNT):
        column_index = 0
        for cell in row:
            repeat_count = int(cell.get(f"{_ODS_TABLE_NAMESPACE}number-columns-repeated", 1))
            if (value_type := cell.get(_ODS_VALUE_TYPE_ATTRIBUTE)) in ("float", "percentage"):
                yield from (
                    (column_index + offset, "%" * (value_type == "percentage")) for offset in range(repeat_count)
                )
            column_index += repeat_count


def _iter_ods_rows(content: bytes, sheet_name: str) -> Iterator[ElementTree.Element]:
    current_sheet_name = None
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for event, element in ElementTree.iterparse(archive.open("content.xml"), ["start", "end"]):
            if event == "start" and element.tag == f"{_ODS_TABLE_NAMESPACE}table":
                current_sheet_name = element.get(f"{_ODS_TABLE_NAMESPACE}name")
            elif event == "end" and element.tag == f"{_ODS_TABLE_NAMESPACE}table-row":
                if current_sheet_name == sheet_name:
                    yield element
                element.clear()
