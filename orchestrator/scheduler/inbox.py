"""Reading what agents have published, and filing it once it is recorded."""

from contextlib import suppress
from pathlib import Path

from orchestrator.agent.carry import progressed
from orchestrator.backends.interface import Backend
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Claim, Report, numbers_in
from orchestrator.scheduler.ledger import Ledger
from orchestrator.scheduler.reconcile import Aftermath, Sightings
from orchestrator.store.records import JobState


def observe(folder: Folder, ledger: Ledger, backend: Backend) -> Sightings:
    # In the order in which an offer moves, so that one on the move is seen at least once.
    offers = set(files.names(folder.offers))
    # A crash may have come between an offer's commit and its publication. The rename works only once.
    unpublished = set(files.names(folder.staged)) & ledger.offers.keys()
    offers |= {name for name in unpublished if files.take(folder.staged / name, folder.offers / name)}
    withdrawn = set(files.names(folder.withdrawn))
    claims = [Claim.parse(name) for name in files.names(folder.claims)]
    reports = [Report.parse(files.read(folder.reports / name)) for name in files.names(folder.reports)]

    gone = {name for name, job in ledger.jobs.items() if job.state == JobState.GONE}
    orphans = [claim.offer for claim in claims if claim.job in gone]
    return Sightings(
        offers,
        withdrawn,
        claims,
        {report.offer: report for report in reports if report},
        {name: _aftermath(folder, name, backend) for name in gone},
        {name for name in orphans if progressed(folder, *numbers_in(name))},
    )


def file_away(folder: Folder, ledger: Ledger, seen: Sightings) -> None:
    """Call after the commit. This keeps the folders that every pass lists as small as the work in flight."""
    in_flight = ledger.offers.keys() | ledger.attempts.keys()
    claims = {claim.offer: claim for claim in seen.claims}
    for offer in sorted((claims.keys() | seen.reports.keys()) - in_flight):
        trial, attempt = numbers_in(offer)
        folder.make_records(trial)
        if offer in claims:
            _file(folder.claims / claims[offer].file_name, folder.record(trial, attempt, "offer.json"))
        if offer in seen.reports:
            _file(folder.reports / offer, folder.record(trial, attempt, "report.json"))
    for name in seen.withdrawn - in_flight:
        (folder.withdrawn / name).unlink(missing_ok=True)


def _file(source: Path, target: Path) -> None:
    with suppress(FileNotFoundError):  # a stale listing
        files.move(source, target)


def _aftermath(folder: Folder, job: str, backend: Backend) -> Aftermath:
    log = "\n".join(filter(None, (files.tail(path, 40) for path in backend.logs(job))))
    return Aftermath(
        (folder.farewells / job).exists(), backend.cause_in_log(log), "\n".join(log.splitlines()[-8:])
    )
