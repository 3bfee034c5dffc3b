"""Reading a table of earlier runs, which may be one that `trials --format csv` wrote."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator.campaign.campaign import Campaign
from orchestrator.campaign.rule import FUNCTIONS, Unjudgeable
from orchestrator.campaign.variants import VARIANT
from orchestrator.errors import UserError
from orchestrator.exchange.messages import Cause
from orchestrator.store.records import TrialState
from orchestrator.tabular.cells import Cells
from orchestrator.tabular.sheet import Sheet
from orchestrator.tabular.writing import OUR_COLUMNS, own_title, unguarded

_IF_IT_FAILED = "If the run failed, say `failed` in a column named `state`, or remove the row."
_FAILURES = {"fail", "error", TrialState.FAILED, *Cause} - {Cause.COMPLETED}


@dataclass
class Runs:
    """Each run is `{parameters, outputs, cause}`, as the `import` request takes it."""

    runs: list[dict[str, Any]] = field(default_factory=list)
    outside: list[int] = field(default_factory=list)  # lines, like `unfinished`
    unfinished: list[int] = field(default_factory=list)
    extra_columns: list[str] = field(default_factory=list)


def read_runs(path: Path, campaign: Campaign) -> Runs:
    """All of them, or a UserError that names the first bad row."""
    reader, found = _Reader(path, campaign), Runs()
    found.extra_columns = list(reader.extras)
    for line, row in reader.sheet.rows:
        if (cause := reader.cause(row)) is None:
            found.unfinished.append(line)
            continue
        if cause == Cause.COMPLETED:
            reader.sheet.require(reader.needed_of(row))
        try:
            run = reader.run(row, cause)
        except UserError as error:
            raise reader.sheet.mistake(line, f"{error} Nothing was imported.") from None
        found.runs.append(run)
        if not campaign.space.contains(run["parameters"]):
            found.outside.append(line)
    if not reader.sheet.rows:
        raise UserError(f"{path}: has a header but no rows.")
    return found


class _Reader:
    def __init__(self, path: Path, campaign: Campaign) -> None:
        self.campaign, settings = campaign, campaign.settings
        self.needed = campaign.rule_outputs
        theirs = [*settings.parameters, *settings.constants, *self.needed, *campaign.simulator.outputs]
        self.sheet = Sheet(path, list(settings.parameters), [*theirs, "state", VARIANT])
        self.cells = Cells.of(self.sheet, campaign.space, self.needed)

        places = self.sheet.places
        # A table that `trials` wrote has columns of ours, which are no outputs.
        titles = {
            name: own_title(name, [*theirs, *[name] * (f"trial_{name}" in places)]) for name in OUR_COLUMNS
        }
        is_export = all(title in places for title in titles.values())
        ours = titles.values() if is_export else [titles["state"]]
        self._state = places.get(titles["state"])
        self._variant = places.get(VARIANT)
        self._cause = places[titles["cause"]] if is_export else None
        self._outputs = {
            name: (place, self._reader_of(name))
            for name, place in places.items()
            if name not in (*settings.parameters, *ours, VARIANT)
        }
        self.extras = [name for name in self._outputs if name not in theirs and not is_export]

    def cause(self, row: list[str]) -> str | None:
        """How the run ended. None if it has not."""
        state = "" if self._state is None else row[self._state].lower()
        if state in (TrialState.RUNNING, TrialState.WAITING):
            return None
        if state not in _FAILURES:
            return Cause.COMPLETED
        told = state if self._cause is None else row[self._cause]
        return told if told in _FAILURES.intersection(Cause) else Cause.CRASHED

    def needed_of(self, row: list[str]) -> list[str]:
        with suppress(UserError):  # `run` names an unknown variant, with its line
            return [name for name in self.needed if name in self.campaign.needs(self._variant_of(row))]
        return []

    def run(self, row: list[str], cause: str) -> dict[str, Any]:
        parameters, outputs = self.cells.point(self.sheet, row) | self._variant_of(row), {}
        for name, (place, read) in self._outputs.items():
            try:
                outputs[name] = read(name, row[place])
            except UserError as error:
                if name in self.needed_of(row) and cause == Cause.COMPLETED:
                    raise UserError(f"{error} {_IF_IT_FAILED}") from None
        for name, constant in self.campaign.constants(parameters).items():
            if outputs.pop(name, constant) != constant:
                raise UserError(
                    f"{name} is {row[self._outputs[name][0]]!r:.60}, but {constant!r} in [constants]."
                )
        if cause == Cause.COMPLETED:
            try:
                self.campaign.judge(parameters, outputs)
            except Unjudgeable as error:
                raise UserError(f"{error}. {_IF_IT_FAILED}") from None
        return {"parameters": parameters, "outputs": outputs, "cause": cause}

    def _variant_of(self, row: list[str]) -> dict[str, str]:
        """Without one, a run is of the highest fidelity, or of every test."""
        if self._variant is None or not row[self._variant]:
            return {}
        if not self.campaign.variants:
            raise UserError(
                f"it is of the variant {row[self._variant]!r:.60}, but the campaign has no [variants]."
            )
        return {VARIANT: self.campaign.variants.check(unguarded(row[self._variant]))}

    def _reader_of(self, name: str) -> Callable[[str, str], Any]:
        """What the rule compares an output with tells whether `F` is false or a letter."""
        compared_with = [self.campaign.settings.constants.get(name)]
        for comparison in self.campaign.rule.comparisons:
            for side in (comparison.left, comparison.right) if name in comparison.names else ():
                with suppress(KeyError, ArithmeticError, TypeError, ValueError):
                    compared_with.append(side.value(self.campaign.settings.constants, FUNCTIONS))
        if any(isinstance(value, str) for value in compared_with):
            return lambda name, text: unguarded(text) or self.cells.value(name, text)
        return (
            self.cells.truth if any(isinstance(value, bool) for value in compared_with) else self.cells.value
        )
