"""The parameter space as a unit cube, in which an integer or a choice is the middle of its cell."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from orchestrator.campaign.rule import Comparison, Unjudgeable
from orchestrator.campaign.space import Parameter, Point, Space
from orchestrator.errors import UserError
from orchestrator.learning.arrays import Array
from orchestrator.learning.functions import ARRAY_FUNCTIONS
from orchestrator.learning.priors import Priors

MOST_LISTED = 200_000  # A discrete space up to this size is listed in full.
MOST_DRAWS = 64  # Rounds of rejection sampling under constraints.
CHOICE_SPACING = 0.5  # Two choices are as far apart as half the range of a real parameter.


class Axis:
    """One parameter, mapped to and from [0, 1]."""

    def __init__(self, parameter: Parameter) -> None:
        self.parameter, self.choices = parameter, parameter.choices
        bounds: tuple[float, float] = (0, len(self.choices) - 1) if self.choices else parameter.bounds
        self.low, self.high = bounds
        self.discrete = bool(self.choices) or parameter.integer
        self.count = int(self.high - self.low + 1) if self.discrete else math.inf
        pad = 0.5 * self.discrete
        self._start, self._end = self._scale(np.array([self.low - pad, self.high + pad]))

    def to_unit(self, numbers: Array) -> Array:
        """A choice is given by its position in the list."""
        unit: Array = (self._scale(numbers) - self._start) / (self._end - self._start)
        return unit

    def to_number(self, unit: Array) -> Array:
        scaled = self._start * (1 - unit) + self._end * unit
        numbers = np.exp(scaled) if self.parameter.log else scaled
        clipped: Array = (numbers.round() if self.discrete else numbers).clip(self.low, self.high)
        return clipped

    def to_values(self, unit: Array) -> list[Any]:
        numbers = self.to_number(unit).tolist()
        if self.choices:
            return [self.choices[int(number)] for number in numbers]
        return [int(number) for number in numbers] if self.discrete else list(numbers)

    def _scale(self, numbers: Array) -> Array:
        return np.log(np.maximum(numbers, np.finfo(float).tiny)) if self.parameter.log else numbers


@dataclass(frozen=True)
class Layout:
    """For each column of `Cube.features`, its parameter, and whether that is a range rather than a choice."""

    owner: Array
    ordered: Array

    @property
    def dims(self) -> int:
        return int(self.owner[-1]) + 1


class Cube:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.axes = {name: Axis(parameter) for name, parameter in space.parameters.items()}
        self.dims = len(self.axes)
        widths = [len(axis.choices or [0]) for axis in self.axes.values()]
        owner = np.repeat(np.arange(self.dims), widths)
        self.layout = Layout(owner, np.array([not axis.choices for axis in self.axes.values()])[owner])
        self.priors = Priors(list(self.axes.values()))
        self.listing = self._list_all()
        self._anchors = self.listing if self.listing is not None else self._find_allowed()
        if not len(self._anchors):
            rules = ", ".join(f"`{rule.text}`" for rule in space.constraints)
            raise UserError(f"constraints: found no point within the bounds that satisfies {rules}.")

    def encode(self, points: Sequence[Mapping[str, Any]]) -> Array:
        """Values beyond the bounds fall outside [0, 1], and a choice that is not listed becomes NaN."""
        if not points:
            return np.empty((0, self.dims))
        try:
            columns = [list(map(itemgetter(name), points)) for name in self.axes]
        except KeyError as missing:
            raise UserError(f"a point lacks the parameter {missing}.") from None
        return self.encode_columns(columns)

    def encode_columns(self, columns: Iterable[Sequence[Any] | Array]) -> Array:
        pairs = zip(self.axes.items(), columns, strict=True)
        return np.column_stack([axis.to_unit(_numbers(name, axis, values)) for (name, axis), values in pairs])

    def decode(self, unit: Array) -> list[Point]:
        columns = [axis.to_values(column) for axis, column in zip(self.axes.values(), unit.T, strict=True)]
        return [dict(zip(self.axes, row, strict=True)) for row in zip(*columns, strict=True)]

    def stack(self, points: Iterable[Array]) -> Array:
        """One row for each point, and the right width even if there are none."""
        return np.array(list(points)).reshape(-1, self.dims)

    def snap(self, unit: Array) -> Array:
        """The nearest points that are within bounds and have whole integers and choices."""
        unit = np.clip(unit, 0, 1)
        for column, axis in enumerate(self.axes.values()):
            if axis.discrete:
                unit[:, column] = axis.to_unit(axis.to_number(unit[:, column]))
        return unit

    def features(self, unit: Array) -> Array:
        """What models see: ranges centred on zero, and one column for each choice."""
        columns = []
        for axis, column in zip(self.axes.values(), unit.T, strict=True):
            if axis.choices:
                chosen = axis.to_number(column)[:, None] == np.arange(axis.count)
                columns.append((chosen - 1 / axis.count) * CHOICE_SPACING / math.sqrt(2))
            else:
                columns.append(column[:, None] - 0.5)
        return np.hstack(columns)

    def judge(self, comparison: Comparison, unit: Array) -> Array:
        """A comparison over parameters alone: 1 or 0 at each point, or NaN where it cannot be decided."""
        named = {name: column for column, name in enumerate(self.axes) if name in comparison.names}
        if any(self.axes[name].choices for name in named) or not named:
            return self._judge_singly(comparison, named, unit)
        values = {name: self.axes[name].to_number(unit[:, column]) for name, column in named.items()}
        with np.errstate(all="ignore"), suppress(TypeError, ArithmeticError):
            left, right = (
                side.value(values, ARRAY_FUNCTIONS) for side in (comparison.left, comparison.right)
            )
            return np.where(np.isfinite(left - right), comparison.compare(values, ARRAY_FUNCTIONS), np.nan)
        return np.full(len(unit), np.nan)

    def allows(self, unit: Array) -> Array:
        allowed = np.ones(len(unit), bool)
        for rule in self.space.constraints:
            allowed &= rule.combine(lambda comparison: self.judge(comparison, unit)) == 1
        return allowed

    def admit(self, unit: Array) -> Array:
        """Snap the points, and keep those that obey the constraints."""
        unit = self.snap(unit)
        allowed: Array = unit[self.allows(unit)]
        return allowed

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Allowed points drawn from the priors, with repeats where the space is discrete."""
        found = np.empty((0, self.dims))
        for _ in range(MOST_DRAWS):
            found = np.vstack([found, self.admit(self.priors.draw(rng.random((count, self.dims))))])
            if len(found) >= count:
                return found[:count]
        # The constraints leave a sliver. Look between points that are known to lie in it.
        one, other = rng.choice(np.vstack([found, self._anchors]), (2, count))
        between = self.admit(one + rng.uniform(-0.5, 1.5, (count, 1)) * (other - one))
        return np.vstack([found, between, one])[:count]

    def _judge_singly(self, comparison: Comparison, named: dict[str, int], unit: Array) -> Array:
        distinct, positions = np.unique(unit[:, list(named.values())], axis=0, return_inverse=True)
        columns = {name: self.axes[name].to_values(distinct[:, k]) for k, name in enumerate(named)}
        verdicts = np.full(len(distinct), np.nan)
        for row in range(len(distinct)):
            with suppress(Unjudgeable):
                verdicts[row] = comparison.holds({name: column[row] for name, column in columns.items()})
        return verdicts[positions.ravel()]

    def _list_all(self) -> Array | None:
        if math.prod(float(axis.count) for axis in self.axes.values()) > MOST_LISTED:
            return None
        levels = [axis.to_unit(np.arange(axis.low, axis.high + 1)) for axis in self.axes.values()]
        return self.admit(lattice(levels))

    def _find_allowed(self) -> Array:
        rng, found = np.random.default_rng(0), np.empty((0, self.dims))
        for _ in range(4 * MOST_DRAWS):
            found = np.vstack([found, self.admit(rng.random((4096, self.dims)))])
            if len(found) >= 64:
                break
        return found


def lattice(levels: Sequence[Array]) -> Array:
    """Every combination of one level from each axis."""
    shape = [len(each) for each in levels]
    index, columns = np.arange(math.prod(shape)), []
    for each in levels:
        index, position = np.divmod(index, len(each))
        columns.append(each[position])
    return np.column_stack(columns)


def _numbers(name: str, axis: Axis, values: Sequence[Any] | Array) -> Array:
    if axis.choices:
        listed = values.tolist() if isinstance(values, np.ndarray) else values
        return np.array([axis.choices.index(v) if v in axis.choices else math.nan for v in listed], float)
    if not _are_finite(values):
        value = next(value for value in values if not _are_finite([value]))
        raise UserError(f"the parameter {name!r} is {value!r:.60}, not a finite number.")
    return np.array(values, float)


def _are_finite(values: Sequence[Any] | Array) -> bool:
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
        return bool(np.isfinite(values).all())
    try:
        return all(map(math.isfinite, values))
    except (TypeError, OverflowError):
        return False
