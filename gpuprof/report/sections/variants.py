"""A family's variants and sweeps: where each stands, and what it costs."""

from collections.abc import Iterator, Sequence

from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.resources.ceilings import rate_unit
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.analysis.suites.family_variants import VariantAnalysis
from gpuprof.analysis.suites.sweeps import Sweep, setting_in_words
from gpuprof.report.blocks import Badge, Beside, Block, Chart, Detail, Paragraph, Section
from gpuprof.report.figures.grids import interaction_figure, sweep_figure
from gpuprof.report.sections.common import Links, badges_of, longest_kernels
from gpuprof.report.sections.kernels import position_columns
from gpuprof.report.sections.steps import step_table
from gpuprof.report.tables import Cell, Column, TableBlock, table

_TOO_SHORT = "Energy is blank where the steady steps ended before the power reading settled. Give them 2 s."
_ERROR_SHOWN = "An error is given where the speedup costs accuracy."
_TIMES = (
    Column("Time", lambda variant: variant.time_ns, Unit.NANOSECONDS),
    Column("Speedup", lambda variant: variant.speedup, Unit.FACTOR),
)
_PEAK_MEMORY = Column("Peak memory", lambda variant: variant.result.peak_memory_bytes, Unit.BYTES)
_OF_TOKENS = (
    Column("Tokens/s", lambda variant: variant.tokens_per_second, Unit.COUNT),
    Column("Energy a token", lambda variant: variant.joules_per_token, Unit.JOULES),
)
_COSTS = (
    Column("Error", lambda variant: variant.result.error, Unit.SCIENTIFIC),
    _PEAK_MEMORY,
    Column("Energy", lambda variant: variant.result.energy_joules, Unit.JOULES),
)


def family_details(analysis: Analysis, found: FamilyAnalysis, links: Links) -> Iterator[Block]:
    badges = badges_of(analysis.run)
    timed = [variant for variant in found.variants if variant.result.role != "sweep" and variant.time_ns]
    if found.family.is_ablation:
        yield Section("Combinations", badges, list(_combinations(found, timed)), headed=False)
    else:
        yield Section("Variants", badges, _standings(analysis, found, timed, links), headed=False)
    if found.interactions:
        chart = Chart(lambda: interaction_figure(found.interactions, found.label))
        yield Section("Interactions: what A gains, without and with B", badges, [chart])
    yield Beside([_sweep(sweep, badges) for sweep in found.sweeps])
    yield Detail(lambda: [Section("Every step", badges, [step_table(found, links)], folded=True)])
    costs = table(
        timed,
        Column("Variant", lambda variant: variant.name),
        *_COSTS,
        *_OF_TOKENS,
        Column("What it does", lambda variant: variant.result.summary),
    )
    shown = costs if found.on_headline_problem or found.problem.tokens else Detail(lambda: [costs])
    if len(costs.filled) > 1 and not found.family.is_ablation:
        yield Section("Error, memory and energy", badges, [shown], folded=True, headed=False)


def error_of_a_loss(variant: VariantAnalysis) -> Cell | None:
    loss = variant.accuracy_loss
    return Cell(loss.after, Unit.SCIENTIFIC, footnote=_ERROR_SHOWN) if loss else None


def token_table(variants: Sequence[VariantAnalysis]) -> TableBlock:
    return table(variants, Column("Variant", lambda variant: variant.name), *_OF_TOKENS, _PEAK_MEMORY)


def _combinations(found: FamilyAnalysis, variants: list[VariantAnalysis]) -> Iterator[Block]:
    rate = Column("Rate", lambda v: units.quantity(1e9 / v.time_ns.value, "/s") * found.family.is_rate)
    yield table(variants, Column("Combination", lambda variant: variant.name), *_TIMES, rate, *_COSTS)
    if len({variant.result.energy_joules is None for variant in variants}) > 1:
        yield Paragraph(_TOO_SHORT, "note")


def _standings(
    analysis: Analysis, found: FamilyAnalysis, variants: list[VariantAnalysis], links: Links
) -> list[Block]:
    """No one kernel stands for a variant that is timed with its launching."""
    entries = longest_kernels(analysis, found) if analysis.has_kernels else {}
    kernel_timed = found.family.timing == "kernel"
    columns = [Column("Variant", lambda variant: variant.name), *_TIMES, Column("Error", error_of_a_loss)]
    if kernel_timed:
        columns += [
            Column("Rate", declared_rate),
            *position_columns(lambda variant: entries.get(variant.name)),
        ]
    several = ", ".join(v.name for v in variants if kernel_timed and len(v.kernels) > 1)
    note = f"Roof, bound and occupancy are of the longest of several kernels for: {several}."
    return [
        TableBlock(variants, columns, lambda variant: links.kernel(entries.get(variant.name))),
        Paragraph(note, "note") if several else None,
    ]


def declared_rate(variant: VariantAnalysis) -> Cell | None:
    """FLOPs where they are many for the bytes moved, else bytes."""
    flops, traffic = variant.flops_per_second, variant.bytes_per_second
    if flops and variant.result.is_flop_heavy:
        return Cell(flops, rate_unit(variant.result.precision or "fp32"))
    return Cell(traffic, Unit.BYTES_PER_SECOND) if traffic else None


def _sweep(sweep: Sweep, badges: list[Badge]) -> Section:
    settings = table(
        (*sweep.points, *sweep.skipped),
        Column("Setting", setting_in_words),
        Column("Time", lambda point: point.time_ns, Unit.NANOSECONDS),
        Column("Occupancy", lambda point: point.occupancy and point.occupancy.theoretical, Unit.SHARE),
        Column("Likeliest reason", lambda point: sweep.likeliest_reasons.get(point.name)),
        Column("Not timed", lambda point: point.result.reason),
    )
    # No chart shows why a setting loses, and only a heat map has a place for one with no time.
    says_more = sweep.points and (sweep.likeliest_reasons or (sweep.skipped and len(sweep.axes) != 2))
    reasons = Detail(lambda: [settings]) if says_more else None
    shown = Chart(lambda: sweep_figure(sweep), settings) if sweep.points else settings
    return Section(f"Sweep: {sweep.name}", badges, [Paragraph(sweep.summary), shown, reasons])
