"""The kinds of member in the pool, behind one interface."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from scipy.special import expit, ndtr

from orchestrator.learning.arrays import Array
from orchestrator.learning.models.process import Process
from orchestrator.learning.models.svm import Svm


@dataclass(frozen=True)
class Influence:
    """How much a process matters at each point."""

    process: Process
    weight: float  # its share in its pool
    leverage: Array  # the change in the forecast if its verdict there went from false to true
    z: Array
    teachers: tuple[str, ...] = ()  # the variants whose runs it learns from
    part: Array | float = 1.0  # of the doubt about its comparison, where several tests share that


@dataclass(frozen=True)
class Forecast:
    probability: Array
    influences: list[Influence] = field(default_factory=list)

    def scaled(self, weight: float = 1.0, leverage: Array | float = 1.0) -> list[Influence]:
        return [replace(i, weight=i.weight * weight, leverage=i.leverage * leverage) for i in self.influences]


class Member(Protocol):
    left_out: Array  # the probability that each trial holds, judging by the others

    def forecast(self, features: Array) -> Forecast: ...


def log_scores(chances: Array, holds: Array) -> Array:
    """The log probability that was given to each label. No one blunder is fatal."""
    scores: Array = np.log(np.maximum(np.where(holds, chances, 1 - chances), 1e-3))
    return scores


class ProcessMember:
    """Tuned hyperparameters make a process too sure, above all of the outcome that it has seen less."""

    CAUTION = 0.85
    LEAN = 0.1

    def __init__(self, process: Process) -> None:
        self.process = process
        self.left_out: Array = ndtr(process.left_out_z)
        self._lean = self.LEAN * np.clip(8 * (self.left_out.mean() - 0.5), -1, 1)

    def forecast(self, features: Array) -> Forecast:
        z = self.process.z(features)
        return Forecast(
            ndtr(self.CAUTION * z + self._lean), [Influence(self.process, 1.0, np.ones(len(z)), z)]
        )


class SvmMember:
    def __init__(self, svm: Svm) -> None:
        self.svm = svm
        self.left_out: Array = expit(svm.slope * svm.left_out_estimate)

    def forecast(self, features: Array) -> Forecast:
        return Forecast(self.svm.probability(features))


class GatedMember:
    """For a grade that drops to a constant: a classifier says where, and a regression covers the rest."""

    def __init__(self, gate: Member, rest: Member, flat_holds: bool, left_out: tuple[Array, Array]) -> None:
        self.gate, self.rest, self.flat_holds = gate, rest, flat_holds
        self.left_out = self._blend(*left_out)

    def forecast(self, features: Array) -> Forecast:
        gate, rest = self.gate.forecast(features), self.rest.forecast(features)
        influences = gate.scaled(leverage=rest.probability - self.flat_holds)
        influences += rest.scaled(leverage=gate.probability)
        return Forecast(self._blend(gate.probability, rest.probability), influences)

    def _blend(self, open_: Array, rest: Array) -> Array:
        chances: Array = open_ * rest + (1 - open_) * self.flat_holds
        return chances


class Mixture:
    """Members by name, with weights that add up to 1."""

    NEGLIGIBLE = 0.05

    def __init__(self, members: dict[str, Member], scores: Array) -> None:
        weights = np.exp(scores - scores.max())
        weights[weights < self.NEGLIGIBLE] = 0
        self.members = members
        self.weights: dict[str, float] = dict(zip(members, (weights / weights.sum()).tolist(), strict=True))
        self.left_out: Array = np.sum([self.weights[name] * members[name].left_out for name in members], 0)

    def forecast(self, features: Array) -> Forecast:
        probability, influences = np.zeros(len(features)), []
        for name, weight in self.weights.items():
            if weight:
                forecast = self.members[name].forecast(features)
                probability += weight * forecast.probability
                influences += forecast.scaled(weight)
        return Forecast(np.minimum(probability, 1), influences)

    def shares(self) -> dict[str, float]:
        """The weights, with those of inner mixtures spelled out."""
        shares = {}
        for name, member in self.members.items():
            inner = member.rest if isinstance(member, GatedMember) else member
            for detail, share in (inner.shares() if isinstance(inner, Mixture) else {"": 1.0}).items():
                shares[f"{name} {detail}".strip()] = self.weights[name] * share
        return shares
