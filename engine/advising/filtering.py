"""Predict grades by collaborative filtering on a student-by-course matrix, in which NaN means no grade."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

# A neighbour's weight is halved if its similarity is based on this many shared grades.
_SIMILARITY_SHRINKAGE = 10
# The weight of the mean grade among the neighbours' weights, so that one weak neighbour does not set the prediction.
_PRIOR_WEIGHT = 0.25
_STUDENT_BATCH_SIZE = 500

SimilarityMetric = Literal["cosine", "pearson", "adjusted-cosine"]
PredictionRule = Literal["weighted-sum", "deviations", "regression"]


class GradeMatrix:
    """A grade matrix with NaNs, and the derived arrays that turn sums over shared entries into matrix products."""

    def __init__(self, grades: np.ndarray) -> None:
        self.grades = grades
        self.presence_indicators = (~np.isnan(grades)).astype(grades.dtype)
        self.filled_grades = np.nan_to_num(grades)
        self.row_means = _divide_or_zero(self.filled_grades.sum(axis=1), self.presence_indicators.sum(axis=1))

    @cached_property
    def squared_grades(self) -> np.ndarray:
        return self.filled_grades**2

    @cached_property
    def column_means(self) -> np.ndarray:
        return _divide_or_zero(self.filled_grades.sum(axis=0), self.presence_indicators.sum(axis=0))

    @cached_property
    def column_centred(self) -> GradeMatrix:
        return GradeMatrix(self.grades - self.column_means)


class NeighbourCoefficients(NamedTuple):
    """Arrays of shape (n_rows, n_neighbours): a neighbour's weight, and the linear map from its grade to the row's."""

    weight: np.ndarray
    intercept: np.ndarray
    slope: np.ndarray


class ItemBased:
    """Predicts a student's grade from their own grades in similar courses.

    Parameters
    ----------
    grades : ndarray of shape (n_students, n_courses)
        The training grades, with NaN for no grade.
    similarity : {"cosine", "pearson", "adjusted-cosine"}, default="pearson"
        The similarity metric between courses.
    prediction : {"weighted-sum", "deviations", "regression"}, default="regression"
        How a neighbour's grade is mapped to a prediction.
    """

    def __init__(
        self, grades: np.ndarray, similarity: SimilarityMetric = "pearson", prediction: PredictionRule = "regression"
    ):
        course_matrix = GradeMatrix(grades.T)
        self._course_means = course_matrix.row_means
        self._coefficients = fit_neighbour_coefficients(course_matrix, course_matrix, similarity, prediction)
        # Exclude each course from its own neighbours, or a failed attempt would predict the same grade again.
        np.fill_diagonal(self._coefficients.weight, 0)

    def predict(self, grades: np.ndarray) -> np.ndarray:
        """Return a predicted grade for every entry of `grades`, which has shape (n_students, n_courses)."""
        return _predict_from_neighbours(self._coefficients, GradeMatrix(grades.T), self._course_means[:, None]).T


class StudentBased:
    """Predicts a student's grade from the grades of similar students.

    Parameters
    ----------
    grades : ndarray of shape (n_students, n_courses)
        The training grades, with NaN for no grade.
    similarity : {"cosine", "pearson", "adjusted-cosine"}, default="adjusted-cosine"
        The similarity metric between students.
    prediction : {"weighted-sum", "deviations", "regression"}, default="deviations"
        How a neighbour's grade is mapped to a prediction.
    """

    def __init__(
        self,
        grades: np.ndarray,
        similarity: SimilarityMetric = "adjusted-cosine",
        prediction: PredictionRule = "deviations",
    ) -> None:
        self._student_matrix = GradeMatrix(grades)
        self._similarity, self._prediction = similarity, prediction

    def predict(self, grades: np.ndarray) -> np.ndarray:
        """Return a predicted grade for every entry of `grades`, which has shape (n_students, n_courses)."""
        batches = np.split(grades, range(_STUDENT_BATCH_SIZE, len(grades), _STUDENT_BATCH_SIZE))
        return np.concatenate([self._predict_batch(GradeMatrix(batch)) for batch in batches])

    def _predict_batch(self, batch: GradeMatrix) -> np.ndarray:
        coefficients = fit_neighbour_coefficients(batch, self._student_matrix, self._similarity, self._prediction)
        return _predict_from_neighbours(coefficients, self._student_matrix, self._student_matrix.column_means)


def compute_similarities(rows: GradeMatrix, neighbours: GradeMatrix, metric: SimilarityMetric) -> np.ndarray:
    """Return the similarity of each of `rows` to each of `neighbours`, over the entries that both have."""
    if metric == "adjusted-cosine":
        centred_rows = GradeMatrix(rows.grades - neighbours.column_means)
        return compute_similarities(centred_rows, neighbours.column_centred, "cosine")
    dot_products = rows.filled_grades @ neighbours.filled_grades.T
    row_square_sums = rows.squared_grades @ neighbours.presence_indicators.T
    neighbour_square_sums = rows.presence_indicators @ neighbours.squared_grades.T
    if metric == "pearson":
        shared_counts, row_sums, neighbour_sums = _sum_shared_entries(rows, neighbours)
        dot_products = dot_products - _divide_or_zero(row_sums * neighbour_sums, shared_counts)
        row_square_sums = row_square_sums - _divide_or_zero(row_sums**2, shared_counts)
        neighbour_square_sums = neighbour_square_sums - _divide_or_zero(neighbour_sums**2, shared_counts)
    norm_products = np.sqrt(np.maximum(row_square_sums, 0) * np.maximum(neighbour_square_sums, 0))
    return np.clip(_divide_or_zero(dot_products, norm_products), -1, 1)


def fit_neighbour_coefficients(
    rows: GradeMatrix, neighbours: GradeMatrix, similarity: SimilarityMetric, prediction: PredictionRule
) -> NeighbourCoefficients:
    """Return the weight and linear map for each pair of a row and a neighbour.

    "weighted-sum" uses the neighbour's grade unchanged, "deviations" adds the mean difference over shared entries, and
    "regression" also fits a slope, clipped to [0, 2].
    """
    shared_counts, row_sums, neighbour_sums = _sum_shared_entries(rows, neighbours)
    similarities = np.maximum(compute_similarities(rows, neighbours, similarity), 0)
    weight = similarities**2 * shared_counts / (shared_counts + _SIMILARITY_SHRINKAGE)
    slope = np.ones_like(weight)
    if prediction == "weighted-sum":
        return NeighbourCoefficients(weight, np.zeros_like(weight), slope)
    if prediction == "regression":
        dot_products = rows.filled_grades @ neighbours.filled_grades.T
        neighbour_square_sums = rows.presence_indicators @ neighbours.squared_grades.T
        covariance = dot_products - _divide_or_zero(row_sums * neighbour_sums, shared_counts)
        variance = neighbour_square_sums - _divide_or_zero(neighbour_sums**2, shared_counts)
        slope = np.clip(_divide_or_zero(covariance, variance), 0, 2)
    return NeighbourCoefficients(weight, _divide_or_zero(row_sums - slope * neighbour_sums, shared_counts), slope)


def _sum_shared_entries(rows: GradeMatrix, neighbours: GradeMatrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, for each row and neighbour, the count of shared entries, the row's sum and the neighbour's sum."""
    return (
        rows.presence_indicators @ neighbours.presence_indicators.T,
        rows.filled_grades @ neighbours.presence_indicators.T,
        rows.presence_indicators @ neighbours.filled_grades.T,
    )


def _predict_from_neighbours(
    coefficients: NeighbourCoefficients, neighbours: GradeMatrix, prior_means: np.ndarray
) -> np.ndarray:
    weight, intercept, slope = coefficients
    weighted_sums = (weight * intercept) @ neighbours.presence_indicators + (weight * slope) @ neighbours.filled_grades
    return (weighted_sums + _PRIOR_WEIGHT * prior_means) / (weight @ neighbours.presence_indicators + _PRIOR_WEIGHT)


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 1e-4)
