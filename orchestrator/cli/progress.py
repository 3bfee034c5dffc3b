"""What `run` shows: a line for each event, and on a terminal the live status below them."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from rich.live import Live
from rich.text import Text

from orchestrator.cli.status_text import describe
from orchestrator.exchange.folder import Folder
from orchestrator.scheduler.loop import STORAGE_ERRORS
from orchestrator.store.store import Store
from orchestrator.store.summary import summarise
from orchestrator.text import printable


class _Lines(logging.Handler):
    def __init__(self, path: Path, printing: bool) -> None:
        super().__init__()
        self._path, self._printing = path, printing
        self.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        line = printable(self.format(record)) + "\n"
        # Neither a full disk nor a closed terminal may stop the campaign.
        with suppress(OSError), open(self._path, "ab", 0) as file:
            file.write(line.encode())
        if self._printing:
            with suppress(OSError):
                print(line, end="", flush=True)


def log_events(folder: Folder, printing: bool = True) -> None:
    log = logging.getLogger("orchestrator")
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = [_Lines(folder.scheduler_log, printing)]


@contextmanager
def showing(folder: Folder, store: Store, live: bool, printing: bool = True) -> Iterator[Callable[[], None]]:
    """Yields the function to call when the store has changed."""
    log_events(folder, printing)
    if not (live and sys.stdout.isatty()):
        yield lambda: None
        return

    changed = Event()
    with Live(auto_refresh=False, transient=True) as panel:

        def redraw() -> None:
            while changed.wait() and panel.is_started:
                changed.clear()
                with suppress(*STORAGE_ERRORS):
                    panel.update(
                        Text.from_ansi("\n" + describe(summarise(folder, store), colour=True)), refresh=True
                    )
                time.sleep(0.5)

        Thread(target=redraw, daemon=True).start()
        changed.set()
        yield changed.set
