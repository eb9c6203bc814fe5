"""Health checks of the database, the broker and the workers."""

import threading

from django.conf import settings
from django.db import Error, connection
from kombu import Connection
from kombu.exceptions import OperationalError

from retention.celery import app
from retention.jobs.models import JobQueue
from retention.jobs.workers import get_worker_thread_name


def check_health() -> dict[str, bool]:
    """Return whether the database, the broker and each queue's worker are available, by check name."""
    active_queues = _query_active_queues()
    worker_checks = {f"{queue}_worker": queue in (active_queues or ()) for queue in JobQueue.values}
    return {"database": _is_database_reachable(), "broker": active_queues is not None, **worker_checks}


def _is_database_reachable() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return False
    return True


def _query_active_queues() -> set[str] | None:
    """Return the names of the queues that have a running worker, or None if the broker is unreachable."""
    # Open a new connection, because a pooled one may be stale after a restart of the broker.
    with app.connection_for_write() as broker:
        try:
            return _find_active_queues(broker.ensure_connection(max_retries=0))
        except (OperationalError, *broker.connection_errors):
            return None


def _find_active_queues(broker: Connection) -> set[str]:
    """Return the names of the queues that have a worker thread or, with Redis, a worker that replies."""
    if not settings.REDIS_URL:
        thread_names = {thread.name for thread in threading.enumerate()}
        return {queue for queue in JobQueue.values if get_worker_thread_name(queue) in thread_names}
    replies = app.control.inspect(timeout=0.7, connection=broker).active_queues() or {}
    return {queue["name"] for queues in replies.values() for queue in queues}
