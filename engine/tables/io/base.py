"""The size limits, options, intermediate types and cell cleaning that all file readers share."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.core import ColumnKind, Key
from engine.messages import InputError, Message
from engine.tables.inference.distinct_values import DistinctValues, match_pattern
from engine.tables.inference.numbers import DecimalMark

MEGABYTE = 1024 * 1024

# Input above these limits is rejected before it can exhaust the memory.
MAX_FILE_BYTES = 500 * MEGABYTE
MAX_DECOMPRESSED_BYTES = 700 * MEGABYTE  # gzipped text
MAX_WORKBOOK_BYTES = 1000 * MEGABYTE  # unpacked; a sheet's XML is several times the size of the same table as text
MAX_TABLE_ROW_COUNT = 10_000_000
MAX_TABLE_COLUMN_COUNT = 2_000
MAX_TABLE_CELL_COUNT = 300_000_000
MAX_SHEET_CELL_COUNT = 50_000_000
MAX_LOOKUP_ROW_COUNT = 100_000
MAX_LOOKUP_BYTES = 20 * MEGABYTE

SEPARATORS = ("\t", ";", ",", "|")

_INVISIBLE_CHARACTER_PATTERN = "\x1b\\[[0-9;]*m|[\\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u00ad\u200b\u200e\u200f\ufeff]"
# Text that needs no cleaning: Latin characters only, with no outer space and no leading ' or =.
_CLEAN_TEXT_PATTERN = "([!-&(-<>-~À-ɏ]([ -~À-ɏ]*[!-~À-ɏ])?)?"


@dataclass(frozen=True)
class ReadOptions:
    """The user's overrides for reading a file. An option that is None is detected.

    Parameters
    ----------
    sheet : str, optional
        The name of the workbook sheet.
    header_line : int, optional
        The line number of the header, from 1, or 0 if the file has no header.
    separator : str, optional
        The cell separator of a text file.
    decimal : {".", ","}, optional
        The decimal mark. A column whose cells clearly use the other mark keeps it.
    day_first : bool, optional
        Whether 03/04/1998 is 3 April. A column whose cells require one order keeps it.
    kinds : dict of str to ColumnKind, optional
        Kinds by column name, which override the inferred ones.
    unmerged : list of str, optional
        The category columns whose spelling variants are kept distinct.
    format : int
        The version of the stored format.
    """

    sheet: Annotated[str | None, Key("sheet")] = None
    header_line: Annotated[int | None, Key("header_line")] = None
    separator: Annotated[str | None, Key("separator")] = None
    decimal: Annotated[DecimalMark | None, Key("decimal")] = None
    day_first: Annotated[bool | None, Key("day_first")] = None
    kinds: Annotated[dict[str, ColumnKind], Key("kinds")] = field(default_factory=dict)
    unmerged: Annotated[list[str], Key("unmerged")] = field(default_factory=list)
    format: Annotated[int, Key("format")] = 1


DEFAULT_READ_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class FileLayout:
    """The settings with which a file was read. A field that does not apply to the file is None or empty."""

    container: Annotated[Literal["text", "workbook"], Key("container")]
    encoding: Annotated[str | None, Key("encoding")] = None
    sheets: Annotated[list[str], Key("sheets")] = field(default_factory=list)
    sheet: Annotated[str | None, Key("sheet")] = None
    separator: Annotated[str | None, Key("separator")] = None
    header_line: Annotated[int | None, Key("header_line")] = None
    decimal: Annotated[DecimalMark | None, Key("decimal")] = None
    day_first: Annotated[bool | None, Key("day_first")] = None


@dataclass(frozen=True)
class CellGrid:
    """All rows of a text file or sheet, before header detection.

    `frame` has categorical text columns labelled from 0, and is indexed by line number from 1. `row_widths` holds the
    number of cells written in each row. `overflow_widths` repeats that number for rows with a filled cell beyond the
    last column of `frame`, and is 0 for the others.
    """

    frame: pd.DataFrame
    row_widths: np.ndarray
    overflow_widths: np.ndarray
    layout: FileLayout
    notices: list[Message] = field(default_factory=list)


def check_file_size(byte_count: int, max_bytes: int = MAX_FILE_BYTES) -> None:
    """Raise `InputError` if `byte_count` exceeds `max_bytes`."""
    if byte_count > max_bytes:
        raise InputError("tables.too_large", megabytes=max_bytes // MEGABYTE)


def check_table_shape(row_count: int, column_count: int, max_cell_count: int = MAX_TABLE_CELL_COUNT) -> None:
    """Raise `InputError` if the row, column or cell count exceeds its limit."""
    if row_count > MAX_TABLE_ROW_COUNT:
        raise InputError("tables.too_many_rows", most=MAX_TABLE_ROW_COUNT)
    if column_count > MAX_TABLE_COLUMN_COUNT:
        raise InputError("tables.too_many_columns", most=MAX_TABLE_COLUMN_COUNT)
    if row_count * column_count > max_cell_count:
        raise InputError("tables.too_many_cells", most=max_cell_count)


def clean_cell_texts(texts: pd.Series) -> pd.Series:
    """Return `texts` without outer spaces, invisible characters and spreadsheet escapes such as `="012"`.

    Line breaks and Unicode composition are normalized, and empty strings become missing values.
    """
    needs_cleaning = ~match_pattern(texts, _CLEAN_TEXT_PATTERN)
    if needs_cleaning.any():
        texts = texts.copy()
        texts[needs_cleaning] = (
            texts[needs_cleaning]
            .str.replace(_INVISIBLE_CHARACTER_PATTERN, "", regex=True)
            .str.replace("[\u00a0\u202f]", " ", regex=True)
            .str.replace("\r\n?", "\n", regex=True)
            .str.replace(r'^="(.*)"$', r"\1", regex=True)
            .str.replace(r"^'([-=+@]|\d+$)", r"\1", regex=True)
            .str.normalize("NFC")
            .str.strip()
        )
    return texts.mask(texts == "")


def build_text_column(cells: pa.Array) -> pd.Categorical:
    """Return `cells` as a categorical of cleaned text, in which empty cells are missing values."""
    encoded = pc.dictionary_encode(cells)
    texts = pd.Series(encoded.dictionary, dtype="str")
    column = DistinctValues(texts, encoded.indices.fill_null(-1).to_numpy(), pd.RangeIndex(len(encoded)))
    return column.relabel_rows(clean_cell_texts(texts)).array
