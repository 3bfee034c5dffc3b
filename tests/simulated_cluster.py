"""A batch system and its agents in memory, on a simulated clock, around a real folder and a real store."""

import json
import os
from collections import defaultdict
from dataclasses import asdict, dataclass, field

from orchestrator.backends.interface import Backend, BackendError, Listing, Outlook, Phase
from orchestrator.exchange import files
from orchestrator.exchange.folder import STOP, dismissal, recall
from orchestrator.exchange.messages import Cause, Claim, Offer, Report


@dataclass
class SimulatedJob:
    name: str
    batch_id: str
    slots: int
    starts_at: float
    listed_at: float
    submitted_at: float
    phase: Phase = Phase.QUEUED
    cause: Cause | None = None
    ended_at: float = 0
    idle_since: float = 0
    running: dict = field(default_factory=dict)  # offer's name: the offer, and when it ends


@dataclass
class Start:
    offer: Offer
    job: SimulatedJob
    at: float
    ended_at: float | None = None
    result_shows_at: float | None = None


class World:
    """Subclasses add faults by overriding the methods that return a delay or a verdict."""

    def __init__(self, folder):
        self.folder = folder
        self.now = 1e9
        self.jobs = {}
        self.starts = defaultdict(list)  # by trial
        self.shows_at = {}  # file's name: when the head node first lists it
        self.queries = 0

    def queue_wait(self):
        return 0

    def duration(self, offer):
        return 100

    def file_delay(self, kind):
        return 0

    def submit_fate(self):
        """Whether the job is accepted, and whether the command says so."""
        return True, True

    def queue_works(self):
        return True

    def on_start(self, start):
        pass

    def listing(self, folder):
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        return [name for name in names if self.shows_at.get((folder.name, name), 0) <= self.now]

    def live_jobs(self):
        return [job for job in self.jobs.values() if job.phase is not Phase.OVER]

    def advance(self, seconds):
        self.now += seconds
        orders, offers = set(os.listdir(self.folder.orders)), None
        for job in self.live_jobs():
            if job.phase is Phase.QUEUED and self.now >= job.starts_at:
                job.phase, job.idle_since = Phase.RUNNING, self.now
            if job.phase is not Phase.RUNNING:
                continue
            for name, (start, ends_at) in list(job.running.items()):
                if recall(name) in orders or self.now >= ends_at:
                    self._report(start, Cause.COMPLETED if self.now >= ends_at else Cause.RECALLED)
            leaving = STOP in orders or dismissal(job.name) in orders
            if not leaving and len(job.running) < job.slots:
                offers = offers or iter(sorted(os.listdir(self.folder.offers)))
                while len(job.running) < job.slots and (name := next(offers, None)):
                    self._claim(job, name)
            if not job.running and (leaving or self.now - job.idle_since > 120):
                (self.folder.farewells / job.name).touch()
                self.end(job, None, warned=False)

    def end(self, job, cause, warned):
        for start, _ in list(job.running.values()):
            if warned:
                self._report(start, Cause.LOST)
            start.ended_at = self.now
        job.phase, job.cause, job.ended_at, job.running = Phase.OVER, cause, self.now, {}

    def _claim(self, job, name):
        offer = Offer.parse(files.read(self.folder.offers / name))
        claim = Claim(name, job.name, "node", self.now, had_whole_job=False)
        os.rename(self.folder.offers / name, self.folder.claims / claim.file_name)
        self.shows_at["claims", claim.file_name] = self.now + self.file_delay("claim")
        start = Start(offer, job, self.now)
        self.on_start(start)
        self.starts[offer.trial].append(start)
        job.running[name] = start, self.now + self.duration(offer)

    def _report(self, start, cause):
        offer, job = start.offer, start.job
        outputs = {"y": offer.parameters["x"]} if cause == Cause.COMPLETED else None
        report = Report(offer.name, offer.trial, offer.attempt, cause, self.now, outputs=outputs)
        (self.folder.reports / offer.name).write_text(json.dumps(asdict(report)))
        shows_at = self.shows_at["reports", offer.name] = self.now + self.file_delay("report")
        start.ended_at, start.result_shows_at = self.now, shows_at if outputs else None
        del job.running[offer.name]
        job.idle_since = self.now


class SimulatedBackend(Backend):
    def __init__(self, cluster, folder, world):
        super().__init__(cluster, folder)
        self.world = world

    def script(self, name):
        return name

    def submit(self, name):
        world = self.world
        accepted, admitted = world.submit_fate()
        if accepted:
            assert name not in world.jobs
            # A controller that was too busy to answer may get round to the job much later.
            listed_at = world.now + (0 if admitted else world.queue_wait())
            starts_at = listed_at + world.queue_wait()
            world.jobs[name] = SimulatedJob(
                name, str(len(world.jobs)), self.cluster.trials_per_job, starts_at, listed_at, world.now
            )
        if not (accepted and admitted):
            raise BackendError("Socket timed out", Outlook.PASSING)
        return world.jobs[name].batch_id

    def queue(self, prefix):
        world = self.world
        world.queries += 1
        if not world.queue_works():
            raise BackendError("Unable to contact the controller")
        listed = [
            job
            for job in world.jobs.values()
            if job.phase is not Phase.OVER or world.now - job.ended_at < 300
        ]
        return {
            j.name: Listing(j.batch_id, j.phase, cause=j.cause) for j in listed if j.listed_at <= world.now
        }

    def cancel(self, batch_ids, only_if_queued):
        for job in self.world.live_jobs():
            if job.batch_id in batch_ids and (job.phase is Phase.QUEUED or not only_if_queued):
                self.world.end(job, Cause.CANCELLED, warned=True)
