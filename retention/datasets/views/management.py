"""Views that list, upload, rename, delete and download datasets."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from retention.core.navigation import get_link_url
from retention.datasets.forms.uploads import (
    DatasetNameForm,
    DatasetUploadForm,
)
from retention.datasets.models import Dataset
from retention.datasets.presenters import (
    render_dataset_file,
)
from retention.datasets.selectors import can_download_synchronously, get_download_dataset
from retention.datasets.services import (
    create_dataset,
    delete_dataset,
    start_dataset_download,
    update_dataset_name,
)
from retention.documents.models import DownloadKind
from retention.documents.selectors import get_authorized_download
from retention.programmes.access import get_authorized_object, log_access
from retention.programmes.forms import DeletionConfirmationForm
from retention.programmes.models import AccessAction, MemberRole, Programme
from retention.storage.files import build_attachment_response, build_file_response

DATASETS_PER_PAGE = 50


def list_datasets(request: HttpRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.ANALYST)
    datasets = programme.datasets.select_related("job").defer("recipe")
    datasets = datasets.annotate(next_version_count=Count("next_versions"))
    page = Paginator(datasets.order_by("-created_at"), DATASETS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "datasets/list.html", {"page": page})


def upload_dataset(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _handle_upload_form(request, get_authorized_object(request, Programme, pk, MemberRole.ANALYST), None)


def upload_dataset_version(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Upload a new version of a dataset. For a derived dataset, redirect to the upload of exports."""
    previous_version = get_authorized_object(request, Dataset, pk, MemberRole.ANALYST)
    if previous_version.origin:
        return redirect(get_link_url("exports_upload", previous_version.programme_id))
    return _handle_upload_form(request, previous_version.programme, previous_version)


def _handle_upload_form(request: HttpRequest, programme: Programme, previous_version: Dataset | None) -> HttpResponse:
    form = DatasetUploadForm(
        request.POST or None, request.FILES or None, initial={"name": previous_version and previous_version.name}
    )
    if not form.is_valid():
        return render(request, "datasets/upload.html", {"form": form, "previous_version": previous_version})
    dataset = create_dataset(
        programme, request.user, form.get_files_by_slot(), form.cleaned_data["name"], previous_version
    )
    log_access(request, AccessAction.UPLOADED, str(dataset))
    return redirect(dataset)


@require_POST
def rename_dataset(request: HttpRequest, pk: UUID) -> HttpResponse:
    dataset = get_authorized_object(request, Dataset, pk, MemberRole.ANALYST)
    if (form := DatasetNameForm(request.POST)).is_valid():
        update_dataset_name(dataset, form.cleaned_data["name"])
        messages.success(request, _("The dataset was renamed."))
    return redirect("datasets:delete", pk)


def confirm_dataset_deletion(request: HttpRequest, pk: UUID) -> HttpResponse:
    dataset = get_authorized_object(request, Dataset, pk, MemberRole.ANALYST)
    form = DeletionConfirmationForm(request.POST or None)
    if form.is_valid():
        log_access(request, AccessAction.DELETED, str(dataset))
        delete_dataset(dataset)
        messages.success(request, _("The dataset was deleted, with its files and studies."))
        return redirect("datasets:list", dataset.programme_id)
    context: dict[str, Any] = {
        "dataset": dataset,
        "form": form,
        "name_form": DatasetNameForm(initial={"name": dataset.name or str(dataset)}),
        "file_names": list(dataset.uploads.values_list("file__name", flat=True)),
    }
    return render(request, "datasets/delete.html", context)


def download_dataset(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Send the prepared table as xlsx or, with `?as=tsv`, as TSV. A large table is written by a job."""
    dataset = get_authorized_object(request, Dataset, pk, MemberRole.ANALYST)
    extension = "tsv" if request.GET.get("as") == "tsv" else "xlsx"
    if not dataset.is_ready:
        return redirect(dataset)
    if not can_download_synchronously(dataset, extension):
        return redirect(start_dataset_download(dataset, request.user, extension))
    log_access(request, AccessAction.DOWNLOADED, str(dataset))
    return build_attachment_response(render_dataset_file(dataset, extension), f"{dataset}.{extension}")


def show_dataset_download(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show the progress of a background download, or the link to its file."""
    download = get_authorized_download(request, pk, DownloadKind.DATASET)
    return render(request, "datasets/download.html", {"download": download, "dataset": get_download_dataset(download)})


def send_dataset_download(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    download = get_authorized_download(request, pk, DownloadKind.DATASET)
    if download.file is None:
        raise Http404
    log_access(request, AccessAction.DOWNLOADED, str(get_download_dataset(download)))
    return build_file_response(download.file)
