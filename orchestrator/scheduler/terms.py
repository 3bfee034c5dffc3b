"""The few facts about a campaign that the scheduler's decisions depend on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from orchestrator.backends.interface import Backend
from orchestrator.campaign.budget import Budget
from orchestrator.campaign.campaign import Campaign

# From parameters and outputs to success or miss. Raises Unjudgeable.
Judge = Callable[[Mapping[str, Any], Mapping[str, Any]], bool | None]


@dataclass(frozen=True)
class Terms:
    judge: Judge
    budget: Budget
    cores: int
    job_limit: int
    trials_per_job: int
    offer_key: str
    job_key: str
    poll_seconds: float
    settle_seconds: float
    retries: int
    can_checkpoint: bool
    save_seconds: float
    ignores_results: bool

    @property
    def slots(self) -> int:
        return self.job_limit * self.trials_per_job

    @classmethod
    def of(cls, campaign: Campaign, backend: Backend) -> Self:
        checkpoints = [s.checkpoint for s in campaign.simulator.keyed_stages().values() if s.checkpoint]
        return cls(
            judge=campaign.judge,
            budget=campaign.settings.budget,
            cores=campaign.cluster.cores,
            job_limit=campaign.cluster.job_limit,
            trials_per_job=campaign.cluster.slots_per_job,
            offer_key=campaign.offer_key,
            job_key=campaign.job_key,
            poll_seconds=backend.poll_seconds,
            settle_seconds=backend.settle_seconds,
            retries=campaign.simulator.retries,
            can_checkpoint=bool(checkpoints),
            save_seconds=max((checkpoint.save_seconds for checkpoint in checkpoints), default=0),
            ignores_results=campaign.settings.learner.ignores_results,
        )
