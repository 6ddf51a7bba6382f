"""One kernel: what limits it, what to try, and the counters that say so."""

from collections.abc import Iterator

from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.origins import Origins, origins_of
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.remarks import findings_on
from gpuprof.analysis.resources.ceilings import rate_text, resource_label
from gpuprof.analysis.resources.readings import readings_of
from gpuprof.metrics import MEMORY_LEVELS
from gpuprof.model import Run
from gpuprof.report.blocks import (
    Beside,
    Block,
    Bullet,
    Bullets,
    Chart,
    Code,
    Detail,
    Paragraph,
    Section,
    Stat,
    Stats,
)
from gpuprof.report.clipping import clipped
from gpuprof.report.figures.bars import Bar, bars
from gpuprof.report.sections.advice import kernel_advice
from gpuprof.report.sections.common import NO_LINKS, Links, badges_of, link
from gpuprof.report.sections.instructions import instruction_sections
from gpuprof.report.sections.kernels import kernel_facts
from gpuprof.report.sections.occupancy import limiters, occupancy_curves
from gpuprof.report.sections.origins import origin_headline, origin_section, origin_stats, without_counters
from gpuprof.report.tables import Column, table

_NO_COUNTERS = "There are no counters to show what limits it."
_MOST_BARS = 7
_FEW_COUNTERS = 20
_NEAREST_FIRST = ("shared", "l1", "l2", "dram")
_WORK = {"counters": "counted", "declared": "declared"}
_COUNTERS = (
    Column("Counter", lambda reading: reading.counter.name),
    Column("Value", lambda reading: reading.value, Unit.EXACT),
    Column("Unit", lambda reading: reading.counter.unit),
)


def leading_kernel(
    analysis: Analysis, entry: KernelAnalysis, *, folded: bool, advised_above: bool
) -> Section:
    """Its section of the run's report."""
    run, portions, kernel = analysis.run, analysis.portions, entry.kernel
    content = kernel_diagnosis(analysis, entry, NO_LINKS, advised_above=advised_above)
    if entry.occupancy:
        content.append(occupancy_curves(entry.occupancy))
    if has_few_counters(run):
        counters = table(readings_of(run, kernel), *_COUNTERS)
        content.append(Section("Counters", badges_of(run), [counters], headed=False))
    time = f": {units.duration(kernel.total_ns)}{_share(entry)}" if entry.share else ""
    if portions.per_step:
        _, time_ns, share = portions.of(entry)
        in_step = f": {units.duration(time_ns)}, {units.percent(share)} of a step's kernel time"
        time = in_step if time_ns else ", outside the steps"
    return Section("/".join((*kernel.ranges, clipped(kernel.short_name))) + time, [], content, folded)


def kernel_diagnosis(
    analysis: Analysis, entry: KernelAnalysis, links: Links, *, advised_above: bool = False
) -> list[Block]:
    """Text does not repeat advice that stands above as the run's."""
    run = analysis.run
    badges, advice = badges_of(run), kernel_advice(entry)
    href = links.to("occupancy", kernel=entry.index) if entry.occupancy else None
    facts = Bullets(list(map(Bullet, kernel_facts(entry)))), link("Occupancy curves and calculator", href)
    lines = table(
        entry.hot_lines,
        Column("Line", lambda line: line.place),
        Column("Share", lambda line: line.share, Unit.SHARE, bars=True),
        Column("Of", lambda line: line.measure.replace("_", " ")),
        Column("Warps wait", lambda line: line.waiting),
        Column("Source", lambda line: line.text.strip()),
    )
    loads = Section("How busy each resource is", badges, [bar_chart(list(_loads(entry)), full=1)])
    stalls = Section("Where warps spend their cycles", badges, [bar_chart(list(_stalls(entry)), full=1)])
    verdict = Paragraph(
        entry.verdict if entry.limited_by or _has_counters(run, entry) else _NO_COUNTERS, "answer"
    )
    return [
        Detail(
            lambda: _opening(analysis, entry, verdict, advice), [verdict, None if advised_above else advice]
        ),
        Beside([loads, stalls]),
        Beside([Detail(lambda: [_traffic(run, entry)]), Section("In detail", badges, facts, headed=False)]),
        Section("Hot source lines", badges, [lines], headed=False),
        *instruction_sections(entry, badges),
    ]


def every_counter(run: Run, entry: KernelAnalysis) -> list[Block]:
    kernel = entry.kernel
    section, meaning = Column("Section", lambda r: r.counter.section), Column("Meaning", lambda r: r.meaning)
    counters = table(readings_of(run, kernel), *_COUNTERS, section, meaning)
    remarks = [Bullet(found.rule, [found.text]) for found in findings_on(run, kernel.profiled_rows[:1])]
    title = "Every counter" + ", for the mean launch" * (kernel.launches > 1)
    return [
        Section(title, badges_of(run), [counters]),
        Section("What ncu's own rules say", [], [Bullets(remarks)], folded=True),
        Section("Full name", [], [Code(kernel.name, "cuda")], folded=True),
    ]


def has_few_counters(run: Run) -> bool:
    """Whoever gave ncu a short list of metrics wants to see them. A trace's were not chosen."""
    return 0 < len(run.counters.columns) <= _FEW_COUNTERS and not run.is_traced


def bar_chart(rows: list[Bar], full: float | None = None) -> Chart | None:
    return Chart(lambda: bars(rows, full=full)) if rows else None


def _has_counters(run: Run, entry: KernelAnalysis) -> bool:
    return bool(run.counters.columns and entry.kernel.profiled_rows)


def _opening(analysis: Analysis, entry: KernelAnalysis, verdict: Paragraph, advice: Section) -> list[Block]:
    """A page leads with what is known of a kernel: its limit, or else its place in the program."""
    found = origins_of(analysis, entry)
    stats = Stats(list(_stats(entry, found)))
    if not found:
        return [verdict, stats, advice]
    if _has_counters(analysis.run, entry):
        origins = origin_section(found) if found.places else None
        return [verdict, Paragraph(origin_headline(found)), stats, advice, origins]
    last = advice if entry.diagnosis.advice else without_counters(found)
    return [Paragraph(origin_headline(found), "answer"), stats, origin_section(found), last]


def _share(entry: KernelAnalysis) -> str:
    """A suite's variants are alternatives, and add up to nothing."""
    return f", {units.percent(entry.share)} of the run" if entry.share and not entry.kernel.variant else ""


def _stats(entry: KernelAnalysis, found: Origins | None) -> Iterator[Stat]:
    kernel, roofline, occupancy = entry.kernel, entry.roofline, entry.occupancy
    launches = units.count(kernel.launches, "launch", "launches")
    if found:
        yield from origin_stats(found)
    else:
        yield Stat("Time of a launch", units.duration(kernel.duration_ns), launches + _share(entry))
    if roofline.precision and roofline.flops_per_second:
        rate = rate_text(roofline.precision, roofline.flops_per_second)
        yield Stat("Arithmetic", rate, resource_label(roofline.precision))
    if nearest := roofline.nearest:
        work = "bytes" if nearest.resource in MEMORY_LEVELS else "FLOPs"
        by = "ncu's percentage" if nearest.basis == "percentages" else f"{work} {_WORK[nearest.basis]}"
        roof = f"{resource_label(nearest.resource)}, by {by}"
        yield Stat("Of the nearest roof", units.percent(roofline.share_of_roof), roof)
    if occupancy:
        limit = f"limited by {limiters(occupancy)}"
        yield Stat("Theoretical occupancy", units.percent(occupancy.theoretical), limit)
    if kernel.grid and kernel.block:
        grid, block = (", ".join(map(str, size)) for size in (kernel.grid, kernel.block))
        yield Stat("Grid", f"({grid})", f"blocks of ({block})")


def _loads(entry: KernelAnalysis) -> Iterator[Bar]:
    limiter = entry.diagnosis.limiter
    for load in entry.diagnosis.loads[:_MOST_BARS]:
        limits = limiter is not None and load.resource == limiter.resource
        name, text = load.label.removeprefix("the "), f"{units.percent(load.of_peak)} of peak"
        yield Bar(name[0].upper() + name[1:], load.of_peak or 0, text, stressed=limits)


def _stalls(entry: KernelAnalysis) -> Iterator[Bar]:
    for rank, stall in enumerate(entry.diagnosis.stalls[:_MOST_BARS]):
        yield Bar(stall.label, stall.share, units.percent(stall.share), rank == 0, [stall.meaning])


def _traffic(run: Run, entry: KernelAnalysis) -> Section:
    rows = []
    for usage in sorted(entry.roofline.memory, key=lambda usage: _NEAREST_FIRST.index(usage.resource)):
        if usage.amount is not None:
            rate = [rate_text(usage.resource, usage.per_second)] if usage.per_second else []
            name = resource_label(usage.resource) + " (declared)" * (usage.basis == "declared")
            text = " · ".join([units.size(usage.amount), *rate])
            roof = [f"{units.percent(usage.share)} of its roof"] if usage.share is not None else []
            rows.append(Bar(name, usage.amount, text, details=roof))
    rates = {name: entry.kernel.with_counters[f"{name.lower()}_hit_rate"] for name in ("L1", "L2")}
    hits = [f"{name} {units.percent(rate / 100)}" for name, rate in rates.items() if rate is not None]
    excess = " ncu counts hits and accesses in separate passes, so a rate can exceed 100%."
    text = f"Hit rates: {', '.join(hits)}." + excess * any((rate or 0) > 100 for rate in rates.values())
    note = Paragraph(text, "note") if hits and rows else None
    return Section("Traffic of a launch, from the SM out to DRAM", badges_of(run), [bar_chart(rows), note])
