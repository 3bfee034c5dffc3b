"""What tests need besides Python: a Postgres server that they start, and a way to say that something is missing."""

import glob
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from harness import wait_until

DEPLOY = Path(__file__).parents[1] / "deploy"


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("ORCHESTRATOR_TESTS_MAY_NOT_SKIP") else pytest.skip)(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """Run by deploy/postgres-server."""

    def __init__(self, home):
        self.home, self.port, self._members = Path(home), free_port(), count(1)
        # Postgres refuses root, and another user may not be able to reach this repository.
        nobody = pwd.getpwnam("nobody")
        self.account = (
            {"user": "nobody", "group": nobody.pw_gid, "extra_groups": []} if os.getuid() == 0 else {}
        )
        self.script = shutil.copy(DEPLOY / "postgres-server", self.home)
        if self.account:
            shutil.chown(self.home, "nobody")

    def call(self, verb, *words):
        done = subprocess.run(
            [self.script, verb, self.home / "server", *words],
            env={"PATH": os.environ["PATH"], "POSTGRES_PORT": str(self.port)},
            cwd=self.home,
            capture_output=True,
            text=True,
            **self.account,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def new_member(self):
        """The URL, with its password, of a member who has no tables yet."""
        host, port, database, name, password = self.call("member", f"member{next(self._members)}").split(":")
        return f"postgresql+psycopg://{name}:{password}@{host}:{port}/{database}"


@contextmanager
def postgres_server():
    require(
        shutil.which("pg_ctl") or glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), "Postgres is not installed"
    )
    with tempfile.TemporaryDirectory() as home:
        server = Postgres(home)
        try:
            server.call("up")
            yield server
        finally:
            server.call("down")


class OpenPbs:
    """A real server that is there for tests: they change its settings. Needs root."""

    def __init__(self):
        self.cluster = {
            "backend": "pbs",
            "queue": f"test{os.urandom(4).hex()}",
            "poll_seconds": 1,
            "settle_seconds": 2,
        }
        self.queues = []

    def call(self, *words, **options):
        return subprocess.run(words, capture_output=True, text=True, check=True, **options).stdout.strip()

    def manage(self, order):
        self.call("qmgr", "-c", order)

    def add_queue(self, name, priority=0):
        self.manage(f"create queue {name} queue_type=execution,enabled=true,started=true,priority={priority}")
        self.queues.append(name)

    def live_jobs(self):
        return [job for queue in self.queues for job in self.call("qselect", "-q", queue).split()]


@contextmanager
def openpbs_server():
    require(os.environ.get("ORCHESTRATOR_TEST_PBS"), "no OpenPBS for tests: see docs/backends.md")
    server = OpenPbs()
    server.manage("set server job_history_enable = false")
    server.add_queue(server.cluster["queue"])
    try:
        yield server
    finally:
        for job in server.live_jobs():
            subprocess.run(["qdel", job], capture_output=True)
        wait_until(lambda: not server.live_jobs())
        server.manage("set server job_history_enable = false")
        for queue in server.queues:
            # Until the server has forgotten its finished jobs, it is busy; a new name is taken next time.
            subprocess.run(["qmgr", "-c", f"delete queue {queue}"], capture_output=True)
