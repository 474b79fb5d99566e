"""One table for pages, CSV and Markdown."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from io import StringIO
from pathlib import Path
from typing import Any, Literal, Self

from ..tasks.stats import wording
from ..tasks.stats.estimate import Estimate
from ..tasks.text import spreadsheet_text
from .outputs import write_output
from .text import markdown_text

Cell = str | float | Estimate | None


@dataclass(frozen=True)
class Column:
    key: str
    """The heading in CSV, where an estimate also gets KEY_low and KEY_high."""
    heading: str
    kind: Literal["text", "number", "estimate"] = "text"
    hint: str = ""
    spec: str = ""
    """How a number is formatted. For an estimate, "+" shows the sign."""
    interval: bool = True
    """Whether readers see an estimate's interval. CSV always has it."""

    @classmethod
    def metric(cls, name: str, *, interval: bool = True) -> Self:
        return cls(name, wording.NAMES[name], "estimate", wording.MEANINGS[name], interval=interval)

    def text(self, cell: Cell) -> str:
        if isinstance(cell, Estimate):
            return wording.number(self.key, cell, signed=self.spec == "+")
        return wording.ABSENT if cell is None else format(cell, self.spec)

    def range(self, cell: Cell) -> str:
        if self.interval and isinstance(cell, Estimate):
            return wording.interval(self.key, cell, signed=self.spec == "+")
        return ""

    def value(self, cell: Cell) -> str | float | None:
        return cell.value if isinstance(cell, Estimate) else cell


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]

    def cells(self) -> list[list[tuple[Column, Cell]]]:
        return [list(zip(self.columns, row, strict=True)) for row in self.rows]

    def brief(self) -> Self:
        """Without the intervals, for a narrow place."""
        return replace(self, columns=[replace(column, interval=False) for column in self.columns])

    def csv(self) -> str:
        content = StringIO()
        writer = csv.writer(content)
        writer.writerow(key for column in self.columns for key in _keys(column))
        for row in self.cells():
            writer.writerow(field for pair in row for field in _fields(*pair))
        return content.getvalue()

    def written(self) -> list[list[str]]:
        """Each cell as plain text, with its interval."""
        return [[_with_range(*pair) for pair in row] for row in self.cells()]

    def markdown(self) -> str:
        return "".join(
            [
                _line(markdown_text(column.heading) for column in self.columns),
                _line(":--" if column.kind == "text" else "--:" for column in self.columns),
                *(_line(map(markdown_text, row)) for row in self.written()),
            ]
        )

    def save(self, folder: Path, name: str) -> None:
        """Write NAME.csv and NAME.md."""
        write_output(folder / f"{name}.csv", self.csv())
        write_output(folder / f"{name}.md", self.markdown())


def stored_estimate(stored: Mapping[str, Any] | None) -> Estimate | None:
    return Estimate(**stored) if stored else None


def _keys(column: Column) -> list[str]:
    suffixes = ("", "_low", "_high") if column.kind == "estimate" else ("",)
    return [spreadsheet_text(column.key + suffix) for suffix in suffixes]


def _fields(column: Column, cell: Cell) -> Sequence[str | float | None]:
    if cell is None:
        return [None] * len(_keys(column))
    if isinstance(cell, Estimate):
        return [round(number, 6) for number in (cell.value, cell.low, cell.high)]
    return [spreadsheet_text(cell) if isinstance(cell, str) else round(cell, 6)]


def _with_range(column: Column, cell: Cell) -> str:
    return column.text(cell) + (f" ({column.range(cell)})" if column.range(cell) else "")


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"
