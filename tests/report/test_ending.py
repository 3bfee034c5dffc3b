"""The map with which `run` ends."""

import re

import made_up
import pytest
from made_up import UNIT
from matplotlib.image import imread

from orchestrator.cli.ending import show_ending
from orchestrator.report import terminal
from orchestrator.report.findings import Findings
from orchestrator.report.html import render_page
from orchestrator.report.results import Results


def ending(study, capsys):
    capsys.readouterr()
    show_ending(study.folder, study.store)
    return capsys.readouterr().out


def cells(text):
    return [line[-64:] for line in text.splitlines() if re.search(r"[|+][^-]{64}$", line)]


def test_a_log_gets_plain_characters_the_right_way_up(tmp_path, capsys):
    parameters = {"a": {"low": 1.0, "high": 100.0, "log": True, "unit": "kg"}, "b": UNIT}
    study = made_up.made_up(tmp_path, parameters, lambda a, b: None if a < 2.5 else b - 0.5)
    said = ending(study, capsys)
    rows = cells(said)
    assert said.isascii() and "\x1b" not in said and len(rows) == terminal.ROWS
    assert set(rows[0][25:]) <= set("=#") and set(rows[-1][25:]) <= set(" o")
    assert set("".join(row[:6] for row in rows)) == set("/X")
    assert re.search(r"1 +3 +10 +30 +100\n +a \(kg\)", said) and "runs fail here" in said
    assert re.search(r"likelier to fail than not on \d+% of the space \(a: 1 to [23]\S* kg\)", said)
    assert f"Wrote {tmp_path / 'map.png'}" in said and imread(tmp_path / "map.png").std() > 0.05


def test_a_terminal_gets_colour_within_its_width(findings_of):
    picture = terminal.draw(findings_of("categories").atlas, 50, colour=True)
    assert max(len(line) for line in picture.plain.splitlines() if "│" in line or "┤" in line) <= 50
    assert {"●", "○"} <= set(picture.plain) and "basalt ┤" in picture.plain
    assert any("on color(32)" in str(span.style) for span in picture.spans)


ODD_CAMPAIGNS = {
    "all successes": ({"x": UNIT}, lambda x: 1, "Every completed trial is a success"),
    "all failures": ({"x": UNIT, "z": UNIT, "w": UNIT}, lambda **_: None, "No trial has completed"),
    "one choice": ({"x": {"choices": [True, False]}}, lambda x: x - 0.5, "fills about 50%"),
    "only choices": (
        {"a": {"choices": ["p", "q"]}, "b": {"choices": [1]}, "c": {"choices": [f"c{n}" for n in range(40)]}},
        lambda a, **_: (a == "p") - 0.5,
        "fills about",
    ),
    "extreme scales": (
        {
            "a": {"low": 1e9, "high": 1e9 + 1},
            "b": {"low": 1e-30, "high": 1e30, "log": True},
            "n": {"low": 1, "high": 10**6, "integer": True, "log": True},
        },
        lambda a, **_: a - 1e9 - 0.5,
        "1000000000.4",
    ),
}


@pytest.mark.parametrize("name", ODD_CAMPAIGNS)
def test_any_campaign_has_an_ending_and_a_page(tmp_path, capsys, name):
    parameters, formula, words = ODD_CAMPAIGNS[name]
    study = made_up.made_up(tmp_path, parameters, formula, 16)
    said = ending(study, capsys)
    assert words in said and "Wrote" in said
    findings = Findings(Results.read(study.folder))
    assert 'id="figure-map"' in render_page(findings)


def test_a_map_that_cannot_be_saved_is_no_error(tmp_path, capsys):
    study = made_up.interval(tmp_path)
    (tmp_path / "map.png").mkdir()
    said = ending(study, capsys)
    assert "x (kg)" in said and "could not be drawn or saved" in said
