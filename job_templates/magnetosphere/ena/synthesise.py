"""Print the bundled image: `python -m ena.synthesise > synthetic-image.csv`."""

import sys

import numpy as np

from .camera import Camera, View

# Plausible values, not published ones.
RING = {
    "J0": 1e5,
    "k1": 1.0,
    "phi1": 150.0,
    "k2": 0.2,
    "phi2": 0.0,
    "L1": 3.5,
    "delta1": 0.5,
    "L2": 6.0,
    "delta2": 1.0,
    "L0": 1.5,
}
PIXELS = 20

if __name__ == "__main__":
    counts = np.random.default_rng(0).poisson(View(Camera(), PIXELS, PIXELS).counts(RING))
    header = "SYNTHETIC, not an observation: a model ring current with Poisson noise, from ena/synthesise.py"
    np.savetxt(sys.stdout, counts, fmt="%d", delimiter=",", header=header)
