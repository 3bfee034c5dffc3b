"""How sample efficiency is measured: trials until the predicted region reaches F1 >= 0.95."""

from collections.abc import Iterator

import numpy as np
from landscape import Landscape
from peers import make_peer

BATCH = 8
TARGET_F1 = 0.95
CAP = 480


class Peer:
    """A peer sees the unit cube and, when graded, the smallest margin among the clauses."""

    def __init__(self, name: str, landscape: Landscape, graded: bool, seed: int) -> None:
        self.landscape, self.graded = landscape, graded
        self.peer = make_peer(name, landscape.dims, seed)

    def step(self, n: int) -> np.ndarray:
        points = self.peer.ask(n)
        grades = self.landscape.grade(points)
        self.peer.tell(points, grades > 0, grades if self.graded else None)
        return grades > 0

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self.peer.predict(points)


class Product:
    """The product, through its public Learner alone."""

    def __init__(self, strategy: str, landscape: Landscape, graded: bool, seed: int, **options) -> None:
        from orchestrator import Learner

        self.landscape, self.graded = landscape, graded
        self.levels = landscape.integers | landscape.choices
        self.names = [f"x{axis}" for axis in range(landscape.dims)]
        parameters = dict.fromkeys(self.names, (0.0, 1.0))
        for axis, count in landscape.integers.items():
            parameters[f"x{axis}"] = {"low": 0, "high": count - 1, "integer": True}
        for axis, count in landscape.choices.items():
            parameters[f"x{axis}"] = {"choices": list(range(count))}
        self.outputs = [f"grade{k}" for k in range(len(landscape.clauses(np.zeros((1, landscape.dims)))))]
        self.rule = " and ".join(f"{name} > 0" for name in self.outputs) if graded else "ok"
        self.learner = Learner(parameters, self.rule, strategy=strategy, seed=seed, options=options)

    def step(self, n: int) -> np.ndarray:
        return self.run(self.learner.suggest(n))

    def run(self, points: list[dict]) -> np.ndarray:
        clauses = self.landscape.clauses(self.to_unit(points)).T
        self.learner.ingest(point | self.reported(row) for point, row in zip(points, clauses, strict=True))
        return clauses.min(1) > 0

    def reported(self, clauses: np.ndarray) -> dict:
        """The outputs of one run."""
        return dict(zip(self.outputs, clauses, strict=True)) if self.graded else {"ok": clauses.min() > 0}

    def to_unit(self, points: list[dict]) -> np.ndarray:
        unit = np.array([[point[name] for name in self.names] for point in points], float)
        for axis, count in self.levels.items():
            unit[:, axis] = (unit[:, axis] + 0.5) / count
        return unit

    def to_values(self, unit: np.ndarray) -> np.ndarray:
        values = unit.copy()
        for axis, count in self.levels.items():
            values[:, axis] = np.floor(values[:, axis] * count)
        return values

    def probability(self, points: np.ndarray) -> np.ndarray:
        return self.learner.predict(self.to_values(points))

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self.probability(points) > 0.5


def contender(name: str, landscape: Landscape, graded: bool, seed: int) -> Peer | Product:
    """`peer:burl+` is a peer; any other name is a strategy of the product."""
    if name.startswith("peer:"):
        return Peer(name.removeprefix("peer:"), landscape, graded, seed)
    return Product(name, landscape, graded, seed)


def f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    return 2 * (truth & predicted).sum() / (truth.sum() + predicted.sum())


def steps(player: Peer | Product, batch: int = BATCH, cap: int = CAP) -> Iterator[int]:
    """Run batch after batch. Once both outcomes have been seen, yield the trials used after each."""
    seen: set[bool] = set()
    for used in range(batch, cap, batch):
        seen.update(player.step(batch))
        if len(seen) == 2:
            yield used


def trials_to_target(player: Peer | Product, batch: int = BATCH, cap: int = CAP) -> int:
    """The trials used, or `cap` where the target was not reached by then."""
    probes, truth = player.landscape.test_set
    # With more mistakes than this the target is out of reach, whatever the other probes say.
    # So looking first at the probes that were wrong last time saves time and changes no result.
    most_mistakes = 2 * truth.sum() * (1 - TARGET_F1) / TARGET_F1
    wrong = truth.copy()
    for used in steps(player, batch, cap):
        mistakes = 0
        for part in np.array_split(np.argsort(~wrong, kind="stable"), 8):
            wrong[part] = player.predict(probes[part]) != truth[part]
            mistakes += wrong[part].sum()
            if mistakes > most_mistakes:
                break
        else:
            if f1(truth, truth ^ wrong) >= TARGET_F1:
                return used
    return cap
