"""`report`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.common import HERE, Directory, note_pending_edit
from orchestrator.exchange.folder import Folder
from orchestrator.text import printable


def report(
    directory: Directory = HERE,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", show_default="DIR/report.html")
    ] = None,
    figures: Annotated[
        bool,
        typer.Option(
            "--figures", help="Also save each figure as PNG, PDF and SVG, in figures/ beside the page."
        ),
    ] = False,
) -> None:
    """Write the map, and how it came about, as one HTML page. Safe while the campaign runs."""
    from orchestrator.report.notebook import CampaignView

    view = CampaignView(Folder.at(directory).root)
    note_pending_edit(view.campaign)
    page = view.report(output)
    print(printable(f"{view.headline}\nWrote {page}"))
    if figures:
        saved = view.save_figures(page.parent / "figures")
        print(printable(f"Wrote {len(saved)} files in {page.parent / 'figures'}"))
