"""Assembly of the study report and the programme report from their sections."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from django.utils import formats, timezone
from django.utils.translation import gettext as _

from retention.comparisons.presenters.report import (
    build_adviser_comparison_blocks,
    build_cross_study_blocks,
    build_study_comparison_blocks,
)
from retention.core.formatting import format_number, format_percent
from retention.core.messages import format_message
from retention.documents.blocks import (
    BulletListBlock,
    ChartBlock,
    HeadingBlock,
    ParagraphBlock,
    PdfBlock,
    PdfDocument,
    TableBlock,
)
from retention.documents.rendering import render_pdf
from retention.programmes.models import Programme
from retention.records.presenters import build_programme_overview
from retention.reports.presenters.findings import (
    build_factors_section,
    build_key_findings_blocks,
    build_reliability_section,
    build_summary_section,
)
from retention.reports.presenters.methodology import (
    build_glossary_section,
    build_methodology_section,
    build_population_section,
    build_reproducibility_section,
)
from retention.reports.presenters.model import build_comparison_section, build_scores_section, build_tree_section
from retention.studies.context import StudyContext
from retention.studies.models import Study
from retention.studies.presenters.charts import build_study_scores_chart
from retention.studies.presenters.findings import get_association_note
from retention.studies.selectors import load_study_context

# The number of factors that get a chart, per study, in each kind of report.
STUDY_FACTOR_CHART_COUNT = 6
PROGRAMME_FACTOR_CHART_COUNT = 2

MAX_STUDIES_PER_CHART = 10


def render_study_pdf(study_context: StudyContext) -> bytes:
    """Return the study report as PDF bytes, without a comparison of methods. It needs no database."""
    return render_pdf(build_study_document(study_context))


def build_study_document(study_context: StudyContext, comparison_blocks: Sequence[PdfBlock] = ()) -> PdfDocument:
    """Return the report of one study. It needs no database.

    `comparison_blocks` is the study's comparison of methods, if one was run.
    """
    values_by_label = {
        _("Programme"): study_context.programme_name,
        _("Dataset"): format_message(study_context.origin.dataset),
        _("Students"): format_number(study_context.result.row_count),
        _("Study run on"): _format_local_date(study_context.created_at),
    }
    blocks = [
        *_build_study_sections(study_context, comparison_blocks, STUDY_FACTOR_CHART_COUNT),
        *build_methodology_section(),
        *build_glossary_section(),
        *build_reproducibility_section(study_context),
    ]
    cover_fields = [(label, value) for label, value in values_by_label.items() if value]
    return PdfDocument(
        study_context.name,
        _("Study report"),
        blocks,
        cover_fields,
        _format_simulation_warning(study_context.is_simulated),
    )


def build_programme_document(programme: Programme, studies: Sequence[Study]) -> PdfDocument:
    """Return the report of `programme`: its cohorts, the scores of `studies`, and then each study in full."""
    study_contexts = [load_study_context(study) for study in studies]
    blocks = [
        *_iter_summary_blocks(study_contexts),
        *_iter_cohort_blocks(programme),
        *_iter_study_score_blocks(studies),
        *_build_method_ranking_section(programme),
    ]
    for study, study_context in zip(studies, study_contexts, strict=True):
        sections = [
            *_build_study_sections(study_context, build_study_comparison_blocks(study), PROGRAMME_FACTOR_CHART_COUNT),
            *build_reproducibility_section(study_context),
        ]
        blocks += [HeadingBlock(study_context.name, starts_new_page=True), *map(_increment_heading_level, sections)]
    blocks += build_adviser_comparison_blocks(programme)
    if studies:
        blocks += [*build_methodology_section(), *build_glossary_section()]
    cover_fields = [
        (_("Studies"), format_number(len(studies))),
        (_("Report made on"), _format_local_date(timezone.now())),
    ]
    return PdfDocument(
        programme.name, _("Programme report"), blocks, cover_fields, _format_simulation_warning(programme.is_simulated)
    )


def _build_study_sections(
    study_context: StudyContext, comparison_blocks: Sequence[PdfBlock], factor_chart_count: int
) -> list[PdfBlock]:
    """Return the sections on one study that both reports contain."""
    return [
        *build_summary_section(study_context),
        *build_population_section(study_context),
        *build_factors_section(study_context, factor_chart_count),
        *build_tree_section(study_context),
        *build_scores_section(study_context),
        *build_reliability_section(study_context),
        *build_comparison_section(study_context, comparison_blocks),
    ]


def _increment_heading_level(block: PdfBlock) -> PdfBlock:
    return replace(block, level=block.level + 1) if isinstance(block, HeadingBlock) else block


def _iter_summary_blocks(study_contexts: Sequence[StudyContext]) -> Iterator[PdfBlock]:
    if study_contexts:
        yield from (HeadingBlock(_("Summary")), ParagraphBlock(get_association_note()))
    for study_context in study_contexts:
        yield from (HeadingBlock(study_context.name, 3), *build_key_findings_blocks(study_context))


def _iter_cohort_blocks(programme: Programme) -> Iterator[PdfBlock]:
    """Yield the cohort overview and the course tables, or nothing if `programme` has no overview."""
    overview = build_programme_overview(programme)
    if overview is None:
        return
    yield from (
        HeadingBlock(_("Cohorts and courses"), starts_new_page=True),
        BulletListBlock(overview.summary_sentences),
    )
    yield from (ChartBlock(spec, title) for title, spec in overview.charts)
    for caption, count_header, courses in (
        (_("The courses most failed"), _("Failed it"), overview.top_failed_courses),
        (_("The courses most repeated"), _("Repeated it"), overview.top_repeated_courses),
    ):
        rows = [
            [
                course.title,
                format_number(course.student_count),
                format_number(course.affected_count),
                format_percent(course.share),
            ]
            for course in courses
        ]
        if rows:
            yield TableBlock([_("Course"), _("Students"), count_header, _("Share")], rows, caption=caption)


def _iter_study_score_blocks(studies: Sequence[Study]) -> Iterator[PdfBlock]:
    """Yield a table and charts that compare the scores of `studies`."""
    if not studies:
        return
    header = [_("Study"), _("Students"), _("Leaves of the tree"), _("Accuracy"), _("Baseline"), _("Weighted AUC")]
    caveat = _("Studies of different questions or students are not rivals: judge each against its own baseline.")
    yield from (
        HeadingBlock(_("The studies compared")),
        ParagraphBlock(caveat, "intro"),
        TableBlock(header, list(map(_format_study_row, studies))),
    )
    for start in range(0, len(studies), MAX_STUDIES_PER_CHART):
        study_batch = studies[start : start + MAX_STUDIES_PER_CHART]
        yield ChartBlock(build_study_scores_chart(study_batch, "weighted_auc"), _("Weighted AUC"))
        yield ChartBlock(build_study_scores_chart(study_batch, "accuracy"), _("Accuracy"))


def _format_study_row(study: Study) -> list[str]:
    headline = study.headline
    assert headline
    return [
        str(study),
        format_number(headline.row_count),
        format_number(headline.leaf_count),
        format_percent(headline.scores.accuracy, 1),
        format_percent(headline.baseline_accuracy, 1),
        format_number(headline.scores.weighted_auc, 3),
    ]


def _build_method_ranking_section(programme: Programme) -> list[PdfBlock]:
    blocks = build_cross_study_blocks(programme)
    return [HeadingBlock(_("Methods compared across the programme's studies")), *blocks] if blocks else []


def _format_simulation_warning(is_simulated: bool) -> str:
    return _("Simulated data: no student is real") if is_simulated else ""


def _format_local_date(timestamp: datetime) -> str:
    return formats.date_format(timezone.localtime(timestamp))
