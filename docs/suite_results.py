"""docs/results.md and the README's table, from the recording of the reference suite."""

from collections.abc import Iterator

from docs.layer_results import layer_agreement
from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.analysis.suites.family_steps import agreement
from gpuprof.report.blocks import Block, Chapter, Paragraph
from gpuprof.report.records.run import ReportRecord
from gpuprof.report.sections.common import gpu_names
from gpuprof.report.sections.family import family_chapters, stands_alone
from gpuprof.report.sections.launch_cost import launch_cost_chapter
from gpuprof.report.sections.roofline import roof_table
from gpuprof.report.sections.suite import VENDOR_COLUMNS, Standing, summary
from gpuprof.report.sections.vendors import vendor_name
from gpuprof.report.tables import Cell, Column, TableBlock, table
from tests.benchmarks.suite_targets import targets

# Steps that have a counterpart of their own: a family, a step and a vendor.
COUNTERPARTS = [
    ("attention", "async loads", "FlashAttention"),
    ("attention", "lazy warps", "FlashAttention"),
    ("attention", "ping-pong", "cuDNN"),
]
# The best products, each with its vendor's: a family, a problem and variants.
PRODUCTS = [
    ("gemm_bf16", "square", ("staged store", "overlapped store", "cuBLAS")),
    ("gemm_bf16", "prompt", ("small tile", "cuBLAS")),
    ("gemm_fp8", "square", ("per tensor", "cuBLAS per tensor", "per block", "cuBLAS per block")),
]
_LIMITS = "ncu's counters show what holds the best products back. Staged store is the best on mma.sync."
_EARLIER = (
    "Async loads is the FlashAttention-2 design, and lazy warps the last step without Hopper's instructions. "
    "Ping-pong is the last without lazy rescaling."
)


def results_page(analysis: Analysis) -> Iterator[Block]:
    provenance = analysis.run.provenance
    versions = ", ".join(f"{tool} {version}" for tool, version in provenance.versions.items())
    yield Paragraph(
        f"Measured on one {gpu_names(analysis.run)} on {provenance.created[:10]} ({versions}), by: "
        f"{provenance.command}. This page is generated from that recording. Times are from CUDA events; "
        "roofs, bounds and inferred factors are from ncu's counters. A family with no counters is placed "
        "by its declared work."
    )
    yield from summary(analysis)
    yield Chapter("Targets", [target_table(analysis), Paragraph(_LIMITS), limit_table(analysis.families)])
    yield Chapter("Earlier steps of attention", [Paragraph(_EARLIER), counterpart_table(analysis.families)])
    agreements = Paragraph(agreement_sentence(analysis.families)), *layer_agreement(analysis.families)
    yield Chapter("Inferred against measured", list(agreements))
    yield Chapter("Measured ceilings", [roof_table([(None, ceiling) for ceiling in analysis.ceilings])])
    yield from family_chapters(analysis)
    yield launch_cost_chapter(analysis.launch_costs, analysis.run)


def target_table(analysis: Analysis) -> TableBlock:
    return table(
        list(targets(ReportRecord.of(analysis).to_dict())),
        Column("Ratio within this run", lambda target: target.what),
        Column("Measured", lambda target: target.ratio, Unit.FACTOR),
        Column("At least", lambda target: target.floor, Unit.FACTOR),
        Column("Aim", lambda target: target.aim, Unit.FACTOR),
    )


def limit_table(families: tuple[FamilyAnalysis, ...]) -> TableBlock:
    rows = [
        (found, name, *found.variant(name).kernels)
        for family, problem, names in PRODUCTS
        for found in families
        for name in names
        if (found.name, found.problem.name) == (family, problem)
    ]
    return table(
        rows,
        Column("Problem", lambda row: f"{row[0].name}: {row[0].problem.name}"),
        Column("Variant", lambda row: row[1]),
        Column(
            "Tensor pipe busy, while an SM has warps", lambda row: row[2]["tensor_busy"] / 100, Unit.SHARE
        ),
        Column("Time with warps", lambda row: row[2]["active_cycles"] / row[2]["elapsed_cycles"], Unit.SHARE),
        Column("SM clock", lambda row: units.quantity(row[2]["sm_clock"], "Hz")),
    )


def counterpart_table(families: tuple[FamilyAnalysis, ...]) -> TableBlock:
    rows = [
        (found, step, versus)
        for family, step, vendor in COUNTERPARTS
        for found in families
        for variant in found.variants
        for versus in variant.vs_vendors
        if found.on_headline_problem
        if (found.name, variant.name, versus.vendor) == (family, step, vendor)
    ]
    return table(
        rows,
        Column("Problem", lambda row: row[0].problem.name),
        Column("Step", lambda row: row[1]),
        Column("Vendor", lambda row: vendor_name(row[2])),
        Column("Of vendor", lambda row: row[2].ratio.value, Unit.FACTOR),
    )


def agreement_sentence(families: tuple[FamilyAnalysis, ...]) -> str:
    score = agreement(step for found in families for step in found.steps)
    if score is None:
        return "The recording has no counters."
    return (
        f"{score.steps} steps declare a cause and change the time by 5% or more. From the counters alone, "
        f"inference leads with a declared cause in {score.right} of them, with another cause in "
        f"{score.wrong}, and names none in {score.steps - score.right - score.wrong}. It gives "
        f"{units.percent(1 - score.misplaced)} of their log speedup to the declared causes. The model was "
        "developed with these kernels in view, and has these steps among its examples, so expect less of it "
        "on others."
    )


def headline_results(analysis: Analysis) -> Iterator[Block]:
    """Each fair pair on each headline problem, after the fastest step where that has no like vendor."""
    rows = [
        Standing(found, leader)
        for found in analysis.families
        if found.on_headline_problem and found.best_vs_vendor and stands_alone(analysis, found)
        for leader in found.leaders
    ]
    yield table(
        rows,
        Column("Family", lambda row: row.found.name),
        Column("Problem", lambda row: row.found.problem.name),
        Column("Step", lambda row: row.variant.name),
        Column("Speedup", lambda row: row.variant.speedup, Unit.FACTOR),
        Column("Error", lambda row: row.variant.result.error or Cell(0), Unit.SCIENTIFIC),
        *VENDOR_COLUMNS,
    )
    yield from (Paragraph(many.headline) for many in analysis.many_problems)
    note = f"On one {gpu_names(analysis.run)}, in short bursts interleaved with the vendor's code in one run."
    if any(pair.versus.sustained for row in rows for pair in row.found.fair_pairs):
        note += " Sustained is a second of each back to back."
    if ties := [
        f"{row.found.name}'s {row.variant.name}"
        for row in rows
        if (versus := row.variant.vs_vendor) and versus.sustained and versus.sustained.too_close_to_call
    ]:
        note += f" It is too close to call for {', '.join(ties)}."
    if not all(row.variant.vs_vendor for row in rows):
        note += " A step has no ratio where no vendor has its numerics."
    yield Paragraph(note, "note")
