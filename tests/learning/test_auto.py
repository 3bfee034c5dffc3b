"""What the default strategy copes with. Budgets are loose; tests/benchmarks/learning has the measurements."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from orchestrator import Learner
from orchestrator.campaign.rule import Rule
from orchestrator.learning.models.ladders import combine, find_ladders

SQUARE = {"x": (0.0, 1.0), "y": (0.0, 1.0)}
PROBES = [{"x": x, "y": y} for x, y in np.random.default_rng(0).random((3000, 2)).tolist()]


def learn(rule, outputs, trials):
    learner = Learner(SQUARE, rule)
    for _ in range(trials // 8):
        learner.ingest(point | outputs(point["x"], point["y"]) for point in learner.suggest(8))
    return learner


def quality(learner, rule, outputs):
    parsed = Rule(rule)
    truth = [parsed.holds(probe | outputs(**probe)) for probe in PROBES]
    return f1_score(truth, learner.predict(PROBES) > 0.5)


def wave(x, y):
    return y - 0.5 - 0.2 * np.sin(5 * x)


CASES = {
    "labels": ("ok", lambda x, y: {"ok": wave(x, y) > 0}, 48),
    "text": ("fate != 'lost'", lambda x, y: {"fate": "lost" if wave(x, y) > 0 else "kept"}, 48),
    "zero or one": ("hit > 0.5", lambda x, y: {"hit": float(wave(x, y) > 0)}, 48),
    "decades": ("rate > 1e-9", lambda x, y: {"rate": 1e-9 * np.exp(25 * wave(x, y))}, 40),
    "huge": ("v > 0", lambda x, y: {"v": 1e300 * wave(x, y)}, 24),
    "tiny": ("v > 0", lambda x, y: {"v": 1e-300 * wave(x, y)}, 24),
    "floor at the threshold": ("mass > 0", lambda x, y: {"mass": max(wave(x, y), 0.0)}, 40),
    "extreme sentinel": ("v > 0", lambda x, y: {"v": 1e308 if y > 0.8 else wave(x, y)}, 32),
    "ceiling": ("years >= 10", lambda x, y: {"years": min(10 * np.exp(4 * wave(x, y)), 10.0)}, 40),
    "drop to a floor": ("v > 0.1", lambda x, y: {"v": x * (wave(x, y) > 0)}, 56),
    "sentinel": ("v > 0", lambda x, y: {"v": -1e30 if y < 0.2 else wave(x, y)}, 32),
    "jump": ("v > 0", lambda x, y: {"v": x + (2 if wave(x, y) > 0 else -3)}, 56),
    "count": ("moons >= 3", lambda x, y: {"moons": int(3 + 6 * wave(x, y))}, 48),
    "thin band": ("abs(v) < 0.02", lambda x, y: {"v": wave(x, y)}, 32),
    "two outputs": ("a > 0 and not b > 0.7", lambda x, y: {"a": wave(x, y), "b": x * y + x}, 24),
}


@pytest.mark.parametrize("case", CASES)
def test_it_maps_each_kind_of_output(case):
    rule, outputs, trials = CASES[case]
    assert quality(learn(rule, outputs, trials), rule, outputs) > 0.95


def test_it_finds_an_island_that_nothing_points_to():
    def outputs(x, y):
        return {"ok": x < 0.3 or np.hypot(x - 0.72, y - 0.4) < 0.12}

    assert learn("ok", outputs, 96).predict([[0.72, 0.4]])[0] > 0.5


def test_it_climbs_to_a_rare_peak():
    def outputs(x, y):
        return {"v": 1 / (1 + 200 * ((x - 0.7) ** 2 + (y - 0.3) ** 2))}

    assert learn("v > 0.9", outputs, 40).predict([[0.7, 0.3], [0.75, 0.3]]) == pytest.approx([1, 0], abs=0.1)


def test_it_explores_even_if_only_the_first_of_each_batch_is_run():
    learner, reasons = Learner(SQUARE, "v > 0"), []
    for _ in range(24):
        first, *rest = learner.suggest(2)
        reasons.append(learner.reason(first["_id"]))
        learner.drop(point["_id"] for point in rest)
        learner.ingest([first | {"v": first["x"] - 0.5}])
    assert 3 <= sum("not yet found" in reason for reason in reasons[8:]) <= 10


def test_probabilities_follow_noisy_outcomes():
    rng, learner = np.random.default_rng(0), Learner(SQUARE, "ok")
    learner.ingest(probe | {"ok": probe["x"] + rng.normal(0, 0.1) > 0.5} for probe in PROBES[:250])
    chances = learner.predict([[x, 0.5] for x in (0.2, 0.4, 0.5, 0.6, 0.8)])
    assert chances == pytest.approx([0, 0.16, 0.5, 0.84, 1], abs=0.13)


def test_a_comparison_over_parameters_is_exact_and_draws_no_trials():
    learner = learn("v > 0 and x < 0.5", lambda x, y: {"v": wave(x, y)}, 16)
    assert learner.predict([[0.499, 0.95], [0.5, 0.95]]) == pytest.approx([1, 0], abs=0.01)
    assert not any("x < 0.5" in name for name in learner.weights())
    points = [point for point in learner.suggest(8) if "boundary" in learner.reason(point["_id"])]
    assert np.mean([point["x"] < 0.55 for point in points]) > 0.7
    assert learn("x > y", lambda x, y: {}, 16).predict([[0.5, 0.49], [0.5, 0.51]]).tolist() == [1, 0]


def test_members_that_predict_better_weigh_more():
    weights = learn("v > 0", lambda x, y: {"v": wave(x, y)}, 24).weights()
    assert sum(name.startswith("svm") for name in weights) >= 2
    assert sum(weight for name, weight in weights.items() if name.startswith("gp grades")) > 0.9


@pytest.mark.parametrize(("text", "expected"), [("1 < v < 2", 0.2), ("v <= 1 or 2 <= v", 0.8)])
def test_two_limits_on_one_quantity_are_not_independent(text, expected):
    rule = Rule(text)
    chances = [0.6, 0.6] if expected < 0.5 else [0.4, 0.4]
    given = {
        comparison: np.array([chance]) for comparison, chance in zip(rule.comparisons, chances, strict=True)
    }
    assert combine(rule, find_ladders(rule), given) == pytest.approx([expected])


def test_many_results_are_all_respected():
    def outputs(x, y):
        return {"ok": wave(x, y) > 0}

    learner = Learner(SQUARE, "ok")
    learner.ingest(probe | outputs(**probe) for probe in PROBES[:1500])
    assert quality(learner, "ok", outputs) > 0.99
    assert len(learner.suggest(4)) == 4


def test_a_flag_with_two_causes_is_modelled_as_an_intersection():
    def outputs(x, y):
        return {"ok": y > 0.9 - 1.2 * x and y > 2 * x - 0.8}

    learner = learn("ok", outputs, 56)
    assert learner.weights()["gp labels intersection"] > 0.5
    assert quality(learner, "ok", outputs) > 0.97


def test_flukes_among_many_results_do_not_mislead_the_map():
    rng, learner = np.random.default_rng(1), Learner(SQUARE, "ok")
    learner.ingest(
        {"x": x, "y": y, "ok": wave(x, y) + rng.normal(0, 0.2) > 0} for x, y in rng.random((4000, 2)).tolist()
    )
    assert quality(learner, "ok", lambda x, y: {"ok": wave(x, y) > 0}) > 0.95
