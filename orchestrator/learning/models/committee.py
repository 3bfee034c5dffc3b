"""The paper's pool: one SVM for each kernel, weighted by leave-one-out accuracy (Burl et al., 4)."""

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.learning.models.accuracy import Accuracies
from orchestrator.learning.models.subset import telling_rows
from orchestrator.learning.models.svm import Svm, SvmKernel

MOST_FITTED = 600
Vote = dict[Svm, float]


class Committee:
    """Call `fit` with ever longer histories."""

    def __init__(self, kernels: list[SvmKernel], bayesian: bool, weighted: bool) -> None:
        self.kernels, self.bayesian, self.weighted = kernels, bayesian, weighted
        self._past: dict[int, Accuracies] = {}

    def fit(self, features: Array, success: Array, implied: Array) -> Vote:
        """`implied` are successes that follow from hints. They train the members but do not test them."""
        if success.all() or not success.any():
            return {}
        rows = telling_rows(features, success, MOST_FITTED)
        machines = [Svm(kernel, features[rows], success[rows]) for kernel in self.kernels]
        weights = self._weights(machines, features, success) if len(machines) > 1 else np.ones(1)
        if len(implied := implied[-MOST_FITTED:]):
            examples = np.vstack([features[rows], implied]), np.append(success[rows], [True] * len(implied))
            machines = [Svm(kernel, *examples) for kernel in self.kernels]
        return dict(zip(machines, weights.tolist(), strict=True))

    def _weights(self, machines: list[Svm], features: Array, success: Array) -> Array:
        accuracies = _cross_validate(machines)
        # The Bayesian prior is the record so far: the same test at 8, 16, 32, ... trials.
        for count in (8 << doubling for doubling in range(7) if self.bayesian):
            if count < len(success) and 0 < success[:count].sum() < count:
                if count not in self._past:
                    earlier = [Svm(kernel, features[:count], success[:count]) for kernel in self.kernels]
                    self._past[count] = _cross_validate(earlier)
                accuracies += self._past[count]
        if self.weighted:
            return accuracies.chance_of_being_best()
        winner: Array = np.eye(len(machines))[accuracies.modes().argmax()]
        return winner


def _cross_validate(machines: list[Svm]) -> Accuracies:
    right = np.array([(svm.left_out > 0) == svm.holds for svm in machines])
    return Accuracies(right.sum(1), (~right).sum(1))
