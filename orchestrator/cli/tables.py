"""`import` and `predict`, which both read a table."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.common import HERE, note, note_pending_edit
from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder
from orchestrator.text import counted, printable

DirectoryAndFile = Annotated[list[Path], typer.Argument(metavar="[DIR] FILE", show_default=False)]


def import_runs(paths: DirectoryAndFile) -> None:
    """Add earlier runs from a table whose columns name parameters and outputs."""
    from orchestrator.campaign.campaign import Campaign
    from orchestrator.scheduler import requests
    from orchestrator.store import opening
    from orchestrator.tabular.runs import read_runs

    folder, path = _folder_and_file(paths)
    store = opening.open_store(folder) if opening.has_started(folder) else None
    campaign = (
        Campaign.from_snapshot(folder.root, store.header().snapshot) if store else Campaign.load(folder.root)
    )
    note_pending_edit(campaign)
    found = read_runs(path, campaign)
    store = store or opening.create_store(folder, campaign.snapshot)
    print(requests.send(folder, store, "import", runs=found.runs))
    if found.outside:
        print(
            f"Outside the bounds or constraints: {_lines(found.outside)}. Such runs are kept; the map covers "
            "only the bounds, and learns from those that are near."
        )
    if found.unfinished:
        print(f"Left out, as still running or waiting: {_lines(found.unfinished)}.")
    if found.extra_columns:
        print(
            printable(f"Kept as outputs that the rule does not use: {', '.join(found.extra_columns):.300}.")
        )


def predict(paths: DirectoryAndFile) -> None:
    """Print a table of points as CSV, with the probability of success at each."""
    from orchestrator.report.results import Results
    from orchestrator.tabular.points import PointTable
    from orchestrator.tabular.writing import write_csv

    folder, path = _folder_and_file(paths)
    results = Results.read(folder)
    note_pending_edit(results.campaign)
    space = results.campaign.space
    table = PointTable(path, space)
    chances = results.predict(table.points)
    if not results.has_boundary:
        note(f"{results.why_no_boundary} These probabilities say little.")
    if table.outside:
        note(f"outside the bounds or constraints, so extrapolated: {_lines(table.outside)}.")
    risks = results.learner.failure_probability(table.points)
    if risky := [line for line, risk in zip(table.lines, risks, strict=True) if risk > 0.5]:
        note(
            f"likelier to fail than to complete, and the probability is for a run that completes: {_lines(risky)}."
        )
    title = "success_probability" if "probability" in space.parameters else "probability"
    write_csv(table.with_column(title, chances.tolist()), sys.stdout)


def _folder_and_file(paths: list[Path]) -> tuple[Folder, Path]:
    if len(paths) > 2 or paths[-1].is_dir():
        raise UserError("Name the campaign folder, unless you are in it, and then one table.")
    return Folder.at(paths[0] if len(paths) == 2 else HERE), paths[-1]


def _lines(lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:8])) + ", ..." * (len(lines) > 8)
    return f"{counted(len(lines), 'row')} (line{'s' * (len(lines) > 1)} {listed})"
