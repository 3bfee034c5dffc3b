"""The boundary of the success region along three parameters, as a mesh and as a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from orchestrator.learning.arrays import Array
from orchestrator.report.atlas import Atlas, View
from orchestrator.report.drawing import MARKERS, SURFACE, Picture, literal, styled
from orchestrator.report.maps import legend, trials_in
from orchestrator.report.scales import middles

CELLS, MOST_TRIALS_DRAWN = 28, 1500


@dataclass(frozen=True)
class Surface:
    view: View
    vertices: Array  # in the unit cube
    faces: Array  # four vertices each, anticlockwise as seen from outside
    trials: dict[str, Array]

    def for_browser(self) -> dict[str, Any]:
        return {
            "vertices": self.vertices.round(4).tolist(),
            "faces": self.faces.tolist(),
            "trials": {kind: points.round(4).tolist() for kind, points in self.trials.items()},
            "axes": [{"label": scale.label, "ticks": scale.unit_ticks(5)} for scale in self.view.scales],
        }


def find_surface(atlas: Atlas) -> Surface | None:
    scales = atlas.leading(3, [scale for scale in atlas.scales if not scale.choices])
    if len(scales) < 3 or not atlas.results.has_boundary:
        return None
    view = atlas.slice(scales, CELLS)
    if view.heights is None or not (view.success > 0.5).any():
        return None
    # One more layer of nodes reaches the walls of the box, and a second, in the same place, closes the mesh there.
    field = np.pad(np.pad(np.nan_to_num(view.heights, nan=-1), 1, "edge"), 1, constant_values=-1)
    nodes = [np.r_[0, 0, middles(edges), 1, 1] for edges in view.edges]
    columns = [scale.column for scale in scales]
    trials = {kind: points[-MOST_TRIALS_DRAWN:, columns] for kind, points in trials_in(atlas, view)}
    return Surface(view, *surface_net(field, nodes), trials)


def surface_net(field: Array, nodes: Sequence[Array]) -> tuple[Array, Array]:
    """Where `field`, which is negative on the outermost nodes, crosses zero.

    Each grid edge that it crosses on becomes a face between the four cells around that edge, and a
    cell's vertex is the mean of its crossings.
    """
    cells, crossings = [], []
    for axis in range(3):
        along, one, other = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        starts = np.argwhere(np.diff(field > 0, axis=axis))
        before, after = field[tuple(starts.T)], field[tuple((starts + along).T)]
        places = starts + along * (before / (before - after))[:, None]
        crossings.append(
            np.column_stack([np.interp(p, range(len(n)), n) for p, n in zip(places.T, nodes, strict=True)])
        )
        corners = [starts - one - other, starts - other, starts, starts - one]
        around = np.column_stack([np.ravel_multi_index(tuple(each.T), field.shape) for each in corners])
        cells.append(np.where((before > 0)[:, None], around, around[:, ::-1]))
    used, faces = np.unique(np.vstack(cells), return_inverse=True)
    faces = faces.reshape(-1, 4)
    vertices = np.zeros((len(used), 3))
    np.add.at(vertices, faces, np.vstack(crossings)[:, None])
    return vertices / np.bincount(faces.ravel())[:, None], faces


@styled
def surface_figure(atlas: Atlas, surface: Surface) -> Figure:
    figure = Picture((6.8, 6))
    axes: Any = figure.add_subplot(projection="3d", computed_zorder=False)
    corners = surface.vertices[surface.faces]
    normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    light = normals @ [0.2, -0.6, 0.77] / (np.linalg.norm(normals, axis=1) + 1e-12)
    colours = np.clip((0.85 + 0.35 * light[:, None]) * to_rgb(SURFACE), 0, 1)
    axes.add_collection3d(Poly3DCollection(corners, facecolors=colours, edgecolors=colours, linewidths=0.3))
    for kind, points in surface.trials.items():
        axes.plot(*points.T, linestyle="none", markersize=3.5, zorder=5, **MARKERS[kind])
    for which, scale in zip("xyz", surface.view.scales, strict=True):
        ticks = scale.unit_ticks(5)
        getattr(axes, f"set_{which}ticks")([at for at, _ in ticks], [literal(text) for _, text in ticks])
        axes.set(**{f"{which}lim": (0, 1), f"{which}label": literal(scale.label)})
    axes.set_box_aspect((1, 1, 0.9), zoom=0.88)
    legend(figure, atlas, [])
    return figure
