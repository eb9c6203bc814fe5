"""Send ready parts to the Celery broker. Sending a part twice is harmless, because only one worker can claim it."""

import logging

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from kombu.exceptions import OperationalError

from retention.celery import app
from retention.jobs.models import ACTIVE_JOB_STATES, JobState, Part

logger = logging.getLogger(__name__)

CELERY_TASK_NAME = "retention.run_part"


def select_ready_parts() -> QuerySet[Part]:
    """Return the queued parts of active jobs whose earlier stages are done, oldest job first."""
    earlier_parts = Part.objects.filter(job=OuterRef("job"), stage__lt=OuterRef("stage"))
    unfinished_earlier_parts = earlier_parts.exclude(state=JobState.DONE)
    ready_parts = Part.objects.filter(
        ~Exists(unfinished_earlier_parts), state=JobState.QUEUED, job__state__in=ACTIVE_JOB_STATES
    )
    return ready_parts.order_by("job__created_at", "branch_index")


def dispatch_ready_parts() -> None:
    """Send each ready part that has no `sent_at`. If the broker is down, leave them for the recovery thread."""
    for part_id, queue in list(select_ready_parts().filter(sent_at=None).values_list("pk", "job__queue")):
        try:
            with app.connection_for_write(transport_options={"max_retries": 0}) as broker:
                app.send_task(CELERY_TASK_NAME, [str(part_id)], queue=queue, connection=broker)
        except OperationalError:
            logger.warning("The broker is down; waiting jobs will be sent when it is back")
            return
        Part.objects.filter(pk=part_id, state=JobState.QUEUED).update(sent_at=Now())
