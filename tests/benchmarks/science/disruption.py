"""The asteroid simulator against Benz and Asphaug's disruption energy Q*, and its cost at higher resolution."""

import time

from job_templates.asteroid.collision import fragment, reaccumulate
from job_templates.asteroid.collision.approach import approach
from job_templates.asteroid.collision.deck import Deck

DISRUPTION_ENERGY = {5: 1.74e5, 3: 1.05e5}  # J/kg by km/s, for basalt of radius 50 km
SHARES = (0.5, 1, 1.5, 2, 3)


def remnant(velocity, share, particles):
    deck = Deck(
        velocity, 45, (1000 * velocity) ** 2 / (2 * share * DISRUPTION_ENERGY[velocity]), particles=particles
    )
    bodies = reaccumulate.evolve(fragment.hand_off(fragment.evolve(approach(deck), deck), deck), deck)
    return bodies.mass.max() / deck.target_mass


def step_seconds(particles):
    deck = Deck(5, 45, 100, particles=particles)
    rock = approach(deck)
    rock.gravity_due = 1e9  # the direct sum runs ten times a trial, not every step
    started = time.process_time()
    for _ in range(10):
        fragment.step(rock, deck)
    return (time.process_time() - started) / 10


if __name__ == "__main__":
    print("remnant at 45°, for Q/Q* =", *SHARES)
    for particles in (2000, 6000):
        for velocity in DISRUPTION_ENERGY:
            row = (f"{remnant(velocity, share, particles):.2f}" for share in SHARES)
            print(f"{velocity} km/s, {particles} particles:", *row, flush=True)
    ratio = step_seconds(100_000) / step_seconds(2000)
    print(f"an SPH step with 100,000 particles takes {ratio:.0f} times one with 2,000")
