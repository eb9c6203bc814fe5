"""An installation under test, run in subprocesses: embedded, or on Postgres with workers on Redis."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

ROOT = Path(__file__).resolve().parents[1]
EMAIL, PASSWORD = "first@example.org", "three green walnuts"
CONSOLE_SCRIPT = "from tests import console; console.evaluate_stdin_lines()"


def wait_until(condition, timeout_seconds=120):
    """Poll `condition` until its result is truthy, and return that result."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition is still false after {timeout_seconds} seconds"
        time.sleep(0.05)
    return result


class Installation:
    """The data directory, environment and processes of one installation.

    With `postgres_url`, it creates a database on that server and drops it on exit.
    """

    base_command = (sys.executable, ROOT / "manage.py")
    working_directory = ROOT

    def __init__(self, directory, postgres_url="", redis_url="", **environment):
        self.directory, self.postgres_url, self.redis_url = Path(directory), postgres_url, redis_url
        self.directory.mkdir(exist_ok=True)
        self.database = f"test_{uuid.uuid4().hex}"
        self.processes = []
        self.console = None
        self.environment = os.environ | {
            "RETENTION_DATA_DIR": str(self.directory / "data"),
            "SECRET_KEY": "",
            "DATABASE_URL": postgres_url and urlsplit(postgres_url)._replace(path=f"/{self.database}").geturl(),
            "REDIS_URL": redis_url,
            "LANG": "C.UTF-8",
            **environment,
        }
        if postgres_url:
            self._execute_admin_sql(f"CREATE DATABASE {self.database}")

    @classmethod
    def from_environment(cls, directory, **environment):
        """Return an installation on `DATABASE_URL` and `REDIS_URL`, or an embedded one if they are unset."""
        return cls(directory, os.environ.get("DATABASE_URL", ""), os.environ.get("REDIS_URL", ""), **environment)

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        for process in self.processes:
            self.kill_process(process)
        if self.postgres_url:
            self._execute_admin_sql(f"DROP DATABASE {self.database} WITH (FORCE)")

    def start(self):
        self.start_server()
        if self.redis_url:
            self.workers = {queue: self.start_worker(queue) for queue in ("quick", "long")}
        return self

    def start_server(self, port=0):
        log_offset = len(self.log)
        self.server = self._spawn_command("serve", "--port", str(port))

        def find_startup_message():
            assert self.server.poll() is None, self.log
            return re.search(r"running at (\S+)", self.log[log_offset:])

        self.base_url = wait_until(find_startup_message)[1]

    def start_worker(self, queue):
        return self._spawn_command("worker", queue)

    @property
    def first_account_link(self):
        return wait_until(lambda: re.findall(r"http\S+/welcome/\S+", self.log))[-1]

    @property
    def log(self):
        path = self.directory / "log.txt"
        return path.read_text("utf-8") if path.exists() else ""

    def run_command(self, *arguments):
        command = [*self.base_command, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.working_directory, env=self.environment, capture_output=True, text=True, check=False
        )

    def run_python(self, code):
        """Run `code` in this installation's Django shell, and return its stdout."""
        process = self.run_command("shell", "--verbosity=0", "--command", code)
        assert process.returncode == 0, process.stderr
        return process.stdout.strip()

    def evaluate_expression(self, expression):
        """Evaluate `expression` in a persistent tests/console.py process, and return its JSON value."""
        if self.console is None:
            command = [*self.base_command, "shell", "--verbosity=0", "--command", CONSOLE_SCRIPT]
            popen_options = {
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "text": True,
                "start_new_session": True,
            }
            self.console = subprocess.Popen(command, cwd=self.working_directory, env=self.environment, **popen_options)
            self.processes.append(self.console)
        print(expression, file=self.console.stdin, flush=True)
        return json.loads(self.console.stdout.readline())

    @staticmethod
    def kill_process(process):
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            process.wait()

    def _spawn_command(self, *arguments):
        with (self.directory / "log.txt").open("a") as log_file:
            command = [*self.base_command, *arguments]
            options = {"stdout": log_file, "stderr": log_file, "start_new_session": True}
            self.processes.append(
                subprocess.Popen(command, cwd=self.working_directory, env=self.environment, **options)
            )
        return self.processes[-1]

    def _execute_admin_sql(self, statement):
        with psycopg.connect(self.postgres_url, autocommit=True) as connection:
            connection.execute(statement)
