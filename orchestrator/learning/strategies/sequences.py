"""Fixed sequences of points, and the place that a campaign has reached in one."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import scipy  # loads `stats` on first use, which takes longer than all our other imports together

from orchestrator.learning.arrays import Array, blocks
from orchestrator.learning.cube import MOST_LISTED, Cube, lattice
from orchestrator.learning.history import History, keys
from orchestrator.learning.strategies.pick import Pick

FILLING = "fills the space"
LONGEST_SEQUENCE = 1 << 18

Stretches = Iterator[tuple[Array, str]]  # consecutive allowed points, with the reason for running them


class Cursor:
    """Forgets the points that have ended, so that a call does not slow down as the history grows."""

    def __init__(self, stretches: Stretches, history: History) -> None:
        self._history = history
        self._unread = (
            (key, Pick(point, reason))
            for points, reason in stretches
            for block in blocks(points)
            for key, point in zip(keys(block), block, strict=True)
        )
        # Read but not yet ended, in order. One that is in flight stays, since it may be dropped.
        self._open: dict[bytes, Pick] = {}

    def fresh(self, count: int, rng: np.random.Generator) -> list[Pick]:
        """The first points that are neither run nor in flight; random ones once there are no more."""
        history, running = self._history, self._history.keys_in_flight()
        self._open = {key: pick for key, pick in self._open.items() if not history.has_ended(key)}
        picks = list(islice((pick for key, pick in self._open.items() if key not in running), count))
        while len(picks) < count and (entry := next(self._unread, None)):
            key, pick = entry
            if key not in self._open and not history.has_ended(key):
                self._open[key] = pick
                picks += [] if key in running else [pick]
        return picks or [Pick(point, FILLING) for point in history.candidates(count, rng)]


def sobol(cube: Cube, seed: int) -> Stretches:
    """Spread as the priors say. It ends once it has had a fair chance to visit all of a discrete space."""
    sequence = scipy.stats.qmc.Sobol(cube.dims, rng=seed)
    enough = math.inf if cube.listing is None else 4 * len(cube.listing)
    while sequence.num_generated < LONGEST_SEQUENCE and sequence.num_generated <= enough:
        yield cube.admit(cube.priors.draw(sequence.random(max(sequence.num_generated, 64)))), FILLING


def grids(cube: Cube, seed: int, side: int) -> Stretches:
    """The centres of a regular grid's cells. Then each cell is cut in three along each range, and so on."""
    last_size = 0
    while last_size <= MOST_LISTED:
        sides = [int(axis.count if axis.choices else min(axis.count, side)) for axis in cube.axes.values()]
        size = math.prod(sides)
        if size == last_size:
            return
        levels = [(np.arange(each) + 0.5) / each for each in sides]
        # Shuffled, so that a grid that is only partly run still covers the space.
        order = np.random.default_rng([seed, side])
        if size > MOST_LISTED:
            grid = np.column_stack([order.choice(each, MOST_LISTED) for each in levels])
        else:
            grid = order.permutation(lattice(levels))
        for block in blocks(grid):
            yield cube.admit(block), f"on the grid of {side} a side"
        side, last_size = 3 * side, size
