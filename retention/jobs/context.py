"""The interface through which a running task reports progress, logs and saves its result."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from engine.messages import Message, build_message
from retention.jobs.dispatch import dispatch_ready_parts
from retention.jobs.models import Job, JobState, LogLine, Part, PartStage
from retention.jobs.registry import Task
from retention.jobs.services import create_job_part, end_job


class JobCancelled(BaseException):
    """The job was cancelled or deleted, or its part was requeued. Handlers of `Exception` do not catch this."""


class JobTimeout(BaseException):
    """A part ran for more than `timeout_seconds`. Handlers of `InputError` or `Exception` do not catch this."""

    def __init__(self, timeout_seconds: float) -> None:
        super().__init__(timeout_seconds)
        self.message = build_message("jobs.too_long", minutes=round(timeout_seconds / 60))


class JobContext:
    """The state of one attempt to run one part of `job`. Every task receives it as its first argument.

    `report_progress` and `add_log_message` do not access the database, so any thread may call them. The heartbeat
    thread saves what they record.
    """

    def __init__(self, part: Part) -> None:
        self.job = part.job
        self.is_finished = False
        self._part = part
        self._deadline = time.monotonic() + settings.JOB_TIMEOUT_SECONDS[self.job.queue]
        self._fraction_complete = 0.0
        self._pending_log_lines: deque[LogLine] = deque()
        self._branch_result: bytes | None = None
        self._is_cancelled = False

    def report_progress(self, fraction: float, log_message: Message | None = None) -> None:
        """Record `fraction`, from 0 to 1, as the part's progress, and log `log_message` if given.

        Progress never decreases. Raise `JobCancelled` if a heartbeat found the claim invalid, and `JobTimeout` if the
        part has exceeded its queue's timeout.
        """
        if self._is_cancelled:
            raise JobCancelled
        if time.monotonic() > self._deadline:
            raise JobTimeout(settings.JOB_TIMEOUT_SECONDS[self.job.queue])
        self._fraction_complete = min(1.0, max(self._fraction_complete, float(fraction)))
        if log_message:
            self.add_log_message(log_message)

    def add_log_message(self, log_message: Message) -> None:
        """Buffer `log_message` until the next `flush_log`."""
        self._pending_log_lines.append(LogLine(job=self.job, created_at=timezone.now(), message=log_message))

    def set_branch_result(self, result: bytes) -> None:
        """Set the `result` that is saved when this branch finishes, for the merge task to load."""
        self._branch_result = result

    def load_branch_results(self) -> list[bytes]:
        """Return the results of the job's branches, in the order of their `branch_arguments`."""
        branches = self.job.parts.filter(stage=PartStage.BRANCH).order_by("branch_index")
        return [bytes(result or b"") for result in branches.values_list("result", flat=True)]

    def enqueue_branches(
        self,
        branch_task: Task,
        branch_arguments: Sequence[dict[str, Any]],
        merge_task: Task,
        merge_arguments: dict[str, Any],
    ) -> None:
        """Finish this part, and queue `branch_task` for each of `branch_arguments`, followed by `merge_task`.

        Inside a `finish_atomically` block, this joins that block's transaction.
        """
        with self.finish_atomically():
            for branch_index, arguments in enumerate(branch_arguments):
                create_job_part(self.job, branch_task, arguments, PartStage.BRANCH, branch_index)
            create_job_part(self.job, merge_task, merge_arguments, PartStage.MERGE)

    @contextmanager
    def finish_atomically(self) -> Iterator[None]:
        """Open a transaction that commits the block's writes and marks this part done, so that they happen once.

        Raise `JobCancelled` if the claim is no longer valid. Finishing the last part also ends the job. If the part is
        already finished, as in a nested call, only run the block.
        """
        if self.is_finished:
            yield
            return
        try:
            with transaction.atomic():
                # The job's row lock serializes its finishing parts, so that exactly one sees all of them done.
                Job.objects.select_for_update().filter(pk=self.job.pk).first()
                if not self.select_claimed_part().update(state=JobState.DONE, fraction_complete=1):
                    raise JobCancelled
                self.is_finished = True
                yield
                self.flush_log()
                self.job.parts.filter(pk=self._part.pk).update(result=self._branch_result)
                if not self.job.parts.exclude(state=JobState.DONE).exists():
                    end_job(self.job, JobState.DONE)
                transaction.on_commit(dispatch_ready_parts, robust=True)
        except BaseException:
            self.is_finished = False
            raise

    def select_claimed_part(self) -> QuerySet[Part]:
        """Return a queryset of this part, which is empty if this attempt's claim is no longer valid."""
        return Part.objects.filter(pk=self._part.pk, claim_token=self._part.claim_token, state=JobState.RUNNING)

    def send_heartbeat(self) -> None:
        """Save the progress, the heartbeat timestamp and the buffered log lines.

        If the claim is no longer valid, make the next `report_progress` raise `JobCancelled` instead.
        """
        if self.select_claimed_part().update(fraction_complete=self._fraction_complete, heartbeat_at=Now()):
            self.flush_log()
        else:
            self._is_cancelled = True

    def flush_log(self) -> None:
        """Save the buffered log lines. Other threads may add or flush lines concurrently."""
        lines = []
        # Drain the deque in place: if it were replaced, another thread could still append to the old one.
        with suppress(IndexError):
            while True:
                lines.append(self._pending_log_lines.popleft())
        LogLine.objects.bulk_create(lines)
