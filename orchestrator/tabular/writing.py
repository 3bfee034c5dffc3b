"""Trials as rows, and rows as CSV in which text stays text. Light, since `trials` loads no NumPy."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from orchestrator.text import printable, shorten, show

if TYPE_CHECKING:
    from orchestrator.store.records import Trial

OUR_COLUMNS = ("id", "state", "success", "cause")
# A spreadsheet runs such a cell as a formula, unless an apostrophe stands in front.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


class Number(str):
    """A number in the user's own spelling. Its sign starts no formula."""


def own_title(name: str, theirs: Collection[str]) -> str:
    """The user's columns keep their names, so that `import` reads the file back."""
    return f"trial_{name}" if name in theirs else name


def trial_rows(trials: Sequence["Trial"], parameters: Iterable[str] = ()) -> list[list[Any]]:
    """A header, then a row for each trial."""
    names = dict.fromkeys([*parameters, *(name for trial in trials for name in trial.parameters)])
    outputs = dict.fromkeys(name for trial in trials for name in trial.outputs or () if name not in names)
    ours = [own_title(name, names | outputs) for name in OUR_COLUMNS]
    return [[*ours[:2], *names, *outputs, *ours[2:]]] + [
        [
            trial.number,
            trial.state,
            *map(trial.parameters.get, names),
            *map((trial.outputs or {}).get, outputs),
            trial.success,
            None if trial.state == "completed" else trial.cause,
        ]
        for trial in trials
    ]


def write_csv(rows: Iterable[Iterable[Any]], file: TextIO) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)


def csv_cell(value: Any) -> str:
    if isinstance(value, str):
        return "'" * (not isinstance(value, Number) and bool(_FORMULA.match(value))) + printable(value)
    if type(value) in (int, float):
        return repr(value)
    return "" if value is None else json.dumps(value)


def table_cell(value: Any) -> str:
    """For the eye: short, and on one line."""
    if isinstance(value, float):
        return show(value, 6)
    return shorten(printable(value) if isinstance(value, str) else csv_cell(value), 40)


def unguarded(cell: str) -> str:
    """Without the apostrophe that `csv_cell` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
