"""Putting values into a shell command so that they stay text, wherever the user's quotes leave them."""

import re
import shlex

from orchestrator.errors import UserError

HOLE = "\0"

_TOKEN = re.compile(
    r"""\0|\\.|\$\(\(|\(\(|\$\(|\$\{[^}\0]*\}|\$\{|\$\[|\[\[|\$'|<<<|<<|[`'"()]|(?<!\S)#[^\n]*""", re.DOTALL
)
# Bash has further rules of quoting after these. We do not follow them, and so refuse rather than guess.
_UNFOLLOWED = {"$((", "((", "${", "$[", "[[", "$'", "<<", "`"}
_INERT_IN_DOUBLE_QUOTES = {"'", "(", ")", "((", "[[", "$'", "<<", "<<<"}
_RUNS_ITS_ARGUMENT = re.compile(
    r"(?:\b(?:eval|ssh)\s[^;|&\n]*|\b(?:\w*sh|python[\d.]*|perl)\s(?:[^;|&\n]*\s)?-\w*[ce]\s+)\Z"
)


def fill(command: str, values: list[str]) -> str:
    """Replace each HOLE in `command` by the next value, quoted to suit its place."""
    pieces = command.split(HOLE)
    filled = pieces[0]
    for index, value in enumerate(values):
        if shlex.quote(value) != value:
            value = _quote(value, HOLE.join(pieces[: index + 1]))
        filled += value + pieces[index + 1]
    return filled


def _quote(value: str, before: str) -> str:
    quoted = shlex.quote(value)
    if not before.endswith(("\\", "$")) and HOLE not in value:
        match _open_quote(before):
            case "" | "(":
                return quoted
            case "'" | '"' as mark:
                return mark + quoted + mark
    raise UserError(
        f"the value {value!r} has spaces or shell characters, and cannot be kept as text after "
        f"`{before[-40:].replace(HOLE, '...')}`. Pass it as a plain argument, or set a shell variable to it first."
    )


def _open_quote(text: str) -> str | None:
    """The innermost quote or bracket that is open at the end of `text`, or None where we cannot tell."""
    stack = [("", 0)]
    position = 0
    while found := _TOKEN.search(text, position):
        token, position, inside = found[0], found.end(), stack[-1][0]
        if inside == "'":
            if (end := text.find("'", found.start())) < 0:
                break
            stack.pop()
            position = end + 1
        elif token.startswith("#"):
            if inside == '"':
                position = found.start() + 1
            elif position == len(text):
                return None
        elif inside == '"' and token in _INERT_IN_DOUBLE_QUOTES:
            continue
        elif token in _UNFOLLOWED:
            return None
        elif (token, inside) in (('"', '"'), (")", "(")):
            stack.pop()
        elif token in ("'", '"', "(", "$("):
            stack.append((token[-1], found.start()))
    # What is quoted for `bash -c` or `eval` is read a second time, as code.
    starts = [start for _, start in stack[1:]] + [len(text)]
    return None if any(_RUNS_ITS_ARGUMENT.search(text[:start]) for start in starts) else stack[-1][0]
