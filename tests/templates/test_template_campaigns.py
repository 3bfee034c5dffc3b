"""The science templates, from `orchestrator init` to their maps."""

import json
import os
import re
import subprocess
import tomllib

import numpy as np
import pytest
import sandbox
from harness import ORCHESTRATOR, wait_until
from published import critical_radius
from scipy.stats import qmc

from orchestrator import Learner
from orchestrator.exchange.folder import STDOUT


def begin(study, template, trials=None, constants=(), **tables):
    """The template as `init` writes it, on the study's own back end."""
    subprocess.run([*ORCHESTRATOR, "init", template, study.root], check=True)
    written = tomllib.loads(study.folder.campaign_file.read_text())
    for module in written["simulator"].get("requires", []):
        pytest.importorskip(module)
    written["constants"] |= dict(constants)
    study.tables = written | {"cluster": study.tables["cluster"]}
    return study.write(trials, **tables)


def finish(study):
    study.call("run")
    trials = json.loads(study.call("trials", "--format", "json"))
    assert [trial["state"] for trial in trials] == ["completed"] * study.tables["budget"]["trials"]
    return trials


def learned(study, trials):
    strategy = study.tables.get("learner", {}).get("strategy", "auto")
    learner = Learner(study.tables["parameters"], study.tables["goal"]["success"], strategy=strategy)
    learner.ingest([trial["parameters"] | trial["outputs"] for trial in trials])
    return lambda points: list(learner.predict(points) > 0.5)


@pytest.mark.parametrize(
    ("template", "constants", "output"),
    [
        ("circumbinary", {"periods": 100}, "survival_periods"),
        ("asteroid", {"particles": 200}, "remnant"),
        ("magnetosphere", {}, "misfit"),
        ("cosmology", {}, "sigma"),
        ("opensph", {"particles": 300, "days": 0.2, "opensph": os.environ.get("OPENSPH")}, "remnant"),
    ],
)
def test_a_copied_template_runs(make_study, template, constants, output):
    if None in constants.values():
        pytest.skip("set OPENSPH to the path of opensph-impact")
    study = begin(make_study("it's a $folder", jobs=1), template, 2, constants)
    assert (study.root / "example-map.png").is_file()
    assert "example-map.png" in (study.root / "README.md").read_text()
    assert all(trial["outputs"][output] > 0 for trial in finish(study))


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("template", "inside", "outside"),
    [
        ("asteroid", [[5, 45, 90]], [[6, 20, 5], [4, 45, 5000]]),
        ("magnetosphere", [[3.5, 1, 150]], [[3.5, 0.1, 150], [3.5, 1, 240]]),
        ("cosmology", [[0.305, -1.03]], [[0.25, -1], [0.3, -1.5], [0.3, -0.7]]),
    ],
    ids=["asteroid", "magnetosphere", "cosmology"],
)
def test_a_whole_campaign_on_slurm(on_slurm, template, inside, outside):
    study = begin(on_slurm, template)
    predict = learned(study, finish(study))
    assert predict(inside + outside) == [True] * len(inside) + [False] * len(outside)
    assert all(job.batch_id.isdigit() for job in study.jobs())


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_papers_method_finds_the_published_stability_boundary_on_slurm(on_slurm):
    study = begin(on_slurm, "circumbinary", learner={"strategy": "svm-pool"})
    predict = learned(study, finish(study))
    from job_templates.circumbinary.orbit import survival_periods

    points = qmc.scale(qmc.Sobol(3, seed=1).random(256), [1.5, 0, 0.1], [5, 0.7, 0.5])
    published = points[:, 0] > critical_radius(*points.T[1:])
    simulated = np.mean(published == [survival_periods(*point, 10000) == 10000 for point in points])
    mapped = np.mean(published == predict(points))
    print(f"agreement with the published boundary: simulator {simulated:.3f}, map {mapped:.3f}")
    assert mapped >= simulated - 0.03


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_preempted_impact_continues_to_the_same_outcome(on_slurm, slurm, make_study):
    box = {"velocity": (4.9, 5.1), "angle": (44, 46), "mass_ratio": (110, 120)}
    parameters = {name: {"low": low, "high": high} for name, (low, high) in box.items()}
    calm, preempted = (
        begin(study, "asteroid", 1, {"particles": 8000}, parameters=parameters, cluster={"jobs": 1})
        for study in (make_study("calm"), on_slurm)
    )
    deck = preempted.root / "impact.toml"
    deck.write_text(deck.read_text().replace("checkpoint_seconds = 600", "checkpoint_seconds = 0.5"))
    slurm.set_grace(30)
    scheduler = preempted.start()

    def logged_time(attempt, words):
        log = preempted.folder.work(1, attempt) / STDOUT
        found = log.exists() and re.search(rf"{words} at (\S+)", log.read_text())
        return found and float(found[1])

    def preempt(attempt, stage, after_seconds):
        saved = preempted.folder.work(1, attempt) / f"{stage}.npz"
        wait_until(lambda: saved.exists() and np.load(saved)["time"] > after_seconds, 600)
        (job,) = sandbox.slurm("squeue", "-h", "-p", slurm.queue, "-t", "running", "-o", "%i").split()
        slurm.preempt(slurm.node_of(job))
        resumed_at = wait_until(lambda: logged_time(attempt + 1, f"{stage}: resuming"), 600)
        print(f"{stage} was preempted at {resumed_at} s")
        assert resumed_at == logged_time(attempt, f"{stage}: saved") > after_seconds

    preempt(1, "fragment", after_seconds=20)
    preempt(2, "reaccumulate", after_seconds=500)
    preempted.finish(scheduler)

    assert preempted.causes() == ["preempted", "preempted", "completed"]
    (expected,), (found,) = finish(calm), finish(preempted)
    assert (found["outputs"], found["success"]) == (expected["outputs"], True)
    assert (preempted.folder.work(1, 3) / "bodies.txt").read_text() == (
        calm.folder.work(1, 1) / "bodies.txt"
    ).read_text()
