"""Where runs fail. This is kept apart from the success region, since a failure is no outcome."""

import numpy as np

from orchestrator.learning.arrays import Array
from orchestrator.learning.history import History
from orchestrator.learning.memo import Memo
from orchestrator.learning.models.kernel import Amplitudes, Family, Kernel
from orchestrator.learning.models.members import ProcessMember
from orchestrator.learning.models.process import Evidence, Process, Settings, tune
from orchestrator.learning.models.subset import telling_rows

# Much noise is expected: a run may fail for reasons that have nothing to do with its parameters.
FAMILY = Family(
    "failures", Amplitudes(0, -1, -3, -6, -4, -1, -3), Amplitudes(1, 2, 2, 1, 2, 2, 3), smooth=False
)
MOST_FITTED = 256


class Failures:
    def __init__(self, history: History) -> None:
        self.history, self.cube = history, history.cube
        self._model = Memo[ProcessMember | None]()

    def probability(self, points: Array) -> Array:
        model = self._model.get(len(self.history.results), self._fit)
        return model.forecast(self.cube.features(points)).probability if model else np.zeros(len(points))

    def worth(self, points: Array) -> Array:
        """A factor on the value of a trial. It is steep, as a failure leaves the doubt that drew it there."""
        worth: Array = np.maximum(1 - self.probability(points), 1e-3) ** 3
        return worth

    def _fit(self) -> ProcessMember | None:
        points, failed = self.history.ended()
        if not failed.any():
            return None
        features = self.cube.features(points)
        rows = telling_rows(features, failed, MOST_FITTED)
        evidence = Evidence.of_labels(features[rows], failed[rows])
        settings, _ = tune(evidence, Settings(Kernel(FAMILY, self.cube.layout)))
        return ProcessMember(Process(evidence, settings))
