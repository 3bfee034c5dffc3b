"""Each limit that docs/limits.md states: input at the limit is taken, and input past it is refused."""

import re
from pathlib import Path

import pytest
from made_up import UNIT

from orchestrator.agent.outputs import read_outputs
from orchestrator.campaign.campaign import Campaign
from orchestrator.errors import UserError
from orchestrator.exchange.messages import Offer
from orchestrator.tabular.sheet import Sheet

PAGE = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
STATED = {
    what: int(number.replace(",", "")) * (2**20 if unit else 1)
    for what, number, unit in re.findall(r"^\| (.+?) \| ([\d,]+)( MiB)? \|", PAGE, re.MULTILINE)
}


def load(study, **tables):
    Campaign.load(study.write(**tables).root)


def template(study, size):
    (study.root / "deck").write_text("x" * size)
    load(study, simulator={"command": "true", "templates": ["deck"]})


def result(study, size):
    (study.root / "result.json").write_text('{"y": 1}'.ljust(size))
    for problem in read_outputs(Offer("name", 1, 1, {}, []), study.root)[1]:
        raise UserError(problem)


def table(study, text):
    (study.root / "table").write_text(text)
    assert Sheet(study.root / "table", ["x"]).rows


def large_table(study, size):
    # Writing and reading a real one would take longer than all the other tests here.
    with (study.root / "table").open("wb") as file:
        file.write(b"\xff")
        file.truncate(size)
    try:
        Sheet(study.root / "table", ["x"])
    except UserError as error:
        if "UTF-8" not in str(error):
            raise


TRIES = {
    "Parameters": lambda s, n: load(s, parameters={"x": UNIT} | {f"p{k}": UNIT for k in range(n - 1)}),
    "Choices of one parameter": lambda s, n: load(s, parameters={"x": {"choices": list(range(n))}}),
    "Trials in the budget": lambda s, n: load(s, trials=n),
    "Jobs": lambda s, n: load(s, cluster={"jobs": n}),
    "Trials in one job": lambda s, n: load(s, cluster={"trials_per_job": n}),
    "Characters in a rule": lambda s, n: load(s, goal={"success": "y > 0".ljust(n)}),
    # The comparison, the name and its context are three of the levels.
    "Nesting of a rule": lambda s, n: load(s, goal={"success": "not " * (n - 3) + "y > 0"}),
    "Size of a template": template,
    "Size of a JSON result": result,
    "Size of a table": large_table,
    "Rows of a table": lambda s, n: table(s, "x\n" + "1\n" * n),
    "Lines above a table's header": lambda s, n: table(s, "title\n" * n + "x\n1\n"),
}


@pytest.mark.parametrize("what", sorted(STATED.keys() | TRIES.keys()))
def test_a_stated_limit_is_the_real_one(what, study):
    limit = STATED[what]
    TRIES[what](study, limit)
    with pytest.raises(UserError) as refusal:
        TRIES[what](study, limit + 1)
    assert str(limit if limit % 2**20 else limit // 2**20) in str(refusal.value).replace(",", "")
