"""Basalt after Benz and Asphaug (1999): Tillotson pressure, elastic stress, yielding and tensile fracture."""

import math

import numpy as np

from .jit import compiled
from .particles import Array

BULK_MODULUS = 26.7e9  # Tillotson's A, and also his B
SHEAR_MODULUS = 22.7e9
YOUNGS_MODULUS = 9 * BULK_MODULUS * SHEAR_MODULUS / (3 * BULK_MODULUS + SHEAR_MODULUS)
YIELD_STRESS = 3.5e9
MELT_ENERGY = 3.4e6
TILLOTSON_ENERGY = 487e6
INCIPIENT_VAPORISATION = 4.72e6
COMPLETE_VAPORISATION = 18.2e6
WEIBULL_K = 4e35  # flaws per cubic metre
WEIBULL_M = 9.0
CRACK_SPEED = 0.4  # of the longitudinal sound speed


def weakest_flaws(volume: Array, random: np.random.Generator) -> Array:
    """The strain that opens the weakest of each particle's Weibull-distributed flaws."""
    return (random.exponential(size=len(volume)) / (WEIBULL_K * volume)) ** (1 / WEIBULL_M)


@compiled
def pressure(density: float, energy: float, rest_density: float) -> float:
    compression = density / rest_density
    strain = compression - 1
    gas = 0.5 * density * energy
    thermal = 1.5 * density * energy / (1 + energy / (TILLOTSON_ENERGY * compression**2))
    condensed = gas + thermal + BULK_MODULUS * strain * (1 + strain)
    if compression >= 1 or energy <= INCIPIENT_VAPORISATION:
        return condensed
    expansion = 1 / compression - 1
    vapour = gas + (thermal + BULK_MODULUS * strain * math.exp(-5 * expansion)) * math.exp(-5 * expansion**2)
    share = min(1.0, (energy - INCIPIENT_VAPORISATION) / (COMPLETE_VAPORISATION - INCIPIENT_VAPORISATION))
    return condensed + share * (vapour - condensed)


@compiled
def stress(
    density: Array, energy: Array, shear: Array, crack: Array, rest_density: float
) -> tuple[Array, Array]:
    """Each particle's total stress, and its bulk sound speed."""
    total, sound = np.empty_like(shear), np.empty_like(density)
    for i in range(len(density)):
        rho, u, intact = density[i], max(energy[i], 0.0), 1 - crack[i] ** 3
        p = pressure(rho, u, rest_density)
        nudge = 1e-4 * rho  # along the adiabat
        stiffness = (pressure(rho + nudge, u + p / rho**2 * nudge, rest_density) - p) / nudge
        sound[i] = math.sqrt(max(stiffness, BULK_MODULUS / (4 * rest_density)))
        for a in range(3):
            for b in range(3):
                total[i, a, b] = intact * shear[i, a, b]
            total[i, a, a] -= p if p > 0 else intact * p
    return total, sound


@compiled
def deform(shear: Array, gradient: Array, energy: Array, dt: float) -> None:
    """Hooke's law at the Jaumann rate, then von Mises yielding, which softens towards melting."""
    rate = np.empty((3, 3))
    for i in range(len(shear)):
        divergence = gradient[i, 0, 0] + gradient[i, 1, 1] + gradient[i, 2, 2]
        for a in range(3):
            for b in range(3):
                rate[a, b] = SHEAR_MODULUS * (gradient[i, a, b] + gradient[i, b, a])
                for c in range(3):
                    rate[a, b] += 0.5 * (gradient[i, a, c] - gradient[i, c, a]) * shear[i, c, b]
                    rate[a, b] -= 0.5 * (gradient[i, c, b] - gradient[i, b, c]) * shear[i, a, c]
            rate[a, a] -= 2 / 3 * SHEAR_MODULUS * divergence
        second_invariant = 0.0
        for a in range(3):
            for b in range(3):
                shear[i, a, b] += rate[a, b] * dt
                second_invariant += 0.5 * shear[i, a, b] ** 2
        strength = YIELD_STRESS * max(0.0, 1 - energy[i] / MELT_ENERGY)
        if 3 * second_invariant > strength**2:
            scale = strength / math.sqrt(3 * second_invariant)
            for a in range(3):
                for b in range(3):
                    shear[i, a, b] *= scale


@compiled
def largest_eigenvalue(t: Array) -> float:
    """Of a symmetric 3 x 3 matrix, by the trigonometric solution of its cubic."""
    mean = (t[0, 0] + t[1, 1] + t[2, 2]) / 3
    xx, yy, zz, xy, xz, yz = t[0, 0] - mean, t[1, 1] - mean, t[2, 2] - mean, t[0, 1], t[0, 2], t[1, 2]
    spread = math.sqrt((xx**2 + yy**2 + zz**2 + 2 * (xy**2 + xz**2 + yz**2)) / 6)
    if spread < 1e-30:
        return float(mean)
    determinant = xx * yy * zz + 2 * xy * xz * yz - xx * yz**2 - yy * xz**2 - zz * xy**2
    cosine = min(1.0, max(-1.0, determinant / (2 * spread**3)))
    return float(mean + 2 * spread * math.cos(math.acos(cosine) / 3))


@compiled
def fracture(
    crack: Array, total: Array, flaw: Array, smoothing: Array, rest_density: float, dt: float
) -> None:
    """Grow a crack across each particle whose tensile strain exceeds its flaw's."""
    speed = CRACK_SPEED * math.sqrt((BULK_MODULUS + 4 / 3 * SHEAR_MODULUS) / rest_density)
    for i in range(len(crack)):
        if crack[i] < 1 and largest_eigenvalue(total[i]) > flaw[i] * YOUNGS_MODULUS * (1 - crack[i] ** 3):
            crack[i] = min(1.0, crack[i] + speed / smoothing[i] * dt)
