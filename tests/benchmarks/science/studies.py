"""The templates' simulators, called in this process, with every run kept on disk.

A study takes its box, constants and rule from the template's own campaign.toml.
"""

import itertools
import json
import os
import tempfile
import time
import tomllib
import zlib
from pathlib import Path

import numpy as np
from scipy.stats import qmc

import job_templates
from job_templates.asteroid.collision import approach, deck, fragment, reaccumulate
from job_templates.asteroid.satellites import survey
from job_templates.cosmology import fit
from job_templates.magnetosphere.ena import invert
from job_templates.magnetosphere.ena.camera import Camera, View
from orchestrator.campaign.rule import Rule

TEMPLATES = Path(job_templates.__file__).parent
CACHE = Path(os.environ.get("SCIENCE_CACHE", Path(tempfile.gettempdir()) / "orchestrator-science"))


def from_unit(share, low, high, log=False, unit=None):
    return float(low * (high / low) ** share if log else low + share * (high - low))


class Study:
    name: str
    truth_size: int
    grid_sides: range
    targets = (0.8, 0.9, 0.95)
    most_trials = 400
    noisy = False

    def __init__(self):
        campaign = tomllib.loads((TEMPLATES / self.name / "campaign.toml").read_text())
        self.parameters, self.constants = campaign["parameters"], campaign.get("constants", {})
        self.rule = Rule(campaign["goal"]["success"])
        CACHE.mkdir(exist_ok=True)
        self.file = CACHE / f"{self.name}.jsonl"
        self.runs = dict(map(json.loads, self.file.read_text().splitlines())) if self.file.exists() else {}

    def simulate(self, point, seed):
        raise NotImplementedError

    def run(self, point, repeat=0):
        """The point with its outputs and CPU time. Each point and repeat has a seed of its own."""
        values = {name: point[name] for name in self.parameters}
        key = json.dumps([*values.values(), repeat])
        if key not in self.runs:
            started = time.process_time()
            outputs = self.simulate(values, seed=zlib.crc32(key.encode()))
            self.runs[key] = outputs | {"_cost": time.process_time() - started}
            with self.file.open("a") as file:
                print(json.dumps([key, self.runs[key]]), file=file)
        return point | self.runs[key]

    def outcomes(self, points, repeat=0):
        return np.array([self.rule.holds(self.run(point, repeat)) for point in points])

    def points(self, unit):
        """Rows of the unit cube, as physical values."""
        return [
            {
                name: from_unit(share, **axis)
                for (name, axis), share in zip(self.parameters.items(), row, strict=True)
            }
            for row in unit
        ]

    def probes(self):
        """Where the ground truth is run. No method sees these runs."""
        return qmc.Sobol(len(self.parameters), seed=12345).random(self.truth_size)

    def grid(self, side):
        """Cell centres, which cover a box better than a grid that includes its faces."""
        return np.array(list(itertools.product((np.arange(side) + 0.5) / side, repeat=len(self.parameters))))


class Asteroid(Study):
    name = "asteroid"
    truth_size = 512
    grid_sides = range(3, 8)
    targets = (0.7, 0.75, 0.8)
    most_trials = 120
    noisy = True

    def simulate(self, point, seed):
        impact = deck.Deck(
            point["velocity"], point["angle"], point["mass_ratio"], seed=seed, **self.constants
        )
        rock = fragment.evolve(approach.approach(impact), impact)
        bodies = reaccumulate.evolve(fragment.hand_off(rock, impact), impact)
        return survey(np.column_stack([bodies.position, bodies.velocity, bodies.mass]), impact.target_km)


class Magnetosphere(Study):
    name = "magnetosphere"
    truth_size = 4096
    grid_sides = range(3, 17)

    def __init__(self):
        super().__init__()
        self.image = invert.read_image(invert.CAMPAIGN_FOLDER / self.constants["image"])
        self.view = View(Camera(), *self.image.shape)

    def simulate(self, point, seed):
        return invert.invert(self.image, self.view, point)


class Cosmology(Study):
    name = "cosmology"
    truth_size = 32768
    grid_sides = range(3, 91)

    def __init__(self):
        super().__init__()
        self.tests = fit.choose_tests(self.constants["tests"])

    def simulate(self, point, seed):
        return fit.judge(fit.Universe(**point), self.tests)


STUDIES = {study.name: study for study in (Asteroid, Magnetosphere, Cosmology)}
