"""`init` and `demo`."""

import shlex
import stat
from importlib import resources
from importlib.resources.abc import Traversable
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import run
from orchestrator.errors import UserError
from orchestrator.exchange import files


def templates() -> dict[str, Traversable]:
    folders = [
        each for each in resources.files("job_templates").iterdir() if (each / "campaign.toml").is_file()
    ]
    return {folder.name: folder for folder in sorted(folders, key=lambda folder: folder.name)}


def init(
    template: Annotated[str | None, typer.Argument(help="Leave it out to list the templates.")] = None,
    directory: Annotated[Path, typer.Argument(metavar="[DIR]", show_default="here")] = Path(),
) -> None:
    """Start a campaign folder from a template."""
    if template is None:
        for name, folder in templates().items():
            print(f"{name:15}{(folder / 'campaign.toml').read_text('utf-8').splitlines()[0].lstrip('# ')}")
        return
    _copy_template(template, directory)
    place = shlex.quote(str(directory))
    print(f"Wrote {directory / 'campaign.toml'}. Look it over, then: orchestrator run {place}")


def demo(
    directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", show_default="orchestrator-demo")
    ] = None,
) -> None:
    """Run a small real campaign on this machine, and show the map that it learned."""
    names = (Path("orchestrator-demo" + (f"-{n}" if n > 1 else "")) for n in count(1))
    directory = directory or next(name for name in names if not name.exists())
    _copy_template("demo", directory)
    print(f"Which orbits around a binary star are stable? Running orbit simulations in {directory}.")
    run.run(directory)


def _copy_template(name: str, directory: Path) -> None:
    if name not in templates():
        raise UserError(f"There is no template {name!r}. Choose from: {', '.join(templates())}.")
    source = templates()[name]
    for entry in source.iterdir():
        if (directory / entry.name).exists() and entry.name != "__pycache__":
            raise UserError(
                f"{directory / entry.name} exists already, and nothing was changed. Name a new folder."
            )
    directory.parent.mkdir(parents=True, exist_ok=True)
    _copy(source, directory)
    # A folder that existed may be open to the group. A sticky one, like /tmp, is meant to be.
    mode, shared = directory.stat().st_mode, stat.S_IWGRP | stat.S_IWOTH
    if mode & shared and not mode & stat.S_ISVTX:
        directory.chmod(mode & ~shared)


def _copy(source: Traversable, target: Path) -> None:
    """Not shutil.copytree, which would keep the modes of an installation that may be read-only."""
    if source.is_file():
        with open(target, "xb", opener=files.guarded) as file:
            file.write(source.read_bytes())
    elif source.name != "__pycache__":
        files.make_folder(target)
        for entry in source.iterdir():
            _copy(entry, target / entry.name)
