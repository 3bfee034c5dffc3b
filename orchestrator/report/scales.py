"""A parameter as the axis of a picture. Its positions are the user's values, or a choice's place in its list."""

from typing import Any

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.learning.cube import Axis
from orchestrator.report.text import printable, shorten, show

MOST_NAMED_CHOICES = 24


class Scale:
    def __init__(self, name: str, column: int, axis: Axis) -> None:
        self.name, self.column, self.axis = name, column, axis
        self.choices, self.log, self.unit = axis.choices, axis.parameter.log, axis.parameter.unit
        self.label = printable(shorten(name, 32) + (f" ({shorten(self.unit, 24)})" if self.unit else ""))
        self.limits = axis.low - 0.5 * axis.discrete, axis.high + 0.5 * axis.discrete

    def is_stepped(self, cells: int) -> bool:
        """Whether each of its values can have a cell of its own."""
        return bool(self.choices) or self.axis.count <= cells

    def edges(self, cells: int) -> Array:
        """Where cells meet, from 0 to 1."""
        if self.is_stepped(cells):
            return self.axis.to_unit(np.arange(self.limits[0], self.limits[1] + 0.5))
        return np.linspace(0, 1, cells + 1)

    def position(self, unit: Array) -> Array:
        """Not rounded, unlike a value, so that the edges of cells have a position too."""
        start, end = np.log(self.limits) if self.log else self.limits
        scaled = start * (1 - unit) + end * unit
        return np.exp(scaled) if self.log else scaled

    def describe(self, unit: float) -> str:
        return f"{self.name} = {self.quantity(self.axis.to_values(np.array([unit]))[0])}"

    def quantity(self, value: Any) -> str:
        return f"{show(value)} {self.unit}".rstrip()

    def ticks(self, most: int = 6) -> dict[float, str]:
        """Round values, by their position."""
        from matplotlib.ticker import LogLocator, MaxNLocator

        low, high = self.axis.low, self.axis.high
        if self.choices:
            named = list(enumerate(self.choices))[:: -(-len(self.choices) // MOST_NAMED_CHOICES)]
            return {place: printable(shorten(show(choice), 16)) for place, choice in named}
        if self.log and high >= 10 * low:
            locator = LogLocator(subs=(1, 3) if high < 1000 * low else (1,), numticks=most)
            values = locator.tick_values(low, high)
        else:
            values = MaxNLocator(most, steps=[1, 2, 5, 10], integer=self.axis.discrete).tick_values(low, high)
        inside = [float(value) for value in values if -1e-9 <= self.axis.to_unit(value) <= 1 + 1e-9]
        inside = inside if len(inside) > 1 else [low, high]
        # A narrow range far from zero needs more digits to tell its ticks apart.
        digits = next(
            (n for n in range(4, 17) if len({show(value, n) for value in inside}) == len(inside)), 17
        )
        return {value: show(value, digits + 1) for value in inside}


def middles(edges: Array) -> Array:
    centres: Array = (edges[:-1] + edges[1:]) / 2
    return centres


def cell_of(edges: Array, unit: Array) -> Array:
    cells: Array = np.clip(np.searchsorted(edges, unit, side="right") - 1, 0, len(edges) - 2)
    return cells
