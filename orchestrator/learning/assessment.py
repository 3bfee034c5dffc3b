"""Reading the signs of a map's quality from the models, with no ground truth."""

import numpy as np

from orchestrator.learning.arrays import Array, by_blocks, in_steps
from orchestrator.learning.history import History, keys
from orchestrator.learning.memo import Memo
from orchestrator.learning.models.region import Region
from orchestrator.learning.quality import Signs
from orchestrator.learning.strategies.base import Strategy
from orchestrator.learning.strategies.survey import UNIFORM, Survey

SURVEYS = 2
MOST_SUMMED = 4096  # A discrete space up to this size is summed exactly.
# Models give a little chance to every gap between trials, which in sum can outweigh a rare region.
FAINT = 0.04


class Assessor:
    """`decided` holds the true outcomes. All that is read depends on the results alone."""

    def __init__(self, strategy: Strategy, decided: History) -> None:
        self.strategy, self.decided, self.cube = strategy, decided, strategy.cube
        listing = self.cube.listing
        self._listing = listing if listing is not None and len(listing) <= MOST_SUMMED else None
        self._earlier, self._signs = Memo[Region](), Memo[Signs | None]()

    def signs(self) -> Signs | None:
        count = len(self.strategy.evidence.results)
        return self._signs.get(count, lambda: self._read(count))

    def _read(self, count: int) -> Signs | None:
        strategy = self.strategy
        success = strategy.region.history.outcomes().success
        if success.all() or not success.any() or not strategy.evidence_suffices:
            return None
        points, volumes, chance = self._survey()
        # A strategy with a map of its own is judged by the default's models all the same.
        own_map = type(strategy).probability is not Strategy.probability
        claimed = (by_blocks(strategy.probability, points) if own_map else chance) > 0.5
        then = in_steps(count * 3 // 4)
        earlier = self._earlier.get(then, lambda: strategy.earlier_region(then))
        claimed_before = by_blocks(lambda block: earlier.forecast(block).probability, points) > 0.5

        known = self.decided.outcomes()
        truths = dict(zip(keys(known.points), known.success, strict=True))
        truth = np.array([truths.get(key, np.nan) for key in keys(points)], float)
        is_open = np.isnan(truth)
        chance = np.where(is_open, chance, truth)
        # Where runs fail there is no outcome to be right or wrong about.
        volumes = volumes * ~(is_open & (strategy.failures.probability(points) > 0.5))
        firm = np.clip((chance - FAINT) / (1 - 2 * FAINT), 0, 1)
        volume = float(volumes @ firm)
        return Signs(
            trials=strategy.trials,
            dims=self.cube.dims,
            loss=_loss(volumes, claimed, firm),
            wide_loss=_loss(volumes, claimed, chance),
            hindsight=_loss(volumes, claimed_before, firm),
            volume=volume,
            wide_volume=float(volumes @ chance),
            sampling_error=float(np.sqrt(volumes**2 @ (firm - volume) ** 2))
            if self._listing is None
            else 0.0,
            open_share=float(volumes @ is_open),
        )

    def _survey(self) -> tuple[Array, Array, Array]:
        """Points, the share of the space that each stands for, and the chance of success there."""
        region, listing = self.strategy.region, self._listing
        if listing is not None:
            return listing, self.cube.priors.masses(listing), region.forecast(listing).probability
        rng = np.random.default_rng(0)
        surveys = [Survey.take(region, self.cube.sample(UNIFORM, rng), rng) for _ in range(SURVEYS)]
        return (
            np.vstack([survey.points for survey in surveys]),
            np.concatenate([survey.volumes for survey in surveys]) / SURVEYS,
            np.concatenate([survey.forecast.probability for survey in surveys]),
        )


def _loss(volumes: Array, claimed: Array, chance: Array) -> float:
    """1 - F1 of a map, if the chances are right."""
    overlap = 2 * (volumes * claimed) @ chance / (volumes @ claimed + volumes @ chance + 1e-300)
    return max(1 - float(overlap), 0.0)
