"""An agent whose attempts run as Dask tasks: `python -m orchestrator.agent.dask_agent DIR --name JOB`."""

import json
import logging
import pickle
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event
from traceback import format_exception_only
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, Security

from orchestrator.agent import dask_task, startup
from orchestrator.agent.attempt import AttemptRunner
from orchestrator.agent.carry import progressed
from orchestrator.agent.job import Agent, Allocation
from orchestrator.agent.slots import Slot
from orchestrator.errors import UserError
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Cause, Offer, Report

_OWN_CLUSTER_SETTINGS = {
    # Dask opens HTTP ports even without a dashboard, and TLS does not cover them. So they serve nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Near zero CPU while trials run.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}


class DaskAgent(Agent):
    def __init__(
        self,
        folder: Folder,
        allocation: Allocation,
        client: Client,
        resources: Mapping[str, float],
        own_cluster: bool = False,
    ) -> None:
        super().__init__(folder, allocation)
        self.client, self.own_cluster = client, own_cluster
        # They tell the user's workers apart. Ours has none, and would never run a task that asks for some.
        self.resources = {} if own_cluster else dict(resources)

    def runner_for(self, offer: Offer, slot: Slot) -> AttemptRunner:
        # A slot names this machine's cores and GPUs. Other workers may be in batch jobs, which get signalled.
        return TaskRunner(self, offer, slot if self.own_cluster else Slot())


class TaskRunner(AttemptRunner):
    """Stands in for the runner on the worker."""

    def __init__(self, agent: DaskAgent, offer: Offer, slot: Slot) -> None:
        super().__init__(offer, agent.folder, slot, not agent.own_cluster)
        self.agent, self.folder = agent, agent.folder
        self._news = Event()
        self._warning: tuple[Cause, bool] | None = None  # and whether to end

    @property
    def save_seconds(self) -> float:
        return max((s.checkpoint.save_seconds for s in self.offer.stages if s.checkpoint), default=0)

    def warn(self, cause: Cause) -> None:
        self._warning = self._warning or (cause, False)
        self._news.set()

    def end(self, cause: Cause) -> None:
        self._warning = (self._warning[0] if self._warning else cause, True)
        self._news.set()

    def run(self) -> Report:
        try:
            outcome = self._await_task()
        except (KilledWorker, CancelledError):
            outcome = dask_task.Outcome(None)
        except Exception as error:
            if self._connected():
                advice = "Every Dask worker needs the same orchestrator and Python installed"
                return self._report(
                    Cause.CRASHED, f"{advice}\n{format_exception_only(error)[-1].strip()[:1000]}"
                )
            outcome = dask_task.Outcome(None)
        if outcome.report:
            with suppress(OSError):  # the result matters more
                self._keep(outcome.logs)
            return outcome.report
        if self._warning:
            return self._report(self._warning[0])
        if self._connected():
            return self._report(Cause.WORKER_LOST)
        self.agent.leaving = "the Dask scheduler is lost"
        return self._report(Cause.LOST)

    def _await_task(self) -> dask_task.Outcome:
        client, name, told = self.agent.client, self.offer.name, None
        root, identity = str(self.folder.root.absolute()), files.read(self.folder.identity)
        assignment = dask_task.Assignment(self.offer, root, identity, self.slot, self.in_batch_job)
        # Unpacked inside the task: a worker that cannot import what a task refers to dies, and says nothing.
        future = client.submit(
            lambda packed: pickle.loads(packed)(),
            pickle.dumps(partial(dask_task.run_attempt, assignment)),
            key=f"trial-{name}",
            resources=self.agent.resources or None,
            # Continuations first, as everywhere.
            priority=self.offer.attempt,
        )
        future.add_done_callback(lambda _: self._news.set())
        while not future.done() and self._connected():
            self._news.wait(5)
            self._news.clear()
            if (warning := self._warning) and warning != told and not future.done():
                told, answers = warning, client.run(dask_task.tell, name, *warning, on_error="ignore")
                if not any(answers.values()):
                    # Unless it ended just now, it still waits for a worker.
                    time.sleep(1)
                    if not future.done():
                        future.cancel()
        outcome: dask_task.Outcome = future.result()
        return outcome

    def _connected(self) -> bool:
        return bool(self.agent.client.status == "running")

    def _keep(self, logs: Mapping[str, str]) -> None:
        for name, text in logs.items():
            files.make_folder(self.work.parent)
            files.make_folder(self.work)
            with open(self.work / name, "w", encoding="utf-8", opener=files.guarded) as log:
                log.write(text and text + "\n")

    def _report(self, cause: Cause, message: str = "") -> Report:
        offer = self.offer
        saved = progressed(self.folder, offer.trial, offer.attempt)
        return Report(offer.name, offer.trial, offer.attempt, cause, time.time(), None, message, None, saved)


@contextmanager
def own_cluster(threads: int) -> Iterator[Client]:
    """A LocalCluster that admits only the holder of a key, which exists in this process alone.

    Simulators are processes of their own, so one worker with a thread for each slot is enough.
    """
    loopback = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        dask.config.set(_OWN_CLUSTER_SETTINGS),
        LocalCluster(
            n_workers=1,
            threads_per_worker=threads,
            processes=False,
            memory_limit=0,
            host="127.0.0.1",
            protocol="tls://",
            security=Security.temporary(),
            scheduler_kwargs=loopback,
            dashboard_address=None,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def connect(address: str | None, scheduler_file: str | None, seconds: float) -> Client:
    give_up = time.monotonic() + seconds
    # Dask would wait for the file for ever.
    while scheduler_file and not Path(scheduler_file).exists():
        if time.monotonic() > give_up:
            raise UserError(
                f"cluster.scheduler_file: {scheduler_file} does not exist. Start the Dask scheduler."
            )
        time.sleep(0.2)
    try:
        return Client(address, scheduler_file=scheduler_file, timeout=seconds, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(
            f"Cannot connect to the Dask scheduler of {address or scheduler_file}: {error}"
        ) from None


def main() -> None:
    parser = startup.parser()
    parser.add_argument("--address")
    parser.add_argument("--scheduler-file")
    parser.add_argument("--resources", type=json.loads, default={})
    parser.add_argument("--connect-seconds", type=float, default=30)
    options: dict[str, Any] = vars(parser.parse_args())
    folder = startup.enter(options.pop("campaign_dir"))
    logging.getLogger("distributed").setLevel(logging.WARNING)
    resources = options.pop("resources")
    address, scheduler_file, seconds = map(options.pop, ("address", "scheduler_file", "connect_seconds"))
    allocation, own = Allocation(**options), not (address or scheduler_file)
    try:
        connection = own_cluster(allocation.slots) if own else connect(address, scheduler_file, seconds)
    except UserError as error:
        sys.exit(str(error))
    with connection as client:
        DaskAgent(folder, allocation, client, resources, own).run()


if __name__ == "__main__":
    main()
