"""All that a report says, each part worked out when it is first asked for."""

from collections.abc import Callable
from functools import cached_property, partial

from matplotlib.figure import Figure

from orchestrator.report import charts, maps, panels
from orchestrator.report.atlas import Atlas
from orchestrator.report.milestones import Milestone, find_milestones
from orchestrator.report.regions import Region, find_regions
from orchestrator.report.results import Results
from orchestrator.report.surface import Surface, find_surface, surface_figure
from orchestrator.report.usage import Span, find_spans


class Findings:
    def __init__(self, results: Results) -> None:
        self.results, self.atlas = results, Atlas(results)

    @cached_property
    def regions(self) -> list[Region]:
        return find_regions(self.atlas)

    @cached_property
    def milestones(self) -> list[Milestone]:
        return find_milestones(self.atlas)

    @cached_property
    def surface(self) -> Surface | None:
        return find_surface(self.atlas)

    @cached_property
    def spans(self) -> list[Span]:
        return find_spans(self.results.attempts, self.results.trials, self.results.last_heard)

    @cached_property
    def figures(self) -> dict[str, Callable[[], Figure]]:
        """How to draw each figure that this campaign has something to show in."""
        results, atlas = self.results, self.atlas
        dims, mapped = len(atlas.scales), results.has_boundary
        possible: dict[str, tuple[object, Callable[[], Figure]]] = {
            "map": (results.ended, partial(maps.overview, atlas)),
            "pairs": (results.ended and dims > 2, partial(panels.pairs, atlas)),
            "slices": (mapped and dims > 2, partial(panels.slices, atlas)),
            "surface": (self.surface, self._surface_figure),
            "influence": (mapped and dims > 1, partial(panels.influence, atlas)),
            "profiles": (mapped and dims > 1, partial(panels.profiles, atlas)),
            "failures": (len(atlas.failures), partial(panels.failures, atlas)),
            "progress": (results.ended, lambda: charts.progress(results, self.milestones)),
            "weights": (
                results.assessment and results.learner.weights(),
                lambda: charts.weights(self.milestones),
            ),
            "timeline": (self.spans, lambda: charts.timeline(self.spans)),
        }
        return {name: draw for name, (applies, draw) in possible.items() if applies}

    def _surface_figure(self) -> Figure:
        assert self.surface
        return surface_figure(self.atlas, self.surface)
