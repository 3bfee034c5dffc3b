"""From a campaign and its trials to what the Learner takes."""

from typing import TYPE_CHECKING, Any

from orchestrator.campaign.campaign import Campaign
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
