"""Formatted tables of comparison results, for the pages and the PDF reports."""

from collections.abc import Callable
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from engine.comparison import REFERENCE_METHOD_KEY, ComparisonEntry, ComparisonResult, MethodTrial
from engine.core import MIN_GROUP_SIZE
from engine.evaluation import ScoreDifference, rank_methods
from retention.comparisons.messages import get_method_name
from retention.comparisons.presenters.sentences import format_f_test, format_p_value, is_significantly_worse
from retention.comparisons.selectors import ComparisonSubject, list_study_aucs
from retention.core.formatting import MISSING_VALUE_TEXT, format_number, format_percent
from retention.documents.blocks import TableBlock
from retention.programmes.models import Programme

# With fewer studies, the cross-study ranking warns that its tests have low power.
MIN_RELIABLE_STUDY_COUNT = 6


@dataclass(frozen=True)
class CrossStudyRanking:
    """The formatted ranking of methods across a programme's studies."""

    conclusion: str
    notes: list[str]
    table: TableBlock


def build_ranking_table(
    result: ComparisonResult, subject: ComparisonSubject, suppress_small_groups: bool
) -> TableBlock:
    """Return a row for each entry of `result`.

    With `suppress_small_groups`, recall and cost are omitted if fewer than `MIN_GROUP_SIZE` tested students are in the
    positive class.
    """
    is_recall_visible = not suppress_small_groups or result.positive_student_count >= MIN_GROUP_SIZE
    columns: list[tuple[str, Callable[[MethodTrial], str]]] = [
        (_("AUC"), format_trial_auc),
        (_("Accuracy"), format_trial_accuracy),
    ]
    if is_recall_visible:
        recall_header = _("“%(concern)s” found") % {"concern": subject.class_labels[0]}
        columns.append((recall_header, lambda trial: format_percent(trial.positive_recall)))
    if is_recall_visible and result.options.miss_cost != 1:
        columns.append((_("Cost per case"), lambda trial: format_number(trial.mean_cost, 3)))
    columns += [(_("Size"), format_model_size), (_("Time"), format_trial_duration)]
    rows = [
        [
            f"{rank}. {subject.format_method_name(entry.trial.key)}",
            get_ranking_badge(result, entry)[1],
            *(format_cell(entry.trial) for _title, format_cell in columns),
        ]
        for rank, entry in enumerate(result.entries, 1)
    ]
    header = [_("Method"), _("Against the best"), *(title for title, _format_cell in columns)]
    return TableBlock(header, rows, text_column_count=2)


def get_ranking_badge(result: ComparisonResult, entry: ComparisonEntry) -> tuple[str, str]:
    """Return the CSS class and the label that say how `entry` compares with the top-ranked method."""
    if entry is result.entries[0]:
        return "success", _("Best")
    if entry.auc_gap is None:
        return "", _("Cannot tell")
    return ("warning", _("Worse")) if is_significantly_worse(entry) else ("", _("Within chance"))


def format_trial_auc(trial: MethodTrial) -> str:
    return format_number(trial.auc.value, 3) if trial.auc else MISSING_VALUE_TEXT


def format_trial_accuracy(trial: MethodTrial) -> str:
    return format_percent(trial.accuracy.value, 1)


def format_model_size(trial: MethodTrial) -> str:
    count = round(trial.size.value)
    template_by_unit = {
        "leaves": ngettext("%(count)s leaf", "%(count)s leaves", count),
        "rules": ngettext("%(count)s rule", "%(count)s rules", count),
        "arcs": ngettext("%(count)s arc", "%(count)s arcs", count),
        "rows": ngettext("%(count)s row", "%(count)s rows", count),
        "coefficients": ngettext("%(count)s weight", "%(count)s weights", count),
    }
    return template_by_unit[trial.size_unit] % {"count": format_number(count)}


def format_trial_duration(trial: MethodTrial) -> str:
    seconds = trial.seconds.value
    return f"{format_number(seconds, 3 if seconds < 0.1 else 2 if seconds < 10 else 0)} s"


def build_differences_table(result: ComparisonResult, subject: ComparisonSubject) -> TableBlock:
    """Return the AUC and accuracy differences of each other method from the top-ranked one, with t-tests."""
    rows = [
        [
            subject.format_method_name(entry.trial.key),
            *_format_difference_cells(entry.auc_gap),
            *_format_difference_cells(entry.accuracy_gap),
        ]
        for entry in result.entries[1:]
    ]
    test_headers = [_("Interval"), _("t-test")]
    best_method_name = subject.format_method_name(result.entries[0].trial.key)
    caption = _("Each method's score less that of %(best)s") % {"best": best_method_name}
    return TableBlock([_("Method"), _("AUC"), *test_headers, _("Accuracy"), *test_headers], rows, caption=caption)


def _format_difference_cells(difference: ScoreDifference | None) -> list[str]:
    """Return the cells for the mean, the confidence interval and the p-value of `difference`."""
    if difference is None:
        return [MISSING_VALUE_TEXT] * 3
    mean, low, high = (
        format_number(value, 3) for value in (difference.mean, difference.interval.low, difference.interval.high)
    )
    return [mean, _("%(low)s to %(high)s") % {"low": low, "high": high}, format_p_value(difference.p_value)]


def build_cross_study_ranking(programme: Programme) -> CrossStudyRanking | None:
    """Rank the methods by their AUC in each study. Return None without two studies and two methods common to all."""
    study_aucs = list_study_aucs(programme)
    if len(study_aucs) < 2:
        return None
    ranking = rank_methods([dict(sorted(auc_by_method.items())) for auc_by_method in study_aucs if auc_by_method])
    if ranking is None:
        return None
    is_significant, best_method = ranking.iman_davenport.is_significant, ranking.methods[0]
    reference_method = next((method for method in ranking.methods if method.key == REFERENCE_METHOD_KEY), None)
    if not is_significant:
        template = _("Across %(count)s studies, the order of the methods could be due to chance.")
    elif reference_method is None:
        template = _("Across %(count)s studies, %(best)s ranks best.")
    elif reference_method is best_method:
        template = _("Across %(count)s studies, the studies' own trees rank best.")
    elif reference_method.is_worse:
        template = _("Across %(count)s studies, %(best)s ranks above the studies' own trees by more than chance.")
    else:
        template = _("Across %(count)s studies, their own trees are within chance of the best method, %(best)s.")
    rows = []
    for method in ranking.methods:
        if method is best_method:
            verdict = _("Best")
        else:
            verdict = _("Worse") if is_significant and method.is_worse else _("Within chance")
        score_cells = [format_number(method.mean_rank, 2), format_number(method.mean_score, 3)]
        p_value_cell = MISSING_VALUE_TEXT if method.p_value is None else format_p_value(method.p_value)
        rows.append([get_method_name(method.key), verdict, *score_cells, p_value_cell])
    notes = [
        _("Friedman's test: χ² = %(statistic)s; %(p)s. Iman and Davenport's: %(test)s.")
        % {
            "statistic": format_number(ranking.friedman_statistic, 2),
            "p": format_p_value(ranking.friedman_p_value),
            "test": format_f_test(ranking.iman_davenport),
        },
        _(
            "Only the methods tried in every study are ranked. The tests take the studies as independent; studies of "
            "the same students are not, so read the ranking as a guide."
        ),
    ]
    if ranking.table_count < MIN_RELIABLE_STUDY_COUNT:
        notes.append(_("With so few studies, even a real difference seldom shows."))
    header = [_("Method"), _("Against the best"), _("Mean rank"), _("Mean AUC"), _("Holm's test")]
    conclusion = template % {"count": format_number(ranking.table_count), "best": get_method_name(best_method.key)}
    return CrossStudyRanking(conclusion, notes, TableBlock(header, rows, text_column_count=2))
