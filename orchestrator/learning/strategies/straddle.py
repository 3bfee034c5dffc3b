"""The straddle rule (Bryan et al. 2005): the largest 1.96 σ - |μ| of one Gaussian process."""

import numpy as np
from scipy.special import ndtr

from orchestrator.campaign.rule import Comparison, Logic
from orchestrator.campaign.table import Table
from orchestrator.learning.arrays import Array
from orchestrator.learning.history import History
from orchestrator.learning.memo import Memo
from orchestrator.learning.models.kernel import Amplitudes, Family, Kernel
from orchestrator.learning.models.process import Evidence, Process, Settings, tune
from orchestrator.learning.models.subset import telling_rows
from orchestrator.learning.models.warp import Warp
from orchestrator.learning.strategies.base import Strategy
from orchestrator.learning.strategies.lookahead import Conditioned
from orchestrator.learning.strategies.pick import Pick

MATERN = Family(
    "matern", Amplitudes(0, -20, -20, -20, -20, 0, -9), Amplitudes(1, 0.1, 0.1, 0.1, 0.1, 2, 4), smooth=False
)
MOST_FITTED = 400


def straddle(mean: Array, variance: Array) -> Array:
    scores: Array = 1.96 * np.sqrt(variance) - np.abs(mean)
    return scores


class Straddle(Strategy):
    def __init__(self, history: History, seed: int, options: Table) -> None:
        super().__init__(history, seed, options)
        self._fitted = Memo[Process | None]()

    def pick(self, candidates: Array, count: int, rng: np.random.Generator) -> list[Pick]:
        if (process := self._process()) is None:
            return self.fill(count, rng)
        tried, failed = self.history.ended()
        silent = np.vstack([tried[failed][-MOST_FITTED:], self.history.pending()])
        belief = Conditioned(process, self.cube.features(candidates), self.cube.features(silent))
        worth, rows = self.failures.worth(candidates), list[int]()
        for _ in range(count):
            scores = straddle(belief.marginals.mean, belief.variance)
            scores = (scores - scores.min()) * worth
            scores[rows] = -np.inf
            rows.append(int(scores.argmax()))
            belief.expect_result(rows[-1])
        return [Pick(candidates[row], "may lie on either side of the boundary") for row in rows]

    def probability(self, points: Array) -> Array:
        if (process := self._process()) is None:
            return super().probability(points)
        chances: Array = ndtr(process.z(self.cube.features(points)))
        return chances

    def weights(self) -> dict[str, float]:
        return {"gp matern": 1.0} if self._process() else super().weights()

    def _process(self) -> Process | None:
        return self._fitted.get(len(self.history.results), self._fit)

    def _fit(self) -> Process | None:
        outcomes = self.history.outcomes()
        margins = np.where(np.isnan(outcomes.margins), outcomes.holds - 0.5, outcomes.margins)
        columns = dict(zip(self.history.rule.comparisons, margins.T, strict=True))
        grades = _grade(self.history.rule.tree, columns)
        if len(np.unique(grades)) < 2:
            return None
        features = self.cube.features(outcomes.points)
        rows = telling_rows(features, outcomes.success, MOST_FITTED)
        evidence = Evidence(features[rows], grades[rows], np.zeros(len(rows)))
        kernel = Kernel(MATERN, self.cube.layout)
        return Process(evidence, tune(evidence, Settings(kernel, Warp.suited_to("plain", grades)))[0])


def _grade(node: Logic | Comparison, margins: dict[Comparison, Array]) -> Array:
    """One number for the whole rule: the smallest margin under `and`, and the largest under `or`."""
    if isinstance(node, Comparison):
        return margins[node]
    parts = np.array([_grade(part, margins) for part in node.parts])
    grade: Array = {"and": parts.min(0), "or": parts.max(0), "not": -parts[0]}[node.operation]
    return grade
