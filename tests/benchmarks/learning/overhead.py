"""The CPU time of a fixed design, when it is called as the scheduler calls it."""

import time
from itertools import product

from orchestrator import Learner

TRIALS, IN_FLIGHT = 10_000, 200


def microseconds_a_trial(strategy: str, dims: int, batch: int) -> tuple[float, float]:
    """Over the first fifth of the trials, and over the last."""
    learner = Learner({f"p{k}": (0.0, 1.0) for k in range(dims)}, "y > 0.5", strategy=strategy)
    running = learner.suggest(IN_FLIGHT)
    held, taken = [point.pop("_id") for point in running], []
    for _ in range(TRIALS // batch):
        results = [{**point, "y": point["p0"], "_cost": 0.01} for point in running[:batch]]
        del running[:batch]
        started = time.process_time()
        learner.drop(held)
        learner.ingest(results)
        held = [point["_id"] for point in learner.adopt(running)]
        points = learner.suggest(batch)
        ids = [point.pop("_id") for point in points]
        for number in ids:
            learner.reason(number)
        taken.append(time.process_time() - started)
        running, held = running + points, held + ids
    fifth = len(taken) // 5
    return tuple(1e6 * sum(part) / fifth / batch for part in (taken[:fifth], taken[-fifth:]))


if __name__ == "__main__":
    print(f"Microseconds a trial, early and late in {TRIALS:,} trials, with {IN_FLIGHT} in flight")
    for strategy, dims, batch in product(("sobol", "grid"), (3, 12), (10, 50)):
        early, late = microseconds_a_trial(strategy, dims, batch)
        print(f"{strategy}, {dims} parameters, {batch} a round: {early:.0f}, {late:.0f}", flush=True)
