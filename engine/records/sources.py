"""Export files as text: access to their columns by role, and matching of identifiers across files."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.messages import InputError, Message, build_message
from engine.records.mapping import FileKind, Mapping
from engine.tables import (
    RawTable,
    ReadOptions,
    build_match_keys,
    match_column_names,
    normalize_text,
    parse_numbers,
    read_raw_table,
)

# The number of line numbers or values that a note quotes.
MAX_EXAMPLE_COUNT = 8


type SourcesByKind = dict[FileKind, ExportSource]


@dataclass(frozen=True)
class ExportSource:
    """The unconverted cells of one export file, or of several stacked files.

    `file_indices` gives the index of each row's file if files were stacked, and is None otherwise.
    """

    name: str
    cells: RawTable
    options: ReadOptions
    file_indices: np.ndarray | None = None

    @property
    def frame(self) -> pd.DataFrame:
        """The cells as categorical text, indexed by line number."""
        return self.cells.frame

    def join_columns(self, headers: list[str]) -> pd.Series:
        """Return the columns in `headers` joined with a space, or an all-missing column if `headers` is empty."""
        if not headers:
            return pd.Series(index=self.frame.index, dtype="str").astype("category")
        first_column, *other_columns = (self.frame[header] for header in headers)
        if not other_columns:
            return first_column
        joined_text = (
            first_column.astype("str")
            .str.cat([column.astype("str") for column in other_columns], sep=" ", na_rep="")
            .str.strip()
        )
        return joined_text.where(joined_text != "").astype("category")


@dataclass(frozen=True)
class MappedFile:
    """An export whose columns are accessed by role. Problems in its rows are appended to `notes`."""

    kind: FileKind
    source: ExportSource
    mapping: Mapping
    notes: list[Message]

    def has_role(self, role: str) -> bool:
        return bool(self.mapping.get_headers(self.kind, role))

    def get_cells(self, role: str) -> pd.Series:
        return self.source.join_columns(self.mapping.get_headers(self.kind, role))

    def parse_numbers(self, role: str) -> np.ndarray:
        """Return the cells of `role` as a new float array, with NaN for missing or non-numeric cells."""
        cells = self.get_cells(role)
        parse_result = parse_numbers(cells, self.source.options.decimal)
        if parse_result.ambiguous_example:
            # Grades and credits are below 1,000, so the separator in "7.125" is a decimal mark.
            parse_result = parse_numbers(cells, "," if "," in parse_result.ambiguous_example else ".")
        return parse_result.values.to_numpy(dtype=float, copy=True)

    def drop_superseded_rows(self, rows: pd.DataFrame, key_columns: list[str]) -> pd.DataFrame:
        """Drop and report the `rows` whose `key_columns` values also occur in a later stacked file."""
        if self.source.file_indices is None:
            return rows
        file_indices = pd.Series(self.source.file_indices[rows["row"]], rows.index)
        last_file_indices = file_indices.groupby([rows[name] for name in key_columns], dropna=False).transform("max")
        is_superseded = file_indices < last_file_indices
        self.report_row_indices("records.corrected_rows", rows["row"][is_superseded])
        return rows[~is_superseded]

    def report_row_indices(self, code: str, row_indices: pd.Series) -> None:
        """Call `report_rows` for the file's rows at the positions `row_indices`."""
        self.report_rows(code, np.isin(np.arange(len(self.source.frame)), row_indices))

    def report_rows(self, code: str, row_mask: Any, role: str | None = None) -> None:
        """Append a note with message `code` if `row_mask` selects any row of the file.

        The note has the row count, the first line numbers and, if `role` is given, examples of its values.
        """
        row_mask = np.asarray(row_mask)
        if row_mask.any():
            example_values = self.get_cells(role)[row_mask].dropna().unique()[:MAX_EXAMPLE_COUNT] if role else []
            line_numbers = self.source.frame.index[row_mask][:MAX_EXAMPLE_COUNT].tolist()
            self.notes.append(
                build_message(
                    code, file=self.kind, count=int(row_mask.sum()), lines=line_numbers, values=list(example_values)
                )
            )


class CodeIndex:
    """The distinct course, programme or campus codes of several columns, each in its first spelling."""

    def __init__(self, columns: Iterable[Iterable[str]]) -> None:
        self._spelling_by_key: dict[str, str] = {}
        for column in columns:
            for code in column:
                self._spelling_by_key.setdefault(normalize_code(code), code)
        self.codes = pd.Index(sorted(self._spelling_by_key.values()), dtype="str")

    def find_spelling(self, code: str) -> str | None:
        """Return the indexed spelling of `code`, or None if it is unknown."""
        return self._spelling_by_key.get(normalize_code(code))

    def standardize_spelling(self, code: str) -> str:
        """Return the indexed spelling of `code`, or `code` itself if it is unknown."""
        return self.find_spelling(code) or code

    def encode_column(self, cells: pd.Series) -> pd.Categorical:
        """Return `cells` as a categorical whose categories are `codes`."""
        code_indices = self.codes.get_indexer([self.standardize_spelling(code) for code in cells.cat.categories])
        return pd.Categorical.from_codes(np.append(code_indices, -1)[cells.cat.codes.to_numpy()], self.codes)


def read_export_source(
    content: Path | str | bytes, name: str | None = None, options: ReadOptions | None = None
) -> ExportSource:
    """Read `content`, a path or a file's bytes, as text cells. `name` defaults to the path's file name."""
    options = options or ReadOptions()
    name = name or ("" if isinstance(content, bytes) else Path(content).name)
    return ExportSource(name, read_raw_table(content, options), options)


def stack_sources(sources: list[ExportSource]) -> ExportSource:
    """Concatenate `sources` of one kind, such as one file per year. Line labels include the file name.

    Raise `InputError` if their headers differ.
    """
    first_source, *other_sources = sources
    if not other_sources:
        return first_source
    frames = []
    for source in sources:
        if not has_same_headers(first_source, source):
            raise InputError("records.different_columns", first=first_source.name, second=source.name)
        frame = source.frame.rename(columns=match_column_names(source.frame, first_source.frame)).astype("str")
        frames.append(frame.set_axis(frame.index.astype("str") + f" ({source.name})"))
    file_indices = np.repeat(range(len(frames)), [len(frame) for frame in frames])
    return replace(
        first_source,
        cells=replace(first_source.cells, frame=pd.concat(frames).astype("category")),
        file_indices=file_indices,
    )


def has_same_headers(source: ExportSource, other_source: ExportSource) -> bool:
    return (
        len(match_column_names(source.frame, other_source.frame))
        == len(source.frame.columns)
        == len(other_source.frame.columns)
    )


def encode_student_ids(columns: list[pd.Series]) -> tuple[list[np.ndarray], pd.Index]:
    """Encode the categorical `columns` against one shared list of students.

    Return an array of student indices for each column (-1 for a missing cell), and the list of student identifiers,
    each in the first spelling encountered.
    """
    spellings_by_column = [pd.Series(column.cat.categories, dtype="str") for column in columns]
    student_indices, _ = pd.factorize(
        pd.concat(build_match_keys(*spellings_by_column), ignore_index=True), use_na_sentinel=False
    )
    _, first_indices = np.unique(student_indices, return_index=True)
    student_ids = pd.Index(pd.concat(spellings_by_column, ignore_index=True).iloc[first_indices])
    indices_by_column = np.split(student_indices, np.cumsum([len(spellings) for spellings in spellings_by_column])[:-1])
    cell_indices_by_column = [
        np.append(category_indices, -1)[column.cat.codes.to_numpy()]
        for category_indices, column in zip(indices_by_column, columns, strict=True)
    ]
    return [cell_indices.astype(np.int32) for cell_indices in cell_indices_by_column], student_ids


def normalize_code(code: str) -> str:
    """Return the comparison key of `code`: equal for "MA-1001", "ma 1001" and "MA1001", and for "0123" and "123"."""
    key = re.sub(r"(?<=[a-z])[\s._-]+|[\s._-]+(?=[a-z])", "", normalize_text(code))
    return key.lstrip("0") or key if key.isdigit() else key


def map_categories(cells: pd.Series, convert: Callable[[str], Any], missing_value: Any) -> np.ndarray:
    """Return `convert(cell)` for each of the categorical `cells`, or `missing_value` for a missing cell.

    `convert` is called once per category.
    """
    return np.array([*map(convert, cells.cat.categories), missing_value])[cells.cat.codes.to_numpy()]


def count_cell_values(cells: pd.Series) -> pd.Series:
    """Return the count of each value that occurs in `cells`, in descending order."""
    value_counts = cells.value_counts()
    return value_counts[value_counts > 0]
