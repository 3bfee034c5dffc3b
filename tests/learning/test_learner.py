"""The contract of Learner, which every strategy keeps."""

import itertools
import json
import math
import subprocess
import sys

import numpy as np
import pytest

from orchestrator import Learner
from orchestrator.campaign.space import Space
from orchestrator.errors import UserError
from orchestrator.learning import STRATEGIES

SQUARE = {"x": (0.0, 1.0), "y": (0.0, 1.0)}
MIXED = {
    "x": (0.0, 1.0),
    "mass": {"low": 1.0, "high": 1e4, "log": True},
    "layers": {"low": 1, "high": 4, "integer": True},
    "material": {"choices": ["basalt", "ice", "iron"]},
}
every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


def disc(point):
    return {**point, "grade": 0.1 - (point["x"] - 0.4) ** 2 - (point["y"] - 0.5) ** 2}


def bare(points):
    return [{name: value for name, value in point.items() if name != "_id"} for point in points]


def run(learner, simulate, batches, size=8):
    results = []
    for _ in range(batches):
        batch = [simulate(point) for point in learner.suggest(size)]
        learner.ingest(batch)
        results += batch
    return results


@every_strategy
def test_suggestions_are_plain_distinct_and_allowed(strategy):
    constraints = ["x < 0.2 * layers", "material != 'iron' or mass > 100"]
    learner = Learner(MIXED, "grade > 0", strategy=strategy, constraints=constraints)
    results = run(learner, lambda p: {**p, "grade": p["x"] - 0.05 * math.log(p["mass"])}, 3)
    space = Space(MIXED, constraints)
    assert json.loads(json.dumps(results)) == results
    assert all(space.contains(point) and type(point["layers"]) is int for point in results)
    assert len({tuple(point[name] for name in MIXED) for point in results}) == 24
    assert len({point["_id"] for point in results}) == 24
    assert sum(learner.weights().values()) == pytest.approx(1)


@every_strategy
def test_a_rebuilt_learner_carries_on_exactly_as_the_original(strategy):
    original = Learner(SQUARE, "grade > 0", strategy=strategy, seed=3)
    results = run(original, disc, 3, size=7)
    running = original.suggest(2)
    rebuilt = Learner(SQUARE, "grade > 0", strategy=strategy, seed=3)
    rebuilt.ingest(bare(results))
    rebuilt.adopt(bare(running))
    assert bare(rebuilt.suggest(4)) == bare(original.suggest(4))


def test_seeds_differ():
    first, second = (Learner(SQUARE, "ok", seed=seed).suggest(4) for seed in (0, 1))
    assert first != second


@every_strategy
def test_a_discrete_space_runs_out_without_repeats(strategy):
    parameters = {
        "n": {"low": 1, "high": 7, "integer": True, "log": True},
        "kind": {"choices": [True, 2.5, "c"]},
    }
    learner = Learner(parameters, "ok", strategy=strategy, constraints=["n != 4"])
    assert not learner.exhausted
    results = run(learner, lambda p: {**p, "ok": p["n"] > 2, "_failed": p["n"] == 7}, 7, size=5)
    assert len(results) == 18
    assert {(p["n"], p["kind"]) for p in results} == set(
        itertools.product([1, 2, 3, 5, 6, 7], [True, 2.5, "c"])
    )
    assert learner.exhausted and learner.suggest(1) == []


@every_strategy
@pytest.mark.parametrize("row", [{"grade": 1.0}, {"grade": -1.0}, {"_failed": True}])
def test_one_kind_of_result_only_keeps_it_exploring(strategy, row):
    learner = Learner(SQUARE, "grade > 0", strategy=strategy)
    assert learner.predict([{"x": 0.5, "y": 0.5}]) == pytest.approx([0.5])
    results = run(learner, lambda point: point | row, 3)
    assert len({(p["x"] > 0.5, p["y"] > 0.5) for p in results[8:]}) == 4
    chances = learner.predict(results)
    assert chances == pytest.approx(np.full(24, (np.sign(row.get("grade", 0)) + 1) / 2), abs=0.15)


@pytest.mark.parametrize("strategy", ["sobol", "grid", "auto"])
def test_dropped_design_points_are_offered_again(strategy):
    learner = Learner(SQUARE, "grade > 0", strategy=strategy)
    points = learner.suggest(6)
    learner.drop(point["_id"] for point in points)
    learner.ingest([disc(points[0])])
    learner.adopt([points[2]])
    assert not learner.adaptive
    assert bare(learner.suggest(4)) == bare([points[1], *points[3:]])


def test_adaptive_only_once_results_guide_it():
    for strategy, expected in [("auto", True), ("svm-pool", True), ("sobol", False), ("grid", False)]:
        learner = Learner(SQUARE, "grade > 0", strategy=strategy)
        run(learner, disc, 1)
        assert learner.adaptive == expected


def test_duplicates_and_reordering_are_harmless():
    results = run(Learner(SQUARE, "grade > 0", strategy="sobol"), disc, 2)
    once, twice, backwards = (Learner(SQUARE, "grade > 0") for _ in range(3))
    once.ingest(results)
    twice.ingest(results + results[:5])
    twice.ingest(results)
    backwards.ingest(results[::-1])
    assert bare(twice.suggest(3)) == bare(once.suggest(3))
    probes = np.random.default_rng(0).random((200, 2))
    assert np.abs(backwards.predict(probes) - once.predict(probes)).mean() < 0.01


def test_contradicting_results_at_one_point_are_noise():
    learner = Learner(SQUARE, "ok")
    results = run(learner, lambda p: {**p, "ok": p["x"] > 0.5}, 3)
    learner.ingest([{"x": 0.5, "y": 0.5, "ok": ok} for ok in (True, False)] + results)
    low, middle, high = learner.predict([[0.1, 0.5], [0.5, 0.5], [0.9, 0.5]])
    assert low < 0.1 < middle < 0.9 < high


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"x": 0.5, "grade": 1}, "'y'"),
        ({"x": 0.5, "y": 0.5}, "'grade'"),
        ({"x": 0.5, "y": "0.5", "grade": 1}, "finite number"),
        ({"x": math.nan, "y": 0.5, "grade": 1}, "finite number"),
        ({"x": 0.5, "y": 0.5, "grade": math.inf}, "finite number"),
        ({"x": 0.5, "y": 0.5, "grade": 1, "_cost": -1}, "_cost"),
        (3, "dictionaries"),
    ],
)
def test_a_bad_row_rejects_the_whole_batch(bad, message):
    learner = Learner(SQUARE, "grade > 0")
    [point] = learner.suggest(1)
    with pytest.raises(UserError, match=message):
        learner.ingest([disc(point), bad])
    assert learner.reason(point["_id"])
    assert learner.weights() == {}


def test_results_from_an_earlier_space_and_numpy_scalars_are_accepted():
    learner = Learner(MIXED, "ok")
    usual = {"x": np.float32(0.5), "mass": 10, "layers": np.int64(2), "material": np.str_("ice")}
    changes = [{}, {"x": 1.2}, {"x": -1e9}, {"mass": -1.0}, {"layers": 9}, {"material": "clay"}]
    learner.adopt([usual | {"material": "sand"}])
    learner.ingest(
        usual | change | {"ok": np.True_, "_cost": np.float32(2), "note": None} for change in changes
    )
    run(learner, lambda p: {**p, "ok": np.bool_(p["x"] > 0.3)}, 2)
    assert learner.predict([usual])[0] > 0.9
    with pytest.raises(UserError, match="'material' is not among its choices"):
        learner.predict([usual | {"material": "clay"}])


def test_an_id_ends_a_rounded_point_but_not_a_different_one():
    learner = Learner(SQUARE, "grade > 0")
    rounded, other = learner.suggest(2)
    learner.ingest(
        [disc(rounded | {"x": round(rounded["x"], 3)}), disc(other | {"x": (other["x"] + 0.5) % 1})]
    )
    assert learner.reason(other["_id"]) == "fills the space"
    with pytest.raises(UserError, match="in flight"):
        learner.reason(rounded["_id"])
    learner.finalize()
    with pytest.raises(UserError, match="in flight"):
        learner.reason(other["_id"])


def test_predict_takes_dictionaries_or_rows():
    learner = Learner(SQUARE, "grade > 0")
    run(learner, disc, 2)
    assert learner.predict(np.array([[0.4, 0.5], [1, 1]])) == pytest.approx([1, 0], abs=0.01)
    assert learner.predict([{"y": 0.5, "x": 0.4}]) == pytest.approx([1], abs=0.01)
    assert learner.predict([]).shape == (0,)
    with pytest.raises(UserError, match="x, y"):
        learner.predict(np.zeros((2, 3)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"strategy": "best"}, "auto, svm-pool"),
        ({"options": {"kappa": 0.5}}, "no option 'kappa'"),
        ({"strategy": "diverse", "options": {"kapa": 0.5}}, "kappa"),
        ({"strategy": "diverse", "options": {"kappa": 2}}, "kappa.*less than or equal to 1"),
        ({"strategy": "simple", "options": {"kernels": ["cubic"]}}, "'rbf 10'"),
        ({"constraints": ["x > 2"]}, "no point"),
        ({"seed": -1}, "seed"),
    ],
)
def test_mistakes_name_their_cause(arguments, message):
    with pytest.raises(UserError, match=message):
        Learner(SQUARE, "ok", **arguments)


def test_a_sliver_left_by_constraints_is_still_sampled():
    learner = Learner(SQUARE, "ok", constraints=["abs(x - y) < 1e-4"])
    results = run(learner, lambda p: {**p, "ok": p["x"] > 0.5}, 2)
    assert len(results) == 16 and all(abs(p["x"] - p["y"]) < 1e-4 for p in results)


def test_a_large_request_is_met_in_full():
    learner = Learner(SQUARE, "ok")
    run(learner, lambda p: {**p, "ok": p["x"] > 0.5}, 1)
    assert len({(p["x"], p["y"]) for p in learner.suggest(150)}) == 150


@pytest.mark.parametrize("strategy", ["auto", "svm-pool", "straddle"])
def test_a_region_of_crashes_is_avoided_mapped_and_no_outcome(strategy):
    learner = Learner(SQUARE, "grade > 0", strategy=strategy)
    results = run(learner, lambda p: {**p, "grade": p["x"] - 0.5, "_failed": p["y"] > 0.6}, 7)
    assert np.mean([result["_failed"] for result in results[16:]]) < 0.2
    safe, crashing = learner.failure_probability([[0.5, 0.2], [0.5, 0.9]])
    assert safe < 0.2 and crashing > 0.7
    assert learner.predict([[0.9, 0.7]])[0] > 0.5


@pytest.mark.parametrize("strategy", ["sobol", "grid"])
def test_a_design_keeps_its_place_as_a_rebuilt_learner_finds_it(strategy):
    original, rng = Learner(SQUARE, "grade > 0", strategy=strategy), np.random.default_rng(0)
    results, running = [], []
    for _ in range(12):
        running = list(rng.permutation(running + original.suggest(100)))
        ended, dropped, running = running[:80], running[80:90], running[90:]
        results += map(disc, ended)
        original.ingest(map(disc, ended))
        original.drop(point["_id"] for point in dropped)
    rebuilt = Learner(SQUARE, "grade > 0", strategy=strategy)
    rebuilt.ingest(bare(results))
    rebuilt.adopt(bare(running))
    assert bare(rebuilt.suggest(50)) == bare(original.suggest(50))


@pytest.mark.parametrize(
    ("strategy", "unused"), [("auto", "sklearn"), ("sobol", "sklearn"), ("grid", "scipy.stats")]
)
def test_the_first_points_do_not_wait_for_libraries_that_they_do_not_use(strategy, unused):
    script = f"""
import sys, orchestrator
orchestrator.Learner({SQUARE}, "ok", strategy={strategy!r}).suggest(4)
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in loaded and unused not in loaded


@pytest.mark.parametrize("strategy", ["auto", "sobol", "grid"])
@pytest.mark.parametrize("variants", [None, {"coarse": {"cost": 1}, "fine": {"cost": 9}}])
def test_a_point_that_came_back_rounded_is_not_suggested_again(strategy, variants):
    learner = Learner(SQUARE, "grade > 0", strategy=strategy, variants=variants)
    results = run(learner, lambda p: disc(p | {"x": round(p["x"], 4)}), 3, size=3)
    assert len({(p["x"], p["y"], p.get("_variant")) for p in results}) == 9
