"""From a folder to a scheduler that holds the lease."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from orchestrator.backends import backend_for
from orchestrator.backends.interface import Backend
from orchestrator.campaign.campaign import Campaign
from orchestrator.campaign.cluster import Cluster
from orchestrator.exchange.folder import Folder
from orchestrator.scheduler import edits
from orchestrator.scheduler.loop import Scheduler
from orchestrator.store import opening
from orchestrator.store.lease import Held, Lease
from orchestrator.store.records import Job
from orchestrator.store.store import Store

COMMAND_PATIENCE = 30.0


def open_or_create(campaign: Campaign) -> Store:
    folder = Folder(campaign.root)
    store = opening.open_store(folder) if opening.has_started(folder) else None
    # `import` makes a store without vetting, which would cost it the learner's seconds of start-up.
    if not (store and _has_had_jobs(store)):
        edits.vet(campaign)
    return store or opening.create_store(folder, campaign.snapshot)


def _has_had_jobs(store: Store) -> bool:
    with store.reading() as reader:
        return bool(reader.records(Job, limit=1))


@contextmanager
def scheduler_for(
    folder: Folder, store: Store, make_backend: Callable[[Cluster, Folder], Backend] = backend_for
) -> Iterator[Scheduler]:
    """A scheduler for the campaign as last accepted. Raises Held if another is up."""
    with _lease(folder, store) as lease:
        yield Scheduler(folder, lease, make_backend=make_backend)


def _lease(folder: Folder, store: Store) -> Lease:
    give_up = time.monotonic() + COMMAND_PATIENCE
    while True:
        try:
            return Lease(folder, store, "scheduler")
        except Held as held:
            # A command such as `retry` holds the lease for a moment only.
            if held.owner["role"] == "scheduler" or time.monotonic() > give_up:
                raise
        time.sleep(0.2)
