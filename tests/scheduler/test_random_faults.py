"""The real scheduler, folder and store, driven through random faults in random order."""

import os
import random
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from harness import Study
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated_cluster import SimulatedBackend, World

from orchestrator.backends.interface import Phase
from orchestrator.campaign.campaign import Campaign
from orchestrator.exchange import files
from orchestrator.exchange.folder import STOP
from orchestrator.exchange.messages import Cause
from orchestrator.scheduler import adviser
from orchestrator.scheduler.loop import Scheduler
from orchestrator.store import opening
from orchestrator.store.lease import Lease
from orchestrator.store.records import Attempt, OpenOffer
from orchestrator.store.store import Store

SETTLE = 90
FAULTS = [
    "kill",
    "job dies",
    "stale files",
    "very late result",
    "lost answer",
    "queue down",
    "rename errs",
    "stop",
]


class Killed(BaseException):
    """The scheduler's process ends here, with no clean-up."""


class FaultyWorld(World):
    def __init__(self, folder, rng, faults):
        super().__init__(folder)
        self.rng, self.faults = rng, set(faults)

    def strikes(self, fault, chance):
        return fault in self.faults and self.rng.random() < chance

    def queue_wait(self):
        return self.rng.choice([0, 10, 300])

    def duration(self, offer):
        return self.rng.uniform(5, 300)

    def file_delay(self, kind):
        if kind == "report" and self.strikes("very late result", 0.2):
            return 4 * SETTLE
        return self.rng.uniform(0, SETTLE) if self.strikes("stale files", 0.5) else 0

    def submit_fate(self):
        return not self.strikes("lost answer", 0.15), not self.strikes("lost answer", 0.3)

    def queue_works(self):
        return not self.strikes("queue down", 0.5)

    def on_start(self, start):
        for earlier in self.starts[start.offer.trial]:
            assert earlier.job.phase is Phase.OVER, "a trial started again while its job lived"
            assert earlier.offer.parameters == start.offer.parameters
            assert earlier.offer.attempt < start.offer.attempt
            in_time = earlier.result_shows_at and earlier.result_shows_at <= earlier.job.ended_at + SETTLE
            assert not in_time, "a finished trial was run again"

    def misbehave(self):
        for job in self.live_jobs():
            if self.strikes("job dies", 0.04):
                cause = self.rng.choice([Cause.PREEMPTED, Cause.NODE_FAILURE, Cause.CANCELLED])
                self.end(job, cause, warned=self.rng.random() < 0.5)
        if self.strikes("stop", 0.03):
            self.folder.give(STOP)
        elif self.rng.random() < 0.2:
            self.folder.lift(STOP)

    def around(self, effect):
        """Agents act, and the scheduler may die, just before and just after anything that it does."""

        def interleave():
            if self.rng.random() < 0.1:
                self.advance(self.rng.uniform(0, 3))
            if self.strikes("kill", 0.03):
                raise Killed

        def wrapped(*arguments):
            interleave()
            result = effect(*arguments)
            interleave()
            return result

        return wrapped

    def rename(self, real, source, target):
        real(source, target)
        if Path(target).parent.name != "claims" and self.strikes("rename errs", 0.3):
            raise FileNotFoundError("NFS repeated a rename that had worked")


class RestlessLearner:
    """Changes its mind after every result, so that offers are renewed as often as they can be."""

    adaptive = True

    def __init__(self, rng):
        self.rng = rng

    def suggest(self, count):
        return [{"x": self.rng.random(), "_id": 0} for _ in range(count)]

    adopt = staticmethod(lambda *_: [])
    drop = ingest = staticmethod(lambda _: None)
    reason = staticmethod(lambda _: "at random")
    weights = staticmethod(dict)
    assess = warnings = staticmethod(list)
    predict_cost = staticmethod(lambda points, quantile=0.5: np.full(len(points), 150.0))


class InlineThread:
    def __init__(self, target, daemon):
        self.start = target


def play(study, world, budget, patch):
    patch.setattr(files, "names", world.listing)
    patch.setattr(files, "token", lambda: f"{world.rng.getrandbits(40):010x}")
    patch.setattr(os, "rename", partial(world.rename, os.rename))
    patch.setattr(os, "replace", partial(world.rename, os.replace))
    patch.setattr(adviser, "Thread", InlineThread)
    patch.setattr(adviser, "learner_for", lambda campaign: RestlessLearner(world.rng))
    for owner, name in [(files, "take"), (files, "move"), (Store, "commit"), (SimulatedBackend, "submit")]:
        patch.setattr(owner, name, world.around(getattr(owner, name)))

    scheduler = None
    for turn in range(3000):
        if turn == 150:
            world.faults.clear()
        world.misbehave()
        world.advance(world.rng.choice([1, 10, 40]))
        if not scheduler:
            lease = Lease(study.folder, study.store, "scheduler")
            scheduler = Scheduler(
                study.folder, lease, lambda: world.now, partial(SimulatedBackend, world=world)
            )
        try:
            finished = scheduler.step()
        except Killed:
            study.store.release(lease.epoch)
            scheduler, finished = None, False
            world.advance(world.rng.choice([0, 0, 60, 1000]))
        assert len({record.trial for record in study.records(OpenOffer)} | set(world.starts)) <= budget
        if finished and not (study.folder.orders / STOP).exists():
            assert not [job for job in world.live_jobs() if job.listed_at <= job.submitted_at], (
                "a job was left behind"
            )
            return
    pytest.fail("the campaign never finished")


@settings(max_examples=int(os.environ.get("FAULT_EXAMPLES", 40)))
@given(
    seed=st.integers(0, 2**32),
    spared=st.sets(st.sampled_from(FAULTS)),
    budget=st.integers(1, 14),
    jobs=st.integers(1, 3),
    trials_per_job=st.integers(1, 3),
)
def test_no_fault_loses_doubles_or_overlaps_a_trial(seed, spared, budget, jobs, trials_per_job):
    with tempfile.TemporaryDirectory() as root, pytest.MonkeyPatch.context() as patch:
        study = Study(root, jobs=jobs, trials_per_job=trials_per_job, poll_seconds=30, settle_seconds=SETTLE)
        opening.create_store(study.write(budget).folder, Campaign.load(study.root).snapshot).engine.dispose()
        world = FaultyWorld(study.folder, random.Random(seed), set(FAULTS) - spared)
        play(study, world, budget, patch)

        study.assert_complete(budget, once=False)
        started = sorted(start.offer.name for starts in world.starts.values() for start in starts)
        assert [attempt.name for attempt in study.records(Attempt)] == started
        assert all(attempt.cause for attempt in study.records(Attempt))
        assert not study.records(OpenOffer)
        study.clean_up()
