"""One campaign's rows: reading them, and writing them under a lease."""

import time
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Engine, Insert, Table, delete, select, update

from orchestrator.errors import Replaced
from orchestrator.store.records import Changes, Record, Standing
from orchestrator.store.tables import TABLE_OF, campaigns, offers

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Header:
    """The campaign's own row."""

    id: str
    created_at: float
    snapshot: dict[str, Any]  # the campaign as last accepted
    standing: Standing
    folder: str
    folder_inode: str
    job_prefix: str
    epoch: int
    heartbeat: float
    owner: dict[str, Any] | None


class Reader:
    """Queries that see the store as of one moment."""

    def __init__(self, connection: Connection, campaign: str) -> None:
        self.connection, self.campaign = connection, campaign

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.connection.close()

    def has_campaign(self) -> bool:
        return bool(self.connection.scalar(select(campaigns.c.id).where(campaigns.c.id == self.campaign)))

    def header(self) -> Header:
        row = self.connection.execute(select(campaigns).where(campaigns.c.id == self.campaign)).one()
        return replace(Header(**row._asdict()), standing=Standing(**row.standing))

    def records(
        self, kind: type[R], *where: ColumnElement[bool], latest: Any = None, limit: int | None = None
    ) -> list[R]:
        """In the order of their keys, or else from the highest value of the column `latest` down."""
        table = TABLE_OF[kind]
        query = select(*(table.c[field.name] for field in fields(kind))).where(self.owns(table), *where)
        query = query.order_by(*(table.primary_key if latest is None else [latest.desc()])).limit(limit)
        return [kind(*row) for row in self.connection.execute(query)]

    def owns(self, table: Table) -> ColumnElement[bool]:
        return table.c.campaign == self.campaign


class Store:
    def __init__(self, engine: Engine, campaign: str) -> None:
        self.engine, self.campaign = engine, campaign
        self._writer = engine.execution_options(writing=True)
        self._own_row = campaigns.c.id == campaign

    def reading(self) -> Reader:
        return Reader(self.engine.connect(), self.campaign)

    def header(self) -> Header:
        with self.reading() as reader:
            return reader.header()

    def create(self, snapshot: dict[str, Any], **place: str) -> None:
        row = {"id": self.campaign, "created_at": time.time(), "snapshot": snapshot, "standing": {}}
        with self._writer.begin() as connection:
            statement = _insert(self.engine.dialect.name, campaigns).on_conflict_do_nothing()
            connection.execute(statement, row | place | {"epoch": 0, "heartbeat": 0})

    def seize(self, seen: Header, owner: dict[str, Any], **place: str) -> bool:
        """Start the next epoch, unless anyone has touched the lease since it was `seen`."""
        untouched = (campaigns.c.epoch == seen.epoch) & (campaigns.c.heartbeat == seen.heartbeat)
        values = {"epoch": seen.epoch + 1, "owner": owner, "heartbeat": time.time(), **place}
        with self._writer.begin() as connection:
            return connection.execute(update(campaigns).where(self._own_row, untouched), values).rowcount == 1

    def release(self, epoch: int) -> None:
        with self._writer.begin() as connection:
            self._fence(connection, epoch, {"owner": None})

    def commit(self, epoch: int, changes: Changes) -> None:
        """All of the changes or none. With no changes, this is a heartbeat."""
        header: dict[str, Any] = {}
        if changes.standing:
            header["standing"] = asdict(changes.standing)
        if changes.snapshot:
            header["snapshot"] = changes.snapshot
        with self._writer.begin() as connection:
            self._fence(connection, epoch, header)
            for kind, table in TABLE_OF.items():
                records = [record for record in changes.written.values() if type(record) is kind]
                if records:
                    rows = [vars(record) | {"campaign": self.campaign} for record in records]
                    connection.execute(_upsert(self.engine.dialect.name, table), rows)
            if changes.closed_offers:
                closed = offers.c.name.in_(changes.closed_offers)
                connection.execute(delete(offers).where(offers.c.campaign == self.campaign, closed))

    def _fence(self, connection: Connection, epoch: int, values: dict[str, Any]) -> None:
        statement = update(campaigns).where(self._own_row, campaigns.c.epoch == epoch)
        if connection.execute(statement, {"heartbeat": time.time(), **values}).rowcount != 1:
            raise Replaced(
                "Another scheduler has taken over this campaign, so this one ends. Nothing was lost."
            )


def _insert(dialect: str, table: Table) -> Any:
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table)


@cache
def _upsert(dialect: str, table: Table) -> Insert:
    insert = _insert(dialect, table)
    values = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    statement: Insert = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
    return statement
