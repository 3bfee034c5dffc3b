"""A campaign's summary, for people."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import typer

from orchestrator.text import duration, percent, printable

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
    trials, jobs = summary["trials"], summary["jobs"]
    yield "scheduler", *_scheduler(summary)
    if summary["halted"]:
        yield "halted", summary["halted"], "red"
    if summary["edited"]:
        yield (
            "edit",
            "campaign.toml has changed since; `orchestrator check` says whether that can be taken up",
            "yellow",
        )
    elif summary["refused_edit"]:
        yield "edit", f"not taken up: {summary['refused_edit']}", "yellow"
    yield "budget", "\n".join(_budget(summary)), None
    extras = {
        "of the failed excluded by you": summary["excluded"],
        "imported": summary["imported"],
        "on offer": summary["offered"],
        "not yet collected": summary["uncollected"],
    }
    yield "trials", _tally(trials) + _aside(_tally({k: n for k, n in extras.items() if n})), None
    yield "outcomes", _outcomes(summary), None
    yield from _map(summary)
    yield "jobs", _tally(jobs) + _aside(", ".join(summary["queue_reasons"]), "waiting for: "), None
    if summary["job_trouble"] and not summary["halted"]:
        yield "job trouble", summary["job_trouble"], "yellow"
    if summary["attempts_ended_by"]:
        yield "setbacks", _tally(summary["attempts_ended_by"]), None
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
        return f"finished: {summary['no_more_because']}", "green"
    if summary["stopped"]:
        return "stopped; `orchestrator resume` continues the campaign", "yellow"
    last_seen = duration(summary["seconds_since_heartbeat"])
    return f"not running (last seen {last_seen} ago); `orchestrator resume` continues the campaign", "red"


def _budget(summary: Mapping[str, Any]) -> Iterator[str]:
    budget = summary["budget"]
    for used, limit, unit in (
        (budget["used"], budget["trials"], "trials"),
        (float(f"{budget['core_hours_used']:.4g}"), budget["core_hours"], "core-hours"),
    ):
        if limit is not None:
            filled = min(BAR_WIDTH, int(BAR_WIDTH * used / limit) if limit else BAR_WIDTH)
            yield f"[{'#' * filled:.<{BAR_WIDTH}}] {used:.7g} of {limit:.7g} {unit}"
    if budget["until"]:
        yield f"until {budget['until'].replace('T', ' ')}"
    working = not (summary["finished"] or summary["stopped"] or summary["halted"])
    if working and (left := (summary["expected_end"] or 0) - time.time()) > 0:
        yield f"{'at most about' if budget['quality'] else 'about'} {duration(left)} to go, if all slots stay filled"


def _map(summary: Mapping[str, Any]) -> Iterator[tuple[str, str, str | None]]:
    if found := summary["assessment"]:
        volume, low, high = (percent(found[key]) for key in ("volume", "volume_low", "volume_high"))
        yield "region", f"{volume} of the space ({low} to {high})", None
        aim = summary["budget"]["quality"]
        quality = (
            f"F1 about {found['quality']:.2f} ({found['quality_low']:.2f} to {found['quality_high']:.2f})"
        )
        yield "map quality", quality + (f", aiming for {aim:g}" if aim else ""), None
    right, wrong, expected = summary["audit"].values()
    if right or wrong:
        yield (
            "audit",
            f"{right} of {right + wrong} came out as the map said; it expected {expected:.1f}",
            None,
        )
    for warning in summary["warnings"]:
        yield "hint", warning, "yellow"


def _outcomes(summary: Mapping[str, Any]) -> str:
    successes, misses = summary["successes"], summary["misses"]
    partial = summary["trials"]["completed"] - successes - misses
    text = _tally(
        {"success": successes, "miss": misses} | ({"of a partial variant": partial} if partial else {})
    )
    telling = successes + misses >= (1 if summary["finished"] else ONE_SIDED_AFTER)
    if telling and not (successes and misses) and not summary["assessment"]:
        finding = "every trial is a success" if successes else "no success found"
        return f"{text}: {finding}" + (
            "; check the rule and the bounds" if summary["finished"] else " yet, still exploring"
        )
    return text


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _aside(text: str, lead: str = "") -> str:
    return f" ({lead}{text})" if text else ""
