"""One suite for SQLite and Postgres."""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from orchestrator.errors import UserError
from orchestrator.exchange import files
from orchestrator.store import opening, tables
from orchestrator.store.records import Answer, Attempt, Changes, Job, OpenOffer, Standing, Trial

HOSTILE = "'); DROP TABLE trials; -- %s :name \\ é 🪐"
RECORDS = [
    OpenOffer("new-2", 2, 1, {"x": 0.1 + 0.2}, HOSTILE, "key", 4, 1798897978.123456),
    Trial(
        1,
        "completed",
        {"x": 5e-324, "m": HOSTILE},
        "why",
        outputs={"y": [1, None]},
        success=True,
        end_order=1,
    ),
    Attempt("new-1", 1, 1, "job", "node", 4, True, 1.5, 2.5, "completed", -9, HOSTILE, {"y": 10**30}),
    Job("job", "running", "key", 2, 1 / 3, "12.pbs01", HOSTILE),
    Answer("request", False, HOSTILE),
]


def changes(*records, **rest):
    return Changes({(type(record), number): record for number, record in enumerate(records)}, **rest)


def test_every_kind_of_record_comes_back_as_written(stored):
    standing = Standing(revision=3, weights={"gp": 0.25}, halted=HOSTILE)
    stored.store.commit(0, changes(*RECORDS, standing=standing, snapshot={"b": 1, "a": 2}))
    assert {type(record) for record in RECORDS} == tables.TABLE_OF.keys()
    assert [stored.records(type(record)) for record in RECORDS] == [[record] for record in RECORDS]
    # The order of parameters is the user's.
    assert (stored.store.header().standing, list(stored.store.header().snapshot)) == (standing, ["b", "a"])


NUMBERS = st.floats(allow_nan=False, allow_infinity=False)


@example({"y": "\0"}, 0.0, "\0 \udcff")
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.text(), NUMBERS | st.integers() | st.booleans() | st.text()), NUMBERS, st.text())
def test_values_are_kept_exactly_and_no_message_is_refused(stored, outputs, seconds, message):
    stored.store.commit(
        0, changes(Trial(1, "failed", {}, "", outputs=outputs, seconds=seconds, message=message))
    )
    (trial,) = stored.trials()
    assert (repr(trial.outputs), trial.seconds) == (repr(outputs), seconds)
    assert trial.message == message or not message.isprintable()


def test_writing_again_replaces_and_a_closed_offer_goes(stored):
    stored.store.commit(0, changes(*RECORDS))
    later = replace(RECORDS[1], state="failed", outputs=None, success=None)
    for _ in range(2):
        stored.store.commit(0, changes(later, closed_offers={"new-2"}))
    assert (stored.trials(), stored.records(OpenOffer)) == ([later], [])


def test_a_commit_is_all_or_nothing(stored):
    twin = replace(RECORDS[2], name="the same attempt under another name")
    with pytest.raises(IntegrityError):
        stored.store.commit(0, changes(*RECORDS, twin, standing=Standing(revision=9)))
    assert (stored.trials(), stored.store.header().standing) == ([], Standing())


def test_a_reader_never_sees_half_of_a_commit(stored):
    def write():
        for n in range(1, 31):
            stored.store.commit(0, changes(Trial(n, "running", {}, ""), standing=Standing(revision=n)))

    store = stored.store
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        while not writing.done():
            with store.reading() as reader:
                assert reader.header().standing.revision == len(reader.records(Trial))
        writing.result()
    assert len(stored.trials()) == 30


def test_campaigns_keep_to_their_own_rows(make_stored):
    first, second = make_stored("first"), make_stored("second")
    first.store.commit(0, changes(*RECORDS))
    second.store.commit(0, changes(RECORDS[0], replace(RECORDS[1], success=False)))
    second.store.commit(0, changes(closed_offers={"new-2"}))
    assert second.store.seize(second.store.header(), {"pid": 1})
    assert (first.trials(), first.records(OpenOffer)) == ([RECORDS[1]], [RECORDS[0]])
    assert (first.status()["successes"], first.store.header().epoch, second.jobs()) == (1, 0, [])


def test_several_may_create_a_store_at_once(make_study, store_table):
    studies = [make_study(name).write(store=store_table) for name in ("first", "second")]
    for study in studies:
        study.folder.create()
        files.publish(study.folder.identity, study.root.name)
    # Alembic keeps its state in a module, so each has a process of its own.
    with ProcessPoolExecutor(4, get_context("spawn")) as pool:
        prefixes = list(pool.map(create, [study.folder for study in studies * 2]))
    assert prefixes[:2] == prefixes[2:] and prefixes[0] != prefixes[1]


def create(folder):
    return opening.create_store(folder, {}).header().job_prefix


def test_the_migrations_build_exactly_the_tables(stored):
    with stored.store.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.REVISION


def test_a_store_from_a_newer_release_is_refused(stored):
    with stored.store.engine.begin() as connection:
        connection.execute(text(f"UPDATE {tables.VERSION_TABLE} SET version_num = 'future'"))
    with pytest.raises(UserError, match="Upgrade orchestrator"):
        opening.open_store(stored.folder)
