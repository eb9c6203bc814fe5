"""Recover the parts whose worker died or whose broker message was lost."""

import logging
import threading
import time
from datetime import timedelta

from django.conf import settings
from django.db import close_old_connections, transaction
from django.db.models.functions import Now
from django.utils import timezone

from engine.messages import build_message
from retention.jobs.context import JobTimeout
from retention.jobs.dispatch import dispatch_ready_parts
from retention.jobs.models import Job, JobState, Part
from retention.jobs.services import fail_job

logger = logging.getLogger(__name__)

# Limits the retries of a part that kills its worker, for example by exhausting the memory.
MAX_ATTEMPT_COUNT = 3
TIMEOUT_GRACE_PERIOD = timedelta(minutes=1)


def recover_stalled_parts(heartbeat_timeout: timedelta) -> None:
    """Requeue running parts with no heartbeat for `heartbeat_timeout`, and resend parts unclaimed for as long.

    Also fail a job whose part still sends heartbeats `TIMEOUT_GRACE_PERIOD` after its timeout. All comparisons use the
    database's clock, because the machines' clocks may differ.
    """
    running_parts = Part.objects.filter(state=JobState.RUNNING).select_related("job").defer("result")
    for queue, timeout_seconds in settings.JOB_TIMEOUT_SECONDS.items():
        min_started_at = Now() - timedelta(seconds=timeout_seconds) - TIMEOUT_GRACE_PERIOD
        overdue_parts = running_parts.filter(job__queue=queue, started_at__lt=min_started_at)
        for part in overdue_parts.filter(heartbeat_at__gt=Now() - heartbeat_timeout):
            fail_job(part.job, JobTimeout(timeout_seconds).message)
    for part in running_parts.filter(heartbeat_at__lte=Now() - heartbeat_timeout):
        _requeue_part(part, heartbeat_timeout)
    Part.objects.filter(state=JobState.QUEUED, sent_at__lte=Now() - heartbeat_timeout).update(sent_at=None)
    dispatch_ready_parts()


@transaction.atomic
def _requeue_part(part: Part, heartbeat_timeout: timedelta) -> None:
    """Requeue `part` if it is still stalled, or fail its job after `MAX_ATTEMPT_COUNT` attempts."""
    Job.objects.select_for_update().filter(pk=part.job_id).first()
    stalled_parts = Part.objects.filter(pk=part.pk, state=JobState.RUNNING, heartbeat_at__lte=Now() - heartbeat_timeout)
    if not stalled_parts.update(state=JobState.QUEUED, claim_token=None, sent_at=None, fraction_complete=0):
        return
    if part.attempt_count >= MAX_ATTEMPT_COUNT:
        fail_job(part.job, build_message("jobs.worker_lost"))
    else:
        part.job.lines.create(created_at=timezone.now(), message=build_message("jobs.resumed"))


def start_recovery_thread() -> None:
    """Start a daemon thread that calls `recover_stalled_parts` every few seconds."""
    heartbeat_timeout = timedelta(seconds=settings.JOB_HEARTBEAT_TIMEOUT_SECONDS)

    def run_recovery_loop() -> None:
        while True:
            time.sleep(min(5, settings.JOB_HEARTBEAT_TIMEOUT_SECONDS / 4))
            try:
                close_old_connections()
                recover_stalled_parts(heartbeat_timeout)
            except Exception:
                logger.exception("Recovery of stalled parts failed and will be retried")

    threading.Thread(target=run_recovery_loop, name="job-recovery", daemon=True).start()
