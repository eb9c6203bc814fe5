"""The views of a study's tree: the explorer, its downloads, the rules and the classification of one student."""

from collections.abc import Mapping
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from engine.scoring import ClassifiedStudents
from retention.core.http import HtmxRequest
from retention.programmes.access import should_suppress_small_groups
from retention.programmes.models import MemberRole
from retention.storage.files import build_attachment_response
from retention.studies.classification import build_student_prediction, classify_students
from retention.studies.context import StudyContext
from retention.studies.forms.explorer import StudentForm, parse_explorer_query
from retention.studies.models import Study
from retention.studies.presenters.explorer import ExplorerState, TreeExpansion, convert_svg_to_png
from retention.studies.presenters.tree_graph import RenderOptions, render_tree_svg
from retention.studies.presenters.tree_text import (
    TreeFormatter,
    build_leaf_rule,
    build_tree_page_context,
    build_visible_tree_formatter,
    format_student_count,
    rank_leaves,
)
from retention.studies.selectors import get_visible_tree
from retention.studies.views.decorators import require_finished_study

RULES_PER_PAGE = 50
# The number of nodes off a student's main path that are expanded in the picture.
_MAX_SIDE_PATHS = 8


@require_finished_study(MemberRole.VIEWER)
def show_tree(request: HtmxRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    context = {
        "study": study,
        "explorer_state": _build_explorer_state(request, study_context),
        **build_tree_page_context(study_context, should_suppress_small_groups(request)),
    }
    return render(request, "studies/explorer/tree.html", context)


@require_finished_study(MemberRole.VIEWER)
def navigate_tree(request: HtmxRequest, study: Study, study_context: StudyContext) -> JsonResponse:
    """Return the SVG, HTML fragments and client state for the query string, as JSON for explorer.js."""
    explorer_state = _build_explorer_state(request, study_context)
    context = {"study": study, "explorer_state": explorer_state}
    templates = {"crumbs": "studies/explorer/tree.html#crumbs", "panel": "studies/explorer/panel.html"}
    fragments = {name: render_to_string(template, context, request) for name, template in templates.items()}
    return JsonResponse({"svg": explorer_state.svg, **fragments, **explorer_state.to_client_state()})


@require_finished_study(MemberRole.VIEWER)
def download_tree(request: HtmxRequest, study: Study, study_context: StudyContext, extension: str) -> HttpResponse:
    """Return the visible nodes as an SVG or PNG attachment. `?whole` requests the full tree, as SVG only."""
    if extension not in ("svg", "png"):
        raise Http404
    title_parts = [study_context.name, study_context.programme_name]
    if study_context.is_simulated:
        title_parts.append(_("Simulated data"))
    is_full_tree = extension == "svg" and "whole" in request.GET
    svg = _build_explorer_state(request, study_context).render_standalone_svg(" · ".join(title_parts), is_full_tree)
    content = convert_svg_to_png(svg) if extension == "png" else svg.encode()
    return build_attachment_response(content, f"{study}.{extension}")


def _build_explorer_state(request: HtmxRequest, study_context: StudyContext) -> ExplorerState:
    return ExplorerState.from_query(
        study_context, should_suppress_small_groups(request), parse_explorer_query(request.GET)
    )


@require_finished_study(MemberRole.VIEWER)
def list_rules(request: HtmxRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    """List one rule per leaf. `?sort=` is "risk", "size" or a class index, and `?rising` sorts in ascending order."""
    suppress_small_groups = should_suppress_small_groups(request)
    formatter = build_visible_tree_formatter(study_context, suppress_small_groups)
    original_nodes = get_visible_tree(study_context, suppress_small_groups).original_nodes
    sort_keys = ["size", *map(str, range(len(formatter.class_names)))]
    sort_key = request.GET["sort"] if request.GET.get("sort") in sort_keys else "risk"
    is_ascending = "rising" in request.GET
    paginator = Paginator(rank_leaves(formatter.tree, sort_key, is_ascending), RULES_PER_PAGE)
    leaf_page = paginator.get_page(request.GET.get("page"))
    context = {
        "study": study,
        "page": leaf_page,
        "rules": [(int(original_nodes[node]), build_leaf_rule(formatter, node)) for node in leaf_page],
        "sort_key": sort_key,
        "is_ascending": is_ascending,
        **build_tree_page_context(study_context, suppress_small_groups),
    }
    return render(request, "studies/explorer/rules.html", context)


@require_finished_study(MemberRole.VIEWER)
def show_classification_form(request: HtmxRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    return render_classification_page(request, study, study_context)


def render_classification_page(
    request: HtmxRequest,
    study: Study,
    study_context: StudyContext,
    record: Mapping[str, Any] | None = None,
    student_name: str = "",
) -> HttpResponse:
    """Render the student form and its prediction, filled in from `record` if it is given.

    The values are submitted by POST, so that they appear in no URL or log. An htmx POST receives only the prediction.
    """
    suppress_small_groups = should_suppress_small_groups(request)
    form = StudentForm(study_context, suppress_small_groups, request.POST)
    if record is not None:
        form.bind_record(record)
    context: dict[str, Any] = {
        "study": study,
        "form": form,
        "student_name": student_name,
        **build_tree_page_context(study_context, suppress_small_groups),
    }
    if form.is_valid():
        context |= _build_prediction_context(study_context, form, suppress_small_groups)
    is_update = request.method == "POST" and request.htmx
    template = "studies/explorer/prediction_update.html" if is_update else "studies/explorer/classify.html"
    return render(request, template, context)


def _build_prediction_context(
    study_context: StudyContext, form: StudentForm, suppress_small_groups: bool
) -> dict[str, Any]:
    classified_students = classify_students(
        study_context, form.to_student_frame(), suppress_small_groups=suppress_small_groups
    )
    formatter = build_visible_tree_formatter(study_context, suppress_small_groups)
    prediction = build_student_prediction(study_context, classified_students, 0)
    tree = formatter.tree
    overall_shares = tree.counts[0] / tree.sizes[0]
    return {
        "prediction": prediction,
        "probability": max(prediction.probabilities),
        "class_rows": list(zip(formatter.class_names, prediction.probabilities, overall_shares, strict=True)),
        "group_size": format_student_count(tree.sizes[prediction.node]),
        "group_node_id": int(get_visible_tree(study_context, suppress_small_groups).original_nodes[prediction.node]),
        "is_weighted": classified_students.assignments.is_ambiguous.any(),
        "end_node": 0 if form.is_blank else prediction.node,
        "svg": _render_student_path(formatter, None if form.is_blank else classified_students, prediction.node),
    }


def _render_student_path(
    formatter: TreeFormatter, classified_students: ClassifiedStudents | None, end_node: int
) -> str:
    """Render the path to `end_node` as SVG, with the highest-weight other paths of a weighted prediction.

    If `classified_students` is None, render the top levels of the tree.
    """
    if classified_students is None:
        return render_tree_svg(formatter, TreeExpansion.build_initial(formatter).visible_nodes)
    tree = formatter.tree
    nodes, weights = tree.route(classified_students.prepared_table).get_row_visits(0)
    path = tree.get_path(end_node)
    nodes_by_weight = nodes[(-weights).argsort(kind="stable")].tolist()
    side_nodes = [node for node in nodes_by_weight if node not in path and not tree.is_leaf(node)]
    expansion = TreeExpansion(tree).select_node(end_node).expand_nodes(side_nodes[:_MAX_SIDE_PATHS])
    options = RenderOptions(highlighted_nodes=set(nodes_by_weight), column_gap=30)
    return render_tree_svg(formatter, expansion.visible_nodes, options)
