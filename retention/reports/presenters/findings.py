"""The report sections that correspond to a study's Summary, Factors and Trust pages."""

from math import ceil

from django.utils.translation import gettext as _

from engine.findings import select_default_gains_point
from retention.core.formatting import format_number, format_percent
from retention.documents.blocks import (
    BulletListBlock,
    ChartBlock,
    HeadingBlock,
    ParagraphBlock,
    PdfBlock,
    StatisticsBlock,
    TableBlock,
)
from retention.documents.rendering import CHART_WIDTH_PIXELS
from retention.studies.context import StudyContext
from retention.studies.presenters.charts import OutcomeBar, build_calibration_chart, build_outcome_chart
from retention.studies.presenters.findings import (
    FactorPresenter,
    build_factor_presenters,
    build_summary_statements,
    describe_suppressed_positive_class,
    describe_top_factors,
    get_association_note,
    get_importance_note,
    is_positive_class_suppressed,
    select_top_factors,
)
from retention.studies.presenters.sentences import describe_leaking_columns, describe_sensitive_columns
from retention.studies.presenters.trust import (
    ErrorRateRow,
    ErrorRateSection,
    build_contact_slider_step,
    build_error_section,
    build_error_table_header,
    build_error_table_notes,
    build_overall_error_row,
    build_trust_assessment,
    describe_calibration,
    describe_group_errors,
    format_calibration_note,
    select_default_error_columns,
)

MAX_LISTED_FACTOR_COUNT = 15
MAX_BARS_PER_CHART = 9
# The points of the gains curve that the report tabulates, as percentages of students contacted.
REPORTED_CONTACT_PERCENTS = (5, 10, 20, 30, 50)


def build_key_findings_blocks(study_context: StudyContext) -> list[PdfBlock]:
    """Return the summary statements and the trust assessment, with a warning if a sensitive column is used."""
    assessment = build_trust_assessment(study_context)
    verdict = f"{assessment.title}. {' '.join(assessment.sentences)}"
    verdict_blocks: list[PdfBlock] = [
        ParagraphBlock(verdict, "notice" if assessment.is_good else "warning"),
        *(ParagraphBlock(caution, "warning") for caution in assessment.cautions),
    ]
    if is_positive_class_suppressed(study_context):
        bullet_list = BulletListBlock([describe_suppressed_positive_class(study_context)])
    else:
        bullet_list = BulletListBlock([statement.text for statement in build_summary_statements(study_context)])
    blocks = [*verdict_blocks, bullet_list] if assessment.is_shown_first else [bullet_list, *verdict_blocks]
    if sensitive_warning := describe_sensitive_columns(study_context):
        rebuild_hint = _("The study's Trust page can rebuild the tree without it.")
        blocks.append(ParagraphBlock(f"{sensitive_warning} {rebuild_hint}", "warning"))
    return blocks


def build_summary_section(study_context: StudyContext) -> list[PdfBlock]:
    result = study_context.result
    statistics = [
        (format_number(result.row_count), _("students studied")),
        (format_percent(result.scores.accuracy), _("right, on unseen students")),
        (format_percent(result.scores.baseline), _("right by the baseline")),
        (format_number(result.scores.weighted_auc, 2), _("weighted AUC")),
    ]
    blocks = [HeadingBlock(_("Summary")), *build_key_findings_blocks(study_context), StatisticsBlock(statistics)]
    if study_context.findings.groups and not is_positive_class_suppressed(study_context):
        bars = [statement.bar for statement in build_summary_statements(study_context) if statement.bar]
        blocks.append(_build_outcome_chart_block(study_context, bars, _("The outcome in each of these groups")))
    return [
        *blocks,
        ParagraphBlock(describe_leaking_columns(study_context), "note"),
        ParagraphBlock(get_association_note(), "note"),
    ]


def build_factors_section(study_context: StudyContext, factor_chart_count: int) -> list[PdfBlock]:
    """Return the importance table, and outcome charts for the first `factor_chart_count` significant factors."""
    presenters = build_factor_presenters(study_context)
    blocks: list[PdfBlock] = [HeadingBlock(_("Factors")), ParagraphBlock(describe_top_factors(study_context), "lead")]
    if top_presenters := select_top_factors(presenters, MAX_LISTED_FACTOR_COUNT):
        rows = [_format_factor_row(presenter, study_context.result.fold_count) for presenter in top_presenters]
        header = [_("Attribute"), _("Across folds"), _("Importance"), _("Folds that use it"), _("Folds that it helps")]
        blocks += [TableBlock(header, rows, text_column_count=2), ParagraphBlock(get_importance_note(), "note")]
    blocks += [
        ParagraphBlock(presenter.correlated_features_sentence, "notice")
        for presenter in presenters
        if presenter.factor.twins
    ]
    if is_positive_class_suppressed(study_context):
        return blocks
    significant_presenters = [presenter for presenter in presenters if presenter.factor.is_significant]
    return blocks + [
        block
        for presenter in significant_presenters[:factor_chart_count]
        for block in _build_factor_chart_blocks(presenter)
    ]


def _build_factor_chart_blocks(presenter: FactorPresenter) -> list[PdfBlock]:
    """Return a factor's chart, split evenly into parts of at most `MAX_BARS_PER_CHART` bars to allow page breaks."""
    bars = presenter.outcome_bars
    bars_per_chart = ceil(len(bars) / ceil(len(bars) / MAX_BARS_PER_CHART))
    chart_blocks = (
        _build_outcome_chart_block(presenter.study_context, bars[start : start + bars_per_chart])
        for start in range(0, len(bars), bars_per_chart)
    )
    return [HeadingBlock(presenter.name, 3), ParagraphBlock(presenter.contrast_sentence, "intro"), *chart_blocks]


def _build_outcome_chart_block(study_context: StudyContext, bars: list[OutcomeBar], caption: str = "") -> ChartBlock:
    """Return an outcome chart of `bars`. It has no axis, so a fixed width fits and saves a second layout pass."""
    return ChartBlock(build_outcome_chart(study_context, bars) | {"width": CHART_WIDTH_PIXELS}, caption)


def _format_factor_row(presenter: FactorPresenter, fold_count: int) -> list[str]:
    factor = presenter.factor
    fold_count_cells = (f"{count}/{fold_count}" for count in (factor.used_fold_count, factor.improved_fold_count))
    return [presenter.name, presenter.stability_label, format_number(factor.importance, 3), *fold_count_cells]


def build_reliability_section(study_context: StudyContext) -> list[PdfBlock]:
    """Return the gains table, calibration and errors by group, unless the positive class is suppressed."""
    heading = HeadingBlock(_("How far to trust it"))
    if is_positive_class_suppressed(study_context):
        return [heading, ParagraphBlock(describe_suppressed_positive_class(study_context))]
    return [
        heading,
        *_build_contact_blocks(study_context),
        *_build_calibration_blocks(study_context),
        *_build_group_error_blocks(study_context),
    ]


def _build_contact_blocks(study_context: StudyContext) -> list[PdfBlock]:
    """Return the gains table at `REPORTED_CONTACT_PERCENTS` and at the default point of the curve."""
    gains_curve = study_context.findings.gains_curve
    default_point = select_default_gains_point(gains_curve)
    reported_points = [
        point for point in gains_curve if point.percent in REPORTED_CONTACT_PERCENTS or point == default_point
    ]
    steps = [build_contact_slider_step(study_context, point) for point in reported_points]
    rows = [[step["amount"], step["reached"], step["missed"], step["needless"]] for step in steps]
    default_step = steps[reported_points.index(default_point)]
    return [
        HeadingBlock(_("How many students can we contact?"), 2),
        ParagraphBlock(f"{default_step['sentence']} {default_step['detail']}", "intro"),
        TableBlock([_("Contacted, from the highest risk down"), _("Reached"), _("Missed"), _("False alarms")], rows),
    ]


def _build_calibration_blocks(study_context: StudyContext) -> list[PdfBlock]:
    blocks: list[PdfBlock] = [
        HeadingBlock(_("Calibration"), 2),
        ParagraphBlock(describe_calibration(study_context), "intro"),
    ]
    if study_context.findings.calibration:
        blocks += [
            ChartBlock(build_calibration_chart(study_context)),
            ParagraphBlock(format_calibration_note(study_context), "note"),
        ]
    return blocks


def _build_group_error_blocks(study_context: StudyContext) -> list[PdfBlock]:
    sections = [
        build_error_section(study_context, error_column) for error_column in select_default_error_columns(study_context)
    ]
    introduction, *details = describe_group_errors(study_context, sections)
    overall_section = ErrorRateSection("", [build_overall_error_row(study_context)])
    tables = [
        TableBlock(build_error_table_header(), list(map(_format_error_row, section.rows)), caption=section.name)
        for section in [overall_section, *sections]
    ]
    return [
        HeadingBlock(_("Errors by group"), 2),
        ParagraphBlock(introduction, "intro"),
        BulletListBlock(details),
        *tables,
        ParagraphBlock(" ".join(build_error_table_notes(study_context)), "note"),
    ]


def _format_error_row(row: ErrorRateRow) -> list[str]:
    rate_cells = (
        f"{'▲ ' * cell.is_elevated}{cell.value} ({cell.interval})" if cell.interval else cell.value
        for cell in row.cells
    )
    return [row.name, row.student_count_text, *rate_cells]
