"""The default: run what most reduces doubt about the whole region, and keep looking for others."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.learning.hints import moved, upheld
from orchestrator.learning.models.members import Influence
from orchestrator.learning.models.region import Region
from orchestrator.learning.strategies.base import Strategy
from orchestrator.learning.strategies.gaps import Gaps
from orchestrator.learning.strategies.lookahead import Lookahead
from orchestrator.learning.strategies.pick import Pick
from orchestrator.learning.strategies.survey import UNIFORM, Survey

REFERENCES = 320  # points at which doubt is summed; they are candidates too
OUTLYING = 160  # further candidates around them, some pushed onto the faces of the cube
GAP_CANDIDATES = 640
MOST_PROCESSES = 4
GOLDEN = (5**0.5 - 1) / 2
MOST_EXPLORING = 0.55
# The expected F1 over which the share of exploring trials rises to that. With numbers it rises later,
# since a regression is drawn to promising gaps by itself.
SETTLING = {"labels": (0.92, 0.97), "grades": (0.94, 0.99)}
# A gap counts for (1 + z²)^-TAIL: far more than a Gaussian would allow, as the models may be wrong.
TAIL = 0.4
LEAST_UNHINTED = 0.25  # of the exploring trials remain where all is said to be monotonic, in case it is not


class Target(NamedTuple):
    """A process whose doubt is to be reduced, at the reference points: the `rows` of a survey."""

    influence: Influence
    rows: Array
    stakes: Array


class Auto(Strategy):
    @cached_property
    def _lenient(self) -> Region:
        return Region(self.history, lenient=True)

    def pick(self, candidates: Array, count: int, rng: np.random.Generator) -> list[Pick]:
        success = self.history.outcomes().success
        both_seen = bool(success.any() and not success.all())
        region = self.region if both_seen else self._lenient
        if not len(success):
            return self._explore(region, candidates, count, [])
        survey = Survey.take(region, candidates[:UNIFORM], rng)
        # A trial's number decides whether it explores, so the share holds however few are run of each batch.
        numbers = len(self.history.tried()) + np.arange(count)
        # No region can hide along a monotonic parameter.
        unhinted = max((upheld(self.region) == 0).mean(), LEAST_UNHINTED) if both_seen else 1
        exploring = numbers * GOLDEN % 1 < self._exploring_share(survey, both_seen) * unhinted
        refining = self._refine(survey, candidates, int((~exploring).sum()), rng)
        others = self._explore(region, candidates, count - len(refining), refining)
        picks = []
        for explores in exploring:
            source = (others or refining) if explores else (refining or others)
            picks += [source.pop(0)] if source else []
        return picks

    def _exploring_share(self, survey: Survey, both_seen: bool) -> float:
        graded = any(influence.process.graded for influence in survey.forecast.influences)
        if both_seen:
            # In few dimensions a handful of trials closes the gaps, and in many none could.
            least = 0.05 if graded else 0.5 / max(self.cube.dims, 2)
            settling = SETTLING["grades" if graded else "labels"]
            return float(np.interp(survey.expected_f1(), settling, (least, MOST_EXPLORING)))
        if graded:
            return 0.25
        # With one label seen, the models try the corners, where a trend would end. Those soon run out.
        return 1 - min(0.5, 4 * self.cube.dims / len(self.history.results))

    def _refine(self, survey: Survey, uniform: Array, count: int, rng: np.random.Generator) -> list[Pick]:
        influences = survey.forecast.influences
        if not count or not any(influence.leverage.any() for influence in influences):
            return []
        worth = self.failures.worth(survey.points)
        doubts = [
            i.weight * i.leverage**2 * np.exp(-0.5 * i.z**2) * survey.volumes * worth * i.part
            for i in influences
        ]
        leading = np.argsort([-doubt.sum() for doubt in doubts])[:MOST_PROCESSES]
        doubt = np.sum([doubts[k] for k in leading], 0) + 1e-12 * survey.volumes
        rows, repeats = np.unique(_resample(doubt, REFERENCES, rng), return_counts=True)
        stakes = repeats * survey.volumes[rows] * worth[rows] / doubt[rows]
        references = survey.points[rows]

        outlying = rng.choice(references, OUTLYING)
        outlying += rng.normal(size=outlying.shape) * rng.uniform(0, 0.25, (OUTLYING, 1))
        points = np.vstack([references, self.cube.admit(outlying), uniform[:32]])
        targets = [
            Target(i, rows, stakes * i.weight * i.leverage[rows] ** 2)
            for i in (influences[k] for k in leading)
        ]
        return self._best(points, targets, count)

    def _best(self, points: Array, targets: list[Target], count: int) -> list[Pick]:
        fresh = self.history.fresh_rows(points)
        features, pending = self.cube.features(points), self.cube.features(self.history.pending())
        lookaheads = [Lookahead(each.influence.process, features, pending, each.stakes) for each in targets]
        worth, picks = self.failures.worth(points) * self._thrift(points), []
        available = np.isin(np.arange(len(points)), fresh)
        for _ in range(min(count, len(fresh))):
            gains = np.sum([lookahead.gains() for lookahead in lookaheads], 0) * worth
            row = int(np.where(available, gains, -np.inf).argmax())
            available[row] = False
            picks.append(Pick(points[row], "reduces doubt about the boundary most"))
            for lookahead in lookaheads:
                lookahead.expect_result(row)
        return picks

    def _explore(self, region: Region, candidates: Array, count: int, chosen: list[Pick]) -> list[Pick]:
        if not count:
            return []
        picked = self.cube.stack(pick.point for pick in chosen)
        candidates = self._hiding_places(candidates[:GAP_CANDIDATES])
        candidates = self.history.fresh(np.vstack([picked, candidates]))[len(picked) :]
        if not len(candidates):
            return []
        forecast = region.forecast(candidates)
        stakes = 1e-6 + sum(
            i.weight * np.abs(i.leverage) * (1 + i.z**2) ** -TAIL for i in forecast.influences
        )
        worth = self.failures.worth(candidates)
        tried = np.vstack([self.history.tried(), picked])
        gaps = Gaps(self.cube.features(candidates), self.cube.features(tried), stakes * worth)
        rows: list[int] = []
        worth = worth * self._thrift(candidates)
        for _ in range(min(count, len(candidates))):
            gains = gaps.gains() * worth
            gains[rows] = -np.inf
            rows.append(int(gains.argmax()))
            gaps.expect_result(rows[-1])
        return [Pick(candidates[row], "looks for a region not yet found") for row in rows]

    def _thrift(self, points: Array) -> Array:
        return 1 / self.costs.relative(points) if self.costs else np.ones(len(points))

    def _hiding_places(self, candidates: Array) -> Array:
        """An unknown region must reach the end of a monotonic parameter, so most candidates are moved there."""
        if not (signs := upheld(self.region)).any():
            return candidates
        kept, others = np.split(candidates, [len(candidates) // 4])
        unexpected = self.region.forecast(others).probability < 0.5
        return np.vstack(
            [kept, self.cube.admit(moved(self.cube, others, unexpected, signs, 1.0)), others[:64]]
        )


def _resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows in proportion to their weights, by one random offset, which varies less than separate draws."""
    marks = (rng.random() + np.arange(count)) / count
    return np.minimum(np.searchsorted(np.cumsum(weights) / weights.sum(), marks), len(weights) - 1)
