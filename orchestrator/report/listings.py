"""The tables of a report, as rows of text."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np

from orchestrator.campaign.rule import Unjudgeable
from orchestrator.learning.arrays import Array
from orchestrator.report.atlas import Atlas
from orchestrator.report.results import Results
from orchestrator.report.scales import Scale
from orchestrator.store.records import Trial
from orchestrator.text import percent, shorten, show


def bounds(scale: Scale) -> str:
    if scale.choices:
        return shorten(", ".join(map(show, scale.choices)), 120)
    low, high = scale.axis.parameter.examples()
    kinds = ["log scale"] * scale.log + ["whole numbers"] * scale.axis.discrete
    return ", ".join([f"{show(low, 10)} to {scale.quantity(high, 10)}", *kinds])


def extent(scale: Scale, points: Array) -> str:
    """The values that these points take."""
    values = scale.axis.to_values(np.unique(points[:, scale.column]))
    if scale.choices:
        return shorten(", ".join(map(show, values)), 120)
    # Sampling stops just short of a bound that the region reaches.
    low, high = points[:, scale.column].min(), points[:, scale.column].max()
    low, high = scale.axis.to_values(np.array([low * (low > 0.005), high if high < 0.995 else 1]))
    digits = scale.digits
    return (
        scale.quantity(low, digits)
        if low == high
        else f"{show(low, digits)} to {scale.quantity(high, digits)}"
    )


def where_runs_fail(atlas: Atlas) -> str:
    if not len(atlas.risky):
        return "No part of the space stands out as one where most runs fail."
    places = "; ".join(f"{scale.name}: {extent(scale, atlas.risky)}" for scale in atlas.risky_along[:4])
    share = percent(len(atlas.risky) / len(atlas.sample))
    return f"A run is likelier to fail than not on {share} of the space" + (
        f" ({places})." if places else "."
    )


def conditions(results: Results) -> list[tuple[str, int, str]]:
    """Each comparison of the rule, the trials in which it held, and the range of its varying side."""
    campaign, rows = results.campaign, []
    values = [campaign.values(t.parameters, t.outputs or {}) for t in (*results.successes, *results.misses)]
    for comparison in campaign.rule.comparisons if values else ():
        varying = 0 if comparison.left.names - campaign.settings.constants.keys() else 1
        held, seen = 0, set()
        for each in values:
            with suppress(Unjudgeable):
                seen.add(comparison.sides(each)[varying])
                held += comparison.holds(each)
        rows.append((comparison.text, held, _spread(seen)))
    return rows


def _spread(seen: set[Any]) -> str:
    if any(isinstance(value, str | bool) for value in seen):
        return shorten(", ".join(sorted(map(show, seen))), 120)
    return " to ".join(dict.fromkeys(map(show, (min(seen), max(seen))))) if seen else ""


def failures(results: Results) -> list[tuple[int, Trial]]:
    """For each cause, how many trials it ended and the latest of them. Commonest first."""
    groups = defaultdict(list)
    for trial in results.failures:
        groups[trial.cause].append(trial)
    return sorted(((len(group), group[-1]) for group in groups.values()), key=lambda row: -row[0])
