"""Find the largest remnant of an impact and the satellites that orbit it, and write result.json.

A satellite is bound to the remnant, clears its surface, and stays inside its Hill sphere in the main belt.
Pairs of fragments that escape together are not counted.
"""

import argparse
import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

G = 6.6743e-11
SUN_MASS = 1.989e30
SUN_DISTANCE = 2.5 * 1.496e11
BASALT_DENSITY = 2700.0
MASS = 6  # its column

Table = NDArray[np.float64]


def radius(bodies: Table) -> Table:
    return np.cbrt(3 * bodies[:, MASS] / (4 * math.pi * BASALT_DENSITY))


def apsides(bodies: Table) -> tuple[Table, Table]:
    """Pericentre and apocentre of every other body about the first. An unbound one's apocentre is infinite."""
    offset, motion = bodies[1:, :3] - bodies[0, :3], bodies[1:, 3:MASS] - bodies[0, 3:MASS]
    pull = G * (bodies[0, MASS] + bodies[1:, MASS])
    binding = pull / np.linalg.norm(offset, axis=1) - (motion**2).sum(axis=1) / 2
    semi_latus_rectum = (np.cross(offset, motion) ** 2).sum(axis=1) / pull
    eccentricity = np.sqrt(np.maximum(0, 1 - 2 * binding * semi_latus_rectum / pull))
    pericentre = semi_latus_rectum / (1 + eccentricity)
    major_axis = np.divide(pull, binding, out=np.full_like(pull, math.inf), where=binding > 0)
    return pericentre, major_axis - pericentre


def survey(bodies: Table, target_km: float) -> dict[str, float]:
    """`bodies` has the columns x, y, z, vx, vy, vz and mass, in SI units."""
    bodies = bodies[np.argsort(-bodies[:, MASS])]
    while True:
        size = radius(bodies)
        contact = size[0] + size[1:]
        pericentre, apocentre = apsides(bodies)
        # Where fragments bounce, the remnant is a pile: what lies on the largest body belongs to it.
        pile = np.append(True, (pericentre <= contact) & (apocentre < 2 * contact))
        if pile.sum() == 1:
            break
        centre = np.average(bodies[pile, :MASS], axis=0, weights=bodies[pile, MASS])
        bodies = np.vstack([np.append(centre, bodies[pile, MASS].sum()), bodies[~pile]])

    hill_radius = SUN_DISTANCE * np.cbrt(bodies[0, MASS] / (3 * SUN_MASS))
    satellites = size[1:][(pericentre > contact) & (apocentre < hill_radius)]
    return {
        "remnant": float(size[0] / (500 * target_km)) ** 3,
        "satellites": len(satellites),
        "satellite_km": float(satellites.max(initial=0)) / 500,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bodies", type=Path, help="a text table of x y z vx vy vz mass, in SI units")
    parser.add_argument("--target-km", type=float, required=True, help="the target's diameter")
    given = parser.parse_args()
    bodies = np.loadtxt(given.bodies, ndmin=2)
    if not len(bodies) or bodies.shape[1] != 7 or not np.isfinite(bodies).all():
        parser.error(f"{given.bodies} must have seven finite numbers on each line, and at least one line")
    Path("result.json").write_text(json.dumps(survey(bodies, given.target_km)))


if __name__ == "__main__":
    main()
