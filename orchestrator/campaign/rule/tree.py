"""What a rule is made of, and how one comparison judges a trial's values."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from orchestrator.campaign.fisher import fisher
from orchestrator.errors import UserError

Functions = Mapping[str, Callable[..., Any]]
_ONE_ARGUMENT = ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "radians")
FUNCTIONS: Functions = {
    "abs": abs,
    "min": min,
    "max": max,
    "pow": math.pow,
    "fisher": fisher,
    **{name: getattr(math, name) for name in _ONE_ARGUMENT},
}
_RELATIONS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}
_TRUTH_WORDS = {"t": "true", "yes": "true", "on": "true", "f": "false", "no": "false", "off": "false"}


class Unjudgeable(UserError):
    """The values lack what the rule needs, so there is no outcome."""


@dataclass(frozen=True)
class Term:
    """One side of a comparison."""

    names: frozenset[str]
    # Takes values by name and a table like FUNCTIONS, so that it works on numbers or on whole arrays.
    value: Callable[[Mapping[str, Any], Functions], Any]
    p_values: frozenset[str] = frozenset()  # the names that it hands straight to `fisher`
    pooled: tuple["Term", ...] = ()  # the arguments, if it is itself a call of `fisher`


@dataclass(frozen=True)
class Comparison:
    """A leaf of a rule. A bare name `ok` is the comparison `ok == true`."""

    text: str
    left: Term
    relation: str
    right: Term
    sides_text: tuple[str, str]

    @cached_property
    def names(self) -> frozenset[str]:
        return self.left.names | self.right.names

    @property
    def p_values(self) -> frozenset[str]:
        return self.left.p_values | self.right.p_values

    @property
    def is_equality(self) -> bool:
        """Whether it is `==` or `!=`, and so has no margin."""
        return self.relation in ("==", "!=")

    def relate(self, left: Any, right: Any) -> Any:
        return _RELATIONS[self.relation](left, right)

    def compare(self, values: Mapping[str, Any], functions: Functions) -> Any:
        """Unchecked, and element by element where the values are arrays."""
        return self.relate(self.left.value(values, functions), self.right.value(values, functions))

    def sides(self, values: Mapping[str, Any]) -> tuple[Any, Any]:
        """Both sides for one trial, checked to be finite and comparable."""
        require(self.names, values, self.hint)
        try:
            left, right = self.left.value(values, FUNCTIONS), self.right.value(values, FUNCTIONS)
            comparable = _is_usable(left) and _is_usable(right) and self._match(left, right)
        except (ArithmeticError, TypeError, ValueError):
            comparable = False
        if not comparable:
            given = ", ".join(f"{name} = {values[name]!r:.60}" for name in sorted(self.names))
            raise Unjudgeable(f"`{self.text}` cannot be decided with {given}")
        return left, right

    def holds(self, values: Mapping[str, Any]) -> bool:
        return bool(self.relate(*self.sides(values)))

    def hint(self, name: str) -> str:
        """For a name without a value, a sentence if it may have been meant as one, as in `safe == T`."""
        if not self.is_equality or name != self.sides_text[1]:
            return ""
        truth = _TRUTH_WORDS.get(name.lower())
        return (f"If you mean {truth}, write `{truth}`. " if truth else "") + f"Text needs quotes: {name!r}."

    def _match(self, left: Any, right: Any) -> bool:
        if isinstance(left, str) or isinstance(right, str):
            return isinstance(left, str) and isinstance(right, str) and self.is_equality
        if isinstance(left, bool) or isinstance(right, bool):
            return not self.is_equality or (left in (0, 1) and right in (0, 1))
        return True


@dataclass(frozen=True)
class Logic:
    operation: str  # "and", "or" or "not"
    parts: tuple["Logic | Comparison", ...]


def require(
    names: Iterable[str], values: Mapping[str, Any], hint: Callable[[str], str] | None = None
) -> None:
    """Raise Unjudgeable unless each name has a value that a rule can use."""
    for name in sorted(names):
        if name not in values:
            given = ", ".join(key for key in values if not key.startswith("_"))
            problem = f"the rule needs {name!r}, which is not among: {given:.300}"
            raise Unjudgeable(f"{problem}. {advice}" if hint and (advice := hint(name)) else problem)
        if not _is_usable(values[name]):
            raise Unjudgeable(f"{name} is {values[name]!r:.60}, not a finite number, true/false or text")


def _is_usable(value: Any) -> bool:
    if isinstance(value, str):
        return bool(value)
    try:
        return math.isfinite(value)
    except (TypeError, OverflowError):
        return False
