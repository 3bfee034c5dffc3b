"""Mistakes in the simulator's command that show without running it."""

import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from orchestrator.campaign.campaign import Campaign
from orchestrator.checking.inspections import Finding
from orchestrator.errors import UserError
from orchestrator.exchange.messages import Stage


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
    lexer = shlex.shlex(stage.command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    with suppress(ValueError):
        for word in lexer:
            if re.fullmatch(r"[();&|]+|>+", word):
                break
            if words or not re.match(r"\w+=", word):
                words.append(word)
    if not words or re.search(r"[$`*?~]", words[0]) or words[0] == "cd":
        return
    root, decks = campaign.root, {Path(deck.path) for deck in stage.decks}
    program = words[0]
    known = not _bash("-c", 'type -- "$1"', "bash", program).returncode
    for word in words:
        is_ours = not Path(word).is_absolute() and Path(word) not in decks and _is_file(root / word)
        if is_ours and not (word is program and known and "/" not in word):
            problem = (
                f"{word} is in the campaign folder, but the command runs in a fresh work folder. "
                f"Write {{{{ campaign_dir }}}}/{word.removeprefix('./')}, or list it under `templates`."
            )
            if word is program:
                raise UserError(f"{key}: {problem}")
            yield Finding(problem, True)
        elif word is not program and word.startswith(f"{root}/") and not _is_file(Path(word), or_folder=True):
            yield Finding(f"{word} does not exist", True)
    if Path(program) not in decks and not (known and ("/" not in program or Path(program).is_absolute())):
        problem = f"{program} is " + (
            "not executable. Run chmod +x on it." if _is_file(Path(program)) else "not found."
        )
        if program.startswith(f"{root}/") or (
            campaign.cluster.on_this_machine and not campaign.cluster.setup
        ):
            raise UserError(f"{key}: {problem}")
        yield Finding(f"{problem} That is fine if jobs have it; --trial tells", True)


def _is_file(path: Path, or_folder: bool = False) -> bool:
    with suppress(OSError):  # a word may be far too long for a name
        return path.exists() if or_folder else path.is_file()
    return False


def _bash(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["bash", *words], capture_output=True, errors="replace", stdin=subprocess.DEVNULL)
