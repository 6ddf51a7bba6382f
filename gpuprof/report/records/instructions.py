"""A kernel's instructions, and what changed in them."""

from typing import Annotated

from gpuprof.report.records.record import At, JsonRecord


class InstructionRecord(JsonRecord):
    """Its address counts from the kernel's entry."""

    address: int | None
    sass: Annotated[str, At("text")]
    kind: str
    file: Annotated[str | None, At("file", lambda file: file or None)]
    line: Annotated[int | None, At("line", lambda line: line or None)]


class WaitRecord(JsonRecord):
    """`awaited` is the likeliest instruction that `waiter` stands waiting for."""

    share: float
    state: str | None
    waiter: InstructionRecord
    awaited: InstructionRecord | None


class LoopRecord(JsonRecord):
    """Without the loops inside it. Its shares are of the kernel's executions and stall samples."""

    place: str
    address: Annotated[int, At("header.address")]
    instructions: Annotated[int, At("ops", len)]
    passes: float
    passes_per_warp: float | None
    share: float
    stall_share: float | None


class CodeRecord(JsonRecord):
    """Executions are by warps, in the mean launch. Each sign has the share of them that shows it."""

    executions: Annotated[float | None, At("opcodes.total")]
    by_kind: Annotated[dict[str, float] | None, At("opcodes.by_kind")]
    by_opcode: Annotated[dict[str, float] | None, At("opcodes.by_opcode")]
    signs: Annotated[dict[str, float] | None, At("opcodes.signs")]
    loops: list[LoopRecord]
    waits: Annotated[list[WaitRecord], At("leading_waits")]


class OpcodeChangeRecord(JsonRecord):
    opcode: Annotated[str, At("name")]
    kind: str
    before: float
    after: float


class CodeChangeRecord(JsonRecord):
    """Of the hot loops, their nests or the whole kernels. Counts are for a pass of the side with fewer."""

    summary: str
    is_loop: bool
    before: LoopRecord
    after: LoopRecord
    opcodes: Annotated[list[OpcodeChangeRecord], At("counts")]
    signs_gone: list[str]
    signs_new: list[str]
    diff: str
