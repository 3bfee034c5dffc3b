"""A parameter as the axis of a picture. Its positions are the user's values, or a choice's place in its list."""

from typing import Any

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.learning.cube import Axis
from orchestrator.text import printable, shorten, show

MOST_NAMED_CHOICES = 24


class Scale:
    def __init__(self, name: str, column: int, axis: Axis) -> None:
        self.name, self.column, self.axis = name, column, axis
        self.choices, self.log, self.unit = axis.choices, axis.parameter.log, axis.parameter.unit
        self.label = printable(shorten(name, 32) + (f" ({shorten(self.unit, 24)})" if self.unit else ""))
        self.limits = axis.low - 0.5 * axis.discrete, axis.high + 0.5 * axis.discrete
        # A narrow range far from zero needs more digits to tell its values apart.
        self.digits = 3 + max(0, int(np.log10(np.abs(self.limits).max() / np.ptp(self.limits))))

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
        positions: Array = np.exp(scaled) if self.log else scaled
        return positions

    def scattered(self, points: Array, reach: float) -> Array:
        """The positions of points, with those that share a choice or a whole number moved a little apart."""
        offsets = np.random.default_rng(self.column).uniform(-reach, reach, len(points))
        positions: Array = self.axis.to_number(points[:, self.column]) + offsets * self.axis.discrete
        return positions

    def values(self, unit: Array) -> Array:
        return np.array(self.axis.to_values(unit), object) if self.choices else self.axis.to_number(unit)

    def describe(self, unit: float) -> str:
        return f"{self.name} = {self.quantity(self.axis.to_values(np.array([unit]))[0], self.digits)}"

    def quantity(self, value: Any, digits: int) -> str:
        return f"{show(value, digits)} {self.unit}".rstrip()

    def unit_ticks(self, most: int = 6) -> list[tuple[float, str]]:
        """Ticks by their place from 0 to 1."""
        return [(float(self.axis.to_unit(np.array(at))), text) for at, text in self.ticks(most).items()]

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
        inside = [float(value) for value in values if -1e-9 <= self.axis.to_unit(np.array(value)) <= 1 + 1e-9]
        inside = inside if len(inside) > 1 else [low, high]
        return {value: show(value + 0.0, self.digits + 1) for value in map(float, inside)}


def middles(edges: Array) -> Array:
    centres: Array = (edges[:-1] + edges[1:]) / 2
    return centres


def cell_of(edges: Array, unit: Array) -> Array:
    cells: Array = np.clip(np.searchsorted(edges, unit, side="right") - 1, 0, len(edges) - 2)
    return cells
