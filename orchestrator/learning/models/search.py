"""The Gaussian processes that are tried on a set of trials, each tuned from its prior."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from orchestrator.learning.cube import Layout
from orchestrator.learning.memo import Memo
from orchestrator.learning.models.kernel import Amplitudes, Family, Kernel
from orchestrator.learning.models.process import Evidence, Process, Settings, tune
from orchestrator.learning.models.warp import SHAPES, Warp

_TREND = Family("trend", Amplitudes(1, 0, -2.5, -5, -3, -5, -11), Amplitudes(1, 1.5, 2, 2, 2, 2, 3))
_SMOOTH = Family("smooth", Amplitudes(1, -3, -3, -6, -4, 0, -11), Amplitudes(1, 2, 2, 2, 2, 1, 3))
LABEL_FAMILIES = [_TREND, _SMOOTH, replace(_SMOOTH, name="rough", smooth=False)]

# Numbers say more than labels, so their priors can be wider.
_TREND = Family("trend", Amplitudes(0, -0.5, -2, -4, -2.5, -4, -11), Amplitudes(1.5, 3, 3, 4, 3, 4, 5))
_SMOOTH = Family("smooth", Amplitudes(0, -3, -3, -6, -4, 0, -11), Amplitudes(1.5, 3, 3, 3, 3, 2, 5))
GRADE_FAMILIES = [_TREND, _SMOOTH, replace(_SMOOTH, name="rough", smooth=False)]

# Freedom that is fitted rather than integrated out is charged for, in log likelihood.
WARP_COST = 1.5
OBLIQUE_COST = 1.3  # for each feature
MOST_OBLIQUE_FEATURES = 24

Tuned = dict[str, tuple[Settings, float]]  # by name, with the log posterior less the cost
Search = Callable[[Evidence, Layout], Tuned]


class Tunings:
    """The latest search for each role, which is not repeated while its evidence stays the same."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._by_role = layout, defaultdict[str, Memo[Tuned]](Memo)

    def get(self, role: str, evidence: Evidence, search: Search) -> Tuned:
        return self._by_role[role].get(evidence.key, lambda: search(evidence, self._layout))


def search_labels(evidence: Evidence, layout: Layout) -> Tuned:
    tuned = {family.name: _tune(evidence, Kernel(family, layout)) for family in LABEL_FAMILIES}
    return tuned | _search_oblique(evidence, tuned, LABEL_FAMILIES[1])


def search_labels_briefly(evidence: Evidence, layout: Layout) -> Tuned:
    return {"smooth": _tune(evidence, Kernel(LABEL_FAMILIES[1], layout))}


def search_grades(evidence: Evidence, layout: Layout) -> Tuned:
    """Every warp with the first family, then the two best warps with the others."""
    first, *others = GRADE_FAMILIES
    trials = {
        shape: _tune(evidence, Kernel(first, layout), Warp.suited_to(shape, evidence.values))
        for shape in SHAPES
    }
    tuned = {f"{shape} {first.name}": found for shape, found in trials.items()}
    ranked = sorted(trials, key=lambda shape: -trials[shape][1])
    for shape in ranked[:2]:
        settings, score = trials[shape]
        for family in others if score > trials[ranked[0]][1] - 8 else ():
            tuned[f"{shape} {family.name}"] = _tune(evidence, Kernel(family, layout), settings.warp)
    return tuned | _search_oblique(evidence, tuned, others[0])


def cost(settings: Settings) -> float:
    warped = settings.warp is not None and settings.warp.shape != "plain"
    return WARP_COST * warped + OBLIQUE_COST * settings.kernel.family.oblique * len(settings.kernel.scales)


def _search_oblique(evidence: Evidence, tuned: Tuned, family: Family) -> Tuned:
    """Start from the two directions along which the best model so far changes most."""
    count, width = evidence.features.shape
    if not 2 <= width <= min(MOST_OBLIQUE_FEATURES, count / 6):
        return {}
    best = max(tuned.values(), key=lambda found: found[1])[0]
    slopes = Process(evidence, best).slopes(evidence.features[-64:]).T
    directions, strengths, _ = np.linalg.svd(slopes, full_matrices=False)
    oblique = 2.5 * directions[:, :2] * np.sqrt(strengths[:2] / (strengths[0] or 1))
    family = replace(family, name="oblique", length=1.0, length_spread=1.0, oblique=True)
    theta = np.append(Kernel(family, best.kernel.layout).theta, oblique)
    return {family.name: _tune(evidence, Kernel(family, best.kernel.layout, theta), best.warp)}


def _tune(evidence: Evidence, kernel: Kernel, warp: Warp | None = None) -> tuple[Settings, float]:
    settings, score = tune(evidence, Settings(kernel, warp))
    return settings, score - cost(settings)
