"""What simulators return, and what they are given."""

import json

from harness import counting, wait_until

Y = {"y": {"pattern": r"y = (\S+)"}}


def test_nothing_but_a_finite_output_of_a_clean_exit_is_an_outcome(study):
    ways = {
        "fine": """echo '{"y": 1, "unused": NaN}' > result.json""",
        "exit code": """echo '{"y": 1}' > result.json; echo boom >&2; exit 3""",
        "piped crash": """echo '{"y": 1}' > result.json; false | tee log""",
        "missing": "true",
        "empty": "touch result.json",
        "not finite": """echo '{"y": NaN}' > result.json""",
        "text": """echo '{"y": "high"}' > result.json""",
        "too slow": "sleep 100",
    }
    command = "".join(f"{{% if way == '{way}' %}}{code}{{% endif %}}" for way, code in ways.items())
    # All at once, so that the one result is in before the failures could halt the campaign.
    cluster = {"jobs": 1, "trials_per_job": 8, "time_limit": "3s"}
    study.write(
        8, parameters={"way": {"choices": list(ways)}}, simulator={"command": command}, cluster=cluster
    )
    study.call("run")
    listed = json.loads(study.call("trials", "--format", "json"))
    assert {t["parameters"]["way"]: (t["state"], t["success"], t["cause"]) for t in listed} == {
        "fine": ("completed", True, "completed"),
        "too slow": ("failed", None, "time limit"),
        **dict.fromkeys(["exit code", "piped crash"], ("failed", None, "crashed")),
        **dict.fromkeys(["missing", "empty", "not finite", "text"], ("failed", None, "unreadable output")),
    }
    status = json.loads(study.call("status", "--json"))
    assert (
        status["trials"] == {"completed": 1, "failed": 7, "running": 0, "waiting": 0}
        and status["successes"] == 1
    )


def test_a_broken_simulator_stops_the_campaign_early_and_its_trials_run_after_the_fix(study):
    study.write(200, simulator={"command": "echo 'cannot open tables.dat' >&2; exit 2"})
    assert "cannot open tables.dat" in study.call("run", code=1).partition("\nerror: ")[2]
    assert len(study.trials()) <= 12 and "trial 1" in study.call("logs", 1)
    assert "halted" in study.call("status")
    study.call("run", "--once", code=1)

    study.write(12, simulator={"command": counting()}).call("resume")
    study.assert_complete(12)


def test_quick_crashes_in_one_part_do_not_stop_slow_trials_elsewhere(study):
    command = f"{{% if x < 0.8 %}}exit 1{{% else %}}{counting('--gate')}{{% endif %}}"
    scheduler = study.write(
        30, simulator={"command": command}, cluster={"jobs": 1, "trials_per_job": 8}
    ).start()
    wait_until(lambda: len(study.trials()) == 30 or scheduler.poll() is not None)
    study.open_gate()
    study.finish(scheduler)
    assert all((trial.state == "failed") == (trial.parameters["x"] < 0.8) for trial in study.trials())


def test_a_region_that_crashes_is_sampled_less_and_shown(study):
    command = "{% if z > 0.6 %}exit 1{% else %}echo y = {{ x }}{% endif %}"
    parameters = {name: {"low": 0.0, "high": 1.0} for name in "xz"}
    study.write(
        50, parameters=parameters, simulator={"command": command, "outputs": Y}, learner={"strategy": "auto"}
    )
    said = study.call("run")
    later = sorted(study.trials(), key=lambda trial: trial.end_order)[20:]
    assert (
        sum(trial.state == "failed" for trial in later) / len(later) < 0.3
    )  # the region is 0.4 of the space
    assert "crash" in said.rpartition("failures")[2].partition("\n\n")[2]


def test_awkward_text_stays_text_and_numbers_keep_every_digit(make_study, slurm):
    study = make_study('it\'s a "b" $(c) 100%j;', **slurm.cluster)
    choices = ["two words", "it's", '"; touch pwned; "', "$(touch pwned) `id` \\ *", "ü\nx"]
    (study.root / "deck.in").write_text("{{ x }}|{{ kind }}")
    (study.root / "sim").write_text('#!/bin/bash\nprintf "%s\\0" "$@" > arguments; echo y = $1\n')
    (study.root / "sim").chmod(0o755)
    command = """{{ campaign_dir }}/sim {{ x }} {{ kind }} "<{{ kind }}>" '<{{ kind }}>'"""
    parameters = {"x": {"low": 1e-30, "high": 1e30, "log": True}, "kind": {"choices": choices}}
    study.write(
        10, parameters=parameters, simulator={"command": command, "templates": ["deck.in"], "outputs": Y}
    )
    study.call("run")

    study.assert_complete(10, once=False)
    assert {trial.parameters["kind"] for trial in study.trials()} == set(choices)
    for trial in study.trials():
        work, (x, kind) = study.folder.work(trial.number, 1), trial.parameters.values()
        assert (work / "arguments").read_text().split("\0") == [repr(x), kind, f"<{kind}>", f"<{kind}>", ""]
        assert (work / "deck.in").read_text() == f"{x!r}|{kind}"
    assert not list(study.root.rglob("pwned"))
    assert all(
        "agent leaves" in study.folder.job_log(job.name).read_text()
        for job in study.jobs()
        if job.has_claimed
    )


def test_a_small_discrete_space_runs_out_cleanly(study):
    parameters = {"x": {"low": 1, "high": 4, "integer": True}, "kind": {"choices": ["a", "b"]}}
    goal = {"success": "y > 2", "constraints": ["x < 4 or kind == 'a'"]}
    study.write(50, parameters=parameters, goal=goal, learner={"strategy": "auto"})
    assert "every point has been run" in study.call("run")
    assert sorted(tuple(trial.parameters.values()) for trial in study.trials()) == [
        (x, kind) for x in (1, 2, 3, 4) for kind in "ab" if (x, kind) != (4, "b")
    ]
    study.call("resume")
    assert len(study.ledger()) == 7


def test_one_outcome_only_keeps_the_search_going_and_is_said(study):
    assert "no success found" in study.write(
        12, goal={"success": "y > 2"}, learner={"strategy": "auto"}
    ).call("run")
    study.assert_complete(12)
    assert "every trial is a success" in study.write(16, goal={"success": "y < 2"}).call("resume")
    study.assert_complete(16)
