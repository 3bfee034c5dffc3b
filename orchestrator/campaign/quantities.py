"""Memory sizes and durations as people write them."""

import math
import re

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def mebibytes(text: str) -> int:
    """G, GB and GiB all mean 1024 MiB, as SLURM and PBS read them, so nobody gets less than they wrote."""
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([kmgt])(?:i?b)?", text.strip().lower())
    if not found or not float(found[1]):
        raise ValueError(f'cannot read {text!r} as memory. Write it with a unit, like "8GB" or "500MB".')
    return math.ceil(float(found[1]) * 1024.0 ** ("kmgt".index(found[2]) - 1))


def seconds(text: str) -> float:
    text = text.strip().lower()
    total = 0.0
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)", text):
        total = sum(
            int(part or 0) * unit for part, unit in zip(clock.groups(), (86400, 3600, 60, 1), strict=True)
        )
    elif amount := re.fullmatch(r"(\d+\.?\d*)\s*(s|m|min|h|d)", text):
        total = float(amount[1]) * _SECONDS[amount[2]]
    if not total:
        # "12:00" is twelve minutes to SLURM and twelve hours to most people.
        raise ValueError(
            f'cannot read {text!r} as a duration. Write "12:00:00", "2-00:00:00", "90m" or "12h".'
        )
    return total


def clock_time(duration: float) -> str:
    minutes, rest = divmod(math.ceil(duration), 60)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{rest:02d}"
