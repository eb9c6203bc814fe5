"""Vega-Lite specs for the course page and the back-test."""

from typing import Any

from django.utils.translation import gettext as _

from engine.advising import BacktestResult, CoursePerformance
from retention.core import colours
from retention.core.charts import ChartSpec

_FAIL_COLOUR, _PASS_COLOUR = colours.CLASS_PALETTE[:2]
_DASHED_LINE_STYLE = {"strokeDash": [4, 4], "color": colours.MUTED_TEXT_COLOUR}


def build_failure_rate_chart(performance_by_term: dict[str, CoursePerformance]) -> ChartSpec:
    values = [{"term": term, "failure": performance.failure_rate} for term, performance in performance_by_term.items()]
    y_encoding = {"field": "failure", "type": "quantitative", "title": _("Did not pass"), "axis": {"format": ".0%"}}
    return _build_chart_spec(
        values, mark={"type": "bar", "color": _FAIL_COLOUR}, encoding={"x": _build_term_axis(), "y": y_encoding}
    )


def build_mean_grade_chart(
    performance_by_term: dict[str, CoursePerformance], pass_mark: float | None
) -> ChartSpec | None:
    """Return a line chart of the mean grade by term, with a rule at `pass_mark`, or None if there are no grades."""
    values = [
        {"term": term, "grade": round(performance.difficulty, 2)}
        for term, performance in performance_by_term.items()
        if performance.difficulty is not None
    ]
    y_encoding = {
        "field": "grade",
        "type": "quantitative",
        "title": _("Mean grade"),
        "scale": {"zero": False, "padding": 12},
    }
    layers = [{"mark": _build_line_mark(_PASS_COLOUR), "encoding": {"x": _build_term_axis(), "y": y_encoding}}]
    if pass_mark is not None:
        layers.append(
            {
                "data": {"values": [{"grade": pass_mark}]},
                "mark": {"type": "rule", **_DASHED_LINE_STYLE},
                "encoding": {"y": y_encoding},
            }
        )
    return _build_chart_spec(values, layer=layers) if values else None


def build_backtest_auc_chart(backtest_result: BacktestResult) -> ChartSpec:
    """Return a line chart of the AUC by term, with confidence intervals."""
    values = [
        {
            "term": term_scores.term,
            "auc": round(term_scores.auc, 3),
            "low": term_scores.auc_interval.low,
            "high": term_scores.auc_interval.high,
        }
        for term_scores in backtest_result.term_scores
        if term_scores.auc is not None and term_scores.auc_interval
    ]
    lower_bounds = [scores.auc_interval.low for scores in backtest_result.term_scores if scores.auc_interval]
    scale = {"domain": [min([0.5, *lower_bounds]), 1]}
    y_encoding = {"type": "quantitative", "title": "AUC", "scale": scale}
    interval_layer = {
        "mark": {"type": "rule", "color": _PASS_COLOUR},
        "encoding": {"y": y_encoding | {"field": "low"}, "y2": {"field": "high"}},
    }
    line_layer = {"mark": _build_line_mark(_PASS_COLOUR), "encoding": {"y": y_encoding | {"field": "auc"}}}
    return _build_chart_spec(values, encoding={"x": _build_term_axis()}, layer=[interval_layer, line_layer])


def build_backtest_calibration_chart(backtest_result: BacktestResult) -> ChartSpec:
    """Return a chart of the observed pass rate against the predicted probability, with the diagonal."""
    probability_axis = {"type": "quantitative", "scale": {"domain": [0, 1]}, "axis": {"format": ".0%", "tickCount": 5}}
    encoding = {
        "x": probability_axis | {"field": "given", "title": _("Chance of passing that was given")},
        "y": probability_axis | {"field": "passed", "title": _("Share that passed")},
    }
    diagonal_layer = {
        "data": {"values": [{"given": endpoint, "passed": endpoint} for endpoint in (0, 1)]},
        "mark": {"type": "line", **_DASHED_LINE_STYLE},
    }
    values = [
        {"given": round(calibration_bin.mean_probability, 3), "passed": round(calibration_bin.pass_rate, 3)}
        for calibration_bin in backtest_result.calibration_bins
    ]
    return _build_chart_spec(
        values, encoding=encoding, layer=[diagonal_layer, {"mark": _build_line_mark(_PASS_COLOUR)}]
    )


def _build_chart_spec(values: list[dict[str, Any]], **spec: Any) -> ChartSpec:
    return {"width": "container", "height": 240, "data": {"values": values}, **spec}


def _build_term_axis() -> ChartSpec:
    return {
        "field": "term",
        "type": "ordinal",
        "sort": None,
        "title": _("Term"),
        "axis": {"labelAngle": -45, "labelOverlap": True},
    }


def _build_line_mark(colour: str) -> ChartSpec:
    return {"type": "line", "color": colour, "point": {"color": colour}, "tooltip": True}
