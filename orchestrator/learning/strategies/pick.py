"""What a strategy hands back."""

from typing import NamedTuple

from orchestrator.learning.arrays import Array


class Pick(NamedTuple):
    point: Array
    reason: str
    variant: str | None = None
