"""Keeping offers in the campaign folder: continuations, and the learner's latest points."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from orchestrator.campaign.campaign import Campaign
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Cause, Offer, name_offer
from orchestrator.scheduler.adviser import Advice, Adviser, Pick, Question
from orchestrator.scheduler.books import Books
from orchestrator.scheduler.planning import Plan
from orchestrator.store.records import OpenOffer, Trial, TrialState

ALWAYS_RENEWED = 16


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


class Stock:
    """One pass's work on the offers."""

    def __init__(self, folder: Folder, books: Books, campaign: Campaign, launcher: str, plan: Plan) -> None:
        self.folder, self.books, self.campaign, self.launcher, self.plan = (
            folder,
            books,
            campaign,
            launcher,
            plan,
        )
        self.ledger = books.ledger
        self.published: set[str] = set()

    def tend(self, adviser: Adviser, wait_for_learner: bool) -> None:
        if self._withdraw(self.plan.unwanted_offers()):
            self.ledger.stand(exhausted=False)
        self._offer(self.plan.continuations())
        self._follow(adviser.collect(wait=False))
        if not adviser.busy and (question := self._question()):
            adviser.ask(question)
            if wait_for_learner:
                self._follow(adviser.collect(wait=True))

    def _room(self) -> int:
        return max(0, self.plan.stock - len(self.ledger.new_offers))

    def _question(self) -> Question | None:
        ledger, standing = self.ledger, self.ledger.standing
        news = standing.revision - standing.advised_revision
        room = 0 if standing.exhausted else self._room()
        if not (room or news) or self.plan.winding_down:
            return None
        results = ledger.results
        # An excluded trial tells the learner nothing, and as a point in flight it is not chosen again.
        excluded = [trial for trial in results if trial.cause == Cause.EXCLUDED]
        results = [trial for trial in results if trial.cause != Cause.EXCLUDED]
        in_flight = [trial.parameters for trial in (*ledger.unfinished.values(), *excluded)]
        offers = sorted(ledger.new_offers, key=lambda offer: offer.name)
        # Only those that may be claimed before the next refit: with a thousand slots, that is a few.
        stale = min(len(offers), ALWAYS_RENEWED + 2 * news) if news else 0
        return Question(
            self.campaign,
            ledger.history,
            standing.revision,
            results,
            in_flight,
            offers,
            stale,
            room,
            self.plan.wants_models,
        )

    def _follow(self, advice: Advice | None) -> None:
        if not advice or advice.question.campaign is not self.campaign:
            return
        ledger = self.ledger
        self._withdraw(offer for offer in advice.replaces if offer.name in ledger.offers)
        # An old offer that was claimed while the learner thought stands in for the pick most like it:
        # the same point, or else the best one, since the old offers were the best until just now.
        claimed = [
            o.parameters for o in advice.replaces if o.name in ledger.offers or o.trial in ledger.trials
        ]
        distinct = [pick for pick in advice.picks if pick.point not in claimed]
        unmatched = len(claimed) - (len(advice.picks) - len(distinct))
        for warning in set(advice.findings.get("warnings", ())) if not ledger.standing.warnings else ():
            ledger.note(warning, logging.WARNING)
        ledger.stand(advised_revision=advice.question.revision, **advice.findings)
        # What the learner found may leave no budget for offers that it kept.
        self._withdraw(self.plan.unwanted_offers())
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

    def _seconds_to_allow(self, trial: Trial) -> float | None:
        """Cautious: an agent that leaves early wastes nothing, and one that starts too much wastes the run."""
        standing = self.ledger.standing
        return (trial.expected_seconds or standing.typical_seconds) * standing.overrun or None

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
        key, cores = self.campaign.offer_key, self.campaign.cluster.cores
        for trial, offer in zip(trials, offers, strict=True):
            files.publish(self.folder.staged / offer.name, asdict(offer))
            self.ledger.put(
                OpenOffer(
                    offer.name,
                    offer.trial,
                    offer.attempt,
                    offer.parameters,
                    trial.reason,
                    key,
                    cores,
                    self.plan.now,
                    trial.expected_seconds,
                )
            )
        self.books.commit()
        for offer in offers:
            if files.take(self.folder.staged / offer.name, self.folder.offers / offer.name):
                self.published.add(offer.name)
