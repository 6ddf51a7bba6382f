"""Where in its code a kernel wastes traffic or waits."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gpuprof import units
from gpuprof.analysis.instructions.code import KernelCode
from gpuprof.analysis.instructions.kinds import BOOKKEEPING, Kind
from gpuprof.analysis.instructions.listing import Op, place_of
from gpuprof.analysis.instructions.waits import Wait
from gpuprof.analysis.instructions.waste import Traffic, excess_share
from gpuprof.causes import Cause

Waste = Literal["excess_global_sectors", "excess_shared_wavefronts", "stall_samples"]

_LABELS: dict[Waste, str] = {
    "excess_global_sectors": "excess global sectors",
    "excess_shared_wavefronts": "excess shared wavefronts",
    "stall_samples": "stall samples",
}
_TRAFFIC: dict[Waste, Traffic] = {
    "excess_global_sectors": "global_sectors",
    "excess_shared_wavefronts": "shared_wavefronts",
}
_LOADS = {Kind.GLOBAL_LOAD, Kind.GENERIC_LOAD, Kind.TEXTURE, Kind.CP_ASYNC}
# The instructions whose stalls each cause accounts for.
_STALLED_BY: dict[Cause, Collection[Kind | None]] = {
    Cause.ASYNC_PIPELINING: {*_LOADS, Kind.MBARRIER},
    Cause.INSTRUCTION_PARALLELISM: {*_LOADS, Kind.SHARED_LOAD, Kind.SPECIAL, Kind.FP64, None},
    Cause.SYNCHRONIZATION: {Kind.BARRIER, Kind.FENCE},
    Cause.REGISTER_SPILLS: {Kind.SPILL_LOAD, Kind.SPILL_STORE, Kind.LOCAL_LOAD, Kind.LOCAL_STORE},
    Cause.ATOMICS: {Kind.ATOMIC, Kind.SHARED_ATOMIC},
    Cause.CONSTANT_MEMORY: {Kind.INDEXED_CONSTANT},
    Cause.PRECISION: {Kind.FP64},
    Cause.CHEAPER_MATH: {Kind.SPECIAL},
}
_PLAIN = (*BOOKKEEPING, Kind.FP32, Kind.FP16)
# What a warp waits for in the states that lead back to no instruction.
_WAITING = {
    "wait": "for earlier arithmetic",
    "math_pipe_throttle": "for a busy math pipe",
    "dispatch_stall": "at dispatch",
    "mio_throttle": "in the queue for shared memory and special units",
    "imc_miss": "for the constant cache",
    "no_instruction": "for instructions to be fetched",
    "branch_resolving": "for a branch",
}
_MOST_LINES = 3
_LEAST_SHARE = 0.1
_LEAST_EXCESS = 0.05  # of the traffic


@dataclass(frozen=True)
class HotLine:
    """A line of source or, without line information, the instructions with one opcode."""

    file: str  # empty, and its line 0, without line information
    line: int
    text: str  # of the line, which the profile may lack; or else the worst instruction
    measure: Waste
    share: float  # of the kernel's total of this measure
    address: int | None = None  # of the worst instruction
    instructions: int = 1
    kind: Kind | None = None  # of the instructions that warps wait for; None for plain arithmetic
    waits_at: str | None = None  # where they stand meanwhile, if that is another place
    has_states: bool = False  # without them a stall cannot be traced, and stays where it was sampled
    state: str | None = None  # that has most of its samples

    @property
    def place(self) -> str:
        """As in "transpose.cu:16", or "0x00f0 (and 3 more)"."""
        others = f" (and {self.instructions - 1} more)" * (not self.file and self.instructions > 1)
        return place_of(self.file, self.line, self.address) + others

    @property
    def waiting(self) -> str | None:
        """As in "for its global loads, at sum.cu:9"."""
        if not self.kind:
            return _WAITING.get(self.state or "")
        at = f", at {self.waits_at}" if self.waits_at else ""
        return f"for its {self.kind.plural if self.instructions > 1 else self.kind.label}{at}"

    @property
    def summary(self) -> str:
        """As in "transpose.cu:16 has 100% of the excess global sectors"."""
        waiting = f" (warps wait {self.waiting})" if self.waiting else ""
        return f"{self.place} has {units.percent(self.share)} of the {_LABELS[self.measure]}{waiting}"


class _Charge(NamedTuple):
    op: Op
    amount: float
    wait: Wait | None = None

    @property
    def kind(self) -> Kind | None:
        return self.op.kind if self.wait and self.wait.is_explained and self.op.kind not in _PLAIN else None


def hot_lines(code: KernelCode) -> tuple[HotLine, ...]:
    """The places with a tenth or more of any measure, the worst of each first. A stall goes to its cause."""

    def charges(measure: Waste) -> list[_Charge]:
        if measure == "stall_samples":
            return [_Charge(wait.blamed, wait.samples, wait) for wait in code.waits]
        share = excess_share(code.listing, _TRAFFIC[measure])
        if share is not None and share < _LEAST_EXCESS:
            return []
        return [_Charge(op, amount) for op in code.listing if (amount := getattr(op, measure))]

    return tuple(line for measure in _LABELS for line in _worst(charges(measure), measure))


def lines_at_fault(cause: Cause, lines: Sequence[HotLine], located: Sequence[HotLine]) -> tuple[HotLine, ...]:
    """Those that advice should name. `located` have the measure by which its mechanism is found."""
    if cause in _STALLED_BY:
        fitting = (line for line in lines if line.has_states and line.kind in _STALLED_BY[cause])
        located = [*fitting, *(line for line in located if not line.has_states)]
    return tuple(located[:_MOST_LINES])


def _worst(charges: Sequence[_Charge], measure: Waste) -> Iterator[HotLine]:
    groups: dict[tuple[object, ...], list[_Charge]] = defaultdict(list)
    for charge in sorted(charges, key=lambda charge: -charge.amount):
        groups[charge.op.file, charge.op.line or charge.op.name, charge.kind].append(charge)
    total = sum(charge.amount for charge in charges)
    shares = [(sum(charge.amount for charge in group) / total, group) for group in groups.values()]
    for share, group in sorted(shares, key=lambda found: -found[0]):
        op, _, wait = group[0]
        if share >= _LEAST_SHARE:
            yield HotLine(
                *(op.file, op.line, op.source if op.file else op.text, measure, share, op.address),
                instructions=len({charge.op for charge in group}),
                kind=group[0].kind,
                waits_at=wait.waiter.place if wait and wait.waiter.place != op.place else None,
                has_states=bool(wait and wait.state),
                state=_main_state(group),
            )


def _main_state(charges: Sequence[_Charge]) -> str | None:
    samples: dict[str | None, float] = defaultdict(float)
    for charge in charges:
        samples[charge.wait.state if charge.wait else None] += charge.amount
    return next((state for state, count in samples.items() if count > sum(samples.values()) / 2), None)
