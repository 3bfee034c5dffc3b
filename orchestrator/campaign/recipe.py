"""The simulator's commands and decks, compiled, and filled in for one point."""

import hashlib
import json
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestrator.campaign.function import Function
from orchestrator.campaign.rendering import CommandTemplate, DeckTemplate, ShellCode
from orchestrator.campaign.settings import Settings
from orchestrator.campaign.simulator import Stage as StageSettings
from orchestrator.campaign.space import Point
from orchestrator.exchange.messages import Checkpoint, Deck, Stage


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


class Recipe:
    """Raises UserError for a template that is malformed, or that uses an undefined name."""

    def __init__(self, root: Path, settings: Settings, decks: Mapping[str, Deck]) -> None:
        self._root, self._settings = str(root), settings
        simulator = settings.simulator
        known = [*settings.parameters, *settings.constants, *self._built_in(trial=1, launcher="")]
        known += {name for each in settings.variants.values() for name in ("variant", *each.constants)}
        self._function = Function(simulator.function, decks) if simulator.function else None
        self._steps = [_Step(key, stage, decks, known) for key, stage in simulator.keyed_stages().items()]

    @property
    def names(self) -> set[str]:
        """Those that reach the simulator."""
        names = {name for step in self._steps for name in step.names | step.restart.names}
        return names | self._settings.parameters.keys() if self._function else names

    @cached_property
    def stage_keys(self) -> list[str]:
        """For each stage, a digest of all the text that decides what it computes."""
        settings = self._settings
        keys = [digest(self._function.essence, settings.constants) if self._function else ""]
        if settings.variants:
            keys = [digest(keys, {name: variant.constants for name, variant in settings.variants.items()})]
        for step in self._steps:
            constants = {name: value for name, value in settings.constants.items() if name in step.names}
            keys.append(digest(keys[-1], step.settings.command, [d.text for d, _ in step.decks], constants))
        return keys[1:]

    def render(self, point: Point, constants: Mapping[str, Any], trial: int, launcher: str) -> list[Stage]:
        values = {**self._built_in(trial, launcher), **constants, **point}
        return [
            Stage(
                step.settings.name or str(number),
                digest(key, point),
                step.command.render(values),
                [*step.render_decks(values), *self._function_call(point, constants)],
                step.render_checkpoint(values),
            )
            for number, (step, key) in enumerate(zip(self._steps, self.stage_keys, strict=True), 1)
        ]

    def _built_in(self, trial: int, launcher: str) -> dict[str, Any]:
        cluster = self._settings.cluster
        return {
            "campaign_dir": self._root,
            "python": sys.executable,
            "trial": trial,
            "cores": cluster.cores,
            "threads": cluster.threads,
            "ranks": cluster.rank_count,
            "nodes": cluster.nodes,
            "gpus": cluster.gpus,
            "launcher": ShellCode(cluster.launcher or launcher),
        }

    def _function_call(self, point: Point, constants: Mapping[str, Any]) -> Iterator[Deck]:
        if self._function:
            parameters = {name: point[name] for name in self._settings.parameters}
            yield self._function.call(parameters, constants, self._root, self._settings.simulator.result_file)


class _Step:
    """One stage's templates."""

    def __init__(
        self, key: str, settings: StageSettings, decks: Mapping[str, Deck], known: Collection[str]
    ) -> None:
        self.settings = settings
        self.decks = [
            (decks[name], DeckTemplate(decks[name].text, f"template {name}", known))
            for name in settings.templates
        ]
        self.command = self.restart = CommandTemplate(settings.command, f"{key}.command", known)
        if settings.checkpoint and settings.checkpoint.restart:
            self.restart = CommandTemplate(settings.checkpoint.restart, f"{key}.checkpoint.restart", known)
        self.names = self.command.names.union(*(template.names for _, template in self.decks))

    def render_decks(self, values: Mapping[str, Any]) -> list[Deck]:
        return [replace(deck, text=template.render(values)) for deck, template in self.decks]

    def render_checkpoint(self, values: Mapping[str, Any]) -> Checkpoint | None:
        if saving := self.settings.checkpoint:
            return Checkpoint(restart=self.restart.render(values), **saving.model_dump(exclude={"restart"}))
        return None
