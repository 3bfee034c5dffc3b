"""A campaign from Python: its trials, predictions and figures."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.campaign.table import suggest
from orchestrator.errors import UserError
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.report.results import Results
from orchestrator.tabular.writing import trial_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from orchestrator.learning import Learner
    from orchestrator.learning.arrays import Array
    from orchestrator.learning.quality import Assessment
    from orchestrator.report.findings import Findings

FORMATS = ("png", "pdf", "svg")


def open_campaign(directory: str | os.PathLike[str] = ".") -> "CampaignView":
    """The campaign as it stands now. This only reads, so it is safe while the campaign runs."""
    return CampaignView(Folder.at(Path(directory).expanduser()).root)


class CampaignView:
    """One moment of a campaign. Open it again for later results."""

    def __init__(self, root: Path) -> None:
        self.root, self._results = root, Results.read(Folder(root))
        self.campaign = self._results.campaign

    def __repr__(self) -> str:
        results = self._results
        return (
            f"<campaign {self.root.name!r}, where {self.campaign.rule.text!r}: {len(results.successes)} success, "
            f"{len(results.misses)} miss, {len(results.failures)} failed>"
        )

    def trials(self) -> "DataFrame":
        """The columns of `orchestrator trials`, indexed by trial. `success` is <NA> without an outcome."""
        from pandas import DataFrame

        header, *rows = trial_rows(self._results.trials, self.campaign.space.parameters)
        frame = DataFrame(rows, columns=header).astype({header[-2]: "boolean"})
        return frame.set_index(header[0])

    def predict(self, points: Any) -> "Array":
        """The probability of success. Takes a DataFrame, dictionaries, or rows in the order of the parameters."""
        return self._results.predict(_plain(points))

    def failure_probability(self, points: Any) -> "Array":
        """The probability that a run fails, and so has no outcome."""
        return self.learner.failure_probability(_plain(points))

    @property
    def learner(self) -> "Learner":
        """Fitted to the trials. What you tell it does not reach the campaign."""
        return self._results.learner

    @property
    def headline(self) -> str:
        return self._findings.atlas.headline

    @property
    def assessment(self) -> "Assessment | None":
        """The region's volume and the map's quality, with intervals. None until both outcomes are seen."""
        return self._results.assessment

    def map(self, x: str, y: str | None = None, at: Mapping[str, Any] | None = None) -> "Figure":
        """Along one or two parameters. Others are averaged over, or with `at` held: at the values
        given there, and otherwise at a typical point of the region."""
        from orchestrator.report import maps

        atlas = self._findings.atlas
        scales = {scale.name: scale for scale in atlas.scales}
        along = [x] if y is None else [x, y]
        for name in (name for name in (*along, *(at or ())) if name not in scales):
            raise UserError(f"{name!r} is not a parameter. {suggest(name, scales)}")
        if len({*along, *(at or ())}) < len(along) + len(at or ()):
            raise UserError("name each parameter once: as x, as y, or in `at`.")
        through = None
        if at is not None:
            for name in (name for name in at if not scales[name].axis.parameter.contains(at[name])):
                raise UserError(f"at: {name} = {at[name]!r:.60} is outside its bounds or choices.")
            through = atlas.cube.encode([{**atlas.cube.decode(atlas.focus[None])[0], **at}])[0]
        return maps.single(atlas, [scales[name] for name in along], through)

    def figure(self, name: str = "map") -> "Figure":
        """One figure of the report, as a Matplotlib figure."""
        known = self._findings.figures
        if name not in known:
            raise UserError(f"this campaign has no figure {name!r}. {suggest(name, known)}")
        return known[name]()

    def figures(self) -> dict[str, "Figure"]:
        return {name: draw() for name, draw in self._findings.figures.items()}

    def save_figures(self, directory: str | os.PathLike[str], formats: Iterable[str] = FORMATS) -> list[Path]:
        from orchestrator.report.drawing import render

        kinds = [formats] if isinstance(formats, str) else list(formats)
        for kind in (kind for kind in kinds if kind not in FORMATS):
            raise UserError(f"cannot save figures as {kind!r}. {suggest(kind, FORMATS)}")
        Path(directory).mkdir(parents=True, exist_ok=True)
        saved = []
        for name, figure in self.figures().items():
            for kind in kinds:
                saved.append(Path(directory, f"{name}.{kind}"))
                files.write_whole(saved[-1], render(figure, kind, dpi=300))
        return saved

    def report(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html in the campaign folder."""
        from orchestrator.report.html import render_page

        page = self.root / "report.html" if path is None else Path(path)
        page = page / "report.html" if page.is_dir() else page
        if page.suffix.lower() not in (".html", ".htm"):
            raise UserError(f"{page}: the report is a web page, so give it a name that ends in .html.")
        page.parent.mkdir(parents=True, exist_ok=True)
        files.write_whole(page, render_page(self._findings).encode())
        return page

    @cached_property
    def _findings(self) -> "Findings":
        from orchestrator.report.findings import Findings

        return Findings(self._results)


def _plain(points: Any) -> Sequence[Any]:
    """A DataFrame's columns go by name, and a dictionary of columns is one too."""
    from pandas import DataFrame, Series

    if isinstance(points, Mapping) and any(
        hasattr(v, "__len__") and not isinstance(v, str) for v in points.values()
    ):
        points = DataFrame(dict(points))
    if isinstance(points, Series):
        return [points.to_dict()]
    rows: Sequence[Any] = points.to_dict("records") if isinstance(points, DataFrame) else points
    return rows
