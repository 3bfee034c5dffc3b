"""The schema. Any change to it needs a migration, and a new REVISION."""

from typing import Any

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, MetaData, Table, Text
from sqlalchemy.types import TypeDecorator

from orchestrator.store.records import Answer, Attempt, Job, OpenOffer, Trial

REVISION = "1"
VERSION_TABLE = "orchestrator_version"

metadata = MetaData()
_JSON = JSON(none_as_null=True)


class _Words(TypeDecorator[str]):
    """What other programs said. A NUL, or a path that is not UTF-8, must not block a commit for ever."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and value.replace("\0", "").encode(errors="backslashreplace").decode()


def _required(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind) for name, kind in types.items()]


def _table(name: str, key: str, key_type: Any, *columns: Column[Any]) -> Table:
    """A table that campaigns share, as they do in a group's Postgres database."""
    owner = Column("campaign", Text, ForeignKey("campaigns.id"), primary_key=True)
    return Table(
        name, metadata, owner, Column(key, key_type, primary_key=True, autoincrement=False), *columns
    )


campaigns = Table(
    "campaigns",
    metadata,
    Column("id", Text, primary_key=True),
    *_required(created_at=Double, snapshot=_JSON, standing=_JSON),
    *_required(folder=Text, folder_inode=Text, job_prefix=Text),
    # The lease.
    *_required(epoch=Integer, heartbeat=Double),
    *_optional(owner=_JSON),
)
offers = _table(
    "offers",
    "name",
    Text,
    *_required(trial=Integer, attempt=Integer, parameters=_JSON, reason=Text, key=Text, cores=Integer),
    *_required(made_at=Double),
    *_optional(expected_seconds=Double),
)
trials = _table(
    "trials",
    "number",
    Integer,
    *_required(state=Text, parameters=_JSON, reason=Text, imported=Boolean),
    *_optional(outputs=_JSON, success=Boolean, cause=Text),
    *_required(message=_Words, attempts=Integer, oldest_usable_attempt=Integer, setbacks=_JSON),
    *_required(needs_whole_job=Boolean, seconds=Double),
    *_optional(expected_seconds=Double, forecast=Double, ended_at=Double, end_order=Integer),
)
attempts = _table(
    "attempts",
    "name",
    Text,
    *_required(trial=Integer, number=Integer, job=Text, host=Text, cores=Integer, had_whole_job=Boolean),
    *_required(started_at=Double, message=_Words),
    *_optional(ended_at=Double, cause=Text, exit_code=Integer, outputs=_JSON),
)
jobs = _table(
    "jobs",
    "name",
    Text,
    *_required(state=Text, key=Text, slots=Integer, submitted_at=Double, detail=_Words),
    *_required(dismissed=Boolean, has_claimed=Boolean),
    *_optional(batch_id=Text, started_at=Double, gone_at=Double, cause=Text),
)
answers = _table("answers", "request", Text, *_required(accepted=Boolean, text=_Words))

# `status` counts from these alone.
Index(
    "trials_by_state",
    trials.c.campaign,
    trials.c.state,
    trials.c.imported,
    trials.c.success,
    trials.c.forecast,
)
Index("attempts_by_cause", attempts.c.campaign, attempts.c.cause)
Index("jobs_by_state", jobs.c.campaign, jobs.c.state)
Index("attempts_by_trial", attempts.c.campaign, attempts.c.trial, attempts.c.number, unique=True)

TABLE_OF: dict[type, Table] = {
    OpenOffer: offers,
    Trial: trials,
    Attempt: attempts,
    Job: jobs,
    Answer: answers,
}
