"""An outcome as the union of simple pieces: separate islands, or separate ways to miss.

One process needs short length scales to draw several islands, or the crease where two limits meet.
A process for each piece can stay close to a plane or a quadric, which takes far fewer labels.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr

from orchestrator.learning.arrays import Array, squared_distances
from orchestrator.learning.models.kernel import Kernel
from orchestrator.learning.models.members import Forecast, ProcessMember
from orchestrator.learning.models.process import Evidence, Process, Settings, tune
from orchestrator.learning.models.search import LABEL_FAMILIES

MOST_PIECES = 5
NEIGHBOURS = 8
STEPS = 20
ROUNDS = 2  # of moving trials to the piece that explains them best


class Union:
    """The trials with the outcome `side` are shared out by `owners`. Every piece excludes all the others."""

    def __init__(self, features: Array, holds: Array, side: bool, owners: Array, start: Settings) -> None:
        self.side, self.pieces = side, list[ProcessMember]()
        inside = np.flatnonzero(holds == side)
        scores = []
        for owner in np.unique(owners):
            seen = holds != side
            seen[inside[owners == owner]] = True
            evidence = Evidence.of_labels(features[seen], holds[seen] == side)
            process = Process(evidence, tune(evidence, start, STEPS)[0])
            self.pieces.append(ProcessMember(process))
            scores.append(process.z(features))
            scores[-1][seen] = process.left_out_z
        self.best_owners: Array = np.argmax(scores, 0)[inside]
        self.left_out = self._holds(ndtr(-np.array(scores)).prod(0))
        # A lower bound, since a trial might as well have lain in another piece.
        self.log_posterior = sum(piece.process.log_posterior for piece in self.pieces)

    def forecast(self, features: Array) -> Forecast:
        forecasts = [piece.forecast(features) for piece in self.pieces]
        outside = 1 - np.array([forecast.probability for forecast in forecasts])
        influences = [
            influence
            for k, forecast in enumerate(forecasts)
            for influence in forecast.scaled(leverage=np.delete(outside, k, 0).prod(0))
        ]
        return Forecast(self._holds(outside.prod(0)), influences)

    def _holds(self, outside_all: Array) -> Array:
        return 1 - outside_all if self.side else outside_all


def find_union(features: Array, holds: Array, side: bool, guide: Process) -> Union | None:
    """Split the trials of one outcome where the guide sees islands, or else by the way its boundary faces."""
    points = features[holds == side]
    if len(points) < 6 or len(points) == len(holds):
        return None
    owners = _islands(points, side, guide)
    if not 1 < owners.max() + 1 <= MOST_PIECES:
        owners = _faces(points, guide)
    start = Settings(Kernel(LABEL_FAMILIES[0], guide.kernel.layout))
    union = Union(features, holds, side, owners, start)
    for _ in range(ROUNDS):
        if (union.best_owners == owners).all() or union.log_posterior < guide.log_posterior - 12:
            break
        owners = union.best_owners
        union = max(union, Union(features, holds, side, owners, start), key=lambda each: each.log_posterior)
    return union if len(union.pieces) > 1 else None


def _islands(points: Array, side: bool, guide: Process) -> Array:
    """Near neighbours belong together if the way between them keeps their outcome."""
    others = np.argsort(squared_distances(points, points), axis=1)[:, 1 : NEIGHBOURS + 1]
    here, there = np.repeat(np.arange(len(points)), others.shape[1]), others.ravel()
    linked = np.zeros((len(points), len(points)), bool)
    linked[here, there] = (guide.z((points[here] + points[there]) / 2) > 0) == side
    owners: Array = connected_components(linked, directed=False)[1]
    return owners


def _faces(points: Array, guide: Process) -> Array:
    slopes = guide.slopes(points)
    normals = slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-12)
    normals -= normals.mean(0)
    owners: Array = (normals @ np.linalg.svd(normals, full_matrices=False)[2][0] > 0).astype(int)
    return owners
