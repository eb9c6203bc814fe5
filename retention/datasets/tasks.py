"""Background tasks that build a dataset and write its download."""

from dataclasses import replace

import pandas as pd

from engine.messages import InputError, Message, ProgressCallback, build_message
from engine.tables import (
    Codebook,
    RawTable,
    build_unused_codebook_notices,
    convert_raw_table,
    find_repeated_students,
    join_student_tables,
    parse_codebook,
)
from retention.datasets.models import Dataset, Description, SourceTableSummary, Upload, UploadSlot
from retention.datasets.presenters import render_dataset_file
from retention.datasets.selectors import get_download_dataset, load_source_table
from retention.datasets.tables import mark_dataset_ready, summarize_prepared_table, summarize_source_table
from retention.datasets.uploads import read_upload
from retention.documents.models import Download
from retention.documents.services import write_download
from retention.jobs.context import JobContext
from retention.jobs.registry import register_task
from retention.storage.files import delete_unreferenced_files, save_frame

# The fraction of the build job's progress that is assigned to reading the files.
_READING_PROGRESS_FRACTION = 0.8
# From this many rows per student, a table is taken to have a row per term or course, not just a few duplicates.
_MIN_LONG_FORMAT_ROWS_PER_STUDENT = 1.5


@register_task("datasets.build", keys=["pk"])
def build_dataset(job_context: JobContext, dataset_id: str) -> None:
    """Rebuild the table and description of a dataset from its uploads and recipe.

    The uploads are read only if no table is stored. A read or join error is stored for the user to correct: it leaves
    the dataset not ready, but does not fail the job.
    """
    dataset = Dataset.objects.get(pk=dataset_id)
    uploads = [] if dataset.table else list(dataset.uploads.select_related("file"))
    if uploads:
        codebook, tables = _read_uploads(job_context, uploads)
        table, source_summary = _combine_tables(dataset, tables, codebook)
    else:
        codebook, table, source_summary = dataset.codebook, load_source_table(dataset), dataset.description.source
    job_context.report_progress(_READING_PROGRESS_FRACTION, build_message("datasets.describing"))
    prepared_summary = (
        None if table is None else summarize_prepared_table(table, source_summary, dataset.steps, dataset.origin)
    )
    with job_context.finish_atomically():
        Upload.objects.bulk_update(uploads, ["report", "error"])
        description_fields = {"source": source_summary, "codebook": codebook}
        Description.objects.update_or_create(dataset=dataset, defaults=description_fields)
        if prepared_summary:
            dataset.table = dataset.table or save_frame(dataset.programme, table)
            mark_dataset_ready(dataset, source_summary, prepared_summary)
        delete_unreferenced_files(dataset.programme)


def _read_uploads(job_context: JobContext, uploads: list[Upload]) -> tuple[Codebook | None, list[pd.DataFrame]]:
    """Return the codebook and the typed tables, and set each upload's `report` or `error` without saving it.

    The list of tables is empty if any upload has an error or an unresolved ambiguity.
    """
    codebook, tables, are_tables_usable = None, [], True
    # The codebook is read first, because converting the tables needs it.
    ordered_uploads = sorted(uploads, key=lambda upload: upload.slot != UploadSlot.CODEBOOK)
    for upload_index, upload in enumerate(ordered_uploads):

        def report_file_progress(
            fraction: float, log_message: Message | None, upload_index: int = upload_index
        ) -> None:
            job_fraction = _READING_PROGRESS_FRACTION * (upload_index + fraction) / len(uploads)
            job_context.report_progress(job_fraction, log_message)

        report_file_progress(0, build_message("datasets.reading_file", name=upload.file.name))
        try:
            cells = _read_upload_cells(upload, report_file_progress)
            if upload.slot == UploadSlot.CODEBOOK:
                codebook = parse_codebook(cells)
            else:
                read_result = convert_raw_table(
                    cells, upload.options, codebook, lambda fraction, _: report_file_progress((1 + fraction) / 2, None)
                )
                upload.report = read_result.report
                tables.append(read_result.frame)
                are_tables_usable &= not read_result.report.ambiguities
        except InputError as error:
            upload.error, are_tables_usable = error.message, False
    return codebook, tables if are_tables_usable else []


def _read_upload_cells(upload: Upload, progress: ProgressCallback) -> RawTable:
    cells = read_upload(upload, lambda fraction, log_message: progress(fraction / 2, log_message))
    progress(0.5, build_message("datasets.file_read", rows=len(cells.frame), columns=cells.frame.shape[1]))
    return cells


def _combine_tables(
    dataset: Dataset, tables: list[pd.DataFrame], codebook: Codebook | None
) -> tuple[pd.DataFrame | None, SourceTableSummary]:
    """Join `tables` if there are two, and return the result with its summary.

    The table is None if `tables` is empty or the join fails.
    """
    if not tables:
        return None, SourceTableSummary()
    table, join_report = tables[0], None
    if len(tables) > 1:
        try:
            table, join_report = join_student_tables(tables[0], tables[1], dataset.recipe.join)
        except InputError as error:
            return None, SourceTableSummary(join_error=error.message)
    notices = build_unused_codebook_notices(codebook, list(table)) if codebook else []
    return table, replace(
        summarize_source_table(table),
        join_report=join_report,
        repeated_students_notice=_build_repeated_students_notice(table),
        notices=notices,
    )


def _build_repeated_students_notice(table: pd.DataFrame) -> Message | None:
    if (repetition := find_repeated_students(table)) is None:
        return None
    column, student_count, repeated_count = repetition
    if table[column].count() >= _MIN_LONG_FORMAT_ROWS_PER_STUDENT * student_count:
        return build_message("datasets.many_rows_each", rows=len(table), students=student_count)
    return build_message("datasets.repeated_students", column=column, count=repeated_count)


@register_task("datasets.write_download", keys=["pk"])
def write_dataset_download(job_context: JobContext, download_id: str) -> None:
    """Render a dataset's prepared table and store it as the file of the download."""

    def build_content(download: Download) -> bytes:
        dataset = get_download_dataset(download)
        # The name of a derived dataset depends on the language.
        download.name = str(dataset)
        return render_dataset_file(dataset, download.extension, job_context.report_progress)

    write_download(job_context, download_id, build_content)
