"""The learner, on a thread of its own so that a refit never delays recording results."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Thread
from typing import TYPE_CHECKING, Any

from orchestrator.campaign.campaign import Campaign
from orchestrator.campaign.space import Point
from orchestrator.store.records import OpenOffer, Trial, TrialState

if TYPE_CHECKING:
    from orchestrator.learning import Learner


def learner_for(campaign: Campaign) -> "Learner":
    from orchestrator.learning import Learner  # a second of imports, which an idle pass need not pay

    learning = campaign.settings.learner
    return Learner(
        campaign.space,
        campaign.rule.text,
        strategy=learning.strategy,
        seed=learning.seed,
        options=learning.options,
    )


def as_result(campaign: Campaign, trial: Trial) -> dict[str, Any]:
    """An ended trial, as `Learner.ingest` takes it."""
    if trial.state != TrialState.COMPLETED:
        return {**trial.parameters, "_failed": True}
    values = campaign.values(trial.parameters, trial.outputs or {})
    result = {name: values[name] for name in (*trial.parameters, *campaign.rule.names)}
    return result | ({"_cost": trial.seconds * campaign.cluster.cores} if trial.seconds else {})


@dataclass(frozen=True)
class Question:
    campaign: Campaign
    history: object
    revision: int
    results: Sequence[Trial]
    in_flight: Sequence[Point]
    offers: Sequence[OpenOffer]  # in the order in which agents claim them
    stale: int  # how many of them, from the front, to replace if the results make a difference
    room: int


@dataclass(frozen=True)
class Advice:
    question: Question
    replaces: Sequence[OpenOffer]
    picks: Sequence[tuple[Point, str]]  # with the reason for each, best first
    ran_out: bool
    weights: dict[str, float]


class Adviser:
    def __init__(self, on_answer: Callable[[], None]) -> None:
        self._on_answer = on_answer
        self._pending: Future[Advice] | None = None
        self._learner: Learner | None = None
        self._built_for: tuple[Campaign, object] | None = None
        self._ingested = 0
        self._held: list[int] = []

    @property
    def busy(self) -> bool:
        return self._pending is not None

    def ask(self, question: Question) -> None:
        pending = self._pending = Future()

        def think() -> None:
            try:
                pending.set_result(self._advise(question))
            except Exception as error:
                self._built_for = None
                pending.set_exception(error)
            self._on_answer()

        # A daemon, so that Ctrl-C does not wait for a refit.
        Thread(target=think, daemon=True).start()

    def collect(self, wait: bool) -> Advice | None:
        if not self._pending or not (wait or self._pending.done()):
            return None
        pending, self._pending = self._pending, None
        return pending.result()

    def _advise(self, question: Question) -> Advice:
        campaign = question.campaign
        if not self._learner or self._built_for != (campaign, question.history):
            self._learner, self._built_for = learner_for(campaign), (campaign, question.history)
            self._ingested, self._held = 0, []
        learner = self._learner
        # The store knows what is in flight, so the learner is told anew each time.
        learner.drop(self._held)
        learner.ingest([as_result(campaign, trial) for trial in question.results[self._ingested :]])
        self._ingested = len(question.results)
        self._held = [point["_id"] for point in learner.adopt(question.in_flight)]

        # The offers further back will be replaced before their turn, so the new front does not avoid them.
        stale = question.stale if learner.adaptive else 0
        picks = self._suggest(learner, stale)
        front = [point for point, _ in picks]
        replaces = [o for rank, o in enumerate(question.offers) if rank < stale or o.parameters in front]
        kept = [offer.parameters for offer in question.offers if offer not in replaces]
        self._held += [point["_id"] for point in learner.adopt(kept)]
        wanted = question.room + len(replaces)
        picks += self._suggest(learner, wanted - len(picks))
        # Weights take a refit, which only a learner that uses its models has done already.
        weights = (
            {name: float(weight) for name, weight in learner.weights().items()} if learner.adaptive else {}
        )
        return Advice(question, replaces, picks, len(picks) < wanted, weights)

    def _suggest(self, learner: "Learner", count: int) -> list[tuple[Point, str]]:
        points = learner.suggest(count)
        ids = [point.pop("_id") for point in points]
        self._held += ids
        return list(zip(points, map(learner.reason, ids), strict=True))
