"""Trials a second with a simulator that does nothing, and runs lost to `kill -9`, beside libEnsemble.

PYTHONPATH=tests python tests/benchmarks/scheduling/throughput.py [TRIALS...]
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from harness import Study, wait_until

SLOTS = 4
PEER = Path(__file__).with_name("libensemble_peer.py")


def ours(root, trials, simulator):
    study = Study(root, jobs=SLOTS)
    outputs = {"y": {"pattern": r"(\S+)$"}}
    return study.write(trials, simulator={"command": f"{simulator} {{{{ x }}}}", "outputs": outputs})


def start_peer(root, trials, simulator):
    root.mkdir()
    command = [sys.executable, PEER, str(trials), str(SLOTS), simulator]
    return subprocess.Popen(command, cwd=root, stderr=subprocess.DEVNULL, start_new_session=True)


def saved_by_peer(root):
    for path in sorted(root.glob("history*.npy"), key=os.path.getmtime, reverse=True):
        with suppress(ValueError, EOFError):  # cut short by the kill
            return int(np.load(path)["sim_ended"].sum())
    return 0


def race(scratch, trials):
    began = time.perf_counter()
    study = ours(scratch / f"ours-{trials}", trials, "/bin/echo")
    study.call("run")
    our_rate = trials / (time.perf_counter() - began)
    study.assert_complete(trials, once=False)

    began = time.perf_counter()
    assert start_peer(scratch / f"peer-{trials}", trials, "/bin/echo").wait() == 0
    peer_rate = trials / (time.perf_counter() - began)
    assert saved_by_peer(scratch / f"peer-{trials}") == trials
    print(
        f"{trials} trials: {our_rate:.0f} a second, libEnsemble {peer_rate:.0f}: {our_rate / peer_rate:.2f} times"
    )


def kill_midway(scratch):
    simulator, starts = scratch / "slow", scratch / "starts"
    simulator.write_text(f"#!/bin/sh\necho >> {starts}; sleep 2; echo $1\n")
    simulator.chmod(0o755)

    def kill_after_three_rounds(manager):
        wait_until(lambda: starts.stat().st_size >= 3 * SLOTS)
        time.sleep(1)
        manager.kill()
        manager.wait()
        time.sleep(6)

    starts.write_text("")
    study = ours(scratch / "ours-killed", 6 * SLOTS, simulator)
    kill_after_three_rounds(study.start())
    study.call("resume")
    study.assert_complete(6 * SLOTS, once=False)
    our_loss = starts.stat().st_size - 6 * SLOTS

    starts.write_text("")
    kill_after_three_rounds(peer := start_peer(scratch / "peer-killed", 6 * SLOTS, simulator))
    with suppress(ProcessLookupError):
        os.killpg(peer.pid, signal.SIGKILL)  # its orphaned workers
    peer_loss = starts.stat().st_size - saved_by_peer(scratch / "peer-killed")
    print(f"runs lost with {SLOTS} in flight: {our_loss}, libEnsemble {peer_loss}")


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or [1000, 5000]):
        with tempfile.TemporaryDirectory() as folder:
            race(Path(folder), size)
    with tempfile.TemporaryDirectory() as folder:
        kill_midway(Path(folder))
