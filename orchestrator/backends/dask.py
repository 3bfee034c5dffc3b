"""Attempts as Dask tasks. The one job is an agent on this machine, which submits them and awaits them."""

import json
import logging
import os
import shlex
import signal
from collections.abc import Sequence
from threading import Thread
from typing import TYPE_CHECKING

from orchestrator.backends.interface import BackendError
from orchestrator.backends.local import LocalBackend
from orchestrator.campaign.cluster import Cluster
from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder

if TYPE_CHECKING:
    from distributed import Client

    from orchestrator.agent.dask_agent import DaskAgent


class DaskBackend(LocalBackend):
    """The agent is a detached process, so tasks go on when the scheduler is killed."""

    agent_module = "orchestrator.agent.dask_agent"

    def __init__(self, cluster: Cluster, folder: Folder) -> None:
        super().__init__(cluster, folder)
        file = cluster.scheduler_file
        self._scheduler_file = file and str(folder.root / os.path.expanduser(file))
        # Three agents in a row must fail before the user is told.
        self._connect_seconds = cluster.command_seconds / 4

    def try_out(self, name: str) -> str:
        if self.cluster.on_this_machine:
            return super().try_out(name)
        from orchestrator.agent.dask_agent import connect

        try:
            with connect(self.cluster.address, self._scheduler_file, self._connect_seconds) as client:
                threads = client.nthreads()
        except UserError as error:
            raise BackendError(str(error)) from None
        return (
            f"the Dask scheduler answers, and has {len(threads)} workers with {sum(threads.values())} threads"
        )

    def agent_options(self) -> list[str]:
        cluster = self.cluster
        given = {
            "address": cluster.address,
            "scheduler-file": self._scheduler_file,
            "resources": cluster.worker_resources and json.dumps(cluster.worker_resources),
            "connect-seconds": f"{self._connect_seconds:g}",
        }
        options = [shlex.quote(f"--{option}={value}") for option, value in given.items() if value]
        return super().agent_options() + options


class ClientBackend(DaskBackend):
    """For a Client that the user has made. It cannot be handed to another process, so the agent is a thread."""

    def __init__(self, cluster: Cluster, folder: Folder, client: "Client") -> None:
        super().__init__(cluster, folder)
        self.client = client
        self._agents: dict[str, DaskAgent] = {}

    def submit(self, name: str) -> str:
        from orchestrator.agent.dask_agent import DaskAgent
        from orchestrator.agent.job import Allocation

        # Its lines would repeat the scheduler's.
        logging.getLogger(Allocation.__module__).setLevel(logging.WARNING)
        cluster, batch_id = self.cluster, f"thread-{name}"
        allocation = Allocation(
            name,
            cluster.slots_per_job,
            walltime=cluster.walltime_seconds,
            idle_seconds=cluster.idle_seconds,
            unmanaged=True,
        )
        agent = DaskAgent(self.folder, allocation, self.client, cluster.worker_resources)
        self._agents[batch_id] = agent
        lock = self.locked(name)
        print(batch_id, end="", file=lock, flush=True)

        def serve() -> None:
            with lock:
                if self.client.status == "running":
                    agent.run()
                else:
                    self.folder.job_log(name).write_text(
                        "The Dask client is not connected. Pass a new one.\n"
                    )

        Thread(target=serve, daemon=True).start()
        return batch_id

    def cancel(self, batch_ids: Sequence[str], only_if_queued: bool) -> None:
        super().cancel(batch_ids, only_if_queued)
        for batch_id in () if only_if_queued else self._agents.keys() & batch_ids:
            self._agents[batch_id].events.put(signal.SIGTERM)
