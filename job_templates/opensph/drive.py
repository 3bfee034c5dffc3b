"""Run opensph-impact on the decks in this folder, from the last saved state if any, and write bodies.txt.

OpenSPH writes its states in place, and restarts its clock when it loads one. So a state becomes a
checkpoint (saved_PHASE_TIME.ssf) only once the next has been begun, and its time goes back into the deck.
"""

import argparse
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

SCRATCH = Path("opensph")
PHASES = ("frag", "reac")
POLL_SECONDS = 0.5


def moment(state: Path) -> tuple[int, float]:
    _, phase, time = state.stem.split("_")
    return PHASES.index(phase), float(time)


def states(folder: Path, prefix: str) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob(f"{prefix}_*.ssf"), key=moment)


def keep(whole: list[Path]) -> None:
    """Make the newest of these states the checkpoint, and drop all older ones."""
    if whole:
        whole[-1].replace(whole[-1].name.replace("state", "saved"))
        for old in whole[:-1] + states(Path(), "saved")[:-1]:
            old.unlink()


def override(phase: str, settings: dict[str, object]) -> None:
    """The last line to set a key wins."""
    with (SCRATCH / f"{phase}.cnf").open("a") as deck:
        deck.writelines(f"\n{key} = {value}\n" for key, value in settings.items())


def run(program: str) -> None:
    command = [program, "-o", str(SCRATCH)]
    if saved := states(Path(), "saved"):
        phase, time = moment(saved[-1])
        print(f"{PHASES[phase]}: loading the state at {time:.1f} s", flush=True)
        override(PHASES[phase], {"run.start_time": time})
        command += ["-i", str(shutil.copy(saved[-1], SCRATCH / "start.ssf"))]
    with subprocess.Popen(command) as process:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
            keep(states(SCRATCH, "state")[:-1])
    if process.returncode:
        sys.exit(f"{program} ended with status {process.returncode}; its own message is in the output.")
    keep(states(SCRATCH, "state"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the opensph-impact executable")
    program = parser.parse_args().program
    if not shutil.which(program):
        sys.exit(f"{program} was not found. Install OpenSPH, and set `opensph` in campaign.toml to its path.")
    shutil.rmtree(SCRATCH, ignore_errors=True)
    SCRATCH.mkdir()
    for deck in Path().glob("*.cnf"):
        shutil.copy(deck, SCRATCH)
    for phase in PHASES:
        override(phase, {"run.output.type": "state_file", "run.output.name": f"state_{phase}_%t.ssf"})
    run(program)

    # A run of no length turns the last state into text.
    as_text = {"run.output.type": "text_file", "run.output.name": "bodies.txt", "run.end_time": 0}
    override("reac", as_text | {"run.output.quantitites": "position | velocity | mass"})  # OpenSPH's spelling
    run(program)
    (SCRATCH / "bodies.txt").replace("bodies.txt")


if __name__ == "__main__":
    main()
