"""Stage two: the fragments fall back, merge or leave, under REBOUND. Writes bodies.txt."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rebound

from . import checkpoint
from .deck import DENSITY, Deck, G, from_command_line
from .particles import Array, Spheres

DAY = 86400.0
TREE_ABOVE = 600  # bodies; below this, direct sums are faster
FAR = 10  # target radii


def radius(mass: Array) -> Array:
    return np.cbrt(3 * mass / (4 * math.pi * DENSITY))


def advance(bodies: Spheres, dt: float, steps: int) -> Spheres:
    """Leapfrog, merging bodies that touch. It starts afresh each time, so the arrays are the whole state."""
    system = rebound.Simulation()
    system.G, system.dt, system.integrator = G, dt, "leapfrog"
    system.rand_seed = 0  # REBOUND shuffles the collisions of one step
    blank = rebound.Particle()
    for _ in bodies.mass:
        system.add(blank)
    system.set_serialized_particle_data(
        m=bodies.mass, r=radius(bodies.mass), xyz=bodies.position, vxvyvz=bodies.velocity
    )
    system.collision, system.collision_resolve = "direct", "merge"
    if system.N > TREE_ABOVE:
        system.root_size = 4 * (abs(bodies.position).max() + abs(bodies.velocity).max() * dt * steps)
        system.gravity = system.collision = "tree"
    system.steps(steps)

    n = system.N
    after = Spheres(bodies.time + dt * steps, np.empty((n, 3)), np.empty((n, 3)), np.empty(n))
    system.serialize_particle_data(m=after.mass, xyz=after.position, vxvyvz=after.velocity)
    return after


def without_escapers(bodies: Spheres, deck: Deck) -> Spheres:
    """Drop small bodies that are far from the largest, and leaving too fast for all the mass to hold."""
    largest = bodies.mass.argmax()
    offset, motion = bodies.position - bodies.position[largest], bodies.velocity - bodies.velocity[largest]
    distance = np.linalg.norm(offset, axis=1)
    escaping = (
        (distance > FAR * deck.target_radius)
        & ((offset * motion).sum(axis=1) > 0)
        & ((motion**2).sum(axis=1) * distance > 2 * G * bodies.mass.sum())
    )
    return Spheres(bodies.time, offset[~escaping], motion[~escaping], bodies.mass[~escaping])


def evolve(
    bodies: Spheres, deck: Deck, between_steps: Callable[[Spheres], None] = lambda bodies: None
) -> Spheres:
    # In the longest step, a particle falling at the escape speed moves less than its own radius.
    longest = 0.8 * deck.target_radius / deck.particles ** (1 / 3) / deck.escape_speed
    end = deck.reaccumulate_days * DAY
    while bodies.time < end and len(bodies.mass) > 1:
        dt = min(longest, max(longest / 10, bodies.time / 50))
        steps = min(500, 10 + 30_000 // len(bodies.mass), math.ceil(min(bodies.time, end - bodies.time) / dt))
        bodies = without_escapers(advance(bodies, dt, steps), deck)
        between_steps(bodies)
    return bodies


def main() -> None:
    deck = from_command_line()
    saver = checkpoint.Checkpointer(Path("reaccumulate.npz"), deck.checkpoint_seconds)
    bodies = evolve(
        saver.resume_or(Spheres, lambda: checkpoint.load(Path("fragments.npz"), Spheres)), deck, saver
    )
    with checkpoint.atomic_write(Path("bodies.txt")) as file:
        table = np.column_stack([bodies.position, bodies.velocity, bodies.mass])
        np.savetxt(file, table, header="x y z vx vy vz mass, in SI units")


if __name__ == "__main__":
    main()
