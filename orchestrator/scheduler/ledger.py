"""The campaign's state in memory, and the changes to it that are not yet committed."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from operator import attrgetter
from typing import Any

from orchestrator.store.records import (
    Answer,
    Attempt,
    Changes,
    Job,
    JobState,
    OpenOffer,
    Record,
    Standing,
    Trial,
    TrialState,
)

_LEARNED_FROM = attrgetter("state", "cause", "success", "outputs")


class Ledger:
    """Indexed so that a pass costs in proportion to what is in flight, not to what is past."""

    def __init__(self, standing: Standing, records: Iterable[Record] = ()) -> None:
        self.standing = standing
        self.trials: dict[int, Trial] = {}
        self.unfinished: dict[int, Trial] = {}
        self.offers: dict[str, OpenOffer] = {}
        self.attempts: dict[str, Attempt] = {}  # that are running
        self.all_jobs: dict[str, Job] = {}
        self.jobs: dict[str, Job] = {}  # that have not ended
        self.used = 0  # of the budget, by ended trials
        self.completed = 0  # not counting imports
        self.last_job_left = 0.0
        self._ended: dict[int, Trial] = {}  # in the order in which they ended
        self.excluded: dict[int, Trial] = {}
        self._lessons: list[Trial] | None = None
        self._last_end_order = 0
        self._first_free_number = 1
        self.changes = Changes()
        self.notes: list[tuple[int, str]] = []  # logging level, text
        for record in records:
            self._index(record)
        self._ended = dict(sorted(self._ended.items(), key=lambda item: item[1].end_order or 0))

    @property
    def results(self) -> list[Trial]:
        return list(self._ended.values())

    @property
    def lessons(self) -> list[Trial]:
        """The results that are not excluded. The list only grows; when a past result changes, it is a new one."""
        if self._lessons is None:
            self._lessons = [trial for trial in self._ended.values() if not trial.excluded]
        return self._lessons

    @property
    def failures(self) -> list[Trial]:
        return [t for t in self._ended.values() if t.state == TrialState.FAILED and not t.excluded]

    def latest_results(self) -> Iterator[Trial]:
        return reversed(self._ended.values())

    @property
    def new_offers(self) -> list[OpenOffer]:
        """Offers of new points, as against continuations, in the order in which agents claim them."""
        return [offer for _, offer in sorted(self.offers.items()) if offer.trial not in self.trials]

    def put(self, record: Record) -> None:
        if isinstance(record, Trial):
            record = self._track_result(record)
        elif isinstance(record, Job) and record == self.all_jobs.get(record.name):
            return
        self.changes.written[type(record), self._index(record)] = record

    def close(self, offer: OpenOffer) -> None:
        del self.offers[offer.name]
        self.changes.written.pop((OpenOffer, offer.name), None)
        self.changes.closed_offers.add(offer.name)

    def outdate(self, offer: OpenOffer) -> None:
        """Have an offer withdrawn, unless an agent claims it first."""
        self.put(replace(offer, key=""))

    def stand(self, **values: Any) -> None:
        if any(getattr(self.standing, name) != value for name, value in values.items()):
            self.standing = self.changes.standing = replace(self.standing, **values)

    def note(self, text: str, level: int = logging.INFO) -> None:
        """Something to log once it is committed."""
        self.notes.append((level, text))

    def free_numbers(self, on_disk: Callable[[int], bool]) -> Iterator[int]:
        """A withdrawn offer's number is used again, so that trials count 1, 2, 3."""
        while self._first_free_number in self.trials:
            self._first_free_number += 1
        offered = {offer.trial for offer in self.offers.values()}
        return (
            n
            for n in count(self._first_free_number)
            if n not in self.trials and n not in offered and not on_disk(n)
        )

    def _track_result(self, trial: Trial) -> Trial:
        before = self._ended.get(trial.number)
        rewritten = before and _LEARNED_FROM(before) != _LEARNED_FROM(trial)
        is_news = trial.ended and not before
        if rewritten or is_news:
            self.stand(revision=self.standing.revision + 1)
        if trial.ended:
            trial = replace(trial, end_order=before.end_order if before else self._last_end_order + 1)
        if rewritten:
            self._lessons = None
        elif is_news and not trial.excluded and self._lessons is not None:
            self._lessons.append(trial)
        return trial

    def _index(self, record: Record) -> Any:
        match record:
            case Trial(number=number):
                self._count(self.trials.get(number), -1)
                self._count(record, +1)
                self.trials[number] = record
                _keep_if(not record.ended, self.unfinished, number, record)
                _keep_if(record.ended, self._ended, number, record)
                _keep_if(record.excluded, self.excluded, number, record)
                self._last_end_order = max(self._last_end_order, record.end_order or 0)
                return number
            case OpenOffer():
                self.offers[record.name] = record
            case Attempt():
                _keep_if(record.cause is None, self.attempts, record.name, record)
            case Job():
                self.all_jobs[record.name] = record
                _keep_if(record.state != JobState.ENDED, self.jobs, record.name, record)
                self.last_job_left = max(self.last_job_left, record.gone_at or 0)
            case Answer():
                return record.request
        return record.name

    def _count(self, trial: Trial | None, sign: int) -> None:
        if trial and trial.ended and not trial.is_free:
            self.used += sign
            self.completed += sign * (trial.state == TrialState.COMPLETED)


def _keep_if(condition: bool, index: dict[Any, Any], key: Any, record: Record) -> None:
    if condition:
        index[key] = record
    else:
        index.pop(key, None)
