"""Measure trials to F1 >= 0.95, and append one JSON line a run to a file. Runs already there are skipped.

python tests/benchmarks/learning/efficiency.py auto --mode labels --landscapes blob held-out --out runs.jsonl
"""

import argparse
import json
import statistics
import time
import warnings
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


def read_runs(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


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
    started = time.process_time()
    player = (contender if name.startswith("peer:") else Tallied)(name, landscape, mode == "graded", seed)
    result = {"trials": trials_to_target(player, batch), "seconds": round(time.process_time() - started, 2)}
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

    done, medians = read_runs(given.out), []
    for landscape in (each for name in given.landscapes for each in SUITES.get(name) or [LANDSCAPES[name]]):
        trials = []
        for seed in range(given.first_seed, given.first_seed + given.seeds):
            key = {"strategy": given.strategy, "mode": given.mode, "batch": given.batch}
            key |= {"landscape": landscape.name, "seed": seed}
            run = next((run for run in done if key.items() <= run.items()), None)
            if run is None:
                run = key | measure(given.strategy, landscape, given.mode, seed, given.batch)
                with given.out.open("a") as file:
                    print(json.dumps(run, separators=(",", ":")), file=file)
            trials.append(run["trials"])
        medians.append(statistics.median(trials))
        print(f"{landscape.name:18}{medians[-1]:5g}   {trials}", flush=True)
    print(f"{'geometric mean':18}{statistics.geometric_mean(medians):5.1f}")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn|scipy|peers")
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    with threadpool_limits(1):
        main()
