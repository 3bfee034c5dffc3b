"""Carrying work from one attempt's folder to the next: finished stages, and checkpoints.

No attempt writes to an earlier one's folder, so a checkpoint that proves bad leaves the one before it.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Offer, Stage

Stamps = dict[str, list[int]]  # path in the work folder: size and time of change


def stamps(work: Path, globs: list[str]) -> Stamps:
    matches = [match for pattern in globs for match in work.glob(pattern)]
    paths = [path for match in matches for path in (match.rglob("*") if match.is_dir() else [match])]
    found = {str(path.relative_to(work)): path.stat() for path in paths if path.is_file()}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in found.items()}


@dataclass(frozen=True)
class Position:
    """The stage that an attempt is in, written as the stage starts."""

    stage_key: str
    globs: list[str]
    at_start: Stamps
    finished_a_stage: bool

    def saved_since(self, work: Path) -> bool:
        return any(self.at_start.get(name) != stamp for name, stamp in stamps(work, self.globs).items())


def _position(folder: Folder, trial: int, attempt: int) -> Position | None:
    content = files.read(folder.record(trial, attempt, "position"))
    return Position(**content) if content else None


def progressed(folder: Folder, trial: int, attempt: int) -> bool:
    """Whether an attempt left anything new for the next one."""
    position = _position(folder, trial, attempt)
    return bool(position and (position.finished_a_stage or position.saved_since(folder.work(trial, attempt))))


class Carrier:
    def __init__(self, offer: Offer, folder: Folder) -> None:
        self.offer, self.folder = offer, folder
        self.work = folder.work(offer.trial, offer.attempt)
        self.earlier = range(offer.attempt - 1, offer.oldest_usable_attempt - 1, -1)
        self.restored_from: int | None = None
        self.restored: Stamps = {}
        self.position: Position | None = None
        self.finished_a_stage = False

    def open_work_folder(self) -> list[Stage]:
        """Make the folder as the last finished stage left it, and return the stages still to run."""
        stages = self.offer.stages
        files.make_folder(self.work.parent)
        self.work.mkdir(files.FOLDER_MODE)
        for done in range(len(stages) - 1, 0, -1):
            for attempt in self.earlier:
                if (snapshot := self._snapshot(attempt, stages[done - 1])).is_dir():
                    shutil.copytree(snapshot, self.work, symlinks=True, dirs_exist_ok=True)
                    return stages[done:]
        return stages

    def enter(self, stage: Stage) -> bool:
        """Bring in the stage's newest checkpoint, and say whether there was one."""
        self.restored_from, self.restored = self._newest_checkpoint(stage), {}
        globs = stage.checkpoint.files if stage.checkpoint else []
        if stage.checkpoint and self.restored_from:
            source = self.folder.work(self.offer.trial, self.restored_from)
            for name in stamps(source, globs):
                (self.work / name).parent.mkdir(files.FOLDER_MODE, parents=True, exist_ok=True)
                shutil.copy2(source / name, self.work / name)
            self.restored = stamps(self.work, globs)
        if stage.checkpoint:
            for flag in filter(None, (stage.checkpoint.stop_file, stage.checkpoint.finished)):
                (self.work / flag).unlink(missing_ok=True)
        if stage.checkpoint or len(self.offer.stages) > 1:
            self._note(Position(stage.key, globs, stamps(self.work, globs), self.finished_a_stage))
        return self.restored_from is not None

    def leave(self, stage: Stage) -> None:
        """Copy the folder aside, since the next stage may change what this one wrote."""
        snapshot = self._snapshot(self.offer.attempt, stage)
        draft = snapshot.with_name(f"{snapshot.name}.partial")
        shutil.copytree(self.work, draft, symlinks=True, ignore=_special_files)
        files.move(draft, snapshot)
        self.finished_a_stage = True
        self._note(Position("", [], {}, finished_a_stage=True))

    def saved(self) -> bool:
        return bool(self.position and self.position.saved_since(self.work))

    def stale_files(self) -> set[str]:
        """Files that came with the checkpoint and that this attempt has not written since."""
        now = stamps(self.work, self.position.globs if self.position else [])
        return {name for name, stamp in self.restored.items() if now.get(name) == stamp}

    def reject_checkpoint(self) -> None:
        assert self.restored_from
        files.publish(self._record(self.restored_from, "rejected"), self.offer.attempt)

    def drop_snapshots(self) -> None:
        for snapshot in self._record(self.offer.attempt, "").parent.glob("*-stage-*"):
            shutil.rmtree(snapshot, ignore_errors=True)

    def _newest_checkpoint(self, stage: Stage) -> int | None:
        for attempt in self.earlier:
            position = _position(self.folder, self.offer.trial, attempt)
            if (
                position
                and position.stage_key == stage.key
                and position.saved_since(self.folder.work(self.offer.trial, attempt))
                and not self._record(attempt, "rejected").exists()
            ):
                return attempt
        return None

    def _note(self, position: Position) -> None:
        self.position = position
        self.folder.make_records(self.offer.trial)
        files.publish(self._record(self.offer.attempt, "position"), position)

    def _snapshot(self, attempt: int, stage: Stage) -> Path:
        return self._record(attempt, f"stage-{stage.key}")

    def _record(self, attempt: int, kind: str) -> Path:
        return self.folder.record(self.offer.trial, attempt, kind)


def _special_files(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_fifo() or Path(folder, name).is_socket()]
