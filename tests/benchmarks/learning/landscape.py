"""A stand-in for a simulator: a function on the unit cube whose success region is known exactly."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.stats import qmc


@dataclass(frozen=True)
class Landscape:
    name: str
    dims: int
    # Maps (n, d) points to n grades, or to (clauses, n). A trial succeeds where all are above zero.
    function: Callable[[np.ndarray], np.ndarray]
    # If given, the threshold is moved from zero to where this share of the space succeeds.
    share: float | None = None
    # The number of levels of each axis that is an integer, or an unordered choice.
    integers: dict[int, int] = field(default_factory=dict)
    choices: dict[int, int] = field(default_factory=dict)

    def clauses(self, points: np.ndarray) -> np.ndarray:
        return self._raw(points) - self._threshold

    def grade(self, points: np.ndarray) -> np.ndarray:
        return self.clauses(points).min(0)

    @cached_property
    def test_set(self) -> tuple[np.ndarray, np.ndarray]:
        """Probes and their true outcomes. A rare region needs more probes for a steady F1."""
        points = qmc.Sobol(self.dims, seed=12345).random(32768 if (self.share or 1) < 0.01 else 8192)
        return points, self.grade(points) > 0

    def _raw(self, points: np.ndarray) -> np.ndarray:
        points = points.copy()
        for axis, count in (self.integers | self.choices).items():
            points[:, axis] = np.minimum(np.floor(points[:, axis] * count), count - 1)
        return np.atleast_2d(self.function(points))

    @cached_property
    def _threshold(self) -> float:
        if self.share is None:
            return 0.0
        return np.quantile(self._raw(qmc.Sobol(self.dims, seed=1).random(65536)).min(0), 1 - self.share)


def stretch(u: np.ndarray, *ranges: tuple[float, float]) -> np.ndarray:
    """Physical values, one row for each parameter."""
    low, high = np.array(ranges).T
    return (low + u * (high - low)).T


def rotate(u: np.ndarray, seed: int) -> np.ndarray:
    """Coordinates about the centre along arbitrary perpendicular axes, one row for each."""
    axes, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=(u.shape[1],) * 2))
    return ((u - 0.5) @ axes).T


def noise(u: np.ndarray) -> np.ndarray:
    """Scatter with unit variance that no learner can resolve, yet is the same on every run."""
    phase = u @ np.sqrt(np.arange(2, u.shape[1] + 2))
    return sum(np.sin(rate * phase) for rate in (91733.0, 57119.0, 33391.0, 71171.0)) / np.sqrt(2)
