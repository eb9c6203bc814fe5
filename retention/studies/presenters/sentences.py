"""Sentences about a study's scores and attribute search, for its pages, its PDF and the command line.

A function returns "" if its sentence does not apply to the study.
"""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from engine.evaluation import classify_auc
from engine.findings import list_cautions
from engine.studies import StudyHeadline, is_excluded_as_leak
from retention.core.formatting import format_number, format_percent
from retention.core.messages import format_list
from retention.studies.context import StudyContext
from retention.studies.presenters.names import (
    AUC_GRADE_NAMES,
    PRUNING_METHOD_NAMES,
    SEARCH_METHOD_NAMES,
    SEARCH_METRIC_NAMES,
    get_study_learner_name,
)


def format_quoted_list(items: list[str]) -> str:
    """Join `items` as a list in the active language, each in quotation marks."""
    return format_list([_("“%(name)s”") % {"name": item} for item in items])


def format_auc_grade(auc: float | None) -> str:
    return "" if auc is None else str(AUC_GRADE_NAMES[classify_auc(auc)])


def describe_headline(headline: StudyHeadline) -> str:
    """Compare the study's accuracy with its baseline in one sentence, for the list of studies."""
    if headline.beats_baseline:
        text = _("Right for %(accuracy)s of students, against %(baseline)s by always guessing the commonest outcome.")
    elif headline.ranks_better_than_chance:
        text = _("No more accurate than guessing (%(accuracy)s against %(baseline)s), but it ranks students by risk.")
    else:
        text = _("No better than always guessing the commonest outcome (%(accuracy)s against %(baseline)s).")
    return text % {
        "accuracy": format_percent(headline.scores.accuracy),
        "baseline": format_percent(headline.baseline_accuracy),
    }


def describe_accuracy(study_context: StudyContext) -> str:
    scores = study_context.result.scores
    if scores.beats_baseline:
        text = _(
            "On students it had not seen, the tree was right for %(accuracy)s. "
            "Always answering “%(commonest)s” would be right for %(baseline)s."
        )
    else:
        text = _(
            "The tree is not clearly more often right than always answering “%(commonest)s”: "
            "%(accuracy)s against %(baseline)s, on students it had not seen."
        )
    return text % {
        "accuracy": format_percent(scores.accuracy, 1),
        "baseline": format_percent(scores.baseline, 1),
        "commonest": study_context.class_names[scores.baseline_class],
    }


def describe_auc(study_context: StudyContext) -> str:
    scores = study_context.result.scores
    auc = scores.weighted_auc
    if auc is None:
        return ""
    if not scores.ranks_better_than_chance:
        text = _("It ranks students no better than chance would: its weighted AUC is %(auc)s, and chance gives 0.5.")
    elif classify_auc(auc) == "excellent":
        text = _(
            "Its ranking of students is %(grade)s (weighted AUC %(auc)s). That is rare with real students: check "
            "that no attribute was recorded after the outcome was known."
        )
    else:
        text = _(
            "Its ranking of students is %(grade)s (weighted AUC %(auc)s): given two students with different "
            "outcomes, it tells which is which about %(times)s times in 100."
        )
    return text % {"grade": format_auc_grade(auc), "auc": format_number(auc, 2), "times": format_number(100 * auc, 0)}


def describe_kappa(study_context: StudyContext) -> str:
    kappa = study_context.result.scores.kappa
    if kappa is None:
        return ""
    text = _("Kappa is %(kappa)s, on a scale where 0 is the agreement that chance gives and 1 is never being wrong.")
    return text % {"kappa": format_number(kappa, 2)}


def describe_positive_class_rates(study_context: StudyContext) -> str:
    """Describe the recall and precision of the positive class, as an example of how to read the other classes."""
    rates = study_context.result.scores.per_class[0]
    if rates.tp_rate is None:
        return ""
    if rates.precision is None:
        text = _("The tree never answers “%(name)s” as the likeliest outcome: go by its probabilities instead.")
    else:
        text = _(
            "Of every 100 students whose outcome was “%(name)s”, the tree found %(found)s. "
            "Of every 100 to whom it gave that answer, %(right)s did have that outcome."
        )
    recall_text, precision_text = (format_number(100 * (rate or 0), 0) for rate in (rates.tp_rate, rates.precision))
    return text % {"name": study_context.class_names[0], "found": recall_text, "right": precision_text}


def describe_validation(study_context: StudyContext) -> str:
    result = study_context.result
    text_by_method = {
        "cross-validation": _(
            "Scores come from cross-validation: the students were dealt into %(folds)s folds, and each fold was "
            "scored by a tree built from the others."
        ),
        "split": _("Scores come from %(share)s of the students, drawn at random, with a tree built from the rest."),
        "repeated": _(
            "Scores come from %(folds)s random draws of %(share)s of the students, each with a tree built from "
            "the rest."
        ),
        "cohorts": _("Scores come from the later cohorts (%(share)s of students), with a tree built from the rest."),
    }
    test_share = format_percent(result.fold_scores[0].test_row_count / result.row_count)
    template = text_by_method[result.settings.validation.method]
    method_sentence = template % {"folds": result.fold_count, "share": test_share}
    return method_sentence + " " + _("The tree that is shown was built the same way, from all the students.")


def describe_learner(study_context: StudyContext) -> str:
    settings = study_context.result.settings
    learner_name = str(get_study_learner_name(settings.learner))
    if settings.learner == "c45":
        pruning_name = PRUNING_METHOD_NAMES[settings.options.get("pruning", "error-based")]
        learner_name = _("%(learner)s (pruning: %(pruning)s)") % {"learner": learner_name, "pruning": pruning_name}
    text = _("Learner: %(learner)s. Leaves of the tree: %(leaves)s. Random seed: %(seed)s.")
    return text % {
        "learner": learner_name,
        "leaves": format_number(study_context.result.leaf_count),
        "seed": settings.seed,
    }


def describe_later_cohort_scores(study_context: StudyContext) -> str:
    """Describe the scores on later cohorts, or return "" if there are none or they are the main scores."""
    later_cohorts = study_context.result.later_cohorts
    if later_cohorts is None or study_context.result.settings.validation.method == "cohorts":
        return ""
    text = _(
        "Built from the earlier cohorts and scored on those from %(first)s on, the tree was right for %(accuracy)s "
        "(baseline %(baseline)s), with a weighted AUC of %(auc)s."
    ) % {
        "first": study_context.labels.format_value(later_cohorts.cohort_column, later_cohorts.first_test_cohort),
        "accuracy": format_percent(later_cohorts.scores.accuracy, 1),
        "baseline": format_percent(later_cohorts.scores.baseline, 1),
        "auc": format_number(later_cohorts.scores.weighted_auc, 2),
    }
    if "weaker_later" in list_cautions(study_context.result):
        return text + " " + _("That is clearly lower than its main score: expect the lower one for new students.")
    return text


def describe_leaking_columns(study_context: StudyContext) -> str:
    column_labels = [
        study_context.labels.format_column(exclusion.column)
        for exclusion in study_context.result.excluded_columns
        if is_excluded_as_leak(exclusion)
    ]
    text = ngettext(
        "%(columns)s was left out, because it seems to give the outcome away.",
        "%(columns)s were left out, because they seem to give the outcome away.",
        len(column_labels),
    )
    return text % {"columns": format_quoted_list(column_labels)} if column_labels else ""


def describe_sensitive_columns(study_context: StudyContext) -> str:
    column_labels = [study_context.labels.format_column(name) for name in study_context.used_sensitive_columns]
    text = ngettext(
        "This tree uses %(columns)s, which is marked as sensitive. Think twice before acting on it.",
        "This tree uses %(columns)s, which are marked as sensitive. Think twice before acting on it.",
        len(column_labels),
    )
    return text % {"columns": format_quoted_list(column_labels)} if column_labels else ""


def describe_selected_attributes(study_context: StudyContext) -> str:
    search = study_context.result.search
    if search is None:
        return ""
    return _("The search chose %(count)s of the %(offered)s attributes: %(chosen)s.") % {
        "count": format_number(len(search.selected_attributes)),
        "offered": format_number(len(study_context.result.attributes)),
        "chosen": format_quoted_list([study_context.labels.format_column(name) for name in search.selected_attributes]),
    }


def describe_subset_comparison(study_context: StudyContext) -> str:
    """Compare the weighted AUC of the selected attributes with that of all attributes, with its significance."""
    search = study_context.result.search
    if search is None:
        return ""
    if search.auc_test is None:
        significance_sentence = _(
            "One held-out set cannot tell whether that difference is more than chance; cross-validation can."
        )
    elif not search.auc_test.is_significant:
        significance_sentence = _("The difference is within chance.")
    elif search.auc_test.mean > 0:
        significance_sentence = _("The optimal attributes are better, by more than chance.")
    else:
        significance_sentence = _("All the attributes together are better, by more than chance.")
    auc_sentence = _("The weighted AUC is %(optimal)s with the optimal attributes and %(all)s with all of them.") % {
        "optimal": format_number(study_context.result.scores.weighted_auc, 3),
        "all": format_number(search.all_attributes_scores.weighted_auc, 3),
    }
    return f"{auc_sentence} {significance_sentence}"


def describe_search_score(study_context: StudyContext) -> str:
    """Describe the score that selected the subset, and warn that it is optimistic."""
    search = study_context.result.search
    if search is None:
        return ""
    return _(
        "The %(method)s search tried %(subsets)s subsets. Its own score for the winner (%(scoring)s: %(score)s) is "
        "optimistic, since that score chose it. Every other score comes from repeating the whole search without "
        "the students who were then scored."
    ) % {
        "method": SEARCH_METHOD_NAMES[search.method],
        "subsets": format_number(search.subset_count),
        "scoring": format_search_metric(study_context),
        "score": format_number(search.selection_score, 3),
    }


def format_search_metric(study_context: StudyContext) -> str:
    search = study_context.result.search
    assert search is not None
    if search.settings.recall_class is None:
        return str(SEARCH_METRIC_NAMES[search.settings.scoring])
    class_name = study_context.labels.format_value(study_context.result.settings.outcome, search.settings.recall_class)
    return _("Share of “%(name)s” that is found") % {"name": class_name}


def describe_selection_stability(study_context: StudyContext) -> str:
    """Name the attributes that the search selected in every fold."""
    search, fold_count = study_context.result.search, study_context.result.fold_count
    if search is None or fold_count < 2:
        return ""
    stable_labels = [
        study_context.labels.format_column(selection.attribute)
        for selection in search.selection_counts
        if selection.fold_count == fold_count
    ]
    if stable_labels:
        text = _("Repeated on %(folds)s different samples of the students, the search chose %(always)s every time.")
    else:
        text = _(
            "Repeated on %(folds)s different samples of the students, the search chose no attribute every time: "
            "other subsets do about as well."
        )
    return text % {"folds": fold_count, "always": format_quoted_list(stable_labels)}


def describe_unstable_attributes(study_context: StudyContext) -> str:
    """Name the selected attributes that fewer than half of the folds selected.

    A search accepts any attribute that improves its score at all, and some improve it by chance.
    """
    search, fold_count = study_context.result.search, study_context.result.fold_count
    if search is None or fold_count < 2:
        return ""
    unstable_attributes = [
        selection.attribute
        for selection in search.selection_counts
        if selection.attribute in search.selected_attributes and 2 * selection.fold_count < fold_count
    ]
    text = ngettext(
        "%(columns)s was chosen in under half of the checks, so it may be there by chance.",
        "%(columns)s were chosen in under half of the checks, so they may be there by chance.",
        len(unstable_attributes),
    )
    column_labels = [study_context.labels.format_column(name) for name in unstable_attributes]
    return text % {"columns": format_quoted_list(column_labels)} if column_labels else ""
