"""Views that upload, reread and delete exports, and that provide example data."""

from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from retention.core.http import add_form_error_messages
from retention.core.messages import format_list
from retention.datasets.forms.uploads import ReadOptionsForm
from retention.programmes.access import get_authorized_object, log_access
from retention.programmes.forms import DeletionConfirmationForm
from retention.programmes.models import AccessAction, MemberRole, Programme
from retention.records.export_templates import render_export_template
from retention.records.forms.uploads import ExportUploadForm, NextVersionUploadForm
from retention.records.messages import (
    FILE_KIND_DESCRIPTIONS,
    FILE_KIND_LABELS,
    format_export_version_name,
)
from retention.records.models import ExportFile, Exports
from retention.records.selectors import count_derived_studies, find_latest_ready_exports, has_shared_files
from retention.records.services import (
    add_export_files,
    delete_export_version,
    start_example_programme,
    update_export_read_options,
    upload_export_version,
)
from retention.storage.files import build_attachment_response


def handle_export_upload(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show and process the form that creates a new export version."""
    programme = get_authorized_object(request, Programme, pk, MemberRole.ANALYST)
    previous_version = find_latest_ready_exports(programme)
    form_class = NextVersionUploadForm if previous_version else ExportUploadForm
    form = form_class(request.POST or None, request.FILES or None)
    if form.is_valid():
        files, should_reset = form.cleaned_data["tables"], form.cleaned_data.get("afresh")
        exports = upload_export_version(programme, request.user, files, None if should_reset else previous_version)
        log_access(request, AccessAction.UPLOADED, format_list([name for name, _stream in files]))
        return redirect(exports)
    file_kind_rows = [
        (kind, FILE_KIND_LABELS[kind], description) for kind, description in FILE_KIND_DESCRIPTIONS.items()
    ]
    context = {"form": form, "previous_version": previous_version, "file_kind_rows": file_kind_rows}
    return render(request, "records/upload.html", context)


@require_POST
def handle_export_reread(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Change the read options of one export file."""
    file = get_authorized_object(request, ExportFile, pk, MemberRole.ANALYST)
    form = ReadOptionsForm(file, request.POST)
    if form.is_valid():
        update_export_read_options(file, request.user, form.to_read_options())
    add_form_error_messages(request, form)
    return redirect(file.exports)


@require_POST
def handle_additional_files(request: HttpRequest, pk: UUID) -> HttpResponse:
    exports = get_authorized_object(request, Exports, pk, MemberRole.ANALYST)
    form = ExportUploadForm(request.POST, request.FILES)
    if form.is_valid():
        add_export_files(exports, request.user, form.cleaned_data["tables"])
        log_access(request, AccessAction.UPLOADED, format_list([name for name, _stream in form.cleaned_data["tables"]]))
    add_form_error_messages(request, form)
    return redirect(exports)


def confirm_export_deletion(request: HttpRequest, pk: UUID) -> HttpResponse:
    exports = get_authorized_object(request, Exports, pk, MemberRole.ANALYST)
    form = DeletionConfirmationForm(request.POST or None)
    if form.is_valid():
        delete_export_version(exports)
        log_access(request, AccessAction.DELETED, format_export_version_name(exports.version))
        messages.success(request, _("The exports were deleted, with all that was made from them."))
        return redirect("datasets:list", exports.programme_id)
    context = {
        "exports": exports,
        "form": form,
        "file_names": list(exports.files.values_list("file__name", flat=True)),
        "has_shared_files": has_shared_files(exports),
        "study_count": count_derived_studies(exports),
    }
    return render(request, "records/delete.html", context)


def download_export_template(request: HttpRequest, kind: str) -> HttpResponse:
    if kind not in FILE_KIND_DESCRIPTIONS:
        raise Http404
    return build_attachment_response(render_export_template(kind), f"{FILE_KIND_LABELS[kind]}.xlsx")


@require_POST
def handle_example_request(request: HttpRequest) -> HttpResponse:
    """Create the simulated programme and redirect to the job that loads it."""
    return redirect(start_example_programme(request.user))
