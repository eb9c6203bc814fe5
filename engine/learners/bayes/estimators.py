"""The base class of the Bayesian network classifiers, and naive Bayes, TAN and K2."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from engine.core import FrameClassifier, build_training_set
from engine.learners.bayes.discretization import DiscreteTrainingSet, discretize_training_set
from engine.learners.bayes.network import BayesianNetwork, NetworkStructure
from engine.messages import ProgressCallback, discard_progress


class NetworkClassifier(FrameClassifier):
    """Base class of the estimators whose model is a `BayesianNetwork`. Subclasses implement `fit_structure`.

    Numeric features are discretized by a supervised rule, and a missing value is an additional value.
    """

    network_: BayesianNetwork

    def fit(self, X: Any, y: Any, sample_weight: Any = None, progress: ProgressCallback = discard_progress) -> Self:
        """Discretize the features, learn the structure and count the tables.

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
        training_set = build_training_set(X, y, sample_weight)
        discrete_set = discretize_training_set(training_set)
        self.network_ = discrete_set.build_network(self.fit_structure(discrete_set, progress))
        self._set_input_metadata(X, training_set)
        return self

    def fit_structure(self, discrete_set: DiscreteTrainingSet, progress: ProgressCallback) -> NetworkStructure:
        """Return the parents of each feature of `discrete_set`."""
        raise NotImplementedError

    @property
    def size_(self) -> int:
        """The number of arcs, including those from the class."""
        return self.network_.n_arcs

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities, of shape (n_rows, n_classes), in the order of `classes_`."""
        check_is_fitted(self)
        return self.network_.predict_proba(self._align_columns(X))


class NaiveBayes(NetworkClassifier):
    """A naive Bayes classifier on discretized features: the class is the only parent of every feature.

    Attributes
    ----------
    network_ : BayesianNetwork
        The fitted network.
    size_ : int
        The number of arcs, including those from the class.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def fit_structure(self, discrete_set: DiscreteTrainingSet, progress: ProgressCallback) -> NetworkStructure:
        return ((),) * len(discrete_set.cardinalities)


class TAN(NetworkClassifier):
    """Friedman, Geiger and Goldszmidt's tree-augmented naive Bayes classifier.

    The features form the maximum spanning tree of mutual information given the class, rooted at the first feature.

    Attributes
    ----------
    network_ : BayesianNetwork
        The fitted network.
    size_ : int
        The number of arcs, including those from the class.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def fit_structure(self, discrete_set: DiscreteTrainingSet, progress: ProgressCallback) -> NetworkStructure:
        parents: list[tuple[int, ...]] = [()] * len(discrete_set.cardinalities)
        # Prim's algorithm: track the best gain that each feature outside the tree gets from a parent inside it.
        best_gain_by_feature = dict.fromkeys(discrete_set.linkable_features, -np.inf)
        while best_gain_by_feature:
            progress(1 - len(best_gain_by_feature) / len(discrete_set.linkable_features), None)
            added_feature = max(best_gain_by_feature, key=best_gain_by_feature.__getitem__)
            del best_gain_by_feature[added_feature]
            remaining_features = list(best_gain_by_feature)
            gains = discrete_set.compute_parent_gains(added_feature, (), remaining_features, use_k2_score=False)
            for feature, gain in zip(remaining_features, gains.tolist(), strict=True):
                if gain > best_gain_by_feature[feature]:
                    best_gain_by_feature[feature], parents[feature] = gain, (added_feature,)
        return tuple(parents)


class K2(NetworkClassifier):
    """A Bayesian network classifier whose structure is learned by Cooper and Herskovits's K2 algorithm.

    Each feature greedily takes as parents the earlier columns that raise its K2 score.

    Parameters
    ----------
    max_parents : int, default=2
        The maximum number of parents of a feature, not counting the class.

    Attributes
    ----------
    network_ : BayesianNetwork
        The fitted network.
    size_ : int
        The number of arcs, including those from the class.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def __init__(self, max_parents: int = 2) -> None:
        self.max_parents = max_parents

    def fit_structure(self, discrete_set: DiscreteTrainingSet, progress: ProgressCallback) -> NetworkStructure:
        self._require_in_range("max_parents", 0, is_integer=True)
        parents: list[tuple[int, ...]] = [()] * len(discrete_set.cardinalities)
        for index, child in enumerate(discrete_set.linkable_features):
            progress(index / len(discrete_set.linkable_features), None)
            parents[child] = self._select_parents(discrete_set, child, discrete_set.linkable_features[:index])
        return tuple(parents)

    def _select_parents(self, discrete_set: DiscreteTrainingSet, child: int, candidates: list[int]) -> tuple[int, ...]:
        """Return the parents that greedy search selects for `child`, removing them from `candidates`."""
        parents: tuple[int, ...] = ()
        while candidates and len(parents) < self.max_parents:
            gains = discrete_set.compute_parent_gains(child, parents, candidates, use_k2_score=True)
            if gains.max() <= 1e-9:
                break
            parents += (candidates.pop(gains.argmax()),)
        return tuple(sorted(parents))
