"""A suite's report: what each family gained, and from what."""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.analysis.suites.family_variants import VariantAnalysis
from gpuprof.causes import label
from gpuprof.model import VariantResult
from gpuprof.report.blocks import Block, Bullets, Chapter, Chart, Detail, Paragraph, Section, Stat, Stats
from gpuprof.report.figures.waterfall import WaterfallBar, stacked_gains
from gpuprof.report.sections.advice import run_advice
from gpuprof.report.sections.common import (
    NO_LINKS,
    Links,
    badges_of,
    error_remark,
    family_key,
    gpu_stat,
    provenance,
)
from gpuprof.report.sections.family import (
    factor_table,
    family_chapters,
    stands_alone,
    tokens_gained,
    untimed_variants,
)
from gpuprof.report.sections.kernel import leading_kernel
from gpuprof.report.sections.launch_cost import launch_cost_chapter
from gpuprof.report.sections.roofline import roof_table
from gpuprof.report.sections.steps import factor_link
from gpuprof.report.sections.variants import error_of_a_loss
from gpuprof.report.sections.vendors import problem_table, vendor_name
from gpuprof.report.tables import Column, TableBlock

_FAULTS: Final = ("wrong", "failed")
_STATES = (
    "A family is one of nvbench's benchmarks, and a variant one of its states. States may differ in their "
    "work, so the fastest need not be the best."
)
_NONE_TIMED = VariantAnalysis(VariantResult("none", "skipped"))


class Standing(NamedTuple):
    """One of a problem's leaders."""

    found: FamilyAnalysis
    variant: VariantAnalysis


VENDOR_COLUMNS = (  # of a Standing
    Column("Vendor", lambda row: (versus := row.variant.vs_vendor) and vendor_name(versus)),
    Column("Of vendor", lambda row: (versus := row.variant.vs_vendor) and versus.ratio, Unit.FACTOR),
    Column("Sustained", lambda row: (versus := row.variant.vs_vendor) and versus.sustained, Unit.FACTOR),
)


def answer(analysis: Analysis, links: Links) -> Iterator[Block]:
    yield Detail(lambda: _at_a_glance(analysis, links))
    caveat = Detail(lambda: [Paragraph(_STATES * analysis.run.is_nvbench, "note")])
    badges = badges_of(analysis.run)
    yield Section(
        "The fastest variant on each problem", badges, [*summary(analysis, links), caveat], headed=False
    )
    if analysis.run.is_profiled:
        yield run_advice(analysis, links, scope=" in each family's fastest variant")


def evidence(analysis: Analysis) -> Iterator[Block]:
    yield from family_chapters(analysis, tab="Attribution")
    telling = [entry for entry in analysis.leading_kernels if entry.limited_by or entry.occupancy]
    kernels = [leading_kernel(analysis, entry, folded=True, advised_above=True) for entry in telling]
    shown = kernels if analysis.run.is_profiled else [Detail(lambda: kernels)]
    yield Chapter("The fastest variants' kernels", shown, "Kernels")
    yield launch_cost_chapter(analysis.launch_costs, analysis.run)
    yield Section("Roofs", [], [roof_table([(None, ceiling) for ceiling in analysis.ceilings])], folded=True)


def suite_summary(analysis: Analysis) -> Chapter:
    """To end a run with: each family's attribution, and last the summary, which a terminal leaves in view."""

    def chapter(found: FamilyAnalysis) -> Chapter:
        gains = Paragraph(found.headline), factor_table(found), tokens_gained(found)
        untimed = Bullets(list(untimed_variants(found)))
        return Chapter(family_key(found), [*(gains if found.on_headline_problem else ()), untimed])

    chapters = [chapter(found) for found in analysis.families if stands_alone(analysis, found)]
    chapters += [Chapter(many.family, [problem_table(many)]) for many in analysis.many_problems]
    return Chapter(
        analysis.run.name, [*chapters, Chapter("Summary", [*summary(analysis), *provenance(analysis)])]
    )


def summary(analysis: Analysis, links: Links = NO_LINKS) -> Iterator[Block]:
    """A row for each problem and each further fair pair, and a sentence for each family of many problems."""
    rows = [
        Standing(found, leader)
        for found in analysis.families
        if stands_alone(analysis, found)
        for leader in found.leaders or [_NONE_TIMED]
    ]
    columns = [
        Column("Family", lambda row: row.found.name),
        Column("Problem", lambda row: row.found.problem.name),
        Column("Fastest", lambda row: row.variant.name),
        Column("Time", lambda row: row.variant.time_ns, Unit.NANOSECONDS),
        Column("Speedup", lambda row: row.variant.speedup, Unit.FACTOR),
        Column("Error", lambda row: error_of_a_loss(row.variant)),
        *VENDOR_COLUMNS,
    ]
    if rows:
        yield TableBlock(rows, columns, lambda row: links.to("attribution", family=family_key(row.found)))
    yield from (Paragraph(many.headline) for many in analysis.many_problems)


def _at_a_glance(analysis: Analysis, links: Links) -> Iterator[Block]:
    headlines = [found for found in analysis.families if found.on_first_problem]
    statuses = [variant.result.status for found in analysis.families for variant in found.variants]
    faults = [f"{n} {status}" for status in (*_FAULTS, "skipped") if (n := statuses.count(status))]
    checked = "all passed their checks" * (analysis.run.provenance.origin != "ingest")
    rows = sorted(filter(None, (_gains(found, links) for found in headlines)), key=lambda row: -row[0].factor)
    if len(headlines) == 1 and not analysis.many_problems:
        yield Paragraph(headlines[0].headline, "answer")
    stats = [
        gpu_stat(analysis.run),
        Stat("Families", f"{len(headlines):,}", f"on {units.count(len(analysis.families), 'problem')}"),
        Stat("Variants timed", f"{statuses.count('ok'):,}", ", ".join(faults) or checked),
        *(Stat("Largest speedup", units.factor(total.factor), total.label) for total, _ in rows[:1]),
    ]
    yield Stats(stats)
    yield from _faults(analysis.families, links)
    if rows:
        chart = Chart(lambda: stacked_gains(rows))
        yield Section("Speedups and their causes", badges_of(analysis.run), [chart])


def _faults(families: Sequence[FamilyAnalysis], links: Links) -> Iterator[Block]:
    rows = [(found, v.result) for found in families for v in found.variants if v.result.status in _FAULTS]
    columns = [
        Column("Variant", lambda row: row[1].name),
        Column("Family and problem", lambda row: family_key(row[0])),
        Column("Status", lambda row: row[1].status),
        Column("Reason", lambda row: row[1].reason),
    ]
    if rows:
        text = f"{units.count(len(rows), 'variant')} gave a wrong result or failed, and got no time."
        faults = TableBlock(rows, columns, lambda row: links.to("attribution", family=family_key(row[0])))
        yield Section("Wrong and failed variants", [], [Paragraph(text, "failure"), faults])


def _gains(found: FamilyAnalysis, links: Links) -> tuple[WaterfallBar, list[WaterfallBar]] | None:
    if not (found.best and (speedup := found.best.speedup) and found.factors):
        return None
    href = links.to("attribution", family=family_key(found))
    gains = [
        WaterfallBar.measured(label(f.name), f.speedup, href=factor_link(found, f, links))
        for f in found.factors
    ]
    largest = max(gains, key=lambda gain: gain.factor)
    remark = ", ".join([f"largest: {largest.label}", *error_remark(found.best.accuracy_loss)])
    return WaterfallBar.measured(found.name, speedup, remark, href), gains
