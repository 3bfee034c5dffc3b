"""An agent's life: fill free slots with offers, pass on warnings, and leave when there is nothing to do."""

import logging
import math
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread, current_thread, main_thread

from orchestrator.agent.attempt import AttemptRunner
from orchestrator.agent.crew import Crew
from orchestrator.agent.slots import Slot, divide
from orchestrator.exchange import files
from orchestrator.exchange.folder import CANCEL, STOP, Folder, dismissal, recall
from orchestrator.exchange.messages import Cause, Claim, Offer, Report

log = logging.getLogger(__name__)

LONGEST_NAP = 5.0
DISK_FULL_PAUSE = 20.0
LISTING_SECONDS = 0.2  # for which one listing of the offers serves


@dataclass(frozen=True)
class Allocation:
    name: str
    slots: int = 1
    cores: int = 1  # of each slot, like gpus
    gpus: int = 0
    walltime: float | None = None
    elapsed: float = 0  # of the walltime, spent on set-up lines
    idle_seconds: float = 120
    notice_command: str | None = None  # ends by SIGTERM when the job is about to be preempted
    unmanaged: bool = False  # no batch system signals our simulators or enforces the walltime


def fits(offer: Offer, remaining: float, whole_job: bool, longest_seen: float) -> bool:
    """Whether an attempt can finish, or else checkpoint, in the walltime that remains."""
    if whole_job or offer.needs_whole_job:
        return whole_job
    expected = offer.seconds_expected or longest_seen
    checkpoints = [stage.checkpoint for stage in offer.stages]
    if all(checkpoints):
        return remaining > 2 * max(checkpoint.save_seconds for checkpoint in checkpoints if checkpoint)
    return remaining > min(expected, offer.seconds_allowed or math.inf)


class Agent:
    def __init__(self, folder: Folder, allocation: Allocation) -> None:
        self.folder, self.allocation = folder, allocation
        self.free = divide(allocation.slots, allocation.cores, allocation.gpus)
        self.running: dict[Slot, AttemptRunner] = {}
        # Signal handlers, the notice command and finished attempts all wake the main loop through this.
        self.events: SimpleQueue[int | Cause | Slot] = SimpleQueue()
        self.started = self.last_change = time.monotonic()
        self.deadline = self.started + (allocation.walltime or math.inf) - allocation.elapsed
        self.longest_seen = 0.0
        self.leaving: str | None = None
        self._crew = Crew()
        self._listed: Iterator[str] = iter(())
        self._listed_at = -math.inf

    def run(self) -> None:
        if current_thread() is main_thread():  # in a notebook, the signals are not ours
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1):
                signal.signal(number, lambda received, frame: self.events.put(received))
        log.info("agent %s started on %s", self.allocation.name, socket.gethostname())
        with closing(self._crew), self._listening_for_preemption():
            while self.running or not self.leaving:
                self._watch_walltime()
                try:
                    self._obey(set(files.names(self.folder.orders)))
                    self._fill_slots()
                except OSError as error:
                    log.warning("cannot read the campaign folder: %s", error)
                if not self.running and time.monotonic() - self.last_change > self.allocation.idle_seconds:
                    self.leaving = self.leaving or "idle"
                if self.running or not self.leaving:
                    self._wait()
            log.info("agent leaves: %s", self.leaving)
            files.publish(self.folder.farewells / self.allocation.name, self.leaving)

    def runner_for(self, offer: Offer, slot: Slot) -> AttemptRunner:
        return AttemptRunner(offer, self.folder, slot, not self.allocation.unmanaged)

    def _wait(self) -> None:
        # Look often just after something happened, and seldom during a day-long trial.
        now = time.monotonic()
        nap = min(LONGEST_NAP, max(0.01, (now - self.last_change) / 10))
        alarms = [self._warning_time(runner) for runner in self.running.values()] + [self.deadline]
        with suppress(Empty):
            self._handle(self.events.get(timeout=min([nap] + [at - now for at in alarms if at > now])))
            while True:
                self._handle(self.events.get_nowait())

    def _handle(self, event: int | Cause | Slot) -> None:
        if isinstance(event, Slot):
            del self.running[event]
            self.free.append(event)
            self.last_change = time.monotonic()
        elif event == Cause.PREEMPTED:
            self._warn(Cause.PREEMPTED)
        elif event == signal.SIGUSR1:
            self._warn(Cause.WALLTIME)
        else:
            # A bare TERM does not say why. The scheduler asks the batch system.
            self._end(Cause.CANCELLED if self.allocation.unmanaged else Cause.LOST)

    def _warn(self, cause: Cause) -> None:
        self.leaving = cause
        for runner in self.running.values():
            runner.warn(cause)

    def _end(self, cause: Cause) -> None:
        self.leaving = self.leaving or cause
        for runner in self.running.values():
            runner.end(cause)

    def _warning_time(self, runner: AttemptRunner) -> float:
        return self.deadline - min(runner.save_seconds, (self.allocation.walltime or 0) / 2)

    def _watch_walltime(self) -> None:
        now = time.monotonic()
        for runner in self.running.values():
            if now >= self._warning_time(runner):
                self.leaving = self.leaving or Cause.WALLTIME
                runner.warn(Cause.WALLTIME)
        if now >= self.deadline:
            (self._end if self.allocation.unmanaged else self._warn)(Cause.WALLTIME)

    def _obey(self, orders: set[str]) -> None:
        if CANCEL in orders:
            self._end(Cause.CANCELLED)
        if STOP in orders or dismissal(self.allocation.name) in orders:
            self.leaving = self.leaving or "dismissed"
        for runner in self.running.values():
            if recall(runner.offer.name) in orders:
                runner.end(Cause.RECALLED)

    def _fill_slots(self) -> None:
        if self.leaving or not self.free:
            return
        now = time.monotonic()
        whole_job = now - self.started <= max(3, 0.02 * (self.allocation.walltime or 0))
        too_long = False
        for name in self._offer_names(now):
            if (offer := Offer.parse(files.read(path := self.folder.offers / name))) is None:
                continue
            if offer.expires_at and time.time() > offer.expires_at:
                continue
            if not fits(offer, self.deadline - now, whole_job, self.longest_seen):
                too_long = True
                continue
            claim = Claim(name, self.allocation.name, socket.gethostname(), time.time(), whole_job)
            if files.take(path, self.folder.claims / claim.file_name):
                self._start(offer)
            if not self.free:
                break
        if too_long and not self.running:
            self.leaving = "too little walltime left"

    def _offer_names(self, now: float) -> Iterator[str]:
        """What is left of a listing just made, since short trials come hundreds at a time; then a new one."""
        if now - self._listed_at < LISTING_SECONDS:
            yield from self._listed
        self._listed, self._listed_at = iter(files.names(self.folder.offers)), now
        yield from self._listed

    def _start(self, offer: Offer) -> None:
        slot = self.free.pop(0)
        self.running[slot] = self.runner_for(offer, slot)
        self.last_change = time.monotonic()
        self._crew.assign(partial(self._attend, slot, self.running[slot]), at_once=len(self.running))

    def _attend(self, slot: Slot, runner: AttemptRunner) -> None:
        try:
            began = time.monotonic()
            report = runner.run()
            self.longest_seen = max(self.longest_seen, time.monotonic() - began)
            log.info("trial %d, attempt %d: %s", report.trial, report.attempt, report.cause)
            self._deliver(report)
            runner.tidy(report)
            if report.cause == Cause.DISK_FULL:
                time.sleep(DISK_FULL_PAUSE)
        except Exception:
            # The attempt has no report, and is run again only once this job has ended.
            self.leaving = "error"
            log.exception("trial %d could not be run or reported", runner.offer.trial)
        finally:
            self.events.put(slot)

    def _deliver(self, report: Report) -> None:
        """A result may have cost days, so it outwaits a full disk."""
        pause = 0.5
        while True:
            try:
                return files.publish(self.folder.reports / report.offer, report)
            except FileNotFoundError:
                raise
            except OSError as error:
                log.warning("cannot publish the report of trial %d yet: %s", report.trial, error)
                time.sleep(pause := min(2 * pause, 60))

    @contextmanager
    def _listening_for_preemption(self) -> Iterator[None]:
        if not self.allocation.notice_command:
            yield
            return
        # Through a shell, so that a node without the command only logs it.
        command = ["sh", "-c", f"exec {self.allocation.notice_command}"]
        sentinel = subprocess.Popen(command, stdin=subprocess.DEVNULL)

        def listen() -> None:
            if sentinel.wait() == 128 + signal.SIGTERM:
                self.events.put(Cause.PREEMPTED)

        Thread(target=listen, daemon=True).start()
        try:
            yield
        finally:
            sentinel.kill()
