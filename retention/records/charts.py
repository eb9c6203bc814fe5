"""Vega-Lite specifications of the enrolment, outcome and cohort charts, for pages and PDFs."""

from django.utils.translation import gettext as _

from engine.records import (
    STATE_ENROLLED,
    STATE_GRADUATED,
    STATE_NOT_ENROLLED,
    STATE_OTHER_PROGRAMME,
    CohortCurve,
    DataCheck,
    OutcomeBands,
    Question,
    Topic,
)
from retention.core.charts import ChartSpec
from retention.core.colours import ACCENT_COLOUR, CLASS_PALETTE, get_class_colours
from retention.records.messages import (
    ENROLMENT_STATE_LABELS,
    OUTCOME_CLASS_LABELS,
)

# From the bottom of a stacked bar to its top.
_STATE_STACK_ORDER = [STATE_GRADUATED, STATE_ENROLLED, STATE_OTHER_PROGRAMME, STATE_NOT_ENROLLED]


def _build_chart_spec(values: list[dict], mark: str, height: int, **encoding: object) -> ChartSpec:
    return {
        "data": {"values": values},
        "width": "container",
        "height": height,
        "mark": {"type": mark, "tooltip": True},
        "encoding": encoding,
    }


def _build_colour_encoding(names: list[str], colours: list[str]) -> dict:
    scale = {"domain": names, "range": colours}
    return {"field": "kind", "type": "nominal", "title": None, "scale": scale, "legend": {"columns": 3}}


def _build_term_encoding(title: str) -> dict:
    return {
        "field": "term",
        "type": "ordinal",
        "title": title,
        "sort": None,
        "axis": {"labelAngle": 0, "labelOverlap": True},
    }


def _build_student_count_encoding() -> dict:
    return {"field": "students", "type": "quantitative", "title": _("Students"), "axis": {"tickMinStep": 1}}


def build_term_enrolment_chart(data_check: DataCheck) -> ChartSpec:
    """Return a bar chart of students per term that highlights gaps and terms after the last complete one."""
    legend_labels = [_("Complete"), _("Incomplete, and not used")]
    term_labels = [term.value for term in data_check.term_counts]
    complete_terms = (
        term_labels[: term_labels.index(data_check.last_term) + 1]
        if data_check.last_term in term_labels
        else term_labels
    )
    values = [
        {
            "term": term.value,
            "students": term.count,
            "kind": legend_labels[term.value in data_check.gaps or term.value not in complete_terms],
        }
        for term in data_check.term_counts
    ]
    term_encoding = _build_term_encoding(_("Term"))
    term_encoding["axis"]["labelSeparation"] = 10
    return _build_chart_spec(
        values,
        "bar",
        200,
        x=term_encoding,
        y=_build_student_count_encoding(),
        color=_build_colour_encoding(legend_labels, [ACCENT_COLOUR, CLASS_PALETTE[0]]),
    )


def build_terms_taken_chart(
    question: Question, bands: OutcomeBands, counts_by_terms_taken: list[int], unfinished_count: int
) -> ChartSpec:
    """Return a histogram of the terms that students took, coloured by outcome class.

    `counts_by_terms_taken[i]` counts the students who took `i + 1` terms, and `unfinished_count` gives a final bar
    beyond the horizon. For `Topic.CONTINUES`, the chart shows the last term enrolled instead, in a single colour.
    """
    if question.topic == Topic.CONTINUES:
        values = [{"term": str(term), "students": count} for term, count in enumerate(counts_by_terms_taken, 1)]
        values[-1]["term"] = f"{len(counts_by_terms_taken)}+"
        return _build_chart_spec(
            values,
            "bar",
            220,
            x=_build_term_encoding(_("Last term enrolled (graduates at the end)")),
            y=_build_student_count_encoding(),
        )
    class_labels = [str(OUTCOME_CLASS_LABELS[name]) for name in question.topic.class_names]
    values = [
        {"term": str(term), "students": count, "kind": class_labels[1 + (term <= bands.on_time)]}
        for term, count in enumerate(counts_by_terms_taken, 1)
    ]
    values.append({"term": f">{bands.horizon}", "students": unfinished_count, "kind": class_labels[0]})
    # The page lists the class shares with their colours above the chart, so it needs no legend.
    colour_encoding = _build_colour_encoding(class_labels, get_class_colours(class_labels)) | {"legend": None}
    return _build_chart_spec(
        values,
        "bar",
        220,
        x=_build_term_encoding(_("Terms taken")),
        y=_build_student_count_encoding(),
        color=colour_encoding,
    )


def build_cohort_curve_chart(curve: CohortCurve, term_count: int) -> ChartSpec:
    """Return a stacked bar chart of the share of students in each enrolment state, by term since entry.

    The axis spans `term_count` terms, so that the curve of a recent cohort visibly ends early.
    """
    states = [
        state for state in _STATE_STACK_ORDER if state != STATE_OTHER_PROGRAMME or curve.state_counts[:, state].any()
    ]
    values = [
        {
            "term": term,
            "kind": str(ENROLMENT_STATE_LABELS[state]),
            "share": round(float(shares[state]), 2),
            "order": stack_index,
        }
        for term, shares in enumerate(curve.state_shares, 1)
        for stack_index, state in enumerate(states)
    ]
    share_encoding = {"field": "share", "type": "quantitative", "title": _("Share of the students")}
    return _build_chart_spec(
        values,
        "bar",
        220,
        x=_build_term_encoding(_("Terms since entry")) | {"scale": {"domain": list(range(1, term_count + 1))}},
        y=share_encoding | {"stack": "normalize", "axis": {"format": ".0%"}},
        color=_build_colour_encoding(
            [str(ENROLMENT_STATE_LABELS[state]) for state in states], [CLASS_PALETTE[state] for state in states]
        ),
        order={"field": "order"},
        tooltip=[{"field": "kind", "title": _("State")}, share_encoding | {"format": ".0%"}],
    )


def build_cohort_heatmap(curves_by_cohort: dict[str, CohortCurve], state: int) -> ChartSpec:
    """Return a heatmap of the share of students in `state` (a `STATE_*` constant), by cohort and term."""
    values = [
        {"cohort": cohort, "term": term, "share": round(float(share), 2)}
        for cohort, curve in curves_by_cohort.items()
        for term, share in enumerate(curve.state_shares[:, state], 1)
    ]
    share_encoding = {"field": "share", "type": "quantitative", "title": str(ENROLMENT_STATE_LABELS[state])}
    cohort_encoding = {"field": "cohort", "type": "ordinal", "title": _("Cohort"), "sort": None}
    scale = {"range": ["#f5f7fa", CLASS_PALETTE[state]], "domainMin": 0, "interpolate": "rgb"}
    return _build_chart_spec(
        values,
        "rect",
        min(17 * len(curves_by_cohort), 520),
        x=_build_term_encoding(_("Terms since entry")),
        y=cohort_encoding | {"axis": {"labelOverlap": True}},
        color=share_encoding | {"scale": scale, "legend": {"format": ".0%"}},
        tooltip=[
            {"field": "cohort", "title": _("Cohort")},
            {"field": "term", "title": _("Term")},
            share_encoding | {"format": ".0%"},
        ],
    )
