from functools import cache

import made_up
import pytest

from orchestrator.report.findings import Findings
from orchestrator.report.results import Results


@pytest.fixture(scope="session")
def findings_of(tmp_path_factory):
    """By the name of a campaign in made_up.py."""

    @cache
    def make(name):
        return Findings(Results.read(getattr(made_up, name)(tmp_path_factory.mktemp(name)).folder))

    return make
