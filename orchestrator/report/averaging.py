"""The mean of sampled values in each cell of a grid, without the noise of having few samples to a cell.

A narrow blur would leave a flat map mottled, and a wide one would smear its edges. So several widths are
tried along each axis, and each place takes those that best predict its samples from the others.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.report.scales import cell_of, middles

# Widths are in parts of an axis.
WIDTHS = (0.012, 0.02, 0.035, 0.06, 0.12, 1.0)
NEIGHBOURHOOD = 0.08  # over which widths are compared
COVERAGE = 0.018  # Further than a few of these from any sample, a cell is taken to be forbidden.
TOLERANCE = 2  # Widths whose errors differ by fewer variances of a sample than this are blended.


class Grid:
    """One or two axes, and the samples' places along each. Nothing is blurred along a `stepped` one."""

    def __init__(self, edges: Sequence[Array], stepped: Sequence[bool], places: Sequence[Array]) -> None:
        self._centres, self._stepped = [middles(each) for each in edges], stepped
        self._shape = [len(each) for each in self._centres]
        self._homes = np.ravel_multi_index(list(map(cell_of, edges, places)), self._shape)
        self._counts = self._totals(None)
        cover = self._blur(self._counts, [COVERAGE] * len(edges))
        self._covered = cover > 0.05 * np.median(cover[self._counts > 0])

    def means(self, values: Array) -> Array:
        """NaN where there are no samples nearby."""
        if not np.ptp(values):
            return np.where(self._covered, values[0], np.nan)
        counts, sums, squares = self._counts, self._totals(values), self._totals(values**2)
        around = [NEIGHBOURHOOD] * len(self._shape)
        estimates, errors = [], []
        for widths in product(*(WIDTHS[:1] if stepped else WIDTHS for stepped in self._stepped)):
            weight = self._blur(counts, widths) + 1e-12
            mean = self._blur(sums, widths) / weight
            # Leaving a sample out of its own mean enlarges its residual by a known factor.
            left_out = weight / np.maximum(weight - 1, 0.1)
            errors.append(self._blur((squares - 2 * mean * sums + counts * mean**2) * left_out**2, around))
            estimates.append(mean)
        least = np.min(errors, axis=0)
        variance = np.abs(least) / (self._blur(counts, around) + 1e-12) + 1e-12
        trust = np.exp((least - errors) / (TOLERANCE * variance))
        return np.where(self._covered, np.average(estimates, axis=0, weights=trust), np.nan)

    def _totals(self, values: Array | None) -> Array:
        return np.bincount(self._homes, values, np.prod(self._shape)).reshape(self._shape)

    def _blur(self, cells: Array, widths: Sequence[float]) -> Array:
        """Gaussian, with a weight of 1 on the cell itself."""
        for centres, stepped, width in zip(self._centres, self._stepped, widths, strict=True):
            apart = centres[:, None] - centres
            # Transposed once for each axis, so that they end where they began.
            cells = cells.T if stepped else cells.T @ np.exp(-0.5 * np.minimum((apart / width) ** 2, 200))
        return cells
