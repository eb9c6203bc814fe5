"""Run a comparison as independent parts: one per method, and one for the training windows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd

from engine.comparison.problem import ComparisonProblem, build_study_problem
from engine.comparison.result import (
    REFERENCE_METHOD_KEY,
    WINDOWS_PART_KEY,
    ComparisonEntry,
    ComparisonOptions,
    ComparisonResult,
    MethodFailure,
    MethodTrial,
    WindowComparison,
)
from engine.comparison.trials import evaluate_method, evaluate_windows, fit_display_network
from engine.core import Key, to_field_arguments
from engine.evaluation import compute_anova, compute_corrected_t_test
from engine.learners import COMPARISON_LEARNERS, StoredNetwork
from engine.messages import InputError, Message, ProgressCallback, build_message, discard_progress
from engine.studies import Settings, build_study_design

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ComparisonPart:
    """The output of evaluating one method, or the training windows.

    It holds a `trial` (with a `network` if the method is Bayesian), a `window_comparison` or a `failure`.
    """

    trial: Annotated[MethodTrial | None, Key("trial")] = None
    network: Annotated[StoredNetwork | None, Key("network")] = None
    window_comparison: Annotated[WindowComparison | None, Key("windows")] = None
    failure: Annotated[MethodFailure | None, Key("failure")] = None


def compare_methods(
    table: pd.DataFrame, outcome: str, *, cohort: str | None = None, **options: Any
) -> ComparisonResult:
    """Compare the default study of `table` with other learners, on the same folds.

    Parameters
    ----------
    table : DataFrame
        The students, usually one per row.
    outcome : str
        The column to predict.
    cohort : str, optional
        The column with each student's entry cohort. By default it is detected from its header.
    **options
        The fields of `ComparisonOptions`: `methods` (a list of learner keys), `miss_cost` and `balanced`.

    Returns
    -------
    ComparisonResult
        The methods by descending AUC, with significance tests. Without cohorts, methods that need them are omitted.

    Raises
    ------
    InputError
        If the study is impossible, an option is invalid or every method fails.
    """
    problem = build_study_problem(build_study_design(table, Settings(outcome, cohort=cohort)))
    comparison_options = ComparisonOptions(**to_field_arguments(ComparisonOptions, options))
    part_keys = list_comparison_parts(problem, comparison_options)
    parts = [run_comparison_part(problem, key, comparison_options) for key in part_keys]
    return assemble_comparison(problem, comparison_options, parts)


def list_comparison_parts(problem: ComparisonProblem, options: ComparisonOptions) -> list[str]:
    """Validate `options` and return the part keys. Methods that need periods are omitted if `problem` has none."""
    if unknown_keys := [key for key in options.methods if key not in COMPARISON_LEARNERS]:
        raise InputError("comparisons.unknown_methods", names=unknown_keys, known=list(COMPARISON_LEARNERS))
    if not 0 < options.miss_cost < np.inf:
        raise InputError("trees.bad_setting", name="miss_cost", value=str(options.miss_cost))
    keys = [
        key for key in dict.fromkeys(options.methods) if problem.periods or not COMPARISON_LEARNERS[key].period_kind
    ]
    return [REFERENCE_METHOD_KEY, *keys, *([WINDOWS_PART_KEY] if problem.periods else [])]


def run_comparison_part(
    problem: ComparisonProblem,
    key: str,
    options: ComparisonOptions,
    progress: ProgressCallback = discard_progress,
    thread_count: int | None = None,
) -> ComparisonPart:
    """Run the part `key`. An exception is returned as its `failure`, so that the other parts keep their results."""
    try:
        if key == WINDOWS_PART_KEY:
            return ComparisonPart(window_comparison=evaluate_windows(problem, progress, thread_count))
        trial = evaluate_method(problem, key, options, progress, thread_count)
        network = fit_display_network(problem, key)
        return ComparisonPart(trial, network.to_stored() if network else None)
    except Exception as error:
        return ComparisonPart(failure=MethodFailure(key, _describe_failure(key, error)))


def _describe_failure(key: str, error: Exception) -> Message:
    if isinstance(error, InputError):
        return error.message
    if isinstance(error, MemoryError):
        return build_message("comparisons.out_of_memory")
    logger.exception("The method %s failed", key)
    return build_message("comparisons.method_crashed")


def assemble_comparison(
    problem: ComparisonProblem, options: ComparisonOptions, parts: Sequence[ComparisonPart]
) -> ComparisonResult:
    """Rank the trials in `parts` and test each against the best. Raise `InputError` if every method failed."""
    failures = [part.failure for part in parts if part.failure]
    trials = sorted((part.trial for part in parts if part.trial), key=_get_trial_sort_key)
    if not trials:
        raise InputError("comparisons.all_failed", reason=failures[0].reason)
    best_trial, test_train_ratio = trials[0], problem.compute_test_train_ratio(problem.folds)
    entries = [
        ComparisonEntry(
            trial,
            compute_corrected_t_test(trial.block_aucs, best_trial.block_aucs, test_train_ratio),
            compute_corrected_t_test(trial.block_accuracies, best_trial.block_accuracies, test_train_ratio),
        )
        for trial in trials[1:]
    ]
    test_rows = np.unique(np.concatenate([fold.test for fold in problem.folds]))
    return ComparisonResult(
        options=options,
        entries=[ComparisonEntry(best_trial, None, None), *entries],
        failures=failures,
        auc_anova=compute_anova([trial.block_aucs for trial in trials], test_train_ratio),
        accuracy_anova=compute_anova([trial.block_accuracies for trial in trials], test_train_ratio),
        window_comparison=next((part.window_comparison for part in parts if part.window_comparison), None),
        fold_count=len(problem.folds),
        block_count=len(best_trial.block_aucs),
        positive_student_count=len(np.unique(problem.student_codes[test_rows[problem.y_true[test_rows] == 0]])),
        has_repeated_students=len(np.unique(problem.student_codes)) < len(problem.student_codes),
    )


def _get_trial_sort_key(trial: MethodTrial) -> tuple[float, float]:
    return -round(trial.auc.value if trial.auc else 0, 9), -trial.accuracy.value
