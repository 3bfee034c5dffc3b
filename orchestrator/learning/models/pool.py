"""The pool that models one comparison, and the trials that it learns from once there are too many for all."""

from functools import cached_property

import numpy as np

from orchestrator.learning.arrays import Array, by_blocks
from orchestrator.learning.cube import Layout
from orchestrator.learning.models.fit import Fit
from orchestrator.learning.models.members import Mixture, log_scores
from orchestrator.learning.models.search import Tunings
from orchestrator.learning.models.subset import (
    MOST_FITTED,
    MOST_TUNED,
    random_rows,
    telling_rows,
    tuning_count,
)

POORLY_PREDICTED = 0.1  # the error in a trial's chance at which it may not stay out of the fit
FEW = 0.1  # wrong verdicts, as a share of a fit's size, that are too few to mislead it even if all are flukes


class Fitted:
    """A mixture, with the `rows` that it learned from, which are those that its `left_out` covers."""

    def __init__(self, fit: Fit, margins: Array) -> None:
        self.mixture: Mixture = fit.mixture(margins)
        self.rows, self._features, self._holds = fit.rows, fit.features, fit.holds

    @cached_property
    def chances(self) -> Array:
        """For every trial, without its own result."""
        chances = np.empty(len(self._holds))
        chances[self.rows] = self.mixture.left_out
        if len(self._rest):
            rest = self._features[self._rest]
            chances[self._rest] = by_blocks(lambda block: self.mixture.forecast(block).probability, rest)
        return chances

    def score(self) -> float:
        return float(log_scores(self.chances, self._holds).sum())

    def widened(self, needs: Array, most: int) -> Array:
        """The rows, and up to `most` more: those with the greatest need, if they have any."""
        wanting = self._rest[needs[self._rest] > POORLY_PREDICTED]
        return np.union1d(self.rows, wanting[np.argsort(-needs[wanting])[:most]])

    @cached_property
    def _rest(self) -> Array:
        return np.setdiff1d(np.arange(len(self._holds)), self.rows)


class Pool:
    """Call `fit` with ever longer histories. Only the search for hyperparameters is remembered."""

    def __init__(self, layout: Layout) -> None:
        self._tunings, self._blind_tunings = Tunings(layout), Tunings(layout)

    def fit(self, features: Array, holds: Array, margins: Array) -> Fitted:
        count = tuning_count(holds)
        early = telling_rows(features[:count], holds[:count], MOST_TUNED)
        rows = telling_rows(features, holds, MOST_FITTED + min(len(holds) // 20, MOST_FITTED))

        def fit_to(rows: Array) -> Fitted:
            return Fitted(Fit(self._tunings, features, holds, early, rows), margins)

        # Each fit is deleted before the next is made, to free its matrices.
        fitted = fit_to(rows)
        errors, room = np.abs(fitted.chances - holds), len(rows) // 2
        wider, wrong, to_beat = fitted.widened(errors, room), (errors > 0.5).sum(), fitted.score()
        if len(wider) == len(rows):
            return fitted
        del fitted
        if wrong <= room:
            fitted = fit_to(wider)
            if wrong <= FEW * len(rows) or fitted.score() > to_beat:
                return fitted
            del fitted
        fitted = self._fit_blind(features, holds, margins)
        return fitted if fitted.score() > to_beat else fit_to(rows)

    def _fit_blind(self, features: Array, holds: Array, margins: Array) -> Fitted:
        """Chooses trials without regard to their own outcomes: at random, and then where the map is in doubt.

        Under noise, those nearest the other outcome or worst predicted are mostly flukes, and would mislead.
        """
        early, rows = random_rows(tuning_count(holds), MOST_TUNED), random_rows(len(holds), MOST_FITTED)
        first = Fitted(Fit(self._blind_tunings, features, holds, early, rows), margins)
        wider = first.widened(np.minimum(first.chances, 1 - first.chances), MOST_FITTED)
        del first
        return Fitted(Fit(self._blind_tunings, features, holds, early, wider), margins)
