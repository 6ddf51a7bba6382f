"""The kernels of one run or several under their roofs, with arrows for what became of what."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gpuprof import units
from gpuprof.analysis.changes.outcome import Comparison
from gpuprof.analysis.changes.pairs import Side
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.programs.breakdown import Part
from gpuprof.analysis.resources.ceilings import Ceiling, rate_text, rate_unit, resource_label
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.metrics import MEMORY_LEVELS, PRECISIONS
from gpuprof.report.blocks import Block, Chart, Code, Paragraph, Section
from gpuprof.report.clipping import clipped
from gpuprof.report.figures.bars import Bar, bars
from gpuprof.report.figures.roofline import Mark, Roofs, roofline_figure
from gpuprof.report.sections import common
from gpuprof.report.sections.common import PROFILE_COMMAND, Links, badges_of, gpu_names, kernel_labels
from gpuprof.report.sections.kernels import position_columns
from gpuprof.report.tables import Cell, Column, TableBlock, table

Arrow = tuple[KernelAnalysis, KernelAnalysis]

_MOST_BARS = 16
_MOST_NOTES = 3
_NAME_IN_A_SENTENCE = 64
_SAME_ROOF = 1.05  # ncu's clock differs by a few percent from one kernel to the next
_CLOCKED_NS = 20_000  # for a shorter launch, ncu can give a clock that the GPU does not have
_HINT = Paragraph("Point at a kernel for its figures. Drag to zoom in, and double-click to zoom out.", "note")


@dataclass(frozen=True, eq=False)
class PlottedRun:
    """The kernels to show of one run, the longest first."""

    analysis: Analysis
    entries: Sequence[KernelAnalysis]
    links: Links
    name: str
    precision: str | None = None  # if only one is shown

    @classmethod
    def of(cls, analysis: Analysis, links: Links, family: FamilyAnalysis | None = None) -> "PlottedRun":
        of_a_step = analysis.portions.longest_first(analysis.kernels)
        entries = common.family_kernels(analysis, family) if family else of_a_step
        return cls(analysis, entries, links, links.run or analysis.run.name)

    def only(self, precision: str) -> "PlottedRun":
        """The kernels whose main precision it is."""
        entries = [entry for entry in self.entries if entry.roofline.precision == precision]
        return replace(self, entries=entries, precision=precision)

    @cached_property
    def operators(self) -> list[Part]:
        """Those that their shapes place under a roof, the longest first."""
        parts = self.analysis.breakdown.operators if self.analysis.step else ()
        return [part for part in parts if part.roof and self.precision in (None, part.precision)]

    def operator_link(self, part: Part) -> str | None:
        """To its longest kernel."""
        return self.links.kernel(self.analysis.longest_kernel_of(part)) if self.links.run else None

    @cached_property
    def ceilings(self) -> dict[str, Ceiling]:
        """Clocks differ by kernel, so a precision's roof is the highest among the kernels that use it."""
        roofs = {r: ceiling for entry in reversed(self.entries) for r, ceiling in entry.ceilings.items()}
        own = [
            ((entry.kernel.with_counters.duration_ns or 0) >= _CLOCKED_NS, usage.ceiling)
            for entry in self.entries
            for usage in entry.roofline.compute[:1]
            if usage.ceiling
        ]
        return roofs | {c.resource: c for _, c in sorted(own, key=lambda x: (x[0], x[1].per_second))}

    @property
    def is_counted(self) -> bool:
        """Whether any kernel's own work is known, as it is not in a trace alone."""
        return any(entry.roofline.compute or entry.roofline.memory for entry in self.entries)

    def label(self, entry: KernelAnalysis) -> str:
        return entry.kernel.variant.name if entry.kernel.variant else self._labels[entry]

    @cached_property
    def _labels(self) -> dict[KernelAnalysis, str]:
        return kernel_labels(self.entries)


def levels_in(runs: Sequence[PlottedRun]) -> list[str]:
    found = {usage.resource for run in runs for entry in run.entries for usage in entry.roofline.memory}
    placed = {point.level for run in runs for entry in run.entries for point in entry.roofline.points}
    return sorted(found, key=lambda level: (level not in placed, MEMORY_LEVELS.index(level)))


def precisions_in(runs: Sequence[PlottedRun]) -> list[str]:
    found = {entry.roofline.precision for run in runs for entry in run.entries}
    found |= {part.precision for run in runs for part in run.operators}
    return [precision for precision in PRECISIONS if precision in found]


def family_arrows(analysis: Analysis, found: FamilyAnalysis) -> list[Arrow]:
    """From each variant's parent to it, by their longest kernels."""
    longest = common.longest_kernels(analysis, found)
    ends = ((longest.get(variant.parent or ""), longest.get(variant.name)) for variant in found.variants)
    return [(start, end) for start, end in ends if start and end]


def comparison_arrows(before: PlottedRun, after: PlottedRun, comparison: Comparison) -> list[Arrow]:
    """From each pair's longest kernel before to its longest after. Unrelated runs have no partners."""
    if comparison.unrelated:
        return []

    def entries(run: PlottedRun, sides: Sequence[Side | None]) -> Iterator[KernelAnalysis | None]:
        # A comparison groups launches for itself, so its kernels are found here by their first launch.
        known = {(entry.kernel.ranges, entry.kernel.first_row): entry for entry in run.entries}
        for longest in map(common.longest_of, sides):
            yield known.get((longest.ranges, longest.first_row)) if longest else None

    old, new = [pair.before for pair in comparison.pairs], [pair.after for pair in comparison.pairs]
    ends = zip(entries(before, old), entries(after, new), strict=True)
    return [(start, end) for start, end in ends if start and end]


def roofline_charts(
    runs: Sequence[PlottedRun], arrows: Sequence[Arrow] = (), level: str | None = None
) -> list[Block]:
    """Empty where no kernel can be placed."""
    level = level or next(iter(levels_in(runs)), "dram")
    members = sorted(((r, e) for r in runs for e in r.entries), key=lambda member: -(member[1].share or 0))
    if runs[0].analysis.run.is_suite:
        members.reverse()  # the fastest variants crowd together, so they choose their labels' places first
    marks = {entry: mark for run, entry in members if (mark := _mark(run, entry, level, runs))}
    badges, memory = badges_of(*(plotted.analysis.run for plotted in runs)), resource_label(level)
    sections: list[Block] = []
    absent = [run.name for run in runs if run.entries and not run.is_counted]
    notes = _notes(members)[:_MOST_NOTES]
    notes += [f"{name} has no counts of its kernels' work, so it is not shown here." for name in absent]
    footnotes: list[Block] = [Paragraph(note, "note") for note in notes]
    if any(entry.roofline.flops is None and not entry.kernel.variant for _, entry in members) and not marks:
        footnotes += [Paragraph("This counts FLOPs and bytes:", "note"), Code(PROFILE_COMMAND)]
    if marks:
        shown = {entry.kernel: entry for entry in marks}
        arrows = [
            (shown[a.kernel], shown[b.kernel]) for a, b in arrows if {a.kernel, b.kernel} <= shown.keys()
        ]
        # A kernel that kept its name is labelled once, where its arrow ends.
        marks |= {a: replace(marks[a], label="") for a, b in arrows if marks[a].label == marks[b].label}
        joined = [(marks[start], marks[end]) for start, end in arrows]
        chart = Chart(lambda: roofline_figure(list(marks.values()), _roofs(runs, level), joined, memory))
        sections.append(
            Section(f"Roofline at {memory}", badges, [chart, *footnotes, _clock_note(runs), _HINT])
        )
    unplaced = [(run, entry) for run in runs for entry in run.entries if entry not in marks]
    if len(unplaced) > _MOST_BARS:  # or one run would take all the room
        unplaced.sort(key=lambda member: -(member[1].share or 0))
    if rest := list(filter(None, (_bandwidth(*member, level, len(runs) > 1) for member in unplaced))):
        title = f"Share of the {memory} roof, for kernels with no intensity to plot"
        chart = Chart(lambda: bars(rest[:_MOST_BARS], full=1))
        more = common.cut_note(_MOST_BARS, len(rest), "longest", "The table of kernels has them all.")
        sections.append(Section(title, badges, [chart, more, *([] if marks else footnotes)]))
    return sections


def roofline_tables(runs: Sequence[PlottedRun]) -> list[Block]:
    def name_of(kernel: MeasuredKernel) -> str:
        return kernel.variant.name if kernel.variant else kernel.short_name

    def range_of(kernel: MeasuredKernel) -> str:
        return "" if kernel.variant else "".join(kernel.ranges[-1:])

    def time_of(run: PlottedRun, entry: KernelAnalysis) -> float | None:
        return run.analysis.portions.of(entry).time_ns

    names = {run: run.name if len(runs) > 1 else None for run in runs}
    per_step = {run.analysis.portions.per_step for run in runs if run.is_counted}
    columns = [
        Column("Kernel", lambda member: name_of(member[1].kernel), clips=True),
        Column("Range", lambda member: range_of(member[1].kernel)),
        Column("Run", lambda member: names[member[0]]),
        Column("Time", lambda member: time_of(*member), Unit.NANOSECONDS),
        Column("Precision", lambda member: (p := member[1].roofline.precision) and resource_label(p)),
        Column("Rate", lambda member: member[1].roofline.flops_per_second, Unit.FLOPS_PER_SECOND),
        *position_columns(lambda member: member[1]),
    ]
    members = [(run, entry) for run in runs if run.is_counted for entry in run.entries]
    kernels = TableBlock(members, columns, lambda member: member[0].links.kernel(member[1]))
    roofs = roof_table(
        [
            (names[run], ceiling)
            for run in runs
            for ceiling in (*run.ceilings.values(), *run.analysis.lower_ceilings)
        ]
    )
    mixed = "Times are a step's where a trace has steps, and else of the whole run."
    title, note = (
        "Kernels" + " of a step" * (per_step == {True}),
        Paragraph(mixed * (len(per_step) > 1), "note"),
    )
    return [
        Section(title, badges_of(*(plotted.analysis.run for plotted in runs)), [kernels, note]),
        Section("Where the roofs come from", [], [roofs], folded=True),
    ]


def roof_table(ceilings: Sequence[tuple[str | None, Ceiling]]) -> TableBlock:
    """Each with the name of its run, where there are several."""
    return table(
        ceilings,
        Column("Roof", lambda row: resource_label(row[1].resource)),
        Column("Run", lambda row: row[0]),
        Column("Rate", lambda row: Cell(row[1].per_second, rate_unit(row[1].resource))),
        Column("Source", lambda row: row[1].source),
        Column("Method", lambda row: row[1].method),
    )


def roofline_answer(run: PlottedRun, found: FamilyAnalysis | None) -> list[Block]:
    """Where the kernel that matters most stands: the fastest variant's, or the longest."""
    entry, role, precision = next(iter(run.entries), None), "longest kernel", run.precision
    if found and found.best:
        steps = (v for v in found.variants if v.result.role == "step")
        ranked = [found.best, *sorted(steps, key=lambda v: v.time_ns.value if v.time_ns else math.inf)]
        longest = {e.kernel.variant.name: e for e in reversed(run.entries) if e.kernel.variant}
        candidates = (longest.get(variant.name) for variant in ranked[: None if precision else 1])
        entry, role = next(filter(None, candidates), None), "fastest variant"
    if not (entry and entry.roofline.nearest):
        return []
    name = run.label(entry) if entry.kernel.variant else kernel_labels([entry], _NAME_IN_A_SENTENCE)[entry]
    among = f" in {resource_label(precision)}" if precision else ""
    return [Paragraph(f"The {role}{among} is {name}. {entry.roofline.verdict}", "answer")]


def _notes(members: Sequence[tuple[PlottedRun, KernelAnalysis]]) -> list[str]:
    """Each under the name of the first kernel that it is about."""
    subjects: dict[str, list[str]] = defaultdict(list)
    for run, entry in members:
        for note in entry.roofline.notes:
            subjects[note].append(run.label(entry))
    return [
        f"{first}{f' and {len(more):,} more' * bool(more)}: {note}"
        for note, (first, *more) in subjects.items()
    ]


def dot_size(share: float) -> float:
    return min(7 + 22 * math.sqrt(share), 17)


def _mark(run: PlottedRun, entry: KernelAnalysis, level: str, runs: Sequence[PlottedRun]) -> Mark | None:
    roofline, kernel = entry.roofline, entry.kernel
    point = next((point for point in roofline.points if point.level == level), None)
    if not (point and point.intensity and roofline.precision and roofline.flops_per_second):
        return None
    precision = resource_label(roofline.precision)
    details = [
        clipped(kernel.short_name, 2 * _NAME_IN_A_SENTENCE),
        " / ".join(kernel.ranges),
        f"{rate_text(roofline.precision, roofline.flops_per_second)} in {precision}",
        f"{units.figures(point.intensity)} FLOP per {resource_label(level)} byte",
        f"{units.percent(roofline.share_of_roof)} of the nearest roof" if roofline.nearest else "",
        f"Bound by {roofline.bound_label}" if roofline.bound else "",
    ]
    # A program's kernels matter by their share of its time. A suite's are alternatives.
    size = 11 if run.analysis.run.is_suite else dot_size(entry.share or 0)
    series, rank = precision, PRECISIONS.index(roofline.precision)
    if len(runs) > 1:
        series, rank = run.name, runs.index(run)
    elif kernel.variant and kernel.variant.role == "vendor":
        series, rank = "vendor", len(PRECISIONS)
    label, href = run.label(entry), run.links.kernel(entry)
    rate = roofline.flops_per_second
    return Mark(label, series, rank, point.intensity, rate, size, details, href, entry.share or 0)


def _bandwidth(run: PlottedRun, entry: KernelAnalysis, level: str, several: bool) -> Bar | None:
    usage = next((usage for usage in entry.roofline.memory if usage.resource == level), None)
    if usage is None or usage.share is None:
        return None
    text = [rate_text(level, usage.per_second)] if usage.per_second else []
    name = run.label(entry)
    name += f" ({run.name})" * (several and name != run.name)
    details = [usage.ceiling.label if usage.ceiling and usage.basis != "percentages" else "of ncu's peak"]
    text.append(units.percent(usage.share))
    return Bar(name, usage.share, " · ".join(text), details=details, href=run.links.kernel(entry))


def _roofs(runs: Sequence[PlottedRun], level: str) -> list[Roofs]:
    """Those that the kernels use. A run without counters has none in the chart."""
    used = {run: {level, *(e.roofline.precision for e in run.entries)} for run in runs if run.is_counted}
    return shared_roofs({run: [c for c in run.ceilings.values() if c.resource in used[run]] for run in used})


def shared_roofs(ceilings: Mapping[PlottedRun, Sequence[Ceiling]]) -> list[Roofs]:
    """For each kind of GPU. Runs at one clock share theirs."""
    gpus: dict[str, list[tuple[Ceiling, str]]] = defaultdict(list)
    for run, used in ceilings.items():
        gpus[gpu_names(run.analysis.run)] += [(ceiling, run.name) for ceiling in used]
    roofs = []
    for gpu, own in gpus.items():
        sharers: dict[Ceiling, list[str]] = defaultdict(list)
        for ceiling, name in sorted(own, key=lambda item: -item[0].per_second):
            alike = (c for c in sharers if c.resource == ceiling.resource and not _is_below(ceiling, c))
            sharers[next(alike, ceiling)].append(name)
        resources = [ceiling.resource for ceiling in sharers]
        named = {c: f"{', '.join(names)}:" for c, names in sharers.items() if resources.count(c.resource) > 1}
        roofs.append(Roofs(list(sharers), gpu if len(gpus) > 1 else "", named))
    return roofs


def _is_below(ceiling: Ceiling, other: Ceiling) -> bool:
    return ceiling.per_second * _SAME_ROOF < other.per_second


def _clock_note(runs: Sequence[PlottedRun]) -> Paragraph | None:
    own = ((run, usage.ceiling) for run in runs for e in run.entries for usage in e.roofline.compute[:1])
    if not (slower := sum(_is_below(c, run.ceilings[c.resource]) for run, c in own if c)):
        return None
    text = (
        f"A roof is drawn at its run's highest clock. {units.count(slower, 'kernel')} ran at a lower one, "
        "and came nearer to the roof than it seems."
    )
    return Paragraph(text, "note")
