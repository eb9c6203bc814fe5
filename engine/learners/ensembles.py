"""The base class of the tree ensembles, and bagging and AdaBoost.M1."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import log
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from engine.core import FrameClassifier, TrainingSet, build_training_set, run_in_parallel
from engine.messages import ProgressCallback, discard_progress
from engine.trees import C45, Forest, Tree, TreeClassifier


class TreeEnsemble(FrameClassifier):
    """Base class of the estimators whose model is a `Forest` of trees grown by `tree`, or by `C45()` if it is None."""

    tree: TreeClassifier | None
    forest_: Forest

    @property
    def size_(self) -> int:
        """The total number of leaves."""
        return sum(tree.n_leaves for tree in self.forest_.trees)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities, of shape (n_rows, n_classes), in the order of `classes_`."""
        check_is_fitted(self)
        return self.forest_.predict_proba(self._align_columns(X))

    @property
    def _base_estimator(self) -> TreeClassifier:
        return C45() if self.tree is None else self.tree

    def _prepare_training_set(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        """Validate the base estimator's parameters, encode the data, and set `classes_` and the feature metadata."""
        self._base_estimator.validate_parameters()
        training_set = build_training_set(X, y, sample_weight)
        self._set_input_metadata(X, training_set)
        return training_set

    def _grow_trees(
        self,
        training_set: TrainingSet,
        row_counts_by_tree: Sequence[np.ndarray],
        progress: ProgressCallback,
        thread_count: int | None,
    ) -> list[Tree]:
        """Return one tree per array of `row_counts_by_tree`, which gives the multiplicity of each row."""

        def grow_member(row_counts: np.ndarray, member_progress: ProgressCallback) -> Tree:
            member_progress(0, None)
            return self._base_estimator.grow_tree(resample_training_set(training_set, row_counts))

        if thread_count == 1:
            # Stay on the calling thread, because a comparison measures that thread's CPU time.
            return [grow_member(row_counts, progress) for row_counts in row_counts_by_tree]
        return run_in_parallel(
            [partial(grow_member, row_counts) for row_counts in row_counts_by_tree], progress, thread_count
        )


def resample_training_set(training_set: TrainingSet, row_counts: np.ndarray) -> TrainingSet:
    """Return the rows with nonzero `row_counts`, with their weights multiplied by those counts.

    Unlike `TrainingSet.take_rows`, this keeps every category, so that all members share one feature matrix.
    """
    rows = np.flatnonzero(row_counts)
    table = replace(training_set.table, ranks=training_set.table.ranks.take(rows, axis=1))
    return TrainingSet(
        table, training_set.y_true[rows], training_set.sample_weight[rows] * row_counts[rows], training_set.classes
    )


class Bagging(TreeEnsemble):
    """Breiman's bagging: the mean probabilities of trees fitted on bootstrap samples.

    Parameters
    ----------
    tree : TreeClassifier or None, default=None
        The learner of the members. None means `C45()`.
    n_members : int, default=25
        The number of trees.
    random_state : int or None, default=0
        The seed of the bootstrap samples.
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

    def __init__(
        self,
        tree: TreeClassifier | None = None,
        n_members: int = 25,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.tree = tree
        self.n_members = n_members
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, progress: ProgressCallback = discard_progress) -> Self:
        """Fit one tree on each bootstrap sample.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The features. Text, categorical and boolean columns are categories. Missing values are allowed.
        y : array-like of shape (n_rows,)
            The class labels.
        sample_weight : array-like of shape (n_rows,), optional
            Frequency weights: a weight of 2 counts as two rows. The default is 1.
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
        rng, n_rows = np.random.default_rng(self.random_state), len(training_set)
        bootstrap_counts = [
            np.bincount(rng.integers(n_rows, size=n_rows), minlength=n_rows) for _ in range(int(self.n_members))
        ]
        self.forest_ = Forest(self._grow_trees(training_set, bootstrap_counts, progress, self.n_jobs))
        return self


class AdaBoost(TreeEnsemble):
    """Freund and Schapire's AdaBoost.M1, by reweighting. The probabilities are shares of the weighted vote.

    After each round, the misclassified rows get half of the total weight. Boosting stops at a tree whose weighted error
    rate is 0 or at least 0.5. That tree is discarded, unless it is the first, which is then the only member.

    Parameters
    ----------
    tree : TreeClassifier or None, default=None
        The learner of the members. None means `C45()`.
    n_members : int, default=25
        The maximum number of trees.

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

    def __init__(self, tree: TreeClassifier | None = None, n_members: int = 25) -> None:
        self.tree = tree
        self.n_members = n_members

    def fit(self, X: Any, y: Any, sample_weight: Any = None, progress: ProgressCallback = discard_progress) -> Self:
        """Fit the trees in sequence.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The features. Text, categorical and boolean columns are categories. Missing values are allowed.
        y : array-like of shape (n_rows,)
            The class labels.
        sample_weight : array-like of shape (n_rows,), optional
            Frequency weights: a weight of 2 counts as two rows. The default is 1.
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
        trees, tree_weights = [], []
        for member_index in range(int(self.n_members)):
            progress(member_index / self.n_members, None)
            tree = self._base_estimator.grow_tree(training_set)
            is_misclassified = tree.predict_proba(training_set.table).argmax(axis=1) != training_set.y_true
            error_rate = float(np.average(is_misclassified, weights=training_set.sample_weight))
            if not 0 < error_rate < 0.5 - 1e-9:
                break
            trees.append(_to_hard_voting_tree(tree))
            tree_weights.append(log((1 - error_rate) / error_rate))
            divisors = np.where(is_misclassified, 2 * error_rate, 2 - 2 * error_rate)
            training_set = replace(training_set, sample_weight=training_set.sample_weight / divisors)
        self.forest_ = Forest(trees, tree_weights) if trees else Forest([tree])
        return self


def _to_hard_voting_tree(tree: Tree) -> Tree:
    """Return `tree` with probability 1 for each node's most probable class."""
    return replace(tree, probabilities=np.eye(len(tree.classes))[tree.probabilities.argmax(axis=1)])
