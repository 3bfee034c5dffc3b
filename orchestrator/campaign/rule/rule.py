"""A whole rule, which combines what its comparisons say."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from orchestrator.campaign.rule.parser import Parser
from orchestrator.campaign.rule.tree import Comparison, Logic
from orchestrator.errors import UserError


class Rule:
    """A parsed rule, such as `remnant > 0.5 and satellite_km >= 10`.

    `unfold` keeps the meaning but removes kinks, which are hard to model: `abs(x) < 1` becomes
    `x < 1 and x > -1`, and `max(a, b) > 0` becomes `a > 0 or b > 0`.
    """

    def __init__(self, text: str, unfold: bool = False) -> None:
        parser = Parser(text, unfold)
        self.text, self._unfold = text, unfold
        self.tree = parser.parse()
        self.comparisons = tuple(parser.comparisons.values())
        self.names = frozenset[str]().union(*(comparison.names for comparison in self.comparisons))
        if not self.names:
            raise UserError(f"`{text}` names no output or parameter, so it never changes.")

    def __reduce__(self) -> tuple[type["Rule"], tuple[str, bool]]:
        return Rule, (self.text, self._unfold)

    def holds(self, values: Mapping[str, Any]) -> bool:
        """Judge one trial. Raises Unjudgeable if any comparison lacks its values."""
        return bool(self.combine(lambda comparison: comparison.holds(values)))

    def combine(self, chance: Callable[[Comparison], Any]) -> Any:
        """The chance that the rule holds, from that of each comparison, taken as independent.

        Works on truth values, probabilities and arrays of either.
        """

        def walk(node: Logic | Comparison) -> Any:
            if isinstance(node, Comparison):
                return 1.0 * chance(node)
            parts = [walk(part) for part in node.parts]
            if node.operation == "and":
                return math.prod(parts)
            none = math.prod(1 - part for part in parts)
            return none if node.operation == "not" else 1 - none

        return walk(self.tree)
