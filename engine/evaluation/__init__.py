"""Validation folds, held-out scores, calibration and significance tests."""

from engine.evaluation.calibration import assign_quantile_bins, compute_calibration_table
from engine.evaluation.metrics import compute_accuracy, compute_auc, compute_weighted_auc, score_predictions
from engine.evaluation.scores import (
    CONFIDENCE_LEVEL,
    ClassificationRates,
    ClassificationScores,
    ClassScores,
    Interval,
    ScoreDifference,
    classify_auc,
    compute_wilson_interval,
)
from engine.evaluation.significance import (
    FTestResult,
    adjust_p_values_holm,
    compute_anova,
    compute_corrected_t_test,
    rank_methods,
)
from engine.evaluation.validation import MAX_FOLD_COUNT, Fold, HeldOutPredictions, Validation, build_folds

__all__ = [
    "CONFIDENCE_LEVEL",
    "MAX_FOLD_COUNT",
    "ClassScores",
    "ClassificationRates",
    "ClassificationScores",
    "FTestResult",
    "Fold",
    "HeldOutPredictions",
    "Interval",
    "ScoreDifference",
    "Validation",
    "adjust_p_values_holm",
    "assign_quantile_bins",
    "build_folds",
    "classify_auc",
    "compute_accuracy",
    "compute_anova",
    "compute_auc",
    "compute_calibration_table",
    "compute_corrected_t_test",
    "compute_weighted_auc",
    "compute_wilson_interval",
    "rank_methods",
    "score_predictions",
]
