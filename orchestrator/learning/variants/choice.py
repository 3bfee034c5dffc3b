"""The default strategy, choosing runs: that is, points with their variants."""

from functools import cached_property

import numpy as np

from orchestrator.campaign.table import Table
from orchestrator.learning.arrays import Array, nearest_distance
from orchestrator.learning.history import History
from orchestrator.learning.models.failures import Failures
from orchestrator.learning.models.region import Region
from orchestrator.learning.strategies.auto import Auto, Target
from orchestrator.learning.strategies.base import START
from orchestrator.learning.strategies.pick import Pick
from orchestrator.learning.strategies.sequences import FILLING, Cursor
from orchestrator.learning.variants.fidelity import FidelityRegion
from orchestrator.learning.variants.in_turn import as_picks
from orchestrator.learning.variants.lesson import Lesson
from orchestrator.learning.variants.runs import Runs, by_point
from orchestrator.learning.variants.separate import TestsRegion

# The most that cheaper fidelities may cost, over the cost of the highest: if they mislead, and if they help.
ALLOWANCES = (0.1, 0.6)
OPENING_ALLOWANCE = 0.15
FEWEST_DECISIVE = 4
MOST_CHEAP = 8  # runs for each of the highest fidelity; more would slow the models and teach them little


class AutoWithVariants(Auto):
    """Values every variant of every candidate as `Auto` values a point, and divides by its cost."""

    def __init__(self, runs: Runs, seed: int) -> None:
        self.runs, self._tests = runs, runs.variants.are_tests
        self._kind: type[TestsRegion | FidelityRegion] = TestsRegion if self._tests else FidelityRegion
        super().__init__(runs.visited, seed, Table())
        self.region = self._kind(runs)
        self.history = self.region.history
        self.failures, self._run_failures = (
            Failures(runs.visited if self._tests else runs.decided),
            Failures(runs),
        )
        self._batch: list[Pick] = []

    @cached_property
    def _lenient(self) -> Region:
        return self._kind(self.runs, lenient=True)

    @property
    def evidence(self) -> History:
        return self.runs

    def earlier_region(self, count: int) -> Region:
        return self._kind(self.runs.prefix(count))

    @property
    def evidence_suffices(self) -> bool:
        fewest = min(self.cube.dims + 2, START) if self._tests else FEWEST_DECISIVE
        return min(self._decisive_counts()) >= fewest and len(self.runs.results) >= START

    @property
    def trials(self) -> int:
        return max(len(self.runs.results_of(name)) for name in self.runs.variants.decisive)

    def _decisive_counts(self) -> list[int]:
        names = self.runs.variant_of(self.runs.ended()[0])
        return [int((names == name).sum()) for name in self.runs.variants.decisive]

    def choose(self, count: int) -> list[Pick]:
        self._batch, self.history.in_flight = [], self.runs.visited.in_flight
        picks = super().choose(count) if self.adaptive else self._open(count)
        return picks or self._leftovers(count)

    def _open(self, count: int) -> list[Pick]:
        """Space-filling points in every test; or in the cheapest fidelity, and every few in all of them."""
        names, start = self.runs.names, Cursor(self.sequence(), History(self.cube, self.history.rule))
        picks = start.fresh(len(self.runs.tried()) + count, np.random.default_rng(self.seed))
        points = np.array([pick.point for pick in picks])
        runs = by_point(self.runs.at(points, names), len(names))
        if not self._tests:
            costs = self.runs.stated_costs(runs)
            every = np.clip(OPENING_ALLOWANCE * costs.max() // costs.min(), 1, MOST_CHEAP // 2)
            runs = runs[(costs == costs.min()) | (np.arange(len(runs)) // len(names) % every == 0)]
        return as_picks(self.runs, self.runs.fresh(runs, count), FILLING)

    def _leftovers(self, count: int) -> list[Pick]:
        """Every point of a discrete space has been visited, but not in every variant that decides it."""
        points = self.history.tried()
        points = self.cube.admit(points[((points >= 0) & (points <= 1)).all(1)])
        doubtful = np.argsort(np.abs(self.region.forecast(points).probability - 0.5), kind="stable")
        decisive = self.runs.variants.decisive
        runs = by_point(self.runs.at(points[doubtful], decisive), len(decisive))
        return as_picks(self.runs, self.runs.fresh(runs, count), "settles a point that is still open")

    def _best(self, points: Array, targets: list[Target], count: int) -> list[Pick]:
        runs = self.runs.at(points, self._order)
        lookaheads = [Lesson(self.runs, runs, target) for target in targets]
        worth, cheap = self._run_failures.worth(runs) / self._prices(runs), self._is_cheap(runs)
        available = np.isin(np.arange(len(runs)), self.runs.fresh_rows(runs))
        # A cheaper run adds nothing at a point that the highest fidelity has decided.
        available &= ~cheap | np.tile(available[: len(points)], len(self._order))
        for _ in range(count):
            allowed = available & ~(cheap & ~self._affordable(runs))
            if not allowed.any():
                break
            gains = np.sum([lookahead.gains() for lookahead in lookaheads], 0) * worth
            row = int(np.where(allowed, gains, -np.inf).argmax())
            available[row] = False
            self._batch += as_picks(
                self.runs, runs[[row]], "reduces doubt about the boundary most for its cost"
            )
            for lookahead in lookaheads:
                lookahead.expect_result(row)
        return list(self._batch)

    def _explore(self, region: Region, candidates: Array, count: int, chosen: list[Pick]) -> list[Pick]:
        picks = []
        for pick in super()._explore(region, candidates, count, chosen):
            runs = self.runs.at(pick.point[None], self._order)
            worth = self._run_failures.worth(runs) / self._prices(runs)
            if self._tests:
                worth *= self._ignorance(region, runs)
            else:
                worth *= ~self._is_cheap(runs) | (self._affordable(runs) & (self._trust() > 0.5))
            picks += as_picks(self.runs, runs[[worth.argmax()]], pick.reason)
            self._batch.append(picks[-1])
        return picks

    def _ignorance(self, region: Region, runs: Array) -> Array:
        """For each test at one point: how far off its own nearest run is, and how much the verdict hangs on it."""
        tried, point = self._tried(), runs[:1, :-1]
        names, influences = self.runs.variant_of(tried), region.forecast(point).influences
        gaps = [
            nearest_distance(self.cube.features(point), self.cube.features(tried[names == name, :-1]))[0]
            for name in self._order
        ]
        stakes = [
            sum((i.weight * np.abs(i.leverage) * i.part)[0] for i in influences if name in i.teachers)
            for name in self._order
        ]
        ignorance: Array = np.minimum(gaps, 1) ** 2 * (0.1 + np.array(stakes))
        return ignorance

    def _thrift(self, points: Array) -> Array:
        runs = self.runs.at(points, self._order[:1])
        thrift: Array = self.runs.stated_costs(runs) / self._prices(runs)
        return thrift

    @cached_property
    def _order(self) -> list[str]:
        """The highest fidelity comes first, since reference points must lead the candidates."""
        return sorted(self.runs.names, key=lambda name: name not in self.runs.variants.decisive)

    def _prices(self, runs: Array) -> Array:
        return self.costs.relative(runs) if self.costs else self.runs.stated_costs(runs)

    def _is_cheap(self, runs: Array) -> Array:
        return ~np.isin(self.runs.variant_of(runs), self.runs.variants.decisive)

    def _trust(self) -> float:
        return self.region.trust() if isinstance(self.region, FidelityRegion) else 1.0

    def _tried(self) -> Array:
        batch = [self.runs.at(pick.point[None], [str(pick.variant)]) for pick in self._batch]
        return np.vstack([self.runs.tried(), *batch])

    def _affordable(self, runs: Array) -> Array:
        """The allowance bounds the waste if cheap runs mislead, and keeps costly ones coming to check them."""
        if self._tests:
            return np.ones(len(runs), bool)
        tried = self._tried()
        prices, cheap = self._prices(tried), self._is_cheap(tried)
        left = np.interp(self._trust(), (0, 1), ALLOWANCES) * prices[~cheap].sum() - prices[cheap].sum()
        return np.full(len(runs), left > 0 and cheap.sum() < MOST_CHEAP * (~cheap).sum())
