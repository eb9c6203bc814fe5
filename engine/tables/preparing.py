"""Fitting and applying preparation steps.

Row filters are applied once, to the whole table. Steps that learn from data are fitted on training rows only.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from engine.core import ColumnKind, get_column_kind, get_identifier_columns, mark_identifiers
from engine.tables.codebook import map_codes_to_labels
from engine.tables.inference.distinct_values import (
    DistinctValues,
    format_shortest_number,
    remove_unused_categories,
    to_boolean_mask,
)
from engine.tables.inference.text import to_categorical, to_spelling_key
from engine.tables.steps import (
    Age,
    Bin,
    Drop,
    Fill,
    Filter,
    GroupRare,
    Lookup,
    PreparationStep,
    Regroup,
    is_learned_step,
    list_step_inputs,
)


def prepare(steps: list[PreparationStep], table: pd.DataFrame) -> pd.DataFrame:
    """Filter the rows of `table`, then fit and apply every step.

    Use the result for display and export, but not for evaluation: the steps were fitted on all of its rows.

    Parameters
    ----------
    steps : list of PreparationStep
        The steps, in order. A step whose input column is absent or has the wrong kind is skipped.
    table : DataFrame
        A typed table, as `read_table` returns it. It is not modified.

    Returns
    -------
    DataFrame
        The prepared rows, with their original index.
    """
    rows = apply_row_filters(steps, table)
    return apply_steps(fit_steps(steps, rows), rows)


def apply_row_filters(steps: list[PreparationStep], table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `table` that pass the `Filter` steps, with their original columns and index.

    Each filter tests the output of the steps before it. Categories that lose all their rows are removed.
    """
    filter_indices = [step_index for step_index, step in enumerate(steps) if isinstance(step, Filter)]
    if not filter_indices:
        return table
    frame = table.reset_index(drop=True)
    for step in steps[: filter_indices[-1] + 1]:
        frame = fit_and_apply_step(step, frame)
    return remove_unused_categories(table.iloc[frame.index])


def fit_steps(steps: list[PreparationStep], training_frame: pd.DataFrame) -> list[PreparationStep]:
    """Return the steps that apply to `training_frame`, each fitted on the output of the previous ones."""
    fitted_steps = []
    for step in steps:
        if is_step_applicable(step, training_frame):
            fitted_steps.append(_fit_step(step, training_frame))
            training_frame = _apply_step(fitted_steps[-1], training_frame)
    return fitted_steps


def apply_steps(fitted_steps: list[PreparationStep], frame: pd.DataFrame) -> pd.DataFrame:
    """Apply `fitted_steps` to `frame`, skipping filters, so that every student to classify is kept, in order."""
    for step in fitted_steps:
        if is_step_applicable(step, frame):
            frame = _apply_step(step, frame)
    return frame


def fit_and_apply_step(step: PreparationStep, frame: pd.DataFrame) -> pd.DataFrame:
    """Fit `step` on `frame` and apply it. Unlike in `apply_steps`, a filter removes rows."""
    if not is_step_applicable(step, frame):
        return frame
    if isinstance(step, Filter):
        return frame[_compute_filter_mask(step, frame[step.column])]
    return _apply_step(_fit_step(step, frame), frame)


def is_step_applicable(step: PreparationStep, frame: pd.DataFrame) -> bool:
    """Return False if an input column of `step` is absent from `frame`, or has a kind that it does not accept."""
    if isinstance(step, Drop):
        return True
    if any(name not in frame for name in list_step_inputs(step)):
        return False
    return get_column_kind(frame, step.column) in _get_accepted_kinds(step)


def _get_accepted_kinds(step: PreparationStep) -> set[ColumnKind]:
    match step:
        case Age():
            return {ColumnKind.DATE}
        case Bin():
            return {ColumnKind.NUMBER}
        case GroupRare():
            return {ColumnKind.CATEGORY}
        case Regroup() | Fill(value=None):
            return {ColumnKind.NUMBER, ColumnKind.CATEGORY}
        case Fill():
            return {ColumnKind.CATEGORY if isinstance(step.value, str) else ColumnKind.NUMBER}
        case Filter(test="between"):
            return {ColumnKind.DATE if isinstance(step.low, str) or isinstance(step.high, str) else ColumnKind.NUMBER}
    return set(ColumnKind)


def _fit_step(step: PreparationStep, frame: pd.DataFrame) -> PreparationStep:
    match step:
        case Bin() if is_learned_step(step):
            return _fit_bin_step(step, frame[step.column])
        case Fill() if is_learned_step(step):
            return _fit_fill_step(step, frame[step.column])
        case GroupRare():
            return _fit_group_rare_step(step, frame[step.column])
    return step


def _apply_step(step: PreparationStep, frame: pd.DataFrame) -> pd.DataFrame:
    identifiers = get_identifier_columns(frame)
    frame = frame.copy(deep=False)
    match step:
        case Drop():
            frame = frame.drop(columns=step.columns, errors="ignore")
        case Lookup():
            for name, values in _build_lookup_columns(step, frame[step.column]).items():
                frame[name] = values
        case Age():
            frame[step.name] = _compute_ages(step, frame)
        case Bin():
            frame[step.column] = _apply_bin_step(step, frame[step.column])
        case Regroup():
            frame[step.column] = _apply_regroup_step(step, frame[step.column])
        case GroupRare():
            frame[step.column] = _apply_group_rare_step(step, frame[step.column])
        case Fill():
            frame[step.column] = _apply_fill_step(step, frame[step.column])
    return mark_identifiers(frame, identifiers)


def _fit_bin_step(step: Bin, column: pd.Series) -> Bin:
    """Return `step` with rounded equal-frequency or equal-width `cuts`, which may give fewer than `count` bins."""
    values = column.dropna().to_numpy(float)
    if not len(values):
        return replace(step, cuts=[])
    fractions = np.arange(1, step.count) / step.count
    minimum, maximum = values.min(), values.max()
    cuts = (
        np.quantile(values, fractions, method="higher")
        if step.method == "frequency"
        else minimum + fractions * (maximum - minimum)
    )
    # Round to three significant digits of the central range, which avoids labels such as 127.33333.
    central_range = np.ptp(np.quantile(values, [0.05, 0.95], method="nearest")) or maximum - minimum
    decimal_count = 2 - int(np.floor(np.log10(central_range))) if central_range else 0
    rounded_cuts = np.unique(np.round(cuts, max(decimal_count, 0)))
    rounded_cuts = rounded_cuts[(rounded_cuts > minimum) & (rounded_cuts <= maximum)]
    if not len(rounded_cuts) and maximum > minimum:
        rounded_cuts = values[values > minimum].min(keepdims=True)
    return replace(step, cuts=rounded_cuts.tolist())


def _fit_group_rare_step(step: GroupRare, column: pd.Series) -> GroupRare:
    distinct = DistinctValues.from_column(column)
    return replace(step, frequent_categories=sorted(distinct.texts[distinct.counts >= step.min_row_count]))


def _fit_fill_step(step: Fill, column: pd.Series) -> Fill:
    """Return `step` with the median or mode of `column` as its value, or None if every cell is missing."""
    if column.isna().all():
        return replace(step, value=None)
    if pd.api.types.is_numeric_dtype(column):
        return replace(step, value=float(column.median()))
    return replace(step, value=str(column.mode().iloc[0]))


def _apply_bin_step(step: Bin, column: pd.Series) -> pd.Series:
    """Return `column` as a categorical of range labels such as "7 – < 8.5"."""
    cuts = sorted(set(step.cuts))
    cut_labels = [format_shortest_number(cut).replace(".", step.decimal) for cut in cuts]
    labels = (
        [
            f"< {cut_labels[0]}",
            *(f"{lower} – < {upper}" for lower, upper in pairwise(cut_labels)),
            f"≥ {cut_labels[-1]}",
        ]
        if cuts
        else ["…"]
    )
    codes = np.where(column.isna(), -1, np.searchsorted(cuts, column.to_numpy(float), side="right"))
    return pd.Series(pd.Categorical.from_codes(codes, labels), column.index)


def _rename_categories(column: pd.Series, new_names: dict[str, str], default_name: str | None = None) -> pd.Series:
    """Rename the categories of `column`. Those absent from `new_names` get `default_name`, if it is given.

    Categories without rows are kept, in order, so that all folds and later tables have the same categories.
    """
    column = column.astype("category")
    codes, labels = pd.factorize(
        pd.Index([new_names.get(old_name, default_name or old_name) for old_name in column.cat.categories], "str")
    )
    return pd.Series(pd.Categorical.from_codes(np.append(codes, -1)[column.array.codes], labels), column.index)


def _apply_regroup_step(step: Regroup, column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        column = to_categorical(column)
    # A newer export may use another spelling of a category, so absent names are matched by spelling key.
    exact_renamings = {renaming.old: renaming.new for renaming in step.renamings}
    old_names = column.astype("category").cat.categories
    renamings_by_key = {
        to_spelling_key(old_name): new_name
        for old_name, new_name in exact_renamings.items()
        if old_name not in old_names
    }
    new_names = {old_name: renamings_by_key.get(to_spelling_key(old_name), old_name) for old_name in old_names}
    return _rename_categories(column, new_names | exact_renamings)


def _apply_group_rare_step(step: GroupRare, column: pd.Series) -> pd.Series:
    return _rename_categories(column, {name: name for name in step.frequent_categories}, default_name=step.label)


def _apply_fill_step(step: Fill, column: pd.Series) -> pd.Series:
    if step.value is None:
        return column
    if isinstance(column.dtype, pd.CategoricalDtype) and step.value not in column.cat.categories:
        column = column.cat.add_categories([step.value])
    return column.fillna(step.value)


def _build_lookup_columns(step: Lookup, column: pd.Series) -> dict[str, pd.Series]:
    """Return the added columns by name, with missing values where `column` matches no key of `step`."""
    distinct = DistinctValues.from_column(column)
    rows_by_key = {to_spelling_key(key): str(row_index) for row_index, key in enumerate(step.keys)}
    matched_rows = (
        map_codes_to_labels(distinct.texts.map(to_spelling_key).astype("str"), rows_by_key).fillna("-1").astype(int)
    )
    lookup_indices = distinct.expand_to_rows(matched_rows, -1).to_numpy()
    dtypes_by_kind = {ColumnKind.NUMBER: "float64", ColumnKind.DATE: "datetime64[s]", ColumnKind.CATEGORY: "category"}
    return {
        lookup_column.name: pd.Series(
            pd.Series([*lookup_column.values, None], dtype=dtypes_by_kind[lookup_column.kind]).array[lookup_indices],
            column.index,
        )
        for lookup_column in step.added_columns
    }


def _compute_ages(step: Age, frame: pd.DataFrame) -> pd.Series:
    """Return the age in whole years at the reference date, or NaN if it is unknown or negative."""
    birth_dates = frame[step.column].dt
    reference_dates = (
        _to_reference_dates(frame[step.at_column])
        if step.at_column
        else pd.Series(pd.Timestamp(step.at_date), frame.index)
    )
    is_before_birthday = (
        reference_dates.dt.month * 100 + reference_dates.dt.day < birth_dates.month * 100 + birth_dates.day
    )
    years = (reference_dates.dt.year - birth_dates.year - is_before_birthday).astype(float)
    return years.where(years >= 0)


def _to_reference_dates(column: pd.Series) -> pd.Series:
    """Return a date column unchanged, or convert years and term labels to 1 January of their year."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return column
    distinct = DistinctValues.from_column(column)
    years = pd.to_datetime(distinct.texts.str.extract(r"((?:19|20)\d\d)")[0], format="%Y")
    return distinct.expand_to_rows(years.astype("datetime64[s]"), np.datetime64("NaT", "s"))


def _compute_filter_mask(step: Filter, column: pd.Series) -> np.ndarray:
    """Return a mask of the rows that `step` keeps. A listed value absent from `column` is matched by spelling key."""
    if step.test in ("among", "not_among"):
        distinct = DistinctValues.from_column(column)
        spelling_keys = {to_spelling_key(value) for value in set(step.values).difference(distinct.texts)}
        is_listed = [text in step.values or to_spelling_key(text) in spelling_keys for text in distinct.texts]
        return to_boolean_mask(distinct.expand_to_rows(np.array(is_listed, bool), False)) == (step.test == "among")
    row_mask = column.notna()
    if step.low is not None:
        row_mask &= column >= step.low
    if step.high is not None:
        row_mask &= column <= step.high
    return to_boolean_mask(row_mask)
