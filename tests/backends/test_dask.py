"""Dask: who may use our cluster, and what becomes of attempts on the user's."""

import os
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress

import psutil
import pytest
from distributed import Client, Security
from harness import counting, wait_until
from services import require

from orchestrator.backends import backend_for
from orchestrator.campaign.campaign import Campaign
from orchestrator.errors import UserError

GATED = {"command": counting("--gate")}


class UsersCluster:
    """A scheduler and workers, each in a process of its own."""

    def __init__(self, home):
        self.home, self.file, self.processes = home, home / "scheduler.json", []
        self.cluster = {"backend": "dask", "scheduler_file": str(self.file), "command_seconds": 240}

    def start(self, role, *options, before=()):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--scheduler-file", self.file]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", *options]
        with (self.home / "dask.log").open("a") as log:
            self.processes.append(
                subprocess.Popen([*before, *command], stdout=log, stderr=log, cwd=self.home)
            )
        return self.processes[-1]

    def scheduler(self, *options):
        return self.start("scheduler", "--port", "0", *options)

    def worker(self, *options, before=()):
        scratch = ["--local-directory", self.home / "scratch"]
        return self.start("worker", "--no-nanny", "--nthreads", "2", *scratch, *options, before=before)


@pytest.fixture
def users(tmp_path):
    cluster = UsersCluster(tmp_path)
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()


def have_ended(entries):
    def lives(pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    return wait_until(lambda: not any(lives(entry["pid"]) for entry in entries))


def test_our_cluster_admits_only_its_owner(dask_client):
    cluster = dask_client.cluster
    servers = [cluster.scheduler, *cluster.workers.values()]
    assert dask_client.submit(abs, -1).result() == 1
    for security, scheme in ((None, "tcp"), (Security.temporary(), "tls")):
        for server in servers:
            with pytest.raises(OSError):
                Client(f"{scheme}://127.0.0.1:{server.port}", security=security, timeout=0.5)
    for server in servers:
        for page in ("", "json/identity.json", "info/main/logs.html", "metrics"):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                opener.open(f"http://127.0.0.1:{server.http_server.port}/{page}")
    ports = {port for server in servers for port in (server.port, server.http_server.port)}
    listening = {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}
    assert {each for each in listening if each.port in ports} == {("127.0.0.1", port) for port in ports}


def test_a_lost_worker_agent_or_scheduler_ends_the_attempts_in_flight_and_they_are_retried(users, make_study):
    dask_scheduler, worker = users.scheduler(), users.worker()
    study = make_study(**users.cluster).write(3, simulator=GATED)
    scheduler = study.start()
    first = study.wait_for_starts(2)
    worker.kill()
    have_ended(first)
    worker = users.worker()
    second = study.wait_for_starts(4)[2:]

    # Dask leaves a task running when its client goes, so here the attempts must end themselves.
    study.local_agents()[0].kill()
    have_ended(second)
    third = study.wait_for_starts(6)[4:]

    users.file.unlink()
    dask_scheduler.kill()
    have_ended(third)
    users.scheduler(), users.worker()
    study.open_gate()
    study.finish(scheduler)
    study.assert_complete(3, once=False)
    for entry in first:
        assert study.causes(entry["trial"])[:2] == ["worker lost", "lost"]
    assert len(study.ledger("end")) == 3


def test_a_function_runs_on_workers_that_cannot_see_the_campaign(users, make_study):
    require(os.getuid() == 0 and shutil.which("unshare"), "hiding a folder from a worker needs root")
    study = make_study(**users.cluster, worker_resources={"licence": 1})
    (study.root / "model.py").write_text(
        "import os\nfrom uploaded import LIMIT\ndef simulate(x):\n"
        f"    print('saw', os.listdir({str(study.root)!r}))\n"
        "    assert x < LIMIT, 'too far'\n    return {'y': x}\n"
    )
    users.scheduler()
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', study.root]
    users.worker("--resources", "licence=1", before=hide)
    with Client(scheduler_file=users.file, set_as_default=False) as client:
        client.wait_for_workers(1)
        (upload := users.home / "elsewhere" / "uploaded.py").parent.mkdir()
        upload.write_text("LIMIT = 0.75")
        client.upload_file(str(upload))
    study.write(simulator={"function": "model.py:simulate"}).call("run")

    for trial in study.trials():
        assert (study.folder.work(trial.number, 1) / "stdout.log").read_text() == "saw []\n"
        x = trial.parameters["x"]
        assert trial.outputs == {"y": x} if x < 0.75 else "too far" in trial.message
    assert study.status()["trials"] == {"completed": 3, "failed": 1, "running": 0, "waiting": 0}
    assert not list((users.home / "scratch").rglob("attempt-*"))


def test_workers_without_orchestrator_survive_and_the_campaign_stops_and_says_so(users, make_study):
    hide = ["--preload", "import sys; sys.modules['orchestrator'] = None"]
    users.scheduler(*hide), users.worker(*hide)
    assert "orchestrator and Python installed" in make_study(**users.cluster).write().call("run", code=1)
    assert [process.poll() for process in users.processes] == [None, None]


def test_tasks_that_wait_for_a_worker_can_be_cancelled(users, make_study):
    users.scheduler()
    study = make_study(**users.cluster).write()
    assert "has 0 workers" in backend_for(Campaign.load(study.root).cluster, study.folder).try_out("name")
    scheduler = study.start()
    wait_until(lambda: study.status()["trials"]["running"] == 2)
    study.folder.give("stop"), study.folder.give("cancel")
    study.finish(scheduler)
    assert study.status()["attempts_ended_by"] == {"cancelled": 2}


def test_a_scheduler_that_cannot_be_reached_stops_the_campaign(make_study, tmp_path):
    study = make_study(backend="dask", scheduler_file=str(tmp_path / "none.json"), command_seconds=0.4)
    assert "none.json does not exist" in study.write().call("run", code=1)
    assert not study.trials()


def test_on_a_slurm_cluster_of_dask_jobqueue_that_loses_a_job(slurm, make_study, tmp_path):
    from dask_jobqueue import SLURMCluster
    from sandbox import slurm as command

    with SLURMCluster(
        cores=1,
        memory="900MB",
        queue=slurm.queue,
        nanny=False,
        log_directory=str(tmp_path / "workers"),
        local_directory=str(tmp_path / "scratch"),
        worker_extra_args=["--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"],
        scheduler_options={"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        cluster.scale(jobs=2)
        study = make_study(backend="dask", address=cluster.scheduler_address).write(simulator=GATED)
        scheduler = study.start()
        victim, survivor = study.wait_for_starts(2)
        assert {victim["job"], survivor["job"]} == set(slurm.live_jobs())
        command("scancel", victim["job"])
        have_ended([victim])
        study.open_gate()
        study.finish(scheduler)
    study.assert_complete(4, once=False)
    assert study.causes(victim["trial"]) == ["worker lost", "completed"]


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        ({"address": "tcp://127.0.0.1:1"}, 'need `backend = "dask"`'),
        ({"backend": "dask", "address": "a", "scheduler_file": "b"}, "not both"),
        ({"backend": "dask", "address": "a", "setup": ["module load x"]}, "does not reach"),
        ({"backend": "dask", "nodes": 2, "cores": 2}, "one node"),
    ],
)
def test_settings_that_cannot_work_are_refused(study, cluster, words):
    with pytest.raises(UserError, match=words):
        Campaign.load(study.write(cluster=cluster).root)
