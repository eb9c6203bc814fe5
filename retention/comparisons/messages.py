"""Translated method names, feature labels and message templates for comparisons."""

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from engine.comparison import REFERENCE_METHOD_KEY, WINDOWS_PART_KEY
from retention.studies.presenters.names import get_learner_text

# (name, description) pairs for the parts of a comparison that are not in the learner registry.
TRAINING_WINDOWS_TEXT = (_("Dropping the oldest terms"), _("The same learner, given less and less of the past."))
STUDY_REFERENCE_TEXT = (
    _("The study's tree"),
    _("The tree as the study grows it, with the same settings and the same students."),
)
ADVISER_REFERENCE_TEXT = (
    _("The adviser's model"),
    _("The model that gives the course advice, with its current settings."),
)

# Node labels for the Bayesian networks of an adviser's comparison, by feature name.
ADVISER_FEATURE_LABELS = {
    "course": _("Course"),
    "credits": _("Credits of the course"),
    "load": _("Credits that term"),
    "difficulty": _("Mean grade in the course"),
    "course_recent_grade": _("Recent mean grade in the course"),
    "course_failure": _("Failure rate of the course"),
    "course_recent_failure": _("Recent failure rate of the course"),
    "course_size": _("Relative size of the course"),
    "semester": _("Term of the course in the plan"),
    "average": _("Cumulative average"),
    "last_average": _("Last term's average"),
    "last_lowest": _("Last term's lowest grade"),
    "standing": _("Standing in the class"),
    "recent_standing": _("Recent standing in the class"),
    "last_standing": _("Last term's standing in the class"),
    "passing_standing": _("Standing in the courses passed"),
    "failure": _("Share of courses failed"),
    "last_failure": _("Share failed last term"),
    "excess_failure": _("Failures beyond the usual"),
    "terms": _("Terms studied"),
    "earned": _("Credits earned"),
    "potential_n1": _("Potential (N1)"),
    "potential_n2": _("Potential (N2)"),
    "potential_nt": _("Potential (NT)"),
    "potential_ppa": _("Potential (PPA)"),
    "attempt": _("Attempt number"),
    "own_standing": _("Standing in earlier attempts"),
    "prerequisite_standing": _("Standing in the prerequisites"),
    "prerequisite_failures": _("Failures in the prerequisites"),
    "ability_by_grade": _("Student's level, by grades"),
    "ease_by_grade": _("Ease of the course, by grades"),
    "margin_by_grade": _("Level and ease together, by grades"),
    "ability_by_rank": _("Student's level, by ranks"),
    "ease_by_rank": _("Ease of the course, by ranks"),
    "margin_by_rank": _("Level and ease together, by ranks"),
    "expected_grade": _("Expected grade"),
}


def get_method_name_and_description(method_key: str, is_study: bool = True) -> tuple[str, str]:
    """Return the translated name and description of `method_key`. An unknown method is named by its key.

    `is_study` says whether the reference method is a study's tree or the adviser's model.
    """
    if method_key == REFERENCE_METHOD_KEY:
        name, description = STUDY_REFERENCE_TEXT if is_study else ADVISER_REFERENCE_TEXT
    elif method_key == WINDOWS_PART_KEY:
        name, description = TRAINING_WINDOWS_TEXT
    else:
        learner_text = get_learner_text(method_key)
        return str(learner_text.name), str(learner_text.description)
    return str(name), str(description)


def get_method_name(method_key: str, is_study: bool = True) -> str:
    return get_method_name_and_description(method_key, is_study)[0]


def _format_method_scored(key: str, is_study: bool) -> str:
    return gettext("Scored: %(method)s.") % {"method": get_method_name(key, is_study)}


MESSAGES = {
    "comparisons.study_title": _("Compare methods: %(study)s"),
    "comparisons.adviser_title": _("Compare methods: course advice"),
    "comparisons.tried": _format_method_scored,
    "comparisons.no_periods": _("Bag-E and Bag-P need each row's term or cohort; give them as `periods`."),
    "comparisons.unknown_methods": _("There is no method called %(names)s; choose among %(known)s."),
    "comparisons.out_of_memory": _("The computer ran out of memory. Try it on a study with fewer attributes or rows."),
    "comparisons.method_crashed": _(
        "It met a fault in the program. Compare again; if it fails again, tell whoever runs the installation."
    ),
    "comparisons.all_failed": _("No method could be scored. %(reason)s"),
    "comparisons.too_few_terms": _(
        "There are too few terms to learn from the earlier ones and test on a later one. Upload another term's grades."
    ),
    "comparisons.adviser_changed": _("The adviser was trained again while the methods were being compared. Retry."),
}
