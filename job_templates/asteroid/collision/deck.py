"""The input deck, and the scales that follow from it."""

import math
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

G = 6.6743e-11
DENSITY = 2700.0


@dataclass(frozen=True)
class Deck:
    velocity_km_s: float
    angle_degrees: float
    mass_ratio: float
    target_km: float = 100.0
    particles: int = 2000
    seed: int = 0
    fragment_seconds: float = 100.0
    reaccumulate_days: float = 4.0
    checkpoint_seconds: float = 600.0

    def __post_init__(self) -> None:
        for name in ("velocity_km_s", "target_km", "fragment_seconds", "reaccumulate_days"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be a positive number")
        if not 0 <= self.angle_degrees <= 90:
            raise ValueError("angle_degrees must be from 0 (head on) to 90")
        if not self.mass_ratio >= 1:
            raise ValueError("mass_ratio is the target's mass over the impactor's, and must be at least 1")
        if self.particles < 100:
            raise ValueError("particles must be at least 100")

    @property
    def target_radius(self) -> float:
        return 500 * self.target_km

    @property
    def target_mass(self) -> float:
        return 4 / 3 * math.pi * DENSITY * self.target_radius**3

    @property
    def escape_speed(self) -> float:
        return math.sqrt(2 * G * self.target_mass / self.target_radius)


def from_command_line() -> Deck:
    if len(sys.argv) != 2:
        sys.exit("Give one argument: the input deck.")
    try:
        return Deck(**tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8-sig")))
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"{sys.argv[1]}: {error}")
