"""Tables. A cell keeps a value in base units, from which its text, its order and its CSV all follow."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.timing.estimate import Estimate
from gpuprof.report.clipping import clipped_apart

_LONG_TEXT = 48
_LONG_WORD = 72  # all but a few of ncu's counters have shorter names


class Cell(NamedTuple):
    value: float | str | None
    unit: Unit | None = None
    upper: float | None = None  # the other end of an interval
    remark: str = ""  # in brackets after the value
    footnote: str = ""  # under the table, once
    brief: str = ""  # in place of a value that holds a long name, though not in CSV

    def __str__(self) -> str:
        if self.value is None:
            return ""
        if self.upper is not None:
            return units.span(float(self.value), self.upper)
        text = self.unit.show(float(self.value)) if self.unit else self.brief or str(self.value)
        return f"{text} ({self.remark})" if self.remark else text


@dataclass(frozen=True)
class Column:
    title: str
    read: Callable[[Any], Any]  # of a row's item: a value or an Estimate in `unit`, None, or a Cell
    unit: Unit | None = None
    bars: bool = False  # a page draws its shares too
    clips: bool = False  # long names, though not in CSV

    def cell(self, item: Any) -> Cell:
        value = self.read(item)
        if isinstance(value, Cell):
            return value
        return Cell(value.value if isinstance(value, Estimate) else value, self.unit)


@dataclass(frozen=True)
class FilledColumn:
    column: Column
    cells: Sequence[Cell]

    @cached_property
    def texts(self) -> list[str]:
        if not self.column.clips:
            return list(map(str, self.cells))
        # A pair's names are clipped singly, or the start of one and the end of the other would read as one.
        pairs = [str(cell).split(" -> ") for cell in self.cells]
        brief = clipped_apart(name for names in pairs for name in names)
        return ["\n-> ".join(brief[name] for name in names) for names in pairs]

    @cached_property
    def kind(self) -> Literal["number", "prose", "name"]:
        """Numbers line up on the right, unless each has a remark. Prose wraps, and names are left whole."""
        if any(isinstance(cell.value, int | float) and not cell.remark for cell in self.cells):
            return "number"
        lines = (line for text in self.texts for line in text.split("\n"))
        long = any(len(line) > (_LONG_TEXT if " " in line else _LONG_WORD) for line in lines)
        return "prose" if long else "name"


@dataclass(frozen=True)
class TableBlock:
    """A row for each item. Cells are read on first use, so rows that are not shown cost nothing."""

    items: Sequence[Any]
    columns: Sequence[Column]
    href: Callable[[Any], str | None] = lambda _: None  # where a row leads
    brief_rows: int | None = None  # text stops after so many
    rest: str = ""  # and says this of the others

    @cached_property
    def every_column(self) -> list[FilledColumn]:
        return [FilledColumn(column, list(map(column.cell, self.items))) for column in self.columns]

    @property
    def filled(self) -> list[FilledColumn]:
        """The columns that have something to say."""
        return [found for found in self.every_column if any(found.texts)]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(found.texts for found in self.filled), strict=True))

    @property
    def footnotes(self) -> list[str]:
        return list(dict.fromkeys(c.footnote for found in self.filled for c in found.cells if c.footnote))


def table(items: Iterable[Any], *columns: Column) -> TableBlock:
    return TableBlock(list(items), columns)
