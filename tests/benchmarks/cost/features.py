"""What it costs to reach F1 >= 0.95 with a feature on and off.

python tests/benchmarks/cost/features.py cost --landscapes held-out --modes graded --seeds 3 --out runs.jsonl

cost         a run's cost varies a hundredfold along one parameter, which changes with the seed
flat         every run costs the same, apart from noise
informative  a run at a thirtieth of the cost sees the landscape a little distorted
misleading   it sees the landscape distorted out of recognition
prior        two parameters have a normal prior, and F1 is weighted by it
hints        every parameter that is truly monotonic is marked so
wrong-hints  each is marked the wrong way round
"""

from dataclasses import replace
from functools import partial
from statistics import geometric_mean

import numpy as np
from harness import Player, add_landscapes, f1, named_landscapes, once, parser, seeds, trials_to_target
from scipy.stats import qmc, truncnorm

TIMING_NOISE = 0.15
VARIANTS = {"coarse": {"cost": 1}, "fine": {"cost": 30}}
PRIOR_WIDTH = 0.15


def real_axes(landscape):
    return [axis for axis in range(landscape.dims) if axis not in landscape.integers | landscape.choices]


class Timed(Player):
    def __init__(self, landscape, graded, seed, on, ratio):
        super().__init__(landscape, graded, seed, use_cost=on)
        axes = real_axes(landscape)
        self.axis, self.rising, self.ratio = axes[seed // 2 % len(axes)], seed % 2, ratio

    def simulate(self, unit, point):
        along = unit[self.axis] if self.rising else 1 - unit[self.axis]
        return super().simulate(unit, point)[0], self.ratio**along * self.rng.lognormal(0, TIMING_NOISE)


class TwoFidelities(Player):
    """A coarse run gives the true result of another point: each real parameter is shifted by a smooth wave."""

    def __init__(self, landscape, graded, seed, on, shift):
        super().__init__(landscape, graded, seed, variants=VARIANTS if on else None)
        self.shift = shift * np.isin(np.arange(landscape.dims), real_axes(landscape))
        self.waves = self.rng.normal(0, 4 / landscape.dims**0.5, (landscape.dims,) * 2)
        self.phases = self.rng.uniform(0, 2 * np.pi, landscape.dims)
        # Batches of mixed runs cost little, so the baseline gets smaller ones, lest it lose by rounding up.
        self.batch = 8 if on else 4

    def distorted(self, unit):
        return 1 - np.abs(1 - np.abs(unit + self.shift * np.sin(unit @ self.waves + self.phases)))

    def simulate(self, unit, point):
        variant = point.get("_variant", "fine")
        clauses, _ = super().simulate(self.distorted(unit) if variant == "coarse" else unit, point)
        return clauses, VARIANTS[variant]["cost"] * self.rng.lognormal(0, TIMING_NOISE)

    def notes(self):
        probes, truth = self.landscape.test_set
        return {"coarse_f1": round(f1(truth, self.landscape.grade(self.distorted(probes)) > 0), 3)}


class WithPrior(Player):
    """The prior is centred on a point of the boundary, so that it holds both outcomes."""

    def __init__(self, landscape, graded, seed, on):
        probes, _ = landscape.test_set
        centre = probes[np.argsort(np.abs(landscape.grade(probes)))[seed]]
        axes = np.random.default_rng(seed).permutation(real_axes(landscape))[:2]
        points = qmc.Sobol(landscape.dims, seed=seed).random(len(probes))
        for axis in axes:
            ends = (np.array([0, 1]) - centre[axis]) / PRIOR_WIDTH
            points[:, axis] = truncnorm.ppf(points[:, axis], *ends, centre[axis], PRIOR_WIDTH)
        weighted = replace(landscape)
        vars(weighted)["test_set"] = points, landscape.grade(points) > 0
        priors = {axis: {"prior": {"normal": [float(centre[axis]), PRIOR_WIDTH]}} for axis in axes}
        super().__init__(weighted, graded, seed, priors if on else None)

    def notes(self):
        assessment = self.learner.assess()
        return {"volume": assessment and assessment.volume, "true_volume": self.landscape.test_set[1].mean()}


def monotonic_axes(landscape):
    """+1 or -1 for each range that changes the outcome, and only ever one way."""
    probes, truth = landscape.test_set
    found = {}
    for axis in set(range(landscape.dims)) - landscape.choices.keys():
        others = probes.copy()
        others[:, axis] = np.roll(probes[:, axis], 1)
        changes = np.sign(others - probes)[:, axis] * (1.0 * (landscape.grade(others) > 0) - truth)
        if len(ways := set(changes) - {0}) == 1:
            found[axis] = ways.pop()
    return found


class Hinted(Player):
    def __init__(self, landscape, graded, seed, on, sign):
        words = {sign: "increasing", -sign: "decreasing"}
        hints = {axis: {"monotonic": words[way]} for axis, way in monotonic_axes(landscape).items()}
        super().__init__(landscape, graded, seed, hints if on else None)

    def notes(self):
        return {"warnings": len(self.learner.warnings())}


# For each feature: its player, and the name of its run with the feature off, which features may share.
FEATURES = {
    "cost": (partial(Timed, ratio=100), "cost"),
    "flat": (partial(Timed, ratio=1), "flat"),
    "informative": (partial(TwoFidelities, shift=0.04), "fidelity"),
    "misleading": (partial(TwoFidelities, shift=0.4), "fidelity"),
    "prior": (WithPrior, "prior"),
    "hints": (partial(Hinted, sign=1), "hints"),
    "wrong-hints": (partial(Hinted, sign=-1), "hints"),
}


def measure(make, landscape, mode, seed, on, cap):
    player = make(landscape, mode == "graded", seed, on)
    used = trials_to_target(player, getattr(player, "batch", 8), cap)
    result = {"cost": round(player.spent, 1), "runs": player.runs, "reached": used < cap}
    return result | (player.notes() if on and hasattr(player, "notes") else {})


def main():
    made = parser(__doc__)
    made.add_argument("feature", choices=FEATURES)
    made.add_argument("--cap", type=int, default=480, help="the most runs")
    add_landscapes(made)
    given = made.parse_args()
    make, baseline = FEATURES[given.feature]
    for mode in given.modes:
        print(f"{given.feature}, {mode}: cost off, cost on, off/on, runs off, runs on, off/on by seed")
        everything = []
        for landscape in named_landscapes(given.landscapes):
            if "hints" in given.feature and not monotonic_axes(landscape):
                continue
            pairs = [
                [
                    once(
                        given.out,
                        {"feature": name, "on": on, "landscape": landscape.name, "mode": mode, "seed": seed},
                        partial(measure, make, landscape, mode, seed, on, given.cap),
                    )
                    for name, on in ((baseline, False), (given.feature, True))
                ]
                for seed in seeds(given)
            ]
            everything += pairs
            each = " ".join(f"{off['cost'] / on['cost']:.2f}" for off, on in pairs)
            print(f"{summary(landscape.name, pairs)}   {each}", flush=True)
        capped = [sum(not pair[on]["reached"] for pair in everything) for on in (0, 1)]
        # A campaign that was cut short has spent too little to be compared.
        whole = [pair for pair in everything if all(run["reached"] for run in pair)]
        print(
            f"{summary('geometric mean', whole)}   {len(whole)} pairs; left out as capped off, on: {capped}"
        )


def summary(name, pairs):
    off, on, *runs = (
        geometric_mean(pair[k][key] for pair in pairs) for key in ("cost", "runs") for k in (0, 1)
    )
    return f"  {name:18}{off:7.0f}{on:7.0f}{off / on:6.2f}{runs[0]:6.0f}{runs[1]:6.0f}"


if __name__ == "__main__":
    main()
