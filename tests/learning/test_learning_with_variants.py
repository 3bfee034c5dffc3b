"""Levels of fidelity, separately run tests, and Fisher's method."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import combine_pvalues

from job_templates.cosmology.fit import Universe, choose_tests, judge
from orchestrator import Learner
from orchestrator.campaign.rule import FUNCTIONS, Rule, Unjudgeable
from orchestrator.campaign.variants import Variants
from orchestrator.errors import UserError

SQUARE = {"x": (0.0, 1.0), "y": (0.0, 1.0)}
PROBES = np.random.default_rng(0).random((1500, 2))
FIDELITIES = {"coarse": {"cost": 1}, "fine": {"cost": 30}}
TESTS = {"one": {"cost": 1, "gives": ["a"]}, "two": {"cost": 3, "gives": ["b"]}}


def wave(x, y):
    return y - 0.5 - 0.25 * np.sin(7 * x)


def campaign(learner, simulate, batches):
    results = []
    for _ in range(batches):
        batch = [point | simulate(point) for point in learner.suggest(8)]
        learner.ingest(batch)
        results += batch
    return results


def runs(points):
    return [tuple(value for name, value in point.items() if name != "_id") for point in points]


def f1(learner, truth, probes=PROBES):
    claimed = learner.predict(probes) > 0.5
    return 2 * (truth & claimed).sum() / (truth.sum() + claimed.sum())


def two_outputs(point):
    return {"a": wave(point["x"], point["y"])} if point["_variant"] == "one" else {"b": 0.7 - point["x"]}


@pytest.mark.parametrize("p_values", [(0.3,), (0.01, 0.8), (0.2, 0.04, 1.0), (1e-90, 0.5, 0.5), (1, 1)])
def test_fisher_agrees_with_scipy(p_values):
    assert FUNCTIONS["fisher"](*p_values) == pytest.approx(combine_pvalues(p_values).pvalue, rel=1e-9, abs=0)


def test_fisher_takes_underflow_but_not_nonsense():
    rule = Rule("fisher(a, b) > 0.05")
    assert not rule.holds({"a": 0, "b": 1})
    with pytest.raises(Unjudgeable):
        rule.holds({"a": 1.2, "b": 0.5})


def test_only_the_highest_fidelity_has_an_outcome():
    fidelities, tests = Variants(FIDELITIES, Rule("a > 0")), Variants(TESTS, Rule("fisher(a, b) > 0.05"))
    assert [fidelities.outcome(name, {"a": 1}) for name in FIDELITIES] == [None, True]
    assert tests.outcome("one", {"a": 0.0}) is None
    with pytest.raises(Unjudgeable):
        fidelities.outcome("coarse", {})
    for values in ({"b": 0.5}, {"a": math.nan}, {"a": -0.1}, {"a": "text"}):
        with pytest.raises(Unjudgeable):
            tests.outcome("one", values)


@pytest.mark.parametrize(
    ("variants", "cause"),
    [
        ({"only": {"cost": 1}}, "between 2"),
        ({"u": {"cost": 1}, "v": {"cost": 1}}, "cost the same"),
        ({"u": {"cost": 0}, "v": {"cost": 1}}, "u: cost"),
        (TESTS | {"two": {"cost": 1}}, "two.gives"),
        (TESTS | {"two": {"cost": 1, "gives": ["c"]}}, "does not use 'c'"),
        (TESTS | {"two": {"cost": 1, "gives": ["a", "b"]}}, "'a' too"),
        (TESTS, "no test gives 'd'"),
    ],
)
def test_mistakes_in_variants(variants, cause):
    with pytest.raises(UserError, match=cause):
        Learner(SQUARE, "fisher(a, b, d) > 0.05", variants=variants)


def test_informative_cheap_runs_carry_the_map_and_a_restart_is_invisible():
    def simulate(point):
        return {"a": wave(point["x"], point["y"]) + 0.15 * (point["_variant"] == "coarse")}

    learner = Learner(SQUARE, "a > 0", variants=FIDELITIES)
    results = campaign(learner, simulate, 5)
    assert Counter(result["_variant"] for result in results)["fine"] <= 8
    assert f1(learner, wave(*PROBES.T) > 0) > 0.97  # the coarse map would score 0.86
    rebuilt = Learner(SQUARE, "a > 0", variants=FIDELITIES)
    rebuilt.ingest(results)
    assert runs(rebuilt.suggest(4)) == runs(learner.suggest(4))
    assert rebuilt.assess() == learner.assess()
    assert {point["_variant"] for point in learner.audit(3)} == {"fine"}


def test_misleading_cheap_runs_do_not_spoil_the_map():
    learner = Learner(SQUARE, "a > 0", variants=FIDELITIES)
    learner.ingest({"x": x, "y": y, "_variant": "coarse", "a": np.cos(11 * x * y)} for x, y in PROBES[:60])
    learner.ingest({"x": x, "y": y, "a": wave(x, y)} for x, y in PROBES[40:70])
    assert f1(learner, wave(*PROBES.T) > 0) > 0.96


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ("a > 0 and b > 0", lambda a, b, x: (a > 0) & (b > 0)),
        ("a + b > limit * x", lambda a, b, x: a + b > 0.5 * x),
    ],
)
def test_tests_are_run_where_each_is_needed(rule, holds):
    learner = Learner(SQUARE, rule, variants=TESTS)
    results = campaign(learner, lambda point: two_outputs(point) | {"limit": 0.5}, 5)
    counts = Counter(result["_variant"] for result in results)
    assert counts["one"] > 1.5 * counts["two"]
    assert f1(learner, holds(wave(*PROBES.T), 0.7 - PROBES[:, 0], PROBES[:, 0])) > 0.97
    rebuilt = Learner(SQUARE, rule, variants=TESTS)
    rebuilt.ingest(results)
    assert runs(rebuilt.suggest(4)) == runs(learner.suggest(4))


def test_the_cosmology_region_from_separate_tests():
    tests = choose_tests("bao,cmb")
    variants = {name: {"cost": 1, "gives": [f"{name}_p"]} for name in tests}
    learner = Learner(
        {"omega_m": (0.1, 0.5), "w": (-2, -0.4)}, "fisher(bao_p, cmb_p) > 0.05", variants=variants
    )
    results = campaign(
        learner, lambda p: judge(Universe(p["omega_m"], p["w"]), {p["_variant"]: tests[p["_variant"]]}), 9
    )
    assert any(result.get("cmb_p") == 0 for result in results)
    probes = [0.25, -1.4] + PROBES * [0.12, 0.7]
    assert f1(learner, np.array([judge(Universe(*p), tests)["p"] > 0.05 for p in probes]), probes) > 0.93


def test_other_strategies_use_the_highest_fidelity_or_every_test_in_turn():
    learner = Learner(SQUARE, "a > 0", strategy="diverse", variants=FIDELITIES)
    assert {point["_variant"] for point in learner.suggest(4)} == {"fine"}
    learner = Learner(SQUARE, "a > 0 and b > 0", strategy="sobol", variants=TESTS)
    points = [point for _ in range(16) for point in learner.suggest(3)]
    assert [point["_variant"] for point in points] == ["one", "two"] * 24
    assert [point["x"] for point in points[::2]] == [point["x"] for point in points[1::2]]
    learner.ingest(point | two_outputs(point) for point in points)
    assert f1(learner, (wave(*PROBES.T) > 0) & (PROBES[:, 0] < 0.7)) > 0.9


def test_a_point_without_a_variant_stands_for_every_test():
    here = {"x": 0.5, "y": 0.5}
    learner = Learner(SQUARE, "a + b > 0", variants=TESTS, first=[here])
    (adopted,) = learner.adopt([here])
    assert learner.suggest(1)[0]["x"] != 0.5
    learner.drop([adopted["_id"]])
    assert runs(learner.suggest(2)) == [(0.5, 0.5, "one"), (0.5, 0.5, "two")]
    learner.ingest([here | {"a": 1, "b": 2, "_cost": 40}])
    assert learner.predict_cost([here | {"_variant": "one"}, here]) == pytest.approx([10, 40])
    with pytest.raises(UserError, match="no variant 'three'"):
        learner.ingest([here | {"_variant": "three", "a": 1}])


def test_measured_costs_refine_the_stated_ones():
    learner = Learner(SQUARE, "ok", variants=FIDELITIES)
    for name, cost in (("coarse", 20), ("fine", 50)):
        learner.ingest({"x": x, "y": y, "_variant": name, "ok": True, "_cost": cost} for x, y in PROBES[:6])
    points = [{"x": 0.5, "y": 0.5, "_variant": "coarse"}, {"x": 0.5, "y": 0.5}]
    assert learner.predict_cost(points) == pytest.approx([20, 50], rel=0.1)


@pytest.mark.parametrize("strategy", ["auto", "sobol"])
@pytest.mark.parametrize("variants", [FIDELITIES, TESTS])
def test_a_discrete_space_runs_out_only_when_every_point_is_decided(variants, strategy):
    space = {"n": {"low": 1, "high": 11, "integer": True}}
    learner, done = Learner(space, "a + b > 6", strategy=strategy, variants=variants), []
    while points := learner.suggest(5):
        done += runs(points)
        learner.ingest(p | ({"_failed": True} if p["n"] == 2 else {"a": p["n"], "b": 0.5}) for p in points)
    assert learner.exhausted
    assert len(done) == len(set(done))
    needed = ["fine"] if variants is FIDELITIES else list(TESTS)
    assert {(n, name) for n in range(3, 12) for name in needed} <= set(done)


def test_cheap_runs_that_always_fail_do_not_stall_the_campaign():
    def simulate(point):
        return {"_failed": True} if point["_variant"] == "coarse" else {"a": wave(point["x"], point["y"])}

    results = campaign(Learner(SQUARE, "a > 0", variants=FIDELITIES), simulate, 4)
    assert Counter(result["_variant"] for result in results[-8:])["fine"] >= 7
