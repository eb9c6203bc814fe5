"""The output of `retention study`, as plain text or JSON."""

import textwrap
from typing import Any

from engine.core import ColumnKind
from retention.core.messages import format_message
from retention.documents.blocks import TableBlock
from retention.studies.context import StudyContext
from retention.studies.presenters.sentences import (
    describe_accuracy,
    describe_auc,
    describe_later_cohort_scores,
    describe_learner,
    describe_search_score,
    describe_selected_attributes,
    describe_subset_comparison,
    describe_unstable_attributes,
    describe_validation,
)
from retention.studies.presenters.tables import (
    build_class_scores_table,
    build_confusion_table,
    build_excluded_columns_table,
    build_excluded_rows_table,
    build_overall_scores_table,
    build_subset_comparison_table,
)

_LINE_WIDTH = 100
_PARAGRAPH_BUILDERS = (
    describe_accuracy,
    describe_auc,
    describe_later_cohort_scores,
    describe_selected_attributes,
    describe_unstable_attributes,
    describe_subset_comparison,
    describe_search_score,
)


def build_study_json(study_context: StudyContext) -> dict[str, Any]:
    """Build the output of `retention study --json`. Its keys are public.

    "chosen" lists the attributes that the search selected, or every attribute if there was no search. Dates are
    reported as "number", because a tree treats them as a number of days.
    """
    result = study_context.result
    return {
        "rows": result.row_count,
        "attributes": {
            attribute.name: "category" if attribute.kind == ColumnKind.CATEGORY else "number"
            for attribute in result.attributes
        },
        "leaves": result.leaf_count,
        "accuracy": result.scores.accuracy,
        "weighted_auc": result.scores.weighted_auc,
        "chosen": result.model.attributes,
        "used": [attribute.name for attribute in result.model.tree.used_features],
        "baseline": result.scores.baseline,
        "kappa": result.scores.kappa,
        "classes": dict(zip(result.classes, result.class_counts, strict=True)),
        "left_out": {exclusion.column: exclusion.reason.code for exclusion in result.excluded_columns},
    }


def format_study_text(study_context: StudyContext) -> str:
    """Format the study as plain text. Small groups are not suppressed, because the user has the input file."""
    tables = [
        build_overall_scores_table(study_context),
        build_class_scores_table(study_context, suppress_small_groups=False),
        build_confusion_table(study_context, suppress_small_groups=False),
        build_subset_comparison_table(study_context, suppress_small_groups=False),
        build_excluded_rows_table(study_context, suppress_small_groups=False),
        build_excluded_columns_table(study_context),
    ]
    method_sentences = [describe_learner(study_context), describe_validation(study_context)]
    sections = [
        study_context.name,
        *(textwrap.fill(build_paragraph(study_context), _LINE_WIDTH) for build_paragraph in _PARAGRAPH_BUILDERS),
        *(_format_text_table(table) for table in tables if table),
        textwrap.fill(" ".join([*method_sentences, *map(format_message, study_context.result.notes)]), _LINE_WIDTH),
    ]
    return "\n\n".join(filter(None, sections))


def _format_text_table(table: TableBlock) -> str:
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            cell.ljust(width) if column_index < table.text_column_count else cell.rjust(width)
            for column_index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )
    return "\n".join(filter(None, [table.caption, *lines]))
