"""The PBS back end's job script, and its dealings with the stand-in for PBS."""

import os
import subprocess
import sys

import pytest
from harness import counting, wait_until

from orchestrator.backends.interface import BackendError, Outlook, Phase
from orchestrator.backends.pbs import PbsBackend
from orchestrator.campaign.cluster import Cluster
from orchestrator.exchange.folder import Folder


@pytest.fixture
def make_backend(pbs, tmp_path):
    Folder(tmp_path).create()
    return lambda **cluster: PbsBackend(Cluster(backend="pbs", **cluster), Folder(tmp_path))


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ({}, ["-l select=1:ncpus=1:mpiprocs=1:ompthreads=1", "-r n"]),
        (
            {"cores": 2, "trials_per_job": 3, "memory": "2.5G", "gpus": 1, "walltime": "2-00:00:00"},
            [
                "-l select=1:ncpus=6:mpiprocs=3:ompthreads=2:mem=7680mb:ngpus=3",
                "-l walltime=48:00:00",
                "-r n",
            ],
        ),
        (
            {"cores": 16, "ranks": 4, "nodes": 2, "queue": "long", "account": "ab12"},
            ["-q long", "-A ab12", "-l select=2:ncpus=8:mpiprocs=2:ompthreads=4", "-r n", "-l place=scatter"],
        ),
        (
            {"extra_directives": ["-l select=1:model=rom"], "drop_directives": ["-r"]},
            ["-l select=1:model=rom"],
        ),
    ],
)
def test_directives(make_backend, cluster, expected):
    lines = make_backend(**cluster).script("name").splitlines()
    assert [line.removeprefix("#PBS ") for line in lines if line.startswith("#PBS")] == ["-N name", *expected]


@pytest.mark.parametrize("history", [False, True])
def test_a_poll_asks_once_for_all_jobs_and_another_process_learns_how_one_ended(pbs, make_backend, history):
    pbs.switch("hold")
    pbs.switch("history", history)
    backend = make_backend()
    ids = [backend.submit(name) for name in ("ours-a", "ours-b", "ours-c")]
    foreign = subprocess.getoutput(f"qsub -N theirs {backend.folder.job_script('ours-a')}")
    assert {name: job.batch_id for name, job in backend.queue("ours-").items()} == dict(
        zip(("ours-a", "ours-b", "ours-c"), ids, strict=True)
    )
    before = len(pbs.calls())
    backend.queue("ours-")
    assert [call for call in pbs.calls()[before:] if "qselect" not in call] == [f"qstat -f {' '.join(ids)}"]

    backend.cancel([ids[0], "9999.pbs01", ids[1]], only_if_queued=False)
    seen = {name: (job.phase, job.cause) for name, job in make_backend().queue("ours-").items()}
    ended = dict.fromkeys(("ours-a", "ours-b"), (Phase.OVER, "cancelled"))
    assert seen == {"ours-c": (Phase.QUEUED, None), **(ended if history else {})}
    backend.cancel([ids[2]], only_if_queued=True)
    assert pbs.live_jobs() == [foreign]


def test_building_a_job_leaves_ctrl_c_alone(tmp_path):
    program = f"""
import pathlib, signal
from orchestrator.backends.pbs import Cluster, Folder, PbsBackend
signal.signal(signal.SIGINT, print)
PbsBackend(Cluster(backend="pbs"), Folder(pathlib.Path({str(tmp_path)!r}))).script("name")
assert signal.getsignal(signal.SIGINT) is print
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_trying_out_a_job_shows_a_refusal_and_leaves_nothing_behind(pbs, make_backend):
    assert "accepts" in make_backend().try_out("name") and not pbs.live_jobs()
    with pytest.raises(BackendError, match="Unknown queue"):
        make_backend(queue="nosuch").try_out("name")


def test_a_server_that_is_down_is_not_an_empty_queue(pbs, make_backend):
    pbs.switch("down")
    for call in (lambda b: b.queue("ours-"), lambda b: b.submit("a"), lambda b: b.cancel(["1.pbs01"], False)):
        with pytest.raises(BackendError, match="connect"):
            call(make_backend())


def test_a_qsub_that_is_not_of_pbs_is_refused(pbs, make_backend, monkeypatch):
    (pbs.home / "bin" / "qselect").unlink()
    with monkeypatch.context() as patch, pytest.raises(BackendError, match="qselect") as refusal:
        patch.setenv("PATH", str(pbs.home / "bin"))
        make_backend().submit("name")
    assert refusal.value.outlook is Outlook.LASTING and not pbs.live_jobs()


def test_a_campaign_outlasts_a_job_limit_a_server_outage_and_a_qdel(pbs, make_study):
    pbs.switch("history")
    pbs.switch("full")
    study = make_study(**pbs.cluster).write(simulator={"command": "command -v qstat; " + counting("--gate")})
    scheduler = study.start()
    wait_until(lambda: "per-user limit" in study.output)
    pbs.switch("full", on=False)
    wait_until(lambda: study.status()["trials"]["running"] == 2 and len(study.ledger()) == 2)

    pbs.switch("down")
    calls = len(pbs.calls())
    wait_until(lambda: len(pbs.calls()) > calls + 4)
    assert study.status()["trials"]["running"] == study.status()["jobs"]["running"] == 2
    pbs.switch("down", on=False)

    subprocess.run(["qdel", pbs.live_jobs()[0]], check=True)
    study.wait_for_starts(3)
    study.open_gate()
    study.finish(scheduler)
    study.assert_complete(4, once=False)
    assert study.status()["attempts_ended_by"] == {"cancelled": 1} and len(study.ledger()) == 5
    # The job had our PATH, and not the umask with which PBS starts it.
    assert os.stat(study.folder.work(1, 1)).st_mode & 0o777 == study.root.stat().st_mode & 0o755


@pytest.mark.parametrize(
    ("cluster", "words"), [({"queue": "nosuch"}, "Unknown queue"), ({"cores": 64}, "Can Never Run")]
)
def test_a_job_that_cannot_run_stops_the_campaign_with_the_words_of_pbs(pbs, make_study, cluster, words):
    assert words in make_study(**pbs.cluster, **cluster).write().call("run", code=1)
    assert not pbs.live_jobs()
