"""Accepting a new or edited campaign.toml, or refusing an edit that would void the results so far."""

from dataclasses import replace
from importlib.util import find_spec
from operator import attrgetter

from orchestrator.backends import backend_for
from orchestrator.campaign.campaign import Campaign
from orchestrator.campaign.variants import VARIANT
from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Cause
from orchestrator.scheduler import health, verdicts
from orchestrator.scheduler.ledger import Ledger
from orchestrator.scheduler.translation import learner_for
from orchestrator.store.records import Trial, TrialState

_JUDGED_BY = attrgetter("rule.text", "settings.constants", "settings.variants")
_NEW_FOLDER = (
    "start a campaign in a new folder (`trials --format csv` and `import` carry over what still holds)"
)


def vet(campaign: Campaign) -> None:
    """The checks that need more than the file itself."""
    folder = Folder(campaign.root)
    try:
        for module in campaign.simulator.requires:
            if not module.isidentifier() or not find_spec(module):
                raise UserError(
                    f"simulator.requires: Python cannot import {module!r}. Run: pip install {module}"
                )
        backend_for(campaign.cluster, folder).script("vetting")
        try:
            learner = learner_for(campaign)
        except UserError as error:
            raise UserError(f"learner: {error}") from None
        learner.suggest(1)
    except UserError as error:
        raise UserError(f"{folder.campaign_file}: {error}") from None


def accept(ledger: Ledger, old: Campaign, new: Campaign, keep_results: bool) -> None:
    """Raises UserError, and changes nothing, if the edit cannot be accepted."""
    ledger.stand(refused_edit=None)
    if new.snapshot == old.snapshot:
        if ledger.trials and not ledger.all_jobs:
            vet(new)  # `import` made this campaign's store, and has no need of these checks
        return
    try:
        _refuse_what_voids(ledger, old, new, keep_results)
        rejudged = _rejudge(ledger, old, new)
    except UserError as error:
        raise UserError(f"{Folder(new.root).campaign_file}: {error}") from None
    vet(new)

    for trial in rejudged:
        ledger.put(trial)
    if ledger.standing.halted or not ledger.completed:
        # They failed under a campaign that has now been corrected, which says nothing about their points.
        failed = ledger.failures
        streak = ledger.standing.failure_streak if ledger.completed else len(failed)
        for trial in failed[max(0, len(failed) - streak) :]:
            if not trial.imported and new.space.contains(trial.parameters):
                ledger.put(verdicts.reopened(ledger, trial, from_start=False))
    health.start_afresh(ledger)
    ledger.stand(exhausted=False, quality_reached=False, revision=ledger.standing.revision + 1)
    ledger.changes.snapshot = new.snapshot
    ledger.note(
        "campaign.toml has changed" + (f"; {len(rejudged)} trials are judged anew" if rejudged else "")
    )


def _refuse_what_voids(ledger: Ledger, old: Campaign, new: Campaign, keep_results: bool) -> None:
    before, after = old.space.parameters, new.space.parameters
    if (ledger.trials or ledger.offers) and (name := min(before.keys() ^ after.keys(), default=None)):
        raise UserError(
            f"parameters.{name}: was {'removed' if name in before else 'added'}, so the trials so far no longer "
            f"describe this space. Undo the edit, or {_NEW_FOLDER}."
        )
    used = {trial.parameters.get(VARIANT) for trial in ledger.trials.values()}
    used |= {offer.parameters.get(VARIANT) for offer in ledger.offers.values()}
    if removed := [
        name for name in old.settings.variants if name in used and name not in new.settings.variants
    ]:
        raise UserError(
            f"variants.{removed[0]}: was removed, but trials have used it. Undo the edit, or {_NEW_FOLDER}."
        )
    if new.cluster.backend != old.cluster.backend and ledger.jobs:
        raise UserError(
            f"cluster.backend: jobs still run on {old.cluster.backend!r}. Put it back, let them end "
            "(`orchestrator stop`, then `run`; or `stop --cancel`), and then change it."
        )
    if keep_results or not (ledger.completed or ledger.attempts):
        return
    old_outputs, new_outputs = old.simulator.outputs, new.simulator.outputs
    changed = [f"parameters.{n}.unit" for n in before if before[n].unit and before[n].unit != after[n].unit]
    changed += [
        f"simulator.outputs.{n}" for n in old_outputs if new_outputs.get(n, old_outputs[n]) != old_outputs[n]
    ]
    if old.recipe.stage_keys != new.recipe.stage_keys:
        changed.append("simulator (a command, a template, or a constant in one or in a variant)")
    if changed:
        raise UserError(
            f"{changed[0]}: has changed, so the trials so far may not hold for it. If they do, run "
            f"`orchestrator resume --keep-results`. If not, undo the edit, or {_NEW_FOLDER}."
        )


def _rejudge(ledger: Ledger, old: Campaign, new: Campaign) -> list[Trial]:
    """The trials whose verdict changes."""
    if _JUDGED_BY(old) == _JUDGED_BY(new):
        return []
    changed = []
    for trial in ledger.results:
        if trial.outputs and trial.cause in (Cause.COMPLETED, Cause.UNREADABLE):
            verdict = verdicts.judged(trial, trial.outputs, new.judge, trial.message)
            if verdict.state != TrialState.COMPLETED and trial.state == TrialState.COMPLETED:
                raise UserError(
                    f"goal.success: trial {trial.number} cannot be judged by the new rule: {verdict.message}. "
                    f"Use outputs that the trials have, `exclude` those that lack them, or {_NEW_FOLDER}."
                )
            if (verdict.state, verdict.success) != (trial.state, trial.success):
                changed.append(replace(verdict, message=""))
    return changed
