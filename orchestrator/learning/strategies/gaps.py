"""The search for regions that no model suspects."""

import numpy as np

from orchestrator.learning.arrays import Array, nearest_distance, squared_distances

WIDTH = 0.7  # of a hidden region, as a squared length in units of the larger gaps


class Gaps:
    """Scores each candidate by the unvisited volume around it, where a region could still hide."""

    def __init__(self, candidates: Array, tried: Array, stakes: Array) -> None:
        self._between = squared_distances(candidates, candidates).astype(np.float32)
        self.gaps = nearest_distance(candidates, tried) ** 2
        self._stakes = stakes
        self._width = float(np.quantile(self.gaps, 0.75)) + 1e-12
        self._finds = np.exp(-self._between / np.float32(WIDTH * self._width))

    def gains(self) -> Array:
        unseen = 1 - np.exp(-self.gaps / self._width)
        gains: Array = self._finds @ (self._stakes * unseen**2).astype(np.float32) * unseen
        return gains

    def expect_result(self, row: int) -> None:
        self.gaps = np.minimum(self.gaps, self._between[row])
