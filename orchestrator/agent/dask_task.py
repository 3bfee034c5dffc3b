"""One attempt as a Dask task. This runs on a worker, which may or may not see the campaign folder."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from distributed import Worker, get_worker
from distributed.core import Status

from orchestrator.agent.attempt import AttemptRunner
from orchestrator.agent.slots import Slot
from orchestrator.exchange import files
from orchestrator.exchange.folder import STDERR, STDOUT, Folder
from orchestrator.exchange.messages import Cause, Offer, Report

RETURNED_LOG_LINES = 2000
WATCH_SECONDS = 0.5

_running: dict[str, AttemptRunner] = {}  # by offer


@dataclass(frozen=True)
class Assignment:
    offer: Offer
    root: str
    identity: str  # tells the campaign's folder from another at the same path
    slot: Slot
    in_batch_job: bool


@dataclass(frozen=True)
class Outcome:
    """No report: Dask has run the task a second time, so its first worker is lost."""

    report: Report | None
    logs: dict[str, str] = field(default_factory=dict)  # by file name, from a worker without the folder


@dataclass(frozen=True)
class _WorkerSlot(Slot):
    uploads: str = ""

    def environment(self, threads: int) -> dict[str, str]:
        # So that a function can import what `Client.upload_file` has sent.
        paths = filter(None, [os.environ.get("PYTHONPATH"), self.uploads])
        return super().environment(threads) | {"PYTHONPATH": os.pathsep.join(paths)}


def run_attempt(assignment: Assignment) -> Outcome:
    offer, folder, worker = assignment.offer, Folder(Path(assignment.root)), get_worker()
    if files.read(folder.identity) == assignment.identity:
        if folder.work(offer.trial, offer.attempt).exists():
            return Outcome(None)
        return Outcome(_run(assignment, folder, worker))
    with TemporaryDirectory(dir=worker.local_directory, ignore_cleanup_errors=True) as scratch:
        folder = Folder(Path(scratch))
        files.make_folder(folder.trials)
        report, work = _run(assignment, folder, worker), folder.work(offer.trial, offer.attempt)
        logs = {name: files.tail(work / name, RETURNED_LOG_LINES) for name in (STDOUT, STDERR)}
    # What it saved is gone, so the next attempt starts no further on.
    return Outcome(replace(report, progressed=False), logs)


def tell(offer_name: str, cause: Cause, to_end: bool) -> bool:
    """Pass on a warning, and say whether the attempt runs on this worker."""
    if runner := _running.get(offer_name):
        (runner.end if to_end else runner.warn)(cause)
    return bool(runner)


def _run(assignment: Assignment, folder: Folder, worker: Worker) -> Report:
    uploads = worker.local_directory if worker.local_directory in sys.path else ""
    slot = _WorkerSlot(**vars(assignment.slot), uploads=uploads)
    runner = AttemptRunner(assignment.offer, folder, slot, assignment.in_batch_job)
    with _watched(runner, worker):
        return runner.run()


@contextmanager
def _watched(runner: AttemptRunner, worker: Worker) -> Iterator[None]:
    """Dask cannot stop a task that has started, so the attempt ends itself once nobody awaits it."""
    key, ended = worker.get_current_task(), Event()

    def watch() -> None:
        while not ended.wait(WATCH_SECONDS):
            task = worker.state.tasks.get(key)
            if not task or task.state == "cancelled" or worker.status in (Status.closing, Status.closed):
                runner.end(Cause.WORKER_LOST)

    _running[runner.offer.name] = runner
    Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        _running.pop(runner.offer.name, None)
