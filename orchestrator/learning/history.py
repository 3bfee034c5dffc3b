"""What has been run, and what is in flight. Every suggestion is a function of this and the seed."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from orchestrator.campaign.rule import Comparison, Rule
from orchestrator.errors import UserError
from orchestrator.learning.arrays import Array
from orchestrator.learning.cube import Cube
from orchestrator.learning.functions import fisher_sides

REACH = 0.5  # Results further than this beyond today's bounds would only mislead the models.
LARGEST = 1e300  # A margin is cut off here, which leaves room to compute with it.


class Flight(NamedTuple):
    """A point that has been handed out, and has no result yet."""

    point: Array
    key: bytes
    reason: str


@dataclass(frozen=True, slots=True)
class Result:
    point: Array
    success: bool | None  # None if the run failed
    holds: tuple[bool, ...]  # for each comparison of the rule
    margins: tuple[float | None, ...]  # how far each is on its true side, where that is a number
    cost: float | None


@dataclass(frozen=True)
class Outcomes:
    """Completed trials, in their order of arrival. `holds` and `margins` have a column a comparison."""

    points: Array
    success: Array
    holds: Array
    margins: Array  # NaN where a comparison has no number behind it


class History:
    def __init__(self, cube: Cube, rule: Rule) -> None:
        self.cube, self.rule = cube, rule
        self._clear()

    def _clear(self) -> None:
        self.results: list[Result] = []  # those that models can use; only ever appended to
        self.in_flight: dict[int, Flight] = {}
        self._ended: set[bytes] = set()
        self._seen: set[tuple[object, ...]] = set()

    def record(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add results, or none of them if one is bad. A result that is already here changes nothing."""
        points = self.cube.encode(rows)
        results = [self.read(row, point) for row, point in zip(rows, points, strict=True)]
        ended = keys(points)
        self._ended.update(ended)
        for key, result in compress(zip(ended, results, strict=True), within_reach(points)):
            self.add(key, result)
        for number in [number for number, flight in self.in_flight.items() if flight.key in self._ended]:
            del self.in_flight[number]

    def add(self, key: bytes, result: Result) -> None:
        """Take in one result whose point is within reach."""
        self._ended.add(key)
        identity = key, result.holds, result.margins
        if identity not in self._seen:
            self._seen.add(identity)
            self.results.append(result)

    def retire(self, point: Array) -> None:
        """Never suggest this point again, although there is no result at exactly this place."""
        self._ended.update(keys(point[None]))

    def spell_out(self, row: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        """The runs that a row stands for: just itself, unless there are variants."""
        return [row]

    def prefix(self, count: int) -> Self:
        """The history as it was after its first `count` results, with nothing in flight."""
        earlier = copy(self)
        earlier._clear()
        for key, result in zip(keys(self.ended()[0][:count]), self.results, strict=False):
            earlier.add(key, result)
        return earlier

    def has_ended(self, key: bytes) -> bool:
        return key in self._ended

    def keys_in_flight(self) -> set[bytes]:
        return {flight.key for flight in self.in_flight.values()}

    def outcomes(self) -> Outcomes:
        completed = [result for result in self.results if result.success is not None]
        shape = len(completed), len(self.rule.comparisons)
        return Outcomes(
            self.cube.stack(result.point for result in completed),
            np.array([result.success for result in completed], bool),
            np.array([result.holds for result in completed], bool).reshape(shape),
            np.array([result.margins for result in completed], float).reshape(shape),
        )

    def proven(self) -> Outcomes:
        """The same, for a history whose `outcomes` are not all known for certain."""
        return self.outcomes()

    def ended(self) -> tuple[Array, Array]:
        """Every result's point, and whether its run failed."""
        failed = np.array([result.success is None for result in self.results], bool)
        return self.cube.stack(result.point for result in self.results), failed

    def pending(self) -> Array:
        points = self.cube.stack(flight.point for flight in self.in_flight.values())
        usable: Array = points[within_reach(points)]
        return usable

    def tried(self) -> Array:
        """Points that have ended or are in flight."""
        return np.vstack([self.ended()[0], self.pending()])

    def fresh(self, points: Array, most: int | None = None) -> Array:
        """The first `most` distinct points that have not been run and are not in flight."""
        return points[self.fresh_rows(points, most)]

    def fresh_rows(self, points: Array, most: int | None = None) -> list[int]:
        taken, rows = self.keys_in_flight(), list[int]()
        for row, key in enumerate(keys(points)):
            if len(rows) == most:
                break
            if key not in taken and key not in self._ended:
                taken.add(key)
                rows.append(row)
        return rows

    def candidates(self, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` fresh points at random. None are returned only when the space has run out."""
        if self.cube.listing is not None:
            return self.fresh(self.cube.priors.shuffle(self.cube.listing, rng), count)
        return self.fresh(self.cube.sample(count, rng))

    def read(self, row: Mapping[str, Any], point: Array) -> Result:
        cost = cost_of(row)
        if row.get("_failed"):
            return Result(point, None, (), (), cost)
        values, comparisons = plain_values(row), self.rule.comparisons
        holds, margins = zip(*[measure(comparison, values) for comparison in comparisons], strict=True)
        return Result(point, self._verdict(holds), holds, margins, cost)

    def _verdict(self, holds: tuple[bool, ...]) -> bool:
        by_text = {each.text: held for each, held in zip(self.rule.comparisons, holds, strict=True)}
        return bool(self.rule.combine(lambda comparison: by_text[comparison.text]))


def flights(ids: Iterable[int], points: Array, reasons: Iterable[str]) -> dict[int, Flight]:
    return dict(zip(ids, map(Flight, points, keys(points), reasons), strict=True))


def keys(points: Array) -> list[bytes]:
    """Equal for points that differ only by the rounding of a trip through physical values."""
    rounded = np.ascontiguousarray(points.round(10) + 0.0)  # adding zero turns -0.0 into 0.0
    rows: list[bytes] = rounded.view(f"V{rounded.itemsize * rounded.shape[1]}").ravel().tolist()
    return rows


def within_reach(points: Array) -> Any:
    return (np.abs(points - 0.5) <= 0.5 + REACH).all(-1)


def plain_values(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in row.items()}


def cost_of(row: Mapping[str, Any]) -> float | None:
    if (cost := row.get("_cost")) is None:
        return None
    if not (isinstance(cost, Real) and 0 <= float(cost) < math.inf):
        raise UserError(f"_cost is {cost!r:.60}, not a finite number of at least 0.")
    return float(cost)


def measure(comparison: Comparison, values: Mapping[str, Any]) -> tuple[bool, float | None]:
    """Whether the comparison holds, and how far it is on its true side, where that is a number."""
    sides = comparison.sides(values)
    holds = bool(comparison.relate(*sides))
    if comparison.is_equality:
        return holds, None
    left, right = fisher_sides(comparison, values) or sides
    excess = min(max(float(left) - float(right), -LARGEST), LARGEST)
    return holds, excess if comparison.relation.startswith(">") else -excess
