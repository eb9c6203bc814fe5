"""Services that create, change and delete export versions, and start the jobs that use them."""

from typing import Any

from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from engine.core import to_json
from engine.messages import build_message
from engine.records import Mapping, Question
from engine.tables import ReadOptions
from retention.datasets.services import delete_dataset
from retention.datasets.uploads import restart_upload_reading
from retention.jobs.models import Job
from retention.jobs.services import delete_with_dependents, start_job
from retention.programmes.models import Programme
from retention.programmes.services import create_programme
from retention.records.models import ConfirmedStep, ExportFile, Exports, exports_ready
from retention.records.tasks import load_example_programme, run_dataset_derivation, run_export_check
from retention.records.versions import NamedFileStreams, create_export_version, save_export_files
from retention.storage.files import delete_unreferenced_files


@transaction.atomic
def upload_export_version(
    programme: Programme, user: Any, files: NamedFileStreams, previous_version: Exports | None
) -> Exports:
    """Create an export version from `files` and start its check. See `create_export_version`."""
    exports = create_export_version(programme, user, files, previous_version)
    restart_export_check(exports, user)
    return exports


@transaction.atomic
def add_export_files(exports: Exports, user: Any, files: NamedFileStreams) -> None:
    """Add `files` to `exports` and restart its check, in which they may replace existing files."""
    exports.files.exclude(kind=None).update(is_carried_over=True)
    save_export_files(exports, files)
    restart_export_check(exports, user)


def update_export_read_options(file: ExportFile, user: Any, options: ReadOptions) -> None:
    """Save the read `options` of `file` and restart the check of its export version."""

    def restart_job() -> None:
        # An unused file may be recognized with the new options, so reset its kind to have it proposed again.
        ExportFile.objects.filter(pk=file.pk, kind="").update(kind=None)
        restart_export_check(file.exports, user)

    restart_upload_reading(file, options, owner=file.exports, restart_job=restart_job)


@transaction.atomic
def confirm_export_mapping(
    exports: Exports, user: Any, mapping: Mapping, step: ConfirmedStep = ConfirmedStep.NOTHING
) -> None:
    """Advance `exports.confirmed_step` to at least `step`, and restart the check only if `mapping` changed.

    Send `exports_ready` if the confirmation alone makes the version ready.
    """
    was_ready = exports.is_ready
    exports.confirmed_step = max(exports.confirmed_step, step)
    exports.save(update_fields=["confirmed_step"])
    if mapping != exports.mapping:
        restart_export_check(exports, user, mapping)
    elif exports.is_ready and not was_ready:
        exports_ready.send(Exports, exports=exports, user=user)


@transaction.atomic
def update_file_kinds_and_mapping(
    exports: Exports, user: Any, mapping: Mapping, changed_kinds: dict[ExportFile, str]
) -> None:
    """Save the columns step of the wizard.

    The step is confirmed only if `changed_kinds` is empty. Otherwise the check restarts and proposes columns for the
    new kinds.
    """
    for file, kind in changed_kinds.items():
        exports.files.filter(pk=file.pk).update(kind=kind)
    if changed_kinds:
        restart_export_check(exports, user, mapping)
    else:
        confirm_export_mapping(exports, user, mapping, ConfirmedStep.COLUMNS)


@transaction.atomic
def restart_export_check(exports: Exports, user: Any, mapping: Mapping | None = None) -> None:
    """Discard the histories and error of `exports`, save `mapping` if given, and start a new check job."""
    _delete_current_job(exports)
    exports.mapping = mapping or exports.mapping
    exports.revision += 1
    exports.histories = exports.error = None
    exports.job = start_job(
        exports.programme,
        user,
        title=build_message("records.job_examine", version=exports.version),
        owner=exports,
        task=run_export_check,
        arguments={"pk": str(exports.pk), "is_trusted": False},
        result_url=exports.get_absolute_url(),
    )
    exports.save()
    delete_unreferenced_files(exports.programme)


def _delete_current_job(exports: Exports) -> None:
    """Delete the job row of `exports`, so that a worker still running it cannot commit its result."""
    Job.objects.filter(pk__in=Exports.objects.filter(pk=exports.pk).values("job")).delete()


@transaction.atomic
def delete_export_version(exports: Exports) -> None:
    """Delete `exports`, the datasets derived from it and everything that depends on them."""
    for derivation in exports.derivations.select_related("dataset"):
        # Deleting a dataset updates `previous_version` of the next one, so the loaded row may be stale.
        derivation.dataset.refresh_from_db()
        delete_dataset(derivation.dataset)
    delete_with_dependents(exports.programme, exports)


@transaction.atomic
def start_dataset_derivation(
    exports: Exports, user: Any, questions: list[Question], *, with_studies: bool = True
) -> Job:
    """Save `questions` and start a job that derives a dataset for each and, if `with_studies`, a study."""
    questions_by_topic = exports.questions_by_topic | {question.topic: question for question in questions}
    exports.asked_questions = list(questions_by_topic.values())
    exports.save(update_fields=["asked_questions"])
    return start_job(
        exports.programme,
        user,
        title=build_message("records.job_answer"),
        owner=exports,
        task=run_dataset_derivation,
        arguments={
            "pk": str(exports.pk),
            "questions": to_json(questions, list[Question]),
            "with_studies": with_studies,
        },
        result_url=reverse("studies:list" if with_studies else "datasets:list", args=[exports.programme_id]),
    )


@transaction.atomic
def start_example_programme(user: Any) -> Job:
    """Create a simulated programme for `user` and start the job that loads its exports and studies."""
    programme = create_programme(user, _("Industrial Engineering (simulated)"), is_simulated=True)
    return start_job(
        programme,
        user,
        title=build_message("records.job_example"),
        # The task sets the owner once it has created the export version.
        owner=None,
        task=load_example_programme,
        arguments={},
        result_url=reverse("studies:list", args=[programme.pk]),
    )
