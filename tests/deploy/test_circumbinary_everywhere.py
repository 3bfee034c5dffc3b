"""The whole circumbinary campaign, with only [cluster] and [store] changed, wherever it can run."""

import json
import subprocess
import tomllib

import pytest
from harness import ORCHESTRATOR, wait_until
from head_node import chain_of_jobs, cron

from orchestrator.store.records import Attempt

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3000)]
PATIENCE = 2400


def circumbinary(study, store=None):
    subprocess.run([*ORCHESTRATOR, "init", "circumbinary", study.root], check=True, capture_output=True)
    study.tables = tomllib.loads(study.folder.campaign_file.read_text()) | {
        "cluster": study.tables["cluster"]
    }
    return study.write(**({"store": {"url": store}} if store else {}))


def assert_mapped(study):
    """Every trial ran once, and the outcomes follow Holman and Wiegert's (1999) fit of the critical radius."""
    trials = json.loads(study.call("trials", "--format", "json"))
    assert [trial["state"] for trial in trials] == ["completed"] * study.tables["budget"]["trials"]
    assert len(study.records(Attempt)) == len(list(study.folder.trials.glob("*/attempt-*"))) == len(trials)
    clear_cases = []
    for trial in trials:
        a, e, mu = (trial["parameters"][name] for name in ("a", "e", "mu"))
        critical = (
            1.6 + 5.1 * e - 2.22 * e**2 + 4.12 * mu - 4.27 * e * mu - 5.09 * mu**2 + 4.61 * (e * mu) ** 2
        )
        if abs(a / critical - 1) > 0.2:
            clear_cases.append(trial["success"] == (a > critical))
    assert clear_cases and all(clear_cases)


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
@pytest.mark.parametrize("backend", ["local", "slurm", "openpbs", "dask"])
def test_with_a_kill_9_and_a_resume_midway(backend, store, request, make_study):
    cluster = (
        request.getfixturevalue(backend).cluster if backend in ("slurm", "openpbs") else {"backend": backend}
    )
    url = request.getfixturevalue("postgres").new_member() if store == "postgres" else None
    study = circumbinary(make_study(**cluster), url)
    scheduler = study.start()
    wait_until(lambda: study.status()["trials"]["completed"] >= 40 or scheduler.poll() is not None, PATIENCE)
    study.kill(scheduler)
    assert 40 <= study.status()["trials"]["completed"] < 100, study.output
    study.call("resume")
    assert_mapped(study)
    assert study.folder.sqlite.exists() == (store == "sqlite")


def test_on_slurm_from_cron(slurm, make_study):
    study = circumbinary(make_study(**slurm.cluster, jobs=4, trials_per_job=4))
    with cron(study):
        wait_until(lambda: study.status()["finished"] and not slurm.live_jobs(), PATIENCE)
    assert_mapped(study)


def test_on_slurm_as_a_chain_of_jobs(slurm, make_study):
    study = circumbinary(make_study(**slurm.cluster, jobs=1))
    first = chain_of_jobs(study, "sbatch", f"--partition={slurm.queue}", "--time=1")
    # On a fast machine, one minute would be enough for the whole campaign.
    wait_until(lambda: study.status()["trials"]["completed"] >= 10, PATIENCE)
    subprocess.run(["scancel", first], capture_output=True)
    wait_until(lambda: study.status()["finished"] and not slurm.live_jobs(), PATIENCE)
    assert_mapped(study)
    assert (study.folder.logs / "scheduler-job.log").read_text().count("next:") >= 2
