"""The state of each stage."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]


@dataclass
class Spheres:
    """Masses in motion, which is all that the N-body stage knows."""

    time: float
    position: Array
    velocity: Array
    mass: Array


@dataclass
class Rock(Spheres):
    """SPH particles, the target's first."""

    smoothing: Array  # smoothing length, which stays fixed
    density: Array
    energy: Array  # internal, per unit mass
    shear: Array  # deviatoric stress before damage, (n, 3, 3)
    flaw: Array  # tensile strain at which the particle starts to crack
    crack: Array  # cube root of the damage
    gravity: Array  # acceleration, as last computed
    gravity_due: float
