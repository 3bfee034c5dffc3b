"""A campaign as the store holds it at one moment, and the learner that its trials make."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from orchestrator.campaign.campaign import Campaign
from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder
from orchestrator.scheduler.translation import as_result, learner_for
from orchestrator.store import opening
from orchestrator.store.records import Attempt, Standing, Trial, TrialState
from orchestrator.store.store import Header, Store

if TYPE_CHECKING:
    from orchestrator.learning import Assessment, Learner
    from orchestrator.learning.arguments import Points
    from orchestrator.learning.arrays import Array


class Results:
    def __init__(
        self,
        campaign: Campaign,
        trials: Sequence[Trial] = (),
        attempts: Sequence[Attempt] = (),
        header: Header | None = None,
    ) -> None:
        self.campaign, self.trials, self.attempts = campaign, trials, attempts
        self.last_heard = header.heartbeat if header else 0
        self._standing = header.standing if header else Standing()
        ended = [trial for trial in trials if trial.ended and not trial.excluded]
        self.ended = sorted(ended, key=lambda trial: trial.end_order or 0)
        self.successes = [trial for trial in self.ended if trial.success]
        self.misses = [trial for trial in self.ended if trial.success is False]
        self.failures = [trial for trial in self.ended if trial.state == TrialState.FAILED]

    @classmethod
    def read(cls, folder: Folder, store: Store | None = None) -> Self:
        """With the campaign as last accepted, since campaign.toml may be half edited."""
        if not (store or opening.has_started(folder)):
            return cls(Campaign.load(folder.root))
        with (store or opening.open_store(folder)).reading() as reader:
            header, trials, attempts = reader.header(), reader.records(Trial), reader.records(Attempt)
        return cls(Campaign.from_snapshot(folder.root, header.snapshot), trials, attempts, header)

    @cached_property
    def has_boundary(self) -> bool:
        if self.successes and self.misses:
            return True
        # Cheap runs and single tests have no outcomes of their own, and may still show where it lies.
        return bool(self.campaign.variants and self.assessment)

    @cached_property
    def assessment(self) -> "Assessment | None":
        """The scheduler's, if that is of these very results: assessing takes a second fit."""
        from orchestrator.learning import Assessment

        standing = self._standing
        if standing.assessment and standing.advised_revision == standing.revision:
            return Assessment(**standing.assessment)
        return self.learner.assess() if self.campaign.variants or self.has_boundary else None

    @property
    def why_no_boundary(self) -> str:
        if self.successes:
            return "Every completed trial is a success, so there is no boundary to draw."
        if len(self.failures) < len(self.ended):
            return "No success has been found, so there is no region to draw."
        return "No trial has completed, so there is nothing to learn from."

    def predict(self, points: "Points") -> "Array":
        if len(self.failures) == len(self.ended):
            raise UserError(
                f"{self.why_no_boundary} `orchestrator run` or `orchestrator import` adds trials."
            )
        return self.learner.predict(points)

    @cached_property
    def learner(self) -> "Learner":
        learner = learner_for(self.campaign)
        learner.ingest([as_result(self.campaign, trial) for trial in self.ended])
        return learner
