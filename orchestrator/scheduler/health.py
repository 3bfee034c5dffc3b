"""Telling trouble that passes from trouble that needs the user, before it burns the budget."""

import logging
from dataclasses import replace

from orchestrator.backends.interface import BackendError, Outlook
from orchestrator.scheduler.ledger import Ledger
from orchestrator.scheduler.terms import Terms
from orchestrator.store.records import Job, JobState, TrialState
from orchestrator.text import counted

UNKNOWN_REFUSALS = 8
STARTUP_DEATHS = 3
FAILURES_FROM_THE_START = 6
FAILURES_MIDWAY = 20


def halt(ledger: Ledger, why: str) -> None:
    """Nothing new starts until the user runs the campaign again, or edits it."""
    if not ledger.standing.halted:
        ledger.stand(halted=why)
        ledger.note(f"nothing new will start: {why.splitlines()[0].rstrip(':')}", logging.ERROR)


def start_afresh(ledger: Ledger) -> None:
    ledger.stand(halted=None, refusals=0, startup_deaths=0, submit_after=0, job_trouble="", failure_streak=0)


def note_refusal(ledger: Ledger, job: Job, error: BackendError, terms: Terms, now: float) -> None:
    """The job stays SUBMITTING unless the refusal is plain, since it may have been accepted all the same."""
    refusals = ledger.standing.refusals + 1
    ledger.stand(refusals=refusals, job_trouble=str(error), submit_after=now + _back_off(refusals, terms))
    others = any(other.in_queue for other in ledger.jobs.values() if other.name != job.name)
    hopeless = error.outlook is Outlook.UNKNOWN and refusals >= UNKNOWN_REFUSALS and not others
    job = replace(job, detail=str(error), submitted_at=now)
    if error.outlook is Outlook.LASTING or hopeless:
        ledger.put(replace(job, state=JobState.ENDED, gone_at=now))
        halt(ledger, f"The batch system refuses the job. Correct [cluster].\n{error}")
    else:
        ledger.put(job)
        ledger.note(f"could not submit a job, and will try again: {error}", logging.WARNING)


def note_acceptance(ledger: Ledger) -> None:
    if ledger.standing.refusals:
        ledger.stand(refusals=0, submit_after=0, job_trouble="")


def note_working_job(ledger: Ledger) -> None:
    if ledger.standing.startup_deaths:
        ledger.stand(startup_deaths=0, job_trouble="")


def note_startup_death(ledger: Ledger, last_words: str, terms: Terms, now: float) -> None:
    deaths = ledger.standing.startup_deaths + 1
    ledger.stand(startup_deaths=deaths, job_trouble=last_words, submit_after=now + _back_off(deaths, terms))
    ledger.note(f"a job died at start-up: {last_words.splitlines()[-1]}", logging.WARNING)
    # While other jobs work, it is more likely one bad node.
    if deaths >= STARTUP_DEATHS and not ledger.attempts:
        halt(ledger, f"{deaths} jobs in a row died at start-up. The last one said:\n{last_words}")


def note_trial(ledger: Ledger, failed: bool, started_at: float, seconds: float) -> None:
    standing = ledger.standing
    if not failed:
        ledger.stand(failure_streak=0)
    elif standing.failure_streak:
        ledger.stand(
            failure_streak=standing.failure_streak + 1, longest_failure=max(standing.longest_failure, seconds)
        )
    else:
        ledger.stand(failure_streak=1, streak_started_at=started_at, longest_failure=seconds)


def trials_keep_failing(ledger: Ledger, terms: Terms) -> bool:
    limit = (
        FAILURES_MIDWAY
        if ledger.completed
        else min(FAILURES_FROM_THE_START, terms.budget.trials or FAILURES_FROM_THE_START)
    )
    return ledger.standing.failure_streak >= limit


def review_failures(ledger: Ledger, terms: Terms, now: float) -> None:
    """Crashes return long before results do, so the trials still running decide whether all is broken."""
    if not trials_keep_failing(ledger, terms):
        return
    standing = ledger.standing
    peers = [a for a in ledger.attempts.values() if a.started_at >= standing.streak_started_at - 60]
    if any(now - attempt.started_at > 2 * standing.longest_failure + 10 for attempt in peers):
        ledger.stand(failure_streak=0)
    elif not peers and (ledger.used != terms.budget.trials or not ledger.completed):
        last = next((trial for trial in ledger.latest_results() if trial.state == TrialState.FAILED), None)
        if last:
            halt(
                ledger,
                f"The last {counted(standing.failure_streak, 'trial')} failed. Trial {last.number} ({last.cause}):\n"
                f"{last.message}\n\nSee `orchestrator logs {last.number}`. Correct campaign.toml and run "
                "again; after a fix elsewhere, `orchestrator retry --failed` first.",
            )


def review_learner(ledger: Ledger, failure: Exception) -> None:
    """A learner that has failed gets another try at each result, for as long as any may come."""
    if not (ledger.unfinished or ledger.offers):
        halt(
            ledger,
            f"The learner failed. All results are stored; `orchestrator resume` tries again.\n{failure}",
        )


def _back_off(failures: int, terms: Terms) -> float:
    return float(terms.poll_seconds * min(20, 2 ** min(failures - 1, 5)))
