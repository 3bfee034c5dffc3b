"""Bringing the ledger into line with the queue, and then with the files that agents have published."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from orchestrator.backends.interface import Listing, Phase
from orchestrator.exchange.messages import JOB_ENDINGS, Cause, Claim, Report
from orchestrator.scheduler import health, verdicts
from orchestrator.scheduler.ledger import Ledger
from orchestrator.scheduler.terms import Terms
from orchestrator.store.records import Attempt, Job, JobState, Trial, TrialState


@dataclass(frozen=True)
class Aftermath:
    """What a job that has left the queue left behind."""

    said_farewell: bool = False
    logged_cause: Cause | None = None
    last_words: str = ""


@dataclass(frozen=True)
class Sightings:
    """The campaign folder as this host sees it, which may be a minute out of date."""

    offers: Set[str] = frozenset()
    withdrawn: Set[str] = frozenset()
    claims: Sequence[Claim] = ()
    reports: Mapping[str, Report] = field(default_factory=dict)
    aftermaths: Mapping[str, Aftermath] = field(default_factory=dict)  # by job
    progressed: Set[str] = frozenset()  # attempts of jobs that are gone, which saved something


def apply_queue(ledger: Ledger, queue: Mapping[str, Listing], terms: Terms, now: float) -> None:
    """Call with a query that worked. One that failed says nothing."""
    for name, listing in queue.items():
        job = ledger.all_jobs.get(name)
        if job and job.state == JobState.SUBMITTING:
            health.note_acceptance(ledger)
        if listing.phase is not Phase.OVER:
            _see_alive(ledger, job or _stray(name, now), listing, now)
        elif job and job.in_queue:
            job = replace(job, batch_id=listing.batch_id, detail=listing.detail, cause=listing.cause)
            ledger.put(replace(job, state=JobState.GONE, gone_at=now))
    for job in [job for job in ledger.jobs.values() if job.in_queue and job.name not in queue]:
        if job.state != JobState.SUBMITTING:
            ledger.put(replace(job, state=JobState.GONE, gone_at=now, detail=""))
        elif now - job.submitted_at >= min(terms.settle_seconds, terms.poll_seconds + 3):
            # Should it turn up after all, its name brings it back.
            ledger.put(replace(job, state=JobState.ENDED, gone_at=now))


def apply_files(ledger: Ledger, seen: Sightings, terms: Terms, now: float) -> None:
    working_since: dict[str, float] = {}
    for claim in seen.claims:
        if claim.offer in ledger.offers:
            _start_attempt(ledger, claim)
            working_since[claim.job] = min(working_since.get(claim.job, now), claim.started_at)
    for name, since in working_since.items():
        _see_working(ledger, ledger.all_jobs.get(name) or _stray(name, now), since)
    _close_offers(ledger, seen, terms, now)
    for report in seen.reports.values():
        if report.offer not in ledger.attempts and report.offer not in ledger.offers:
            verdicts.take_late_report(ledger, report, terms)
    endings = [
        (a, ending) for a in ledger.attempts.values() if (ending := _ending(ledger, a, seen, terms, now))
    ]
    for attempt, ending in sorted(endings, key=lambda pair: pair[1].ended_at):
        verdicts.end_attempt(ledger, attempt, ending, terms)
    busy = {attempt.job for attempt in ledger.attempts.values()}
    for job in [job for job in ledger.jobs.values() if job.state == JobState.GONE and job.name not in busy]:
        _close_job(ledger, job, seen.aftermaths.get(job.name, Aftermath()), terms, now)


def _stray(name: str, now: float) -> Job:
    """A job of ours of which the store knows nothing, as after a restore from backup."""
    return Job(name, JobState.RUNNING, key="", slots=1, submitted_at=now)


def _see_alive(ledger: Ledger, job: Job, listing: Listing, now: float) -> None:
    job = replace(job, batch_id=listing.batch_id, detail=listing.detail, gone_at=None, cause=None)
    if listing.phase is Phase.RUNNING:
        ledger.put(replace(job, state=JobState.RUNNING, started_at=job.started_at or now))
        return
    ledger.put(replace(job, state=JobState.QUEUED))
    if listing.hopeless and not job.dismissed:
        health.halt(ledger, f"Job {job.batch_id} can never start: {listing.detail}. Correct [cluster].")


def _start_attempt(ledger: Ledger, claim: Claim) -> None:
    offer = ledger.offers[claim.offer]
    ledger.close(offer)
    trial = ledger.trials.get(offer.trial) or Trial(
        offer.trial,
        TrialState.RUNNING,
        offer.parameters,
        offer.reason,
        expected_seconds=offer.expected_seconds,
    )
    ledger.put(
        replace(trial, attempts=offer.attempt, state=trial.state if trial.ended else TrialState.RUNNING)
    )
    ledger.put(
        Attempt(
            offer.name,
            offer.trial,
            offer.attempt,
            claim.job,
            claim.host,
            offer.cores,
            claim.had_whole_job,
            claim.started_at,
        )
    )
    ledger.note(
        f"trial {offer.trial} started on {claim.host}" + f" (attempt {offer.attempt})" * (offer.attempt > 1)
    )


def _see_working(ledger: Ledger, job: Job, since: float) -> None:
    if job.state != JobState.GONE:
        # Even a job that we took for ended counts as running, until a later query says otherwise.
        job = replace(job, state=JobState.RUNNING, gone_at=None)
        health.note_working_job(ledger)
    ledger.put(replace(job, has_claimed=True, started_at=min(job.started_at or since, since)))


def _close_offers(ledger: Ledger, seen: Sightings, terms: Terms, now: float) -> None:
    for offer in list(ledger.offers.values()):
        # An offer seen nowhere may be claimed, until no agent is left and every file has had time to show.
        quiet_for = now - max(ledger.last_job_left, offer.made_at)
        destroyed = offer.name not in seen.offers and not ledger.jobs and quiet_for > terms.settle_seconds
        if offer.name in seen.withdrawn or destroyed:
            ledger.close(offer)
            ledger.stand(exhausted=False)


def _ending(ledger: Ledger, attempt: Attempt, seen: Sightings, terms: Terms, now: float) -> Report | None:
    report = seen.reports.get(attempt.name)
    if report and report.cause not in JOB_ENDINGS:
        return report
    # Silence proves nothing, and neither does a warning: a trial is retried only once its job has ended.
    job = ledger.all_jobs[attempt.job]
    if job.gone_at is None or not (report or now - job.gone_at >= terms.settle_seconds):
        return None
    progressed = attempt.name in seen.progressed
    report = report or Report(
        attempt.name, attempt.trial, attempt.number, Cause.LOST, job.gone_at, progressed=progressed
    )
    if report.cause in (Cause.WALLTIME, Cause.CANCELLED):
        return report
    # Otherwise the agent knew only that it was signalled.
    aftermath = seen.aftermaths.get(job.name, Aftermath())
    cause = _cause_of(job, aftermath) or report.cause
    return replace(
        report,
        cause=cause,
        message=aftermath.last_words if cause in (Cause.LOST, Cause.OUT_OF_MEMORY) else "",
    )


def _cause_of(job: Job, aftermath: Aftermath) -> Cause | None:
    if aftermath.logged_cause == Cause.OUT_OF_MEMORY or not job.cause:
        return aftermath.logged_cause
    return Cause(job.cause)


def _close_job(ledger: Ledger, job: Job, aftermath: Aftermath, terms: Terms, now: float) -> None:
    cause = _cause_of(job, aftermath)
    removed = cause in (Cause.CANCELLED, Cause.PREEMPTED, Cause.NODE_FAILURE)
    if not (job.has_claimed or job.dismissed or aftermath.said_farewell or removed):
        if now - (job.gone_at or now) < terms.settle_seconds and not (
            job.detail == "FAILED" and aftermath.last_words
        ):
            return
        health.note_startup_death(
            ledger, aftermath.last_words or f"it left no log ({job.detail or 'vanished'})", terms, now
        )
    ledger.put(replace(job, state=JobState.ENDED, cause=cause))
    ledger.note(f"job {job.batch_id or job.name} ended" + (f": {cause}" if cause else ""))
