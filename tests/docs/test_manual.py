"""The examples in README.md and docs/. The words after a code fence say what happens to its block:

    ```toml                  is checked as a campaign file, or as a part of one
    ```python                must compile
    ```LANGUAGE title="F"    is saved as the file F
    ```bash run              is run
    ```python run            is run, with the page's other such blocks as one script, after its bash blocks

Each page runs in an empty folder of its own. Every `orchestrator` command and option that a page
names must exist, and so must the target of every link.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest
import services
import typer

from orchestrator import open_campaign
from orchestrator.campaign.campaign import Campaign
from orchestrator.campaign.settings import Settings
from orchestrator.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"
COMMANDS = typer.main.get_command(app).commands
SMALLEST = {
    "parameters": {"x": {"low": 0.0, "high": 1.0}},
    "simulator": {"command": "true"},
    "goal": {"success": "ok"},
    "budget": {"trials": 1},
}


class Block(NamedTuple):
    language: str
    words: str
    text: str


def blocks(page):
    found = re.findall(r"^( *)```(\w*)(.*)\n((?s:.*?))^\1```$", page.read_text(), re.MULTILINE)
    return [Block(language, words.strip(), textwrap.dedent(text)) for _, language, words, text in found]


def pages_with(wanted):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if any(map(wanted, blocks(page)))], ids=lambda page: page.name
    )


def follow(page, folder, edit=lambda text: text):
    """Do what the page says, and return what was printed."""
    if "gfortran" in page.read_text():
        services.require(shutil.which("gfortran"), "gfortran is not installed")
    if "libensemble" in page.read_text():
        services.require(find_spec("libensemble"), "libEnsemble is not installed")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
        return done.stdout

    printed, script = "", ""
    for block in blocks(page):
        if title := re.fullmatch('title="(.+)"', block.words):
            (folder / title[1]).write_text(edit(block.text))
        elif block.words == "run" and block.language == "python":
            script += block.text
        elif block.words == "run":
            printed += run("bash", "-e", "-o", "pipefail", "-c", block.text)
    (folder / "examples.py").write_text(script)
    return printed + run(sys.executable, "examples.py")


def assert_the_tutorial_ends_in_a_report(folder, printed):
    assert re.search(r"^mass = [\d.e+-]+$", printed, re.MULTILINE)
    slow_and_large, fast_and_small = (float(line.split(",")[-1]) for line in printed.splitlines()[-2:])
    assert slow_and_large > 0.9 and fast_and_small < 0.1
    assert list(open_campaign(folder).trials().state) == ["completed"] * 30
    assert 'id="surface"' in (folder / "report.html").read_text()
    for name in ("map.png", "figures/surface.pdf", "figures/timeline.svg"):
        assert (folder / name).stat().st_size


def test_the_tutorial_takes_a_fortran_program_to_a_report(tmp_path):
    assert_the_tutorial_ends_in_a_report(tmp_path, follow(TUTORIAL, tmp_path))
    assert len((tmp_path / "campaign.toml").read_text().splitlines()) <= 20
    assert "python" not in {block.language for block in blocks(TUTORIAL)}


def test_the_tutorial_on_slurm(slurm, tmp_path):
    cluster = "\n".join(f"{key} = {value!r}" for key, value in slurm.cluster.items())
    printed = follow(TUTORIAL, tmp_path, lambda text: text.replace('backend = "local"', cluster))
    assert "sbatch --test-only accepts the job" in printed
    assert_the_tutorial_ends_in_a_report(tmp_path, printed)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != TUTORIAL and any(block.words == "run" for block in blocks(page))],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path):
    assert follow(page, tmp_path)


@pages_with(lambda block: block.language == "toml")
def test_campaign_files_are_valid(page, tmp_path):
    for tables in (tomllib.loads(block.text) for block in blocks(page) if block.language == "toml"):
        if SMALLEST.keys() <= tables.keys():
            simulator = tables["simulator"]
            names = [
                name
                for each in [simulator, *simulator.get("stages", [])]
                for name in each.get("templates", [])
            ]
            for name in names + re.findall(r"(.*\.py):", simulator.get("function", "")):
                (tmp_path / name).touch()
            Campaign.from_tables(tmp_path, tables)
        else:
            merged = {name: SMALLEST.get(name, {}) | table for name, table in (SMALLEST | tables).items()}
            if merged["simulator"].keys() & {"stages", "function"}:
                del merged["simulator"]["command"]
            Settings.model_validate(merged)


@pages_with(lambda block: block.language == "python")
def test_python_compiles(page):
    for block in blocks(page):
        if block.language == "python":
            assert compile(block.text, page.name, "exec")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_options_and_links_exist(page):
    text = page.read_text()
    shell = "\n".join(block.text for block in blocks(page) if block.language in ("bash", "sh", "console"))
    prose = re.sub(r"(?ms)^ *```.*?^ *```$", "", text)
    calls = re.findall(r"`orchestrator ([a-z]+)([^`]*)`", prose)
    calls += re.findall(r"(?m)(?:^|\$ |&& |/)orchestrator ([a-z]+)([^#|&;\n]*)", shell)
    for name, rest in calls:
        assert name in COMMANDS
        known = {option for parameter in COMMANDS[name].params for option in parameter.opts} | {"--help"}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= known, f"{name}{rest}"
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_every_command_and_option_is_in_the_manual():
    text = (ROOT / "docs" / "commands.md").read_text()
    for name, command in COMMANDS.items():
        assert f"`orchestrator {name}" in text
        for option in (option for each in command.params for option in each.opts if option.startswith("--")):
            assert option in text
