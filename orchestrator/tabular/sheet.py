"""Finding the header, the separator and the rows of a table in a text file."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from orchestrator.campaign.budget import MAX_TRIALS
from orchestrator.errors import UserError
from orchestrator.tabular.writing import unguarded

MAX_TABLE_BYTES = 256 * 2**20
MAX_TITLE_LINES = 200
_SEPARATORS = (",", ";", "\t", "|", " ")
_UNIT = re.compile(r"(.*?\S)\s*[(\[](.*)[)\]]", re.DOTALL)

Row = tuple[int, list[str]]  # its line in the file, and its cells


@dataclass(frozen=True)
class Column:
    title: str  # as written
    name: str  # the campaign's spelling, or else the title
    unit: str = ""


class Sheet:
    """The header is the line that names most of `known`, and its separator is the table's."""

    def __init__(self, path: Path, required: Sequence[str], known: Sequence[str] = ()) -> None:
        self.path, self._known = path, list(dict.fromkeys([*required, *known]))
        lines = _read_lines(path)
        start, separator = self._find_header(lines[: MAX_TITLE_LINES + 2])
        rows = self._split(lines, start, separator)
        header = next(rows, (0, list[str]()))[1]
        self.columns = self._name(header)
        self.places = {column.name: n for n, column in enumerate(self.columns) if column.name}
        self.require(required)
        for n, column in enumerate(self.columns):
            if column.name in self._known and self.places[column.name] != n:
                raise UserError(f"{path}: two columns are named {column.name!r}. Remove or rename one.")
        # Files that were joined repeat their header.
        self.rows = [self._fitted(line, cells) for line, cells in rows if cells != header]
        if len(self.rows) > MAX_TRIALS:
            raise UserError(f"{path}: a table may have {MAX_TRIALS:,} rows, and this has {len(self.rows):,}.")

    def require(self, names: Sequence[str]) -> None:
        if missing := [name for name in names if name not in self.places]:
            found = ", ".join(column.title for column in self.columns if column.title) or "nothing"
            raise UserError(
                f"{self.path}: no column is named {' or '.join(map(repr, missing))}. The table needs a header "
                f"with these names, below at most {MAX_TITLE_LINES} other lines. The likeliest has: {found:.300}"
            )

    def mistake(self, line: int, problem: object) -> UserError:
        return UserError(f"{self.path}, line {line}: {problem}")

    def _find_header(self, lines: list[str]) -> tuple[int, str]:
        best, seen = ((-1, False), 0, ","), set()
        for start, line in enumerate(lines[: MAX_TITLE_LINES + 1]):
            for separator in _SEPARATORS:
                with suppress(UserError, StopIteration):
                    cells = next(self._split([line], 0, separator))[1]
                    if tuple(cells) not in seen:
                        seen.add(tuple(cells))
                        named = len({column.name for column in self._name(cells)}.intersection(self._known))
                        # A title may mention the parameters too, but no rows of its shape follow it.
                        score = named, named > 0 and self._leads_rows(lines, start, separator, len(cells))
                        best = max(best, (score, start, separator), key=lambda each: each[0])
        return best[1:]

    def _leads_rows(self, lines: list[str], start: int, separator: str, width: int) -> bool:
        with suppress(UserError, StopIteration):
            cells = next(self._split(lines, start + 1, separator, headed=False))[1]
            return len(cells) == width and not any(cell in self._known for cell in cells)
        return False

    def _split(self, lines: list[str], start: int, separator: str, headed: bool = True) -> Iterator[Row]:
        """Without empty rows and comments. NumPy and gnuplot write the header itself as a comment."""
        lines = lines[start:]
        if headed and lines:
            lines[0] = re.sub(r"^\s*[#!%]+ *", "", lines[0])
        if separator == " ":
            lines = [line.replace("\t", " ").replace("\xa0", " ").strip() + "\n" for line in lines]
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        line = 0
        try:
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                if separator == " " and headed and not line:
                    cells = _with_units_joined(cells)
                if any(cells) and not lines[line].startswith("# "):
                    yield start + line + 1, cells
                # A quote that is never closed would swallow the rest of the file in silence.
                if (
                    reader.line_num > line + 1
                    and sum(each.count('"') for each in lines[line : reader.line_num]) % 2
                ):
                    raise csv.Error("a quotation mark is never closed")
                line = reader.line_num
        except csv.Error as error:
            raise self.mistake(start + line + 1, f"{error}.") from None

    def _name(self, titles: list[str]) -> list[Column]:
        titles = [unguarded(title) for title in titles]
        # Where names differ only in case, as M and m do, each must be spelled exactly.
        spellings = [_folded(name) for name in self._known]
        loose = {_folded(name): name for name in self._known if spellings.count(_folded(name)) == 1}
        columns = []
        for title in titles:
            with_unit = None if title in self._known else _UNIT.fullmatch(title)
            bare, unit = with_unit.groups() if with_unit else (title, "")
            name = bare if bare in self._known else loose.get(_folded(bare))
            taken = name != title and name in titles
            columns.append(Column(title, name, unit.strip()) if name and not taken else Column(title, title))
        return columns

    def _fitted(self, line: int, cells: list[str]) -> Row:
        width = len(self.columns)
        if len(cells) == width:
            return line, cells
        if any(cells[width:]) or any(column.title for column in self.columns[len(cells) :]):
            raise self.mistake(
                line,
                f"has {len(cells)} cells where the header has {width}. Give each column one value, put text "
                "that holds the separator in quotes, and start a remark with `# `.",
            )
        return line, (cells + [""] * width)[:width]


def _read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(
                f"{path}: a table may be {MAX_TABLE_BYTES // 2**20} MiB. Split it, or drop columns."
            )
        with path.open(encoding="utf-8-sig") as file:
            return file.readlines()
    except UnicodeDecodeError:
        raise UserError(f"{path}: is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from None


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.casefold())


def _with_units_joined(words: list[str]) -> list[str]:
    titles: list[str] = []
    for word in words:
        if titles and (word.startswith(("(", "[")) or re.search(r"[(\[][^)\]]*$", titles[-1])):
            titles[-1] += f" {word}"
        else:
            titles.append(word)
    return titles
