"""Budgets in core-hours, by date and by quality, on a simulated cluster and clock."""

import json
import time
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial

import pytest
from harness import counting, wait_until
from simulated_cluster import SimulatedBackend, World

from orchestrator import open_campaign
from orchestrator.campaign.campaign import Campaign
from orchestrator.cli.status_text import describe
from orchestrator.scheduler.loop import Scheduler
from orchestrator.store import opening
from orchestrator.store.lease import Lease
from orchestrator.store.records import Attempt

HOUR = 3600


class HourLongWorld(World):
    def duration(self, offer):
        return HOUR * (1 + offer.parameters["x"])


def simulate(study, each_pass=lambda world: None):
    opening.create_store(study.folder, Campaign.load(study.root).snapshot).engine.dispose()
    world = HourLongWorld(study.folder)
    with Lease(study.folder, study.store, "scheduler") as lease:
        scheduler = Scheduler(study.folder, lease, lambda: world.now, partial(SimulatedBackend, world=world))
        while not scheduler.step(thorough=True):
            each_pass(world)
            world.advance(HOUR / 6)
    return world


def test_core_hours_are_used_up_and_hardly_overshot(study):
    simulate(study.write(budget={"core_hours": 120}, cluster={"cores": 4}))
    used = sum(a.cores * (a.ended_at - a.started_at) for a in study.records(Attempt)) / HOUR
    assert 120 - 8 <= used <= 120 + 4
    assert study.status()["budget"]["core_hours_used"] == pytest.approx(used)
    assert "finished: the core-hours left" in describe(study.status(), colour=False)


def test_nothing_starts_that_would_end_after_the_date(study):
    deadline = 1e9 + 12 * HOUR
    simulate(study.write(budget={"until": datetime.fromtimestamp(deadline, UTC).isoformat()}))
    last_end = max(attempt.ended_at for attempt in study.records(Attempt))
    assert deadline - 2 * HOUR < last_end < deadline + HOUR / 2 and study.status()["finished"]


def test_the_time_to_go_and_the_walltime_estimate_follow_the_real_durations(study):
    forecasts = []

    def note(world):
        if len(world.starts) >= 12:
            forecasts.append((world.now, study.status()["expected_end"]))

    world = simulate(study.write(30), note)
    then, expected = forecasts[0]
    assert expected - then == pytest.approx(world.now - then, rel=0.2)
    late = [starts[0] for starts in world.starts.values()][16:]
    assert all(s.offer.seconds_expected == pytest.approx(world.duration(s.offer), rel=0.4) for s in late)


def test_the_date_holds_while_the_scheduler_is_down(study):
    deadline = time.time() + 3600
    study.write(
        budget={"until": datetime.fromtimestamp(deadline, UTC).isoformat()}, cluster={"idle_seconds": 1}
    )
    scheduler = study.write(simulator={"command": counting("--gate")}).start()
    wait_until(lambda: study.status()["trials"]["running"] == len(list(study.folder.offers.iterdir())) == 2)
    study.kill(scheduler)
    for path in study.folder.offers.iterdir():
        offer = json.loads(path.read_text())
        assert offer["expires_at"] == pytest.approx(deadline)
        path.write_text(json.dumps(offer | {"expires_at": deadline - 7200}))  # as if the date had passed
    study.open_gate()
    wait_until(lambda: not study.local_agents())
    assert len(study.ledger()) == 2


def test_a_campaign_stops_at_its_quality_and_an_audit_tests_the_map(study):
    parameters = {"x": {"low": 0.0, "high": 1.0}, "z": {"low": 0.0, "high": 1.0, "monotonic": "increasing"}}
    simulator = {"command": "echo {{ x - z / 2 }}", "outputs": {"y": {"pattern": r"(\S+)$"}}}
    learner = {"first": [{"x": 0.25, "z": 0.75}]}
    study.write(
        parameters=parameters, simulator=simulator, budget={"trials": 150, "quality": 0.95}, learner=learner
    )
    said = study.call("run")
    status = study.status()
    assert "as good as was asked" in said and "map quality" in said and status["budget"]["used"] < 100
    assert study.trials()[0].parameters == learner["first"][0]
    assert status["assessment"]["volume"] == pytest.approx(0.25, abs=0.03)
    assert "z" in status["warnings"][0]  # success gets less likely with z, against the hint

    study.call("exclude", 2)
    study.call("resume")
    assert study.status()["assessment"] == asdict(open_campaign(study.root).learner.assess())

    study.call("audit", "--trials", 4)
    assert "came out as the map said" in study.call("resume")
    audits = [trial for trial in study.trials() if trial.forecast is not None]
    assert study.status()["audit"]["right"] == sum(t.success == (t.forecast > 0.5) for t in audits) >= 2
    assert len(audits) == 4 and study.status()["budget"]["used"] == len(study.trials()) - 4


def test_a_fixed_design_does_not_show_an_assessment_of_earlier_results(study):
    quick = {"command": "echo {{ x }}", "outputs": {"y": {"pattern": r"(\S+)$"}}}
    study.write(16, simulator=quick, learner={}).call("run")
    assert study.status()["assessment"]
    study.write(20, goal={"success": "y > 0.8"}, learner={"strategy": "sobol"}).call("run")
    assert not study.status()["assessment"]
    assert open_campaign(study.root).assessment.volume == pytest.approx(0.2, abs=0.1)
