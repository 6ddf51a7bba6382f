"""One thing that a profile can show of a change, and the ways to declare one."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance.facts import NAN, Facts, first_known, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import Change
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.thresholds import CLEAR, LEADING_STALL, SLIGHT, STRONG

Seen = Mapping[str, float]  # how clearly each known sign is there, from 0 to 1
THERE = 0.5  # at the very end of its range
BUSY, IDLE = 0.7, 0.1  # of a unit's peak
_FLOOR = 0.03  # of the shorter time: a unit that is less busy than this shows mostly other traffic


@dataclass(frozen=True)
class Sign:
    """It is there if `measure` is in the range from `least` to `most`, and unknown if that is NaN."""

    subject: str  # of its words
    measure: Callable[[Change], float]
    least: float
    most: float
    words: Callable[[Change], Evidence]

    def seen_in(self, change: Change) -> float | None:
        value = self.measure(change)
        if math.isnan(value):
            return None
        if self.least == self.most:
            return float(value == self.least)
        return round(min(_beyond(value, self.least), _beyond(ratio(1, value), ratio(1, self.most))), 1)


def _beyond(value: float, threshold: float) -> float:
    """A near miss is nearly as telling as a near hit, so the step from 0 to 1 is a ramp. It is narrow enough
    for a ratio of one, where nothing changed, to be wholly on its side."""
    if not (0 < value < math.inf and 0 < threshold < math.inf and threshold != 1):
        return float(value >= threshold)
    width = 2 * min(abs(math.log(threshold)), math.log(STRONG))
    return min(max(THERE + math.log(value / threshold) / width, 0), 1)


def fall(quantity: Quantity, change: Change) -> float:
    floor = _FLOOR * change.better.time_ns * (quantity.unit == Unit.NANOSECONDS)
    old, new = quantity(change.worse) + floor, quantity(change.better) + floor
    return 1 if old == new == 0 else ratio(old, new)


def moves(quantity: Quantity, least: float, most: float = math.inf) -> Sign:
    """By a factor in this range, from the slower version down to the faster."""
    label = quantity.label[0].lower() + quantity.label[1:] if quantity.label[1].islower() else quantity.label
    return Sign(
        label, lambda c: fall(quantity, c), least, most, lambda c: Evidence("{} {}", label, c.moved(quantity))
    )


def rises(quantity: Quantity, factor: float) -> Sign:
    return moves(quantity, 0, 1 / factor)


def stays(quantity: Quantity, within: float = SLIGHT) -> Sign:
    return moves(quantity, 1 / within, within)


def outruns(one: Quantity, other: Quantity, factor: float, words: str) -> Sign:
    """One fell by this factor more than the other."""
    return Sign(
        one.label,
        lambda c: ratio(fall(one, c), fall(other, c)),
        factor,
        math.inf,
        lambda c: Evidence(words, c.moved(one)),
    )


def keeps_pace(busy_time: Quantity) -> Sign:
    """It fell about as much as the time did, so its unit is as busy as it was."""
    return replace(
        moves(busy_time, 1 / CLEAR), measure=lambda c: fall(busy_time, c) / c.drop(lambda k: k.time_ns)
    )


def slower(
    words: str, unit: Unit, value: Callable[[Facts], float], least: float, most: float = math.inf
) -> Sign:
    """A state of the slower version."""
    return Sign(
        words,
        lambda c: value(c.worse),
        least,
        most,
        lambda c: Evidence(f"the slower one {words}", Amount(words, value(c.worse), unit)),
    )


def busy(label: str, unit: str) -> Sign:
    return slower(f"keeps {label} {{}} busy", Unit.SHARE, lambda k: k.busy(unit), BUSY)


def stalls(words: str, *states: str) -> Sign:
    """A details page names only the stalls that lead, so the others are known to be short."""

    def share(kernel: Facts) -> float:
        known = [value for state in states if (value := kernel.stall_share(state)) >= 0]
        return max(known, default=0) if known or kernel.has_remarks else NAN

    return slower(f"waits {words} for {{}} of its time", Unit.SHARE, share, LEADING_STALL)


def pipe_goes(label: str, unit: str, *, from_faster: bool = False) -> Sign:
    """A details page names only the busiest pipe."""
    load = Quantity(
        f"the load of {label}", Unit.SHARE, lambda k: first_known(k.busy(unit), 0 if k.has_remarks else NAN)
    )

    def lead(change: Change) -> float:
        has, lacks = (change.better, change.worse) if from_faster else (change.worse, change.better)
        return load(has) - 2 * load(lacks)

    return Sign(label, lead, IDLE, math.inf, lambda c: Evidence("only one version keeps {} busy", label))


def together(
    words: str, quantities: tuple[Quantity, ...], spread: float, least: Callable[[float], float]
) -> Sign:
    """All fell by about one factor, which is at least `least` of the speedup."""

    def measure(change: Change) -> float:
        falls = [fall(quantity, change) for quantity in quantities]
        speedup = change.worse.time_ns / change.better.time_ns
        return (
            NAN
            if math.isnan(sum(falls))
            else max(falls) < spread * min(falls) and min(falls) > least(speedup)
        )

    return Sign(
        quantities[0].label,
        measure,
        1,
        1,
        lambda c: Evidence("with that of {}, {} {}", words, quantities[0].label, c.moved(quantities[0])),
    )
