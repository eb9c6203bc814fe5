"""Codebooks, which map the codes of a column to category labels."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import pandas as pd

from engine.core import Key
from engine.messages import InputError
from engine.tables.inference.header_words import build_word_set
from engine.tables.inference.text import build_match_keys, match_column_names, split_words
from engine.tables.io.base import DEFAULT_READ_OPTIONS, ReadOptions
from engine.tables.io.containers import TableSource, read_raw_table
from engine.tables.io.table_detection import RawTable

_CODEBOOK_HEADER_WORDS = (
    build_word_set("column columna coluna variable variavel campo field attribute atributo"),
    build_word_set("code codigo cod value valor clave"),
    build_word_set("label etiqueta rotulo descripcion description descricao significado meaning"),
)


@dataclass(frozen=True)
class CodebookEntry:
    """The `label` of one `code` in one `column`."""

    column: Annotated[str, Key("column")]
    code: Annotated[str, Key("code")]
    label: Annotated[str, Key("label")]


@dataclass(frozen=True)
class Codebook:
    entries: Annotated[list[CodebookEntry], Key("codes")]
    format: Annotated[int, Key("format")] = 1


def read_codebook(source: TableSource, options: ReadOptions = DEFAULT_READ_OPTIONS) -> Codebook:
    """Read a codebook from a path or from file content. See `parse_codebook`."""
    return parse_codebook(read_raw_table(source, options))


def parse_codebook(raw_table: RawTable) -> Codebook:
    """Return the codebook in `raw_table`, skipping incomplete and duplicate rows.

    Raise `InputError` if its columns cannot be identified, if it has no entries, or if a code has two labels.
    """
    headers = _find_codebook_columns(list(raw_table.frame))
    frame = raw_table.frame[headers].astype("str").set_axis(["column", "code", "label"], axis=1)
    # Codebooks often give a column's name only in the row of its first code.
    frame = frame.assign(column=frame["column"].ffill()).dropna().drop_duplicates()
    if frame.empty:
        raise InputError("tables.no_rows")
    duplicate_rows = frame[frame.duplicated(["column", "code"])]
    if len(duplicate_rows):
        column, code, _ = duplicate_rows.iloc[0]
        raise InputError("tables.code_twice", column=column, value=code, line=int(duplicate_rows.index[0]))
    return Codebook([CodebookEntry(*row) for row in frame.itertuples(index=False)])


def _find_codebook_columns(headers: list[str]) -> list[str]:
    """Return the headers for column, code and label: by keyword, or by position if there are exactly three."""
    matched_headers = [
        next((header for header in headers if header_words & set(split_words(header))), "")
        for header_words in _CODEBOOK_HEADER_WORDS
    ]
    if all(matched_headers) and len(set(matched_headers)) == 3:
        return matched_headers
    if len(headers) != 3:
        raise InputError("tables.not_a_codebook", count=len(headers))
    return headers


def group_labels_by_column(codebook: Codebook | None, column_names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return `{column name: {code: label}}` for the `column_names` that `codebook` covers."""
    labels: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in codebook.entries if codebook else []:
        labels[entry.column][entry.code] = entry.label
    return {name: labels[column] for name, column in match_column_names(column_names, labels).items()}


def map_codes_to_labels(texts: pd.Series, labels: dict[str, str]) -> pd.Series:
    """Return the label of each of `texts`, or NaN if it has none. Codes are compared by `build_match_keys`."""
    keys, code_keys = build_match_keys(texts, pd.Series(list(labels), dtype="str"))
    return keys.map(dict(zip(code_keys, labels.values(), strict=True))).astype("str")
