"""Operators under their roofs. Their FLOPs and bytes follow from shapes, so this needs no counters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuprof import units
from gpuprof.analysis.programs.breakdown import Part
from gpuprof.analysis.resources.ceilings import rate_text, resource_label
from gpuprof.metrics import PRECISIONS
from gpuprof.report.blocks import Badge, Block, Chart, Paragraph, Section
from gpuprof.report.clipping import clipped
from gpuprof.report.figures.bars import Bar, bars
from gpuprof.report.figures.roofline import Mark, roofline_figure
from gpuprof.report.sections.breakdown import ABOVE_DRAM, operator_table, shapes_of
from gpuprof.report.sections.common import badges_of, cut_note
from gpuprof.report.sections.roofline import PlottedRun, dot_size, shared_roofs

Versions = tuple[PlottedRun, PlottedRun]

_MOST_MARKS, _MOST_BARS = 60, 8
_LEAST_SHARE = 0.002  # a launch of a few elements would stretch the axes by decades
_CLOCKS = (
    "Shares differ from those of the counters: these are the trace's times under the GPU's own roofs, and "
    "those are ncu's at the clock that it measured."
)
_METHOD = "FLOPs and bytes follow from shapes and types: each tensor counts once, as if it came from DRAM."


def operator_answer(run: PlottedRun) -> Iterator[Block]:
    """Where the longest operator with a roof stands."""
    for part in run.operators[:1]:
        resource, share = part.roof or ("", 0)
        among = f" in {resource_label(run.precision)}" if run.precision else ""
        placed = " with a known roof" * (part.share < run.analysis.breakdown.operators[0].share and not among)
        yield Paragraph(
            f"The longest operator{among}{placed}{_whose(run)} is {clipped(part.name)} "
            f"({shapes_of(part)}), with {units.percent(part.share)} of the kernel time. It reaches "
            f"{_rate(part, resource)}, {units.percent(share)} of the {resource_label(resource)} roof.",
            "answer",
        )


def operator_charts(runs: Sequence[PlottedRun], versions: Sequence[Versions] = ()) -> list[Block]:
    """Empty where no operator can be placed. Arrows join an operator's versions, if its shapes stayed."""
    shown = [run for run in runs if run.operators]
    badges: list[Badge] = ["inferred", *badges_of(*(run.analysis.run for run in shown))]
    members = sorted(((run, part) for run in shown for part in _telling(run)), key=lambda m: -m[1].share)
    placed = [(run, part) for run, part in members if part.flops and part.bytes and part.precision]
    moving = [(run, part) for run, part in members if not part.flops]
    coverage = Paragraph(" ".join([_METHOD, *(_coverage(run, len(runs) > 1) for run in runs)]), "note")
    clocks = Paragraph(_CLOCKS * any(run.is_counted for run in shown), "note")
    sections: list[Block] = []
    if placed:
        most = _MOST_MARKS * len(shown)
        rest = cut_note(most, len(placed), "longest", "The table of operators has them all.")
        chart = _chart(placed[:most], runs, versions)
        sections.append(
            Section("Operators on the roofline", badges, [chart, coverage, clocks, _above(placed), rest])
        )
    if moving:
        rows = [_bar(run, part, len(runs) > 1) for run, part in moving[:_MOST_BARS]]
        rest = cut_note(_MOST_BARS, len(moving), "longest", "The table of operators has them all.")
        content = [Chart(lambda: bars(rows, full=1)), None if placed else coverage, _above(moving), rest]
        sections.append(Section("Share of the DRAM roof, for operators that only move data", badges, content))
    return sections


def operator_tables(runs: Sequence[PlottedRun]) -> Iterator[Block]:
    for run in runs:
        analysis = run.analysis
        title = "Operators" + " of a step" * analysis.portions.per_step + f" in {run.name}" * (len(runs) > 1)
        if run.operators:
            parts = run.operators if run.precision else analysis.breakdown.operators
            yield Section(title, badges_of(analysis.run), [operator_table(parts, None, run.operator_link)])


def _telling(run: PlottedRun) -> list[Part]:
    return [part for part in run.operators if part.share >= _LEAST_SHARE] or run.operators


def _chart(
    placed: Sequence[tuple[PlottedRun, Part]], runs: Sequence[PlottedRun], versions: Sequence[Versions]
) -> Chart:
    marks = {(run, part.name, part.shapes): _mark(run, part, runs) for run, part in placed}
    first = {name: mark for (_, name, _), mark in reversed(marks.items())}
    marks = {key: mark if mark is first[key[1]] else replace(mark, label="") for key, mark in marks.items()}
    arrows = [
        (mark, marks[after, name, shapes])
        for before, after in versions
        for (run, name, shapes), mark in marks.items()
        if run is before and (after, name, shapes) in marks
    ]
    used = {(run, resource) for run, part in placed for resource in ("dram", part.precision)}
    known = {run: part.ceilings.values() for run, part in placed}
    roofs = shared_roofs({run: [c for c in own if (run, c.resource) in used] for run, own in known.items()})
    return Chart(lambda: roofline_figure(list(marks.values()), roofs, arrows, "DRAM"))


def _mark(run: PlottedRun, part: Part, runs: Sequence[PlottedRun]) -> Mark:
    precision, flops = part.precision or "", part.flops or 0
    intensity, rate = flops / (part.bytes or 1), flops / part.duration_ns * 1e9
    details = [
        *_details(part),
        f"{_rate(part, precision)} in {resource_label(precision)}",
        f"{units.figures(intensity)} FLOP per byte",
    ]
    by_precision = resource_label(precision), PRECISIONS.index(precision)
    series, rank = (run.name, runs.index(run)) if len(runs) > 1 else by_precision
    size, href = dot_size(part.share), run.operator_link(part)
    return Mark(clipped(part.name), series, rank, intensity, rate, size, details, href, part.share)


def _bar(run: PlottedRun, part: Part, several: bool) -> Bar:
    _, share = part.roof or ("", 0)
    label = f"{clipped(part.name)} {clipped(str(shapes_of(part)))}" + f" ({clipped(run.name)})" * several
    text = f"{_rate(part, 'dram')} · {units.percent(share)}"
    return Bar(label, share, text, details=_details(part)[2:3], href=run.operator_link(part))


def _details(part: Part) -> list[str]:
    resource, share = part.roof or ("", 0)
    return [
        part.name,
        str(shapes_of(part)),
        f"{units.duration(part.duration_ns)} · {units.percent(part.share)} of the kernel time",
        f"{units.percent(share)} of the {resource_label(resource)} roof",
    ]


def _rate(part: Part, resource: str) -> str:
    amount = part.bytes if resource == "dram" else part.flops
    return rate_text(resource, (amount or 0) / part.duration_ns * 1e9)


def _coverage(run: PlottedRun, several: bool) -> str:
    if not run.operators:
        return f"{run.name} has no {'such ' * bool(run.precision)}operators that can be placed."
    share = units.percent(sum(part.share for part in _telling(run)))
    return f"Those shown take {share} of the kernel time{f' of {run.name}' * several}{_whose(run)}."


def _whose(run: PlottedRun) -> str:
    """Of several GPUs, the operators are those of the one that sets the pace."""
    step = run.analysis.step
    is_one_of_several = len(run.analysis.timelines) > 1 or run.analysis.one_rank
    return f" on {step.timeline.label}" if step and is_one_of_several else ""


def _above(members: Sequence[tuple[PlottedRun, Part]]) -> Block:
    roofs = (part.roof for _, part in members if part.roof)
    return (
        Paragraph(ABOVE_DRAM, "note") if any(name == "dram" and share > 1 for name, share in roofs) else None
    )
