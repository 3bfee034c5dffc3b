"""Follow massless planets around a binary star, and write to result.json whether they all stay.

The set-up is Holman and Wiegert's (1999): coplanar, prograde and initially circular orbits.
Lengths are in binary separations, and G and the total mass are 1.
"""

import argparse
import json
import math
from pathlib import Path

import rebound

BINARY_PERIOD = 2 * math.pi
STEPS_PER_PERIOD = 40
PHASES = 4
ESCAPE_DISTANCE = 20.0


def survival_periods(a: float, e: float, mu: float, periods: float) -> float:
    """Binary periods until the first planet escapes, or `periods` if none does."""
    system = rebound.Simulation()
    system.integrator = "whfast"
    system.dt = BINARY_PERIOD / STEPS_PER_PERIOD
    system.add(m=1 - mu)
    system.add(m=mu, a=1, e=e)
    system.N_active = 2
    for phase in range(PHASES):
        system.add(a=a, f=2 * math.pi * phase / PHASES)
    system.move_to_com()
    system.exit_max_distance = max(ESCAPE_DISTANCE, 4 * a)
    try:
        system.integrate(periods * BINARY_PERIOD, exact_finish_time=0)
    except rebound.Escape:
        return min(float(system.t) / BINARY_PERIOD, periods)
    return periods


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--a", type=float, required=True, help="radius of the planets' orbit")
    parser.add_argument("--e", type=float, required=True, help="eccentricity of the binary")
    parser.add_argument("--mu", type=float, required=True, help="the lighter star's share of the mass")
    parser.add_argument("--periods", type=float, required=True, help="binary periods to survive")
    given = parser.parse_args()
    if not (given.a > 0 and 0 <= given.e < 1 and 0 < given.mu < 1 and given.periods > 0):
        parser.error("need a > 0, 0 <= e < 1, 0 < mu < 1 and periods > 0")
    survived = survival_periods(given.a, given.e, given.mu, given.periods)
    result = {"stable": survived >= given.periods, "survival_periods": survived}
    Path("result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
