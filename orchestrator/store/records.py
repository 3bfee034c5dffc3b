"""The store's rows as plain values."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from orchestrator.exchange.messages import Cause


class TrialState(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"  # between attempts
    COMPLETED = "completed"
    FAILED = "failed"


class JobState(StrEnum):
    SUBMITTING = "submitting"  # we meant to submit it, and do not know whether we did
    QUEUED = "queued"
    RUNNING = "running"
    GONE = "gone"  # out of the queue, but its files may not be visible yet
    ENDED = "ended"


@dataclass(frozen=True)
class OpenOffer:
    name: str
    trial: int
    attempt: int
    parameters: dict[str, Any]
    reason: str
    key: str  # the campaign's offer_key
    cores: int
    made_at: float
    expected_seconds: float | None = None


@dataclass(frozen=True)
class Trial:
    number: int
    state: str
    parameters: dict[str, Any]
    reason: str  # why this point was chosen
    imported: bool = False
    outputs: dict[str, Any] | None = None
    success: bool | None = None
    cause: str | None = None  # why its last attempt ended
    message: str = ""
    attempts: int = 0
    oldest_usable_attempt: int = 1
    setbacks: dict[str, int] = field(default_factory=dict)  # by cause, since it last made progress
    needs_whole_job: bool = False
    seconds: float = 0  # of the attempts whose work was kept
    expected_seconds: float | None = None  # when it was chosen
    forecast: float | None = None  # of an audit trial: the chance of success that the map gave it
    ended_at: float | None = None
    end_order: int | None = None  # the order in which the learner gets results

    @property
    def ended(self) -> bool:
        return self.state in (TrialState.COMPLETED, TrialState.FAILED)

    @property
    def excluded(self) -> bool:
        """By the user. It counts as failed, but says nothing of where runs fail."""
        return self.cause == Cause.EXCLUDED

    @property
    def verdict(self) -> str:
        """`partial` is a completed run of a cheap variant, or of one test among several."""
        if self.state != TrialState.COMPLETED:
            return self.state
        return {True: "success", False: "miss", None: "partial"}[self.success]

    @property
    def is_free(self) -> bool:
        """Whether it leaves the budget untouched."""
        return self.imported or self.forecast is not None

    @property
    def gist(self) -> str:
        """The message in one line: how it ended, and the simulator's last words."""
        lines = self.message.splitlines()
        telling = [line for line in lines[1:] if re.search("error|fatal|exception", line, re.IGNORECASE)]
        return ": ".join(line.strip()[:200] for line in lines[:1] + (telling or lines[1:])[-1:])


@dataclass(frozen=True)
class Attempt:
    name: str  # its offer's
    trial: int
    number: int
    job: str
    host: str
    cores: int
    had_whole_job: bool
    started_at: float
    ended_at: float | None = None
    cause: str | None = None
    exit_code: int | None = None
    message: str = ""
    outputs: dict[str, Any] | None = None


@dataclass(frozen=True)
class Job:
    name: str
    state: str
    key: str  # the campaign's job_key
    slots: int
    submitted_at: float
    batch_id: str | None = None
    detail: str = ""  # the batch system's own words
    dismissed: bool = False
    has_claimed: bool = False
    started_at: float | None = None
    gone_at: float | None = None
    cause: str | None = None

    @property
    def in_queue(self) -> bool:
        return self.state in (JobState.SUBMITTING, JobState.QUEUED, JobState.RUNNING)


@dataclass(frozen=True)
class Answer:
    """Marks a request as carried out, so that it is carried out once."""

    request: str
    accepted: bool
    text: str


@dataclass(frozen=True)
class Standing:
    """What the scheduler carries from pass to pass, besides its trials and jobs."""

    # Results, and changes to them, so far; and how many the open offers and the weights reflect.
    revision: int = 0
    advised_revision: int = 0
    weights: dict[str, float] = field(default_factory=dict)
    assessment: dict[str, float] | None = None
    quality_reached: bool = False
    warnings: list[str] = field(default_factory=list)
    exhausted: bool = False
    # Of attempts that have ended; and the learner's estimate for a trial, with its factor for a slow one.
    core_seconds: float = 0
    typical_seconds: float = 0
    overrun: float = 1
    expected_end: float | None = None
    no_more_because: str | None = None  # why no new point will be offered
    halted: str | None = None
    refused_edit: str | None = None
    # Jobs in a row that were refused, or that died at start-up.
    refusals: int = 0
    startup_deaths: int = 0
    submit_after: float = 0
    job_trouble: str = ""
    # Trials in a row that failed.
    failure_streak: int = 0
    streak_started_at: float = 0
    longest_failure: float = 0
    cancel_seen_at: float | None = None


Record = OpenOffer | Trial | Attempt | Job | Answer


@dataclass
class Changes:
    """What one transaction writes."""

    written: dict[tuple[type, Any], Record] = field(default_factory=dict)
    closed_offers: set[str] = field(default_factory=set)
    standing: Standing | None = None
    snapshot: dict[str, Any] | None = None

    def __bool__(self) -> bool:
        return bool(self.written or self.closed_offers or self.standing or self.snapshot)
