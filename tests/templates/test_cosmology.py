import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from job_templates.cosmology import fit
from job_templates.cosmology.fit import Universe

CONCORDANCE = Universe(0.3, -1)


def best_omega_m(test):
    return optimize.minimize_scalar(lambda omega_m: test(Universe(omega_m, -1))[0], bounds=(0.1, 0.5)).x


@pytest.mark.parametrize("universe", [CONCORDANCE, Universe(0.1, -2), Universe(0.5, -0.4)])
def test_distances_match_adaptive_quadrature(universe):
    redshifts = np.array([0.01, 1, 1090])
    expected = [integrate.quad(lambda z: 1 / universe.expansion(z), 0, end)[0] for end in redshifts]
    assert universe.distance(redshifts) == pytest.approx(expected, rel=1e-5)


def test_each_data_set_gives_its_known_matter_density():
    assert best_omega_m(fit.bao) == pytest.approx(0.297, abs=0.002)
    assert best_omega_m(fit.cmb) == pytest.approx(0.316, abs=0.005)


@pytest.mark.skipif("PANTHEON" not in os.environ, reason="set PANTHEON to the folder of the binned files")
def test_pantheon():
    folder = Path(os.environ["PANTHEON"])
    supernovae = fit.Supernovae(folder / "lcparam_DS17f.txt", folder / "sys_DS17f.txt")
    assert supernovae(CONCORDANCE) == pytest.approx((39.3, 39), abs=0.1)
    assert best_omega_m(supernovae) == pytest.approx(0.296, abs=0.003)


def test_fishers_method_matches_scipy():
    found = fit.judge(Universe(0.31, -0.95), fit.choose_tests("bao, cmb"))
    expected = stats.combine_pvalues(
        [stats.chi2.sf(found["bao_chi2"], 12), stats.chi2.sf(found["cmb_chi2"], 1)]
    )
    assert (found["fisher"], found["p"]) == pytest.approx(tuple(expected))
    assert found["sigma"] == pytest.approx(stats.norm.isf(expected.pvalue / 2))


def test_far_from_the_data_the_outputs_stay_finite_and_right():
    found = fit.judge(Universe(0.1, -0.4), fit.choose_tests("cmb"))
    assert found["cmb_p"] == 0
    assert found["sigma"] == pytest.approx(math.sqrt(found["cmb_chi2"]))


def write_supernovae(folder, random):
    """Made-up files in Pantheon's format, with correlated errors."""
    z = np.geomspace(0.02, 1.5, 10)
    systematics = 0.03**2 * np.exp(-abs(np.subtract.outer(z, z)))
    magnitude = 24 + 5 * np.log10((1 + z) * CONCORDANCE.distance(z))
    magnitude += random.multivariate_normal(0 * z, systematics + 0.02**2 * np.eye(10))
    rows = [f"sn{i} {z[i]} {z[i]} 0 {magnitude[i]} 0.02 0 0" for i in range(10)]
    (folder / "lc.txt").write_text("\n".join(["#name zcmb zhel dz mb dmb x1 dx1 color", *rows]))
    np.savetxt(folder / "sys.txt", [10, *systematics.ravel()])
    return folder / "lc.txt", folder / "sys.txt"


def test_the_true_universe_has_uniform_p_values(tmp_path):
    random = np.random.default_rng(0)
    tests = [fit.Supernovae(*write_supernovae(tmp_path, random)) for _ in range(300)]
    p_values = [fit.judge(CONCORDANCE, {"supernovae": test})["p"] for test in tests]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def run(folder, *arguments):
    command = [sys.executable, fit.__file__, "--omega-m=0.3", "--w=-1e0", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_tests_run_separately_combine_to_the_joint_result(tmp_path):
    table, systematics = write_supernovae(tmp_path, np.random.default_rng(0))
    results = {}
    for tests in ("bao", "cmb", "supernovae", "bao,cmb,supernovae"):
        run(
            tmp_path, f"--tests={tests}", f"--supernovae={table}", f"--covariance={systematics}"
        ).check_returncode()
        results[tests] = json.loads((tmp_path / "result.json").read_text())
    joint = results.pop("bao,cmb,supernovae")
    assert "cmb_p" not in results["bao"]
    assert joint["fisher"] == pytest.approx(
        -2 * sum(math.log(results[name][f"{name}_p"]) for name in results)
    )


def test_mistakes_are_named(tmp_path):
    table, systematics = write_supernovae(tmp_path, np.random.default_rng(0))
    for arguments, message in [
        (["bao,lensing"], "'lensing' is not a test"),
        ([""], "'' is not a test"),
        (["supernovae"], "needs two files"),
        (["supernovae", systematics, table], "sys.txt cannot be read"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.choose_tests(*arguments)
    systematics.write_text("2\n1\n0\n0\n1")
    with pytest.raises(ValueError, match="must hold the number 10"):
        fit.Supernovae(table, systematics)
