"""One thing that a profile can show of a change, and the ways to declare one."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import ratio
from gpuprof.analysis.performance.quantities import Formula, Quantity
from gpuprof.analysis.performance.thresholds import CLEAR, STRONG

Seen = Mapping[str, float]  # each sign that is known, from -1 to 1

_IDLE = 0.02  # of the shorter time: a unit that is less busy than this shows mostly other traffic
_STRAY = 1e-3  # of the instructions
_NEARLY_ONE = 0.999
_NOTABLE = 0.3  # of a unit's peak, or of the warps' time


@dataclass(frozen=True)
class Sign:
    measure: Callable[[Change], float]  # NaN where the profile does not show it
    words: Callable[[Change], Evidence | None] = lambda _: None  # where there is something to say


def fall(quantity: Quantity, change: Change) -> float:
    """From the slower version down to the faster. What neither has has not fallen."""
    old, new = quantity(change.worse), quantity(change.better)
    if quantity.unit == Unit.NANOSECONDS:
        old, new = (time + _IDLE * change.better.time_ns for time in (old, new))
    elif quantity.unit == Unit.COUNT and old * new == 0 and old + new < _STRAY * change.worse.instructions:
        return 1
    return 1 if old == new == 0 else ratio(old, new)


def squashed(factor: float, scale: float = STRONG) -> float:
    """That a count moved says more than how far, so factors well beyond `scale` all come to about 1."""
    return math.tanh(math.log(factor, scale)) if factor != 0 else -1


def unsquashed(sign: float) -> float:
    return float(STRONG ** math.atanh(min(sign, _NEARLY_ONE)))


def moves(quantity: Quantity) -> Sign:
    label = quantity.label[0].lower() + quantity.label[1:] if quantity.label[1].islower() else quantity.label

    def words(change: Change) -> Evidence | None:
        is_news = abs(squashed(fall(quantity, change))) > squashed(CLEAR)
        return Evidence("{} {}", label, change.moved(quantity)) if is_news else None

    return Sign(lambda c: squashed(fall(quantity, c)), words)


def outruns(one: Quantity, other: Quantity) -> Sign:
    """How much more one fell than the other."""
    return Sign(lambda c: squashed(ratio(fall(one, c), fall(other, c))))


def slower(share: Formula, words: str = "") -> Sign:
    """A share of the slower version's, such as a unit's load."""

    def said(change: Change) -> Evidence | None:
        amount = Amount(words, share(change.worse), Unit.SHARE)
        return Evidence(f"the slower one {words}", amount) if words and amount.value > _NOTABLE else None

    return Sign(lambda c: min(share(c.worse), 1), said)


def size(count: Formula, usual: float, spread: float) -> Sign:
    """Of the slower version: 0 at the usual size, and near 1 or -1 beyond `spread` times more or less."""
    return Sign(lambda c: squashed(count(c.worse) / usual, spread))
