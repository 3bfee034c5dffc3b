"""Everything at once, on real SLURM."""

import json
import random
import time
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
import sandbox
from harness import saving, wait_until

from orchestrator.store.records import Attempt


def strike(slurm, rng):
    running = sandbox.slurm("squeue", "-h", "-p", slurm.queue, "-t", "RUNNING", "-o", "%i %N").splitlines()
    if not running:
        return "nothing to strike"
    job, node = rng.choice(sorted(running)).split()
    fault = rng.choice(["preemption", "node failure", "scancel"])
    if fault == "preemption":
        slurm.preempt(node)
    elif fault == "scancel":
        sandbox.slurm("scancel", job, check=False)
    else:
        slurm.fail(node)
        time.sleep(1)
        slurm.mend(node)
    return fault


def ends_of_jobs(slurm):
    rows = sandbox.slurm("squeue", "-h", "-p", slurm.queue, "-t", "all", "-o", "%i %T %e").splitlines()
    ended = [row.split() for row in rows if row.split()[1] not in ("PENDING", "RUNNING", "COMPLETING")]
    return {job: time.mktime(time.strptime(end, "%Y-%m-%dT%H:%M:%S")) for job, _, end in ended}


@pytest.mark.parametrize(
    ("trials", "seconds", "least_kills"),
    [(30, 4, 5), pytest.param(240, 7, 50, marks=[pytest.mark.slow, pytest.mark.timeout(2400)])],
)
def test_chaos_loses_nothing(on_slurm, slurm, trials, seconds, least_kills):
    rng = random.Random(trials)
    simulator = saving(f"--seconds {seconds} --periodic --save-on USR1", signal="USR1", save_seconds=3)
    cluster = {"jobs": 3, "trials_per_job": 2, "cores": 2, "settle_seconds": 3}
    study = on_slurm.write(trials, simulator=simulator, cluster=cluster, learner={"strategy": "svm-pool"})
    slurm.set_grace(3)

    faults, job_ends = Counter(), {}
    while True:
        epoch = study.store.header().epoch if faults else 0
        scheduler = study.start("resume" if faults else "run")
        wait_until(lambda epoch=epoch: study.store.header().epoch > epoch)
        # Some die as they start. The others get as far as a refit, however busy this machine is.
        if rng.random() < 0.5:
            wait_until(lambda up=scheduler: study.status()["offered"] or up.poll() is not None)
        time.sleep(rng.uniform(0, 2))
        if rng.random() < 0.5:
            faults[strike(slurm, rng)] += 1
        time.sleep(rng.uniform(0, 1))
        job_ends |= ends_of_jobs(slurm)
        if scheduler.poll() is not None:
            break
        study.kill(scheduler)
        faults["kill -9"] += 1
    study.finish(scheduler)
    job_ends |= ends_of_jobs(slurm)

    attempts = study.records(Attempt)
    print(json.dumps({"faults": faults, "attempts": Counter(attempt.cause for attempt in attempts)}))
    assert faults["kill -9"] >= least_kills and len(attempts) > trials
    study.assert_complete(trials, once=False)
    assert Counter(a.trial for a in attempts if a.cause == "completed") == dict.fromkeys(
        range(1, trials + 1), 1
    )
    assert not slurm.live_jobs()

    starts = defaultdict(list)
    for entry in study.ledger():
        starts[entry["trial"]].append(entry)
    for entries in starts.values():
        for earlier, later in pairwise(entries):
            assert job_ends[earlier["job"]] <= later["time"], "a trial started again while its job lived"
    # A result that an agent had published is never computed again.
    published = [
        json.loads(path.read_text()) for path in study.folder.trials.glob("*/.records/*-report.json")
    ]
    assert sum(report["cause"] == "completed" for report in published) == trials
