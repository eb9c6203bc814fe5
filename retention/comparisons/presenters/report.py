"""Comparison results as blocks of a PDF report. Small groups are always suppressed."""

from django.utils.translation import gettext as _

from retention.advising.selectors import find_trained_adviser
from retention.comparisons.messages import get_method_name_and_description
from retention.comparisons.presenters.charts import build_metric_charts, build_training_windows_chart
from retention.comparisons.presenters.sentences import (
    build_comparison_notes,
    describe_score_difference,
    describe_significance_tests,
    describe_training_windows,
    format_comparison_conclusion,
)
from retention.comparisons.presenters.tables import (
    build_cross_study_ranking,
    build_differences_table,
    build_ranking_table,
)
from retention.comparisons.selectors import ComparisonSubject, build_adviser_subject, build_study_subject
from retention.documents.blocks import DefinitionListBlock, HeadingBlock, ParagraphBlock, PdfBlock
from retention.programmes.models import Programme
from retention.studies.models import Study
from retention.studies.selectors import load_study_context


def build_study_comparison_blocks(study: Study) -> list[PdfBlock]:
    """Return the comparison of `study` without a heading, or [] if it has no result."""
    return _build_comparison_blocks(build_study_subject(study, load_study_context(study)))


def build_adviser_comparison_blocks(programme: Programme) -> list[PdfBlock]:
    """Return the adviser's comparison under its own heading, or [] if it is missing or outdated."""
    adviser = find_trained_adviser(programme)
    blocks = _build_comparison_blocks(build_adviser_subject(adviser)) if adviser else []
    return [HeadingBlock(_("Compare methods: course advice"), starts_new_page=True), *blocks] if blocks else []


def build_cross_study_blocks(programme: Programme) -> list[PdfBlock]:
    """Return the ranking of methods across the studies of `programme`, or [] if there is none."""
    ranking = build_cross_study_ranking(programme)
    if ranking is None:
        return []
    return [ParagraphBlock(ranking.conclusion, "lead"), ranking.table, ParagraphBlock(" ".join(ranking.notes), "note")]


def _build_comparison_blocks(subject: ComparisonSubject) -> list[PdfBlock]:
    comparison = subject.comparison
    if not comparison or not (result := comparison.result) or comparison.is_outdated:
        return []
    failure_template = _("“%(method)s” could not be scored.")
    conclusion = f"{format_comparison_conclusion(result, subject)} {describe_score_difference(result, subject)}"
    blocks: list[PdfBlock] = [
        ParagraphBlock(conclusion, "lead"),
        build_ranking_table(result, subject, suppress_small_groups=True),
        ParagraphBlock(" ".join(build_comparison_notes(result, subject)), "note"),
        *(
            ParagraphBlock(failure_template % {"method": subject.format_method_name(failure.key)}, "warning")
            for failure in result.failures
        ),
        *build_metric_charts(result, subject),
    ]
    if result.window_comparison:
        blocks += [
            ParagraphBlock(describe_training_windows(result.window_comparison), "intro"),
            build_training_windows_chart(result.window_comparison),
        ]
    if len(result.entries) > 1:
        blocks += [
            HeadingBlock(_("The statistical tests"), 3),
            ParagraphBlock(" ".join(describe_significance_tests(result))),
            build_differences_table(result, subject),
        ]
    method_descriptions = [
        get_method_name_and_description(entry.trial.key, subject.is_study) for entry in result.entries
    ]
    return [*blocks, HeadingBlock(_("The methods"), 3), DefinitionListBlock(method_descriptions)]
