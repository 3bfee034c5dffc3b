"""The papers' comparisons, on the templates' simulators: how many runs each method needs for a given F1.

python tests/benchmarks/science/compare.py STUDY [--seeds N] [--methods NAME ...]
"""

import argparse
import json
import warnings

import emcee
import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC
from studies import CACHE, STUDIES

from orchestrator import Learner

BATCH = 8
PROPOSAL_WIDTHS = (0.02, 0.04, 0.08, 0.16)  # of the box


def tuned_svm(unit, success, probes):
    """What an SVM, cross-validated on these runs, says of the probes."""
    folds = min(5, success.sum(), (~success).sum())
    if folds == 0:
        return np.full(len(probes), success[0])
    model = SVC(C=1000, gamma=10)
    if folds >= 3:
        choices = {"gamma": [1, 3, 10, 30, 100], "C": [30, 1000, 30000]}
        model = GridSearchCV(model, choices, cv=StratifiedKFold(folds, shuffle=True, random_state=0))
    return model.fit(unit, success).predict(probes)


class Comparison:
    """Each method is a generator of (runs used, its guess at the probes)."""

    def __init__(self, study):
        self.study = study
        self.probes = study.probes()
        self.probe_points = study.points(self.probes)
        self.truth = study.outcomes(self.probe_points)

    def learner(self, **options):
        return Learner(self.study.parameters, success=self.study.rule.text, **options)

    def results(self, points):
        # With no costs given, the learner spares trials, which is what the papers count.
        return [{k: v for k, v in self.study.run(point).items() if k != "_cost"} for point in points]

    def active(self, strategy, seed):
        learner = self.learner(strategy=strategy, seed=seed)
        for used in range(BATCH, self.study.most_trials + 1, BATCH):
            learner.ingest(self.results(learner.suggest(BATCH)))
            yield used, np.asarray(learner.predict(self.probe_points)) > 0.5

    def grid(self):
        for unit in map(self.study.grid, self.study.grid_sides):
            yield len(unit), tuned_svm(unit, self.study.outcomes(self.study.points(unit)), self.probes)

    def grid_with_our_model(self):
        """Tells apart what the model gains from what the choice of points gains."""
        for unit in map(self.study.grid, self.study.grid_sides):
            if len(unit) <= 1000:
                learner = self.learner()
                learner.ingest(self.results(self.study.points(unit)))
                yield len(unit), np.asarray(learner.predict(self.probe_points)) > 0.5

    def metropolis(self, width, seed):
        """One chain on exp(-fisher / 2). The SVM learns from every evaluation, rejected moves included."""
        tried, success = [], []

        def log_probability(unit):
            if not ((unit >= 0) & (unit <= 1)).all():
                return -np.inf
            outputs = self.study.simulate(self.study.points([unit])[0], seed)
            tried.append(unit.copy())
            success.append(self.study.rule.holds(outputs))
            return -outputs["fisher"] / 2

        dims = self.probes.shape[1]
        chain = emcee.EnsembleSampler(1, dims, log_probability, moves=emcee.moves.GaussianMove(width**2))
        random = np.random.RandomState(seed)
        start = emcee.State(random.uniform(size=(1, dims)), random_state=random.get_state())
        steps = chain.sample(start, iterations=None, store=False, skip_initial_state_check=True)
        for due in np.geomspace(32, 4096, 36).round():
            while len(tried) < due:
                next(steps)
            yield len(tried), tuned_svm(np.array(tried), np.array(success), self.probes)

    def methods(self, seeds):
        """Each method's runs, one for each seed that it has."""
        methods = {"grid": [self.grid()], "grid+model": [self.grid_with_our_model()]}
        for strategy in ("svm-pool", "auto"):
            methods[strategy] = [self.active(strategy, seed) for seed in range(seeds)]
        if self.study.name == "cosmology":
            for width in PROPOSAL_WIDTHS:
                methods[f"metropolis-{width}"] = [self.metropolis(width, seed) for seed in range(seeds)]
        return methods

    def curve(self, runs):
        """Rows of runs used, median F1 and median agreement, until the highest target is reached."""
        for stage in zip(*runs, strict=True):
            scores = [(f1_score(self.truth, guess), np.mean(self.truth == guess)) for _, guess in stage]
            f1, agreement = np.median(scores, axis=0)
            yield stage[0][0], f1, agreement
            if f1 >= max(self.study.targets):
                return


def first(curve, column, target):
    return next((str(row[0]) for row in curve if row[column] >= target), f">{curve[-1][0]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--methods", nargs="*", default=[""], help="the starts of their names")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    study = STUDIES[given.study]()
    comparison = Comparison(study)
    truth = comparison.truth
    seconds = [study.run(point)["_cost"] for point in comparison.probe_points]
    print(f"truth: {truth.sum()} successes in {len(truth)} runs")
    print(f"CPU seconds a run: median {np.median(seconds):.3g}, most {max(seconds):.3g}")
    if study.noisy:
        again = study.outcomes(comparison.probe_points, repeat=1)
        print(
            f"the same points, other seeds: F1 {f1_score(truth, again):.3f}, agreement {np.mean(truth == again):.3f}"
        )

    print(f"{'':18}", *(f"F1 {target:<6}" for target in study.targets), "agree 0.9", "last F1")
    for name, runs in comparison.methods(given.seeds).items():
        if name.startswith(tuple(given.methods)):
            curve = list(comparison.curve(runs))
            (CACHE / f"curve-{study.name}-{name}.json").write_text(json.dumps(curve))
            needed = [*(first(curve, 1, target) for target in study.targets), first(curve, 2, 0.9)]
            print(f"{name:18}", *(f"{count:9}" for count in needed), f"{curve[-1][1]:.3f}", flush=True)


if __name__ == "__main__":
    main()
