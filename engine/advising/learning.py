"""Train the calibrated model that predicts whether an enrolment will be passed."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression

from engine.advising.features import PUBLISHED_FEATURES
from engine.advising.table import EnrolmentTable
from engine.core import Key, from_json, run_in_parallel, to_json
from engine.learners import AdaBoost, BagE, Bagging, BagP, YearlyForest
from engine.messages import InputError, ProgressCallback, discard_progress
from engine.trees import C45, Forest, convert_sklearn_tree

# Probabilities are clipped by this much, because a pure leaf gives 0 or 1, whose log odds are infinite.
_PROBABILITY_CLIP = 0.005

MAX_TREES_PER_FOLD = 40
MAX_ROWS_PER_FOLD = 20_000
# The limit on trees times rows in a fold. Trees fitted on many rows vary little, so fewer of them suffice.
_TREE_ROW_BUDGET = 300_000
# The regression target of the lowest passing grade is at most this. That of a failure is 1.
_MARGINAL_PASS_RISK = 0.5

CALIBRATION_FOLD_COUNT = 5
MIN_TRAINING_ROW_COUNT = 30
MIN_CLASS_ROW_COUNT = 3
# Older enrolments still contribute to the features. As training rows they would cost time, and would reflect a
# programme that has since changed.
MAX_TRAINING_ENROLMENTS = 100_000
_MAX_CALIBRATION_ROW_COUNT = 20_000


class AdviceMethod(StrEnum):
    """The adviser's learner: extremely randomized trees (`FOREST`), the published C4.5 tree or an ensemble of it."""

    FOREST = "forest"
    C45 = "c45"
    BAGGING = "bagging"
    ADABOOST = "adaboost"
    BAG_E = "bag-e"
    BAG_P = "bag-p"


@dataclass(frozen=True)
class PlattCoefficients:
    """The linear map (Platt scaling) from the forest's log odds of failure to the calibrated log odds."""

    intercept: Annotated[float, Key("intercept")]
    slope: Annotated[float, Key("slope")]


@dataclass(frozen=True)
class PassModelMetadata:
    """The metadata of a `PassModel`. `fingerprints` identify each year's data, so that Bag-E can reuse its tree."""

    method: Annotated[AdviceMethod, Key("method")]
    calibration: Annotated[PlattCoefficients, Key("calibration")]
    row_count: Annotated[int, Key("rows")]
    fingerprints: Annotated[list[str], Key("fingerprints")] = field(default_factory=list)
    format: Annotated[int, Key("format")] = 1


@dataclass(frozen=True, eq=False)
class PassModel:
    """A forest and its calibration. The forest's first class is failure."""

    metadata: PassModelMetadata
    forest: Forest

    def predict_pass_probabilities(self, features: pd.DataFrame) -> np.ndarray:
        """Return the calibrated probability of passing for each row of `features`."""
        calibration = self.metadata.calibration
        failure_log_odds = _compute_log_odds(self.forest.predict_proba(features)[:, 0])
        return 1 / (1 + np.exp(calibration.intercept + calibration.slope * failure_log_odds))

    def to_bytes(self) -> bytes:
        return json.dumps(to_json(self.metadata)).encode() + b"\n" + self.forest.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> PassModel:
        metadata, _, forest = data.partition(b"\n")
        return cls(from_json(PassModelMetadata, json.loads(metadata)), Forest.from_bytes(forest))


class _CalibrationFold(NamedTuple):
    """The forest fitted on one fold, and its predicted and actual failures for the held-out students."""

    forest: Forest
    risks: np.ndarray
    is_failed: np.ndarray


def train(
    table: EnrolmentTable,
    method: AdviceMethod = AdviceMethod.FOREST,
    columns: list[str] | None = None,
    previous_model: PassModel | None = None,
    progress: ProgressCallback = discard_progress,
) -> PassModel:
    """Fit a model of passing, and calibrate it on folds that keep each student's rows together.

    Parameters
    ----------
    table : EnrolmentTable
        Past enrolments, from `training_table`. Only the latest terms that cover `MAX_TRAINING_ENROLMENTS` are used.
    method : AdviceMethod, default=AdviceMethod.FOREST
        The learner.
    columns : list of str, optional
        The features to use. Defaults to `PUBLISHED_FEATURES` for C4.5, and to all features otherwise.
    previous_model : PassModel, optional
        The model being replaced. Bag-E reuses its trees for the years whose data has not changed.
    progress : callable, optional
        Called with the fraction complete and a log message or None. It may raise to stop training.

    Returns
    -------
    PassModel
        The calibrated model.

    Raises
    ------
    InputError
        If `table` has too few rows, passes, failures or students.
    """
    if not has_enough_training_data(table):
        raise InputError(
            "advising.too_few_rows",
            rows=len(table),
            failed=int((~table.is_passed).sum()),
            least=MIN_TRAINING_ROW_COUNT,
            each=MIN_CLASS_ROW_COUNT,
            students=CALIBRATION_FOLD_COUNT,
        )
    columns = columns or (PUBLISHED_FEATURES if method == AdviceMethod.C45 else list(table.features))
    table = _select_latest_terms(table, MAX_TRAINING_ENROLMENTS)
    calibration_table = (
        table if method == AdviceMethod.FOREST else _select_latest_terms(table, _MAX_CALIBRATION_ROW_COUNT)
    )
    tasks: list[Any] = [
        partial(_fit_fold, calibration_table, method, columns, fold) for fold in range(CALIBRATION_FOLD_COUNT)
    ]
    if method == AdviceMethod.FOREST:
        # The model is the union of the folds' trees, so calibration needs no additional fit.
        folds = run_in_parallel(tasks, progress)
        forest = Forest([tree for fold in folds for tree in fold.forest.trees])
        fingerprints = []
    else:
        final_fit_task = partial(_fit_c45, table, method, columns, previous_model)
        (forest, fingerprints), *folds = run_in_parallel([final_fit_task, *tasks], progress)
    return PassModel(PassModelMetadata(method, _fit_calibration(folds), len(table), fingerprints), forest)


def has_enough_training_data(table: EnrolmentTable) -> bool:
    """Return True if `table` has enough rows, passes, failures and students for `train`."""
    minority_count = min(table.is_passed.sum(), (~table.is_passed).sum())
    return (
        len(table) >= MIN_TRAINING_ROW_COUNT
        and minority_count >= MIN_CLASS_ROW_COUNT
        and len(np.unique(table.student)) >= CALIBRATION_FOLD_COUNT
    )


def _select_latest_terms(table: EnrolmentTable, row_limit: int) -> EnrolmentTable:
    """Return the latest whole terms that cover `row_limit` rows.

    Rows within a term are ordered by student, so part of a term would be a biased sample.
    """
    return table.select_rows(table.term >= table.term[-row_limit]) if len(table) > row_limit else table


def _fit_fold(
    table: EnrolmentTable, method: AdviceMethod, columns: list[str], fold_index: int, progress: ProgressCallback
) -> _CalibrationFold:
    """Fit `method` without the students of fold `fold_index`, and predict their failure risks."""
    is_held_out = np.unique(table.student, return_inverse=True)[1] % CALIBRATION_FOLD_COUNT == fold_index
    train_table, test_table = table.select_rows(~is_held_out), table.select_rows(is_held_out)
    if method == AdviceMethod.FOREST:
        forest = convert_to_forest(fit_extra_trees(train_table, columns, seed=fold_index))
    else:
        forest, _ = _fit_c45(train_table, method, columns, None, progress)
    if forest.classes[0] != "fail":
        return _CalibrationFold(forest, np.zeros(len(test_table)), ~test_table.is_passed)
    return _CalibrationFold(forest, forest.predict_proba(test_table.features)[:, 0], ~test_table.is_passed)


def fit_extra_trees(table: EnrolmentTable, columns: list[str], seed: int) -> ExtraTreesRegressor:
    """Fit a regressor of failure risk on up to `MAX_ROWS_PER_FOLD` rows, with all `columns` except "course"."""
    row_indices = np.random.default_rng(seed).permutation(len(table))[:MAX_ROWS_PER_FOLD]
    numeric_features = table.features[[name for name in columns if name != "course"]].iloc[row_indices]
    estimator = ExtraTreesRegressor(
        n_estimators=min(MAX_TREES_PER_FOLD, _TREE_ROW_BUDGET // len(row_indices)),
        min_samples_leaf=max(7, len(row_indices) // 1000),
        max_features=0.3,
        # Load is confounded with ability. Unconstrained, the trees would predict that adding courses helps to pass.
        monotonic_cst=[int(name == "load") for name in numeric_features],
        random_state=seed,
    )
    return estimator.fit(numeric_features, _compute_soft_targets(table)[row_indices])


def _compute_soft_targets(table: EnrolmentTable) -> np.ndarray:
    """Return 1 for a failure, and for a pass a value that rises from 0 at the median grade as the grade falls.

    Treating a narrow pass as a partial failure improves the ranking, especially when failures are rare.
    """
    shortfall_from_median = (1 - 2 * pd.Series(table.grade).rank(pct=True)).clip(lower=0).fillna(0).to_numpy()
    return np.where(table.is_passed, _MARGINAL_PASS_RISK * shortfall_from_median**2, 1)


def convert_to_forest(estimator: ExtraTreesRegressor) -> Forest:
    """Convert `estimator` to a `Forest`, which can be stored without pickle."""
    return Forest([convert_sklearn_tree(tree, estimator.feature_names_in_, ["fail"]) for tree in estimator.estimators_])


def build_published_tree() -> Any:
    """Return an unfitted C4.5 with the parameters of the published method."""
    return C45(confidence=0.4, min_leaf=40)


def _fit_c45(
    table: EnrolmentTable,
    method: AdviceMethod,
    columns: list[str],
    previous_model: PassModel | None,
    progress: ProgressCallback,
) -> tuple[Forest, list[str]]:
    """Fit the published tree or an ensemble of it. Return the forest and the fingerprints, which only Bag-E has."""
    tree = build_published_tree()
    X = table.features[columns]
    y = np.where(table.is_passed, "pass", "fail")
    if method == AdviceMethod.C45:
        return Forest([tree.fit(X, y).tree_]), []
    if method == AdviceMethod.BAG_E:
        previous_yearly_forest = None
        if previous_model and previous_model.metadata.fingerprints:
            previous_yearly_forest = YearlyForest(previous_model.forest, previous_model.metadata.fingerprints)
        bag_e = BagE(tree, n_jobs=1).fit(X, y, periods=table.year, earlier=previous_yearly_forest, progress=progress)
        return bag_e.yearly_.forest, bag_e.yearly_.fingerprints
    if method == AdviceMethod.BAG_P:
        return BagP(tree, n_jobs=1).fit(X, y, periods=table.term, progress=progress).forest_, []
    ensemble = Bagging(tree, n_jobs=1) if method == AdviceMethod.BAGGING else AdaBoost(tree)
    return ensemble.fit(X, y, progress=progress).forest_, []


def _fit_calibration(folds: list[_CalibrationFold]) -> PlattCoefficients:
    """Fit Platt scaling to the held-out predictions of `folds`."""
    log_odds = _compute_log_odds(np.concatenate([fold.risks for fold in folds]))
    is_failed = np.concatenate([fold.is_failed for fold in folds])
    if is_failed.any() and not is_failed.all():
        regression = LogisticRegression().fit(log_odds[:, None], is_failed)
        if regression.coef_.item() > 0:
            return PlattCoefficients(regression.intercept_.item(), regression.coef_.item())
    # The held-out predictions are no better than chance, so predict the overall failure rate.
    return PlattCoefficients(float(_compute_log_odds(is_failed.mean(keepdims=True))[0]), 0.0)


def _compute_log_odds(risk: np.ndarray) -> np.ndarray:
    risk = risk.clip(_PROBABILITY_CLIP, 1 - _PROBABILITY_CLIP)
    return np.log(risk / (1 - risk))
