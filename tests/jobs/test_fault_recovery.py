"""Stops real servers and workers while jobs run. Every job must complete exactly once."""

import json
import sys
import urllib.request
from urllib.error import HTTPError

import pytest

from tests.installation import Installation, wait_until
from tests.services import EXECUTABLE_PATHS, PostgresService, RedisService

TASKS_MODULE = "module('tests.jobs.tasks')"


class InstallationWithTestTasks(Installation):
    base_command = (sys.executable, "-m", "tests.jobs.manage")


class BlockingJob:
    """A job that runs until `signal_file` exists."""

    def __init__(self, installation, signal_file, queue="quick"):
        self.evaluate_expression, self.signal_file = installation.evaluate_expression, signal_file
        self.pk = self.evaluate_expression(
            f"{TASKS_MODULE}.start_test_job({TASKS_MODULE}.wait_for_signal_file, {queue!r}, "
            f"signal_file={str(signal_file)!r}).pk"
        )

    @property
    def state(self):
        return self.evaluate_expression(f"Job.objects.get(pk={self.pk!r}).state")

    def wait_until_running(self):
        wait_until(lambda: self.state == "running")
        return self

    def assert_completes_once(self):
        self.signal_file.touch()
        wait_until(lambda: self.state not in ("queued", "running"))
        markers = self.evaluate_expression(f"{TASKS_MODULE}.get_completion_markers({self.pk!r})")
        assert (self.state, markers) == ("done", ["done"])


def get_failing_health_checks(installation):
    try:
        response = urllib.request.urlopen(f"{installation.base_url}/health")
    except HTTPError as error:
        response = error
    failing_checks = {name for name, is_healthy in json.load(response).items() if not is_healthy}
    assert response.status == (503 if failing_checks else 200)
    return failing_checks


@pytest.fixture(scope="module")
def worker_installation(tmp_path_factory):
    if not all(EXECUTABLE_PATHS.values()):
        pytest.skip("Postgres or Redis is not installed")
    directory = tmp_path_factory.mktemp("faults")
    with (
        PostgresService() as database,
        RedisService() as broker,
        InstallationWithTestTasks(directory, database.url, broker.url, RETENTION_LOST_SECONDS="3") as installation,
    ):
        installation.postgres_service, installation.redis_service = database, broker
        yield installation.start()


def test_a_long_job_does_not_block_a_quick_job(worker_installation, tmp_path):
    long_job = BlockingJob(worker_installation, tmp_path / "long", "long").wait_until_running()
    BlockingJob(worker_installation, tmp_path / "quick").assert_completes_once()
    assert long_job.state == "running"
    long_job.assert_completes_once()


def test_a_forked_worker_renders_a_pdf(worker_installation):
    """Typst and vl-convert hang in a forked process if its parent has used them. The parent only imports them."""
    evaluate_expression = worker_installation.evaluate_expression
    job_id = evaluate_expression(f"{TASKS_MODULE}.start_test_job({TASKS_MODULE}.render_chart_pdf).pk")
    assert wait_until(lambda: evaluate_expression(f"{TASKS_MODULE}.get_completion_markers({job_id!r})")) == ["%PDF"]


def test_a_task_delivered_twice_runs_once(worker_installation, tmp_path):
    job = BlockingJob(worker_installation, tmp_path / "signal_file").wait_until_running()
    part_id = worker_installation.evaluate_expression(f"Part.objects.get(job={job.pk!r}).pk")
    for queue in ("quick", "long"):
        worker_installation.evaluate_expression(
            f"module('retention.celery').app.send_task('retention.run_part', [{part_id!r}], queue={queue!r})"
        )
    # Each queue is served in order, so the duplicate messages have been handled once a later job has ended.
    BlockingJob(worker_installation, tmp_path / "after the first", "long").assert_completes_once()
    BlockingJob(worker_installation, job.signal_file).assert_completes_once()
    job.assert_completes_once()
    assert worker_installation.evaluate_expression(f"Part.objects.get(pk={part_id!r}).attempt_count") == 1


def test_a_killed_worker_s_job_is_finished_by_the_next(worker_installation, tmp_path):
    job = BlockingJob(worker_installation, tmp_path / "signal_file").wait_until_running()
    worker_installation.kill_process(worker_installation.workers["quick"])
    wait_until(lambda: get_failing_health_checks(worker_installation) == {"quick_worker"})
    worker_installation.workers["quick"] = worker_installation.start_worker("quick")
    job.assert_completes_once()


def test_jobs_outlive_a_restart_of_redis_even_if_submitted_while_it_is_down(worker_installation, tmp_path):
    running_job = BlockingJob(worker_installation, tmp_path / "running").wait_until_running()
    queued_job = BlockingJob(worker_installation, tmp_path / "waiting")
    worker_installation.redis_service.stop()
    late_job = BlockingJob(worker_installation, tmp_path / "submitted")
    wait_until(lambda: "broker" in get_failing_health_checks(worker_installation))
    worker_installation.redis_service.start()
    jobs = [running_job, queued_job, late_job]
    for job in jobs:
        job.signal_file.touch()
    for job in jobs:
        job.assert_completes_once()
    wait_until(lambda: not get_failing_health_checks(worker_installation))


@pytest.mark.parametrize("finishes_during_outage", [False, True])
def test_a_job_outlives_a_restart_of_postgres(worker_installation, tmp_path, finishes_during_outage):
    job = BlockingJob(worker_installation, tmp_path / "signal_file").wait_until_running()
    worker_installation.postgres_service.stop()
    if finishes_during_outage:
        job.signal_file.touch()
    wait_until(lambda: "database" in get_failing_health_checks(worker_installation))
    worker_installation.postgres_service.start()
    job.assert_completes_once()


def test_the_embedded_server_resumes_its_jobs_at_the_next_start(tmp_path):
    with InstallationWithTestTasks(tmp_path, RETENTION_LOST_SECONDS="3") as installation:
        installation.start()
        long_job = BlockingJob(installation, tmp_path / "long", "long").wait_until_running()
        BlockingJob(installation, tmp_path / "quick").assert_completes_once()
        assert not get_failing_health_checks(installation)
        installation.kill_process(installation.server)
        installation.start_server()
        long_job.assert_completes_once()
