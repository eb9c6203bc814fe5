"""Views that list, add and remove preparation steps."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from engine.tables import is_learned_step
from retention.core.labels import LabelFormatter
from retention.datasets.forms.steps import STEP_FORM_CLASSES
from retention.datasets.models import Dataset
from retention.datasets.presenters import (
    build_count_bar_chart,
    build_profile_bars,
    build_step_effect_charts,
    describe_preparation_step,
)
from retention.datasets.services import (
    add_preparation_step,
    remove_preparation_step,
)
from retention.programmes.access import get_authorized_object
from retention.programmes.models import MemberRole


def list_steps(request: HttpRequest, pk: UUID) -> HttpResponse:
    dataset = get_authorized_object(request, Dataset, pk, MemberRole.ANALYST)
    labels = LabelFormatter(dataset.labels)
    step_rows: list[dict[str, Any]] = [
        {"description": describe_preparation_step(step, labels), "is_learned": is_learned_step(step)}
        for step in dataset.steps
    ]
    effects = dataset.description.preparation.step_effects if dataset.is_ready else []
    for step_row, effect in zip(step_rows, effects, strict=False):
        step_row |= {"effect": effect, "charts": build_step_effect_charts(effect, labels)}
    available_steps = [(name, form_class.title, form_class.purpose) for name, form_class in STEP_FORM_CLASSES.items()]
    context = {"dataset": dataset, "steps": step_rows, "available_steps": available_steps}
    return render(request, "datasets/steps.html", context)


def handle_step_form(request: HttpRequest, pk: UUID, step_name: str) -> HttpResponse:
    """Show and process the form of `STEP_FORM_CLASSES[step_name]` for the column in `?column=`.

    If the step needs a column and none is selected, only the column selector is shown.
    """
    dataset = get_authorized_object(request, Dataset, pk, MemberRole.ANALYST)
    if step_name not in STEP_FORM_CLASSES:
        raise Http404
    if not dataset.is_ready:
        return redirect("datasets:steps", pk)
    form_class, labels = STEP_FORM_CLASSES[step_name], LabelFormatter(dataset.labels)
    profiles = [profile for profile in dataset.profiles if profile.kind in form_class.supported_kinds]
    profile = next((profile for profile in profiles if profile.name == request.GET.get("column")), None)
    form = None
    if profile or not form_class.supported_kinds:
        form = form_class(request.POST if request.method == "POST" else None, request.FILES or None, dataset, profile)
        if form.is_valid():
            add_preparation_step(dataset, request.user, form.step)
            return redirect("datasets:steps", pk)
    column_choices = []
    for candidate in profiles:
        missing_count = candidate.missing_count if step_name == "missing" else 0
        column_choices.append((candidate.name, labels.format_column(candidate.name), missing_count))
    context = {
        "dataset": dataset,
        "title": form_class.title,
        "purpose": form_class.purpose,
        "needs_column": bool(form_class.supported_kinds),
        "column_choices": column_choices,
        "form": form,
        "chart": profile and build_count_bar_chart(build_profile_bars(profile, dataset.row_count, labels), _("Rows")),
    }
    return render(request, "datasets/add_step.html", context)


@require_POST
def handle_step_removal(request: HttpRequest, pk: UUID, step_index: int, step_count: int) -> HttpResponse:
    """Remove the step at `step_index`. `step_count` is the number of steps that the page displayed."""
    dataset = get_authorized_object(request, Dataset, pk, MemberRole.ANALYST)
    remove_preparation_step(dataset, request.user, step_index, step_count)
    return redirect("datasets:steps", pk)
