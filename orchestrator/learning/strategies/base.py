"""What every strategy has: a space-filling start, a map, and a model of where runs fail."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.stats import qmc

from orchestrator.campaign.table import Table
from orchestrator.learning.arrays import Array
from orchestrator.learning.hints import HintedRegion
from orchestrator.learning.history import History
from orchestrator.learning.models.costs import Costs
from orchestrator.learning.models.failures import Failures
from orchestrator.learning.models.region import Region

START = 8  # results, before any model is trusted
LONGEST_SEQUENCE = 1 << 18


class Pick(NamedTuple):
    point: Array
    reason: str
    variant: str | None = None


class Strategy(ABC):
    Options: ClassVar[type[Table]] = Table

    def __init__(self, history: History, seed: int, options: Any) -> None:
        self.history, self.cube, self.seed, self.options = history, history.cube, seed, options
        self.region: Region = HintedRegion(history)
        self.failures = Failures(history)
        self.costs: Costs | None = None  # given if measured costs may steer the choice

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

    def fill(self, count: int, rng: np.random.Generator) -> list[Pick]:
        """The first points of the seed's Sobol sequence that are allowed and fresh."""
        sequence = qmc.Sobol(self.cube.dims, rng=self.seed)
        points = np.empty((0, self.cube.dims))
        while len(points) < count and sequence.num_generated < LONGEST_SEQUENCE:
            more = self.cube.admit(self.cube.priors.draw(sequence.random(max(sequence.num_generated, 64))))
            points = self.history.fresh(np.vstack([points, more]), count)
            if self.cube.listing is not None and sequence.num_generated > 4 * len(self.cube.listing):
                break
        points = points if len(points) else self.history.candidates(count, rng)
        return [Pick(point, "fills the space") for point in points]

    @abstractmethod
    def pick(self, candidates: Array, count: int, rng: np.random.Generator) -> list[Pick]:
        """Choose in the light of the results. The candidates are fresh, uniform and at least `count`."""

    def probability(self, points: Array) -> Array:
        return self.region.forecast(points).probability

    def weights(self) -> dict[str, float]:
        return self.region.weights()
