"""Threads that attend to attempts, kept from one to the next."""

from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread


class Crew:
    """Unlike a ThreadPoolExecutor, one that a daemon thread uses does not keep a notebook from exiting."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._size = 0

    def assign(self, task: Callable[[], None], at_once: int) -> None:
        """`at_once` counts this task and all that have not ended."""
        if at_once > self._size:
            self._size += 1
            Thread(target=self._work).start()
        self._tasks.put(task)

    def close(self) -> None:
        """Each thread ends after its task."""
        for _ in range(self._size):
            self._tasks.put(None)

    def _work(self) -> None:
        while task := self._tasks.get():
            task()
