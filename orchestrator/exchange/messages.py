"""The messages: an offer goes out, a claim says who took it, and a report comes back."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self
from urllib.parse import quote, unquote

from orchestrator.exchange.files import token

VERSION = 1


class Cause(StrEnum):
    """Why an attempt ended."""

    COMPLETED = "completed"
    # The trial's own doing.
    CRASHED = "crashed"
    UNREADABLE = "unreadable output"
    OUT_OF_MEMORY = "out of memory"
    TIME_LIMIT = "time limit"
    # Unfinished, in a job that goes on.
    PAUSED = "paused"
    KILLED = "killed"  # from outside, with no word to the agent
    BAD_CHECKPOINT = "bad checkpoint"
    DISK_FULL = "disk full"
    RECALLED = "recalled"
    WORKER_LOST = "worker lost"  # of a Dask cluster
    # Unfinished, because its job is ending.
    PREEMPTED = "preempted"
    WALLTIME = "walltime"
    NODE_FAILURE = "node failure"
    CANCELLED = "cancelled"
    LOST = "lost"
    # Of trials only.
    EXCLUDED = "excluded"


JOB_ENDINGS = frozenset({Cause.PREEMPTED, Cause.WALLTIME, Cause.NODE_FAILURE, Cause.CANCELLED, Cause.LOST})


def name_offer(trial: int, attempt: int) -> str:
    """Never used twice. Agents claim in the order of names: continuations, then the learner's best."""
    return f"{'continue' if attempt > 1 else 'new'}-{trial:07d}-{attempt}-{token()}"


def numbers_in(offer_name: str) -> tuple[int, int]:
    """The trial and the attempt."""
    _, trial, attempt, _ = offer_name.split("-")
    return int(trial), int(attempt)


@dataclass(frozen=True)
class Checkpoint:
    files: list[str]
    restart: str
    signal: str | None = None
    stop_file: str | None = None
    finished: str | None = None
    save_seconds: float = 60

    @property
    def on_request(self) -> bool:
        return bool(self.signal or self.stop_file)


@dataclass(frozen=True)
class Deck:
    path: str
    text: str
    executable: bool = False


@dataclass(frozen=True)
class Stage:
    name: str
    # Changes with the point and with the text of this stage or an earlier one, so that work is
    # carried into a later attempt only if it would come out the same.
    key: str
    command: str
    decks: list[Deck] = field(default_factory=list)
    checkpoint: Checkpoint | None = None


@dataclass(frozen=True)
class Offer:
    """All that an agent needs to run one attempt."""

    name: str
    trial: int
    attempt: int
    parameters: dict[str, Any]
    stages: list[Stage]
    result_file: str = "result.json"
    patterns: dict[str, dict[str, str]] = field(default_factory=dict)  # output name: {file, pattern}
    threads: int = 1
    seconds_allowed: float | None = None
    seconds_expected: float | None = None
    needs_whole_job: bool = False
    oldest_usable_attempt: int = 1
    expires_at: float | None = None  # so that a budget by date holds while the scheduler is down
    version: int = VERSION

    @classmethod
    def parse(cls, content: Any) -> Self | None:
        """None for an offer that is gone, or that a newer release wrote while this agent ran."""
        if content is None or content["version"] != VERSION:
            return None
        stages = [
            Stage(
                **stage
                | {
                    "decks": [Deck(**deck) for deck in stage["decks"]],
                    "checkpoint": stage["checkpoint"] and Checkpoint(**stage["checkpoint"]),
                }
            )
            for stage in content["stages"]
        ]
        return cls(**content | {"stages": stages})


@dataclass(frozen=True)
class Claim:
    """Held wholly in the name that an agent gives to an offer, so that claiming is one rename."""

    offer: str
    job: str
    host: str
    started_at: float
    had_whole_job: bool

    @property
    def file_name(self) -> str:
        host = quote(self.host, safe="")
        return f"{self.offer}@{self.job}@{host}@{self.started_at:.6f}@{self.had_whole_job:d}"

    @classmethod
    def parse(cls, file_name: str) -> Self:
        offer, job, host, started_at, had_whole_job = file_name.split("@")
        return cls(offer, job, unquote(host), float(started_at), had_whole_job == "1")


@dataclass(frozen=True)
class Report:
    """How an attempt ended. COMPLETED says that every stage ran; the scheduler judges the outputs."""

    offer: str
    trial: int
    attempt: int
    cause: Cause
    ended_at: float
    exit_code: int | None = None
    message: str = ""
    outputs: dict[str, Any] | None = None
    progressed: bool = False
    version: int = VERSION

    @classmethod
    def parse(cls, content: Any) -> Self | None:
        return cls(**content | {"cause": Cause(content["cause"])}) if content else None
