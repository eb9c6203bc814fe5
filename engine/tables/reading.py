"""The table reader, which turns a file into a typed table and a report of how it was read."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import pandas as pd

from engine.core import ColumnKind, Key, get_stored_fields, mark_identifiers, to_field_arguments
from engine.messages import InputError, Message, ProgressCallback, build_message, discard_progress
from engine.tables.codebook import Codebook, group_labels_by_column, read_codebook
from engine.tables.conversion import (
    ColumnReport,
    ConvertedColumn,
    FormatResolver,
    convert_to_categories,
    convert_to_dates,
    convert_to_identifiers,
    convert_to_numbers,
)
from engine.tables.inference.distinct_values import MAX_EXAMPLE_COUNT, DistinctValues, match_pattern
from engine.tables.inference.kinds import ROUNDED_IDENTIFIER_PATTERN, TextColumn, infer_column_kinds
from engine.tables.inference.text import match_column_names
from engine.tables.io.base import DEFAULT_READ_OPTIONS, FileLayout, ReadOptions
from engine.tables.io.containers import TableSource, read_raw_table
from engine.tables.io.table_detection import RawTable


@dataclass(frozen=True)
class ReadReport:
    """How a file was read. Each of the `ambiguities` must be resolved by an option before the table is used."""

    layout: Annotated[FileLayout, Key("layout")]
    row_count: Annotated[int, Key("rows")]
    notices: Annotated[list[Message], Key("notices")] = field(default_factory=list)
    columns: Annotated[list[ColumnReport], Key("columns")] = field(default_factory=list)
    ambiguities: Annotated[list[Message], Key("questions")] = field(default_factory=list)
    format: Annotated[int, Key("format")] = 1


@dataclass(frozen=True)
class ReadResult:
    """A typed table and its report. `frame` is provisional while `report.ambiguities` is not empty."""

    frame: pd.DataFrame
    report: ReadReport


def read_table(source: TableSource, codebook: TableSource | Codebook | None = None, **options: Any) -> pd.DataFrame:
    """Read a TSV, CSV, gzipped, xlsx, xls or ods file as a typed table.

    Parameters
    ----------
    source : str, PathLike or bytes
        The path or the content of the file. The format is detected from the content.
    codebook : str, PathLike, bytes or Codebook, optional
        A table of column, code and label. The columns that it covers become labelled categories.
    **options
        `sheet`, `header_line`, `separator`, `decimal`, `day_first`, `kinds` and `unmerged`. See `ReadOptions`.

    Returns
    -------
    DataFrame
        Numbers are float64, categories are categorical and dates are datetime64. Identifiers are strings, and their
        column names are listed in `attrs["identifiers"]`.

    Raises
    ------
    InputError
        If the file is unreadable, exceeds a limit, or has an ambiguous decimal mark or date order.
    TypeError
        If an option is unknown.

    Warns
    -----
    UserWarning
        For each column with outliers or with cells that cannot be parsed.
    """
    parsed_codebook = codebook if codebook is None or isinstance(codebook, Codebook) else read_codebook(codebook)
    option_fields = get_stored_fields(ReadOptions)
    if unknown_options := sorted(options.keys() - option_fields.keys()):
        raise TypeError(f"read_table() got an unexpected keyword argument {unknown_options[0]!r}")
    read_result = read(source, ReadOptions(**to_field_arguments(ReadOptions, options)), parsed_codebook)
    table = require_unambiguous_table(read_result)
    for cell_warning in list_cell_warnings(read_result.report):
        warnings.warn(str(cell_warning), stacklevel=2)
    return table


def read(
    source: TableSource,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    codebook: Codebook | None = None,
    progress: ProgressCallback = discard_progress,
) -> ReadResult:
    """Read a file as a typed table, with a report. Unlike `read_table`, report ambiguities instead of raising.

    Parameters
    ----------
    source : str, PathLike or bytes
        The path or the content of the file.
    options : ReadOptions, optional
        Overrides for what the reader detects.
    codebook : Codebook, optional
        Labels for coded columns.
    progress : ProgressCallback, optional
        Called with the fraction complete. It may raise to cancel the call.

    Returns
    -------
    ReadResult
        The typed `frame` and its `report`.

    Raises
    ------
    InputError
        If the file is unreadable or exceeds a limit.
    """
    raw_table = read_raw_table(source, options, lambda fraction, log_message: progress(fraction / 2, log_message))
    return convert_raw_table(
        raw_table, options, codebook, lambda fraction, log_message: progress((1 + fraction) / 2, log_message)
    )


def require_unambiguous_table(read_result: ReadResult) -> pd.DataFrame:
    """Return the table of `read_result`, or raise `InputError` for its first ambiguity."""
    for ambiguity in read_result.report.ambiguities:
        raise InputError(ambiguity.code, **ambiguity.params)
    return read_result.frame


def list_cell_warnings(report: ReadReport) -> list[Message]:
    """Return messages about the invalid cells and outliers in `report`, for callers that show no preview."""
    return [
        build_message(
            code,
            column=column.name,
            count=count,
            texts=[example.text for example in examples],
            line=examples[0].first_line,
        )
        for column in report.columns
        for code, count, examples in (
            ("tables.odd_cells", column.invalid_count, column.invalid_examples),
            ("tables.absurd_cells", column.outlier_count, column.outlier_examples),
        )
        if examples
    ]


def convert_raw_table(
    raw_table: RawTable,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    codebook: Codebook | None = None,
    progress: ProgressCallback = discard_progress,
) -> ReadResult:
    """Infer the kind of each column of `raw_table`, and convert the column to it.

    A column that `codebook` covers is a category. `options.kinds` overrides both the codebook and the inference.
    """
    columns = [TextColumn(name, DistinctValues.from_column(raw_table.frame[name])) for name in raw_table.frame]
    labels = group_labels_by_column(codebook, raw_table.frame)
    kinds = infer_column_kinds(columns) | dict.fromkeys(labels, ColumnKind.CATEGORY)
    kinds |= {
        name: ColumnKind(options.kinds[option_name])
        for name, option_name in match_column_names(raw_table.frame, options.kinds).items()
    }
    unmerged_columns = match_column_names(raw_table.frame, options.unmerged)
    format_resolver = FormatResolver(
        options,
        number_columns=[column for column in columns if kinds[column.name] == ColumnKind.NUMBER],
        date_columns=[column for column in columns if kinds[column.name] == ColumnKind.DATE],
    )

    def convert_column(column: TextColumn) -> ConvertedColumn:
        match kinds[column.name]:
            case ColumnKind.NUMBER:
                return convert_to_numbers(column, format_resolver.resolve_decimal_mark(column))
            case ColumnKind.DATE:
                return convert_to_dates(column, format_resolver.resolve_day_first(column))
            case ColumnKind.IDENTIFIER:
                return convert_to_identifiers(column)
        return convert_to_categories(
            column, should_merge_spellings=column.name not in unmerged_columns, labels=labels.get(column.name)
        )

    typed_columns, reports = {}, []
    for column_index, column in enumerate(columns):
        progress(column_index / len(columns), None)
        values, report = convert_column(column)
        typed_columns[column.name] = values.array
        reports.append(report)
    frame = pd.DataFrame(typed_columns, copy=False)
    frame = mark_identifiers(frame, [name for name, kind in kinds.items() if kind == ColumnKind.IDENTIFIER])
    layout = replace(
        raw_table.layout, decimal=format_resolver.reported_decimal_mark, day_first=format_resolver.reported_day_first
    )
    identifier_columns = [column for column in columns if kinds[column.name] == ColumnKind.IDENTIFIER]
    notices = raw_table.notices + format_resolver.notices + _build_rounded_identifier_notices(identifier_columns)
    return ReadResult(frame, ReadReport(layout, len(frame), notices, reports, format_resolver.ambiguities))


def _build_rounded_identifier_notices(identifier_columns: list[TextColumn]) -> list[Message]:
    """Return a notice for each column with an identifier that a spreadsheet rounded, such as 2,01501E+11."""
    notices = []
    for column in identifier_columns:
        is_rounded = match_pattern(column.distinct_values.texts, ROUNDED_IDENTIFIER_PATTERN)
        if examples := column.distinct_values.list_cell_examples(is_rounded):
            notices.append(build_message("tables.rounded_identifiers", column=column.name, text=examples[0].text))
    return notices


def build_unused_codebook_notices(codebook: Codebook, column_names: list[str]) -> list[Message]:
    """Return one notice that lists the columns of `codebook` absent from `column_names`, or an empty list."""
    codebook_columns = list(dict.fromkeys(entry.column for entry in codebook.entries))
    matches = match_column_names(codebook_columns, column_names)
    unused_columns = [column for column in codebook_columns if column not in matches]
    if not unused_columns:
        return []
    examples = unused_columns[:MAX_EXAMPLE_COUNT]
    return [build_message("tables.codebook_unused", count=len(unused_columns), columns=examples)]
