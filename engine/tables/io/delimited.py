"""Reading delimited text, such as CSV and TSV, into a `CellGrid`."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from engine.messages import InputError
from engine.tables.io.base import (
    MAX_FILE_BYTES,
    MEGABYTE,
    SEPARATORS,
    CellGrid,
    FileLayout,
    build_text_column,
    check_table_shape,
)

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CELL_ARROW_TYPE = pa.dictionary(pa.int32(), pa.string())  # uses much less memory than plain strings
_SAMPLE_LINE_COUNT = 300
_SAMPLE_CHARACTER_COUNT = 200_000
_DIALECT_SAMPLE_CHARACTER_COUNT = 10_000
_MAX_NON_DATA_LINE_COUNT = 100  # allowed above the row limit, for the header, titles and footers
_QUOTED_ROW_PATTERN = re.compile(r'(?<![^\r\n])"((?:[^"\r\n]++|"")*+)"(?![^\r\n])')
_PADDED_SINGLE_COLUMN_PATTERN = re.compile(r"(?:[^;\n]*+;++(?:\n|$))++")
_FIXED_WIDTH_ROW_PATTERN = re.compile(r".*[^ ,] {2,}+[^ ,]|(?: *+[^ ]++(?<!,)){3,} *$")
_SEPARATOR_PATTERN = re.compile(r"[\t;|]|(?<!\d),(?! )|,(?![\d ])")  # not the commas of 7,5 and "Mora, Ana"
_JSON_OR_ARFF_PATTERN = re.compile(r'\A[\s\[]*+\{\s*"|^@relation\b', re.IGNORECASE | re.MULTILINE)
_MARKUP_PATTERN = re.compile(r"\s*<(\?xml|!doctype|html|table|head|meta|style|div)\b", re.IGNORECASE)

csv.field_size_limit(MAX_FILE_BYTES)


def read_delimited(text: str, encoding: str, separator: str | None) -> CellGrid:
    """Parse `text` into a grid. `separator` is detected if it is None, and `encoding` is only recorded."""
    _reject_non_tabular_text(text)
    line_count = max(text.count("\n"), text.count("\r"))
    check_table_shape(line_count - _MAX_NON_DATA_LINE_COUNT, 1)
    text = _unwrap_rows(text)
    sample = _sample_first_lines(text)
    _reject_fixed_width_text(sample)
    separator = separator or _detect_separator(sample)
    width_counts = Counter(len(row) for row in _split_rows(sample, separator) if row) or Counter([1])
    modal_width, max_width = width_counts.most_common(1)[0][0], max(width_counts)
    check_table_shape(line_count - _MAX_NON_DATA_LINE_COUNT, max_width)

    table, uneven_rows = _parse_delimited_text(text, separator, modal_width)
    columns, row_widths, overflow_widths = _restore_uneven_rows(table, uneven_rows, max_width)
    line_numbers = np.arange(1, len(row_widths) + 1)
    if '"' in text:
        line_numbers += _count_embedded_line_breaks(columns, text, separator)
    frame = pd.DataFrame(
        {column_index: build_text_column(cells) for column_index, cells in enumerate(columns)}, index=line_numbers
    )
    return CellGrid(frame, row_widths, overflow_widths, FileLayout("text", encoding=encoding, separator=separator))


def decode_text(content: bytes) -> tuple[str, str]:
    """Return the decoded `content` and its encoding. Raise `InputError` if none of `ENCODINGS` fits."""
    # chunk_size=0 disables scoring, so the first encoding that decodes is used. Scoring the content as prose would
    # rank Windows-1252 above UTF-8 for a file with a ₡.
    match = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError("tables.not_a_table")
    return str(match), match.encoding


def _reject_non_tabular_text(text: str) -> None:
    """Raise `InputError` if `text` is empty, markup, binary data, JSON or ARFF."""
    if not text or text.isspace():
        raise InputError("tables.empty")
    if _MARKUP_PATTERN.match(text):
        raise InputError("tables.web_page")
    if text.count("\0", 0, 1000) > min(len(text), 1000) / 4 or _JSON_OR_ARFF_PATTERN.search(_sample_first_lines(text)):
        raise InputError("tables.not_a_table")


def _sample_first_lines(text: str) -> str:
    """Return the first lines of `text`, with normalized line endings and without NUL characters."""
    lines = io.StringIO(text[:_SAMPLE_CHARACTER_COUNT], newline=None)
    return "".join(islice(lines, _SAMPLE_LINE_COUNT)).replace("\0", "")


def _unwrap_rows(text: str) -> str:
    """Remove the quotes or trailing semicolons that Excel adds to whole rows.

    Excel in a Spanish locale opens a comma-separated file as one column, and saves its rows quoted or padded.
    """

    def unwrap_row(row: re.Match[str]) -> str:
        return row[1].replace('""', '"')

    if _PADDED_SINGLE_COLUMN_PATTERN.fullmatch(_sample_first_lines(text)):
        text = re.sub(r";+(?![^\r\n])", "", text)
    if not _QUOTED_ROW_PATTERN.search(sample := _sample_first_lines(text)):
        return text
    row_widths = {len(row) for row in _split_rows(_QUOTED_ROW_PATTERN.sub(unwrap_row, sample), ",")[:-1] if row}
    return _QUOTED_ROW_PATTERN.sub(unwrap_row, text) if len(row_widths) == 1 and min(row_widths) > 2 else text


def _reject_fixed_width_text(sample: str) -> None:
    """Raise `InputError` for fixed-width text, which would be read as one column or split at decimal commas."""
    if _SEPARATOR_PATTERN.search(sample):
        return
    lines = [line for line in sample.splitlines() if line.strip()]
    fixed_width_count = sum(bool(_FIXED_WIDTH_ROW_PATTERN.match(line)) for line in lines)
    if fixed_width_count > max(len(lines) / 2, 2):
        raise InputError("tables.spaced_columns")


def _detect_separator(sample: str) -> str:
    dialect = clevercsv.Detector().detect(sample[:_DIALECT_SAMPLE_CHARACTER_COUNT], SEPARATORS, method="consistency")
    if dialect is None:
        raise InputError("tables.unknown_separator")
    return dialect.delimiter or "\t"


def _split_rows(text: str, separator: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


def _parse_delimited_text(text: str, separator: str, width: int) -> tuple[pa.Table, dict[int, list[str]]]:
    """Return a table of the rows with `width` cells, and the other rows by their index among all rows."""
    uneven_rows: dict[int, list[str]] = {}

    def collect_uneven_row(row: pyarrow.csv.InvalidRow) -> str:
        uneven_rows[row.number - 1] = next(csv.reader([row.text], delimiter=separator))
        return "skip"

    column_names = [str(column_index) for column_index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader((text if text.endswith("\n") else text + "\n").encode()),
            # pyarrow sets `InvalidRow.number` only in single-threaded mode.
            pyarrow.csv.ReadOptions(column_names=column_names, use_threads=False, block_size=8 * MEGABYTE),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=collect_uneven_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(column_names, _CELL_ARROW_TYPE), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        _check_quotes(text, separator)
        raise InputError("tables.not_a_table") from error
    if '"' in text and any("\n" in cell or "\r" in cell for row in uneven_rows.values() for cell in row):
        _check_quotes(text, separator)
    return table, uneven_rows


def _restore_uneven_rows(
    table: pa.Table, uneven_rows: dict[int, list[str]], width: int
) -> tuple[list[pa.DictionaryArray], np.ndarray, np.ndarray]:
    """Merge `uneven_rows` back into `table` in file order, padded or truncated to `width` columns.

    Return the columns, and the `row_widths` and `overflow_widths` of `CellGrid`.
    """
    row_count = len(table) + len(uneven_rows)
    row_widths, overflow_widths = np.full(row_count, table.num_columns, np.int32), np.zeros(row_count, np.int32)
    if not uneven_rows:
        return [column.combine_chunks() for column in table.columns], row_widths, overflow_widths
    uneven_indices = np.fromiter(uneven_rows, int)
    row_widths[uneven_indices] = [len(row) for row in uneven_rows.values()]
    overflow_widths[uneven_indices] = [len(row) if "".join(row[width:]).strip() else 0 for row in uneven_rows.values()]
    row_order = np.argsort(
        np.concatenate([np.delete(np.arange(row_count), uneven_indices), uneven_indices]), kind="stable"
    )
    columns = []
    for column_index in range(width):
        even_chunks = (
            table.column(column_index).chunks
            if column_index < table.num_columns
            else [pa.repeat("", len(table)).cast(_CELL_ARROW_TYPE)]
        )
        uneven_cells = pa.array(
            [row[column_index] if column_index < len(row) else "" for row in uneven_rows.values()], _CELL_ARROW_TYPE
        )
        columns.append(pa.chunked_array([*even_chunks, uneven_cells]).combine_chunks().take(row_order))
    return columns, row_widths, overflow_widths


def _count_embedded_line_breaks(columns: list[pa.DictionaryArray], text: str, separator: str) -> np.ndarray:
    """Return, for each row, the number of line breaks inside the quoted cells of all earlier rows."""
    line_break_counts = sum(
        pc.count_substring_regex(cells.dictionary, r"\r\n?|\n").take(cells.indices).to_numpy() for cells in columns
    )
    if np.any(line_break_counts):
        _check_quotes(text, separator)
    return np.cumsum(line_break_counts) - line_break_counts


def _check_quotes(text: str, separator: str) -> None:
    """Raise `InputError` for an unclosed quotation mark, which would merge the following rows into one cell."""
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True), 1
    try:
        for row in reader:
            if (
                reader.line_num > line
                and separator != ","
                and max(cell.count(separator) for cell in row) >= max(len(row) - 1, 3)
            ):
                raise InputError("tables.open_quote", line=line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError("tables.open_quote", line=line) from error
