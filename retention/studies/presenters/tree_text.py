"""A tree as text in the active language: its conditions, its paths and one rule per leaf."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from engine.core import ColumnKind
from engine.findings import determine_verdict
from engine.studies import NumberDomain
from engine.trees import Condition, Tree, conditions
from retention.core.formatting import format_number
from retention.core.labels import LabelFormatter
from retention.core.messages import join_items
from retention.studies.context import StudyContext, format_class_names
from retention.studies.selectors import get_visible_tree

MAX_LISTED_CATEGORIES = 4


@dataclass(frozen=True)
class LeafRule:
    """The rule of one leaf.

    `class_counts` and `class_shares` describe its training students. `predicted_label` and `risk` are the tree's
    prediction for a new student.
    """

    node: int
    clauses: list[str]
    student_count: float
    class_counts: list[float]
    class_shares: list[float]
    predicted_label: str
    risk: float

    @property
    def student_count_text(self) -> str:
        return format_weighted_count(self.student_count)


class TreeFormatter:
    """Formats the conditions and paths of `tree`, whose target column is `outcome`.

    `number_domains` gives the possible values of each numeric attribute, so that a count reads "3 or more" instead of
    "over 2".
    """

    def __init__(
        self,
        tree: Tree,
        outcome: str,
        labels: LabelFormatter | None = None,
        number_domains: Mapping[str, NumberDomain] | None = None,
    ) -> None:
        self.tree = tree
        self.outcome = outcome
        self.labels = labels or LabelFormatter()
        self.number_domains = number_domains or {}
        self._categories_by_attribute = {attribute.name: attribute.categories for attribute in tree.features}

    @cached_property
    def class_names(self) -> list[str]:
        return format_class_names(self.labels, self.outcome, self.tree.classes)

    def describe_group(self, node: int) -> str:
        return _("Students for whom %(path)s") % {"path": self.format_path(node)} if node else _("All students")

    def format_path(self, node: int) -> str:
        return join_items(self.format_path_clauses(node), _("%(items)s and %(last)s"))

    def format_path_clauses(self, node: int) -> list[str]:
        """Format one clause for each attribute on the path to `node`."""
        return [self.format_clause(condition) for condition in conditions(self.tree, node)]

    def format_clause(self, condition: Condition) -> str:
        if not condition.known:
            template = _("“%(attribute)s” is blank")
        elif _is_unconstrained(condition):
            template = _("“%(attribute)s” is not blank")
        elif condition.blank:
            template = _("“%(attribute)s” is %(values)s (or blank)")
        else:
            template = _("“%(attribute)s” is %(values)s")
        values = self._format_known_values(condition, MAX_LISTED_CATEGORIES) if condition.known else ""
        return template % {"attribute": self.labels.format_column(condition.attribute), "values": values}

    def format_condition_values(self, condition: Condition, max_categories: int = MAX_LISTED_CATEGORIES) -> str:
        """Format the values that satisfy `condition`, without its attribute, naming at most `max_categories`."""
        if not condition.known:
            return _("blank")
        values_text = self._format_known_values(condition, max_categories)
        return _("%(values)s (or blank)") % {"values": values_text} if condition.blank else values_text

    def list_category_labels(self, condition: Condition) -> list[str]:
        ordered_categories = self.labels.sort_values(condition.attribute, condition.categories or [])
        return [self.labels.format_value(condition.attribute, category) for category in ordered_categories]

    def _format_known_values(self, condition: Condition, max_categories: int) -> str:
        """Format the non-missing values of `condition`, by their complement if only that is short enough."""
        if condition.categories is None:
            return format_condition_interval(condition, self.number_domains.get(condition.attribute, "any"))
        name, included_categories = condition.attribute, set(condition.categories)
        excluded_categories = [
            category for category in self._categories_by_attribute[name] if category not in included_categories
        ]
        if len(included_categories) > max_categories and 0 < len(excluded_categories) <= max_categories:
            excluded_text = self._format_alternatives(name, excluded_categories, max_categories)
            return _("other than %(values)s") % {"values": excluded_text}
        return self._format_alternatives(name, condition.categories, max_categories)

    def _format_alternatives(self, attribute: str, categories: list[str], max_categories: int) -> str:
        ordered_categories = self.labels.sort_values(attribute, categories)
        listed_categories = (
            ordered_categories
            if len(ordered_categories) <= max_categories
            else ordered_categories[: max(1, max_categories - 1)]
        )
        items = [self.labels.format_value(attribute, category) for category in listed_categories]
        if omitted_count := len(ordered_categories) - len(listed_categories):
            items.append(_("one of %(count)s more") % {"count": format_number(omitted_count)})
        return join_items(items, _("%(items)s or %(last)s"))


def build_visible_tree_formatter(study_context: StudyContext, suppress_small_groups: bool = False) -> TreeFormatter:
    """Build a formatter for the study's tree, pooled if `suppress_small_groups` is True."""
    return build_tree_formatter(study_context, get_visible_tree(study_context, suppress_small_groups).tree)


def build_tree_formatter(study_context: StudyContext, tree: Tree) -> TreeFormatter:
    """Build a formatter for `tree`, which is the study's full or pooled tree."""
    number_domains = {attribute.name: attribute.number_domain for attribute in study_context.result.attributes}
    return TreeFormatter(tree, study_context.result.settings.outcome, study_context.labels, number_domains)


def format_student_count(count: float) -> str:
    """Format `count` with its noun. It may be fractional, because C4.5 splits students with missing values."""
    count_text = format_weighted_count(count)
    plural_count = 1 if count_text == "1" else max(2, round(count))
    return ngettext("%(count)s student", "%(count)s students", plural_count) % {"count": count_text}


def format_weighted_count(count: float) -> str:
    """Format `count` as an integer from 10 up, and with at most one decimal below that."""
    return format_number(round(count) if count >= 10 else round(float(count), 1))


def _is_unconstrained(condition: Condition) -> bool:
    return condition.categories is None and condition.above is None and condition.up_to is None


def format_condition_interval(condition: Condition, number_domain: NumberDomain = "any") -> str:
    """Format the interval of a number or date `condition`, naming only values that `number_domain` allows."""
    if _is_unconstrained(condition):
        return _("any value")
    if number_domain == "counts":
        low = None if condition.above is None else math.floor(condition.above) + 1
        high = None if condition.up_to is None else math.floor(condition.up_to)
        return format_closed_range(0 if high == 0 else low, high, ColumnKind.NUMBER)
    if number_domain == "amounts" and condition.up_to == 0:
        return format_number(0)
    if condition.kind == ColumnKind.DATE:
        templates = (_("%(high)s or earlier"), _("after %(low)s"), _("after %(low)s and up to %(high)s"))
    else:
        templates = (_("%(high)s or less"), _("over %(low)s"), _("over %(low)s and up to %(high)s"))
    bounds = {"low": condition.above, "high": condition.up_to}
    template = templates[0 if condition.above is None else 1 if condition.up_to is None else 2]
    return template % {
        name: format_threshold(bound, condition.kind) for name, bound in bounds.items() if bound is not None
    }


def format_closed_range(start: float | None, end: float | None, kind: str) -> str:
    """Format the inclusive range from `start` to `end`, where None means unbounded."""
    low, high = ("" if value is None else format_threshold(value, kind) for value in (start, end))
    if low == high:
        return low
    if low and high:
        return _("from %(low)s to %(high)s") % {"low": low, "high": high}
    if kind == ColumnKind.DATE:
        return _("%(low)s or later") % {"low": low} if low else _("%(high)s or earlier") % {"high": high}
    return _("%(low)s or more") % {"low": low} if low else _("%(high)s or less") % {"high": high}


def format_threshold(value: float, kind: str) -> str:
    """Format `value`, which is a number of days since 1970-01-01 if `kind` is a date."""
    if kind == ColumnKind.DATE:
        return (date(1970, 1, 1) + timedelta(days=math.floor(value))).isoformat()
    return format_number(value)


def build_tree_page_context(study_context: StudyContext, suppress_small_groups: bool) -> dict[str, object]:
    """Build the context that the tree, rules and classification pages share."""
    full_tree = study_context.result.model.tree
    visible_tree = get_visible_tree(study_context, suppress_small_groups).tree
    group_count = int((visible_tree.sizes[visible_tree.leaves] > 0).sum())
    return {
        "group_count": group_count,
        "is_pooled": visible_tree.n_nodes < full_tree.n_nodes,
        **build_caution_context(study_context),
    }


def build_caution_context(study_context: StudyContext) -> dict[str, object]:
    """Build the context of studies/explorer/cautions.html, which is shown above every prediction."""
    return {
        "study_context": study_context,
        "is_unreliable": determine_verdict(study_context.result.scores) in ("chance", "weak"),
    }


def build_leaf_rules(formatter: TreeFormatter) -> list[LeafRule]:
    """Build the rule of each non-empty leaf, by descending risk."""
    return [build_leaf_rule(formatter, node) for node in rank_leaves(formatter.tree)]


def build_leaf_rule(formatter: TreeFormatter, node: int) -> LeafRule:
    class_counts = formatter.tree.counts[node]
    student_count = float(formatter.tree.sizes[node])
    predicted_class = int(formatter.tree.probabilities[node].argmax())
    class_shares = (class_counts / student_count).tolist()
    risk = float(formatter.tree.probabilities[node, 0])
    return LeafRule(
        node,
        formatter.format_path_clauses(node),
        student_count,
        class_counts.tolist(),
        class_shares,
        formatter.class_names[predicted_class],
        risk,
    )


def rank_leaves(tree: Tree, sort_by: str = "risk", is_ascending: bool = False) -> list[int]:
    """Return the non-empty leaves sorted by `sort_by`, with ties going to the larger leaf.

    `sort_by` is "risk" (the predicted probability of the positive class, as in the lists of students), "size", or a
    class index as a string, which sorts by that class's observed share.
    """
    leaves = tree.leaves[tree.sizes[tree.leaves] > 0]
    sizes = tree.sizes[leaves]
    if sort_by.isdigit():
        sort_values = tree.counts[leaves, int(sort_by)] / sizes
    else:
        sort_values = sizes if sort_by == "size" else tree.probabilities[leaves, 0]
    return leaves[np.lexsort([-sizes, (sort_values if is_ascending else -sort_values).round(9)])].tolist()
