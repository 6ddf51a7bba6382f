"""From the instruction that waits to the one that it waits for.

ncu samples a stalled warp at the instruction that it cannot issue. For a slow load that is the first use of
its value, and for a barrier or a wait for copies the instruction after it.

The cause is only the likeliest, as the SASS that ncu prints lacks the scoreboards and several loads may share
one. A wait that the compiler moved to an unrelated instruction stays where it was sampled.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from gpuprof.analysis.instructions.flow import INSTRUCTION_BYTES, Predecessors, predecessors_in
from gpuprof.analysis.instructions.kinds import Kind
from gpuprof.analysis.instructions.listing import Listing, Op

_NOT_STALLED = ("selected", "not_selected")
_THROUGH_L1 = {
    *(Kind.GLOBAL_LOAD, Kind.GLOBAL_STORE, Kind.GENERIC_LOAD, Kind.GENERIC_STORE, Kind.ATOMIC, Kind.TEXTURE),
    *(Kind.LOCAL_LOAD, Kind.LOCAL_STORE, Kind.SPILL_LOAD, Kind.SPILL_STORE, Kind.CP_ASYNC),
}
_BESIDE_L1 = {
    *(Kind.SHARED_LOAD, Kind.SHARED_STORE, Kind.SHARED_ATOMIC, Kind.GENERIC_LOAD, Kind.SPECIAL, Kind.FP64),
}
_SLOW_OPCODES = {
    "S2R",
    "S2UR",
    "LDC",
    "LDCU",
    "SHFL",
    "MATCH",
    "REDUX",
    "F2F",
    "F2I",
    "I2F",
    "FRND",
    "FLO",
    "POPC",
}
_EITHER = (Kind.MBARRIER, Kind.TENSOR_MEMORY)
# Whether an instruction takes a varying time, which a warp waits out in this state.
_SCOREBOARDS: dict[str, Callable[[Op], bool]] = {
    "long_scoreboard": lambda op: op.kind in _THROUGH_L1 or op.kind in _EITHER,
    "short_scoreboard": lambda op: (
        op.kind in _BESIDE_L1 or op.kind in _EITHER or op.sass.opcode in _SLOW_OPCODES
    ),
}
# In these states a warp waits for the last such instruction, whatever its registers.
_AWAITED: dict[str, Callable[[Op], bool]] = {
    "barrier": lambda op: op.kind is Kind.BARRIER and "ARV" not in op.text,
    "membar": lambda op: op.sass.opcode == "MEMBAR",
    "gmma": lambda op: op.kind is Kind.WGMMA,
    "drain": lambda op: op.kind in (Kind.GLOBAL_STORE, Kind.GENERIC_STORE, Kind.ATOMIC),
}
# These name no register of what they wait for. A loop's branch waits for its last reads of registers.
_WAIT_FOR_ALL = {"BRA", "CCTL", "FENCE", "WARPGROUP"}
_MOST_SEARCHED = 3000  # instructions
_LEAST_TRACED = 0.001  # of the kernel's stalls; a large kernel has thousands of instructions with fewer


@dataclass(frozen=True)
class Wait:
    waiter: Op
    state: str | None  # None where the profile has the samples but not their states
    samples: float
    share: float  # of the kernel's stall samples
    awaited: Op | None = None  # None where the stall is the waiter's own, or its cause was not found

    @property
    def blamed(self) -> Op:
        return self.awaited or self.waiter

    @property
    def is_explained(self) -> bool:
        """Whether the blamed instruction is the reason, and not only where the warp stood."""
        if self.state in _AWAITED:
            return bool(self.awaited) or _AWAITED[self.state](self.waiter)
        if self.state == "wait" and self.waiter.kind is Kind.FP64:  # most of FP64's latency is fixed
            return True
        return bool(self.awaited) or self.state not in (None, *_SCOREBOARDS, "no_instruction", "wait")


def waits_in(listing: Listing) -> list[Wait]:
    """Every stall sample once, the largest waits first."""
    before, total = predecessors_in(listing), sum(op.stall_samples for op in listing)
    at = {op.address: op for op in listing}
    waits = []
    for op in (op for op in listing if op.stall_samples):
        stalls = {
            state: count for state, count in op.states.items() if count > 0 and state not in _NOT_STALLED
        }
        for state, samples in stalls.items():
            # A warp that has ended is sampled after its EXIT.
            start = at.get((op.address or 0) - INSTRUCTION_BYTES, op) if state == "drain" else op
            found = awaited(start, state, before) if samples >= _LEAST_TRACED * total else None
            waits.append(Wait(op, state, samples, samples / total, None if found is op else found))
        if (rest := op.stall_samples - sum(stalls.values())) > 0:
            waits.append(Wait(op, None, rest, rest / total))
    return sorted(waits, key=lambda wait: -wait.samples)


def awaited(waiter: Op, state: str, before: Predecessors) -> Op | None:
    """The likeliest: of the last candidate on each path, the one that ran most, and then the nearest."""
    if state == "barrier" and waiter.text.startswith("WARPGROUP.DEPBAR"):  # for the group's other warps
        state = "gmma"
    if state in _AWAITED:
        return waiter if _AWAITED[state](waiter) else _busiest(_last(waiter, _AWAITED[state], before))
    if not (is_slow := _SCOREBOARDS.get(state)):
        return None
    counts_copies = any(op.sass.opcode == "DEPBAR" for op in (waiter, *before[waiter]))
    if state == "long_scoreboard" and counts_copies and (copy := _largest_copy(waiter, before)):
        return copy
    found = _busiest(_hazards(waiter, is_slow, before))
    if not found and waiter.sass.opcode in _WAIT_FOR_ALL:
        return _busiest(_last(waiter, lambda op: is_slow(op) or op.kind is Kind.FENCE, before))
    return found


def _busiest(ops: Iterable[Op]) -> Op | None:
    return max(ops, key=lambda op: op.executions or 0, default=None)


def _largest_copy(waiter: Op, before: Predecessors) -> Op | None:
    """DEPBAR waits for a group of copies: those that ran as often as the last. One line moves the most."""
    if not (last := _busiest(_last(waiter, lambda op: op.kind is Kind.CP_ASYNC, before))):
        return None
    group = [op for op in before if op.kind is Kind.CP_ASYNC and op.executions == last.executions] or [last]
    bits = Counter[tuple[str, int]]()
    for op in group:
        bits[op.file, op.line] += op.sass.bits
    return max(group, key=lambda op: (bits[op.file, op.line], op.address))


def _last(waiter: Op, is_wanted: Callable[[Op], bool], before: Predecessors) -> Iterator[Op]:
    seen, pending = {waiter}, deque(before[waiter])
    while pending and len(seen) < _MOST_SEARCHED:
        if (op := pending.popleft()) not in seen:
            seen.add(op)
            if is_wanted(op):
                yield op
            else:
                pending += before[op]


def _hazards(waiter: Op, is_slow: Callable[[Op], bool], before: Predecessors) -> Iterator[Op]:
    """Slow instructions that write a register of the waiter's or, failing that, read one that it writes."""
    sass, seen = waiter.sass, set[Op]()
    pending = deque((op, sass.reads | sass.writes, sass.writes) for op in before[waiter])
    readers: list[Op] = []
    has_writer = False
    while pending and len(seen) < _MOST_SEARCHED:
        op, needed, overwritten = pending.popleft()
        if op in seen:
            continue
        seen.add(op)
        if is_slow(op) and op.sass.writes & needed:
            has_writer = True
            yield op
            continue
        if is_slow(op) and op.sass.reads & overwritten:
            readers.append(op)
        # An instruction that touched a register has waited for it already, even under a false predicate.
        needed, overwritten = needed - op.sass.reads - op.sass.writes, overwritten - op.sass.writes
        if needed or overwritten:
            pending += ((earlier, needed, overwritten) for earlier in before[op])
    yield from () if has_writer else readers
