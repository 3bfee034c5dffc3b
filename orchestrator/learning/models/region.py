"""The success region: a pool for each comparison of the rule, combined as the rule says."""

import numpy as np

from orchestrator.campaign.rule import Comparison
from orchestrator.learning.arrays import Array
from orchestrator.learning.history import History, Outcomes
from orchestrator.learning.memo import Memo
from orchestrator.learning.models.ladders import combine, find_ladders
from orchestrator.learning.models.margins import within_sight
from orchestrator.learning.models.members import Forecast, Mixture
from orchestrator.learning.models.pool import Fitted, Pool


class Region:
    """Refits itself when it is asked something and there are new outcomes.

    With `lenient`, a threshold that no trial has come near is moved to just beyond the best trial.
    That is no map, but its doubts lead uphill, where the true map sees no hope anywhere.
    """

    def __init__(self, history: History, lenient: bool = False) -> None:
        self.lenient = lenient
        self.history, self.cube, self.rule = history, history.cube, history.rule
        # A comparison over parameters alone is known everywhere, and needs no model.
        self._pools = {
            comparison: Pool(self.cube.layout)
            for comparison in self.rule.comparisons
            if comparison.names - self.cube.axes.keys()
        }
        self.modelled = list(self._pools)
        self._ladders = find_ladders(self.rule)
        self._fits = Memo[dict[Comparison, Fitted]]()

    def forecast(self, points: Array) -> Forecast:
        forecasts = self.forecasts(points)
        chances = {comparison: forecast.probability for comparison, forecast in forecasts.items()}
        for comparison in set(self.rule.comparisons) - chances.keys():
            known = comparison not in self._pools
            chances[comparison] = (
                np.nan_to_num(self.cube.judge(comparison, points)) if known else np.full(len(points), 0.5)
            )
        influences = []
        for comparison, forecast in forecasts.items():
            true, false = (
                combine(self.rule, [], chances | {comparison: np.full(len(points), p)}) for p in (1.0, 0.0)
            )
            influences += forecast.scaled(leverage=true - false)
        return Forecast(combine(self.rule, self._ladders, chances), influences)

    def forecasts(self, points: Array) -> dict[Comparison, Forecast]:
        features = self.cube.features(points)
        return {comparison: mixture.forecast(features) for comparison, mixture in self.mixtures().items()}

    def weights(self) -> dict[str, float]:
        mixtures = self.mixtures()
        return {
            f"{comparison.text}: {name}" if len(mixtures) > 1 else name: share / len(mixtures)
            for comparison, mixture in mixtures.items()
            for name, share in mixture.shares().items()
        }

    def mixtures(self) -> dict[Comparison, Mixture]:
        return {comparison: fitted.mixture for comparison, fitted in self.fits().items()}

    def fits(self) -> dict[Comparison, Fitted]:
        return self._fits.get(len(self.history.results), self._fit)

    def _fit(self) -> dict[Comparison, Fitted]:
        outcomes = self.history.outcomes()
        features = self.cube.features(outcomes.points)
        return {
            comparison: self._pools[comparison].fit(
                features, outcomes.holds[:, k], self._margins(outcomes, k)
            )
            for k, comparison in enumerate(self.rule.comparisons)
            if comparison in self.modelled and len(features)
        }

    def _margins(self, outcomes: Outcomes, column: int) -> Array:
        margins, comparison = outcomes.margins[:, column], self.rule.comparisons[column]
        helps = self.rule.combine(lambda each: 1.0 if each is comparison else 0.5) > self.rule.combine(
            lambda _: 0.5
        )
        sign = 1 if helps != outcomes.success.any() else -1
        return sign * within_sight(sign * margins) if self.lenient and (sign * margins < 0).all() else margins
