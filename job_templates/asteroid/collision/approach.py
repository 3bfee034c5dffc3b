"""The initial state: two spheres of rock, a moment before they touch."""

import math

import numpy as np

from . import basalt
from .deck import DENSITY, Deck
from .particles import Array, Rock

FEWEST_IN_IMPACTOR = 13  # one particle and its nearest neighbours
SMOOTHING = 1.2  # times the cube root of a particle's volume


def sphere(count: int, radius: float, random: np.random.Generator) -> Array:
    """The `count` innermost points of a face-centred lattice, turned at random."""
    reach = math.ceil(count ** (1 / 3)) + 1
    lattice = np.mgrid[(slice(-reach, reach + 1),) * 3].reshape(3, -1).T
    # The nudge decides which points of the last shell are kept.
    lattice = lattice[lattice.sum(axis=1) % 2 == 0] + random.uniform(-0.1, 0.1, 3)
    points = lattice[np.argsort(np.linalg.norm(lattice, axis=1))[:count]]
    spacing = radius * (2 * math.pi / (3 * count)) ** (1 / 3)
    rotation, _ = np.linalg.qr(random.normal(size=(3, 3)))
    turned: Array = spacing * (points - points.mean(axis=0)) @ rotation
    return turned


def approach(deck: Deck) -> Rock:
    random = np.random.default_rng(deck.seed)
    counts = [int(deck.particles), max(FEWEST_IN_IMPACTOR, round(deck.particles / deck.mass_ratio))]
    radii = [deck.target_radius, deck.target_radius / deck.mass_ratio ** (1 / 3)]
    mass = np.repeat(np.array([1, 1 / deck.mass_ratio]) * deck.target_mass / counts, counts)
    smoothing = SMOOTHING * np.cbrt(mass / DENSITY)

    # Start where the kernels are about to overlap, on the line that meets the surface at the given angle.
    miss_by = sum(radii) * math.sin(math.radians(deck.angle_degrees))
    apart = sum(radii) + smoothing[0] + smoothing[-1]
    start = [math.sqrt(apart**2 - miss_by**2), miss_by, 0]
    position = np.vstack([sphere(counts[0], radii[0], random), sphere(counts[1], radii[1], random) + start])
    velocity = np.repeat([[0.0, 0, 0], [-1000 * deck.velocity_km_s, 0, 0]], counts, axis=0)
    return Rock(
        time=0.0,
        position=position,
        velocity=velocity,
        mass=mass,
        smoothing=smoothing,
        density=np.full_like(mass, DENSITY),
        energy=np.zeros_like(mass),
        shear=np.zeros((len(mass), 3, 3)),
        flaw=basalt.weakest_flaws(mass / DENSITY, random),
        crack=np.zeros_like(mass),
        gravity=np.zeros_like(position),
        gravity_due=0.0,
    )
