"""One trial's attempts, run for real but without a job or a scheduler."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until

from orchestrator.agent.attempt import AttemptRunner
from orchestrator.agent.slots import Slot
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Cause, Checkpoint, Offer, Stage
from orchestrator.store.records import Trial

RESULT = """echo '{"y": 1}' > result.json"""
WAIT = "touch ready; while :; do sleep 0.05; done"


@pytest.fixture
def attempt(tmp_path):
    """Runs the next attempt of one trial. `then` is called with its runner once the simulator is ready."""
    folder = Folder(tmp_path)
    folder.create()
    count = iter(range(1, 99))

    def run(*stages, then=None, **offer):
        runner = AttemptRunner(Offer("o", 1, next(count), {}, list(stages), **offer), folder, Slot(), False)
        with ThreadPoolExecutor() as pool:
            report = pool.submit(runner.run)
            if then:
                wait_until((runner.work / "ready").exists)
                then(runner)
            return report.result()

    return run


def stage(command, key="k", **checkpoint):
    saves = Checkpoint(**{"files": ["state"], "restart": command} | checkpoint) if checkpoint else None
    return Stage(key, key, command, checkpoint=saves)


def preempt(runner):
    runner.warn(Cause.PREEMPTED)


def cancel(runner):
    runner.end(Cause.CANCELLED)


def test_asked_to_save_means_unfinished_unless_the_marker_says_otherwise(attempt):
    def stops(finally_do):
        return f"trap 'asked=1' USR1; touch ready; until [ $asked ]; do sleep 0.05 || :; done; {RESULT}; {finally_do}"

    assert attempt(stage(stops("true"), signal="SIGUSR1"), then=preempt).cause == "preempted"
    assert attempt(stage(stops("true"), signal="SIGUSR1", finished="done"), then=preempt).cause == "preempted"
    report = attempt(stage(stops("touch done"), signal="SIGUSR1", finished="done"), then=preempt)
    assert (report.cause, report.outputs) == ("completed", {"y": 1})


def test_a_simulator_that_cannot_save_may_finish_within_the_notice(attempt):
    def warn_then_release(runner):
        preempt(runner)
        (runner.work / "go").touch()

    command = f"touch ready; until [ -e go ]; do sleep 0.05; done; {RESULT}"
    assert attempt(stage(command), then=warn_then_release).cause == "completed"


def test_an_attempt_lasts_until_its_whole_group_has_ended(attempt):
    assert attempt(stage(f"(sleep 0.5; {RESULT}) &")).outputs == {"y": 1}


def test_a_simulator_that_stops_by_itself_is_continued(attempt):
    limited = stage("echo 1 > state", restart=f"grep 1 state; {RESULT}; touch done", finished="done")
    assert [attempt(limited).cause, attempt(limited).cause] == ["paused", "completed"]
    assert attempt(stage(RESULT, "other", finished="done")).cause == "unreadable output"


def test_a_torn_checkpoint_gives_way_to_the_one_before(attempt):
    restart = (
        f"grep good state; if [ -e ../torn ]; then {RESULT}; else touch ../torn; echo go > state; {WAIT}; fi"
    )
    saves = stage(f"echo good > state; {WAIT}", restart=restart)
    reports = [attempt(saves, then=cancel), attempt(saves, then=cancel), attempt(saves), attempt(saves)]
    assert [report.cause for report in reports] == ["cancelled", "cancelled", "bad checkpoint", "completed"]


def test_output_that_came_with_a_checkpoint_is_not_read_as_new(attempt):
    saves = stage(f"{RESULT}; echo z = 2 > log; {WAIT}", files=["*"], restart="true")
    attempt(saves, then=cancel)
    report = attempt(saves, patterns={"z": {"file": "log", "pattern": r"z = (\S+)"}})
    assert report.outputs == {} and report.message.count("left over") == 2


def test_work_is_carried_only_while_it_would_come_out_the_same(attempt, tmp_path):
    first = stage("echo run >> ../runs", "first")
    assert attempt(first, stage("exit 1", "typo")).message.startswith("stage typo: exit code 1")
    assert attempt(first, stage(RESULT, "mended")).cause == "completed"
    assert (tmp_path / "trials/00001/runs").read_text() == "run\n"
    attempt(stage(first.command, "edited"), stage(RESULT))
    attempt(first, stage(RESULT), oldest_usable_attempt=4)
    assert (tmp_path / "trials/00001/runs").read_text() == "run\n" * 3


@pytest.mark.parametrize(
    ("command", "cause", "words"),
    [
        ("kill -SEGV $$", "crashed", "SIGSEGV"),
        ("kill -TERM $$", "killed", "SIGTERM"),
        ("no-such-simulator", "crashed", "command not found"),
        ("echo x > /dev/full", "disk full", "No space left"),
        ("echo 'slurmstepd: error: Detected 1 oom-kill event(s)' >&2; exit 1", "out of memory", "oom-kill"),
    ],
)
def test_failures_are_told_apart(attempt, command, cause, words):
    report = attempt(stage(command))
    assert report.cause == cause and words in report.message


@pytest.mark.parametrize(
    ("command", "gist"),
    [
        (
            "(echo 'Fortran runtime error: Bad real'; echo 'Error termination. Backtrace:'; "
            'for n in $(seq 30); do echo "#$n  0x7f1 in ???"; done) >&2; exit 2',
            "exit code 2: Fortran runtime error: Bad real",
        ),
        ("echo ' ERROR: mesh too fine'; echo STOP 1 >&2; exit 1", "exit code 1: ERROR: mesh too fine"),
    ],
    ids=["backtrace", "stop"],
)
def test_a_failures_one_line_is_the_one_that_says_why(attempt, command, gist):
    assert Trial(1, "failed", {}, "", message=attempt(stage(command)).message).gist == gist


def test_a_rename_that_succeeds_and_then_raises_has_won(tmp_path, monkeypatch):
    def repeated(source, target, rename=os.rename):
        rename(source, target)
        rename(source, target)

    monkeypatch.setattr(os, "rename", repeated)
    monkeypatch.setattr(os, "replace", repeated)
    files.publish(tmp_path / "offer", {"x": 1})
    assert files.take(tmp_path / "offer", tmp_path / "mine")
    assert not files.take(tmp_path / "offer", tmp_path / "theirs")
    assert files.read(tmp_path / "mine") == {"x": 1}
