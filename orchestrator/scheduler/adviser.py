"""The learner, on a thread of its own so that a refit never delays recording results."""

import math
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple

from orchestrator.campaign.campaign import Campaign
from orchestrator.campaign.space import Point
from orchestrator.errors import UserError
from orchestrator.scheduler.translation import as_result, learner_for
from orchestrator.store.records import OpenOffer, Trial

if TYPE_CHECKING:
    from orchestrator.learning import Learner


SLOW_QUANTILE = 0.9


@dataclass(frozen=True)
class Question:
    campaign: Campaign
    revision: int
    lessons: Sequence[Trial]  # the ledger's own list, which may grow meanwhile
    lesson_count: int
    in_flight: Sequence[Point]
    offers: Sequence[OpenOffer]  # in the order in which agents claim them
    stale: int  # how many of them, from the front, to replace if the results make a difference
    room: int
    wants_models: bool


class Pick(NamedTuple):
    point: Point
    reason: str
    seconds: float | None = None


@dataclass(frozen=True)
class Advice:
    question: Question
    replaces: Sequence[OpenOffer]
    picks: Sequence[Pick]  # best first
    ran_out: bool
    findings: dict[str, Any]  # fields of the campaign's Standing


class Stumped(Exception):
    """The learner failed through no fault of the campaign, as when memory runs out. Holds the traceback."""


class Adviser:
    def __init__(self, on_answer: Callable[[], None]) -> None:
        self._on_answer = on_answer
        self._pending: Future[Advice] | None = None
        self._learner: Learner | None = None
        self._last: Question | None = None
        self.stumped: Stumped | None = None  # by the last question
        self._ingested = 0
        self._held: list[int] = []

    @property
    def busy(self) -> bool:
        return self._pending is not None

    def ask(self, question: Question, wait: bool) -> None:
        last = self._last
        if last and self.stumped and last.revision == question.revision:
            return
        if not last or last.campaign is not question.campaign or last.lessons is not question.lessons:
            self._learner = None
        self._last, self.stumped = question, None
        pending = self._pending = Future()

        def think() -> None:
            try:
                pending.set_result(self._advise(question))
            except Exception as error:
                self._learner = None
                pending.set_exception(error)

        if wait:
            think()
        else:
            pending.add_done_callback(lambda _: self._on_answer())
            # A daemon, so that Ctrl-C does not wait for a refit.
            Thread(target=think, daemon=True).start()

    def collect(self) -> Advice | None:
        """The answer, if it has come. Raises UserError or Stumped."""
        if not self._pending or not self._pending.done():
            return None
        pending, self._pending = self._pending, None
        try:
            return pending.result()
        except UserError:
            raise
        except Exception as error:
            self.stumped = Stumped("".join(traceback.format_exception(error)).strip())
            raise self.stumped from None

    def _advise(self, question: Question) -> Advice:
        campaign = question.campaign
        if self._learner is None:
            self._learner, self._ingested, self._held = learner_for(campaign), 0, []
        learner = self._learner
        # The store knows what is in flight, so the learner is told anew each time.
        learner.drop(self._held)
        news = question.lessons[self._ingested : question.lesson_count]
        learner.ingest([as_result(campaign, trial) for trial in news])
        self._ingested = question.lesson_count
        self._held = [point["_id"] for point in learner.adopt(question.in_flight)]

        # The offers further back will be replaced before their turn, so the new front does not avoid them.
        stale = question.stale if learner.adaptive else 0
        picks = self._suggest(learner, stale)
        front = [pick.point for pick in picks]
        replaces = [o for rank, o in enumerate(question.offers) if rank < stale or o.parameters in front]
        kept = [offer.parameters for offer in question.offers[stale:] if offer.parameters not in front]
        self._held += [point["_id"] for point in learner.adopt(kept)]
        wanted = question.room + len(replaces)
        picks += self._suggest(learner, wanted - len(picks))
        findings: dict[str, Any] = {"weights": {}, "assessment": None}  # earlier ones no longer hold
        if question.wants_models:
            seconds, findings = _durations(
                learner, [pick.point for pick in picks] + [*question.in_flight, *kept]
            )
            picks = [pick._replace(seconds=each) for pick, each in zip(picks, seconds, strict=False)]
            findings |= _state_of_the_map(learner, campaign.settings.budget.quality)
        return Advice(question, replaces, picks, len(picks) < wanted, findings)

    def _suggest(self, learner: "Learner", count: int) -> list[Pick]:
        points = learner.suggest(count)
        ids = [point.pop("_id") for point in points]
        self._held += ids
        return list(map(Pick, points, map(learner.reason, ids)))


def _durations(learner: "Learner", points: list[Point]) -> tuple[Sequence[float | None], dict[str, float]]:
    """Each point's, and what they say of trials to come: the learner favours cheap points, so these are fair."""
    seconds = learner.predict_cost(points).tolist() if points else []
    if not seconds or math.isnan(seconds[0]):
        return [None] * len(points), {}
    slow = float(learner.predict_cost(points, SLOW_QUANTILE).sum())
    return seconds, {"typical_seconds": sum(seconds) / len(seconds), "overrun": slow / sum(seconds)}


def _state_of_the_map(learner: "Learner", quality: float | None) -> dict[str, Any]:
    assessment = learner.assess()
    return {
        "weights": {name: float(weight) for name, weight in learner.weights().items()},
        "assessment": assessment and asdict(assessment),
        "quality_reached": bool(quality and learner.reached(quality)),
        "warnings": learner.warnings(),
    }
