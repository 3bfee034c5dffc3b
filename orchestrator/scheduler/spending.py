"""How much more the budget allows, and how long that will take."""

import math
from dataclasses import dataclass

from orchestrator.campaign.budget import MAX_TRIALS
from orchestrator.scheduler.ledger import Ledger
from orchestrator.scheduler.terms import Terms


@dataclass(frozen=True)
class Allowance:
    points: int  # new ones, whether they are on offer already or not
    when_used: str  # what to say once there are none


def allowance(ledger: Ledger, terms: Terms, now: float) -> Allowance:
    """The tightest of the limits. A trial that has started is always finished."""
    budget, standing = terms.budget, ledger.standing
    most = MAX_TRIALS if budget.trials is None else budget.trials
    limits = [Allowance(most - ledger.used - len(ledger.unfinished), "the budget is spent")]
    if budget.core_hours:
        elapsed = sum(a.cores * max(0, now - a.started_at) for a in ledger.attempts.values())
        pledged = terms.cores * sum(_seconds_to_go(ledger, now))
        left = 3600 * budget.core_hours - standing.core_seconds - elapsed - pledged
        each = terms.cores * standing.typical_seconds
        limits.append(
            Allowance(
                math.floor(left / each) if each else most * (left > 0),
                "the core-hours left would not cover another trial",
            )
        )
    if budget.deadline and now + standing.typical_seconds * standing.overrun > budget.deadline:
        limits.append(Allowance(0, "no further trial would end in time"))
    if standing.quality_reached:
        limits.append(Allowance(0, "the map is as good as was asked"))
    tightest = min(limits, key=lambda limit: limit.points)
    return Allowance(max(0, tightest.points), tightest.when_used)


def expected_end(ledger: Ledger, terms: Terms, now: float) -> float | None:
    """If all slots stay filled. None until a trial's duration can be estimated."""
    typical, to_go = ledger.standing.typical_seconds, _seconds_to_go(ledger, now)
    if not typical:
        return None
    more = 0 if ledger.standing.exhausted else allowance(ledger, terms, now).points
    more = max(more, len(ledger.new_offers))
    seconds = max((sum(to_go) + more * typical) / terms.slots, *to_go, typical * bool(more))
    return max(min(now + seconds, terms.budget.deadline or math.inf), now + max(to_go, default=0))


def _seconds_to_go(ledger: Ledger, now: float) -> list[float]:
    started = {attempt.trial: attempt.started_at for attempt in ledger.attempts.values()}
    return [
        max(
            0.0,
            (t.expected_seconds or ledger.standing.typical_seconds)
            - t.seconds
            - (now - started.get(t.number, now)),
        )
        for t in ledger.unfinished.values()
    ]
