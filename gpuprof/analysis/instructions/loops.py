"""A kernel's loops, and the one that does most of its work."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gpuprof.analysis.instructions.flow import Predecessors, predecessors_in
from gpuprof.analysis.instructions.kinds import Kind
from gpuprof.analysis.instructions.listing import Listing, Op, executed, subroutines_in

_LEAST_HOT_SHARE = 0.25
_MOST_CALLS = 0.9
_LONGEST_SPIN = 8  # instructions


@dataclass(frozen=True, eq=False)
class Loop:
    """Or a whole kernel, which each warp passes through once."""

    ops: Listing  # those that ran, with what it calls but without the loops inside it
    header: Op
    branch: Op | None  # back to the header
    passes_per_warp: float | None
    share: float  # of the kernel's executions
    stall_share: float | None
    inner: Listing = ()  # the instructions of the loops inside it

    @property
    def passes(self) -> float:
        """By all warps."""
        return self.header.executions or 0

    @property
    def place(self) -> str:
        """As in "gemm.cu:20", the line of its condition, or "0x01f0-0x0340"."""
        end = self.branch or self.ops[-1]
        return end.place if end.file else f"{self.header.offset}-{end.place}"


def loops_in(listing: Listing) -> list[Loop]:
    """The busiest first. Polling an mbarrier is waiting and not work, so it counts as no loop."""
    ran = [op for op in listing if op.executions]
    bodies: dict[Op, set[Op]] = defaultdict(set)
    branches, before = {}, predecessors_in(listing)
    for header, branch in _backward_branches(ran):
        if body := _body(header, branch, before):
            bodies[header] |= body
            branches[header] = branch
    polling = {op for body in bodies.values() if _polls(body) for op in body}
    subroutines = subroutines_in(listing)
    for body in bodies.values():
        _add_calls(body, subroutines)
    outer_first = sorted((h for h in bodies if not _polls(bodies[h])), key=lambda h: -len(bodies[h]))
    owners = {op: header for header in outer_first for op in bodies[header]}
    own: dict[Op, list[Op]] = defaultdict(list)
    for op in filter(owners.__contains__, ran):
        own[owners[op]].append(op)
    work = executed(op for op in ran if op not in polling)
    stalls, warps = sum(op.stall_samples for op in listing), _warps(ran)
    loops = (
        Loop(
            working,
            header,
            branches[header],
            (header.executions or 0) / warps if warps else None,
            executed(working) / work,
            sum(op.stall_samples for op in ops) / stalls if stalls else None,
            tuple(op for op in bodies[header] - polling if owners[op] is not header),
        )
        for header, ops in own.items()
        if (working := tuple(op for op in ops if op not in polling))
    )
    return sorted(loops, key=lambda loop: -loop.share)


def hot_loop(loops: Sequence[Loop]) -> Loop | None:
    return loops[0] if loops and loops[0].share >= _LEAST_HOT_SHARE else None


def nest_of(loop: Loop, listing: Listing) -> Loop:
    """The outermost loop around it, with all that is inside."""
    around = (other for other in loops_in(listing) if loop.header in other.inner)
    outer = max(around, key=lambda other: len(other.inner), default=loop)
    ops = tuple(sorted((*outer.ops, *outer.inner), key=lambda op: op.address or 0))
    share = outer.share * executed(ops) / executed(outer.ops)
    return replace(outer, ops=ops, share=share, stall_share=None, inner=())


def whole_kernel(listing: Listing) -> Loop | None:
    ran = tuple(op for op in listing if op.executions)
    return next((Loop(ran, op, None, 1, 1, None) for op in ran if op.address == 0), None)


def _warps(ran: Sequence[Op]) -> float | None:
    return next((op.executions for op in ran if op.address == 0), None)


def _backward_branches(ran: Sequence[Op]) -> Iterator[tuple[Op, Op]]:
    """Each after its target. BRA.U.ANY is the compiler's: it gives each lane a turn at a uniform register."""
    earlier: dict[int | None, Op] = {}
    for op in ran:
        earlier[op.address] = op
        if op.sass.opcode == "BRA" and "ANY" not in op.sass.modifiers and op.sass.target in earlier:
            yield earlier[op.sass.target], op


def _body(header: Op, branch: Op, before: Predecessors) -> set[Op] | None:
    """None if the branch can be reached without the header: it only returns from code set out of line."""
    body, pending = {header}, [branch]
    while pending:
        if (op := pending.pop()) not in body:
            if not before[op] or op.address == 0:
                return None
            body.add(op)
            pending += before[op]
    return body


def _add_calls(body: set[Op], subroutines: dict[Op, list[Op]]) -> None:
    """A subroutine's counts are of all its callers, so it belongs to a loop that makes nearly every call."""
    inside = Counter[Op]()
    for call, ops in subroutines.items():  # in order of address, which puts a caller before its callee
        if call in body and ops:
            inside[ops[0]] += round(call.executions or 0)
            if inside[ops[0]] >= _MOST_CALLS * (ops[0].executions or 0):
                body.update(ops)


def _polls(body: set[Op]) -> bool:
    waits = any(op.kind is Kind.MBARRIER or op.sass.opcode == "NANOSLEEP" for op in body)
    return waits and len(body) <= _LONGEST_SPIN
