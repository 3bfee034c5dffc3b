"""The default: run what most reduces doubt about the whole region, and keep looking for others."""

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.learning.strategies.base import Pick, Strategy
from orchestrator.learning.strategies.gaps import Gaps
from orchestrator.learning.strategies.lookahead import Lookahead
from orchestrator.learning.strategies.survey import Survey

REFERENCES = 384
OUTLYING = 192
MOST_PROCESSES = 4
GOLDEN = (5**0.5 - 1) / 2
SHARES = (0.1, 0.5)
F1S = (0.92, 0.98)
TAIL = 0.5


class Auto(Strategy):
    def pick(self, candidates: Array, count: int, rng: np.random.Generator) -> list[Pick]:
        outcomes = self.history.outcomes()
        if not len(outcomes.success):
            return self._explore(candidates, count, rng)
        survey = Survey.take(self.region, candidates[:512], rng)
        if 0 < outcomes.success.sum() < len(outcomes.success):
            share = float(np.interp(survey.expected_f1(), F1S, SHARES))
        else:
            share = 0.5
        # A trial's number decides whether it explores, so the share holds however few are run of each batch.
        numbers = len(self.history.tried()) + np.arange(count)
        exploring = numbers * GOLDEN % 1 < share
        refining = self._refine(survey, candidates, int((~exploring).sum()), rng)
        others = self._explore(candidates, count - len(refining), rng, refining)
        picks = []
        for explores in exploring:
            source = (others or refining) if explores else (refining or others)
            picks += [source.pop(0)] if source else []
        return picks

    def _refine(self, survey: Survey, uniform: Array, count: int, rng: np.random.Generator) -> list[Pick]:
        influences = survey.forecast.influences
        if not count or not influences:
            return []
        worth = self.failures.worth(survey.points)
        doubts = [
            i.weight * i.leverage**2 * np.exp(-0.5 * i.z**2) * survey.volumes * worth for i in influences
        ]
        leading = np.argsort([-doubt.sum() for doubt in doubts])[:MOST_PROCESSES]
        doubt = np.sum([doubts[k] for k in leading], 0) + 1e-12 * survey.volumes
        rows, repeats = np.unique(_resample(doubt, REFERENCES, rng), return_counts=True)
        stakes = repeats * survey.volumes[rows] * worth[rows] / doubt[rows]
        references = survey.points[rows]

        outlying = rng.choice(references, OUTLYING)
        outlying += rng.normal(size=outlying.shape) * rng.uniform(0, 0.25, (OUTLYING, 1))
        fresh = self.history.fresh(np.vstack([references, self.cube.admit(outlying), uniform[:64]]))
        points = np.vstack([references, fresh])
        features, pending = self.cube.features(points), self.cube.features(self.history.pending())
        lookaheads = [
            Lookahead(i.process, features, pending, stakes * i.weight * i.leverage[rows] ** 2)
            for i in (influences[k] for k in leading)
        ]
        worth, picks = self.failures.worth(points), []
        available = np.arange(len(points)) >= len(references)
        for _ in range(min(count, len(fresh))):
            gains = np.sum([lookahead.gains() for lookahead in lookaheads], 0) * worth
            row = int(np.where(available, gains, -np.inf).argmax())
            available[row] = False
            picks.append(Pick(points[row], "reduces doubt about the boundary most"))
            for lookahead in lookaheads:
                lookahead.expect_result(row)
        return picks

    def _explore(
        self, candidates: Array, count: int, rng: np.random.Generator, chosen: list[Pick] | None = None
    ) -> list[Pick]:
        if not count:
            return []
        picked = np.array([pick.point for pick in chosen or []]).reshape(-1, self.cube.dims)
        candidates = self.history.fresh(np.vstack([picked, candidates]))[len(picked) :]
        if not len(candidates):
            return []
        forecast = self.region.forecast(candidates)
        stakes = 1e-6 + sum(
            i.weight * np.abs(i.leverage) * (1 + i.z**2) ** -TAIL for i in forecast.influences
        )
        worth = self.failures.worth(candidates)
        tried = np.vstack([self.history.tried(), picked])
        gaps = Gaps(self.cube.features(candidates), self.cube.features(tried), stakes * worth)
        rows: list[int] = []
        for _ in range(min(count, len(candidates))):
            gains = gaps.gains() * worth
            gains[rows] = -np.inf
            rows.append(int(gains.argmax()))
            gaps.expect_result(rows[-1])
        return [Pick(candidates[row], "looks for a region not yet found") for row in rows]


def _resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows in proportion to their weights, by one random offset, which varies less than separate draws."""
    marks = (rng.random() + np.arange(count)) / count
    return np.minimum(np.searchsorted(np.cumsum(weights) / weights.sum(), marks), len(weights) - 1)
