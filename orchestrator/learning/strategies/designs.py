"""Baselines that ignore the results. Their map comes from the same pool as the default's."""

import math

import numpy as np
from pydantic import Field

from orchestrator.campaign.table import Table
from orchestrator.learning.arrays import Array
from orchestrator.learning.cube import MOST_LISTED, lattice
from orchestrator.learning.strategies.base import Pick, Strategy


class Sobol(Strategy):
    @property
    def adaptive(self) -> bool:
        return False

    def pick(self, candidates: Array, count: int, rng: np.random.Generator) -> list[Pick]:
        return self.fill(count, rng)


class Grid(Sobol):
    """The centres of a regular grid's cells. Once all are run, each cell is cut in three along each range."""

    class Options(Table):
        side: int = Field(3, ge=1)

    def fill(self, count: int, rng: np.random.Generator) -> list[Pick]:
        side, last_size = self.options.side, 0
        while True:
            sides = [
                int(min(axis.count, math.inf if axis.choices else side)) for axis in self.cube.axes.values()
            ]
            size = math.prod(sides)
            if size == last_size:
                return super().fill(count, rng)
            levels = [(np.arange(each) + 0.5) / each for each in sides]
            # Shuffled, so that a grid that is only partly run still covers the space.
            order = np.random.default_rng([self.seed, side])
            if size > MOST_LISTED:
                grid = np.column_stack([order.choice(each, MOST_LISTED) for each in levels])
            else:
                grid = order.permutation(lattice(levels))
            if len(points := self.history.fresh(self.cube.admit(grid), count)):
                return [Pick(point, f"on the grid of {side} a side") for point in points]
            if size > MOST_LISTED:
                return super().fill(count, rng)
            side, last_size = 3 * side, size
