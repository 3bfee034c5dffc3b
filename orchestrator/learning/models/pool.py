"""The pool that models one comparison: Gaussian processes on its number and on its label, and SVMs.

Processes that model the same data are weighted by marginal likelihood. Kinds of member are then
weighted by how well they predict the label of each trial from the other trials.
"""

from collections.abc import Callable

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.learning.models.kernel import Amplitudes, Family, Kernel, Layout
from orchestrator.learning.models.members import GatedMember, Member, Mixture, ProcessMember, SvmMember
from orchestrator.learning.models.process import Evidence, Process, Settings, tune
from orchestrator.learning.models.subset import telling_rows, tuning_count
from orchestrator.learning.models.svm import Svm, SvmKernel
from orchestrator.learning.models.warp import Shape, Warp

LABEL_FAMILIES = [
    Family("trend", Amplitudes(0, 0, -2, -5, -2.5, -5, -10), Amplitudes(1, 1.5, 2, 2, 2, 2, 3)),
    Family("smooth", Amplitudes(0, -3, -3, -6, -4, 0, -10), Amplitudes(1, 2, 2, 2, 2, 1, 3)),
    Family("rough", Amplitudes(0, -3, -3, -6, -4, 0, -10), Amplitudes(1, 2, 2, 2, 2, 1, 3), smooth=False),
]
GRADE_FAMILIES = [
    Family("trend", Amplitudes(0, -0.5, -1.5, -4, -2, -4, -10), Amplitudes(1, 2, 2, 3, 2, 3, 4)),
    Family("smooth", Amplitudes(0, -3, -3, -6, -4, 0, -10), Amplitudes(1, 2, 2, 2, 2, 1.5, 4)),
    Family("rough", Amplitudes(0, -3, -3, -6, -4, 0, -10), Amplitudes(1, 2, 2, 2, 2, 1.5, 4), smooth=False),
]
SHAPES: list[Shape] = ["plain", "log", "mirrored log", "asinh"]
SVM_KERNELS = [SvmKernel("rbf", 3), SvmKernel("rbf", 20), SvmKernel("poly", 3)]
MOST_TUNED = 256
MOST_FITTED = 500
FEWEST_NUMBERS = 4
WARP_COST = 1.5
HANDICAP = {"svm": 3.0, "labels": 0.0, "grades": -2.0}

Tuned = dict[str, tuple[Settings, float]]


class Pool:
    """Call `fit` with ever longer histories. Only the search for hyperparameters is remembered."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._tuned: dict[str, tuple[bytes, Tuned]] = {}

    def fit(self, features: Array, holds: Array, margins: Array) -> Mixture:
        count = tuning_count(holds)
        early = telling_rows(features[:count], holds[:count], MOST_TUNED)
        rows = telling_rows(features, holds, MOST_FITTED + min(len(holds) // 20, 500))
        fit = _Fit(self, features, holds, early, rows)
        members = fit.graded_members(margins) if np.isfinite(margins).all() else {}
        members["gp labels"] = fit.classifier("labels", holds)
        if 0 < holds.sum() < len(holds):
            members |= {str(k): SvmMember(Svm(k, features[rows], holds[rows])) for k in SVM_KERNELS}
        scores = [
            _log_score(member.left_out, holds[rows]) - _handicap(name) for name, member in members.items()
        ]
        return Mixture(members, np.array(scores))

    def tuned(self, role: str, evidence: Evidence, search: Callable[[Evidence, Layout], Tuned]) -> Tuned:
        key = evidence.features.tobytes() + evidence.values.tobytes() + evidence.sides.tobytes()
        if role not in self._tuned or self._tuned[role][0] != key:
            self._tuned[role] = key, search(evidence, self.layout)
        return self._tuned[role][1]


class _Fit:
    """One fit of a pool: hyperparameters come from the `early` rows, and the posterior from `rows`."""

    def __init__(self, pool: Pool, features: Array, holds: Array, early: Array, rows: Array) -> None:
        self.pool, self.features, self.holds, self.early, self.rows = pool, features, holds, early, rows

    def classifier(self, role: str, holds: Array, among: Array | None = None) -> Mixture:
        return self._processes(role, np.zeros(len(holds)), np.where(holds, 1.0, -1.0), among, _search_labels)

    def graded_members(self, margins: Array) -> dict[str, Member]:
        levels, counts = np.unique(margins, return_counts=True)
        if len(levels) < FEWEST_NUMBERS:
            return {}
        margins = _clear_of_zero(margins, self.holds)
        level = np.unique(margins)[counts.argmax()] if len(np.unique(margins)) == len(levels) else np.nan
        flat = margins == level
        exact = np.zeros(len(margins))
        if flat.sum() < max(2, 0.05 * len(margins)):
            return {"gp": self._processes("grades", margins, exact, None, _search_grades)}
        side = -1.0 if level == margins.min() else 1.0 if level == margins.max() else 0.0
        members: dict[str, Member] = {
            "gp": self._processes("grades", margins, side * flat, None, _search_grades)
        }
        if (~flat[self.rows]).sum() >= FEWEST_NUMBERS - 1:
            members["gp gated"] = self._gated(margins, flat)
        return members

    def _gated(self, margins: Array, flat: Array) -> GatedMember:
        flat_holds = bool(self.holds[flat][0])
        rest = self._processes("rest", margins, np.zeros(len(margins)), ~flat, _search_grades)
        rest_left_out = self._left_out(rest, ~flat)
        # A flat result that the regression would call the same way says nothing of where the drop is.
        telling = ~flat
        telling[self.rows] |= np.abs(rest_left_out - flat_holds) > 0.05
        gate = self.classifier("gate", ~flat, telling)
        return GatedMember(gate, rest, flat_holds, (self._left_out(gate, telling), rest_left_out))

    def _left_out(self, member: Member, among: Array) -> Array:
        seen = among[self.rows]
        chances = np.empty(len(self.rows))
        chances[seen] = member.left_out
        if not seen.all():
            chances[~seen] = member.forecast(self.features[self.rows[~seen]]).probability
        return chances

    def _processes(
        self,
        role: str,
        values: Array,
        sides: Array,
        among: Array | None,
        search: Callable[[Evidence, Layout], Tuned],
    ) -> Mixture:
        early, rows = (each if among is None else each[among[each]] for each in (self.early, self.rows))
        if len(early) < 8 or len(np.unique(values[early])) < min(FEWEST_NUMBERS, len(np.unique(values))):
            early = rows
        tuned = self.pool.tuned(role, Evidence(self.features[early], values[early], sides[early]), search)
        best = max(score for _, score in tuned.values())
        evidence = Evidence(self.features[rows], values[rows], sides[rows])
        members = {
            name: ProcessMember(Process(evidence, settings))
            for name, (settings, score) in tuned.items()
            if score > best - 5
        }
        scores = [member.process.log_posterior - _cost(tuned[name][0]) for name, member in members.items()]
        return Mixture(dict(members), np.array(scores))


def _search_labels(evidence: Evidence, layout: Layout) -> Tuned:
    return {family.name: tune(evidence, Settings(Kernel(family, layout))) for family in LABEL_FAMILIES}


def _search_grades(evidence: Evidence, layout: Layout) -> Tuned:
    tuned = {}
    for family in GRADE_FAMILIES:
        for shape in SHAPES:
            start = Settings(Kernel(family, layout), Warp.suited_to(shape, evidence.values))
            settings, score = tune(evidence, start)
            tuned[f"{shape} {family.name}"] = settings, score - _cost(settings)
    return tuned


def _cost(settings: Settings) -> float:
    return WARP_COST if settings.warp and settings.warp.shape != "plain" else 0.0


def _clear_of_zero(margins: Array, holds: Array) -> Array:
    """With `count >= 3`, a margin of zero is no close call: the boundary lies halfway to the next value."""
    tied = margins == 0
    if not tied.any():
        return margins
    other = margins[holds != holds[tied][0]]
    nearest = other[np.abs(other).argmin()] if len(other) else 0.0
    shifted: Array = margins - nearest / 2
    return shifted


def _log_score(chances: Array, holds: Array) -> float:
    return float(np.log(np.maximum(np.where(holds, chances, 1 - chances), 1e-3)).sum())


def _handicap(name: str) -> float:
    return HANDICAP["svm" if name.startswith("svm") else "labels" if name == "gp labels" else "grades"]
