"""Packing a function for other processes, and telling whether it is still the one that earlier trials ran."""

import base64
import dis
import hashlib
import json
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle

from orchestrator.campaign.campaign import MAX_DECK_BYTES
from orchestrator.errors import UserError


def pack(function: Callable[..., Any]) -> str:
    """The text that `agent.function.load` reads: a fingerprint, where it was made, and the pickle."""
    payload = base64.b64encode(_pickled(function)).decode()
    if len(payload) > MAX_DECK_BYTES:
        raise UserError(
            f"function: with the data that it uses, it is over {MAX_DECK_BYTES // 2**20} MiB, and it goes with "
            "every trial. Save the data to a file, and have the function read that."
        )
    made_by = {"python": sys.version_info[:2], "path": [str(Path(path).absolute()) for path in sys.path]}
    return f"{fingerprint(function)}\n{json.dumps(made_by)}\n{payload}\n"


def fingerprint(function: Callable[..., Any]) -> str:
    """Of its code and all that it reaches in the user's own code. Comments and positions in a file do not count."""
    digest, found, numbers = hashlib.sha256(), [function], {id(function): 0}
    for value in found:  # which grows, so that each value is visited once, however many refer to it
        for part in _parts(value):
            if isinstance(part, int | float | complex | str | bytes | None):
                digest.update(f"{part!r},".encode())
                continue
            if numbers.setdefault(id(part), len(found)) == len(found):
                found.append(part)
            digest.update(f"#{numbers[id(part)]},".encode())
        digest.update(b";")
    return digest.hexdigest()


def _pickled(function: Callable[..., Any]) -> bytes:
    inner = function.func if isinstance(function, partial) else function
    module = sys.modules.get(getattr(inner, "__module__", ""))
    # The user's own file goes along, since workers may not see it. One that cannot must be imported there.
    if (
        module
        and _is_own(module.__name__)
        and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
    ):
        cloudpickle.register_pickle_by_value(module)
        try:
            with suppress(Exception):
                return bytes(cloudpickle.dumps(function))
        finally:
            cloudpickle.unregister_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise UserError(
            f"function: cannot be sent to another process ({error}). Open files, connections and clients "
            "inside the function, not around it."
        ) from None


@cache
def _is_own(module_name: str | None) -> bool:
    """As against the standard library and installed packages."""
    if module_name == "__main__" or module_name not in sys.modules:
        return True
    file = getattr(sys.modules[module_name or ""], "__file__", None)
    libraries = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return bool(file) and not any(Path(str(file)).is_relative_to(library) for library in libraries)


def _parts(value: Any) -> Iterable[Any]:
    """What a value is made of, one level down."""
    match value:
        case ModuleType():
            return [value.__name__]
        case CodeType():
            return value.co_code, *value.co_names, *value.co_varnames, *value.co_consts
        case FunctionType() if _is_own(value.__globals__.get("__name__")):
            return value.__code__, value.__defaults__, value.__kwdefaults__, *_reached_by(value)
        case _ if not isinstance(value, type) and (inner := _wrapped_by(value)):
            return [inner]
        case MethodType():
            return value.__func__, value.__self__
        case partial():
            return value.func, value.args, value.keywords
        case type() if _is_own(value.__module__):
            members = {name: each for name, each in vars(value).items() if callable(each) or name[0] != "_"}
            return value.__name__, *value.__bases__, members
        case type() | FunctionType():
            return value.__module__, value.__qualname__
        case dict():
            return chain.from_iterable(value.items())
        case list() | tuple():
            return value
        case set() | frozenset():
            return sorted(value, key=repr)
        case _ if _is_own(type(value).__module__):
            return type(value), object.__getstate__(value)
    with suppress(Exception):
        return [hashlib.sha256(pickle.dumps(value)).hexdigest()]
    return [type(value).__qualname__]


def _wrapped_by(value: Any) -> Any:
    """The function inside a library's decorator, such as `cache`, `staticmethod`, `property` or Numba's."""
    with suppress(Exception):
        return value.fget if isinstance(value, property) else value.__wrapped__
    return None


def _reached_by(function: FunctionType) -> Iterator[Any]:
    steps = list(_instructions(function.__code__))
    names = sorted({step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
    attributes = sorted({step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")})
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet assigned
            yield cell.cell_contents
    for value in (function.__globals__[name] for name in names if name in function.__globals__):
        yield value
        if isinstance(value, ModuleType) and _is_own(value.__name__):
            yield [vars(value)[name] for name in attributes if name in vars(value)]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
