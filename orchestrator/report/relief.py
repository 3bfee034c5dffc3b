"""Heights on a grid whose contours follow the map's boundary smoothly, also between the nodes."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from orchestrator.learning.arrays import Array

CERTAIN = 7.0  # Beyond this height a probability is 0 or 1 for all that floats can tell.
HIGHEST = 1e6
HALVINGS, SWEEPS = 6, 40


def height(chances: Array) -> Array:
    """Zero at 50%. Unlike a probability, it runs nearly straight across a boundary."""
    scores: Array = np.clip(special.ndtri(chances), -CERTAIN, CERTAIN)
    return scores


def relief(
    chances: Array, points: Array, chance: Callable[[Array], Array], smooth_axes: Sequence[int]
) -> Array:
    """The height of each node. `points` has a row for each, and `chance` tells the probability anywhere.

    A very sure model jumps from 0 to 1 between two nodes, which would draw a staircase. There the
    crossing is found by halving, and the nodes get heights that put the contour on it.
    """
    heights, nodes = height(chances).ravel(), np.arange(chances.size).reshape(chances.shape)
    # Where the model is certain, a height says only which side the node is on, so it may be moved.
    free = np.abs(heights) == CERTAIN
    links = np.hstack(
        [np.empty((2, 0), int)]
        + [[np.delete(nodes, end, axis).ravel() for end in (-1, 0)] for axis in smooth_axes]
    )
    one, other = links[:, (heights[links[0]] * heights[links[1]] < 0) & free[links].any(0)]
    along = np.full(len(one), 0.5)
    for step in 0.25 / 2.0 ** np.arange(HALVINGS):
        between = points[one] + along[:, None] * (points[other] - points[one])
        along += np.where((chance(between) > 0.5) == (heights[one] > 0), step, -step)

    # A contour passes at `along` when the two heights are as along to 1 - along.
    ends, ratio = np.r_[one, other], special.logit(along)
    moved = np.unique(ends[free[ends]])
    logs = np.log(np.abs(heights) + 1e-12)
    logs[moved] = np.log(10 * CERTAIN)
    for _ in range(SWEEPS):
        wanted = np.bincount(ends, np.r_[logs[other] + ratio, logs[one] - ratio])
        logs[moved] = (logs[moved] + wanted[moved] / np.bincount(ends)[moved]) / 2
    heights[moved] = np.sign(heights[moved]) * np.minimum(np.exp(logs[moved]), HIGHEST / 2)
    return heights.reshape(chances.shape)
