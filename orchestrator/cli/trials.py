"""`trials`."""

import json
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestrator.cli.common import HERE, Directory
from orchestrator.exchange.folder import Folder
from orchestrator.tabular.writing import table_cell, trial_rows, write_csv

if TYPE_CHECKING:
    from orchestrator.store.records import Trial

_JSON_FIELDS = (
    "state",
    "parameters",
    "success",
    "cause",
    "message",
    "reason",
    "attempts",
    "seconds",
    "imported",
)


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def trials(
    directory: Directory = HERE,
    output_format: Annotated[Format, typer.Option("--format")] = Format.TABLE,
) -> None:
    """List the trials with their parameters and outputs."""
    from orchestrator.campaign.toml import read_tables
    from orchestrator.store import opening
    from orchestrator.store.records import Trial

    folder, found = Folder.at(directory), []
    if opening.has_started(folder):
        with opening.open_store(folder).reading() as reader:
            found = reader.records(Trial)
    else:
        read_tables(folder.campaign_file)  # so that a wrong folder is an error, and not an empty list

    if output_format == Format.JSON:
        print(json.dumps([_as_json(trial) for trial in found]))
    elif output_format == Format.CSV:
        write_csv(trial_rows(found), sys.stdout)
    else:
        rows = [[table_cell(value) for value in row] for row in trial_rows(found)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def _as_json(trial: "Trial") -> dict[str, Any]:
    details = {name: getattr(trial, name) for name in _JSON_FIELDS}
    return {"id": trial.number, "outputs": trial.outputs or {}, **details}
