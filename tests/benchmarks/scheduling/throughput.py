"""Trials a second with a simulator that does nothing, and runs lost to `kill -9`, beside libEnsemble.

PYTHONPATH=tests python tests/benchmarks/scheduling/throughput.py [TRIALS...]
"""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
from harness import Study, wait_until

SLOTS, ROUNDS = 4, 3
NO_OP = "/bin/echo"
PEER = Path(__file__).with_name("libensemble_peer.py")


def ours(root, trials, dims, simulator):
    names = [*(f"p{k}" for k in range(1, dims)), "x"]
    command = " ".join([str(simulator), *(f"{{{{ {name} }}}}" for name in names)])
    return Study(root, jobs=SLOTS).write(
        trials,
        parameters={name: {"low": 0.0, "high": 1.0} for name in names},
        simulator={"command": command, "outputs": {"y": {"pattern": r"(\S+)$"}}},
    )


def start_peer(root, trials, dims, simulator):
    root.mkdir(exist_ok=True)
    command = [sys.executable, PEER, *map(str, (trials, dims, SLOTS)), simulator]
    return subprocess.Popen(command, cwd=root, stderr=subprocess.DEVNULL, start_new_session=True)


def saved_by_peer(root):
    for path in sorted(root.glob("history*.npy"), key=os.path.getmtime, reverse=True):
        with suppress(ValueError, EOFError):  # cut short by the kill
            return int(np.load(path)["sim_ended"].sum())
    return 0


def time_ours(root, trials, dims):
    """Until the scheduler has stored every result and left, and until `run` has also drawn the map."""
    study, began = ours(root, trials, dims, NO_OP), time.time()
    assert "Wrote" in study.call("run")
    ended = time.time()
    study.assert_complete(trials, once=False)
    return study.store.header().heartbeat - began, ended - began


def time_peer(root, trials, dims):
    began = time.perf_counter()
    assert start_peer(root, trials, dims, NO_OP).wait() == 0
    seconds = time.perf_counter() - began
    assert saved_by_peer(root) == trials
    return seconds


def start_shells(count):
    for _ in range(count):
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", f"{NO_OP} 0.5"], stdout=subprocess.DEVNULL)


def time_shells(trials):
    """What no tool can beat that runs each command under bash: no start-up, no files and nothing stored."""
    began = time.perf_counter()
    with ProcessPoolExecutor(SLOTS) as pool:
        list(pool.map(start_shells, [trials // SLOTS] * SLOTS))
    return time.perf_counter() - began


def race(scratch, trials, dims):
    def fresh():
        return Path(tempfile.mkdtemp(dir=scratch))

    rounds = [
        (time_peer(fresh(), trials, dims), *time_ours(fresh(), trials, dims), time_shells(trials))
        for _ in range(ROUNDS)
    ]
    peer, *others = (trials / statistics.median(each) for each in zip(*rounds, strict=True))
    cells = " | ".join(f"{rate:.0f} ({rate / peer:.2f})" for rate in others)
    print(f"| {trials:,} | {dims} | {peer:.0f} | {cells} |", flush=True)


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
    study = ours(scratch / "ours-killed", 6 * SLOTS, 1, simulator)
    kill_after_three_rounds(study.start())
    study.call("resume")
    study.assert_complete(6 * SLOTS, once=False)
    our_loss = starts.stat().st_size - 6 * SLOTS

    starts.write_text("")
    kill_after_three_rounds(peer := start_peer(scratch / "peer-killed", 6 * SLOTS, 1, simulator))
    with suppress(ProcessLookupError):
        os.killpg(peer.pid, signal.SIGKILL)  # its orphaned workers
    peer_loss = starts.stat().st_size - saved_by_peer(scratch / "peer-killed")
    print(f"runs lost with {SLOTS} in flight: {our_loss}, libEnsemble {peer_loss}")


if __name__ == "__main__":
    # One folder for all, since a file system is slow for a while after thousands of files are deleted.
    with tempfile.TemporaryDirectory() as folder:
        print(
            "| Trials | Parameters | libEnsemble | Ours (ratio) | With the map (ratio) | Bare shells (ratio) |"
        )
        for size, parameters in product(map(int, sys.argv[1:] or [100, 1000, 10_000]), (3, 12)):
            race(folder, size, parameters)
        kill_midway(Path(folder))
