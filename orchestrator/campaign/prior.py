"""How likely each value of a parameter is. A prior is cut off at the bounds, and need not add up to 1."""

from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, model_validator

from orchestrator.campaign.table import Table, suggest

_Listed = BeforeValidator(lambda given: list(given) if isinstance(given, tuple) else given)
Pair = Annotated[list[float], Field(min_length=2, max_length=2), _Listed]


class Prior(Table):
    """Densities are per unit of the parameter itself, even where it has a log scale."""

    normal: Pair | None = None  # mean and standard deviation
    lognormal: Pair | None = None  # median, and the factor that is one standard deviation
    power: float | None = None  # the density goes as the value to this power
    table: Annotated[list[Pair], _Listed] | None = None  # values and densities, joined by straight lines
    # For choices: a list in their order, or a table by choice.
    weights: Annotated[list[NonNegativeFloat] | dict[str, NonNegativeFloat] | None, _Listed] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        kinds = list(type(self).model_fields)
        if sum(getattr(self, kind) is not None for kind in kinds) != 1:
            raise ValueError(f"give exactly one of {', '.join(kinds)}.")
        if self.normal and self.normal[1] <= 0:
            raise ValueError("`normal` is [mean, standard deviation], and the second must be above 0.")
        if self.lognormal and (self.lognormal[0] <= 0 or self.lognormal[1] <= 1):
            raise ValueError(
                "`lognormal` is [median, factor], with the median above 0 and the factor above 1."
            )
        if self.table is not None:
            if len(self.table) < 2 or any(a[0] >= b[0] for a, b in pairwise(self.table)):
                raise ValueError("`table` needs two or more [value, density] pairs, with rising values.")
            if any(density < 0 for _, density in self.table):
                raise ValueError("a density in `table` is below 0.")
        return self

    def check_range(self, low: float, high: float, integer: bool) -> None:
        if self.weights is not None:
            raise ValueError("prior: `weights` are for choices. For a range, give a `table`.")
        if (self.lognormal or self.power is not None) and low <= 0:
            raise ValueError("prior: `lognormal` and `power` need `low` above 0.")
        if self.table:
            if self.table[0][0] > low or self.table[-1][0] < high:
                raise ValueError(f"prior: `table` must cover the range from {low:g} to {high:g}.")
            pieces = [(a, b) for a, b in pairwise(self.table) if a[1] + b[1] > 0]
            inside = any(max(a[0], low) < min(b[0], high) for a, b in pieces)
            if integer:
                inside = any(density > 0 and low <= x <= high and not x % 1 for x, density in self.table)
                inside |= any(max(a[0] // 1 + 1, low) <= min(-(-b[0] // 1) - 1, high) for a, b in pieces)
            if not inside:
                raise ValueError("prior: `table` is 0 over the whole range.")

    def weights_of(self, choices: list[Any]) -> list[float]:
        weights = self.weights
        if isinstance(weights, dict):
            # The keys of a TOML table are always text.
            names = [str(choice).lower() if isinstance(choice, bool) else str(choice) for choice in choices]
            for key in sorted(weights.keys() - set(names), key=str):
                raise ValueError(f"prior: {key!r} is not a choice. {suggest(key, names)}")
            weights = [weights[name] for name in names if name in weights]
        if weights is None or len(weights) != len(choices):
            raise ValueError(f"prior: give `weights`, one for each of the {len(choices)} choices.")
        if not any(weights):
            raise ValueError("prior: all `weights` are 0.")
        return list(weights)
