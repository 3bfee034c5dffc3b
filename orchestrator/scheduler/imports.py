"""Adding runs that were made elsewhere to the ledger. They cost no budget."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from orchestrator.campaign.campaign import Campaign
from orchestrator.campaign.rule import Unjudgeable
from orchestrator.campaign.variants import VARIANT
from orchestrator.errors import UserError
from orchestrator.exchange.messages import Cause
from orchestrator.scheduler.ledger import Ledger
from orchestrator.store.records import Trial, TrialState


def add(
    ledger: Ledger, campaign: Campaign, runs: list[dict[str, Any]], numbers: Iterator[int], now: float
) -> int:
    """Returns how many were new. The same point with other outputs is another run: a simulator may be random."""
    names, needed = [*campaign.space.parameters, VARIANT], campaign.rule_outputs
    seen = {(_rounded(t.parameters, names), _rounded(t.outputs or {}, needed)) for t in ledger.results}
    new = []
    for run in runs:
        identity = _rounded(run["parameters"], names), _rounded(run["outputs"], needed)
        if identity not in seen:
            seen.add(identity)
            new.append(_trial(campaign, run, next(numbers), now))
    for trial in new:
        ledger.put(trial)
    known = {point for point, _ in seen}
    for offer in ledger.new_offers:
        if _rounded(offer.parameters, names) in known:
            ledger.outdate(offer)
    return len(new)


def _trial(campaign: Campaign, run: Mapping[str, Any], number: int, now: float) -> Trial:
    completed = run["cause"] == Cause.COMPLETED
    try:
        if run["parameters"].keys() - {VARIANT} != campaign.space.parameters.keys():
            raise Unjudgeable("its parameters differ")
        success = campaign.judge(run["parameters"], run["outputs"]) if completed else None
    except Unjudgeable as error:
        raise UserError(f"campaign.toml changed during the import ({error}). Nothing was imported.") from None
    state = TrialState.COMPLETED if completed else TrialState.FAILED
    return Trial(number, state, reason="imported", imported=True, success=success, ended_at=now, **run)


def _rounded(values: Mapping[str, Any], names: Iterable[str]) -> tuple[object, ...]:
    """A spreadsheet keeps 15 digits of the 17 that we write."""
    picked = (values.get(name) for name in names)
    return tuple(
        f"{value + 0.0:.10g}" if isinstance(value, float | int) and abs(value) < 1e300 else repr(value)
        for value in picked
    )
