"""Saving and resuming a stage. A resumed stage takes the same steps as one that was never stopped."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

import numpy as np

from .particles import Spheres

EXIT_UNFINISHED = 75
State = TypeVar("State", bound=Spheres)


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Being killed while writing leaves the previous file whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    with partial.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def save(path: Path, state: Spheres) -> None:
    with atomic_write(path) as file:
        np.savez(file, **vars(state))


def load(path: Path, kind: Callable[..., State]) -> State:
    with np.load(path) as arrays:
        return kind(**{name: array if array.ndim else array.item() for name, array in arrays.items()})


class Checkpointer:
    """Call it between steps. It saves every `period` seconds, and saves and exits after a signal."""

    def __init__(self, path: Path, period: float) -> None:
        self.path = path
        self.period = period
        self.last_saved = time.monotonic()
        self.asked_to_stop = False
        for number in (signal.SIGUSR1, signal.SIGTERM):
            signal.signal(number, self._ask_to_stop)

    def _ask_to_stop(self, *_: object) -> None:
        self.asked_to_stop = True

    def resume_or(self, kind: Callable[..., State], begin: Callable[[], State]) -> State:
        resuming = self.path.exists()
        state = load(self.path, kind) if resuming else begin()
        print(f"{self.path.stem}: {'resuming' if resuming else 'starting'} at {state.time:.1f} s", flush=True)
        return state

    def __call__(self, state: Spheres) -> None:
        stopping = self.asked_to_stop
        if stopping or time.monotonic() - self.last_saved >= self.period:
            save(self.path, state)
            self.last_saved = time.monotonic()
        if stopping:
            print(f"{self.path.stem}: saved at {state.time:.1f} s", flush=True)
            sys.exit(EXIT_UNFINISHED)
