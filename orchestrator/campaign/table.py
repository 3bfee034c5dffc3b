"""The base of every table in campaign.toml, and the wording of its mistakes."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator


class Table(BaseModel):
    """Strict about types, so that `trials = "10"` or `log = 1` is a mistake rather than a guess."""

    model_config = ConfigDict(
        frozen=True, strict=True, allow_inf_nan=False, validate_default=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return given


def suggest(word: str, known: Iterable[str]) -> str:
    """Say what the user may have meant by `word`."""
    options = list(known)
    if close := get_close_matches(str(word).lower(), options, n=1, cutoff=0.75):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(options) or '(none)'}."


def explain(error: ValidationError) -> str:
    """The first mistake, as `dotted.key: what is wrong`."""
    mistake = error.errors()[0]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in mistake["loc"])
    match mistake["type"]:
        case "missing":
            problem = "is missing. Add it."
        case "value_error":
            problem = str(mistake["ctx"]["error"])
        case "model_type" | "dict_type":
            problem = f"should be a table of keys and values, not {mistake['input']!r:.60}."
        case _:
            problem = f"{mistake['msg'].removeprefix('Input ')}, not {mistake['input']!r:.60}."
    return f"{key.removeprefix('.')}: {problem}" if key else problem
