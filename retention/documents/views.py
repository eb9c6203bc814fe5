from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from retention.documents.models import DownloadKind
from retention.documents.selectors import get_authorized_download
from retention.storage.files import build_file_response


def show_pdf(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show the progress of the PDF's job, or the download link when the file is ready."""
    pdf = get_authorized_download(request, pk, DownloadKind.PDF)
    return render(request, "documents/detail.html", {"pdf": pdf, "job": pdf.job})


def download_pdf(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    """Serve the PDF, or redirect to its page if the file is not ready."""
    pdf = get_authorized_download(request, pk, DownloadKind.PDF)
    return build_file_response(pdf.file) if pdf.file else redirect(pdf)
