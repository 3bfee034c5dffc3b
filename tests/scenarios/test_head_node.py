"""The scheduler is killed, doubled, frozen, starved or edited under."""

import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from harness import counting, wait_until
from sqlalchemy import update

from orchestrator.store.tables import campaigns

GATED = {"command": counting("--gate")}


def test_resume_after_kill_9_adopts_the_same_jobs(on_slurm, slurm):
    study = on_slurm.write(8, simulator=GATED)
    scheduler = study.start()
    study.wait_for_starts(2)
    jobs = sorted(slurm.live_jobs())
    study.kill(scheduler)
    assert study.status()["scheduler"] is None

    # Work goes on without a scheduler, for as long as the offers last.
    study.open_gate()
    wait_until(lambda: len(study.ledger("end")) >= 2)
    study.call("resume")

    study.assert_complete(8)
    assert sorted(job.batch_id for job in study.jobs()) == jobs
    assert {entry["job"] for entry in study.ledger()} == set(jobs)
    assert not slurm.live_jobs()


def test_ctrl_c_leaves_simulations_running_and_says_what_to_do(study):
    scheduler = study.write(simulator=GATED).start()
    started = study.wait_for_starts(2)
    os.killpg(scheduler.pid, signal.SIGINT)
    study.finish(scheduler, code=130)
    assert "orchestrator resume" in study.output and "stop --cancel" in study.output
    assert all(psutil.pid_exists(entry["pid"]) for entry in started)
    study.open_gate()
    study.call("resume")
    study.assert_complete(4)


def test_a_second_scheduler_refuses_and_says_where_the_first_runs(study):
    first = study.write(simulator=GATED).start()
    study.wait_for_starts(1)
    assert f"process {first.pid} on" in study.call("run", code=1)

    # From another login node, a dead owner looks like a living one until its heartbeat is old.
    study.kill(first)
    owner = study.store.header().owner | {"host": "login2", "machine": "another"}
    with study.store.engine.begin() as connection:
        connection.execute(update(campaigns), {"owner": owner})
    assert "on login2" in study.call("resume", code=1)
    with study.store.engine.begin() as connection:
        connection.execute(update(campaigns), {"heartbeat": study.store.header().heartbeat - 100})
    study.open_gate()
    study.call("resume")
    study.assert_complete(4)


def test_a_scheduler_that_is_frozen_replaced_and_continued_writes_nothing(study):
    study.environment["ORCHESTRATOR_LEASE_SECONDS"] = "3"
    frozen = study.write(6, simulator=GATED).start()
    wait_until(lambda: study.status()["trials"]["running"] == study.status()["offered"] == 2)
    # Holding SQLite's write lock ourselves shows that the scheduler is not frozen inside a transaction.
    with study.store.engine.execution_options(writing=True).begin():
        frozen.send_signal(signal.SIGSTOP)
        wait_until(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
    wait_until(lambda: study.status()["scheduler"] is None)

    successor = study.start("resume")
    wait_until(lambda: (study.status()["scheduler"] or {}).get("pid") == successor.pid)
    study.open_gate()
    frozen.send_signal(signal.SIGCONT)
    study.finish(frozen, code=1)
    study.finish(successor)
    assert "Another scheduler has taken over" in study.output
    study.assert_complete(6)


def test_single_passes_finish_a_campaign(on_slurm, slurm):
    study = on_slurm.write(5)
    study.call("run", "--once")
    while not study.status()["finished"] or slurm.live_jobs():
        assert study.status()["scheduler"] is None
        wait_until(lambda: not list(study.folder.offers.iterdir()))
        study.call("run", "--once")
    study.assert_complete(5)


def test_a_detached_scheduler_finishes_the_campaign(study):
    assert "logs to" in study.write().call("run", "--detach")
    wait_until(lambda: study.status()["finished"] and not study.status()["scheduler"])
    study.assert_complete(4)
    assert "trial 4 completed" in study.call("logs")


def test_light_commands_and_idle_passes_load_no_numpy_and_the_scheduler_has_few_threads(study):
    scheduler = study.write(simulator=GATED, learner={"strategy": "auto"}).start()
    wait_until(lambda: study.status()["trials"]["running"] == study.status()["offered"] == 2)
    assert psutil.Process(scheduler.pid).num_threads() <= 4
    study.kill(scheduler)
    for words in (["--help"], ["status", study.root], ["run", "--once", study.root], ["stop", study.root]):
        command = [sys.executable, "-X", "importtime", "-m", "orchestrator", *words]
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "orchestrator.cli" in imports and "numpy" not in imports


def test_a_full_disk_is_named_and_outlasted(study):
    study.write(6, simulator=GATED)
    command = [sys.executable, "-m", "orchestrator", "run", study.root]
    scheduler = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    study.processes.append(scheduler)
    study.wait_for_starts(2)
    # No file may grow or be rewritten: as good as a full disk, for the scheduler and for its agents.
    processes = [psutil.Process(scheduler.pid), *study.local_agents()]
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
    study.open_gate()
    wait_until(lambda: len(study.ledger("end")) == 2)
    assert not list(study.folder.reports.glob("new-*"))
    for process in processes[1:]:
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    assert any("cannot use the store or the folder" in line for line in scheduler.stdout)
    processes[0].rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))

    said = scheduler.communicate()[0]
    assert scheduler.returncode == 0 and "work again" in said, said
    study.assert_complete(6)


def test_budget_bounds_rule_and_resources_may_change_midway(study):
    scheduler = study.write(4, simulator=GATED).start()
    wait_until(lambda: study.status()["offered"] == 2 and len(study.ledger()) == 2)
    study.write(6, parameters={"x": {"low": 2.0, "high": 3.0}}, cluster={"cores": 2})
    wait_until(lambda: all(job.dismissed for job in study.jobs()) and study.status()["budget"]["trials"] == 6)
    study.open_gate()
    study.finish(scheduler)
    study.assert_complete(6)
    assert sorted(trial.parameters["x"] >= 2 for trial in study.trials()) == [False] * 2 + [True] * 4

    study.write(goal={"success": "y < 2.5"}).call("resume")
    study.assert_complete(6)
    assert all(trial.success == (trial.parameters["x"] < 2.5) for trial in study.trials())


def test_an_edit_that_voids_results_is_refused_with_the_way_forward(study):
    study.write(2).call("run")
    original = dict(study.tables)
    for edit, way_forward in [
        ({"parameters": {"x": {"low": 0, "high": 1}, "z": {"low": 0, "high": 1}}}, "new folder"),
        ({"goal": {"success": "never_written > 1"}}, "cannot be judged"),
        ({"store": {"url": "sqlite:///elsewhere.db"}}, "Put the URL"),
        ({"simulator": {"command": counting("--label other")}}, "--keep-results"),
    ]:
        study.tables = dict(original)
        assert way_forward in study.write(3, **edit).call("resume", code=1)
        study.assert_complete(2)
    study.call("resume", "--keep-results")
    study.assert_complete(3)


def test_a_half_edited_file_stops_neither_the_campaign_nor_status(study):
    scheduler = study.write(simulator=GATED).start()
    study.wait_for_starts(2)
    study.folder.campaign_file.write_text("[parameters\n")
    wait_until(lambda: study.status()["refused_edit"])
    assert "not valid TOML" in study.call("status")
    study.open_gate()
    study.finish(scheduler)
    study.assert_complete(4)


def test_a_renamed_folder_keeps_its_running_trials(study, make_study, tmp_path):
    study.write(
        2,
        simulator={
            "command": f"until [ -e {tmp_path}/open ]; do sleep 0.1; done; echo '{{\"y\": {{{{ x }}}}}}' > result.json"
        },
    )
    scheduler = study.start()
    wait_until(lambda: study.status()["trials"]["running"] == 2)
    wait_until(lambda: len(list(study.folder.trials.glob("*/*/stdout.log"))) == 2)
    study.kill(scheduler)
    study.root.rename(tmp_path / "renamed")
    (tmp_path / "open").touch()
    renamed = make_study("renamed")
    renamed.call("resume")
    renamed.assert_complete(2, once=False)
    assert renamed.causes(1) == renamed.causes(2) == ["completed"]


def test_a_copied_folder_leaves_the_originals_jobs_alone(on_slurm, slurm, make_study):
    original = on_slurm.write(simulator=GATED)
    scheduler = original.start()
    wait_until(lambda: original.status()["trials"]["running"] == original.status()["offered"] == 2)
    jobs = sorted(slurm.live_jobs())
    copy = make_study("copy")
    shutil.copytree(original.root, copy.root, dirs_exist_ok=True)

    copy.call("stop", "--cancel")
    assert sorted(slurm.live_jobs()) == jobs
    original.open_gate()
    original.finish(scheduler)
    original.assert_complete(4)
    copy.open_gate()
    copy.call("resume")
    copy.assert_complete(4, once=False)
    original.assert_complete(4)


@pytest.mark.parametrize("backend", ["local", "slurm"])
def test_others_cannot_write_into_a_campaign_whatever_the_umask(backend, make_study, request):
    study = make_study(**(request.getfixturevalue("slurm").cluster if backend == "slurm" else {}))
    before = os.umask(0)
    try:
        study.root.chmod(0o777)
        subprocess.run([sys.executable, "-m", "orchestrator", "init", "blank", study.root], check=True)
        text = study.folder.campaign_file.read_text().partition("[cluster]")[0]
        cluster = "".join(f"{key} = {json.dumps(value)}\n" for key, value in study.tables["cluster"].items())
        study.folder.campaign_file.write_text(f"{text}[cluster]\n{cluster}[budget]\ntrials = 2\n")
        study.call("run")
    finally:
        os.umask(before)
    assert study.status()["trials"]["completed"] == 2
    assert [path for path in [study.root, *study.root.rglob("*")] if path.stat().st_mode & 0o022] == []
