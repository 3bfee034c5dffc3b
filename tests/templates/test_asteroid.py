import json
import math
import signal
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from scipy.spatial.distance import pdist

pytest.importorskip("numba")
pytest.importorskip("rebound")
from job_templates.asteroid import satellites
from job_templates.asteroid.collision import basalt, fragment, reaccumulate
from job_templates.asteroid.collision.approach import approach
from job_templates.asteroid.collision.deck import DENSITY, Deck, G
from job_templates.asteroid.collision.neighbours import overlapping_pairs
from job_templates.asteroid.collision.particles import Spheres

DISRUPTION_ENERGY = 1.74e5  # J/kg, for basalt of radius 50 km at 5 km/s (Benz and Asphaug 1999)


def potential_energy(state, softening=0.0):
    i, j = np.triu_indices(len(state.mass), 1)
    return -G * (state.mass[i] * state.mass[j] / np.hypot(pdist(state.position), softening)).sum()


def kinetic_energy(state):
    return state.mass @ (state.velocity**2).sum(axis=1) / 2


@pytest.mark.parametrize("impact", [(5, 45, 70), (7, 10, 1), (3, 80, 1e4)])
def test_the_impact_conserves_momentum_and_energy(impact):
    deck = Deck(*impact, particles=500)
    rock = approach(deck)

    def energy():
        return kinetic_energy(rock) + rock.mass @ rock.energy + potential_energy(rock, rock.smoothing[0] / 2)

    momentum_before, energy_before, brought = rock.mass @ rock.velocity, energy(), kinetic_energy(rock)
    fragment.evolve(rock, deck)
    assert np.linalg.norm(rock.mass @ rock.velocity - momentum_before) < 1e-10 * np.linalg.norm(
        momentum_before
    )
    assert abs(energy() - energy_before) < 1e-3 * brought
    assert rock.mass @ rock.energy > 0.005 * brought, "the bodies must really have collided"


@pytest.mark.parametrize(("share", "half_survives"), [(0.5, True), (2, False)])
def test_half_survives_within_a_factor_of_two_of_the_published_energy(share, half_survives):
    deck = Deck(5, 45, 5000**2 / (2 * share * DISRUPTION_ENERGY))
    bodies = reaccumulate.evolve(fragment.hand_off(fragment.evolve(approach(deck), deck), deck), deck)
    assert (bodies.mass.max() > deck.target_mass / 2) == half_survives


@pytest.mark.parametrize("count", [200, 2 * reaccumulate.TREE_ABOVE])
def test_merging_conserves_mass_and_momentum(count):
    random = np.random.default_rng(0)
    cloud = Spheres(
        0, random.normal(0, 5e4, (count, 3)), random.normal(5, 10, (count, 3)), np.full(count, 1e15)
    )
    after = reaccumulate.advance(cloud, 10, 100)
    assert len(after.mass) < 0.95 * count
    assert after.mass.sum() == pytest.approx(cloud.mass.sum())
    assert after.mass @ after.velocity == pytest.approx(cloud.mass @ cloud.velocity, rel=2e-3)


def orbiter(pericentre, speed_over_circular, mass=1e15):
    speed = speed_over_circular * math.sqrt(G * (Deck(5, 45, 10).target_mass + mass) / pericentre)
    return [pericentre, 0, 0, 0, speed, 0, mass]


TARGET = [0, 0, 0, 0, 0, 0, Deck(5, 45, 10).target_mass]


def test_a_close_orbit_keeps_its_energy_for_four_days():
    table = np.array([TARGET, orbiter(6e4, 1.2)])
    before = Spheres(100, table[:, :3].copy(), table[:, 3:6].copy(), table[:, 6].copy())
    after = reaccumulate.evolve(before, Deck(5, 45, 10))
    assert after.time >= 4 * 86400
    energies = [kinetic_energy(state) + potential_energy(state) for state in (before, after)]
    assert energies[1] == pytest.approx(energies[0], rel=5e-3)


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (orbiter(2e5, 1), 1),
        (orbiter(2e5, 1.3), 1),
        (orbiter(2e5, 0.5), 0),  # falls back
        (orbiter(2e5, 1.5), 0),  # escapes
        (orbiter(4e7, 1), 0),  # the Sun takes it
    ],
)
def test_what_counts_as_a_satellite(body, count):
    found = satellites.survey(np.array([body, TARGET]), target_km=100)
    diameter = (6e15 / (math.pi * DENSITY)) ** (1 / 3) / 1000
    assert found == pytest.approx({"remnant": 1, "satellites": count, "satellite_km": count * diameter})


def test_a_boulder_at_rest_on_the_remnant_is_part_of_it():
    found = satellites.survey(np.array([TARGET, orbiter(7.5e4, 0, TARGET[6] / 8)]), target_km=100)
    assert found == pytest.approx({"remnant": 1.125, "satellites": 0, "satellite_km": 0})


@pytest.mark.parametrize("spread", [0.5, 5, 50])
def test_the_neighbour_search_finds_exactly_the_overlapping_pairs(spread):
    random = np.random.default_rng(1)
    position, smoothing = random.normal(0, spread, (400, 3)), random.uniform(0.5, 2, 400)
    position[0] = 1e4
    i, j = np.triu_indices(400, 1)
    near = pdist(position) < smoothing[i] + smoothing[j]
    found = np.sort(overlapping_pairs(position, smoothing), axis=1)
    assert near.any()
    assert sorted(found.tolist()) == np.column_stack([i[near], j[near]]).tolist()


def test_the_largest_principal_stress():
    for matrix in [*np.random.default_rng(2).normal(0, 1e8, (20, 3, 3)), np.eye(3), np.zeros((3, 3))]:
        symmetric = matrix + matrix.T
        assert basalt.largest_eigenvalue(symmetric) == pytest.approx(np.linalg.eigvalsh(symmetric)[-1])


def start(folder, stage):
    command = [sys.executable, "-m", f"job_templates.asteroid.collision.{stage}", "impact.toml"]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def write_deck(folder, **settings):
    folder.mkdir(exist_ok=True)
    (folder / "impact.toml").write_text("\n".join(f"{key} = {value}" for key, value in settings.items()))


def test_a_run_stopped_in_both_stages_ends_exactly_as_one_left_alone(tmp_path):
    calm, stopped = tmp_path / "calm", tmp_path / "stopped"
    for folder in (calm, stopped):
        write_deck(folder, **asdict(Deck(5, 45, 80, particles=1200)))
    for stage, product, number in [
        ("fragment", "fragments.npz", signal.SIGUSR1),
        ("reaccumulate", "bodies.txt", signal.SIGTERM),
    ]:
        with start(stopped, stage) as process:
            assert "starting" in process.stdout.readline()
            process.send_signal(number)
            assert "saved" in process.stdout.read()
        assert not (stopped / product).exists()
        for folder, word in [(stopped, "resuming"), (calm, "starting")]:
            with start(folder, stage) as process:
                assert word in process.stdout.read()
            assert process.returncode == 0
    assert (stopped / "bodies.txt").read_text() == (calm / "bodies.txt").read_text()

    subprocess.run(
        [sys.executable, satellites.__file__, "bodies.txt", "--target-km=100"], cwd=calm, check=True
    )
    assert 0.5 < json.loads((calm / "result.json").read_text())["remnant"] < 0.8


def test_a_bad_deck_is_named_without_a_traceback(tmp_path):
    write_deck(tmp_path, velocity_km_s=5, angle_degrees=45, mass_ratio=0.01)
    with start(tmp_path, "reaccumulate") as process:
        assert process.stdout.read().startswith("impact.toml: mass_ratio is the target's mass over")
    assert process.returncode == 1
