"""`retention worker`: run a Celery worker for one queue."""

import argparse
import os

from celery.signals import worker_process_init
from django.conf import settings

from engine.messages import InputError
from retention.celery import app
from retention.jobs.models import JobQueue
from retention.jobs.workers import start_warm_up_thread


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("queue", choices=JobQueue.values, help="run at least one worker for each queue")
    parser.add_argument("--processes", type=int, default=1, metavar="N", help="jobs at a time; default: 1")


def run(arguments: argparse.Namespace) -> None:
    if not settings.REDIS_URL:
        raise InputError("jobs.no_broker")
    if hasattr(os, "nice"):
        # Give priority to a web server on the same machine.
        os.nice(10)
    worker_process_init.connect(start_warm_up_thread)
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={arguments.queue}",
            f"--concurrency={arguments.processes}",
            f"--hostname={arguments.queue}-{os.getpid()}@%h",
            # Kills a task that never calls `report_progress`, where the job's own timeout is checked.
            f"--time-limit={settings.JOB_TIMEOUT_SECONDS[arguments.queue] + 60}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )
