"""One fit of a pool's members: Gaussian processes on its number and on its label, and SVMs.

Processes that model the same data are weighted by marginal likelihood. Kinds of member are then
weighted by how well they predict the label of each trial from the other trials.
"""

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.learning.models.margins import clear_of_zero, far_branch, plateau
from orchestrator.learning.models.members import (
    GatedMember,
    Member,
    Mixture,
    ProcessMember,
    SvmMember,
    log_scores,
)
from orchestrator.learning.models.pieces import find_union
from orchestrator.learning.models.process import Evidence, Process
from orchestrator.learning.models.search import (
    Search,
    Tunings,
    cost,
    search_grades,
    search_labels,
    search_labels_briefly,
)
from orchestrator.learning.models.subset import MOST_TUNED
from orchestrator.learning.models.svm import Svm, SvmKernel

SVM_KERNELS = [SvmKernel("rbf", 3), SvmKernel("rbf", 20), SvmKernel("poly", 3)]
FEWEST_NUMBERS = 4
FEWEST_SPLIT = 24
# Log prior weights. A few labels cannot tell members apart, and then those that see more should lead.
PRIORS = {"gp grades": 2.0, "gp gated": 2.0, "gp labels": 0.0} | {str(kernel): -3.0 for kernel in SVM_KERNELS}


class Fit:
    """Hyperparameters come from the `early` rows, and the posterior from `rows`."""

    def __init__(self, tunings: Tunings, features: Array, holds: Array, early: Array, rows: Array) -> None:
        self.tunings, self.features, self.holds = tunings, features, holds
        self.early, self.rows = early, rows

    def mixture(self, margins: Array) -> Mixture:
        features, holds = self.features[self.rows], self.holds[self.rows]
        members = self._graded_members(margins) if np.isfinite(margins).all() else {}
        search = search_labels_briefly if members else search_labels
        members["gp labels"] = self._classifier("labels", self.holds, search)
        if holds.any() and not holds.all():
            members |= {str(kernel): SvmMember(Svm(kernel, features, holds)) for kernel in SVM_KERNELS}
        return Mixture(
            members, np.array([self._score(each) + PRIORS[name] for name, each in members.items()])
        )

    def _score(self, member: Member) -> float:
        return float(log_scores(member.left_out, self.holds[self.rows]).sum())

    def _classifier(self, role: str, holds: Array, search: Search, among: Array | None = None) -> Mixture:
        return self._processes(role, np.zeros(len(holds)), np.where(holds, 1.0, -1.0), among, search)

    def _graded_members(self, margins: Array) -> dict[str, Member]:
        if len(np.unique(margins)) < FEWEST_NUMBERS:
            return {}
        margins = clear_of_zero(margins, self.holds)
        flat = plateau(margins)
        # A floor or a ceiling may hide values beyond it, so there it is only a bound.
        sides = flat * ((margins == margins.max()) * 1.0 - (margins == margins.min()))
        members: dict[str, Member] = {
            "gp grades": self._processes("grades", margins, sides, None, search_grades)
        }
        # A gap among the values is often chance. It counts as a jump only if the regression does badly.
        struggling = self._score(members["gp grades"]) < -3
        apart = flat if flat.any() else far_branch(margins) & struggling
        if apart.any() and len(np.unique(margins[self.rows][~apart[self.rows]])) >= FEWEST_NUMBERS - 1:
            members["gp gated"] = self._gated(margins, apart)
        return members

    def _gated(self, margins: Array, flat: Array) -> GatedMember:
        flat_holds = bool(self.holds[flat][0])
        rest = self._processes("rest", margins, np.zeros(len(margins)), ~flat, search_grades)
        rest_left_out = self._left_out(rest, ~flat)
        # A flat result that the regression would call the same way says nothing of where the drop is.
        telling = ~flat
        telling[self.rows] |= np.abs(rest_left_out - flat_holds) > 0.05
        gate = self._classifier("gate", ~flat, search_labels, telling)
        return GatedMember(gate, rest, flat_holds, (self._left_out(gate, telling), rest_left_out))

    def _left_out(self, member: Member, among: Array) -> Array:
        seen = among[self.rows]
        chances = np.empty(len(self.rows))
        chances[seen] = member.left_out
        if not seen.all():
            chances[~seen] = member.forecast(self.features[self.rows[~seen]]).probability
        return chances

    def _processes(
        self, role: str, values: Array, sides: Array, among: Array | None, search: Search
    ) -> Mixture:
        early, rows = (each if among is None else each[among[each]] for each in (self.early, self.rows))
        # The early rows may hold too little of this role to tune on.
        if len(early) < 8 or len(np.unique(values[early])) < min(FEWEST_NUMBERS, len(np.unique(values))):
            early = rows
        tuned = self.tunings.get(role, Evidence(self.features[early], values[early], sides[early]), search)
        best = max(score for _, score in tuned.values())
        evidence = Evidence(self.features[rows], values[rows], sides[rows])
        members = {
            name: ProcessMember(Process(evidence, settings))
            for name, (settings, score) in tuned.items()
            if score > best - 5
        }
        scores = [member.process.log_posterior - cost(tuned[name][0]) for name, member in members.items()]
        if role == "labels" and search is search_labels and FEWEST_SPLIT <= len(rows) <= MOST_TUNED:
            guide = list(members.values())[np.argmax(scores)].process
            unions = {
                name: union
                for name, side in [("union", True), ("intersection", False)]
                if (union := find_union(evidence.features, evidence.sides > 0, side, guide))
            }
            scores += [union.log_posterior for union in unions.values()]
            return Mixture({**members, **unions}, np.array(scores))
        return Mixture(dict(members), np.array(scores))
