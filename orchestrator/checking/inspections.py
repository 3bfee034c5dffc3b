"""Each inspection yields what it found, or raises UserError for what would stop the campaign."""

import shutil
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from orchestrator.backends import backend_for
from orchestrator.backends.interface import BackendError, Outlook
from orchestrator.campaign.campaign import Campaign
from orchestrator.errors import UserError
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.scheduler import edits
from orchestrator.scheduler.books import read_ledger
from orchestrator.store import database, opening
from orchestrator.text import counted

JOB_NAME = "orch-check"


@dataclass(frozen=True)
class Finding:
    text: str
    warning: bool = False


def inspect_campaign(campaign: Campaign) -> Iterator[Finding]:
    edits.vet(campaign)
    settings, simulator = campaign.settings, campaign.simulator
    yield Finding(
        f"{counted(len(settings.parameters), 'parameter')}, {settings.budget}, "
        f"success when {campaign.rule.text}"
    )
    for name in campaign.unused_parameters():
        yield Finding(
            f"no command or template uses {{{{ {name} }}}}, so the simulator never gets it", warning=True
        )
    undeclared = [name for name in campaign.rule_outputs if name not in simulator.outputs]
    if undeclared and simulator.outputs and not (simulator.result or simulator.function):
        listed = ", ".join(undeclared)
        yield Finding(
            f"[simulator.outputs] lacks {listed}, which {simulator.result_file} must then hold", warning=True
        )


def inspect_folder(campaign: Campaign) -> Iterator[Finding]:
    root = campaign.root
    try:
        with tempfile.TemporaryDirectory(prefix=".check-", dir=root) as scratch:
            files.publish(Path(scratch, "probe"), "probe")
    except OSError as error:
        raise UserError(f"cannot write in {root}: {error.strerror}.") from None
    opening.require_no_foreign_runs(Folder(root))
    yield Finding(f"{root} is writable, with {shutil.disk_usage(root).free / 1e9:,.1f} GB free")
    if root.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        yield Finding(
            "others can write there, and so run code as you. Run: chmod go-w on the folder", warning=True
        )
    if campaign.cluster.backend not in ("local", "dask") and root.is_relative_to("/tmp"):
        yield Finding("compute nodes must see this folder, and most have a /tmp of their own", warning=True)


def inspect_store(campaign: Campaign) -> Iterator[Finding]:
    try:
        yield _open_store(campaign) if opening.has_started(Folder(campaign.root)) else _probe_store(campaign)
    except DBAPIError as error:
        raise UserError(f"cannot use the store: {database.describe(error)}") from None


def inspect_back_end(campaign: Campaign) -> Iterator[Finding]:
    try:
        yield Finding(backend_for(campaign.cluster, Folder(campaign.root)).try_out(JOB_NAME))
    except BackendError as error:
        if error.outlook is not Outlook.PASSING:
            raise UserError(f"{error}") from None
        yield Finding(
            f"cannot tell now whether it takes the job; `run` would keep trying: {error}", warning=True
        )


def _open_store(campaign: Campaign) -> Finding:
    store = opening.open_store(Folder(campaign.root))
    opening.require_working_locks(store.engine.url)
    header, ledger = read_ledger(store)
    accepted = Campaign.from_snapshot(campaign.root, header.snapshot)
    edits.accept(ledger, accepted, campaign, keep_results=False)  # This ledger is never committed.
    edited = "; the edit to campaign.toml keeps them valid" * (accepted.snapshot != campaign.snapshot)
    return Finding(f"{store.engine.dialect.name} holds {counted(len(ledger.trials), 'trial')}{edited}")


def _probe_store(campaign: Campaign) -> Finding:
    given = campaign.settings.store.url
    url = database.parse_url(given, campaign.root) if given else database.sqlite_url(campaign.root / "store")
    is_file = url.drivername == "sqlite"
    try:
        with tempfile.TemporaryDirectory(
            prefix=".check-", dir=Path(str(url.database)).parent if is_file else None
        ) as scratch:
            engine = database.connect(database.sqlite_url(Path(scratch, "store")) if is_file else url)
            opening.require_working_locks(engine.url)
            with engine.execution_options(writing=True).connect() as connection:
                connection.exec_driver_sql(f"CREATE TABLE check_{files.token()} (x INTEGER)")  # rolled back
            engine.dispose()
    except OSError as error:
        raise UserError(f"cannot write {url.database}: {error.strerror}.") from None
    return Finding(f"{engine.dialect.name} can be opened and written")
