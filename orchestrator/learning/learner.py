"""The public Learner: points and results as plain dictionaries."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from orchestrator.campaign.rule import Rule
from orchestrator.campaign.space import Space
from orchestrator.campaign.variants import VARIANT, Variants
from orchestrator.errors import UserError
from orchestrator.learning.arguments import Points, as_count, as_rows, as_seed, as_space, as_unit
from orchestrator.learning.arrays import Array, by_blocks
from orchestrator.learning.assessment import Assessor
from orchestrator.learning.audit import audit
from orchestrator.learning.cube import Cube
from orchestrator.learning.dispatcher import Dispatcher
from orchestrator.learning.first import First
from orchestrator.learning.hints import objections
from orchestrator.learning.history import History
from orchestrator.learning.models.costs import Costs
from orchestrator.learning.quality import Assessment, assessed, is_reached
from orchestrator.learning.strategies import make_strategy
from orchestrator.learning.strategies.pick import Pick
from orchestrator.learning.threads import one_thread
from orchestrator.learning.variants.choice import AutoWithVariants
from orchestrator.learning.variants.in_turn import decisive_runs, in_turn
from orchestrator.learning.variants.runs import Runs

MOST_AT_ONCE = 64  # Larger requests are met in rounds, each with its own candidates.


class Learner:
    """Suggests the trials that best reveal where `success` holds, and predicts it everywhere else.

    Suggestions depend only on the seed, the results in their order and the points in flight,
    so a Learner that is rebuilt from stored results carries on exactly as the original would.
    """

    returns_id = True

    def __init__(
        self,
        parameters: Mapping[str, Any] | Space,
        success: str,
        *,
        strategy: str = "auto",
        seed: int = 0,
        constraints: Iterable[str] = (),
        options: Mapping[str, Any] | None = None,
        variants: Mapping[str, Any] | None = None,
        first: Iterable[Mapping[str, Any]] = (),
        use_cost: bool = True,
    ) -> None:
        seed = as_seed(seed)
        self.space = as_space(parameters, constraints)
        self._cube = Cube(self.space)
        rule = Rule(success, unfold=True)
        self._runs = Runs(self._cube, Variants(variants, rule)) if variants else None
        self._history = self._runs or History(self._cube, rule)
        self._decided = self._runs.decided if self._runs else self._history
        self._strategy = make_strategy(strategy, self._decided, seed, options or {})
        if self._runs and strategy == "auto":
            self._strategy = AutoWithVariants(self._runs, seed)
        self._costs = Costs(self._history, self._runs.stated_costs if self._runs else None)
        self._strategy.costs = self._costs if use_cost else None
        self._first = First(first, self.space, self._history)
        self._assessor = Assessor(self._strategy, self._decided)
        self._dispatcher = Dispatcher(self._history)

    def suggest(self, num_points: int | None = None) -> list[dict[str, Any]]:
        """New points, best first, which are now in flight. Fewer only if the space has run out."""
        wanted = as_count(1 if num_points is None else num_points)
        first = self._first.waiting(wanted)
        points = self._dispatcher.launch(first, ["asked for first"] * len(first))
        with one_thread():
            while len(points) < wanted:
                picks = self._choose(min(wanted - len(points), MOST_AT_ONCE))
                if not picks:
                    break
                points += self._launch(picks)
        return points

    def audit(self, num_points: int) -> list[dict[str, Any]]:
        """Like `suggest`, but the points test the map; `reason` says how. Empty while there is no map."""
        wanted = as_count(num_points)
        if self._runs:
            self._runs.share_flights()
        with one_thread():
            picks = audit(self._strategy, self._decided, wanted)
        return self._launch((decisive_runs(self._runs, picks) if self._runs else picks)[:wanted])

    def ingest(self, results: Iterable[Mapping[str, Any]]) -> None:
        """Take results: parameters with outputs, or with `"_failed": True`. If one is bad, none is taken."""
        rows = [run for row in as_rows(results) for run in self._history.spell_out(row)]
        self._history.record(rows)
        self._dispatcher.land(rows)

    def adopt(self, points: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Count points as in flight although this Learner did not suggest them. Returns them with ids."""
        return self._dispatcher.adopt(as_rows(points))

    def drop(self, ids: Iterable[int]) -> None:
        """Forget suggestions that will not be run. Ids that are not in flight are ignored."""
        self._dispatcher.drop(ids)

    def finalize(self) -> None:
        """End the campaign: nothing is in flight any more. Predictions remain available."""
        self.drop(self._history.in_flight)

    def predict(self, points: Points) -> Array:
        """The probability of success at each point: dictionaries, or rows in the order of the parameters."""
        unit = as_unit(points, self._cube)
        with one_thread():
            return by_blocks(self._strategy.probability, unit)

    def failure_probability(self, points: Points) -> Array:
        """The probability that a run at each point fails, and so has no outcome."""
        unit = as_unit(points, self._cube)
        with one_thread():
            return by_blocks(self._strategy.failures.probability, unit)

    def predict_cost(self, points: Points, quantile: float = 0.5) -> Array:
        """What a whole run costs, in the units of `_cost`, or NaN until one has completed with a cost."""
        if not isinstance(quantile, Real) or not 0 < quantile < 1:
            raise UserError(f"quantile: give a number between 0 and 1, not {quantile!r:.60}.")
        points = points if isinstance(points, np.ndarray) else list(points)
        runs = as_unit(points, self._cube)
        owners = np.arange(len(runs))
        if self._runs:
            names = [point.get(VARIANT) if isinstance(point, Mapping) else None for point in points]
            runs, owners = self._runs.of_points(runs, names)
        with one_thread():
            costs = by_blocks(lambda block: self._costs.predict(block, quantile), runs)
        return np.bincount(owners, costs).astype(float)

    def assess(self) -> Assessment | None:
        """The map's quality and the region's volume, or None until both outcomes have been seen."""
        with one_thread():
            signs = self._assessor.signs()
        return assessed(signs) if signs else None

    def reached(self, quality: float) -> bool:
        """Whether to stop, for a map with this F1. It depends on the results alone."""
        if not isinstance(quality, Real) or not 0 < quality <= 1:
            raise UserError(f"quality: give a number above 0 and at most 1, not {quality!r:.60}.")
        with one_thread():
            signs = self._assessor.signs()
        return signs is not None and is_reached(signs, quality)

    def warnings(self) -> list[str]:
        """A sentence for each monotonic hint that the results contradict."""
        with one_thread():
            return [objection.sentence for objection in objections(self._strategy.region)]

    def reason(self, id: int) -> str:
        """Why a point in flight was chosen."""
        if id not in self._history.in_flight:
            raise UserError(f"no point with the id {id!r} is in flight.")
        return self._history.in_flight[id].reason

    def weights(self) -> dict[str, float]:
        """Each member's share in the prediction, largest first. Empty while there is nothing to fit."""
        with one_thread():
            return dict(sorted(self._strategy.weights().items(), key=lambda item: -item[1]))

    @property
    def adaptive(self) -> bool:
        """Whether results now guide the suggestions. If not, earlier suggestions are as good as new ones."""
        return self._strategy.adaptive

    @property
    def exhausted(self) -> bool:
        """Whether every allowed point has been run or is in flight."""
        if self._runs:
            self._runs.share_flights()
            if self._runs.variants.are_tests and len(self._runs.unfinished()):
                return False
        history = self._runs.visited if self._runs and self._runs.variants.are_tests else self._decided
        return not len(history.candidates(256, np.random.default_rng(len(history.results))))

    def _choose(self, count: int) -> list[Pick]:
        if self._runs:
            self._runs.share_flights()
            if not isinstance(self._strategy, AutoWithVariants):
                return in_turn(self._strategy, self._runs, count)
        return self._strategy.choose(count)

    def _launch(self, picks: list[Pick]) -> list[dict[str, Any]]:
        decoded = self._cube.decode(self._cube.stack(pick.point for pick in picks))
        points = [
            p | {VARIANT: pick.variant} if pick.variant else p for p, pick in zip(decoded, picks, strict=True)
        ]
        return self._dispatcher.launch(points, [pick.reason for pick in picks])
