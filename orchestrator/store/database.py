"""Connecting to SQLite or Postgres, and keeping the schema current."""

from pathlib import Path

from sqlalchemy import URL, Connection, Engine, column, create_engine, event, inspect, make_url, select, table
from sqlalchemy.exc import ArgumentError, DBAPIError

from orchestrator.errors import UserError
from orchestrator.store.tables import REVISION, VERSION_TABLE

_MIGRATION_LOCK = 0x6F726368
_POSTGRES_DEFAULTS: dict[str, object] = {
    "application_name": "orchestrator",
    "client_encoding": "utf8",
    "connect_timeout": 20,
    # A server whose host has gone down closes nothing. This notices in about a minute, not in two hours.
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))


def parse_url(text: str, root: Path) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("")
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return sqlite_url(root / url.database)
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        if "@" in f"{url.host}{url.database}":
            # Part of the password has been taken for the host, which errors would then show.
            raise UserError("store.url: write an @ in a password as %40, or keep the password in ~/.pgpass.")
        return url.set(drivername="postgresql+psycopg")
    raise UserError('store.url: write it like "postgresql+psycopg://host/db" or "sqlite:///file".')


def connect(url: URL) -> Engine:
    if url.drivername != "sqlite":
        return _postgres(url)
    # The default rollback journal stays: WAL does not work across hosts.
    engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None})

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # Left to the driver, reads and schema changes would run outside any transaction.
        writing = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    return engine


def _postgres(url: URL) -> Engine:
    try:
        defaults = {name: value for name, value in _POSTGRES_DEFAULTS.items() if name not in url.query}
        # Prepared statements gain nothing at our pace, and break behind a pooler such as PgBouncer.
        engine = create_engine(url, pool_pre_ping=True, connect_args=defaults | {"prepare_threshold": None})
    except ImportError:
        raise UserError("store.url: Postgres needs its driver. Run: pip install 'psycopg[binary]'") from None

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if connection.get_execution_options().get("writing"):
            # A scheduler that is frozen in mid-transaction must not lock its successor out.
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    return engine


def describe(error: Exception) -> str:
    """The database's own words, without the statement and its values."""
    return " ".join(str(error.orig if isinstance(error, DBAPIError) else error).split())


def migrate(engine: Engine) -> None:
    with engine.begin() as connection:
        if _revision(connection) == REVISION:
            return
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    known = {None, *(script.revision for script in ScriptDirectory.from_config(config).walk_revisions())}
    with engine.execution_options(writing=True).begin() as connection:
        if engine.dialect.name == "postgresql":
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        if _revision(connection) not in known:
            raise UserError("A newer orchestrator wrote this store. Upgrade orchestrator to open it.")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))
