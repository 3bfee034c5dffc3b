"""The functions of the rule language, for whole arrays."""

import numpy as np
from scipy.special import gammaincc

from orchestrator.campaign.fisher import SMALLEST
from orchestrator.campaign.rule import FUNCTIONS, Functions
from orchestrator.learning.arrays import Array


def _fisher(*p_values: Array) -> Array:
    combined: Array = gammaincc(len(p_values), -sum(np.log(np.maximum(p, SMALLEST)) for p in p_values))
    return combined


_RENAMED: Functions = {"min": np.minimum, "max": np.maximum, "pow": np.float_power, "fisher": _fisher}
ARRAY_FUNCTIONS: Functions = {name: _RENAMED.get(name) or getattr(np, name) for name in FUNCTIONS}
