"""Points that the user wants run before any other."""

from collections.abc import Iterable, Mapping
from typing import Any

from orchestrator.campaign.space import Space
from orchestrator.campaign.table import suggest
from orchestrator.errors import UserError
from orchestrator.learning.history import History, plain_values


class First:
    def __init__(self, given: Iterable[Mapping[str, Any]], space: Space, history: History) -> None:
        self._history = history
        self._points: list[Mapping[str, Any]] = []
        for number, point in enumerate([given] if isinstance(given, Mapping | str) else given, 1):
            try:
                self._points += history.spell_out(_checked(point, space, history.cube.axes))
            except UserError as error:
                raise UserError(f"learner.first[{number}]: {error}") from None
        self._units = history.cube.encode(self._points)

    def waiting(self, count: int) -> list[Mapping[str, Any]]:
        """Those that are neither run nor in flight, with their values exactly as given."""
        if not self._points:
            return []
        return [self._points[row] for row in self._history.fresh_rows(self._units, count)]


def _checked(given: Any, space: Space, known: Iterable[str]) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise UserError(f"give a table with a value for each parameter, not {given!r:.60}.")
    point = plain_values(given)
    for name in sorted(point.keys() - set(known), key=str):
        raise UserError(f"{name!r} is not a parameter. {suggest(name, known)}")
    for name, parameter in space.parameters.items():
        if name not in point:
            raise UserError(f"{name} is missing. Give every parameter a value.")
        value, choices = point[name], parameter.choices
        if not (choices or type(value) in (int, float)) or not parameter.contains(value):
            whole = "a whole number" if parameter.integer else "a number"
            allowed = (
                f"one of {choices!r:.200}"
                if choices
                else "{} from {:g} to {:g}".format(whole, *parameter.bounds)
            )
            raise UserError(f"{name} is {value!r:.60}, not {allowed}.")
        point[name] = (
            choices[choices.index(value)] if choices else int(value) if parameter.integer else float(value)
        )
    if not space.contains(point):
        raise UserError("it breaks a constraint. Move it, or remove it.")
    return point
