"""Build the reasons and warnings that accompany a pass probability.

A reason compares one of the model's features with its typical value. It is not an attribution of the prediction.
"""

import numpy as np

from engine.advising.advice import AdviceReason
from engine.advising.course_statistics import CourseStatistics
from engine.advising.student_progress import StudentProgress, UnmetPrerequisites
from engine.messages import Message, build_message

MAX_REASON_COUNT = 4
# A standing within this many standard deviations of 0 is reported as similar to the class.
_NOTABLE_Z_SCORE = 0.25
# A load is heavy above this multiple of the median load.
_HEAVY_LOAD_RATIO = 1.2


# A reason and its priority, or None if it does not apply.
_WeightedReason = tuple[float, AdviceReason] | None


def build_advice_reasons(
    course_statistics: CourseStatistics,
    student_progress: StudentProgress,
    course_index: int,
    feature_values: dict[str, float],
    median_load: float,
) -> list[AdviceReason]:
    """Return up to `MAX_REASON_COUNT` reasons: the course's failure rate, then the others by descending priority.

    `feature_values` are the enrolment's features, by name.
    """
    candidates = [
        _explain_retake(student_progress, course_index),
        _explain_last_term(student_progress),
        _explain_class_standing(student_progress, feature_values),
        _explain_prerequisite_grades(course_statistics, student_progress, course_index, feature_values),
        _explain_credit_load(feature_values["load"], median_load),
    ]
    ranked_reasons = sorted(
        (weighted_reason for weighted_reason in candidates if weighted_reason),
        key=lambda weighted_reason: -weighted_reason[0],
    )
    reasons = [explain_course_failure_rate(course_statistics, course_index), *(reason for _, reason in ranked_reasons)]
    return reasons[:MAX_REASON_COUNT]


def explain_course_failure_rate(course_statistics: CourseStatistics, course_index: int) -> AdviceReason:
    """Return the reason that compares the course's failure rate with the overall one, or says that it is new."""
    if not course_statistics.has_enough_attempts(course_index):
        attempt_count = int(course_statistics.attempt_counts[course_index])
        return AdviceReason("neutral", build_message("advising.reason.new_course", attempts=attempt_count))
    failure_rate = float(
        course_statistics.failure_counts[course_index] / course_statistics.attempt_counts[course_index]
    )
    overall_failure_rate = course_statistics.overall_failure_rate
    if failure_rate > max(1.25 * overall_failure_rate, overall_failure_rate + 0.03):
        text = build_message("advising.reason.hard_course", failure=failure_rate, usual=overall_failure_rate)
        return AdviceReason("hinders", text)
    if failure_rate < 0.75 * overall_failure_rate:
        return AdviceReason("helps", build_message("advising.reason.gentle_course", passing=1 - failure_rate))
    return AdviceReason("neutral", build_message("advising.reason.ordinary_course", passing=1 - failure_rate))


def _explain_retake(student_progress: StudentProgress, course_index: int) -> _WeightedReason:
    failure_count = int(student_progress.rows.is_failed[student_progress.rows.course == course_index].sum())
    if not failure_count:
        return None
    return 2, AdviceReason("neutral", build_message("advising.reason.repeats", attempt=failure_count + 1))


def _explain_last_term(student_progress: StudentProgress) -> _WeightedReason:
    rows = student_progress.rows.select_rows(student_progress.rows.is_attempted & ~student_progress.rows.is_extra_term)
    if not len(rows):
        return None
    is_failed = rows.is_failed[rows.term == rows.term[-1]]
    term_label = student_progress.catalog.format_term(rows.term[-1])
    if not is_failed.any():
        return 0.4, AdviceReason("helps", build_message("advising.reason.good_term", term=term_label))
    text = build_message("advising.reason.bad_term", failed=int(is_failed.sum()), taken=len(is_failed), term=term_label)
    return 0.3 + 2 * is_failed.mean(), AdviceReason("hinders", text)


def _explain_class_standing(student_progress: StudentProgress, feature_values: dict[str, float]) -> _WeightedReason:
    if not student_progress.rows.grade_weight.any():
        return None
    standing = feature_values["recent_standing"]
    if standing > _NOTABLE_Z_SCORE:
        return 0.2 + standing, AdviceReason("helps", build_message("advising.reason.above_class"))
    if standing < -_NOTABLE_Z_SCORE:
        return 0.2 - standing, AdviceReason("hinders", build_message("advising.reason.below_class"))
    return 0.1, AdviceReason("neutral", build_message("advising.reason.like_class"))


def _explain_prerequisite_grades(
    course_statistics: CourseStatistics,
    student_progress: StudentProgress,
    course_index: int,
    feature_values: dict[str, float],
) -> _WeightedReason:
    """Name the direct prerequisite whose grade deviates most in the direction of "prerequisite_standing"."""
    catalog, standing = student_progress.catalog, feature_values["prerequisite_standing"]
    rows = student_progress.rows.select_rows(student_progress.rows.grade_weight > 0)
    depths = course_statistics.get_prerequisite_depths(np.full(len(rows), course_index), rows.course)
    rows = rows.select_rows(depths == 1)
    signed_deviations = np.sign(standing) * (rows.grade - course_statistics.mean_grades[rows.course])
    if abs(standing) <= _NOTABLE_Z_SCORE or not (signed_deviations > 0).any():
        return None
    course_name = catalog.get_course_name(catalog.course_codes[rows.course[signed_deviations.argmax()]])
    if standing > 0:
        return 0.3 + standing, AdviceReason("helps", build_message("advising.reason.strong_base", course=course_name))
    return 0.3 - standing, AdviceReason("hinders", build_message("advising.reason.weak_base", course=course_name))


def _explain_credit_load(load: float, median_load: float) -> _WeightedReason:
    if load <= _HEAVY_LOAD_RATIO * median_load:
        return None
    text = build_message("advising.reason.heavy_load", load=round(load, 1), usual=median_load)
    return 1, AdviceReason("hinders", text)


def build_course_warnings(
    student_progress: StudentProgress, code: str, unmet_prerequisites: UnmetPrerequisites
) -> list[Message]:
    """Return warnings for `unmet_prerequisites`, and for course `code` if it is passed or in progress."""
    prerequisites_by_status = {
        "missing": unmet_prerequisites.missing,
        "in_progress": unmet_prerequisites.in_progress,
        "unknown": unmet_prerequisites.unknown,
    }
    prerequisite_warnings = [
        build_message(
            f"advising.prerequisites_{status}",
            courses=[student_progress.catalog.get_course_name(prerequisite) for prerequisite in codes],
        )
        for status, codes in prerequisites_by_status.items()
        if codes
    ]
    courses_by_message_code = {
        "advising.already_passed": student_progress.passed_courses,
        "advising.under_way": student_progress.courses_in_progress,
        "advising.presumed_passed": student_progress.presumed_passed_courses,
    }
    return prerequisite_warnings + [
        build_message(message_code) for message_code, codes in courses_by_message_code.items() if code in codes
    ]
