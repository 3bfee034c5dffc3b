"""From what can be seen inside a campaign to an estimate of its map's quality, and when to stop."""

import math
from dataclasses import dataclass

# Fitted to recordings of the tuning and yardstick landscapes; see tests/benchmarks/cost/stopping.py.
FAINT_WEIGHT = 0.4
HINDSIGHT_WEIGHT = 0.5
LOSS_FACTORS = (
    0.4,
    1.75,
)  # The true loss lies between these multiples of the likely one, four times in five.
STOP_MARGIN = 1.25  # Stopping at the first good reading favours readings that are too good.


@dataclass(frozen=True)
class Assessment:
    """The map's F1 and the region's share of the space, weighted by the priors, with 80% intervals."""

    quality: float
    quality_low: float
    quality_high: float
    volume: float
    volume_low: float
    volume_high: float


@dataclass(frozen=True)
class Signs:
    """What can be seen from inside. A loss is 1 - F1."""

    trials: int
    dims: int
    loss: float  # that the models expect, faint chances aside
    wide_loss: float  # with them
    hindsight: float  # of the map of a quarter fewer results ago, as they judge it now
    volume: float
    wide_volume: float
    sampling_error: float  # of the volume
    open_share: float  # of the space, which has not itself been run


def assessed(signs: Signs) -> Assessment:
    loss = _likely_loss(signs)
    error = math.hypot(min(signs.volume * loss, signs.open_share), signs.sampling_error)
    # A poor map has more often missed part of the region than invented one.
    most = max(signs.volume + error / (1 - min(loss, 0.6)), signs.wide_volume)
    return Assessment(
        quality=1 - loss,
        quality_low=max(1 - max(LOSS_FACTORS[1] * loss, signs.wide_loss), 0.0),
        quality_high=1 - LOSS_FACTORS[0] * loss,
        volume=signs.volume,
        volume_low=max(signs.volume - error, 0.0),
        volume_high=min(most, 1.0),
    )


def is_reached(signs: Signs, quality: float) -> bool:
    return STOP_MARGIN * _likely_loss(signs) <= 1 - quality


def _likely_loss(signs: Signs) -> float:
    expected = signs.loss + FAINT_WEIGHT * min(max(signs.wide_loss - signs.loss, 0), signs.loss)
    # Models are too sure of themselves while they have few trials for each parameter.
    loss = max(expected, HINDSIGHT_WEIGHT * signs.hindsight) * (1 + signs.dims / max(signs.trials, 1))
    # In a discrete space, only the points that have not been run can hold a surprise.
    return min(loss, signs.loss + signs.open_share / max(signs.volume, 1e-300), 1.0)
