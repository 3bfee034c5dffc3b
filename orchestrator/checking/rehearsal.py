"""One real trial through the campaign's back end, in a folder and a store of its own."""

import json
import shlex
import tempfile
import time
from pathlib import Path

from orchestrator.campaign.budget import Budget
from orchestrator.campaign.campaign import Campaign
from orchestrator.campaign.space import Point
from orchestrator.campaign.variants import VARIANT
from orchestrator.errors import UserError
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.scheduler.loop import Scheduler
from orchestrator.signals import when_told_to_end
from orchestrator.store import opening
from orchestrator.store.lease import Lease
from orchestrator.store.records import Trial, TrialState


class _Rehearsal(Scheduler):
    """Its folder is a scratch one, while `{{ campaign_dir }}` stays the real one."""

    def __init__(self, folder: Folder, lease: Lease, campaign: Campaign) -> None:
        self._rehearsed = campaign
        super().__init__(folder, lease)

    def _use(self, campaign: Campaign) -> None:
        super()._use(self._rehearsed)

    def _notice_edits(self) -> None:
        pass


def new_folder(campaign: Campaign) -> Folder:
    checks = campaign.root / "checks"
    files.make_folder(checks)
    files.make_folder(root := checks / f"{time.strftime('%Y%m%d-%H%M%S')}-{files.token()[:4]}")
    return Folder(root)


def rehearse(campaign: Campaign, point: Point, folder: Folder) -> Trial:
    """Returns the trial once it has ended and its job has left the queue."""
    campaign = _for_one_trial(campaign)
    point = {**point, VARIANT: campaign.variants.decisive[0]} if campaign.variants else point
    # On a local disk, since SQLite may not be safe beside a campaign that uses Postgres.
    with tempfile.TemporaryDirectory() as scratch:
        url = json.dumps(f"sqlite:///{Path(scratch, 'store')}", ensure_ascii=False)
        folder.campaign_file.write_text(f"[store]\nurl = {url}\n", encoding="utf-8")
        try:
            store = opening.create_store(folder, campaign.snapshot)
        finally:
            folder.campaign_file.unlink()
        # Nobody would collect this trial later, so unlike a campaign's it ends with us.
        with Lease(folder, store, "scheduler") as lease, when_told_to_end(lambda: folder.stop(cancel=True)):
            scheduler = _Rehearsal(folder, lease, campaign)
            scheduler.books.ledger.put(Trial(1, TrialState.WAITING, dict(point), "check"))
            scheduler.books.commit()
            scheduler.run()
        store.engine.dispose()
    ledger = scheduler.books.ledger
    if not ledger.trials[1].ended:
        raise UserError(ledger.standing.halted or "cancelled before it ended.")
    return ledger.trials[1]


def _for_one_trial(campaign: Campaign) -> Campaign:
    setup = campaign.cluster.setup
    # A job starts in its scheduler's folder, and `source ./env.sh` expects the real one.
    setup = [f"cd {shlex.quote(str(campaign.root))}", *setup] if setup else []
    cluster = campaign.cluster.model_copy(update={"jobs": 1, "setup": setup})
    settings = campaign.settings.model_copy(update={"cluster": cluster, "budget": Budget(trials=1)})
    return Campaign(campaign.root, settings, campaign.decks)
