"""Agents as detached processes on this machine. A job lives for as long as it holds its lock file."""

import fcntl
import os
import shlex
import signal
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

from orchestrator.backends.commands import without_secrets
from orchestrator.backends.interface import AGENT_MODULE, AGENT_PYTHON, Backend, Listing, Phase
from orchestrator.campaign.cluster import Cluster
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder


class LocalBackend(Backend):
    default_poll_seconds = 0.2
    default_settle_seconds = 0.0
    agent_module = AGENT_MODULE

    def __init__(self, cluster: Cluster, folder: Folder) -> None:
        super().__init__(cluster, folder)
        self._children: list[subprocess.Popen[bytes]] = []

    def script(self, name: str) -> str:
        agent = [
            AGENT_PYTHON,
            "-m",
            self.agent_module,
            shlex.quote(str(self.folder.root)),
            "--name",
            name,
            "--unmanaged",
        ]
        return "\n".join(
            ["#!/usr/bin/env bash", *self.prologue(), " ".join(agent + self.agent_options()), ""]
        )

    def locked(self, name: str) -> TextIO:
        lock = open(self.folder.locks / name, "w", opener=files.guarded)  # noqa: SIM115
        fcntl.flock(lock, fcntl.LOCK_EX)
        return lock

    def submit(self, name: str) -> str:
        with (
            self.locked(name) as lock,
            open(self.folder.job_log(name), "a", opener=files.guarded) as log,
        ):
            # The child inherits the lock, so there is no moment at which it lives unseen.
            child = subprocess.Popen(
                ["bash", "-c", self.script(name)],
                cwd=self.folder.root,
                env=without_secrets(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
            self._children.append(child)
            lock.write(batch_id := f"{child.pid}@{socket.gethostname()}")
        return batch_id

    def queue(self, prefix: str) -> dict[str, Listing]:
        self._children = [child for child in self._children if child.poll() is None]
        listings = {}
        for name in files.names(self.folder.locks):
            with suppress(FileNotFoundError), open(self.folder.locks / name) as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    listings[name] = Listing(lock.read(), Phase.RUNNING)
                else:
                    os.unlink(lock.name)
        return listings

    def cancel(self, batch_ids: Sequence[str], only_if_queued: bool) -> None:
        for batch_id in () if only_if_queued else batch_ids:
            pid, _, host = batch_id.partition("@")
            if host == socket.gethostname():
                with suppress(ProcessLookupError):
                    os.killpg(int(pid), signal.SIGTERM)
