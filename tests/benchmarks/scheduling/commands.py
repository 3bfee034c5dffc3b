"""Time and memory of each command and Python entry point, as campaigns grow. Needs Postgres and Optuna.

PYTHONPATH=tests python tests/benchmarks/scheduling/commands.py [peers] [table] [fresh]
"""

import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from harness import ORCHESTRATOR, Study
from services import postgres_server

from orchestrator.store.records import Attempt, Changes, Trial

SIZES, STORE_ONLY_SIZE = (100, 1000, 10_000), 100_000
OPEN = "import orchestrator, sys; view = orchestrator.open_campaign(sys.argv[1]); "
# A small process in between, since a child's peak memory starts at its parent's.
TIMER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
RUN_FUNCTION = """
import orchestrator, sys
folder, trials, dims, url = sys.argv[1:]
view = orchestrator.run(
    lambda point: point["p0"] > 0.5, {f"p{k}": (0.0, 1.0) for k in range(int(dims))}, trials=int(trials),
    strategy="sobol", cluster={"jobs": 4}, folder=folder, store=url or None, quiet=True,
)
assert view.trials().success.count() == int(trials)
"""
ADD_TRIALS = """
import csv, sys, optuna
rows = [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(open(sys.argv[1]))]
ranges = {name: optuna.distributions.FloatDistribution(0, 1) for name in rows[0] if name != "y"}
trials = [optuna.trial.create_trial(value=row.pop("y"), params=row, distributions=ranges) for row in rows]
optuna.create_study(study_name="peer", storage=sys.argv[2]).add_trials(trials)
"""


def measure(*command):
    """Seconds on the clock, and peak memory in MB."""
    timer = [sys.executable, "-S", "-c", TIMER, *map(str, command)]
    seconds, kilobytes = map(float, subprocess.run(timer, capture_output=True, check=True).stdout.split())
    return seconds, kilobytes / 1024


def print_row(name, cells):
    print(f"| {name} | " + " | ".join(f"{s:.2f} ({mb:.0f})" for s, mb in cells) + " |", flush=True)


def write_table(path, names, rows):
    np.savetxt(path, rows, delimiter=",", header=",".join(names), comments="", fmt="%.17g")
    return path


def prepare(root, trials, dims, url=None):
    """A campaign whose budget is spent, and a table of its runs: a wavy ball, in a random place."""
    rng, names = np.random.default_rng([trials, dims]), ["x", *(f"p{k}" for k in range(1, dims))]
    points = rng.random((trials, dims))
    distance = (((points - rng.uniform(0.3, 0.7, dims)) * rng.uniform(0.2, 1, dims)) ** 2).sum(1)
    distance += 0.02 * np.sin(9 * points[:, 0])
    y = 0.5 + np.quantile(distance, 0.2) - distance
    parameters = {name: {"low": 0.0, "high": 1.0} for name in names}
    study = Study(root).write(0, parameters=parameters, learner={}, store={"url": url} if url else {})
    write_table(root / "points.csv", names, rng.random((1000, dims)))
    return study, write_table(root / "runs.csv", [*names, "y"], np.column_stack([points, y]))


def add_attempts(study, trials):
    """As many as if the trials had been run here, on 16 slots."""
    starts = ((n, 1e9 + 60 * (n // 16)) for n in range(1, trials + 1))
    attempts = [
        Attempt(f"a{n}", n, 1, f"job{n % 16}", "node", 1, False, at, at + 59, "completed") for n, at in starts
    ]
    changes = Changes({(Attempt, attempt.name): attempt for attempt in attempts})
    # An imported run cannot be retried.
    changes.written[Trial, 1] = replace(study.trials()[0], imported=False, attempts=1)
    study.store.commit(study.store.header().epoch, changes)


def calls(root, dims, with_models):
    def python(line):
        return [sys.executable, "-c", OPEN + line, root]

    yield "status", [*ORCHESTRATOR, "status", root]
    yield "trials", [*ORCHESTRATOR, "trials", root, "--format", "csv"]
    yield "logs", [*ORCHESTRATOR, "logs", root, 7]
    yield "exclude", [*ORCHESTRATOR, "exclude", root, 7]
    yield ".trials()", python("view.trials()")
    if with_models:
        yield "check", [*ORCHESTRATOR, "check", root]
        yield "resume", [*ORCHESTRATOR, "resume", root]
        yield "run --once", [*ORCHESTRATOR, "run", root, "--once"]
        yield "predict", [*ORCHESTRATOR, "predict", root, root / "points.csv"]
        yield "report", [*ORCHESTRATOR, "report", root]
        yield ".predict()", python(f"view.predict([[k / 1000] * {dims} for k in range(1000)])")
        yield ".assessment", python("assert view.assessment")
        yield ".map()", python("view.map('x', 'p1').savefig(view.root / 'figure.png')")
        yield ".suggest(8)", python("view.learner.suggest(8)")
        yield "audit", [*ORCHESTRATOR, "audit", root]
    # Late, like `audit`, since `resume` would run the trials that they add.
    yield "retry", [*ORCHESTRATOR, "retry", root, 1]
    yield "stop", [*ORCHESTRATOR, "stop", root]


def table(scratch):
    with postgres_server() as server:
        for store, dims in product(("SQLite", "Postgres"), (3, 12)):
            cells = {}
            for trials in (*SIZES, STORE_ONLY_SIZE):
                url = server.new_member() if store == "Postgres" else None
                study, runs = prepare(scratch / f"{store}-{dims}-{trials}", trials, dims, url)
                cells.setdefault("import", []).append(measure(*ORCHESTRATOR, "import", study.root, runs))
                add_attempts(study, trials)
                for name, command in calls(study.root, dims, with_models=trials in SIZES):
                    cells.setdefault(name, []).append(measure(*command))
                study.clean_up()
            print(f"\n{store}, {dims} parameters: seconds (MB) at {(*SIZES, STORE_ONLY_SIZE)} trials")
            for name, row in cells.items():
                print_row(f"`{name}`", row)


def fresh(scratch):
    """What starts a campaign. The function does nothing, and has four `local` slots and Sobol points."""
    print_row("`init`", [measure(*ORCHESTRATOR, "init", "blank", scratch / "blank")])
    print_row("`demo`", [measure(*ORCHESTRATOR, "demo", scratch / "demo")])
    with postgres_server() as server:
        for store, dims in (("SQLite", 3), ("Postgres", 12)):
            row = []
            for trials in SIZES:
                url = server.new_member() if store == "Postgres" else ""
                folder = scratch / f"{store}-{trials}"
                row.append(measure(sys.executable, "-c", RUN_FUNCTION, folder, trials, dims, url))
            print_row(f"`orchestrator.run`, {store}, {dims} parameters, {SIZES} trials", row)


def peers(scratch):
    small, small_runs = prepare(scratch / "small", 100, 3)
    large, runs = prepare(scratch / "large", 10_000, 3)
    measure(*ORCHESTRATOR, "import", small.root, small_runs)
    ours, _ = measure(*ORCHESTRATOR, "import", large.root, runs)
    theirs, _ = measure(sys.executable, "-c", ADD_TRIALS, runs, url := f"sqlite:///{scratch}/optuna.db")
    print(f"import of 10,000: {ours:.2f} s, Optuna's add_trials {theirs:.1f} s: {theirs / ours:.1f} times")
    add_attempts(small, 100)
    add_attempts(large, 10_000)

    optuna = Path(sys.executable).with_name("optuna")
    commands = [
        [*ORCHESTRATOR, "--help"],
        [*ORCHESTRATOR, "status", small.root],
        [*ORCHESTRATOR, "status", large.root],
        [optuna, "trials", "--study-name", "peer", "--storage", url],
    ]
    rounds = [[measure(*command)[0] for command in commands] for _ in range(5)]
    helping, at_100, at_10_000, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"status at 10,000: {at_10_000:.2f} s, optuna trials {theirs:.2f} s: {theirs / at_10_000:.1f} times"
    )
    print(
        f"status at 10,000 over status at 100: {at_10_000 / at_100:.2f}; --help over it: {helping / at_100:.2f}"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, table, fresh)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
