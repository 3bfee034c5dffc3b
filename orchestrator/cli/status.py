"""`status`."""

import json
import sys
import time
from contextlib import suppress
from typing import Annotated, Any

import typer

from orchestrator.cli.common import HERE, Directory
from orchestrator.cli.status_text import describe
from orchestrator.exchange.folder import Folder

WATCH_SECONDS = 2


def status(
    directory: Directory = HERE,
    watch: Annotated[bool, typer.Option("--watch", help="Keep showing it, until Ctrl-C.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object on a line.")] = False,
) -> None:
    """Show the scheduler, jobs, trials, budget, best models and recent failures."""
    from orchestrator.store import opening, summary

    folder, store = Folder.at(directory), None

    def look() -> dict[str, Any]:
        nonlocal store
        if not opening.has_started(folder):
            return summary.before_start(folder)
        store = store or opening.open_store(folder)
        return summary.summarise(folder, store)

    terminal = sys.stdout.isatty()
    with suppress(KeyboardInterrupt):
        while True:
            text = json.dumps(look()) if as_json else describe(look(), colour=terminal)
            if watch and not as_json:
                text = f"\x1b[H\x1b[J{text}" if terminal else f"{text}\n"
            print(text, flush=True)
            if not watch:
                return
            time.sleep(WATCH_SECONDS)
