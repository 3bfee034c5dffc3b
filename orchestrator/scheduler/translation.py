"""From a campaign and its trials to what the Learner takes, and what an agent takes."""

from typing import TYPE_CHECKING, Any

from orchestrator.campaign.campaign import Campaign
from orchestrator.exchange.messages import Offer, name_offer
from orchestrator.store.records import Trial, TrialState

if TYPE_CHECKING:
    from orchestrator.learning import Learner


def learner_for(campaign: Campaign) -> "Learner":
    from orchestrator.learning import Learner  # a second of imports, which an idle pass need not pay

    settings = campaign.settings
    return Learner(
        campaign.space, campaign.rule.text, variants=settings.variants, **settings.learner.model_dump()
    )


def as_result(campaign: Campaign, trial: Trial) -> dict[str, Any]:
    """An ended trial, as `Learner.ingest` takes it. Costs are in seconds, since trials have equal cores."""
    result = {**trial.parameters, "_cost": trial.seconds or None}
    if trial.state != TrialState.COMPLETED:
        return result | {"_failed": True}
    values = campaign.values(trial.parameters, trial.outputs or {})
    return result | {name: values[name] for name in campaign.needs(trial.parameters)}


def make_offer(
    campaign: Campaign, trial: Trial, launcher: str, seconds_expected: float | None = None
) -> Offer:
    """The offer of a trial's next attempt."""
    limit = campaign.cluster.time_limit_seconds
    of_other_tests = campaign.rule.names - campaign.needs(trial.parameters)
    return Offer(
        name_offer(trial.number, trial.attempts + 1),
        trial.number,
        trial.attempts + 1,
        trial.parameters,
        campaign.render(trial.parameters, trial.number, launcher),
        campaign.simulator.result_file,
        {
            name: output.model_dump()
            for name, output in campaign.simulator.outputs.items()
            if name not in of_other_tests
        },
        campaign.cluster.threads,
        limit and max(0.0, limit - trial.seconds),
        seconds_expected,
        trial.needs_whole_job,
        trial.oldest_usable_attempt,
        None if trial.attempts or trial.is_free else campaign.settings.budget.deadline,
    )
