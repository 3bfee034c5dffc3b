"""The map's F1 from thousands of results, where the pool is fitted to a subset, with and without noise.

python tests/benchmarks/learning/many_results.py held-out 5000
"""

import sys
import time
from itertools import product

import numpy as np
from efficiency import SUITES
from landscape import Landscape
from protocol import Product, f1

# The scatter of a grade: none, or its size at these quantiles of the space. F1 is against the true region.
NOISES = (0, 0.03, 0.15)


def quality(landscape: Landscape, trials: int, graded: bool, noise: float) -> float:
    """Every other trial is near the boundary, as in a campaign that heeds its results."""
    rng, (probes, truth) = np.random.default_rng(0), landscape.test_set
    points, spare = rng.random((trials, landscape.dims)), rng.random((5 * trials, landscape.dims))
    points[1::2] = spare[rng.permutation(np.argsort(np.abs(landscape.grade(spare)))[: trials // 2])]
    scatter = noise and np.quantile(np.abs(landscape.grade(probes)), noise)
    clauses = landscape.clauses(points).T + rng.normal(0, scatter, (trials, 1))
    player = Product("sobol", landscape, graded, 0)
    player.learner.ingest(
        dict(zip(player.names, point, strict=True)) | player.reported(row)
        for point, row in zip(player.to_values(points).tolist(), clauses, strict=True)
    )
    return f1(truth, player.predict(probes))


if __name__ == "__main__":
    suite, trials = SUITES[sys.argv[1]], int(sys.argv[2])
    print("F1 on", *(landscape.name for landscape in suite))
    for mode, noise in product(("labels", "graded"), NOISES):
        started = time.process_time()
        scores = [quality(landscape, trials, mode == "graded", noise) for landscape in suite]
        summary = f"mean {np.mean(scores):.3f}, {(time.process_time() - started) / len(suite):.1f} s each"
        print(f"{mode}, noise {noise}:", *(f"{score:.3f}" for score in scores), summary, flush=True)
