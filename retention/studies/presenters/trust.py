"""A study's reliability as text: its verdict, gains curve, calibration and error rates by group."""

from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from engine.core import MIN_GROUP_SIZE, get_values_by_key
from engine.findings import (
    MIN_RATE_SAMPLE_SIZE,
    ColumnErrorRates,
    GainsPoint,
    GroupErrorRates,
    Proportion,
    TrustVerdict,
    compute_calibration_error,
    determine_verdict,
    is_calibrated,
    list_cautions,
    partition_demographic_columns,
)
from retention.core.formatting import format_number, format_percent
from retention.core.messages import format_list
from retention.studies.context import StudyContext
from retention.studies.presenters.findings import format_bin_name, format_outcome_relative_clause

# The (alert level, title, advice) of each `TrustVerdict`.
_VERDICT_TEXTS = {
    "chance": (
        "error",
        gettext_lazy("This tree is no better than the baseline"),
        gettext_lazy(
            "Nor does it rank students by risk better than chance. Do not use it to choose whom to help. "
            "Try more students, other attributes, or a later checkpoint."
        ),
    ),
    "ranks_only": (
        "warning",
        gettext_lazy("No better than the baseline at naming outcomes, but it does rank by risk"),
        gettext_lazy("Use it to decide whom to contact first, never to say what will happen to a student."),
    ),
    "weak": (
        "warning",
        gettext_lazy("Trust it little"),
        gettext_lazy("It does only a little better than chance. Take its groups as hints, and do not act on it alone."),
    ),
    "fair": (
        "warning",
        gettext_lazy("A rough guide"),
        gettext_lazy("It shows real differences between groups, but is often wrong about a single student."),
    ),
    "good": (
        "success",
        gettext_lazy("A good guide"),
        gettext_lazy("It is sound for choosing whom to contact first. It will still be wrong about some students."),
    ),
    "suspect": (
        "warning",
        gettext_lazy("Almost too good: check the data"),
        gettext_lazy(
            "Scores this high often mean that an attribute was recorded after the outcome. "
            "Check that the leading factors were known in time, and leave out any that was not."
        ),
    ),
}
_CAUTION_TEXTS = {
    "few_students": gettext_lazy("It rests on few students, so its figures could change a good deal with more."),
    "weaker_later": gettext_lazy("It did worse on later cohorts, so expect less of it with today's students."),
    "large_tree": gettext_lazy(
        "With %(leaves)s leaves, many of its groups are too small to rely on. The readable tree avoids this."
    ),
}

MAX_DEFAULT_ERROR_COLUMNS = 5
# The stored keys of the rates in `GroupErrorRates`, in the order of the table's columns.
ERROR_RATE_KEYS = ("wrong", "missed", "false_alarms")


class TrustAssessment(NamedTuple):
    """A verdict with its translated texts. `alert_level` is "success", "warning" or "error"."""

    verdict: TrustVerdict
    alert_level: str
    title: str
    sentences: list[str]
    cautions: list[str]

    @property
    def is_good(self) -> bool:
        return self.verdict == "good"

    @property
    def is_shown_first(self) -> bool:
        """Whether the verdict precedes the findings, because the tree's accuracy does not beat the baseline."""
        return self.verdict in ("chance", "ranks_only")


class ErrorRateCell(NamedTuple):
    """A formatted error rate. `interval` is empty if the sample is too small to estimate the rate.

    `is_elevated` is True if the rate is significantly above that of the other students.
    """

    value: str
    interval: str = ""
    is_elevated: bool = False


class ErrorRateRow(NamedTuple):
    """The error rates of one group, with a cell for each of `ERROR_RATE_KEYS`."""

    name: str
    student_count_text: str
    cells: list[ErrorRateCell]


class ErrorRateSection(NamedTuple):
    """The error rates of the groups of one column, whose label is `name`."""

    name: str
    rows: list[ErrorRateRow]


def build_trust_assessment(study_context: StudyContext) -> TrustAssessment:
    result, scores = study_context.result, study_context.result.scores
    trust_verdict = determine_verdict(scores)
    alert_level, title, advice = _VERDICT_TEXTS[trust_verdict]
    accuracy_sentence = _(
        "On students it had not seen, it named the right outcome for %(accuracy)s. "
        "The baseline, always answering “%(commonest)s”, is right for %(baseline)s."
    ) % {
        "accuracy": format_percent(scores.accuracy),
        "commonest": study_context.class_names[scores.baseline_class],
        "baseline": format_percent(scores.baseline),
    }
    if scores.accuracy > scores.baseline and not scores.beats_baseline:
        accuracy_sentence += " " + _("That difference may be chance.")
    sentences = [
        accuracy_sentence,
        *([] if trust_verdict == "chance" else _describe_ranking_quality(study_context)),
        str(advice),
    ]
    caution_sentences = [
        str(_CAUTION_TEXTS[caution]) % {"leaves": format_number(result.leaf_count)} for caution in list_cautions(result)
    ]
    return TrustAssessment(trust_verdict, alert_level, str(title), sentences, caution_sentences)


def _describe_ranking_quality(study_context: StudyContext) -> list[str]:
    auc = study_context.result.scores.per_class[0].auc
    if auc is None:
        return []
    text = _("It ranks students %(who)s ahead of the others %(times)s times in 100; a coin would manage 50.")
    return [text % {"who": format_outcome_relative_clause(study_context), "times": format_number(100 * auc, 0)}]


def build_contact_slider_step(study_context: StudyContext, gains_point: GainsPoint) -> dict[str, Any]:
    """Build the texts and rates of the contact slider at `gains_point`, so that findings.js only displays them.

    "reached", "needless", "missed" and "spared" are the formatted counts of true positives, false positives, false
    negatives and true negatives.
    """
    last_point = study_context.findings.gains_curve[-1]
    positive_count = last_point.true_positive_count
    negative_count = last_point.contacted_count - last_point.true_positive_count
    false_positive_count = gains_point.contacted_count - gains_point.true_positive_count
    confusion_counts = {
        "reached": gains_point.true_positive_count,
        "needless": false_positive_count,
        "missed": positive_count - gains_point.true_positive_count,
        "spared": negative_count - false_positive_count,
    }
    tp_rate = gains_point.true_positive_count / (positive_count or 1)
    params = {
        "share": format_percent(gains_point.percent / 100),
        "count": format_number(gains_point.contacted_count),
        "total": format_number(last_point.contacted_count),
        "reached": _format_out_of_ten(tp_rate),
        "by_chance": _format_out_of_ten(gains_point.percent / 100),
        "right": _format_out_of_ten(gains_point.true_positive_count / (gains_point.contacted_count or 1)),
        "who": format_outcome_relative_clause(study_context),
    }
    reach_template = _("By contacting the %(share)s at highest risk, you would reach %(reached)s of every 10 %(who)s.")
    detail_template = _(
        "Choosing at random, you would reach %(by_chance)s. Of every 10 you contact, %(right)s would be among them."
    )
    no_contact_sentence = _("If you contact nobody, you reach nobody.")
    return {
        "percent": gains_point.percent,
        "amount": _("%(share)s: %(count)s of %(total)s students") % params,
        "sentence": reach_template % params if gains_point.contacted_count else no_contact_sentence,
        "detail": detail_template % params if gains_point.contacted_count else "",
        "tp_rate": round(tp_rate, 3),
        "fp_rate": round(false_positive_count / (negative_count or 1), 3),
    } | {name: format_number(count) for name, count in confusion_counts.items()}


def _format_out_of_ten(fraction: float) -> str:
    """Format `10 * fraction` as an integer, or with one decimal if rounding would falsely give 0 or 10."""
    rounded_count = int(10 * fraction + 0.5)
    if rounded_count in (0, 10) and 0 < fraction < 1:
        return format_number(min(9.9, max(0.1, 10 * fraction)), 1)
    return format_number(rounded_count)


def describe_calibration(study_context: StudyContext) -> str:
    points = study_context.findings.calibration
    if not points:
        return _("Too few students were tested to tell whether the risks come true.")
    if is_calibrated(points):
        text = _(
            "The risks can be read as chances: on average, the risk that the tree gave and the share that came true "
            "are %(gap)s points apart, little more than chance would leave."
        )
    else:
        text = _(
            "Read the risks as an order, not as chances: on average, the risk that the tree gave and the share that "
            "came true are %(gap)s points apart."
        )
    return text % {"gap": format_number(100 * compute_calibration_error(points), 1)}


def format_calibration_note(study_context: StudyContext) -> str:
    return _(
        "Each dot is a group of students given a similar risk of “%(name)s”, and its line is the 95%% interval. "
        "Dots on the dashed line mean that the risks came true."
    ) % {"name": study_context.class_names[0]}


def select_default_error_columns(study_context: StudyContext) -> list[ColumnErrorRates]:
    """Return the error rates of the sensitive and demographic columns or, if there are none, of the first two."""
    errors_by_column = {
        column_errors.column: column_errors for column_errors in study_context.findings.errors_by_column
    }
    demographic_columns, other_columns = partition_demographic_columns(list(errors_by_column))
    sensitive_columns = [name for name in errors_by_column if name in study_context.sensitive_columns]
    preferred_columns = dict.fromkeys([*sensitive_columns, *demographic_columns[:MAX_DEFAULT_ERROR_COLUMNS]])
    return [errors_by_column[name] for name in preferred_columns or other_columns[:2]]


def build_error_table_header() -> list[str]:
    return [_("Group"), _("Students"), _("Wrong outcome"), _("Missed"), _("False alarms")]


def build_overall_error_row(study_context: StudyContext) -> ErrorRateRow:
    return _build_error_row(_("All students"), study_context.findings.overall_errors)


def build_error_section(study_context: StudyContext, column_errors: ColumnErrorRates) -> ErrorRateSection:
    rows = [
        _build_error_row(
            format_bin_name(study_context, column_errors.column, column_errors.kind, group_errors.value_bin),
            group_errors,
        )
        for group_errors in column_errors.groups
    ]
    return ErrorRateSection(study_context.labels.format_column(column_errors.column), rows)


def _build_error_row(name: str, group_errors: GroupErrorRates) -> ErrorRateRow:
    cells = [
        _build_error_cell(get_values_by_key(group_errors)[rate_key], rate_key in group_errors.elevated_rate_names)
        for rate_key in ERROR_RATE_KEYS
    ]
    return ErrorRateRow(name, format_number(group_errors.student_count), cells)


def _build_error_cell(proportion: Proportion | None, is_elevated: bool) -> ErrorRateCell:
    if proportion is None:
        return ErrorRateCell(_("too few to tell"))
    interval = f"{format_number(100 * proportion.interval.low, 0)}–{format_percent(proportion.interval.high)}"
    return ErrorRateCell(format_percent(proportion.value), interval, is_elevated)


def describe_group_errors(study_context: StudyContext, sections: list[ErrorRateSection]) -> list[str]:
    """Return a leading sentence, then one per error rate that is elevated in some group of `sections`."""
    if not any(cell.interval for error_section in sections for row in error_section.rows for cell in row.cells):
        return [_("There are too few students in these groups to tell whether the tree errs more in any of them.")]
    templates = [
        _("It names the wrong outcome more often in: %(groups)s."),
        _("It misses more of the students %(who)s in: %(groups)s."),
        _("It raises more false alarms in: %(groups)s."),
    ]
    outcome_clause = format_outcome_relative_clause(study_context)
    sentences = []
    for rate_index, template in enumerate(templates):
        elevated_groups = (
            (error_section.name, [row.name for row in error_section.rows if row.cells[rate_index].is_elevated])
            for error_section in sections
        )
        descriptions = [f"{attribute} ({'; '.join(groups)})" for attribute, groups in elevated_groups if groups]
        if descriptions:
            sentences.append(template % {"groups": format_list(descriptions), "who": outcome_clause})
    if not sentences:
        return [_("Where there are enough students to tell, the tree is not clearly worse in any of these groups.")]
    return [_("The tree does not serve every group equally well."), *sentences]


def build_error_table_notes(study_context: StudyContext) -> list[str]:
    flagged_percent = study_context.findings.flagged_percent
    if flagged_percent is None:
        flagging_note = _("A student counts as flagged when the tree predicts “%(name)s”.") % {
            "name": study_context.class_names[0]
        }
    else:
        flagging_note = _("As the tree seldom predicts “%(name)s”, the %(share)s at highest risk count as flagged.") % {
            "name": study_context.class_names[0],
            "share": format_percent(flagged_percent / 100),
        }
    rates_note = _(
        "Missed: of the students %(who)s, those not flagged. False alarms: of the others, those flagged. "
        "The range beside each rate is its 95%% interval, and ▲ marks one clearly above that of the other students."
    ) % {"who": format_outcome_relative_clause(study_context)}
    small_groups_note = _(
        "A rate from fewer than %(fewest)s students is too few to tell. "
        "Values that fewer than %(smallest)s students have are counted with others."
    ) % {"fewest": MIN_RATE_SAMPLE_SIZE, "smallest": MIN_GROUP_SIZE}
    base_rate_note = _("Groups at low risk tend to have more missed, and groups at high risk more false alarms.")
    return [flagging_note, rates_note, base_rate_note, small_groups_note]
