"""`trials`."""

import csv
import json
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestrator.cli.common import HERE, Directory, folder_at
from orchestrator.report.text import printable

if TYPE_CHECKING:
    from orchestrator.store.records import Trial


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

    folder, found = folder_at(directory), []
    if opening.has_started(folder):
        with opening.open_store(folder).reading() as reader:
            found = reader.records(Trial)
    else:
        read_tables(folder.campaign_file)

    if output_format == Format.JSON:
        print(json.dumps([_as_json(trial) for trial in found]))
    elif output_format == Format.CSV:
        csv.writer(sys.stdout, lineterminator="\n").writerows([map(_csv_cell, row) for row in _rows(found)])
    else:
        rows = [[_table_cell(value) for value in row] for row in _rows(found)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def _as_json(trial: "Trial") -> dict[str, Any]:
    fields = (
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
    return {"id": trial.number, "outputs": trial.outputs or {}} | {
        name: getattr(trial, name) for name in fields
    }


def _rows(found: list["Trial"]) -> list[list[Any]]:
    parameters = list(dict.fromkeys(name for trial in found for name in trial.parameters))
    outputs = list(dict.fromkeys(name for t in found for name in t.outputs or () if name not in parameters))

    def ours(name: str) -> str:
        """The user's columns keep their names, so that `import` reads the file back."""
        return f"trial_{name}" if name in parameters or name in outputs else name

    header = [ours("id"), ours("state"), *parameters, *outputs, ours("success"), ours("cause")]
    return [header] + [
        [
            trial.number,
            trial.state,
            *map(trial.parameters.get, parameters),
            *map((trial.outputs or {}).get, outputs),
            trial.success,
            None if trial.success is not None else trial.cause,
        ]
        for trial in found
    ]


def _csv_cell(value: Any) -> str:
    if isinstance(value, str):
        # A spreadsheet would run it as a formula.
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
    return "" if value is None else json.dumps(value)


def _table_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    text = printable(" ".join(value.split())) if isinstance(value, str) else _csv_cell(value)
    return text if len(text) <= 40 else text[:37] + "..."
