"""A comparison part by part: its wall time, its ranges and its pairs of kernels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from gpuprof.analysis.changes.outcome import Comparison
from gpuprof.analysis.changes.pairs import Pair, Side
from gpuprof.analysis.changes.parts import changes_by, changes_by_shape
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.overview import analyze
from gpuprof.analysis.programs.breakdown import By
from gpuprof.causes import label
from gpuprof.libraries.kernels import kind_of
from gpuprof.model import Run
from gpuprof.report.blocks import Beside, Block, Detail, Paragraph, Section
from gpuprof.report.clipping import clipped
from gpuprof.report.sections.breakdown import shapes_of
from gpuprof.report.sections.causes import cause_table, moved_table
from gpuprof.report.sections.code_change import code_change_blocks
from gpuprof.report.sections.common import NO_LINKS, Links, badges_of, cut_note, longest_of
from gpuprof.report.sections.kernels import position_columns
from gpuprof.report.sections.same_work import same_work_chart
from gpuprof.report.tables import Column, TableBlock, table

# These also keep the Markdown within the size of a pull-request comment.
_GAPS_AND_CAUSES = (
    "Each gap goes by what the host was doing during it. The causes, and each run's own pages, also charge a "
    "wait with the launch gaps that follow it."
)
_MOST_PAIRS = 20
_MOST_PAIRS_IN_DETAIL = 3
_MOST_RANGES = 15
_MOST_PARTS = 10

_TIMES = (
    Column("Before", attrgetter("before_ns"), Unit.NANOSECONDS),
    Column("After", attrgetter("after_ns"), Unit.NANOSECONDS),
)
_SPEEDUP = Column("Speedup", lambda part: part.speedup, Unit.FACTOR)


def weightiest_pairs(comparison: Comparison) -> list[Pair]:
    """By their part in the speedup or, where there is none, by what else changed."""

    def weight(pair: Pair) -> tuple[float, float, int]:
        saved_ns = (pair.before_ns or 0) - (pair.after_ns or 0) if pair.speedup else 0
        return abs(math.log(pair.contribution)), abs(saved_ns), len(pair.moved)

    return sorted((comparison.of_a_step or comparison).pairs, key=weight, reverse=True)


def telling_pairs(comparison: Comparison) -> list[Pair]:
    pairs = weightiest_pairs(comparison)
    changed = [pair for pair in pairs if (pair.speedup or pair.moved) and pair.verdict != "same"]
    if comparison.wall and len(pairs) > 1:  # a trace has nothing more to say of a library's kernel
        changed = [
            pair
            for pair in changed
            if (k := longest_of(pair.before)) and (k.profiled or not kind_of(k.name).library)
        ]
    return changed[:_MOST_PAIRS_IN_DETAIL] if len(pairs) > 1 else pairs


def comparison_parts(comparison: Comparison, links: Links = NO_LINKS) -> Iterator[Block]:
    runs = (comparison.before, comparison.after)
    badges = badges_of(*runs)

    def steps() -> Iterator[Block]:
        yield same_work_chart([(side, side.timelines[0]) for side in map(analyze, runs)], badges)

    if wall := comparison.wall:
        factor = Column("Factor in the total", lambda part: part.factor, Unit.FACTOR)
        parts = table(wall.parts, Column("Part", lambda part: part.name), *_TIMES, factor)
        yield Detail(steps)
        note = Detail(lambda: [Paragraph(_GAPS_AND_CAUSES, "note")])
        yield Section("Wall time of a step" if wall.per_step else "Wall time", badges, [parts, note])
        yield from (change_by(comparison, by, _MOST_PARTS) for by in ("category", "module", "operator"))
    if len(comparison.pairs) > 1 and not comparison.before.is_ablation:
        yield change_by(comparison, "range", _MOST_RANGES)
    if len(comparison.pairs) > 1 or (not comparison.speedup and any(p.speedup for p in comparison.pairs)):
        yield change_by(comparison, "kernel", _MOST_PAIRS, links)


def grouped_kernels(comparison: Comparison) -> Detail:
    """Of all pairs: `pair_evidence` has those of one."""

    def section() -> list[Block]:
        groups = _members(weightiest_pairs(comparison), Column("Pair", lambda row: row[0].name, clips=True))
        badges = badges_of(comparison.before, comparison.after)
        return [Section("The kernels that were paired as a group", badges, [groups], folded=True)]

    return Detail(section if len(comparison.pairs) > 1 else list)


def change_by(comparison: Comparison, by: By, most: int | None = None, links: Links = NO_LINKS) -> Section:
    """Text lists the `most` largest changes."""
    ranges = len((comparison.of_a_step or comparison).ranges) if by == "range" else 0
    rest = cut_note(most, ranges, "largest changes", "`gpuprof compare --by range` lists them all.")
    if by == "kernel":
        changes = _pair_table(comparison, links, most)
    else:
        changes = _range_table(comparison, most) if by == "range" else _part_table(comparison, by, most)
    return Section(
        f"By {'NVTX range' if _word(comparison, by) == 'range' else _word(comparison, by)}",
        badges_of(comparison.before, comparison.after),
        [changes, rest],
    )


def pair_evidence(comparison: Comparison, pair: Pair) -> Section | None:
    """Where each side's longest kernel stands, the counters that moved and, with no total, its own causes."""
    if _word(comparison, "kernel") != "kernel":
        return None
    sides = {"before": _entry(pair.before, comparison.before), "after": _entry(pair.after, comparison.after)}
    positions = table(
        sides,
        Column("", str),
        Column("Kernel", lambda side: (entry := sides[side]) and entry.kernel.short_name, clips=True),
        *position_columns(sides.get),
    )
    causes = None if comparison.speedup else cause_table(pair.explanation.effects, pair.speedup)
    names = " -> ".join(map(clipped, dict.fromkeys(side.name for side in (pair.before, pair.after) if side)))
    members = replace(_members([pair]), brief_rows=_MOST_PARTS, rest="--format json lists the others.")
    content = [
        causes,
        members,
        Beside([positions, moved_table(pair.moved)]),
        *code_change_blocks(pair.code_change),
    ]
    return Section("/".join((*pair.ranges, names)), badges_of(comparison.before, comparison.after), content)


def _word(comparison: Comparison, by: By) -> str:
    """`ablate` and nvbench time things that are paired as kernels in ranges are, and are neither."""
    if comparison.before.is_ablation:
        return {"kernel": "combination", "range": "program"}.get(by, by)
    return {"kernel": "state", "range": "benchmark"}.get(by, by) if comparison.before.is_nvbench else by


def _members(pairs: Sequence[Pair], *first: Column) -> TableBlock:
    """The kernels of each side that has several: its name may only count them."""
    sides = (
        (pair, when, side)
        for pair in pairs
        for when, side in (("before", pair.before), ("after", pair.after))
    )
    return table(
        (
            (pair, when, kernel)
            for pair, when, side in sides
            if side and len({kernel.short_name for kernel in side.kernels}) > 1
            for kernel in side.kernels
        ),
        *first,
        Column("Run", lambda row: row[1]),
        Column("Kernel in the group", lambda row: row[2].short_name, clips=True),
        Column("Grid", lambda row: row[2].grid and str(row[2].grid)),
        Column("Time of a launch", lambda row: row[2].duration_ns, Unit.NANOSECONDS),
    )


def _pair_table(comparison: Comparison, links: Links, most: int | None) -> TableBlock:
    pairs, word = weightiest_pairs(comparison), _word(comparison, "kernel")
    links = links if word == "kernel" else NO_LINKS
    columns = [
        Column(word.capitalize(), lambda pair: pair.name, clips=True),
        Column(_word(comparison, "range").capitalize(), lambda pair: "/".join(pair.ranges[-2:])),
        Column("Before", lambda pair: pair.before_ns or None, Unit.NANOSECONDS),
        Column("After", lambda pair: pair.after_ns or None, Unit.NANOSECONDS),
        _SPEEDUP,
        Column("Verdict", lambda pair: pair.verdict if pair.kind == "paired" else pair.kind),
        Column("Paired by", lambda pair: ", ".join(pair.reasons)),
    ]
    hrefs = {id(pair): links.to("compare", "#pair", pair=index) for index, pair in enumerate(pairs)}
    return TableBlock(pairs, columns, lambda pair: hrefs[id(pair)], most, _rest(len(pairs), most, "kernel"))


def _part_table(comparison: Comparison, by: By, most: int | None) -> TableBlock:
    changes = changes_by_shape(comparison) if by == "operator" and not most else changes_by(comparison, by)
    split = {change.name for change in changes if change.shaped}
    shapes = Column("Shapes", lambda c: shapes_of(c.shaped) if c.shaped else "others" * (c.name in split))
    columns = [
        Column(by.capitalize(), lambda change: change.name, clips=True),
        *[shapes] * bool(split),
        Column("Launches before", lambda change: round(change.before.launches, 2) or None, Unit.EXACT),
        Column("Launches after", lambda change: round(change.after.launches, 2) or None, Unit.EXACT),
        Column("Before", lambda change: change.before.time_ns or None, Unit.NANOSECONDS),
        Column("After", lambda change: change.after.time_ns or None, Unit.NANOSECONDS),
        Column(
            "Speedup",
            lambda c: c.before.time_ns / c.after.time_ns if c.before.time_ns and c.after.time_ns else None,
            Unit.FACTOR,
        ),
    ]
    return TableBlock(changes, columns, brief_rows=most, rest=_rest(len(changes), most, by))


def _rest(rows: int, most: int | None, by: str) -> str:
    return f"{rows - (most or rows):,} more changed less. --by {by} lists them all."


def _range_table(comparison: Comparison, most: int | None) -> TableBlock:
    ranges = (comparison.of_a_step or comparison).ranges
    # Without counters, a trace's kernels give no causes of their own.
    has_causes = not comparison.wall or all(
        run.counters.columns for run in (comparison.before, comparison.after)
    )
    weightiest = sorted(ranges, key=lambda change: -abs(change.before_ns - change.after_ns))
    return table(
        (change for change in ranges if change in weightiest[:most]),
        Column(_word(comparison, "range").capitalize(), lambda change: "/".join(change.ranges)),
        *_TIMES,
        _SPEEDUP,
        Column("Verdict", lambda change: change.speedup and change.speedup.verdict),
        Column(
            "Main cause", lambda change: next((label(e.cause) for e in change.causes if has_causes), None)
        ),
    )


def _entry(side: Side | None, run: Run) -> KernelAnalysis | None:
    kernel = longest_of(side)
    return KernelAnalysis(kernel, 0, None, run.ceilings, {}) if kernel else None
