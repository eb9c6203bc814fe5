"""The Celery app. The database holds the state of all jobs; a message only names a part to claim."""

import sys
from types import ModuleType
from typing import Any

from celery import Celery
from celery.loaders.app import AppLoader
from django.conf import settings


class InstalledModuleLoader(AppLoader):
    """A Celery loader that never adds the working directory to `sys.path`."""

    def import_from_cwd(self, module: str, imp: Any = None, package: str | None = None) -> ModuleType:
        return self.import_module(module, package=package)


def build_celery_app() -> Celery:
    """Return a new Celery app that uses Redis if `settings.REDIS_URL` is set, and otherwise an in-memory broker."""
    # Celery's Django integration prepends the working directory, where a user's graphviz.py would shadow the library.
    search_path = list(sys.path)
    app = Celery(
        "retention", include=["retention.jobs.tasks"], loader=f"{__name__}:InstalledModuleLoader", set_as_current=False
    )
    sys.path[:] = search_path
    app.conf.update(
        task_ignore_result=True,
        # Together, these two stop a busy worker from reserving a message that an idle worker could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_hijack_root_logger=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # A request must not block while the broker is down. The recovery thread sends the part later.
        task_publish_retry=False,
    )
    if settings.REDIS_URL:
        app.conf.broker_url = settings.REDIS_URL
        app.conf.broker_transport_options = {
            # Longer than any job, or Redis would redeliver a running part to a second worker.
            "visibility_timeout": 2 * max(settings.JOB_TIMEOUT_SECONDS.values()),
            "global_keyprefix": f"{settings.DATABASES['default']['NAME']}:",
            "socket_connect_timeout": 2,
            "socket_timeout": 10,
        }
    else:
        app.conf.broker_url = "memory://localhost/"
        app.conf.broker_transport_options = {"polling_interval": 0.05}
        app.conf.worker_enable_remote_control = False
    return app


app = build_celery_app()
app.set_default()
