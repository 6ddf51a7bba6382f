"""What changed in a kernel's instructions: in words, and as a diff."""

from collections.abc import Iterator, Sequence

from gpuprof.analysis.instructions.change import CodeChange
from gpuprof.analysis.instructions.diff import Alignment, Stretch, side_by_side
from gpuprof.analysis.instructions.listing import Op
from gpuprof.report.blocks import Block, Code, Detail, Paragraph, Section
from gpuprof.report.listings import DiffRow, DiffSide, SideBySide, folded

_BRIEF_LINES, _PAGE_LINES = 30, 150
_ONLY_WORK = "Only accesses and arithmetic whose number changed are shown, gathered between barriers."
_REST = "gpuprof compare --format json has the whole diff."
_ALIGNED = "Rows are aligned by opcode, since any change renumbers the registers. 4x is four in a row."


def code_change_blocks(change: CodeChange | None) -> list[Block]:
    if not change:
        return []
    if change.same_opcodes:
        return [Paragraph(change.summary)]
    return [Paragraph(change.summary), Detail(lambda: _on_a_page(change), _in_text(change))]


def _in_text(change: CodeChange) -> list[Block]:
    """A long diff is mostly the compiler's reordering."""
    if change.diff.count("\n") < _BRIEF_LINES:
        return [Code(change.diff, "diff")]
    lines = change.diff_of_work.splitlines()
    rest = f" {len(lines) - _BRIEF_LINES:,} more lines follow." * (len(lines) > _BRIEF_LINES)
    shown: list[Block] = [
        Code("\n".join(lines[:_BRIEF_LINES]), "diff"),
        Paragraph(f"{_ONLY_WORK}{rest} {_REST}", "note"),
    ]
    return shown if lines else []


def _on_a_page(change: CodeChange) -> Iterator[Block]:
    whole = _panes(change, change.before.ops, change.after.ops)
    if change.diff.count("\n") < _PAGE_LINES or not change.diff_of_work:
        yield from (whole, Paragraph(_ALIGNED, "note"))
    else:
        yield from (_panes(change, *change.work), Paragraph(f"{_ALIGNED} {_ONLY_WORK}", "note"))
        yield Section("The diff with every opcode", [], [whole], folded=True)


def _panes(change: CodeChange, before: Sequence[Op], after: Sequence[Op]) -> SideBySide:
    def side(ops: Stretch) -> DiffSide | None:
        return DiffSide(len(ops), ops[0].text, ops[0].place) if ops else None

    def summary(rows: Sequence[Alignment]) -> str:
        return f"{sum(len(row.after) for row in rows):,} instructions with the same opcodes"

    folds = folded(
        side_by_side(before, after),
        lambda row: row.changed,
        lambda row: DiffRow(side(row.before), side(row.after), row.changed),
        summary,
    )
    old, new = (
        f"{change.scope} at {loop.place}" if change.is_loop else "the whole kernel"
        for loop in (change.before, change.after)
    )
    return SideBySide((f"Before: {old}", f"After: {new}"), list(folds))
