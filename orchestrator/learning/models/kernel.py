"""The covariance of every Gaussian process here: polynomial trends, a local part and noise.

Simulators often respond almost linearly, quadratically or additively, and a trend learns that from
far fewer trials than a local kernel. Each part has its own amplitude, so the data decide.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orchestrator.learning.arrays import Array, block_size, by_blocks, squared_distances
from orchestrator.learning.cube import Layout


class Amplitudes(NamedTuple):
    """Natural logarithms of variances."""

    constant: float
    linear: float
    square: float
    wiggle: float  # cubic and quartic terms, one parameter at a time
    pairs: float  # products of two parameters
    local: float
    noise: float


@dataclass(frozen=True)
class Family:
    """A prior over kernels. Length scales and amplitudes are log-normal."""

    name: str
    amplitudes: Amplitudes
    spreads: Amplitudes
    smooth: bool = True  # RBF, or else Matérn 5/2
    length: float = 0.45  # typical length scale, over the root of the number of parameters
    length_spread: float = 0.6  # of all length scales together
    relevance_spread: float = 0.7  # of each about the others
    oblique: bool = False  # whether it learns directions that follow no parameter


class Basis:
    """The features of some points, with their Legendre polynomials scaled to unit variance."""

    def __init__(self, features: Array, layout: Layout) -> None:
        self.features = features
        t = 2 * features
        self.linear = 3**0.5 * t
        self.square = 5**0.5 / 2 * (3 * t**2 - 1) * layout.ordered
        self.cubic = 0.9 * 7**0.5 / 2 * (5 * t**2 - 3) * t * layout.ordered
        self.quartic = 0.45 * 3 / 8 * ((35 * t**2 - 30) * t**2 + 3) * layout.ordered
        self.terms = np.hstack([self.linear, self.square, self.cubic, self.quartic])


_COUNT = len(Amplitudes._fields)
LEAST_NOISE = 1e-9  # as a share of the signal, to keep the covariance positive definite
OBLIQUE_SPREAD = 2.0


class Kernel:
    """`theta` holds the log amplitudes, a log inverse length for each parameter, and oblique directions."""

    def __init__(self, family: Family, layout: Layout, theta: Array | None = None) -> None:
        self.family, self.layout = family, layout
        self._typical = -np.log(family.length * np.sqrt(layout.dims))
        if theta is None:
            theta = np.concatenate([family.amplitudes, np.full(layout.dims, self._typical)])
        self.theta = theta
        self._log_scales = theta[_COUNT : _COUNT + layout.dims]
        self._variances = np.exp(theta[:_COUNT])
        self._constant, linear, square, wiggle, self._pairs, self._local, noise = self._variances
        self.noise = noise + LEAST_NOISE * self._variances.sum()
        scales = np.exp(self._log_scales)
        self._shares = scales**2 / (scales**2).sum()
        self._relevance = self._shares[layout.owner]
        self._term_variances = np.outer([linear, square, wiggle, wiggle], self._relevance).ravel()
        self.scales = scales[layout.owner]
        self._oblique = theta[_COUNT + layout.dims :].reshape(len(layout.owner), -1)

    def __call__(self, a: Basis, b: Basis) -> Array:
        return self._parts(a, b, slope=False)[0]

    def diagonal(self, a: Basis) -> Array:
        products = a.linear**2 @ self._relevance
        trend: Array = a.terms**2 @ self._term_variances + self._pairs * products**2
        return trend + float(self._constant + self._local)

    def noisy(self, a: Basis) -> Array:
        """The first of what `among` returns, in a fraction of the memory."""
        size = block_size(len(a.features))
        covariance = by_blocks(lambda block: self(Basis(block, self.layout), a), a.features, size)
        covariance.flat[:: len(covariance) + 1] += self.noise
        return covariance

    def among(self, a: Basis) -> tuple[Array, ...]:
        """The covariance of noisy values, followed by the parts that `gradient` needs."""
        parts = self._parts(a, a, slope=True)
        parts[0].flat[:: len(a.features) + 1] += self.noise
        return parts

    def gradient(self, a: Basis, parts: tuple[Array, ...], sensitivity: Array) -> Array:
        """The derivative in theta of something whose derivative in the covariance is `sensitivity`."""
        _, products, local, slope = parts
        by_term = ((sensitivity @ a.terms) * a.terms).sum(0) * self._term_variances
        by_term = by_term.reshape(4, -1)
        paired = sensitivity * products
        by_pair = 2 * self._pairs * self._relevance * ((paired @ a.linear) * a.linear).sum(0)
        linear, square, cubic, quartic = by_term.sum(1)
        amplitudes = [self._constant * sensitivity.sum(), linear, square, cubic + quartic]
        amplitudes += [
            by_pair.sum() / 2,
            np.vdot(sensitivity, local),
            self._variances[-1] * sensitivity.trace(),
        ]

        by_share = np.bincount(self.layout.owner, by_term.sum(0) + by_pair)
        pull = sensitivity * slope
        scatter = 4 * a.features.T @ (pull.sum(1)[:, None] * a.features - pull @ a.features)
        by_scale = np.bincount(self.layout.owner, scatter.diagonal() * self.scales**2)
        by_scale += 2 * (by_share - self._shares * by_share.sum())
        return np.concatenate([amplitudes, by_scale, (scatter @ self._oblique).ravel()])

    def log_prior(self) -> tuple[float, Array]:
        """Up to a constant, with its gradient. Heavy tails let a parameter turn out not to matter."""
        family = self.family
        amplitudes = (self.theta[:_COUNT] - family.amplitudes) / family.spreads
        centre = self._log_scales.mean()
        overall = (centre - self._typical) / family.length_spread
        apart = (self._log_scales - centre) / family.relevance_spread
        oblique = self._oblique.ravel() / OBLIQUE_SPREAD
        value = -(amplitudes @ amplitudes + overall**2 + oblique @ oblique) / 2
        value -= 2.5 * np.log1p(apart**2 / 4).sum()
        pull = -5 * apart / (4 + apart**2) / family.relevance_spread
        pull -= pull.mean() + overall / family.length_spread / len(pull)
        return value, np.concatenate([-amplitudes / family.spreads, pull, -oblique / OBLIQUE_SPREAD])

    def stretch(self, features: Array) -> Array:
        """Coordinates in which the local part's length scale is 1 in every direction."""
        return np.hstack([features * self.scales, features @ self._oblique])

    def _parts(self, a: Basis, b: Basis, slope: bool) -> tuple[Array, ...]:
        """The covariance, then its products of pairs, its local part, and that part's slope in the distance."""
        local, derivative = self._local_part(a, b, slope)
        products = (a.linear * self._relevance) @ b.linear.T
        total = (a.terms * self._term_variances) @ b.terms.T
        total += self._pairs * products**2
        total += local
        total += self._constant
        return total, products, local, derivative

    def _local_part(self, a: Basis, b: Basis, slope: bool) -> tuple[Array, Array]:
        """In place where it can be, since fresh memory costs more here than the arithmetic does."""
        distance = squared_distances(self.stretch(a.features), self.stretch(b.features))
        if self.family.smooth:
            distance *= -0.5
            local = np.exp(distance, out=distance)
            local *= self._local
            return local, -0.5 * local if slope else local
        root = np.sqrt(5 * distance)
        decay = self._local * np.exp(-root)
        root += 1
        local = distance
        local *= 5 / 3
        local += root
        local *= decay
        return local, -5 / 6 * root * decay if slope else local
