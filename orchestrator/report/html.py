"""The report as one HTML page that needs no other file and no network."""

import base64
import hashlib
import time
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from orchestrator import text
from orchestrator.report import drawing, listings, maps, panels, usage
from orchestrator.report.findings import Findings
from orchestrator.report.results import Results
from orchestrator.tabular.writing import table_cell, trial_rows

MOST_ROWS, MOST_COLUMNS = 500, 40


def render_page(findings: Findings) -> str:
    loader = PackageLoader("orchestrator.report", "page")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        finalize=lambda value: text.printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "percent": text.percent,
        "counted": text.counted,
        "show": text.show,
        "cell": table_cell,
    }
    script = loader.get_source(environment, "page.js")[0]

    def picture(name: str) -> str:
        return base64.b64encode(drawing.render(findings.figures[name](), "svg")).decode()

    results = findings.results
    page = environment.get_template("page.html.j2").render(
        findings=findings,
        results=results,
        campaign=results.campaign,
        atlas=findings.atlas,
        listings=listings,
        usage=usage.by_cause(findings.spans),
        picture=picture,
        held_at=maps.held_at,
        duration=text.duration,
        near=maps.NEAR,
        paired=panels.paired(findings.atlas),
        rows=_latest_trials(results),
        script=Markup(script),
        # The page's policy lets only this script run.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        made=time.strftime("%Y-%m-%d %H:%M %Z"),
        version=version("orchestrator"),
    )
    return page.lstrip()


def _latest_trials(results: Results) -> list[list[Any]]:
    """Where columns must go, the last two stay: the outcome, and the cause of a failure."""
    rows = trial_rows(results.trials[-MOST_ROWS:], results.campaign.space.parameters)
    return [[*cells[: MOST_COLUMNS - 2], success, cause] for *cells, success, cause in rows]
