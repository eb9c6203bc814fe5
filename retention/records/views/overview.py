"""The view of a programme's Cohorts page."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from retention.programmes.access import get_authorized_object, should_suppress_small_groups
from retention.programmes.models import MemberRole, Programme
from retention.records.charts import build_cohort_heatmap
from retention.records.messages import (
    ENROLMENT_STATE_LABELS,
)
from retention.records.presenters import CohortOverview
from retention.records.selectors import find_latest_ready_exports


def show_cohort_overview(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show the cohorts of the latest ready exports. An unknown `cohort`, `split` or `state` is ignored."""
    exports = find_latest_ready_exports(get_authorized_object(request, Programme, pk, MemberRole.VIEWER))
    if exports is None:
        return render(request, "records/overview.html")
    overview = CohortOverview(exports, should_suppress_small_groups(request))
    cohort = request.GET.get("cohort", "") if request.GET.get("cohort") in overview.curves_by_cohort else ""
    splits = overview.data_check.cohort_splits
    split = next((split for split in splits if split.column == request.GET.get("split")), None)
    state_choices = [
        (str(state), name)
        for state, name in enumerate(ENROLMENT_STATE_LABELS)
        if overview.overall_curve and overview.overall_curve.state_counts[:, state].any()
    ]
    state = request.GET.get("state", "") if request.GET.get("state") in dict(state_choices) else "0"
    context = {
        "overview": overview,
        "selected_cohort": cohort,
        "selected_split": split,
        "selected_state": state,
        "state_choices": state_choices,
        "state_labels": ENROLMENT_STATE_LABELS,
        "group_charts": overview.build_group_charts(cohort, split),
        "cohort_heatmap": build_cohort_heatmap(overview.curves_by_cohort, int(state)),
    }
    return render(request, "records/overview.html", context)
