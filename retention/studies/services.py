"""Start, update and delete studies."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.db import transaction

from engine.messages import InputError, Message, build_message
from engine.studies import Settings, StudyRecipe, TableOrigin
from retention.datasets.models import Dataset
from retention.jobs.models import JobQueue
from retention.jobs.services import delete_with_dependents, start_job
from retention.studies.models import Study
from retention.studies.selectors import load_study_context
from retention.studies.tasks import run_study


@transaction.atomic
def start_study(
    dataset: Dataset,
    user: Any,
    settings: Settings,
    *,
    title: Message | None = None,
    name: str = "",
) -> Study:
    """Create a study from a snapshot of `dataset` and enqueue its job.

    `title` defaults to one built from the outcome and `settings`. Raise `InputError` if `dataset` is not ready.
    """
    if not dataset.is_ready:
        raise InputError("studies.dataset_not_ready")
    study = Study(
        programme=dataset.programme,
        dataset=dataset,
        title=title or _build_default_title(dataset, settings),
        name=name,
        sensitive_columns=_find_inherited_sensitive_columns(dataset),
        recipe=_snapshot_recipe(dataset),
        source_id=dataset.table_id,
        current_students_id=dataset.current_table_id,
    )
    return _enqueue_study(study, user, _fill_student_and_cohort_columns(settings, dataset))


@transaction.atomic
def start_study_without_sensitive_columns(study: Study, user: Any) -> Study:
    """Start a copy of `study` that excludes its sensitive attributes and every attribute derived from them.

    The copy uses the same frozen data. Raise `InputError` if there is nothing to exclude.
    """
    study_context = load_study_context(study)
    sensitive_attributes = [
        attribute.name
        for attribute in study_context.result.attributes
        if study_context.find_sensitive_sources([attribute.name])
    ]
    if not sensitive_attributes:
        raise InputError("studies.nothing_sensitive")
    original_title = build_message("core.text", text=study.name) if study.name else study.title
    new_study = Study(
        programme=study.programme,
        dataset_id=study.dataset_id,
        title=build_message("studies.title_without", title=original_title),
        sensitive_columns=study.sensitive_columns,
        recipe=study.recipe,
        source_id=study.source_id,
        current_students_id=study.current_students_id,
    )
    settings = replace(study.settings, left_out=[*study.settings.left_out, *sensitive_attributes])
    return _enqueue_study(new_study, user, settings)


def rerun_study(study: Study, dataset: Dataset, user: Any) -> Study:
    """Start a study of `dataset` with the settings and name of `study`.

    It keeps the title too, unless `dataset` is a different derived dataset, which supplies its own.
    """
    is_derived = dataset.origin is not None and dataset.pk != study.dataset_id
    title = None if is_derived else study.title
    return start_study(dataset, user, study.settings, title=title, name=study.name)


def update_study_details(study: Study, changes: Mapping[str, Any]) -> None:
    """Store `changes`, which maps any of "name", "notes" and "sensitive_columns" to its new value."""
    Study.objects.filter(pk=study.pk).update(**changes)


def delete_study(study: Study) -> None:
    """Delete `study` with its jobs and everything that depends on it."""
    delete_with_dependents(study.programme, study)


def _enqueue_study(study: Study, user: Any, settings: Settings) -> Study:
    """Save the new `study` with `user` and `settings`, and enqueue its job."""
    study.user, study.settings = user, settings
    study.job = start_job(
        study.programme,
        user,
        title=build_message("studies.job", name=study.name or study.title),
        owner=study,
        task=run_study,
        arguments={"pk": str(study.pk)},
        queue=JobQueue.LONG if settings.search else JobQueue.QUICK,
        result_url=study.get_absolute_url(),
    )
    study.save()
    return study


def _find_inherited_sensitive_columns(dataset: Dataset) -> list[str]:
    """Return the columns of `dataset` that any study of its programme marks as sensitive."""
    sensitive_columns = {
        name
        for study_columns in dataset.programme.studies.values_list("sensitive_columns", flat=True)
        for name in study_columns
    }
    return [profile.name for profile in dataset.profiles if profile.name in sensitive_columns]


def _build_default_title(dataset: Dataset, settings: Settings) -> Message:
    if dataset.origin and dataset.origin.outcome_column == settings.outcome:
        title = dataset.origin.title
    else:
        label_by_column = {label.column: label.name for label in dataset.labels}
        title = build_message("studies.title", outcome=label_by_column.get(settings.outcome, settings.outcome))
    if settings.learner != Settings.learner:
        title = build_message("studies.title_learner", title=title, learner=settings.learner)
    return build_message("studies.title_searched", title=title) if settings.search else title


def _fill_student_and_cohort_columns(settings: Settings, dataset: Dataset) -> Settings:
    """Return `settings` with an unset student or cohort column taken from the origin of a derived `dataset`."""
    origin = dataset.origin
    if origin is None:
        return settings
    return replace(
        settings, student=settings.student or origin.student_column, cohort=settings.cohort or origin.cohort_column
    )


def _snapshot_recipe(dataset: Dataset) -> StudyRecipe:
    """Copy the parts of the dataset's recipe and origin that a study needs."""
    dataset_origin = dataset.origin
    dataset_name = build_message("core.text", text=dataset.name)
    if dataset_origin:
        origin = TableOrigin(
            dataset=dataset_name if dataset.name else dataset_origin.title,
            version=dataset.version,
            file_names=dataset_origin.file_names,
            derivation_notes=dataset_origin.notes,
            excluded_rows=dataset_origin.excluded_rows,
        )
    else:
        file_names = list(dataset.uploads.values_list("file__name", flat=True))
        origin = TableOrigin(dataset=dataset_name, version=dataset.version, file_names=file_names)
    return StudyRecipe(origin, dataset.steps, dataset.labels, dataset.suspected_leaks, dataset.codebook)
