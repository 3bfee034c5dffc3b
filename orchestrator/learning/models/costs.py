"""What a run costs: a Gaussian process on the logarithm of measured costs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from orchestrator.learning.arrays import Array, in_steps
from orchestrator.learning.history import History
from orchestrator.learning.memo import Memo
from orchestrator.learning.models.kernel import Amplitudes, Family, Kernel
from orchestrator.learning.models.process import Evidence, Process, Settings, tune

FAMILY = Family(
    "costs", Amplitudes(-2, -0.5, -2, -5, -3, -3, -4), Amplitudes(1, 2, 2, 2, 2, 2, 2), smooth=False
)
MOST_TUNED = 96
MOST_FITTED = 256
FEWEST_TO_STEER = 4
FLAT = np.log(2)  # Costs that the parameters change by less than this factor do not steer the choice.
LEAST_EXPLAINED = 0.5  # Nor do those whose scatter is mostly noise.
LEAST_SCATTER = 0.03  # Timings vary even where a few happen to agree.


@dataclass(frozen=True)
class _Fit:
    process: Process
    centre: float
    span: tuple[float, float]  # of the measured values
    steers: bool


class Costs:
    """`stated` gives relative costs that are known beforehand, and the model learns the factor on them."""

    def __init__(self, history: History, stated: Callable[[Array], Array] | None = None) -> None:
        self.history, self.cube = history, history.cube
        self.stated = stated or (lambda points: np.ones(len(points)))
        self._fitted, self._tuned = Memo[_Fit | None](), Memo[Settings]()

    def predict(self, points: Array, quantile: float) -> Array:
        """Of a run that completes. NaN until one has done so with a cost."""
        if (fit := self._fit()) is None:
            return np.full(len(points), np.nan)
        marginals = fit.process.at(self.cube.features(points))
        spread = np.sqrt(marginals.variance + fit.process.kernel.noise + LEAST_SCATTER**2)
        costs: Array = self.stated(points) * np.exp(fit.centre + marginals.mean + ndtri(quantile) * spread)
        return costs

    def relative(self, points: Array) -> Array:
        """What to divide a trial's value by: exactly the stated costs, unless measured ones clearly differ."""
        if (fit := self._fit()) is None or not fit.steers:
            return self.stated(points)
        # A trend is not trusted to promise runs that are much cheaper than any so far.
        logs = np.maximum(fit.process.at(self.cube.features(points)).mean, fit.span[0] - FLAT)
        costs: Array = self.stated(points) * np.exp(logs)
        return costs

    def _fit(self) -> _Fit | None:
        return self._fitted.get(len(self.history.results), self._refit)

    def _refit(self) -> _Fit | None:
        timed = [result for result in self.history.results if result.cost]
        completed = [result for result in timed if result.success is not None]
        if not completed:
            return None
        failed = [result for result in timed if result.success is None]
        # Hyperparameters are tuned on a count that grows in steps, which keeps a restart invisible.
        early = [in_steps(len(each)) for each in (completed, failed)]

        def evidence(counts: list[int], most: int) -> tuple[Evidence, float]:
            whole = [completed[row] for row in _evenly(counts[0], most)]
            cut_short = [failed[row] for row in _evenly(counts[1], most // 4)]
            points = np.array([result.point for result in whole + cut_short])
            logs = np.log(np.array([result.cost for result in whole + cut_short])) - np.log(
                self.stated(points)
            )
            centre = float(logs[: len(whole)].mean())
            # A failed run shows only that a whole one costs at least as much: a quick crash is no bargain.
            sides = 1.0 * (np.arange(len(logs)) >= len(whole))
            return Evidence(self.cube.features(points), logs - centre, sides), centre

        settings = self._settings(evidence(early, MOST_TUNED)[0])
        known, centre = evidence([len(completed), len(failed)], MOST_FITTED)
        process, exact = Process(known, settings), known.sides == 0
        values, fitted = known.values[exact], process.at(known.features[exact]).mean
        steers = len(values) >= FEWEST_TO_STEER and np.ptp(fitted) > FLAT
        steers = (
            steers and np.mean((process.left_out_mean[exact] - values) ** 2) < LEAST_EXPLAINED * values.var()
        )
        return _Fit(process, centre, (values.min(), values.max()), bool(steers))

    def _settings(self, evidence: Evidence) -> Settings:
        start = Settings(Kernel(FAMILY, self.cube.layout))
        few = (evidence.sides == 0).sum() < FEWEST_TO_STEER
        return self._tuned.get(evidence.key, lambda: start if few else tune(evidence, start)[0])


def _evenly(count: int, most: int) -> list[int]:
    return [row * count // min(count, most) for row in range(min(count, most))]
