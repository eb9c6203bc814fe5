"""Background downloads: files that a job writes, because writing them in a request would block other pages."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone, translation

from engine.messages import Message
from retention.core.models import UUIDModel
from retention.documents.blocks import PdfDocument
from retention.documents.models import Download, DownloadKind
from retention.documents.rendering import render_pdf
from retention.jobs.context import JobContext
from retention.jobs.registry import Task
from retention.jobs.services import start_job
from retention.programmes.models import Programme
from retention.storage.files import delete_unreferenced_files, save_file_bytes

# A dataset's download does not expire: it is reused until the dataset changes.
EXPIRY_PERIODS = {DownloadKind.PDF: timedelta(days=7), DownloadKind.STUDENT_LIST: timedelta(days=1)}
MAX_PDF_NAME_LENGTH = 150


@transaction.atomic
def start_download(
    programme: Programme,
    user: Any,
    *,
    kind: DownloadKind,
    owner: UUIDModel,
    title: Message,
    task: Task,
    arguments: dict[str, Any],
    url_name: str,
    extension: str,
    name: str = "",
    language: str = "",
    back_url: str = "",
) -> Download:
    """Queue `task`, which gets `arguments` and the download's id under the key "pk", and calls `write_download`.

    `url_name` names the download's page, which takes that id. `language` defaults to the active language.
    """
    _delete_expired_downloads(programme)
    language = language or translation.get_language() or settings.LANGUAGE_CODE
    download = Download(
        programme=programme, kind=kind, name=name, extension=extension, language=language, back_url=back_url
    )
    download.job = start_job(
        programme,
        user,
        title=title,
        owner=owner,
        task=task,
        arguments={"pk": str(download.pk), **arguments},
        result_url=reverse(url_name, args=[download.pk]),
    )
    download.save()
    return download


def write_download(job_context: JobContext, download_id: str, build_content: Callable[[Download], bytes]) -> None:
    """Call `build_content` in the download's language, and save its result as the download's file."""
    download = Download.objects.select_related("programme", "job").get(pk=download_id)
    with translation.override(download.language):
        content = build_content(download)
    with job_context.finish_atomically():
        download.file = save_file_bytes(download.programme, download.filename, content)
        download.save(update_fields=["name", "file"])


def start_pdf(
    programme: Programme,
    user: Any,
    *,
    owner: UUIDModel,
    title: Message,
    task: Task,
    arguments: dict[str, Any],
    filename: str,
    language: str = "",
    back_url: str = "",
) -> Download:
    """Start a PDF download. `task` calls `write_pdf`; see `start_download` for its arguments."""
    return start_download(
        programme,
        user,
        kind=DownloadKind.PDF,
        owner=owner,
        title=title,
        task=task,
        arguments=arguments,
        url_name="documents:detail",
        extension="pdf",
        name=filename.removesuffix(".pdf")[:MAX_PDF_NAME_LENGTH],
        language=language,
        back_url=back_url or programme.get_absolute_url(),
    )


def write_pdf(job_context: JobContext, download_id: str, build_document: Callable[[], PdfDocument]) -> None:
    """Call `build_document` in the download's language, and save the rendered PDF as the download's file."""

    def render_content(download: Download) -> bytes:
        document = build_document()
        job_context.report_progress(0.3)
        return render_pdf(document)

    write_download(job_context, download_id, render_content)


def _delete_expired_downloads(programme: Programme) -> None:
    deleted_count = 0
    for kind, period in EXPIRY_PERIODS.items():
        deleted_count += programme.downloads.filter(kind=kind, created_at__lt=timezone.now() - period).delete()[0]
    if deleted_count:
        delete_unreferenced_files(programme)
