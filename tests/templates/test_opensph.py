"""Against the real program, where OPENSPH names opensph-impact or it is on the PATH."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import jinja2
import pytest

from job_templates.opensph import drive

TEMPLATE = Path(drive.__file__).parent
PROGRAM = shutil.which(os.environ.get("OPENSPH", "opensph-impact"))
needs_opensph = pytest.mark.skipif(not PROGRAM, reason="set OPENSPH to the path of opensph-impact")


def prepare(folder):
    """An impact at Benz and Asphaug's disruption energy."""
    constants = tomllib.loads((TEMPLATE / "campaign.toml").read_text())["constants"]
    values = constants | {"velocity": 5, "angle": 45, "mass_ratio": 72, "threads": 1, "days": 0.5}
    folder.mkdir()
    for deck in TEMPLATE.glob("*.cnf"):
        template = jinja2.Template(deck.read_text(), undefined=jinja2.StrictUndefined)
        (folder / deck.name).write_text(template.render(values))
    return folder


def finish(folder):
    command = [sys.executable, drive.__file__, PROGRAM]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    subprocess.run(
        [sys.executable, TEMPLATE / "satellites.py", "bodies.txt", "--target-km=100"], cwd=folder, check=True
    )
    return log, json.loads((folder / "result.json").read_text())["remnant"]


@needs_opensph
@pytest.mark.slow
def test_a_run_killed_in_each_phase_continues_to_about_the_same_remnant(tmp_path):
    _, expected = finish(prepare(tmp_path / "calm"))
    assert 0.4 < expected < 0.75

    for phase in drive.PHASES:
        killed, continued = (
            prepare(tmp_path / f"killed in {phase}"),
            prepare(tmp_path / f"continued in {phase}"),
        )
        with subprocess.Popen(
            [sys.executable, drive.__file__, PROGRAM], cwd=killed, process_group=0
        ) as process:
            while not any(drive.moment(state)[1] > 0 for state in killed.glob(f"saved_{phase}_*.ssf")):
                assert process.poll() is None, "it ended before it could be killed"
                time.sleep(0.01)
            os.killpg(process.pid, signal.SIGKILL)
        for state in killed.glob("saved_*.ssf"):
            shutil.copy(state, continued)
        log, remnant = finish(continued)
        assert log.startswith(f"{phase}: loading") and "stabilization" not in log
        assert remnant == pytest.approx(expected, abs=0.05)


def test_only_the_newest_whole_state_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drive.SCRATCH.mkdir()
    Path("saved_frag_20.0.ssf").touch()
    for name in ("frag_200.0", "reac_900.5", "reac_10000.5", "reac_20000.5"):
        (drive.SCRATCH / f"state_{name}.ssf").touch()
    drive.keep(drive.states(drive.SCRATCH, "state")[:-1])
    assert sorted(map(str, Path().rglob("*.ssf"))) == [
        "opensph/state_reac_20000.5.ssf",
        "saved_reac_10000.5.ssf",
    ]


def test_a_missing_program_is_named(tmp_path):
    ended = subprocess.run(
        [sys.executable, drive.__file__, tmp_path / "none"], capture_output=True, text=True
    )
    assert ended.returncode == 1 and "was not found. Install OpenSPH" in ended.stderr
