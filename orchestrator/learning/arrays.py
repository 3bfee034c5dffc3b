"""Array types, and the small array operations that several models and strategies share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

Array = NDArray[Any]

CELLS_AT_ONCE = 1 << 17  # 1 MB. Larger temporaries go back to the system each time, which is slow.


def squared_distances(a: Array, b: Array) -> Array:
    result: Array = (-2 * a) @ b.T
    result += (a**2).sum(1)[:, None]
    result += (b**2).sum(1)
    return np.maximum(result, 0, out=result)


def blocks(rows: Array, size: int = 1024) -> list[Array]:
    """Consecutive slices. Never an empty list."""
    return [rows[start : start + size] for start in range(0, max(len(rows), 1), size)]


def by_blocks(function: Callable[[Array], Array], rows: Array, size: int = 1024) -> Array:
    """What `function` gives for all the rows, a block at a time, so that its temporaries stay small."""
    if len(rows) <= size:
        return function(rows)
    first = function(rows[:size])
    whole = np.empty((len(rows), *first.shape[1:]), first.dtype)
    whole[:size] = first
    for start in range(size, len(rows), size):
        whole[start : start + size] = function(rows[start : start + size])
    return whole


def block_size(columns: int) -> int:
    """How many rows to take at once, where each is set against this many trials."""
    return 64 * max(CELLS_AT_ONCE // 64 // max(columns, 1), 1)


def nearest_distance(points: Array, others: Array) -> Array:
    """From each point to the closest of the others, or infinity if there are none."""
    closest = by_blocks(
        lambda block: squared_distances(block, others).min(1, initial=np.inf), points, block_size(len(others))
    )
    distances: Array = np.sqrt(closest)
    return distances


def whiten(covariance: Array, blur: Array | float = 0.0) -> Array:
    """The inverse of the Cholesky factor, with `blur` added to the diagonal. It overwrites `covariance`."""
    covariance.flat[:: len(covariance) + 1] += blur
    factor, _ = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    whitener: Array = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return whitener


def in_steps(count: int) -> int:
    """Down to three significant bits: 7, 8, 10, 12, 14, 16, 20, ..."""
    shift = max(count.bit_length() - 3, 0)
    return count >> shift << shift
