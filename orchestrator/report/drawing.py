"""What all figures share: colours, axes in the user's units, trials, and saving."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from orchestrator.learning.arrays import Array
from orchestrator.report.scales import Scale
from orchestrator.text import printable

P = ParamSpec("P")

# Told apart by lightness and by the marker's shape too, for print and for colour-blind readers.
INK, SUCCESS, MISS, FAILURE, FORBIDDEN = "#1c2733", "#0b3c6f", "#8a6d4b", "#c8341f", "#c9ccd1"
SURFACE = "#5c9fd6"
SHADES = LinearSegmentedColormap.from_list("success", ["#fbf7ef", "#d3e4ec", "#9cc7e4", SURFACE])
MARKERS: dict[str, dict[str, Any]] = {
    "success": {
        "marker": "o",
        "markerfacecolor": SUCCESS,
        "markeredgecolor": "white",
        "markeredgewidth": 0.5,
    },
    "miss": {"marker": "o", "markerfacecolor": "white", "markeredgecolor": MISS, "markeredgewidth": 0.9},
    "failed": {"marker": "x", "markeredgecolor": FAILURE, "markeredgewidth": 1.3},
}
MOST_VECTOR_MARKERS = 500
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "hatch.linewidth": 0.6,
    "hatch.color": FAILURE,
    "text.usetex": False,
    "figure.constrained_layout.use": True,
    # Journals refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "orchestrator",
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
}


class Picture(Figure):
    """A figure that a notebook shows although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return render(self, "png", dpi=110)


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Our style for this figure only, so that a notebook's own stays as it is."""

    @wraps(draw)
    def in_style(*arguments: P.args, **keywords: P.kwargs) -> Figure:
        with matplotlib.rc_context(_STYLE):
            return draw(*arguments, **keywords)

    return in_style


def render(figure: Figure, kind: str, dpi: int = 200) -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        figure.savefig(content, format=kind, dpi=dpi)
    return content.getvalue()


def literal(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as a formula."""
    return printable(text).replace("$", r"\$")


def set_axis(axes: Axes, which: str, scale: Scale, named: bool = True, most_ticks: int = 6) -> None:
    ticks = scale.ticks(most_ticks)
    axes.set(**{f"{which}scale": "log" if scale.log else "linear"})
    axis = getattr(axes, f"{which}axis")
    crowded = which == "x" and sum(len(text) + 1 for text in ticks.values()) > 6.5 * most_ticks
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(list(ticks), [literal(text) * named for text in ticks.values()], **slant)
    axis.set_minor_formatter(NullFormatter())
    axes.set(**{f"{which}lim": scale.limits, f"{which}label": literal(scale.label) * named})


def mark(axes: Axes, kind: str, x: Array, y: Array, size: float) -> None:
    crowd = len(x) > MOST_VECTOR_MARKERS
    style: dict[str, Any] = MARKERS[kind] | {"markersize": size * (1.15 if kind == "success" else 0.9)}
    style["markeredgewidth"] *= min(1, size / 4.5)
    axes.plot(x, y, linestyle="none", clip_on=False, zorder=5, rasterized=crowd, in_layout=False, **style)
