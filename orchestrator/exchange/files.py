"""File operations that stay correct on a shared file system."""

import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

# Whoever can write an offer runs code as its owner, so these hold whatever the umask.
FOLDER_MODE = 0o755
FILE_MODE = 0o644


def tighten_umask() -> None:
    """For files that others create on our behalf: simulators, libraries and the batch system."""
    os.umask(os.umask(0o077) | 0o022)


def token() -> str:
    return os.urandom(5).hex()


def make_folder(path: Path) -> None:
    path.mkdir(FOLDER_MODE, exist_ok=True)


def guarded(path: str, flags: int) -> int:
    """An opener for files that other users cannot write."""
    return os.open(path, flags, FILE_MODE)


def publish(path: Path, content: Any) -> None:
    """Write JSON so that readers see all of it or none."""
    write_whole(path, _as_json(content))


def jot(path: Path, content: Any) -> None:
    """Write JSON where nobody looks yet, without waiting for the disk."""
    with open(path, "xb", opener=guarded) as file:
        file.write(_as_json(content))


def _as_json(content: Any) -> bytes:
    return json.dumps(content, allow_nan=False, default=vars).encode()  # `vars` for dataclasses


def write_whole(path: Path, content: bytes, private: bool = False) -> None:
    draft = path.with_name(f".{path.name}.{token()}")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600) if private else guarded) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        move(draft, path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def move(source: Path, target: Path) -> None:
    try:
        os.replace(source, target)
    except OSError:
        # NFS repeats a call whose answer was lost, and the repeat fails although the rename happened.
        if source.exists() or not target.exists():
            raise


def take(source: Path, target: Path) -> bool:
    """Race others to rename `source`. The target is a name of our own, so we won if it exists."""
    with suppress(OSError):
        os.rename(source, target)
        return True
    return target.exists()


def read(path: Path) -> Any:
    """Published JSON, or None while it cannot be seen whole."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def names(folder: Path) -> list[str]:
    return sorted(name for name in os.listdir(folder) if not name.startswith("."))


def tail(path: Path, lines: int = 12) -> str:
    """The end of a log, as text that any store accepts."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 250 * lines))
            text = file.read().decode(errors="replace")
    except OSError:
        return ""
    return "\n".join(text.replace("\0", "").strip().splitlines()[-lines:])
