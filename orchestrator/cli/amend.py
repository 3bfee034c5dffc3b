"""`retry` and `exclude`."""

from typing import Annotated, Any

import typer

from orchestrator.cli.common import DirectoryAndTrials, folder_and_trials
from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder


def retry(
    words: DirectoryAndTrials = None,
    failed: Annotated[bool, typer.Option("--failed", help="Every trial that failed.")] = False,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Ignore checkpoints and finished stages.")
    ] = False,
) -> None:
    """Run trials again. One that is running is ended first."""
    folder, numbers = folder_and_trials(words)
    if not (numbers or failed):
        raise UserError("Name the trials by number, or give --failed.")
    send(folder, "retry", numbers=numbers, failed=failed, from_start=from_start)


def exclude(
    words: DirectoryAndTrials = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let them count again.")] = False,
) -> None:
    """Keep trials out of the map. One that is running is ended."""
    folder, numbers = folder_and_trials(words)
    if not numbers:
        raise UserError("Name the trials by number. `orchestrator trials` lists them.")
    send(folder, "include" if undo else "exclude", numbers=numbers)


def send(folder: Folder, action: str, **arguments: Any) -> None:
    from orchestrator.scheduler import requests
    from orchestrator.store import opening, summary

    store = opening.open_store(folder)
    print(requests.send(folder, store, action, **arguments))
    now = summary.summarise(folder, store)
    if now["trials"]["waiting"] and not now["scheduler"]:
        print("No scheduler is up. `orchestrator resume` runs the waiting trials.")
