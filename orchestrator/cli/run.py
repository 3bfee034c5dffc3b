"""`run`, `resume` and `stop`."""

import shlex
import subprocess
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.common import HERE, Directory
from orchestrator.errors import UserError
from orchestrator.exchange.folder import CANCEL, Folder
from orchestrator.signals import when_told_to_end

if TYPE_CHECKING:
    from orchestrator.scheduler.loop import Scheduler
    from orchestrator.store.store import Store

Detach = Annotated[bool, typer.Option("--detach", help="Go on in the background, also after you log out.")]
Once = Annotated[bool, typer.Option("--once", help="Make one pass and exit, as from cron.")]
KeepResults = Annotated[
    bool, typer.Option("--keep-results", help="The simulator was edited, but the trials so far still hold.")
]


def run(
    directory: Directory = HERE, detach: Detach = False, once: Once = False, keep_results: KeepResults = False
) -> None:
    """Start the campaign, or continue it."""
    _schedule(Folder.at(directory), False, detach, once, keep_results)


def resume(
    directory: Directory = HERE, detach: Detach = False, once: Once = False, keep_results: KeepResults = False
) -> None:
    """Continue a campaign that has started, and lift a stop."""
    _schedule(Folder.at(directory), True, detach, once, keep_results)


def stop(
    directory: Directory = HERE,
    cancel: Annotated[
        bool, typer.Option("--cancel", help="Also end what runs, after asking it to save.")
    ] = False,
) -> None:
    """Start nothing new. Running trials finish, unless you cancel them."""
    from orchestrator.store import opening

    folder = Folder.at(directory)
    opening.require_started(folder)
    folder.stop(cancel)
    if not cancel:
        print("Nothing new will start. Running trials finish; `orchestrator resume` lifts the stop.")
        return
    print("Ending the running trials. Those that can save are asked to.", flush=True)
    _see_jobs_out(folder, opening.open_store(folder))


def _schedule(folder: Folder, resuming: bool, detach: bool, once: bool, keep_results: bool) -> None:
    from orchestrator.campaign.campaign import Campaign
    from orchestrator.cli import progress
    from orchestrator.scheduler import launch
    from orchestrator.store import opening
    from orchestrator.store.lease import Held

    if detach and once:
        raise UserError("--detach and --once do not go together. Choose one.")
    if resuming:
        opening.require_started(folder)
    campaign = Campaign.load(folder.root)
    store = launch.open_or_create(campaign)
    try:
        with (
            launch.scheduler_for(folder, store) as scheduler,
            progress.showing(folder, store, not (once or detach)) as redraw,
        ):
            scheduler.accept(campaign, keep_results)
            if resuming:
                folder.lift_stop()
            if resuming or not once:
                scheduler.start_afresh()
            if once:
                scheduler.step(thorough=True)
            elif not detach:
                with when_told_to_end(scheduler.interrupt):
                    scheduler.run(redraw)
    except Held as held:
        if resuming and folder.lift_stop():
            raise UserError(f"The stop is lifted. {held}") from None
        raise
    if detach:
        _detach(folder, store)
    else:
        _conclude(folder, store, scheduler, once)


def _conclude(folder: Folder, store: "Store", scheduler: "Scheduler", once: bool) -> None:
    from orchestrator.cli.ending import show_ending

    if scheduler.interrupted:
        place = shlex.quote(str(folder.root))
        with suppress(OSError):  # the terminal may be gone
            print(
                f"\nThe scheduler has left, and the simulations keep running.\n"
                f"  To go on:        orchestrator resume {place}\n"
                f"  To cancel them:  orchestrator stop --cancel {place}"
            )
        raise typer.Exit(130)
    if halted := scheduler.books.ledger.standing.halted:
        raise UserError(halted)
    if not once:
        show_ending(folder, store)
        if folder.is_stopped:
            print("\nThe campaign is stopped. `orchestrator resume` continues it.")


def _detach(folder: Folder, store: "Store") -> None:
    epoch = store.header().epoch
    with folder.scheduler_log.open("a") as log:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "orchestrator", "run", str(folder.root)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
        )
    while child.poll() is None and store.header().epoch == epoch:
        time.sleep(0.1)
    if child.poll():
        raise UserError(f"The scheduler did not start. See {folder.scheduler_log}.")
    print(
        f"The scheduler runs as process {child.pid}, and logs to {folder.scheduler_log}. See `orchestrator status`."
    )


def _see_jobs_out(folder: Folder, store: "Store") -> None:
    """Wait for the scheduler to wind the campaign down, or be that scheduler."""
    from orchestrator.cli import progress
    from orchestrator.scheduler import launch
    from orchestrator.store.lease import Held

    while (folder.orders / CANCEL).exists():
        with (
            suppress(Held),
            launch.scheduler_for(folder, store) as scheduler,
            progress.showing(folder, store, False),
        ):
            scheduler.run()
            print("Nothing runs. `orchestrator resume` continues the campaign.")
            return
        time.sleep(0.5)
