"""Formatted tables of a study's scores and exclusions, for its pages, its PDF and the command line."""

from django.utils.translation import gettext as _

from engine.core import MIN_GROUP_SIZE, should_suppress
from engine.evaluation import ClassificationRates, ClassificationScores, Interval, ScoreDifference
from retention.core.formatting import MISSING_VALUE_TEXT, format_number, format_percent
from retention.core.messages import format_message
from retention.documents.blocks import TableBlock
from retention.studies.context import StudyContext
from retention.studies.presenters.names import ALL_ATTRIBUTES_LABEL, OPTIMAL_ATTRIBUTES_LABEL


def format_group_count(count: int, suppress_small_groups: bool) -> str:
    """Format `count`, or "< 10" if it is suppressed.

    Use it only for a group that is not part of a displayed total, from which the count could be derived.
    """
    return f"< {MIN_GROUP_SIZE}" if should_suppress(count, suppress_small_groups) else format_number(count)


def list_visible_classes(study_context: StudyContext, suppress_small_groups: bool) -> list[int]:
    """Return the indices of the classes whose scores may be shown. A small class's scores describe individuals."""
    class_indices = range(len(study_context.result.classes))
    return [
        class_index
        for class_index in class_indices
        if not should_suppress(_count_class_students(study_context, class_index), suppress_small_groups)
    ]


def _count_class_students(study_context: StudyContext, class_index: int) -> int:
    # With repeated holdout, the number of predictions can exceed the number of students.
    return min(study_context.result.scores.per_class[class_index].count, study_context.result.class_counts[class_index])


def build_class_scores_table(study_context: StudyContext, suppress_small_groups: bool = True) -> TableBlock:
    """Build the table of each class's rates and their weighted average. Suppressed classes show no rates."""
    scores = study_context.result.scores
    visible_classes = list_visible_classes(study_context, suppress_small_groups)
    header = [_("Outcome"), _("Students"), _("TP rate"), _("FP rate"), _("Precision"), _("F1"), _("AUC")]
    rows = [
        [
            name,
            format_number(rates.count),
            *(cell if class_index in visible_classes else MISSING_VALUE_TEXT for cell in _format_rate_cells(rates)),
        ]
        for class_index, (name, rates) in enumerate(zip(study_context.class_names, scores.per_class, strict=True))
    ]
    average_row = [
        _("Weighted average"),
        format_number(scores.prediction_count),
        *_format_rate_cells(scores.weighted_rates),
    ]
    return TableBlock(
        header, [*rows, average_row], caption=_("Scores for each outcome, against all the others"), has_total_row=True
    )


def _format_rate_cells(rates: ClassificationRates) -> list[str]:
    return [format_number(rate, 3) for rate in (rates.tp_rate, rates.fp_rate, rates.precision, rates.f1, rates.auc)]


def build_confusion_table(study_context: StudyContext, suppress_small_groups: bool = True) -> TableBlock:
    """Build the confusion matrix, with a row per true class. The rows of suppressed classes show no counts."""
    visible_classes = list_visible_classes(study_context, suppress_small_groups)
    rows = [
        [name, *(format_number(count) if class_index in visible_classes else MISSING_VALUE_TEXT for count in counts)]
        for class_index, (name, counts) in enumerate(
            zip(study_context.class_names, study_context.result.scores.confusion_matrix, strict=True)
        )
    ]
    caption = _("Each row is what really happened, and each column what the tree answered")
    return TableBlock([_("Real outcome"), *study_context.class_names], rows, caption=caption)


def build_overall_scores_table(study_context: StudyContext) -> TableBlock:
    """Build the table of held-out scores, with a column for the later cohorts if they were scored separately."""
    result = study_context.result
    scores_by_header = {_("Held-out students"): result.scores}
    if result.later_cohorts and result.settings.validation.method != "cohorts":
        scores_by_header[_("Later cohorts")] = result.later_cohorts.scores
    metric_names = [_("Right answers"), _("Wrong answers"), _("Accuracy"), _("Baseline"), _("Kappa"), _("Weighted AUC")]
    cells = map(_format_overall_cells, scores_by_header.values())
    rows = [list(row) for row in zip(metric_names, *cells, strict=True)]
    return TableBlock([_("Measure"), *scores_by_header], rows, caption=_("Overall scores, with 95 percent intervals"))


def _format_overall_cells(scores: ClassificationScores) -> list[str]:
    accuracy_interval = scores.accuracy_interval
    return [
        format_number(scores.correct_count),
        format_number(scores.incorrect_count),
        f"{format_percent(scores.accuracy, 1)} "
        f"({format_number(100 * accuracy_interval.low, 1)} – {format_number(100 * accuracy_interval.high, 1)})",
        format_percent(scores.baseline, 1),
        format_number(scores.kappa, 3),
        _format_with_interval(scores.weighted_auc, scores.auc_interval),
    ]


def _format_with_interval(value: float | None, interval: Interval | None) -> str:
    interval_text = f" ({format_number(interval.low, 3)} – {format_number(interval.high, 3)})" if interval else ""
    return format_number(value, 3) + interval_text


def build_subset_comparison_table(study_context: StudyContext, suppress_small_groups: bool = True) -> TableBlock | None:
    """Build the table that compares all attributes with the selected ones, or return None without a search."""
    result, search = study_context.result, study_context.result.search
    if search is None:
        return None
    compared_scores = (search.all_attributes_scores, result.scores)
    rows = [
        [
            _("Weighted AUC"),
            *(format_number(scores.weighted_auc, 3) for scores in compared_scores),
            _format_significance(search.auc_test),
        ],
        [
            _("Accuracy"),
            *(format_percent(scores.accuracy, 1) for scores in compared_scores),
            _format_significance(search.accuracy_test),
        ],
        *(
            [
                _("AUC for “%(name)s”") % {"name": study_context.class_names[class_index]},
                *(format_number(scores.per_class[class_index].auc, 3) for scores in compared_scores),
                "",
            ]
            for class_index in list_visible_classes(study_context, suppress_small_groups)
        ),
        [_("Attributes"), format_number(len(result.attributes)), format_number(len(search.selected_attributes)), ""],
        [
            _("Leaves of the tree"),
            format_number(search.all_attributes_leaf_count),
            format_number(result.leaf_count),
            "",
        ],
    ]
    header = [_("Measure"), str(ALL_ATTRIBUTES_LABEL), str(OPTIMAL_ATTRIBUTES_LABEL), _("More than chance?")]
    return TableBlock(
        header, rows, caption=_("Both on the same held-out students; the test is the corrected paired t-test")
    )


def _format_significance(difference: ScoreDifference | None) -> str:
    if difference is None:
        return MISSING_VALUE_TEXT
    p_value_text = (
        f"p < {format_number(0.001)}" if difference.p_value < 0.001 else f"p = {format_number(difference.p_value, 3)}"
    )
    answer = _("Yes") if difference.is_significant else _("No")
    return f"{answer} ({p_value_text})"


def build_excluded_rows_table(study_context: StudyContext, suppress_small_groups: bool = True) -> TableBlock | None:
    """Build the table of excluded rows by reason, or return None if there are none."""
    rows = [
        [format_message(exclusion.reason), format_group_count(exclusion.count, suppress_small_groups)]
        for exclusion in study_context.excluded_rows
    ]
    return TableBlock([_("Students left out"), _("Students")], rows) if rows else None


def build_excluded_columns_table(study_context: StudyContext) -> TableBlock | None:
    """Build the table of excluded columns with their reasons, or return None if there are none."""
    rows = [
        [study_context.labels.format_column(exclusion.column), format_message(exclusion.reason)]
        for exclusion in study_context.result.excluded_columns
    ]
    return TableBlock([_("Column left out"), _("Why")], rows, text_column_count=2) if rows else None
