"""Figures of how the campaign went."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from orchestrator.report.drawing import (
    FAILURE,
    FORBIDDEN,
    INK,
    MISS,
    SHADES,
    SUCCESS,
    SURFACE,
    Picture,
    literal,
    styled,
)
from orchestrator.report.milestones import Milestone
from orchestrator.report.results import Results
from orchestrator.report.usage import Span
from orchestrator.text import time_unit

MOST_MODELS = 6
_MODEL_COLOURS = (SUCCESS, SURFACE, "#2a9d8f", "#e9b44c", "#b5651d", "#8e6bb0")
PARTIAL = "#a9b4c2"
_SPAN_COLOURS = {
    "success": SURFACE,
    "miss": "#dccfb8",
    "failed": FAILURE,
    "partial": PARTIAL,
    "interrupted": "#e9a23b",
    "running": "#8fbf9f",
}


@styled
def progress(results: Results, milestones: Sequence[Milestone]) -> Figure:
    if len(milestones) < 2:
        figure = Picture((5, 3.3))
        _tally(figure.subplots(), results)
        return figure
    figure = Picture((10, 3.3))
    left, right = figure.subplots(1, 2)
    _volumes(left, milestones)
    _tally(right, results)
    return figure


def _volumes(axes: Axes, milestones: Sequence[Milestone]) -> None:
    trials, found = [each.trials for each in milestones], [each.assessment for each in milestones]
    low, high = [each.volume_low for each in found], [each.volume_high for each in found]
    axes.plot(trials, [each.volume for each in found], "o-", color=SUCCESS, markersize=3.5, label="volume")
    axes.fill_between(trials, low, high, color=SHADES(0.4), label="80% interval")
    axes.set(xscale="log", xlabel="trials ended", ylabel="share of the space", ylim=(0, 1.3 * max(high) or 1))
    axes.set_xticks(trials, [f"{count:,}" for count in trials])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper right")


def _tally(axes: Axes, results: Results) -> None:
    for label, colour in (("success", SUCCESS), ("miss", MISS), ("failed", FAILURE), ("partial", PARTIAL)):
        if (counts := np.cumsum([0, *(trial.verdict == label for trial in results.ended)]))[-1]:
            axes.step(range(len(counts)), counts, where="post", color=colour, label=label)
    axes.set(xlabel="trials ended", xlim=(0, 1.02 * len(results.ended)))
    axes.set(ylabel="trials so far", ylim=(0, None))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.legend(loc="upper left")


@styled
def weights(milestones: Sequence[Milestone]) -> Figure:
    figure = Picture((10, 2.9))
    axes = figure.subplots()
    names = list(dict.fromkeys(name for milestone in reversed(milestones) for name in milestone.weights))
    shares = np.array([[milestone.weights.get(name, 0) for milestone in milestones] for name in names])
    order = np.argsort(-shares.sum(1) - shares[:, -1])
    named = [row for row in order if shares[row].max() >= 0.01][:MOST_MODELS]
    layers = [(names[row], shares[row]) for row in named]
    others = np.delete(shares, named, axis=0).sum(0)
    layers += [("others", others)] * bool(others.max() >= 0.01)
    bottom = np.zeros(len(milestones))
    for (name, share), colour in zip(layers, [*_MODEL_COLOURS[: len(named)], FORBIDDEN], strict=False):
        axes.bar(
            range(len(share)), share, 0.85, bottom, color=colour, label=literal(f"{name} ({share[-1]:.0%})")
        )
        bottom += share
    axes.set_xticks(range(len(milestones)), [f"{milestone.trials:,}" for milestone in milestones])
    axes.set(xlabel="trials ended", ylabel="weight", ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right center", reverse=True, title="model (weight now)", alignment="left")
    return figure


@styled
def timeline(spans: Sequence[Span]) -> Figure:
    lanes, began = 1 + max(span.lane for span in spans), min(span.start for span in spans)
    length = max(1e-3, max(span.end for span in spans) - began)
    unit, seconds = time_unit(length)
    figure = Picture((10, min(5, 1.5 + 0.2 * lanes)))
    axes, crowd = figure.subplots(), len(spans) > 1000
    for kind, colour in _SPAN_COLOURS.items():
        rows = [
            ((s.start - began) / seconds, (s.end - began) / seconds, s.lane + 1)
            for s in spans
            if s.kind == kind
        ]
        if rows:
            bars = [[(a, y - 0.4), (b, y - 0.4), (b, y + 0.4), (a, y + 0.4)] for a, b, y in rows]
            edge = 0 if crowd else 0.5
            axes.add_collection(
                PolyCollection(
                    bars, facecolors=colour, edgecolors="white", linewidths=edge, label=kind, rasterized=crowd
                )
            )
        if rows and kind == "interrupted":
            axes.plot(
                *np.array(rows).T[1:], "|", color=INK, markersize=min(14, 200 / lanes), rasterized=crowd
            )
    axes.set(xlim=(0, length / seconds), ylim=(lanes + 0.6, 0.4), ylabel="slot")
    axes.set_xlabel(f"{unit} since the first trial started")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside lower center", ncols=len(_SPAN_COLOURS))
    return figure
