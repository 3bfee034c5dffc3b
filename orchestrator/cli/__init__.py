"""The commands. Each imports what it needs when called, so that `--help` and `status` stay light."""

import atexit
import gc
import io
import os
import sys

import typer

from orchestrator.cli import amend, audit, check, logs, report, run, start, status, tables, trials
from orchestrator.errors import Replaced, UserError
from orchestrator.exchange import files
from orchestrator.text import printable

app = typer.Typer(
    help="Find where in its parameter space an expensive simulator shows a behaviour.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    start.demo,
    start.init,
    check.check,
    run.run,
    run.resume,
    status.status,
    run.stop,
    trials.trials,
    logs.logs,
    tables.import_runs,
    tables.predict,
    report.report,
    amend.retry,
    amend.exclude,
    audit.audit,
):
    app.command("import" if command is tables.import_runs else None)(command)


def main() -> None:
    files.tighten_umask()
    # BLAS starts a thread for each core as it loads, which head nodes with a process limit forbid.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for Greek names where the locale has none
    gc.set_threshold(50_000)  # Imports and stores make many objects that stay, and each search visits them.
    atexit.register(gc.freeze)  # spares a last search of every object, whose memory is about to go anyway
    try:
        app(prog_name="orchestrator")
    except (UserError, Replaced, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except Exception as error:
        from sqlalchemy.exc import DBAPIError

        from orchestrator.store.database import describe

        if not isinstance(error, DBAPIError):
            raise
        sys.exit(f"error: cannot use the store: {describe(error)}")
