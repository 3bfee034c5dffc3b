"""The history of a campaign with variants. A run is a point with one more coordinate, its variant."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from orchestrator.campaign.rule import Unjudgeable
from orchestrator.campaign.space import Parameter
from orchestrator.campaign.variants import VARIANT, Variants
from orchestrator.learning.arrays import Array
from orchestrator.learning.cube import Cube
from orchestrator.learning.history import History, Result, cost_of, flights, keys, measure, plain_values


@dataclass(frozen=True, slots=True)
class TestResult(Result):
    """`holds` and `margins` cover the comparisons that this test decides alone; `success` means nothing."""

    values: Mapping[str, Any]


class Runs(History):
    """Also keeps two histories of plain points: `decided` has true outcomes, and `visited` has every run."""

    def __init__(self, plain: Cube, variants: Variants) -> None:
        self.plain, self.variants, self.names = plain, variants, list(variants.by_name)
        space = copy(plain.space)
        space.parameters = space.parameters | {VARIANT: Parameter(choices=self.names)}
        super().__init__(Cube(space), variants.rule)
        self._axis = self.cube.axes[VARIANT]

    def _clear(self) -> None:
        super()._clear()
        self.decided, self.visited = History(self.plain, self.rule), History(self.plain, self.rule)
        self._tested: dict[bytes, dict[str, Mapping[str, Any]]] = {}

    def spell_out(self, row: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        """A row that names no variant stands for the highest fidelity, or for every test."""
        if row.get(VARIANT) is not None:
            self.variants.check(row[VARIANT])
            return [row]
        costs = {name: self.variants.by_name[name].cost for name in self.variants.decisive}
        total = row.get("_cost")
        share = float(total) / sum(costs.values()) if isinstance(total, Real) else None
        return [
            {**row, VARIANT: name} | ({} if share is None else {"_cost": share * cost})
            for name, cost in costs.items()
        ]

    def at(self, points: Array, names: Iterable[str]) -> Array:
        """The runs of all the points in the first variant, then in the second, and so on."""
        levels = self._axis.to_unit(np.array([self.names.index(name) for name in names]))
        return np.column_stack([np.tile(points, (len(levels), 1)), np.repeat(levels, len(points))])

    def of_points(self, points: Array, names: Sequence[Any]) -> tuple[Array, Array]:
        """The runs that points stand for, given each one's variant or None; and each run's point."""
        pairs = [
            (row, self.names.index(run[VARIANT]))
            for row, name in enumerate(names)
            for run in self.spell_out({VARIANT: name})
        ]
        rows, levels = np.array(pairs, int).reshape(-1, 2).T
        return np.column_stack([points[rows], self._axis.to_unit(levels)]), rows

    def variant_of(self, runs: Array) -> Any:
        """The name of one run's variant, or an array of names for many."""
        return np.array(self.names, object)[self._axis.to_number(runs[..., -1]).astype(int)]

    def stated_costs(self, runs: Array) -> Array:
        return np.array([self.variants.by_name[name].cost for name in self.variant_of(runs)], float)

    def share_flights(self) -> None:
        """Tell the histories of plain points what is in flight."""
        runs = self.cube.stack(flight.point for flight in self.in_flight.values())
        reasons = [flight.reason for flight in self.in_flight.values()]
        self.visited.in_flight = flights(self.in_flight, runs[:, :-1], reasons)
        decisive = np.isin(self.variant_of(runs), self.variants.decisive)
        self.decided.in_flight = dict(compress(self.visited.in_flight.items(), decisive))

    def unfinished(self) -> Array:
        """The tests still to be run at points where others have been, unless one failed."""
        points = self.visited.tried()
        points = points[[not self.decided.has_ended(key) for key in keys(points)]]
        points = points[self.plain.allows(points) & ((points >= 0) & (points <= 1)).all(1)]
        return self.fresh(by_point(self.at(points, self.names), len(self.names)))

    def add(self, key: bytes, result: Result) -> None:
        known = len(self.results)
        super().add(key, result)
        if len(self.results) == known:
            return
        name, point = self.variant_of(result.point), result.point[:-1]
        (place,) = keys(point[None])
        plain = Result(point, result.success, result.holds, result.margins, None)
        self.visited.add(place, plain)
        if isinstance(result, TestResult):
            self._add_test(place, point, name, result.values)
        elif name in self.variants.decisive:
            self.decided.add(place, plain)

    def retire(self, point: Array) -> None:
        super().retire(point)
        self.visited.retire(point[:-1])
        if self.variant_of(point) in self.variants.decisive:
            self.decided.retire(point[:-1])

    def _add_test(self, place: bytes, point: Array, name: str, values: Mapping[str, Any]) -> None:
        done = self._tested.setdefault(place, {})
        done[name] = values
        if len(done) == len(self.names):
            merged = {output: value for each in done.values() for output, value in each.items()}
            try:
                self.decided.add(place, self.decided.read(merged, point))
            except Unjudgeable:
                self.decided.add(place, self.decided.read({"_failed": True}, point))

    def read(self, row: Mapping[str, Any], point: Array) -> Result:
        if row.get("_failed") or not self.variants.are_tests:
            return super().read(row, point)
        values, needed = plain_values(row), self.variants.needs(row[VARIANT])
        self.variants.outcome(row[VARIANT], values)
        measured = [measure(c, values) if c.names <= needed else (False, None) for c in self.rule.comparisons]
        holds, margins = zip(*measured, strict=True)
        return TestResult(point, False, holds, margins, cost_of(row), {name: values[name] for name in needed})

    def results_of(self, name: str) -> Sequence[Result]:
        """The completed runs of one variant."""
        names = self.variant_of(self.ended()[0])
        pairs = zip(self.results, names, strict=True)
        return [result for result, variant in pairs if variant == name and result.success is not None]


def by_point(runs: Array, variants: int) -> Array:
    """Reorder what `Runs.at` returns, so that each point's runs are together."""
    return runs.reshape(variants, -1, runs.shape[1]).swapaxes(0, 1).reshape(runs.shape)
