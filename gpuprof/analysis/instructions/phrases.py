"""Two versions' instructions in words: "four LDG.32 became one LDG.128", "12 spill stores are gone"."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuprof.analysis.instructions.kinds import BOOKKEEPING, Kind
from gpuprof.analysis.instructions.listing import Op

_WORDS = dict(
    zip("123456789", ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine"), strict=True)
)
# Opcodes that do the same job, so that one can take the place of another.
_JOBS = (
    (Kind.GLOBAL_LOAD, Kind.GENERIC_LOAD, Kind.TEXTURE, Kind.CP_ASYNC, Kind.TMA),
    (Kind.GLOBAL_STORE, Kind.GENERIC_STORE, Kind.ATOMIC),
    (Kind.SHARED_LOAD,),
    (Kind.SHARED_STORE, Kind.SHARED_ATOMIC),
)
_ARITHMETIC = (Kind.FP64, Kind.FP32, Kind.FP16, Kind.MMA_SYNC, Kind.WGMMA, Kind.TCGEN05)
_SPILLS = (Kind.SPILL_STORE, Kind.SPILL_LOAD, Kind.LOCAL_STORE, Kind.LOCAL_LOAD)
_COSTLY = (Kind.BARRIER, Kind.MBARRIER, Kind.FENCE, Kind.SHUFFLE, Kind.SPECIAL, Kind.CONVERSION)
_LEAST_CHANGE = 0.1  # of a count
_LEAST_COUNT = 0.05  # for a pass: less is a rare path
_LEAST_BOOKKEEPING = 0.05  # of all instructions
_NEARLY_WHOLE = 0.04


@dataclass(frozen=True)
class Count:
    name: str
    kind: Kind
    before: float
    after: float
    is_sum: bool = False  # of several opcodes, under the label of their kind

    @property
    def plural(self) -> str:
        return self.kind.plural if self.is_sum else self.name

    @property
    def moved(self) -> bool:
        return abs(self.after - self.before) >= max(
            _LEAST_CHANGE * max(self.before, self.after), _LEAST_COUNT
        )


def counts_of(before: Sequence[Op], after: Sequence[Op], passes: float) -> list[Count]:
    """Of each opcode for a pass, the largest change first."""
    sums: dict[tuple[str, Kind], list[float]] = defaultdict(lambda: [0, 0])
    for side, ops in enumerate((before, after)):
        for op in ops:
            sums[op.name, op.kind][side] += (op.executions or 0) / passes
    counts = (Count(name, kind, old, new) for (name, kind), (old, new) in sums.items())
    return sorted(counts, key=lambda count: -abs(count.after - count.before))


def phrases_for(counts: Sequence[Count]) -> Iterator[str]:
    for job in _JOBS:
        yield from _of_a_job([count for count in counts if count.kind in job])
    yield from _of_a_job([_of_a_kind(counts, kind, by_opcode=True) for kind in _ARITHMETIC])
    total = max(sum(count.before for count in counts), sum(count.after for count in counts))
    for kind in (*_SPILLS, Kind.INDEXED_CONSTANT, *_COSTLY, *BOOKKEEPING):
        whole = _of_a_kind(counts, kind, by_opcode=kind is Kind.SPECIAL)
        if whole.moved and (
            kind not in BOOKKEEPING or abs(whole.after - whole.before) >= _LEAST_BOOKKEEPING * total
        ):
            yield _alone(whole)


def makeup(ops: Sequence[Op], passes: float) -> list[str]:
    """A pass, the commonest first. Bookkeeping is summed, or its many opcodes would hide the work."""
    counts, summed = counts_of(ops, (), passes), (*BOOKKEEPING, Kind.INDEXED_CONSTANT)
    parts = [count for count in counts if count.kind not in summed]
    parts += [_of_a_kind(counts, kind, by_opcode=False) for kind in summed]
    return [_so_many(part.before, part) for part in sorted(parts, key=lambda p: -p.before) if part.moved]


def digits(count: float) -> str:
    """A count near a whole number is that number: a loop's last pass may be partial."""
    return (
        f"{round(count):,}"
        if abs(count - round(count)) <= _NEARLY_WHOLE * count
        else f"{round(count, 2):.2g}"
    )


def number(count: float) -> str:
    return _WORDS.get(digits(count), digits(count))


def _of_a_kind(counts: Sequence[Count], kind: Kind, *, by_opcode: bool) -> Count:
    """Their sum or, if so asked, the one opcode that moved."""
    own = [count for count in counts if count.kind is kind]
    moved = [count for count in own if count.moved]
    if by_opcode and len(moved) == 1:
        return moved[0]
    return Count(kind.label, kind, sum(c.before for c in own), sum(c.after for c in own), is_sum=True)


def _of_a_job(counts: Sequence[Count]) -> Iterator[str]:
    """Opcodes "became" others only where one of them is gone or new. Otherwise each just rose or fell."""
    moved = [count for count in counts if count.moved]
    if len({count.after > count.before for count in moved}) == 2 and not all(
        count.before and count.after for count in moved
    ):
        old = _listed([_so_many(count.before, count) for count in moved if count.before])
        new = _listed([_so_many(count.after, count) for count in moved if count.after])
        yield f"{old} became {new}"
    else:
        yield from map(_alone, moved)


def _so_many(amount: float, count: Count) -> str:
    return f"{number(amount)} {count.name if number(amount) == 'one' else count.plural}"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _alone(count: Count) -> str:
    if count.before and count.after:
        way = "fell" if count.after < count.before else "rose"
        return f"{count.plural} {way} from {digits(count.before)} to {digits(count.after)}"
    amount, state = count.before or count.after, "gone" if count.before else "new"
    return f"{_so_many(amount, count)} {'is' if number(amount) == 'one' else 'are'} {state}"
