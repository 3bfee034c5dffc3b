"""What the campaign asked of the cluster."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.exchange.messages import JOB_ENDINGS, Cause
from orchestrator.store.records import Attempt, Trial

_INTERRUPTIONS = {
    *JOB_ENDINGS,
    Cause.PAUSED,
    Cause.RECALLED,
    Cause.DISK_FULL,
    Cause.BAD_CHECKPOINT,
    Cause.WORKER_LOST,
}


@dataclass(frozen=True)
class Span:
    """One attempt. Its lane is the first that was free, so there are as many lanes as ever ran at once."""

    lane: int
    start: float
    end: float
    cores: int
    cause: str
    kind: str  # success, miss, partial, failed, interrupted or running

    @property
    def core_hours(self) -> float:
        return self.cores * (self.end - self.start) / 3600


def find_spans(attempts: Sequence[Attempt], trials: Sequence[Trial], last_heard: float) -> list[Span]:
    outcomes = {trial.number: trial.verdict if trial.ended else "interrupted" for trial in trials}
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    spans = []
    for attempt in sorted(attempts, key=lambda attempt: attempt.started_at):
        while busy and busy[0][0] <= attempt.started_at:
            heapq.heappush(free, heapq.heappop(busy)[1])
        lane = heapq.heappop(free) if free else len(busy)
        end = max(attempt.started_at, attempt.ended_at or last_heard)
        heapq.heappush(busy, (end, lane))
        kind = outcomes[attempt.trial] if attempt.cause == Cause.COMPLETED else _unfinished_kind(attempt)
        spans.append(Span(lane, attempt.started_at, end, attempt.cores, attempt.cause or "running", kind))
    return spans


def _unfinished_kind(attempt: Attempt) -> str:
    if not attempt.cause:
        return "running"
    return "interrupted" if attempt.cause in _INTERRUPTIONS else "failed"


def by_cause(spans: Sequence[Span]) -> list[tuple[str, int, float]]:
    """How attempts ended, how many, and their core-hours. Dearest first."""
    hours = defaultdict(list)
    for span in spans:
        hours[span.cause].append(span.core_hours)
    return sorted(((cause, len(each), sum(each)) for cause, each in hours.items()), key=lambda row: -row[2])
