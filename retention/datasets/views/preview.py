"""Views that preview a dataset and change how its files are read and joined."""

from collections import Counter
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from retention.core.http import add_form_error_messages
from retention.datasets.forms.uploads import (
    ColumnKindsForm,
    ColumnSearchForm,
    JoinOptionsForm,
    ReadOptionsForm,
    SlotUploadForm,
)
from retention.datasets.messages import COLUMN_KIND_LABELS
from retention.datasets.models import Dataset, Upload, UploadSlot
from retention.datasets.presenters import (
    build_column_previews,
    filter_column_previews,
)
from retention.datasets.services import (
    delete_dataset_upload,
    save_dataset_upload,
    update_column_kinds,
    update_join_options,
    update_read_options,
    update_spelling_merge,
)
from retention.programmes.access import get_authorized_object, log_access
from retention.programmes.models import AccessAction, MemberRole

COLUMNS_PER_PAGE = 50

# A derived dataset has no uploads, so the views that change uploads return 404 for it.
_UPLOADED_DATASETS = Dataset.objects.filter(origin__isnull=True)


def show_dataset(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show the preview of a dataset, or only the progress of its build job while that is active."""
    dataset = get_authorized_object(request, Dataset, pk, MemberRole.ANALYST)
    context: dict[str, Any] = {"dataset": dataset}
    if not (dataset.job and dataset.job.is_active):
        log_access(request, AccessAction.VIEWED, str(dataset))
        context |= _build_uploads_context(dataset)
        if dataset.is_ready:
            context |= _build_columns_context(request, dataset, context["table_uploads"])
    return render(request, "datasets/detail.html", context)


def _build_uploads_context(dataset: Dataset) -> dict[str, Any]:
    uploads = list(dataset.uploads.select_related("file"))
    table_uploads = [upload for upload in uploads if upload.slot != UploadSlot.CODEBOOK]
    upload_rows = []
    for upload in uploads:
        replacement_form = SlotUploadForm(initial={"slot": upload.slot}, auto_id=f"%s_{upload.slot}")
        upload_rows.append((upload, ReadOptionsForm(upload), replacement_form))
    can_add_codebook = bool(table_uploads) and uploads == table_uploads
    return {
        "source": dataset.description.source,
        "upload_rows": upload_rows,
        "table_uploads": table_uploads,
        "join_form": JoinOptionsForm(None, dataset, table_uploads) if len(table_uploads) > 1 else None,
        "codebook_form": SlotUploadForm(initial={"slot": UploadSlot.CODEBOOK}) if can_add_codebook else None,
    }


def _build_columns_context(request: HttpRequest, dataset: Dataset, table_uploads: list[Upload]) -> dict[str, Any]:
    previews, search_form = build_column_previews(dataset, table_uploads), ColumnSearchForm(request.GET)
    matches = filter_column_previews(previews, *search_form.get_search_filters())
    page = Paginator(matches, COLUMNS_PER_PAGE).get_page(request.GET.get("page"))
    counts_by_kind = Counter(preview.profile.kind for preview in previews)
    return {
        "search_form": search_form,
        "page": page,
        "kind_counts": [(kind, label, counts_by_kind[kind]) for kind, label in COLUMN_KIND_LABELS.items()],
        "review_column_count": sum(preview.needs_review for preview in previews),
        "leak_column_names": [preview.name for preview in previews if preview.leak_reason],
        "first_rows": [
            [preview.format_cell(cells[preview.column_index]) for preview in page]
            for cells in dataset.description.source.first_rows
        ],
    }


def _redirect_to_preview(request: HttpRequest, dataset: Dataset, form: Form | None = None) -> HttpResponse:
    """Redirect to the preview with the current query string, adding the errors of `form` as messages."""
    if form is not None:
        add_form_error_messages(request, form)
    query = request.GET.urlencode()
    return redirect(dataset.get_absolute_url() + (f"?{query}" if query else ""))


@require_POST
def handle_read_options_change(request: HttpRequest, pk: UUID) -> HttpResponse:
    upload = get_authorized_object(request, Upload, pk, MemberRole.ANALYST)
    if (form := ReadOptionsForm(upload, request.POST)).is_valid():
        update_read_options(upload, request.user, form.to_read_options())
    return _redirect_to_preview(request, upload.dataset, form)


@require_POST
def handle_column_kinds_change(request: HttpRequest, pk: UUID) -> HttpResponse:
    dataset = get_authorized_object(request, _UPLOADED_DATASETS, pk, MemberRole.ANALYST)
    if (form := ColumnKindsForm(request.POST)).is_valid():
        column_names = request.POST.getlist("column")
        if form.cleaned_data["every"]:
            previews = build_column_previews(dataset, dataset.table_uploads)
            matches = filter_column_previews(previews, *form.get_search_filters())
            column_names = [preview.profile.name for preview in matches]
        if column_names:
            update_column_kinds(dataset, request.user, column_names, form.cleaned_data["kind"])
        else:
            messages.warning(request, _("Tick the columns to change first."))
    return _redirect_to_preview(request, dataset, form)


@require_POST
def handle_spelling_merge_change(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Merge the spellings of the column named in the `merge` field, or unmerge the one named in `part`."""
    dataset = get_authorized_object(request, _UPLOADED_DATASETS, pk, MemberRole.ANALYST)
    should_merge = "merge" in request.POST
    column_name = request.POST.get("merge" if should_merge else "part", "")
    update_spelling_merge(dataset, request.user, column_name, should_merge=should_merge)
    return _redirect_to_preview(request, dataset)


@require_POST
def handle_join_options_change(request: HttpRequest, pk: UUID) -> HttpResponse:
    dataset = get_authorized_object(request, _UPLOADED_DATASETS, pk, MemberRole.ANALYST)
    if (form := JoinOptionsForm(request.POST, dataset, list(dataset.table_uploads))).is_valid():
        update_join_options(dataset, request.user, form.to_join_options())
    return _redirect_to_preview(request, dataset, form)


@require_POST
def handle_slot_upload(request: HttpRequest, pk: UUID) -> HttpResponse:
    dataset = get_authorized_object(request, _UPLOADED_DATASETS, pk, MemberRole.ANALYST)
    if (form := SlotUploadForm(request.POST, request.FILES)).is_valid():
        save_dataset_upload(dataset, request.user, form.cleaned_data["slot"], form.cleaned_data["file"])
        log_access(request, AccessAction.UPLOADED, str(dataset))
    return _redirect_to_preview(request, dataset, form)


@require_POST
def handle_upload_removal(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Remove a dataset's second table or codebook. The first table can only be replaced."""
    upload = get_authorized_object(request, Upload.objects.exclude(slot=UploadSlot.FIRST), pk, MemberRole.ANALYST)
    delete_dataset_upload(upload, request.user)
    return _redirect_to_preview(request, upload.dataset)
