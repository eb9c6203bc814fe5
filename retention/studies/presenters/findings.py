"""The findings of a study as text: its summary statements and the description of each factor."""

from dataclasses import dataclass
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from engine.core import MIN_GROUP_SIZE, ColumnKind
from engine.evaluation import compute_wilson_interval
from engine.findings import MIN_RATE_SAMPLE_SIZE, BinOutcomes, Factor, HeadlineGroup, ValueBin
from retention.core.charts import ChartSpec
from retention.core.formatting import format_number, format_percent
from retention.studies.context import StudyContext
from retention.studies.presenters.charts import OutcomeBar, build_outcome_chart
from retention.studies.presenters.sentences import format_quoted_list
from retention.studies.presenters.tables import list_visible_classes
from retention.studies.presenters.tree_text import TreeFormatter, build_visible_tree_formatter, format_closed_range

MAX_LISTED_FACTORS = 3

# The fraction of folds in which a factor must help to be labelled "Steady" or "Comes and goes".
MIN_STABLE_FOLD_FRACTION = 0.8
MIN_INTERMITTENT_FOLD_FRACTION = 0.5
# Smaller bins are not contrasted, because the extremes of many small bins differ by chance alone.
MIN_CONTRAST_BIN_SHARE = 0.02


class SummaryStatement(NamedTuple):
    """A sentence of the summary. If it describes a group, `bar` has its class counts and `node` its tree node."""

    text: str
    bar: OutcomeBar | None = None
    node: int = 0

    @property
    def risk(self) -> float | None:
        """The group's observed positive rate, or None if the statement describes no group."""
        return self.bar.class_counts[0] / sum(self.bar.class_counts) if self.bar else None


@dataclass(frozen=True)
class FactorPresenter:
    """The texts and chart of one factor: its importance, its stability and the outcome by value."""

    study_context: StudyContext
    factor: Factor

    @property
    def name(self) -> str:
        return self.study_context.labels.format_column(self.factor.attribute)

    @property
    def is_sensitive(self) -> bool:
        return self.factor.attribute in self.study_context.sensitive_columns

    @property
    def is_stable(self) -> bool:
        return self.factor.improved_fold_count >= MIN_STABLE_FOLD_FRACTION * self.study_context.result.fold_count

    @property
    def stability_label(self) -> str:
        """How consistently the factor helps across folds, or "" if there is one fold or no tree uses it."""
        fold_count = self.study_context.result.fold_count
        if fold_count == 1 or not (self.factor.used_fold_count or self.factor.is_in_tree):
            return ""
        if self.is_stable:
            return _("Steady")
        if self.factor.improved_fold_count >= MIN_INTERMITTENT_FOLD_FRACTION * fold_count:
            return _("Comes and goes")
        return _("Seldom helps")

    @property
    def fold_usage_sentence(self) -> str:
        if self.study_context.result.fold_count == 1:
            return ""
        return _("It appears in %(used)s of the %(folds)s trees grown to test this one, and helps in %(helped)s.") % {
            "used": format_number(self.factor.used_fold_count),
            "helped": format_number(self.factor.improved_fold_count),
            "folds": format_number(self.study_context.result.fold_count),
        }

    @property
    def contrast_sentence(self) -> str:
        """A comparison of the positive rates of the highest and lowest bins that are large enough to compare."""
        min_student_count = max(MIN_RATE_SAMPLE_SIZE, MIN_CONTRAST_BIN_SHARE * self.study_context.result.row_count)
        large_bins = sorted(
            (
                bin_outcomes
                for bin_outcomes in self.factor.outcomes_by_bin
                if bin_outcomes.student_count >= min_student_count
            ),
            key=lambda bin_outcomes: bin_outcomes.positive_rate,
        )
        if len(large_bins) < 2:
            return _("Too few students have different values to compare them.")
        lowest_bin, highest_bin = large_bins[0], large_bins[-1]
        text = _("Of the students with “%(high)s”, %(most)s %(befell)s; of those with “%(low)s”, %(least)s.") % {
            "high": self._format_bin(highest_bin),
            "most": format_percent(highest_bin.positive_rate),
            "low": self._format_bin(lowest_bin),
            "least": format_percent(lowest_bin.positive_rate),
            "befell": format_outcome_phrase(self.study_context),
        }
        is_significant = (
            compute_wilson_interval(highest_bin.class_counts[0], highest_bin.student_count).low
            > compute_wilson_interval(lowest_bin.class_counts[0], lowest_bin.student_count).high
        )
        return text if is_significant else " ".join([text, _("That difference may be chance.")])

    @property
    def correlated_features_sentence(self) -> str:
        """A sentence that names the correlated features which this factor displaced, or "" if there are none."""
        correlated_labels = [
            self.study_context.labels.format_column(correlated_feature.attribute)
            for correlated_feature in self.factor.twins
        ]
        if not correlated_labels:
            return ""
        text = ngettext(
            "The tree skipped %(twins)s because %(name)s, its near twin, took its place. It may matter just as much.",
            "The tree skipped %(twins)s because %(name)s, their near twin, took their place. "
            "They may matter just as much.",
            len(correlated_labels),
        )
        return text % {"twins": format_quoted_list(correlated_labels), "name": format_quoted_list([self.name])}

    @property
    def chart_description(self) -> str:
        return f"{self.name}. {self.contrast_sentence}"

    @property
    def chart(self) -> ChartSpec:
        return build_outcome_chart(self.study_context, self.outcome_bars)

    @property
    def outcome_bars(self) -> list[OutcomeBar]:
        """One bar per bin. Categories are sorted by descending positive rate, and other bins keep their order."""
        outcomes_by_bin = self.factor.outcomes_by_bin
        if self.factor.kind == ColumnKind.CATEGORY:
            outcomes_by_bin = sorted(
                outcomes_by_bin,
                key=lambda bin_outcomes: (not bin_outcomes.value_bin.has_values, -bin_outcomes.positive_rate),
            )
        return [
            OutcomeBar(self._format_bin(bin_outcomes), bin_outcomes.class_counts) for bin_outcomes in outcomes_by_bin
        ]

    def _format_bin(self, bin_outcomes: BinOutcomes) -> str:
        return format_bin_name(self.study_context, self.factor.attribute, self.factor.kind, bin_outcomes.value_bin)


def format_outcome_phrase(study_context: StudyContext) -> str:
    """Format the positive class as a verb phrase that follows a share, such as "left" in "61% left"."""
    phrase_by_class = {
        "leaves": pgettext("a share of the students", "left"),
        "late": pgettext("a share of the students", "finished late"),
        "not-finished": pgettext("a share of the students", "did not finish"),
    }
    default_phrase = _("had the outcome “%(name)s”") % {"name": study_context.class_names[0]}
    return phrase_by_class.get(study_context.result.classes[0], default_phrase)


def format_outcome_relative_clause(study_context: StudyContext) -> str:
    """Format the positive class as a clause that follows "students", such as "who leave"."""
    phrase_by_class = {"leaves": _("who leave"), "late": _("who finish late"), "not-finished": _("who do not finish")}
    default_phrase = _("whose outcome is “%(name)s”") % {"name": study_context.class_names[0]}
    return phrase_by_class.get(study_context.result.classes[0], default_phrase)


def format_bin_name(study_context: StudyContext, attribute: str, kind: str, value_bin: ValueBin) -> str:
    """Format the values that `value_bin` covers. `kind` is the column kind of `attribute`."""
    if not value_bin.has_values:
        name = _("Blank") if value_bin.includes_missing else _("Other values")
        return _append_rare_values_note(name) if value_bin.includes_missing and value_bin.includes_rare else name
    if value_bin.category is not None:
        name = study_context.labels.format_value(attribute, value_bin.category)
        return _append_rare_values_note(name) if value_bin.includes_rare else name
    name = format_closed_range(value_bin.low, value_bin.high, kind) or _("Any value")
    return _("%(values)s (or blank)") % {"values": name} if value_bin.includes_missing else name


def _append_rare_values_note(name: str) -> str:
    return _("%(name)s (with rarer values)") % {"name": name}


def build_summary_statements(study_context: StudyContext) -> list[SummaryStatement]:
    """Build the summary's three to five statements: the overall rate, the headline groups and the top factors."""
    result = study_context.result
    formatter = build_visible_tree_formatter(study_context)
    overall_rate = format_percent(result.class_counts[0] / result.row_count)
    shared_params = {
        "befell": format_outcome_phrase(study_context),
        "overall": overall_rate,
        "count": format_number(result.row_count),
    }
    overall_sentence = _("Of the %(count)s students studied, %(overall)s %(befell)s%(late)s.") % (
        shared_params | {"late": _format_late_clause(result.classes, result.class_counts)}
    )
    group_statements = [
        _build_group_statement(group, formatter, shared_params) for group in study_context.findings.groups
    ]
    no_group_statement = SummaryStatement(
        _("No group that is simple to describe stands out by more than chance would explain.")
    )
    return [
        SummaryStatement(overall_sentence, OutcomeBar(formatter.describe_group(0), result.class_counts)),
        *(group_statements or [no_group_statement]),
        SummaryStatement(describe_top_factors(study_context)),
    ]


def _build_group_statement(
    group: HeadlineGroup, formatter: TreeFormatter, shared_params: dict[str, str]
) -> SummaryStatement:
    group_params = {
        "count": format_number(group.positive_rate.denominator),
        "path": formatter.format_path(group.node),
        "share": format_percent(group.positive_rate.value),
    }
    group_params["late"] = _format_late_clause(formatter.tree.classes, group.class_counts)
    text = _("Of the %(count)s students for whom %(path)s, %(share)s %(befell)s, against %(overall)s overall%(late)s.")
    return SummaryStatement(
        text % (shared_params | group_params), OutcomeBar(group_params["path"], group.class_counts), group.node
    )


def _format_late_clause(classes: list[str], class_counts: list[int]) -> str:
    """Format the share who finished late if the positive class is "not-finished", and otherwise return "".

    In a study of time to degree, finishing late is an adverse outcome too.
    """
    if classes[0] != "not-finished" or "late" not in classes:
        return ""
    return _("; another %(share)s finished late") % {
        "share": format_percent(class_counts[classes.index("late")] / sum(class_counts))
    }


def describe_top_factors(study_context: StudyContext) -> str:
    top_factors = [factor for factor in study_context.findings.factors if factor.is_significant][:MAX_LISTED_FACTORS]
    if not top_factors:
        return _("No single attribute clearly helps to predict the outcome.")
    factor_labels = [study_context.labels.format_column(factor.attribute) for factor in top_factors]
    return ngettext(
        "The attribute that says most about the outcome is %(names)s.",
        "The attributes that say most about the outcome are %(names)s.",
        len(top_factors),
    ) % {"names": format_quoted_list(factor_labels)}


def is_positive_class_suppressed(study_context: StudyContext) -> bool:
    """Return True if the positive class is a small group, whose members the shares by value could identify."""
    return 0 not in list_visible_classes(study_context, suppress_small_groups=True)


def describe_suppressed_positive_class(study_context: StudyContext) -> str:
    text = _("Fewer than %(smallest)s of the students tested %(befell)s: too few to describe without giving them away.")
    return text % {"smallest": MIN_GROUP_SIZE, "befell": format_outcome_phrase(study_context)}


def get_association_note() -> str:
    return _(
        "These are associations, not causes: they say who is at risk, not why, nor what would change if you stepped in."
    )


def build_factor_presenters(study_context: StudyContext) -> list[FactorPresenter]:
    return [FactorPresenter(study_context, factor) for factor in study_context.findings.factors]


def select_top_factors(factors: list[FactorPresenter], max_count: int) -> list[FactorPresenter]:
    """Return the first `max_count` of `factors` that the final tree or a fold's tree uses."""
    used_factors = [
        presenter for presenter in factors if presenter.factor.used_fold_count or presenter.factor.is_in_tree
    ]
    return used_factors[:max_count]


def get_importance_note() -> str:
    return _(
        "Importance is how much the weighted AUC falls, on students the tree had not seen, when that attribute's "
        "values are shuffled among them."
    )
