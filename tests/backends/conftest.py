import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from harness import wait_until
from pbs_stand_in import LIVE

from orchestrator.agent.dask_agent import own_cluster


class StandInPbs:
    def __init__(self, home):
        self.home = home
        self.cluster = {"backend": "pbs", "poll_seconds": 0.5, "settle_seconds": 1}
        program = [sys.executable, "-S", str(Path(__file__).with_name("pbs_stand_in.py")), str(home)]
        (home / "bin").mkdir(parents=True)
        for name in ("qsub", "qselect", "qstat", "qdel"):
            (home / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(program)} {name} "$@"\n')
            (home / "bin" / name).chmod(0o755)

    def switch(self, name, on=True):
        (self.home / name).touch() if on else (self.home / name).unlink(missing_ok=True)

    def calls(self):
        return (self.home / "calls").read_text().splitlines()

    def live_jobs(self):
        table = json.loads((self.home / "jobs").read_text()) if (self.home / "jobs").exists() else {}
        return [batch_id for batch_id, job in table.items() if job["state"] in LIVE]


@pytest.fixture
def pbs(tmp_path, monkeypatch):
    """Ask for it before `make_study`'s campaigns are made, since they copy the environment."""
    stand_in = StandInPbs(tmp_path / "pbs")
    monkeypatch.setenv("PATH", f"{stand_in.home / 'bin'}:{os.environ['PATH']}")
    yield stand_in
    stand_in.switch("down", on=False)
    for batch_id in stand_in.live_jobs():
        subprocess.run([stand_in.home / "bin" / "qdel", batch_id], capture_output=True)
    wait_until(lambda: not stand_in.live_jobs())


@pytest.fixture
def dask_client():
    with own_cluster(2) as client:
        yield client
