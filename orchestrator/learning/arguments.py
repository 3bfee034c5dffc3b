"""Checking what callers hand to a Learner, and putting it in the one form that the rest expects."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from orchestrator.campaign.space import Space
from orchestrator.errors import UserError
from orchestrator.learning.arrays import Array
from orchestrator.learning.cube import Cube
from orchestrator.learning.history import REACH

Points = Iterable[Mapping[str, Any]] | Array | Sequence[Sequence[Any]]


def as_space(parameters: Mapping[str, Any] | Space, constraints: Iterable[str]) -> Space:
    constraints = [constraints] if isinstance(constraints, str) else list(constraints)
    if isinstance(parameters, Space):
        return Space(parameters.parameters, constraints + [rule.text for rule in parameters.constraints])
    return Space(parameters, constraints)


def as_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise UserError(f"seed: give a whole number of at least 0, not {seed!r:.60}.")
    return int(seed)


def as_count(wanted: Any) -> int:
    if not isinstance(wanted, int | np.integer) or wanted < 0:
        raise UserError(f"ask for a whole number of points, at least 0, not {wanted!r:.60}.")
    return int(wanted)


def as_rows(given: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    rows = list(given)
    if not all(isinstance(row, Mapping) for row in rows):
        raise UserError("give a list of dictionaries, one for each point.")
    return rows


def as_unit(points: Points, cube: Cube) -> Array:
    """Points to predict at. Far beyond the bounds, the prediction is that at the edge of the models' reach."""
    names = list(cube.axes)
    if isinstance(points, np.ndarray) and points.shape[1:] == (len(names),):
        unit = cube.encode_columns(points.T)
    else:
        unit = cube.encode([_named(point, names) for point in points])
    for row, column in np.argwhere(np.isnan(unit)):
        choices = cube.axes[names[column]].choices
        raise UserError(f"point {row + 1}: {names[column]!r} is not among its choices, {choices!r:.200}.")
    clipped: Array = np.clip(unit, -REACH, 1 + REACH)
    return clipped


def _named(point: Any, names: list[str]) -> Mapping[str, Any]:
    if isinstance(point, Mapping):
        return point
    if isinstance(point, list | tuple | np.ndarray) and len(point) == len(names):
        return dict(zip(names, point, strict=True))
    raise UserError(f"give a list of points, each with a value for {', '.join(names)}, not {point!r:.60}.")
