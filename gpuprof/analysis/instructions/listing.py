"""A measured kernel's instructions, with what its launches counted at each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import attrgetter
from pathlib import PureWindowsPath

from gpuprof.analysis.instructions.kinds import Kind, kind_of, name_of, stack_bytes
from gpuprof.analysis.instructions.sass import Sass, parse
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.model import Instruction

# The sampler has its own names for two warp states.
_AS_IN_COUNTERS = {"warpgroup_arrive": "gmma", "no_instructions": "no_instruction"}
_PER_LAUNCH = (
    *("thread_executions", "global_sectors", "shared_wavefronts"),
    *("excess_global_sectors", "excess_shared_wavefronts"),
)
_COUNTS = attrgetter("executions", "stall_samples", *_PER_LAUNCH)
_SPILLS = {Kind.LOCAL_LOAD: Kind.SPILL_LOAD, Kind.LOCAL_STORE: Kind.SPILL_STORE}


@dataclass(frozen=True, eq=False)
class Op:
    """One instruction. Counts are of the mean launch, and samples of all launches together."""

    address: int | None  # None for a whole line of source, which is all that older runs kept
    text: str
    kind: Kind
    file: str  # empty, and its line 0, without line information
    line: int
    source: str
    executions: float | None  # by warps
    stall_samples: float
    states: Mapping[str, float]  # samples, by ncu's name of the warp state
    thread_executions: float  # this and the next two are 0 where they were not recorded
    global_sectors: float
    shared_wavefronts: float
    excess_global_sectors: float
    excess_shared_wavefronts: float

    @property
    def sass(self) -> Sass:
        return parse(self.text)

    @property
    def name(self) -> str:
        return name_of(self.sass)

    @property
    def place(self) -> str:
        return place_of(self.file, self.line, self.address)

    @property
    def offset(self) -> str:
        """As in "0x01f0"."""
        return place_of("", 0, self.address)


Listing = tuple[Op, ...]  # in order of address


def place_of(file: str, line: int, address: int | None) -> str:
    """As in "transpose.cu:16" or, without line information, "0x01f0"."""
    # A Windows path splits at either kind of slash.
    return f"{PureWindowsPath(file).name}:{line}" if file else f"{address or 0:#06x}"


def executed(ops: Iterable[Op]) -> float:
    return sum(op.executions or 0 for op in ops)


def subroutines_in(listing: Sequence[Op]) -> dict[Op, list[Op]]:
    """What each call runs, such as a 64-bit division: from its target to the next call's, or the end."""
    calls = [op for op in listing if op.sass.opcode == "CALL" and op.executions]
    bodies: dict[int | None, list[Op]] = {call.sass.target: [] for call in calls}
    body: list[Op] = []
    for op in listing if calls else ():
        body = bodies.get(op.address, body)
        body += [op] * bool(op.executions)
    return {call: bodies[call.sass.target] for call in calls}


@lru_cache(maxsize=64)
def listing_of(kernel: MeasuredKernel) -> Listing:
    """Empty where the profile has no instructions of it."""
    launches: dict[int, list[Instruction]] = defaultdict(list)
    for row in kernel.instructions or ():
        launches[row.launch].append(row)
    places: dict[tuple[int | None, str | None, int | None], list[Instruction]] = defaultdict(list)
    alike = _with_the_first_code(list(launches.values()))
    for row in (row for rows in alike for row in rows):
        places[row.address, *((row.file, row.line) if row.address is None else (None, None))].append(row)
    ops = (_op(rows, len(alike)) for rows in places.values())
    return _with_spills(_with_callers_lines(sorted(ops, key=lambda op: op.address or 0)))


def _with_the_first_code(launches: Sequence[list[Instruction]]) -> list[list[Instruction]]:
    """Two builds of a kernel can share a name and a launch shape, and their counts do not add."""
    first = {row.address: row.sass for rows in launches[:1] for row in rows}
    return [rows for rows in launches if all(first.get(row.address, row.sass) == row.sass for row in rows)]


def _op(rows: Sequence[Instruction], launches: int) -> Op:
    executions, stalls, *totals = (
        sum(filter(None, column)) for column in zip(*map(_COUNTS, rows), strict=True)
    )
    first, states = rows[0], defaultdict[str, float](float)
    for row in rows:
        for state, samples in zip(row.states, row.state_samples, strict=False):
            states[_AS_IN_COUNTERS.get(state, state)] += samples
    text = " ".join((first.sass or "").split())
    return Op(
        first.address,
        text,
        kind_of(parse(text)),
        first.file or "",
        first.line or 0,
        first.text.strip(),
        None if first.executions is None else executions / launches,
        stalls,
        dict(states),
        *(total / launches for total in totals),
    )


def _with_callers_lines(ops: Sequence[Op]) -> list[Op]:
    """The compiler's own subroutines inherit the kernel's last line. The line that calls them says more."""
    previous = dict(zip(ops[1:], ops, strict=False))
    callers: dict[Op, list[Op]] = defaultdict(list)
    for call, body in subroutines_in(ops).items():
        if body and body[0] in previous and {op.place for op in body} == {previous[body[0]].place}:
            for op in body:
                callers[op].append(call)

    def placed(op: Op) -> Op:
        if len({call.place for call in callers.get(op, ())}) != 1:
            return op
        call = callers[op][0]
        return replace(op, file=call.file, line=call.line, source=call.source)

    return list(map(placed, ops)) if callers else list(ops)


def _with_spills(ops: Sequence[Op]) -> Listing:
    """A spilt register is stored to a fixed place and loaded from it. An array's index varies at one end."""
    local = [op for op in ops if op.kind in _SPILLS]
    loaded, stored = (
        {byte for op in local if op.kind is kind for byte in stack_bytes(op.sass)} for kind in _SPILLS
    )
    slots = loaded & stored
    spills = {op for op in local if slots.intersection(stack_bytes(op.sass))}
    return tuple(replace(op, kind=_SPILLS[op.kind]) if op in spills else op for op in ops)
