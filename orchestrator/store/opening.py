"""Finding the store that belongs to a campaign folder."""

import os
from pathlib import Path
from typing import Any

from sqlalchemy import URL

from orchestrator.campaign.toml import read_tables
from orchestrator.errors import UserError
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.store import database
from orchestrator.store.store import Header, Store

# Mount options with which a lock is granted but other hosts never learn of it.
_LOCAL_LOCKS = {"nolock", "localflock", "noflock", "local_lock=all", "local_lock=posix", "nobrl"}


def has_started(folder: Folder) -> bool:
    return _stored_marker(folder).exists()


def require_started(folder: Folder) -> None:
    if not has_started(folder):
        read_tables(folder.campaign_file)
        raise UserError(f"The campaign in {folder.root} has not started. Start it with `orchestrator run`.")


def open_store(folder: Folder) -> Store:
    require_started(folder)
    identity = files.read(folder.identity)
    url = _url(folder)
    if url.drivername != "sqlite" or Path(str(url.database)).exists():
        store = _connect(url, identity)
        with store.reading() as reader:
            if reader.has_campaign():
                return store
    raise UserError(
        f"{folder.campaign_file}: store.url: this campaign's trials are not in {url.set(query={})}. Put the URL "
        "or the database back as it was; to change stores, export with `trials` and `import` into a new folder."
    )


def create_store(folder: Folder, snapshot: dict[str, Any]) -> Store:
    """Safe to repeat after a crash, and when two processes do it at once."""
    require_no_foreign_runs(folder)
    if not folder.state.exists():
        draft = folder.root / f".orchestrator-{files.token()}"
        files.make_folder(draft)
        files.publish(draft / folder.identity.name, files.token() + files.token())
        if not files.take(draft, folder.state) or draft.exists():
            (draft / folder.identity.name).unlink()
            draft.rmdir()
    folder.create()
    url = _url(folder)
    require_working_locks(url)
    store = _connect(url, files.read(folder.identity))
    store.create(snapshot, **place(folder), job_prefix=new_job_prefix())
    _stored_marker(folder).touch(files.FILE_MODE)
    return store


def require_no_foreign_runs(folder: Folder) -> None:
    if not folder.state.exists() and folder.trials.is_dir() and files.names(folder.trials):
        raise UserError(f"{folder.trials} holds runs of another campaign. Move it away to start a new one.")


def new_job_prefix() -> str:
    return f"orch-{files.token()}-"


def place(folder: Folder) -> dict[str, str]:
    return {"folder": ascii(str(folder.root))[1:-1], "folder_inode": str(folder.state.stat().st_ino)}


def is_copy(folder: Folder, header: Header) -> bool:
    """The inode survives a rename and another mount point; the path survives a restore from backup."""
    here = place(folder)
    return here["folder"] != header.folder and here["folder_inode"] != header.folder_inode


def require_working_locks(url: URL) -> None:
    if url.drivername != "sqlite":
        return
    import fcntl

    import psutil

    home = Path(str(url.database)).parent
    mounts = [mount for mount in psutil.disk_partitions(all=True) if home.is_relative_to(mount.mountpoint)]
    options = max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).opts.split(",") if mounts else []
    problem = " ".join(f"it is mounted with {option}" for option in _LOCAL_LOCKS.intersection(options))
    with open(home / ".lock-test", "a+", opener=files.guarded) as probe:
        try:
            fcntl.lockf(probe, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            problem = os.strerror(error.errno or 0)
    if problem:
        raise UserError(
            f"File locks do not work in {home} ({problem}), so SQLite is not safe there. Use Postgres: "
            'put url = "postgresql+psycopg://host/db" under [store], or move the campaign.'
        )


def _url(folder: Folder) -> URL:
    try:
        table = read_tables(folder.campaign_file).get("store")
    except UserError:
        # `status` and `stop` must work while campaign.toml is half edited.
        if not folder.sqlite.exists():
            raise
        table = None
    if isinstance(table, dict) and isinstance(table.get("url"), str):
        return database.parse_url(table["url"], folder.root)
    return database.sqlite_url(folder.sqlite)


def _connect(url: URL, identity: str) -> Store:
    engine = database.connect(url)
    database.migrate(engine)
    return Store(engine, identity)


def _stored_marker(folder: Folder) -> Path:
    return folder.state / "stored"
