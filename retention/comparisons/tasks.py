"""Background tasks for comparisons. The job has one part per method, so that workers can run them in parallel."""

import json
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.conf import settings

from engine.comparison import (
    ComparisonOptions,
    ComparisonPart,
    ComparisonProblem,
    MethodFailure,
    assemble_comparison,
    build_adviser_problem,
    build_study_problem,
    list_comparison_parts,
    run_comparison_part,
)
from engine.core import from_json, to_json, to_json_bytes
from engine.messages import InputError, build_message
from retention.advising.selectors import load_enrolment_table, load_pass_model
from retention.comparisons.models import Comparison
from retention.jobs.context import JobContext, JobTimeout
from retention.jobs.registry import register_task
from retention.storage.files import delete_unreferenced_files, save_file_bytes
from retention.studies.selectors import load_study_context, load_study_design


@register_task("comparisons.plan", keys=["pk", "options"])
def plan_comparison_parts(job_context: JobContext, comparison_id: str, options_json: dict[str, Any]) -> None:
    """Queue a branch for each part of the comparison, followed by `merge_comparison_parts`."""
    comparison = Comparison.objects.get(pk=comparison_id)
    adviser_model_id = str(comparison.adviser.model_id) if comparison.adviser else None
    shared_arguments = {"pk": comparison_id, "model": adviser_model_id, "options": options_json}
    problem = _load_comparison_problem(comparison_id, adviser_model_id)
    part_keys = list_comparison_parts(problem, from_json(ComparisonOptions, options_json))
    job_context.enqueue_branches(
        evaluate_comparison_part,
        [shared_arguments | {"key": part_key} for part_key in part_keys],
        merge_comparison_parts,
        shared_arguments,
    )


@register_task("comparisons.evaluate_method", keys=["pk", "model", "options", "key"])
def evaluate_comparison_part(
    job_context: JobContext,
    comparison_id: str,
    adviser_model_id: str | None,
    options_json: dict[str, Any],
    part_key: str,
) -> None:
    """Evaluate the method or training-window test `part_key`, and store it as the branch result."""
    try:
        part = run_comparison_part(
            _load_comparison_problem(comparison_id, adviser_model_id),
            part_key,
            from_json(ComparisonOptions, options_json),
            job_context.report_progress,
            settings.THREADS,
        )
    except JobTimeout as timeout:
        # The timeout applies per part. Record it as this method's failure, so that the job keeps the other results.
        part = ComparisonPart(failure=MethodFailure(part_key, timeout.message))
    if part.trial:
        job_context.add_log_message(build_message("comparisons.tried", key=part_key, is_study=adviser_model_id is None))
    job_context.set_branch_result(to_json_bytes(part))


@register_task("comparisons.merge_parts", keys=["pk", "model", "options"])
def merge_comparison_parts(
    job_context: JobContext, comparison_id: str, adviser_model_id: str | None, options_json: dict[str, Any]
) -> None:
    """Combine the branch results, and replace the comparison's result and networks file."""
    parts = [from_json(ComparisonPart, json.loads(part_json)) for part_json in job_context.load_branch_results()]
    problem = _load_comparison_problem(comparison_id, adviser_model_id)
    result = assemble_comparison(problem, from_json(ComparisonOptions, options_json), parts)
    networks_by_method = {part.trial.key: to_json(part.network) for part in parts if part.trial and part.network}
    _load_comparison_problem.cache_clear()
    with job_context.finish_atomically():
        comparison = Comparison.objects.get(pk=comparison_id)
        comparison.result, comparison.aucs = result, result.auc_by_method
        comparison.adviser_model = UUID(adviser_model_id) if adviser_model_id else None
        comparison.networks = save_file_bytes(
            comparison.programme, "networks.json", json.dumps(networks_by_method).encode()
        )
        comparison.save()
        delete_unreferenced_files(comparison.programme)


@lru_cache(maxsize=1)
def _load_comparison_problem(comparison_id: str, adviser_model_id: str | None) -> ComparisonProblem:
    """Return the data and folds of a comparison. It is cached because a worker usually runs several parts.

    `adviser_model_id` is None for a study. Raise `InputError` if it is no longer the adviser's model.
    """
    comparison = Comparison.objects.get(pk=comparison_id)
    if study := comparison.study:
        search_fold_models = load_study_context(study).finished_study.fold_models if study.settings.search else []
        features_by_fold = [fold_model.attributes for fold_model in search_fold_models]
        return build_study_problem(load_study_design(study), features_by_fold)
    if not comparison.adviser or str(comparison.adviser.model_id) != adviser_model_id:
        raise InputError("comparisons.adviser_changed")
    method = load_pass_model(comparison.adviser).metadata.method
    return build_adviser_problem(load_enrolment_table(comparison.adviser), method)
