"""`orchestrator.run`, as from a notebook: the function is defined in a namespace that no file holds."""

import asyncio
import json
import os
import signal
import threading

import pytest
from harness import wait_until

import orchestrator
from orchestrator.agent.dask_agent import own_cluster
from orchestrator.errors import UserError

CELL = """
import math
radius = 0.6
def simulate(x, y):
    return {"margin": radius - math.hypot(x, y)}
"""
SQUARE = {"x": (0, 1), "y": (0, 1)}


def cell(text):
    namespace = {"__name__": "__main__"}
    exec(compile(text, f"<cell {os.urandom(4).hex()}>", "exec"), namespace)
    return namespace["simulate"]


@pytest.fixture
def run(study):
    def call(function, parameters=SQUARE, **options):
        defaults = {"success": "margin > 0", "trials": 3, "folder": study.root, "strategy": "sobol"}
        return orchestrator.run(function, parameters, **defaults | options)

    return call


def test_it_runs_resumes_and_refuses_a_changed_function(run, study):
    first = run(cell(CELL)).trials()
    assert list(first.margin) == pytest.approx(list(0.6 - (first.x**2 + first.y**2) ** 0.5))
    assert list(first.success) == list(first.margin > 0) and len(first) == 3

    second = run(cell("# The same, further down.\n\n" + CELL), trials=4).trials()
    assert list(second.x[:3]) == list(first.x) and len(list(study.folder.trials.glob("*/attempt-*"))) == 4

    before = {path: path.read_bytes() for path in study.root.glob("*.*") if path.is_file()}
    with pytest.raises(UserError, match="keep_results=True"):
        run(cell(CELL.replace("0.6", "0.7")), trials=5)
    assert {path: path.read_bytes() for path in before} == before
    assert len(run(cell(CELL.replace("0.6", "0.7")), trials=5, keep_results=True).trials()) == 5

    # It is an ordinary campaign.
    study.folder.campaign_file.write_text(
        study.folder.campaign_file.read_text().replace("trials = 5", "trials = 6")
    )
    study.call("resume")
    assert json.loads(study.call("status", "--json"))["trials"]["completed"] == 6


def test_on_a_client_with_postgres_and_through_an_interrupt(run, study, postgres, capsys):
    gate = study.root.with_name("open")

    def inside(point):
        import time

        while not gate.exists():
            time.sleep(0.05)
        return point["x"] < point["limit"]

    def interrupt():
        wait_until(lambda: len(list(study.folder.trials.glob("*/*/stdout.log"))) == 2)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell's background job starts with it ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    options = {"success": "result", "constants": {"limit": 0.5}, "trials": 4, "quiet": True}
    with own_cluster(2) as client:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            run(inside, client=client, store=postgres.new_member(), **options)
        gate.touch()
        trials = run(inside, client=client, **options).trials()
        assert client.cluster.workers[0].state.executed_count == len(trials) == 4
    assert list(trials.success) == list(trials.x < 0.5) and capsys.readouterr().out == ""
    assert not study.folder.sqlite.exists() and study.folder.campaign_file.stat().st_mode & 0o077 == 0


def test_on_slurm_while_an_event_loop_runs(run, slurm):
    async def notebook():
        return run(cell(CELL), trials=2, cluster=slurm.cluster)

    assert list(asyncio.run(notebook()).trials().state) == ["completed"] * 2


def test_a_function_that_always_fails_stops_early_and_runs_once_it_is_mended(run):
    with pytest.raises(UserError, match="name 'raduis' is not defined"):
        run(cell(CELL.replace("radius -", "raduis -")), trials=2)
    assert list(run(cell(CELL), trials=2).trials().state) == ["completed"] * 2


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        ("model.py", {}, "must be callable"),
        (lambda x, z: 0, {}, "must take x, y by name"),
        (lambda x, y, lock=threading.Lock(): 0, {}, "cannot be sent"),  # noqa: B008
        (lambda x, y: 0, {"trials": 2.5}, "budget.trials"),
        (lambda x, y: 0, {"success": "margin >"}, "goal.success"),
        (lambda x, y: 0, {"parameters": {"x": (1, 0)}}, "parameters.x"),
        (lambda x, y: 0, {"cluster": {"job": 2}}, "Did you mean 'jobs'"),
        (lambda x, y: 0, {"client": "tcp://127.0.0.1:1"}, "distributed.Client"),
    ],
)
def test_bad_arguments_are_refused_and_write_nothing(run, study, function, options, words):
    with pytest.raises(UserError, match=words):
        run(function, **options)
    assert not list(study.root.iterdir())


def test_a_campaign_file_that_the_user_wrote_is_never_replaced(run, study):
    text = study.write().folder.campaign_file.read_text()
    with pytest.raises(UserError, match="another folder"):
        run(cell(CELL))
    assert study.folder.campaign_file.read_text() == text
