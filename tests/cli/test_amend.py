"""`retry`, `exclude`, `logs` and `stop`, with a scheduler up and without."""

import psutil
from harness import counting, wait_until


def test_trials_are_retried_and_excluded_while_the_campaign_runs(study):
    scheduler = study.write(2, simulator={"command": f"echo hello; {counting('--gate')}"}).start()
    started = {entry["trial"]: entry["pid"] for entry in study.wait_for_starts(2)}
    wait_until(lambda: study.status()["trials"]["running"] == 2)
    assert "hello" in study.call("logs", 1)
    study.call("exclude", 1)
    study.call("retry", 2)
    assert "no trial 9" in study.call("retry", 2, 9, code=1)
    study.wait_for_starts(3)
    wait_until(lambda: not any(map(psutil.pid_exists, started.values())))
    study.open_gate()
    study.finish(scheduler)
    assert [(t.state, t.cause) for t in study.trials()] == [
        ("failed", "excluded"),
        ("completed", "completed"),
    ]
    assert study.causes(2) == ["recalled", "completed"]


def test_with_no_scheduler_up_a_command_takes_the_lease_itself(study):
    command = f"[ {{{{ trial }}}} != 2 ] || cat {{{{ campaign_dir }}}}/licence; {counting()}"
    study.write(3, simulator={"command": command}).call("run")
    assert "trial 2, crashed: exit code 1: cat:" in study.call("status")

    before = study.trials()[0]
    study.call("exclude", 1)
    assert (study.trials()[0].success, study.trials()[0].outputs) == (None, before.outputs)
    assert "1 of the failed excluded" in study.call("status")
    study.write(3)
    assert "has changed" in study.call("status")
    study.call("exclude", 1, "--undo")
    assert study.trials()[0] == before

    (study.root / "licence").touch()
    assert "orchestrator resume" in study.call("retry", "--failed")
    study.call("resume")
    study.assert_complete(3)


def test_stop_lets_running_trials_finish_and_starts_nothing_even_with_no_scheduler(study):
    scheduler = study.write(6, simulator={"command": counting("--gate")}).start()
    wait_until(lambda: study.status()["trials"]["running"] == study.status()["offered"] == 2)
    study.kill(scheduler)
    study.call("stop")
    study.open_gate()
    wait_until(lambda: not study.local_agents())
    study.call("run")
    study.assert_complete(2)
    study.call("resume")
    study.assert_complete(6)


def test_commands_on_a_campaign_that_has_not_started(study):
    assert "orchestrator init" in study.call("status", code=1)
    study.write()
    for command in ("resume", "stop", "logs"):
        assert "has not started" in study.call(command, code=1)
    assert "not started" in study.call("status")
    assert not study.folder.state.exists()


def test_a_campaign_that_began_with_an_import_is_still_vetted(study):
    study.write(simulator={"command": counting(), "requires": ["no_such_module"]})
    (study.root / "runs.csv").write_text("x,y\n0.2,0.2\n")
    study.call("import", study.root / "runs.csv")
    assert "pip install no_such_module" in study.call("run", code=1) and not study.jobs()
