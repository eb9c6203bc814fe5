"""Rank a study's attributes by permutation importance (Breiman, 2001) on each fold's held-out rows."""

from collections import defaultdict
from math import ceil, sqrt

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from engine.core import build_feature_matrix, infer_feature_kind
from engine.evaluation import CONFIDENCE_LEVEL, compute_weighted_auc
from engine.findings.binning import bin_column
from engine.findings.correlated_features import find_correlated_features
from engine.findings.findings import BinOutcomes, Factor
from engine.messages import ProgressCallback
from engine.studies import FinishedStudy, apply_model_steps
from engine.trees import Tree, build_root_visits

MAX_FACTOR_COUNT = 60

# The row budget over all folds: a larger study is sampled down to it, and a small one is permuted several times.
PERMUTED_ROW_COUNT = 12_000
# A smaller AUC loss changes no decision. A single fold gives no variance estimate, so its threshold is higher.
MIN_IMPORTANCE = 0.001
MIN_SINGLE_FOLD_IMPORTANCE = 0.01


def rank_factors(study: FinishedStudy, table: pd.DataFrame, progress: ProgressCallback) -> list[Factor]:
    """Return up to `MAX_FACTOR_COUNT` attributes by descending importance, with those that no tree uses last.

    `table` is `study.table` after the final model's preparation steps.
    """
    result, y_true = study.result, study.y_true
    auc_losses = compute_permutation_importances(study, progress)
    unused_losses = np.full(result.fold_count, np.nan)
    used_names = {feature.name for feature in result.model.tree.used_features}
    feature_names = [feature.name for feature in result.attributes]
    fold_importances = {name: np.nan_to_num(auc_losses.get(name, unused_losses)) for name in feature_names}
    ranked_names = sorted(
        feature_names,
        key=lambda name: (name not in auc_losses and name not in used_names, -fold_importances[name].mean()),
    )
    top_names = ranked_names[:MAX_FACTOR_COUNT]
    correlated_by_feature = find_correlated_features(
        table,
        [name for name in top_names if name in used_names],
        [name for name in feature_names if name not in used_names],
    )
    # Some attributes reduce the error by chance in any study, so none is significant unless the tree as a whole is.
    has_signal = result.scores.ranks_better_than_chance
    return [
        Factor(
            attribute=name,
            kind=infer_feature_kind(table[name]),
            importance=max(0.0, float(fold_importances[name].mean())),
            is_significant=has_signal and is_significant_importance(fold_importances[name]),
            used_fold_count=int(np.isfinite(auc_losses.get(name, unused_losses)).sum()),
            improved_fold_count=int((fold_importances[name] > 0).sum()),
            is_in_tree=name in used_names,
            outcomes_by_bin=_count_outcomes_by_bin(table[name], y_true, len(result.classes)),
            twins=correlated_by_feature.get(name, []),
        )
        for name in top_names
    ]


def _count_outcomes_by_bin(column: pd.Series, y_true: np.ndarray, n_classes: int) -> list[BinOutcomes]:
    bins, codes = bin_column(column)
    counts = np.bincount(codes * n_classes + y_true, minlength=len(bins) * n_classes).reshape(-1, n_classes)
    return [BinOutcomes(value_bin, class_counts) for value_bin, class_counts in zip(bins, counts.tolist(), strict=True)]


def compute_permutation_importances(study: FinishedStudy, progress: ProgressCallback) -> dict[str, np.ndarray]:
    """Return, by attribute, the weighted AUC that each fold's tree loses when that attribute is permuted.

    An entry is NaN if that fold's tree does not use the attribute. Attributes that no tree uses are omitted.
    """
    held_out, fold_count = study.held_out, len(study.fold_models)
    rng = np.random.default_rng(study.result.settings.seed)
    auc_losses: dict[str, np.ndarray] = defaultdict(lambda: np.full(fold_count, np.nan))
    for fold_index, model in enumerate(study.fold_models):
        progress(fold_index / fold_count, None)
        prediction_indices = np.flatnonzero(held_out.folds == fold_index)
        sample_indices = _sample_stratified(held_out.truth[prediction_indices], PERMUTED_ROW_COUNT // fold_count, rng)
        prediction_indices = prediction_indices[sample_indices]
        table = apply_model_steps(model, study.table.iloc[held_out.rows[prediction_indices]])
        permutation_count = ceil(PERMUTED_ROW_COUNT / fold_count / len(prediction_indices) / 2)
        y_true = held_out.truth[prediction_indices]
        for name, auc_loss in _compute_fold_importances(model.tree, table, y_true, permutation_count, rng).items():
            auc_losses[name][fold_index] = auc_loss
    return dict(auc_losses)


def _sample_stratified(y_true: np.ndarray, max_row_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the indices of up to `max(max_row_count, 500)` rows, stratified so that a rare class keeps its share."""
    order = np.lexsort((rng.random(len(y_true)), y_true))
    return order[np.linspace(0, len(y_true) - 1, min(len(y_true), max(max_row_count, 500))).round().astype(np.intp)]


def _compute_fold_importances(
    tree: Tree, table: pd.DataFrame, y_true: np.ndarray, permutation_count: int, rng: np.random.Generator
) -> dict[str, float]:
    """Return the AUC loss of each feature that `tree` uses, on `permutation_count` stacked copies of `table`."""
    feature_matrix = np.tile(build_feature_matrix(table, tree.features, tree.used_feature_indices), permutation_count)
    y_true = np.tile(y_true, permutation_count)

    def score_matrix() -> float:
        visits = tree.iter_visits(feature_matrix, build_root_visits(len(y_true)))
        return compute_weighted_auc(y_true, tree.sum_leaf_probabilities(visits, len(y_true))) or 0.0

    baseline_auc, auc_losses = score_matrix(), {}
    for feature_index in tree.used_feature_indices:
        column = feature_matrix[feature_index].copy()
        feature_matrix[feature_index] = rng.permutation(column)
        auc_losses[tree.features[feature_index].name] = baseline_auc - score_matrix()
        feature_matrix[feature_index] = column
    return auc_losses


def is_significant_importance(auc_losses: np.ndarray) -> bool:
    """Return True if the mean of `auc_losses` reaches both the minimum importance and its margin of error."""
    if len(auc_losses) == 1:
        return bool(auc_losses[0] >= MIN_SINGLE_FOLD_IMPORTANCE)
    critical_t = stdtrit(len(auc_losses) - 1, (1 + CONFIDENCE_LEVEL) / 2)
    margin_of_error = critical_t * auc_losses.std(ddof=1) / sqrt(len(auc_losses))
    return bool(auc_losses.mean() >= max(MIN_IMPORTANCE, margin_of_error))
