"""Fits are costly, and are asked for many times between one result and the next."""

from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """Keeps one value for as long as its key, such as the count of results, stays the same."""

    def __init__(self) -> None:
        self._kept: tuple[object, Value] | None = None

    def get(self, key: object, compute: Callable[[], Value]) -> Value:
        if self._kept is None or self._kept[0] != key:
            self._kept = None  # so that the old fit and the new are never in memory together
            self._kept = key, compute()
        return self._kept[1]
