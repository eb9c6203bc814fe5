"""The tasks that run a study.

A study with an attribute search is split into one job part per training set, so that workers can run in parallel.
"""

import json
from functools import lru_cache

import pandas as pd
from django.conf import settings

from engine.core import from_json, to_json_bytes
from engine.evaluation import HeldOutPredictions
from engine.findings import Findings, gather_findings
from engine.messages import Message, build_message
from engine.studies import (
    FinishedStudy,
    FittedPart,
    PartFitter,
    StudyHeadline,
    StudyModel,
    assemble_study,
    build_design_log_messages,
)
from engine.study import execute_study_design
from retention.jobs.context import JobContext
from retention.jobs.registry import register_task
from retention.storage.files import save_file_bytes, save_frame
from retention.studies.models import Study
from retention.studies.selectors import HELD_OUT_INDEX_COLUMNS, load_study_design

# The fraction of a job's progress assigned to fitting. Computing the findings takes the rest.
_FITTING_PROGRESS_FRACTION = 0.8


@register_task("studies.run", keys=["pk"])
def run_study(job_context: JobContext, study_id: str) -> None:
    """Fit and store the study or, if it has an attribute search, enqueue one `fit_study_part` per training set."""
    job_context.report_progress(0, build_message("studies.reading"))
    study = Study.objects.get(pk=study_id)
    design = _load_cached_part_fitter(study_id).design if study.settings.search else load_study_design(study)
    for log_message in build_design_log_messages(design):
        job_context.add_log_message(log_message)
    if design.search:
        part_arguments = [{"pk": study_id, "number": part_index} for part_index in range(len(design.training_sets))]
        job_context.enqueue_branches(fit_study_part, part_arguments, merge_study_parts, {"pk": study_id})
    else:

        def report_progress(fraction: float, log_message: Message | None) -> None:
            job_context.report_progress(_FITTING_PROGRESS_FRACTION * fraction, log_message)

        _finalize_study(job_context, study, execute_study_design(design, report_progress, settings.THREADS))


@register_task("studies.fit_part", keys=["pk", "number"])
def fit_study_part(job_context: JobContext, study_id: str, part_index: int) -> None:
    """Run the search and fit the tree on training set `part_index`, and store the result in the job part."""
    fitted_part = _load_cached_part_fitter(study_id).fit(part_index, job_context.report_progress, settings.THREADS)
    job_context.set_branch_result(to_json_bytes(fitted_part))


@register_task("studies.merge_parts", keys=["pk"])
def merge_study_parts(job_context: JobContext, study_id: str) -> None:
    """Assemble the results of every `fit_study_part` into a finished study and store it."""
    study = Study.objects.get(pk=study_id)
    parts = [
        from_json(FittedPart, json.loads(serialized_part)) for serialized_part in job_context.load_branch_results()
    ]
    _finalize_study(job_context, study, assemble_study(_load_cached_part_fitter(study_id).design, parts))
    _load_cached_part_fitter.cache_clear()


@lru_cache(1)
def _load_cached_part_fitter(study_id: str) -> PartFitter:
    """Load the study's `PartFitter`.

    A worker usually runs several parts of one study in a row, so the cache lets it read and encode the table once.
    """
    return PartFitter(load_study_design(Study.objects.get(pk=study_id)))


def _finalize_study(job_context: JobContext, study: Study, finished_study: FinishedStudy) -> None:
    """Compute the findings, then store the study in the transaction that finishes the job."""
    job_context.report_progress(_FITTING_PROGRESS_FRACTION, build_message("studies.weighing"))
    findings = gather_findings(
        finished_study,
        lambda fraction, log_message: job_context.report_progress(
            _FITTING_PROGRESS_FRACTION + fraction * (1 - _FITTING_PROGRESS_FRACTION)
        ),
    )
    job_context.add_log_message(build_message("studies.finished", leaves=finished_study.result.leaf_count))
    with job_context.finish_atomically():
        save_finished_study(study, finished_study, findings)


def save_finished_study(study: Study, finished_study: FinishedStudy, findings: Findings) -> None:
    """Store `finished_study` and `findings` in `study`. The caller must open a transaction."""
    programme = study.programme
    study.headline = StudyHeadline.from_result(finished_study.result)
    study.findings = findings
    study.result = save_file_bytes(programme, "result.json", to_json_bytes(finished_study.result))
    study.fold_models = save_file_bytes(
        programme, "fold-models.json", to_json_bytes(finished_study.fold_models, list[StudyModel])
    )
    study.table = save_frame(programme, finished_study.table)
    study.held_out_predictions = save_frame(programme, _build_prediction_table(finished_study.held_out))
    study.save(update_fields=["headline", "findings", "result", "fold_models", "table", "held_out_predictions"])


def _build_prediction_table(predictions: HeldOutPredictions) -> pd.DataFrame:
    index_arrays = (predictions.rows, predictions.folds, predictions.truth)
    index_columns = dict(zip(HELD_OUT_INDEX_COLUMNS, index_arrays, strict=True))
    return pd.DataFrame(predictions.probabilities).add_prefix("class ").assign(**index_columns)
