"""The ledger, tied to the store by the lease."""

import logging

from orchestrator.scheduler.ledger import Ledger
from orchestrator.store.lease import Lease
from orchestrator.store.records import Attempt, Changes, Job, OpenOffer, Record, Trial
from orchestrator.store.store import Header, Store
from orchestrator.store.tables import attempts

log = logging.getLogger("orchestrator")


def read_ledger(store: Store) -> tuple[Header, Ledger]:
    with store.reading() as reader:
        header = reader.header()
        records: list[Record] = [*reader.records(Trial), *reader.records(Job), *reader.records(OpenOffer)]
        records += reader.records(Attempt, attempts.c.cause.is_(None))
    return header, Ledger(header.standing, records)


class Books:
    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.reload()

    def reload(self) -> None:
        """After any error, since a commit that raised may have happened or not."""
        header, self.ledger = read_ledger(self.lease.store)
        self.snapshot = header.snapshot
        self.commits = 0

    def commit(self) -> None:
        ledger = self.ledger
        self.lease.commit(ledger.changes)
        self.commits += bool(ledger.changes)
        self.snapshot = ledger.changes.snapshot or self.snapshot
        for level, text in ledger.notes:
            log.log(level, "%s", text)
        ledger.changes, ledger.notes = Changes(), []
