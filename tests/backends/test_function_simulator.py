"""`function = "model.py:simulate"`, through the attempt runner that every back end uses."""

import pytest

from orchestrator.agent.attempt import AttemptRunner
from orchestrator.agent.slots import Slot
from orchestrator.campaign.campaign import Campaign
from orchestrator.errors import UserError
from orchestrator.scheduler.translation import make_offer
from orchestrator.store.records import Trial


def load(study, source, function="model.py:f", **tables):
    (study.root / "model.py").write_text(source)
    return Campaign.load(study.write(simulator={"function": function}, constants={"k": 3}, **tables).root)


def attempt(study, source, **options):
    offer = make_offer(load(study, source, **options), Trial(1, "waiting", {"x": 0.1}, ""), "")
    study.folder.create()
    return AttemptRunner(offer, study.folder, Slot(), in_batch_job=False).run()


@pytest.mark.parametrize(
    ("source", "outputs"),
    [
        ("def f(x, k): return {'y': x * k, 'text': '{{ x }}'}", {"y": 0.1 * 3, "text": "{{ x }}"}),
        ("def f(point): return point", {"x": 0.1, "k": 3}),
        ("def f(**point): return point", {"x": 0.1}),
        ("def f(x): return x > 0", {"result": True}),
        ("def f(x): return float('nan')", {"result": None}),
        ("import numpy as n\ndef f(x): return {'y': n.bool_(1), 'a': n.ones(1)}", {"y": True, "a": [1.0]}),
        ("import collections\ndef f(x): return collections.namedtuple('R', 'y')(x)", {"y": 0.1}),
        ("import dataclasses\n@dataclasses.dataclass\nclass R: y: float\ndef f(x): return R(x)", {"y": 0.1}),
        (
            "def f(x): return __file__.endswith('campaign/model.py')\nassert __name__ != '__main__'",
            {"result": True},
        ),
    ],
)
def test_how_it_is_called_and_what_it_may_return(study, source, outputs):
    report = attempt(study, source)
    assert (report.cause, report.message, report.outputs) == ("completed", "", outputs)


def test_a_module_and_its_neighbours_are_imported_from_the_campaign_folder(study):
    (study.root / "physics.py").write_text("G = 2")
    assert attempt(study, "from physics import G\ndef f(x): return G", function="model:f").outputs == {
        "result": 2
    }


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise ValueError('no orbit')", "ValueError: no orbit"),
        ("import os; os.abort()", "SIGABRT"),
        ("return {'y': object()}", "of type object"),
        ("pass", "result.json was not written"),
    ],
)
def test_a_failure_is_no_outcome(study, body, words):
    report = attempt(study, f"def f(x):\n    {body}")
    assert words in report.message and not report.outputs


def test_it_is_ended_at_the_time_limit(study):
    report = attempt(study, "import time\ndef f(x): time.sleep(300)", cluster={"time_limit": "0.3s"})
    assert report.cause == "time limit"


@pytest.mark.parametrize(
    ("source", "function", "words"),
    [
        ("def simulate(x): pass", "model.py:simulat", "Did you mean 'simulate'"),
        ("def f(x) pass", "model.py:f", "not valid Python"),
        ("", "other.py:f", "simulator.function: other.py is not a file"),
        ("", "model.py", "model.py:simulate"),
        ("", "../model.py:f", "leaves the folder"),
    ],
)
def test_mistakes_are_found_at_once(study, source, function, words):
    with pytest.raises(UserError, match=words):
        load(study, source, function)


def test_an_edit_of_the_file_changes_the_simulator(study):
    assert (
        load(study, "def f(x): return 1").recipe.stage_keys
        != load(study, "def f(x): return 2").recipe.stage_keys
    )
