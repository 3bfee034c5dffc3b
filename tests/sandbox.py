"""Four nodes of the SLURM sandbox for one test alone, so that its faults reach no other test."""

import fcntl
import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

GRACE_SECONDS = 10


def missing():
    """Why cluster tests cannot run. They fail nodes and preempt jobs, so a real cluster never counts."""
    conf = Path(os.environ.get("SLURM_CONF", "/nowhere"))
    if not conf.is_file() or not conf.read_text().startswith("# Written by slurm-sandbox"):
        return "no SLURM sandbox: see docs/architecture.md to start one with deploy/slurm-sandbox"
    return None


def slurm(*words, check=True):
    return subprocess.run(
        list(map(str, words)), capture_output=True, text=True, check=check, timeout=60
    ).stdout.strip()


class Nodes:
    def __init__(self, names):
        self.names = names
        self.queue = f"own-{names[0]}"
        self.intruders = []

    @property
    def cluster(self):
        """The [cluster] table of a campaign on these nodes."""
        return {"backend": "slurm", "queue": self.queue, "poll_seconds": 0.5, "settle_seconds": 2}

    def live_jobs(self):
        return slurm("squeue", "-h", "-p", self.queue, "-o", "%i").split()

    def node_of(self, job):
        return slurm("squeue", "-h", "-j", job, "-o", "%N", check=False)

    def set_grace(self, seconds):
        slurm("scontrol", "update", f"PartitionName={self.queue}", f"GraceTime={seconds}")

    def preempt(self, node):
        words = ["-p", "urgent", "-w", node, "--exclusive", "-o", "/dev/null", "--wrap", "sleep 1"]
        self.intruders.append(slurm("sbatch", "--parsable", *words))

    def fail(self, node):
        slurm("scontrol", "update", f"nodename={node}", "state=down", "reason=test")

    def mend(self, node):
        slurm("scontrol", "update", f"nodename={node}", "state=resume", check=False)

    def clear(self):
        if jobs := self.live_jobs() + self.intruders:
            slurm("scancel", *jobs, check=False)
        for node in self.names:
            self.mend(node)
        give_up = time.monotonic() + 30
        while self.live_jobs() and time.monotonic() < give_up:
            time.sleep(0.2)


@contextmanager
def own_nodes():
    conf = Path(os.environ["SLURM_CONF"])
    count = int(re.search(r"NodeName=n\[1-(\d+)\]", conf.read_text())[1])
    while True:
        for first in range(1, count - 2, 4):
            with conf.with_name(f"nodes-{first}.lock").open("w") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                nodes = Nodes([f"n{first + k}" for k in range(4)])
                partition = [
                    f"PartitionName={nodes.queue}",
                    f"Nodes={','.join(nodes.names)}",
                    "PreemptMode=REQUEUE",
                ]
                slurm("scontrol", "create", *partition, check=False)
                slurm("scontrol", "update", *partition, "PriorityTier=1", "MaxTime=UNLIMITED", "State=UP")
                nodes.set_grace(GRACE_SECONDS)
                try:
                    yield nodes
                finally:
                    nodes.clear()
                return
        time.sleep(0.5)
