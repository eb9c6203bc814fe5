"""Background jobs, their parts and their logs."""

from django.db import models
from django.urls import reverse
from django.utils.translation import pgettext_lazy

from engine.messages import Message
from retention.accounts.models import User
from retention.core.models import DocumentField, UUIDModel
from retention.programmes.models import Programme


class JobQueue(models.TextChoices):
    QUICK = "quick"
    LONG = "long"


class JobState(models.TextChoices):
    QUEUED = "queued", pgettext_lazy("job", "Waiting")
    RUNNING = "running", pgettext_lazy("job", "Running")
    DONE = "done", pgettext_lazy("job", "Finished")
    FAILED = "failed", pgettext_lazy("job", "Failed")
    CANCELLED = "cancelled", pgettext_lazy("job", "Cancelled")


ACTIVE_JOB_STATES = [JobState.QUEUED, JobState.RUNNING]
MAX_ACTIVE_LOG_LINE_COUNT = 10


class PartStage(models.IntegerChoices):
    """The position of a part in its job. A part is ready when all parts of the earlier stages are done."""

    FIRST = 0
    BRANCH = 1
    MERGE = 2


class Job(UUIDModel):
    """A unit of background work as the user sees it, made of one or more parts.

    `error` is the reason for a failure, and `result_url` is the page that shows the result.
    """

    programme = models.ForeignKey(Programme, models.CASCADE, related_name="jobs")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    # The primary key of the row, of any model, with which this job is deleted. The programme itself owns the jobs that
    # quote several of its rows. It is not a foreign key, since the owners' apps import this one.
    owner_id = models.UUIDField(null=True, db_index=True)
    title = DocumentField(Message)
    queue = models.CharField(max_length=10, choices=JobQueue)
    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED, db_index=True)
    error = DocumentField(Message, null=True)
    result_url = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True)

    def get_absolute_url(self) -> str:
        return reverse("jobs:detail", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_JOB_STATES

    @property
    def is_done(self) -> bool:
        return self.state == JobState.DONE

    @property
    def fraction_complete(self) -> float:
        """The progress from 0 to 1. If the job has branches it is their mean, since they do nearly all the work."""
        fractions = list(self.parts.values_list("stage", "fraction_complete"))
        branch_fractions = [fraction for stage, fraction in fractions if stage == PartStage.BRANCH]
        if branch_fractions:
            return sum(branch_fractions) / len(branch_fractions)
        return max((fraction for _, fraction in fractions), default=0)

    @property
    def log_lines(self) -> list[LogLine]:
        """The log in chronological order. For an active job, only the last `MAX_ACTIVE_LOG_LINE_COUNT` lines."""
        latest_lines = self.lines.order_by("-created_at", "-pk")
        return list(latest_lines[:MAX_ACTIVE_LOG_LINE_COUNT] if self.is_active else latest_lines)[::-1]


class Part(UUIDModel):
    """One call of a task by one worker. A job has one part until that part enqueues branches.

    `sent_at` is when the part was sent to the broker. `result` holds a branch's result until the job ends.
    """

    job = models.ForeignKey(Job, models.CASCADE, related_name="parts")
    stage = models.PositiveSmallIntegerField(choices=PartStage, default=PartStage.FIRST)
    branch_index = models.PositiveIntegerField(default=0)
    task_name = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED, db_index=True)
    # New for each attempt, so that a worker whose part was requeued can no longer write.
    claim_token = models.UUIDField(null=True)
    attempt_count = models.PositiveSmallIntegerField(default=0)
    fraction_complete = models.FloatField(default=0)
    sent_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    result = models.BinaryField(null=True)


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="lines")
    created_at = models.DateTimeField()
    message = DocumentField(Message)

    def __str__(self) -> str:
        return self.message.code
