"""Compute per-course statistics and grade predictions as of the start of a term.

Only results from before that term are read, so no later result can leak into a feature.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from engine.advising.catalog import CourseCatalog
from engine.advising.filtering import ItemBased, StudentBased
from engine.advising.transcript import ResultRows
from engine.records import compute_latest_terms

_BACKFITTING_ITERATIONS = 6
# Each effect is shrunk towards zero, as if it had this many additional grades.
_STUDENT_EFFECT_SHRINKAGE = 2
_COURSE_EFFECT_SHRINKAGE = 5
_OFFERING_EFFECT_SHRINKAGE = 10

# A course's statistics are shrunk towards the programme's, as if it had this many additional attempts.
COURSE_SHRINKAGE_ATTEMPTS = 10
# In a course's recent statistics, a result's weight is multiplied by this for each term that has passed.
COURSE_RECENCY_DECAY = 0.6
# Collaborative filtering uses the latest students and the most taken courses, which bounds its time and memory.
MAX_MATRIX_STUDENT_COUNT = 3000
MAX_MATRIX_COURSE_COUNT = 500

# The standard deviation of collaborative filtering's residuals, as a fraction of that of all grades.
_RESIDUAL_STD_RATIO = 0.7


class GradeEffects(NamedTuple):
    """Additive effects on standardized grades, by student index and by course index.

    The last entry of `student_ability` is 0, and serves the students without a grade.
    """

    student_ability: np.ndarray
    course_ease: np.ndarray

    def get_abilities(self, student_indices: np.ndarray) -> np.ndarray:
        return self.student_ability[student_indices.clip(max=len(self.student_ability) - 1)]


class CourseStatistics:
    """Statistics of every course from the results before `term`. Arrays are indexed by course.

    Attributes
    ----------
    difficulty : ndarray
        The credit-weighted mean grade in the course and its equivalents. Lower is harder.
    mean_grades, failure_rates : ndarray
        Unweighted means, shrunk towards the overall ones.
    recent_mean_grades, recent_failure_rates : ndarray
        Recency-weighted means, shrunk towards `mean_grades` and `failure_rates`.
    is_graded : ndarray of bool
        Whether any attempt has a grade.
    pass_mark : float
        The catalogue's pass mark, or else the lowest passing grade.
    effects_by_scale : dict of str to GradeEffects
        The effects fitted on grades ("grade") and on their ranks ("rank").
    """

    def __init__(self, catalog: CourseCatalog, rows: ResultRows, term: int) -> None:
        self.catalog, self.term = catalog, term
        past_rows = rows.select_before_term(term)
        self.credits = _infer_course_credits(catalog, past_rows, term)
        self._past_attempts = past_rows = past_rows.select_rows(past_rows.is_attempted)
        course_count, has_grade = len(catalog.course_codes), past_rows.grade_weight > 0
        grades = past_rows.grade[has_grade] if has_grade.any() else np.zeros(1)
        self.is_graded = np.bincount(past_rows.course, has_grade, course_count) > 0
        self.overall_mean_grade = float(grades.mean())
        self.grade_std = float(grades.std()) or 1.0
        self.grade_range = float(grades.min()), float(grades.max())
        min_passing_grade = past_rows.grade[has_grade & past_rows.is_passed].min(initial=self.grade_range[1])
        self.pass_mark = min_passing_grade if catalog.pass_mark is None else catalog.pass_mark
        self.overall_failure_rate = float((past_rows.is_failed.sum() + 0.5) / (len(past_rows) + 1))

        self.attempt_counts = np.bincount(past_rows.course, minlength=course_count)
        self.failure_counts = np.bincount(past_rows.course, past_rows.is_failed, course_count)
        self.difficulty = compute_group_means(
            past_rows.course, past_rows.grade, past_rows.grade_weight, course_count, self.overall_mean_grade
        )
        self.mean_grades = compute_group_means(
            past_rows.course,
            past_rows.grade,
            has_grade,
            course_count,
            self.overall_mean_grade,
            COURSE_SHRINKAGE_ATTEMPTS / 3,
        )
        self.failure_rates = compute_group_means(
            past_rows.course,
            past_rows.is_failed,
            past_rows.is_attempted,
            course_count,
            self.overall_failure_rate,
            COURSE_SHRINKAGE_ATTEMPTS,
        )
        recency_weights = COURSE_RECENCY_DECAY ** (term - 1.0 - past_rows.term).clip(0)
        self.recent_failure_rates = compute_group_means(
            past_rows.course,
            past_rows.is_failed,
            recency_weights,
            course_count,
            self.failure_rates,
            COURSE_SHRINKAGE_ATTEMPTS,
        )
        self.recent_mean_grades = compute_group_means(
            past_rows.course,
            past_rows.grade,
            recency_weights * has_grade,
            course_count,
            self.mean_grades,
            COURSE_SHRINKAGE_ATTEMPTS,
        )
        # Also fit on ranks, because a few grades of zero outweigh all the differences among passing grades.
        graded_rows = past_rows.select_rows(has_grade)
        values_by_scale = {"grade": graded_rows.grade, "rank": pd.Series(graded_rows.grade).rank().to_numpy()}
        self.effects_by_scale = {
            scale: fit_grade_effects(graded_rows, values, recency_weights[has_grade], course_count)
            for scale, values in values_by_scale.items()
        }

    def has_enough_attempts(self, course_index: int) -> bool:
        return bool(self.attempt_counts[course_index] >= COURSE_SHRINKAGE_ATTEMPTS)

    def predict_item_based_grades(
        self, history_rows: ResultRows, student_indices: np.ndarray, course_indices: np.ndarray
    ) -> np.ndarray:
        """Predict a grade for each student and course pair from the student's grades in similar courses."""
        return self._predict_grades(self._item_based_predictor, history_rows, student_indices, course_indices)

    def predict_student_based_grades(
        self, history_rows: ResultRows, student_indices: np.ndarray, course_indices: np.ndarray
    ) -> np.ndarray:
        """Predict a grade for each student and course pair from the grades of similar students."""
        return self._predict_grades(self._student_based_predictor, history_rows, student_indices, course_indices)

    def _predict_grades(
        self,
        predictor: ItemBased | StudentBased,
        history_rows: ResultRows,
        student_indices: np.ndarray,
        course_indices: np.ndarray,
    ) -> np.ndarray:
        distinct_students, row_indices = np.unique(student_indices, return_inverse=True)
        grade_matrix = self._build_grade_matrix(history_rows, distinct_students)
        # Courses outside the matrix have column -1, which is appended here: the student's shrunken mean z-score.
        student_offsets = np.nansum(grade_matrix, axis=1) / ((~np.isnan(grade_matrix)).sum(axis=1) + 2)
        predicted_matrix = np.column_stack([predictor.predict(grade_matrix), student_offsets])
        z_scores = predicted_matrix[row_indices, self._matrix_columns[course_indices]]
        return np.clip(self.mean_grades[course_indices] + self.grade_std * z_scores, *self.grade_range)

    def _build_grade_matrix(self, rows: ResultRows, student_indices: np.ndarray) -> np.ndarray:
        """Return the student-by-course matrix of mean z-scores over all attempts, with NaN for no grade.

        `student_indices` must be sorted. A z-score is relative to the course's mean grade.
        """
        rows = rows.select_rows(
            (rows.grade_weight > 0) & (self._matrix_columns[rows.course] >= 0) & np.isin(rows.student, student_indices)
        )
        column_count = self._matrix_columns.max() + 1
        flat_indices = np.searchsorted(student_indices, rows.student) * column_count + self._matrix_columns[rows.course]
        z_scores = (rows.grade - self.mean_grades[rows.course]) / self.grade_std
        filled_cells, cell_indices = np.unique(flat_indices, return_inverse=True)
        matrix = np.full((len(student_indices), column_count), np.nan, dtype=np.float32)
        matrix.flat[filled_cells] = compute_group_means(cell_indices, z_scores, rows.grade_weight, len(filled_cells), 0)
        return matrix

    @cached_property
    def _matrix_columns(self) -> np.ndarray:
        """Each course's column index in the grade matrix, or -1 if it is not among the most taken."""
        column_count = min(MAX_MATRIX_COURSE_COUNT, np.count_nonzero(self.attempt_counts))
        top_courses = np.argsort(-self.attempt_counts, kind="stable")[:column_count]
        column_indices = np.full(len(self.attempt_counts), -1)
        column_indices[top_courses] = np.arange(len(top_courses))
        return column_indices

    @cached_property
    def _training_matrix(self) -> np.ndarray:
        is_last_of_student = np.diff(self._past_attempts.student, append=-1) != 0
        recency_order = np.argsort(-self._past_attempts.term[is_last_of_student], kind="stable")
        students_by_recency = self._past_attempts.student[is_last_of_student][recency_order]
        return self._build_grade_matrix(self._past_attempts, np.sort(students_by_recency[:MAX_MATRIX_STUDENT_COUNT]))

    @cached_property
    def _item_based_predictor(self) -> ItemBased:
        return ItemBased(self._training_matrix)

    @cached_property
    def _student_based_predictor(self) -> StudentBased:
        return StudentBased(self._training_matrix)

    def get_prerequisite_depths(self, course_indices: np.ndarray, earlier_course_indices: np.ndarray) -> np.ndarray:
        """Return the depth of each of `earlier_course_indices` as a prerequisite of the paired `course_indices`.

        The depth is 0 for the course itself, 1 for a direct prerequisite, and infinite for an unrelated course.
        """
        sorted_keys, depths = self._prerequisite_depth_table
        pair_keys = course_indices.astype(np.int64) * len(self.attempt_counts) + earlier_course_indices
        key_indices = np.searchsorted(sorted_keys, pair_keys).clip(max=len(sorted_keys) - 1)
        return np.where(sorted_keys[key_indices] == pair_keys, depths[key_indices], np.inf)

    @cached_property
    def _prerequisite_depth_table(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys `course_index * course_count + prerequisite_index`, and the depth for each."""
        index_by_code, course_count = self.catalog.index_by_code, len(self.attempt_counts)
        depth_by_key = {course_index * course_count + course_index: 0 for course_index in range(course_count)}
        for code, prerequisite_depths in self.catalog.prerequisite_depths.items():
            depth_by_key |= {
                index_by_code[code] * course_count + index_by_code[prerequisite]: depth
                for prerequisite, depth in prerequisite_depths.items()
            }
        keys = sorted(depth_by_key)
        return np.array(keys), np.array([depth_by_key[key] for key in keys])

    def get_plan_semesters(self, course_indices: np.ndarray, programme_indices: np.ndarray) -> np.ndarray:
        """Return each course's semester in the paired programme's plan in force, or 0 if it is not in that plan."""
        semesters = np.zeros(len(course_indices))
        for programme_index in np.unique(programme_indices):
            plan_courses = self.catalog.index_plan_courses(self.catalog.find_plan_in_force(self.term, programme_index))
            semester_by_course = np.zeros(len(self.attempt_counts))
            semester_by_course[[self.catalog.index_by_code[code] for code in plan_courses]] = [
                plan_course.semester for plan_course in plan_courses.values()
            ]
            semesters = np.where(programme_indices == programme_index, semester_by_course[course_indices], semesters)
        return semesters


def _infer_course_credits(catalog: CourseCatalog, past_rows: ResultRows, term: int) -> np.ndarray:
    """Return each course's credits, from the plan or else from its latest term in `past_rows`.

    The rows of `term` itself are not used: some exports record credits earned, which would leak the result.
    """
    past_rows = past_rows.select_rows(past_rows.is_passed | (past_rows.credits > 0))
    credits = np.full(len(catalog.course_codes), np.median(past_rows.credits) if len(past_rows) else 1.0)
    is_latest = past_rows.term == compute_latest_terms(past_rows.course, past_rows.term, len(credits))[past_rows.course]
    recorded_credits = (
        pd.Series(past_rows.credits[is_latest]).groupby(past_rows.course[is_latest]).quantile(interpolation="higher")
    )
    credits[recorded_credits.index] = recorded_credits
    for plan in sorted(catalog.curriculum.plans, key=lambda plan: plan.valid_from is None or plan.valid_from <= term):
        for code, plan_course in catalog.index_plan_courses(plan).items():
            if plan_course.credits:
                credits[catalog.index_by_code[code]] = plan_course.credits
    return credits


def compute_expected_grades(
    course_statistics: CourseStatistics, predicted_grades: np.ndarray, pass_probabilities: np.ndarray
) -> np.ndarray:
    """Return `predicted_grades` adjusted to be consistent with `pass_probabilities`.

    The result is the median of a normal distribution around the predicted grade, reweighted so that its mass above the
    pass mark equals the pass probability. It is therefore a passing grade exactly when passing is more likely.
    Collaborative filtering alone does not account for retakes.
    """
    signed_std = np.where(pass_probabilities >= 0.5, 1, -1) * _RESIDUAL_STD_RATIO * course_statistics.grade_std
    likelier_side_mass = ndtr((predicted_grades - course_statistics.pass_mark) / signed_std)
    tail_probability = likelier_side_mass * 0.5 / np.maximum(pass_probabilities, 1 - pass_probabilities)
    return np.clip(predicted_grades - signed_std * ndtri(tail_probability), *course_statistics.grade_range)


def fit_grade_effects(
    graded_rows: ResultRows, values: np.ndarray, recency_weights: np.ndarray, course_count: int
) -> GradeEffects:
    """Decompose `values` into student, course and offering (course in a term) effects, by ridge backfitting.

    Plain means are confounded: a course looks easy if only strong students reach it, and a student looks weak after a
    strict teacher. `recency_weights` apply only to the final pass.
    """
    if len(values):
        values = (values - values.mean()) / (values.std() or 1)
    student_indices = graded_rows.student
    course_indices = graded_rows.course
    student_count = graded_rows.student.max(initial=0) + 2
    offering_indices = pd.factorize(course_indices + course_count * graded_rows.term.astype(np.int64))[0]
    ability = offering_effect = np.zeros(len(values))
    for _ in range(_BACKFITTING_ITERATIONS):
        ease = _compute_shrunken_means(course_indices, values - ability - offering_effect, _COURSE_EFFECT_SHRINKAGE)
        offering_effect = _compute_shrunken_means(offering_indices, values - ability - ease, _OFFERING_EFFECT_SHRINKAGE)
        ability = _compute_shrunken_means(student_indices, values - ease - offering_effect, _STUDENT_EFFECT_SHRINKAGE)
    student_residuals = values - ease - offering_effect
    course_residuals = values - ability
    return GradeEffects(
        compute_group_means(
            student_indices, student_residuals, recency_weights, student_count, 0, _STUDENT_EFFECT_SHRINKAGE
        ),
        compute_group_means(
            course_indices, course_residuals, recency_weights, course_count, 0, _COURSE_EFFECT_SHRINKAGE
        ),
    )


def _compute_shrunken_means(group_indices: np.ndarray, values: np.ndarray, shrinkage: float) -> np.ndarray:
    """Return, for each row, the mean of `values` in its group, shrunk towards zero."""
    return (np.bincount(group_indices, values) / (np.bincount(group_indices) + shrinkage))[group_indices]


def compute_group_means(
    group_indices: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    group_count: int,
    prior_mean: Any,
    shrinkage: float = 0,
) -> np.ndarray:
    """Return the weighted mean of `values` in each of `group_count` groups, shrunk towards `prior_mean`.

    `prior_mean` is a scalar or has one entry per group. It has weight `shrinkage`, and is the result for a group
    without weight. A value with weight 0 may be NaN.
    """
    weighted_sums = (
        np.bincount(group_indices, np.where(weights > 0, values, 0) * weights, group_count) + shrinkage * prior_mean
    )
    weight_sums = np.bincount(group_indices, weights, group_count) + shrinkage
    return np.divide(
        weighted_sums, weight_sums, out=np.full(group_count, prior_mean, dtype=float), where=weight_sums > 0
    )
