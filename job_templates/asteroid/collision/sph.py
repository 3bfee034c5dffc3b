"""Sums over pairs of particles. Each pair's forces are equal and opposite, and its work all becomes heat."""

import math

import numpy as np

from .jit import compiled
from .particles import Array, Indices

VISCOSITY_ALPHA = 1.5
VISCOSITY_BETA = 3.0


@compiled
def forces(
    pairs: Indices, x: Array, v: Array, mass: Array, h: Array, density: Array, sound: Array, load: Array
) -> tuple[Array, Array, float]:
    """Accelerations from `load`, which is stress over density squared, and from Monaghan's viscosity.

    Also gives each pair's kernel gradient and viscosity, and the shortest time for a signal to cross a pair.
    """
    acceleration, terms = np.zeros_like(x), np.empty((len(pairs), 4))
    fastest = 0.0
    for k in range(len(pairs)):
        i, j = pairs[k, 0], pairs[k, 1]
        dx, dy, dz = x[i, 0] - x[j, 0], x[i, 1] - x[j, 1], x[i, 2] - x[j, 2]
        per_length = 2 / (h[i] + h[j])
        q = math.sqrt(dx**2 + dy**2 + dz**2) * per_length
        spline = 2.25 * q - 3 if q < 1 else -0.75 * (2 - q) ** 2 / q  # the cubic spline's slope, over q
        slope = spline * per_length**5 / math.pi
        gx, gy, gz = slope * dx, slope * dy, slope * dz

        opening = (v[i, 0] - v[j, 0]) * dx + (v[i, 1] - v[j, 1]) * dy + (v[i, 2] - v[j, 2]) * dz
        closing = max(0.0, -opening) * per_length / (q**2 + 0.01)
        speed = 0.5 * (sound[i] + sound[j])
        viscosity = (
            (VISCOSITY_ALPHA * speed + VISCOSITY_BETA * closing) * closing * 2 / (density[i] + density[j])
        )
        fastest = max(fastest, (speed + closing) * per_length)
        terms[k, 0], terms[k, 1], terms[k, 2], terms[k, 3] = gx, gy, gz, viscosity

        for a in range(3):
            push = (
                (load[i, a, 0] + load[j, a, 0]) * gx
                + (load[i, a, 1] + load[j, a, 1]) * gy
                + (load[i, a, 2] + load[j, a, 2]) * gz
                - viscosity * terms[k, a]
            )
            acceleration[i, a] += mass[j] * push
            acceleration[j, a] -= mass[i] * push
    return acceleration, terms, 1 / fastest if fastest else math.inf


@compiled
def rates(
    pairs: Indices, terms: Array, v: Array, mid_kick: Array, mass: Array, load: Array
) -> tuple[Array, Array]:
    """Density times the velocity gradient, and the heating. Mid-kick velocities make energy exact."""
    flow, heating = np.zeros_like(load), np.zeros_like(mass)
    for k in range(len(pairs)):
        i, j = pairs[k, 0], pairs[k, 1]
        gx, gy, gz, viscosity = terms[k, 0], terms[k, 1], terms[k, 2], terms[k, 3]
        mi, mj = mass[i], mass[j]
        work_i = work_j = 0.0
        for a in range(3):
            change, mid_change = v[j, a] - v[i, a], mid_kick[j, a] - mid_kick[i, a]
            drag = 0.5 * viscosity * terms[k, a]
            work_i += mid_change * (load[i, a, 0] * gx + load[i, a, 1] * gy + load[i, a, 2] * gz - drag)
            work_j += mid_change * (load[j, a, 0] * gx + load[j, a, 1] * gy + load[j, a, 2] * gz - drag)
            for b, gradient in enumerate((gx, gy, gz)):
                flow[i, a, b] += mj * change * gradient
                flow[j, a, b] += mi * change * gradient
        heating[i] += mj * work_i
        heating[j] += mi * work_j
    return flow, heating


@compiled
def attraction(columns: Array, mass: Array, softening: float) -> Array:
    """Softened gravity over G, summed directly. `columns` is positions, (3, n)."""
    x, y, z = columns[0], columns[1], columns[2]
    pull = np.empty((len(mass), 3))
    for i in range(len(mass)):
        ax = ay = az = 0.0
        for j in range(len(mass)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            squared = dx**2 + dy**2 + dz**2 + softening**2
            weight = mass[j] / (squared * math.sqrt(squared))
            ax, ay, az = ax + weight * dx, ay + weight * dy, az + weight * dz
        pull[i, 0], pull[i, 1], pull[i, 2] = ax, ay, az
    return pull
