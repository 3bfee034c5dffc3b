"""The real scheduler, learner, store and folder with 1,000 slots, on a simulated batch system and clock.

PYTHONPATH=tests python tests/benchmarks/scheduling/thousand_slots.py [STRATEGY] [TRIALS]
"""

import random
import statistics
import sys
import tempfile
import time
from functools import partial

from harness import Study
from simulated_cluster import SimulatedBackend, World

from orchestrator.campaign.campaign import Campaign
from orchestrator.scheduler.loop import Scheduler
from orchestrator.store import opening
from orchestrator.store.lease import Lease

JOBS, TRIALS_PER_JOB, POLL_SECONDS = 125, 8, 300
# A pass stands for this much simulated time, so the learner seems some hundred times slower than it is.
TICK, REAL_TICK = 100, 0.2


class BusyWorld(World):
    rng = random.Random(0)

    def queue_wait(self):
        return self.rng.uniform(0, 1800)

    def duration(self, offer):
        return self.rng.uniform(1, 10) * 3600


def main(strategy, trials):
    with tempfile.TemporaryDirectory() as root:
        study = Study(root, jobs=JOBS, trials_per_job=TRIALS_PER_JOB, poll_seconds=POLL_SECONDS)
        study.write(
            trials, parameters={n: {"low": 0.0, "high": 1.0} for n in "xuv"}, learner={"strategy": strategy}
        )
        store = opening.create_store(study.folder, Campaign.load(study.root).snapshot)
        world = BusyWorld(study.folder)
        reads = []
        sys.addaudithook(
            lambda event, about: event in ("open", "os.listdir", "os.scandir") and reads.append(str(about[0]))
        )
        busy = allocated = most_reads = past_reads = 0
        began, passes = world.now, []
        with Lease(study.folder, store, "scheduler") as lease:
            scheduler = Scheduler(
                study.folder, lease, lambda: world.now, partial(SimulatedBackend, world=world)
            )
            finished = False
            while not finished:
                world.advance(TICK)
                if world.starts and len(world.starts) < trials:
                    jobs = [job for job in world.live_jobs() if job.starts_at <= world.now]
                    busy += sum(len(job.running) for job in jobs)
                    allocated += len(jobs) * TRIALS_PER_JOB
                reads.clear()
                cpu = time.thread_time()
                finished = scheduler.step()
                passes.append(time.thread_time() - cpu)
                past_reads += sum(path.startswith(str(study.folder.trials)) for path in reads)
                most_reads = max(
                    most_reads, sum(path.startswith(str(study.folder.reports)) for path in reads)
                )
                time.sleep(REAL_TICK if scheduler.adviser.busy else 0)
        study.assert_complete(trials, once=False)
    print(f"{strategy}, {trials} trials: slots {busy / allocated:.2%} busy from the first start to the last")
    print(f"{world.queries} queries in {(world.now - began) / POLL_SECONDS:.0f} polls")
    print(f"files of past trials read: {past_reads}; most reports read in a pass: {most_reads}")
    print(f"CPU for a pass: median {1000 * statistics.median(passes):.0f} ms")


if __name__ == "__main__":
    main(*(sys.argv[1:2] or ["auto"]), int(*(sys.argv[2:3] or [3000])))
