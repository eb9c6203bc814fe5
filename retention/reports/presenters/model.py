"""The report sections on a study's model: its tree and rules, its scores, and its comparisons."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from engine.core import MIN_GROUP_SIZE
from engine.trees import Tree, conditions, pool_small_branches
from retention.core.formatting import format_number, format_percent
from retention.documents.blocks import (
    ChartBlock,
    HeadingBlock,
    LegendBlock,
    ParagraphBlock,
    PdfBlock,
    SvgBlock,
    TableBlock,
)
from retention.documents.rendering import MAX_FIGURE_HEIGHT_POINTS, MAX_FIGURE_WIDTH_POINTS
from retention.studies.context import StudyContext
from retention.studies.presenters.charts import (
    build_class_roc_chart,
    build_selection_stability_chart,
    build_subset_roc_charts,
    build_subset_size_chart,
)
from retention.studies.presenters.sentences import (
    describe_accuracy,
    describe_auc,
    describe_kappa,
    describe_later_cohort_scores,
    describe_positive_class_rates,
    describe_search_score,
    describe_selected_attributes,
    describe_selection_stability,
    describe_subset_comparison,
    describe_unstable_attributes,
)
from retention.studies.presenters.tables import (
    build_class_scores_table,
    build_confusion_table,
    build_overall_scores_table,
    build_subset_comparison_table,
    list_visible_classes,
)
from retention.studies.presenters.tree_graph import render_tree_print_pages
from retention.studies.presenters.tree_text import TreeFormatter, build_leaf_rules, build_tree_formatter, rank_leaves

# This many leaves take about 40 pages of tree diagrams and rules.
MAX_PRINTED_LEAF_COUNT = 200
# Higher than on the web page, because a printed rule cannot be expanded to show its other categories.
MAX_RULE_CATEGORY_COUNT = 40


def build_tree_section(study_context: StudyContext) -> list[PdfBlock]:
    """Return the tree as pictures and as rules, with its small groups pooled."""
    full_tree = study_context.result.model.tree
    tree, min_group_size = _pool_tree_for_printing(full_tree)
    tree_formatter = build_tree_formatter(study_context, tree)
    pooling_note = _(
        "The whole tree has %(leaves)s leaves. Here, groups of fewer than %(smallest)s students are folded into "
        "their parent or pooled, which leaves %(shown)s."
    ) % {
        "leaves": format_number(full_tree.n_leaves),
        "smallest": format_number(min_group_size),
        "shown": format_number(len(rank_leaves(tree))),
    }
    reading_guide = _(
        "Read it from left to right. Each box is a group of students, and its bar shows their outcomes. "
        "Lines are as thick as the groups that follow them."
    )
    introduction = f"{reading_guide} {pooling_note}" if tree.n_leaves < full_tree.n_leaves else reading_guide
    return [
        HeadingBlock(_("The tree")),
        ParagraphBlock(introduction, "intro"),
        *_build_tree_picture_blocks(study_context, tree_formatter),
        *_build_rule_blocks(tree_formatter),
    ]


def _pool_tree_for_printing(full_tree: Tree) -> tuple[Tree, int]:
    """Return the pooled tree and the minimum group size that was applied.

    The size starts at `MIN_GROUP_SIZE` and doubles until the tree has at most `MAX_PRINTED_LEAF_COUNT` leaves.
    """
    min_group_size = MIN_GROUP_SIZE
    while len(rank_leaves(tree := pool_small_branches(full_tree, min_group_size).tree)) > MAX_PRINTED_LEAF_COUNT:
        min_group_size *= 2
    return tree, min_group_size


def _build_tree_picture_blocks(study_context: StudyContext, tree_formatter: TreeFormatter) -> list[PdfBlock]:
    pages = render_tree_print_pages(tree_formatter, MAX_FIGURE_WIDTH_POINTS, MAX_FIGURE_HEIGHT_POINTS - 40)
    caption_template = _("Part %(number)s of %(total)s. %(group)s")
    svg_blocks = [
        SvgBlock(page.svg, caption_template % {"number": page.number, "total": len(pages), "group": page.caption})
        for page in pages
    ]
    return [LegendBlock(list(zip(study_context.class_names, study_context.class_colours, strict=True))), *svg_blocks]


def _build_rule_blocks(tree_formatter: TreeFormatter) -> list[PdfBlock]:
    rows = [
        [
            _format_path_conditions(tree_formatter, rule.node),
            rule.predicted_label,
            format_percent(rule.risk),
            rule.student_count_text,
            format_percent(rule.class_shares[0]),
        ]
        for rule in build_leaf_rules(tree_formatter)
    ]
    introduction = _(
        "The same tree as text: one rule for each group, from the highest risk of “%(name)s” down. The last column "
        "says how the group's own students fared, which in a small group owes more to chance."
    )
    header = [
        _("Students who meet all of these"),
        _("The tree answers"),
        _("Risk"),
        _("Students"),
        tree_formatter.class_names[0],
    ]
    return [
        HeadingBlock(_("Rules")),
        ParagraphBlock(introduction % {"name": tree_formatter.class_names[0]}, "intro"),
        TableBlock(header, rows, text_column_count=2),
    ]


def _format_path_conditions(tree_formatter: TreeFormatter, node_index: int) -> str:
    """Return the conditions from the root to `node_index`, or the root's description if there are none."""
    path_conditions = conditions(tree_formatter.tree, node_index)
    condition_texts = (
        f"{tree_formatter.labels.format_column(condition.attribute)}: "
        f"{tree_formatter.format_condition_values(condition, MAX_RULE_CATEGORY_COUNT)}"
        for condition in path_conditions
    )
    return " · ".join(condition_texts) or tree_formatter.describe_group(0)


def build_scores_section(study_context: StudyContext) -> list[PdfBlock]:
    """Return the overall and per-class scores, the confusion matrix and the ROC curves."""
    score_formatters = (describe_accuracy, describe_auc, describe_kappa, describe_later_cohort_scores)
    visible_class_indices = list_visible_classes(study_context, suppress_small_groups=True)
    roc_note = _(
        "Each curve shows, for one outcome, how many of its students are found as more false alarms are accepted. "
        "The dashed line is chance."
    )
    blocks: list[PdfBlock] = [
        HeadingBlock(_("Scores")),
        *(ParagraphBlock(formatter(study_context)) for formatter in score_formatters),
        build_overall_scores_table(study_context),
        HeadingBlock(_("Scores by outcome"), 2),
        ParagraphBlock(describe_positive_class_rates(study_context) if 0 in visible_class_indices else "", "intro"),
        build_class_scores_table(study_context),
        HeadingBlock(_("Confusion matrix"), 2),
        build_confusion_table(study_context),
    ]
    if visible_class_indices:
        blocks += [
            HeadingBlock(_("ROC curves"), 2),
            ParagraphBlock(roc_note, "intro"),
            ChartBlock(build_class_roc_chart(study_context)),
        ]
    return blocks


def build_comparison_section(study_context: StudyContext, comparison_blocks: Sequence[PdfBlock]) -> list[PdfBlock]:
    """Return the attribute search results, followed by `comparison_blocks`, the comparison of methods, if any."""
    blocks = _build_search_comparison_blocks(study_context)
    if comparison_blocks:
        blocks += [HeadingBlock(_("Other methods"), 2), *comparison_blocks]
    no_comparison_note = _(
        "This study was compared only with the baseline. It did not search for the best attributes, "
        "and no other methods were tried."
    )
    return [HeadingBlock(_("Comparison")), *(blocks or [ParagraphBlock(no_comparison_note)])]


def _build_search_comparison_blocks(study_context: StudyContext) -> list[PdfBlock]:
    table = build_subset_comparison_table(study_context)
    if table is None:
        return []
    roc_charts = build_subset_roc_charts(study_context)
    return [
        HeadingBlock(_("All attributes against optimal attributes"), 2),
        ParagraphBlock(f"{describe_selected_attributes(study_context)} {describe_subset_comparison(study_context)}"),
        table,
        *(ChartBlock(spec, _("ROC curves for “%(name)s”") % {"name": class_label}) for class_label, spec in roc_charts),
        ParagraphBlock(
            f"{describe_selection_stability(study_context)} {describe_unstable_attributes(study_context)}".strip()
        ),
        ChartBlock(build_selection_stability_chart(study_context), _("How often each attribute was chosen")),
        ChartBlock(build_subset_size_chart(study_context), _("Score against number of attributes")),
        ParagraphBlock(describe_search_score(study_context), "note"),
    ]
