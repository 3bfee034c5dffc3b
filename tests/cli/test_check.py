import re
import signal

import psutil
import pytest
from harness import counting, wait_until
from made_up import UNIT, cli

from orchestrator.errors import UserError


def check(study, capsys, *words, fails=None):
    capsys.readouterr()
    if fails:
        with pytest.raises(UserError, match=fails):
            cli("check", study.root, *words)
    else:
        cli("check", study.root, *words)
    return capsys.readouterr().out


def test_it_shows_the_deck_and_the_script_and_leaves_nothing_behind(study, capsys):
    (study.root / "deck").write_text("x = {{ x }}\x1b[2J\n")
    study.write(simulator={"command": "cat deck", "templates": ["deck"]})
    before = sorted(study.root.iterdir())
    said = check(study, capsys, "--at", "x=0.25")
    assert "--- deck\nx = 0.25\\x1b[2J" in said and "-m orchestrator.agent" in said
    assert len(re.findall("^ok ", said, re.MULTILINE)) == 5 and "warning" not in said
    assert sorted(study.root.iterdir()) == before


@pytest.mark.parametrize(
    ("command", "verdict", "words"),
    [
        ("./sim {{ x }}", "FAILED", "Write {{ campaign_dir }}/sim"),
        ("A=1 sim {{ x }}", "FAILED", "Write {{ campaign_dir }}/sim"),
        ("{{ campaign_dir }}/sim {{ x }}", "FAILED", "chmod +x"),
        ("no-such-program {{ x }}", "FAILED", "no-such-program is not found"),
        ("if true; then echo {{ x }}", "FAILED", "syntax error"),
        ("bash sim {{ x }}", "warning", "fresh work folder"),
        ("cat {{ x }} \\\n  < sim", "warning", "fresh work folder"),
        ("bash {{ campaign_dir }}/sin {{ x }}", "warning", "sin does not exist"),
        ("echo", "warning", "uses {{ x }}"),
    ],
)
def test_mistakes_in_the_command(study, capsys, command, verdict, words):
    (study.root / "sim").touch()
    said = check(study.write(simulator={"command": command}), capsys, fails=verdict == "FAILED" and "1 check")
    assert re.search(f"^{verdict} .*{re.escape(words)}", said, re.MULTILINE), said


@pytest.mark.parametrize(
    "command",
    [
        "echo {{ x }} result.json",
        "echo {{ x }} --output old.dat -o {{ campaign_dir }}/new.dat",
        "echo {{ x }} &> old.dat",
        "cp {{ campaign_dir }}/old.dat old.dat; echo {{ x }}",
        "# stage in\ncp {{ campaign_dir }}/*.dat .  # all of them\ncat old.dat {{ x }}",
        "cat {{ campaign_dir }}/$NAME {{ x }}",
        "PATH={{ campaign_dir }}/bin:$PATH sim {{ x }}",
        "echo {{ x }} " + "long" * 100,
    ],
)
def test_a_sound_command_gets_no_warning(study, capsys, command):
    for left_by_hand in ("result.json", "old.dat"):
        (study.root / left_by_hand).touch()
    assert not re.search("^warning", check(study.write(simulator={"command": command}), capsys), re.MULTILINE)


def test_a_program_that_set_up_may_provide_is_only_a_warning(study, capsys):
    study.write(simulator={"command": "sph {{ x }}"}, cluster={"setup": ["module load sph"]})
    assert "fine if jobs have it" in check(study, capsys)


@pytest.mark.parametrize(("at", "message"), [("z=1", "not a parameter"), ("x=2", "outside"), ("x", "empty")])
def test_a_bad_point_is_refused(study, capsys, at, message):
    check(study.write(), capsys, "--at", at, fails=message)


def test_a_store_that_cannot_be_written_stops_the_trial(study, capsys):
    study.write(store={"url": "sqlite:///missing/store.db"})
    assert "FAILED   store" in check(study, capsys, "--trial", fails="no trial was run")


def test_postgres_is_tested(study, postgres, capsys):
    url = postgres.new_member()
    assert "postgresql can be opened and written" in check(study.write(store={"url": url}), capsys)
    study.write(store={"url": re.sub(r"/\w+(\?|$)", r"/missing\1", url)})
    assert re.search("FAILED +store .*missing", check(study, capsys, fails="1 check"))


def test_an_edit_that_would_void_results_is_found(study, capsys):
    (study.root / "runs.csv").write_text("x,y\n0.5,1\n")
    cli("import", study.write().root, study.root / "runs.csv")
    assert "keeps them valid" in check(study.write(trials=9), capsys)
    study.write(parameters={"x": UNIT, "z": UNIT})
    assert "parameters.z: was added" in check(study, capsys, fails="1 check")
    assert study.status()["budget"]["trials"] == 4


@pytest.mark.parametrize("backend", ["local", "dask"])
def test_a_trial_shows_its_outputs_and_can_be_imported(study, capsys, backend):
    (study.root / "env.sh").write_text("export FROM_SET_UP=7")
    study.write(
        simulator={
            "command": f"{counting()}; echo z=$FROM_SET_UP",
            "outputs": {"z": {"pattern": r"z=(\S+)"}},
            "result": "result.json",
        },
        cluster={"backend": backend, "setup": ["source ./env.sh"]},
    )
    said = check(study, capsys, "--trial", "--at", "x=0.75")
    assert "\ny = 0.75\n" in said and "\nz = 7\n" in said and "a success" in said
    assert len(study.ledger()) == 1 and not study.folder.state.exists()
    cli("import", study.root, *study.root.glob("checks/*/trial.csv"))
    assert [(trial.parameters, trial.success) for trial in study.trials()] == [({"x": 0.75}, True)]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"simulator": {"command": "echo no licence for {{ x }} >&2; exit 3"}}, r"(?s)crashed.*no licence"),
        ({"goal": {"success": "height > 1"}}, "unreadable output.*needs 'height'"),
        ({"cluster": {"setup": ["echo no such module; false"]}}, r"(?s)died at start-up.*no such module"),
    ],
)
def test_a_trial_that_fails_shows_why(study, capsys, tables, message):
    check(study.write(**tables), capsys, "--trial", fails=message)


def test_ctrl_c_cancels_the_trial(study):
    process = study.write(simulator={"command": counting("--gate")}).start("check", "--trial")
    simulator = psutil.Process(study.wait_for_starts(1)[0]["pid"])
    process.send_signal(signal.SIGINT)
    study.finish(process, code=1)
    assert "cancelled before it ended" in study.output
    wait_until(lambda: not simulator.is_running())


def test_slurm_is_asked_and_no_job_is_submitted(on_slurm, slurm, capsys):
    said = check(on_slurm.write(), capsys)
    assert f"#SBATCH -p {slurm.queue}" in said and "accepts the job" in said and not slurm.live_jobs()
    on_slurm.write(cluster={"queue": "no-such-queue"})
    assert re.search("FAILED +back end .*invalid partition", check(on_slurm, capsys, fails="1 check"))
