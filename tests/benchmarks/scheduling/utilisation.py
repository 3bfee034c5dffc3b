"""How busy 16 slots on the SLURM sandbox are, with trials of 10 to 100 s and the default learner.

PYTHONPATH=tests python tests/benchmarks/scheduling/utilisation.py [TRIALS]
"""

import sys
import tempfile
import time
from pathlib import Path

import sandbox
from harness import Study

JOBS, TRIALS_PER_JOB = 4, 4
SLOTS = JOBS * TRIALS_PER_JOB
# The simulator times itself. Its duration is spread evenly, and does not depend on the point.
COMMAND = """began=$(date +%s.%N); sleep {{ 10 + (trial * 0.6180339887) % 1 * 90 }}
echo $began $(date +%s.%N) >> {{ campaign_dir }}/times; echo y = {{ x + z * z }}"""


def overlap(spans, start, end):
    return sum(max(0, min(end, until) - max(start, since)) for since, until in spans)


def job_spans(study):
    """From the first moment to the last that SLURM held each allocation."""
    ids = ",".join(job.batch_id for job in study.jobs())
    rows = sandbox.slurm("squeue", "-h", "-t", "all", "-j", ids, "-o", "%S %e").splitlines()
    return [[time.mktime(time.strptime(stamp, "%Y-%m-%dT%H:%M:%S")) for stamp in row.split()] for row in rows]


def main(trials):
    assert not sandbox.missing(), sandbox.missing()
    with tempfile.TemporaryDirectory() as root, sandbox.own_nodes() as nodes:
        study = Study(Path(root, "campaign"), backend="slurm", queue=nodes.queue)
        study.write(
            trials,
            parameters={name: {"low": 0.0, "high": 1.0} for name in "xz"},
            simulator={"command": COMMAND, "outputs": {"y": {"pattern": r"y = (\S+)"}}},
            goal={"success": "y > 0.7"},
            cluster={"jobs": JOBS, "trials_per_job": TRIALS_PER_JOB},
            learner={"strategy": "auto"},
        ).call("run")
        jobs = job_spans(study)
        runs = sorted(
            tuple(map(float, line.split())) for line in (study.root / "times").read_text().splitlines()
        )
    assert len(runs) == trials

    first = runs[0][0]
    for label, last in (("last start", runs[-1][0]), ("last end", max(end for _, end in runs))):
        busy = overlap(runs, first, last) / (TRIALS_PER_JOB * overlap(jobs, first, last))
        print(f"orchestrator, first start to {label}: {busy:.1%} busy")
    # The best that any tool which waits for a whole batch could do with these same runs: no overhead at all.
    batches = [[end - start for start, end in runs[k : k + SLOTS]] for k in range(0, trials, SLOTS)]
    span = sum(map(max, batches))
    print(f"batches of {SLOTS}, the same runs replayed: {sum(map(sum, batches)) / (SLOTS * span):.1%} busy")
    print(f"batches take {span / (last - first):.2f} times as long")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 128)
