"""Reading a simulator's outputs from its JSON result and from its own text."""

import json
import math
import mmap
import re
from collections import deque
from collections.abc import Collection
from pathlib import Path
from typing import Any

from orchestrator.exchange import files
from orchestrator.exchange.messages import Offer

MAX_RESULT_BYTES = 16 * 2**20

# Fortran writes D or Q for E, and drops the letter before a three-digit exponent: 1.0-100.
_DECIMAL = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[edq]([+-]?\d+)|([+-]\d{3}))?", re.IGNORECASE)
_HEXADECIMAL = re.compile(r"[+-]?0x[\da-f]+\.?[\da-f]*p[+-]?\d+", re.IGNORECASE)
_NOT_FINITE = re.compile(r"[+-]?(?:[qs]?nan(?:\(.*\))?|inf(?:inity)?|1\.#\w+|\*+)", re.IGNORECASE)
_TRUTH = {"t": True, "true": True, ".true.": True, "f": False, "false": False, ".false.": False}
# What stands next to a match that has caught only part of a number.
_NUMBER_BEFORE = re.compile(rb"(?:\d|\d\.|[\d.][edq][+-]?)\Z", re.IGNORECASE)
_UNSIGNED_BEFORE = re.compile(rb"(?<![\w.-])[-.]\Z")
_NUMBER_AFTER = re.compile(rb"\d|\.\d|\.?[edq][+-]?\d|\.?#(?:inf|ind|.nan)|x[\da-f]", re.IGNORECASE)


class Unreadable(Exception):
    pass


def read_outputs(offer: Offer, work: Path, stale: Collection[str] = ()) -> tuple[dict[str, Any], list[str]]:
    """The outputs that could be read, and what was wrong with the rest."""
    outputs: dict[str, Any] = {}
    problems = []

    def fresh(name: str) -> Path:
        if not (path := work / name).is_file():
            raise Unreadable(f"{name} was not written, only: {', '.join(files.names(work)):.200}")
        if name in stale:
            raise Unreadable(f"{name} is left over from an earlier attempt")
        if not path.stat().st_size:
            raise Unreadable(f"{name} is empty")
        return path

    try:
        if not offer.patterns or (work / offer.result_file).exists():
            outputs = _read_json(fresh(offer.result_file))
    except Unreadable as problem:
        problems.append(str(problem))
    for name, source in offer.patterns.items():
        outputs.pop(name, None)
        try:
            outputs[name] = parse_value(_last_match(fresh(source["file"]), source["pattern"]))
        except Unreadable as problem:
            problems.append(f"{name}: {problem}")
    return outputs, problems


def parse_value(text: str) -> bool | int | float | str:
    """A number as Fortran, C or Python print it, a truth value, or else the text itself."""
    text = text.strip()
    if text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    if re.fullmatch(r"[+-]?\d{1,300}", text):
        return int(text)
    if decimal := _DECIMAL.fullmatch(text):
        if decimal[3] and "." not in decimal[1]:
            return text
        number = float(f"{decimal[1]}e{decimal[2] or decimal[3] or 0}")
    elif _HEXADECIMAL.fullmatch(text):
        try:
            number = float.fromhex(text)
        except OverflowError:
            number = math.inf
    elif text and not _NOT_FINITE.fullmatch(text):
        return text
    else:
        number = math.nan
    if not math.isfinite(number):
        raise Unreadable(f"{text!r} is not a finite number")
    return number


def _read_json(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_RESULT_BYTES:
        raise Unreadable(
            f"{path.name} is larger than {MAX_RESULT_BYTES // 2**20} MiB; keep arrays in another file"
        )
    try:
        # JSON has no NaN or infinity, so they are stored as null, which no rule accepts.
        content = json.loads(path.read_bytes(), parse_constant=lambda name: None, parse_float=_finite_or_none)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{path.name} is not JSON: {error}") from None
    if not isinstance(content, dict):
        raise Unreadable(f'{path.name} must hold an object such as {{"name": 1.0}}')
    return content


def _finite_or_none(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _last_match(path: Path, pattern: str) -> str:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        # As bytes, so that a log of gigabytes is searched without being loaded.
        spans = deque(
            (match.span(1) for match in re.finditer(pattern.encode(), text, re.MULTILINE)), maxlen=1
        )
        if not spans or spans[0][0] < 0:
            raise Unreadable(f"nothing in {path.name} matches {pattern}")
        start, end = spans[0]
        before, caught, after = text[max(0, start - 8) : start], text[start:end][:1000], text[end : end + 8]
    value = caught.decode(errors="replace")
    if _is_part_of_a_number(before, value, after):
        whole = (before + caught + after).decode(errors="replace").strip()
        raise Unreadable(
            rf"the pattern catches only {value!r} of {whole!r} in {path.name}; catch it with (\S+)"
        )
    return value


def _is_part_of_a_number(before: bytes, value: str, after: bytes) -> bool:
    if not _DECIMAL.fullmatch(value.strip()):
        return False
    # Fixed-width columns run together where a value is negative: 1.5-2.5 is two numbers.
    if value[0] in "+-":
        cut_in_front = bool(re.search(rb"[\d.][edq]\Z", before, re.IGNORECASE))
    else:
        cut_in_front = not value[0].isspace() and bool(
            _NUMBER_BEFORE.search(before) or _UNSIGNED_BEFORE.search(before)
        )
    bare_exponent = "." in value and re.match(rb"[+-]\d{3}(?![\d.])", after)
    # 1,5 and 1,500 are one number or two; after 0.5, a comma can only end it.
    comma = value.lstrip("+-").isdigit() and re.match(rb",\d+(?![\d.,])", after) and not before.endswith(b",")
    cut_behind = not value[-1].isspace() and (_NUMBER_AFTER.match(after) or bare_exponent or comma)
    return cut_in_front or bool(cut_behind)
