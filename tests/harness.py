"""Driving campaigns as a user does: through the command line, in other processes."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from orchestrator.exchange.folder import Folder
from orchestrator.store import opening
from orchestrator.store.records import Attempt, Job, Trial
from orchestrator.store.summary import summarise

ORCHESTRATOR = [sys.executable, "-P", "-m", "orchestrator"]
SIMULATOR = shlex.quote(str(Path(__file__).with_name("counting_simulator.py")))


def counting(options=""):
    """The command of tests/counting_simulator.py, whose output y is the parameter x."""
    return f"{{{{ python }}}} -S {SIMULATOR} {{{{ campaign_dir }}}} {{{{ trial }}}} {{{{ x }}}} {options}"


def saving(options, **checkpoint):
    """A [simulator] table for the counting simulator, with a checkpoint."""
    restart = counting(f"{options} --restart")
    return {
        "command": counting(options),
        "checkpoint": {"files": ["state.json"], "restart": restart, **checkpoint},
    }


def toml_value(value):
    if isinstance(value, dict):
        return (
            "{ " + ", ".join(f"{json.dumps(key)} = {toml_value(each)}" for key, each in value.items()) + " }"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def wait_until(condition, seconds=120):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, (
            f"still not so after {seconds} s: line {condition.__code__.co_firstlineno}"
        )
        time.sleep(0.1)
    return result


class Study:
    """One campaign folder, and the processes that a test has started for it."""

    def __init__(self, root, **cluster):
        self.root, self.folder = Path(root), Folder(Path(root))
        self.root.mkdir(parents=True, exist_ok=True)
        self.environment = dict(os.environ)
        self.processes = []
        self._store = None
        self.tables = {
            "parameters": {"x": {"low": 0.0, "high": 1.0}},
            "simulator": {"command": counting()},
            "goal": {"success": "y > 0.5"},
            "cluster": {"jobs": 2, **cluster},
            "budget": {"trials": 4},
            "learner": {"strategy": "sobol"},
        }

    def write(self, trials=None, cluster=(), **tables):
        """Replace whole tables, but add to [cluster]."""
        self.tables |= tables | ({} if trials is None else {"budget": {"trials": trials}})
        self.tables["cluster"] |= dict(cluster)
        text = "".join(
            f"[{name}]\n"
            + "".join(f"{json.dumps(key)} = {toml_value(value)}\n" for key, value in table.items())
            for name, table in self.tables.items()
        )
        (self.root / "draft").write_text(text, encoding="utf-8")
        (self.root / "draft").replace(self.folder.campaign_file)
        return self

    def wrap(self, command, script):
        """Put a bash script in front of a command. It finds the real one in $real, and the folder in $here."""
        wrappers = self.root.with_name(f"{self.root.name}-bin")
        wrappers.mkdir(exist_ok=True)
        real = subprocess.getoutput(f"command -v {command}")
        (wrappers / command).write_text(
            f"#!/bin/bash\nreal={real} here={shlex.quote(str(self.root))}\n{script}\n"
        )
        (wrappers / command).chmod(0o755)
        self.environment["PATH"] = f"{wrappers}:{os.environ['PATH']}"

    def call(self, command, *words, code=0):
        done = subprocess.run(
            [*ORCHESTRATOR, command, self.root, *map(str, words)],
            capture_output=True,
            text=True,
            env=self.environment,
        )
        said = done.stdout + done.stderr
        assert done.returncode == code and "Traceback" not in said, said
        return said

    def start(self, command="run", *words):
        with (self.root / "output").open("a") as output:
            process = subprocess.Popen(
                [*ORCHESTRATOR, command, self.root, *words],
                stdout=output,
                stderr=output,
                env=self.environment,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def finish(self, process, code=0):
        assert process.wait(380) == code and "Traceback" not in self.output, self.output

    def kill(self, process):
        process.kill()
        process.wait()

    def open_gate(self):
        (self.root / "open").touch()

    @property
    def output(self):
        return (self.root / "output").read_text()

    @property
    def store(self):
        wait_until(lambda: opening.has_started(self.folder))
        self._store = self._store or opening.open_store(self.folder)
        return self._store

    def status(self):
        return summarise(self.folder, self.store)

    def records(self, kind):
        with self.store.reading() as reader:
            return reader.records(kind)

    def trials(self):
        return self.records(Trial)

    def jobs(self):
        return self.records(Job)

    def causes(self, trial=1):
        attempts = sorted(self.records(Attempt), key=lambda attempt: attempt.number)
        return [attempt.cause for attempt in attempts if attempt.trial == trial]

    def ledger(self, event="start"):
        """What the counting simulator itself wrote down."""
        lines = (self.root / "ledger").read_text().splitlines() if (self.root / "ledger").exists() else []
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    def wait_for_starts(self, count):
        wait_until(lambda: len(self.ledger()) >= count)
        return self.ledger()

    def assert_complete(self, count, once=True):
        """Every trial holds the result that its simulator computed."""
        trials = self.trials()
        assert [(t.state, t.outputs and t.outputs["y"]) for t in trials] == [
            ("completed", t.parameters["x"]) for t in trials
        ]
        assert len({tuple(trial.parameters.values()) for trial in trials}) == len(trials) == count
        if once:
            assert Counter(entry["trial"] for entry in self.ledger()) == {trial.number: 1 for trial in trials}

    def local_agents(self):
        """The agents that this campaign started, by the ids in its own lock files."""
        agents = []
        for lock in self.folder.locks.glob("*"):
            with suppress(OSError, ValueError, psutil.Error):
                process = psutil.Process(int(lock.read_text().partition("@")[0]))
                agents += [process] * (lock.name in process.cmdline())
        return agents

    def clean_up(self):
        for process in self.processes:
            self.kill(process)
        for agent in self.local_agents():
            with suppress(psutil.Error):
                agent.send_signal(signal.SIGKILL)
        if self._store:
            self._store.engine.dispose()
