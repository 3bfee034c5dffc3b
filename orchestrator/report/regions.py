"""Telling apart the pieces of the success region.

Two of its points are in one piece if the map stays above 50% on the straight path between them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from orchestrator.learning.arrays import Array
from orchestrator.report.atlas import Atlas

NODES, NEIGHBOURS = 500, 4
STEP = 0.01  # along a path, in parts of an axis; a narrower gap can be missed
MOST_STEPS = 16
BRIDGES, ROUNDS = 24, 4


@dataclass(frozen=True)
class Region:
    points: Array
    share: float  # of the allowed space
    successes: int  # trials that confirm it


def find_regions(atlas: Atlas) -> list[Region]:
    """Largest first."""
    if not atlas.results.has_boundary:
        return []
    sampled = atlas.sample[atlas.chances > 0.5]
    confirmed = atlas.successes[atlas.inside(atlas.successes)]
    nodes = np.unique(np.vstack([sampled[:NODES], confirmed[-NODES // 2 :]]), axis=0)
    if not len(nodes):
        return []
    features = atlas.cube.features(nodes)
    tree = KDTree(features)
    links, labels = np.empty((0, 2), int), np.arange(len(nodes))
    for neighbour in tree.query(features, list(range(1, min(NEIGHBOURS + 1, len(nodes)) + 1)))[1].T:
        # Paths are dear, and one between points that are linked already would tell nothing.
        if len(apart := np.flatnonzero(labels != labels[neighbour])):
            links = np.vstack([links, _passable(atlas, nodes, np.column_stack([apart, neighbour[apart]]))])
            labels = _pieces(links, len(nodes))
    # Near neighbours alone leave gaps in a thin or sparsely sampled region.
    for _ in range(ROUNDS):
        if not labels.any() or not len(bridges := _passable(atlas, nodes, _bridges(features, labels))):
            break
        links = np.vstack([links, bridges])
        labels = _pieces(links, len(nodes))

    of_sample, of_trials = (labels[tree.query(atlas.cube.features(each))[1]] for each in (sampled, confirmed))
    regions = [
        Region(
            np.vstack([sampled[of_sample == label], confirmed[of_trials == label]]),
            np.sum(of_sample == label) / len(atlas.sample),
            int(np.sum(of_trials == label)),
        )
        for label in np.unique(labels)
    ]
    return sorted(regions, key=lambda region: (-region.share, -region.successes))


def _bridges(features: Array, labels: Array) -> Array:
    """From each piece, the shortest ways to others."""
    pairs = []
    for label in np.unique(labels):
        own, others = np.flatnonzero(labels == label), np.flatnonzero(labels != label)
        distances, nearest = KDTree(features[own]).query(features[others])
        best = np.argsort(distances)[:BRIDGES]
        pairs.append(np.column_stack([own[nearest[best]], others[best]]))
    return np.vstack(pairs)


def _passable(atlas: Atlas, nodes: Array, pairs: Array) -> Array:
    pairs = np.unique(np.sort(pairs), axis=0)
    starts, ends = nodes[pairs.T]
    steps = np.clip(np.abs(ends - starts).max(1) / STEP, 1, MOST_STEPS).astype(int)
    path = np.repeat(np.arange(len(pairs)), steps)
    along = np.concatenate([np.arange(1, n + 1) / (n + 1) for n in steps])[:, None]
    # No choice lies between two others, so a path changes it in one go.
    along = np.where([bool(scale.choices) for scale in atlas.scales], along > 0.5, along)
    blocked = path[~atlas.inside(starts[path] + along * (ends - starts)[path])]
    return np.delete(pairs, blocked, axis=0)


def _pieces(links: Array, count: int) -> Array:
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(count, count))
    labels: Array = connected_components(graph, directed=False)[1]
    return labels
