"""Each file in deploy/ that keeps a campaign going. `--detach` and `--once` are among the head node's scenarios."""

import subprocess

import pytest
from harness import counting, wait_until
from head_node import chain_of_jobs, cron, systemd_user

GATED = {"command": counting("--gate")}


@pytest.fixture(
    params=[pytest.param("slurm", marks=pytest.mark.slurm), pytest.param("openpbs", marks=pytest.mark.slow)]
)
def site(request):
    """The batch system, the words that submit to it, and the command that cancels."""
    system = request.getfixturevalue(request.param)
    queue = system.cluster["queue"]
    words = (
        (["sbatch", "-p", queue], "scancel") if request.param == "slurm" else (["qsub", "-q", queue], "qdel")
    )
    return system, *words


def test_a_chain_of_jobs_outlives_the_loss_of_one_and_ends_with_the_campaign(site, make_study):
    system, submit, cancel = site
    study = make_study("it's a $(run)", **system.cluster).write(6, simulator=GATED)
    first = chain_of_jobs(study, *submit)
    study.wait_for_starts(2)
    wait_until(lambda: study.store.header().epoch == 2)
    subprocess.run([cancel, first], check=True)
    wait_until(lambda: study.store.header().epoch > 2)
    study.open_gate()
    wait_until(lambda: study.status()["finished"] and not system.live_jobs())
    study.assert_complete(6)
    assert (study.folder.logs / "scheduler-job.log").read_text().count("next:") == 2


def test_a_chain_of_jobs_does_not_revive_a_halted_campaign(slurm, on_slurm):
    study = on_slurm.write(cluster={"queue": "nosuch"})
    chain_of_jobs(study, "sbatch", "-p", slurm.queue, SCHEDULER_JOB_PATIENCE="0")
    wait_until(lambda: not slurm.live_jobs())
    said = (study.folder.logs / "scheduler-job.log").read_text()
    assert said.count("next:") == len(study.jobs()) == 1 and "invalid partition" in said


def test_a_chain_whose_jobs_die_at_once_ends(slurm, on_slurm):
    study = on_slurm.write()
    study.wrap("orchestrator", "kill -9 $PPID")
    chain_of_jobs(study, "sbatch", "-p", slurm.queue, PATH=study.environment["PATH"])
    wait_until(lambda: not slurm.live_jobs())
    assert "5 jobs in a row" in (study.folder.logs / "scheduler-job.log").read_text()


@pytest.mark.slow
def test_systemd_restarts_a_killed_scheduler_and_never_ends_a_trial(make_study, tmp_path):
    study = make_study("it's a $run 100%").write(simulator=GATED)
    with systemd_user(tmp_path / "home") as inside:
        unit = inside("systemd-escape", "--template", "orchestrator@.service", "--path", study.root)

        def shown(name):
            return inside("systemctl", "--user", "show", "--value", "-p", name, unit)

        inside("systemctl", "--user", "enable", "--now", unit)
        study.wait_for_starts(2)
        wait_until(lambda: study.store.header().epoch == 2)
        inside("systemctl", "--user", "kill", "--kill-whom=main", "--signal=KILL", unit)
        wait_until(lambda: study.store.header().epoch == 4 and study.status()["scheduler"], 200)
        assert shown("NRestarts") == "1"
        inside("systemctl", "--user", "restart", unit)
        study.open_gate()
        wait_until(lambda: shown("ActiveState") == "inactive")
        assert shown("Result") == "success"
    study.assert_complete(4)


@pytest.mark.slow
def test_cron_finishes_a_campaign(study):
    with cron(study.write()):
        wait_until(lambda: study.ledger() and study.status()["finished"], 350)
    study.assert_complete(4)
