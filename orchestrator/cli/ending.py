"""What `run` shows when the campaign has ended: the status, and the map in the terminal and as a picture."""

import shlex
import sys

from rich.console import Console
from rich.text import Text

from orchestrator.cli.status_text import describe
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.store.store import Store
from orchestrator.store.summary import summarise
from orchestrator.text import printable

SAMPLES = 1 << 14  # a quarter of the report's


def show_ending(folder: Folder, store: Store) -> None:
    print("\n" + describe(summarise(folder, store), colour=sys.stdout.isatty()))
    try:
        _show_map(folder, store)
    except Exception as error:  # The campaign has ended well, whatever becomes of its picture.
        print(printable(f"\nThe map could not be drawn or saved: {error}"))


def _show_map(folder: Folder, store: Store) -> None:
    from orchestrator.report.results import Results

    results = Results.read(folder, store)
    if not results.ended:
        return
    from orchestrator.report import drawing, listings, maps, terminal
    from orchestrator.report.atlas import Atlas

    atlas, console = Atlas(results, SAMPLES), Console(highlight=False, soft_wrap=True)
    colour = (
        console.color_system in ("256", "truecolor") and console.encoding == "utf-8" and not console.no_color
    )
    console.print(Text("\n") + terminal.draw(atlas, console.width, colour))
    print(f"\n{atlas.headline}", flush=True)
    if results.failures:
        print(printable(listings.where_runs_fail(atlas)), flush=True)
    picture = folder.root / "map.png"
    files.write_whole(picture, drawing.render(maps.overview(atlas), "png", dpi=130))
    place = shlex.quote(str(folder.root))
    print(printable(f"Wrote {picture}. For the whole picture: orchestrator report {place}"))
