"""Baseline classifiers built on scikit-learn: gradient boosting, logistic regression and k nearest neighbours.

They show how much accuracy a tree gives up for being interpretable.
"""

from math import sqrt
from typing import Any, Self

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.utils.validation import check_is_fitted

from engine.core import ColumnKind, FrameClassifier, build_feature_matrix, build_training_set, limit_native_threads

# One-hot columns per feature. Beyond this count, the rarest categories share one column.
MAX_INDICATOR_COUNT = 50

MAX_BOOSTING_CATEGORIES = 250
# Early stopping holds out a tenth of the rows, which must contain every class.
MIN_EARLY_STOPPING_ROW_COUNT = 1000

K_CANDIDATES = (1, 3, 5, 9, 15, 25, 45)
MAX_K_TUNING_ROW_COUNT = 1000
DISTANCE_OFFSET = 0.1  # added to every distance, so that an identical row does not get infinite weight


class SklearnAdapter(FrameClassifier):
    """Base class that adapts a model with numeric input to frames with categories and missing values.

    Subclasses implement `build_preprocessor` and `fit_model`.
    """

    def build_preprocessor(self, categorical_indices: list[int], numeric_indices: list[int]) -> ColumnTransformer:
        """Return an unfitted transformer for a matrix whose categorical columns hold category indices."""
        raise NotImplementedError

    def fit_model(self, matrix: np.ndarray, y_true: np.ndarray, weights: np.ndarray) -> Any:
        """Return a fitted model with `predict_proba`. `y_true` has consecutive indices of at least two classes."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the preprocessor and the model.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The features. Text, categorical and boolean columns are categories. Missing values are allowed.
        y : array-like of shape (n_rows,)
            The class labels.
        sample_weight : array-like of shape (n_rows,), optional
            Frequency weights: a weight of 2 counts as two rows. The default is 1.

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
        self._features = training_set.table.features
        self._nonempty_feature_indices = np.flatnonzero(
            training_set.table.ranks.min(axis=1) < list(map(len, training_set.table.distinct_values))
        )
        self._present_classes, y_true = np.unique(training_set.y_true, return_inverse=True)
        self._priors, self.model_ = training_set.class_counts / training_set.sample_weight.sum(), None
        if len(self._nonempty_feature_indices) and len(self._present_classes) > 1:
            is_category = np.array(
                [
                    self._features[feature_index].kind == ColumnKind.CATEGORY
                    for feature_index in self._nonempty_feature_indices
                ]
            )
            self.columns_ = self.build_preprocessor(
                np.flatnonzero(is_category).tolist(), np.flatnonzero(~is_category).tolist()
            )
            matrix = self.columns_.fit_transform(self._build_matrix(training_set.table))
            with limit_native_threads("openmp"):
                self.model_ = self.fit_model(matrix, y_true, training_set.sample_weight)
        self._set_input_metadata(X, training_set)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities, of shape (n_rows, n_classes), in the order of `classes_`."""
        check_is_fitted(self)
        feature_matrix = self._build_matrix(self._align_columns(X))
        probabilities = np.tile(self._priors, (len(feature_matrix), 1))
        if self.model_ is not None and len(feature_matrix):
            with limit_native_threads("openmp"):
                probabilities[:, self._present_classes] = self.model_.predict_proba(
                    self.columns_.transform(feature_matrix)
                )
        return probabilities

    def _build_matrix(self, table: Any) -> np.ndarray:
        """Return `table` as floats `[row, feature]`, without the features that were always missing in training."""
        feature_matrix = build_feature_matrix(table, self._features, self._nonempty_feature_indices)
        return feature_matrix[self._nonempty_feature_indices].T


def build_one_hot_preprocessor(
    categorical_indices: list[int], numeric_indices: list[int], scaler: Any, category_weight: float = 1.0
) -> ColumnTransformer:
    """Return a transformer that one-hot encodes categories, scaled by `category_weight`, and scales numbers.

    A missing number is replaced with the mean, and flagged in an indicator column.
    """
    encoder = OneHotEncoder(handle_unknown="ignore", max_categories=MAX_INDICATOR_COUNT, sparse_output=False)
    numeric_pipeline = make_pipeline(SimpleImputer(add_indicator=True), scaler)
    transformers = [("categories", encoder, categorical_indices), ("numbers", numeric_pipeline, numeric_indices)]
    return ColumnTransformer(transformers, transformer_weights={"categories": category_weight})


class GradientBoosting(SklearnAdapter):
    """scikit-learn's histogram gradient boosting, with early stopping from 1,000 rows.

    Parameters
    ----------
    random_state : int or None, default=0
        The seed of the underlying model.

    Attributes
    ----------
    model_ : HistGradientBoostingClassifier or None
        The fitted model. None if there is only one class or no feature has a value; the class priors are then
        predicted.
    columns_ : ColumnTransformer
        The fitted preprocessor. Not set if `model_` is None.
    size_ : int
        The total number of leaves.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def build_preprocessor(self, categorical_indices: list[int], numeric_indices: list[int]) -> ColumnTransformer:
        self._categorical_indices = list(range(len(categorical_indices)))
        encoder = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=MAX_BOOSTING_CATEGORIES
        )
        return ColumnTransformer(
            [("categories", encoder, categorical_indices), ("numbers", "passthrough", numeric_indices)]
        )

    def fit_model(self, matrix: np.ndarray, y_true: np.ndarray, weights: np.ndarray) -> HistGradientBoostingClassifier:
        early_stopping = bool(len(y_true) >= MIN_EARLY_STOPPING_ROW_COUNT and np.bincount(y_true).min() > 1)
        return HistGradientBoostingClassifier(
            learning_rate=0.05,
            max_depth=5,
            max_iter=500 if early_stopping else 100,
            min_samples_leaf=int(np.clip(len(y_true) // 10, 1, 20)),
            early_stopping=early_stopping,
            categorical_features=self._categorical_indices or None,
            random_state=self.random_state,
        ).fit(matrix, y_true, None if np.ptp(weights) == 0 else weights)

    @property
    def size_(self) -> int:
        """The total number of leaves, read from a private attribute because scikit-learn has no public one."""
        rounds = self.model_._predictors if self.model_ else []
        return sum(tree.get_n_leaf_nodes() for trees in rounds for tree in trees)


class Logistic(SklearnAdapter):
    """scikit-learn's logistic regression on standardized numbers and one-hot encoded categories.

    Attributes
    ----------
    model_ : LogisticRegression or None
        The fitted model. None if there is only one class or no feature has a value; the class priors are then
        predicted.
    columns_ : ColumnTransformer
        The fitted preprocessor. Not set if `model_` is None.
    size_ : int
        The number of coefficients, including intercepts.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def build_preprocessor(self, categorical_indices: list[int], numeric_indices: list[int]) -> ColumnTransformer:
        return build_one_hot_preprocessor(categorical_indices, numeric_indices, StandardScaler())

    def fit_model(self, matrix: np.ndarray, y_true: np.ndarray, weights: np.ndarray) -> LogisticRegression:
        return LogisticRegression(max_iter=2000).fit(matrix, y_true, weights)

    @property
    def size_(self) -> int:
        """The number of coefficients, including intercepts."""
        return self.model_.coef_.size + self.model_.intercept_.size if self.model_ else 0


class Neighbours(SklearnAdapter):
    """A distance-weighted k nearest neighbours classifier for numeric and categorical features.

    Numbers are scaled to their range, and two different categories are at distance 1.

    Parameters
    ----------
    k : int or None, default=None
        The number of neighbours. None selects the smallest of `K_CANDIDATES` with the lowest leave-one-out error.

    Attributes
    ----------
    model_ : WeightedNeighboursModel or None
        The fitted model. None if there is only one class or no feature has a value; the class priors are then
        predicted.
    columns_ : ColumnTransformer
        The fitted preprocessor. Not set if `model_` is None.
    size_ : int
        The number of stored training rows.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def __init__(self, k: int | None = None) -> None:
        self.k = k

    def build_preprocessor(self, categorical_indices: list[int], numeric_indices: list[int]) -> ColumnTransformer:
        return build_one_hot_preprocessor(
            categorical_indices, numeric_indices, MinMaxScaler(), category_weight=sqrt(0.5)
        )

    def fit_model(self, matrix: np.ndarray, y_true: np.ndarray, weights: np.ndarray) -> WeightedNeighboursModel:
        if self.k is not None:
            self._require_in_range("k", 1, is_integer=True)
        return WeightedNeighboursModel(matrix, y_true, weights, self.k)

    @property
    def size_(self) -> int:
        """The number of stored training rows."""
        return len(self.model_.one_hot_weights) if self.model_ else 0


class WeightedNeighboursModel:
    """The fitted model of `Neighbours`, on a numeric matrix. `k` is the given or tuned number of neighbours."""

    def __init__(self, matrix: np.ndarray, y_true: np.ndarray, weights: np.ndarray, k: int | None) -> None:
        self._neighbour_index = NearestNeighbors(algorithm="brute").fit(matrix)
        self.one_hot_weights = np.eye(y_true.max() + 1)[y_true] * weights[:, None]
        self.k = self._tune_k(matrix) if k is None else min(int(k), len(y_true))

    def predict_proba(self, matrix: np.ndarray) -> np.ndarray:
        """Return each class's share of the votes.

        Categorical features cause many ties, so up to `max(K_CANDIDATES)` more rows vote if they tie with the k-th.
        """
        distances, neighbour_indices = self._neighbour_index.kneighbors(
            matrix, min(self.k + max(K_CANDIDATES), len(self.one_hot_weights))
        )
        return self._compute_vote_shares(distances, neighbour_indices, self.k)

    def _compute_vote_shares(self, distances: np.ndarray, neighbour_indices: np.ndarray, k: int) -> np.ndarray:
        vote_weights = (distances <= distances[:, [k - 1]] + 1e-6) / (distances + DISTANCE_OFFSET) ** 2
        votes = np.einsum("rn,rnc->rc", vote_weights, self.one_hot_weights[neighbour_indices])
        return votes / votes.sum(axis=1, keepdims=True)

    def _tune_k(self, matrix: np.ndarray) -> int:
        """Return the smallest candidate `k` with the lowest leave-one-out error on evenly spaced training rows."""
        sample_rows = np.linspace(0, len(matrix) - 1, min(len(matrix), MAX_K_TUNING_ROW_COUNT)).astype(int)
        n_neighbours = min(2 * max(K_CANDIDATES), len(matrix))
        distances_and_indices = self._neighbour_index.kneighbors(matrix[sample_rows], n_neighbours)
        # Exclude each row from its own neighbours. Among duplicates, it is not necessarily the first.
        non_self_columns = np.argsort(distances_and_indices[1] == sample_rows[:, None], axis=1, kind="stable")[:, :-1]
        distances, neighbour_indices = (
            np.take_along_axis(array, non_self_columns, axis=1) for array in distances_and_indices
        )
        sample_classes = self.one_hot_weights[sample_rows].argmax(axis=1)
        weights = self.one_hot_weights[sample_rows].sum(axis=1)

        def count_errors(k: int) -> float:
            y_predicted = self._compute_vote_shares(distances, neighbour_indices, k).argmax(axis=1)
            return weights @ (y_predicted != sample_classes)

        return min((k for k in K_CANDIDATES if k < len(matrix)), key=count_errors)
