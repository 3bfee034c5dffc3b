"""Figures of several panels: each pair of parameters, each parameter alone, and where runs fail."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from orchestrator.report.atlas import Atlas, View
from orchestrator.report.drawing import FAILURE, SURFACE, Picture, literal, set_axis, styled
from orchestrator.report.maps import SMALL_MARKS, colour_bar, draw, legend
from orchestrator.report.scales import Scale, cell_of
from orchestrator.text import percent, shorten

MOST_PAIRED, MOST_ALONE, MOST_BARS = 5, 12, 25


def paired(atlas: Atlas) -> list[Scale]:
    return atlas.leading(min(MOST_PAIRED, max(3, len(atlas.relevant))))


def pairs(atlas: Atlas) -> Figure:
    return _corner(atlas, atlas.projection)


def slices(atlas: Atlas) -> Figure:
    return _corner(atlas, atlas.slice)


@styled
def _corner(atlas: Atlas, look: Callable[[Sequence[Scale], int], View]) -> Figure:
    scales = paired(atlas)
    views = {pair: look([scales[n] for n in pair], 48) for pair in combinations(range(len(scales)), 2)}
    in_a_row, side = len(views) <= 3, len(scales) - 1
    figure = Picture((10, 3.6) if in_a_row else (10, 9.4))
    grid = figure.add_gridspec(*((1, len(views)) if in_a_row else (side, side)))
    highest = max(views.values(), key=lambda view: view.top)
    for n, ((column, row), view) in enumerate(views.items()):
        axes = figure.add_subplot(grid[n] if in_a_row else grid[row - 1, column])
        # In a grid, only the outer panels name their axes.
        named = "xy" if in_a_row else "x" * (row == side) + "y" * (column == 0)
        draw(axes, atlas, view, highest.top, SMALL_MARKS, named)
    if in_a_row:
        colour_bar(figure, figure.axes, atlas, highest, aspect=22)
    else:
        corner = figure.add_subplot(grid[0, -1])
        corner.set_axis_off()
        colour_bar(figure, None, atlas, highest, cax=corner.inset_axes((0.5, 0, 0.07, 1)))
    legend(figure, atlas, list(views.values()))
    return figure


@styled
def influence(atlas: Atlas) -> Figure:
    scales = sorted(atlas.scales, key=lambda scale: -atlas.influence[scale.column])[:MOST_BARS]
    shares = [atlas.influence[scale.column] for scale in scales]
    figure = Picture((7, 0.8 + 0.28 * len(scales)))
    axes = figure.subplots()
    bars = axes.barh(range(len(scales)), shares, 0.65, color=SURFACE)
    axes.bar_label(bars, [f"{share:.0%}" for share in shares], padding=4)
    axes.set_yticks(range(len(scales)), [literal(shorten(scale.name, 32)) for scale in scales])
    axes.set(xlim=(0, 1.12 * max(*shares, 0.01)), xlabel="successes lost when this parameter is drawn anew")
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


@styled
def profiles(atlas: Atlas) -> Figure:
    views = [atlas.projection([scale], 48) for scale in atlas.leading(MOST_ALONE)]
    figure, top = _small_multiples(len(views)), max(view.top for view in views)
    for axes, view in zip(figure.axes, views, strict=True):
        draw(axes, atlas, view, top, size=0)
        axes.set(ylabel="", ylim=(0, 1.04 * top))
    figure.supylabel("mean probability of success", fontsize=9)
    return figure


@styled
def failures(atlas: Atlas) -> Figure:
    """Counted from the trials themselves, with no model."""
    ended = np.vstack([atlas.failures, atlas.successes, atlas.misses])
    failed = np.arange(len(ended)) < len(atlas.failures)
    tallies = {}
    for scale in atlas.scales:
        edges = scale.edges(int(np.clip(len(ended) // 10, 4, 10)))
        cells = cell_of(edges, ended[:, scale.column])
        tallies[scale] = edges, *(np.bincount(cells, each, len(edges) - 1) for each in (failed, None))
    # Largest where the failures crowd into few cells, as with chi-squared.
    telling = sorted(tallies, key=lambda s: -np.sum(tallies[s][1] ** 2 / np.maximum(1, tallies[s][2])))[:4]
    figure = _small_multiples(len(telling))
    for axes, scale in zip(figure.axes, telling, strict=True):
        edges, bad, total = tallies[scale]
        places = scale.position(edges)
        axes.bar(
            places[:-1],
            bad / np.maximum(1, total),
            np.diff(places),
            align="edge",
            color=FAILURE,
            edgecolor="white",
        )
        axes.axhline(
            failed.mean(),
            color="grey",
            linewidth=0.7,
            linestyle="--",
            label=f"overall: {percent(failed.mean())}",
        )
        axes.set_ylim(0, 1.04)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        set_axis(axes, "x", scale, most_ticks=4)
    figure.axes[0].set_ylabel("trials that failed")
    figure.axes[-1].legend()
    return figure


def _small_multiples(count: int) -> Figure:
    columns = count if count <= 5 else 5 if count in (9, 10) else 3 if count == 6 else 4
    rows = -(-count // columns)
    figure = Picture((min(10, 3.6 * columns), 0.5 + 2.0 * rows))
    for n in range(count):
        figure.add_subplot(rows, columns, n + 1)
    return figure
