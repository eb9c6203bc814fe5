"""Calibration tables: the mean predicted probability and the observed rate in each bin of predictions."""

from typing import NamedTuple

import numpy as np


class CalibrationBin(NamedTuple):
    """The predictions in one bin, of which `positive_count` belong to the positive class."""

    mean_probability: float
    positive_count: int
    row_count: int

    @property
    def observed_rate(self) -> float:
        return self.positive_count / self.row_count


def compute_calibration_table(
    probabilities: np.ndarray, is_positive: np.ndarray, bin_indices: np.ndarray
) -> list[CalibrationBin]:
    """Return one entry for each non-empty bin, in order of bin index. The arrays have one element per prediction."""
    masks = (bin_indices == bin_index for bin_index in np.unique(bin_indices))
    return [
        CalibrationBin(float(probabilities[mask].mean()), int(is_positive[mask].sum()), int(mask.sum()))
        for mask in masks
    ]


def assign_quantile_bins(
    probabilities: np.ndarray, students: np.ndarray, max_bin_count: int, min_student_count: int
) -> np.ndarray:
    """Return each prediction's bin index, for bins of about equal size. Equal probabilities share a bin.

    Uses the largest number of bins, from 1 to `max_bin_count`, that leaves at least `min_student_count` distinct
    `students` in each non-empty bin.
    """
    ranks = np.searchsorted(np.sort(probabilities), probabilities)
    for bin_count in range(max_bin_count, 1, -1):
        bin_indices = ranks * bin_count // len(ranks)
        if all(len(np.unique(students[bin_indices == index])) >= min_student_count for index in np.unique(bin_indices)):
            return bin_indices
    return np.zeros_like(ranks)
