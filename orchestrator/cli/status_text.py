"""A campaign's summary, for people."""

from collections.abc import Iterator, Mapping
from typing import Any

import typer

from orchestrator.report.text import printable

BAR_WIDTH = 24
BEST_MEMBERS = 3
# With fewer results than this, having seen one outcome only is no news.
ONE_SIDED_AFTER = 10


def describe(summary: Mapping[str, Any], colour: bool) -> str:
    lines = []
    for label, text, tint in _rows(summary):
        first, *rest = printable(text).splitlines()
        body = "\n".join([first, *(" " * 12 + line for line in rest)])
        lines.append(f"{label:12}{typer.style(body, fg=tint) if colour and tint else body}")
    return "\n".join(lines)


def _rows(summary: Mapping[str, Any]) -> Iterator[tuple[str, str, str | None]]:
    trials, jobs, budget = summary["trials"], summary["jobs"], summary["budget"]
    yield "scheduler", *_scheduler(summary)
    if summary["halted"]:
        yield "halted", summary["halted"], "red"
    if summary["refused_edit"]:
        yield "edit", f"not taken up: {summary['refused_edit']}", "yellow"
    filled = min(BAR_WIDTH, BAR_WIDTH * budget["used"] // max(1, budget["trials"]))
    yield "budget", f"[{'#' * filled:.<{BAR_WIDTH}}] {budget['used']} of {budget['trials']} trials", None
    extras = {
        "imported": summary["imported"],
        "on offer": summary["offered"],
        "not yet collected": summary["uncollected"],
    }
    yield "trials", _counted(trials) + _aside(_counted({k: n for k, n in extras.items() if n})), None
    yield "outcomes", _outcomes(summary), None
    yield "jobs", _counted(jobs) + _aside(", ".join(summary["queue_reasons"]), "waiting for: "), None
    if summary["job_trouble"] and not summary["halted"]:
        yield "job trouble", summary["job_trouble"], "yellow"
    if summary["attempts_ended_by"]:
        yield "setbacks", _counted(summary["attempts_ended_by"]), None
    if best := sorted(summary["weights"].items(), key=lambda item: -item[1])[:BEST_MEMBERS]:
        yield "best models", ", ".join(f"{name} {weight:.0%}" for name, weight in best), None
    if failures := summary["recent_failures"]:
        lines = [
            f"trial {f['id']}, {f['cause']}" + (f": {f['message']}" if f["message"] else "") for f in failures
        ]
        yield "failures", "\n".join(lines), "yellow"


def _scheduler(summary: Mapping[str, Any]) -> tuple[str, str | None]:
    if not summary["started"]:
        return "not started; `orchestrator run` starts the campaign", None
    if owner := summary["scheduler"]:
        stopping = "; stopped, so nothing new starts" if summary["stopped"] else ""
        return f"running on {owner['host']} (process {owner['pid']}){stopping}", "green"
    if summary["finished"]:
        why = "every point has been run" if summary["exhausted"] else "the budget is spent"
        return f"finished: {why}", "green"
    if summary["stopped"]:
        return "stopped; `orchestrator resume` continues the campaign", "yellow"
    last_seen = _ago(summary["seconds_since_heartbeat"])
    return f"not running (last seen {last_seen}); `orchestrator resume` continues the campaign", "red"


def _outcomes(summary: Mapping[str, Any]) -> str:
    completed, successes = summary["trials"]["completed"], summary["successes"]
    text = _counted({"success": successes, "miss": completed - successes})
    if completed >= min(ONE_SIDED_AFTER, max(1, summary["budget"]["trials"])) and successes in (0, completed):
        finding = "every trial is a success" if successes else "no success found"
        return f"{text}: {finding}" + (
            "; check the rule and the bounds" if summary["finished"] else " yet, still exploring"
        )
    return text


def _ago(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit} ago"
    return f"{seconds:.0f} s ago"


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _aside(text: str, lead: str = "") -> str:
    return f" ({lead}{text})" if text else ""
