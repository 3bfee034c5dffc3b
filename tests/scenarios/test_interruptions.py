"""Jobs end under running trials, on real SLURM."""

import fcntl
import signal

import psutil
import pytest
import sandbox
from harness import counting, saving, wait_until

ONE_JOB = {"jobs": 1}


def assert_continued(study, cause):
    first, second = study.ledger()
    assert second["step"] > 0 and second["job"] != first["job"]
    study.assert_complete(1, once=False)
    assert study.causes() == [cause, "completed"] and cause in study.call("status")


def wait_for_a_periodic_save(study):
    started = study.wait_for_starts(1)[0]
    wait_until((study.folder.work(1, 1) / "state.json").exists)
    return started


def finish_on_the_second_attempt(study, scheduler):
    study.wait_for_starts(2)
    study.open_gate()
    study.finish(scheduler)


@pytest.mark.parametrize("asking", [{"signal": "USR1"}, {"stop_file": "STOP"}], ids=["signal", "stop file"])
def test_preemption_with_a_warning(on_slurm, slurm, asking):
    # Saving outlasts both the shell and SLURM's wait between TERM and KILL, so only the early notice saves it.
    simulator = saving(f"--gate --save-on {asking.get('signal', 'STOP')} --save-takes 6", **asking)
    simulator["command"] += " | tee log"
    study = on_slurm.write(1, simulator=simulator, cluster=ONE_JOB)
    slurm.set_grace(30)
    scheduler = study.start()
    job = study.wait_for_starts(1)[0]["job"]
    wait_until(lambda: "sleep" in sandbox.slurm("squeue", "-h", "-s", "-j", job))
    slurm.preempt(slurm.node_of(job))
    finish_on_the_second_attempt(study, scheduler)
    assert_continued(study, "preempted")
    assert study.ledger()[1]["step"] == study.ledger("saved")[0]["step"]


def test_preemption_with_term_only(on_slurm, slurm):
    study = on_slurm.write(1, simulator=saving("--gate --save-on TERM", signal="TERM"), cluster=ONE_JOB)
    slurm.set_grace(0)
    scheduler = study.start()
    slurm.preempt(slurm.node_of(study.wait_for_starts(1)[0]["job"]))
    finish_on_the_second_attempt(study, scheduler)
    assert_continued(study, "preempted")


@pytest.mark.parametrize("fault", ["kill", "node failure", "scancel"])
def test_periodic_checkpoints_count_after_an_end_without_warning(on_slurm, slurm, fault):
    study = on_slurm.write(1, simulator=saving("--gate --periodic"), cluster=ONE_JOB)
    scheduler = study.start()
    started = wait_for_a_periodic_save(study)
    if fault == "kill":
        sandbox.slurm("scancel", "--signal=KILL", "--full", started["job"])
    elif fault == "node failure":
        slurm.fail(slurm.node_of(started["job"]))
    else:
        sandbox.slurm("scancel", started["job"])
    finish_on_the_second_attempt(study, scheduler)
    assert_continued(study, "node failure" if fault == "node failure" else "cancelled")


def test_a_simulator_does_not_outlive_its_agent(study):
    study.write(1, simulator=saving("--gate --periodic"), cluster=ONE_JOB)
    scheduler = study.start()
    started = wait_for_a_periodic_save(study)
    simulator = psutil.Process(started["pid"])
    study.local_agents()[0].kill()
    wait_until(lambda: not simulator.is_running() or simulator.status() == psutil.STATUS_ZOMBIE)
    finish_on_the_second_attempt(study, scheduler)
    assert study.causes() == ["lost", "completed"] and study.ledger()[1]["step"] > 0


def test_finished_stages_are_not_run_again(on_slurm):
    stages = [
        {"name": "impact", "command": f"{counting('--label impact')}; echo pristine > handoff"},
        {
            "name": "orbit",
            "command": f"grep -x pristine handoff; echo spoilt > handoff; {counting('--label orbit --gate')}",
        },
    ]
    study = on_slurm.write(1, simulator={"stages": stages}, cluster=ONE_JOB)
    scheduler = study.start()
    sandbox.slurm("scancel", study.wait_for_starts(2)[0]["job"])
    study.wait_for_starts(3)
    study.open_gate()
    study.finish(scheduler)
    assert [entry["label"] for entry in study.ledger()] == ["impact", "orbit", "orbit"]
    study.assert_complete(1, once=False)


def test_a_trial_that_needs_three_walltimes_finishes(on_slurm):
    simulator = saving("--seconds 13 --save-on USR1", signal="USR1", save_seconds=3)
    study = on_slurm.write(1, simulator=simulator, cluster=ONE_JOB | {"walltime": "9s"})
    study.call("run")
    study.assert_complete(1, once=False)
    *interrupted, last = study.causes()
    assert len(interrupted) >= 2 and set(interrupted) == {"walltime"} and last == "completed"
    assert [entry["step"] for entry in study.ledger()[1:]] == [
        entry["step"] for entry in study.ledger("saved")
    ]


def test_a_trial_that_can_neither_save_nor_fit_is_reported(on_slurm):
    study = on_slurm.write(
        1, simulator={"command": counting("--gate")}, cluster=ONE_JOB | {"walltime": "00:01:00"}
    )
    assert "Raise cluster.walltime or add a checkpoint" in study.call("run", code=1)
    assert study.causes() == ["walltime"] and study.trials()[0].success is None


def test_an_agent_starts_nothing_that_cannot_finish(study):
    study.write(3, simulator={"command": counting("--seconds 6")}, cluster=ONE_JOB | {"walltime": "11s"})
    study.call("run")
    study.assert_complete(3)
    assert len(study.jobs()) == 3


def test_a_suspended_job_continues_and_counts_once(on_slurm):
    study = on_slurm.write(
        2, simulator={"command": counting("--gate")}, cluster=ONE_JOB | {"time_limit": "18s"}
    )
    study.wrap("squeue", '$real "$@" | tee -a "$here/queue"')
    scheduler = study.start()
    job = study.wait_for_starts(1)[0]["job"]
    sandbox.slurm("scontrol", "suspend", job)
    # For longer than the time limit, and many times as long as a silent job would be given.
    wait_until(lambda: (study.root / "queue").read_text().count(f"{job}|SUSPENDED") >= 40)
    sandbox.slurm("scontrol", "resume", job)
    study.open_gate()
    study.finish(scheduler)
    study.assert_complete(2)


@pytest.mark.parametrize("late", ["within the settling time", "after it"])
def test_a_result_that_shows_up_after_its_job_has_left(on_slurm, slurm, late):
    in_time = late.startswith("within")
    cluster = ONE_JOB | {"idle_seconds": 0.1, "settle_seconds": 300 if in_time else 1}
    study = on_slurm.write(1, simulator={"command": counting("--gate")}, cluster=cluster)
    scheduler = study.start()
    study.wait_for_starts(1)
    study.kill(scheduler)
    study.open_gate()
    wait_until(lambda: not slurm.live_jobs())
    (study.root / "open").unlink()
    [report] = study.folder.reports.iterdir()
    hidden = report.rename(study.root / "on-its-way")

    scheduler = study.start("resume")
    if in_time:
        wait_until(lambda: study.jobs()[0].state == "gone")
    else:
        study.wait_for_starts(2)
    hidden.rename(report)
    # The gate stays shut, so only the late result can complete the trial.
    study.finish(scheduler)
    study.assert_complete(1, once=in_time)
    assert study.causes() == (["completed"] if in_time else ["lost", "recalled"]) and not slurm.live_jobs()


def test_64_trials_that_end_at_once_are_all_stored_while_status_runs(study):
    command = (
        "touch {{ campaign_dir }}/ready-{{ trial }}; flock -s {{ campaign_dir }}/gate true; echo y = {{ x }}"
    )
    simulator = {"command": command, "outputs": {"y": {"pattern": r"y = (\S+)"}}}
    study.write(64, simulator=simulator, cluster={"jobs": 2, "trials_per_job": 32})
    with (study.root / "gate").open("w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        scheduler = study.start()
        wait_until(lambda: len(list(study.root.glob("ready-*"))) == 64)
    while scheduler.poll() is None:
        assert sum(study.status()["trials"].values()) <= 64
    study.finish(scheduler)
    study.assert_complete(64, once=False)


def test_running_out_of_memory_is_told_apart(on_slurm):
    command = "{{ python }} -c \"import time; hoard = b'x' * 400_000_000; time.sleep(100)\""
    study = on_slurm.write(1, simulator={"command": command}, cluster=ONE_JOB | {"memory": "150MB"})
    assert "Raise cluster.memory" in study.call("run", code=1)
    assert study.causes() == ["out of memory"] and "trial 1, out of memory" in study.call("status")


def test_stop_holds_without_a_scheduler_and_cancel_saves_first(on_slurm, slurm):
    study = on_slurm.write(simulator=saving("--gate --save-on USR1", signal="USR1"), cluster=ONE_JOB)
    scheduler = study.start()
    study.wait_for_starts(1)
    scheduler.send_signal(signal.SIGTERM)
    study.finish(scheduler, code=130)
    study.call("stop", "--cancel")
    assert not slurm.live_jobs() and len(study.ledger("saved")) == 1
    assert study.status()["trials"] == {"completed": 0, "failed": 0, "running": 0, "waiting": 1}

    assert "stopped" in study.call("run") and len(study.ledger()) == 1
    study.open_gate()
    study.call("resume")
    study.assert_complete(4, once=False)
    assert study.causes() == ["cancelled", "completed"] and study.ledger()[1]["step"] > 0
