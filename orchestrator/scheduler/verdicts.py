"""What the end of an attempt means for its trial: an outcome, another attempt, or failure."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

from orchestrator.campaign.rule import Unjudgeable
from orchestrator.exchange.messages import Cause, Report
from orchestrator.scheduler import health
from orchestrator.scheduler.ledger import Ledger
from orchestrator.scheduler.terms import Judge, Terms
from orchestrator.store.records import Attempt, Trial, TrialState

# These count against a trial only while it gets no further.
_FORGIVEN_BY_PROGRESS = (
    Cause.WALLTIME,
    Cause.PAUSED,
    Cause.KILLED,
    Cause.LOST,
    Cause.WORKER_LOST,
    Cause.DISK_FULL,
)
_ADVICE = {
    Cause.WALLTIME: "It had a whole job, and neither finished nor saved. Raise cluster.walltime or add a checkpoint.",
    Cause.TIME_LIMIT: "It ran for longer than cluster.time_limit.",
    Cause.OUT_OF_MEMORY: "Raise cluster.memory.",
}


def tolerance(cause: Cause, terms: Terms) -> int | None:
    """How often a trial may end this way and still be tried again. None: it is never the trial's fault."""
    return {
        Cause.CRASHED: terms.retries,
        Cause.UNREADABLE: terms.retries,
        # In a shared job, the memory may have been a neighbour's.
        Cause.OUT_OF_MEMORY: terms.retries + 2 * (terms.trials_per_job > 1),
        Cause.TIME_LIMIT: 0,
        Cause.WALLTIME: int(terms.can_checkpoint),
        Cause.PAUSED: 2,
        Cause.KILLED: terms.retries + 2,
        Cause.BAD_CHECKPOINT: 2,
        # Seldom the trial's fault, but one that takes its node down, or fills the disk, must end some time.
        Cause.LOST: 10,
        Cause.WORKER_LOST: 10,
        Cause.DISK_FULL: 20,
    }.get(cause)


def judged(trial: Trial, outputs: dict[str, Any], judge: Judge, problems: str = "") -> Trial:
    """The trial with these outputs: completed, or failed if the rule cannot be decided from them."""
    judged_as = partial(replace, trial, outputs=outputs)
    try:
        success = judge(trial.parameters, outputs)
    except Unjudgeable as error:
        message = f"{problems}; {error}" if problems and outputs else problems or str(error)
        return judged_as(state=TrialState.FAILED, success=None, cause=Cause.UNREADABLE, message=message)
    return judged_as(state=TrialState.COMPLETED, success=success, cause=Cause.COMPLETED, message=problems)


def end_attempt(ledger: Ledger, attempt: Attempt, report: Report, terms: Terms) -> None:
    before = trial = ledger.trials[attempt.trial]
    cause, message = report.cause, report.message
    if cause == Cause.COMPLETED:
        trial = judged(trial, report.outputs or {}, terms.judge, message)
        cause, message = Cause(str(trial.cause)), trial.message
    ledger.put(
        replace(
            attempt,
            ended_at=report.ended_at,
            cause=cause,
            exit_code=report.exit_code,
            message=message,
            outputs=report.outputs,
        )
    )
    seconds = max(0.0, report.ended_at - attempt.started_at)
    ledger.stand(core_seconds=ledger.standing.core_seconds + attempt.cores * seconds)
    if before.ended:
        # A late result won, or the user excluded it; `exclude --undo` may yet want these outputs.
        if before.outputs is None and report.outputs:
            ledger.put(replace(before, outputs=report.outputs))
        return

    if cause != Cause.COMPLETED:
        trial = _after_setback(
            replace(trial, cause=cause, message=message), attempt, report.progressed, terms
        )
    if trial.ended or report.progressed:
        trial = replace(trial, seconds=trial.seconds + seconds)
    ledger.put(replace(trial, ended_at=report.ended_at) if trial.ended else trial)
    if trial.ended:
        health.note_trial(ledger, trial.state == TrialState.FAILED, attempt.started_at, seconds)
    _announce(ledger, trial)


def take_late_report(ledger: Ledger, report: Report, terms: Terms) -> None:
    """A result from an attempt that we had given up for lost still wins."""
    trial = ledger.trials.get(report.trial)
    if not trial or report.cause != Cause.COMPLETED or report.attempt < trial.oldest_usable_attempt:
        return
    if trial.state != TrialState.COMPLETED and not trial.excluded:
        trial = judged(trial, report.outputs or {}, terms.judge, report.message)
        if trial.state == TrialState.COMPLETED:
            ledger.put(replace(trial, ended_at=report.ended_at))
            _announce(ledger, trial)


def reopened(ledger: Ledger, trial: Trial, from_start: bool) -> Trial:
    """The trial with a clean slate, for another attempt."""
    running = any(attempt.trial == trial.number for attempt in ledger.attempts.values())
    return replace(
        trial,
        state=TrialState.RUNNING if running else TrialState.WAITING,
        outputs=None,
        success=None,
        ended_at=None,
        end_order=None,
        cause=None,
        message="",
        setbacks={},
        needs_whole_job=False,
        seconds=0,
        oldest_usable_attempt=trial.attempts + 1 if from_start else trial.oldest_usable_attempt,
    )


def _after_setback(trial: Trial, attempt: Attempt, progressed: bool, terms: Terms) -> Trial:
    cause = Cause(str(trial.cause))
    setbacks = {
        name: n for name, n in trial.setbacks.items() if not (progressed and name in _FORGIVEN_BY_PROGRESS)
    }
    out_of_time = cause == Cause.WALLTIME and not progressed
    excused = (progressed and cause in _FORGIVEN_BY_PROGRESS) or (out_of_time and not attempt.had_whole_job)
    allowed = tolerance(cause, terms)
    if allowed is not None and not excused:
        setbacks[cause] = setbacks.get(cause, 0) + 1
        if setbacks[cause] > allowed:
            message = "\n".join(filter(None, [_ADVICE.get(cause), trial.message]))
            return replace(trial, state=TrialState.FAILED, setbacks=setbacks, message=message)
    needs_whole_job = out_of_time or (trial.needs_whole_job and not progressed)
    return replace(trial, state=TrialState.WAITING, setbacks=setbacks, needs_whole_job=needs_whole_job)


def _announce(ledger: Ledger, trial: Trial) -> None:
    if trial.state == TrialState.COMPLETED:
        point = " ".join(
            f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in trial.parameters.items()
        )
        ledger.note(f"trial {trial.number} completed: {trial.verdict} at {point}")
    elif trial.state == TrialState.FAILED:
        ledger.note(f"trial {trial.number} failed ({trial.cause}): {trial.gist}", logging.WARNING)
    else:
        ledger.note(f"trial {trial.number} will be tried again ({trial.cause})")
