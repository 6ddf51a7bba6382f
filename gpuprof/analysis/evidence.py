"""What supports a conclusion. It stays data until `str` words it, and no rule reads the words."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from gpuprof import units

Confidence = Literal["high", "medium", "low"]

_LARGEST_EXACT = 1e5


class Unit(Enum):
    COUNT = auto()  # 1.07 M
    WHOLE = auto()  # 1,024
    EXACT = auto()  # whole while it is small: 1,024 threads are not 1.02 k
    NUMBER = auto()  # 2.50
    SCIENTIFIC = auto()  # 2.5e-04
    BYTES = auto()
    FLOPS = auto()
    NANOSECONDS = auto()
    HERTZ = auto()
    JOULES = auto()
    WATTS = auto()
    BYTES_PER_SECOND = auto()
    FLOPS_PER_SECOND = auto()
    OPS_PER_SECOND = auto()
    SHARE = auto()  # a fraction of one
    FACTOR = auto()
    TIMES_IDEAL = auto()

    def show(self, value: float) -> str:
        return _SHOWN[self](value)


_SHOWN: dict[Unit, Callable[[float], str]] = {
    Unit.COUNT: units.quantity,
    Unit.WHOLE: lambda value: f"{value:,.0f}" if math.isfinite(value) else units.UNKNOWN,
    Unit.EXACT: lambda n: f"{n:,.0f}" if n % 1 == 0 and abs(n) < _LARGEST_EXACT else units.quantity(n),
    Unit.NUMBER: units.figures,
    Unit.SCIENTIFIC: "{:.1e}".format,
    Unit.BYTES: units.size,
    Unit.FLOPS: lambda value: units.quantity(value, "FLOP"),
    Unit.NANOSECONDS: units.duration,
    Unit.HERTZ: lambda value: units.quantity(value, "Hz"),
    Unit.JOULES: lambda e: units.quantity(e, "J") if e >= 1 else f"{units.figures(e * 1e3)} mJ",
    Unit.WATTS: lambda value: units.quantity(value, "W"),
    Unit.BYTES_PER_SECOND: lambda value: units.quantity(value, "B/s"),
    Unit.FLOPS_PER_SECOND: lambda value: units.quantity(value, "FLOP/s"),
    Unit.OPS_PER_SECOND: lambda value: units.quantity(value, "OP/s"),
    Unit.SHARE: units.percent,
    Unit.FACTOR: units.factor,
    Unit.TIMES_IDEAL: lambda value: f"{units.factor(value)} the ideal",
}


@dataclass(frozen=True)
class Amount:
    """Something measured once."""

    what: str
    value: float
    unit: Unit

    @property
    def is_known(self) -> bool:
        return math.isfinite(self.value)

    def __str__(self) -> str:
        return self.unit.show(self.value)


@dataclass(frozen=True)
class Movement:
    """Something measured in two versions. It reads as "fell from 16.5x to 1.00x"."""

    what: str
    before: float
    after: float
    unit: Unit

    @property
    def is_known(self) -> bool:
        return math.isfinite(self.before) and math.isfinite(self.after)

    def __str__(self) -> str:
        before, after = self.unit.show(self.before), self.unit.show(self.after)
        if before == after:
            return f"stayed at {after}"
        return f"{'fell' if self.after < self.before else 'rose'} from {before} to {after}"


@dataclass(init=False, unsafe_hash=True)
class Evidence:
    """Words, with a part in place of each "{}". A name that a user chose is a part, never in the words."""

    words: str
    parts: "tuple[Amount | Movement | Evidence | str, ...]"

    def __init__(self, words: str, *parts: "Amount | Movement | Evidence | str") -> None:
        self.words, self.parts = words, parts

    @property
    def measurements(self) -> Iterator[Amount | Movement]:
        for part in self.parts:
            if isinstance(part, Evidence):
                yield from part.measurements
            elif not isinstance(part, str):
                yield part

    @property
    def is_known(self) -> bool:
        """Evidence that lacks one of its numbers supports no conclusion."""
        return all(measurement.is_known for measurement in self.measurements)

    def __str__(self) -> str:
        return self.words.format(*self.parts)


def joined(*parts: Evidence, by: str = " ") -> Evidence:
    return Evidence(by.join("{}" for _ in parts), *parts)


def listed(main: Evidence, *details: Evidence) -> Evidence:
    """Clauses as one sentence. A detail whose numbers were not recorded is left out."""
    *first, last = main, *(detail for detail in details if detail.is_known)
    return Evidence("{}, and {}.", joined(*first, by=", "), last) if first else Evidence("{}.", last)
