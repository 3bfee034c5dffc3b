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
NOISY = 0.1  # With more wrong verdicts than this share of a fit's size, the outcome is taken to be noisy.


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
        chances[self._rest] = by_blocks(
            lambda block: self.mixture.forecast(block).probability, self._features[self._rest]
        )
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
        first = Fitted(Fit(self._tunings, features, holds, early, rows), margins)
        if len(rows) == len(holds):
            return first
        errors = np.abs(first.chances - holds)
        if (errors > 0.5).sum() > NOISY * len(rows):
            return max(first, self._fit_blind(features, holds, margins), key=Fitted.score)
        if len(wider := first.widened(errors, len(rows) // 2)) == len(rows):
            return first
        del first  # frees its matrices
        return Fitted(Fit(self._tunings, features, holds, early, wider), margins)

    def _fit_blind(self, features: Array, holds: Array, margins: Array) -> Fitted:
        """Chooses trials without regard to their own outcomes: at random, and then where the map is in doubt.

        Under noise, those nearest the other outcome or worst predicted are mostly flukes, and would mislead.
        """
        early, rows = random_rows(tuning_count(holds), MOST_TUNED), random_rows(len(holds), MOST_FITTED)
        first = Fitted(Fit(self._blind_tunings, features, holds, early, rows), margins)
        wider = first.widened(np.minimum(first.chances, 1 - first.chances), MOST_FITTED)
        del first  # frees its matrices
        return Fitted(Fit(self._blind_tunings, features, holds, early, wider), margins)
