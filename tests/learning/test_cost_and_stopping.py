"""Costs, the learner's account of its own map, and audits."""

import math
from dataclasses import asdict

import numpy as np
import pytest

from orchestrator import Learner
from orchestrator.errors import UserError

SQUARE = {"x": (0.0, 1.0), "y": (0.0, 1.0)}
PROBES = np.random.default_rng(0).random((4000, 2))


def height(x, y):
    return 0.09 - (x - 0.5) ** 2 - (y - 0.5) ** 2


def campaign(learner, batches, cost=lambda point: None):
    results = []
    for _ in range(batches):
        batch = [
            {**p, "grade": height(p["x"], p["y"]), "ok": height(p["x"], p["y"]) > 0, "_cost": cost(p)}
            for p in learner.suggest(8)
        ]
        learner.ingest(batch)
        results += batch
    return results


def places(results):
    return [(result["x"], result["y"]) for result in results]


def true_f1(learner):
    truth, claimed = height(*PROBES.T) > 0, learner.predict(PROBES) > 0.5
    return 2 * (truth & claimed).sum() / (truth.sum() + claimed.sum())


def timed(count, cost):
    points = np.random.default_rng(1).random((count, 2))
    return [{"x": x, "y": y, "ok": True, "_cost": cost(x)} for x, y in points]


def test_cost_is_unknown_until_a_run_completes():
    learner = Learner(SQUARE, "ok")
    learner.ingest([{"x": 0.1, "y": 0.1, "_failed": True, "_cost": 2}, {"x": 0.2, "y": 0.1, "ok": True}])
    assert np.isnan(learner.predict_cost(PROBES[:3])).all()
    learner.ingest([{"x": 0.3, "y": 0.1, "ok": True, "_cost": 50}])
    assert learner.predict_cost([{"x": 0.3, "y": 0.1}]) == pytest.approx([50], rel=0.1)
    assert learner.predict_cost([]).shape == (0,)


def test_cost_quantiles_cover_noisy_times_with_a_start_up():
    rng = np.random.default_rng(2)

    def cost(x):
        return (5 + 100**x) * rng.lognormal(0, 0.2, np.shape(x) or None)

    learner = Learner(SQUARE, "ok", strategy="sobol")
    learner.ingest(timed(80, cost))
    actual = cost(PROBES[:, 0])
    assert 0.4 < (actual < learner.predict_cost(PROBES)).mean() < 0.6
    assert 0.83 < (actual < learner.predict_cost(PROBES, 0.9)).mean() < 0.96


def test_a_quick_crash_is_no_bargain_and_a_slow_one_is_a_warning():
    def after_crashes(seconds):
        learner = Learner(SQUARE, "ok")
        learner.ingest(row for row in timed(24, lambda x: 100) if row["x"] < 0.6)
        learner.ingest({"x": 0.9, "y": y / 6, "_failed": True, "_cost": seconds} for y in range(6))
        return learner.predict_cost([(0.9, 0.5)])[0]

    assert after_crashes(1) > 90
    assert after_crashes(1000) > 900


def test_flat_costs_change_no_suggestion_even_when_noisy():
    rng = np.random.default_rng(3)
    plain = places(campaign(Learner(SQUARE, "ok"), 4))
    assert places(campaign(Learner(SQUARE, "ok"), 4, lambda p: 60 * rng.lognormal(0, 0.2))) == plain
    assert places(campaign(Learner(SQUARE, "ok", use_cost=False), 4, lambda p: 100 ** p["x"])) == plain


def test_cheap_runs_are_preferred():
    spent = [
        sum(r["_cost"] for r in campaign(Learner(SQUARE, "ok", use_cost=on), 4, lambda p: 100 ** p["x"])[8:])
        for on in (False, True)
    ]
    assert spent[1] < spent[0] / 2


@pytest.mark.parametrize("rule", ["ok", "grade > 0"])
def test_it_stops_with_a_good_map_and_a_rebuilt_learner_agrees(rule):
    learner, results = Learner(SQUARE, rule), []
    assert learner.assess() is None
    while not learner.reached(0.95):
        results += campaign(learner, 1, lambda p: 10 ** p["x"])
        assert len(results) < 150
    found = learner.assess()
    assert true_f1(learner) > 0.93
    assert found.quality_low <= found.quality <= found.quality_high <= 1
    assert found.volume_low < found.volume < found.volume_high
    assert found.volume == pytest.approx(math.pi * 0.09, rel=0.07)
    assert {type(value) for value in asdict(found).values()} == {float}

    rebuilt = Learner(SQUARE, rule)
    rebuilt.ingest(results)
    assert places(rebuilt.suggest(3)) == places(learner.suggest(3))
    assert rebuilt.assess() == found
    assert rebuilt.reached(0.95)


@pytest.mark.parametrize("strategy", ["sobol", "svm-pool"])
def test_a_poor_map_is_called_poor(strategy):
    learner = Learner(SQUARE, "ok", strategy=strategy)
    campaign(learner, 2)
    assert true_f1(learner) < 0.93
    assert learner.assess().quality_low < true_f1(learner)
    assert not learner.reached(0.95)


def test_a_space_that_was_run_in_full_is_known_exactly():
    learner = Learner({"n": {"low": 1, "high": 12, "integer": True}}, "ok")
    learner.ingest({"n": n, "ok": n in (3, 4, 9)} for n in range(1, 13))
    found = learner.assess()
    assert (found.volume_low, found.volume_high) == pytest.approx((0.25, 0.25))
    assert learner.reached(0.99)


def test_audits_are_new_points_and_include_disputes_with_the_nearest_trial():
    learner = Learner(SQUARE, "ok")
    assert learner.audit(3) == []
    results = campaign(learner, 3)
    audits = learner.audit(8)
    assert len(set(places(audits)) - set(places(results))) == 8
    disputed = 0
    for point in audits:
        nearest = min(results, key=lambda r: math.dist(*places([r, point])))
        differs = nearest["ok"] != (learner.predict([point])[0] > 0.5)
        assert differs == ("but the nearest trial" in learner.reason(point["_id"]))
        disputed += differs
    assert disputed == 4


@pytest.mark.parametrize(
    "call",
    [
        lambda learner: learner.reached(95),
        lambda learner: learner.predict_cost([], 1),
        lambda learner: learner.audit(-1),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(UserError):
        call(Learner(SQUARE, "ok"))
