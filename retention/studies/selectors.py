"""Read studies from the database. The files of a finished study never change, so each process caches them."""

import json
import os
from functools import lru_cache, partial
from typing import Any
from uuid import UUID

import pandas as pd
from django.conf import settings

from engine.core import ColumnKind, from_json
from engine.evaluation import HeldOutPredictions
from engine.findings import Findings
from engine.search import plan_search
from engine.studies import (
    FinishedStudy,
    Settings,
    StudyDesign,
    StudyModel,
    StudyRecipe,
    StudyResult,
    build_study_design,
)
from engine.trees import PooledTree, pool_small_branches
from retention.core.caching import BoundedCache
from retention.datasets.models import Dataset
from retention.storage.files import load_frame, read_file_bytes
from retention.studies.context import StudyContext
from retention.studies.models import Study

# The number of studies whose aggregates, and whose student tables, each process keeps in memory.
RESULT_CACHE_SIZE = 24
TABLE_CACHE_SIZE = 6

# Stored column names of the held-out predictions. Every other column holds the probability of one class.
HELD_OUT_INDEX_COLUMNS = ["row", "fold", "truth"]


def load_study_context(study: Study) -> StudyContext:
    """Load the context of the finished `study`. Its name and sensitive columns are never cached."""
    result, recipe, cache = _load_cached_aggregates(study.pk)
    return StudyContext(
        name=str(study),
        result=result,
        recipe=recipe,
        load_finished_study=partial(_load_cached_finished_study, study.pk),
        load_current_students=partial(_load_cached_current_students, study.pk) if study.current_students_id else None,
        load_findings=partial(_load_findings, study.pk),
        sensitive_columns=study.sensitive_columns,
        programme_name=study.programme.name,
        is_simulated=study.programme.is_simulated,
        created_at=study.created_at,
        cache=cache,
    )


@lru_cache(RESULT_CACHE_SIZE)
def _load_cached_aggregates(study_id: UUID) -> tuple[StudyResult, StudyRecipe, BoundedCache]:
    study = Study.objects.select_related("result").get(pk=study_id)
    return load_study_result(study), study.recipe, BoundedCache()


def _load_findings(study_id: UUID) -> Findings:
    findings = Study.objects.only("findings").get(pk=study_id).findings
    assert findings
    return findings


@lru_cache(TABLE_CACHE_SIZE)
def _load_cached_finished_study(study_id: UUID) -> FinishedStudy:
    study = Study.objects.select_related("table", "held_out_predictions", "fold_models").get(pk=study_id)
    return load_finished_study(study, _load_cached_aggregates(study_id)[0])


@lru_cache(TABLE_CACHE_SIZE)
def _load_cached_current_students(study_id: UUID) -> pd.DataFrame:
    return load_frame(Study.objects.select_related("current_students").get(pk=study_id).current_students)


def load_study_result(study: Study) -> StudyResult:
    return from_json(StudyResult, json.loads(read_file_bytes(study.result)))


def load_finished_study(study: Study, result: StudyResult) -> FinishedStudy:
    """Load the table, held-out predictions and fold models of `study`, and combine them with `result`."""
    prediction_table = load_frame(study.held_out_predictions)
    row_indices, fold_indices, y_true = (prediction_table[name].to_numpy() for name in HELD_OUT_INDEX_COLUMNS)
    predictions = HeldOutPredictions(
        row_indices, fold_indices, y_true, prediction_table.drop(columns=HELD_OUT_INDEX_COLUMNS).to_numpy()
    )
    fold_models = from_json(list[StudyModel], json.loads(read_file_bytes(study.fold_models)))
    return FinishedStudy(result, load_frame(study.table), predictions, fold_models)


def get_visible_tree(study_context: StudyContext, suppress_small_groups: bool) -> PooledTree:
    """Return the study's tree, with small branches pooled if `suppress_small_groups` is True."""
    tree = study_context.result.model.tree
    return study_context.cache.get_or_compute(
        ("explorer.tree", suppress_small_groups),
        lambda: pool_small_branches(tree) if suppress_small_groups else PooledTree.from_full_tree(tree),
    )


def load_study_design(study: Study) -> StudyDesign:
    """Build the design of `study` from its frozen table, settings and recipe."""
    recipe = study.recipe
    return build_study_design(
        load_frame(study.source), study.settings, recipe.steps, recipe.labels, recipe.suspected_leaks
    )


def estimate_study_search_seconds(study_settings: Settings, row_count: int, attribute_count: int) -> float:
    """Estimate the duration of the attribute search: one run on all rows plus one per fold, on all threads.

    Raise `InputError`, which suggests another method if there is one, if the search would take too long.
    """
    assert study_settings.search is not None
    required_count = len(study_settings.search.keep)
    plan = plan_search(
        study_settings.search.method,
        row_count=row_count,
        optional_feature_count=attribute_count - required_count,
        required_feature_count=required_count,
        learner=study_settings.learner,
    )
    thread_count = settings.THREADS or os.cpu_count() or 1
    return plan.seconds * (1 + study_settings.validation.max_fold_count) / thread_count


def find_latest_dataset_id(study: Study) -> Any:
    """Return the id of the latest ready version of the study's dataset, or `study.dataset_id` if none is newer."""
    version_ids, latest_id = {study.dataset_id}, study.dataset_id
    datasets = study.programme.datasets.order_by("version", "created_at")
    for dataset_id, previous_id, is_ready in datasets.values_list("pk", "previous_version", "is_ready"):
        if previous_id in version_ids:
            version_ids.add(dataset_id)
            latest_id = dataset_id if is_ready else latest_id
    return latest_id


def find_changed_columns(study: Study, dataset: Dataset) -> list[str]:
    """Return the columns that `dataset` adds (except identifiers) or lacks, compared with the finished `study`.

    The user must decide which of them a rerun uses.
    """
    result = load_study_context(study).result
    study_columns = {
        result.settings.outcome,
        *(attribute.name for attribute in result.attributes),
        *(exclusion.column for exclusion in result.excluded_columns),
    }
    kind_by_column = {profile.name: profile.kind for profile in dataset.profiles}
    added_columns = [
        name for name, kind in kind_by_column.items() if name not in study_columns and kind != ColumnKind.IDENTIFIER
    ]
    return [*added_columns, *sorted(study_columns - set(kind_by_column))]
