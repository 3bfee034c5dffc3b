"""Keeping the right jobs in the batch system: polling, submitting, dismissing and cancelling."""

import logging
import math
from collections.abc import Callable, Set
from dataclasses import replace

from orchestrator.backends.interface import Backend, BackendError
from orchestrator.exchange import files
from orchestrator.exchange.folder import CANCEL, STOP, Folder, dismissal, recall
from orchestrator.scheduler import health, reconcile
from orchestrator.scheduler.books import Books
from orchestrator.scheduler.planning import Plan
from orchestrator.scheduler.terms import Terms
from orchestrator.store.records import Job, JobState

log = logging.getLogger("orchestrator")

# After `stop --cancel`, agents get their simulators' time to save and this much more, before we cancel jobs.
CANCEL_PATIENCE = 20.0


class Fleet:
    def __init__(self, folder: Folder, books: Books, backend: Backend, clock: Callable[[], float]) -> None:
        self.folder, self.books, self.backend, self.clock = folder, books, backend, clock
        self._polled_at = -math.inf
        self._poll_trouble = ""
        # Ids are reused, so only one that the batch system has just told us is ever cancelled.
        self._cancellable: dict[str, str] = {}

    def poll(self, terms: Terms) -> None:
        if 0 <= self.clock() - self._polled_at < terms.poll_seconds:
            return
        self._cancellable = {}
        try:
            queue = self.backend.queue(self.books.lease.job_prefix)
        except BackendError as error:
            if str(error) != self._poll_trouble:
                log.warning("cannot read the queue, so jobs count as unchanged: %s", error)
            self._poll_trouble = str(error)
            return
        finally:
            self._polled_at = self.clock()
        self._poll_trouble = ""
        self._cancellable = {name: listing.batch_id for name, listing in queue.items()}
        reconcile.apply_queue(self.books.ledger, queue, terms, self._polled_at)

    def give_orders(self, plan: Plan, standing: Set[str]) -> None:
        """Make the orders in the folder those that the ledger calls for."""
        ledger = self.books.ledger
        for job in plan.jobs_to_dismiss():
            ledger.put(replace(job, dismissed=True))
            ledger.note(
                f"job {job.batch_id or job.name} gets no more trials; waiting for it to leave the queue"
            )
        ledger.stand(
            cancel_seen_at=(ledger.standing.cancel_seen_at or plan.now) if CANCEL in standing else None
        )
        self.books.commit()
        due = {dismissal(job.name) for job in ledger.jobs.values() if job.dismissed}
        due |= {recall(attempt.name) for attempt in plan.pointless_attempts()}
        for order in due - standing:
            self.folder.give(order)
        for order in standing - due - {STOP, CANCEL} - {recall(name) for name in ledger.attempts}:
            self.folder.lift(order)

    def cancel_unwanted(self, plan: Plan) -> None:
        jobs, asked_at = self.books.ledger.jobs.values(), self.books.ledger.standing.cancel_seen_at
        if asked_at is not None and plan.now - asked_at > plan.terms.save_seconds + CANCEL_PATIENCE:
            self._cancel([job for job in jobs if job.in_queue], only_if_queued=False)
        self._cancel(
            [job for job in jobs if job.dismissed and job.state == JobState.QUEUED], only_if_queued=True
        )

    def submit_needed(self, plan: Plan, claimable: Set[str], seconds: float) -> None:
        """For at most about `seconds`, so that a slow batch system does not keep results waiting."""
        ledger, terms, until = self.books.ledger, plan.terms, self.clock() + seconds
        while self.clock() <= until and plan.jobs_to_submit(claimable):
            name = self.books.lease.job_prefix + files.token()
            job = Job(name, JobState.SUBMITTING, terms.job_key, terms.trials_per_job, self.clock())
            ledger.put(job)
            self.books.commit()
            try:
                batch_id = self.backend.submit(name)
            except BackendError as error:
                health.note_refusal(ledger, job, error, terms, self.clock())
            else:
                ledger.put(replace(job, state=JobState.QUEUED, batch_id=batch_id))
                ledger.note(f"job {batch_id or name} submitted")
                health.note_acceptance(ledger)
            self.books.commit()

    def _cancel(self, jobs: list[Job], only_if_queued: bool) -> None:
        # Popped, so that a cancel that fails is repeated once a poll and no oftener.
        if batch_ids := [self._cancellable.pop(job.name) for job in jobs if job.name in self._cancellable]:
            try:
                self.backend.cancel(batch_ids, only_if_queued)
            except BackendError as error:
                log.warning("could not cancel jobs, and will try again: %s", error)
