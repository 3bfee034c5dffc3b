"""Increasing maps from a margin to the scale on which it is modelled. Each keeps zero at zero."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from orchestrator.learning.arrays import Array

Shape = Literal["plain", "log", "mirrored log", "asinh"]
SHAPES: tuple[Shape, ...] = get_args(Shape)
FARTHEST = 1e60  # in units; the squares of larger values could overflow


@dataclass(frozen=True)
class Warp:
    """`log` suits a value that spans decades, its mirror a misfit, and `asinh` outliers on both sides.

    Each becomes a straight line as `softness`, the log of a width in units of `unit`, grows.
    """

    shape: Shape
    unit: float
    edge: float  # how far the margins reach on the side that a logarithm stretches
    least_softness: float
    softness: float = 0.0

    @classmethod
    def suited_to(cls, shape: Shape, margins: Array) -> Self:
        if shape in ("plain", "asinh"):
            return cls(shape, float(np.median(np.abs(margins[margins != 0]))), 0.0, -3.0)
        levels = np.unique(np.append(margins if shape == "log" else -margins, 0.0))
        heights = levels[1:] - levels[0]
        unit = float(np.median(heights))
        # Unbounded, the likelihood would grow for ever as the pole neared the lowest margin.
        return cls(shape, unit, -float(levels[0]), np.log(max(0.3 * heights[0] / unit, 1e-11)))

    def softened(self, change: float) -> Self:
        return replace(self, softness=float(np.clip(self.softness + change, self.least_softness, 8.0)))

    @property
    def width(self) -> float:
        return float(max(self.unit * np.exp(self.softness), np.finfo(float).tiny))

    @property
    def _sign(self) -> int:
        return 1 if self.shape == "log" else -1

    def undo(self, warped: Array) -> Array:
        if self.shape == "plain":
            return self.width * warped
        warped = np.clip(warped, -300, 300)  # so that sums and products of outputs stay finite
        grown: Array = (
            np.sinh(warped) if self.shape == "asinh" else self._sign * np.expm1(self._sign * warped)
        )
        return (self.edge + self.width) * grown

    def __call__(self, margins: Array) -> tuple[Array, Array]:
        """The warped margins, and the logarithm of the map's slope at each."""
        width, sign = self.width, self._sign
        margins = np.clip(margins, -FARTHEST * self.unit, FARTHEST * self.unit)
        if self.shape == "plain":
            return margins / width, np.full(len(margins), -np.log(width))
        if self.shape == "asinh":
            return np.arcsinh(margins / width), -np.log(np.hypot(margins, width))
        height = np.maximum(sign * margins + self.edge + width, width / 4)
        return sign * np.log(height / (self.edge + width)), -np.log(height)
