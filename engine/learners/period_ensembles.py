"""Bag-E and Bag-P: tree ensembles whose members are fitted on different periods."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from engine.core import ColumnKind, TrainingSet
from engine.learners.ensembles import TreeEnsemble
from engine.messages import InputError, ProgressCallback, discard_progress
from engine.trees import Forest, TreeClassifier


@dataclass(frozen=True)
class YearlyForest:
    """The fitted trees of `BagE`, in a form that a later fit can reuse.

    Attributes
    ----------
    forest : Forest
        One tree per period.
    fingerprints : list of str
        For each tree, a hash of its training rows, its learner's parameters and the feature and class names.
    """

    forest: Forest
    fingerprints: list[str]

    def to_bytes(self) -> bytes:
        """Serialize as one line of JSON with the fingerprints, followed by the forest."""
        return json.dumps(self.fingerprints).encode() + b"\n" + self.forest.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> YearlyForest:
        """Deserialize the output of `to_bytes`."""
        fingerprints, _, forest = data.partition(b"\n")
        return cls(Forest.from_bytes(forest), json.loads(fingerprints))


class BagE(TreeEnsemble):
    """Bag-E: the mean probabilities of one tree per year or cohort, so that a new year adds only one tree.

    Parameters
    ----------
    tree : TreeClassifier or None, default=None
        The learner of the members. None means `C45()`.
    n_jobs : int or None, default=None
        The number of threads. None and -1 use every core, -2 all but one, and so on.

    Attributes
    ----------
    forest_ : Forest
        The fitted members.
    size_ : int
        The total number of leaves.
    yearly_ : YearlyForest
        The trees and their fingerprints, to pass as `earlier` to a later fit.
    n_reused_ : int
        The number of trees taken from `earlier`.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def __init__(self, tree: TreeClassifier | None = None, n_jobs: int | None = None) -> None:
        self.tree = tree
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        periods: Any = None,
        earlier: YearlyForest | None = None,
        progress: ProgressCallback = discard_progress,
    ) -> Self:
        """Fit one tree per period.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The features. Text, categorical and boolean columns are categories. Missing values are allowed.
        y : array-like of shape (n_rows,)
            The class labels.
        sample_weight : array-like of shape (n_rows,), optional
            Frequency weights: a weight of 2 counts as two rows. The default is 1.
        periods : array-like of shape (n_rows,)
            Required. Each row's year or cohort. A row with a missing period joins the oldest.
        earlier : YearlyForest, optional
            The `yearly_` of a previous fit. A period whose fingerprint is unchanged reuses its tree.
        progress : callable, optional
            Called as `progress(fraction_complete, log_message)`. It may raise to cancel the fit.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If a parameter or the training data is invalid.
        """
        training_set = self._prepare_training_set(X, y, sample_weight)
        period_ranks = _rank_periods(periods, training_set, sample_weight)
        row_hashes = _hash_rows(training_set)
        configuration = repr((self._base_estimator, training_set.table.feature_names, training_set.class_names))
        year_masks = [period_ranks == rank for rank in range(period_ranks.max() + 1)]
        fingerprints = [
            hashlib.sha256(configuration.encode() + np.sort(row_hashes[year_mask]).tobytes()).hexdigest()
            for year_mask in year_masks
        ]
        tree_by_fingerprint = dict(zip(earlier.fingerprints, earlier.forest.trees, strict=True)) if earlier else {}
        new_year_masks = {
            fingerprint: year_mask
            for fingerprint, year_mask in zip(fingerprints, year_masks, strict=True)
            if fingerprint not in tree_by_fingerprint
        }
        self.n_reused_ = sum(fingerprint in tree_by_fingerprint for fingerprint in fingerprints)
        new_trees = self._grow_trees(training_set, list(new_year_masks.values()), progress, self.n_jobs)
        tree_by_fingerprint.update(zip(new_year_masks, new_trees, strict=True))
        self.forest_ = Forest([tree_by_fingerprint[fingerprint] for fingerprint in fingerprints])
        self.yearly_ = YearlyForest(self.forest_, fingerprints)
        return self


class BagP(TreeEnsemble):
    """Bag-P: the mean probabilities of trees fitted on nested windows, which gives recent terms the most weight.

    The first window has every term, the second all but the oldest, and so on.

    Parameters
    ----------
    tree : TreeClassifier or None, default=None
        The learner of the members. None means `C45()`.
    n_members : int, default=25
        The maximum number of trees. With more terms than this, the windows start at evenly spaced terms.
    n_jobs : int or None, default=None
        The number of threads. None and -1 use every core, -2 all but one, and so on.

    Attributes
    ----------
    forest_ : Forest
        The fitted members.
    size_ : int
        The total number of leaves.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def __init__(self, tree: TreeClassifier | None = None, n_members: int = 25, n_jobs: int | None = None) -> None:
        self.tree = tree
        self.n_members = n_members
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        periods: Any = None,
        progress: ProgressCallback = discard_progress,
    ) -> Self:
        """Fit one tree per window.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The features. Text, categorical and boolean columns are categories. Missing values are allowed.
        y : array-like of shape (n_rows,)
            The class labels.
        sample_weight : array-like of shape (n_rows,), optional
            Frequency weights: a weight of 2 counts as two rows. The default is 1.
        periods : array-like of shape (n_rows,)
            Required. Each row's term or cohort, as values that sort by date. A missing period joins the oldest.
        progress : callable, optional
            Called as `progress(fraction_complete, log_message)`. It may raise to cancel the fit.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If a parameter or the training data is invalid.
        """
        self._require_in_range("n_members", 1, is_integer=True)
        training_set = self._prepare_training_set(X, y, sample_weight)
        period_ranks = _rank_periods(periods, training_set, sample_weight)
        window_masks = [
            period_ranks >= start for start in compute_window_starts(period_ranks.max() + 1, int(self.n_members))
        ]
        self.forest_ = Forest(self._grow_trees(training_set, window_masks, progress, self.n_jobs))
        return self


def compute_window_starts(n_periods: int, max_window_count: int) -> np.ndarray:
    """Return the index of each window's first period: at most `max_window_count`, evenly spaced."""
    return np.linspace(0, n_periods - 1, min(n_periods, max_window_count)).round().astype(int)


def _rank_periods(periods: Any, training_set: TrainingSet, sample_weight: Any) -> np.ndarray:
    """Return the rank of each training row's period. The oldest period and missing periods have rank 0.

    Raise InputError if `periods` is None or has the wrong length.
    """
    if periods is None:
        raise InputError("comparisons.no_periods")
    period_values = pd.Series(periods)
    has_weight = np.ones(len(training_set), dtype=bool) if sample_weight is None else np.asarray(sample_weight) > 0
    if len(period_values) != len(has_weight):
        raise InputError("trees.length_mismatch", rows=len(has_weight), given=len(period_values))
    return np.maximum(pd.factorize(period_values[has_weight], sort=True)[0], 0)


def _hash_rows(training_set: TrainingSet) -> np.ndarray:
    """Return a hash of each row's class, weight and values. Ranks are not hashed, since new values shift them."""
    table, columns = training_set.table, [training_set.y_true, training_set.sample_weight]
    for feature, distinct_values, ranks in zip(table.features, table.distinct_values, table.ranks, strict=True):
        is_category = feature.kind == ColumnKind.CATEGORY
        cell_values = (
            np.array([*feature.categories, ""], dtype=object) if is_category else np.append(distinct_values, np.nan)
        )
        columns.append(pd.util.hash_array(cell_values)[ranks])
    return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False).to_numpy()
