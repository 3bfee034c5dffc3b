"""The ids of points in flight: giving them out, and taking them back."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count, islice
from typing import Any

import numpy as np

from orchestrator.learning.history import History, flights

MOST_ROUNDING = 0.05  # of a parameter's range, between a suggestion and the result that bears its id


class Dispatcher:
    def __init__(self, history: History) -> None:
        self._history, self._ids = history, count()
        self._companions: dict[int, list[int]] = {}  # the further runs of an adopted point with every test

    def launch(self, runs: Sequence[Mapping[str, Any]], reasons: Iterable[str]) -> list[dict[str, Any]]:
        """Count the runs as in flight, and return them with ids."""
        return [{**run, "_id": number} for run, number in zip(runs, self._enter(runs, reasons), strict=True)]

    def adopt(self, points: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Like `launch`, but a point may stand for several runs, which then share its id."""
        spelled = [self._history.spell_out(point) for point in points]
        runs = [run for each in spelled for run in each]
        ids, adopted = iter(self._enter(runs, ["already in flight"] * len(runs))), []
        for point, each in zip(points, spelled, strict=True):
            adopted.append({**point, "_id": (number := next(ids))})
            if len(each) > 1:
                self._companions[number] = list(islice(ids, len(each) - 1))
        return adopted

    def drop(self, ids: Iterable[int]) -> None:
        for number in list(ids):
            self._history.in_flight.pop(number, None)
            for companion in self._companions.pop(number, ()):
                self._history.in_flight.pop(companion, None)

    def land(self, results: Sequence[Mapping[str, Any]]) -> None:
        """End the flights whose results came back with rounded parameters, so that only their ids match."""
        history = self._history
        results = [
            result
            for result in results
            if isinstance(result.get("_id"), int | np.integer) and result["_id"] in history.in_flight
        ]
        # An id from before a restart may since have been given to quite another point.
        rounded = [
            result["_id"]
            for result, point in zip(results, history.cube.encode(results), strict=True)
            if np.abs(history.in_flight[result["_id"]].point - point).max() <= MOST_ROUNDING
        ]
        for number in rounded:
            for each in (number, *self._companions.get(number, ())):
                if flight := history.in_flight.get(each):
                    history.retire(flight.point)
        self.drop(rounded)

    def _enter(self, runs: Sequence[Mapping[str, Any]], reasons: Iterable[str]) -> list[int]:
        if not runs:
            return []
        points, ids = self._history.cube.encode(runs), list(islice(self._ids, len(runs)))
        self._history.in_flight.update(flights(ids, points, reasons))
        return ids
