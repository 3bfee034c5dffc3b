"""Jinja commands and decks."""

from collections.abc import Collection, Mapping
from typing import Any

import jinja2
from jinja2 import meta

from orchestrator.campaign import shell
from orchestrator.campaign.table import suggest
from orchestrator.errors import UserError

_SETTINGS: dict[str, Any] = {"undefined": jinja2.StrictUndefined, "keep_trailing_newline": True}


class ShellCode(str):
    """Words for the shell, such as the MPI launcher, as against a value."""


class DeckTemplate:
    """Text with plain values."""

    def __init__(self, source: str, where: str, known: Collection[str]) -> None:
        self.where = where
        environment = self._environment()
        try:
            tree = environment.parse(source)
            self.names = meta.find_undeclared_variables(tree)
            self._template = environment.from_string(tree)
        except jinja2.TemplateSyntaxError as error:
            raise UserError(
                f"{where}: line {error.lineno}: {error.message} (Text that only looks like Jinja can stand "
                "between {% raw %} and {% endraw %}.)"
            ) from None
        for name in sorted(self.names - set(known)):
            raise UserError(f"{where}: {name!r} is not defined. {suggest(name, known)}")

    def render(self, values: Mapping[str, Any]) -> str:
        try:
            return self._render(values)
        except (jinja2.TemplateError, ArithmeticError, TypeError, ValueError) as error:
            raise UserError(f"{self.where}: {error}") from None

    def _environment(self) -> jinja2.Environment:
        return jinja2.Environment(**_SETTINGS)

    def _render(self, values: Mapping[str, Any]) -> str:
        return self._template.render(values)


class CommandTemplate(DeckTemplate):
    """Shell code with quoted values."""

    def _environment(self) -> jinja2.Environment:
        @jinja2.pass_context
        def set_aside(context: jinja2.runtime.Context, value: Any) -> str:
            if isinstance(value, ShellCode):
                return value
            context["_set_aside"].append(str(value))
            return shell.HOLE

        return jinja2.Environment(finalize=set_aside, **_SETTINGS)

    def _render(self, values: Mapping[str, Any]) -> str:
        set_aside: list[str] = []
        command = self._template.render(values, _set_aside=set_aside)
        if command.count(shell.HOLE) != len(set_aside):
            raise UserError(
                "each {{ value }} must go straight into the command, not through a set or filter block."
            )
        return shell.fill(command, set_aside)
