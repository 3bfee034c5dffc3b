"""Support vector machines, and how well each predicts trials that it has not seen (Burl et al., 4.1)."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from orchestrator.learning.arrays import Array, block_size, by_blocks, squared_distances, whiten

SOFTNESS = 1e-3  # 1/C of a squared hinge loss, which is a hard margin with this added to the diagonal
MOST_REFITS = 48


@dataclass(frozen=True)
class SvmKernel:
    """`rbf γ` or `poly degree`, normalised so that every point has unit length."""

    kind: str
    number: float

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"(rbf) (\d{1,4}(?:\.\d+)?)|(poly) (\d\d?)", text)
        if not found or not float(found[2] or found[4]):
            raise ValueError(f"{text!r} is not a kernel. Write one such as 'rbf 10' or 'poly 3'.")
        return cls(found[1] or found[3], float(found[2] or found[4]))

    def __str__(self) -> str:
        return f"svm {self.kind} {self.number:g}"

    def __call__(self, a: Array, b: Array) -> Array:
        return by_blocks(lambda block: self._between(block, b), a, block_size(len(b)))

    def _between(self, a: Array, b: Array) -> Array:
        if self.kind == "rbf":
            return np.exp(-self.number * squared_distances(a, b))
        lengths = np.sqrt(np.outer(1 + (a**2).sum(1), 1 + (b**2).sum(1)))
        powers: Array = ((1 + a @ b.T) / lengths) ** int(self.number)
        return powers


class Svm:
    """Needs both outcomes among its examples."""

    def __init__(self, kernel: SvmKernel, features: Array, holds: Array) -> None:
        self.kernel, self.features, self.holds = kernel, features, holds
        gram = self._make_gram()
        self._support, self._coefficients, self._offset = _train(gram, holds)
        self.left_out_estimate = self._estimate_left_out(gram)

    def _make_gram(self) -> Array:
        gram = self.kernel(self.features, self.features)
        gram.flat[:: len(gram) + 1] += SOFTNESS
        return gram

    @cached_property
    def _gram(self) -> Array:
        """Kept only by a machine that is trained again, since it is large."""
        return self._make_gram()

    def decision(self, features: Array) -> Array:
        values: Array = self.kernel(features, self.features[self._support]) @ self._coefficients
        return values + self._offset

    def probability(self, features: Array) -> Array:
        chances: Array = expit(self.slope * self.decision(features))
        return chances

    def margin_with(self, point: Array, holds: bool) -> float:
        """The margin of the machine that has one more example."""
        row = self.kernel(point[None], self.features)
        gram = np.block([[self._gram, row.T], [row, 1 + SOFTNESS]])
        _, coefficients, _ = _train(gram, np.append(self.holds, holds))
        return float(np.abs(coefficients).sum() ** -0.5)

    @cached_property
    def left_out(self) -> Array:
        """Each example's decision value from a machine trained without it.

        Only support vectors need a refit. When there are very many, the estimate stands in.
        """
        values = self.left_out_estimate.copy()
        for row in self._support if len(self._support) <= MOST_REFITS else ():
            rest = np.delete(np.arange(len(self.holds)), row)
            if (self.holds[rest] != self.holds[row]).all():
                values[row] = -1.0 if self.holds[row] else 1.0
            else:
                support, coefficients, offset = _train(self._gram[np.ix_(rest, rest)], self.holds[rest])
                values[row] = self._gram[row, rest[support]] @ coefficients + offset
        return values

    def _estimate_left_out(self, gram: Array) -> Array:
        """Without refits: exact as long as leaving one example out keeps the other support vectors."""
        values: Array = gram[:, self._support] @ self._coefficients + self._offset
        whitener = whiten(gram[np.ix_(self._support, self._support)])
        # The diagonal of the inverse, less what the free offset takes from it.
        ones = whitener.sum(1)
        precision = np.einsum("ij,ij->j", whitener, whitener) - (ones @ whitener) ** 2 / (ones @ ones)
        values[self._support] -= self._coefficients / np.maximum(precision, 0.1)
        return values

    @cached_property
    def slope(self) -> float:
        """Platt's scaling, fitted to left-out values. It has no offset, so the boundary stays put."""
        slopes = np.geomspace(0.3, 30, 40)
        scores = np.outer(slopes, np.where(self.holds, 1, -1) * self.left_out_estimate)
        doubt = 1 / (len(self.holds) + 2)
        return float(slopes[((1 - doubt) * log_expit(scores) + doubt * log_expit(-scores)).sum(1).argmax()])


def _train(gram: Array, holds: Array) -> tuple[Array, Array, float]:
    # Not at the top: scikit-learn takes half a second and 55 MB, and is idle until both outcomes are seen.
    from sklearn import config_context
    from sklearn.svm import SVC

    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(kernel="precomputed", C=1e9, random_state=0).fit(gram, holds)
    return machine.support_, machine.dual_coef_[0], float(machine.intercept_[0])
