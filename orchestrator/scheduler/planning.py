"""What to offer, withdraw, submit and dismiss next."""

import math
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

from orchestrator.scheduler import health, spending
from orchestrator.scheduler.ledger import Ledger
from orchestrator.scheduler.terms import Terms
from orchestrator.store.records import Attempt, Job, JobState, OpenOffer, Trial, TrialState

# For trials shorter than a pass of the scheduler, a slot has this much work on offer, in so many offers at most.
STOCKED_SECONDS, DEEPEST_STOCK = 1.0, 64


@dataclass(frozen=True)
class Plan:
    """Each answer reflects the ledger at the moment of asking."""

    ledger: Ledger
    terms: Terms
    stopped: bool
    now: float

    @property
    def winding_down(self) -> bool:
        return self.stopped or self.ledger.standing.halted is not None

    @property
    def allowance(self) -> spending.Allowance:
        return spending.allowance(self.ledger, self.terms, self.now)

    @property
    def stock(self) -> int:
        """How many new points should be on offer, so that a freed slot never waits for us."""
        return self._stock(int(STOCKED_SECONDS / self._recent_seconds()))

    @property
    def slack(self) -> float:
        """Seconds for which the offers keep every slot busy, with one a slot to spare."""
        return max(0, len(self.ledger.offers) // self.terms.slots - 1) * self._recent_seconds()

    @property
    def wants_models(self) -> bool:
        """Whether to fit models just for `status`. Quick trials of a fixed design would wait for that."""
        budget = self.terms.budget
        needed = budget.quality or budget.core_hours or budget.until or not self.terms.ignores_results
        return bool(needed) or self._recent_seconds() > 10 * STOCKED_SECONDS

    @property
    def no_more_because(self) -> str | None:
        if self.ledger.standing.exhausted:
            return "every point has been run"
        left = self.allowance
        return None if left.points else left.when_used

    @property
    def more_to_offer(self) -> bool:
        if self.winding_down:
            return False
        return bool(self.continuations() or not self.no_more_because)

    @property
    def finished(self) -> bool:
        ledger = self.ledger
        in_queue = any(job.in_queue for job in ledger.jobs.values())
        return not (ledger.offers or ledger.attempts or in_queue or self.more_to_offer)

    def unwanted_offers(self) -> list[OpenOffer]:
        ledger = self.ledger
        surplus = {offer.name for offer in ledger.new_offers[self._stock(DEEPEST_STOCK) :]}
        return [
            offer
            for offer in ledger.offers.values()
            if self.winding_down
            or offer.name in surplus
            or offer.key != self.terms.offer_key
            or (offer.trial in ledger.trials and offer.trial not in ledger.unfinished)
        ]

    def continuations(self) -> list[Trial]:
        """Waiting trials that have no offer."""
        offered = {offer.trial for offer in self.ledger.offers.values()}
        waiting = [trial for trial in self.ledger.unfinished.values() if trial.state == TrialState.WAITING]
        return [] if self.winding_down else [trial for trial in waiting if trial.number not in offered]

    def pointless_attempts(self) -> list[Attempt]:
        return [
            attempt
            for attempt in self.ledger.attempts.values()
            if attempt.trial not in self.ledger.unfinished
        ]

    def jobs_to_submit(self, claimable: Set[str]) -> int:
        ledger, terms = self.ledger, self.terms
        offers = [offer for offer in ledger.offers.values() if offer.name in claimable]
        unconfirmed = any(job.state == JobState.SUBMITTING for job in ledger.jobs.values())
        if self.winding_down or not offers or unconfirmed or self.now < ledger.standing.submit_after:
            return 0
        # Running jobs that leave an offer lying are suspended, or short of walltime.
        ignored = self.now - min(offer.made_at for offer in offers) > terms.settle_seconds + 15
        load = self._load()
        free = sum(
            max(0, job.slots - load[job.name])
            for job in ledger.jobs.values()
            if job.in_queue and not job.dismissed and not (ignored and job.state == JobState.RUNNING)
        )
        # A job that vanished without a sign of life keeps its place until we know why.
        places = terms.job_limit - sum(job.in_queue or not job.has_claimed for job in ledger.jobs.values())
        return max(0, min(places, math.ceil((len(offers) - free) / terms.trials_per_job)))

    def jobs_to_dismiss(self) -> list[Job]:
        """A dismissed job finishes what it runs, so this never costs work."""
        load = self._load()
        serving = [job for job in self.ledger.jobs.values() if job.in_queue and not job.dismissed]
        serving.sort(key=lambda job: (-load[job.name], job.state != JobState.RUNNING, job.submitted_at))
        nothing_left = not self.ledger.offers and not self.more_to_offer
        return [
            job
            for rank, job in enumerate(serving)
            if self.stopped
            or job.key != self.terms.job_key
            or rank >= self.terms.job_limit
            or (nothing_left and not load[job.name])
        ]

    def _stock(self, depth: int) -> int:
        if self.winding_down or health.trials_keep_failing(self.ledger, self.terms):
            return 0
        # A learner that heeds results gets one offer a slot, so that no trial runs on old advice.
        depth = max(1, min(depth, DEEPEST_STOCK)) if self.terms.ignores_results else 1
        return min(depth * self.terms.slots, self.allowance.points)

    def _recent_seconds(self) -> float:
        recent = [t for t in islice(self.ledger.latest_results(), 20) if t.state == TrialState.COMPLETED]
        return fmean([trial.seconds for trial in recent if trial.seconds] or [STOCKED_SECONDS])

    def _load(self) -> Counter[str]:
        return Counter(attempt.job for attempt in self.ledger.attempts.values())
