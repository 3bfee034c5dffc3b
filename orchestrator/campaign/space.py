"""The parameter space: its parameters, and the constraints between them."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator

from orchestrator.campaign.prior import Prior
from orchestrator.campaign.rule import Rule, Unjudgeable
from orchestrator.campaign.table import Table, explain, suggest
from orchestrator.errors import UserError

MAX_PARAMETERS = 100
MAX_CHOICES = 200

Value = bool | int | float | str
Point = dict[str, Value]


class Parameter(Table):
    """A range (real or integer, on a linear or a log scale), or a list of choices."""

    low: float | None = None
    high: float | None = None
    log: bool = False
    integer: bool = False
    choices: list[Any] | None = None
    unit: str = ""
    prior: Prior | None = None
    monotonic: Literal["increasing", "decreasing"] | None = None  # success is likelier as it rises, or falls

    @property
    def bounds(self) -> tuple[float, float]:
        assert self.low is not None and self.high is not None, "a list of choices has no bounds"
        return self.low, self.high

    def contains(self, value: Any) -> bool:
        if self.choices is not None:
            return value in self.choices
        low, high = self.bounds
        return not isinstance(value, str) and low <= value <= high and not (self.integer and value % 1)

    def examples(self) -> list[Value]:
        """Every choice, or both ends of the range."""
        return self.choices or [int(end) if self.integer else end for end in self.bounds]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.choices is not None:
            self._check_choices(self.choices)
        elif self.low is None or self.high is None:
            raise ValueError("give both `low` and `high`, or `choices`.")
        elif self.low >= self.high:
            raise ValueError(f"`low` ({self.low:g}) must be below `high` ({self.high:g}).")
        elif self.log and self.low <= 0:
            raise ValueError("a log scale needs `low` above 0. Raise it, or remove `log`.")
        elif self.integer and (self.low % 1 or self.high % 1):
            raise ValueError("an integer parameter needs whole numbers for `low` and `high`.")
        elif self.prior:
            self.prior.check_range(self.low, self.high, self.integer)
        return self

    def _check_choices(self, choices: list[Any]) -> None:
        if self.low is not None or self.high is not None or self.log or self.integer:
            raise ValueError("`choices` cannot go with `low`, `high`, `log` or `integer`. Remove one side.")
        if not 1 <= len(choices) <= MAX_CHOICES:
            raise ValueError(f"give between 1 and {MAX_CHOICES} choices.")
        if not all(isinstance(choice, Value) and choice == choice for choice in choices):
            raise ValueError("each choice must be text, a number or true/false.")
        if len(set(choices)) < len(choices):
            raise ValueError("a choice is listed twice. Remove one.")
        if self.monotonic:
            raise ValueError("`monotonic` is for ranges, since choices have no order. Remove it.")
        if self.prior:
            self.prior.weights_of(choices)


class Space:
    """Parameters by name. Each is a Parameter, a table as in campaign.toml, or a `(low, high)` pair."""

    def __init__(self, parameters: Mapping[str, Any], constraints: Iterable[str] = ()) -> None:
        if not 1 <= len(parameters) <= MAX_PARAMETERS:
            raise UserError(f"parameters: give between 1 and {MAX_PARAMETERS}, not {len(parameters)}.")
        self.parameters = {name: _parameter(name, given) for name, given in parameters.items()}
        self.constraints = tuple(self._constraint(text) for text in constraints)

    def contains(self, point: Mapping[str, Any]) -> bool:
        try:
            return all(
                parameter.contains(point[name]) for name, parameter in self.parameters.items()
            ) and all(constraint.holds(point) for constraint in self.constraints)
        except Unjudgeable:
            return False

    def _constraint(self, text: str) -> Rule:
        try:
            rule = Rule(text)
        except UserError as error:
            raise UserError(f"constraints: {error}") from None
        for name in sorted(rule.names - self.parameters.keys()):
            raise UserError(f"constraints: {name!r} is not a parameter. {suggest(name, self.parameters)}")
        return rule


def _parameter(name: str, given: Any) -> Parameter:
    if name.startswith("_"):
        raise UserError(f"parameters.{name}: names that start with _ are reserved. Rename it.")
    if isinstance(given, tuple | list) and len(given) == 2 and all(isinstance(end, Real) for end in given):
        given = {"low": float(given[0]), "high": float(given[1])}
    try:
        return Parameter.model_validate(given)
    except ValidationError as error:
        raise UserError(f"parameters.{name}: {explain(error)}") from None
