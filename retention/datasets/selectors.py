"""Read-only queries on datasets and their tables."""

from collections.abc import Iterable

import pandas as pd

from engine.tables import ColumnReport, list_step_inputs, prepare
from retention.datasets.models import Dataset, Upload, UploadSlot
from retention.documents.models import Download
from retention.storage.files import load_frame

# By file extension. Writing this many cells takes about one second, which is acceptable within a request.
_MAX_SYNCHRONOUS_CELL_COUNTS = {"xlsx": 200_000, "tsv": 2_000_000}


def load_source_table(dataset: Dataset) -> pd.DataFrame:
    """Load the table of `dataset` without applying its preparation steps."""
    return load_frame(dataset.table)


def load_prepared_table(dataset: Dataset) -> pd.DataFrame:
    """Load the table of `dataset` and apply its preparation steps."""
    return prepare(dataset.steps, load_source_table(dataset))


def load_prepared_column(dataset: Dataset, column_name: str) -> pd.DataFrame:
    """Return the prepared table, loading only `column_name` and the input columns of the steps."""
    required_columns = {column_name, *(column for step in dataset.steps for column in list_step_inputs(step))}
    stored_columns = [
        profile.name for profile in dataset.description.source.profiles if profile.name in required_columns
    ]
    return prepare(dataset.steps, load_frame(dataset.table, stored_columns))


def list_upload_column_reports(
    dataset: Dataset, uploads: Iterable[Upload]
) -> list[tuple[Upload, dict[str, ColumnReport]]]:
    """Pair each of `uploads` with its column reports, keyed by column name in the joined table.

    A key differs from `ColumnReport.name` where the join renamed a column of the second file.
    """
    join_report = dataset.description.source.join_report
    renamed_columns = join_report.renamed_columns if join_report else {}
    reports_by_upload = []
    for upload in uploads:
        new_names = renamed_columns if upload.slot == UploadSlot.SECOND else {}
        column_reports = upload.report.columns if upload.report else []
        reports_by_upload.append(
            (upload, {new_names.get(column.name, column.name): column for column in column_reports})
        )
    return reports_by_upload


def can_download_synchronously(dataset: Dataset, extension: str) -> bool:
    """Return True if `dataset` is small enough to be written as `extension` within a request."""
    return dataset.row_count * dataset.column_count <= _MAX_SYNCHRONOUS_CELL_COUNTS[extension]


def get_download_dataset(download: Download) -> Dataset:
    """Return the dataset that owns the job of `download`."""
    return download.programme.datasets.get(pk=str(download.job.owner_id))
