"""Benchmarks of concurrent users and multiple workers, on Postgres and Redis."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.benchmarks.measuring import read_peak_megabytes
from tests.benchmarks.simulated_users import simulate_user
from tests.installation import Installation, wait_until
from tests.services import EXECUTABLE_PATHS, PostgresService, RedisService
from tests.shared_data import SHARED_DIRECTORY, needs_shared

pytestmark = [
    pytest.mark.benchmark,
    needs_shared,
    pytest.mark.skipif(not all(EXECUTABLE_PATHS.values()), reason="Postgres or Redis is not installed"),
]
USER_COUNT, DURATION_SECONDS = 50, 60


@contextmanager
def start_installation(directory, table="dropout", **environment):
    with (
        PostgresService() as database,
        RedisService() as broker,
        Installation(directory, database.url, broker.url, **environment) as server,
    ):
        server.start()
        server.dataset = call_in_server(
            server, "upload_dataset", str(SHARED_DIRECTORY / "data" / "tables" / f"{table}.tsv")
        )
        wait_for_jobs(server)
        yield server


def call_in_server(server, function, *arguments):
    return server.evaluate_expression(f"module('tests.benchmarks.simulated_users').{function}(*{arguments!r})")


def count_unfinished_jobs(server):
    states = server.evaluate_expression("list(Job.objects.exclude(state='done').values_list('state', flat=True))")
    assert "failed" not in states, server.log
    return len(states)


def wait_for_jobs(server):
    wait_until(lambda: time.sleep(0.5) or not count_unfinished_jobs(server), 600)


def test_fifty_users_while_searches_run(figures, tmp_path):
    with start_installation(tmp_path) as server:
        studies = [call_in_server(server, "submit_study", server.dataset, learner) for learner in ("readable", "c45")]
        wait_for_jobs(server)
        requests = [request for study in studies for request in call_in_server(server, "build_requests", study)]
        sessions = call_in_server(server, "create_sessions", server.dataset, USER_COUNT)
        deadline = time.monotonic() + DURATION_SECONDS
        with ThreadPoolExecutor(USER_COUNT) as pool:
            futures = [
                pool.submit(simulate_user, server.base_url, key, requests, deadline, seed)
                for seed, key in enumerate(sessions)
            ]
            while time.monotonic() < deadline:
                if count_unfinished_jobs(server) < 2:
                    call_in_server(server, "submit_study", server.dataset, "readable", True)
                time.sleep(1)
        seconds = [duration for future in futures for duration in future.result()]
        figures.record_value(
            f"{USER_COUNT} users while searches run: 95th percentile",
            "page",
            "dropout, Postgres",
            statistics.quantiles(seconds, n=20)[-1],
            "s",
            maximum=0.3,
            megabytes=read_peak_megabytes(server.server.pid),
            remark=f"{len(seconds)} requests, no error, median {statistics.median(seconds):.3f} s",
        )


@pytest.mark.parametrize("table", ["dropout", "graduation"])
def test_a_second_worker_speeds_a_search(figures, tmp_path, table):
    with start_installation(tmp_path, table, RETENTION_THREADS="1") as server:

        def measure_search():
            study = call_in_server(server, "submit_study", server.dataset, "readable", True)
            wait_for_jobs(server)
            return call_in_server(server, "get_job_seconds", study)

        # A worker's first search includes import time, so use the minimum of two runs.
        single_worker_seconds = min(measure_search(), measure_search())
        server.start_worker("long")
        two_worker_seconds = min(measure_search(), measure_search())
    remark = f"{two_worker_seconds:.1f} s against {single_worker_seconds:.1f} s"
    feature = "Nested search: two one-thread workers against one"
    figures.record_value(
        feature,
        "page",
        f"{table}, Postgres",
        single_worker_seconds / two_worker_seconds,
        "x",
        minimum=1.7,
        remark=remark,
    )
