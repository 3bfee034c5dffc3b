"""A Python function as the simulator. Its file travels in each offer, so workers need no shared folder."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

from orchestrator.agent.function import CALL_FILE, PICKLE_SUFFIX
from orchestrator.campaign.space import Point
from orchestrator.campaign.table import suggest
from orchestrator.errors import UserError
from orchestrator.exchange.messages import Deck


def file_of(target: str) -> str | None:
    """None for a function in an installed module."""
    place = target.partition(":")[0]
    return place if place.endswith((".py", PICKLE_SUFFIX)) else None


class Function:
    def __init__(self, target: str, decks: Mapping[str, Deck]) -> None:
        self.target, self.file = target, file_of(target)
        self.text = decks[self.file].text if self.file else ""
        if self.file and self.file.endswith(".py"):
            self._check_source()

    @property
    def essence(self) -> list[str]:
        """What decides its results. A pickle's bytes differ from run to run, so it starts with a fingerprint."""
        return [
            self.target,
            self.text.partition("\n")[0] if self.target.endswith(PICKLE_SUFFIX) else self.text,
        ]

    def call(self, point: Point, constants: Mapping[str, Any], root: str, result_file: str) -> Deck:
        order = {"function": self.target, "text": self.text, "root": root, "result": result_file}
        return Deck(CALL_FILE, json.dumps(order | {"point": point, "constants": constants}))

    def _check_source(self) -> None:
        try:
            tree = ast.parse(self.text)
        except (SyntaxError, ValueError) as error:
            raise UserError(f"simulator.function: {self.file} is not valid Python: {error}") from None
        name = self.target.partition(":")[2].partition(".")[0]
        if not re.search(rf"\b{name}\b|import \*", self.text):
            defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
            raise UserError(f"simulator.function: {self.file} has no {name!r}. {suggest(name, defined)}")
