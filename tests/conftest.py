import pytest
import sandbox
import services
from harness import Study
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "slurm" in item.fixturenames:
            item.add_marker(pytest.mark.slurm)


@pytest.fixture
def slurm():
    reason = sandbox.missing()
    services.require(not reason, reason)
    with sandbox.own_nodes() as nodes:
        yield nodes


@pytest.fixture(scope="session")
def postgres():
    with services.postgres_server() as server:
        yield server


@pytest.fixture
def openpbs():
    with services.openpbs_server() as server:
        yield server


@pytest.fixture
def make_study(tmp_path):
    studies = []

    def make(name="campaign", **cluster):
        studies.append(Study(tmp_path / name, **cluster))
        return studies[-1]

    yield make
    for each in studies:
        each.clean_up()


@pytest.fixture
def study(make_study):
    """A campaign on the local back end."""
    return make_study()


@pytest.fixture
def on_slurm(slurm, make_study):
    """A campaign on the sandbox."""
    return make_study(**slurm.cluster)
