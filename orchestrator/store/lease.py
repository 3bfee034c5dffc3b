"""One writer at a time. The lease is the store's record of owner, epoch and heartbeat."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any, Self

import psutil
from sqlalchemy.exc import SQLAlchemyError

from orchestrator.errors import Replaced, UserError
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.store import opening
from orchestrator.store.records import Changes
from orchestrator.store.store import Header, Store

# An owner that cannot be inspected is taken for dead after this long without a heartbeat.
# A wrong guess is safe, since every write checks the epoch.
LEASE_SECONDS = float(os.environ.get("ORCHESTRATOR_LEASE_SECONDS", 90))


class Held(UserError):
    def __init__(self, header: Header) -> None:
        assert header.owner
        self.owner = header.owner
        super().__init__(
            f"A {self.owner['role']} already runs for this campaign: process {self.owner['pid']} on "
            f"{self.owner['host']}, last heard {max(0, time.time() - header.heartbeat):.0f} s ago. "
            f"See `orchestrator status`. If it has died, try again after {self.owner['lease_seconds']:.0f} s."
        )


def _machine() -> str:
    """Tells apart hosts, and containers, that share a name."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + os.readlink("/proc/self/ns/pid")
    return socket.gethostname()


def _birth(pid: int) -> float | None:
    """When a living process started, counted from boot so that setting the clock does not change it."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return process.create_time() - psutil.boot_time()
    return None


def holder(header: Header) -> dict[str, Any] | None:
    """The owner, unless it has left, is provably dead, or has gone silent."""
    owner = header.owner
    if not owner or time.time() - header.heartbeat > owner["lease_seconds"]:
        return None
    if owner["machine"] == _machine():
        birth = _birth(owner["pid"])
        if birth is None or abs(birth - owner["birth"]) > 2:
            return None
    return owner


class Lease:
    """Held inside `with`, where a thread keeps the heartbeat going whatever else takes long."""

    def __init__(self, folder: Folder, store: Store, role: str) -> None:
        self.store = store
        opening.require_working_locks(store.engine.url)
        owner = {
            "role": role,
            "host": socket.gethostname(),
            "machine": _machine(),
            "pid": os.getpid(),
            "birth": _birth(os.getpid()),
            "lease_seconds": LEASE_SECONDS,
        }
        while True:
            header, place = store.header(), opening.place(folder)
            if opening.is_copy(folder, header):
                _refuse_shared_store(folder, store, header)
                # Under new names, the original's jobs are as foreign as anyone's.
                place["job_prefix"] = opening.new_job_prefix()
            elif holder(header):
                raise Held(header)
            if store.seize(header, owner, **place):
                break
        self.epoch = header.epoch + 1
        self.job_prefix = place.get("job_prefix", header.job_prefix)
        self._released = Event()
        self._replaced: Replaced | None = None

    def __enter__(self) -> Self:
        Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        # If the store is out of reach, the lease simply runs out.
        with suppress(Replaced, SQLAlchemyError):
            self.store.release(self.epoch)

    def commit(self, changes: Changes) -> None:
        if self._replaced:
            raise self._replaced
        if changes:
            self.store.commit(self.epoch, changes)

    def _beat(self) -> None:
        while not self._replaced and not self._released.wait(LEASE_SECONDS / 6):
            try:
                self.store.commit(self.epoch, Changes())
            except Replaced as error:
                self._replaced = error
            except SQLAlchemyError:
                continue  # the main loop reports it


def _refuse_shared_store(folder: Folder, store: Store, header: Header) -> None:
    url = store.engine.url
    has_own_store = url.drivername == "sqlite" and Path(str(url.database)).is_relative_to(folder.root)
    if not has_own_store and files.read(Folder(Path(header.folder)).identity) == header.id:
        raise UserError(
            f"This folder is a copy of {header.folder}, and both would write to one store. "
            f"To start a new campaign here, remove {folder.state.name}/ and {folder.trials.name}/ from the copy."
        )
