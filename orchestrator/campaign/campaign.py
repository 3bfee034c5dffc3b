"""A campaign that has been checked as a whole: from its folder, or as the store remembers it."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from orchestrator.campaign.function import file_of
from orchestrator.campaign.names import check_names, outputs_in, parse_rule
from orchestrator.campaign.recipe import Recipe, digest
from orchestrator.campaign.settings import Settings
from orchestrator.campaign.space import Point, Space
from orchestrator.campaign.table import explain
from orchestrator.campaign.toml import read_tables
from orchestrator.campaign.variants import VARIANT, Variants
from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Deck, Stage

MAX_DECK_BYTES = 16 * 2**20


class Campaign:
    def __init__(self, root: Path, settings: Settings, decks: Mapping[str, Deck]) -> None:
        self.root, self.settings, self.decks = root, settings, dict(decks)
        self.cluster, self.simulator = settings.cluster, settings.simulator
        self.space = Space(settings.parameters, settings.goal.constraints)
        check_names(settings)
        self.rule = parse_rule(settings)
        self.variants = Variants(settings.variants, self.rule) if settings.variants else None
        self.recipe = Recipe(root, settings, decks)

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

    @property
    def rule_outputs(self) -> list[str]:
        """The names in the rule that only a run can supply."""
        return sorted(outputs_in(self.rule, self.settings))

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
        used = self.rule.names | self.recipe.names
        return [name for name in self.space.parameters if name not in used]

    def render(self, point: Point, trial: int, launcher: str) -> list[Stage]:
        return self.recipe.render(point, self.constants(point), trial, launcher)

    def _try_rendering(self) -> None:
        """Every choice once, so that a value which cannot be quoted is refused now, not days in."""
        first = {name: parameter.examples()[0] for name, parameter in self.space.parameters.items()}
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
