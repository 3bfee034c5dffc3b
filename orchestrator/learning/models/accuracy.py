"""Beta posteriors over the accuracy of pool members, and the weights of their vote (Burl et al., 4)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from orchestrator.learning.arrays import Array


@dataclass(frozen=True)
class Accuracies:
    """Each member's counts of right and wrong left-out predictions, on top of a uniform prior."""

    right: Array
    wrong: Array

    def __add__(self, other: "Accuracies") -> "Accuracies":
        return Accuracies(self.right + other.right, self.wrong + other.wrong)

    def modes(self) -> Array:
        """Equation 4.10."""
        modes: Array = self.right / (self.right + self.wrong)
        return modes

    def chance_of_being_best(self) -> Array:
        """What equation 4.12 is said to give. As printed, it would favour the least accurate member."""
        below = betainc(self.right[:, None] + 1, self.wrong[:, None] + 1, np.linspace(0, 1, 2001))
        middle = (below[:, 1:] + below[:, :-1]) / 2
        others = np.array([np.delete(middle, member, 0).prod(0) for member in range(len(middle))])
        chances: Array = (np.diff(below) * others).sum(1)
        return chances / float(chances.sum())
