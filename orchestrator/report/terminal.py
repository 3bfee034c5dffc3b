"""The map in characters: coloured blocks on a terminal, plain ASCII anywhere else."""

from collections.abc import Iterator

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from orchestrator.report.atlas import Atlas, View
from orchestrator.report.scales import Scale, cell_of, middles
from orchestrator.text import percent, printable, shorten

ROWS, MOST_COLUMNS = 18, 64
# From the 256 colours that nearly every terminal has. Each cell sets both of its own, so any theme will do.
# Five shades, so that a mean of a half, a third or a quarter does not flicker between two.
_SHADES = [f"color({number})" for number in (236, 23, 24, 25, 32)]
_RISKY, _FORBIDDEN = "color(52)", "color(244)"
_PLAIN_SHADES, _PLAIN_RISKY, _PLAIN_FORBIDDEN = " .:+=", "/", "~"
_MARKS = {
    "miss": ("○", "o", "color(222)"),
    "success": ("●", "#", "color(231)"),
    "failed": ("×", "X", "color(203)"),
}


def draw(atlas: Atlas, width: int, colour: bool) -> Text:
    view = atlas.projection(atlas.leading(2), MOST_COLUMNS)
    across, *rest = view.scales
    rows = ROWS if rest else len(_MARKS)
    labels = {rows - 1 - cell: text for cell, text in _ticks(rest[0], rows).items()} if rest else {}
    margin = max(map(cell_len, labels.values()), default=0) + 2
    columns = max(16, min(MOST_COLUMNS, width - margin - 6))
    wall, notch, corner, floor, foot = "│┤└─┬" if colour else "|++-+"

    lines = [Text(" " * (margin - 2) + rest[0].label, "bold")] if rest else []
    for row, cells in enumerate(_cells(atlas, view, columns, rows, colour)):
        label = labels.get(row, "")
        lines.append(
            Text(f"{' ' * (margin - 1 - cell_len(label))}{label} {notch if label else wall}") + cells
        )
    ticks = _ticks(across, columns)
    lines.append(Text(" " * margin + corner + "".join(foot if n in ticks else floor for n in range(columns))))
    lines.append(Text(_tick_labels(ticks, margin + 1)))
    lines.append(Text(" " * (margin + 1) + across.label.center(columns).rstrip(), "bold"))
    lines += [Text(), *(Text("  ") + line for line in _legend(atlas, view, colour))]
    return Text("\n").join(lines)


def _cells(atlas: Atlas, view: View, columns: int, rows: int, colour: bool) -> Iterator[Text]:
    """From the top row down. A coloured cell is two half blocks."""
    x, y = (np.linspace(0, 1, count + 1) for count in (columns, 2 * rows))
    flat = len(view.scales) == 1
    places = np.ix_(
        cell_of(view.edges[0], middles(x)), cell_of(np.r_[0, 1] if flat else view.edges[1], middles(y))
    )
    success, failure = ((each[:, None] if flat else each)[places] for each in (view.success, view.failure))
    success = success / view.top * atlas.results.has_boundary
    marks: dict[tuple[int, int], str] = {}
    for level, (kind, points) in enumerate(atlas.trials.items()):
        heights = np.full(len(points), level) if flat else cell_of(y[::2], points[:, view.scales[1].column])
        marks |= dict.fromkeys(zip(cell_of(x, points[:, view.scales[0].column]), heights, strict=True), kind)

    for row in reversed(range(rows)):
        line = Text()
        for column in range(columns):
            lower, upper = (
                _fill(success[column, n], failure[column, n], colour) for n in (2 * row, 2 * row + 1)
            )
            if mark := _MARKS.get(marks.get((column, row), "")):
                line.append(*((mark[0], f"{mark[2]} on {lower}") if colour else (mark[1],)))
            else:
                line.append(
                    *(("▀" if upper != lower else " ", f"{upper} on {lower}") if colour else (lower,))
                )
        yield line


def _fill(success: float, failure: float, colour: bool) -> str:
    if np.isnan(success):
        return _FORBIDDEN if colour else _PLAIN_FORBIDDEN
    if failure > 0.5:
        return _RISKY if colour else _PLAIN_RISKY
    shades = _SHADES if colour else _PLAIN_SHADES
    return shades[min(len(shades) - 1, int(success * len(shades)))]


def _legend(atlas: Atlas, view: View, colour: bool) -> Iterator[Text]:
    def swatch(fill: str) -> Text:
        return Text("  ", f"on {fill}") if colour else Text(2 * fill)

    keys = [
        Text.assemble(
            (f" {_MARKS[kind][0]} ", f"{_MARKS[kind][2]} on {_SHADES[0]}") if colour else _MARKS[kind][1],
            f" {kind} ({len(points)})",
        )
        for kind, points in atlas.trials.items()
        if len(points)
    ]
    if (view.failure > 0.5).any():
        keys.append(swatch(_fill(0, 1, colour)) + " runs fail here")
    if np.isnan(view.success).any():
        keys.append(swatch(_fill(np.nan, 0, colour)) + " not allowed")
    yield Text("   ").join(keys)
    if atlas.results.has_boundary:
        bar = Text().join(map(swatch, _SHADES if colour else _PLAIN_SHADES))
        meaning = printable(f"probability of success: {shorten(atlas.results.campaign.rule.text, 60)}")
        yield Text.assemble("0% [", bar, f"] {percent(view.top)}  {meaning}")
    if view.averaged:
        others = ", ".join(scale.name for scale in atlas.scales if scale not in view.scales)
        yield Text(f"Averaged over {others}.")


def _ticks(scale: Scale, cells: int) -> dict[int, str]:
    edges = np.linspace(0, 1, cells + 1)
    return {int(cell_of(edges, np.array(at))): text for at, text in scale.unit_ticks()}


def _tick_labels(ticks: dict[int, str], margin: int) -> str:
    line = ""
    for column, text in ticks.items():
        start = max(0, margin + column - cell_len(text) // 2)
        if not line or start > cell_len(line):
            line = set_cell_size(line, start) + text
    return line
