"""A weighted sample of the space that is dense where the map is in doubt, however small that part is."""

from dataclasses import dataclass

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.learning.models.members import Forecast
from orchestrator.learning.models.region import Region

UNIFORM = 512  # points for a first look, which finds where the doubt is
LOCAL = 1056  # points in boxes, and as many again anywhere
CENTRES = 48  # of those boxes
FEWEST = 256  # If the constraints leave no more than this, a plain uniform sample serves better.


@dataclass(frozen=True)
class Survey:
    points: Array
    volumes: Array  # the share of the space that each point stands for
    forecast: Forecast

    @classmethod
    def take(cls, region: Region, uniform: Array, rng: np.random.Generator) -> "Survey":
        """Add points from boxes around the rarer outcome, and weight all by importance."""
        cube, outcomes = region.cube, region.history.outcomes()
        chances = region.forecast(uniform).probability
        rare = outcomes.points[outcomes.success == (chances.mean() < 0.5)]
        doubtful = uniform[np.argsort(np.abs(chances - 0.5))[: CENTRES // 4]]
        if not len(rare):
            rare = doubtful
        centres = np.clip(np.vstack([rng.choice(rare, CENTRES - len(doubtful)), doubtful]), 0, 1)
        reach = np.maximum(rare.std(0), 0.15 / np.sqrt(len(rare))) * rng.uniform(0.5, 2.5, (CENTRES, 1))
        low, high = np.maximum(centres - reach, 0), np.minimum(centres + reach, 1)
        box = np.arange(LOCAL) % CENTRES
        spread = cube.priors.draw(rng.random((LOCAL, cube.dims)))
        raw = np.vstack([spread, rng.uniform(low[box], high[box])])
        inside = np.ones((len(raw), CENTRES), bool)
        for column in range(cube.dims):
            inside &= (raw[:, [column]] >= low[:, column]) & (raw[:, [column]] <= high[:, column])
        prior = cube.priors.density(raw)
        density = (prior + inside @ (1 / (high - low).prod(1)) / CENTRES) / (prior + 1e-200)
        points = cube.snap(raw)
        allowed = cube.allows(points)
        if allowed.sum() > FEWEST:
            points, volumes = points[allowed], 1 / density[allowed]
        else:
            points, volumes = uniform, np.ones(len(uniform))
        return cls(points, volumes / volumes.sum(), region.forecast(points))

    def expected_f1(self) -> float:
        """By the models' own account, which knows nothing of regions that they have not met."""
        chance = self.forecast.probability
        claimed = self.volumes * (chance > 0.5)
        return float(2 * claimed @ chance / ((claimed.sum() + self.volumes @ chance) or 1))
