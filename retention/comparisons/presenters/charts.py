"""Vega-Lite charts of a comparison, for its page and the PDF reports."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from engine.comparison import REFERENCE_METHOD_KEY, ComparisonResult, IntervalEstimate, MethodTrial, WindowComparison
from engine.core import get_values_by_key
from retention.comparisons.presenters.tables import (
    format_model_size,
    format_trial_accuracy,
    format_trial_auc,
    format_trial_duration,
)
from retention.comparisons.selectors import ComparisonSubject
from retention.core.charts import ChartSpec
from retention.core.colours import ACCENT_COLOUR, OUTLINE_COLOUR, TEXT_COLOUR
from retention.documents.blocks import ChartBlock

_LINEAR_SCALE = {"zero": False, "padding": 8, "nice": False}
_LOG_SCALE = {"type": "log", "nice": True}
# Values are clipped to this minimum, because a logarithmic axis cannot show 0.
_MIN_LOG_SCALE_VALUE = 0.001
_LOG_SCALE_TICKS = [10.0**power for power in range(-3, 8)]


def build_metric_charts(result: ComparisonResult, subject: ComparisonSubject) -> list[ChartBlock]:
    """Return charts of AUC, accuracy, model size and duration, each with the methods in ranking order."""

    def build_chart(
        metric_key: str, format_value: Callable[[MethodTrial], str], scale: ChartSpec, number_format: str, caption: str
    ) -> ChartBlock:
        points = [
            {
                "name": subject.format_method_name(trial.key),
                "is_own": trial.key == REFERENCE_METHOD_KEY,
                "text": format_value(trial),
                **_to_interval_point(estimate, _MIN_LOG_SCALE_VALUE),
            }
            for trial in (entry.trial for entry in result.entries)
            if (estimate := get_values_by_key(trial)[metric_key])
        ]
        return ChartBlock(_build_interval_spec(points, scale, number_format), caption)

    return [
        build_chart("auc", format_trial_auc, _LINEAR_SCALE, ".2f", _("AUC, with its confidence interval")),
        build_chart(
            "accuracy", format_trial_accuracy, _LINEAR_SCALE, ".0%", _("Accuracy, with its confidence interval")
        ),
        build_chart(
            "size", format_model_size, _LOG_SCALE, "~s", _("Size of the model: median and range over the folds")
        ),
        build_chart(
            "seconds", format_trial_duration, _LOG_SCALE, "~r", _("Seconds to learn and answer: median and range")
        ),
    ]


def _build_interval_spec(points: list[dict], scale: ChartSpec, number_format: str) -> ChartSpec:
    """Return a dot plot with an interval per method. The reference method, marked by "is_own", is highlighted."""
    ticks = {"values": _LOG_SCALE_TICKS} if scale.get("type") == "log" else {"tickCount": 4}
    x_encoding = {"type": "quantitative", "scale": scale, "axis": {"format": number_format, "title": None, **ticks}}
    colour_encoding = {"condition": {"test": "datum.is_own", "value": ACCENT_COLOUR}, "value": OUTLINE_COLOUR}
    reference_name = next((point["name"] for point in points if point["is_own"]), "")
    label_axis = {"title": None, "labelLimit": 190, "ticks": False, "domain": False}
    label_weight = {"labelFontWeight": {"expr": "datum.value == own ? 'bold' : 'normal'"}}
    tooltip = [{"field": "name", "title": _("Method")}, {"field": "text", "title": _("Value")}]
    return {
        "width": "container",
        "height": {"step": 22},
        "params": [{"name": "own", "value": reference_name}],
        "data": {"values": points},
        "encoding": {
            "y": {"field": "name", "type": "nominal", "sort": None, "axis": label_axis | label_weight},
            "color": colour_encoding,
        },
        "layer": [
            {
                "mark": {"type": "rule", "strokeWidth": 2},
                "encoding": {"x": x_encoding | {"field": "low"}, "x2": {"field": "high"}},
            },
            {
                "mark": {"type": "circle", "size": 80, "opacity": 1},
                "encoding": {"x": x_encoding | {"field": "value"}, "tooltip": tooltip},
            },
        ],
    }


def build_training_windows_chart(window_comparison: WindowComparison) -> ChartBlock:
    """Return a line chart of the test AUC against the first period of the training window."""
    points = [
        {"first": window.first_period, **_to_interval_point(window.auc, 0)} for window in window_comparison.windows
    ]
    y_encoding = {
        "type": "quantitative",
        "scale": _LINEAR_SCALE,
        "axis": {"format": ".2f", "tickCount": 5, "title": _("AUC")},
    }
    x_axis_title = _("Oldest term or cohort learned from")
    x_encoding = {
        "field": "first",
        "type": "ordinal",
        "sort": None,
        "axis": {"title": x_axis_title, "labelAngle": 0, "labelOverlap": True},
    }
    tooltip = [{"field": "first", "title": x_axis_title}, {"field": "value", "title": _("AUC"), "format": ".3f"}]
    layers = [
        {
            "mark": {"type": "rule", "color": OUTLINE_COLOUR, "strokeWidth": 2},
            "encoding": {"y": y_encoding | {"field": "low"}, "y2": {"field": "high"}},
        },
        {
            "mark": {"type": "line", "point": {"color": TEXT_COLOUR, "size": 60}},
            "encoding": {"y": y_encoding | {"field": "value"}, "tooltip": tooltip},
        },
    ]
    spec = {
        "width": "container",
        "height": 220,
        "data": {"values": points},
        "encoding": {"x": x_encoding},
        "layer": layers,
    }
    caption = _("AUC on the latest students, with its confidence interval, as more of the past is left out")
    return ChartBlock(spec, caption)


def _to_interval_point(estimate: IntervalEstimate, min_value: float) -> dict[str, float]:
    """Return the value and bounds of `estimate`, each clipped to at least `min_value`."""
    point = {"value": estimate.value, "low": estimate.interval.low, "high": estimate.interval.high}
    return {name: max(value, min_value) for name, value in point.items()}
