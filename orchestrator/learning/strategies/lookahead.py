"""What a trial is expected to teach a Gaussian process, before its result is known."""

import numpy as np
from scipy.linalg import blas, cholesky, solve_triangular
from scipy.special import log_ndtr

from orchestrator.learning.arrays import Array
from orchestrator.learning.models.process import LOG_ROOT_TWO_PI, Marginals, Process

MOST_PENDING = 512
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(4)


class Conditioned:
    """A process at some candidates, with the variance that is left once trials in flight have ended."""

    def __init__(self, process: Process, candidates: Array, pending: Array) -> None:
        self.process, self.noise = process, process.kernel.noise
        self.marginals = process.at(candidates)
        self.covariance = self.marginals.covariance(self.marginals)
        if len(pending):
            running = process.at(pending[-MOST_PENDING:])
            blur = (running.variance + self.noise) / self._yield(running) - running.variance
            factor = cholesky(running.covariance(running) + np.diag(blur), lower=True, check_finite=False)
            taught = solve_triangular(
                factor, running.covariance(self.marginals), lower=True, check_finite=False
            )
            self.covariance -= taught.T @ taught
        self._yields = self._yield(self.marginals)

    @property
    def variance(self) -> Array:
        variance: Array = np.maximum(self.covariance.diagonal(), 0)
        return variance

    @property
    def precision(self) -> Array:
        """Of each candidate's result, seen as a measurement of the latent value."""
        precision: Array = self._yields / (self.variance + self.noise)
        return precision

    def expect_result(self, row: int) -> None:
        shared = self.covariance[row] * np.sqrt(self.precision[row])
        self.covariance = blas.dger(-1.0, shared, shared, a=self.covariance.T, overwrite_a=True).T

    def _yield(self, marginals: Marginals) -> Array:
        """The share of a point's variance that its result removes: all, or at most 2/π for a label."""
        if self.process.graded:
            return np.ones(len(marginals.mean))
        z = np.clip(marginals.z, -6, 6)
        share: Array = np.exp(-(z**2) - 2 * LOG_ROOT_TWO_PI - log_ndtr(z) - log_ndtr(-z))
        return share


class Lookahead(Conditioned):
    """The expected fall in p(1 - p), summed over reference points, from a trial at each candidate.

    The first len(`stakes`) candidates are the reference points, and `stakes` says how much each counts.
    """

    def __init__(self, process: Process, candidates: Array, pending: Array, stakes: Array) -> None:
        super().__init__(process, candidates, pending)
        self.stakes, self._count = stakes, len(stakes)
        self._initial = self.marginals.variance[: self._count]
        self._total = self._initial + self.noise

    def gains(self) -> Array:
        # A reference point's gain is convex in the share of its variance that is removed. A parabola
        # through the true gain at two shares makes the sum over all pairs two matrix products.
        left = self.variance[: self._count]
        done, rest = (self._initial - left) / self._total, left / self._total + 1e-12
        if not self.process.graded:
            rest *= 2 / np.pi
        some, most = (self._fall(done, share * rest) / (share * rest) for share in (0.2, 0.8))
        curvature = np.maximum(most - some, 0) / (0.6 * rest)
        slope = np.maximum(some - 0.2 * rest * curvature, 0)
        squares, precision = self.covariance[: self._count] ** 2, self.precision
        first = (self.stakes * slope / self._total) @ squares
        squares *= squares
        second = (self.stakes * curvature / self._total**2) @ squares
        gains: Array = first * precision + second * precision**2
        return gains

    def _fall(self, done: Array, more: Array) -> Array:
        """The variance of Φ(z) that is due to explaining the share `more` after the share `done`."""
        shares = np.clip(done + np.outer((_NODES + 1) / 2, more), 0, 1 - 1e-6)
        density = np.exp(-(self.marginals.z[: self._count] ** 2) / (1 + shares)) / np.sqrt(1 - shares**2)
        fall: Array = _NODE_WEIGHTS @ density * more / (4 * np.pi)
        return fall
