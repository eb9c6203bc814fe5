"""Detection of a file's format, and dispatch to its reader.

The format is detected from the content, because extensions are unreliable: many ".xls" exports are plain text.
"""

import gzip
import io
import os
import zlib
from pathlib import Path

from engine.messages import InputError, ProgressCallback, discard_progress
from engine.tables.io.base import (
    DEFAULT_READ_OPTIONS,
    MAX_DECOMPRESSED_BYTES,
    MEGABYTE,
    CellGrid,
    ReadOptions,
    check_file_size,
)
from engine.tables.io.delimited import decode_text, read_delimited
from engine.tables.io.table_detection import RawTable, extract_table
from engine.tables.io.workbooks import read_workbook

type TableSource = bytes | str | os.PathLike[str]

_GZIP_SIGNATURE = b"\x1f\x8b"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNSUPPORTED_SIGNATURES = (
    b"%PDF",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"{\\rtf",
    b"Rar!",
    b"7z\xbc\xaf",
    b"PAR1",
    b"$FL2",
    b"SQLite f",
)


def read_raw_table(
    source: TableSource, options: ReadOptions = DEFAULT_READ_OPTIONS, progress: ProgressCallback = discard_progress
) -> RawTable:
    """Read a path or file content as a table of text. Raise `InputError` if it is unreadable or too large."""
    progress(0, None)
    grid = read_grid(source, options)
    progress(0.8, None)
    try:
        return extract_table(grid, options)
    except InputError as error:
        if grid.layout.sheets:
            # The table may be in another sheet, so the error lists the sheets for the user to choose from.
            error.message.params["sheets"] = grid.layout.sheets
        raise


def read_grid(source: TableSource, options: ReadOptions) -> CellGrid:
    """Return all rows of `source`, decompressing it first if it is gzipped."""
    content = source if isinstance(source, bytes) else _read_file_bytes(Path(source))
    check_file_size(len(content))
    if content.startswith(_GZIP_SIGNATURE):
        content = _decompress_gzip(content)
    if content.startswith(_WORKBOOK_SIGNATURES):
        return read_workbook(content, options.sheet)
    if content.startswith(_UNSUPPORTED_SIGNATURES):
        raise InputError("tables.not_a_table")
    text, encoding = decode_text(content)
    del content  # free a buffer as large as `text` before parsing
    return read_delimited(text, encoding, options.separator)


def _read_file_bytes(path: Path) -> bytes:
    try:
        check_file_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError("tables.cannot_open", path=str(path)) from error


def _decompress_gzip(content: bytes) -> bytes:
    try:
        # Measure the size in a streaming pass, so that rejecting a file that expands to gigabytes uses no memory.
        with gzip.open(io.BytesIO(content)) as stream:
            while stream.read(MEGABYTE):
                check_file_size(stream.tell(), MAX_DECOMPRESSED_BYTES)
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError("tables.damaged") from error
