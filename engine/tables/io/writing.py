"""Writing tables as TSV or xlsx, with text escaped so that spreadsheets do not evaluate it as a formula."""

import codecs
import io
import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from engine.messages import InputError, ProgressCallback, discard_progress
from engine.tables.inference.distinct_values import DistinctValues
from engine.tables.inference.numbers import DecimalMark

_MAX_XLSX_ROW_COUNT = 1_048_575
_BATCH_ROW_COUNT = 10_000


def to_tsv(frame: pd.DataFrame, decimal: DecimalMark = ".") -> bytes:
    """Return `frame` as UTF-8 TSV for other programs, with ISO dates and empty cells for missing values."""
    header = "\t".join(_escape_tsv_texts(pd.Series(frame.columns, dtype="str")))
    columns = [_format_tsv_column(column, decimal) for _, column in frame.items()]
    lines = pc.binary_join_element_wise(*columns, pa.scalar("\t", pa.large_string()), null_handling="replace")
    return "\n".join([header, *lines.to_pylist(), ""]).encode()


def to_excel_tsv(frame: pd.DataFrame, decimal: DecimalMark = ",") -> bytes:
    """Return `frame` as UTF-16 TSV with a BOM, which Excel calls "Unicode text".

    It is the only text format that Excel splits into columns, with accents intact, in every locale.
    """
    return codecs.BOM_UTF16_LE + to_tsv(frame, decimal).decode().encode("utf-16-le")


def to_xlsx(frame: pd.DataFrame, sheet_name: str = "1", progress: ProgressCallback = discard_progress) -> bytes:
    """Return `frame` as an xlsx workbook with one sheet. Raise `InputError` if it exceeds Excel's row limit."""
    if len(frame) > _MAX_XLSX_ROW_COUNT:
        raise InputError("tables.too_long_for_excel", most=_MAX_XLSX_ROW_COUNT)
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"constant_memory": True, "nan_inf_to_errors": True}) as workbook:
        worksheet = workbook.add_worksheet(re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", sheet_name)[:31].strip() or None)
        header_format = workbook.add_format({"bold": True})
        date_format = workbook.add_format({"num_format": "yyyy-mm-dd"})
        worksheet.freeze_panes(1, 0)
        worksheet.autofilter(0, 0, len(frame), max(frame.shape[1] - 1, 0))
        for column_index, name in enumerate(frame):
            worksheet.set_column(column_index, column_index, min(max(len(str(name)) + 3, 12), 40))
            worksheet.write_string(0, column_index, _escape_xlsx_text(name), header_format)
        for start in range(0, len(frame), _BATCH_ROW_COUNT):
            progress(start / len(frame), None)
            batch = frame.iloc[start : start + _BATCH_ROW_COUNT]
            for row_index, cells in enumerate(batch.astype(object).where(batch.notna(), None).to_numpy(), start + 1):
                for column_index, cell in enumerate(cells):
                    if isinstance(cell, int | float):
                        worksheet.write_number(row_index, column_index, float(cell))
                    elif isinstance(cell, pd.Timestamp) and cell.year >= 1900:
                        worksheet.write_datetime(row_index, column_index, cell, date_format)
                    elif cell is not None:
                        worksheet.write_string(row_index, column_index, _escape_xlsx_text(cell))
    return buffer.getvalue()


def _format_tsv_column(column: pd.Series, decimal: DecimalMark) -> pa.Array:
    distinct = DistinctValues.from_column(column)
    if pd.api.types.is_datetime64_any_dtype(column):
        texts = distinct.texts.str[:10]
    elif pd.api.types.is_numeric_dtype(column):
        texts = _pad_ambiguous_decimals(distinct.texts).str.replace(".", decimal, regex=False)
    else:
        texts = _escape_tsv_texts(distinct.texts)
    return pa.array(texts, pa.large_string()).take(pa.array(distinct.codes, mask=distinct.codes < 0))


def _pad_ambiguous_decimals(number_texts: pd.Series) -> pd.Series:
    """Append a zero if all non-integers look like 1.234, which unlike 1.2340 could be read as thousands."""
    is_thousands_like = number_texts.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}")
    return (
        number_texts.mask(is_thousands_like, number_texts + "0")
        if is_thousands_like.equals(number_texts.str.contains(".", regex=False))
        else number_texts
    )


def _escape_tsv_texts(texts: pd.Series) -> pd.Series:
    """Prefix formula-like `texts` with an apostrophe, and quote those with a tab, line break or quotation mark."""
    texts = texts.mask(texts.str.match(r"\s*[-=+@]"), "'" + texts)
    return texts.mask(texts.str.contains('[\t\r\n"]'), '"' + texts.str.replace('"', '""', regex=False) + '"')


def _escape_xlsx_text(cell: object) -> str:
    text = str(cell)
    # XlsxWriter writes a string in <r> tags unescaped, as rich-text XML. A trailing space prevents that.
    return text + " " if text.startswith("<r>") and text.endswith("</r>") else text
