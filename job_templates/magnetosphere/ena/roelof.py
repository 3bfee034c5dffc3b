"""A Roelof-type ring current: isotropic ion flux in a dipole field, from ten parameters."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Where a fit may look. Angles are degrees from noon, lengths Earth radii, and J0 is per cm² sr s keV.
LIMITS = {
    "J0": (0.0, math.inf),
    "k1": (0.0, 5.0),
    "phi1": (-math.inf, math.inf),
    "k2": (0.0, 5.0),
    "phi2": (-math.inf, math.inf),
    "L1": (1.5, 8.0),
    "delta1": (0.1, 2.0),
    "L2": (2.0, 10.0),
    "delta2": (0.1, 3.0),
    "L0": (0.2, 10.0),
}


def harmonics(longitude: Array) -> Array:
    return np.stack(
        [np.cos(longitude), np.sin(longitude), np.cos(2 * longitude), np.sin(2 * longitude)], axis=-1
    )


def ion_flux(ring: Mapping[str, float], shell: Array, waves: Array) -> Array:
    """The flux on the L shells `shell`, at longitudes whose `harmonics` are `waves`.

    It rises as a Gaussian to L1, decays over L0, and is cut off by a second Gaussian about L2.
    """
    first, second = harmonics(np.radians([ring["phi1"], ring["phi2"]]))
    weights = np.concatenate([ring["k1"] * first[:2], ring["k2"] * second[2:]])
    around = ring["k1"] + ring["k2"] - waves @ weights

    decay, inner, outer = ring["L0"], ring["delta1"], ring["delta2"]
    past_inner = shell - (ring["L1"] + inner**2 / decay)
    past_outer = shell - (ring["L2"] + outer**2 / decay)
    outward = (
        past_inner / decay
        + inner**2 / (2 * decay**2)
        + np.minimum(past_inner, 0) ** 2 / (2 * inner**2)
        + np.maximum(past_outer, 0) ** 2 / (2 * outer**2)
    )
    flux: Array = ring["J0"] * np.exp(-np.minimum(around + outward, 100))  # the cap avoids slow underflows
    return flux
