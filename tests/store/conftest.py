import pytest

from orchestrator.store import opening


@pytest.fixture(params=["sqlite", "postgres"])
def store_table(request):
    """The [store] table, for each kind of store in turn."""
    return {"url": request.getfixturevalue("postgres").new_member()} if request.param == "postgres" else {}


@pytest.fixture
def make_stored(make_study, store_table):
    """Campaigns that have a store, and have not run. On Postgres they share their tables."""

    def make(name="campaign"):
        study = make_study(name).write(store=store_table)
        opening.create_store(study.folder, {"settings": study.tables | {"store": {}}}).engine.dispose()
        return study

    return make


@pytest.fixture
def stored(make_stored):
    return make_stored()
