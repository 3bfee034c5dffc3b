"""Monotonic hints: what they imply, and whether the results bear them out."""

from dataclasses import dataclass

import numpy as np

from orchestrator.campaign.rule import Comparison
from orchestrator.learning.arrays import Array, blocks, nearest_distance
from orchestrator.learning.cube import Cube
from orchestrator.learning.history import History, Outcomes
from orchestrator.learning.memo import Memo
from orchestrator.learning.models.pool import Fitted
from orchestrator.learning.models.region import Region

MOST_EXTENDED = 64  # Later trials crowd the boundary, and what they imply is known by then.
MOST_CHECKED = 500
SURE = 0.99
FEWEST_AGAINST = 3
LEANING = 0.03  # in the mean chance of success, from one end of a parameter to the other


def directions(cube: Cube) -> Array:
    """For each parameter, +1 if success is said to become likelier as it rises, -1 as it falls, or 0."""
    signs = {"increasing": 1, "decreasing": -1, None: 0}
    return np.array([signs[axis.parameter.monotonic] for axis in cube.axes.values()])


def moved(cube: Cube, points: Array, success: Array, signs: Array, share: Array | float) -> Array:
    """The points, taken `share` of the way to the end at which the hints say that their outcome holds too."""
    ends = np.where(success[:, None], signs, -signs) > 0
    return cube.snap(points + share * (signs != 0) * (ends - points))


@dataclass(frozen=True)
class Objection:
    columns: tuple[int, ...]  # the hint of at least one of these parameters is wrong
    sentence: str


class HintedRegion(Region):
    """Learns labels from the outcomes that hints imply as well. A hint that results contradict is set aside.

    A graded output shows its own slope, so nothing is added to it.
    """

    def __init__(self, history: History, lenient: bool = False) -> None:
        super().__init__(history, lenient)
        self.plain, self._extended = Region(history, lenient), _Extended(history)
        self._informed = Region(self._extended)
        self._objections = Memo[list[Objection]]()

    def objections(self) -> list[Objection]:
        return self._objections.get(len(self.history.results), lambda: _object(self.plain))

    def fits(self) -> dict[Comparison, Fitted]:
        if self._extended.count != len(self.history.results):
            self._extended.count, self._extended.signs = len(self.history.results), self._plausible()
        return (self._informed if self._extended.signs.any() else self.plain).fits()

    def _plausible(self) -> Array:
        """The hints to learn from. Proof against one comes late, so it rests while the map leans the other way."""
        signs = upheld(self)
        labels = len(self.rule.comparisons) == 1 and self.rule.comparisons[0].is_equality
        if not (labels and signs.any() and len(points := self.history.outcomes().points[-MOST_CHECKED:])):
            return np.zeros_like(signs)
        for column in np.flatnonzero(signs):
            one = signs * (np.arange(len(signs)) == column)
            ends = (moved(self.cube, points, np.full(len(points), end), one, 1.0) for end in (True, False))
            best, worst = (self.plain.forecast(end).probability.mean() for end in ends)
            signs[column] *= best > worst - LEANING
        return signs


def upheld(region: Region) -> Array:
    """Like `directions`, for the hints that still stand."""
    signs = directions(region.cube)
    signs[[column for objection in objections(region) for column in objection.columns]] = 0
    return signs


def objections(region: Region) -> list[Objection]:
    """Those of a HintedRegion are made by the map that ignores the hints, so that they cannot vouch for themselves."""
    return region.objections() if isinstance(region, HintedRegion) else _object(region)


class _Extended(History):
    """A history in which each early outcome is followed by one that it implies."""

    def __init__(self, real: History) -> None:
        super().__init__(real.cube, real.rule)
        self.results = real.results
        self.count, self.signs = 0, np.zeros(real.cube.dims, int)  # the hints in use at that many results

    def outcomes(self) -> Outcomes:
        real = super().outcomes()
        early = np.arange(min(len(real.success), MOST_EXTENDED))
        # The less a point moves, the more it tells, so each moves along only some of the hinted parameters.
        draws = np.random.default_rng(0).random((MOST_EXTENDED, self.cube.dims))[early] * (self.signs != 0)
        shares = np.where(draws >= np.minimum(draws.max(1, keepdims=True, initial=0), 0.75), 1.0, 0.0)
        implied = moved(self.cube, real.points[early], real.success[early], self.signs, shares)
        rows = np.append(np.arange(len(real.success)), early)
        order = np.argsort(rows, kind="stable")
        rows = rows[order]
        points = np.vstack([real.points, implied])[order]
        return Outcomes(points, real.success[rows], real.holds[rows], real.margins[rows])


def _object(region: Region) -> list[Objection]:
    cube, signs = region.cube, directions(region.cube)
    if not signs.any():
        return []
    outcomes = region.history.outcomes()
    points, success = outcomes.points[-MOST_CHECKED:], outcomes.success[-MOST_CHECKED:]
    if success.all() or not success.any():
        return []
    names, found = list(cube.axes), []
    for column in map(int, np.flatnonzero(signs)):
        if (
            against := _count_against(region, points, success, signs * (np.arange(cube.dims) == column))
        ) >= FEWEST_AGAINST:
            name = names[column]
            sentence = (
                f"{name} is marked {cube.axes[name].parameter.monotonic}, but from {against} trials the outcome "
                "turns the other way along it. The hint is set aside."
            )
            found.append(Objection((column,), sentence))
            signs[column] = 0
    proven = region.history.proven()
    hits, misses = (proven.points[side][-MOST_CHECKED:] for side in (proven.success, ~proven.success))
    while pair := _reversed_pair(hits, misses, signs):
        columns = tuple(map(int, np.flatnonzero(~np.isclose(*pair))))
        hit, miss = (
            ", ".join(f"{name} = {_short(v)}" for name, v in p.items()) for p in cube.decode(np.array(pair))
        )
        marked = " and ".join(
            f"{names[k]} is marked {cube.axes[names[k]].parameter.monotonic}" for k in columns
        )
        aside = "The hint is" if len(columns) == 1 else "These hints are"
        found.append(
            Objection(columns, f"{marked}, but ({hit}) succeeded and ({miss}) missed. {aside} set aside.")
        )
        signs[list(columns)] = 0
    return found


def _count_against(region: Region, points: Array, success: Array, signs: Array) -> int:
    """Trials whose implied outcome is denied both by the map, firmly, and by the nearest trial."""
    cube, against = region.cube, np.zeros(len(points), bool)
    features = cube.features(points)
    for share in (0.3, 0.6, 1.0):
        there = moved(cube, points, success, signs, share)
        denied = np.abs(region.forecast(there).probability - success) > SURE
        to_hit, to_miss = (
            nearest_distance(cube.features(there), features[side]) for side in (success, ~success)
        )
        against |= denied & ((to_hit < to_miss) != success)
    return int(against.sum())


def _reversed_pair(hits: Array, misses: Array, signs: Array) -> tuple[Array, Array] | None:
    """A success and a miss that differ only in ways that should favour the miss; the fewest such ways."""
    best: tuple[int, tuple[Array, Array] | None] = len(signs) + 1, None
    for block in blocks(hits, 64):
        differs = ~np.isclose(block[:, None], misses)
        favours = (misses - block[:, None]) * signs > 0
        for hit, miss in np.argwhere((favours | ~differs).all(2) & differs.any(2)):
            if (ways := int(differs[hit, miss].sum())) < best[0]:
                best = ways, (block[hit], misses[miss])
    return best[1]


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
