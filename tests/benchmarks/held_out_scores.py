"""Cross-validated scores of a learner, and the reference scores to compare them with."""

from sklearn.model_selection import StratifiedKFold, cross_validate

# J48's accuracy and AUC, and boosting's AUC, as ../shared/data/README.md gives them for these folds.
PEER_SCORES = {
    "dropout": (0.753, 0.826, 0.906),
    "dropout-admission": (0.623, 0.696, 0.799),
    "school-mat": (0.808, 0.800, 0.909),
    "graduation": (0.669, 0.707, 0.750),
}


def score_held_out(learner, X, y, seed):
    """Return the mean accuracy and weighted AUC of `learner` over 5 folds, or the first 2 above 50,000 rows."""
    folds = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y))[: 2 if len(y) > 50_000 else 5]
    scores = cross_validate(learner, X, y.cat.codes, cv=folds, scoring=["accuracy", "roc_auc_ovr_weighted"])
    return scores["test_accuracy"].mean(), scores["test_roc_auc_ovr_weighted"].mean()


def compute_gap_closed(auc, baseline_auc, boosting_auc):
    """Return the percentage of the interval from `baseline_auc` to `boosting_auc` that `auc` covers."""
    return 100 * (auc - baseline_auc) / (boosting_auc - baseline_auc)
