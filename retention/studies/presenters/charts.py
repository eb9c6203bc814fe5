"""Vega-Lite specifications of the charts of studies.

User text appears only as data values, never in a field name or an expression.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from django.utils.translation import gettext as _

from engine.evaluation import ClassScores
from engine.findings import Factor
from engine.tables import make_unique_name
from retention.core.charts import ChartSpec
from retention.core.colours import ACCENT_COLOUR, MUTED_TEXT_COLOUR, TEXT_COLOUR
from retention.core.formatting import format_number, format_percent
from retention.studies.context import StudyContext
from retention.studies.models import Study
from retention.studies.presenters.names import ALL_ATTRIBUTES_LABEL, OPTIMAL_ATTRIBUTES_LABEL
from retention.studies.presenters.sentences import format_search_metric
from retention.studies.presenters.tables import list_visible_classes
from retention.studies.presenters.tree_text import format_student_count

PALE_BLUE = "#8fb1cd"
# The distance in pixels from the middle of a row down to its bar.
BAR_Y_OFFSET = 7
_BAR_ROW_HEIGHT = 36

MAX_BAR_COUNT = 25
_UNIT_SCALE = {"domain": [0, 1]}
_BOTTOM_LEGEND = {"title": None, "orient": "bottom", "direction": "vertical", "labelLimit": 280}

# Prevents a negligible importance from filling the chart when it is the largest.
_MIN_IMPORTANCE_AXIS_LENGTH = 0.05


class OutcomeBar(NamedTuple):
    """A group's display name and its number of students in each class."""

    name: str
    class_counts: Sequence[int]


def build_labelled_bar_chart(
    rows: Sequence[dict[str, Any]], bar_layer: ChartSpec, value_label_width: int = 60
) -> ChartSpec:
    """Build a horizontal bar chart with each row's "name" and "figure" above its bar, so long names fit a phone.

    `bar_layer` is the layer of the bars, without its mark. If it has its own data, each datum needs the index of its
    row under "place". `value_label_width` is the width in pixels reserved for the figure.
    """
    text_mark = {"type": "text", "dy": -8, "fontSize": 12, "color": TEXT_COLOUR}
    name_mark = text_mark | {"align": "left", "x": 0, "limit": {"expr": f"width - {value_label_width}"}}
    return {
        "width": "container",
        "height": {"step": _BAR_ROW_HEIGHT},
        "data": {"values": [row | {"place": row_index} for row_index, row in enumerate(rows)]},
        "encoding": {"y": {"field": "place", "type": "ordinal", "axis": None, "scale": {"padding": 0}}},
        "layer": [
            bar_layer | {"mark": {"type": "bar", "height": 12, "yOffset": BAR_Y_OFFSET}},
            {"mark": name_mark, "encoding": {"text": {"field": "name"}, "tooltip": {"field": "name"}}},
            {"mark": text_mark | {"align": "right", "x": "width"}, "encoding": {"text": {"field": "figure"}}},
        ],
    }


def build_diagonal_chart(
    points: Sequence[Any],
    layers: Sequence[Any],
    axis_titles: tuple[str, str],
    axis_maximum: float = 1,
    height: int = 280,
) -> ChartSpec:
    """Build a chart of `layers` over a dashed diagonal. The "x" and "y" of `points` are shown as percentages."""
    axis = {"type": "quantitative", "scale": {"domain": [0, axis_maximum]}, "axis": {"format": ".0%", "tickCount": 5}}
    diagonal = {
        "data": {"values": [{"x": 0, "y": 0}, {"x": axis_maximum, "y": axis_maximum}]},
        "mark": {"type": "line", "color": MUTED_TEXT_COLOUR, "strokeDash": [4, 4], "strokeWidth": 1},
    }
    return {
        "width": "container",
        "height": height,
        "data": {"values": points},
        "encoding": {
            name: axis | {"field": name, "title": title} for name, title in zip("xy", axis_titles, strict=True)
        },
        "layer": [diagonal, *layers],
    }


def build_class_roc_chart(study_context: StudyContext, suppress_small_groups: bool = True) -> ChartSpec:
    """Build a chart with the ROC curve of each visible class."""
    scores = study_context.result.scores.per_class
    visible_classes = list_visible_classes(study_context, suppress_small_groups)
    return _build_roc_chart(
        [
            (study_context.class_names[class_index], study_context.class_colours[class_index], scores[class_index])
            for class_index in visible_classes
        ],
        height=300,
    )


def build_subset_roc_charts(
    study_context: StudyContext, suppress_small_groups: bool = True
) -> list[tuple[str, ChartSpec]]:
    """Return a (class name, chart) pair per visible class, or an empty list if the study has no search.

    Each chart overlays the ROC curves obtained with all attributes and with the selected ones.
    """
    search = study_context.result.search
    if search is None:
        return []

    def build_overlay(class_index: int) -> ChartSpec:
        all_attributes_curve = (
            str(ALL_ATTRIBUTES_LABEL),
            MUTED_TEXT_COLOUR,
            search.all_attributes_scores.per_class[class_index],
        )
        optimal_curve = (
            str(OPTIMAL_ATTRIBUTES_LABEL),
            study_context.class_colours[class_index],
            study_context.result.scores.per_class[class_index],
        )
        spec = _build_roc_chart([optimal_curve, all_attributes_curve], height=230)
        # Dash one curve: the two often nearly coincide, and grey is close to some class colours.
        colour_encoding = spec["layer"][1]["encoding"]["color"]
        spec["layer"][1]["encoding"]["strokeDash"] = colour_encoding | {
            "scale": colour_encoding["scale"] | {"range": [[1, 0], [6, 3]]}
        }
        return spec

    return [
        (study_context.class_names[class_index], build_overlay(class_index))
        for class_index in list_visible_classes(study_context, suppress_small_groups)
    ]


def _build_roc_chart(curves: Sequence[tuple[str, str, ClassScores]], height: int) -> ChartSpec:
    """Build a chart of `curves`, each a (name, colour, scores) tuple."""
    titles = [f"{name} · AUC {format_number(scores.auc, 3)}" for name, _colour, scores in curves]
    points = [
        {"curve": title, "place": point_index, "x": point.fp_rate, "y": point.tp_rate}
        for title, (_name, _colour, scores) in zip(titles, curves, strict=True)
        for point_index, point in enumerate(scores.roc)
    ]
    colour_scale = {"domain": titles, "range": [colour for _name, colour, _scores in curves]}
    line_layer = {
        "mark": {"type": "line", "strokeWidth": 2.2},
        "encoding": {
            "order": {"field": "place", "type": "quantitative"},
            "color": {"field": "curve", "type": "nominal", "scale": colour_scale, "legend": _BOTTOM_LEGEND},
        },
    }
    return build_diagonal_chart(
        points, [line_layer], (_("False alarms (FP rate)"), _("Found (TP rate)")), height=height
    )


def build_selection_stability_chart(study_context: StudyContext) -> ChartSpec:
    """Build a bar chart of the number of folds that selected each attribute, highlighting the final subset."""
    search, fold_count = study_context.result.search, study_context.result.fold_count
    assert search is not None
    selected_label, unselected_label = _("In the chosen subset"), _("Not in it")
    bars = [
        {
            "name": study_context.labels.format_column(selection.attribute),
            "value": selection.fold_count,
            "figure": _("%(times)s of %(folds)s") % {"times": selection.fold_count, "folds": fold_count},
            "series": selected_label if selection.attribute in search.selected_attributes else unselected_label,
        }
        for selection in search.selection_counts
        if selection.fold_count or selection.attribute in search.selected_attributes
    ]
    x_encoding = {
        "scale": {"domain": [0, fold_count]},
        "axis": {"tickMinStep": 1, "format": "d"},
        "title": _("Times chosen"),
    }
    return _build_series_bar_chart(
        bars[:MAX_BAR_COUNT], x_encoding, {selected_label: ACCENT_COLOUR, unselected_label: PALE_BLUE}
    )


def build_subset_size_chart(study_context: StudyContext) -> ChartSpec:
    """Build a line chart of the best search score for each subset size, with the selected size circled."""
    search = study_context.result.search
    assert search is not None
    points = [
        {
            "size": len(best_subset.attributes),
            "score": best_subset.score,
            "is_chosen": len(best_subset.attributes) == len(search.selected_attributes),
            "names": ", ".join(map(study_context.labels.format_column, best_subset.attributes[:MAX_BAR_COUNT])),
        }
        for best_subset in search.best_subsets_by_size
    ]
    score_title = _("Search's own score")
    encoding = {
        "x": {
            "field": "size",
            "type": "quantitative",
            "title": _("Number of attributes"),
            "axis": {"tickMinStep": 1, "format": "d"},
        },
        "y": {
            "field": "score",
            "type": "quantitative",
            "title": [score_title, format_search_metric(study_context)],
            "scale": {"zero": False, "padding": 12},
        },
        "tooltip": [
            {"field": "score", "title": score_title, "format": ".3f"},
            {"field": "names", "title": _("Attributes")},
        ],
    }
    highlight_mark = {"type": "point", "size": 260, "color": TEXT_COLOUR}
    layers = [
        {"mark": {"type": "line", "point": True}},
        {"transform": [{"filter": "datum.is_chosen"}], "mark": highlight_mark},
    ]
    return {"width": "container", "height": 260, "data": {"values": points}, "encoding": encoding, "layer": layers}


def build_study_scores_chart(studies: Sequence[Study], metric: Literal["weighted_auc", "accuracy"]) -> ChartSpec:
    """Build a bar chart of `metric` for the finished `studies`, with a tick at each baseline.

    A study with a search has two bars: one for the selected attributes and one for all attributes.
    """
    is_auc = metric == "weighted_auc"
    baseline_label = _("Chance") if is_auc else _("Baseline")
    all_attributes_label = str(ALL_ATTRIBUTES_LABEL)
    optimal_label = str(OPTIMAL_ATTRIBUTES_LABEL)
    colour_by_series = {all_attributes_label: PALE_BLUE, optimal_label: ACCENT_COLOUR}
    bars: list[dict[str, Any]] = []
    for study in studies:
        headline = study.headline
        name = make_unique_name(str(study), (bar["name"] for bar in bars))
        assert headline
        rows = [(name, optimal_label if headline.all_attributes_scores else all_attributes_label, headline.scores)]
        if headline.all_attributes_scores:
            rows.append((_("The same, with all attributes"), all_attributes_label, headline.all_attributes_scores))
        for label, series, scores in rows:
            value = scores.weighted_auc if is_auc else scores.accuracy
            bars.append(
                {
                    "name": label,
                    "value": value,
                    "figure": format_number(value, 3) if is_auc else format_percent(value, 1),
                    "series": series,
                    "guess": 0.5 if is_auc else headline.baseline_accuracy,
                }
            )
    x_encoding = {"scale": _UNIT_SCALE, "axis": {"format": ".1f" if is_auc else ".0%", "tickCount": 5}, "title": None}
    used_colours = {
        series: colour for series, colour in colour_by_series.items() if any(bar["series"] == series for bar in bars)
    }
    spec = _build_series_bar_chart(bars, x_encoding, used_colours | {baseline_label: TEXT_COLOUR})
    baseline_mark = {"type": "tick", "thickness": 2, "size": 16, "yOffset": BAR_Y_OFFSET, "opacity": 1}
    spec["layer"].append(
        {
            "mark": baseline_mark,
            "encoding": {"x": _build_x_encoding("guess", x_encoding), "color": {"datum": baseline_label}},
        }
    )
    return spec


def _build_series_bar_chart(
    bars: list[dict[str, Any]], x_encoding: ChartSpec, colour_by_series: dict[str, str]
) -> ChartSpec:
    scale = {"domain": list(colour_by_series), "range": list(colour_by_series.values())}
    encoding = {
        "x": _build_x_encoding("value", x_encoding | {"axis": x_encoding["axis"] | {"grid": False}}),
        "color": {"field": "series", "type": "nominal", "scale": scale, "legend": _BOTTOM_LEGEND},
    }
    return build_labelled_bar_chart(bars, {"encoding": encoding})


def _build_x_encoding(field: str, x_encoding: ChartSpec) -> ChartSpec:
    return x_encoding | {"field": field, "type": "quantitative"}


def build_outcome_chart(study_context: StudyContext, bars: Sequence[OutcomeBar]) -> ChartSpec:
    """Build a stacked bar of class shares for each of `bars`, labelled with its positive rate and size."""
    class_names = study_context.class_names
    rows, segments = [], []
    for row_index, (name, class_counts) in enumerate(bars):
        student_count = sum(class_counts)
        value_label = f"{format_percent(class_counts[0] / student_count)} · {format_student_count(student_count)}"
        rows.append({"name": name, "figure": value_label})
        segments += [
            {"place": row_index, "name": name, "outcome": outcome, "share": format_percent(count / student_count)}
            | {"start": round((end - count) / student_count, 3), "end": round(end / student_count, 3)}
            for outcome, count, end in zip(class_names, class_counts, accumulate(class_counts), strict=True)
            if count
        ]
    legend = {"title": None, "columns": 3 if max(map(len, class_names)) <= 14 else 1, "symbolType": "square"}
    encoding = {
        "x": {"field": "start", "type": "quantitative", "axis": None, "scale": {"domain": [0, 1]}},
        "x2": {"field": "end"},
        "color": {
            "field": "outcome",
            "scale": {"domain": class_names, "range": study_context.class_colours},
            "legend": legend,
        },
        "tooltip": [
            {"field": "name", "title": _("Group")},
            {"field": "outcome", "title": _("Outcome")},
            {"field": "share", "title": _("Share")},
        ],
    }
    return build_labelled_bar_chart(rows, {"data": {"values": segments}, "encoding": encoding}, value_label_width=150)


def build_importance_chart(study_context: StudyContext, factors: Sequence[Factor]) -> ChartSpec:
    """Build a bar chart of the importance of `factors`. Those that are not significant are pale."""
    rows = [
        {
            "name": study_context.labels.format_column(factor.attribute),
            "figure": format_number(factor.importance, 3),
            "importance": factor.importance,
            "colour": ACCENT_COLOUR if factor.is_significant else PALE_BLUE,
        }
        for factor in factors
    ]
    axis_maximum = max(_MIN_IMPORTANCE_AXIS_LENGTH, *(factor.importance for factor in factors))
    encoding = {
        "x": {"field": "importance", "type": "quantitative", "axis": None, "scale": {"domain": [0, axis_maximum]}},
        "color": {"field": "colour", "scale": None},
    }
    return build_labelled_bar_chart(rows, {"encoding": encoding})


def build_calibration_chart(study_context: StudyContext) -> ChartSpec:
    """Build a chart of the observed positive rate, with its interval, against the predicted risk."""
    values = [
        {
            "x": round(point.predicted, 3),
            "y": round(point.observed.value, 3),
            "low": round(point.observed.interval.low, 3),
            "high": round(point.observed.interval.high, 3),
            "students": format_number(round(point.observed.denominator)),
        }
        for point in study_context.findings.calibration
    ]
    max_value = max(max(point.predicted, point.observed.interval.high) for point in study_context.findings.calibration)
    axis_maximum = min(1.0, round(max_value + 0.06, 1))
    axis_titles = _("Risk that the tree gave"), _("Share that came true")
    tooltip = [
        *({"field": axis, "title": title, "format": ".0%"} for axis, title in zip("xy", axis_titles, strict=True)),
        {"field": "students", "title": _("Students")},
    ]
    colour = {"color": study_context.class_colours[0]}
    layers = [
        {"mark": {"type": "rule"} | colour, "encoding": {"y": {"field": "low"}, "y2": {"field": "high"}}},
        {"mark": {"type": "circle", "size": 70, "opacity": 1} | colour, "encoding": {"tooltip": tooltip}},
    ]
    return build_diagonal_chart(values, layers, axis_titles, axis_maximum)


def build_contact_roc_chart(study_context: StudyContext, fp_rate: float, tp_rate: float) -> ChartSpec:
    """Build the positive class's ROC curve with a point at (`fp_rate`, `tp_rate`).

    findings.js moves the point through the Vega parameters of the same names.
    """
    curve = [{"x": point.fp_rate, "y": point.tp_rate} for point in study_context.result.scores.per_class[0].roc]
    layers = [
        {"mark": {"type": "line", "color": study_context.class_colours[0]}, "encoding": {"order": {"field": "y"}}},
        {
            "data": {"values": [{}]},
            "transform": [{"calculate": "fp_rate", "as": "x"}, {"calculate": "tp_rate", "as": "y"}],
            "mark": {"type": "circle", "size": 200, "opacity": 1, "color": TEXT_COLOUR, "stroke": "white"},
        },
    ]
    axis_titles = _("Contacted without need (FP rate)"), _("Reached (TP rate)")
    parameters = [{"name": "fp_rate", "value": fp_rate}, {"name": "tp_rate", "value": tp_rate}]
    return build_diagonal_chart(curve, layers, axis_titles) | {"params": parameters}
