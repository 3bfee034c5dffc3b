"""Reading a table of points, and giving it back with one more column."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from orchestrator.campaign.space import Point, Space
from orchestrator.errors import UserError
from orchestrator.tabular.cells import Cells
from orchestrator.tabular.sheet import Sheet
from orchestrator.tabular.writing import Number, unguarded


class PointTable:
    def __init__(self, path: Path, space: Space) -> None:
        self.sheet = Sheet(path, list(space.parameters))
        self._cells = Cells.of(self.sheet, space)
        self.points: list[Point] = []
        for line, row in self.sheet.rows:
            try:
                self.points.append(self._cells.point(self.sheet, row))
            except UserError as error:
                raise self.sheet.mistake(line, error) from None
        self.lines = [line for line, _ in self.sheet.rows]
        pairs = zip(self.lines, self.points, strict=True)
        self.outside = [line for line, point in pairs if not space.contains(point)]

    def with_column(self, title: str, values: Iterable[Any]) -> list[list[Any]]:
        """Parameters as they were understood, and other cells as written. An old column of that title goes."""
        kept = [
            (place, column.name)
            for place, column in enumerate(self.sheet.columns)
            if column.name != title and (column.name or any(row[place] for _, row in self.sheet.rows))
        ]
        rows: list[list[Any]] = [[*(name for _, name in kept), title]]
        for (_, row), point, value in zip(self.sheet.rows, self.points, values, strict=True):
            rows.append(
                [*(point[n] if n in point else self._as_written(row[place]) for place, n in kept), value]
            )
        return rows

    def _as_written(self, text: str) -> str:
        with suppress(UserError):
            if not isinstance(self._cells.value("", text), str):
                return Number(text)
        return unguarded(text)
