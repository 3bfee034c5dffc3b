"""Campaigns whose trials come from a formula, so that the right map is known and no simulator has to run."""

import csv
import math

import numpy as np
from harness import Study

from orchestrator.campaign.campaign import Campaign
from orchestrator.cli import app
from orchestrator.learning.cube import Cube

UNIT = {"low": 0.0, "high": 1.0}


def cli(*words):
    """A command in this process, which saves the seconds that the learner takes to load."""
    app([str(word) for word in words], standalone_mode=False)


def made_up(root, parameters, formula, count=60, **goal):
    """`formula` gives the output `y` of a point, or None for a failed run. Success is `y > 0`."""
    study = Study(root).write(
        parameters=parameters, simulator={"command": "true"}, goal={"success": "y > 0", **goal}
    )
    cube = Cube(Campaign.load(study.root).space)
    with (study.root / "runs.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, [*parameters, "y", "state"])
        table.writeheader()
        for point in cube.decode(cube.sample(count, np.random.default_rng(1))):
            y = formula(**point)
            table.writerow({**point, "y": y, "state": "failed" if y is None else ""})
    cli("import", study.root, study.root / "runs.csv")
    return study


def interval(root):
    return made_up(
        root,
        {"x": {"low": 1.0, "high": 1e4, "log": True, "unit": "kg"}},
        lambda x: 1 - abs(math.log10(x) - 2),
        25,
    )


def two_discs(root):
    def y(a, b):
        return max(0.2 - math.dist((a, b), (0.27, 0.3)), 0.14 - math.dist((a, b), (0.75, 0.75)))

    return made_up(root, {"a": UNIT, "b": UNIT}, y, 120)


def ball_with_crashes(root):
    parameters = {
        "velocity": {"low": 3.0, "high": 7.0, "unit": "km/s"},
        "angle": {"low": 10.0, "high": 80.0, "unit": "degrees"},
        "mass_ratio": {"low": 1.0, "high": 1e4, "log": True},
    }

    def y(velocity, angle, mass_ratio):
        point = (velocity - 3) / 4, (angle - 10) / 70, math.log10(mass_ratio) / 4
        return None if velocity > 6.4 else 0.33**2 - math.dist(point, (0.42, 0.5, 0.5)) ** 2

    return made_up(root, parameters, y, 90)


def categories(root):
    parameters = {
        "speed": {"low": 0.0, "high": 10.0, "unit": "m/s"},
        "layers": {"low": 1, "high": 4, "integer": True},
        "material": {"choices": ["basalt", "ice", "iron"]},
    }

    def y(speed, layers, material):
        return speed - layers - {"basalt": 4, "ice": 1, "iron": 12}[material]

    return made_up(root, parameters, y, constraints=["speed + layers < 13"])


def ten_parameters(root):
    return made_up(
        root, {f"p{n}": UNIT for n in range(10)}, lambda p3, p7, p8, **_: p3 + 0.7 * p7 + 0.3 * p8 - 1.2, 70
    )


def no_success(root):
    return made_up(root, {"a": UNIT, "b": UNIT, "c": UNIT}, lambda a, b, c: -1 - a, 15)
