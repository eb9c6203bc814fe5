"""Compute the features of enrolments. Training and inference both use `compute_enrolment_features`."""

from typing import NamedTuple

import numpy as np

from engine.advising.course_statistics import CourseStatistics, compute_group_means
from engine.advising.transcript import ResultRows
from engine.records import compute_latest_terms
from engine.trees import concatenate_ranges

type FeatureColumns = dict[str, np.ndarray]

BASIC_FEATURES = ["course", "attempt", "average", "credits", "load"]
PUBLISHED_FEATURES = [*BASIC_FEATURES, "difficulty", "potential_n1"]
# A potential is a student's credit-weighted mean of grade / difficulty over a course and its prerequisites, down to
# this depth. The fourth potential, "potential_ppa", covers every course.
_MAX_DEPTH_BY_POTENTIAL = {"potential_n1": 1, "potential_n2": 2, "potential_nt": np.inf}
POTENTIAL_FEATURES = [*_MAX_DEPTH_BY_POTENTIAL, "potential_ppa"]

# In a student's recent features, a result's weight is multiplied by this for each term that has passed.
_STUDENT_RECENCY_DECAY = 0.5


class EnrolmentBatch(NamedTuple):
    """Enrolments as parallel arrays of indices, except `load`, which is the student's total credits in the term."""

    student: np.ndarray
    course: np.ndarray
    load: np.ndarray
    programme: np.ndarray


class _AttemptHistory:
    """The attempts of some students before `course_statistics.term`, with one array entry per attempt.

    `student_slots` is the index of the attempt's student in `student_indices`. `terms_ago` counts back from that
    student's latest term.
    """

    def __init__(self, course_statistics: CourseStatistics, rows: ResultRows, student_indices: np.ndarray) -> None:
        rows = rows.select_rows(np.isin(rows.student, student_indices)).select_before_term(course_statistics.term)
        self.rows = rows = rows.select_rows(rows.is_attempted)
        self.student_count = len(student_indices)
        self.student_slots = np.searchsorted(student_indices, rows.student)
        self.has_grade = rows.grade_weight > 0
        self.z_scores = (rows.grade - course_statistics.mean_grades[rows.course]) / course_statistics.grade_std
        difficulty = course_statistics.difficulty[rows.course]
        self.grade_difficulty_ratios = np.divide(rows.grade, difficulty, out=np.ones(len(rows)), where=difficulty > 0)
        # Count a summer with the preceding term, or a single summer course would make up the student's last term.
        terms = rows.term - rows.is_extra_term
        self.terms_ago = compute_latest_terms(self.student_slots, terms, self.student_count)[self.student_slots] - terms

    def average_by_student(
        self, values: np.ndarray, weights: np.ndarray, prior_mean: object, shrinkage: float = 0
    ) -> np.ndarray:
        return compute_group_means(self.student_slots, values, weights, self.student_count, prior_mean, shrinkage)

    def sum_by_student(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.student_slots, values, self.student_count)


def compute_enrolment_features(
    course_statistics: CourseStatistics, rows: ResultRows, enrolments: EnrolmentBatch
) -> FeatureColumns:
    """Return the feature columns of `enrolments` in `course_statistics.term`. Only earlier `rows` are read."""
    distinct_students, student_slots = np.unique(enrolments.student, return_inverse=True)
    history = _AttemptHistory(course_statistics, rows, distinct_students)
    student_features = {
        name: values[student_slots] for name, values in _compute_student_features(course_statistics, history).items()
    }
    return {
        **_compute_course_features(course_statistics, enrolments),
        **student_features,
        **_compute_prerequisite_features(
            course_statistics, history, student_slots, enrolments.course, student_features
        ),
        **_compute_effect_features(course_statistics, enrolments),
        "expected_grade": course_statistics.predict_item_based_grades(
            history.rows, enrolments.student, enrolments.course
        ),
    }


def _compute_course_features(course_statistics: CourseStatistics, enrolments: EnrolmentBatch) -> FeatureColumns:
    course_indices = enrolments.course
    return {
        "credits": course_statistics.credits[course_indices],
        "load": enrolments.load,
        "difficulty": course_statistics.difficulty[course_indices],
        "course_recent_grade": course_statistics.recent_mean_grades[course_indices],
        "course_failure": course_statistics.failure_rates[course_indices],
        "course_recent_failure": course_statistics.recent_failure_rates[course_indices],
        "course_size": np.log(
            (course_statistics.attempt_counts[course_indices] + 1) / course_statistics.attempt_counts.max(initial=1)
        ),
        "semester": course_statistics.get_plan_semesters(course_indices, enrolments.programme),
    }


def _compute_effect_features(course_statistics: CourseStatistics, enrolments: EnrolmentBatch) -> FeatureColumns:
    columns: FeatureColumns = {}
    for scale, effects in course_statistics.effects_by_scale.items():
        ability = effects.get_abilities(enrolments.student)
        ease = effects.course_ease[enrolments.course]
        columns |= {f"ability_by_{scale}": ability, f"ease_by_{scale}": ease, f"margin_by_{scale}": ability + ease}
    return columns


def _compute_student_features(course_statistics: CourseStatistics, history: _AttemptHistory) -> FeatureColumns:
    """Return the features that have one value per student of `history`.

    A "standing" is a mean deviation from the courses' mean grades, in standard deviations.
    """
    rows, has_grade, z_scores = history.rows, history.has_grade, history.z_scores
    is_last_term = history.terms_ago == 0
    recency_weights = _STUDENT_RECENCY_DECAY**history.terms_ago
    average_grades = history.average_by_student(rows.grade, rows.grade_weight, course_statistics.overall_mean_grade)
    last_term_min_grades = np.full(history.student_count, np.inf)
    last_grade_mask = is_last_term & has_grade
    np.minimum.at(last_term_min_grades, history.student_slots[last_grade_mask], rows.grade[last_grade_mask])
    is_first_of_term = (np.diff(history.student_slots, prepend=-1) != 0) | (np.diff(history.terms_ago, prepend=-1) != 0)
    return {
        "average": average_grades,
        "last_average": history.average_by_student(rows.grade, rows.grade_weight * is_last_term, average_grades),
        "last_lowest": np.where(np.isfinite(last_term_min_grades), last_term_min_grades, average_grades),
        "potential_ppa": history.average_by_student(history.grade_difficulty_ratios, rows.grade_weight, 1),
        "standing": history.average_by_student(z_scores, has_grade, 0, shrinkage=2),
        "recent_standing": history.average_by_student(z_scores, has_grade * recency_weights, 0, shrinkage=1),
        "last_standing": history.average_by_student(z_scores, has_grade * is_last_term, 0, shrinkage=1),
        "passing_standing": history.average_by_student(
            z_scores, has_grade * recency_weights * rows.is_passed, 0, shrinkage=1
        ),
        "failure": history.average_by_student(
            rows.is_failed, rows.is_attempted, course_statistics.overall_failure_rate, shrinkage=2
        ),
        "last_failure": history.average_by_student(
            rows.is_failed, is_last_term, course_statistics.overall_failure_rate, shrinkage=1
        ),
        "excess_failure": history.average_by_student(
            rows.is_failed - course_statistics.failure_rates[rows.course], recency_weights, 0, shrinkage=2
        ),
        "terms": history.sum_by_student(is_first_of_term),
        "earned": history.sum_by_student(rows.credits * rows.is_passed),
    }


def _compute_prerequisite_features(
    course_statistics: CourseStatistics,
    history: _AttemptHistory,
    student_slots: np.ndarray,
    course_indices: np.ndarray,
    student_features: FeatureColumns,
) -> FeatureColumns:
    """Return the features from each student's attempts at the course itself (depth 0) and at its prerequisites."""
    enrolment_indices, attempt_indices, depths = _find_related_attempts(
        course_statistics, history, student_slots, course_indices
    )
    enrolment_count, rows = len(course_indices), history.rows
    grade_ratios = history.grade_difficulty_ratios[attempt_indices]
    grade_weights = rows.grade_weight[attempt_indices]
    z_scores, has_grade = history.z_scores[attempt_indices], history.has_grade[attempt_indices]
    depth_weights = has_grade * (depths > 0) * 0.5 ** (depths - 1)
    return {
        **{
            name: compute_group_means(
                enrolment_indices,
                grade_ratios,
                grade_weights * (depths <= max_depth),
                enrolment_count,
                student_features["potential_ppa"],
            )
            for name, max_depth in _MAX_DEPTH_BY_POTENTIAL.items()
        },
        "attempt": 1 + np.bincount(enrolment_indices, depths == 0, enrolment_count),
        "own_standing": compute_group_means(enrolment_indices, z_scores, has_grade * (depths == 0), enrolment_count, 0),
        "prerequisite_standing": compute_group_means(
            enrolment_indices, z_scores, depth_weights, enrolment_count, student_features["recent_standing"], 0.5
        ),
        "prerequisite_failures": np.bincount(
            enrolment_indices, rows.is_failed[attempt_indices] * (depths == 1), enrolment_count
        ),
    }


def _find_related_attempts(
    course_statistics: CourseStatistics, history: _AttemptHistory, student_slots: np.ndarray, course_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pair each enrolment with its student's attempts at the same course or at a prerequisite.

    Return the enrolment index, the index in `history.rows` and the prerequisite depth of every pair.
    """
    attempt_counts = np.bincount(history.student_slots, minlength=history.student_count)
    enrolment_indices = np.repeat(np.arange(len(course_indices)), attempt_counts[student_slots])
    attempt_starts = np.cumsum(attempt_counts) - attempt_counts
    attempt_indices = concatenate_ranges(attempt_starts[student_slots], attempt_counts[student_slots])
    depths = course_statistics.get_prerequisite_depths(
        course_indices[enrolment_indices], history.rows.course[attempt_indices]
    )
    is_related = np.isfinite(depths)
    return enrolment_indices[is_related], attempt_indices[is_related], depths[is_related]
