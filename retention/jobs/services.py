"""Start, end, retry and delete jobs."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.models.deletion import Collector
from django.db.models.functions import Now

from engine.core import to_json
from engine.messages import Message
from retention.core.models import UUIDModel
from retention.jobs.dispatch import dispatch_ready_parts
from retention.jobs.models import ACTIVE_JOB_STATES, Job, JobQueue, JobState, PartStage
from retention.jobs.registry import Task
from retention.programmes.models import Programme
from retention.storage.files import delete_unreferenced_files


@transaction.atomic
def start_job(
    programme: Programme,
    user: Any,
    *,
    title: Message,
    owner: UUIDModel | None,
    task: Task,
    arguments: dict[str, Any],
    queue: JobQueue = JobQueue.QUICK,
    result_url: str = "",
) -> Job:
    """Queue `task` with `arguments`, a value for each of its keys. The job is deleted with `owner`."""
    job = Job.objects.create(
        programme=programme,
        user=user,
        owner_id=owner.pk if owner else None,
        title=title,
        queue=queue,
        result_url=result_url,
    )
    create_job_part(job, task, arguments)
    transaction.on_commit(dispatch_ready_parts, robust=True)
    return job


def create_job_part(
    job: Job, task: Task, arguments: dict[str, Any], stage: PartStage = PartStage.FIRST, branch_index: int = 0
) -> None:
    """Add a queued part to `job`. Raise `TypeError` if the keys of `arguments` differ from `task.keys`."""
    if arguments.keys() != set(task.keys):
        raise TypeError(f"Task {task.name!r} takes the keys {list(task.keys)}, but got {list(arguments)}")
    job.parts.create(task_name=task.name, arguments=to_json(arguments), stage=stage, branch_index=branch_index)


def cancel_job(job: Job) -> None:
    end_job(job, JobState.CANCELLED)


def fail_job(job: Job, reason: Message) -> None:
    end_job(job, JobState.FAILED, reason)


@transaction.atomic
def end_job(job: Job, state: JobState, reason: Message | None = None) -> None:
    """Set the final `state` of `job`, with `reason` as its error. Do nothing if it has already ended.

    Its running parts lose their claims and stop at their next progress report. Branch results are discarded.
    """
    if Job.objects.filter(pk=job.pk, state__in=ACTIVE_JOB_STATES).update(state=state, error=reason, finished_at=Now()):
        job.parts.exclude(state=JobState.DONE).update(state=state, claim_token=None)
        job.parts.update(result=None)


@transaction.atomic
def retry_job(job: Job) -> None:
    """Queue a failed or cancelled `job` again from its first part, with an empty log. Ignore any other job."""
    retryable_jobs = Job.objects.filter(pk=job.pk, state__in=[JobState.FAILED, JobState.CANCELLED])
    if retryable_jobs.update(state=JobState.QUEUED, error=None, finished_at=None):
        job.lines.all().delete()
        job.parts.exclude(stage=PartStage.FIRST).delete()
        job.parts.update(state=JobState.QUEUED, attempt_count=0, fraction_complete=0, sent_at=None)
        transaction.on_commit(dispatch_ready_parts, robust=True)


class _CascadeCollector(Collector):
    """Lists every row of a cascade in `data`, including those that Django would delete without reading them."""

    def can_fast_delete(self, *args: Any, **kwargs: Any) -> bool:
        return False


@transaction.atomic
def delete_with_dependents(programme: Programme, instance: UUIDModel, *, is_in_programme_report: bool = True) -> None:
    """Delete `instance`, the rows that cascade from it, the jobs that any of them owns, and unreferenced files.

    If `is_in_programme_report`, the jobs that `programme` itself owns are deleted too, since they can quote `instance`.
    The deleted rows are erased from SQLite's write-ahead log after the commit.
    """
    collector = _CascadeCollector(using=DEFAULT_DB_ALIAS)
    collector.collect([instance])
    owner_ids = [row.pk for rows in collector.data.values() for row in rows if isinstance(row, UUIDModel)]
    delete_owned_jobs([programme.pk, *owner_ids] if is_in_programme_report else owner_ids)
    instance.delete()
    delete_unreferenced_files(programme)


@transaction.atomic
def delete_owned_jobs(owner_ids: Iterable[UUID]) -> None:
    """Delete the jobs of `owner_ids` with their downloads, and their logs and errors, which can quote students' data.

    This cancels a running job: it loses its claim, stops at its next progress report and saves nothing.
    """
    jobs = Job.objects.filter(owner_id__in=list(owner_ids))
    # Lock each job before its parts, in the same order as a worker that finishes a part.
    list(jobs.select_for_update().order_by("pk").values_list("pk"))
    jobs.delete()
