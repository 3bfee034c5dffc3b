"""Commands that change a campaign leave a request, which whoever holds the lease carries out once."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.campaign.campaign import Campaign
from orchestrator.errors import UserError
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder, recall
from orchestrator.exchange.messages import Cause
from orchestrator.scheduler import health, imports, verdicts
from orchestrator.scheduler.books import Books
from orchestrator.scheduler.ledger import Ledger
from orchestrator.store.lease import Held, Lease
from orchestrator.store.records import Answer, Trial, TrialState
from orchestrator.store.store import Store
from orchestrator.store.tables import answers
from orchestrator.text import counted


@dataclass(frozen=True)
class Desk:
    """What a request may change. Each action checks all that it was given before it changes anything."""

    folder: Folder
    ledger: Ledger
    campaign: Campaign
    now: float

    def trials(self, numbers: list[int]) -> list[Trial]:
        for number in numbers:
            if number not in self.ledger.trials:
                raise UserError(f"There is no trial {number}. `orchestrator trials` lists them.")
        return [self.ledger.trials[number] for number in dict.fromkeys(numbers)]

    def recall(self, trials: list[Trial]) -> None:
        numbers = {trial.number for trial in trials}
        for attempt in self.ledger.attempts.values():
            if attempt.trial in numbers:
                self.folder.give(recall(attempt.name))


def retry(desk: Desk, numbers: list[int], failed: bool, from_start: bool) -> str:
    ledger = desk.ledger
    if failed:
        numbers = numbers + [trial.number for trial in ledger.failures if not trial.imported]
    trials = desk.trials(numbers)
    for trial in trials:
        if trial.imported:
            raise UserError(
                f"Trial {trial.number} was imported, so it cannot be run again. It can be excluded."
            )
    desk.recall(trials)
    for trial in trials:
        # A finished run's last checkpoint would only give the same result again.
        ledger.put(
            verdicts.reopened(
                ledger, trial, from_start or (bool(trial.outputs) and trial.cause != Cause.UNREADABLE)
            )
        )
    for offer in list(ledger.offers.values()):
        if offer.trial in numbers:
            ledger.outdate(offer)
    health.start_afresh(ledger)
    return f"{_listed(trials)} will run again." if trials else "No trial has failed."


def exclude(desk: Desk, numbers: list[int]) -> str:
    trials = desk.trials(numbers)
    desk.recall(trials)
    for trial in trials:
        trial = replace(trial, state=TrialState.FAILED, success=None, cause=Cause.EXCLUDED, message="")
        desk.ledger.put(replace(trial, ended_at=trial.ended_at or desk.now))
    return f"{_listed(trials)} excluded. Outputs and files are kept, and `exclude --undo` takes this back."


def include(desk: Desk, numbers: list[int]) -> str:
    trials = desk.trials(numbers)
    for trial in trials:
        if not trial.excluded:
            raise UserError(f"Trial {trial.number} is not excluded.")
    for trial in trials:
        if trial.outputs or trial.imported:
            desk.ledger.put(verdicts.judged(trial, trial.outputs or {}, desk.campaign.judge))
        else:
            desk.ledger.put(verdicts.reopened(desk.ledger, trial, from_start=False))
    return f"{_listed(trials)} no longer excluded."


def import_runs(desk: Desk, runs: list[dict[str, Any]]) -> str:
    added = imports.add(
        desk.ledger, desk.campaign, runs, desk.ledger.free_numbers(desk.folder.has_trial), desk.now
    )
    repeats = f" Skipped {len(runs) - added} that the campaign has already." * (added < len(runs))
    return f"Imported {added} run{'s' * (added != 1)}.{repeats}"


def audit(desk: Desk, points: list[dict[str, Any]], reasons: list[str], forecasts: list[float]) -> str:
    for offer in desk.ledger.new_offers:
        if offer.parameters in points:
            desk.ledger.outdate(offer)
    numbers = desk.ledger.free_numbers(desk.folder.has_trial)
    for point, reason, forecast, number in zip(points, reasons, forecasts, numbers, strict=False):
        desk.ledger.put(Trial(number, TrialState.WAITING, point, reason, forecast=forecast))
    return f"{counted(len(points), 'audit trial')} will run."


ACTIONS: dict[str, Callable[..., str]] = {
    "retry": retry,
    "exclude": exclude,
    "include": include,
    "import": import_runs,
    "audit": audit,
}


def serve(folder: Folder, books: Books, campaign: Campaign, now: float) -> None:
    for name in files.names(folder.requests):
        if (request := files.read(folder.requests / name)) is None:
            continue
        if not _answer(books.lease.store, name):
            try:
                text = ACTIONS[request["action"]](
                    Desk(folder, books.ledger, campaign, now), **request["arguments"]
                )
            except UserError as error:
                books.ledger.put(Answer(name, accepted=False, text=str(error)))
            else:
                books.ledger.put(Answer(name, accepted=True, text=text))
                books.ledger.note(text)
            books.commit()
        (folder.requests / name).unlink(missing_ok=True)


def send(folder: Folder, store: Store, action: str, **arguments: Any) -> str:
    """Wait until the scheduler has carried the request out, or do so ourselves when none is up."""
    name = f"{time.time_ns()}-{files.token()}"
    files.publish(folder.requests / name, {"action": action, "arguments": arguments})
    while not (answer := _answer(store, name)):
        with suppress(Held), Lease(folder, store, "command") as lease:
            books = Books(lease)
            serve(folder, books, Campaign.from_snapshot(folder.root, books.snapshot), time.time())
            continue
        time.sleep(0.2)
    if not answer.accepted:
        raise UserError(answer.text)
    return answer.text


def _answer(store: Store, request: str) -> Answer | None:
    with store.reading() as reader:
        return next(iter(reader.records(Answer, answers.c.request == request)), None)


def _listed(trials: list[Trial]) -> str:
    return f"Trial {trials[0].number}" if len(trials) == 1 else f"{len(trials)} trials"
