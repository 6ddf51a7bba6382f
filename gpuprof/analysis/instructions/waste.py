"""What instructions waste: traffic beyond the ideal, and lanes that do nothing."""

import math
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Literal

from gpuprof import units
from gpuprof.analysis.instructions.listing import Op, executed
from gpuprof.devices import WARP_SIZE

Traffic = Literal["global_sectors", "shared_wavefronts"]

_TRAFFIC: tuple[Traffic, ...] = ("global_sectors", "shared_wavefronts")
_LEAST_CHANGE = 0.15  # of the traffic, or of a warp's lanes


def excess_share(ops: Sequence[Op], traffic: Traffic) -> float | None:
    """None where they have no such traffic, or it was not recorded."""
    total = _sum(ops, traffic)
    return _sum(ops, f"excess_{traffic}") / total if total else None


def waste_changes(before: Sequence[Op], after: Sequence[Op]) -> Iterator[str]:
    """The same instructions can be much faster, at other addresses or on other data."""
    for traffic in _TRAFFIC:
        old, new = excess_share(before, traffic), excess_share(after, traffic)
        if old is None or new is None:
            continue
        # The share also moves when useful traffic comes or goes, so the excess itself must have moved.
        added = _sum(after, f"excess_{traffic}") - _sum(before, f"excess_{traffic}")
        moves = new - old, added / max(_sum(before, traffic), _sum(after, traffic))
        if min(moves) >= _LEAST_CHANGE or max(moves) <= -_LEAST_CHANGE:
            shares = f"from {units.percent(old)} to {units.percent(new)}"
            yield f"The excess in its {traffic.replace('_', ' ')} {_way(old, new)} {shares}."
    old, new = (_sum(ops, "thread_executions") / executed(ops) for ops in (before, after))
    if old and new and abs(new - old) >= _LEAST_CHANGE * WARP_SIZE:
        yield f"Its active threads a warp {_way(old, new)} from {old:.0f} to {new:.0f}."


def _sum(ops: Sequence[Op], count: str) -> float:
    return math.fsum(map(attrgetter(count), ops))


def _way(old: float, new: float) -> str:
    return "fell" if new < old else "rose"
