"""The Celery task that runs one part of a job."""

import ctypes
import logging
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow
from celery import shared_task
from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, ObjectNotUpdated
from django.db import (
    Error,
    IntegrityError,
    InterfaceError,
    OperationalError,
    close_old_connections,
    connection,
    transaction,
)
from django.db.models import F
from django.db.models.functions import Now

from engine.messages import InputError, Message, build_message
from retention.jobs.context import JobCancelled, JobContext, JobTimeout
from retention.jobs.dispatch import CELERY_TASK_NAME
from retention.jobs.models import Job, JobState, Part
from retention.jobs.registry import call_task
from retention.jobs.services import fail_job

logger = logging.getLogger(__name__)


@shared_task(name=CELERY_TASK_NAME)
def handle_part_message(part_id: str) -> None:
    """Run the part `part_id` in a Celery worker, then release the memory that it used."""
    close_old_connections()
    execute_job_part(part_id)
    _release_memory()


def execute_job_part(part_id: str) -> None:
    """Claim the part `part_id` and run its task. Do nothing if the part is not queued.

    An exception or a timeout fails the job, except for a database outage, after which the part is requeued.
    """
    part = _claim_part(part_id)
    if part is None:
        return
    job_context = JobContext(part)
    try:
        with _run_heartbeat_thread(job_context):
            call_task(part.task_name, job_context, part.arguments)
            # Finish the part if the task has not done so.
            with job_context.finish_atomically():
                pass
    except JobCancelled:
        pass
    except OperationalError, InterfaceError:
        # The database is unreachable. The heartbeats stop, so the recovery thread will requeue the part.
        logger.exception("Job %s lost its database connection", part.job_id)
    except (Exception, JobTimeout) as error:
        with transaction.atomic():
            Job.objects.select_for_update().filter(pk=part.job_id).first()
            if job_context.select_claimed_part().exists():
                job_context.flush_log()
                fail_job(job_context.job, _to_failure_message(error, job_context.job))


def _claim_part(part_id: str) -> Part | None:
    """Atomically change the part `part_id` from queued to running and return it, or None if it was not queued."""
    claim_token = uuid.uuid4()
    Part.objects.filter(pk=part_id, state=JobState.QUEUED).update(
        state=JobState.RUNNING,
        claim_token=claim_token,
        attempt_count=F("attempt_count") + 1,
        started_at=Now(),
        heartbeat_at=Now(),
    )
    part = Part.objects.filter(pk=part_id, claim_token=claim_token).select_related("job__programme").first()
    if part:
        Job.objects.filter(pk=part.job_id, state=JobState.QUEUED).update(state=JobState.RUNNING)
    return part


def _to_failure_message(error: Exception | JobTimeout, job: Job) -> Message:
    """Return the reason to show the user for `error`. An unexpected error is also logged."""
    if isinstance(error, InputError | JobTimeout):
        return error.message
    if isinstance(error, MemoryError):
        return build_message("jobs.out_of_memory")
    logger.exception("Job %s failed", job.pk)
    # Saving a deleted row raises ObjectNotUpdated, and saving one that refers to it IntegrityError.
    if isinstance(error, ObjectDoesNotExist | ObjectNotUpdated | IntegrityError):
        return build_message("jobs.data_gone")
    return build_message("jobs.crashed", job=str(job.pk))


@contextmanager
def _run_heartbeat_thread(job_context: JobContext) -> Iterator[None]:
    """Call `job_context.send_heartbeat` periodically from another thread while the block runs."""
    stop_event = threading.Event()

    def send_heartbeats() -> None:
        while not stop_event.wait(settings.JOB_HEARTBEAT_INTERVAL_SECONDS):
            try:
                job_context.send_heartbeat()
            except Error:
                connection.close()
        connection.close()

    threading.Thread(target=send_heartbeats, name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()


def _release_memory() -> None:
    """Return freed memory to the operating system. The allocators would retain it, and it would grow with each job."""
    pyarrow.default_memory_pool().release_unused()
    # `malloc_trim` exists only in glibc, which retains the most because it keeps an arena for each thread.
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)
