"""Compilation. A compiled function uses only its own file: numba's cache does not notice edits to others."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    # Sums may be reordered, so that loops vectorise, but NaN keeps its meaning.
    liberties = {"reassoc", "contract", "arcp", "nsz"}
    return cast(Function, numba.njit(cache=True, fastmath=liberties, error_model="numpy")(function))
