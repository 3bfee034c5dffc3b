"""What the map said earlier in the campaign, from refitting it to the first trials only."""

from dataclasses import dataclass

import numpy as np

from orchestrator.learning import Assessment, Learner
from orchestrator.report.atlas import Atlas
from orchestrator.report.results import Results
from orchestrator.scheduler.translation import as_result, learner_for

FEWEST_TRIALS, SAMPLES = 8, 4096
# A refit takes a moment with few trials, and seconds with many.
REFITS, MANY_TRIALS, REFITS_OF_MANY = 7, 256, 5


@dataclass(frozen=True)
class Milestone:
    trials: int
    assessment: Assessment
    weights: dict[str, float]
    changed: float | None = None  # the share of the space on which today's map gives the other verdict


def find_milestones(atlas: Atlas) -> list[Milestone]:
    """The last is today's map, and only the one before it is compared with that."""
    results = atlas.results
    if not (today := results.assessment):
        return []
    counts, milestones = _earlier_counts(results), []
    learner = learner_for(results.campaign)
    for taken, count in zip([0, *counts], counts, strict=False):
        learner.ingest([as_result(results.campaign, trial) for trial in results.ended[taken:count]])
        if assessment := learner.assess():
            changed = _changed(atlas, learner, today.volume) if count == counts[-1] else None
            milestones.append(Milestone(count, assessment, learner.weights(), changed))
    return [*milestones, Milestone(len(results.ended), today, results.learner.weights())]


def _earlier_counts(results: Results) -> list[int]:
    """From when both outcomes had been seen, in equal ratios, which is how a map improves."""
    outcomes, total = [trial.success for trial in results.ended], len(results.ended)
    first = max([FEWEST_TRIALS, *(outcomes.index(each) + 1 for each in (True, False) if each in outcomes)])
    counts = np.geomspace(first, total, REFITS if total <= MANY_TRIALS else REFITS_OF_MANY, endpoint=False)
    return [count for count in sorted(set(map(round, counts))) if first <= count < total]


def _changed(atlas: Atlas, earlier: Learner, volume: float) -> float:
    # A small region takes more samples to measure.
    count = int(np.clip(100 / max(volume, 1e-9), SAMPLES, 4 * SAMPLES))
    return float(
        np.mean((atlas.chance(atlas.sample[:count], earlier) > 0.5) != (atlas.chances[:count] > 0.5))
    )
