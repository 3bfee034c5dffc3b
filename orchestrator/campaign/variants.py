"""Variants of a run, each with its cost: levels of fidelity, or tests that are run separately."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, PositiveFloat, ValidationError

from orchestrator.campaign.rule import Rule, Unjudgeable, require
from orchestrator.campaign.table import Table, explain, suggest
from orchestrator.errors import UserError

MAX_VARIANTS = 12
VARIANT = "_variant"  # the key under which a point names its variant


class Variant(Table):
    cost: PositiveFloat  # relative to the other variants
    gives: list[str] = Field(default_factory=list)  # for a test, the outputs that it writes
    constants: dict[str, Any] = Field(default_factory=dict)  # for the simulator; the learner ignores them


class Variants:
    """With `gives` they are tests, which together supply the rule. Without, each supplies all of it."""

    def __init__(self, mapping: Mapping[str, Any], rule: Rule) -> None:
        if not isinstance(mapping, Mapping) or not 2 <= len(mapping) <= MAX_VARIANTS:
            raise UserError(f"variants: give a table of between 2 and {MAX_VARIANTS}, by name.")
        self.rule = rule
        self.by_name = {name: _variant(name, given) for name, given in mapping.items()}
        self.are_tests = any(variant.gives for variant in self.by_name.values())
        self.giver: dict[str, str] = {}  # for each output of a test, that test
        if self.are_tests:
            self._check_tests()
        # The runs that it takes to judge a point: the highest fidelity, or every test.
        self.decisive = list(self.by_name) if self.are_tests else [self._costliest()]

    def check(self, name: Any) -> str:
        if not isinstance(name, str) or name not in self.by_name:
            raise UserError(f"there is no variant {name!r:.60}. {suggest(name, self.by_name)}")
        return name

    def needs(self, name: str) -> frozenset[str]:
        """The rule's names that a run of this variant must have values for: all but other tests' outputs."""
        return self.rule.names - {output for output, test in self.giver.items() if test != name}

    def outcome(self, name: str, values: Mapping[str, Any]) -> bool | None:
        """Success at the highest fidelity, and otherwise None. Raises Unjudgeable if the run is of no use."""
        needed = self.needs(self.check(name))
        if not self.are_tests:
            success = self.rule.holds(values)
            return success if name in self.decisive else None
        require(needed, values)
        for comparison in self.rule.comparisons:
            if comparison.names <= needed:
                comparison.holds(values)
                continue
            for output in sorted(comparison.names & needed & self.giver.keys()):
                value = values[output]
                if isinstance(value, str):
                    raise Unjudgeable(f"{output} is {value!r:.60}, but `{comparison.text}` needs a number")
                if output in comparison.p_values and not 0 <= value <= 1:
                    raise Unjudgeable(f"{output} is {value!r:.60}, not a p-value between 0 and 1")
        return None

    def _costliest(self) -> str:
        *_, second, first = sorted(self.by_name, key=lambda name: self.by_name[name].cost)
        if self.by_name[first].cost == self.by_name[second].cost:
            raise UserError(
                f"variants: the map is of the costliest, but {second!r} and {first!r} cost the same. "
                "Raise one `cost`, or, if they are separate tests, say what each `gives`."
            )
        return first

    def _check_tests(self) -> None:
        for name, variant in self.by_name.items():
            if not variant.gives:
                raise UserError(f"variants.{name}.gives: is missing. Give it for every variant, or for none.")
            for output in variant.gives:
                if output not in self.rule.names:
                    hint = suggest(output, sorted(self.rule.names))
                    raise UserError(f"variants.{name}.gives: the rule does not use {output!r}. {hint}")
                if (other := self.giver.setdefault(output, name)) != name:
                    raise UserError(f"variants.{name}.gives: {other!r} gives {output!r} too. Remove one.")
        for comparison in self.rule.comparisons:
            for output in sorted(comparison.p_values - self.giver.keys()):
                raise UserError(f"variants: no test gives {output!r}, which the rule needs. Add one.")
            tests = {self.giver[output] for output in comparison.names & self.giver.keys()}
            if len(tests) > 1 and comparison.relation in ("==", "!="):
                raise UserError(f"variants: `{comparison.text}` joins several tests, so it needs < or >.")


def _variant(name: Any, given: Any) -> Variant:
    if not isinstance(name, str) or not name:
        raise UserError(f"variants: each needs a name, unlike {name!r:.60}.")
    try:
        return Variant.model_validate(given)
    except ValidationError as error:
        raise UserError(f"variants.{name}: {explain(error)}") from None
