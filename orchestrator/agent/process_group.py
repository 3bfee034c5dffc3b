"""A simulator and all that it starts, as one thing to signal and to wait for."""

import ctypes
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from orchestrator.agent import watchdog
from orchestrator.exchange.folder import STDERR, STDOUT

_PR_SET_CHILD_SUBREAPER = 36
_VMSTAT = Path("/proc/vmstat")


def adopt_orphans() -> None:
    """Keep a simulator whose shell has died under the agent, where SLURM without cgroups still finds it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class ProcessGroup:
    def __init__(self, command: str, work: Path, environment: dict[str, str]) -> None:
        with open(work / STDOUT, "ab", 0) as stdout, open(work / STDERR, "ab", 0) as stderr:
            # A new group but not a new session: PBS finds a job's processes by their session.
            self._shell = subprocess.Popen(
                ["bash", "-e", "-o", "pipefail", "-c", command],
                cwd=work,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                process_group=0,
            )
        self.id = self._shell.pid
        watchdog.watch(self.id)

    def wait(self) -> int:
        """The shell's exit code, once the whole group has ended: a simulator may save after its shell died."""
        code = self._shell.wait()
        pause = 0.005
        while self._lives():
            time.sleep(pause := min(2 * pause, 0.5))
        watchdog.release(self.id)
        return code

    def send(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.id, number)

    def ask(self, number: int) -> None:
        """Signal all but the filters: in `sim | tee log`, a dead `tee` would break `sim` while it saves."""
        if sys.platform != "linux":
            return self.send(number)
        for pid in self._members():
            with suppress(OSError):
                if not _is_filter(pid, number):
                    os.kill(pid, number)
        return None

    def _lives(self) -> bool:
        with suppress(ChildProcessError):
            while os.waitpid(-self.id, os.WNOHANG)[0]:
                pass
        try:
            os.killpg(self.id, 0)
        except (ProcessLookupError, PermissionError):
            return False
        return sys.platform != "linux" or bool(self._members())

    def _members(self) -> list[int]:
        members = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                state, _, group = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:3]
                if int(group) == self.id and state != b"Z":
                    members.append(int(pid))
        return members


def _is_filter(pid: int, number: int) -> bool:
    """Whether a process reads from a pipe and would simply die of the signal."""
    try:
        piped = os.readlink(f"/proc/{pid}/fd/0").startswith("pipe:")
    except OSError:
        return False
    masks = re.findall(rb"Sig(?:Blk|Cgt):\s*(\w+)", Path(f"/proc/{pid}/status").read_bytes())
    return piped and not any(int(mask, 16) >> (number - 1) & 1 for mask in masks)


def describe_exit(code: int) -> str:
    with suppress(ValueError):
        return f"killed by {signal.Signals(-code if code < 0 else code - 128).name}"
    return f"exit code {code}"


def memory_kills() -> int:
    """How many processes the kernel has killed for memory on this node, under any cgroup version."""
    with suppress(OSError):
        if found := re.search(rb"\noom_kill (\d+)", _VMSTAT.read_bytes()):
            return int(found[1])
    return 0
