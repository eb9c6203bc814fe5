"""Misclassification costs and class balancing, by weighting the training rows (Ting's method)."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from engine.core import encode_target, format_label
from engine.messages import InputError
from engine.trees import C45


class CostSensitive(ClassifierMixin, BaseEstimator):
    """A meta-estimator that reweights the training rows by class before fitting `learner`.

    The weights depend only on the rows passed to `fit`, and their total is preserved.

    Parameters
    ----------
    learner : classifier, default=None
        A classifier whose `fit` takes sample weights as its third argument. None means `C45()`.
    costs : mapping of class label to float, default=None
        The positive cost of misclassifying a row of each class. Classes that are not listed cost 1.
    balanced : bool, default=False
        Whether to give every class the same total weight before applying `costs`.

    Attributes
    ----------
    learner_ : classifier
        The fitted clone of `learner`.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    """

    def __init__(self, learner: Any = None, costs: Mapping[Any, float] | None = None, balanced: bool = False) -> None:
        self.learner = learner
        self.costs = costs
        self.balanced = balanced

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **parameters: Any) -> Self:
        """Fit a clone of `learner` on the reweighted rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The features. Text, categorical and boolean columns are categories. Missing values are allowed.
        y : array-like of shape (n_rows,)
            The class labels.
        sample_weight : array-like of shape (n_rows,), optional
            Frequency weights: a weight of 2 counts as two rows. The default is 1.
        **parameters
            Passed to the `fit` method of `learner`.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If a parameter or the training data is invalid.
        """
        y_true, classes = encode_target(y)
        base_weights = np.ones(len(y_true)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if len(base_weights) != len(y_true):
            raise InputError("trees.length_mismatch", rows=len(y_true), given=len(base_weights))
        weights = base_weights * self._get_class_costs(classes)[y_true]
        if self.balanced:
            weights /= np.maximum(np.bincount(y_true, base_weights), np.finfo(float).tiny)[y_true]
        # Preserve the total weight, because pruning and smoothing treat weights as row counts.
        weights *= base_weights.sum() / (weights.sum() or 1)
        self.learner_ = (C45() if self.learner is None else clone(self.learner)).fit(X, y, weights, **parameters)
        self.classes_ = self.learner_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities, of shape (n_rows, n_classes), in the order of `classes_`."""
        check_is_fitted(self)
        return self.learner_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted class label of each row."""
        check_is_fitted(self)
        return self.learner_.predict(X)

    @property
    def n_features_in_(self) -> int:
        return self.learner_.n_features_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(C45() if self.learner is None else self.learner).input_tags
        return tags

    def _get_class_costs(self, classes: np.ndarray) -> np.ndarray:
        """Return the cost of each of `classes`. Raise InputError if `costs` has an unknown class or an invalid cost."""
        cost_by_class = {format_label(class_name): cost for class_name, cost in (self.costs or {}).items()}
        class_names = list(map(format_label, classes))
        for class_name, cost in cost_by_class.items():
            if class_name not in class_names or not 0 < cost < np.inf:
                raise InputError("trees.bad_setting", name="costs", value=f"{class_name}: {cost}")
        return np.array([cost_by_class.get(class_name, 1.0) for class_name in class_names], dtype=float)
