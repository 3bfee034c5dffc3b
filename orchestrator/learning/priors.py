"""The parameters' priors as a density on the unit cube. Without any, it is 1 and changes nothing."""

from typing import TYPE_CHECKING

import numpy as np

from orchestrator.campaign.prior import Prior
from orchestrator.learning.arrays import Array

if TYPE_CHECKING:
    from orchestrator.learning.cube import Axis

CELLS = 2048


class Marginal:
    """One parameter's prior, constant within each of many cells."""

    def __init__(self, axis: "Axis", prior: Prior) -> None:
        edges = _edges(axis, prior)
        if axis.choices:
            masses = np.array(prior.weights_of(axis.choices))
            masses /= masses.max()
        else:
            logs = _log_density(prior, edges[:-1] / 2 + edges[1:] / 2) + np.log(np.diff(edges))
            masses = np.exp(logs - logs.max())
        self._edges, self._masses = axis.to_unit(edges), masses / masses.sum()
        self._below = np.cumsum(self._masses) - self._masses
        self._widths = np.maximum(np.diff(self._edges), 1e-300)

    def density(self, unit: Array) -> Array:
        cells = np.searchsorted(self._edges[1:-1], unit, side="right")
        density: Array = self._masses[cells] / self._widths[cells]
        return density

    def quantile(self, shares: Array) -> Array:
        held = np.flatnonzero(self._masses)
        cells = held[np.searchsorted(self._below[held][1:], shares, side="right")]
        within = np.clip((shares - self._below[cells]) / self._masses[cells], 1e-9, 1 - 1e-9)
        unit: Array = self._edges[cells] + within * self._widths[cells]
        return unit


class Priors:
    def __init__(self, axes: list["Axis"]) -> None:
        self._axes = axes
        self._marginals = {
            column: Marginal(axis, prior)
            for column, axis in enumerate(axes)
            if (prior := axis.parameter.prior)
        }

    def draw(self, uniform: Array) -> Array:
        """Turn points that are spread evenly into points that are spread as the priors say."""
        drawn = uniform.copy()
        for column, marginal in self._marginals.items():
            drawn[:, column] = marginal.quantile(uniform[:, column])
        return drawn

    def density(self, unit: Array) -> Array:
        density = np.ones(len(unit))
        for column, marginal in self._marginals.items():
            density *= marginal.density(unit[:, column])
        return density

    def masses(self, listing: Array) -> Array:
        """The share of each point of a discrete space. On a log scale their cells differ in width."""
        masses = self.density(listing)
        for axis, column in zip(self._axes, listing.T, strict=True):
            numbers = axis.to_number(column)
            masses *= axis.to_unit(numbers + 0.5) - axis.to_unit(numbers - 0.5)
        shares: Array = masses / (masses.sum() or 1.0)
        return shares

    def shuffle(self, listing: Array, rng: np.random.Generator) -> Array:
        """The points of a discrete space in random order, with likely ones tending to come first."""
        if not self._marginals:
            return rng.permutation(listing)
        return listing[np.argsort(rng.exponential(size=len(listing)) / (self.masses(listing) + 1e-200))]


def _edges(axis: "Axis", prior: Prior) -> Array:
    """Even on the parameter's own scale, and finer where a narrow prior needs it."""
    if axis.count <= CELLS:
        return np.arange(axis.count + 1) + axis.low - 0.5
    steps = np.linspace(-6, 6, CELLS // 4)
    marks = [axis.to_number(np.linspace(0, 1, CELLS + 1)), [value for value, _ in prior.table or []]]
    with np.errstate(over="ignore"):
        marks.append(prior.normal[0] + prior.normal[1] * steps if prior.normal else [])
        marks.append(prior.lognormal[0] * prior.lognormal[1] ** steps if prior.lognormal else [])
        marks.append(np.geomspace(axis.low, axis.high, CELLS) if prior.power else [])
    edges = np.clip(np.concatenate([*marks, [axis.low, axis.high]]), axis.low, axis.high)
    if axis.discrete:
        edges = np.append(np.round(edges) - 0.5, np.round(edges) + 0.5)
    return np.unique(edges)


def _log_density(prior: Prior, values: Array) -> Array:
    logs: Array
    if prior.normal:
        logs = -0.5 * np.clip((values - prior.normal[0]) / prior.normal[1], -1e100, 1e100) ** 2
    elif prior.lognormal:
        logs = -0.5 * (np.log(values / prior.lognormal[0]) / np.log(prior.lognormal[1])) ** 2 - np.log(values)
    elif prior.table:
        with np.errstate(divide="ignore"):
            logs = np.log(np.interp(values, *np.array(prior.table).T))
    else:
        logs = (prior.power or 0.0) * np.log(values)
    return logs
