"""The stored definitions of the preparation steps.

A fitted step is a copy of the step with its learned fields set. `engine.tables.preparing` fits and applies steps.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from engine.core import ColumnKind, Key
from engine.tables.inference.numbers import DecimalMark


@dataclass(frozen=True)
class LookupColumn:
    """A column that a `Lookup` adds. `values` is parallel to `Lookup.keys`, with dates as ISO strings."""

    name: Annotated[str, Key("name")]
    kind: Annotated[ColumnKind, Key("kind")]
    values: Annotated[list[float | str | None], Key("values")]


@dataclass(frozen=True)
class Lookup:
    """A step that adds columns by matching `column` against `keys`. It stores the lookup table's content."""

    column: Annotated[str, Key("column")]
    file_name: Annotated[str, Key("file")]
    keys: Annotated[list[str], Key("keys")]
    added_columns: Annotated[list[LookupColumn], Key("added")]
    step: Annotated[Literal["lookup"], Key("step")] = "lookup"


@dataclass(frozen=True)
class Age:
    """A step that adds the column `name`: the whole years from the date in `column` to a reference date.

    The reference is the date, year or term in `at_column` if that is set, and otherwise the ISO date `at_date`.
    """

    column: Annotated[str, Key("column")]
    name: Annotated[str, Key("name")]
    at_column: Annotated[str | None, Key("at_column")] = None
    at_date: Annotated[str | None, Key("at_date")] = None
    step: Annotated[Literal["age"], Key("step")] = "age"


@dataclass(frozen=True)
class Bin:
    """A step that replaces a number column with ranges, each of which includes its lower bound.

    Parameters
    ----------
    column : str
        The name of the number column.
    method : {"frequency", "width", "given"}, default="frequency"
        Learn ranges with equal row counts, learn ranges of equal width, or use `cuts` as given.
    count : int, default=4
        The maximum number of ranges to learn.
    cuts : list of float, optional
        The boundaries between ranges. Fitting replaces them unless `method` is "given".
    decimal : {".", ","}, default="."
        The decimal mark in the range labels.
    step : "bin"
        The tag that identifies the step's type in JSON.
    """

    column: Annotated[str, Key("column")]
    method: Annotated[Literal["frequency", "width", "given"], Key("method")] = "frequency"
    count: Annotated[int, Key("count")] = 4
    cuts: Annotated[list[float], Key("cuts")] = field(default_factory=list)
    decimal: Annotated[DecimalMark, Key("decimal")] = "."
    step: Annotated[Literal["bin"], Key("step")] = "bin"


@dataclass(frozen=True)
class CategoryRenaming:
    old: Annotated[str, Key("old")]
    new: Annotated[str, Key("new")]


@dataclass(frozen=True)
class Regroup:
    """A step that renames categories, and merges those with the same new name. Numbers become categories first."""

    column: Annotated[str, Key("column")]
    renamings: Annotated[list[CategoryRenaming], Key("renamings")]
    step: Annotated[Literal["regroup"], Key("step")] = "regroup"


@dataclass(frozen=True)
class GroupRare:
    """A step that replaces unseen categories, and those with under `min_row_count` rows, with `label`.

    `frequent_categories` is learned by fitting.
    """

    column: Annotated[str, Key("column")]
    label: Annotated[str, Key("label")]
    min_row_count: Annotated[int, Key("fewest")] = 10
    frequent_categories: Annotated[list[str], Key("kept")] = field(default_factory=list)
    step: Annotated[Literal["rare"], Key("step")] = "rare"


@dataclass(frozen=True)
class Fill:
    """A step that fills missing cells with `value`. If `typical` is set, `value` is learned: the median or mode."""

    column: Annotated[str, Key("column")]
    value: Annotated[float | str | None, Key("value")] = None
    typical: Annotated[bool, Key("typical")] = False
    step: Annotated[Literal["fill"], Key("step")] = "fill"


@dataclass(frozen=True)
class Filter:
    """A step that keeps the rows whose cell in `column` passes `test`.

    "among" and "not_among" use `values`. "between" uses the inclusive bounds `low` and `high`, which are numbers, ISO
    dates, or None for no bound. Only "not_among" keeps rows whose cell is missing.
    """

    column: Annotated[str, Key("column")]
    test: Annotated[Literal["among", "not_among", "between", "filled"], Key("test")]
    values: Annotated[list[str], Key("values")] = field(default_factory=list)
    low: Annotated[float | str | None, Key("low")] = None
    high: Annotated[float | str | None, Key("high")] = None
    step: Annotated[Literal["filter"], Key("step")] = "filter"


@dataclass(frozen=True)
class Drop:
    """A step that removes `columns`, ignoring those that are absent."""

    columns: Annotated[list[str], Key("columns")]
    step: Annotated[Literal["drop"], Key("step")] = "drop"


PreparationStep = Lookup | Age | Bin | Regroup | GroupRare | Fill | Filter | Drop


def is_learned_step(step: PreparationStep) -> bool:
    """Return True if `step` has parameters that are learned from data."""
    match step:
        case Bin():
            return step.method != "given"
        case Fill():
            return step.typical
    return isinstance(step, GroupRare)


def has_learned_steps(steps: list[PreparationStep]) -> bool:
    """Return True if any of `steps` must be fitted again in each training fold."""
    return any(map(is_learned_step, steps))


def list_step_inputs(step: PreparationStep) -> list[str]:
    """Return the names of the columns that `step` reads."""
    if isinstance(step, Drop):
        return []
    return [step.column, step.at_column] if isinstance(step, Age) and step.at_column else [step.column]


def list_step_outputs(step: PreparationStep) -> list[str]:
    """Return the names of the columns that `step` adds or changes."""
    match step:
        case Lookup():
            return [column.name for column in step.added_columns]
        case Age():
            return [step.name]
        case Filter() | Drop():
            return []
    return [step.column]


def find_source_columns(steps: list[PreparationStep], prepared_columns: list[str]) -> list[str]:
    """Return the columns of the unprepared table from which `steps` compute `prepared_columns`."""
    required_columns = list(prepared_columns)
    for step in reversed(steps):
        required_columns = [
            source
            for name in required_columns
            for source in (list_step_inputs(step) if name in list_step_outputs(step) else [name])
        ]
    return list(dict.fromkeys(required_columns))
