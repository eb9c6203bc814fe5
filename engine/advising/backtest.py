"""Back-test the course adviser: for each term, train on the earlier terms and score on that term.

In the stored result types, an undefined score is None.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Annotated

import numpy as np
import pandas as pd

from engine.advising.advice import WRONG_PASS_COSTS, compute_pass_threshold
from engine.advising.course_statistics import CourseStatistics, compute_expected_grades
from engine.advising.features import BASIC_FEATURES, POTENTIAL_FEATURES
from engine.advising.learning import AdviceMethod, PassModel, has_enough_training_data, train
from engine.advising.table import EnrolmentTable, build_enrolment_table
from engine.advising.transcript import Transcript
from engine.core import MIN_GROUP_SIZE, Key, to_field_arguments
from engine.evaluation import Interval, assign_quantile_bins, compute_auc, compute_calibration_table, score_predictions
from engine.messages import InputError, ProgressCallback, build_message, discard_progress

MAX_CALIBRATION_BIN_COUNT = 10
MIN_ROWS_PER_CALIBRATION_BIN = 50


@dataclass(frozen=True)
class GradeErrors:
    """The mean absolute error of each grade predictor. `both` is that of the expected grade that advice shows."""

    course_mean: Annotated[float, Key("course_mean")]
    item_based: Annotated[float, Key("item_based")]
    student_based: Annotated[float, Key("student_based")]
    both: Annotated[float, Key("both")]


@dataclass(frozen=True)
class BacktestScores:
    """The scores for one term, or for all terms pooled if `term` is empty.

    `auc` treats failure as the positive class. `accuracy` is that of predicting a pass above a probability of 0.5, and
    `baseline_accuracy` that of predicting a pass for every enrolment.
    """

    term: Annotated[str, Key("term")]
    enrolment_count: Annotated[int, Key("rows")]
    student_count: Annotated[int, Key("students")]
    auc: Annotated[float | None, Key("auc")]
    auc_interval: Annotated[Interval | None, Key("auc_interval")]
    accuracy: Annotated[float, Key("accuracy")]
    baseline_accuracy: Annotated[float, Key("baseline")]
    grade_errors: Annotated[GradeErrors | None, Key("grade_errors")]


@dataclass(frozen=True)
class BacktestCalibrationBin:
    """The mean predicted pass probability and the observed pass rate in one bin of enrolments."""

    mean_probability: Annotated[float, Key("predicted")]
    pass_rate: Annotated[float, Key("observed")]
    row_count: Annotated[int, Key("rows")]


@dataclass(frozen=True)
class RatesAtCost:
    """The error rates at the threshold `compute_pass_threshold(cost)`.

    `warned_failure_rate` is the fraction of failures with a warning, `false_warning_rate` the fraction of passes with
    one, and `wrong_pass_rate` the fraction of predicted passes that failed. Each is None if its denominator covers
    fewer than `MIN_GROUP_SIZE` students.
    """

    cost: Annotated[int, Key("cost")]
    accuracy: Annotated[float, Key("accuracy")]
    warned_failure_rate: Annotated[float | None, Key("failures_warned")]
    false_warning_rate: Annotated[float | None, Key("passes_warned")]
    wrong_pass_rate: Annotated[float | None, Key("wrong_passes")]


@dataclass(frozen=True)
class FeatureSetAuc:
    """The last term's AUC with one feature set, for the selected method and for the published C4.5 tree."""

    feature_set: Annotated[str, Key("attributes")]
    auc: Annotated[float | None, Key("auc")]
    published_auc: Annotated[float | None, Key("published_auc")]


@dataclass(frozen=True)
class BacktestResult:
    """The stored result of a back-test. `overall_scores`, `calibration_bins` and `rates_by_cost` pool all terms."""

    method: Annotated[AdviceMethod, Key("method")]
    term_scores: Annotated[list[BacktestScores], Key("terms")]
    overall_scores: Annotated[BacktestScores, Key("overall")]
    calibration_bins: Annotated[list[BacktestCalibrationBin], Key("calibration")]
    rates_by_cost: Annotated[list[RatesAtCost], Key("costs")]
    feature_set_aucs: Annotated[list[FeatureSetAuc], Key("gains")]
    format: Annotated[int, Key("format")] = 1

    @property
    def last_term_scores(self) -> BacktestScores:
        return self.term_scores[-1]


def run_last_term_backtest(transcript: Transcript, method: AdviceMethod = AdviceMethod.FOREST) -> BacktestScores:
    """Score `method` on the last complete term, however few its students.

    Raise `InputError` if the earlier terms have too little training data.
    """
    table = build_enrolment_table(transcript)
    term = int(table.term[-1])
    train_table = table.select_training_rows(term)
    if not len(train_table):
        raise InputError("advising.two_terms")
    predictions = _predict_term(transcript, table, term, train(train_table, method))
    return _score_predictions(table.catalog.format_term(term), predictions)


def run_backtest(
    transcript: Transcript, method: AdviceMethod = AdviceMethod.FOREST, progress: ProgressCallback = discard_progress
) -> BacktestResult | None:
    """Score `method` on every term that has enough students and enough training data, or return None if none has.

    The result describes no group smaller than `MIN_GROUP_SIZE`.
    """
    table = build_enrolment_table(transcript, lambda fraction_complete, log_message: progress(0, log_message))
    terms = _list_testable_terms(table)
    if not terms:
        return None
    feature_sets = _build_feature_sets(table)
    fit_counter, fit_count = count(), len(terms) + 2 * len(feature_sets)

    def fit_model(
        term: int, method: AdviceMethod, columns: list[str] | None = None, previous_model: PassModel | None = None
    ) -> PassModel:
        completed_fit_count = next(fit_counter)
        train_table = table.select_training_rows(term)
        return train(
            train_table,
            method,
            columns,
            previous_model,
            lambda fraction_complete, _: progress((completed_fit_count + fraction_complete) / fit_count, None),
        )

    predictions_by_term, model = {}, None
    for term in terms:
        term_label = table.catalog.format_term(term)
        model = fit_model(term, method, previous_model=model)
        predictions_by_term[term_label] = _predict_term(transcript, table, term, model)
        progress(len(predictions_by_term) / fit_count, build_message("advising.tested_term", term=term_label))
    pooled_predictions = pd.concat(predictions_by_term.values())
    last_term_table = table.select_rows(table.term == terms[-1])
    return BacktestResult(
        method=method,
        term_scores=[
            _score_predictions(term_label, predictions) for term_label, predictions in predictions_by_term.items()
        ],
        overall_scores=_score_predictions("", pooled_predictions),
        calibration_bins=_compute_calibration_bins(pooled_predictions),
        rates_by_cost=[_compute_rates_at_cost(pooled_predictions, cost) for cost in WRONG_PASS_COSTS],
        feature_set_aucs=_score_feature_sets(last_term_table, method, feature_sets, fit_model),
    )


def _list_testable_terms(table: EnrolmentTable) -> list[int]:
    student_counts = pd.Series(table.student).groupby(table.term).nunique()
    terms = student_counts.index[student_counts >= MIN_GROUP_SIZE].tolist()
    return [term for term in terms if has_enough_training_data(table.select_training_rows(term))]


def _predict_term(transcript: Transcript, table: EnrolmentTable, term: int, model: PassModel) -> pd.DataFrame:
    """Return one row per enrolment in `term`, with its result, pass probability and predicted grades."""
    test_table = table.select_rows(table.term == term)
    past_rows = transcript.rows.select_before_term(term)
    course_statistics = CourseStatistics(transcript.catalog, past_rows, term)
    predictions = pd.DataFrame(
        {
            "student": test_table.student,
            "passed": test_table.is_passed,
            "chance": model.predict_pass_probabilities(test_table.features),
            "grade": test_table.grade if course_statistics.is_graded.any() else np.nan,
            "course_mean": test_table.features["difficulty"],
            "item_based": test_table.features["expected_grade"],
            "student_based": course_statistics.predict_student_based_grades(
                past_rows, test_table.student, test_table.course
            ),
        }
    )
    predicted_grades = (predictions["item_based"] + predictions["student_based"]).to_numpy() / 2
    return predictions.assign(
        both=compute_expected_grades(course_statistics, predicted_grades, predictions["chance"].to_numpy())
    )


def _score_predictions(term_label: str, predictions: pd.DataFrame) -> BacktestScores:
    is_passed = predictions["passed"].to_numpy()
    pass_probabilities = predictions["chance"].to_numpy()
    student_count = predictions["student"].nunique()
    probabilities = np.column_stack([1 - pass_probabilities, pass_probabilities])
    scores = score_predictions(is_passed.astype(int), probabilities, student_count)
    predicted_grades = predictions[["course_mean", "item_based", "student_based", "both"]]
    mean_absolute_errors = predicted_grades.sub(predictions["grade"], axis=0).abs().mean()
    grade_errors = None
    if mean_absolute_errors.notna().all():
        grade_errors = GradeErrors(**to_field_arguments(GradeErrors, mean_absolute_errors.to_dict()))
    return BacktestScores(
        term=term_label,
        enrolment_count=len(predictions),
        student_count=student_count,
        auc=scores.per_class[0].auc,
        auc_interval=scores.per_class[0].auc_interval,
        accuracy=scores.accuracy,
        baseline_accuracy=float(is_passed.mean()),
        grade_errors=grade_errors,
    )


def _compute_calibration_bins(predictions: pd.DataFrame) -> list[BacktestCalibrationBin]:
    """Return quantile bins of pass probability, each with at least `MIN_GROUP_SIZE` students."""
    probabilities = predictions["chance"].to_numpy()
    max_bin_count = min(len(predictions) // MIN_ROWS_PER_CALIBRATION_BIN, MAX_CALIBRATION_BIN_COUNT)
    bin_indices = assign_quantile_bins(probabilities, predictions["student"].to_numpy(), max_bin_count, MIN_GROUP_SIZE)
    table = compute_calibration_table(probabilities, predictions["passed"].to_numpy(), bin_indices)
    return [BacktestCalibrationBin(entry.mean_probability, entry.observed_rate, entry.row_count) for entry in table]


def _compute_rates_at_cost(predictions: pd.DataFrame, cost: int) -> RatesAtCost:
    is_warned = predictions["chance"] < compute_pass_threshold(cost)
    is_passed = predictions["passed"]

    def compute_rate(event_mask: pd.Series, population_mask: pd.Series) -> float | None:
        if predictions["student"][population_mask].nunique() < MIN_GROUP_SIZE:
            return None
        return float(event_mask[population_mask].mean())

    accuracy = float((is_warned != is_passed).mean())
    return RatesAtCost(
        cost,
        accuracy,
        compute_rate(is_warned, ~is_passed),
        compute_rate(is_warned, is_passed),
        compute_rate(~is_passed, ~is_warned),
    )


def _build_feature_sets(table: EnrolmentTable) -> dict[str, list[str]]:
    potential_sets = {name: [*BASIC_FEATURES, "difficulty", name] for name in POTENTIAL_FEATURES}
    return {
        "basic": BASIC_FEATURES,
        "difficulty": [*BASIC_FEATURES, "difficulty"],
        **potential_sets,
        "all": list(table.features),
    }


def _score_feature_sets(
    test_table: EnrolmentTable,
    method: AdviceMethod,
    feature_sets: dict[str, list[str]],
    fit_model: Callable[..., PassModel],
) -> list[FeatureSetAuc]:
    @cache
    def compute_set_auc(method: AdviceMethod, set_name: str) -> float | None:
        model = fit_model(int(test_table.term[0]), method, feature_sets[set_name])
        return compute_auc(test_table.is_passed, model.predict_pass_probabilities(test_table.features))

    return [
        FeatureSetAuc(set_name, compute_set_auc(method, set_name), compute_set_auc(AdviceMethod.C45, set_name))
        for set_name in feature_sets
    ]
