"""The public Learner: points and results as plain dictionaries."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import count, islice
from numbers import Real
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from orchestrator.campaign.rule import Rule
from orchestrator.campaign.space import Space
from orchestrator.campaign.variants import VARIANT, Variants
from orchestrator.errors import UserError
from orchestrator.learning.arrays import Array, by_blocks
from orchestrator.learning.assessment import Assessor
from orchestrator.learning.audit import audit
from orchestrator.learning.cube import Cube
from orchestrator.learning.first import First
from orchestrator.learning.hints import objections
from orchestrator.learning.history import REACH, History, flights
from orchestrator.learning.models.costs import Costs
from orchestrator.learning.quality import Assessment, assessed, is_reached
from orchestrator.learning.strategies import make_strategy
from orchestrator.learning.strategies.pick import Pick
from orchestrator.learning.variants.choice import AutoWithVariants, decisive_runs, in_turn
from orchestrator.learning.variants.runs import Runs

MOST_AT_ONCE = 64  # Larger requests are met in rounds, each with its own candidates.
MOST_ROUNDING = 0.05  # of a parameter's range, between a suggestion and the result that bears its id

Points = Iterable[Mapping[str, Any]] | Array | Sequence[Sequence[Any]]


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
        constraints = [constraints] if isinstance(constraints, str) else list(constraints)
        if isinstance(parameters, Space):
            constraints += [rule.text for rule in parameters.constraints]
            parameters = parameters.parameters
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise UserError(f"seed: give a whole number of at least 0, not {seed!r:.60}.")
        self.space = Space(parameters, constraints)
        self._cube = Cube(self.space)
        rule = Rule(success, unfold=True)
        self._runs = Runs(self._cube, Variants(variants, rule)) if variants else None
        self._history = self._runs or History(self._cube, rule)
        self._decided = self._runs.decided if self._runs else self._history
        self._strategy = make_strategy(strategy, self._decided, int(seed), options or {})
        if self._runs and strategy == "auto":
            self._strategy = AutoWithVariants(self._runs, int(seed))
        self._costs = Costs(self._history, self._runs.stated_costs if self._runs else None)
        self._strategy.costs = self._costs if use_cost else None
        self._first = First(first, self.space, self._history)
        self._assessor = Assessor(self._strategy, self._decided)
        self._companions: dict[int, list[int]] = {}  # the further runs of an adopted point with every test
        self._ids = count()

    def suggest(self, num_points: int | None = None) -> list[dict[str, Any]]:
        """New points, best first, which are now in flight. Fewer only if the space has run out."""
        wanted = _count(1 if num_points is None else num_points)
        first = self._first.waiting(wanted)
        points = self._launch(first, ["asked for first"] * len(first))
        with _one_thread():
            while len(points) < wanted:
                picks = self._choose(min(wanted - len(points), MOST_AT_ONCE))
                if not picks:
                    break
                points += self._launch_picks(picks)
        return points

    def audit(self, num_points: int) -> list[dict[str, Any]]:
        """Like `suggest`, but the points test the map; `reason` says how. Empty while there is no map."""
        wanted = _count(num_points)
        if self._runs:
            self._runs.share_flights()
        with _one_thread():
            picks = audit(self._strategy, self._decided, wanted)
        return self._launch_picks((decisive_runs(self._runs, picks) if self._runs else picks)[:wanted])

    def ingest(self, results: Iterable[Mapping[str, Any]]) -> None:
        """Take results: parameters with outputs, or with `"_failed": True`. If one is bad, none is taken."""
        rows = [run for row in _rows(results) for run in self._history.spell_out(row)]
        self._history.record(rows)
        # The simulator may have rounded the point, so that only its id still matches.
        rounded = self._ids_still_in_flight(rows)
        for number in rounded:
            self._first.strike(self._history.in_flight[number].point)
        self.drop(rounded)

    def adopt(self, points: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Count points as in flight although this Learner did not suggest them. Returns them with ids."""
        rows, reason = _rows(points), "already in flight"
        if not self._runs:
            return self._launch(rows, [reason] * len(rows))
        spelled = [self._runs.spell_out(row) for row in rows]
        runs = [run for each in spelled for run in each]
        ids = (run["_id"] for run in self._launch(runs, [reason] * len(runs)))
        adopted = []
        for row, each in zip(rows, spelled, strict=True):
            number, *others = islice(ids, len(each))
            self._companions |= {number: others} if others else {}
            adopted.append({**row, "_id": number})
        return adopted

    def drop(self, ids: Iterable[int]) -> None:
        """Forget suggestions that will not be run. Ids that are not in flight are ignored."""
        for number in list(ids):
            self._history.in_flight.pop(number, None)
            for companion in self._companions.pop(number, ()):
                self._history.in_flight.pop(companion, None)

    def finalize(self) -> None:
        """End the campaign: nothing is in flight any more. Predictions remain available."""
        self.drop(self._history.in_flight)

    def predict(self, points: Points) -> Array:
        """The probability of success at each point: dictionaries, or rows in the order of the parameters."""
        unit = self._encode(points)
        with _one_thread():
            return by_blocks(self._strategy.probability, unit)

    def failure_probability(self, points: Points) -> Array:
        """The probability that a run at each point fails, and so has no outcome."""
        unit = self._encode(points)
        with _one_thread():
            return by_blocks(self._strategy.failures.probability, unit)

    def predict_cost(self, points: Points, quantile: float = 0.5) -> Array:
        """What a whole run costs, in the units of `_cost`, or NaN until one has completed with a cost."""
        if not isinstance(quantile, Real) or not 0 < quantile < 1:
            raise UserError(f"quantile: give a number between 0 and 1, not {quantile!r:.60}.")
        points = points if isinstance(points, np.ndarray) else list(points)
        runs = self._encode(points)
        owners = np.arange(len(runs))
        if self._runs:
            runs, owners = self._runs.of_points(
                runs, [p.get(VARIANT) if isinstance(p, Mapping) else None for p in points]
            )
        with _one_thread():
            costs = by_blocks(lambda block: self._costs.predict(block, quantile), runs)
        return np.bincount(owners, costs).astype(float)

    def assess(self) -> Assessment | None:
        """The map's quality and the region's volume, or None until both outcomes have been seen."""
        with _one_thread():
            signs = self._assessor.signs()
        return assessed(signs) if signs else None

    def reached(self, quality: float) -> bool:
        """Whether to stop, for a map with this F1. It depends on the results alone."""
        if not isinstance(quality, Real) or not 0 < quality <= 1:
            raise UserError(f"quality: give a number above 0 and at most 1, not {quality!r:.60}.")
        with _one_thread():
            signs = self._assessor.signs()
        return signs is not None and is_reached(signs, quality)

    def warnings(self) -> list[str]:
        """A sentence for each monotonic hint that the results contradict."""
        with _one_thread():
            return [objection.sentence for objection in objections(self._strategy.region)]

    def reason(self, id: int) -> str:
        """Why a point in flight was chosen."""
        if id not in self._history.in_flight:
            raise UserError(f"no point with the id {id!r} is in flight.")
        return self._history.in_flight[id].reason

    def weights(self) -> dict[str, float]:
        """Each member's share in the prediction, largest first. Empty while there is nothing to fit."""
        with _one_thread():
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

    def _launch_picks(self, picks: list[Pick]) -> list[dict[str, Any]]:
        decoded = self._cube.decode(np.array([pick.point for pick in picks]).reshape(-1, self._cube.dims))
        points = [
            p | {VARIANT: pick.variant} if pick.variant else p for p, pick in zip(decoded, picks, strict=True)
        ]
        return self._launch(points, [pick.reason for pick in picks])

    def _launch(self, points: Sequence[Mapping[str, Any]], reasons: list[str]) -> list[dict[str, Any]]:
        if not points:
            return []
        units, ids = self._history.cube.encode(points), list(islice(self._ids, len(points)))
        self._history.in_flight.update(flights(ids, units, reasons))
        return [{**point, "_id": number} for point, number in zip(points, ids, strict=True)]

    def _ids_still_in_flight(self, rows: list[Mapping[str, Any]]) -> list[int]:
        """Only where the points are close: an id from before a restart may since have gone to another."""
        in_flight = self._history.in_flight
        rows = [
            row for row in rows if isinstance(row.get("_id"), int | np.integer) and row["_id"] in in_flight
        ]
        return [
            row["_id"]
            for row, unit in zip(rows, self._history.cube.encode(rows), strict=True)
            if np.abs(in_flight[row["_id"]].point - unit).max() <= MOST_ROUNDING
        ]

    def _encode(self, points: Points) -> Array:
        names = list(self._cube.axes)
        if isinstance(points, np.ndarray) and points.shape[1:] == (len(names),):
            unit = self._cube.encode_columns(points.T)
        else:
            unit = self._cube.encode([_named(point, names) for point in points])
        for row, column in np.argwhere(np.isnan(unit)):
            choices = self._cube.axes[names[column]].choices
            raise UserError(f"point {row + 1}: {names[column]!r} is not among its choices, {choices!r:.200}.")
        clipped: Array = np.clip(unit, -REACH, 1 + REACH)
        return clipped


def _named(point: Any, names: list[str]) -> Mapping[str, Any]:
    if isinstance(point, Mapping):
        return point
    if isinstance(point, list | tuple | np.ndarray) and len(point) == len(names):
        return dict(zip(names, point, strict=True))
    raise UserError(f"give a list of points, each with a value for {', '.join(names)}, not {point!r:.60}.")


def _count(wanted: Any) -> int:
    if not isinstance(wanted, int | np.integer) or wanted < 0:
        raise UserError(f"ask for a whole number of points, at least 0, not {wanted!r:.60}.")
    return int(wanted)


def _rows(given: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    rows = list(given)
    if not all(isinstance(row, Mapping) for row in rows):
        raise UserError("give a list of dictionaries, one for each point.")
    return rows


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _one_thread() -> AbstractContextManager[object]:
    """Head nodes are shared, and matrices this small gain nothing from threads."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limit
