"""Array types, and the small array operations that several models and strategies share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def squared_distances(a: Array, b: Array) -> Array:
    result: Array = (-2 * a) @ b.T
    result += (a**2).sum(1)[:, None]
    result += (b**2).sum(1)
    return np.maximum(result, 0, out=result)


def blocks(rows: Array, size: int = 1024) -> list[Array]:
    """Consecutive slices, so that a table of rows against trials stays small. Never an empty list."""
    return [rows[start : start + size] for start in range(0, max(len(rows), 1), size)]


def nearest_distance(points: Array, others: Array) -> Array:
    """From each point to the closest of the others, or infinity if there are none."""
    closest = [squared_distances(block, others).min(1, initial=np.inf) for block in blocks(points, 256)]
    distances: Array = np.sqrt(np.concatenate(closest))
    return distances


def in_steps(count: int) -> int:
    """Down to three significant bits: 7, 8, 10, 12, 14, 16, 20, ..."""
    shift = max(count.bit_length() - 3, 0)
    return count >> shift << shift
