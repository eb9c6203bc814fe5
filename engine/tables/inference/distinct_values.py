"""Dictionary encoding of columns. Exports repeat a few values many times, so the reader parses each only once."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.core import Key

_MAX_PYTHON_REGEX_TEXT_COUNT = 400
_MAX_PYTHON_REGEX_TEXT_LENGTH = 40
MAX_EXAMPLE_COUNT = 8  # the number of cells or lines that a message quotes


@dataclass(frozen=True)
class CellExample:
    """A cell's `text`, the `count` of cells that hold it, and the line number of the first."""

    text: Annotated[str, Key("text")]
    count: Annotated[int, Key("count")]
    first_line: Annotated[int, Key("line")]


@dataclass(frozen=True)
class DistinctValues:
    """A dictionary-encoded column.

    `texts` holds the distinct values as strings, each of which occurs in some row. `codes` holds each row's index in
    `texts`, or -1 for a missing value. `index` is the column's row index.
    """

    texts: pd.Series
    codes: np.ndarray
    index: pd.Index

    @classmethod
    def from_column(cls, column: pd.Series) -> DistinctValues:
        if not isinstance(column.dtype, pd.CategoricalDtype):
            codes, values = pd.factorize(column)
        else:
            codes, values = column.array.codes, column.cat.categories
            is_used = np.zeros(len(values) + 1, bool)
            is_used[codes] = True
            if not is_used[:-1].all():
                codes, values = np.append(np.cumsum(is_used[:-1]) - 1, -1)[codes], values[is_used[:-1]]
        if values.dtype != "str":
            values = [format_shortest_number(value) if isinstance(value, float) else str(value) for value in values]
        return cls(pd.Series(values, dtype="str", copy=False), codes, column.index)

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows that hold each text."""
        return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.texts) + 1)[1:]

    @cached_property
    def non_missing_count(self) -> int:
        return int(self.counts.sum())

    def count_rows(self, value_mask: Any) -> int:
        """Return the number of rows whose text is selected by `value_mask`, a mask over `texts`."""
        return int(self.counts[np.asarray(value_mask)].sum())

    def expand_to_rows(self, values: Any, fill_value: Any) -> pd.Series:
        """Convert `values`, one per text, to a series with one per row. Missing rows get `fill_value`."""
        return pd.Series(np.append(np.asarray(values), fill_value)[self.codes], index=self.index, copy=False)

    def relabel_rows(self, labels: Any) -> pd.Series:
        """Return a categorical column with each text replaced by its element of `labels`.

        Equal labels become one category, and a missing label gives missing values.
        """
        codes, categories = pd.factorize(pd.array(labels, dtype="str"), sort=True)
        row_codes = np.append(codes, -1).astype(np.int32)[self.codes]
        return pd.Series(pd.Categorical.from_codes(row_codes, categories, validate=False), index=self.index)

    def list_cell_examples(self, value_mask: Any) -> list[CellExample]:
        """Return the `MAX_EXAMPLE_COUNT` most frequent of the texts that `value_mask` selects."""
        value_indices = np.flatnonzero(value_mask)
        value_indices = value_indices[np.argsort(-self.counts[value_indices], kind="stable")][:MAX_EXAMPLE_COUNT]
        return [
            CellExample(
                self.texts[value_index][:60],
                int(self.counts[value_index]),
                int(self.index[np.argmax(self.codes == value_index)]),
            )
            for value_index in value_indices
        ]


@dataclass(frozen=True)
class ParsedColumn:
    """A column parsed as numbers or dates.

    `is_invalid` marks the cells that are neither parsable nor missing. `ambiguous_example` is a cell that shows that
    the decimal mark or date order must be specified, or None.
    """

    values: pd.Series
    is_invalid: pd.Series
    ambiguous_example: str | None = None


def format_shortest_number(number: float) -> str:
    """Return the shortest text that round-trips to `number`, without a trailing ".0"."""
    return repr(float(number)).removesuffix(".0")


def match_pattern(texts: pd.Series, pattern: str) -> np.ndarray:
    """Return a mask of the `texts` that fully match the regular expression `pattern`.

    A few short texts are matched with `re`, because Arrow compiles the pattern on every call, which would dominate the
    time for a wide table. The others use Arrow, because `re` is slower on many texts and can backtrack excessively on
    long ones.
    """
    if len(texts) <= _MAX_PYTHON_REGEX_TEXT_COUNT:
        cells = pa.array(texts.array).to_pylist()
        if None not in cells and max(map(len, cells), default=0) <= _MAX_PYTHON_REGEX_TEXT_LENGTH:
            return np.fromiter(map(bool, map(re.compile(pattern).fullmatch, cells)), bool)
    return to_boolean_mask(texts.str.fullmatch(pattern))


def to_boolean_mask(conditions: pd.Series) -> np.ndarray:
    """Return `conditions` as a boolean array, with False for missing values."""
    return conditions.to_numpy(dtype=bool, na_value=False)


def remove_unused_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a copy of `frame` without unused categories, each of which would get a branch in a tree."""
    frame = frame.copy(deep=False)
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    return frame
