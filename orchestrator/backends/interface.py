"""What the scheduler needs from a place to run jobs."""

import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from orchestrator.campaign.cluster import Cluster
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Cause

AGENT_MODULE = "orchestrator.agent"
# -P keeps the user's own random.py or signal.py off the agent's import path.
AGENT_PYTHON = f"exec {shlex.quote(sys.executable)} -P"


class Phase(Enum):
    QUEUED = auto()
    RUNNING = auto()  # or suspended: anything that may still write
    OVER = auto()


@dataclass(frozen=True)
class Listing:
    """One job, as the queue shows it."""

    batch_id: str
    phase: Phase
    detail: str = ""  # why it waits, or how it ended
    cause: Cause | None = None
    hopeless: bool = False  # queued, but it can never start


class Outlook(Enum):
    """Whether a refused submission is worth repeating."""

    PASSING = auto()
    LASTING = auto()
    UNKNOWN = auto()


class BackendError(Exception):
    """A command failed or hung. It may have taken effect all the same."""

    def __init__(self, words: str, outlook: Outlook = Outlook.UNKNOWN) -> None:
        super().__init__(words)
        self.outlook = outlook


class Backend(ABC):
    default_poll_seconds = 30.0
    # How long a file written on a node may take to show on the head node.
    default_settle_seconds = 90.0

    def __init__(self, cluster: Cluster, folder: Folder) -> None:
        self.cluster, self.folder = cluster, folder
        self.poll_seconds = cluster.poll_seconds or self.default_poll_seconds
        given = cluster.settle_seconds
        self.settle_seconds = self.default_settle_seconds if given is None else given

    @abstractmethod
    def script(self, name: str) -> str:
        """The job script, whose main process is an agent."""

    @abstractmethod
    def submit(self, name: str) -> str | None:
        """Start or queue a job, and return its id if that was told. Raises BackendError."""

    @abstractmethod
    def queue(self, prefix: str) -> dict[str, Listing]:
        """Our jobs by name, in one query. Raises BackendError rather than list too few."""

    @abstractmethod
    def cancel(self, batch_ids: Sequence[str], only_if_queued: bool) -> None:
        """Raises BackendError."""

    def try_out(self, name: str) -> str:
        """Test what can be tested of a job without submitting one, and say what that was. Raises BackendError."""
        if self.cluster.on_this_machine:
            return "jobs start on this machine, and no batch system is asked"
        self.queue(name)
        return "the queue can be read; only --trial tells whether the job is accepted"

    def launcher(self) -> str:
        """What `{{ launcher }}` stands for."""
        return f"mpiexec -n {self.cluster.rank_count}"

    def logs(self, name: str) -> list[Path]:
        """Where a job's last words are."""
        return [self.folder.job_log(name)]

    def cause_in_log(self, log: str) -> Cause | None:
        """Why a job ended, where the batch system wrote that into its log."""
        return None

    def prologue(self) -> list[str]:
        # A `module load` that fails unnoticed would run some other version of the simulator.
        return [f"{{ {line.strip()}\n}} || exit" for line in self.cluster.setup if line.strip()]

    def agent_options(self) -> list[str]:
        cluster = self.cluster
        options = [f"--slots {cluster.slots_per_job} --cores {cluster.cores} --gpus {cluster.gpus}"]
        options.append(f"--idle-seconds {cluster.idle_seconds:g}")
        if cluster.walltime_seconds:
            options.append(f'--walltime {cluster.walltime_seconds:.0f} --elapsed "$SECONDS"')
        return options
