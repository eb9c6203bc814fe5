"""Match the columns and values of an input table to those of a study's training table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

import pandas as pd

from engine.core import ColumnKind, Key
from engine.messages import InputError
from engine.tables import (
    DEFAULT_READ_OPTIONS,
    Codebook,
    ColumnSpec,
    DistinctValues,
    ReadOptions,
    TextColumn,
    align_table,
    infer_column_kinds,
    match_column_names,
)


@dataclass(frozen=True)
class ColumnValues:
    column: Annotated[str, Key("column")]
    values: Annotated[list[str], Key("values")]


@dataclass(frozen=True)
class SchemaMismatch:
    """The differences between an input table and the training table.

    `missing_columns` and `invalid_values` (cells that do not parse as a number or date) are treated as missing values.
    `extra_columns` are ignored.
    """

    missing_columns: Annotated[list[str], Key("absent")] = field(default_factory=list)
    extra_columns: Annotated[list[str], Key("extra")] = field(default_factory=list)
    unseen_categories: Annotated[list[ColumnValues], Key("unseen")] = field(default_factory=list)
    invalid_values: Annotated[list[ColumnValues], Key("odd")] = field(default_factory=list)
    format: Annotated[int, Key("format")] = 1


@dataclass(frozen=True)
class InputSchema:
    """The columns that a model accepts.

    `required_columns` are the source columns of the tree's features. `header_aliases` maps alternative headers to
    column names.
    """

    required_columns: list[ColumnSpec]
    identifiers: list[str]
    header_aliases: Mapping[str, str]
    codebook: Codebook | None


def match_input_schema(
    students: pd.DataFrame, schema: InputSchema, options: ReadOptions = DEFAULT_READ_OPTIONS
) -> tuple[pd.DataFrame, SchemaMismatch]:
    """Return the identifier columns and the typed required columns of `students`, and its mismatch with `schema`.

    Raise `InputError` if `students` has none of the required columns.
    """
    required_names = [spec.name for spec in schema.required_columns]
    known_names = list(dict.fromkeys([*required_names, *schema.identifiers]))
    students = _rename_matching_columns(students, known_names, schema.header_aliases)
    if required_names and not any(name in students for name in required_names):
        raise InputError("scoring.no_columns", columns=required_names)
    identifiers = _find_identifier_columns(students.drop(columns=required_names, errors="ignore"), schema.identifiers)
    specs = [*(ColumnSpec(name, ColumnKind.IDENTIFIER) for name in identifiers), *schema.required_columns]
    conformance = align_table(students, specs, options, schema.codebook)
    return conformance.frame, SchemaMismatch(
        conformance.absent_columns,
        conformance.extra_columns,
        _build_column_values_list(conformance.unseen_categories),
        _build_column_values_list(conformance.invalid_values),
    )


def _rename_matching_columns(
    students: pd.DataFrame, names: list[str], header_aliases: Mapping[str, str]
) -> pd.DataFrame:
    """Rename the columns of `students` that match one of `names`, directly or else through `header_aliases`."""
    students = students.rename(columns=str)
    header_by_name = match_column_names(names, students)
    unmatched_headers = [header for header in students if header not in header_by_name.values()]
    for alias, header in match_column_names(header_aliases, unmatched_headers).items():
        header_by_name.setdefault(header_aliases[alias], header)
    return students.rename(columns={header: name for name, header in header_by_name.items()})


def _find_identifier_columns(extra_columns: pd.DataFrame, known_identifiers: Sequence[str]) -> list[str]:
    """Return the names of the `extra_columns` that are in `known_identifiers` or are inferred to be identifiers."""
    # Skip inference for a single row: it needs no identifier, and inference takes longer than classifying it.
    unknown_names = [name for name in extra_columns if name not in known_identifiers] if len(extra_columns) > 1 else []
    kinds = infer_column_kinds(
        [TextColumn(name, DistinctValues.from_column(extra_columns[name])) for name in unknown_names]
    )
    return [name for name in extra_columns if name in known_identifiers or kinds.get(name) == ColumnKind.IDENTIFIER]


def _build_column_values_list(values_by_column: Mapping[str, list[str]]) -> list[ColumnValues]:
    return [ColumnValues(column, texts) for column, texts in values_by_column.items()]
