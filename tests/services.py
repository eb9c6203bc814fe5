"""Temporary Postgres and Redis servers on the loopback interface, which a test can stop and restart.

`python -m tests.services COMMAND...` runs a command with DATABASE_URL and REDIS_URL set to new servers.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.installation import wait_until

# Debian installs the Postgres server executables outside PATH.
EXECUTABLE_SEARCH_PATH = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
EXECUTABLE_PATHS = {
    name: shutil.which(name, path=EXECUTABLE_SEARCH_PATH) for name in ("initdb", "postgres", "redis-server")
}


class LocalService:
    """A server process on a free loopback port, with a temporary directory. Use it as a context manager."""

    stop_signal = signal.SIGTERM
    user = None

    def __enter__(self):
        self.directory = tempfile.mkdtemp()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.initialize_directory()
        self.start()
        return self

    def __exit__(self, *exception_info):
        self.stop()
        shutil.rmtree(self.directory)

    def initialize_directory(self):
        pass

    def start(self):
        self.process = self.spawn_process(*self.command)
        wait_until(self.is_accepting_connections)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def spawn_process(self, executable_name, *arguments):
        output_options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(
            [EXECUTABLE_PATHS[executable_name], *map(str, arguments)],
            cwd=self.directory,
            user=self.user,
            **output_options,
        )

    def is_accepting_connections(self):
        assert self.process.poll() is None, f"{self.command[0]} stopped"
        try:
            self.connect()
        except psycopg.OperationalError, redis.ConnectionError:
            return False
        return True


class PostgresService(LocalService):
    stop_signal = signal.SIGINT
    # Postgres refuses to run as root.
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None

    @property
    def url(self):
        return f"postgres://retention@127.0.0.1:{self.port}/postgres"

    @property
    def command(self):
        return ["postgres", "-D", ".", "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F"]

    def initialize_directory(self):
        if self.user:
            shutil.chown(self.directory, self.user)
        options = ["--username=retention", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        assert self.spawn_process("initdb", *options, ".").wait() == 0

    def connect(self):
        psycopg.connect(self.url).close()


class RedisService(LocalService):
    """A Redis server without persistence, so that a restart loses every message."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    @property
    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]

    def connect(self):
        with redis.Redis.from_url(self.url) as client:
            client.ping()


if __name__ == "__main__":
    with PostgresService() as database, RedisService() as broker:
        service_urls = {"DATABASE_URL": database.url, "REDIS_URL": broker.url}
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | service_urls))
