"""Which trials a model is fitted to, once there are too many for all."""

import numpy as np

from orchestrator.learning.arrays import Array, nearest_distance

MOST_TUNED = 256
MOST_FITTED = 500


def telling_rows(features: Array, holds: Array, most: int) -> Array:
    """At most `most` rows, in order: half spread over the space, and half closest to the other outcome."""
    if len(holds) <= most:
        return np.arange(len(holds))
    chosen = np.zeros(len(holds), bool)
    for side in (holds, ~holds):
        closeness = np.argsort(nearest_distance(features[side], features[~side]), kind="stable")
        chosen[np.flatnonzero(side)[closeness[: most // 4]]] = True
    gaps = nearest_distance(features, features[chosen]) ** 2
    lengths = (features**2).sum(1)
    for _ in range(most - chosen.sum()):
        row = np.where(chosen, -np.inf, gaps).argmax()
        chosen[row] = True
        gaps = np.minimum(gaps, lengths + lengths[row] - 2 * features @ features[row])
    return np.flatnonzero(chosen)


def random_rows(count: int, most: int) -> Array:
    """At most `most` of so many rows, in order. A longer history keeps most of the same ones."""
    return np.sort(np.argsort(np.random.default_rng(0).random(count))[:most])


def tuning_count(holds: Array) -> int:
    """How many of the first trials set the hyperparameters: they are tuned anew at every eighth or so.

    Going by the count alone, and not by when the last fit happened, keeps a restart invisible.
    """
    step = 1 << max(len(holds).bit_length() - (4 if len(holds) < 128 else 3), 0)
    # While an outcome is rare, each example of it changes the picture.
    rare = [rows[-1] + 1 for side in (holds, ~holds) if len(rows := np.flatnonzero(side)[:6])]
    return int(max([len(holds) // step * step, *rare]))
