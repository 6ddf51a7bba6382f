"""A program's report: where its time goes, and what to try next."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.programs.breakdown import By
from gpuprof.analysis.ranges import Range, walk
from gpuprof.analysis.run_advice import time_of
from gpuprof.causes import label
from gpuprof.libraries.kernels import kind_of
from gpuprof.report.blocks import Beside, Block, Chapter, Detail, Paragraph, Section, Stat, Stats
from gpuprof.report.clipping import clipped
from gpuprof.report.figures.bars import Bar
from gpuprof.report.sections.advice import run_advice
from gpuprof.report.sections.breakdown import category_table, module_table, operator_table, pass_table
from gpuprof.report.sections.common import NO_LINKS, Links, badges_of, cut_note, gpu_stat, kernel_labels, link
from gpuprof.report.sections.copies import copy_section
from gpuprof.report.sections.kernel import bar_chart, has_few_counters, leading_kernel
from gpuprof.report.sections.kernels import kernel_table
from gpuprof.report.sections.lanes import launches_chapter
from gpuprof.report.sections.operator_roofline import operator_charts
from gpuprof.report.sections.roofline import PlottedRun, roofline_charts
from gpuprof.report.sections.step import kernel_sentence, step_headline
from gpuprof.report.sections.timeline import time_split
from gpuprof.report.sections.tree import time_tree
from gpuprof.report.tables import Cell, Column, TableBlock, table

_MOST_BARS = 14
_MOST_RANGES = 20
_MOST_KERNELS_ON_A_PAGE = 500  # each row takes a roofline
_MOST_PARTS, _MOST_KERNELS, _MOST_KERNELS_AFTER_OPERATORS = 12, 25, 8


def answer(analysis: Analysis, links: Links) -> Iterator[Block]:
    badges, timelines = badges_of(analysis.run), analysis.timelines
    yield Paragraph(headline(analysis), "answer")
    if (covered := analysis.counter_coverage) is not None:
        coverage = f"ncu's counters cover {units.percent(covered)} of the kernel time."
        yield Paragraph(f"{coverage} Rates and limits are from its own timing of those kernels.", "note")
    yield Stats(list(_stats(analysis)))
    longest = Section("Time by kernel", badges, [_longest(analysis, links), _left_out(analysis)])
    advice, tree = run_advice(analysis, links), Detail(lambda: time_tree(analysis, links))
    if not analysis.step:
        yield from (Beside([longest, advice]), tree, *_tables(analysis, links))
        return
    more = link("See the timeline", links.to("launches"))
    split = Section(
        "Timeline", badges, [*time_split(timelines, analysis.step), _slowest_clocks(analysis), more]
    )
    yield from [Beside([split, advice])] if len(timelines) == 1 else [split, advice]
    yield from (tree, Beside([longest, time_by(analysis, "category")]), *_tables(analysis, links))


def _tables(analysis: Analysis, links: Links) -> Iterator[Block]:
    """Folded where the icicle has shown their parts."""
    parts, sections = analysis.breakdown, []
    if analysis.step:
        passes = Section(_title(analysis, "pass"), badges_of(analysis.run), [pass_table(parts)])
        sections += [passes, time_by(analysis, "module"), time_by(analysis, "operator", links)]
    if not _only_marks_steps(analysis):
        sections.append(time_by(analysis, "range"))
    most = _MOST_KERNELS_AFTER_OPERATORS if parts.operators else _MOST_KERNELS
    for section in (*sections, time_by(analysis, "kernel", links, most), copy_section(analysis)):
        yield section and replace(section, folded=bool(parts.operators))


def time_by(analysis: Analysis, by: By, links: Links = NO_LINKS, most: int | None = _MOST_PARTS) -> Section:
    """Text lists the `most` longest."""
    portions, badges = analysis.portions, badges_of(analysis.run)
    if by == "kernel":
        kernels = kernel_table(portions.longest_first(analysis.kernels), links, portions, most)
        listed = most and _MOST_KERNELS_ON_A_PAGE
        rest = cut_note(listed, len(kernels.items), "longest", "`gpuprof report --by kernel` lists them all.")
        content = [replace(kernels, items=kernels.items[:listed]), rest]
        return Section("Kernels" + " of a step" * portions.per_step, badges, content)
    if by == "range":
        ranges = "NVTX range" if analysis.run.devices[0].vendor == "NVIDIA" else "range"
        most, count = most and _MOST_RANGES, len(list(walk(analysis.ranges)))
        rest = cut_note(most, count, "longest", "`gpuprof report --by range` lists them all.")
        return Section(_title(analysis, ranges), badges, [_range_table(analysis, most), rest])
    if by == "operator":
        rows = operator_table(
            analysis.breakdown.operators, most, PlottedRun.of(analysis, links).operator_link
        )
    else:
        rows = (module_table if by == "module" else category_table)(analysis.breakdown, most)
    return Section(_title(analysis, by), badges, [rows])


def _only_marks_steps(analysis: Analysis) -> bool:
    ranges = list(walk(analysis.ranges))
    return analysis.portions.per_step and len(ranges) == 1 and len(ranges[0].kernels) == len(analysis.kernels)


def _title(analysis: Analysis, by: str) -> str:
    return f"A step's kernel time by {by}" if analysis.portions.per_step else f"Time by {by}"


def evidence(analysis: Analysis) -> Iterator[Block]:
    run, few = analysis.run, has_few_counters(analysis.run)
    plotted = [PlottedRun.of(analysis, NO_LINKS)]
    charts = Detail(lambda: [*roofline_charts(plotted), *operator_charts(plotted)])
    yield Chapter("Roofline", [charts], "Roofline")
    # A library's occupancy is nothing that its user could change.
    telling = [
        entry
        for entry in analysis.leading_kernels
        if few
        or entry.limited_by
        or entry.kernel.instructions
        or (entry.occupancy and not (run.is_traced and kind_of(entry.kernel.name).library))
    ]
    alone = len(analysis.kernels) == 1
    kernels = [leading_kernel(analysis, e, folded=e is not telling[0], advised_above=alone) for e in telling]
    traced = [entry for entry in analysis.leading_kernels if run.is_traced and entry not in telling]
    others = Detail(lambda: [leading_kernel(analysis, e, folded=True, advised_above=alone) for e in traced])
    yield Chapter("The kernels that matter", [*kernels, others], "Kernels")
    yield launches_chapter(analysis)


def headline(analysis: Analysis) -> str:
    if analysis.step and analysis.run.has_wall_time:
        whose = f"On {analysis.step.timeline.label}, which sets the pace: " * (len(analysis.timelines) > 1)
        return whose + step_headline(analysis.step)
    if analysis.step and analysis.portions.per_step:
        return f"{kernel_sentence(analysis.step)} These figures are for a step."
    launches = units.count(analysis.launches, "launch", "launches")
    # Every rank launches the same functions, each in many shapes, so a job is summed up by their names.
    by_name = len({entry.kernel.rank for entry in analysis.kernels}) > 1
    groups: dict[object, list[KernelAnalysis]] = defaultdict(list)
    for entry in analysis.kernels:
        groups[entry.kernel.name if by_name else entry].append(entry)
    counts = f"{launches} of {units.count(len(groups), 'kernel name' if by_name else 'kernel')}"
    if not analysis.duration_ns:
        return f"{counts}, with no durations."
    longest = max(groups.values(), key=time_of)
    text = f"{counts}: {units.duration(analysis.duration_ns)} of kernel time."
    if len(groups) > 1:
        share = units.percent(sum(entry.share or 0 for entry in longest))
        text += f" The most, {share}, goes to {clipped(longest[0].kernel.short_name)}."
    return f"{text} It is limited by {longest[0].limited_by}." if longest[0].limited_by else text


def _slowest_clocks(analysis: Analysis) -> Block:
    if not analysis.clocks:
        return None
    slowest = min(analysis.clocks, key=lambda found: (-found.throttled_share, found.sm_clock_hz))
    whose = f"The lowest clocks were in {slowest.label}. " if len(analysis.clocks) > 1 else ""
    return Paragraph(whose + slowest.summary, "note")


def _stats(analysis: Analysis) -> Iterator[Stat]:
    yield gpu_stat(analysis.run)
    launches, time_ns, _ = analysis.portions.of(*analysis.kernels)
    title = "Kernel time" + " of a step" * analysis.portions.per_step
    gpus = f", summed over {len(analysis.timelines):,} GPUs" * (len(analysis.timelines) > 1)
    yield Stat(
        title, units.duration(time_ns), f"in {units.count(round(launches), 'launch', 'launches')}{gpus}"
    )
    if analysis.step:
        split, whole = analysis.step.timeline.per_step, not analysis.portions.per_step
        which = "kernels other than collectives" if analysis.step.timeline.nccl_ns else "kernels"
        busy = f"{which} fill {units.percent(split.kernels_ns / (split.wall_ns or 1))} of it"
        yield Stat("Wall time" if whole else "Wall time of a step", units.duration(split.wall_ns), busy)
    for best in analysis.advice[:1]:
        basis = "predicted" + f" for {analysis.one_rank} alone" * bool(analysis.one_rank)
        yield Stat("Best next step", units.factor(best.predicted_speedup), f"{basis}: {label(best.cause)}")


def _longest(analysis: Analysis, links: Links) -> Block:
    def bar(entry: KernelAnalysis) -> Bar:
        _, time_ns, share = analysis.portions.of(entry)
        text = f"{units.duration(time_ns)} · {units.percent(share)}"
        limit = [f"Limited by {entry.limited_by}"] if entry.limited_by else []
        return Bar(labels[entry], share or 0, text, True, limit, links.kernel(entry))

    longest = analysis.portions.longest_first(analysis.kernels)[:_MOST_BARS]
    labels = _told_apart(analysis, kernel_labels(longest))
    rows = [bar(entry) for entry in longest if entry.share]
    return bar_chart(rows) if len(rows) > 1 else None


def _told_apart(analysis: Analysis, labels: dict[KernelAnalysis, str]) -> dict[KernelAnalysis, str]:
    """One function is several kernels if it runs on several GPUs, or in several shapes."""

    def gpu(kernel: MeasuredKernel) -> str:
        device = analysis.run.timed[kernel.first_row].device
        return f"GPU {device}" if kernel.rank is None else f"rank {kernel.rank}"

    def blocks(kernel: MeasuredKernel) -> str:
        return units.count(math.prod(kernel.grid), "block") if kernel.grid else ""

    def text(entry: KernelAnalysis, name: str) -> str:
        namesakes = [other.kernel for other in labels if labels[other] == name]
        traits = [trait(entry.kernel) for trait in (gpu, blocks) if len(set(map(trait, namesakes))) > 1]
        return f"{name} ({traits[0]})" if traits else name

    return {entry: text(entry, name) for entry, name in labels.items()}


def _left_out(analysis: Analysis) -> Detail | None:
    timed = sum(bool(entry.share) for entry in analysis.kernels)
    return cut_note(_MOST_BARS, timed, "longest", "The table of kernels goes on.")


def _range_table(analysis: Analysis, most: int | None) -> TableBlock:
    """The longest ranges, each under the one that holds it."""

    def best_advice(found: Range) -> Cell | None:
        cells = (Cell(label(a.cause), remark=units.factor(a.predicted_speedup)) for a in found.advice)
        return next(cells, None)

    portions = {found: analysis.portions.of(*found.kernels) for found in walk(analysis.ranges)}
    longest = set(sorted(portions, key=lambda found: -(portions[found].share or 0))[:most])
    return table(
        (found for found in portions if found in longest and portions[found].launches),
        Column("Range", lambda found: "/".join(found.path)),
        Column(
            "Launches",
            lambda found: portions[found].launches,
            Unit.EXACT if analysis.portions.per_step else Unit.WHOLE,
        ),
        Column("Time", lambda found: portions[found].time_ns, Unit.NANOSECONDS),
        Column("Share", lambda found: portions[found].share, Unit.SHARE, bars=True),
        Column("Best advice (for the range)", best_advice),
    )
