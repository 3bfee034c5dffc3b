"""Deleting the files of completed trials that `[files]` does not keep."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from glob import escape
from pathlib import Path

from orchestrator.campaign.campaign import Campaign
from orchestrator.exchange.folder import STDERR, STDOUT, Folder
from orchestrator.exchange.messages import Report
from orchestrator.scheduler.ledger import Ledger
from orchestrator.store.records import TrialState


class Sweeper:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        # Deleting gigabytes must not keep results waiting. Python lets the thread finish before it exits.
        self._worker = ThreadPoolExecutor(1)

    def sweep(self, campaign: Campaign, ledger: Ledger, reports: Iterable[Report]) -> None:
        """Call once the reports are committed. A failed trial keeps everything, for `logs` and `retry`."""
        choice, simulator = campaign.settings.files, campaign.simulator
        if choice.keep is None:
            return
        evidence = [
            STDOUT,
            STDERR,
            simulator.result_file,
            *(output.file for output in simulator.outputs.values()),
        ]
        evidence += [deck.path for deck in campaign.decks.values()]
        for report in reports:
            trial = ledger.trials.get(report.trial)
            if not trial or trial.state != TrialState.COMPLETED or report.offer in ledger.attempts:
                continue
            if trial.verdict not in choice.keep_all_of:
                for attempt in range(1, report.attempt + 1):
                    work = self.folder.work(trial.number, attempt)
                    self._worker.submit(delete_all_but, work, [*choice.keep, *map(escape, evidence)])


def delete_all_but(work: Path, globs: list[str]) -> None:
    """A folder that matches is kept whole. Links are removed and never followed."""
    kept = {match for pattern in globs for match in work.glob(pattern)}
    for parent, folders, names in os.walk(work, topdown=False):
        for path in (Path(parent, name) for name in folders + names):
            if path not in kept and kept.isdisjoint(path.parents):
                with suppress(OSError):  # a folder that holds something kept
                    path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
