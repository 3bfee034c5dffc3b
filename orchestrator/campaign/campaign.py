"""A campaign that has been checked as a whole, and that can turn a point into commands and decks."""

import hashlib
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from orchestrator.campaign import rendering
from orchestrator.campaign.function import Function, file_of
from orchestrator.campaign.rule import Rule
from orchestrator.campaign.settings import Settings
from orchestrator.campaign.space import Point, Space, Value
from orchestrator.campaign.table import explain
from orchestrator.campaign.toml import read_tables
from orchestrator.campaign.variants import VARIANT, Variants
from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Checkpoint, Deck, Stage

BUILT_IN_NAMES = ("campaign_dir", "python", "trial", "cores", "threads", "ranks", "nodes", "gpus", "launcher")
MAX_DECK_BYTES = 16 * 2**20


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


class Campaign:
    def __init__(self, root: Path, settings: Settings, decks: Mapping[str, Deck]) -> None:
        self.root, self.settings, self.decks = root, settings, dict(decks)
        self.cluster, self.simulator = settings.cluster, settings.simulator
        self.space = Space(settings.parameters, settings.goal.constraints)
        self._check_names()
        self.rule = self._parse_rule()
        self.variants = Variants(settings.variants, self.rule) if settings.variants else None
        self._stages = self.simulator.keyed_stages()
        known = [*settings.parameters, *settings.constants, *BUILT_IN_NAMES]
        known += {name for variant in settings.variants for name in self.constants({VARIANT: variant})}
        self._templates = {
            name: rendering.Deck(decks[name].text, f"template {name}", known)
            for stage in self._stages.values()
            for name in stage.templates
        }
        self._function = Function(self.simulator.function, decks) if self.simulator.function else None
        self._commands: dict[str, tuple[rendering.Command, rendering.Command]] = {}
        for key, stage in self._stages.items():
            command = restart = rendering.Command(stage.command, f"{key}.command", known)
            if stage.checkpoint and stage.checkpoint.restart:
                restart = rendering.Command(stage.checkpoint.restart, f"{key}.checkpoint.restart", known)
            self._commands[key] = command, restart

    @classmethod
    def load(cls, root: Path) -> Self:
        path = Folder(root).campaign_file
        tables = read_tables(path)
        try:
            return cls.from_tables(root, tables)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None

    @classmethod
    def from_tables(cls, root: Path, tables: Mapping[str, Any], unwritten: Sequence[Deck] = ()) -> Self:
        """`unwritten` are files that are not yet in the folder."""
        try:
            settings = Settings.model_validate(tables)
        except ValidationError as error:
            if error.errors()[0]["loc"][:1] == ("store",):
                # The usual message quotes what was written, which may hold a password.
                raise UserError('store: write [store], and under it only url = "..." as text.') from None
            raise UserError(explain(error)) from None
        simulator, given = settings.simulator, {deck.path: deck for deck in unwritten}
        keys = {name: "templates" for stage in simulator.keyed_stages().values() for name in stage.templates}
        if simulator.function and (name := file_of(simulator.function)):
            keys[name] = "function"
        decks = {name: given.get(name) or _read_deck(root, name, key) for name, key in keys.items()}
        campaign = cls(root, settings, decks)
        campaign._try_rendering()
        return campaign

    @classmethod
    def from_snapshot(cls, root: Path, snapshot: Mapping[str, Any]) -> Self:
        decks = {name: Deck(**deck) for name, deck in snapshot["decks"].items()}
        return cls(root, Settings.model_validate(snapshot["settings"]), decks)

    @cached_property
    def snapshot(self) -> dict[str, Any]:
        """All that the user wrote but the store's URL, as JSON."""
        decks = {name: asdict(deck) for name, deck in self.decks.items()}
        return {"settings": self.settings.model_dump(), "decks": decks}

    @cached_property
    def offer_key(self) -> str:
        """Offers made under another key are out of date."""
        return digest(self.snapshot, str(self.root), sys.executable)

    @cached_property
    def job_key(self) -> str:
        """Jobs submitted under another key have the wrong resources."""
        pacing = {"jobs", "poll_seconds", "settle_seconds", "command_seconds", "idle_seconds", "time_limit"}
        return digest(self.cluster.model_dump(exclude=pacing), self.cluster.slots_per_job)

    @cached_property
    def stage_keys(self) -> list[str]:
        """For each stage, a digest of all the text that decides what it computes."""
        keys = [digest(self._function.essence, self.settings.constants) if self._function else ""]
        if variants := self.settings.variants:
            keys = [digest(keys, {name: variant.constants for name, variant in variants.items()})]
        for key, stage in self._stages.items():
            templates = [self._commands[key][0], *(self._templates[name] for name in stage.templates)]
            used = {name for template in templates for name in template.names}
            constants = {name: value for name, value in self.settings.constants.items() if name in used}
            keys.append(
                digest(keys[-1], stage.command, [self.decks[n].text for n in stage.templates], constants)
            )
        return keys[1:]

    def constants(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """Those of [constants], and of the point's variant. An imported run has none: it is a full one."""
        if not self.variants:
            return self.settings.constants
        name = self.variants.check(point.get(VARIANT, self.variants.decisive[0]))
        return {**self.settings.constants, "variant": name, **self.variants.by_name[name].constants}

    def needs(self, point: Mapping[str, Any]) -> frozenset[str]:
        """The rule's names that a run of this point must have values for."""
        return self.variants.needs(point[VARIANT]) if self.variants and VARIANT in point else self.rule.names

    def values(self, parameters: Mapping[str, Any], outputs: Mapping[str, Any]) -> dict[str, Any]:
        """What the rule sees of a trial. Where a simulator echoes an input, the input counts."""
        return {**outputs, **self.constants(parameters), **parameters}

    def judge(self, parameters: Mapping[str, Any], outputs: Mapping[str, Any]) -> bool | None:
        """Success or miss, or None for a variant that does not settle it alone. Raises Unjudgeable."""
        values = self.values(parameters, outputs)
        if self.variants and VARIANT in parameters:
            return self.variants.outcome(parameters[VARIANT], values)
        return self.rule.holds(values)

    def unused_parameters(self) -> list[str]:
        """Those that reach neither the simulator nor the rule."""
        commands = [command for pair in self._commands.values() for command in pair]
        used = self.rule.names.union(*(each.names for each in [*commands, *self._templates.values()]))
        return [] if self._function else [name for name in self.space.parameters if name not in used]

    def example_point(self) -> Point:
        return {name: parameter.examples()[0] for name, parameter in self.space.parameters.items()}

    def render(self, point: Point, trial: int, launcher: str) -> list[Stage]:
        cluster = self.cluster
        values = {
            "campaign_dir": str(self.root),
            "python": sys.executable,
            "trial": trial,
            "cores": cluster.cores,
            "threads": cluster.threads,
            "ranks": cluster.rank_count,
            "nodes": cluster.nodes,
            "gpus": cluster.gpus,
            "launcher": rendering.ShellCode(cluster.launcher or launcher),
            **self.values(point, {}),
        }
        stages = []
        for number, (key, stage) in enumerate(self._stages.items()):
            command, restart = (template.render(values) for template in self._commands[key])
            decks = [
                Deck(self.decks[name].path, self._templates[name].render(values), self.decks[name].executable)
                for name in stage.templates
            ]
            if self._function:
                constants, result_file = self.constants(point), self.simulator.result_file
                parameters = {name: point[name] for name in self.space.parameters}
                decks.append(self._function.call(parameters, constants, str(self.root), result_file))
            saving = stage.checkpoint.model_dump(exclude={"restart"}) if stage.checkpoint else None
            checkpoint = Checkpoint(restart=restart, **saving) if saving else None
            work_key = digest(self.stage_keys[number], point)
            stages.append(Stage(stage.name or str(number + 1), work_key, command, decks, checkpoint))
        return stages

    def _check_names(self) -> None:
        settings = self.settings
        constants = {f"variants.{name}.constants": each.constants for name, each in settings.variants.items()}
        constants["constants"] = settings.constants
        built_in = ["campaign_dir", "python", "launcher", *["variant"] * bool(settings.variants)]
        for table, names in (("parameters", settings.parameters), *constants.items()):
            for name in names:
                if not name.isidentifier() or name.startswith("_"):
                    raise UserError(
                        f"{table}.{name}: a name has letters, digits and _, and starts with a letter."
                    )
                if name in built_in:
                    raise UserError(f"{table}.{name}: that name is built in. Choose another.")
        for table, values in constants.items():
            for name, value in values.items():
                if not isinstance(value, Value) or value != value or value in (float("inf"), float("-inf")):
                    raise UserError(f"{table}.{name}: must be text, a finite number or true/false.")
                if name in settings.parameters:
                    raise UserError(f"{table}.{name}: is also a parameter. Rename one.")
        for name in sorted(self.simulator.outputs.keys() & {*settings.parameters, *settings.constants}):
            raise UserError(f"simulator.outputs.{name}: is also a parameter or a constant. Rename one.")

    def _parse_rule(self) -> Rule:
        try:
            rule = Rule(self.settings.goal.success)
        except UserError as error:
            raise UserError(f"goal.success: {error}") from None
        outputs = rule.names - self.settings.parameters.keys() - self.settings.constants.keys()
        if not outputs:
            raise UserError(
                "goal.success: names no output of the simulator, so no trial could tell anything."
            )
        declared = self.simulator.outputs
        if declared and not (self.simulator.result or self.simulator.function):
            # Any other name may yet come from result.json, but a near miss is a slip.
            for name in sorted(outputs - declared.keys()):
                for close in get_close_matches(
                    name, [*declared, *self.settings.parameters], n=1, cutoff=0.75
                ):
                    raise UserError(
                        f"goal.success: {name!r} is not defined. Did you mean {close!r}? If it comes from a "
                        'JSON result, say so with `result = "result.json"` under [simulator].'
                    )
        return rule

    def _try_rendering(self) -> None:
        """Every choice once, so that a value which cannot be quoted is refused now, not days in."""
        first = self.example_point()
        choices = [(name, choice) for name, p in self.space.parameters.items() for choice in p.choices or ()]
        choices += [(VARIANT, name) for name in self.settings.variants]
        middle: Point = {
            name: (int if p.integer else float)(0.41 * p.bounds[0] + 0.59 * p.bounds[1])
            for name, p in self.space.parameters.items()
            if not p.choices
        }
        for point in [first | middle, *(first | middle | {name: choice} for name, choice in choices)]:
            self.render(point, 1, "mpiexec")


def _read_deck(root: Path, name: str, key: str) -> Deck:
    path = root / name
    if not path.is_file():
        raise UserError(
            f"simulator.{key}: {name} is not a file in {root}. Put it there, or correct the name."
        )
    if path.stat().st_size > MAX_DECK_BYTES:
        raise UserError(
            f"simulator.{key}: {name} is over {MAX_DECK_BYTES // 2**20} MiB. Have the simulator read large "
            "fixed data from {{ campaign_dir }} instead."
        )
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    return Deck(name.removesuffix(".j2"), text, bool(path.stat().st_mode & 0o100))
