"""What a kernel executed, and what that shows of how it was written and built."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from gpuprof.analysis.instructions.kinds import Kind
from gpuprof.analysis.instructions.listing import Op, executed
from gpuprof.analysis.instructions.sass import Sass, parse
from gpuprof.analysis.kernels import MeasuredKernel

Sign = Literal[
    "debug_build", "spills", "local_arrays", "fp64", "mma_sync", "wgmma", "tcgen05", "cp_async", "tma"
]

SIGN_KINDS: dict[Sign, tuple[Kind, ...]] = {
    "spills": (Kind.SPILL_LOAD, Kind.SPILL_STORE),
    "local_arrays": (Kind.LOCAL_LOAD,),  # stores alone may be the arguments of a call
    "fp64": (Kind.FP64,),
    "mma_sync": (Kind.MMA_SYNC,),
    "wgmma": (Kind.WGMMA,),
    "tcgen05": (Kind.TCGEN05,),
    "cp_async": (Kind.CP_ASYNC,),
    "tma": (Kind.TMA,),
}
SIGN_NAMES: dict[Sign, str] = {
    "debug_build": "the signs of a debug build",
    "spills": "register spills",
    "local_arrays": "arrays in local memory",
    "fp64": "FP64",
    "mma_sync": "mma.sync",
    "wgmma": "wgmma",
    "tcgen05": "tcgen05",
    "cp_async": "cp.async",
    "tma": "TMA",
}
# An optimizer removes every move of a register to itself. Unoptimized code has one for most variables.
_LEAST_IDLE_MOVES = 0.02


@dataclass(frozen=True)
class OpcodeFacts:
    """Counts are executions by warps in the mean launch, the largest first."""

    by_kind: Mapping[Kind, float]
    by_opcode: Mapping[str, float]  # loads and stores with their width: "LDG.128"
    # Each sign that it shows, with the share of its executions that show it. A sign says what the code
    # does, and not that it costs much.
    signs: Mapping[Sign, float]

    @property
    def total(self) -> float:
        return sum(self.by_kind.values())

    def share(self, *kinds: Kind) -> float:
        return sum(self.by_kind.get(kind, 0) for kind in kinds) / self.total


def is_unoptimized(kernel: MeasuredKernel) -> bool | None:
    """None where the profile does not count each instruction's executions.

    Every diagnosis asks this, so it reads two columns and builds no listing.
    """
    columns = map(kernel.instructions.values, ("sass", "executions")) if kernel.instructions else ()
    ran = [(text, count) for text, count in zip(*columns, strict=True) if text and count]
    idle = sum(count for text, count in ran if "MOV" in text and _is_idle_move(parse(text)))
    return idle >= _LEAST_IDLE_MOVES * sum(count for _, count in ran) if ran else None


def facts_of(ops: Iterable[Op]) -> OpcodeFacts | None:
    ran = [op for op in ops if op.executions and op.text]
    if not ran:
        return None
    total = executed(ran)
    idle = executed(op for op in ran if _is_idle_move(op.sass)) / total
    signs: dict[Sign, float] = {"debug_build": idle} if idle >= _LEAST_IDLE_MOVES else {}
    for sign, kinds in SIGN_KINDS.items():
        if count := executed(op for op in ran if op.kind in kinds):
            signs[sign] = count / total
    kinds_run: dict[Kind, float] = defaultdict(float)
    opcodes: dict[str, float] = defaultdict(float)
    for op in ran:
        kinds_run[op.kind] += op.executions or 0
        opcodes[op.name] += op.executions or 0
    return OpcodeFacts(
        dict(sorted(kinds_run.items(), key=lambda item: -item[1])),
        dict(sorted(opcodes.items(), key=lambda item: -item[1])),
        signs,
    )


def _is_idle_move(sass: Sass) -> bool:
    return sass.opcode == "MOV" and len(sass.operands) == 2 and len(set(sass.operands)) == 1
