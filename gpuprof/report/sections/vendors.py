"""A family against the vendors' libraries: like for like, under sustained load, and over many problems."""

from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.analysis.suites.many_problems import ManyProblems
from gpuprof.analysis.suites.vendors import VendorRatio
from gpuprof.report.blocks import Badge, Paragraph, Section
from gpuprof.report.sections.common import interval
from gpuprof.report.sections.variants import declared_rate
from gpuprof.report.tables import Column, TableBlock, table

_SUSTAINED = (
    "Sustained is a second or more of each, back to back and in turns, with clock and power read then."
)


def vendor_name(versus: VendorRatio) -> str:
    if versus.per_byte:
        return f"{versus.vendor}, per byte"
    return versus.vendor if versus.same_numerics else f"{versus.vendor}, other numerics"


def fair_pair_section(found: FamilyAnalysis, badges: list[Badge]) -> Section | None:
    """None where it would only repeat the headline."""
    is_sustained = any(pair.versus.sustained for pair in found.fair_pairs)
    if not (is_sustained or (found.family.numerics and found.fair_pairs)):
        return None
    ratios = table(
        found.fair_pairs,
        Column("Numerics", lambda pair: ", ".join(map(found.label, pair.numerics))),
        Column("Fastest", lambda pair: pair.step.name),
        Column("Vendor", lambda pair: vendor_name(pair.versus)),
        Column("Of vendor", lambda pair: pair.versus.ratio, Unit.FACTOR),
        Column("95% interval", lambda pair: interval(pair.versus.ratio)),
        Column("Sustained", lambda pair: pair.versus.sustained, Unit.FACTOR),
        Column("Its interval", lambda pair: interval(pair.versus.sustained)),
    )
    sides = table(
        (side for pair in found.fair_pairs for side in (pair.step, pair.vendor)),
        Column("Variant", lambda side: side.name),
        Column("Error", lambda side: side.result.error, Unit.SCIENTIFIC),
        Column("Time", lambda side: side.time_ns, Unit.NANOSECONDS),
        Column("Sustained", lambda side: side.sustained and side.sustained.duration_ns, Unit.NANOSECONDS),
        Column("SM clock", lambda side: side.sustained and side.sustained.sm_clock_hz, Unit.HERTZ),
        Column("Power", lambda side: side.sustained and side.sustained.watts, Unit.WATTS),
        Column("Held down by", lambda side: side.sustained and ", ".join(side.sustained.throttle_reasons)),
    )
    note = Paragraph(_SUSTAINED, "note") if is_sustained else None
    return Section("Against the vendor, like for like", badges, [ratios, sides, note])


def problem_table(many: ManyProblems) -> TableBlock:
    return table(
        ((found, found.variant(v.variant), v) for found in many.problems if (v := found.best_vs_vendor)),
        Column("Problem", lambda row: row[0].problem.name),
        Column("Fastest", lambda row: row[1].name),
        Column("Time", lambda row: row[1].time_ns, Unit.NANOSECONDS),
        Column("Rate", lambda row: declared_rate(row[1])),
        Column("Of vendor", lambda row: row[2].ratio, Unit.FACTOR),
        Column("95% interval", lambda row: interval(row[2].ratio)),
        Column("Sustained", lambda row: row[2].sustained, Unit.FACTOR),
    )
