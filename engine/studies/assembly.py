"""Score a study's fitted parts on their held-out rows and assemble the result."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.evaluation import (
    ClassificationScores,
    Fold,
    HeldOutPredictions,
    compute_accuracy,
    compute_corrected_t_test,
    compute_weighted_auc,
    score_predictions,
)
from engine.studies.columns import format_cohort_name, rank_cohorts
from engine.studies.design import StudyDesign
from engine.studies.fitting import FittedPart
from engine.studies.results import (
    FinishedStudy,
    FoldScore,
    LaterCohortScores,
    SearchSummary,
    SelectionCount,
    StudyModel,
    StudyResult,
    predict_class_probabilities,
)


class _FoldEvaluation(NamedTuple):
    held_out: HeldOutPredictions
    scores: ClassificationScores
    fold_scores: list[FoldScore]


def assemble_study(design: StudyDesign, parts: Sequence[FittedPart]) -> FinishedStudy:
    """Score the fitted `parts` of `design` and return the finished study. `parts` may be in any order."""
    final_part, *validation_parts = sorted(parts, key=lambda part: part.index)
    fold_parts = validation_parts[: len(design.folds)]
    fold_models = [part.model for part in fold_parts]
    evaluation = _evaluate_fold_models(design, design.folds, fold_models)
    result = StudyResult(
        settings=design.settings,
        classes=design.classes,
        class_counts=np.bincount(design.y_true).tolist(),
        excluded_rows=design.excluded_rows,
        attributes=design.attributes,
        excluded_columns=design.excluded_columns,
        model=final_part.model,
        scores=evaluation.scores,
        fold_scores=evaluation.fold_scores,
        later_cohorts=_score_later_cohorts(design, validation_parts[-1].model),
        search=_summarize_search(design, final_part, fold_parts, evaluation.fold_scores),
        notes=design.notes,
    )
    return FinishedStudy(result, design.table, evaluation.held_out, fold_models)


def _evaluate_fold_models(design: StudyDesign, folds: list[Fold], models: list[StudyModel]) -> _FoldEvaluation:
    """Score each of `models` on the test rows of its fold, and score the pooled predictions."""
    fold_probabilities, fold_scores = [], []
    for (train, test), model in zip(folds, models, strict=True):
        test_probabilities = predict_class_probabilities(model, design.table.iloc[test])
        y_true = design.y_true[test]
        fold_probabilities.append(test_probabilities)
        fold_scores.append(
            FoldScore(
                compute_accuracy(y_true, test_probabilities),
                compute_weighted_auc(y_true, test_probabilities),
                model.tree.n_leaves,
                len(train),
                len(test),
            )
        )
    held_out = HeldOutPredictions.from_folds(design.y_true, folds, fold_probabilities)
    student_count = len(np.unique(design.student_codes[held_out.rows]))
    scores = score_predictions(held_out.truth, held_out.probabilities, student_count)
    return _FoldEvaluation(held_out, scores, fold_scores)


def _score_later_cohorts(design: StudyDesign, model: StudyModel) -> LaterCohortScores | None:
    if design.later_cohort_fold is None or design.cohorts is None:
        return None
    cohorts = design.cohorts.iloc[design.later_cohort_fold.test]
    first_test_cohort = format_cohort_name(cohorts.iloc[np.nanargmin(rank_cohorts(cohorts))])
    scores = _evaluate_fold_models(design, [design.later_cohort_fold], [model]).scores
    return LaterCohortScores(str(cohorts.name), first_test_cohort, len(design.later_cohort_fold.train), scores)


def _summarize_search(
    design: StudyDesign, final_part: FittedPart, fold_parts: list[FittedPart], fold_scores: list[FoldScore]
) -> SearchSummary | None:
    """Compare the selected attributes with all attributes on the same folds. Return None without a search."""
    if design.search is None or final_part.search is None or final_part.all_attributes_model is None:
        return None
    all_attributes_models = [part.all_attributes_model for part in fold_parts if part.all_attributes_model]
    all_attributes_evaluation = _evaluate_fold_models(design, design.folds, all_attributes_models)
    selection_counts = Counter(name for part in fold_parts for name in part.model.attributes)
    test_row_count = sum(fold.test_row_count for fold in fold_scores)
    test_train_ratio = test_row_count / sum(fold.train_row_count for fold in fold_scores)
    auc_test = compute_corrected_t_test(
        [fold.weighted_auc for fold in fold_scores],
        [fold.weighted_auc for fold in all_attributes_evaluation.fold_scores],
        test_train_ratio,
    )
    accuracy_test = compute_corrected_t_test(
        [fold.accuracy for fold in fold_scores],
        [fold.accuracy for fold in all_attributes_evaluation.fold_scores],
        test_train_ratio,
    )
    return SearchSummary(
        **vars(final_part.search),
        settings=design.search,
        selection_counts=[
            SelectionCount(name, selection_counts[name])
            for name in sorted(design.attribute_names, key=lambda name: -selection_counts[name])
        ],
        all_attributes_scores=all_attributes_evaluation.scores,
        all_attributes_leaf_count=final_part.all_attributes_model.tree.n_leaves,
        auc_test=auc_test,
        accuracy_test=accuracy_test,
    )
