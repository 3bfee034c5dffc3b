"""The [simulator] table: what to run, how it saves, and where its outputs are."""

import re
import signal as signals
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, field_validator, model_validator

from orchestrator.agent import function as calling
from orchestrator.campaign.table import Table
from orchestrator.exchange.folder import STDOUT


def _inside_folder(text: str) -> str:
    path = PurePosixPath(text)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"{text!r} leaves the folder. Give a relative path without `..`.")
    if any("**" in part and part != "**" for part in path.parts):
        raise ValueError(f"in {text!r}, `**` must stand alone between slashes, as in '**/*.chk'.")
    if "{{" in text:
        raise ValueError(f"{text!r} is not a template. Give a fixed name: each attempt has its own folder.")
    return str(path)


RelativePath = Annotated[str, AfterValidator(_inside_folder)]
Command = Annotated[str, Field(pattern=r"\S")]


class Checkpoint(Table):
    files: Annotated[list[RelativePath], Field(min_length=1)]
    signal: str | None = None
    stop_file: RelativePath | None = None
    restart: Command | None = None
    finished: RelativePath | None = None
    save_seconds: PositiveFloat = 60

    @field_validator("signal")
    @classmethod
    def _name_signal(cls, given: str | None) -> str | None:
        name = given and "SIG" + given.upper().removeprefix("SIG")
        if name is not None and (name not in signals.Signals.__members__ or name in ("SIGKILL", "SIGSTOP")):
            raise ValueError(
                f'{given!r} is no signal that a program can catch. Write one like "USR1" or "TERM".'
            )
        return name


class Stage(Table):
    command: Command
    name: str = ""
    templates: list[RelativePath] = Field(default_factory=list)
    checkpoint: Checkpoint | None = None


class TextOutput(Table):
    pattern: str
    file: RelativePath = STDOUT

    @field_validator("pattern")
    @classmethod
    def _check_pattern(cls, pattern: str) -> str:
        try:
            groups = re.compile(pattern.encode()).groups
        except re.error as error:
            raise ValueError(f"is not a regular expression: {error}.") from None
        if groups != 1:
            raise ValueError(
                rf"needs exactly one group, around the value, and has {groups}. Example: 'x = (\S+)'"
            )
        return pattern


class Simulator(Table):
    command: Command | None = None
    function: str | None = None
    checkpoint: Checkpoint | None = None
    stages: list[Stage] = Field(default_factory=list)
    templates: list[RelativePath] = Field(default_factory=list)
    result: RelativePath | None = None
    outputs: dict[str, TextOutput] = Field(default_factory=dict)
    requires: list[str] = Field(default_factory=list)
    retries: NonNegativeInt = 0

    @property
    def result_file(self) -> str:
        return self.result or "result.json"

    def keyed_stages(self) -> dict[str, Stage]:
        """The stages by their key in campaign.toml. The first also renders the simulator's own templates."""
        if not self.stages:
            command = self.command or calling.COMMAND
            return {"simulator": Stage(command=command, templates=self.templates, checkpoint=self.checkpoint)}
        first = self.stages[0].model_copy(update={"templates": self.templates + self.stages[0].templates})
        return {f"simulator.stages[{n}]": stage for n, stage in enumerate([first, *self.stages[1:]], 1)}

    @field_validator("function")
    @classmethod
    def _check_function(cls, target: str | None) -> str | None:
        if target is None or (target.endswith(calling.PICKLE_SUFFIX) and ":" not in target):
            return target and _inside_folder(target)
        place, _, name = target.partition(":")
        is_file = place.endswith(".py")
        if not all(part.isidentifier() for part in (name if is_file else f"{place}.{name}").split(".")):
            raise ValueError(
                f'cannot read {target!r}. Write "model.py:simulate" or "package.module:simulate".'
            )
        return f"{_inside_folder(place)}:{name}"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.command, self.function, self.stages))) != 1:
            raise ValueError(
                'give either `command = "..."`, `function` or [[simulator.stages]], and only one.'
            )
        if self.stages and self.checkpoint:
            raise ValueError("with stages, each has its own `checkpoint`. Move it into one.")
        return self
