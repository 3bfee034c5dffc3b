"""The ways of choosing trials, by name."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from orchestrator.campaign.table import explain
from orchestrator.errors import UserError
from orchestrator.learning.history import History
from orchestrator.learning.strategies.auto import Auto
from orchestrator.learning.strategies.base import Strategy
from orchestrator.learning.strategies.designs import Grid, Sobol
from orchestrator.learning.strategies.margin import Diverse, MaxMin, Random, Simple, SvmPool
from orchestrator.learning.strategies.straddle import Straddle

STRATEGIES: dict[str, type[Strategy]] = {
    "auto": Auto,
    "svm-pool": SvmPool,
    "diverse": Diverse,
    "simple": Simple,
    "maxmin": MaxMin,
    "random": Random,
    "straddle": Straddle,
    "sobol": Sobol,
    "grid": Grid,
}


def make_strategy(name: str, history: History, seed: int, options: Mapping[str, Any]) -> Strategy:
    if name not in STRATEGIES:
        raise UserError(f"learner.strategy: unknown strategy {name!r}. Choose from: {', '.join(STRATEGIES)}.")
    kind = STRATEGIES[name]
    valid = kind.Options.model_fields
    for key in sorted(options.keys() - valid.keys()):
        known = f"Choose from: {', '.join(valid)}." if valid else "It takes none."
        raise UserError(f"learner.options: the strategy {name!r} has no option {key!r}. {known}")
    try:
        return kind(history, seed, kind.Options.model_validate(dict(options)))
    except ValidationError as error:
        raise UserError(f"learner.options.{explain(error)}") from None
