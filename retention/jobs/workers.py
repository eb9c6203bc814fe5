"""Start the worker threads of an embedded installation, and warm up worker processes."""

import threading
from datetime import timedelta
from typing import Any

from engine.trees import warm_up_tree_kernels
from retention.celery import build_celery_app
from retention.jobs.models import JobQueue
from retention.jobs.recovery import recover_stalled_parts


def start_embedded_workers() -> None:
    """Start a Celery worker thread for each queue, after requeueing the parts that were interrupted."""
    # The previous process's workers and in-memory queue are gone, so every running or sent part is stalled.
    recover_stalled_parts(heartbeat_timeout=timedelta(0))
    for queue in JobQueue.values:
        # A Celery app has one selection of queues, so each worker gets an app of its own.
        worker = build_celery_app().WorkController(
            hostname=f"{queue}@embedded",
            queues=[queue],
            pool_cls="solo",
            concurrency=1,
            # A solo worker acknowledges only between two-second polls, so a prefetch limit would leave it idle.
            prefetch_multiplier=0,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        threading.Thread(target=worker.start, name=get_worker_thread_name(queue), daemon=True).start()


def get_worker_thread_name(queue: str) -> str:
    return f"worker-{queue}"


def start_warm_up_thread(**signal_arguments: Any) -> None:
    """Compile or load the tree kernels in the background, before the first job. This is a Celery signal handler."""
    threading.Thread(target=warm_up_tree_kernels, name="warm-up", daemon=True).start()
