"""Calling a Python function as a simulator: `python -m orchestrator.agent.function`, in the work folder.

It gets a process of its own, like any simulator, so that it can be timed, ended and survived.
"""

import base64
import dataclasses
import inspect
import json
import pickle
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, cast

COMMAND = f'"$ORCHESTRATOR_PYTHON" -P -m {__spec__.name}'
CALL_FILE = ".call.json"
PICKLE_SUFFIX = ".pickle"
SINGLE_OUTPUT = "result"  # the name of what a function returns, unless that has names of its own


def load(target: str, text: str, root: str) -> Callable[..., Any]:
    """`text` is the content of the file that `target` names, if it names one."""
    place, _, name = target.partition(":")
    if place.endswith(PICKLE_SUFFIX):
        _, header, payload = text.splitlines()
        made_by = json.loads(header)
        if made_by["python"] != list(sys.version_info[:2]):
            raise SystemExit(
                f"{place} needs Python {'.'.join(map(str, made_by['python']))}, not {sys.version}"
            )
        sys.path += [path for path in made_by["path"] if path not in sys.path]
        function = pickle.loads(base64.b64decode(payload))
    elif place.endswith(".py"):
        path = Path(root, place)
        sys.path.append(str(path.parent))
        module = ModuleType(path.stem)
        module.__file__ = str(path)
        sys.modules.setdefault(path.stem, module)
        exec(compile(text, path, "exec"), vars(module))
        function = attrgetter(name)(module)
    else:
        sys.path.append(root)
        function = attrgetter(name)(import_module(place))
    return cast(Callable[..., Any], function)


def arguments(
    function: Callable[..., Any], point: Mapping[str, Any], constants: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The parameters by name, with the constants that the function names; or else one dictionary of all."""
    wanted, values = inspect.signature(function).parameters, {**constants, **point}
    required = [
        each
        for each in wanted.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if len(required) == 1 and not wanted.keys() & values.keys():
        return [values], {}
    return [], {name: value for name, value in values.items() if name in point or name in wanted}


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return value._asdict()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "items"):
        return dict(value.items())
    return value.tolist() if hasattr(value, "tolist") else value


def _for_json(value: Any) -> Any:
    if (plain := _plain(value)) is value:
        raise SystemExit(
            f"The function returned something of type {type(value).__name__}. Return numbers, text, lists or arrays."
        )
    return plain


def main() -> None:
    order = json.loads(Path(CALL_FILE).read_bytes())
    function = load(order["function"], order["text"], order["root"])
    positional, named = arguments(function, order["point"], order["constants"])
    returned = _plain(function(*positional, **named))
    # A function that returns nothing may have printed its outputs, or written them.
    if returned is not None:
        outputs = returned if isinstance(returned, dict) else {SINGLE_OUTPUT: returned}
        Path(order["result"]).write_text(json.dumps(outputs, default=_for_json))


if __name__ == "__main__":
    main()
