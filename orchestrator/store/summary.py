"""What `status` shows, from a few indexed queries."""

import time
from collections import Counter
from dataclasses import asdict
from typing import Any

from sqlalchemy import Table, func, select

from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Cause
from orchestrator.store import opening
from orchestrator.store.lease import holder
from orchestrator.store.records import Attempt, Job, JobState, Standing, Trial, TrialState
from orchestrator.store.store import Reader, Store
from orchestrator.store.tables import attempts, jobs, offers, trials

RECENT_FAILURES = 5


def before_start(folder: Folder) -> dict[str, Any]:
    from orchestrator.campaign.campaign import Campaign

    return _empty(Campaign.load(folder.root).settings.budget.model_dump())


def _empty(budget: dict[str, Any]) -> dict[str, Any]:
    return {
        "started": False,
        "scheduler": None,
        "seconds_since_heartbeat": None,
        "stopped": False,
        "finished": False,
        "halted": None,
        "refused_edit": None,
        "trials": dict.fromkeys(("completed", "failed", "running", "waiting"), 0),
        "successes": 0,
        "misses": 0,
        "imported": 0,
        "excluded": 0,
        "edited": False,
        "offered": 0,
        "budget": budget | {"used": 0, "core_hours_used": 0.0},
        "expected_end": None,
        "no_more_because": None,
        "assessment": None,
        "audit": {"right": 0, "wrong": 0, "expected_right": 0.0},
        "warnings": [],
        "jobs": {"queued": 0, "running": 0, "ended": 0},
        "queue_reasons": [],
        "job_trouble": "",
        "attempts_ended_by": {},
        "uncollected": 0,
        "weights": {},
        "recent_failures": [],
    }


def summarise(folder: Folder, store: Store) -> dict[str, Any]:
    with store.reading() as reader:
        header = reader.header()
        summary = _empty(header.snapshot["settings"]["budget"])
        _count_trials(reader, summary)
        _count_jobs(reader, summary)
        running = reader.records(Attempt, attempts.c.cause.is_(None))
        elapsed = sum(attempt.cores * max(0, header.heartbeat - attempt.started_at) for attempt in running)
        summary["budget"]["core_hours_used"] = (header.standing.core_seconds + elapsed) / 3600
        summary["offered"] = sum(_counts(reader, offers).values())
        ended_by = _counts(reader, attempts, "cause")
        summary["attempts_ended_by"] = {
            cause: n for (cause,), n in ended_by.items() if cause not in (None, Cause.COMPLETED)
        }
        failed, excluded = trials.c.state == TrialState.FAILED, trials.c.cause == Cause.EXCLUDED
        summary["excluded"] = reader.connection.scalar(
            select(func.count()).where(reader.owns(trials), failed, excluded)
        )
        failures = reader.records(Trial, failed, ~excluded, latest=trials.c.end_order, limit=RECENT_FAILURES)
    summary["recent_failures"] = [{"id": t.number, "cause": t.cause, "message": t.gist} for t in failures]
    if not opening.is_copy(folder, header) and (owner := holder(header)):
        summary["scheduler"] = {"host": owner["host"], "pid": owner["pid"]}
    elif header.heartbeat and folder.campaign_file.exists():
        summary["edited"] = folder.campaign_file.stat().st_mtime > header.heartbeat
    summary["seconds_since_heartbeat"] = round(
        max(0, time.time() - (header.heartbeat or header.created_at)), 1
    )
    return summary | _standing(folder, header.standing, summary)


def _standing(folder: Folder, standing: Standing, summary: dict[str, Any]) -> dict[str, Any]:
    in_flight = summary["trials"]["running"] + summary["trials"]["waiting"] + summary["offered"]
    return {key: value for key, value in asdict(standing).items() if key in summary} | {
        "started": True,
        "stopped": folder.is_stopped,
        "finished": bool(standing.no_more_because) and not in_flight,
        "uncollected": len(files.names(folder.reports)) if folder.reports.exists() else 0,
    }


def _count_trials(reader: Reader, summary: dict[str, Any]) -> None:
    counts = _counts(reader, trials, "state", "imported", "success", "forecast")
    for (state, imported, success, forecast), count in counts.items():
        summary["trials"][state] += count
        summary["successes"] += count * bool(success)
        summary["misses"] += count * (success is False)
        summary["imported"] += count * imported
        if state in (TrialState.COMPLETED, TrialState.FAILED) and not imported and forecast is None:
            summary["budget"]["used"] += count
        if forecast is not None and success is not None:
            summary["audit"]["right" if success == (forecast > 0.5) else "wrong"] += count
            summary["audit"]["expected_right"] += count * max(forecast, 1 - forecast)


def _count_jobs(reader: Reader, summary: dict[str, Any]) -> None:
    shown_as = {JobState.SUBMITTING: "queued", JobState.GONE: "ended"}
    for (state,), count in _counts(reader, jobs, "state").items():
        summary["jobs"][shown_as.get(state, state)] += count
    summary["queue_reasons"] = sorted(
        {job.detail for job in reader.records(Job, jobs.c.state == JobState.QUEUED)} - {""}
    )


def _counts(reader: Reader, table: Table, *names: str) -> Counter[tuple[Any, ...]]:
    columns = [table.c[name] for name in names]
    query = select(*columns, func.count()).select_from(table).where(reader.owns(table)).group_by(*columns)
    return Counter({tuple(row[:-1]): row[-1] for row in reader.connection.execute(query)})
