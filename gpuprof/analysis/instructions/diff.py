"""Two listings as a diff. They are aligned by opcode, since any change renumbers the registers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import NamedTuple

from gpuprof.analysis.instructions.kinds import Kind
from gpuprof.analysis.instructions.listing import Op

Stretch = list[Op]  # neighbours with one opcode

_CONTEXT = 2  # stretches
_LONGEST_EXACT = 1500  # stretches; beyond that, common opcodes are not searched, which takes quadratic time
_SASS_WIDTH = 56


class Alignment(NamedTuple):
    """What stands opposite each other. One may be empty."""

    before: Stretch
    after: Stretch
    changed: bool


def side_by_side(before: Sequence[Op], after: Sequence[Op]) -> list[Alignment]:
    old, new = _stretches(before), _stretches(after)
    return [
        Alignment(left or [], right or [], tag != "equal")
        for tag, old_start, old_end, new_start, new_end in _matcher(old, new).get_opcodes()
        for left, right in zip_longest(old[old_start:old_end], new[new_start:new_end])
    ]


def aligned_diff(before: Sequence[Op], after: Sequence[Op]) -> str:
    """Empty where the opcodes are the same. A line that both have is shown as it is now."""
    old, new = _stretches(before), _stretches(after)
    lines: list[str] = []
    for hunk in _matcher(old, new).get_grouped_opcodes(_CONTEXT):
        lines.append(f"@@ -{_address(old[hunk[0][1] :])} +{_address(new[hunk[0][3] :])} @@")
        for tag, old_start, old_end, new_start, new_end in hunk:
            if tag != "equal":
                lines += _lines("-", old[old_start:old_end])
            lines += _lines(" " if tag == "equal" else "+", new[new_start:new_end])
    return "\n".join(lines)


def gathered(ops: Iterable[Op]) -> list[Op]:
    """With like opcodes together from one barrier to the next, where a compiler interleaves them."""
    stretches: dict[tuple[int, str], Stretch] = defaultdict(list)
    phase = 0
    for op in ops:
        phase += is_barrier(op)
        stretches[phase, op.name].append(op)
    return [op for stretch in stretches.values() for op in stretch]


def is_barrier(op: Op) -> bool:
    return op.kind is Kind.BARRIER


def _matcher(old: Sequence[Stretch], new: Sequence[Stretch]) -> SequenceMatcher[tuple[str, int]]:
    keys = [[(ops[0].name, len(ops)) for ops in side] for side in (old, new)]
    return SequenceMatcher(None, keys[0], keys[1], autojunk=len(new) > _LONGEST_EXACT)


def _stretches(ops: Sequence[Op]) -> list[Stretch]:
    """Barriers stay apart, as the two sides are best aligned on them."""
    return [list(stretch) for _, stretch in groupby(ops, key=lambda op: op if is_barrier(op) else op.name)]


def _address(stretches: Sequence[Stretch]) -> str:
    return stretches[0][0].offset if stretches else "end"


def _lines(mark: str, stretches: Sequence[Stretch]) -> Iterator[str]:
    for ops in stretches:
        times = f"{len(ops)}x" if len(ops) > 1 else ""
        yield f"{mark}{times:>5} {ops[0].text:<{_SASS_WIDTH}} {ops[0].place}"
