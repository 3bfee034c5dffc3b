"""Killing the simulators if the agent itself is killed, since nobody would collect their results."""

import subprocess
from contextlib import suppress
from functools import cache
from threading import Lock

# Each line lists the process groups that are running. The input closes when the agent ends.
_SCRIPT = """trap '' HUP INT TERM USR1
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done"""

_groups: set[int] = set()
_lock = Lock()


def watch(group: int) -> None:
    with _lock:
        _groups.add(group)
        _tell()


def release(group: int) -> None:
    with _lock:
        _groups.discard(group)
        _tell()


def _tell() -> None:
    pipe = _process().stdin
    assert pipe
    with suppress(BrokenPipeError):
        pipe.write(" ".join(map(str, _groups)).encode() + b"\n")


@cache
def _process() -> "subprocess.Popen[bytes]":
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        ["sh", "-c", _SCRIPT], bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    )
