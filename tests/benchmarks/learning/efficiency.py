"""Measure trials to F1 >= 0.95, and append one JSON line a run to a file. Runs already there are skipped.

python tests/benchmarks/learning/efficiency.py auto --mode labels --landscapes blob held-out --out runs.jsonl
"""

import argparse
import json
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import sklearn
from held_out import HELD_OUT
from landscape import Landscape
from protocol import BATCH, Product, contender, trials_to_target
from threadpoolctl import threadpool_limits
from tuning import TUNING
from yardstick import YARDSTICK

SUITES = {"yardstick": YARDSTICK, "tuning": TUNING, "held-out": HELD_OUT}
LANDSCAPES = {landscape.name: landscape for suite in SUITES.values() for landscape in suite}


def named_landscapes(names: list[str]) -> list[Landscape]:
    """Each name is that of a suite or of one landscape."""
    return [each for name in names for each in SUITES.get(name) or [LANDSCAPES[name]]]


def read_runs(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def once(out: Path, key: dict, measure: Callable[[], dict]) -> dict:
    """The run with this key: from the file, or else measured now and appended to it."""
    run = next((run for run in read_runs(out) if key.items() <= run.items()), None)
    if run is None:
        started = time.process_time()
        run = key | measure() | {"seconds": round(time.process_time() - started, 2)}
        with out.open("a") as file:
            print(json.dumps(run, separators=(",", ":")), file=file)
    return run


class Tallied(Product):
    """Also keeps, for each tenth of predicted probability: probes, sum of predictions, successes."""

    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self.tenths = np.zeros((3, 10))

    def step(self, n: int) -> np.ndarray:
        outcomes = super().step(n)
        probes, truth = (part[:512] for part in self.landscape.test_set)
        predicted = self.probability(probes)
        tenth = np.minimum(10 * predicted, 9).astype(int)
        self.tenths += [np.bincount(tenth, weights, 10) for weights in (None, predicted, truth)]
        return outcomes


def measure(name: str, landscape: Landscape, mode: str, seed: int, batch: int) -> dict:
    player = (contender if name.startswith("peer:") else Tallied)(name, landscape, mode == "graded", seed)
    result = {"trials": trials_to_target(player, batch)}
    return result | ({"tenths": player.tenths.round(1).tolist()} if isinstance(player, Tallied) else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("strategy", help="a strategy of the product, or a peer such as peer:burl+")
    parser.add_argument("--mode", choices=["labels", "graded"], required=True)
    parser.add_argument("--landscapes", nargs="+", choices=[*SUITES, *LANDSCAPES], default=list(SUITES))
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--batch", type=int, default=BATCH)
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()

    medians = []
    for landscape in named_landscapes(given.landscapes):
        trials = []
        for seed in range(given.first_seed, given.first_seed + given.seeds):
            key = {"strategy": given.strategy, "mode": given.mode, "batch": given.batch}
            key |= {"landscape": landscape.name, "seed": seed}
            run = once(
                given.out, key, partial(measure, given.strategy, landscape, given.mode, seed, given.batch)
            )
            trials.append(run["trials"])
        medians.append(statistics.median(trials))
        print(f"{landscape.name:18}{medians[-1]:5g}   {trials}", flush=True)
    print(f"{'geometric mean':18}{statistics.geometric_mean(medians):5.1f}")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn|scipy|peers")
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    with threadpool_limits(1):
        main()
