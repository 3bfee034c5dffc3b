"""The strategies of Burl et al.: a pool of SVMs on success and miss, each scoring the candidates."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, Field

from orchestrator.campaign.table import Table
from orchestrator.learning.arrays import Array, blocks
from orchestrator.learning.hints import upheld
from orchestrator.learning.history import History
from orchestrator.learning.memo import Memo
from orchestrator.learning.models.committee import Committee, Vote
from orchestrator.learning.models.svm import Svm, SvmKernel
from orchestrator.learning.strategies import start_up
from orchestrator.learning.strategies.base import Strategy
from orchestrator.learning.strategies.pick import Pick

KERNELS = ["rbf 3", "rbf 1", "rbf 10", "rbf 30", "rbf 100", "poly 2", "poly 3", "poly 5", "poly 9"]
MAXMIN_SHORTLIST = 96


def _kernel(text: str) -> str:
    SvmKernel.parse(text)
    return text


class MarginOptions(Table):
    kernels: list[Annotated[str, AfterValidator(_kernel)]] = Field(KERNELS, min_length=1)
    accuracy: Literal["instantaneous", "bayesian"] = "bayesian"
    vote: Literal["winner", "weighted"] = "winner"
    sigma: float = Field(0.0, ge=0)
    cooling: float = Field(1.0, gt=0, le=1)
    avoid_misses: bool = True
    min_successes: int = Field(1, ge=1)
    near_success: int = Field(0, ge=0)


def normalised(scores: Array) -> Array:
    """Stretched to [0, 1]. The best is always 1."""
    utilities: Array = 1 + (scores - scores.max()) / (np.ptp(scores) or 1.0)
    return utilities


def choose_by_utility(utilities: Array, sigma: float, rng: np.random.Generator) -> int:
    """Equation 3.8. With σ = 0 it is the best candidate, and ties are broken at random."""
    shortfall = (normalised(utilities) - 1) ** 2
    odds = np.exp(-shortfall / (2 * sigma**2)) if sigma > 1e-6 else 1.0 * (shortfall == 0)
    return int(rng.choice(len(odds), p=odds / odds.sum()))


class MarginStrategy(Strategy):
    Options: ClassVar[type[Table]] = MarginOptions
    reason: str

    def __init__(self, history: History, seed: int, options: MarginOptions) -> None:
        super().__init__(history, seed, options)
        kernels = list(dict.fromkeys(map(SvmKernel.parse, options.kernels)))
        self._committee = Committee(kernels, options.accuracy == "bayesian", options.vote == "weighted")
        self._vote = Memo[Vote]()

    @abstractmethod
    def scores(self, svm: Svm, candidates: Array, likeness: Array) -> Array:
        """Higher is better. `likeness` is each candidate's largest kernel value with a tried point."""

    def shortlist(self, candidates: Array, count: int) -> Array:
        return candidates

    def pick(self, candidates: Array, count: int, rng: np.random.Generator) -> list[Pick]:
        options, success = self.options, self.history.outcomes().success
        worth = self.failures.worth(candidates)
        if success.sum() < options.min_successes or success.all():
            return start_up.search(self.history, candidates, worth, count, options.avoid_misses, rng)
        if success.sum() < options.min_successes + options.near_success and (
            picks := start_up.near_successes(self.history, count, rng)
        ):
            return picks

        candidates = self.shortlist(candidates, count)
        features, tried = self.cube.features(candidates), self.cube.features(self.history.tried())
        vote = {svm: weight for svm, weight in self.vote().items() if weight > 0.01}
        likeness = {svm: np.max([svm.kernel(features, b).max(1) for b in blocks(tried)], 0) for svm in vote}
        worth, left, picks = self.failures.worth(candidates), np.arange(len(candidates)), []
        for number in range(len(tried), len(tried) + count):
            utilities = worth * sum(
                weight * normalised(self.scores(svm, features, likeness[svm])) for svm, weight in vote.items()
            )
            row = left[choose_by_utility(utilities[left], options.sigma * options.cooling**number, rng)]
            left = left[left != row]
            picks.append(Pick(candidates[row], self.reason))
            for svm in vote:
                likeness[svm] = np.maximum(likeness[svm], svm.kernel(features, features[[row]])[:, 0])
        return picks

    def probability(self, points: Array) -> Array:
        if not (vote := self.vote()):
            success = self.history.outcomes().success
            return np.full(len(points), (success.sum() + 1) / (len(success) + 2))
        features = self.cube.features(points)
        chances: Array = np.sum([weight * svm.probability(features) for svm, weight in vote.items()], 0)
        return np.minimum(chances, 1.0)

    def weights(self) -> dict[str, float]:
        return {str(svm.kernel): weight for svm, weight in self.vote().items()}

    def vote(self) -> Vote:
        return self._vote.get(len(self.history.results), self._fit)

    def _fit(self) -> Vote:
        outcomes = self.history.outcomes()
        implied = start_up.implied_successes(self.cube, outcomes, upheld(self.region))
        return self._committee.fit(
            self.cube.features(outcomes.points), outcomes.success, self.cube.features(implied)
        )


class Random(MarginStrategy):
    reason = "at random"

    def scores(self, svm: Svm, candidates: Array, likeness: Array) -> Array:
        return np.zeros(len(candidates))


class Simple(MarginStrategy):
    reason = "closest to the boundary"

    def scores(self, svm: Svm, candidates: Array, likeness: Array) -> Array:
        return -np.abs(svm.decision(candidates))


class MaxMin(MarginStrategy):
    """Each candidate costs two trainings a member, so only those nearest the boundary are tried."""

    reason = "leaves the widest margin whatever its outcome"

    def shortlist(self, candidates: Array, count: int) -> Array:
        self._margins: dict[Svm, Array] = {}
        nearest = np.argsort(np.abs(self.probability(candidates) - 0.5) / self.failures.worth(candidates))
        return candidates[nearest[: max(MAXMIN_SHORTLIST, count)]]

    def scores(self, svm: Svm, candidates: Array, likeness: Array) -> Array:
        if svm not in self._margins:
            both = [[svm.margin_with(point, holds) for holds in (True, False)] for point in candidates]
            self._margins[svm] = np.min(both, 1)
        return self._margins[svm]


class DiverseOptions(MarginOptions):
    kappa: float = Field(0.5, ge=0, le=1)


class Diverse(MarginStrategy):
    Options = DiverseOptions
    reason = "near the boundary and unlike other trials"

    def scores(self, svm: Svm, candidates: Array, likeness: Array) -> Array:
        distance = np.abs(svm.decision(candidates))
        cost: Array = self.options.kappa * distance + (1 - self.options.kappa) * likeness
        return -cost


class PoolOptions(DiverseOptions):
    vote: Literal["winner", "weighted"] = "weighted"


class SvmPool(Diverse):
    Options = PoolOptions
