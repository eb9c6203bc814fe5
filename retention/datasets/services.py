"""Services that create, change and delete datasets. A change to the files or recipe starts a rebuild job."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from django.db import transaction
from django.utils import translation

from engine.core import ColumnKind
from engine.messages import build_message
from engine.tables import JoinOptions, PreparationStep, ReadOptions
from retention.datasets.models import Dataset, DatasetRecipe, Description, Upload, UploadSlot
from retention.datasets.selectors import list_upload_column_reports
from retention.datasets.tasks import build_dataset, write_dataset_download
from retention.datasets.uploads import lock_job_owner, restart_upload_reading, save_read_options
from retention.documents.models import Download, DownloadKind
from retention.documents.services import start_download
from retention.jobs.services import delete_owned_jobs, delete_with_dependents, start_job
from retention.programmes.models import Programme
from retention.storage.files import delete_unreferenced_files, save_file_stream


@contextmanager
def _edit_and_rebuild(dataset: Dataset, user: Any, *, reread_files: bool) -> Iterator[None]:
    """Lock and reload `dataset`, run the block, then save it and restart its build job, in one transaction."""
    with transaction.atomic():
        lock_job_owner(dataset)
        yield
        _restart_build_job(dataset, user, reread_files=reread_files)


def _restart_build_job(dataset: Dataset, user: Any, *, reread_files: bool) -> None:
    """Replace the jobs of `dataset` with a new build job. With `reread_files`, discard the stored table too."""
    # Any change makes the dataset's existing jobs and downloads stale.
    delete_owned_jobs([dataset.pk])
    dataset.is_ready = False
    if reread_files:
        dataset.table = None
    dataset.job = start_job(
        dataset.programme,
        user,
        title=build_message("datasets.preparing", name=str(dataset)),
        owner=dataset,
        task=build_dataset,
        arguments={"pk": str(dataset.pk)},
        result_url=dataset.get_absolute_url(),
    )
    dataset.save()


@transaction.atomic
def create_dataset(
    programme: Programme,
    user: Any,
    files: dict[UploadSlot, Any],
    name: str = "",
    previous_version: Dataset | None = None,
) -> Dataset:
    """Create a dataset from `files` and start its build job. `name` defaults to the first file's stem.

    With `previous_version`, the new dataset inherits its per-column options, join options and steps, and its codebook
    unless `files` has one.
    """
    dataset = programme.datasets.create(
        user=user,
        name=name or PurePath(files[UploadSlot.FIRST].name.removesuffix(".gz")).stem[:200],
        previous_version=previous_version,
        version=previous_version.version + 1 if previous_version else 1,
        recipe=previous_version.recipe if previous_version else DatasetRecipe(),
    )
    Description.objects.create(dataset=dataset)
    with _edit_and_rebuild(dataset, user, reread_files=True):
        for upload in previous_version.uploads.all() if previous_version else []:
            if upload.slot == UploadSlot.CODEBOOK or upload.slot in files:
                dataset.uploads.create(slot=upload.slot, file_id=upload.file_id, options=upload.options)
        for slot, file in files.items():
            _save_upload(dataset, slot, file)
    return dataset


def _save_upload(dataset: Dataset, slot: UploadSlot, file: Any) -> None:
    # The new file may have a different layout, so only the per-column options are carried over.
    previous_upload = dataset.uploads.filter(slot=slot).first()
    options = (
        ReadOptions(kinds=previous_upload.options.kinds, unmerged=previous_upload.options.unmerged)
        if previous_upload
        else ReadOptions()
    )
    fields = {"file": save_file_stream(dataset.programme, file.name, file), "options": options}
    dataset.uploads.update_or_create(slot=slot, defaults=fields | {"report": None, "error": None})


def save_dataset_upload(dataset: Dataset, user: Any, slot: UploadSlot, file: Any) -> None:
    """Store `file` in `slot`, replacing any upload there, and rebuild `dataset`."""
    with _edit_and_rebuild(dataset, user, reread_files=True):
        _save_upload(dataset, slot, file)


def delete_dataset_upload(upload: Upload, user: Any) -> None:
    with _edit_and_rebuild(upload.dataset, user, reread_files=True):
        upload.delete()
    delete_unreferenced_files(upload.programme)


def update_dataset_name(dataset: Dataset, name: str) -> None:
    Dataset.objects.filter(pk=dataset.pk).update(name=name)


def update_read_options(upload: Upload, user: Any, options: ReadOptions) -> None:
    dataset = upload.dataset
    restart_upload_reading(
        upload, options, owner=dataset, restart_job=lambda: _restart_build_job(dataset, user, reread_files=True)
    )


def update_column_kinds(dataset: Dataset, user: Any, column_names: list[str], kind: ColumnKind | None) -> None:
    """Set the kind of `column_names` and rebuild `dataset`. If `kind` is None, it is inferred again."""
    with _edit_and_rebuild(dataset, user, reread_files=True):
        for upload, headers in _find_upload_headers(dataset, column_names):
            kinds = {name: current_kind for name, current_kind in upload.options.kinds.items() if name not in headers}
            if kind:
                kinds |= dict.fromkeys(headers, kind)
            save_read_options(upload, replace(upload.options, kinds=kinds))


def update_spelling_merge(dataset: Dataset, user: Any, column_name: str, *, should_merge: bool) -> None:
    """Set whether variant spellings in `column_name` are merged, and rebuild `dataset`."""
    with _edit_and_rebuild(dataset, user, reread_files=True):
        for upload, headers in _find_upload_headers(dataset, [column_name]):
            unmerged_headers = set(upload.options.unmerged)
            unmerged_headers = unmerged_headers - headers if should_merge else unmerged_headers | headers
            save_read_options(upload, replace(upload.options, unmerged=sorted(unmerged_headers)))


def _find_upload_headers(dataset: Dataset, column_names: list[str]) -> list[tuple[Upload, set[str]]]:
    """Pair each table upload with the headers that `column_names` have in that file."""
    return [
        (upload, {reports[name].name for name in column_names if name in reports})
        for upload, reports in list_upload_column_reports(dataset, dataset.table_uploads)
    ]


def update_join_options(dataset: Dataset, user: Any, join_options: JoinOptions) -> None:
    with _edit_and_rebuild(dataset, user, reread_files=True):
        dataset.recipe = replace(dataset.recipe, join=join_options)


def add_preparation_step(dataset: Dataset, user: Any, step: PreparationStep) -> None:
    with _edit_and_rebuild(dataset, user, reread_files=False):
        dataset.recipe = replace(dataset.recipe, steps=[*dataset.steps, step])


def remove_preparation_step(dataset: Dataset, user: Any, step_index: int, expected_step_count: int) -> None:
    """Remove the step at `step_index` if `dataset` has `expected_step_count` steps, and rebuild it.

    The count check prevents a double click from also removing the next step.
    """
    with _edit_and_rebuild(dataset, user, reread_files=False):
        if len(dataset.steps) == expected_step_count:
            steps = [step for index, step in enumerate(dataset.steps) if index != step_index]
            dataset.recipe = replace(dataset.recipe, steps=steps)


@transaction.atomic
def delete_dataset(dataset: Dataset) -> None:
    """Delete `dataset` and everything that depends on it. Its other versions are relinked and kept."""
    dataset.next_versions.update(previous_version=dataset.previous_version)
    delete_with_dependents(dataset.programme, dataset)


@transaction.atomic
def start_dataset_download(dataset: Dataset, user: Any, extension: str) -> Download:
    """Return the existing download of `dataset` with `extension` in the active language, or start one."""
    downloads = Download.objects.filter(job__owner_id=dataset.pk, kind=DownloadKind.DATASET)
    return downloads.filter(extension=extension, language=translation.get_language()).first() or start_download(
        dataset.programme,
        user,
        kind=DownloadKind.DATASET,
        owner=dataset,
        title=build_message("datasets.writing", name=str(dataset)),
        task=write_dataset_download,
        arguments={},
        url_name="datasets:written",
        extension=extension,
    )
