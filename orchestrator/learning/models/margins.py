"""What the values of a comparison's margin reveal before any model is fitted: ties, plateaus and jumps."""

import numpy as np

from orchestrator.learning.arrays import Array

JUMP = 0.08  # the share of the range that a gap between values must span
STRIDE = 0.25  # how far to aim beyond the best margin, in units of its lead over the median


def clear_of_zero(margins: Array, holds: Array) -> Array:
    """With `count >= 3`, a margin of zero is no close call: the boundary lies halfway to the next value."""
    tied = margins == 0
    other = margins[holds != holds[tied][0]] if tied.any() else []
    shifted: Array = margins - min(other, key=abs, default=0.0) / 2
    return shifted


def plateau(margins: Array) -> Array:
    """The trials that share the commonest value, if enough do."""
    levels, counts = np.unique(margins, return_counts=True)
    flat: Array = margins == levels[counts.argmax()]
    return flat if counts.max() >= max(2, 0.05 * len(margins)) else np.zeros_like(flat)


def far_branch(margins: Array) -> Array:
    """The trials across the widest gap from zero, which may belong to another regime of the simulator."""
    inner = np.sort(margins)[2:-2]
    gaps = np.diff(inner)
    if not len(gaps) or gaps.max() <= JUMP * np.ptp(inner):
        return np.zeros(len(margins), bool)
    below, above = inner[gaps.argmax() :][:2]
    far: Array = margins <= below if below < 0 else margins >= above
    return far


def within_sight(margins: Array) -> Array:
    """For margins that are all negative: move zero to a little above the best, if that is closer."""
    best = margins.max()
    stride = STRIDE * (best - np.median(margins))
    shifted: Array = margins - min(best + stride, 0) if stride else margins
    return shifted
