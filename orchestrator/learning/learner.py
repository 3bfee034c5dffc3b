"""The public Learner: points and results as plain dictionaries."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import count
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from orchestrator.campaign.rule import Rule
from orchestrator.campaign.space import Space
from orchestrator.errors import UserError
from orchestrator.learning.arrays import Array, blocks
from orchestrator.learning.cube import Cube
from orchestrator.learning.history import REACH, History
from orchestrator.learning.strategies import make_strategy

MOST_AT_ONCE = 64  # Larger requests are met in rounds, each with its own candidates.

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
    ) -> None:
        constraints = [constraints] if isinstance(constraints, str) else list(constraints)
        if isinstance(parameters, Space):
            constraints += [rule.text for rule in parameters.constraints]
            parameters = parameters.parameters
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise UserError(f"seed: give a whole number of at least 0, not {seed!r:.60}.")
        self.space = Space(parameters, constraints)
        self._cube = Cube(self.space)
        self._history = History(self._cube, Rule(success, unfold=True))
        self._strategy = make_strategy(strategy, self._history, int(seed), options or {})
        self._ids = count()
        self._reasons: dict[int, str] = {}

    def suggest(self, num_points: int | None = None) -> list[dict[str, Any]]:
        """New points, best first, which are now in flight. Fewer only if the space has run out."""
        wanted = 1 if num_points is None else num_points
        if not isinstance(wanted, int | np.integer) or wanted < 0:
            raise UserError(f"ask for a whole number of points, at least 0, not {wanted!r:.60}.")
        points: list[dict[str, Any]] = []
        with _one_thread():
            while len(points) < wanted:
                picks = self._strategy.choose(min(wanted - len(points), MOST_AT_ONCE))
                if not picks:
                    break
                decoded = self._cube.decode(np.array([pick.point for pick in picks]))
                points += self._launch(decoded, [pick.reason for pick in picks])
        return points

    def ingest(self, results: Iterable[Mapping[str, Any]]) -> None:
        """Take results: parameters with outputs, or with `"_failed": True`. If one is bad, none is taken."""
        rows = _rows(results)
        self._history.record(rows)
        # The simulator may have rounded the point, so that only its id still matches.
        self.drop(row["_id"] for row in rows if self._is_about(row))

    def adopt(self, points: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Count points as in flight although this Learner did not suggest them. Returns them with ids."""
        rows = _rows(points)
        return self._launch(rows, ["already in flight"] * len(rows))

    def drop(self, ids: Iterable[int]) -> None:
        """Forget suggestions that will not be run. Ids that are not in flight are ignored."""
        for number in list(ids):
            self._history.in_flight.pop(number, None)
        self._reasons = {number: self._reasons[number] for number in self._history.in_flight}

    def finalize(self) -> None:
        """End the campaign: nothing is in flight any more. Predictions remain available."""
        self.drop(self._history.in_flight)

    def predict(self, points: Points) -> Array:
        """The probability of success at each point: dictionaries, or rows in the order of the parameters."""
        unit = self._encode(points)
        with _one_thread():
            return np.concatenate([self._strategy.probability(block) for block in blocks(unit)])

    def failure_probability(self, points: Points) -> Array:
        """The probability that a run at each point fails, and so has no outcome."""
        unit = self._encode(points)
        with _one_thread():
            return np.concatenate([self._strategy.failures.probability(block) for block in blocks(unit)])

    def reason(self, id: int) -> str:
        """Why a point in flight was chosen."""
        if id not in self._history.in_flight:
            raise UserError(f"no point with the id {id!r} is in flight.")
        return self._reasons[id]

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
        return not len(self._history.candidates(256, np.random.default_rng(len(self._history.results))))

    def _launch(self, points: Sequence[Mapping[str, Any]], reasons: list[str]) -> list[dict[str, Any]]:
        launched = []
        for point, unit, reason in zip(points, self._cube.encode(points), reasons, strict=True):
            number = next(self._ids)
            self._history.in_flight[number], self._reasons[number] = unit, reason
            launched.append({**point, "_id": number})
        return launched

    def _is_about(self, row: Mapping[str, Any]) -> bool:
        """An id from before a restart may since have been given to quite another point."""
        number = row.get("_id")
        point = self._history.in_flight.get(int(number)) if isinstance(number, int | np.integer) else None
        return point is not None and np.allclose(point, self._cube.encode([row])[0], rtol=0, atol=0.05)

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
