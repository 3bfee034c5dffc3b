"""Does a planet stay bound to a binary star? The restricted three-body problem, by leapfrog.

Units: the binary's separation, total mass and angular frequency are 1. Positions are complex numbers.
"""

import cmath
import json
import math
import sys
from pathlib import Path

MU = 0.3  # the lighter star's share of the mass
PERIODS = 1000
STEPS_PER_PERIOD = 100
PHASES = 4
ESCAPED = 20.0


def separations(e: float) -> list[complex]:
    """From the heavier star to the lighter at each step of one period, by Kepler's equation."""
    path = []
    for step in range(STEPS_PER_PERIOD):
        mean = anomaly = 2 * math.pi * step / STEPS_PER_PERIOD
        for _ in range(60):
            anomaly = mean + e * math.sin(anomaly)
        path.append(complex(math.cos(anomaly) - e, math.sqrt(1 - e**2) * math.sin(anomaly)))
    return path


def periods_survived(a: float, phase: float, binary: list[complex]) -> int:
    dt = 2 * math.pi / STEPS_PER_PERIOD
    stars = [(-MU * separation, (1 - MU) * separation) for separation in binary]
    position = cmath.rect(a, phase)
    # A circular orbit, with the velocity half a step behind the position.
    velocity = 1j * cmath.rect(a**-0.5, phase - 0.5 * dt * a**-1.5)
    for period in range(PERIODS):
        for heavy, light in stars:
            to_heavy, to_light = heavy - position, light - position
            velocity += dt * ((1 - MU) * to_heavy / abs(to_heavy) ** 3 + MU * to_light / abs(to_light) ** 3)
            position += dt * velocity
        if abs(position) > ESCAPED:
            return period
    return PERIODS


if __name__ == "__main__":
    a, e = map(float, sys.argv[1:])
    survived = min(periods_survived(a, 2 * math.pi * k / PHASES, separations(e)) for k in range(PHASES))
    Path("result.json").write_text(json.dumps({"stable": survived == PERIODS, "periods_survived": survived}))
