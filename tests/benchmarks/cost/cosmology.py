"""The cost of the cosmology template's 95% confidence region, with its tests run together and separately.

python tests/benchmarks/cost/cosmology.py --pantheon FOLDER --seeds 9 --out runs.jsonl

FOLDER holds lcparam_DS17f.txt and sys_DS17f.txt. Without it there are two tests, not three.
"""

from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from harness import f1, once, parser, seeds
from scipy.stats import qmc

from job_templates.cosmology.fit import Universe, choose_tests, judge
from orchestrator import Learner

BOX = {"omega_m": (0.1, 0.5), "w": (-2.0, -0.4)}
WAYS = ["sigma", "together", "separately"]  # every test at every point, under two rules; and one at a time
BATCH = 4
CAP = 400


def test_set(tests):
    points = qmc.scale(qmc.Sobol(2, seed=12345).random(32768), *np.array(list(BOX.values())).T)
    return points, np.array([judge(Universe(*point), tests)["p"] > 0.05 for point in points])


def measure(way, tests, costs, seed, probes, truth):
    rule = f"fisher({', '.join(f'{name}_p' for name in tests)}) > 0.05"
    variants = {name: {"cost": costs[name], "gives": [f"{name}_p"]} for name in tests}
    learner = Learner(
        BOX,
        "sigma < 1.96" if way == "sigma" else rule,
        seed=seed,
        variants=variants if way == "separately" else None,
    )
    counts = dict.fromkeys(tests, 0)
    # With poor recall the target is out of reach, which the few probes inside the region show cheaply.
    while (learner.predict(probes[truth]) > 0.5).mean() < 0.9 or f1(
        truth, learner.predict(probes) > 0.5
    ) < 0.95:
        if max(counts.values()) >= CAP:
            break
        for point in learner.suggest(BATCH * (len(tests) if way == "separately" else 1)):
            chosen = {name: test for name, test in tests.items() if point.get("_variant", name) == name}
            learner.ingest([point | judge(Universe(point["omega_m"], point["w"]), chosen)])
            counts |= {name: counts[name] + 1 for name in chosen}
    return {"counts": counts}


def main():
    made = parser(__doc__)
    made.add_argument("--pantheon", type=Path)
    made.add_argument("--costs", type=float, nargs=3, default=[1, 1, 1], metavar=("BAO", "CMB", "SUPERNOVAE"))
    made.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    given = made.parse_args()
    files = [
        str(given.pantheon.resolve() / f"{name}_DS17f.txt") for name in ("lcparam", "sys") if given.pantheon
    ]
    tests = choose_tests("bao,cmb,supernovae" if files else "bao,cmb", *files)
    costs = dict(zip(tests, given.costs, strict=False))
    probes, truth = test_set(tests)
    print(f"costs {costs}; the region is {truth.mean():.2%} of the box")
    for way in given.ways:
        key = {"way": way, "tests": list(tests), "costs": costs if way == "separately" else None}
        runs = [
            once(given.out, key | {"seed": seed}, partial(measure, way, tests, costs, seed, probes, truth))
            for seed in seeds(given)
        ]
        spent = [sum(costs[name] * count for name, count in run["counts"].items()) for run in runs]
        counts = {name: round(geometric_mean(run["counts"][name] for run in runs)) for name in tests}
        print(f"  {way:12}{geometric_mean(spent):7.0f}   runs {counts}   by seed {spent}", flush=True)


if __name__ == "__main__":
    main()
