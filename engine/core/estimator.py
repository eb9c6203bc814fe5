"""The base class of the classifiers, and the validation and encoding of their training data."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags

from engine.core.encoding import EncodedTable, as_data_frame, encode_table, format_label
from engine.messages import InputError

MAX_SAMPLE_WEIGHT = 1e12  # with larger weights, a weight of 1 is lost to rounding in sums


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Validated training data. `y_true` holds indices into `classes`, and every `sample_weight` is positive."""

    table: EncodedTable
    y_true: np.ndarray
    sample_weight: np.ndarray
    classes: np.ndarray

    def __len__(self) -> int:
        return len(self.y_true)

    @property
    def class_names(self) -> list[str]:
        return [format_label(label) for label in self.classes]

    @property
    def class_counts(self) -> np.ndarray:
        """The total sample weight of each class."""
        return np.bincount(self.y_true, self.sample_weight, minlength=len(self.classes))

    @cached_property
    def one_hot_weights(self) -> np.ndarray:
        """An array of shape `(n_rows, n_classes)` with each row's weight in the column of its class."""
        return np.eye(len(self.classes))[self.y_true] * self.sample_weight[:, None]

    def assign_folds(self, n_folds: int, rng: np.random.Generator) -> np.ndarray:
        """Return a random fold index for each row, stratified by class."""
        fold_indices = np.empty(len(self), dtype=np.intp)
        fold_indices[np.lexsort((rng.random(len(self)), self.y_true))] = np.arange(len(self)) % n_folds
        return fold_indices

    def take_rows(self, rows: np.ndarray) -> TrainingSet:
        return TrainingSet(self.table.take_rows(rows), self.y_true[rows], self.sample_weight[rows], self.classes)


def build_training_set(X: Any, y: Any, sample_weight: Any = None) -> TrainingSet:
    """Validate and encode the arguments of `fit`, and drop the rows whose weight is 0.

    Raise `InputError` if `X` has no rows or no features, if the lengths differ, or if the weights are negative, all
    zero or above `MAX_SAMPLE_WEIGHT`.
    """
    encoded_table = encode_table(X)
    row_count = len(encoded_table)
    if not row_count:
        raise InputError("trees.no_rows")
    if not encoded_table.features:
        raise InputError("trees.no_attributes")
    y_true, classes = encode_target(y)
    weights = np.ones(row_count) if sample_weight is None else np.array(sample_weight, dtype=np.float64, ndmin=1)
    for actual_length in (len(y_true), len(weights)):
        if actual_length != row_count:
            raise InputError("trees.length_mismatch", rows=row_count, given=actual_length)
    if weights.ndim != 1 or not (weights.min() >= 0 and 0 < weights.max() <= MAX_SAMPLE_WEIGHT):
        raise InputError("trees.bad_weights")
    training_set = TrainingSet(encoded_table, y_true, weights, classes)
    return training_set if weights.min() > 0 else training_set.take_rows(weights > 0)


def encode_target(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's class index and the sorted classes. Raise `InputError` if `y` is missing or continuous."""
    if not isinstance(y, pd.Series | pd.Categorical):
        y = _as_1d_array(y)
    codes, distinct_values = pd.factorize(y)
    classes = np.asarray(distinct_values)
    is_missing = np.append(classes.astype(object) == "", True)[codes]
    if is_missing.any():
        raise InputError("trees.missing_outcome", rows=int(is_missing.sum()))
    if classes.dtype.kind == "f" and not all(float(label).is_integer() for label in classes):
        raise InputError("trees.continuous_outcome")
    has_mixed_types = len({isinstance(label, str) for label in classes}) > 1
    order = np.argsort(classes.astype(str) if has_mixed_types else classes)
    return np.argsort(order)[codes], classes[order]


def _as_1d_array(y: Any) -> np.ndarray:
    # Lists go through pandas, because numpy would convert a NaN among strings to the string "nan".
    values = pd.DataFrame(y).to_numpy() if isinstance(y, list | tuple) else np.asarray(y)
    if values.ndim == 0 or values.size != len(values):
        raise ValueError(f"y should be a 1d array, got an array of shape {values.shape} instead.")
    if values.ndim > 1 and not isinstance(y, list | tuple):
        # The start of the text is scikit-learn's, which its estimator checks match.
        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, stacklevel=2)
    return values.ravel()


class FrameClassifier(ClassifierMixin, BaseEstimator):
    """Base class for scikit-learn classifiers that take a DataFrame without preprocessing.

    Text and categorical columns are categorical features, and missing values are allowed.
    """

    def validate_parameters(self) -> None:
        """Raise `InputError` if a constructor parameter is out of range. Subclasses override this."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities, of shape `(n_rows, n_classes)`, in the order of `classes_`."""
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def _set_input_metadata(self, X: Any, training_set: TrainingSet) -> None:
        """Set `classes_`, `n_features_in_` and, if `X` has column names, `feature_names_in_`."""
        self.classes_ = training_set.classes
        self._column_names = (
            [str(name) for name in X.columns] if isinstance(X, pd.DataFrame) else training_set.table.feature_names
        )
        self.n_features_in_ = len(self._column_names)
        if isinstance(X, pd.DataFrame | EncodedTable):
            self.feature_names_in_ = np.array(self._column_names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _align_columns(self, X: Any) -> pd.DataFrame | EncodedTable:
        """Return `X` with columns that can be looked up by their training names.

        Columns are matched by name if both `X` and the training data have names, and by position otherwise.
        """
        if isinstance(X, EncodedTable) or (isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")):
            return X
        frame = as_data_frame(X)
        if frame.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} "
                f"is expecting {self.n_features_in_} features as input."
            )
        return frame.set_axis(self._column_names, axis="columns")

    def _require_in_range(
        self,
        parameter_name: str,
        minimum: float,
        maximum: float = np.inf,
        is_integer: bool = False,
        error_code: str = "trees.bad_setting",
    ) -> None:
        """Raise `InputError(error_code)` unless the parameter is a finite number in `[minimum, maximum]`."""
        value = getattr(self, parameter_name)
        is_in_range = isinstance(value, Real) and math.isfinite(value) and minimum <= float(value) <= maximum
        if not is_in_range or (is_integer and value != value // 1):
            raise InputError(error_code, name=parameter_name, value=str(value))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags
