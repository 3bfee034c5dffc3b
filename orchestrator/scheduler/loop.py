"""The scheduler. Every pass reconciles the store, the queue and the folder, so start-up is no special case."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from sqlalchemy.exc import InterfaceError, InternalError, OperationalError

from orchestrator.backends import backend_for
from orchestrator.backends.interface import Backend
from orchestrator.campaign.campaign import Campaign
from orchestrator.campaign.cluster import Cluster
from orchestrator.errors import UserError
from orchestrator.exchange import files
from orchestrator.exchange.folder import STOP, Folder
from orchestrator.scheduler import edits, health, inbox, reconcile, requests, spending
from orchestrator.scheduler.adviser import Adviser
from orchestrator.scheduler.books import Books
from orchestrator.scheduler.fleet import Fleet
from orchestrator.scheduler.planning import Plan
from orchestrator.scheduler.stock import Stock, clear_debris
from orchestrator.scheduler.sweeper import Sweeper
from orchestrator.scheduler.terms import Terms
from orchestrator.store import database
from orchestrator.store.lease import Lease

log = logging.getLogger("orchestrator")

SHORTEST_NAP, LONGEST_NAP = 0.02, 2.0
SUBMITTING_SECONDS = 3.0
# InternalError is what Postgres answers while it is read-only, as in a failover.
STORAGE_ERRORS = (OSError, OperationalError, InterfaceError, InternalError)


class Scheduler:
    def __init__(
        self,
        folder: Folder,
        lease: Lease,
        clock: Callable[[], float] = time.time,
        make_backend: Callable[[Cluster, Folder], Backend] = backend_for,
    ) -> None:
        self.folder, self.clock, self._make_backend = folder, clock, make_backend
        self.books = Books(lease)
        self._wake: SimpleQueue[None] = SimpleQueue()
        self.adviser = Adviser(lambda: self._wake.put(None))
        self._sweeper = Sweeper(folder)
        self._slack = 0.0
        self.interrupted = False
        folder.create()
        self._take_over()

    def accept(self, campaign: Campaign, keep_results: bool = False) -> None:
        """Take up campaign.toml as it now stands. Raises UserError if that would void results."""
        edits.accept(self.books.ledger, self.campaign, campaign, keep_results)
        self.books.commit()
        if campaign.snapshot != self.campaign.snapshot:
            self._use(campaign)

    def start_afresh(self) -> None:
        """The user is back, so what halted the campaign gets another chance."""
        health.start_afresh(self.books.ledger)
        self.books.commit()

    def interrupt(self) -> None:
        """Safe to call from a signal handler. Jobs keep running."""
        self.interrupted = True
        self._wake.put(None)

    def run(self, after_change: Callable[[], None] = lambda: None) -> None:
        """Until nothing is offered, running or queued. Outlasts a full disk and a restart of the database."""
        last_change, trouble = time.monotonic(), ""
        while not self.interrupted:
            try:
                if trouble:
                    self.books.reload()
                    self._take_over()
                commits = self.books.commits
                finished = self.step()
                if self.books.commits != commits:
                    last_change = time.monotonic()
                    after_change()
            except STORAGE_ERRORS as error:
                if not trouble:
                    log.error(
                        "cannot use the store or the folder; simulations go on, and so will we: %s",
                        database.describe(error),
                    )
                    last_change = time.monotonic()
                trouble = database.describe(error)
                time.sleep(min(10, 0.5 + (time.monotonic() - last_change) / 10))
                continue
            if trouble:
                log.info("the store and the folder work again")
                trouble = ""
            if finished:
                return
            # Look often just after something happened, and seldom during day-long trials or with offers to spare.
            nap = max(SHORTEST_NAP, (time.monotonic() - last_change) / 10, self._slack / 3)
            with suppress(Empty):
                self._wake.get(timeout=min(LONGEST_NAP, nap))

    def step(self, thorough: bool = False) -> bool:
        """One pass; true once the campaign has finished. A thorough one waits for the learner and all submissions."""
        self._notice_edits()
        books, ledger, terms = self.books, self.books.ledger, self.terms
        commits = books.commits
        # The queue first: whatever a job wrote, it wrote before it left.
        self.fleet.poll(terms)
        seen = inbox.observe(self.folder, ledger, self.backend)
        now = self.clock()
        reconcile.apply_files(ledger, seen, terms, now)
        health.review_failures(ledger, terms, now)
        books.commit()
        inbox.file_away(self.folder, ledger, seen)
        self._sweeper.sweep(self.campaign, ledger, seen.reports.values())
        requests.serve(self.folder, books, self.campaign, now)

        orders = set(files.names(self.folder.orders))
        plan = Plan(ledger, terms, STOP in orders, now)
        # Before new offers appear, so that no job with outdated resources takes one.
        self.fleet.give_orders(plan, orders)
        stock = Stock(self.folder, books, self.campaign, self.backend.launcher(), plan)
        try:
            stock.tend(self.adviser, wait_for_learner=thorough)
            self.fleet.submit_needed(
                plan, seen.offers | stock.published, math.inf if thorough else SUBMITTING_SECONDS
            )
        except UserError as error:
            health.halt(ledger, f"{self.folder.campaign_file}: {error}")
        ledger.stand(no_more_because=plan.no_more_because)
        # The estimate moves with the clock, which alone is no reason to write.
        if ledger.changes or books.commits != commits:
            ledger.stand(expected_end=spending.expected_end(ledger, terms, now))
        books.commit()
        self.fleet.cancel_unwanted(plan)
        self._slack = plan.slack
        return plan.finished and not self.adviser.busy

    def _take_over(self) -> None:
        """From an earlier scheduler, or from a pass of our own that broke off."""
        self._use(Campaign.from_snapshot(self.folder.root, self.books.snapshot))
        self._stamp: list[tuple[int, int]] = []
        clear_debris(self.folder, self.books.ledger)

    def _use(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.backend = self._make_backend(campaign.cluster, self.folder)
        self.terms = Terms.of(campaign, self.backend)
        self.fleet = Fleet(self.folder, self.books, self.backend, self.clock)

    def _file_stamp(self) -> list[tuple[int, int]]:
        stats = [
            path.stat()
            for name in ("campaign.toml", *self.campaign.decks)
            if (path := self.folder.root / name).exists()
        ]
        return [(stat.st_size, stat.st_mtime_ns) for stat in stats]

    def _notice_edits(self) -> None:
        if (stamp := self._file_stamp()) == self._stamp:
            return
        self._stamp = stamp
        try:
            self.accept(Campaign.load(self.folder.root))
        except UserError as error:
            self.books.ledger.stand(refused_edit=str(error))
            self.books.ledger.note(f"going on with the campaign as it was. {error}", logging.WARNING)
