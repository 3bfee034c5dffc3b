"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder

HERE = Path()
Directory = Annotated[Path, typer.Argument(metavar="[DIR]", help="The campaign folder.", show_default="here")]
DirectoryAndTrials = Annotated[
    list[str] | None, typer.Argument(metavar="[DIR] [TRIAL]...", show_default=False)
]


def folder_at(directory: Path) -> Folder:
    root = directory.resolve()
    return Folder(root.parent if root.name == "campaign.toml" else root)


def folder_and_trials(words: list[str] | None) -> tuple[Folder, list[int]]:
    words = list(words or [])
    names_folder = words and (not words[0].isdecimal() or Folder(Path(words[0])).campaign_file.exists())
    folder = folder_at(Path(words.pop(0)) if names_folder else HERE)
    for word in words:
        if not word.isdecimal() or len(word) > 9:
            raise UserError(f"{word!r} is not a trial's number. `orchestrator trials` lists them.")
    return folder, [int(word) for word in words]
