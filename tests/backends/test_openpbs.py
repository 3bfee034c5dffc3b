"""Faults on a real OpenPBS server. The contract suite runs on it too."""

import pytest
from harness import counting, saving, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def study(openpbs, make_study):
    return make_study(**openpbs.cluster, jobs=1)


def test_a_trial_that_needs_several_walltimes_finishes(study):
    simulator = saving("--seconds 25 --save-on USR1", signal="USR1", save_seconds=4)
    study.write(1, cluster={"walltime": "15s"}, simulator=simulator).call("run")
    study.assert_complete(1, once=False)
    assert set(study.causes()[:-1]) == {"walltime"} and len(study.causes()) >= 3


def test_the_queues_own_walltime_is_known_without_job_history(study, openpbs):
    openpbs.manage(f"set queue {openpbs.cluster['queue']} resources_default.walltime = 00:00:05")
    study.write(1, simulator={"command": counting("--gate")}).call("run", code=1)
    assert [(trial.state, trial.cause) for trial in study.trials()] == [("failed", "walltime")]


@pytest.mark.parametrize(("order", "causes"), [("S", ["completed"]), ("D", ["preempted", "completed"])])
def test_preemption_by_suspending_or_deleting(study, openpbs, order, causes):
    openpbs.manage("set server job_history_enable = true")
    openpbs.manage(f"set sched preempt_order = {order}")
    openpbs.add_queue(express := f"{openpbs.cluster['queue']}x", priority=200)
    scheduler = study.write(1, simulator=saving("--gate --save-on TERM", signal="TERM")).start()
    study.wait_for_starts(1)
    everything = openpbs.call("pbsnodes", "-a").split("resources_available.ncpus = ")[1].split()[0]
    options = ["-q", express, "-l", f"select=1:ncpus={everything}", "-j", "oe", "-o", study.root / "urgent"]
    openpbs.call("qsub", *options, input="sleep 8")
    wait_until((study.root / "urgent").exists)
    study.open_gate()
    study.finish(scheduler)
    study.assert_complete(1, once=False)
    assert study.causes() == causes and (study.ledger()[-1]["step"] > 0) == (order == "D")


@pytest.mark.parametrize(
    ("cluster", "words"), [({"queue": "nosuch"}, "Unknown queue"), ({"cores": 640}, "Can Never Run")]
)
def test_a_job_that_cannot_run_stops_the_campaign(study, openpbs, cluster, words):
    assert words in study.write(cluster=cluster).call("run", code=1)
    assert not openpbs.live_jobs()


def test_check_tries_the_job_and_a_trial(study, openpbs):
    assert "qsub accepts" in study.write().call("check", "--trial")
    wait_until(lambda: not openpbs.live_jobs())


def test_trials_share_a_job(study):
    study.write(4, cluster={"trials_per_job": 2, "cores": 2, "memory": "500MB", "walltime": "10m"}).call(
        "run"
    )
    study.assert_complete(4)
