"""The look-ahead of `auto`, for processes that learn from only some of the variants."""

from dataclasses import replace

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.learning.models.members import Influence
from orchestrator.learning.strategies.auto import Target
from orchestrator.learning.strategies.lookahead import Lookahead
from orchestrator.learning.variants.runs import Runs


class Lesson:
    """What each run would teach one process. Runs of variants that it does not learn from teach it nothing."""

    def __init__(self, history: Runs, runs: Array, target: Target) -> None:
        influence, pending = target.influence, history.pending()
        self._teaches = np.isin(history.variant_of(runs), influence.teachers)
        pending = pending[np.isin(history.variant_of(pending), influence.teachers)]
        joint = len(influence.process.kernel.layout.owner) == len(history.cube.layout.owner)
        candidates, running = (
            history.cube.features(each) if joint else history.plain.features(each[:, :-1])
            for each in (runs[self._teaches], pending)
        )
        self._lookahead = _PartLookahead(influence, candidates, running, target)

    def gains(self) -> Array:
        gains = np.zeros(len(self._teaches))
        gains[self._teaches] = self._lookahead.gains()
        return gains

    def expect_result(self, row: int) -> None:
        if self._teaches[row]:
            self._lookahead.expect_result(int(self._teaches[:row].sum()))


class _PartLookahead(Lookahead):
    """For a process that may account for only a part of the doubt about a comparison."""

    def __init__(self, influence: Influence, candidates: Array, pending: Array, target: Target) -> None:
        super().__init__(influence.process, candidates, pending, target.stakes)
        if isinstance(influence.part, np.ndarray):
            mean = self.marginals.mean.copy()
            mean[: len(target.rows)] = influence.z[target.rows] * np.sqrt(self._total)
            self.marginals = replace(self.marginals, mean=mean)
            self._total = self._total / np.maximum(influence.part[target.rows], 1e-4)
