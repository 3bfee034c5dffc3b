"""One Gaussian process for numbers, for labels, and for a mixture of the two.

A comparison holds where a latent value, with its noise, is above zero. A trial gives either that value
or only a bound on it; a label is the bound zero. Expectation propagation (EP) replaces each bound by
a Gaussian pseudo-observation, after which everything is ordinary regression.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas
from scipy.special import log_ndtr

from orchestrator.learning.arrays import Array, block_size, by_blocks, whiten
from orchestrator.learning.models.kernel import Basis, Kernel
from orchestrator.learning.models.warp import Warp

DAMPING = 0.7
TUNING_STEPS = 30
LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True)
class Evidence:
    """`sides` is 0 where a value is exact, and +1 or -1 where the truth is above or below it."""

    features: Array
    values: Array
    sides: Array

    @classmethod
    def of_labels(cls, features: Array, holds: Array) -> "Evidence":
        return cls(features, np.zeros(len(holds)), np.where(holds, 1.0, -1.0))

    @property
    def key(self) -> bytes:
        return self.features.tobytes() + self.values.tobytes() + self.sides.tobytes()


@dataclass(frozen=True)
class Settings:
    """What tuning finds. Labels have no warp."""

    kernel: Kernel
    warp: Warp | None = None


class Inference:
    """The state of EP, which carries over from one set of hyperparameters to the next.

    Only if it is `tunable` does it keep the matrices that `gradient` needs.
    """

    def __init__(self, evidence: Evidence, settings: Settings, tunable: bool = True) -> None:
        self._tunable = tunable
        self._workspace = np.empty((len(evidence.values),) * 2)
        self.evidence = evidence
        self.basis = Basis(evidence.features, settings.kernel.layout)
        self.bounded = np.flatnonzero(evidence.sides)
        self.exact = np.flatnonzero(evidence.sides == 0)
        self._sides = evidence.sides[self.bounded]
        self.use(settings)
        # Each bound's pseudo-observation, as its offset from the bound and its variance.
        self._offsets, self._variances = self._sides.copy(), np.ones(len(self.bounded))

    def use(self, settings: Settings) -> None:
        kernel = settings.kernel
        self.parts = kernel.among(self.basis) if self._tunable else (kernel.noisy(self.basis),)
        self.values, self.threshold, self.log_slope = self.standardise(settings.warp)

    def standardise(self, warp: Warp | None) -> tuple[Array, float, float]:
        """Warped values of unit spread, where zero then lies, and the log Jacobian of it all."""
        if warp is None:
            return self.evidence.values, 0.0, 0.0
        values, log_slopes = warp(self.evidence.values)
        centre, spread = values.mean(), values.std() or 1.0
        log_slope = (log_slopes[self.exact] - np.log(spread)).sum()
        return (values - centre) / spread, -centre / spread, log_slope

    def solve(self) -> None:
        """Condition on the pseudo-observations, and predict each trial from all the others."""
        self.targets, self.blur = self.values.copy(), np.zeros(len(self.values))
        self.targets[self.bounded] += self._offsets
        self.blur[self.bounded] = self._variances
        self._workspace[:] = self.parts[0]
        self.whitener = whiten(self._workspace, self.blur)
        self.whitened = self.whitener @ self.targets
        self.weights = self.whitened @ self.whitener
        precision = np.einsum("ij,ij->j", self.whitener, self.whitener)
        self.left_out_mean = self.targets - self.weights / precision
        self.left_out_variance = np.maximum(1 / precision - self.blur, 1e-12)

    def propagate(self) -> float:
        """Update all pseudo-observations at once. Returns the largest move, in standard deviations."""
        z, deviation = self._bound_scores()
        z = np.clip(z, -30, 5)
        hazard = np.exp(-0.5 * z**2 - LOG_ROOT_TWO_PI - log_ndtr(z))
        variances = deviation**2 * (1 / (hazard * (z + hazard)) - 1)
        offsets = self.left_out_mean[self.bounded] - self.values[self.bounded]
        offsets += self._sides * deviation / (z + hazard)
        precision = DAMPING / variances + (1 - DAMPING) / self._variances
        pull = DAMPING * offsets / variances + (1 - DAMPING) * self._offsets / self._variances
        moved = np.abs(precision - 1 / self._variances) / (precision + 1 / deviation**2)
        self._offsets, self._variances = pull / precision, 1 / precision
        return float(moved.max(initial=0))

    def converge(self, tolerance: float = 0.05, most: int = 30) -> None:
        self.solve()
        for _ in range(most if len(self.bounded) else 0):
            moved = self.propagate()
            self.solve()
            if moved < tolerance:
                break

    def log_likelihood(self) -> float:
        gaussian = np.log(self.whitener.diagonal()).sum() - self.whitened @ self.whitened / 2
        z, deviation = self._bound_scores()
        total = deviation**2 + self._variances
        misfit = (self.targets - self.left_out_mean)[self.bounded] ** 2 / total
        bounds = (log_ndtr(z) + (misfit + np.log(total)) / 2).sum()
        return float(gaussian + bounds + self.log_slope - LOG_ROOT_TWO_PI * len(self.exact))

    def gradient(self, settings: Settings) -> Array:
        """Of the log posterior: in the kernel's theta, and last in the warp's softness."""
        sensitivity = (np.outer(self.weights, self.weights) - self.whitener.T @ self.whitener) / 2
        kernel = (
            settings.kernel.gradient(self.basis, self.parts, sensitivity) + settings.kernel.log_prior()[1]
        )
        if settings.warp is None:
            return np.append(kernel, 0.0)
        step = -1e-4 if settings.warp.softness > 0 else 1e-4
        values, _, log_slope = self.standardise(settings.warp.softened(step))
        return np.append(kernel, (log_slope - self.log_slope - self.weights @ (values - self.values)) / step)

    def _bound_scores(self) -> tuple[Array, Array]:
        deviation = np.sqrt(self.left_out_variance[self.bounded])
        return self._sides * (self.left_out_mean - self.values)[self.bounded] / deviation, deviation


def tune(evidence: Evidence, settings: Settings, steps: int = TUNING_STEPS) -> tuple[Settings, float]:
    """Climb to the most probable hyperparameters, and return them with their log posterior.

    Rprop uses only the signs of the gradient, so EP need not converge between its steps.
    """
    state = Inference(evidence, settings)
    state.converge(most=4)
    strides: Array = np.full(len(settings.kernel.theta) + 1, 0.25)
    last: Array = np.zeros_like(strides)
    for _ in range(steps):
        signs = np.sign(state.gradient(settings))
        agreement = signs * last
        strides = np.minimum(strides * np.where(agreement > 0, 1.25, np.where(agreement < 0, 0.5, 1)), 1.0)
        last = signs * (agreement >= 0)
        move, kernel = strides * last, settings.kernel
        kernel = Kernel(kernel.family, kernel.layout, np.clip(kernel.theta + move[:-1], -22, 12))
        settings = Settings(kernel, settings.warp and settings.warp.softened(move[-1]))
        state.use(settings)
        state.converge(most=1)
    state.converge()
    return settings, state.log_likelihood() + settings.kernel.log_prior()[0]


class Process:
    """The posterior, for fixed hyperparameters."""

    def __init__(self, evidence: Evidence, settings: Settings) -> None:
        self.kernel, self.graded = settings.kernel, settings.warp is not None
        state = Inference(evidence, settings, tunable=False)
        state.converge()
        self._basis, self._blur, self._whitened = state.basis, state.blur, state.whitened
        self._threshold = state.threshold
        self.log_posterior = state.log_likelihood() + self.kernel.log_prior()[0]
        self.left_out_mean: Array = state.left_out_mean
        self._left_out = evidence, settings.warp, state.values, state.left_out_variance
        # How far above zero each trial was expected to be, in standard deviations, judging by the others.
        self.left_out_z: Array = (state.left_out_mean - state.threshold) / np.sqrt(state.left_out_variance)

    @cached_property
    def _whitener(self) -> Array:
        """Made again on demand: it is large, and most processes lose to others and are never asked."""
        return whiten(self.kernel.noisy(self._basis), self._blur)

    def left_out_densities(self) -> Array:
        """The log density of each value, in its own units, judging by the others. NaN for a bound."""
        evidence, warp, values, variance = self._left_out
        logs = -((values - self.left_out_mean) ** 2 / variance + np.log(variance)) / 2 - LOG_ROOT_TWO_PI
        if warp is not None:
            warped, log_slopes = warp(evidence.values)
            logs += log_slopes - np.log(warped.std() or 1.0)
        return np.where(evidence.sides == 0, logs, np.nan)

    def z(self, features: Array) -> Array:
        """That of `at`, for any number of points."""
        return by_blocks(lambda block: self.at(block).z, features, block_size(len(self._blur)))

    def at(self, features: Array) -> "Marginals":
        basis = Basis(features, self.kernel.layout)
        shared = self.kernel(basis, self._basis).T
        explained = blas.dtrmm(1.0, self._whitener, shared, lower=True, overwrite_b=True)
        variance = self.kernel.diagonal(basis) - np.einsum("ij,ij->j", explained, explained)
        mean = self._whitened @ explained - self._threshold
        return Marginals(self.kernel, basis, explained, mean, np.maximum(variance, 0))

    def slopes(self, features: Array) -> Array:
        """The gradient of the mean at each point, times a small step."""
        moved = [self.at(features + step).mean for step in 0.01 * np.eye(features.shape[1])]
        slopes: Array = np.transpose(moved - self.at(features).mean)
        return slopes


@dataclass(frozen=True)
class Marginals:
    """A process at some points. `variance` leaves out the noise."""

    kernel: Kernel
    basis: Basis
    explained: Array
    mean: Array
    variance: Array

    @cached_property
    def z(self) -> Array:
        scores: Array = self.mean / np.sqrt(self.variance + self.kernel.noise)
        return scores

    def covariance(self, other: "Marginals") -> Array:
        covariance: Array = self.kernel(self.basis, other.basis) - self.explained.T @ other.explained
        return covariance
