"""What every back end promises."""

import os
from dataclasses import asdict

import psutil
import pytest
from harness import counting, saving, wait_until

from orchestrator.backends import backend_for
from orchestrator.backends.dask import ClientBackend
from orchestrator.backends.interface import Phase
from orchestrator.campaign.campaign import Campaign
from orchestrator.exchange import files
from orchestrator.exchange.folder import dismissal
from orchestrator.exchange.messages import Report
from orchestrator.scheduler.translation import make_offer
from orchestrator.store.records import Trial

BACK_ENDS = [
    "local",
    pytest.param("slurm", marks=pytest.mark.slurm),
    "pbs",
    "dask",
    pytest.param("openpbs", marks=pytest.mark.slow),
]
AWKWARD_NAME = "it's a $(run) 100%: é"


@pytest.fixture
def study(kind, request, make_study):
    if kind in ("slurm", "pbs", "openpbs"):
        return make_study(AWKWARD_NAME, **request.getfixturevalue(kind).cluster)
    return make_study(AWKWARD_NAME, backend=kind.removesuffix(" client"))


class Bench:
    """A back end with no scheduler."""

    def __init__(self, study, client):
        self.folder, self.client = study.folder, client
        self.campaign = Campaign.load(study.root)
        self.prefix = f"orch-{files.token()}-"
        self.name = f"{self.prefix}a"
        self.folder.create()
        files.publish(self.folder.identity, self.prefix)
        self.backend = self.new_backend()

    def new_backend(self):
        if self.client:
            return ClientBackend(self.campaign.cluster, self.folder, self.client)
        return backend_for(self.campaign.cluster, self.folder)

    def offer(self, number, x):
        offer = make_offer(self.campaign, Trial(number, "waiting", {"x": x}, ""), self.backend.launcher())
        files.publish(self.folder.offers / offer.name, asdict(offer))
        return self.folder.reports / offer.name

    def living(self):
        queue = self.new_backend().queue(self.prefix)
        return {name: listing for name, listing in queue.items() if listing.phase is not Phase.OVER}


@pytest.fixture
def bench(kind, study, request):
    def make(**tables):
        client = request.getfixturevalue("dask_client") if kind == "dask client" else None
        return Bench(study.write(**tables), client)

    return make


def read(report):
    return wait_until(lambda: Report.parse(files.read(report)))


@pytest.mark.parametrize("kind", [*BACK_ENDS, "dask client"])
def test_a_job_is_found_by_name_runs_a_function_and_leaves_when_dismissed(study, bench):
    (study.root / "model.py").write_text("def simulate(x):\n    return {'y': 1 / x}\n")
    bench = bench(simulator={"function": "model.py:simulate"})
    good, bad = bench.offer(1, 0.3), bench.offer(2, 0.0)
    assert bench.living() == {}
    batch_id = bench.backend.submit(bench.name)
    assert {name: listing.batch_id for name, listing in bench.living().items()} == {bench.name: batch_id}

    assert (read(good).cause, read(good).outputs) == ("completed", {"y": 1 / 0.3})
    assert read(bad).cause == "crashed" and "ZeroDivisionError" in read(bad).message
    study.folder.give(dismissal(bench.name))
    wait_until(lambda: not bench.living())
    assert files.read(study.folder.farewells / bench.name) == "dismissed"


@pytest.mark.parametrize("kind", [*BACK_ENDS, "dask client"])
def test_cancelling_ends_the_simulator_and_blames_no_trial(study, bench, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    bench = bench(simulator={"command": counting("--gate")})
    report = bench.offer(1, 0.3)
    batch_id = bench.backend.submit(bench.name)
    simulator = psutil.Process(study.wait_for_starts(1)[0]["pid"])
    assert bench.client or "PGPASSWORD" not in simulator.environ()

    bench.backend.cancel([batch_id], only_if_queued=True)
    assert bench.living()[bench.name].phase is Phase.RUNNING and simulator.is_running()
    bench.backend.cancel([batch_id], only_if_queued=False)
    assert read(report).cause in ("cancelled", "lost", "preempted")
    wait_until(lambda: not bench.living())
    assert not simulator.is_running()
    bench.backend.cancel([batch_id], only_if_queued=False)


@pytest.mark.parametrize("kind", BACK_ENDS)
def test_a_failed_setup_line_starts_nothing_and_leaves_its_words(study, bench):
    bench = bench(cluster={"setup": ["cat campaign.toml >/dev/null", "ls no-such-module"]})
    bench.offer(1, 0.3)
    bench.backend.submit(bench.name)
    wait_until(lambda: not bench.living())
    assert "no-such-module" in "".join(map(files.tail, bench.backend.logs(bench.name)))
    assert len(os.listdir(study.folder.offers)) == 1


@pytest.mark.parametrize("kind", BACK_ENDS)
def test_a_campaign_outlives_kill_9_and_a_cancel_without_losing_work(study):
    study.write(4, simulator=saving("--gate --save-on USR1", signal="USR1", save_seconds=30))
    scheduler = study.start()
    started = study.wait_for_starts(2)
    study.kill(scheduler)
    assert all(psutil.pid_exists(entry["pid"]) for entry in started)

    study.call("stop", "--cancel")
    saved = {entry["trial"]: entry["step"] for entry in study.ledger("saved")}
    assert len(saved) == len(study.ledger()) == 2
    study.open_gate()
    study.call("resume")
    study.assert_complete(4, once=False)
    assert {e["trial"]: e["step"] for e in study.ledger()[2:] if e["trial"] in saved} == saved
    assert len(study.ledger()) == 6
    assert [study.causes(trial) for trial in saved] == [["cancelled", "completed"]] * 2
