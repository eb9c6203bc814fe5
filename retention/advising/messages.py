"""Translated labels and message templates for course advice."""

from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from engine.advising import AdviceMethod
from engine.records import CourseResult
from retention.core.formatting import format_percent

ADVICE_METHOD_LABELS = {
    AdviceMethod.FOREST: _("Many randomised trees (recommended)"),
    AdviceMethod.C45: _("One C4.5 tree, as published"),
    AdviceMethod.BAGGING: _("Bagging: 25 C4.5 trees on random samples"),
    AdviceMethod.ADABOOST: _("AdaBoost: 25 C4.5 trees, each mending the last"),
    AdviceMethod.BAG_E: _("Bag-E: one C4.5 tree for each year"),
    AdviceMethod.BAG_P: _("Bag-P: C4.5 trees that favour recent terms"),
}

FEATURE_SET_LABELS = {
    "basic": _("Basic: course, attempt, average, credits and load"),
    "difficulty": _("Basic and difficulty"),
    "potential_n1": _("… and potential from direct prerequisites (N1)"),
    "potential_n2": _("… or from two levels of them (N2)"),
    "potential_nt": _("… or from all levels (NT)"),
    "potential_ppa": _("… or from all courses taken (PPA)"),
    "all": _("Every attribute"),
}

COURSE_RESULT_LABELS = {
    CourseResult.PASSED: pgettext_lazy("course history", "Passed"),
    CourseResult.VALIDATED: pgettext_lazy("course history", "Validated"),
    CourseResult.IN_PROGRESS: pgettext_lazy("course history", "In progress"),
    CourseResult.FAILED: pgettext_lazy("course history", "Failed"),
    CourseResult.ABSENT: pgettext_lazy("course history", "Absent"),
    CourseResult.WITHDRAWN: pgettext_lazy("course history", "Withdrawn"),
    CourseResult.NO_RESULT: pgettext_lazy("course history", "No result"),
}


def _build_percent_formatter(template: Any) -> Callable[..., str]:
    """Return a message formatter that fills `template` with its keyword arguments formatted as percentages."""
    return lambda **rates: str(template) % {name: format_percent(rate) for name, rate in rates.items()}


MESSAGES = {
    "advising.training_job": _("Training the course adviser"),
    "advising.backtest_job": _("Back-test of course advice"),
    "advising.pdf_job": _("PDF of the back-test of course advice"),
    "advising.reading": _("Reading the grades."),
    "advising.learning": _("Learning from %(rows)s past enrolments."),
    "advising.tested_term": _("Tested on %(term)s."),
    "advising.no_courses": _(
        "Course advice needs an academic export with a row for each student and course, and no course column was "
        "found; upload such a file, or say which column holds the course."
    ),
    "advising.no_grades": _(
        "No course in the academic export has a grade or a result; say which column holds them, and what they mean."
    ),
    "advising.one_term": _(
        "No student has results in two regular terms, so there is nothing to learn from; export more terms."
    ),
    "advising.two_terms": _(
        "A back-test needs three regular terms of results (a history, a term to learn from and one to test on); "
        "export more terms."
    ),
    "advising.too_few_rows": _(
        "There are %(rows)s enrolments to learn from, %(failed)s of them failed, and it takes %(least)s from "
        "%(students)s students, with %(each)s passed and %(each)s failed; check the pass mark, or export more terms."
    ),
    "advising.backtest_pending": _("The adviser was trained anew; make the PDF again when its back-test has finished."),
    "advising.unknown_student": _("No student on record has that id; check it, or ask for advice for a new student."),
    "advising.unknown_courses": _(
        "Neither the plan nor the grades have %(courses)s; check the code, or add the course to the plan."
    ),
    "advising.prerequisites_missing": _(
        "Prerequisites not yet passed: %(courses)s. Without them, the chance may be lower than shown."
    ),
    "advising.prerequisites_in_progress": _("Prerequisites still in progress: %(courses)s."),
    "advising.prerequisites_unknown": _("Prerequisites with no record, perhaps passed before the export: %(courses)s."),
    "advising.already_passed": _("Already passed."),
    "advising.under_way": _("Being taken now."),
    "advising.presumed_passed": _("No record, but probably passed before the export begins."),
    "advising.reason.no_history": _("There is little to go on: this student has no results yet."),
    "advising.reason.new_course": _("There is little to go on for this course. Results on record: %(attempts)s."),
    "advising.reason.hard_course": _build_percent_formatter(
        _("A demanding course: %(failure)s do not pass it, against %(usual)s across all courses.")
    ),
    "advising.reason.gentle_course": _build_percent_formatter(_("More pass this course than most: %(passing)s.")),
    "advising.reason.ordinary_course": _build_percent_formatter(
        _("A course of ordinary difficulty: %(passing)s pass it.")
    ),
    "advising.reason.repeats": _("This would be attempt number %(attempt)s."),
    "advising.reason.good_term": _("Passed everything in %(term)s."),
    "advising.reason.bad_term": _("Did not pass %(failed)s of %(taken)s in %(term)s."),
    "advising.reason.above_class": _("Recent grades are above those of classmates."),
    "advising.reason.below_class": _("Recent grades are below those of classmates."),
    "advising.reason.like_class": _("Recent grades are like those of classmates."),
    "advising.reason.strong_base": _("Did better than most in the courses that lead to it, such as %(course)s."),
    "advising.reason.weak_base": _("Did less well than most in the courses that lead to it, such as %(course)s."),
    "advising.reason.heavy_load": _("A load of %(load)s credits is heavier than the usual %(usual)s."),
}
