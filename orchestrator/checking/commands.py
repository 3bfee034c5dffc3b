"""Mistakes in the simulator's command that show without running it."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from itertools import pairwise, takewhile
from pathlib import Path

from orchestrator.campaign.campaign import Campaign
from orchestrator.checking.inspections import Finding
from orchestrator.errors import UserError
from orchestrator.exchange.messages import Stage

_EXPANDED = re.compile(r"[$`*?~]|\[.+\]|\{.+\}")  # by bash, so that the word is not yet a name
_OUTPUT_OPTION = re.compile(r"-o|--?(out|log)[\w-]*")


def inspect_commands(campaign: Campaign, stages: Sequence[Stage]) -> Iterator[Finding]:
    doubts = []
    for key, stage in zip(campaign.simulator.keyed_stages(), stages, strict=True):
        for command in {stage.command, stage.checkpoint.restart if stage.checkpoint else stage.command}:
            if complaint := _bash("-n", "-c", command).stderr:
                raise UserError(f"{key}.command: {complaint.strip()}")
        # Earlier commands may make files, or change folder.
        if stage is stages[0]:
            doubts = list(_doubt_first_command(campaign, stage, f"{key}.command"))
    if complaint := _bash("-n", "-c", "\n".join(campaign.cluster.setup)).stderr:
        raise UserError(f"cluster.setup: {complaint.strip()}")
    yield from doubts or [Finding("bash can read the command")]


def _doubt_first_command(campaign: Campaign, stage: Stage, key: str) -> Iterator[Finding]:
    """The commonest slip is to name a file of the campaign folder as if the command ran there."""
    words = _first_command(stage.command)
    if not words or _EXPANDED.search(words[0]) or words[0] == "cd":
        return
    root, decks = campaign.root, {Path(deck.path) for deck in stage.decks}
    yield from _doubt_program(campaign, words[0], decks, key)

    simulator = campaign.simulator
    written = [simulator.result_file, *(output.file for output in simulator.outputs.values())]
    written += stage.checkpoint.files if stage.checkpoint else []
    for before, word in pairwise(words):
        path = Path(word)
        # A trial by hand may have left in the campaign folder what the command only writes.
        if _OUTPUT_OPTION.fullmatch(before) or any(fnmatch(str(path), each) for each in written):
            continue
        if path.is_relative_to(root):
            if not (_EXPANDED.search(str(path.relative_to(root))) or os.path.exists(path)):
                yield Finding(f"{word} does not exist", warning=True)
        # Where it is also named in full, the command is probably copying it here.
        elif path not in decks and _is_in(root, path) and str(root / path) not in words:
            yield Finding(_out_of_reach(word), warning=True)


def _doubt_program(campaign: Campaign, program: str, decks: set[Path], key: str) -> Iterator[Finding]:
    path = Path(program)
    searched_for = "/" not in program or path.is_absolute()
    if path in decks or (searched_for and not _bash("-c", 'type -- "$1"', "bash", program).returncode):
        return
    if _is_in(campaign.root, path):
        raise UserError(f"{key}: {_out_of_reach(program)}")
    is_there = path.is_absolute() and os.path.isfile(path)
    problem = f"{program} is " + ("not executable. Run chmod +x on it." if is_there else "not found.")
    if path.is_relative_to(campaign.root) or (
        campaign.cluster.on_this_machine and not campaign.cluster.setup
    ):
        raise UserError(f"{key}: {problem}")
    yield Finding(f"{problem} That is fine if jobs have it; --trial tells", warning=True)


def _first_command(script: str) -> list[str]:
    """The program and its arguments, up to any redirection of output. Empty where that cannot be told."""
    lines = [line for line in script.replace("\\\n", "").splitlines() if not re.match(r"\s*(#|$)", line)]
    lexer = shlex.shlex("".join(lines[:1]), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    with suppress(ValueError):  # a quotation that goes on in the next line
        for word in takewhile(lambda word: not re.fullmatch(r"[();&|>]+", word), lexer):
            if words or not re.match(r"\w+=", word):
                words.append(word)
            elif word.startswith("PATH="):
                return []
    return words


def _out_of_reach(name: str) -> str:
    return (
        f"{name} is in the campaign folder, but the command runs in a fresh work folder. "
        f"Write {{{{ campaign_dir }}}}/{name.removeprefix('./')}, or list it under `templates`."
    )


def _is_in(root: Path, path: Path) -> bool:
    # Unlike Path.is_file, this takes a word that is far too long for a name.
    return not path.is_absolute() and os.path.isfile(root / path)


def _bash(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["bash", *words], capture_output=True, errors="replace", stdin=subprocess.DEVNULL)
