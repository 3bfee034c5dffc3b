"""Figures of the success region."""

from collections.abc import Iterator, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from scipy.interpolate import RegularGridInterpolator

from orchestrator.learning.arrays import Array
from orchestrator.report.atlas import Atlas, View
from orchestrator.report.drawing import (
    FAILURE,
    FORBIDDEN,
    MARKERS,
    SHADES,
    SUCCESS,
    Picture,
    literal,
    mark,
    set_axis,
    styled,
)
from orchestrator.report.relief import HIGHEST, height
from orchestrator.report.scales import Scale, middles
from orchestrator.text import shorten

NEAR = 0.15  # of each other parameter's range: the trials that a slice shows
LIKELY, POSSIBLE = 0.9, 0.1  # Between these, the map is in doubt.
SCATTER = 0.22  # of the step between two choices or whole numbers
BANDS, PIXELS = 10, 384
LARGE_MARKS, SMALL_MARKS = 5, 3.8
_BOUNDARY: dict[str, Any] = {"color": SUCCESS, "linewidth": 1.4}
_DOUBT: dict[str, Any] = {"color": SUCCESS, "linewidth": 0.6, "linestyle": "--"}


@styled
def overview(atlas: Atlas) -> Figure:
    """The one picture of a campaign: the two parameters that matter most."""
    scales = atlas.leading(2)
    if len(atlas.scales) > 2 and atlas.results.has_boundary:
        return _side_by_side(atlas, [atlas.projection(scales, 64), atlas.slice(scales, 64)], (10, 4.6))
    return single(atlas, scales)


@styled
def single(atlas: Atlas, scales: Sequence[Scale], through: Array | None = None) -> Figure:
    cells, size = (96, (6.8, 5.2)) if len(scales) == 2 else (400, (6.8, 3.4))
    view = atlas.projection(scales, cells) if through is None else atlas.slice(scales, cells, through)
    return _side_by_side(atlas, [view], size)


def _side_by_side(atlas: Atlas, views: Sequence[View], size: tuple[float, float]) -> Figure:
    figure = Picture(size)
    for axes, view in zip(figure.subplots(1, len(views), squeeze=False)[0], views, strict=True):
        draw(axes, atlas, view, view.top, LARGE_MARKS)
        axes.set_title(literal(fill(_title(atlas, view), 60)))
        if len(view.scales) == 2:
            colour_bar(figure, axes, atlas, view)
    figure.suptitle(literal(shorten(atlas.results.campaign.rule.text, 64)), fontsize=11, fontweight="bold")
    legend(figure, atlas, views)
    return figure


def _title(atlas: Atlas, view: View) -> str:
    others = [scale for scale in atlas.scales if scale not in view.scales]
    if not atlas.results.has_boundary:
        return atlas.results.why_no_boundary
    if others and view.through is not None:
        return f"Slice at {held_at(atlas.leading(3, others), view.through)}" + ", ..." * (len(others) > 3)
    names = ", ".join(s.name for s in others) if len(others) <= 3 else f"the other {len(others)} parameters"
    return names and f"Averaged over {names}"


def draw(axes: Axes, atlas: Atlas, view: View, top: float, size: float, named: str = "xy") -> None:
    """A view along one or two parameters. Its trials are marks of this `size`, and 0 leaves them out."""
    ticks = 6 if size >= LARGE_MARKS else 4
    size *= np.clip((150 / max(1, len(atlas.results.ended))) ** 0.25, 0.35, 1)
    (_curve if len(view.scales) == 1 else _plane)(axes, atlas, view, top, size)
    for which, scale in zip("xy", view.scales, strict=False):
        set_axis(axes, which, scale, which in named, ticks)


def colour_bar(figure: Figure, axes: Any, atlas: Atlas, view: View, **place: Any) -> None:
    if atlas.results.has_boundary:
        colours = ScalarMappable(Normalize(0, view.top), SHADES if view.averaged else SHADES.resampled(BANDS))
        label = ("mean " * view.averaged) + "probability of success"
        shares = PercentFormatter(1, decimals=int(view.top < 0.05))
        place = {"aspect": 30, "pad": 0.02, **place}
        figure.colorbar(colours, ax=axes, label=label, format=shares, **place)


def legend(figure: Figure, atlas: Atlas, views: Sequence[View]) -> None:
    keys: list[Artist] = [
        Line2D([], [], linestyle="none", label=f"{kind} ({len(points):,})", **MARKERS[kind])
        for kind, points in trials_in(atlas)
        if len(points)
    ]
    if atlas.results.has_boundary and any(len(view.scales) == 2 and not view.averaged for view in views):
        keys += [Line2D([], [], label="boundary", **_BOUNDARY)]
        keys += [Line2D([], [], label=f"{POSSIBLE:.0%} and {LIKELY:.0%}", **_DOUBT)]
    if any((view.failure > 0.5).any() for view in views):
        keys.append(
            Patch(facecolor="none", edgecolor=FAILURE, hatch="////", linewidth=0.6, label="runs fail")
        )
    if any(np.isnan(view.success).any() for view in views):
        keys.append(Patch(color=FORBIDDEN, label="not allowed"))
    columns = len(keys) if len(keys) <= figure.get_figwidth() * 0.75 else 4
    if keys:
        figure.legend(handles=keys, loc="outside lower center", ncols=columns, columnspacing=1.4)


def held_at(scales: Sequence[Scale], point: Array) -> str:
    return ", ".join(scale.describe(point[scale.column]) for scale in scales)


def _plane(axes: Axes, atlas: Atlas, view: View, top: float, size: float) -> None:
    across, up = view.scales
    (unit_x, columns), (unit_y, rows) = map(_nodes, view.scales, view.edges)
    x, y, cells = across.position(unit_x), up.position(unit_y), np.ix_(columns, rows)
    failure = view.failure[cells].T
    axes.set_facecolor(FORBIDDEN)
    axes.spines[:].set_visible(True)
    if view.heights is not None and atlas.results.has_boundary:
        _contours(axes, x, y, view.heights[cells].T)
    else:
        _shade(axes, unit_x, unit_y, view.success[cells] / top * atlas.results.has_boundary)
    if (failure > 0.5).any():
        axes.contourf(x, y, failure, [0.5, 2], colors="none", hatches=["////"])
    for kind, points in trials_in(atlas, view):
        mark(axes, kind, across.scattered(points, SCATTER), up.scattered(points, SCATTER), size)


def _shade(axes: Axes, unit_x: Array, unit_y: Array, shades: Array) -> None:
    """Without bands: where a mean is flat at the edge of one, the least noise would show as blotches."""
    pixels = middles(np.linspace(0, 1, PIXELS + 1))
    image = RegularGridInterpolator((unit_x, unit_y), shades)(tuple(np.meshgrid(pixels, pixels)))
    whole: dict[str, Any] = {"extent": (0, 1, 0, 1), "transform": axes.transAxes, "aspect": "auto"}
    axes.imshow(SHADES(image, bytes=True), origin="lower", interpolation="none", **whole)


def _contours(axes: Axes, x: Array, y: Array, heights: Array) -> None:
    levels = np.r_[-HIGHEST, height(np.arange(1, BANDS) / BANDS), HIGHEST]
    axes.contourf(x, y, np.ma.masked_invalid(heights), levels, colors=SHADES(np.linspace(0, 1, BANDS)))
    for chance, line in ((POSSIBLE, _DOUBT), (LIKELY, _DOUBT), (0.5, _BOUNDARY)):
        level = height(np.array([chance]))
        if (heights < level).any() and (heights > level).any():
            axes.contour(x, y, heights, level, **{f"{key}s": value for key, value in line.items()})


def _curve(axes: Axes, atlas: Atlas, view: View, top: float, size: float) -> None:
    unit, cells = _nodes(view.scales[0], view.edges[0])
    x, success, failure = view.scales[0].position(unit), view.success[cells], view.failure[cells]
    whole: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "linewidth": 0}
    axes.fill_between(x, 0, 1, where=np.isnan(success).tolist(), color=FORBIDDEN, **whole)
    axes.fill_between(
        x, 0, 1, where=failure > 0.5, facecolor="none", edgecolor=FAILURE, hatch="////", **whole
    )
    if atlas.results.has_boundary:
        axes.fill_between(x, success, color=SHADES(0.6), linewidth=0, zorder=0)
        axes.plot(x, success, **_BOUNDARY)
    for kind, points in trials_in(atlas, view) if size else ():
        level = {"success": 1.06, "miss": -0.06, "failed": 0.5}[kind] * top
        mark(axes, kind, view.scales[0].scattered(points, SCATTER), np.full(len(points), level), size)
    axes.set(ylim=(-0.12 * top, 1.12 * top), ylabel="mean " * view.averaged + "probability of success")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(top < 0.05)))


def trials_in(atlas: Atlas, view: View | None = None) -> Iterator[tuple[str, Array]]:
    for kind, points in atlas.trials.items():
        if view and view.through is not None:
            for scale in (scale for scale in atlas.relevant if scale not in view.scales):
                apart = np.abs(points[:, scale.column] - view.through[scale.column])
                points = points[apart <= (1e-9 if scale.choices else NEAR)]
        yield kind, points


def _nodes(scale: Scale, edges: Array) -> tuple[Array, Array]:
    """Places from 0 to 1 to interpolate between, and the cell of each. A stepped axis keeps its sharp steps."""
    cells = np.arange(len(edges) - 1)
    if scale.is_stepped(len(cells)):
        return np.column_stack([edges[:-1] + 1e-6, edges[1:]]).ravel(), np.repeat(cells, 2)
    return np.r_[0, middles(edges), 1], np.r_[0, cells, cells[-1]]
