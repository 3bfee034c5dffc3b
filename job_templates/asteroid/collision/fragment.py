"""Stage one: the impact itself, by smoothed-particle hydrodynamics. Writes fragments.npz."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from . import basalt, checkpoint, sph
from .approach import approach
from .deck import DENSITY, Deck, G, from_command_line
from .neighbours import overlapping_pairs
from .particles import Rock, Spheres

COURANT = 0.3
GRAVITY_PERIOD = 10.0  # seconds; gravity changes slowly next to the shock
THINNEST = 0.05 * DENSITY
FASTEST_KEPT = 6  # escape speeds; what leaves faster never returns


def step(rock: Rock, deck: Deck) -> None:
    """Kick the velocities, then drift everything else with the new ones."""
    if rock.time >= rock.gravity_due:
        rock.gravity = G * sph.attraction(rock.position.T.copy(), rock.mass, 0.5 * rock.smoothing[0])
        rock.gravity_due += GRAVITY_PERIOD
    pairs = overlapping_pairs(rock.position, rock.smoothing)
    stress, sound = basalt.stress(rock.density, rock.energy, rock.shear, rock.crack, DENSITY)
    load = stress / rock.density[:, None, None] ** 2
    acceleration, terms, crossing = sph.forces(
        pairs, rock.position, rock.velocity, rock.mass, rock.smoothing, rock.density, sound, load
    )
    dt = COURANT * min(crossing, rock.smoothing[0] / (1000 * deck.velocity_km_s))

    kick = (acceleration + rock.gravity) * dt
    rock.velocity += kick
    flow, heating = sph.rates(pairs, terms, rock.velocity, rock.velocity - kick / 2, rock.mass, load)
    gradient = flow / rock.density[:, None, None]
    rock.energy += heating * dt
    rock.density = np.maximum(THINNEST, rock.density * np.exp(-np.einsum("iaa->i", gradient) * dt))
    basalt.deform(rock.shear, gradient, rock.energy, dt)
    basalt.fracture(rock.crack, stress, rock.flaw, rock.smoothing, DENSITY, dt)
    rock.position += rock.velocity * dt
    rock.time += dt


def evolve(rock: Rock, deck: Deck, between_steps: Callable[[Rock], None] = lambda rock: None) -> Rock:
    while rock.time < deck.fragment_seconds:
        step(rock, deck)
        if not np.isfinite(rock.position).all():
            sys.exit(f"The integration broke down after {rock.time:.2f} s. Lower COURANT in {__file__}.")
        between_steps(rock)
    return rock


def hand_off(rock: Rock, deck: Deck) -> Spheres:
    """Move to the frame of the target's bulk, and keep what is slow in it."""
    velocity = rock.velocity - np.median(rock.velocity[: int(deck.particles)], axis=0)
    speed = np.linalg.norm(velocity, axis=1)
    kept = speed <= max(FASTEST_KEPT * deck.escape_speed, speed.min())
    return Spheres(rock.time, rock.position[kept], velocity[kept], rock.mass[kept])


def main() -> None:
    deck = from_command_line()
    saver = checkpoint.Checkpointer(Path("fragment.npz"), deck.checkpoint_seconds)
    rock = evolve(saver.resume_or(Rock, lambda: approach(deck)), deck, saver)
    checkpoint.save(Path("fragments.npz"), hand_off(rock, deck))


if __name__ == "__main__":
    main()
