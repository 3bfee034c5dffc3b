"""Head nodes are shared, and matrices as small as ours gain nothing from threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Iterator[None]:
    with _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, which is too long for every call."""
    return ThreadpoolController()
