"""Fit and score one method, or one set of training windows, on a comparison problem."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from engine.comparison.problem import ComparisonProblem, FoldPrediction, measure_fit_and_predict
from engine.comparison.result import (
    REFERENCE_METHOD_KEY,
    ComparisonOptions,
    IntervalEstimate,
    MethodTrial,
    TrainingWindow,
    WindowComparison,
)
from engine.core import limit_native_threads, run_in_parallel
from engine.evaluation import (
    Fold,
    HeldOutPredictions,
    Interval,
    adjust_p_values_holm,
    compute_accuracy,
    compute_corrected_t_test,
    compute_weighted_auc,
    score_predictions,
)
from engine.learners import (
    COMPARISON_LEARNERS,
    BayesianNetwork,
    BayesVMO,
    CostSensitive,
    LearnerSpec,
    compute_window_starts,
)
from engine.messages import ProgressCallback
from engine.trees import C45, warm_up_tree_kernels

MAX_WINDOW_COUNT = 8
# A training window needs this many students in its majority class, and this many in the other classes together.
MIN_WINDOW_CLASS_SIZE = 10


def evaluate_method(
    problem: ComparisonProblem,
    key: str,
    options: ComparisonOptions,
    progress: ProgressCallback,
    thread_count: int | None,
) -> MethodTrial:
    """Run method `key` on every fold of `problem`, in parallel, and score it."""
    warm_up_learner_kernels()
    if key == REFERENCE_METHOD_KEY:
        tasks = [partial(problem.predict_reference, fold, fold_index) for fold_index, fold in enumerate(problem.folds)]
    else:
        tasks = [partial(predict_fold, problem, COMPARISON_LEARNERS[key], options, fold) for fold in problem.folds]
    with limit_native_threads("blas"):
        predictions = run_in_parallel(tasks, progress, thread_count)
    return score_trial(problem, key, problem.folds, predictions, options.miss_cost)


@cache
def warm_up_learner_kernels() -> None:
    """Compile the numba kernels once, so that no method's timing includes compilation."""
    warm_up_tree_kernels()
    X = np.arange(60.0).reshape(30, 2)
    BayesVMO(budget=20).fit(X, X[:, 0] > 29)


def predict_fold(
    problem: ComparisonProblem,
    learner_spec: LearnerSpec,
    options: ComparisonOptions,
    fold: Fold,
    progress: ProgressCallback,
) -> FoldPrediction:
    """Fit `learner_spec` on the training rows of `fold` and predict its test rows.

    The training rows are sampled down to `learner_spec.max_row_count` and weighted according to `options`.
    """
    (train_table, test_table), train_rows = problem.build_fold_tables(fold), fold.train
    if learner_spec.max_row_count and len(train_rows) > learner_spec.max_row_count:
        rng = np.random.default_rng(problem.seed)
        sample_indices = np.sort(rng.choice(len(train_rows), learner_spec.max_row_count, replace=False))
        train_table = train_table.take_rows(sample_indices)
        train_rows = train_rows[sample_indices]
    estimator = build_method_estimator(learner_spec, problem)
    y_true = problem.y_true[train_rows]
    fit_parameters: dict[str, Any] = {"progress": progress} if has_fit_parameter(estimator, "progress") else {}
    if learner_spec.period_kind and problem.periods:
        periods = problem.periods.years if learner_spec.period_kind == "years" else problem.periods.terms
        fit_parameters["periods"] = periods[train_rows]
    if not options.is_weighted:
        return measure_fit_and_predict(
            lambda: estimator.fit(train_table, y_true, **fit_parameters), test_table, problem.n_classes
        )
    costs = {0: options.miss_cost} if 0 in y_true else None
    cost_sensitive_estimator = CostSensitive(estimator, costs, options.balanced)
    return measure_fit_and_predict(
        lambda: cost_sensitive_estimator.fit(train_table, y_true, **fit_parameters).learner_,
        test_table,
        problem.n_classes,
    )


def build_method_estimator(learner_spec: LearnerSpec, problem: ComparisonProblem) -> Any:
    """Return an unfitted estimator for `learner_spec`, single-threaded because the folds already run in parallel."""
    estimator = learner_spec.estimator_class()
    shared_parameters = {"random_state": problem.seed, "n_jobs": 1, "tree": C45(**problem.tree_options)}
    if estimator.get_params().keys() >= problem.tree_options.keys():
        shared_parameters |= problem.tree_options
    supported_parameters = {name: value for name, value in shared_parameters.items() if name in estimator.get_params()}
    return estimator.set_params(**supported_parameters, **learner_spec.parameters)


def score_trial(
    problem: ComparisonProblem,
    key: str,
    folds: Sequence[Fold],
    predictions: Sequence[FoldPrediction],
    miss_cost: float = 1,
) -> MethodTrial:
    """Score `predictions`, one for each of `folds`, both pooled and by block."""
    held_out = HeldOutPredictions.from_folds(
        problem.y_true, folds, [prediction.probabilities for prediction in predictions]
    )
    student_count = len(np.unique(problem.student_codes[held_out.rows]))
    scores = score_predictions(held_out.truth, held_out.probabilities, student_count)
    block_indices = problem.assign_blocks(folds)
    blocks = [
        (held_out.truth[block_indices == block], held_out.probabilities[block_indices == block])
        for block in np.unique(block_indices)
    ]
    false_negative_count = sum(scores.confusion_matrix[0][1:])
    auc = scores.weighted_auc
    max_row_count = COMPARISON_LEARNERS[key].max_row_count if key in COMPARISON_LEARNERS else None
    return MethodTrial(
        key=key,
        auc=IntervalEstimate(auc, scores.auc_interval) if auc is not None and scores.auc_interval else None,
        accuracy=IntervalEstimate(scores.accuracy, scores.accuracy_interval),
        positive_recall=scores.per_class[0].tp_rate,
        mean_cost=(scores.incorrect_count + (miss_cost - 1) * false_negative_count) / scores.prediction_count,
        size=_summarize_folds([prediction.model_size for prediction in predictions]),
        seconds=_summarize_folds([prediction.seconds for prediction in predictions]),
        block_aucs=[compute_weighted_auc(*block) for block in blocks],
        block_accuracies=[compute_accuracy(*block) for block in blocks],
        is_sampled=max_row_count is not None and any(len(fold.train) > max_row_count for fold in folds),
    )


def _summarize_folds(values: list[float]) -> IntervalEstimate:
    """Return the median and range of `values`."""
    return IntervalEstimate(float(np.median(values)), Interval(float(min(values)), float(max(values))))


def fit_display_network(problem: ComparisonProblem, key: str) -> BayesianNetwork | None:
    """Return the network of Bayesian method `key` fitted on all rows, or None for any other method.

    It is fitted without sample weights, so its counts are actual row counts.
    """
    if key == REFERENCE_METHOD_KEY or COMPARISON_LEARNERS[key].size_unit != "arcs":
        return None
    rows = np.arange(len(problem.y_true))
    encoded_table, _ = problem.build_fold_tables(Fold(rows, rows[:1]))
    return build_method_estimator(COMPARISON_LEARNERS[key], problem).fit(encoded_table, problem.y_true).network_


def evaluate_windows(
    problem: ComparisonProblem, progress: ProgressCallback, thread_count: int | None
) -> WindowComparison | None:
    """Test whether the reference learner predicts the latest terms better without the oldest terms.

    Return None if there are fewer than two usable training windows, or if the test rows have only one class.
    """
    if not (problem.periods and problem.periods.latest_fold):
        return None
    train_rows, test_rows = problem.periods.latest_fold
    terms = problem.periods.terms
    term_names = problem.periods.term_names
    training_terms = np.unique(terms[train_rows][~np.isnan(terms[train_rows])])
    folds = {
        term_names[first_period]: Fold(
            train_rows[terms[train_rows] >= first_period] if first_period > training_terms[0] else train_rows, test_rows
        )
        for first_period in training_terms[compute_window_starts(len(training_terms), MAX_WINDOW_COUNT)]
    }
    folds = {first_period: fold for first_period, fold in folds.items() if _has_enough_students(problem, fold.train)}
    if len(folds) < 2 or len(np.unique(problem.y_true[test_rows])) < 2:
        return None
    predictions = run_in_parallel(
        [partial(problem.predict_reference, fold, None) for fold in folds.values()], progress, thread_count
    )
    trials = [
        score_trial(problem, REFERENCE_METHOD_KEY, [fold], [prediction])
        for fold, prediction in zip(folds.values(), predictions, strict=True)
    ]
    test_train_ratio = problem.compute_test_train_ratio([problem.periods.latest_fold])
    auc_gaps = [
        compute_corrected_t_test(trial.block_aucs, trials[0].block_aucs, test_train_ratio) for trial in trials[1:]
    ]
    p_values = adjust_p_values_holm([auc_gap.p_value if auc_gap else 1.0 for auc_gap in auc_gaps])
    auc_gaps = [
        None,
        *(auc_gap and replace(auc_gap, p_value=p_value) for auc_gap, p_value in zip(auc_gaps, p_values, strict=True)),
    ]
    windows = [
        TrainingWindow(first_period, trial.auc, auc_gap)
        for first_period, trial, auc_gap in zip(folds, trials, auc_gaps, strict=True)
        if trial.auc
    ]
    return WindowComparison(term_names[np.nanmin(terms[test_rows])], windows)


def _has_enough_students(problem: ComparisonProblem, rows: np.ndarray) -> bool:
    is_majority_class = problem.y_true[rows] == np.bincount(problem.y_true[rows]).argmax()
    return all(
        len(np.unique(problem.student_codes[rows[class_mask]])) >= MIN_WINDOW_CLASS_SIZE
        for class_mask in (is_majority_class, ~is_majority_class)
    )
