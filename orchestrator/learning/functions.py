"""The functions of the rule language, as models need them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import gammaincc, gammainccinv

from orchestrator.campaign.fisher import SMALLEST, surprise
from orchestrator.campaign.rule import FUNCTIONS, Comparison, Functions
from orchestrator.learning.arrays import Array


def _fisher(*p_values: Array) -> Array:
    combined: Array = gammaincc(len(p_values), -sum(np.log(np.clip(p, SMALLEST, 1)) for p in p_values))
    return combined


_RENAMED: Functions = {"min": np.minimum, "max": np.maximum, "pow": np.float_power, "fisher": _fisher}
ARRAY_FUNCTIONS: Functions = {name: _RENAMED.get(name) or getattr(np, name) for name in FUNCTIONS}


def fisher_sides(comparison: Comparison, values: Mapping[str, Any]) -> tuple[float, float] | None:
    """For `fisher(...)` against a level, both sides as minus the root of -Σ ln p, in the same order.

    The combined p-value is flat at zero over most of a space, and would tell a model nothing there.
    """
    for call, level, step in (
        (comparison.left, comparison.right, 1),
        (comparison.right, comparison.left, -1),
    ):
        if call.pooled and not level.pooled and 0 < (p := level.value(values, FUNCTIONS)) < 1:
            total = surprise(*(term.value(values, FUNCTIONS) for term in call.pooled))
            left, right = (-(total**0.5), -(float(gammainccinv(len(call.pooled), p)) ** 0.5))[::step]
            return left, right
    return None
