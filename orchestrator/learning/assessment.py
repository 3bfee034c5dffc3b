"""How good the map is, and how large the region, with no ground truth."""

import numpy as np

from orchestrator.learning.arrays import Array, in_steps
from orchestrator.learning.history import History, keys
from orchestrator.learning.models.region import Region
from orchestrator.learning.quality import Signs
from orchestrator.learning.strategies.base import Strategy
from orchestrator.learning.strategies.survey import Survey

SURVEYS = 2
MOST_LISTED = 4096


class Assessor:
    def __init__(self, strategy: Strategy, decided: History) -> None:
        self.strategy, self.decided, self.cube = strategy, decided, strategy.cube
        self._earlier: tuple[int, Region] | None = None
        self._signs: tuple[int, Signs | None] = 0, None

    def signs(self) -> Signs | None:
        count = len(self.strategy.evidence.results)
        if self._signs[0] != count:
            self._signs = count, self._read(count)
        return self._signs[1]

    def _read(self, count: int) -> Signs | None:
        region = self.strategy.region
        outcomes = region.history.outcomes()
        rarer = int(min(outcomes.success.sum(), (~outcomes.success).sum()))
        if not rarer or not self.strategy.evidence_suffices:
            return None
        then = in_steps(count * 3 // 4)
        if self._earlier is None or self._earlier[0] != then:
            self._earlier = then, self.strategy.earlier_region(then)
        points, volumes, chance = self._survey()
        claimed = (
            chance
            if type(self.strategy).probability is Strategy.probability
            else self.strategy.probability(points)
        ) > 0.5
        volumes = volumes * (self.strategy.failures.probability(points) < 0.5)
        known = self.decided.outcomes()
        truths = dict(zip(keys(known.points), known.success, strict=True))
        truth = np.array([truths.get(key, np.nan) for key in keys(points)], float)
        chance = np.where(np.isnan(truth), chance, truth)
        before = self._earlier[1].forecast(points).probability
        volume = float(volumes @ chance)
        later = slice(len(self._earlier[1].history.outcomes().success), None)
        guessed = self._earlier[1].forecast(outcomes.points[later]).probability
        wrong = np.abs(guessed - outcomes.success[later])
        return Signs(
            self.strategy.trials,
            self.cube.dims,
            rarer,
            _loss(volumes, claimed, chance),
            _loss(volumes, before > 0.5, before),
            _loss(volumes, before > 0.5, chance),
            float(-np.log(1 - wrong.max(initial=0) + 1e-9)),
            float(np.minimum(wrong, 1 - wrong).sum()),
            int((wrong > 0.5).sum()),
            volume,
            0.0 if self._listed else float(np.sqrt(volumes**2 @ (chance - volume) ** 2)),
            float(volumes @ np.isnan(truth)),
        )

    @property
    def _listed(self) -> bool:
        return self.cube.listing is not None and len(self.cube.listing) <= MOST_LISTED

    def _survey(self) -> tuple[Array, Array, Array]:
        region, listing = self.strategy.region, self.cube.listing
        if self._listed and listing is not None:
            return listing, self.cube.priors.masses(listing), region.forecast(listing).probability
        rng = np.random.default_rng(0)
        surveys = [Survey.take(region, self.cube.sample(512, rng), rng) for _ in range(SURVEYS)]
        return (
            np.vstack([survey.points for survey in surveys]),
            np.concatenate([survey.volumes for survey in surveys]) / SURVEYS,
            np.concatenate([survey.forecast.probability for survey in surveys]),
        )


def _loss(volumes: Array, claimed: Array, chance: Array) -> float:
    return float(1 - 2 * (volumes * claimed) @ chance / (volumes @ claimed + volumes @ chance + 1e-300))
