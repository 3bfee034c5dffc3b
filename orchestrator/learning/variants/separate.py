"""The map where each test is run, and so modelled, on its own (after Bryan and Schneider 2008)."""

from functools import cache
from typing import cast

import numpy as np
import scipy  # loads `stats` on first use
from scipy.special import ndtri

from orchestrator.campaign.rule import Comparison
from orchestrator.learning.arrays import Array
from orchestrator.learning.functions import ARRAY_FUNCTIONS
from orchestrator.learning.history import History, Result
from orchestrator.learning.models.members import Forecast, Influence
from orchestrator.learning.models.region import Region
from orchestrator.learning.variants.quantity import Quantity
from orchestrator.learning.variants.runs import Runs, TestResult
from orchestrator.learning.variants.view import VariantRegion

DRAWS = 128
LEAST_CHANCE = 1e-6


class TestsRegion(VariantRegion):
    """A comparison within one test has the usual pool. One across tests is drawn from a model of each output."""

    def __init__(self, runs: Runs, lenient: bool = False) -> None:
        super().__init__(runs)
        variants, layout = runs.variants, self.cube.layout
        self._own = {name: Region(History(self.cube, self.rule), lenient) for name in runs.names}
        self._across: list[Comparison] = []
        for comparison in self.modelled:
            able = [name for name in runs.names if comparison.names <= variants.needs(name)]
            self._across += [] if able else [comparison]
            for name, region in self._own.items():
                if [name] != able[:1]:
                    region.modelled.remove(comparison)
        p_values = {output for comparison in self._across for output in comparison.p_values}
        outputs = {output for each in self._across for output in each.names} - self.cube.axes.keys()
        self._quantities = {output: Quantity(layout, output in p_values) for output in sorted(outputs)}
        self._counts: dict[str, int] = {}
        self._seen = 0

    def forecasts(self, points: Array) -> dict[Comparison, Forecast]:
        self._refit()
        forecasts = {
            comparison: Forecast(forecast.probability, self.taught_by([name], forecast.influences))
            for name, region in self._own.items()
            for comparison, forecast in region.forecasts(points).items()
        }
        ready = self._counts.keys() == self._quantities.keys()
        return forecasts | {each: self._across_tests(each, points) for each in self._across if ready}

    def weights(self) -> dict[str, float]:
        self._refit()
        parts = [
            {f"{name}: {k}": w for k, w in region.weights().items()} for name, region in self._own.items()
        ]
        parts += [
            {f"{output}: gp {each.name}": 1.0} for output, each in self._quantities.items() if each.process
        ]
        return {name: share / sum(map(bool, parts)) for part in parts for name, share in part.items()}

    def _teachers(self, output: str) -> list[str]:
        """Whatever no test claims, such as a constant of the rule, comes with every run."""
        giver = self.runs.variants.giver.get(output)
        return [giver] if giver else self.runs.names

    def _refit(self) -> None:
        if self._seen == len(self.runs.results):
            return
        self._seen = len(self.runs.results)
        results = {name: cast(list[TestResult], self.runs.results_of(name)) for name in self.runs.names}
        for name, region in self._own.items():
            region.history.results = [
                Result(each.point[:-1], each.success, each.holds, each.margins, None)
                for each in results[name]
            ]
        for output, quantity in self._quantities.items():
            known = [result for name in self._teachers(output) for result in results[name]]
            if len(known) != self._counts.get(output, 0):
                self._counts[output] = len(known)
                features = self.cube.features(np.array([result.point[:-1] for result in known]))
                quantity.fit(features, np.array([result.values[output] for result in known], float))

    def _across_tests(self, comparison: Comparison, points: Array) -> Forecast:
        outputs = sorted(comparison.names & self._quantities.keys())
        normals, weights = _deviates(len(outputs))
        features = self.cube.features(points)
        values = {
            name: self._quantities[name].draws(features, each)
            for name, each in zip(outputs, normals, strict=True)
        }
        for (name, axis), column in zip(self.cube.axes.items(), points.T, strict=True):
            if name in comparison.names:
                values[name] = np.array(axis.to_values(column), float)[:, None]
        with np.errstate(all="ignore"):
            holds = 1.0 * comparison.compare(values, ARRAY_FUNCTIONS)
        chance = np.clip(holds @ weights, 0, 1)
        z = ndtri(np.clip(chance, LEAST_CHANCE, 1 - LEAST_CHANCE))
        # How the verdict covaries with each output says what part of the doubt is that output's.
        parts = ((holds - chance[:, None]) @ (normals * weights).T) ** 2 + 1e-18
        parts /= parts.sum(1, keepdims=True)
        influences = [
            Influence(process, 1.0, np.ones(len(z)), z, tuple(self._teachers(name)), part)
            for name, part in zip(outputs, parts.T, strict=True)
            if (process := self._quantities[name].process)
        ]
        return Forecast(chance, influences)


@cache
def _deviates(dims: int) -> tuple[Array, Array]:
    """Fixed draws that stand for a standard normal, with their weights. They are spread wider, to see its tails."""
    half = ndtri(scipy.stats.qmc.Sobol(dims, rng=0).random(DRAWS // 2))
    width = 1 + 1 / dims
    normals = width * np.vstack([half, -half])
    weights = np.exp(-0.5 * (1 - width**-2) * (normals**2).sum(1))
    return normals.T, weights / weights.sum()
