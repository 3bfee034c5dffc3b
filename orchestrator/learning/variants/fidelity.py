"""The map of the highest fidelity, drawn with the help of cheaper runs as far as they earn it."""

import numpy as np
from scipy.special import expit

from orchestrator.learning.arrays import Array
from orchestrator.learning.hints import HintedRegion
from orchestrator.learning.memo import Memo
from orchestrator.learning.models.members import Forecast, Mixture, ProcessMember, log_scores
from orchestrator.learning.models.region import Region
from orchestrator.learning.variants.runs import Runs
from orchestrator.learning.variants.view import VariantRegion

BENEFIT_OF_DOUBT = 1.5  # the log odds that cheaper runs help, before there is evidence
MOST_LEAD = 3.0  # that one run can give either map
NUMBER_WEIGHT = 0.5  # Numbers tell the maps apart sooner than labels, but far from the boundary matter less.


class FidelityRegion(VariantRegion):
    """Mixes two maps. One sees all runs, with fidelity as a parameter, and the other only the highest."""

    def __init__(self, runs: Runs, lenient: bool = False) -> None:
        super().__init__(runs)
        self._joint, self._alone = HintedRegion(runs, lenient), HintedRegion(runs.decided, lenient)
        self._trust = Memo[float]()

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
        return self._trust.get(len(self.runs.results), self._weigh)

    def _weigh(self) -> float:
        if len(self.runs.decided.outcomes().success) < 4:
            return 1.0
        top = self.runs.variant_of(self.runs.outcomes().points) == self.runs.variants.decisive[0]
        leads = _left_out_scores(self._joint.plain)[:, top] - _left_out_scores(self._alone.plain)
        lead = np.nansum(np.clip(leads, -MOST_LEAD, MOST_LEAD))
        trust = float(expit(lead + BENEFIT_OF_DOUBT))
        return float(round(trust)) if min(trust, 1 - trust) < Mixture.NEGLIGIBLE else trust


def _left_out_scores(region: Region) -> Array:
    """How well the other trials predict each outcome (columns): each comparison's label, and its number."""
    holds = region.history.outcomes().holds
    scores = np.full((len(region.rule.comparisons), 2, len(holds)), np.nan)
    for comparison, fitted in region.fits().items():
        column, rows, mixture = region.rule.comparisons.index(comparison), fitted.rows, fitted.mixture
        scores[column, 0, rows] = log_scores(mixture.left_out, holds[rows, column])
        if isinstance(graded := mixture.members.get("gp grades"), Mixture):
            best = graded.members[max(graded.weights, key=graded.weights.__getitem__)]
            assert isinstance(best, ProcessMember)
            scores[column, 1, rows] = NUMBER_WEIGHT * best.process.left_out_densities()
    return scores.reshape(-1, len(holds))
