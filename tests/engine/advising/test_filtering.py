from typing import get_args

import numpy as np
import pytest

from engine.advising.filtering import (
    GradeMatrix,
    ItemBased,
    PredictionRule,
    SimilarityMetric,
    StudentBased,
    compute_similarities,
)

NAN = np.nan


def compute_first_pair_similarity(rows, metric):
    vectors = GradeMatrix(np.array(rows, dtype=float))
    return compute_similarities(vectors, vectors, metric)[0, 1]


def test_the_cosine_has_its_published_value_and_counts_shared_grades_only():
    assert compute_first_pair_similarity(
        [[16, 16, 14, 18, 3, NAN], [18, 16, 17, 18, NAN, 20]], "cosine"
    ) == pytest.approx(0.99677, abs=5e-6)


def test_pearson_agrees_with_numpy_on_the_shared_grades():
    expected = np.corrcoef([16, 16, 14, 18], [18, 16, 17, 18])[0, 1]
    assert compute_first_pair_similarity([[16, 16, 14, 18, 3], [18, 16, 17, 18, NAN]], "pearson") == pytest.approx(
        expected
    )


def test_the_adjusted_cosine_subtracts_column_means():
    assert compute_first_pair_similarity([[12, 16], [11, 11], [7, 3]], "adjusted-cosine") == pytest.approx(
        8 / np.sqrt(40 * 2)
    )


@pytest.mark.parametrize("filter_class", [ItemBased, StudentBased])
@pytest.mark.parametrize("metric", get_args(SimilarityMetric))
@pytest.mark.parametrize("prediction_rule", get_args(PredictionRule))
def test_every_variant_beats_the_courses_mean_where_students_differ_by_subject(filter_class, metric, prediction_rule):
    rng = np.random.default_rng(0)
    grades = rng.normal(size=(240, 2)).repeat(5, axis=1) + rng.normal(0, 0.4, (240, 10))
    observed_grades = np.where(rng.random(grades.shape) < 0.2, NAN, grades)
    observed_grades[200:, 0] = NAN
    predicted_grades = filter_class(observed_grades[:200], metric, prediction_rule).predict(observed_grades[200:])[:, 0]
    assert np.abs(predicted_grades - grades[200:, 0]).mean() < 0.9 * np.abs(grades[200:, 0]).mean()


@pytest.mark.parametrize("filter_class", [ItemBased, StudentBased])
def test_a_student_with_no_grades_gets_each_courses_mean(filter_class):
    assert filter_class(np.array([[4.0, 8], [6, 10]])).predict(np.full((1, 2), NAN)).tolist() == [[5, 9]]


def test_a_course_is_not_its_own_neighbour():
    predictor = ItemBased(np.random.default_rng(0).normal(size=(50, 1)) + np.zeros(2))
    failed_once, never_taken = predictor.predict(np.array([[-3, 1], [NAN, 1]]))[:, 0]
    assert failed_once == never_taken
