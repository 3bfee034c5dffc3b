"""Landscapes that, with the yardstick, guided the design of the default strategy."""

import numpy as np
from landscape import Landscape, noise, rotate, stretch


def tilted_egg(u):
    """A lopsided ellipsoid whose axes follow no parameter."""
    a, b, c, d = rotate(u, 1)
    return -np.sqrt(((a - 0.1) / 0.2) ** 2 + (b / 0.35) ** 2 * (1 + a) + (c / 0.5) ** 2 + (d / 0.9) ** 2)


def speck(u):
    """A rare peak with long tails."""
    a, b, c = (u - [0.68, 0.27, 0.55]).T
    return 1 / (1 + 30 * (a + 0.5 * b) ** 2 + 50 * b**2 + 15 * (c - a) ** 2)


def wing_weight(u):
    """The weight of a light aircraft's wing: a product of powers."""
    ranges = (150, 200), (220, 300), (6, 10), (-0.17, 0.17), (16, 45), (0.5, 1), (0.08, 0.18), (2.5, 6)
    area, fuel, aspect, sweep, q, taper, chord, load, gross, paint = stretch(
        u, *ranges, (1700, 2500), (0.025, 0.08)
    )
    shape = (aspect / np.cos(sweep) ** 2) ** 0.6 * taper**0.04 * (100 * chord / np.cos(sweep)) ** -0.3
    return -0.036 * area**0.758 * fuel**0.0035 * q**0.006 * shape * (load * gross) ** 0.49 - area * paint


def piston(u):
    """The cycle time of a piston."""
    mass, area, volume, spring, pressure, ambient, gas = stretch(
        u, (30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 11e4), (290, 296), (340, 360)
    )
    force, work = pressure * area + 19.62 * mass - spring * volume / area, pressure * volume * ambient / gas
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * work) - force)
    return np.sqrt(mass / (spring + area**2 * work / swept**2))


def archipelago(u):
    """Four islands of unequal size."""
    centres = np.array([[0.2, 0.25], [0.75, 0.2], [0.55, 0.62], [0.15, 0.85]])
    widths = np.array([[0.16, 0.11], [0.09, 0.13], [0.15, 0.1], [0.08, 0.08]])
    return np.exp(-(((u[:, None] - centres) / widths) ** 2).sum(-1)).sum(1) - 0.4


def noisy_dome(u):
    """A curved boundary, blurred by scatter."""
    x, y, z = u.T
    return 0.75 * np.sin(2.6 * x) * (1 - 0.5 * y**2) - z + 0.015 * noise(u)


def alloy(u):
    """Two reals, a count and a material, each material with its own optimum."""
    heat, time, passes, material = u.T
    best, gain = np.array([[0.3, 0.7, 0.5], [1.0, 0.85, 1.2]])[:, material.astype(int)]
    return gain * np.exp(-4 * (heat - best) ** 2) * (0.4 + time) * (1 + 0.15 * passes)


def strong_and_light(u):
    """Two clauses that pull against each other: a beam's stress and its mass."""
    width, depth, length, load = stretch(u, (1, 3), (1, 4), (2, 4), (1, 2))
    return np.array([1 - load * length / (width * depth**2) / 0.6, 1 - width * depth * length / 17])


def ignition(u):
    """A reaction rate that spans twelve decades."""
    heat, barrier, fuel, density, loss = stretch(u, (0.6, 2), (12, 20), (0.1, 0.9), (0.5, 5), (1, 3))
    return density**2 * fuel * (1 - fuel) * np.exp(-barrier / heat) / loss


def regimes(u):
    """The grade jumps between two smooth branches, and the jump forms part of the boundary."""
    x, y, z = u.T
    return np.where(y > 0.35 + 0.5 * x**2 + 0.15 * z, x + 0.6 * np.sin(3 * z) - 0.5 * y - 0.3, -1 - x * z - y)


def hidden_plane(u):
    """A wavy boundary that depends on two oblique directions out of six."""
    a, b = rotate(u, 2)[:2]
    return np.tanh(3 * (a - 0.18 * np.sin(6 * b) - 0.1))


def rare_corner(u):
    """Failure under a rare coincidence of loads."""
    a, b, c, d, e = u.T
    return (1 + a) ** 2 * (1 + 0.8 * b) / (1.6 - c) + 0.8 * d * a + 0.1 * e


TUNING = [
    Landscape("tilted_egg", 4, tilted_egg, share=0.08),
    Landscape("speck", 3, speck, share=0.004),
    Landscape("wing_weight", 10, wing_weight, share=0.3),
    Landscape("piston", 7, piston, share=0.25),
    Landscape("archipelago", 2, archipelago),
    Landscape("noisy_dome", 3, noisy_dome),
    Landscape("alloy", 4, alloy, share=0.25, integers={2: 4}, choices={3: 3}),
    Landscape("strong_and_light", 4, strong_and_light),
    Landscape("ignition", 5, ignition, share=0.2),
    Landscape("regimes", 3, regimes),
    Landscape("hidden_plane", 6, hidden_plane),
    Landscape("rare_corner", 5, rare_corner, share=0.004),
]
