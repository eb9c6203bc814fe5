"""Text, tables and charts for the back-test of course advice.

The page and the PDF render the same `BacktestSummary`, so their figures are identical. It contains no student and no
group of fewer than 10 students, so viewers may see it.
"""

from dataclasses import dataclass

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from engine.advising import BacktestResult, BacktestScores, compute_pass_threshold
from engine.messages import InputError
from retention.advising.messages import ADVICE_METHOD_LABELS, FEATURE_SET_LABELS
from retention.advising.models import Adviser
from retention.advising.presenters.charts import build_backtest_auc_chart, build_backtest_calibration_chart
from retention.core.formatting import format_number, format_percent
from retention.documents.blocks import (
    ChartBlock,
    HeadingBlock,
    ParagraphBlock,
    PdfBlock,
    PdfDocument,
    StatisticsBlock,
    TableBlock,
)


@dataclass(frozen=True)
class BacktestSection:
    """One topic of the back-test: a title, the conclusion in `text`, a table and an optional chart."""

    title: str
    text: str
    table: TableBlock
    chart: ChartBlock | None = None


@dataclass(frozen=True)
class BacktestSummary:
    """The formatted back-test. `statistics` holds (value, label) pairs for the last tested term."""

    headline: str
    method_note: str
    statistics: list[tuple[str, str]]
    sections: list[BacktestSection]


def summarize_backtest(backtest_result: BacktestResult, wrong_pass_cost: int) -> BacktestSummary:
    """Format `backtest_result`. `wrong_pass_cost` selects the pass threshold that the text describes."""
    method_note = _(
        "For each past term, an adviser was trained on the terms before it only, and its advice was checked against "
        "what happened. Only students with an earlier term count. A withdrawal or an absence counts as not passing."
    )
    return BacktestSummary(
        format_backtest_headline(backtest_result),
        method_note,
        _build_statistics(backtest_result.last_term_scores),
        _build_sections(backtest_result, wrong_pass_cost),
    )


def build_backtest_document(adviser: Adviser) -> PdfDocument:
    """Return the back-test as a PDF document. Raise `InputError` if retraining has cleared the back-test."""
    if (backtest_result := adviser.backtest) is None:
        raise InputError("advising.backtest_pending")
    summary = summarize_backtest(backtest_result, adviser.cost)
    blocks: list[PdfBlock] = [
        HeadingBlock(_("Summary")),
        ParagraphBlock(summary.headline, "lead"),
        StatisticsBlock(summary.statistics),
        ParagraphBlock(summary.method_note, "note"),
    ]
    for section in summary.sections:
        blocks += [HeadingBlock(section.title), ParagraphBlock(section.text, "intro")]
        blocks += [section.chart, section.table] if section.chart else [section.table]
    cover_fields = [
        (_("Method"), str(ADVICE_METHOD_LABELS[backtest_result.method])),
        (_("Terms tested"), f"{backtest_result.term_scores[0].term} – {backtest_result.last_term_scores.term}"),
        (_("Date"), date_format(timezone.localdate())),
    ]
    return PdfDocument(
        title=_("Back-test of course advice"),
        subtitle=adviser.programme.name,
        blocks=blocks,
        metadata=cover_fields,
        warning=_("Simulated data: none of these students is real.") if adviser.programme.is_simulated else "",
    )


def format_backtest_headline(backtest_result: BacktestResult) -> str:
    """Return one sentence on the AUC of the last tested term."""
    last_term_scores = backtest_result.last_term_scores
    if last_term_scores.auc is None:
        template = _("In %(term)s every enrolment ended the same way, so that term cannot test the advice.")
    elif _is_auc_at_chance_level(last_term_scores):
        template = _(
            "In %(term)s the advice did not clearly tell who would pass from who would not. Do not rely on it."
        )
    else:
        template = _(
            "In %(term)s, given one enrolment that ended in a pass and one that did not, the advice gave the better "
            "chance to the right one %(share)s of the time."
        )
    return template % {"term": last_term_scores.term, "share": format_percent(last_term_scores.auc)}


def format_reliability_warning(adviser: Adviser) -> str:
    """Return a warning if the advice is at chance level or could not be back-tested, otherwise "".

    The advice pages show it because their users may never open the back-test.
    """
    if backtest_result := adviser.backtest:
        is_unreliable = _is_auc_at_chance_level(backtest_result.last_term_scores)
        return format_backtest_headline(backtest_result) if is_unreliable else ""
    if adviser.backtest_job and adviser.backtest_job.is_done:
        return _("There are too few terms or students to test this advice, so nobody knows yet how reliable it is.")
    return ""


def _is_auc_at_chance_level(scores: BacktestScores) -> bool:
    """Return True if the lower confidence bound of the AUC is at most 0.5."""
    return scores.auc_interval is not None and scores.auc_interval.low <= 0.5


def _build_statistics(last_term_scores: BacktestScores) -> list[tuple[str, str]]:
    statistics = [
        (
            format_number(last_term_scores.auc, 2),
            _("AUC in %(term)s (0.5 is chance, 1 is perfect)") % {"term": last_term_scores.term},
        ),
        (
            format_percent(last_term_scores.accuracy),
            _("right, against %(share)s for “everyone passes”")
            % {"share": format_percent(last_term_scores.baseline_accuracy)},
        ),
        (format_number(last_term_scores.enrolment_count), _("enrolments tested")),
    ]
    if last_term_scores.grade_errors:
        statistics.append(
            (format_number(last_term_scores.grade_errors.both, 2), _("points of error in the expected grade"))
        )
    return statistics


def _build_sections(backtest_result: BacktestResult, wrong_pass_cost: int) -> list[BacktestSection]:
    sections = [
        _build_terms_section(backtest_result),
        _build_calibration_section(backtest_result),
        _build_threshold_section(backtest_result, wrong_pass_cost),
        _build_grade_error_section(backtest_result.overall_scores),
        _build_feature_set_section(backtest_result),
    ]
    return [section for section in sections if section]


def _build_terms_section(backtest_result: BacktestResult) -> BacktestSection:
    def format_row(row_label: str, scores: BacktestScores) -> list[str]:
        accuracy_cells = [format_percent(scores.accuracy, 1), format_percent(scores.baseline_accuracy, 1)]
        grade_error = scores.grade_errors.both if scores.grade_errors else None
        return [
            row_label,
            format_number(scores.enrolment_count),
            format_number(scores.auc, 3),
            *accuracy_cells,
            format_number(grade_error, 2),
        ]

    overall_scores = backtest_result.overall_scores
    text = _(
        "Over all the tested terms the AUC was %(auc)s. Saying “will pass” from an even chance up was right for "
        "%(accuracy)s of enrolments; saying it to everyone would have been right for %(baseline)s."
    ) % {
        "auc": format_number(overall_scores.auc, 2),
        "accuracy": format_percent(overall_scores.accuracy, 1),
        "baseline": format_percent(overall_scores.baseline_accuracy, 1),
    }
    header = [_("Term"), _("Enrolments"), "AUC", _("Right"), _("“Everyone passes”"), _("Grade error")]
    rows = [
        *(format_row(term_scores.term, term_scores) for term_scores in backtest_result.term_scores),
        format_row(_("All"), overall_scores),
    ]
    chart = ChartBlock(
        build_backtest_auc_chart(backtest_result), _("The AUC in each term, with its range of uncertainty.")
    )
    return BacktestSection(_("Term by term"), text, TableBlock(header, rows, has_total_row=True), chart)


def _build_calibration_section(backtest_result: BacktestResult) -> BacktestSection:
    calibration_bins = backtest_result.calibration_bins
    weighted_errors = (
        abs(calibration_bin.mean_probability - calibration_bin.pass_rate) * calibration_bin.row_count
        for calibration_bin in calibration_bins
    )
    calibration_error = sum(weighted_errors) / backtest_result.overall_scores.enrolment_count
    text = _(
        "Of the enrolments given a chance of 7 in 10, about 7 in 10 should pass. On average, the chance given was "
        "%(points)s percentage points away from the share that passed."
    ) % {"points": format_number(100 * calibration_error, 1)}
    rows = [
        [
            format_percent(calibration_bin.mean_probability, 1),
            format_percent(calibration_bin.pass_rate, 1),
            format_number(calibration_bin.row_count),
        ]
        for calibration_bin in calibration_bins
    ]
    table = TableBlock([_("Chance of passing that was given"), _("Share that passed"), _("Enrolments")], rows)
    chart = ChartBlock(
        build_backtest_calibration_chart(backtest_result), _("Calibration: the nearer to the dashed line, the better.")
    )
    return BacktestSection(_("Can the chances be taken at face value?"), text, table, chart)


def _build_threshold_section(backtest_result: BacktestResult, wrong_pass_cost: int) -> BacktestSection:
    current_rates = next(rates for rates in backtest_result.rates_by_cost if rates.cost == wrong_pass_cost)
    text = _("This programme's advice says “likely to pass” from a chance of %(chance)s.") % {
        "chance": format_percent(compute_pass_threshold(wrong_pass_cost))
    }
    if current_rates.warned_failure_rate is not None and current_rates.wrong_pass_rate is not None:
        placeholders = {
            "caught": format_percent(current_rates.warned_failure_rate),
            "wrong": format_percent(current_rates.wrong_pass_rate),
        }
        template = _("It warned of %(caught)s of the failures, and %(wrong)s of its “likely to pass” were wrong.")
        text = f"{text} {template % placeholders}"
    header = [
        _("“Likely to pass” from"),
        _("Failures warned of"),
        _("Passes warned needlessly"),
        _("Wrong “likely to pass”"),
        _("Right"),
    ]
    rate_rows = [
        (
            compute_pass_threshold(rates.cost),
            rates.warned_failure_rate,
            rates.false_warning_rate,
            rates.wrong_pass_rate,
            rates.accuracy,
        )
        for rates in backtest_result.rates_by_cost
    ]
    rows = [list(map(format_percent, row)) for row in rate_rows]
    return BacktestSection(_("How often is “likely to pass” wrong?"), text, TableBlock(header, rows))


def _build_grade_error_section(overall_scores: BacktestScores) -> BacktestSection | None:
    """Return the mean absolute error of each grade predictor, or None if no grades were predicted."""
    if (grade_errors := overall_scores.grade_errors) is None:
        return None
    text = _(
        "The expected grade was off by %(both)s points on average. Expecting everyone to get the course's mean grade "
        "would have been off by %(mean)s."
    ) % {"both": format_number(grade_errors.both, 2), "mean": format_number(grade_errors.course_mean, 2)}
    error_by_predictor = {
        _("The course's mean grade"): grade_errors.course_mean,
        _("From similar courses (item-based filtering)"): grade_errors.item_based,
        _("From similar students (student-based filtering)"): grade_errors.student_based,
        _("Both, in line with the chance, as the advice shows it"): grade_errors.both,
    }
    table = TableBlock(
        [_("Expected grade"), _("Mean absolute error")],
        [[predictor_label, format_number(error, 2)] for predictor_label, error in error_by_predictor.items()],
    )
    return BacktestSection(_("How close is the expected grade?"), text, table)


def _build_feature_set_section(backtest_result: BacktestResult) -> BacktestSection:
    auc_by_feature_set = {
        feature_set_auc.feature_set: format_number(feature_set_auc.auc, 3)
        for feature_set_auc in backtest_result.feature_set_aucs
    }
    text = _(
        "In %(term)s the AUC was %(basic)s with the basic attributes, %(difficulty)s on adding the course's difficulty "
        "(its mean grade), %(potential_n1)s on adding the student's potential (their grades in its prerequisites, "
        "against those courses' difficulty), and %(all)s with every attribute."
    ) % {"term": backtest_result.last_term_scores.term, **auc_by_feature_set}
    rows = [
        [
            str(FEATURE_SET_LABELS[feature_set_auc.feature_set]),
            auc_by_feature_set[feature_set_auc.feature_set],
            format_number(feature_set_auc.published_auc, 3),
        ]
        for feature_set_auc in backtest_result.feature_set_aucs
    ]
    table = TableBlock([_("Attributes"), _("AUC, method in use"), _("AUC, one C4.5 tree")], rows)
    return BacktestSection(_("What do difficulty and potential add?"), text, table)
