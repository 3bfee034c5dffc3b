"""Each method of Burl et al., and the straddle rule, against its definition."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from orchestrator import Learner
from orchestrator.campaign.rule import Rule
from orchestrator.campaign.space import Space
from orchestrator.learning.cube import Cube
from orchestrator.learning.history import History, flights
from orchestrator.learning.models.accuracy import Accuracies
from orchestrator.learning.models.svm import SOFTNESS, Svm, SvmKernel
from orchestrator.learning.strategies import make_strategy
from orchestrator.learning.strategies.margin import choose_by_utility

SQUARE = {"x": (0.0, 1.0), "y": (0.0, 1.0)}
POINTS, CANDIDATES = np.split(np.random.default_rng(0).random((90, 2)), [30])
GRADES = np.sin(4 * POINTS[:, 0]) - 1.3 * POINTS[:, 1]
LABELS = GRADES > 0
RESULTS = [{"x": x, "y": y, "grade": grade} for (x, y), grade in zip(POINTS, GRADES, strict=True)]


def strategy(name, **options):
    history = History(Cube(Space(SQUARE)), Rule("grade > 0"))
    history.record(RESULTS)
    return make_strategy(name, history, 0, options)


def picked(chooser, count=1):
    picks = chooser.pick(CANDIDATES, count, np.random.default_rng(0))
    return [CANDIDATES.tolist().index(pick.point.tolist()) for pick in picks]


def reference(points=POINTS, labels=LABELS, gamma=10):
    """The decision function and margin of the same machine, straight from scikit-learn."""
    gram = rbf_kernel(points, gamma=gamma) + SOFTNESS * np.eye(len(points))
    machine = SVC(kernel="precomputed", C=1e9).fit(gram, labels)
    [alpha], support = machine.dual_coef_, machine.support_
    margin = (alpha @ gram[np.ix_(support, support)] @ alpha) ** -0.5
    return lambda at: machine.decision_function(rbf_kernel(at, points, gamma=gamma)), margin


def right_when_left_out(count, gamma):
    points, labels = POINTS[:count], LABELS[:count]
    machines = [reference(np.delete(points, k, 0), np.delete(labels, k), gamma)[0] for k in range(count)]
    return sum((decide(points[[k]])[0] > 0) == labels[k] for k, decide in enumerate(machines))


def unit(points):
    return np.array([[point["x"], point["y"]] for point in points])


def test_simple_takes_the_points_closest_to_the_boundary():
    expected = np.abs(reference()[0](CANDIDATES)).argsort()[:3].tolist()
    assert picked(strategy("simple", kernels=["rbf 10"]), 3) == expected
    assert picked(strategy("diverse", kernels=["rbf 10"], kappa=1.0), 3) == expected


def test_maxmin_maximises_the_worse_of_two_margins():
    worse = [
        min(reference(np.vstack([POINTS, point]), np.append(LABELS, label))[1] for label in (True, False))
        for point in CANDIDATES
    ]
    assert picked(strategy("maxmin", kernels=["rbf 10"])) == [np.argmax(worse)]


@pytest.mark.parametrize("kappa", [0.0, 0.5])
def test_diverse_counts_results_trials_in_flight_and_earlier_picks(kappa):
    chooser = strategy("diverse", kernels=["rbf 10"], kappa=kappa)
    running = CANDIDATES[picked(chooser)[0]] + 0.01
    chooser.history.in_flight = flights([0], np.array([running]), ["running"])
    tried, expected = np.vstack([POINTS, running]), []
    for _ in range(4):
        likeness = rbf_kernel(CANDIDATES, tried, gamma=10).max(1)
        cost = kappa * np.abs(reference()[0](CANDIDATES)) + (1 - kappa) * likeness
        cost[expected] = np.inf
        expected.append(cost.argmin())
        tried = np.vstack([tried, CANDIDATES[expected[-1]]])
    assert picked(chooser, 4) == expected


def test_random_is_uniform_whatever_the_results():
    learner = Learner(SQUARE, "grade > 0", strategy="random", options={"kernels": ["rbf 10"]})
    learner.ingest(RESULTS)
    counts, *_ = np.histogram2d(*unit(learner.suggest(320)).T, bins=2)
    assert np.abs(counts - 80).max() < 25


def test_probabilistic_choice_follows_the_truncated_gaussian():
    rng, utilities = np.random.default_rng(0), np.array([0.0, 0.5, 1.0])
    shares = np.bincount([choose_by_utility(utilities, 1 / 3, rng) for _ in range(4000)]) / 4000
    odds = np.exp(-4.5 * (utilities - 1) ** 2)
    assert shares == pytest.approx(odds / odds.sum(), abs=0.015)


def test_cooling_ends_in_the_best_choice():
    best = picked(strategy("simple"), 5)
    assert picked(strategy("simple", sigma=1.0), 5) != best
    assert picked(strategy("simple", sigma=1.0, cooling=0.6), 5) == best


def test_leave_one_out_equals_refitting_every_example():
    svm = Svm(SvmKernel("rbf", 10), POINTS, LABELS)
    expected = [
        reference(np.delete(POINTS, k, 0), np.delete(LABELS, k))[0](POINTS[[k]])[0] for k in range(30)
    ]
    assert svm.left_out == pytest.approx(expected, abs=0.05)
    assert np.mean((svm.left_out_estimate > 0) == (svm.left_out > 0)) >= 0.85


def test_the_weight_is_the_chance_of_being_the_most_accurate():
    right, wrong = np.array([20, 17, 10]), np.array([2, 5, 12])
    draws = np.random.default_rng(0).beta(right + 1, wrong + 1, (100_000, 3))
    accuracies = Accuracies(right, wrong)
    assert accuracies.chance_of_being_best() == pytest.approx(np.bincount(draws.argmax(1)) / 1e5, abs=0.005)
    assert accuracies.modes() == pytest.approx(right / 22)


@pytest.mark.parametrize(("accuracy", "counts"), [("instantaneous", [30]), ("bayesian", [8, 16, 30])])
def test_members_are_weighted_by_their_record(accuracy, counts):
    right = np.array([sum(right_when_left_out(count, gamma) for count in counts) for gamma in (300, 3)])
    options = {"kernels": ["rbf 300", "rbf 3"], "accuracy": accuracy}
    weighted, winner = (strategy("simple", vote=vote, **options).weights() for vote in ("weighted", "winner"))
    assert list(weighted.values()) == pytest.approx(
        Accuracies(right, sum(counts) - right).chance_of_being_best()
    )
    assert list(winner.values()) == np.eye(2)[right.argmax()].tolist()


def test_the_vote_adds_up_weighted_utilities():
    chooser = strategy("simple", vote="weighted", kernels=["rbf 3", "rbf 10"])
    distances = np.abs([reference(gamma=gamma)[0](CANDIDATES) for gamma in (3, 10)])
    votes = list(chooser.weights().values()) @ (-distances / np.ptp(distances, axis=1, keepdims=True))
    assert picked(chooser, 4) == np.argsort(-votes)[:4].tolist()


def start_up(successes, **options):
    learner = Learner(SQUARE, "ok", strategy="simple", options=options)
    learner.ingest({"x": x, "y": y, "ok": k < successes} for k, (x, y) in enumerate(POINTS))
    return learner


def test_start_up_keeps_away_from_misses():
    def gaps(avoid):
        points = unit(start_up(0, avoid_misses=avoid).suggest(16))
        return np.linalg.norm(points[:, None] - POINTS, axis=2).min(1)

    assert gaps(True).min() > 0.07 > gaps(False).min()


def test_start_up_samples_near_a_first_success_or_waits_for_more():
    points = unit(start_up(1, near_success=3).suggest(40))
    assert np.sqrt(((points - POINTS[0]) ** 2).mean()) == pytest.approx(0.1, abs=0.02)
    for successes, reason in [(2, "not yet seen enough"), (3, "closest")]:
        learner = start_up(successes, min_successes=3)
        assert reason in learner.reason(learner.suggest(1)[0]["_id"])


def test_a_monotonic_hint_implies_successes_further_along():
    def chance(**hint):
        space = SQUARE | {"x": {"low": 0, "high": 1} | hint}
        learner = Learner(space, "ok", strategy="simple", options={"kernels": ["rbf 30"]})
        learner.ingest(
            {"x": x, "y": y, "ok": (x, y) == (0.3, 0.5)} for x in (0.1, 0.3) for y in (0.1, 0.5, 0.9)
        )
        return learner.predict([[1.0, 0.5]])[0]

    assert chance() < 0.5 < chance(monotonic="increasing")


def test_straddle_maximises_its_rule_and_spreads_a_batch():
    chooser = strategy("straddle")
    marginals = chooser._process().at(CANDIDATES - 0.5)
    covariance, expected = marginals.covariance(marginals), []
    for _ in range(3):
        scores = 1.96 * np.sqrt(np.abs(covariance.diagonal())) - np.abs(marginals.mean)
        scores[expected] = -np.inf
        expected.append(row := scores.argmax())
        covariance -= np.outer(covariance[row], covariance[row]) / (
            covariance[row, row] + marginals.kernel.noise
        )
    assert picked(chooser, 3) == expected


def test_the_grid_is_regular_and_then_refined():
    learner = Learner(SQUARE, "ok", strategy="grid", options={"side": 2})
    coarse, fine = unit(learner.suggest(4)), unit(learner.suggest(32))
    assert sorted(coarse.tolist()) == [[0.25, 0.25], [0.25, 0.75], [0.75, 0.25], [0.75, 0.75]]
    assert (np.histogram2d(*np.vstack([coarse, fine]).T, bins=6, range=[(0, 1)] * 2)[0] == 1).all()


def test_sobol_puts_one_point_in_each_cell():
    points = unit(Learner(SQUARE, "ok", strategy="sobol").suggest(64))
    assert (np.histogram2d(*points.T, bins=8, range=[(0, 1)] * 2)[0] == 1).all()
