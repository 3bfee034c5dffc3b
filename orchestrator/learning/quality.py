"""From what can be seen inside a campaign to an estimate of its map's quality, and when to stop."""

from dataclasses import dataclass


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
    rarer: int  # trials with the rarer outcome
    loss: float  # that the models expect, faint chances aside
    wide_loss: float  # with them
    hindsight: float  # of the map of a quarter fewer results ago, as they judge it now
    volume: float
    wide_volume: float
    sampling_error: float  # of the volume
    open_share: float  # of the space, which has not itself been run


def assessed(signs: Signs) -> Assessment:
    loss = max(signs.loss, signs.hindsight / 2)
    error = signs.volume * loss + 1.3 * signs.sampling_error
    return Assessment(
        1 - loss,
        max(1 - 2 * loss, 0),
        1 - loss / 2,
        signs.volume,
        max(signs.volume - error, 0),
        min(signs.volume + error, 1),
    )


def is_reached(signs: Signs, quality: float) -> bool:
    return 1 - max(signs.loss, signs.hindsight / 2) >= quality
