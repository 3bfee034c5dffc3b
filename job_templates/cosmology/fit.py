"""Test a flat universe against data, combine the tests by Fisher's method, and write result.json.

Distances are in units of c / H0. Any subset of the tests can be run, and each has outputs of its own.
"""

import argparse
import json
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]

CAMPAIGN_FOLDER = Path(__file__).parent
OMEGA_RADIATION = 9.2e-5
NODES, WEIGHTS = np.polynomial.legendre.leggauss(32)

# Planck 2018's shift parameter (arXiv:1808.05724).
SHIFT, SHIFT_ERROR, LAST_SCATTERING = 1.7502, 0.0046, 1090.0

# DESI DR2 (arXiv:2503.14738), in units of the sound horizon: z, DV and its error,
BAO_VOLUME = (0.295, 7.942, 0.076)
# and z, DM and its error, DH and its error, and their correlation.
BAO_PAIRS = np.array(
    [
        [0.510, 13.588, 0.168, 21.863, 0.429, -0.452],
        [0.706, 17.351, 0.180, 19.455, 0.334, -0.395],
        [0.934, 21.576, 0.162, 17.641, 0.201, -0.347],
        [1.321, 27.601, 0.325, 14.176, 0.225, -0.398],
        [1.484, 30.512, 0.764, 12.817, 0.518, -0.494],
        [2.330, 38.989, 0.532, 8.632, 0.101, -0.431],
    ]
)


@dataclass(frozen=True)
class Universe:
    omega_m: float
    w: float

    def expansion(self, z: Array) -> Array:
        """H(z) / H0."""
        dark_energy = (1 - self.omega_m - OMEGA_RADIATION) * (1 + z) ** (3 + 3 * self.w)
        return np.sqrt(self.omega_m * (1 + z) ** 3 + OMEGA_RADIATION * (1 + z) ** 4 + dark_energy)

    def distance(self, z: Array) -> Array:
        """Comoving distance, by Gauss-Legendre quadrature in ln(1 + z)."""
        half = np.log1p(z) / 2
        along = np.expm1(np.outer(half, NODES + 1))
        distance: Array = half * (((1 + along) / self.expansion(along)) @ WEIGHTS)
        return distance


# A test gives chi squared and its degrees of freedom.
Test = Callable[[Universe], tuple[float, int]]


def best_fit(data: Array, shape: Array, covariance: Array) -> tuple[float, int]:
    """What is left of `data` once the best multiple of `shape` is taken away."""
    weighted_data, weighted_shape = np.linalg.solve(covariance, np.column_stack([data, shape])).T
    chi2 = data @ weighted_data - (shape @ weighted_data) ** 2 / (shape @ weighted_shape)
    return float(chi2), len(data) - 1


def bao(universe: Universe) -> tuple[float, int]:
    """The sound horizon is fitted, as one scale."""
    z, across, across_error, along, along_error, correlation = BAO_PAIRS.T
    near = np.array(BAO_VOLUME[:1])
    volume = np.cbrt(near * universe.distance(near) ** 2 / universe.expansion(near))
    model = np.concatenate([universe.distance(z), 1 / universe.expansion(z), volume])
    covariance = np.diag(np.concatenate([across_error, along_error, BAO_VOLUME[2:]]) ** 2)
    shared = np.diag(np.append(correlation * across_error * along_error, 0), len(z))
    return best_fit(np.concatenate([across, along, BAO_VOLUME[1:2]]), model, covariance + shared + shared.T)


def cmb(universe: Universe) -> tuple[float, int]:
    shift = math.sqrt(universe.omega_m) * universe.distance(np.array([LAST_SCATTERING]))[0]
    return float((shift - SHIFT) / SHIFT_ERROR) ** 2, 1


class Supernovae:
    """Pantheon's magnitudes (Scolnic et al. 2018). The absolute magnitude is fitted, as one offset."""

    def __init__(self, table: Path, systematics: Path) -> None:
        self.z, self.magnitude, error = _read(table, (1, 4, 5)).T
        size, *values = _read(systematics).ravel()
        if size != len(self.z) or len(values) != size**2:
            raise ValueError(f"{systematics} must hold the number {len(self.z)}, then a matrix of that size")
        if len(self.z) < 2 or (self.z <= 0).any():
            raise ValueError(f"{table} must list two or more supernovae, with redshifts above 0")
        self.covariance = np.reshape(values, (len(self.z), -1)) + np.diag(error**2)

    def __call__(self, universe: Universe) -> tuple[float, int]:
        residual = self.magnitude - 5 * np.log10((1 + self.z) * universe.distance(self.z))
        return best_fit(residual - residual.mean(), np.ones_like(residual), self.covariance)


def _read(path: Path, columns: tuple[int, ...] | None = None) -> Array:
    try:
        numbers = np.loadtxt(path, usecols=columns, ndmin=2, encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} cannot be read as a Pantheon file: {error}") from None
    if not numbers.size or not np.isfinite(numbers).all():
        raise ValueError(f"{path} must hold numbers, all finite")
    return numbers


def log_p_value(chi2: float, freedom: int) -> float:
    """Stays finite far from the data, where the p-value itself underflows."""
    a, x = freedom / 2, max(chi2, 0) / 2
    if (p := special.gammaincc(a, x)) > 1e-280:
        return math.log(p)
    return a * math.log(x) - x + math.log(special.hyperu(1, 1 + a, x)) - math.lgamma(a)


def judge(universe: Universe, tests: Mapping[str, Test]) -> dict[str, float]:
    outputs: dict[str, float] = {}
    for name, test in tests.items():
        chi2, freedom = test(universe)
        log_p = log_p_value(chi2, freedom)
        outputs |= {f"{name}_chi2": chi2, f"{name}_p": math.exp(log_p), f"{name}_log_p": log_p}
    fisher = -2 * sum(outputs[f"{name}_log_p"] for name in tests)
    log_p = log_p_value(fisher, 2 * len(tests))
    # Where p is flat at zero, sigma still grows with the distance from the region, and so points the way.
    return outputs | {
        "fisher": fisher,
        "p": math.exp(log_p),
        "sigma": -float(special.ndtri_exp(log_p - math.log(2))),
    }


def choose_tests(names: str, table: str = "", systematics: str = "") -> dict[str, Test]:
    tests: dict[str, Test] = {}
    for name in names.replace(",", " ").split() or [""]:
        if name in ("bao", "cmb"):
            tests[name] = bao if name == "bao" else cmb
        elif name != "supernovae":
            raise ValueError(f"{name!r} is not a test. Choose from bao, cmb and supernovae")
        elif table and systematics:
            tests[name] = Supernovae(CAMPAIGN_FOLDER / table, CAMPAIGN_FOLDER / systematics)
        else:
            raise ValueError("the supernovae test needs two files: set `supernovae` and `covariance`")
    return tests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--omega-m", type=float, required=True)
    parser.add_argument("--w", type=float, required=True)
    parser.add_argument("--tests", default="bao,cmb", help="any of bao, cmb and supernovae, with commas")
    parser.add_argument("--supernovae", default="", help="Pantheon's lcparam file; absolute, or from here")
    parser.add_argument("--covariance", default="", help="Pantheon's sys file")
    given = parser.parse_args()
    if not (0 < given.omega_m < 1 and math.isfinite(given.w)):
        parser.error("need 0 < omega-m < 1 and a finite w")
    try:
        tests = choose_tests(given.tests, given.supernovae, given.covariance)
    except ValueError as error:
        sys.exit(str(error))
    Path("result.json").write_text(json.dumps(judge(Universe(given.omega_m, given.w), tests)))


if __name__ == "__main__":
    main()
