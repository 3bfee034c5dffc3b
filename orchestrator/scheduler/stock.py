"""Keeping offers in the campaign folder: continuations, and the learner's latest points."""

import logging
from collections.abc import Iterable, Sequence

from orchestrator.campaign.campaign import Campaign
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Offer
from orchestrator.scheduler import health
from orchestrator.scheduler.adviser import Advice, Adviser, Pick, Question, Stumped
from orchestrator.scheduler.books import Books
from orchestrator.scheduler.ledger import Ledger
from orchestrator.scheduler.planning import Plan
from orchestrator.scheduler.translation import make_offer
from orchestrator.store.records import OpenOffer, Trial, TrialState

ALWAYS_RENEWED = 16


def clear_debris(folder: Folder, ledger: Ledger) -> None:
    """What a crash of the scheduler or its host leaves: offers that were never committed, or never reached the disk."""
    for name in files.names(folder.staged):
        if name not in ledger.offers:
            (folder.staged / name).unlink(missing_ok=True)
    for place in (folder.staged, folder.offers):
        for name in files.names(place):
            if files.read(place / name) is None:
                files.take(place / name, folder.withdrawn / name)


class Stock:
    """One pass's work on the offers."""

    def __init__(self, folder: Folder, books: Books, campaign: Campaign, launcher: str, plan: Plan) -> None:
        self.folder, self.books, self.ledger = folder, books, books.ledger
        self.campaign, self.launcher, self.plan = campaign, launcher, plan
        self.published: set[str] = set()

    def tend(self, adviser: Adviser, wait_for_learner: bool) -> None:
        if self._withdraw(self.plan.unwanted_offers()):
            self.ledger.stand(exhausted=False)
        self._offer(self.plan.continuations())
        self._hear(adviser)
        if not adviser.busy and (question := self._question()):
            # With no model to fit, the answer comes sooner than another pass would.
            adviser.ask(question, wait=wait_for_learner or not question.wants_models)
            self._hear(adviser)
        if adviser.stumped and self.plan.more_to_offer:
            health.review_learner(self.ledger, adviser.stumped)

    def _room(self) -> int:
        return max(0, self.plan.stock - len(self.ledger.new_offers))

    def _question(self) -> Question | None:
        ledger, standing = self.ledger, self.ledger.standing
        news = standing.revision - standing.advised_revision
        room = 0 if standing.exhausted else self._room()
        if not (room or news) or self.plan.winding_down:
            return None
        offers = ledger.new_offers
        return Question(
            self.campaign,
            standing.revision,
            ledger.lessons,
            len(ledger.lessons),
            # As a point in flight, an excluded trial is not chosen again.
            [trial.parameters for trial in (*ledger.unfinished.values(), *ledger.excluded.values())],
            offers,
            # Only those that may be claimed before the next refit: with a thousand slots, that is a few.
            stale=min(len(offers), ALWAYS_RENEWED + 2 * news) if news else 0,
            room=room,
            wants_models=self.plan.wants_models,
        )

    def _hear(self, adviser: Adviser) -> None:
        try:
            advice = adviser.collect()
        except Stumped as error:
            self.ledger.note(
                f"the learner failed, and is asked again at the next result:\n{error}", logging.ERROR
            )
            return
        if advice and advice.question.campaign is self.campaign:
            self._take_findings(advice)
            self._renew(advice)

    def _take_findings(self, advice: Advice) -> None:
        if not self.ledger.standing.warnings:
            for warning in advice.findings.get("warnings", ()):
                self.ledger.note(warning, logging.WARNING)
        self.ledger.stand(advised_revision=advice.question.revision, **advice.findings)

    def _renew(self, advice: Advice) -> None:
        ledger = self.ledger
        self._withdraw(offer for offer in advice.replaces if offer.name in ledger.offers)
        claimed = [
            o.parameters for o in advice.replaces if o.name in ledger.offers or o.trial in ledger.trials
        ]
        # What the learner found may leave no budget for offers that it kept.
        self._withdraw(self.plan.unwanted_offers())
        # An old offer that was claimed while the learner thought stands in for the pick most like it:
        # the same point, or else the best one, since the old offers were the best until just now.
        distinct = [pick for pick in advice.picks if pick.point not in claimed]
        unmatched = len(claimed) - (len(advice.picks) - len(distinct))
        picks = distinct[unmatched:][: self._room()]
        if advice.picks or advice.ran_out:
            still_out = advice.ran_out or (ledger.standing.exhausted and not advice.question.room)
            ledger.stand(exhausted=still_out and len(picks) == len(distinct))
        self._offer(self._new_trials(picks))

    def _new_trials(self, picks: Sequence[Pick]) -> list[Trial]:
        numbers = self.ledger.free_numbers(self.folder.has_trial)
        return [
            Trial(n, TrialState.WAITING, pick.point, pick.reason, expected_seconds=pick.seconds)
            for pick, n in zip(picks, numbers, strict=False)
        ]

    def _withdraw(self, offers: Iterable[OpenOffer]) -> int:
        won = [o for o in offers if files.take(self.folder.offers / o.name, self.folder.withdrawn / o.name)]
        for offer in won:
            self.ledger.close(offer)
        return len(won)

    def _offer(self, trials: Sequence[Trial]) -> None:
        """Write, commit, then rename into view: whichever step a crash follows, no offer is lost or doubled."""
        offers = [
            make_offer(self.campaign, trial, self.launcher, self._seconds_to_allow(trial)) for trial in trials
        ]
        staged = {offer.name: self.folder.staged / offer.name for offer in offers}
        for trial, offer in zip(trials, offers, strict=True):
            # Not synced: it holds no work, and `clear_debris` withdraws one that a power cut has emptied.
            files.jot(staged[offer.name], offer)
            self.ledger.put(self._record_of(offer, trial))
        self.books.commit()
        self.published |= {
            name for name, path in staged.items() if files.take(path, self.folder.offers / name)
        }

    def _seconds_to_allow(self, trial: Trial) -> float | None:
        """Cautious: an agent that leaves early wastes nothing, and one that starts too much wastes the run."""
        standing = self.ledger.standing
        return (trial.expected_seconds or standing.typical_seconds) * standing.overrun or None

    def _record_of(self, offer: Offer, trial: Trial) -> OpenOffer:
        return OpenOffer(
            offer.name,
            offer.trial,
            offer.attempt,
            offer.parameters,
            trial.reason,
            self.campaign.offer_key,
            self.campaign.cluster.cores,
            self.plan.now,
            trial.expected_seconds,
        )
