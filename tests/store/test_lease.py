"""One writer at a time, on SQLite and on Postgres."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until
from sqlalchemy import update

from orchestrator.errors import Replaced, UserError
from orchestrator.store import lease
from orchestrator.store.lease import Held, Lease
from orchestrator.store.records import Changes, Standing
from orchestrator.store.tables import campaigns


def take(study):
    return Lease(study.folder, study.store, "scheduler")


def pretend(study, silent_for=0, **owner):
    header = study.store.header()
    with study.store.engine.begin() as connection:
        values = {"owner": header.owner | owner, "heartbeat": header.heartbeat - silent_for}
        connection.execute(update(campaigns), values)


def test_a_held_lease_is_refused_and_a_released_one_is_free(stored):
    with take(stored) as first, pytest.raises(Held, match="already runs"):
        take(stored)
    assert take(stored).epoch == first.epoch + 1


def test_of_many_that_race_for_it_one_wins(stored):
    store = stored.store
    seen = store.header()
    with ThreadPoolExecutor(6) as pool:
        won = list(pool.map(lambda pid: store.seize(seen, {"pid": pid}), range(6)))
    assert won.count(True) == 1 and store.header().owner == {"pid": won.index(True)}


def test_a_heartbeat_since_it_was_seen_saves_the_owner(stored):
    owner = take(stored)
    seen = stored.store.header()
    stored.store.commit(owner.epoch, Changes())
    assert not stored.store.seize(seen, {"pid": 1})


def test_an_owner_that_is_provably_dead_is_replaced_at_once(stored):
    take(stored)
    with subprocess.Popen(["true"]) as dead:
        pass
    pretend(stored, pid=dead.pid)
    take(stored)
    # Its process id is in use again, by a process that was born at another time.
    pretend(stored, birth=-100)
    assert take(stored).epoch == 3


def test_an_owner_on_another_host_is_replaced_only_once_silent_and_then_cannot_write(stored):
    with take(stored) as old:
        pretend(stored, host="login2", machine="another", pid=2**22 + 1)
        with pytest.raises(Held, match="login2"):
            take(stored)
        pretend(stored, silent_for=lease.LEASE_SECONDS + 1)
        new = take(stored)
        with pytest.raises(Replaced):
            old.commit(Changes(standing=Standing(revision=1)))
    header = stored.store.header()
    assert (header.standing.revision, header.epoch) == (0, new.epoch) and header.owner


def test_the_heartbeat_goes_on_by_itself(stored, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.6)
    with take(stored):
        first = stored.store.header().heartbeat
        assert wait_until(lambda: stored.store.header().heartbeat > first + 0.6)


def test_a_copy_gets_jobs_of_its_own_and_never_the_originals_store(stored, make_study, store_table):
    original, copy = take(stored), make_study("copy")
    shutil.copytree(stored.root, copy.root, dirs_exist_ok=True)
    if store_table:
        with pytest.raises(UserError, match="is a copy of"):
            take(copy)
    else:
        assert take(copy).job_prefix != original.job_prefix
    original.commit(Changes(standing=Standing(revision=1)))
