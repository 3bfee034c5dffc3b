"""Arguments and notes that several commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder
from orchestrator.text import printable

if TYPE_CHECKING:
    from orchestrator.campaign.campaign import Campaign

HERE = Path()
Directory = Annotated[Path, typer.Argument(metavar="[DIR]", help="The campaign folder.", show_default="here")]
DirectoryAndTrials = Annotated[
    list[str] | None, typer.Argument(metavar="[DIR] [TRIAL]...", show_default=False)
]


def folder_and_trials(words: list[str] | None) -> tuple[Folder, list[int]]:
    words = list(words or [])
    names_folder = words and (not words[0].isdecimal() or Folder(Path(words[0])).campaign_file.exists())
    folder = Folder.at(Path(words.pop(0)) if names_folder else HERE)
    for word in words:
        if not word.isdecimal() or len(word) > 9:
            raise UserError(f"{word!r} is not a trial's number. `orchestrator trials` lists them.")
    return folder, [int(word) for word in words]


def note(text: str) -> None:
    """Beside a command's output, which may be piped."""
    print(printable(f"note: {text}"), file=sys.stderr)


def note_pending_edit(accepted: "Campaign") -> None:
    try:
        unchanged = accepted.load(accepted.root).snapshot == accepted.snapshot
    except UserError:
        unchanged = False
    if not unchanged:
        note(
            "campaign.toml has an edit that is not in force, so it is ignored here. `orchestrator run` takes it up."
        )
