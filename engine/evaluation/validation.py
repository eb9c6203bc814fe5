"""Split rows into training and test folds, and collect the held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from engine.core import Key, get_values_by_key
from engine.messages import InputError

VALIDATION_METHODS = ("cross-validation", "split", "repeated", "cohorts")
MAX_FOLD_COUNT = 30


@dataclass(frozen=True)
class Validation:
    """How students are held out for scoring.

    Parameters
    ----------
    method : {"cross-validation", "split", "repeated", "cohorts"}, default="cross-validation"
        Stratified k-fold, one stratified holdout, repeated stratified holdout, or a test on the latest cohorts.
    folds : int, default=10
        The number of cross-validation folds, from 2 to `MAX_FOLD_COUNT`. A rare class may reduce it.
    test_share : float, default=0.34
        The share of students to hold out, strictly between 0 and 1. Cross-validation does not use it.
    repeats : int, default=10
        The number of holdouts for "repeated", from 1 to `MAX_FOLD_COUNT`.
    """

    method: Annotated[Literal["cross-validation", "split", "repeated", "cohorts"], Key("method")] = "cross-validation"
    folds: Annotated[int, Key("folds")] = 10
    test_share: Annotated[float, Key("test_share")] = 0.34
    repeats: Annotated[int, Key("repeats")] = 10

    @property
    def max_fold_count(self) -> int:
        """The upper bound on the number of folds that `build_folds` returns."""
        return {"cross-validation": self.folds, "repeated": self.repeats}.get(self.method, 1)

    def validate_fields(self) -> None:
        """Raise `InputError` for the first field that is out of range."""
        validity_by_field = {
            "method": self.method in VALIDATION_METHODS,
            "folds": 2 <= self.folds <= MAX_FOLD_COUNT,
            "repeats": 1 <= self.repeats <= MAX_FOLD_COUNT,
            "test_share": 0 < self.test_share < 1,
        }
        for name, is_valid in validity_by_field.items():
            if not is_valid:
                raise InputError("trees.bad_setting", name=name, value=str(get_values_by_key(self)[name]))


class Fold(NamedTuple):
    """The disjoint training and test row indices of one split."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class HeldOutPredictions:
    """A study's held-out predictions, kept so that calibration, group errors and paired tests need no refit.

    The arrays have one entry per prediction, not per row: a split omits rows, and repeated holdout repeats them.

    Attributes
    ----------
    rows : ndarray of shape (n_predictions,)
        The row index in the study's table.
    folds : ndarray of shape (n_predictions,)
        The fold index.
    truth : ndarray of shape (n_predictions,)
        The true class index.
    probabilities : ndarray of shape (n_predictions, n_classes)
        The predicted class probabilities.
    """

    rows: np.ndarray
    folds: np.ndarray
    truth: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def from_folds(
        cls, y_true: np.ndarray, folds: Sequence[Fold], probabilities: Sequence[np.ndarray]
    ) -> HeldOutPredictions:
        """Concatenate `probabilities`, which has one array for the test rows of each of `folds`."""
        rows = np.concatenate([fold.test for fold in folds])
        fold_indices = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
        return cls(rows, fold_indices, y_true[rows], np.concatenate(probabilities))

    def rebuild_folds(self, row_count: int) -> list[Fold]:
        """Return the folds of a table with `row_count` rows. Each trains on all the rows that it did not test."""
        row_indices = np.arange(row_count)
        return [
            _build_fold_from_mask(np.isin(row_indices, self.rows[self.folds == fold])) for fold in np.unique(self.folds)
        ]


def build_folds(
    y_true: np.ndarray,
    validation: Validation,
    seed: int,
    student_codes: np.ndarray | None = None,
    cohorts: np.ndarray | None = None,
) -> list[Fold]:
    """Return the folds for `validation`. Rows with the same `student_codes` entry stay on the same side.

    `cohorts` holds each row's chronological rank, or NaN if unknown. Only the "cohorts" method uses it, and raises
    `InputError` if there are fewer than two cohorts.
    """
    codes = np.arange(len(y_true)) if student_codes is None else student_codes
    _, first_rows, student_of_row = np.unique(codes, return_index=True, return_inverse=True)
    if validation.method == "cohorts":
        student_cohorts = np.full(len(first_rows), np.nan)
        if cohorts is not None:
            np.fmin.at(student_cohorts, student_of_row, cohorts)
        test_students_by_fold = [_select_later_students(student_cohorts, validation.test_share)]
    else:
        test_students_by_fold = _sample_test_students(_assign_strata(y_true[first_rows]), validation, seed)
    return [_build_fold_from_mask(np.isin(student_of_row, test_students)) for test_students in test_students_by_fold]


def _build_fold_from_mask(test_mask: np.ndarray) -> Fold:
    return Fold(np.flatnonzero(~test_mask), np.flatnonzero(test_mask))


def _assign_strata(y_true: np.ndarray) -> np.ndarray:
    """Return `y_true` with single-student classes, which cannot be stratified, merged into the majority class."""
    counts = np.bincount(y_true)
    return np.where(counts[y_true] < 2, counts.argmax(), y_true)


def _sample_test_students(strata: np.ndarray, validation: Validation, seed: int) -> list[np.ndarray]:
    """Return the indices of the test students of each stratified fold."""
    counts = np.unique(strata, return_counts=True)[1]
    if validation.method == "cross-validation":
        splitter = StratifiedKFold(min(validation.folds, counts.min()), shuffle=True, random_state=seed)
    else:
        test_size = np.clip(round(validation.test_share * len(strata)), len(counts), len(strata) - len(counts))
        repeats = validation.repeats if validation.method == "repeated" else 1
        splitter = StratifiedShuffleSplit(repeats, test_size=int(test_size), random_state=seed)
    return [test for _, test in splitter.split(strata, strata)]


def _select_later_students(student_cohorts: np.ndarray, test_share: float) -> np.ndarray:
    """Return the indices of the students in the latest whole cohorts whose share is closest to `test_share`."""
    cohorts, cohort_sizes = np.unique(student_cohorts[~np.isnan(student_cohorts)], return_counts=True)
    if len(cohorts) < 2:
        raise InputError("studies.too_few_cohorts")
    later_shares = 1 - np.cumsum(cohort_sizes)[:-1] / cohort_sizes.sum()
    return np.flatnonzero(student_cohorts > cohorts[np.abs(later_shares - test_share).argmin()])
