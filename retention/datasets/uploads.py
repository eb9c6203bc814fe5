"""Read an `UploadedTable` and change its read options. Shared by datasets, exports and student files."""

from collections.abc import Callable
from typing import Any

from django.db import transaction

from engine.messages import InputError, ProgressCallback, discard_progress
from engine.tables import RawTable, ReadOptions, ReadReport, read_raw_table
from retention.datasets.models import UploadedTable
from retention.jobs.models import Job
from retention.storage.files import read_file_bytes


def read_upload(upload: UploadedTable, progress: ProgressCallback = discard_progress) -> RawTable:
    """Return the cells of `upload` and set its `report`, or set its `error` and raise the `InputError`.

    The row is not saved: a task saves it in the transaction that finishes its job.
    """
    upload.report = upload.error = None
    try:
        cells = read_raw_table(read_file_bytes(upload.file), upload.options, progress)
    except InputError as error:
        upload.error = error.message
        raise
    upload.report = ReadReport(cells.layout, len(cells.frame), cells.notices)
    return cells


@transaction.atomic
def restart_upload_reading(
    upload: UploadedTable, options: ReadOptions, *, owner: Any, restart_job: Callable[[], None]
) -> None:
    """Save `options` and call `restart_job`, which must replace `owner.job`, the job that reads `upload`."""
    lock_job_owner(owner)
    save_read_options(upload, options)
    restart_job()


def save_read_options(upload: UploadedTable, options: ReadOptions) -> None:
    upload.options = options
    type(upload)._default_manager.filter(pk=upload.pk).update(options=options)


def lock_job_owner(owner: Any) -> None:
    """Lock the rows of `owner.job` and `owner` until the transaction ends, and reload `owner`."""
    # Lock the job first: a finishing job takes its locks in this order, so the two cannot deadlock.
    if owner.job_id:
        Job.objects.select_for_update().filter(pk=owner.job_id).first()
    owner.refresh_from_db(from_queryset=type(owner).objects.select_for_update())
