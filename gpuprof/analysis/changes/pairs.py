"""The parts of a comparison, and how their speedups and causes add up to those of the whole."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from gpuprof.analysis.changes.accuracy import AccuracyLoss, accuracy_loss
from gpuprof.analysis.changes.explanation import Explanation
from gpuprof.analysis.effect import Effect, combined
from gpuprof.analysis.evidence import Evidence
from gpuprof.analysis.instructions.change import CodeChange, code_change
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.mechanisms.layout import may_only_copy, only_copies
from gpuprof.analysis.performance.moved import MovedCounter
from gpuprof.analysis.timing.estimate import Estimate, Verdict, logarithmic_mean
from gpuprof.causes import Cause
from gpuprof.libraries.kernels import only_rearranges
from gpuprof.model import VariantResult

# unpaired: only one run has it, and the other may only be incomplete.
Kind = Literal["paired", "fused", "split", "added", "removed", "unpaired"]
# Kernels run one after another, so their times add. A suite's variants are alternatives: each counts alike.
Total = Literal["sum", "geometric mean"]

_NEGLIGIBLE = 0.002  # of log time
_LONGEST_NAME = 48


@dataclass(frozen=True)
class Side:
    """What one run has of a pair: kernels, or a suite's variant with its kernels."""

    name: str
    kernels: tuple[MeasuredKernel, ...]
    time_ns: Estimate | None  # of all launches together, with only the noise that is its own
    variant: VariantResult | None = None

    @property
    def launches(self) -> int:
        return sum(kernel.launches for kernel in self.kernels)


@dataclass(frozen=True)
class Pair:
    """One job in both runs, or in only one."""

    kind: Kind
    before: Side | None
    after: Side | None
    ranges: tuple[str, ...] = ()  # the NVTX stack that all its kernels share; a variant's family and problem
    reasons: tuple[str, ...] = ()  # why they were paired
    speedup: Estimate | None = None
    explanation: Explanation = field(default_factory=Explanation)
    contribution: float = 1.0  # its factor in the whole speedup

    @property
    def name(self) -> str:
        return " -> ".join(dict.fromkeys(side.name for side in (self.before, self.after) if side))

    @property
    def brief_name(self) -> str:
        """Its later name, cut to fit a sentence."""
        name = [side.name for side in (self.before, self.after) if side][-1]
        return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."

    @property
    def verdict(self) -> Verdict:
        return self.speedup.verdict if self.speedup else "inconclusive"

    @property
    def before_ns(self) -> float | None:
        return _time(self.before)

    @property
    def after_ns(self) -> float | None:
        return _time(self.after)

    @property
    def accuracy_loss(self) -> AccuracyLoss | None:
        """Of two variants of a suite."""
        return accuracy_loss(self.before.variant, self.after.variant) if self.before and self.after else None

    @property
    def moved(self) -> tuple[MovedCounter, ...]:
        return self.explanation.moved

    @cached_property
    def code_change(self) -> CodeChange | None:
        """Between its two kernels. One kernel of several does not stand for the work of a side."""
        old, new = (side.kernels if side else () for side in (self.before, self.after))
        return code_change(old[0], new[0]) if len(old) == len(new) == 1 else None


@dataclass(frozen=True)
class RangeChange:
    """All the pairs in an NVTX range, those of its inner ranges included."""

    ranges: tuple[str, ...]
    before_ns: float
    after_ns: float
    speedup: Estimate | None  # None for a range that only one run has
    causes: tuple[Effect, ...]  # of the range's own speedup
    contribution: float  # its factor in the whole speedup


class Sum:
    """Adds pairs up. `shared_noise` is what moves all of a run's times together."""

    def __init__(self, pairs: Sequence[Pair], total: Total, shared_noise: float) -> None:
        self.pairs = [pair for pair in pairs if _counts(pair, total)]
        self._total = total
        before = self._combine([pair.before for pair in self.pairs])
        after = self._combine([pair.after for pair in self.pairs])
        self.before_ns, self.after_ns = (time.value if time else 0.0 for time in (before, after))
        self.speedup = before.over(after).with_noise(shared_noise) if before and after else None

    def contribution(self, pair: Pair) -> float:
        """The pair's factor in the speedup. Those of all pairs multiply to it."""
        if not self.speedup or not _counts(pair, self._total):
            return 1.0
        old, new = pair.before_ns or 0, pair.after_ns or 0
        if self._total == "geometric mean":
            return math.exp(math.log(old / new) / len(self.pairs))
        return math.exp((old - new) / logarithmic_mean(self.before_ns, self.after_ns))

    def causes(self) -> tuple[Effect, ...]:
        """The largest first. Each takes its evidence from the pair where it did most."""
        parts: dict[str, list[tuple[Effect, Effect, Pair]]] = defaultdict(list)
        for pair in self.pairs if self.speedup else ():
            for effect in pair.explanation.effects:
                parts[effect.cause].append((effect.to_the(self._power(pair)), effect, pair))
            if copy := _lone_copy(pair, self.contribution(pair)):
                parts[copy.cause].append((copy, copy, pair))
        effects = []
        for found in parts.values():
            gain = sum(math.log(share.factor) for share, _, _ in found)
            _, effect, pair = max(found, key=lambda part: math.log(part[0].factor) * gain)
            if len(self.pairs) > 1:
                effect = replace(combined([share for share, _, _ in found], effect), where=_place(pair))
            if abs(gain) >= _NEGLIGIBLE or effect.basis == "measured":
                effects.append(effect)
        return tuple(sorted(effects, key=lambda effect: -abs(math.log(effect.factor))))

    def _power(self, pair: Pair) -> float:
        """A pair's saved time is split as its log speedup is, and the whole's log speedup as saved time is.

        Logarithmic means make both splits exact, and the same whichever run comes first.
        """
        if self._total == "geometric mean":
            return 1 / len(self.pairs)
        own = logarithmic_mean(pair.before_ns or 0, pair.after_ns or 0)
        return own / logarithmic_mean(self.before_ns, self.after_ns)

    def _combine(self, sides: Sequence[Side | None]) -> Estimate | None:
        times = [side.time_ns for side in sides if side and side.time_ns]
        if not times:
            return None
        if self._total == "geometric mean":
            mean = math.exp(sum(math.log(time.value) for time in times) / len(times))
            return Estimate(mean, math.hypot(*(time.noise for time in times)) / len(times))
        total = sum(time.value for time in times)
        return Estimate(total, math.hypot(*(time.value * time.noise for time in times)) / total)


def by_range(pairs: Sequence[Pair], total: Total, shared_noise: float) -> tuple[RangeChange, ...]:
    """Each range is followed by its inner ranges, in the order of the program."""
    members: dict[tuple[str, ...], list[Pair]] = defaultdict(list)
    for pair in pairs:
        for depth in range(1, len(pair.ranges) + 1):
            members[pair.ranges[:depth]].append(pair)
    order = {ranges: index for index, ranges in enumerate(members)}
    changes = []
    for ranges in sorted(members, key=lambda r: [order[r[: depth + 1]] for depth in range(len(r))]):
        inner = Sum(members[ranges], total, shared_noise)
        contribution = math.prod(pair.contribution for pair in members[ranges])
        if inner.pairs:
            changes.append(
                RangeChange(
                    ranges, inner.before_ns, inner.after_ns, inner.speedup, inner.causes(), contribution
                )
            )
    return tuple(changes)


def _lone_copy(pair: Pair, factor: float) -> Effect | None:
    """A copy or transpose that only one run has."""
    side = pair.before if pair.kind == "removed" else pair.after if pair.kind == "added" else None
    kernels = side.kernels if side and not side.variant else ()
    if kernels and all(only_rearranges(k.name) and only_copies(Facts([k])) for k in kernels):
        words, confidence, counted = "which does nothing but copy or transpose", "medium", factor
    elif kernels and all(may_only_copy(Facts([kernel])) for kernel in kernels):
        words, confidence, counted = "which has no FLOPs and stores what it loads, as a copy does", "low", 1
    else:
        return None
    evidence = Evidence(f"The other run lacks this kernel, {words}.")
    return Effect(Cause.LAYOUT.value, factor, "inferred", evidence, confidence, counted=counted)


def _counts(pair: Pair, total: Total) -> bool:
    if total == "geometric mean":
        return pair.speedup is not None
    return pair.before_ns is not None and pair.after_ns is not None


def _place(pair: Pair) -> str:
    side = pair.after or pair.before
    if pair.kind == "paired" and side:
        return "/".join((*pair.ranges[-2 if side.variant else -1 :], pair.brief_name))
    return pair.ranges[-1] if pair.ranges else pair.brief_name


def _time(side: Side | None) -> float | None:
    """A kernel that is not there takes no time; one that was not timed takes an unknown time."""
    if side is None:
        return 0.0
    return side.time_ns.value if side.time_ns else None
