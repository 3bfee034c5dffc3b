"""From the text in a table's cells to values. What could be read in two ways is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from orchestrator.agent.outputs import Unreadable, parse_value
from orchestrator.campaign.space import Parameter, Point, Space, Value
from orchestrator.campaign.table import suggest
from orchestrator.errors import UserError
from orchestrator.tabular.sheet import Sheet
from orchestrator.tabular.writing import csv_cell, unguarded

_WITH_COMMA = re.compile(r"[+\-−]?\d*,\d+([ed][+-]?\d+)?", re.IGNORECASE)
_PLAIN = re.compile(r"-?\d{1,30}\.\d+(?:e[+-]?\d\d?)?")
_GROUPED = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,500 or 1.500
_YES_NO = {"yes": True, "y": True, "no": False, "n": False}


class Cells:
    """Reads one table, whose numbers have either decimal points or decimal commas."""

    def __init__(self, space: Space, decimal_comma: bool = False) -> None:
        self.space, self._decimal_comma = space, decimal_comma

    @classmethod
    def of(cls, sheet: Sheet, space: Space, outputs: Iterable[str] = ()) -> Self:
        for name, parameter in space.parameters.items():
            unit = sheet.columns[sheet.places[name]].unit
            if unit and unit.replace(" ", "") != (parameter.unit or unit).replace(" ", ""):
                raise UserError(
                    f"{sheet.path}: {name} is in {unit} here, but in {parameter.unit} in the campaign. "
                    "Convert the column, or if these are the same, spell them alike."
                )
        numeric = [name for name, parameter in space.parameters.items() if not parameter.choices]
        places = [sheet.places[name] for name in (*numeric, *outputs) if name in sheet.places]
        decimal_comma = any(
            "," in (cell := cells[place]) and _WITH_COMMA.fullmatch(cell) and not _GROUPED.fullmatch(cell)
            for _, cells in sheet.rows
            for place in places
        )
        return cls(space, decimal_comma)

    def point(self, sheet: Sheet, row: list[str]) -> Point:
        return {name: self.parameter(name, row[sheet.places[name]]) for name in self.space.parameters}

    def parameter(self, name: str, text: str) -> Value:
        parameter = self.space.parameters[name]
        return (self._choice if parameter.choices else self._number)(name, parameter, text)

    def value(self, name: str, text: str) -> Value:
        """A finite number, true or false, or else text."""
        written = text
        if (("." if self._decimal_comma else ",") in text) and _GROUPED.fullmatch(text):
            whole, rest = re.split("[.,]", text)
            raise UserError(
                f"{name} is {text!r}, which may mean {whole}{rest} or {whole}.{rest}. "
                "Save the table with decimal points and no thousands separators."
            )
        if self._decimal_comma and _WITH_COMMA.fullmatch(text):
            text = text.replace(",", ".")
        try:
            value = parse_value(text.replace("−", "-"))
        except Unreadable:
            raise UserError(
                f"{name} is {f'{text!r:.60}, not a finite number' if text else 'empty'}."
            ) from None
        return unguarded(written) if isinstance(value, str) else value

    def truth(self, name: str, text: str) -> Value:
        return _YES_NO[text.lower()] if text.lower() in _YES_NO else self.value(name, text)

    def _number(self, name: str, parameter: Parameter, text: str) -> Value:
        if not (parameter.integer or self._decimal_comma) and _PLAIN.fullmatch(text):
            return float(text)  # Most cells of a large table, at a fifth of the cost.
        value = self.value(name, text)
        if isinstance(value, str | bool):
            raise UserError(
                f"{name} is {text!r:.60}, not a number. Write it like 1234.5 or 1.2e3, with no unit."
            )
        if parameter.integer and value % 1:
            raise UserError(f"{name} is {text}, not a whole number.")
        return int(value) if parameter.integer else float(value)

    def _choice(self, name: str, parameter: Parameter, text: str) -> Value:
        choices = parameter.choices or []
        if text in choices:
            return text
        spellings = {csv_cell(choice).strip(): choice for choice in choices}
        alike = [choice for spelling, choice in spellings.items() if spelling.casefold() == text.casefold()]
        if text in spellings or len(alike) == 1:
            choice: Value = spellings.get(text, alike[0])
            return choice
        with suppress(ValueError):
            return choices[choices.index(self.truth(name, text))]  # type: ignore[no-any-return]
        raise UserError(f"{name} is {text!r:.60}, which is not among its choices. {suggest(text, spellings)}")
