"""`logs`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.common import DirectoryAndTrials, folder_and_trials
from orchestrator.errors import UserError
from orchestrator.exchange import files
from orchestrator.exchange.folder import STDERR, STDOUT, Folder
from orchestrator.text import printable


def logs(
    words: DirectoryAndTrials = None,
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, help="How many lines of each log.")] = 40,
    attempt: Annotated[
        int | None, typer.Option(help="Which attempt's output.", show_default="the last")
    ] = None,
) -> None:
    """Show a trial's attempts and its simulator's output. Without a trial, show the scheduler's log."""
    from orchestrator.store import opening

    folder, numbers = folder_and_trials(words)
    opening.require_started(folder)
    if not numbers:
        _show(folder.scheduler_log, lines)
    for number in numbers:
        _show_trial(folder, number, attempt, lines)


def _show_trial(folder: Folder, number: int, wanted: int | None, lines: int) -> None:
    from orchestrator.store import opening, tables
    from orchestrator.store.records import Attempt, Trial

    with opening.open_store(folder).reading() as reader:
        found = reader.records(Trial, tables.trials.c.number == number)
        attempts = reader.records(
            Attempt, tables.attempts.c.trial == number, latest=tables.attempts.c.number
        )[::-1]
    if not found:
        raise UserError(f"There is no trial {number}. `orchestrator trials` lists them.")
    trial = found[0]
    point = ", ".join(f"{name} = {value}" for name, value in trial.parameters.items())
    print(printable(f"trial {number}: {trial.state}\n  point: {point}\n  chosen: {trial.reason}"))
    for attempt in attempts:
        began = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(attempt.started_at))
        seconds = (attempt.ended_at or time.time()) - attempt.started_at
        state = attempt.cause or "running"
        print(
            printable(f"  attempt {attempt.number}: {state}, {seconds:.0f} s from {began} on {attempt.host}")
        )
    if trial.message:
        print(printable(f"\n{trial.message}"))
    shown = [attempt for attempt in attempts if wanted in (None, attempt.number)][-1:]
    if wanted and not shown:
        raise UserError(f"Trial {number} has no attempt {wanted}.")
    for attempt in shown:
        work = folder.work(number, attempt.number)
        for path in (work / STDOUT, work / STDERR):
            _show(path, lines)
        print(printable(f"\nThe job's log is {folder.job_log(attempt.job)}"))


def _show(path: Path, lines: int) -> None:
    print(printable(f"\n--- {path}\n{files.tail(path, lines) or '(empty)'}"))
