"""Pairs of overlapping SPH particles, in O(n log n) time however far the ejecta have flown."""

import numpy as np

from .jit import compiled
from .particles import Array, Indices


def overlapping_pairs(position: Array, smoothing: Array) -> Indices:
    """Each pair closer than the sum of its smoothing lengths, once, as a row of two indices."""
    cells = ((position - position.min(axis=0)) / (2 * smoothing.max())).astype(np.int64) + 1
    _, ny, nz = cells.max(axis=0) + 2  # an empty rim keeps one row of cells from wrapping into the next
    keys = (cells[:, 0] * ny + cells[:, 1]) * nz + cells[:, 2]
    order = np.argsort(keys, kind="stable")
    # In this order three cells in a row are one run of particles. The rows behind find us themselves.
    rows_ahead = np.array([0, 1, ny - 1, ny, ny + 1]) * nz
    sorted_columns = np.vstack([position[order].T, smoothing[order]])
    room = 40 * len(order)
    while True:
        pairs = np.empty((room + len(order), 2), np.int64)
        count = _sweep(keys[order], order, np.ascontiguousarray(sorted_columns), rows_ahead, pairs, room)
        if count <= room:
            return pairs[:count]
        room *= 2


@compiled
def _sweep(
    keys: Indices, order: Indices, columns: Array, rows_ahead: Indices, pairs: Indices, room: int
) -> int:
    x, y, z, h = columns[0], columns[1], columns[2], columns[3]
    n, count = len(keys), 0
    for row in rows_ahead:
        first = last = 0
        for i in range(n):
            while first < n and keys[first] < keys[i] + row - 1:
                first += 1
            while last < n and keys[last] <= keys[i] + row + 1:
                last += 1
            xi, yi, zi, hi, me = x[i], y[i], z[i], h[i], order[i]
            for j in range(max(first, i + 1), last):
                # Writing first and counting after spares a branch that cannot be predicted.
                pairs[count, 0], pairs[count, 1] = me, order[j]
                count += (xi - x[j]) ** 2 + (yi - y[j]) ** 2 + (zi - z[j]) ** 2 < (hi + h[j]) ** 2
            if count > room:
                return count
    return count
