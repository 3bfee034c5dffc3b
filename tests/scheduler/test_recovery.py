"""Mishaps of the scheduler's own: a learner that fails, and a power cut that empties its offers."""

from functools import partial

import pytest
from simulated_cluster import SimulatedBackend, World

from orchestrator import Learner
from orchestrator.campaign.campaign import Campaign
from orchestrator.scheduler.loop import Scheduler
from orchestrator.store import opening
from orchestrator.store.lease import Lease


@pytest.fixture
def world(study):
    opening.create_store(study.folder, Campaign.load(study.write(8).root).snapshot).engine.dispose()
    return World(study.folder)


def schedule(study, world, passes=200):
    """Whether the campaign ends in so many passes."""
    with Lease(study.folder, study.store, "scheduler") as lease:
        scheduler = Scheduler(study.folder, lease, lambda: world.now, partial(SimulatedBackend, world=world))
        scheduler.start_afresh()
        for _ in range(passes):
            world.advance(40)
            if scheduler.step(thorough=True):
                return True
    return False


def fail_to_learn(monkeypatch, when):
    calls, ingest = [], Learner.ingest

    def failing(learner, results):
        calls.append(len(results))
        if when(len(calls)):
            raise MemoryError("no room for the model")
        ingest(learner, results)

    monkeypatch.setattr(Learner, "ingest", failing)
    return calls


def test_a_learner_that_fails_once_is_asked_again_at_the_next_result(study, world, monkeypatch, caplog):
    fail_to_learn(monkeypatch, when=lambda call: call == 2)
    assert schedule(study, world)
    study.assert_complete(8, once=False)
    assert "no room for the model" in caplog.text and not study.status()["halted"]


def test_a_learner_that_keeps_failing_halts_the_campaign_once_its_results_are_in(study, world, monkeypatch):
    calls = fail_to_learn(monkeypatch, when=lambda call: call > 1)
    assert schedule(study, world)
    study.assert_complete(2, once=False)
    assert "no room for the model" in study.status()["halted"]
    assert len(calls) <= 4 and not world.live_jobs()

    monkeypatch.undo()
    assert schedule(study, world)
    study.assert_complete(8, once=False)


def test_offers_that_never_reached_the_disk_are_made_anew(study, world):
    assert not schedule(study, world, passes=1)
    published, unpublished = study.folder.offers.iterdir()
    for path in (published, unpublished.rename(study.folder.staged / unpublished.name)):
        path.write_bytes(b"")
    for job in world.live_jobs():
        job.starts_at += 100
    assert schedule(study, world)
    study.assert_complete(8, once=False)
