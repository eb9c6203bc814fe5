"""Compact summaries of a table's columns and of each preparation step's effect, for storage and display."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pandas as pd

from engine.core import ColumnKind, Key, get_column_kind
from engine.tables.inference.distinct_values import DistinctValues, format_shortest_number
from engine.tables.preparing import fit_and_apply_step, is_step_applicable
from engine.tables.steps import Drop, PreparationStep, list_step_outputs

_MAX_BAR_COUNT = 12
_MAX_PREVIEW_CELL_LENGTH = 80


@dataclass(frozen=True)
class HistogramBar:
    """The row `count` of one category, value or range."""

    label: Annotated[str, Key("label")]
    count: Annotated[int, Key("count")]


@dataclass(frozen=True)
class ColumnProfile:
    """Summary statistics of one column.

    `bars` holds the most frequent categories, or a histogram of the numbers or years. `minimum`, `median` and `maximum`
    are floats for numbers, ISO strings for dates, and otherwise None. An identifier has only the counts.
    """

    name: Annotated[str, Key("name")]
    kind: Annotated[ColumnKind, Key("kind")]
    missing_count: Annotated[int, Key("empty")]
    distinct_count: Annotated[int, Key("distinct")]
    bars: Annotated[list[HistogramBar], Key("bars")] = field(default_factory=list)
    minimum: Annotated[float | str | None, Key("low")] = None
    median: Annotated[float | str | None, Key("middle")] = None
    maximum: Annotated[float | str | None, Key("high")] = None


@dataclass(frozen=True)
class StepEffect:
    """The table's shape, and the profile of the affected column, before and after one preparation step.

    The profiles are None for a `Drop` step and for a step that was not applicable.
    """

    is_applied: Annotated[bool, Key("applied")]
    shape_before: Annotated[tuple[int, int], Key("shape_before")]
    shape_after: Annotated[tuple[int, int], Key("shape_after")]
    profile_before: Annotated[ColumnProfile | None, Key("before")] = None
    profile_after: Annotated[ColumnProfile | None, Key("after")] = None


def profile_table(frame: pd.DataFrame) -> list[ColumnProfile]:
    return [profile_column(frame, name) for name in frame]


def profile_column(frame: pd.DataFrame, name: str) -> ColumnProfile:
    kind, non_missing_values = get_column_kind(frame, name), frame[name].dropna()
    base_fields = (name, kind, len(frame) - len(non_missing_values), int(non_missing_values.nunique()))
    if kind == ColumnKind.IDENTIFIER or non_missing_values.empty:
        return ColumnProfile(*base_fields)
    if kind == ColumnKind.CATEGORY:
        return ColumnProfile(*base_fields, build_category_bars(non_missing_values, _MAX_BAR_COUNT))
    if kind == ColumnKind.DATE:
        minimum, median, maximum = (
            str(date)[:10] for date in (non_missing_values.min(), non_missing_values.median(), non_missing_values.max())
        )
        return ColumnProfile(
            *base_fields, _build_histogram_bars(non_missing_values.dt.year.to_numpy(float)), minimum, median, maximum
        )
    values = non_missing_values.to_numpy(float)
    return ColumnProfile(*base_fields, _build_histogram_bars(values), *map(float, np.quantile(values, [0, 0.5, 1])))


def build_category_bars(column: pd.Series, max_bar_count: int) -> list[HistogramBar]:
    """Return a bar per category in category order, as ranges need, or the `max_bar_count` most frequent ones."""
    distinct = DistinctValues.from_column(column)
    value_indices = np.arange(len(distinct.texts))
    if len(value_indices) > max_bar_count:
        value_indices = np.argsort(-distinct.counts, kind="stable")[:max_bar_count]
    return [
        HistogramBar(distinct.texts[value_index], int(distinct.counts[value_index])) for value_index in value_indices
    ]


def _build_histogram_bars(values: np.ndarray) -> list[HistogramBar]:
    """Return a bar per distinct finite value if there are few, else per bin of a round width."""
    values = values[np.isfinite(values)]
    if len(unique_values := np.sort(pd.unique(values))) <= _MAX_BAR_COUNT:
        return [
            HistogramBar(format_shortest_number(round(value, 4)), int((values == value).sum()))
            for value in unique_values
        ]
    minimum, maximum = unique_values[0], unique_values[-1]
    power_of_ten = 10 ** np.floor(np.log10((maximum - minimum) / _MAX_BAR_COUNT))
    bin_width = next(
        power_of_ten * multiplier
        for multiplier in (1, 2, 5, 10, 20)
        if (maximum - minimum) / (power_of_ten * multiplier) <= _MAX_BAR_COUNT
    )
    bin_indices = np.floor(np.round(values / bin_width, 6))
    first_bin_index = bin_indices.min()
    bin_counts = np.bincount((bin_indices - first_bin_index).astype(int))
    return [
        HistogramBar(" – ".join(f"{edge * bin_width:.12g}" for edge in (bin_index, bin_index + 1)), int(count))
        for bin_index, count in enumerate(bin_counts, int(first_bin_index))
    ]


def build_preview_rows(frame: pd.DataFrame, row_count: int = 8) -> list[list[float | str | None]]:
    """Return the first `row_count` rows as JSON values, with ISO dates and truncated text."""

    def to_json_value(cell: object) -> float | str | None:
        if pd.isna(cell):
            return None
        if isinstance(cell, pd.Timestamp):
            return cell.date().isoformat()
        return float(cell) if isinstance(cell, int | float) else str(cell)[:_MAX_PREVIEW_CELL_LENGTH]

    return [[to_json_value(cell) for cell in row] for row in frame.head(row_count).to_numpy(object)]


def trace_step_effects(steps: list[PreparationStep], frame: pd.DataFrame) -> tuple[pd.DataFrame, list[StepEffect]]:
    """Fit and apply `steps` in order, and return the prepared table and the effect of each step."""
    effects = []
    for step in steps:
        prepared_frame = fit_and_apply_step(step, frame)
        before_profile = after_profile = None
        is_applied = is_step_applicable(step, frame)
        if is_applied and not isinstance(step, Drop):
            before_profile = profile_column(frame, step.column)
            after_profile = profile_column(prepared_frame, [*list_step_outputs(step), step.column][0])
        effects.append(StepEffect(is_applied, frame.shape, prepared_frame.shape, before_profile, after_profile))
        frame = prepared_frame
    return frame, effects
