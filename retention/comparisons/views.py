"""Views for the comparison of methods on a study, on the adviser, and across a programme's studies."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from engine.comparison import REFERENCE_METHOD_KEY, ComparisonOptions, ComparisonResult
from retention.advising.models import Adviser
from retention.advising.selectors import find_trained_adviser
from retention.advising.views import require_trained_adviser
from retention.comparisons.forms import ComparisonForm
from retention.comparisons.messages import get_method_name_and_description
from retention.comparisons.presenters.charts import build_metric_charts, build_training_windows_chart
from retention.comparisons.presenters.networks import (
    MAX_NETWORK_NODE_COUNT,
    OUTCOME_NODE_ID,
    build_node_labels,
    build_node_probability_table,
    render_network_svg,
)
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
    get_ranking_badge,
)
from retention.comparisons.selectors import (
    ComparisonSubject,
    build_adviser_subject,
    build_study_subject,
    find_active_comparison_job,
    list_uncompared_studies,
    load_comparison_network,
)
from retention.comparisons.services import start_comparison, start_missing_comparisons
from retention.core.http import HtmxRequest
from retention.programmes.access import get_authorized_object, should_suppress_small_groups
from retention.programmes.models import MemberRole, Programme
from retention.studies.context import StudyContext
from retention.studies.models import Study
from retention.studies.views.decorators import require_finished_study


@require_finished_study(MemberRole.VIEWER)
def show_study_comparison(request: HtmxRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    return _render_comparison_page(request, build_study_subject(study, study_context))


@require_POST
@require_finished_study(MemberRole.ANALYST)
def handle_study_comparison_request(request: HtmxRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    return _handle_comparison_form(request, build_study_subject(study, study_context))


@require_finished_study(MemberRole.VIEWER)
def show_study_network(
    request: HtmxRequest, study: Study, study_context: StudyContext, method_key: str
) -> HttpResponse:
    return _render_network_page(request, build_study_subject(study, study_context), method_key)


@require_trained_adviser(MemberRole.VIEWER)
def show_adviser_comparison(request: HtmxRequest, adviser: Adviser) -> HttpResponse:
    return _render_comparison_page(request, build_adviser_subject(adviser))


@require_POST
@require_trained_adviser(MemberRole.ANALYST)
def handle_adviser_comparison_request(request: HtmxRequest, adviser: Adviser) -> HttpResponse:
    return _handle_comparison_form(request, build_adviser_subject(adviser))


def show_adviser_network(request: HtmxRequest, pk: UUID, method_key: str) -> HttpResponse:
    adviser = find_trained_adviser(get_authorized_object(request, Programme, pk, MemberRole.VIEWER))
    if adviser is None:
        raise Http404
    return _render_network_page(request, build_adviser_subject(adviser), method_key)


def show_cross_study_ranking(request: HtmxRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.VIEWER)
    context = {
        "ranking": build_cross_study_ranking(programme),
        "job": find_active_comparison_job(programme),
        "uncompared_study_count": list_uncompared_studies(programme).count(),
    }
    return render(request, "comparisons/cross_study_ranking.html", context)


@require_POST
def handle_programme_comparison_request(request: HtmxRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.ANALYST)
    start_missing_comparisons(programme, request.user)
    return redirect("comparisons:programme", pk)


def _handle_comparison_form(request: HtmxRequest, subject: ComparisonSubject) -> HttpResponse:
    form = ComparisonForm(request.POST, ComparisonOptions(), subject.class_labels[0])
    if not form.is_valid():
        return _render_comparison_page(request, subject, form)
    start_comparison(subject.source, request.user, form.build_options())
    return redirect(subject.build_url())


def _render_comparison_page(
    request: HtmxRequest, subject: ComparisonSubject, form: ComparisonForm | None = None
) -> HttpResponse:
    """Render the job status, last result and options form. `form` is a bound form with errors to show."""
    comparison = subject.comparison
    result = comparison.result if comparison else None
    if form is None:
        form = ComparisonForm(None, result.options if result else ComparisonOptions(), subject.class_labels[0])
    context = _build_layout_context(subject) | {
        "comparison": comparison,
        "job": comparison.job if comparison else None,
        "form": form,
        "start_url": subject.build_url("start"),
    }
    if result:
        context |= _build_result_context(result, subject, suppress_small_groups=should_suppress_small_groups(request))
    return render(request, "comparisons/comparison.html", context)


def _build_result_context(
    result: ComparisonResult, subject: ComparisonSubject, suppress_small_groups: bool
) -> dict[str, Any]:
    table = build_ranking_table(result, subject, suppress_small_groups)
    ranking_rows = [
        {
            "cells": cells,
            "description": get_method_name_and_description(entry.trial.key, subject.is_study)[1],
            "badge_class": get_ranking_badge(result, entry)[0],
            "is_reference": entry.trial.key == REFERENCE_METHOD_KEY,
            "network_url": subject.build_url("network", entry.trial.key) if entry.trial.size_unit == "arcs" else "",
        }
        for entry, cells in zip(result.entries, table.rows, strict=True)
    ]
    return {
        "result": result,
        "conclusion": format_comparison_conclusion(result, subject),
        "score_difference_sentence": describe_score_difference(result, subject),
        "notes": build_comparison_notes(result, subject),
        "failures": [(subject.format_method_name(failure.key), failure.reason) for failure in result.failures],
        "ranking_header": table.header,
        "ranking_rows": ranking_rows,
        "metric_charts": build_metric_charts(result, subject),
        "windows_sentence": result.window_comparison and describe_training_windows(result.window_comparison),
        "windows_chart": result.window_comparison and build_training_windows_chart(result.window_comparison),
        "significance_sentences": describe_significance_tests(result),
        "differences_table": build_differences_table(result, subject),
    }


def _render_network_page(request: HtmxRequest, subject: ComparisonSubject, method_key: str) -> HttpResponse:
    """Render the network of `method_key` with the table of `?node=`. An htmx request gets only the table."""
    comparison = subject.comparison
    network = load_comparison_network(comparison.networks, method_key) if comparison and comparison.networks else None
    if not (network and comparison and comparison.result):
        raise Http404
    labels_by_node_id = build_node_labels(network, subject)
    node_id = request.GET.get("node", OUTCOME_NODE_ID)
    if node_id not in labels_by_node_id:
        raise Http404
    suppress_small_groups = should_suppress_small_groups(request)
    # The network counts rows. If a student can have several, the counts cannot guarantee the minimum group size.
    is_suppressed = suppress_small_groups and comparison.result.has_repeated_students
    table = None if is_suppressed else build_node_probability_table(network, node_id, subject, suppress_small_groups)
    if request.htmx:
        return render(request, "comparisons/network.html#node_table", {"table": table})
    method_name, method_description = get_method_name_and_description(method_key)
    context = _build_layout_context(subject) | {
        "table": table,
        "method_name": method_name,
        "method_description": method_description,
        "svg": render_network_svg(network, subject),
        "is_graph_truncated": len(network.connected_nodes) > MAX_NETWORK_NODE_COUNT,
        "labels_by_node_id": labels_by_node_id,
        "selected_node_id": node_id,
        "back_url": subject.build_url(),
    }
    return render(request, "comparisons/network.html", context)


def _build_layout_context(subject: ComparisonSubject) -> dict[str, Any]:
    """Return the base template of `subject`, and the variable that this template requires."""
    if subject.is_study:
        return {"base_template": "studies/base.html", "study": subject.source}
    return {"base_template": "advising/base.html", "adviser": subject.source}
