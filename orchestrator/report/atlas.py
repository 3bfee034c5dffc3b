"""Views of what the learner predicts: over the whole space, on slices through it, and in projection.

Points are rows in the unit cube.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import qmc

from orchestrator.learning import Learner
from orchestrator.learning.arrays import Array
from orchestrator.learning.cube import Cube
from orchestrator.report.averaging import Grid
from orchestrator.report.relief import relief
from orchestrator.report.results import Results
from orchestrator.report.scales import Scale, cell_of, middles
from orchestrator.store.records import Trial
from orchestrator.text import percent

REDRAWS = 1024
NEGLIGIBLE = 0.01  # influence
WORTH_OF_FAILURES = 0.15  # as much influence as this, when choosing the axes of a map


@dataclass(frozen=True)
class View:
    """Cells along some parameters. Values are NaN where the constraints allow no point."""

    scales: Sequence[Scale]
    edges: Sequence[Array]
    success: Array
    failure: Array
    heights: Array | None = None  # for contours of a slice
    through: Array | None = None  # of a slice that holds other parameters fixed
    averaged: bool = False  # over other parameters

    @property
    def top(self) -> float:
        """Where the colour scale ends. A small region would otherwise leave a projection blank."""
        highest = np.nanmax(self.success, initial=0) if self.averaged else 1
        return next(top for top in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1) if highest <= top + 1e-9)


class Atlas:
    def __init__(self, results: Results, samples: int = 1 << 16) -> None:
        self.results, self.cube = results, Cube(results.campaign.space)
        self.scales = [Scale(name, n, axis) for n, (name, axis) in enumerate(self.cube.axes.items())]
        # With one or two parameters no projection is needed, and projections are what takes many samples.
        self._samples = samples if len(self.scales) > 2 else samples // 4
        self.successes, self.misses, self.failures = map(
            self.place, (results.successes, results.misses, results.failures)
        )
        self.trials = {"miss": self.misses, "success": self.successes, "failed": self.failures}

    def place(self, trials: Sequence[Trial]) -> Array:
        """The points of those trials that lie within today's bounds."""
        unit = self.cube.encode([trial.parameters for trial in trials])
        within: Array = unit[(np.abs(unit - 0.5) <= 0.5 + 1e-9).all(1)]
        return within

    def chance(self, points: Array, learner: Learner | None = None) -> Array:
        """Of success. With one outcome only there is no model, and every point gets that outcome."""
        if not self.results.has_boundary or not len(points):
            return np.full(len(points), float(bool(self.results.successes)))
        return (learner or self.results.learner).predict(self._values(points))

    def risk(self, points: Array) -> Array:
        """The chance that a run fails."""
        if not self.results.failures or not len(points):
            return np.zeros(len(points))
        return self.results.learner.failure_probability(self._values(points))

    def _values(self, points: Array) -> Array:
        """As one array: a dictionary for each point would take longer than many a prediction."""
        return np.column_stack([scale.values(points[:, scale.column]) for scale in self.scales])

    def inside(self, points: Array) -> Array:
        points = self.cube.snap(points)
        inside: Array = self.cube.allows(points) & (self.chance(points) > 0.5)
        return inside

    @cached_property
    def sample(self) -> Array:
        """Allowed points, evenly spread on each parameter's own scale. So is any first part of them."""
        # Not Sobol: with many parameters some of its projections are patchy, and a map would show that.
        sequence, points = qmc.Halton(self.cube.dims, rng=0), np.empty((0, self.cube.dims))
        while len(points) < self._samples and sequence.num_generated < 32 * self._samples:
            points = np.vstack([points, self.cube.admit(sequence.random(self._samples))])
        return (
            points[: self._samples] if len(points) > 256 else self.cube.sample(256, np.random.default_rng(0))
        )

    @cached_property
    def chances(self) -> Array:
        return self.chance(self.sample)

    @cached_property
    def risks(self) -> Array:
        return self.risk(self.sample)

    @property
    def headline(self) -> str:
        if not self.results.has_boundary:
            return self.results.why_no_boundary
        # With a handful of trials there is a map, but no assessment of it yet.
        assessment = self.results.assessment
        share = assessment.volume if assessment else float(np.mean(self.chances > 0.5))
        if not share:
            return "The success region is too small, or too uncertain, to measure yet."
        return f"The success region fills about {percent(share)} of the space."

    @cached_property
    def members(self) -> Array:
        """Points of the predicted region, or the successful trials where sampling has missed it."""
        members: Array = self.sample[self.chances > 0.5]
        return members if len(members) >= 16 else np.vstack([members, self.successes])

    @cached_property
    def influence(self) -> Array:
        """For each parameter, the share of the region's points that leave it when that one is drawn anew."""
        lost = np.zeros(len(self.scales))
        if self.results.has_boundary and len(self.members):
            start = np.resize(self.members, (REDRAWS, self.cube.dims))
            others = np.random.default_rng(0).choice(self.sample, REDRAWS)
            for column in range(len(lost)):
                moved = start.copy()
                moved[:, column] = others[:, column]
                moved = self.cube.admit(moved)
                lost[column] = np.mean(self.chance(moved) <= 0.5) if len(moved) else 0
        return lost

    @cached_property
    def relevant(self) -> list[Scale]:
        """The parameters that make a difference, or all while none is known to."""
        telling = [s for s in self.scales if self.influence[s.column] >= NEGLIGIBLE or s in self.risky_along]
        return telling or self.scales

    @cached_property
    def risky(self) -> Array:
        """Sample points at which a run is likelier to fail than not."""
        points: Array = self.sample[self.risks > 0.5]
        return points

    @cached_property
    def risky_along(self) -> list[Scale]:
        """The parameters on which it depends whether runs fail: the risky points keep to a part of their range."""

        def reach(scale: Scale, points: Array) -> float:
            return len(np.unique(cell_of(scale.edges(10), points[:, scale.column])))

        return [s for s in self.scales if 0 < reach(s, self.risky) <= 0.8 * reach(s, self.sample)]

    def leading(self, count: int, among: Sequence[Scale] | None = None) -> list[Scale]:
        """The parameters that matter most, in the user's order."""
        scales = list(self.scales if among is None else among)
        if len(scales) > count:
            worth = {
                s: self.influence[s.column] + WORTH_OF_FAILURES * (s in self.risky_along) for s in scales
            }
            scales.sort(key=lambda scale: (scale.axis.count == 1, -worth[scale]))
        return sorted(scales[:count], key=lambda scale: scale.column)

    @cached_property
    def focus(self) -> Array:
        """A typical point of the region, for slices to pass through."""
        points = (self.members if len(self.members) else self.sample)[:1000]
        features = self.cube.features(points)
        apart = np.linalg.norm(features - np.median(features, axis=0), axis=1)
        point: Array = points[np.argmin(apart + 2 * (1 - self.chance(points)))]
        return point

    def slice(self, scales: Sequence[Scale], cells: int, through: Array | None = None) -> View:
        edges = [scale.edges(cells) for scale in scales]
        if through is None and len(scales) < len(self.scales):
            through = self.focus
        grid = np.meshgrid(*map(middles, edges), indexing="ij")
        points = np.zeros((grid[0].size, self.cube.dims)) + (0 if through is None else through)
        points[:, [scale.column for scale in scales]] = np.column_stack([each.ravel() for each in grid])
        points = self.cube.snap(points)
        allowed = self.cube.allows(points)
        values = np.full((2, len(points)), np.nan)
        values[:, allowed] = self.chance(points[allowed]), self.risk(points[allowed])
        success, failure = values.reshape(2, *grid[0].shape)
        smooth = [n for n, scale in enumerate(scales) if not scale.axis.discrete]
        return View(scales, edges, success, failure, relief(success, points, self.chance, smooth), through)

    def projection(self, scales: Sequence[Scale], cells: int) -> View:
        """Averaged over all other parameters."""
        if len(scales) == len(self.scales):
            return self.slice(scales, cells)
        edges = [scale.edges(cells) for scale in scales]
        # An integer stands for all of its cell, which on a log scale can span several of the grid's.
        places = [scale.axis.to_unit(scale.scattered(self.sample, 0.5)) for scale in scales]
        grid = Grid(edges, [scale.is_stepped(cells) for scale in scales], places)
        return View(scales, edges, grid.means(self.chances), grid.means(self.risks), averaged=True)
