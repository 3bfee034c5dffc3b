"""Comparisons of one quantity with several constants, as in `1 < period < 2`, which are not independent."""

import itertools
import math
from collections import defaultdict
from contextlib import suppress

import numpy as np

from orchestrator.campaign.rule import FUNCTIONS, Comparison, Rule
from orchestrator.learning.arrays import Array

MOST_CASES = 100

# Rungs from the lowest constant up, each with whether it holds when the quantity is above that constant.
Ladder = list[tuple[Comparison, bool]]


def find_ladders(rule: Rule) -> list[Ladder]:
    rungs = defaultdict(list)
    for each in rule.comparisons:
        if not each.is_equality and bool(each.left.names) != bool(each.right.names):
            on_left = bool(each.left.names)
            with suppress(ArithmeticError, TypeError, ValueError):
                constant = float((each.right if on_left else each.left).value({}, FUNCTIONS))
                above = each.relation.startswith(">") == on_left
                # At one constant, `x >= 1` turns before `x > 1` does.
                height = constant, above != each.relation.endswith("=")
                rungs[each.sides_text[not on_left]].append((height, (each, above)))
    ladders: list[Ladder] = []
    for found in rungs.values():
        cases = math.prod([len(found) + 1] + [len(ladder) + 1 for ladder in ladders])
        if len(found) > 1 and cases <= MOST_CASES:
            ladders.append([rung for _, rung in sorted(found, key=lambda pair: pair[0])])
    return ladders


def combine(rule: Rule, ladders: list[Ladder], chances: dict[Comparison, Array]) -> Array:
    """The chance that the rule holds, summed over the intervals in which each ladder's quantity may lie."""
    intervals = []
    for ladder in ladders:
        beyond = np.minimum.accumulate(
            [chances[rung] if above else 1 - chances[rung] for rung, above in ladder]
        )
        intervals.append(-np.diff(beyond, axis=0, prepend=1, append=0))
    cases = []
    for positions in itertools.product(*(range(len(each)) for each in intervals)):
        given: dict[Comparison, Array | bool] = dict(chances)
        for ladder, position in zip(ladders, positions, strict=True):
            given |= {rung: (step < position) == above for step, (rung, above) in enumerate(ladder)}
        chance = math.prod(each[position] for each, position in zip(intervals, positions, strict=True))
        cases.append(chance * rule.combine(given.__getitem__))
    total: Array = np.clip(np.sum(cases, 0), 0, 1)
    return total
