"""What the benchmarks here share: the landscapes of the learning benchmark, and a file of finished runs."""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "learning"))

from efficiency import LANDSCAPES, SUITES, named_landscapes, once
from protocol import Product, f1, trials_to_target

from orchestrator import Learner

__all__ = ["f1", "named_landscapes", "once", "trials_to_target"]
warnings.filterwarnings("ignore", module="sklearn|scipy")


class Player(Product):
    """The product on a landscape. `extras` adds keys to parameters by axis, and `settings` go to the Learner."""

    def __init__(self, landscape, graded, seed, extras=None, **settings) -> None:
        super().__init__("auto", landscape, graded, seed)
        parameters = {
            name: parameter.model_dump() | (extras or {}).get(axis, {})
            for axis, (name, parameter) in enumerate(self.learner.space.parameters.items())
        }
        self.learner = Learner(parameters, self.rule, seed=seed, **settings)
        self.rng = np.random.default_rng(seed)
        self.spent, self.runs = 0.0, 0

    def simulate(self, unit: np.ndarray, point: dict) -> tuple[np.ndarray, float]:
        """The clauses at one point, and what the run cost."""
        return self.landscape.clauses(unit[None])[:, 0], 1.0

    def run(self, points: list[dict]) -> np.ndarray:
        results, outcomes = [], []
        for point, unit in zip(points, self.to_unit(points), strict=True):
            clauses, cost = self.simulate(unit, point)
            results.append(point | self.reported(clauses) | {"_cost": cost})
            outcomes.append(clauses.min() > 0)
            self.spent, self.runs = self.spent + cost, self.runs + 1
        self.learner.ingest(results)
        return np.array(outcomes)


def parser(description: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    made.add_argument("--seeds", type=int, default=3)
    made.add_argument("--first-seed", type=int, default=0)
    made.add_argument("--out", type=Path, required=True, help="runs that are already in it are not repeated")
    return made


def add_landscapes(made: argparse.ArgumentParser) -> None:
    made.add_argument("--landscapes", nargs="+", choices=[*SUITES, *LANDSCAPES], default=["held-out"])
    made.add_argument("--modes", nargs="+", choices=["graded", "labels"], default=["graded", "labels"])


def seeds(given: argparse.Namespace) -> range:
    return range(given.first_seed, given.first_seed + given.seeds)
