"""Translated texts for the message codes of studies, trees, scoring and the attribute search."""

from typing import Any

from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from retention.core.formatting import format_number
from retention.core.messages import format_parameter
from retention.studies.presenters.names import SEARCH_METHOD_NAMES, get_study_learner_name

# Durations in seconds.
_MINUTE = 60
_HOUR = 3600
_DAY = 86_400
_YEAR = 365 * 86_400


def format_estimated_duration(seconds: float) -> str:
    """Format `seconds` as an approximate duration, such as "about 3 minutes"."""
    if seconds < 8:
        return gettext("a few seconds")
    if seconds < 1.5 * _MINUTE:
        return gettext("about %(count)s seconds") % {"count": format_number(5 * round(seconds / 5))}
    if seconds < 1.5 * _HOUR:
        return gettext("about %(count)s minutes") % {"count": format_number(round(seconds / _MINUTE))}
    if seconds < 2 * _DAY:
        return gettext("about %(count)s hours") % {"count": format_number(round(seconds / _HOUR))}
    if seconds < _YEAR:
        return gettext("about %(count)s days") % {"count": format_number(round(seconds / _DAY))}
    return gettext("more than a year")


# The parameter names of the message functions below are stored message parameters. Do not rename them.
def _format_search_too_long(method: str, subsets: int, seconds: float, alternative: str | None) -> str:
    if alternative:
        text = gettext(
            "The %(method)s search has too many subsets to try, and one round of it would take %(time)s; "
            "choose the %(alternative)s search, or iterate over fewer attributes."
        )
    else:
        text = gettext(
            "The %(method)s search has too many subsets to try, and one round of it would take %(time)s; "
            "iterate over fewer attributes, or build the tree without a search."
        )
    return text % {
        "method": SEARCH_METHOD_NAMES[method],
        "time": format_estimated_duration(seconds),
        "alternative": SEARCH_METHOD_NAMES.get(alternative or ""),
    }


def _format_search_started(method: str, checks: int) -> str:
    return ngettext(
        "Looking for the best attributes (%(method)s search): once on all students, and again for the check.",
        "Looking for the best attributes (%(method)s search): once on all students, and again in each of "
        "%(checks)s checks.",
        checks,
    ) % {"method": SEARCH_METHOD_NAMES[method], "checks": checks}


def _format_best_subset(attributes: list[Any], score: float, subsets: int) -> str:
    return gettext("Best subset so far, of %(subsets)s tried: %(attributes)s (search's own score: %(score)s).") % {
        "subsets": format_number(subsets),
        "attributes": format_parameter(attributes),
        "score": format_number(score, 3),
    }


_TITLE_MESSAGES = {
    "studies.title": _("What goes with “%(outcome)s”"),
    "studies.title_without": _("%(title)s, without sensitive attributes"),
    "studies.title_learner": lambda title, learner: f"{format_parameter(title)} · {get_study_learner_name(learner)}",
    "studies.title_searched": _("%(title)s (best attributes)"),
    "studies.job": _("Study: %(name)s"),
}
_LOG_MESSAGES = {
    "studies.reading": _("Reading the table."),
    "studies.designed": _("Students in the study: %(rows)s. Attributes: %(attributes)s."),
    "studies.leaks_left_out": _("Left out for seeming to give the outcome away: %(columns)s."),
    "studies.searching": _format_search_started,
    "search.best_so_far": _format_best_subset,
    "studies.tree_grown": _("Built the tree from all %(rows)s students."),
    "studies.check_grown": _(
        "Check %(number)s of %(checks)s: built a tree from %(rows)s students, to score on the rest."
    ),
    "studies.earlier_grown": _("Built a tree from the %(rows)s students of the earlier cohorts."),
    "studies.part_chose": _("%(done)s It chose %(attributes)s."),
    "studies.weighing": _("Measuring how much each attribute matters, and for whom the tree errs."),
    "studies.finished": _("Finished. Leaves of the tree: %(leaves)s."),
}
_NOTICE_MESSAGES = {
    "studies.fewer_folds": _("A class has so few students that %(folds)s folds were used instead of %(asked)s."),
    "studies.repeated_students": _(
        "Students with more than one row: %(students)s. All the rows of each are held out together."
    ),
    "studies.no_later_cohorts": _(
        "The cohorts are too few or too small to score the tree on later ones, or their names hold no year."
    ),
    "studies.put_back_option": _("If that is wrong, use --put-back COLUMN."),
    "studies.cohort_left_out": _("The cohort column is not an attribute; to make it one, use --put-back COLUMN."),
    "studies.rows_filtered": _("Removed by a filter of the dataset"),
    "studies.rows_without_outcome": _("The outcome is empty"),
    "studies.left_out_by_user": _("It was left out by choice."),
    "studies.cohort_column": _("It says when each student entered, and serves to check the tree on later cohorts."),
    "studies.identifier_column": _("It identifies students, so no tree may use it."),
    "studies.outcome_source": _("The outcome is made from it."),
}
_ERROR_MESSAGES = {
    "studies.unknown_outcome": _("The table has no column “%(column)s”; choose the outcome from %(columns)s."),
    "studies.unknown_columns": _("The table has no column called %(columns)s; check the spelling."),
    "studies.unknown_learner": _("There is no learner called “%(name)s”; the learners are %(known)s."),
    "studies.unknown_option": _(
        "The learner %(learner)s has no setting called %(name)s; remove it, or change learner."
    ),
    "studies.identifier_outcome": _(
        "“%(column)s” identifies students, so it cannot be the outcome; choose the column that says what became "
        "of them."
    ),
    "studies.date_outcome": _(
        "“%(column)s” holds dates, so it cannot be the outcome; choose a column of classes, such as left and graduated."
    ),
    "studies.too_few_rows": _(
        "Too few rows have a value in “%(column)s” (%(rows)s); a study needs at least %(fewest)s, so add more "
        "students or choose another outcome."
    ),
    "studies.too_few_students": _(
        "“%(column)s” names too few different students (%(students)s); a study needs at least %(fewest)s, so "
        "add more students."
    ),
    "studies.one_class": _(
        "“%(column)s” has only one class, the same for every student, so there is nothing to tell apart; choose "
        "another outcome, or add students with a different result."
    ),
    "studies.nearly_one_class": _(
        "In “%(column)s” only one class has more than one student, so no tree can be checked; choose another "
        "outcome, or add more students."
    ),
    "studies.numeric_outcome": _(
        "“%(column)s” is a number with %(values)s different values, and an outcome needs a few classes; group it "
        "into ranges with a preparation step, or choose another column."
    ),
    "studies.too_many_classes": _(
        "“%(column)s” has %(classes)s classes, and this table allows at most %(most)s; regroup them with a "
        "preparation step, or choose another column."
    ),
    "studies.no_attributes": _(
        "No attribute is left to build a tree from; put at least one back, or use a table with more columns than "
        "the outcome and identifiers."
    ),
    "studies.too_few_cohorts": _(
        "Scoring on later cohorts needs at least two cohorts, with ten students on each side and two classes in "
        "the earlier ones; name the cohort column, or use cross-validation."
    ),
    "studies.dataset_not_ready": _(
        "The dataset is being read, or has a question to answer; open it under Data, and come back when it is ready."
    ),
    "studies.nothing_sensitive": _("None of this study's attributes is marked as sensitive; mark them first."),
    "trees.not_a_number": _(
        "“%(column)s” holds “%(value)s” where the tree expects a number or a date; correct that cell or empty it."
    ),
    "trees.absent_columns": _("The tree needs columns that the table lacks (%(columns)s); add them."),
    "trees.duplicate_columns": _("Several columns have the same name (%(columns)s); rename all but one."),
    "trees.bad_setting": _("The setting %(name)s cannot be %(value)s; choose another value, or leave its default."),
    "trees.no_rows": _("There are no students to learn from; check the table and its filters."),
    "trees.no_attributes": _("There are no attributes to learn from; choose at least one."),
    "trees.length_mismatch": _("The table has %(rows)s rows, but %(given)s values were given; give one for each row."),
    "trees.bad_weights": _("Some row weights are negative, huge or not numbers, or all are zero; correct them."),
    "trees.missing_outcome": _("Some rows have no outcome (%(rows)s); fill them in or remove them."),
    "trees.continuous_outcome": _("The outcome is a measurement, and a tree needs classes; group it into ranges."),
    "trees.too_large": _(
        "This kind of tree would grow to millions of branches here; use the readable tree, or leave out or group the "
        "attributes with many categories or empty cells, starting with “%(column)s”."
    ),
    "scoring.no_columns": _(
        "None of the columns that this tree needs was found. Give at least one of these headers: %(columns)s."
    ),
    "search.bad_setting": _("The search's %(name)s cannot be %(value)s; choose another value, or leave its default."),
    "search.unknown_class": _("The outcome has no class “%(value)s”; choose one of its classes."),
    "search.unknown_attributes": _("The table has no attribute called %(columns)s; check the spelling."),
    "search.too_few_rows": _(
        "A class has too few students to compare subsets of attributes; add students, or build the tree without "
        "a search."
    ),
    "search.too_long": _format_search_too_long,
}
MESSAGES = _TITLE_MESSAGES | _LOG_MESSAGES | _NOTICE_MESSAGES | _ERROR_MESSAGES
