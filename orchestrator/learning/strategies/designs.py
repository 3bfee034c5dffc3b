"""Baselines that ignore the results. Their map comes from the same pool as the default's."""

from itertools import chain

import numpy as np
from pydantic import Field

from orchestrator.campaign.table import Table
from orchestrator.learning.arrays import Array
from orchestrator.learning.strategies.base import Strategy
from orchestrator.learning.strategies.pick import Pick
from orchestrator.learning.strategies.sequences import Stretches, grids


class Sobol(Strategy):
    @property
    def adaptive(self) -> bool:
        return False

    def pick(self, candidates: Array, count: int, rng: np.random.Generator) -> list[Pick]:
        return self.fill(count, rng)


class Grid(Sobol):
    class Options(Table):
        side: int = Field(3, ge=1)

    def sequence(self) -> Stretches:
        return chain(grids(self.cube, self.seed, self.options.side), super().sequence())
