"""Trials that test the map rather than improve it."""

from itertools import cycle

import numpy as np

from orchestrator.learning.arrays import Array, nearest_distance
from orchestrator.learning.hints import directions, moved
from orchestrator.learning.history import History
from orchestrator.learning.strategies.base import Strategy
from orchestrator.learning.strategies.pick import Pick
from orchestrator.learning.strategies.survey import UNIFORM, Survey

SHORTLIST = 16


def audit(strategy: Strategy, decided: History, count: int) -> list[Pick]:
    """Each kind of test in turn. `decided` has the points that are not to be run again."""
    cube, outcomes = strategy.cube, strategy.region.history.outcomes()
    if not len(outcomes.success) or not count:
        return []
    rng = np.random.default_rng([strategy.seed, len(outcomes.success), len(decided.in_flight), 1])
    survey = Survey.take(strategy.region, cube.sample(UNIFORM, rng), rng)
    points = survey.points
    odds = survey.volumes * strategy.failures.worth(points)
    claimed = strategy.probability(points) > 0.5
    features, known = cube.features(points), cube.features(outcomes.points)
    to_success, to_miss = (
        nearest_distance(features, known[side]) for side in (outcomes.success, ~outcomes.success)
    )
    disputed = claimed != (to_success < to_miss)

    def drawn(among: Array) -> Array:
        rows = np.flatnonzero(among & (odds > 0))
        return points[rows[np.argsort(rng.exponential(size=len(rows)) / odds[rows])]]

    kinds = {
        "audit: the map says success, but the nearest trial missed": drawn(disputed & claimed),
        "audit: the map says miss, but the nearest trial succeeded": drawn(disputed & ~claimed),
        "audit: the map says success, far from any trial": drawn(~disputed & claimed),
        "audit: the map says miss, far from any trial": drawn(~disputed & ~claimed),
    }
    signs = directions(cube)
    for column, name in enumerate(cube.axes):
        if signs[column]:
            rows = rng.permutation(np.flatnonzero(outcomes.success))
            along = moved(
                cube,
                outcomes.points[rows],
                outcomes.success[rows],
                signs * (np.arange(cube.dims) == column),
                1.0,
            )
            kinds[f"audit: a success, if the hint on {name} is right"] = cube.admit(along)

    picks: list[Pick] = []
    tried = strategy.region.history.tried()
    for reason in cycle(list(kinds)):
        if len(picks) == count or not kinds:
            break
        taken = cube.stack(pick.point for pick in picks)
        offered = np.vstack([taken, kinds.get(reason, taken)])
        shortlist = decided.fresh(offered, len(taken) + SHORTLIST)[len(taken) :]
        if len(shortlist):
            gaps = nearest_distance(cube.features(shortlist), cube.features(np.vstack([tried, taken])))
            picks.append(Pick(shortlist[gaps.argmax()], reason))
        else:
            kinds.pop(reason, None)
    return picks
