"""A model of one numerical output, for a comparison that needs several tests to decide it."""

import numpy as np

from orchestrator.campaign.fisher import SMALLEST
from orchestrator.learning.arrays import Array
from orchestrator.learning.cube import Layout
from orchestrator.learning.models.fit import FEWEST_NUMBERS
from orchestrator.learning.models.process import Evidence, Process
from orchestrator.learning.models.search import Tunings, search_grades
from orchestrator.learning.models.subset import MOST_FITTED, MOST_TUNED, telling_rows, tuning_count

UNDERFLOW = -np.log(SMALLEST)


class Quantity:
    """Call `fit` with ever longer histories. A p-value is modelled as -ln p, and p = 0 as a bound on that."""

    def __init__(self, layout: Layout, is_p_value: bool) -> None:
        self._tunings, self._is_p_value = Tunings(layout), is_p_value
        self.process: Process | None = None  # None while the output has hardly varied

    def fit(self, features: Array, outputs: Array) -> None:
        values = -np.log(np.maximum(outputs, SMALLEST)) if self._is_p_value else outputs
        sides = 1.0 * (self._is_p_value & (values >= UNDERFLOW))
        self._seen, self.process = np.sort(values), None
        if len(np.unique(values)) < 2:
            return
        count = tuning_count(sides == 0)
        count = count if len(np.unique(values[:count])) >= FEWEST_NUMBERS else len(values)
        self._centre = 0.0 if self._is_p_value else float(np.median(values[:count]))
        low = values <= np.median(values[:count])
        early, rows = (
            telling_rows(features[:count], low[:count], MOST_TUNED),
            telling_rows(features, low, MOST_FITTED),
        )
        values = values - self._centre
        tuned = self._tunings.get(
            "output", Evidence(features[early], values[early], sides[early]), search_grades
        )
        self.name, (settings, _) = max(tuned.items(), key=lambda item: item[1][1])
        assert settings.warp is not None
        self._warp, self._spread = settings.warp, settings.warp(values[rows])[0].std()
        self.process = Process(Evidence(features[rows], values[rows], sides[rows]), settings)

    def draws(self, features: Array, normals: Array) -> Array:
        """The output at each point (rows), for each standard normal deviate (columns)."""
        if self.process is None:
            values = np.full((len(features), len(normals)), self._seen[0])
        else:
            marginals = self.process.at(features)
            latent = marginals.mean[:, None] + np.outer(
                np.sqrt(marginals.variance + self.process.kernel.noise), normals
            )
            values = self._centre + self._warp.undo(latent * self._spread)
        outputs: Array = np.exp(-np.clip(values, 0, UNDERFLOW)) if self._is_p_value else values
        return outputs
