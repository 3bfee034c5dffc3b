"""`demo` as a new user gets it: from a built package, outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_wheel(folder):
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def assert_demo_maps_stability(program, cwd, environment=None):
    said = call(program, "demo", cwd=cwd, env=environment)
    assert "map.png" in said and (cwd / "orchestrator-demo/map.png").read_bytes().startswith(b"\x89PNG")
    (cwd / "points.csv").write_text("a,e\n1.7,0.5\n4.8,0.1\n")
    predicted = call(program, "predict", "orchestrator-demo", "points.csv", cwd=cwd, env=environment)
    close_in, far_out = (float(row.split(",")[-1]) for row in predicted.splitlines()[1:])
    assert close_in < 0.5 < far_out
    assert json.loads(call(program, "status", "orchestrator-demo", "--json", cwd=cwd, env=environment))[
        "finished"
    ]


def test_the_wheel_holds_all_that_the_demo_needs(tmp_path):
    site = tmp_path / "site"
    call(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        site,
        build_wheel(tmp_path),
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    homes = "import job_templates, orchestrator; print(job_templates.__file__, orchestrator.__file__)"
    assert call(sys.executable, "-c", homes, cwd=tmp_path, env=environment).count(str(site)) == 2
    assert_demo_maps_stability(site / "bin/orchestrator", tmp_path, environment)


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_environment_with_no_extras_runs_the_demo(tmp_path, source):
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    call(
        tmp_path / "venv/bin/pip",
        "install",
        build_wheel(tmp_path) if source == "wheel" else f"git+{CHECKOUT.as_uri()}",
    )
    assert_demo_maps_stability(tmp_path / "venv/bin/orchestrator", tmp_path)
