"""`audit`."""

from typing import Annotated

import typer

from orchestrator.cli.amend import send
from orchestrator.cli.common import HERE, Directory
from orchestrator.errors import UserError
from orchestrator.exchange.folder import Folder


def audit(
    directory: Directory = HERE,
    count: Annotated[int, typer.Option("--trials", min=1, max=200, help="How many.")] = 8,
) -> None:
    """Add a few trials that test the map, on top of the budget. `status` shows how it fared."""
    from orchestrator.report.results import Results

    results = Results.read(folder := Folder.at(directory))
    if not results.has_boundary:
        raise UserError(f"{results.why_no_boundary} So there is no map to test.")
    learner = results.learner
    learner.adopt([trial.parameters for trial in results.trials if not trial.ended])
    points = learner.audit(count)
    if not points:
        raise UserError("Every point has been run, so there is nothing left to test.")
    reasons = [learner.reason(point.pop("_id")) for point in points]
    send(folder, "audit", points=points, reasons=reasons, forecasts=learner.predict(points).tolist())
