"""What the maps of campaigns with variants share: to a strategy they look like any other."""

from dataclasses import replace

import numpy as np

from orchestrator.learning.history import History, Outcomes
from orchestrator.learning.memo import Memo
from orchestrator.learning.models.members import Influence
from orchestrator.learning.models.region import Region
from orchestrator.learning.variants.runs import Runs


class VariantRegion(Region):
    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        super().__init__(_Visited(runs, self))

    @staticmethod
    def taught_by(variants: list[str], influences: list[Influence]) -> list[Influence]:
        return [replace(influence, teachers=tuple(variants)) for influence in influences]


class _Visited(History):
    """Every point that was run in any variant. Few have a true outcome, so the map's verdict stands in."""

    def __init__(self, runs: Runs, region: Region) -> None:
        vars(self).update(vars(runs.visited))
        self._runs, self._region = runs, region
        self._judged = Memo[Outcomes]()

    def proven(self) -> Outcomes:
        return self._runs.decided.outcomes()

    def outcomes(self) -> Outcomes:
        return self._judged.get(len(self._runs.results), self._judge)

    def _judge(self) -> Outcomes:
        outcomes = super().outcomes()
        chances = self._region.forecast(outcomes.points).probability if len(outcomes.points) else np.empty(0)
        return replace(outcomes, success=chances > 0.5)
