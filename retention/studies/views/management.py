"""The views that list, start, edit, rerun and delete studies."""

from collections.abc import Sequence
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from engine.messages import InputError, build_message
from engine.studies import Settings, is_excluded_as_leak, propose_outcome_column
from engine.tables import ExcludedColumn
from retention.core.http import HtmxRequest
from retention.core.labels import LabelFormatter
from retention.core.messages import format_message
from retention.datasets.models import Dataset
from retention.jobs.models import ACTIVE_JOB_STATES
from retention.programmes.access import get_authorized_object
from retention.programmes.models import MemberRole, Programme
from retention.studies.context import StudyContext
from retention.studies.forms.study import AttributeUsage, StudyDetailsForm, StudyForm, StudyRerunForm
from retention.studies.messages import format_estimated_duration
from retention.studies.models import Study
from retention.studies.presenters.charts import build_study_scores_chart
from retention.studies.presenters.sentences import format_quoted_list
from retention.studies.selectors import find_changed_columns, load_study_context
from retention.studies.services import (
    delete_study,
    rerun_study,
    start_study,
    start_study_without_sensitive_columns,
    update_study_details,
)
from retention.studies.views.decorators import get_authorized_study, require_finished_study


def list_studies(request: HtmxRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.VIEWER)
    active_jobs = list(programme.jobs.filter(state__in=ACTIVE_JOB_STATES).order_by("created_at"))
    jobs_fingerprint = f"{len(active_jobs)}-{active_jobs[-1].pk}" if active_jobs else ""
    if request.htmx:
        # The page polls with the fingerprint that it was rendered with, and reloads if a job has started or ended.
        is_unchanged = request.GET.get("working") == jobs_fingerprint
        return HttpResponse(status=204) if is_unchanged else HttpResponseClientRefresh()
    study_queryset = programme.studies.select_related("job", "dataset").order_by("-created_at")
    studies = list(study_queryset.defer("recipe", "findings", "dataset__recipe"))
    finished_studies = [study for study in studies if study.is_finished]
    datasets = list(programme.datasets.defer("recipe").order_by("-created_at"))
    context = {
        "studies": studies,
        "ready_datasets": [dataset for dataset in datasets if dataset.is_ready],
        "has_data": bool(datasets) or programme.exports.exists(),
        "superseded_dataset_ids": {dataset.previous_version_id for dataset in datasets},
        "active_jobs": active_jobs,
        "jobs_fingerprint": jobs_fingerprint,
        "auc_chart": finished_studies and build_study_scores_chart(finished_studies, "weighted_auc"),
        "accuracy_chart": finished_studies and build_study_scores_chart(finished_studies, "accuracy"),
    }
    return render(request, "studies/list.html", context)


def configure_new_study(request: HtmxRequest, pk: UUID) -> HttpResponse:
    dataset = get_authorized_object(request, Dataset.objects.select_related("programme"), pk, MemberRole.ANALYST)
    if not dataset.is_ready:
        return _redirect_to_unready_dataset(request, dataset)
    derived_outcome = dataset.origin.outcome_column if dataset.origin else None
    outcome = derived_outcome or propose_outcome_column(dataset.profiles, dataset.row_count) or ""
    return _handle_study_form(request, dataset, Settings(outcome))


def configure_study_copy(request: HtmxRequest, pk: UUID) -> HttpResponse:
    """Show the study form with an existing study's settings. `?dataset=` selects another dataset of the programme."""
    study = get_authorized_study(request, pk, MemberRole.ANALYST)
    dataset_form = StudyRerunForm(request.GET, study)
    dataset = dataset_form.cleaned_data["dataset"] if dataset_form.is_valid() else study.dataset
    if not dataset.is_ready:
        return _redirect_to_unready_dataset(request, dataset)
    excluded_columns = load_study_context(study).result.excluded_columns if study.is_finished else []
    suspected_leaks = [exclusion for exclusion in excluded_columns if is_excluded_as_leak(exclusion)]
    return _handle_study_form(request, dataset, study.settings, suspected_leaks, study)


def _handle_study_form(
    request: HtmxRequest,
    dataset: Dataset,
    initial_settings: Settings,
    suspected_leaks: Sequence[ExcludedColumn] = (),
    original_study: Study | None = None,
) -> HttpResponse:
    """Render the study form or start the study. An htmx request receives only the search's time estimate."""
    form = StudyForm(request.POST or None, dataset, initial_settings, suspected_leaks)
    if request.htmx:
        estimate_context = {"form": form, "is_update": True, **_build_estimate_context(form)}
        return render(request, "studies/form.html#estimate", estimate_context)
    if form.is_valid():
        try:
            return redirect(_start_study_from_form(request, form))
        except InputError as error:
            form.add_error(None, format_message(error.message))
    context = {
        "form": form,
        "dataset": dataset,
        "original_study": original_study,
        "usage_choices": AttributeUsage.choices,
    }
    return render(request, "studies/form.html", context | _build_estimate_context(form))


def _start_study_from_form(request: HtmxRequest, form: StudyForm) -> Study:
    has_search = "search" in request.POST
    if has_search:
        # Raises InputError if the search would take too long.
        form.estimate_search_seconds()
    return start_study(form.dataset, request.user, form.build_settings(has_search), name=form.cleaned_data["name"])


def _build_estimate_context(form: StudyForm) -> dict[str, str]:
    # Populate `cleaned_data`. Invalid fields fall back to their initial values.
    form.is_valid()
    try:
        duration = format_estimated_duration(form.estimate_search_seconds())
    except InputError as error:
        return {"estimate_error": format_message(error.message)}
    return {"estimate": _("Estimated time: %(time)s.") % {"time": duration}}


def _redirect_to_unready_dataset(request: HtmxRequest, dataset: Dataset) -> HttpResponse:
    messages.info(request, format_message(build_message("studies.dataset_not_ready")))
    return redirect(dataset)


def edit_study(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = get_authorized_study(request, pk, MemberRole.ANALYST)
    form = StudyDetailsForm(request.POST or None, study)
    if form.is_valid():
        update_study_details(study, form.get_changes())
        messages.success(request, _("The changes were saved."))
        return redirect(study)
    rerun_form = StudyRerunForm(None, study)
    has_newer_dataset = rerun_form["dataset"].initial != study.dataset_id
    context = {"study": study, "form": form, "rerun_form": rerun_form, "has_newer_dataset": has_newer_dataset}
    return render(request, "studies/edit.html", context)


@require_POST
@require_finished_study(MemberRole.ANALYST)
def handle_study_rerun(request: HttpRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    """Rerun `study` on the submitted dataset, or redirect to the study form if the columns differ."""
    form = StudyRerunForm(request.POST, study)
    if not form.is_valid():
        messages.error(request, format_message(build_message("studies.dataset_not_ready")))
        return redirect("studies:edit", study.pk)
    dataset = form.cleaned_data["dataset"]
    if changed_columns := find_changed_columns(study, dataset):
        labels = LabelFormatter([*study_context.recipe.labels, *dataset.labels])
        text = _("The two datasets differ in their columns (%(columns)s). Check the choices, and start the study.")
        column_list = format_quoted_list([labels.format_column(name) for name in changed_columns])
        messages.info(request, text % {"columns": column_list})
        return redirect(reverse("studies:copy", args=[study.pk], query={"dataset": dataset.pk}))
    return redirect(rerun_study(study, dataset, request.user))


@require_POST
@require_finished_study(MemberRole.ANALYST)
def handle_rebuild_without_sensitive_columns(
    request: HttpRequest, study: Study, study_context: StudyContext
) -> HttpResponse:
    try:
        return redirect(start_study_without_sensitive_columns(study, request.user))
    except InputError as error:
        messages.error(request, format_message(error.message))
        return redirect("studies:edit", study.pk)


def confirm_study_deletion(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = get_authorized_study(request, pk, MemberRole.ANALYST)
    if request.method == "POST":
        delete_study(study)
        messages.success(request, _("The study was deleted."))
        return redirect("studies:list", study.programme_id)
    return render(request, "studies/delete.html", {"study": study})
