"""The map of the highest fidelity, drawn with the help of cheaper runs as far as they earn it."""

import numpy as np
from scipy.special import expit

from orchestrator.learning.arrays import Array
from orchestrator.learning.hints import HintedRegion
from orchestrator.learning.models.members import Forecast, Mixture
from orchestrator.learning.variants.runs import Runs
from orchestrator.learning.variants.view import VariantRegion

BENEFIT_OF_DOUBT = 1.5  # the log odds that cheaper runs help, before there is evidence


class FidelityRegion(VariantRegion):
    """Mixes two maps. One sees all runs, with fidelity as a parameter, and the other only the highest."""

    def __init__(self, runs: Runs, lenient: bool = False) -> None:
        super().__init__(runs)
        self._joint, self._alone = HintedRegion(runs, lenient), HintedRegion(runs.decided, lenient)
        self._trust: tuple[int, float] = 0, 1.0

    def forecast(self, points: Array) -> Forecast:
        trust, probability, influences = self.trust(), np.zeros(len(points)), []
        top = self.runs.variants.decisive
        for region, weight, where, teachers in (
            (self._joint, trust, self.runs.at(points, top), self.runs.names),
            (self._alone, 1 - trust, points, top),
        ):
            if weight:
                forecast = region.forecast(where)
                probability += weight * forecast.probability
                influences += self.taught_by(teachers, forecast.scaled(weight))
        return Forecast(np.minimum(probability, 1), influences)

    def weights(self) -> dict[str, float]:
        parts = ("all variants", self._joint, self.trust()), ("highest alone", self._alone, 1 - self.trust())
        return {
            f"{label}: {name}": weight * share
            for label, region, weight in parts
            if weight
            for name, share in region.weights().items()
        }

    def trust(self) -> float:
        """The joint map's weight, by how well each map predicts each costly run from the other runs."""
        if self._trust[0] != len(self.runs.results):
            self._trust = len(self.runs.results), self._weigh()
        return self._trust[1]

    def _weigh(self) -> float:
        if len(self.runs.decided.outcomes().success) < 4:
            return 1.0
        top = self.runs.variant_of(self.runs.outcomes().points) == self.runs.variants.decisive[0]
        joint, alone = self._joint.plain.left_out_scores()[top], self._alone.plain.left_out_scores()
        lead = np.nansum(joint - alone) if len(joint) == len(alone) else np.nansum(joint) - np.nansum(alone)
        trust = float(expit(lead + BENEFIT_OF_DOUBT))
        return float(round(trust)) if min(trust, 1 - trust) < Mixture.NEGLIGIBLE else trust
