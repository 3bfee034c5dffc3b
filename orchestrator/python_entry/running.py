"""The arguments become an ordinary campaign folder, so every command works on it, and it resumes."""

import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from orchestrator.agent import function as calling
from orchestrator.backends import backend_for
from orchestrator.backends.dask import ClientBackend
from orchestrator.campaign.campaign import Campaign
from orchestrator.campaign.space import Space
from orchestrator.campaign.toml import read_tables
from orchestrator.cli import progress
from orchestrator.errors import UserError
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Deck
from orchestrator.python_entry import shipping
from orchestrator.report.notebook import CampaignView, open_campaign
from orchestrator.scheduler import launch
from orchestrator.scheduler.loop import Scheduler
from orchestrator.store import opening

if TYPE_CHECKING:
    from distributed import Client

FUNCTION_FILE = f"function{calling.PICKLE_SUFFIX}"
HEADING = "# Written by orchestrator.run, which replaces it on every call.\n"


def run(
    function: Callable[..., Any],
    parameters: Mapping[str, Any],
    *,
    success: str = calling.SINGLE_OUTPUT,
    trials: int | None = None,
    budget: Mapping[str, Any] | None = None,
    variants: Mapping[str, Any] | None = None,
    folder: str | os.PathLike[str] | None = None,
    client: "Client | None" = None,
    cluster: Mapping[str, Any] | None = None,
    store: str | None = None,
    constants: Mapping[str, Any] | None = None,
    constraints: Sequence[str] = (),
    strategy: str = "auto",
    seed: int = 0,
    first: Sequence[Mapping[str, Any]] = (),
    keep_results: bool = False,
    quiet: bool = False,
) -> CampaignView:
    """Find where `success` holds for what `function` returns, and return the campaign as `open_campaign` does.

    `function` takes the parameters by name, or one dictionary, and returns a dictionary of outputs or one
    value, which `success` knows as `result`. `parameters` are as `Learner` takes them. Calling again with the
    same `folder` continues the campaign; the default is `NAME-campaign`, after the function. `client` is a
    Dask client, `budget`, `variants` and `cluster` are those tables of campaign.toml, and `store` a database
    URL. `keep_results` says that the trials so far still hold although the function was edited.
    """
    if not callable(function):
        raise UserError(f"function: must be callable, not a {type(function).__name__}.")
    place = Folder.at(Path(folder or _default_folder(function)).expanduser())
    space = Space(parameters).parameters
    tables = {
        "parameters": {name: each.model_dump(exclude_defaults=True) for name, each in space.items()},
        "constants": dict(constants or {}),
        "simulator": {"function": FUNCTION_FILE},
        "goal": {"success": success, "constraints": list(constraints)},
        "cluster": _cluster_table(cluster or {}, client),
        "variants": dict(variants or {}),
        "budget": dict(budget or {}) | ({} if trials is None else {"trials": trials}),
        "learner": {"strategy": strategy, "seed": seed, "first": list(map(dict, first))},
        "store": _store_table(place, store),
    }
    campaign = Campaign.from_tables(place.root, tables, [Deck(FUNCTION_FILE, shipping.pack(function))])
    _check_arguments(function, dict.fromkeys(space), campaign.constants({}))

    def prepare(scheduler: Scheduler) -> None:
        try:
            scheduler.accept(campaign, keep_results)
        except UserError as error:
            advice = str(error).replace(
                "`orchestrator resume --keep-results`", "again with keep_results=True"
            )
            raise UserError(advice) from None
        # Only now, so that a call which is refused leaves the folder as it was.
        _write(campaign, tables)
        place.lift_stop()
        scheduler.start_afresh()

    if not opening.has_started(place):
        _write(campaign, tables)
    # On a thread of its own: a notebook's has an event loop running, and an interrupt must not split a pass.
    with ThreadPoolExecutor(1) as thread:
        opened = thread.submit(launch.open_or_create, campaign).result()
        make_backend = partial(ClientBackend, client=client) if client else backend_for
        try:
            with (
                launch.scheduler_for(place, opened, make_backend) as scheduler,
                progress.showing(place, opened, live=False, printing=not quiet),
            ):
                thread.submit(prepare, scheduler).result()
                _run_to_the_end(scheduler, thread)
        finally:
            opened.engine.dispose()
    return open_campaign(place.root)


def _run_to_the_end(scheduler: Scheduler, thread: ThreadPoolExecutor) -> None:
    running = thread.submit(scheduler.run)
    try:
        running.result()
    except KeyboardInterrupt as interrupt:
        scheduler.interrupt()
        running.result()
        interrupt.add_note("Trials that have started keep running. Call again to continue the campaign.")
        raise
    if halted := scheduler.books.ledger.standing.halted:
        raise UserError(halted)


def _default_folder(function: Callable[..., Any]) -> str:
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return re.sub(r"\W", "", name) + "-campaign"


def _cluster_table(given: Mapping[str, Any], client: "Client | None") -> dict[str, Any]:
    table = {key: value for key, value in given.items() if value is not None}
    if client is None:
        return table
    if getattr(client, "status", None) != "running" or not hasattr(client, "submit") or client.asynchronous:
        raise UserError("client: must be a connected, synchronous distributed.Client.")
    if table.get("backend", "dask") != "dask":
        raise UserError("client: goes only with the dask back end. Remove it, or the `backend` in cluster.")
    assert client.scheduler
    threads = sum(client.nthreads().values())
    cores = table["cores"] if isinstance(table.get("cores"), int) and table["cores"] > 0 else 1
    side_by_side = {"jobs": max(1, threads // cores)} if threads else {}
    # With the address, `orchestrator resume` goes to the same cluster, and does not start all those jobs here.
    return {"backend": "dask", **side_by_side, **table, "address": client.scheduler.address}


def _store_table(folder: Folder, url: str | None) -> dict[str, Any]:
    given = {"url": url} if url else {}
    if not folder.campaign_file.exists():
        return given
    if not folder.campaign_file.read_bytes().startswith(HEADING.encode()):
        raise UserError(f"folder: {folder.campaign_file} is a campaign of its own. Choose another folder.")
    if not opening.has_started(folder):
        return given
    written: dict[str, Any] = read_tables(folder.campaign_file).get("store", {})
    if given and given != written:
        raise UserError(
            f"store: differs from the one in {folder.campaign_file}. Leave it out, or edit it there."
        )
    return written


def _check_arguments(
    function: Callable[..., Any], point: Mapping[str, Any], constants: Mapping[str, Any]
) -> None:
    try:
        positional, named = calling.arguments(function, point, constants)
        inspect.signature(function).bind(*positional, **named)
    except (TypeError, ValueError) as error:
        raise UserError(
            f"function: must take {', '.join(point)} by name, or one dictionary of them, but: {error}."
        ) from None


def _write(campaign: Campaign, tables: Mapping[str, Any]) -> None:
    campaign.root.mkdir(files.FOLDER_MODE, parents=True, exist_ok=True)
    text = HEADING + tomli_w.dumps({name: table for name, table in tables.items() if table})
    files.write_whole(campaign.root / FUNCTION_FILE, campaign.decks[FUNCTION_FILE].text.encode())
    # The store's URL may hold a password.
    files.write_whole(Folder(campaign.root).campaign_file, text.encode(), private=bool(tables["store"]))
