"""What the map said earlier in the campaign, from refitting it to the first trials only."""

from dataclasses import dataclass

import numpy as np

from orchestrator.learning.quality import Assessment
from orchestrator.report.atlas import Atlas
from orchestrator.scheduler.translation import as_result, learner_for

REFITS, FEWEST_TRIALS, SAMPLES = 7, 8, 4096


@dataclass(frozen=True)
class Milestone:
    trials: int
    assessment: Assessment
    changed: float  # the share of the space on which today's map gives the other verdict
    weights: dict[str, float]


def find_milestones(atlas: Atlas) -> list[Milestone]:
    """The last is today's map."""
    results = atlas.results
    if not results.assessment:
        return []
    outcomes = [trial.success for trial in results.ended]
    first = max([FEWEST_TRIALS, *(outcomes.index(each) + 1 for each in (True, False) if each in outcomes)])
    # In equal ratios, as a map improves. It also keeps the dear fits of a large campaign few.
    counts = np.geomspace(first, len(outcomes), REFITS + 1).round().astype(int)
    # A small region takes more samples to measure.
    sample = atlas.sample[: int(np.clip(100 / max(results.assessment.volume, 1e-9), SAMPLES, 4 * SAMPLES))]
    today = atlas.chances[: len(sample)] > 0.5
    learner, taken, milestones = learner_for(results.campaign), 0, []
    for count in dict.fromkeys(int(n) for n in counts if first <= n < len(outcomes)):
        learner.ingest([as_result(results.campaign, trial) for trial in results.ended[taken:count]])
        chances, taken = atlas.chance(sample, learner), count
        changed = float(np.mean((chances > 0.5) != today))
        if assessment := learner.assess():
            milestones.append(Milestone(count, assessment, changed, learner.weights()))
    return [*milestones, Milestone(len(outcomes), results.assessment, 0, results.learner.weights())]
