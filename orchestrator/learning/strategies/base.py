"""What every strategy has: a space-filling start, a map, and a model of where runs fail."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from orchestrator.campaign.table import Table
from orchestrator.learning.arrays import Array
from orchestrator.learning.hints import HintedRegion
from orchestrator.learning.history import History
from orchestrator.learning.models.costs import Costs
from orchestrator.learning.models.failures import Failures
from orchestrator.learning.models.region import Region
from orchestrator.learning.strategies.pick import Pick
from orchestrator.learning.strategies.sequences import Cursor, Stretches, sobol

START = 8  # results, before any model is trusted


class Strategy(ABC):
    Options: ClassVar[type[Table]] = Table

    def __init__(self, history: History, seed: int, options: Any) -> None:
        self.history, self.cube, self.seed, self.options = history, history.cube, seed, options
        self.region: Region = HintedRegion(history)
        self.failures = Failures(history)
        self.costs: Costs | None = None  # given if measured costs may steer the choice
        self._cursor = Cursor(self.sequence(), history)

    @property
    def evidence(self) -> History:
        """The results from which the map is drawn."""
        return self.history

    @property
    def evidence_suffices(self) -> bool:
        return len(self.history.results) >= START

    @property
    def trials(self) -> int:
        """How many completed runs vouch for the map."""
        return len(self.history.outcomes().success)

    def earlier_region(self, count: int) -> Region:
        """The map as it was after the first `count` results of the evidence."""
        return HintedRegion(self.history.prefix(count))

    @property
    def adaptive(self) -> bool:
        return self.evidence_suffices

    def choose(self, count: int) -> list[Pick]:
        """Between 1 and `count` fresh points, best first, or none if the space has run out."""
        rng = np.random.default_rng([self.seed, len(self.history.results), len(self.history.in_flight)])
        if not self.adaptive:
            return self.fill(count, rng)
        candidates = self.history.candidates(1024, rng)
        return self.pick(candidates, min(count, len(candidates)), rng) if len(candidates) else []

    def sequence(self) -> Stretches:
        """What is run for as long as results do not guide the choice."""
        return sobol(self.cube, self.seed)

    def fill(self, count: int, rng: np.random.Generator) -> list[Pick]:
        return self._cursor.fresh(count, rng)

    @abstractmethod
    def pick(self, candidates: Array, count: int, rng: np.random.Generator) -> list[Pick]:
        """Choose in the light of the results. The candidates are fresh, uniform and at least `count`."""

    def probability(self, points: Array) -> Array:
        return self.region.forecast(points).probability

    def weights(self) -> dict[str, float]:
        return self.region.weights()
