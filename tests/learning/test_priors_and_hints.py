"""What the user knows beforehand: priors, monotonic parameters and points to run first."""

import json
import math

import numpy as np
import pytest

from orchestrator import Learner
from orchestrator.campaign.space import Space
from orchestrator.errors import UserError

UNIT = {"low": 0.0, "high": 1.0}
SQUARE = {"x": UNIT, "y": UNIT}
SIN_2_THETA = {"table": [[angle, abs(math.sin(math.radians(2 * angle)))] for angle in range(0, 91, 5)]}


def campaign(learner, succeeds, batches):
    for _ in range(batches):
        learner.ingest([{**point, "ok": succeeds(point)} for point in learner.suggest(8)])


@pytest.mark.parametrize(
    ("parameter", "value", "share"),
    [
        ({"low": 0, "high": 90, "prior": SIN_2_THETA}, 30, 0.25),
        ({"low": 0, "high": 90, "prior": {"normal": [45, 10]}}, 55, 0.841),
        ({"low": 0, "high": 1e6, "prior": {"normal": [45, 1]}}, 44, 0.159),
        ({"low": 1, "high": 1e4, "log": True, "prior": {"lognormal": [100, 2]}}, 200, 0.841),
        ({"low": 1, "high": 1e4, "log": True, "prior": {"power": -2}}, 4, 0.75),
        ({"low": 1, "high": 1e9, "prior": {"power": -2}}, 4, 0.75),
        ({"low": 1, "high": 4, "integer": True, "prior": {"power": 1}}, 2, 0.3),
        ({"low": 0, "high": 10**6, "integer": True, "prior": {"normal": [5000, 100]}}, 5100, 0.842),
        ({"choices": [1, 2, 3], "prior": {"weights": [3, 0, 1]}}, 2, 0.75),
        ({"choices": [1, 2, 3], "prior": {"weights": {"3": 1, "2": 2, "1": 1}}}, 1, 0.25),
    ],
)
def test_samples_follow_the_prior(parameter, value, share):
    learner = Learner({"a": parameter, "b": UNIT}, "ok", strategy="sobol")
    assert np.mean([point["a"] <= value for point in learner.suggest(128)]) == pytest.approx(share, abs=0.015)
    dumped = json.loads(json.dumps(learner.space.parameters["a"].model_dump()))
    assert Space({"a": dumped}).parameters["a"] == learner.space.parameters["a"]


def test_the_volume_is_weighted_by_the_prior():
    learner = Learner({"angle": {"low": 0, "high": 90, "prior": SIN_2_THETA}, "y": UNIT}, "ok")
    campaign(learner, lambda point: point["angle"] < 30, 5)
    assert learner.assess().volume == pytest.approx(0.25, abs=0.025)  # unweighted, a third


def test_trials_refine_the_likely_part_of_the_boundary():
    learner = Learner({"x": UNIT, "y": UNIT | {"prior": {"normal": [0.8, 0.05]}}}, "ok")
    campaign(learner, lambda point: point["x"] > 0.5 + 0.2 * math.sin(9 * point["y"]), 3)
    assert np.median([abs(point["y"] - 0.8) for point in learner.suggest(16)]) < 0.12


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        (UNIT | {"prior": {"normal": [0.5, 0]}}, "above 0"),
        (UNIT | {"prior": {"normal": [0.5]}}, "prior.normal"),
        (UNIT | {"prior": {"gauss": [0.5, 1]}}, "'gauss'"),
        (UNIT | {"prior": {}}, "exactly one"),
        (UNIT | {"prior": {"power": -1}}, "`low` above 0"),
        (UNIT | {"prior": {"weights": [1, 2]}}, "for choices"),
        (UNIT | {"prior": {"table": [[0, 1], [0.5, 1]]}}, "cover the range"),
        (UNIT | {"prior": {"table": [[1, 1], [0, 1]]}}, "rising"),
        (UNIT | {"prior": {"table": [[0, 0], [1, 0], [2, 1]]}}, "whole range"),
        (UNIT | {"integer": True, "prior": {"table": [[0, 0], [0.5, 1], [1, 0]]}}, "whole range"),
        (UNIT | {"monotonic": "up"}, "increasing"),
        ({"choices": ["a", "b"], "prior": {"weights": [1]}}, "each of the 2"),
        ({"choices": ["a", "b"], "prior": {"weights": {"a": 1, "c": 1}}}, "'c'"),
        ({"choices": ["a", "b"], "prior": {"weights": [0, 0]}}, "are 0"),
        ({"choices": ["a", "b"], "monotonic": "increasing"}, "no order"),
    ],
)
def test_mistakes_in_a_parameter(parameter, cause):
    with pytest.raises(UserError, match=cause):
        Learner({"a": parameter}, "ok")


def test_a_hint_fills_in_the_map_beyond_the_trials():
    results = [
        {"x": x, "y": y, "ok": x > 0.1 and y == 0.5}
        for x in (0.0, 0.2, 0.3)
        for y in (0.1, 0.3, 0.5, 0.7, 0.9)
    ]
    chances = []
    for hint in (None, "increasing"):
        learner = Learner({"x": UNIT | {"monotonic": hint}, "y": UNIT}, "ok")
        learner.ingest(results)
        chances.append(learner.predict([(1.0, 0.5)])[0])
    assert chances[0] < 0.9 < chances[1]
    assert learner.warnings() == []
    assert any("hint on x" in learner.reason(point["_id"]) for point in learner.audit(5))


def test_a_wrong_hint_is_reported_and_set_aside():
    learner = Learner(
        {"x": UNIT | {"monotonic": "increasing"}, "y": UNIT | {"monotonic": "increasing"}}, "ok"
    )
    campaign(learner, lambda point: point["y"] - point["x"] > 0.1, 6)
    assert any(warning.startswith("x is marked increasing") for warning in learner.warnings())
    assert (learner.predict([(0.1, 0.5), (0.9, 0.5), (0.6, 0.9), (0.95, 0.9)]) > 0.5).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("strategy", ["auto", "svm-pool"])
def test_two_trials_can_contradict_a_hint(strategy):
    learner = Learner({"x": UNIT | {"monotonic": "decreasing"}, "y": UNIT}, "ok", strategy=strategy)
    learner.ingest([{"x": 0.7, "y": 0.5, "ok": True}, {"x": 0.2, "y": 0.6, "ok": False}])
    assert learner.warnings() == []
    learner.ingest([{"x": 0.2, "y": 0.5, "ok": False}])
    (warning,) = learner.warnings()
    assert "(x = 0.7, y = 0.5) succeeded and (x = 0.2, y = 0.5) missed" in warning


def test_first_points_come_first_exactly_and_once():
    space = {"x": {"low": 1, "high": 1e4, "log": True}, "y": UNIT}
    first = [{"x": x, "y": 0.3} for x in (10.0, 30.0, 70.0, 70.0, 300.0)]
    learner = Learner(space, "ok", first=first)
    learner.ingest([first[0] | {"ok": True}])
    learner.adopt([first[1]])
    one, two, other = learner.suggest(3)
    assert [one["x"], two["x"]] == [70.0, 300.0]
    assert learner.reason(other["_id"]) == "fills the space"
    learner.drop([one["_id"]])
    learner.ingest([two | {"x": 300.01, "ok": True}])  # as a simulator might round it
    assert [point["y"] == 0.3 and point["x"] for point in learner.suggest(2)] == [70.0, False]


@pytest.mark.parametrize(
    ("point", "cause"),
    [
        ({"x": 0.5}, "y is missing"),
        ({"x": 0.5, "y": 2}, "from 0 to 1"),
        ({"x": 0.5, "y": "0.2"}, "not a number"),
        ({"x": 0.5, "y": 0.2, "z": 1}, "'z'"),
        ({"x": 0.1, "y": 0.2}, "constraint"),
        ([0.5, 0.2], "a table"),
    ],
)
def test_mistakes_in_first(point, cause):
    with pytest.raises(UserError, match=rf"first\[1\].*{cause}"):
        Learner(SQUARE, "ok", constraints=["x > y"], first=[point])
