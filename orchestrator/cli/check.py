"""`check`."""

import json
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.common import HERE, Directory
from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder
from orchestrator.text import counted, printable, shorten, show

if TYPE_CHECKING:
    from orchestrator.campaign.campaign import Campaign
    from orchestrator.campaign.space import Point
    from orchestrator.checking.inspections import Finding
    from orchestrator.exchange.messages import Stage

MOST_DECK_LINES = 200
_TINTS = {"ok": "green", "warning": "yellow", "FAILED": "red"}


def check(
    directory: Directory = HERE,
    trial: Annotated[
        bool, typer.Option("--trial", help="Also run one real trial, and show its outputs.")
    ] = False,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A parameter's value in the deck and the trial. Repeatable."),
    ] = None,
) -> None:
    """Find mistakes before the queue does. Shows the deck and the job script, and starts no campaign."""
    from orchestrator.backends import backend_for
    from orchestrator.campaign.campaign import Campaign
    from orchestrator.checking import commands, inspections

    folder = Folder.at(directory)
    campaign = Campaign.load(folder.root)
    about_campaign = list(inspections.inspect_campaign(campaign))
    point = _point(campaign, at or [])
    backend = backend_for(campaign.cluster, folder)
    stages = campaign.render(point, 1, backend.launcher())
    _show_trial(point, stages)
    _show("job script", backend.script(inspections.JOB_NAME))

    passed = [
        _tell("campaign", about_campaign),
        _tell("command", commands.inspect_commands(campaign, stages)),
        _tell("folder", inspections.inspect_folder(campaign)),
        _tell("store", inspections.inspect_store(campaign)),
        _tell("back end", inspections.inspect_back_end(campaign)),
    ]
    if not all(passed):
        raise UserError(
            f"{counted(passed.count(False), 'check')} failed" + ", so no trial was run" * trial + "."
        )
    place = shlex.quote(str(directory))
    if trial:
        _try(campaign, point, place)
    else:
        print(f"\nNext, one real trial: orchestrator check --trial {place}")


def _point(campaign: "Campaign", settings: list[str]) -> "Point":
    from orchestrator.campaign.table import suggest
    from orchestrator.scheduler.translation import learner_for
    from orchestrator.tabular.cells import Cells

    space = campaign.space
    first = learner_for(campaign).suggest(1)[0]
    point = {name: first[name] for name in space.parameters}
    for name, _, text in (setting.partition("=") for setting in settings):
        if name not in point:
            raise UserError(f"--at: {name!r} is not a parameter. {suggest(name, point)}")
        point[name] = Cells(space).parameter(name, text)
    if not space.contains(point):
        raise UserError(f"--at: {_described(point)} is outside the bounds or the constraints.")
    return point


def _show_trial(point: "Point", stages: Sequence["Stage"]) -> None:
    print(printable(f"A trial at {_described(point)}\n"))
    for stage in stages:
        for deck in (deck for deck in stage.decks if not deck.path.startswith(".")):
            lines = deck.text.splitlines()
            if rest := lines[MOST_DECK_LINES:]:
                lines[MOST_DECK_LINES:] = [f"... and {counted(len(rest), 'more line')}"]
            _show(deck.path, "\n".join(lines))
        _show("command" + f" of stage {stage.name}" * (len(stages) > 1), stage.command)


def _show(title: str, text: str) -> None:
    typer.secho(printable(f"--- {title}"), bold=True)
    print(printable(text.rstrip()) + "\n")


def _tell(subject: str, findings: Iterable["Finding"]) -> bool:
    try:
        for finding in findings:
            _line("warning" if finding.warning else "ok", subject, finding.text)
    except UserError as error:
        _line("FAILED", subject, str(error))
        return False
    return True


def _line(verdict: str, subject: str, text: str) -> None:
    label = typer.style(f"{verdict:9}", fg=_TINTS[verdict]) if sys.stdout.isatty() else f"{verdict:9}"
    print(f"{label}{subject:10}" + printable(text).replace("\n", "\n" + " " * 19), flush=True)


def _try(campaign: "Campaign", point: "Point", place: str) -> None:
    from orchestrator.checking import rehearsal
    from orchestrator.cli import progress
    from orchestrator.tabular.writing import trial_rows, write_csv

    scratch = rehearsal.new_folder(campaign)
    print(
        printable(f"\nRunning one trial on {campaign.cluster.backend}, in {scratch.root}. Ctrl-C cancels it.")
    )
    progress.log_events(scratch)
    trial = rehearsal.rehearse(campaign, point, scratch)
    print()
    if trial.outputs:
        texts = {name: json.dumps(value, ensure_ascii=False) for name, value in trial.outputs.items()}
        _show("outputs", "\n".join(f"{name} = {shorten(text, 200)}" for name, text in texts.items()))
    work = scratch.work(1, trial.attempts)
    if trial.state == "failed":
        raise UserError(f"The trial failed ({trial.cause}): {trial.message}\nIts files are in {work}")
    if trial.message:
        _line("warning", "trial", trial.message)
    _line("ok", "trial", f"a {trial.verdict}, after {trial.seconds:.1f} s. Its files are in {work}")
    table = scratch.root / "trial.csv"
    with table.open("w", encoding="utf-8", newline="") as file:
        write_csv(trial_rows([trial]), file)
    print(printable(f"\nTo count this trial: orchestrator import {place} {shlex.quote(str(table))}"))
    print(f"To start:            orchestrator run {place}")


def _described(point: "Point") -> str:
    return ", ".join(f"{name} = {show(value, 6)}" for name, value in point.items())
