"""What changed in a kernel's hot loop between two versions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gpuprof import units
from gpuprof.analysis.instructions.code import KernelCode
from gpuprof.analysis.instructions.diff import aligned_diff, gathered, is_barrier
from gpuprof.analysis.instructions.kinds import BOOKKEEPING, Kind
from gpuprof.analysis.instructions.listing import Listing, Op, executed
from gpuprof.analysis.instructions.loops import Loop, nest_of, whole_kernel
from gpuprof.analysis.instructions.opcodes import SIGN_NAMES, Sign
from gpuprof.analysis.instructions.phrases import Count, counts_of, digits, number, phrases_for
from gpuprof.analysis.instructions.waste import waste_changes
from gpuprof.analysis.kernels import MeasuredKernel

_SAME = 1.05  # of two counts
_ALIKE = 0.2  # of a pass's instructions may differ
_LEAST_IN_ALL = 0.02
_LEAST_OUTSIDE = 0.05  # of a kernel's executions


@dataclass(frozen=True, eq=False)
class CodeChange:
    """Of the hot loops, the loop nests around them or the whole kernels: the least that holds the change.

    Unrolling and wider loads put more work into a pass. So counts are for one pass of the version that makes
    fewer, beside as many of the other's as ran for it.
    """

    before: Loop
    after: Loop
    signs_gone: tuple[Sign, ...]  # from the whole kernel
    signs_new: tuple[Sign, ...]
    scope: str  # as in "the hot loop"

    @property
    def is_loop(self) -> bool:
        return self.before.branch is not None

    @cached_property
    def counts(self) -> list[Count]:
        return counts_of(self.before.ops, self.after.ops, min(self.before.passes, self.after.passes))

    @property
    def same_opcodes(self) -> bool:
        return sorted(op.name for op in self.before.ops) == sorted(op.name for op in self.after.ops)

    @cached_property
    def diff(self) -> str:
        return aligned_diff(self.before.ops, self.after.ops)

    @property
    def work(self) -> tuple[list[Op], list[Op]]:
        """The barriers and the opcodes that came or went. A compiler shuffles the rest at any change."""
        sides = self.before.ops, self.after.ops
        had, has = (Counter(op.name for op in ops if op.kind not in BOOKKEEPING) for ops in sides)
        changed = {name for name in had | has if had[name] != has[name]}
        old, new = (gathered(op for op in ops if op.name in changed or is_barrier(op)) for ops in sides)
        return old, new

    @property
    def diff_of_work(self) -> str:
        return aligned_diff(*self.work)

    @property
    def summary(self) -> str:
        return " ".join([self._instructions, *waste_changes(self.before.ops, self.after.ops), *self._signs])

    @property
    def _instructions(self) -> str:
        where = f"{self.scope} ({self._places})" if self.is_loop else self.scope
        ratio = self.after.passes / self.before.passes
        if likeness := self._likeness:
            runs = "It makes {} passes" if self.is_loop else "{} warps run it"
            often = f"{units.percent(ratio)} as many" if ratio < 1 else f"{digits(ratio)} times as many"
            ran = f" {runs.format(often)}." * (not 1 / _SAME < ratio < _SAME)
            return f"{where[0].upper()}{where[1:]} has {likeness}.{ran}"
        old, new = (sum(getattr(count, side) for count in self.counts) for side in ("before", "after"))
        phrases = "; ".join(phrases_for(self.counts)) or "the mix of instructions hardly changed"
        in_all = f" In all, {digits(old)} instructions became {digits(new)}."
        differs = abs(new - old) >= max(_LEAST_IN_ALL * old, 1)
        return f"In {where}, for {self._unit}: {phrases}.{in_all * differs}"

    @property
    def _likeness(self) -> str | None:
        """None unless a pass does about the same in both, however many there are."""
        old, new = self.before, self.after
        gap = _gap(old.ops, new.ops, 1 / old.passes, 1 / new.passes) * old.passes / executed(old.ops)
        if self.same_opcodes and gap < _SAME - 1:
            alike = [op.text for op in old.ops] == [op.text for op in new.ops]
            return "the same instructions" if alike else "the same opcodes, with other operands or order"
        fewer, more = sorted((old.passes, new.passes))
        return "much the same instructions" if gap < _ALIKE < 1 - fewer / more else None

    @property
    def _places(self) -> str:
        return ", then ".join(dict.fromkeys([self.before.place, self.after.place]))

    @property
    def _unit(self) -> str:
        one, many = ("pass", "passes") if self.is_loop else ("warp", "warps")
        ratio = self.before.passes / self.after.passes
        if ratio > _SAME:
            return f"{number(ratio)} {many} before and one now"
        return f"one {one} before and {number(1 / ratio)} now" if ratio < 1 / _SAME else f"each {one}"

    @property
    def _signs(self) -> Iterator[str]:
        for what, signs in (("Gone from the kernel", self.signs_gone), ("New in the kernel", self.signs_new)):
            yield from [f"{what}: {', '.join(map(SIGN_NAMES.__getitem__, signs))}."] * bool(signs)


def code_change(before: MeasuredKernel | None, after: MeasuredKernel | None) -> CodeChange | None:
    """None unless both count each instruction's executions."""
    if not (before and after and before.instructions and after.instructions):
        return None
    old, new = KernelCode.of(before), KernelCode.of(after)
    if not (old.opcodes and new.opcodes and (found := _scope(old, new))):
        return None
    first, second, scope = found
    had, has = old.opcodes.signs, new.opcodes.signs
    gone, added = tuple(s for s in had if s not in has), tuple(s for s in has if s not in had)
    return CodeChange(first, second, gone, added, scope)


def _scope(old: KernelCode, new: KernelCode) -> tuple[Loop, Loop, str] | None:
    """Work that moved into the hot loop from another, as when that one is unrolled, is not new."""

    def holds_the_change(first: Loop, second: Loop) -> bool:
        outside = _gap(_without(old.listing, first), _without(new.listing, second))
        total = max(executed(old.listing), executed(new.listing))
        return outside <= max(_LEAST_OUTSIDE * total, _gap(first.ops, second.ops) / 4)

    if old.hot_loop and new.hot_loop:
        if holds_the_change(old.hot_loop, new.hot_loop):
            return old.hot_loop, new.hot_loop, "the hot loop"
        nests = nest_of(old.hot_loop, old.listing), nest_of(new.hot_loop, new.listing)
        if holds_the_change(*nests):
            return *nests, "the loop nest"
    first, second = whole_kernel(old.listing), whole_kernel(new.listing)
    return (first, second, "the kernel") if first and second else None


def _without(listing: Listing, loop: Loop) -> list[Op]:
    """Nor the polling of mbarriers, which follows the waiting and not the code."""
    inside = set(loop.ops)
    return [op for op in listing if op not in inside and op.kind is not Kind.MBARRIER]


def _gap(before: Sequence[Op], after: Sequence[Op], old_weight: float = 1, new_weight: float = 1) -> float:
    """The executions by which their opcodes differ."""
    counts = counts_of(before, after, 1)
    return sum(abs(count.after * new_weight - count.before * old_weight) for count in counts)
