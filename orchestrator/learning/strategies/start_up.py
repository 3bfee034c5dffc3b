"""Aids for the time before an SVM has enough successes to learn from (Burl et al., 3.1)."""

import numpy as np

from orchestrator.learning.arrays import Array, nearest_distance
from orchestrator.learning.cube import Cube
from orchestrator.learning.hints import moved
from orchestrator.learning.history import History, Outcomes
from orchestrator.learning.strategies.pick import Pick

NEAR = 0.1  # the standard deviation of samples around a success, as a share of each range


def search(
    history: History, candidates: Array, worth: Array, count: int, avoid: bool, rng: np.random.Generator
) -> list[Pick]:
    """At random. With `avoid`, outside balls around earlier trials, which shrink as the space fills."""
    features = history.cube.features(candidates)
    gaps, picks = nearest_distance(features, history.cube.features(history.tried())), []
    odds = worth.copy()
    for _ in range(count):
        outside = odds * (gaps >= (np.quantile(gaps[odds >= odds.max() / 2], 0.75) if avoid else 0))
        row = rng.choice(len(odds), p=outside / outside.sum())
        odds[row], gaps = 0, np.minimum(gaps, nearest_distance(features, features[[row]]))
        picks.append(Pick(candidates[row], "looks for an outcome not yet seen enough"))
    return picks


def near_successes(history: History, count: int, rng: np.random.Generator) -> list[Pick]:
    outcomes = history.outcomes()
    centres = rng.choice(outcomes.points[outcomes.success], 16 * count)
    points = history.fresh(history.cube.admit(rng.normal(centres, NEAR)), count)
    return [Pick(point, "near an early success") for point in points]


def implied_successes(cube: Cube, outcomes: Outcomes, signs: Array) -> Array:
    """Each success, moved halfway and all the way along each parameter that can only help."""
    points, success = outcomes.points[outcomes.success], outcomes.success[outcomes.success]
    each = np.diag(signs)[signs != 0]
    return np.vstack(
        [points[:0], *(moved(cube, points, success, one, share) for one in each for share in (0.5, 1.0))]
    )
