"""From the points that a strategy picks to the runs that it takes to judge them."""

from orchestrator.learning.arrays import Array
from orchestrator.learning.strategies.base import Strategy
from orchestrator.learning.strategies.pick import Pick
from orchestrator.learning.variants.runs import Runs


def in_turn(strategy: Strategy, runs: Runs, count: int) -> list[Pick]:
    """A strategy that knows nothing of variants runs the highest fidelity, or every test, at its points."""
    decisive = runs.variants.decisive
    if runs.variants.are_tests and len(rest := runs.unfinished()[:count]):
        return as_picks(runs, rest, "completes the tests at this point")
    return decisive_runs(runs, strategy.choose(-(-count // len(decisive))))[:count]


def decisive_runs(runs: Runs, picks: list[Pick]) -> list[Pick]:
    """The runs that it still takes to judge each point."""
    return [
        run
        for pick in picks
        for run in as_picks(runs, runs.fresh(runs.at(pick.point[None], runs.variants.decisive)), pick.reason)
    ]


def as_picks(runs: Runs, chosen: Array, reason: str) -> list[Pick]:
    return [Pick(run[:-1], reason, name) for run, name in zip(chosen, runs.variant_of(chosen), strict=True)]
