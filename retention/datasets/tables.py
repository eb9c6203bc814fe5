"""Summarize and store a dataset's table."""

from typing import Any

import pandas as pd
from django.db import transaction

from engine.tables import PreparationStep, build_preview_rows, find_leaks_by_name, profile_table, trace_step_effects
from retention.datasets.models import (
    Dataset,
    DatasetOrigin,
    DatasetRecipe,
    Description,
    PreparedTableSummary,
    SourceTableSummary,
)
from retention.programmes.models import Programme
from retention.storage.files import save_frame


def summarize_source_table(table: pd.DataFrame) -> SourceTableSummary:
    return SourceTableSummary(len(table), profile_table(table), build_preview_rows(table))


def summarize_prepared_table(
    table: pd.DataFrame, source_summary: SourceTableSummary, steps: list[PreparationStep], origin: DatasetOrigin | None
) -> PreparedTableSummary:
    """Apply `steps` to the source `table` and return the resulting profiles, step effects and suspected leaks."""
    prepared_table, effects = trace_step_effects(steps, table)
    profiles = profile_table(prepared_table) if steps else source_summary.profiles
    # Derived attributes use only records up to the checkpoint, so they cannot leak the outcome, whatever their name.
    derived_columns = {origin.outcome_column, *(label.column for label in origin.labels)} if origin else set()
    leaks = [
        *find_leaks_by_name(name for name in prepared_table if name not in derived_columns),
        *(origin.suspected_leaks if origin else []),
    ]
    leaks_by_column = {leak.column: leak for leak in leaks if leak.column in prepared_table}
    return PreparedTableSummary(profiles, effects, list(leaks_by_column.values()))


def mark_dataset_ready(
    dataset: Dataset, source_summary: SourceTableSummary, prepared_summary: PreparedTableSummary
) -> None:
    """Save the table reference, shape and summaries of `dataset`, and set `is_ready`."""
    effects = prepared_summary.step_effects
    dataset.row_count = effects[-1].shape_after[0] if effects else source_summary.row_count
    dataset.column_count = len(prepared_summary.profiles)
    dataset.is_ready = True
    dataset.save(update_fields=["table", "row_count", "column_count", "is_ready"])
    description_fields = {"source": source_summary, "preparation": prepared_summary}
    dataset.description, _ = Description.objects.update_or_create(dataset=dataset, defaults=description_fields)


@transaction.atomic
def save_dataset_table(dataset: Dataset, table: pd.DataFrame) -> None:
    """Store `table` as the source table of `dataset`, summarize it and mark the dataset ready."""
    source_summary = summarize_source_table(table)
    dataset.table = save_frame(dataset.programme, table)
    prepared_summary = summarize_prepared_table(table, source_summary, dataset.steps, dataset.origin)
    mark_dataset_ready(dataset, source_summary, prepared_summary)


@transaction.atomic
def create_derived_dataset(
    programme: Programme,
    user: Any,
    table: pd.DataFrame,
    origin: DatasetOrigin,
    *,
    current_table: pd.DataFrame | None = None,
    previous_version: Dataset | None = None,
    steps: list[PreparationStep] | None = None,
) -> Dataset:
    """Create a ready dataset from `table`, without uploads or a build job.

    `current_table` holds the students whose outcome is not known yet. If `steps` is None, the recipe of
    `previous_version` is inherited.
    """
    dataset = programme.datasets.create(
        user=user,
        origin=origin,
        recipe=previous_version.recipe if previous_version and steps is None else DatasetRecipe(steps=steps or []),
        previous_version=previous_version,
        version=previous_version.version + 1 if previous_version else 1,
        current_table=None if current_table is None else save_frame(programme, current_table),
    )
    save_dataset_table(dataset, table)
    return dataset
