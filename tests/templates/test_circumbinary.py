import json
import subprocess
import sys

import pytest
from published import critical_radius
from scipy.stats import qmc

pytest.importorskip("rebound")
from job_templates.circumbinary import orbit


def test_stability_follows_the_published_boundary():
    points = qmc.scale(qmc.Sobol(3, seed=0).random(64), [1.5, 0, 0.1], [5, 0.7, 0.5])
    disagreements = [
        a / critical_radius(e, mu)
        for a, e, mu in points
        if (orbit.survival_periods(a, e, mu, 1000) == 1000) != (a > critical_radius(e, mu))
    ]
    assert len(disagreements) <= 5
    assert all(abs(ratio - 1) < 0.15 for ratio in disagreements)


@pytest.mark.parametrize(("a", "stable"), [(1.6, False), (4.5, True)])
def test_the_program_writes_its_verdict(tmp_path, a, stable):
    arguments = f"--a {a} --e 0.3 --mu 0.3 --periods 500".split()
    subprocess.run([sys.executable, orbit.__file__, *arguments], cwd=tmp_path, check=True)
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["stable"] is stable
    assert (result["survival_periods"] == 500) is stable
