"""A kernel's instructions: their mix, their loops, and SASS beside its source."""

from collections.abc import Iterator, Sequence

from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.instructions.code import KernelCode
from gpuprof.analysis.instructions.listing import Op, executed
from gpuprof.analysis.instructions.loops import Loop
from gpuprof.analysis.instructions.opcodes import SIGN_NAMES, OpcodeFacts, Sign
from gpuprof.analysis.instructions.phrases import digits, makeup
from gpuprof.analysis.instructions.waits import Wait
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.report.blocks import Badge, Beside, Block, Bullet, Bullets, Chart, Detail, Paragraph, Section
from gpuprof.report.figures.bars import Bar, bars
from gpuprof.report.sections.listing import listing_section
from gpuprof.report.tables import Column, TableBlock, table

_MOST_KINDS, _MOST_OPCODES, _MOST_BARS = 5, 6, 12
_MEANINGS: dict[Sign, str] = {
    "debug_build": "This looks like a debug build: {} of its instructions move a register to itself, which "
    "an optimizer would remove. Compile without -G, and with -lineinfo to keep the source lines.",
    "spills": "It spills registers: {} of its instructions store them to the stack or load them back.",
    "local_arrays": "{} of its instructions read local memory, where an array goes when its index varies.",
    "fp64": "{} of its instructions are FP64.",
}
_PROMOTED = " It converts to and from FP64: a constant without an f, as in 0.1, is enough to cause that."
_NO_LINES = (
    "Without line information, places are addresses. For lines, compile with -lineinfo, and read the "
    ".ncu-rep or a source page with --print-source cuda,sass."
)


def instruction_sections(entry: KernelAnalysis, badges: Sequence[Badge]) -> list[Block]:
    code = entry.code
    if not code.has_sass:
        return []
    facts = [*_mix(code.opcodes), *map(_loop, code.loops)]
    note = None if any(op.file for op in code.listing) else Paragraph(_NO_LINES, "note")
    waits = table(
        code.leading_waits,
        Column("Stalls", lambda wait: wait.share, Unit.SHARE, bars=True),
        Column("State", lambda wait: _state(wait)),
        Column("Waits at", lambda wait: _instruction(wait.waiter)),
        Column("Waits for (likeliest)", lambda wait: wait.awaited and _instruction(wait.awaited)),
    )
    return [
        Section(
            "Instructions",
            badges,
            [Bullets(list(map(Bullet, facts))), Beside([_chart(code.opcodes), waits]), note],
            headed=False,
        ),
        Detail(lambda: [listing_section(code, badges)]),
    ]


def listing_table(code: KernelCode, ops: Sequence[Op]) -> TableBlock:
    """A line's source stands beside the first of each stretch of its instructions."""
    largest = {wait.waiter: wait for wait in reversed(code.waits)}
    stalls = sum(op.stall_samples for op in code.listing)
    starts = {op for op, last in zip(ops, [None, *ops], strict=False) if not last or last.place != op.place}
    hot = set(code.hot_loop.ops if code.hot_loop else ())
    return table(
        ops,
        Column("Address", lambda op: op.offset),
        Column("Loop", lambda op: "hot" if op in hot else None),
        Column("SASS", lambda op: op.text),
        Column("Executed", lambda op: op.executions, Unit.EXACT),
        Column(
            "Stalls",
            lambda op: op.stall_samples / stalls if op.stall_samples else None,
            Unit.SHARE,
            bars=True,
        ),
        Column("Mostly", lambda op: _state(largest[op]) if op in largest else None),
        Column("Waits for", lambda op: (wait := largest.get(op)) and wait.awaited and wait.awaited.offset),
        Column("Excess sectors", lambda op: op.excess_global_sectors or None, Unit.EXACT),
        Column("Excess wavefronts", lambda op: op.excess_shared_wavefronts or None, Unit.EXACT),
        Column("Line", lambda op: op.place if op.file else None),
        Column("Source", lambda op: op.source if op in starts else None),
    )


def _mix(facts: OpcodeFacts | None) -> Iterator[str]:
    if facts:
        kinds = list(facts.by_kind)[:_MOST_KINDS]
        shares = ", ".join(f"{units.percent(facts.share(kind))} {kind.plural}" for kind in kinds)
        yield f"Warps execute {units.quantity(facts.total)} instructions: {shares}."
        for sign in filter(_MEANINGS.__contains__, facts.signs):
            promoted = sign == "fp64" and "F2F" in facts.by_opcode
            yield _MEANINGS[sign].format(units.percent(facts.signs[sign])) + _PROMOTED * promoted
        if used := [SIGN_NAMES[sign] for sign in facts.signs if sign not in _MEANINGS]:
            yield f"It uses {' and '.join(used)}."


def _loop(loop: Loop) -> str:
    body = ", ".join(makeup(loop.ops, loop.passes)[:_MOST_OPCODES])
    stalls = f" and {units.percent(loop.stall_share)} of the stalls" if loop.stall_share is not None else ""
    passes = (
        f" A warp makes {digits(loop.passes_per_warp)} passes through it on average."
        if loop.passes_per_warp
        else ""
    )
    return (
        f"The loop at {loop.place} has {units.percent(loop.share)} of the executions{stalls}.{passes} "
        f"A pass runs {digits(executed(loop.ops) / loop.passes)} instructions, led by {body}."
    )


def _chart(facts: OpcodeFacts | None) -> Chart | None:
    shares = [(name, count / facts.total) for name, count in facts.by_opcode.items()] if facts else []
    rows = [Bar(name, share, units.percent(share)) for name, share in shares[:_MOST_BARS]]
    return Chart(lambda: bars(rows)) if rows else None


def _state(wait: Wait) -> str | None:
    return wait.state and wait.state.replace("_", " ")


def _instruction(op: Op) -> str:
    return f"{op.offset} {op.name}" + f" ({op.place})" * bool(op.file)
