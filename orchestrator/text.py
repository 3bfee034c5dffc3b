"""Values as people read them. Standard library only, since `status` uses it."""

import re
from typing import Any


def printable(text: str) -> str:
    """A simulator's words may hold escape codes, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def shorten(text: str, width: int) -> str:
    """On one line."""
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 3] + "..."


def show(value: Any, digits: int = 4) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return str(value)
    text = f"{value:.{digits}g}"
    return f"{float(text):.0f}" if "e+" in text and abs(value) < 1e5 else re.sub(r"e\+?(-?)0*", r"e\1", text)


def percent(share: float, finer: bool = False) -> str:
    """Two digits, and never 0% or 100% for a share that is only close to that."""
    rest = 100 * min(share, 1 - share)
    decimals = 0 if rest >= 9.95 or rest <= 0 else 1 if rest >= 0.995 else 2 if rest >= 0.0995 else 3
    return f"{100 * share:.{decimals + finer}f}%"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def time_unit(seconds: float) -> tuple[str, int]:
    """The unit that suits a stretch of time, and its length."""
    units = (("days", 86400), ("hours", 3600), ("minutes", 60))
    return next((unit for unit in units if seconds >= 2 * unit[1]), ("seconds", 1))


def duration(seconds: float) -> str:
    unit, length = time_unit(seconds)
    return f"{seconds / length:.1f} {unit}"
