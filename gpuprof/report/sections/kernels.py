"""Kernels as rows of a table, and the facts of one as sentences."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.performance.diagnosis import Diagnosis
from gpuprof.analysis.performance.roofline import Roofline
from gpuprof.analysis.portions import WHOLE_RUN, Portions
from gpuprof.analysis.resources.ceilings import rate_text, resource_label
from gpuprof.libraries.kernels import kind_of
from gpuprof.report.sections.common import NO_LINKS, Links
from gpuprof.report.sections.occupancy import occupancy_sentence
from gpuprof.report.tables import Cell, Column, TableBlock

_MOST_ROWS = 25
_MOST_LISTED = 3
_BUSY_BEYOND_ROOF = 0.15  # from this gap on, a kernel's share of its roof does not explain its bound
_BUSY_NOTE = (
    "A share of a roof counts only FLOPs and bytes. A unit is also kept busy by scattered accesses, "
    "conflicts and integer work, so it can bound a kernel that is far below every roof."
)
_STRAY_TENSOR_USE = 0.05  # some half-precision arithmetic goes through the same pipe


def kernel_table(
    entries: Sequence[KernelAnalysis],
    links: Links = NO_LINKS,
    portions: Portions = WHOLE_RUN,
    most: int | None = _MOST_ROWS,
) -> TableBlock:
    def place(kernel: MeasuredKernel) -> object:
        return kernel.short_name, kernel.ranges[-1:], kernel.rank

    def size(kernel: MeasuredKernel, dimensions: Sequence[int] | None) -> int | None:
        """Only to tell apart rows that would look alike."""
        return math.prod(dimensions) if dimensions and namesakes[place(kernel)] > 1 else None

    namesakes = Counter(place(entry.kernel) for entry in entries)
    columns = [
        Column("Kernel", lambda entry: entry.kernel.short_name, clips=True),
        Column("Range", lambda entry: "".join(entry.kernel.ranges[-1:])),
        Column("Rank", lambda entry: entry.kernel.rank, Unit.WHOLE),
        Column("Blocks", lambda entry: size(entry.kernel, entry.kernel.grid), Unit.WHOLE),
        Column("Threads", lambda entry: size(entry.kernel, entry.kernel.block), Unit.WHOLE),
        Column(
            "Launches",
            lambda entry: portions.of(entry).launches,
            Unit.EXACT if portions.per_step else Unit.WHOLE,
        ),
        Column("Time", lambda entry: portions.of(entry).time_ns, Unit.NANOSECONDS),
        Column("Share", lambda entry: portions.of(entry).share, Unit.SHARE, bars=True),
        *position_columns(lambda entry: entry),
    ]
    left = entries[most:] if most else []
    share = portions.of(*left).share
    amount = "follow" if share is None else f"take {units.percent(share)} of the time"
    rest = f"{len(left):,} more {amount}. --by kernel lists them all."
    return TableBlock(entries, columns, links.kernel, most, rest)


def position_columns(entry_of: Callable[[Any], KernelAnalysis | None]) -> list[Column]:
    """Where the kernel of each row stands under its roofs, and its occupancy."""
    return [
        Column(
            "Of roof", lambda row: (entry := entry_of(row)) and _share_of_roof(entry.roofline), Unit.SHARE
        ),
        Column("Bound by", lambda row: (entry := entry_of(row)) and _bound(entry)),
        Column("Occupancy (limit)", lambda row: (entry := entry_of(row)) and _occupancy(entry), Unit.SHARE),
    ]


def kernel_facts(entry: KernelAnalysis) -> Iterator[str]:
    if profiled := entry.kernel.profiled:
        traced, under_ncu = (units.duration(kernel.duration_ns) for kernel in (entry.kernel, profiled))
        yield f"A launch takes {traced} in the trace, and {under_ncu} under ncu."
    if sentence := _roofline_sentence(entry.roofline):
        yield sentence
    if _busy_beyond_roof(entry):
        yield _BUSY_NOTE
    yield from entry.roofline.notes
    if entry.occupancy:
        gain = None if entry.diagnosis.at_roof or kind_of(entry.kernel.name).library else entry.next_block
        yield occupancy_sentence(entry.occupancy) + (f" One more fits with {gain.change}." if gain else "")
    yield from _diagnosis_facts(entry.diagnosis)


def _roofline_sentence(roofline: Roofline) -> str | None:
    parts = []
    if roofline.precision and roofline.flops_per_second:
        rate = rate_text(roofline.precision, roofline.flops_per_second)
        parts.append(f"{rate} in {resource_label(roofline.precision)}")
    if roofline.points:
        point = roofline.points[0]
        ridge = f" (ridge {units.figures(point.ridge)})" if point.ridge else ""
        parts.append(f"{units.figures(point.intensity)} FLOP per {resource_label(point.level)} byte{ridge}")
    parts += [
        f"{rate_text(usage.resource, usage.per_second)} of {resource_label(usage.resource)} traffic"
        for usage in roofline.memory[:1]
        if usage.per_second
    ]
    if nearest := roofline.nearest:
        counted = nearest.ceiling if nearest.basis != "percentages" else None
        roof = counted.label if counted else f"{resource_label(nearest.resource)}'s peak"
        parts.append(f"{units.percent(nearest.share)} of the nearest roof, {roof}")
    return f"Roofline: {'; '.join(parts)}." if parts else None


def _diagnosis_facts(diagnosis: Diagnosis) -> Iterator[str]:
    if stalls := diagnosis.stalls[:_MOST_LISTED]:
        shares = (
            f"{stall.label[0].lower()}{stall.label[1:]} {units.percent(stall.share)}" for stall in stalls
        )
        yield f"Warp cycles: {'; '.join(shares)}."
    efficiencies = {"global": diagnosis.global_efficiency, "shared": diagnosis.shared_efficiency}
    if known := [
        f"{space} {units.percent(efficiency.share)}{' (poor)' if efficiency.flagged else ''}"
        for space, efficiency in efficiencies.items()
        if efficiency
    ]:
        yield f"Access efficiency: {', '.join(known)}."
    if (tensor := diagnosis.tensor_use) and tensor.of_flops:
        busy = f" and are busy {units.percent(tensor.of_peak)} of the time" if tensor.of_peak else ""
        yield f"Tensor cores do {units.percent(tensor.of_flops)} of the FLOPs{busy}."
    elif tensor and tensor.of_flops is None and (tensor.of_peak or 0) > _STRAY_TENSOR_USE:
        yield f"Tensor cores are busy {units.percent(tensor.of_peak)} of the time."


def _busy_beyond_roof(entry: KernelAnalysis) -> float | None:
    """How busy the limiting unit is, where that is much more than the kernel's share of its roof."""
    share = entry.roofline.share_of_roof
    if share is None or entry.roofline.bound == "latency" or not (limiter := entry.diagnosis.limiter):
        return None
    return limiter.of_peak if (limiter.of_peak or 0) > share + _BUSY_BEYOND_ROOF else None


def _bound(entry: KernelAnalysis) -> Cell:
    """With a remark where the share of a roof beside it would be taken for this resource's load."""
    roofline, nearest = entry.roofline, entry.roofline.nearest
    if busy := _busy_beyond_roof(entry):
        return Cell(roofline.bound_label, remark=f"{units.percent(busy)} busy", footnote=_BUSY_NOTE)
    if nearest and roofline.bound not in (None, "latency", nearest.kind):
        return Cell(roofline.bound_label, remark=f"nearest roof: {resource_label(nearest.resource)}")
    return Cell(roofline.bound_label)


def _share_of_roof(roofline: Roofline) -> Cell:
    return Cell(roofline.share_of_roof, Unit.SHARE, remark="above" * roofline.above_roof)


def _occupancy(entry: KernelAnalysis) -> Cell | None:
    if not (occupancy := entry.occupancy):
        return None
    names = (name.removesuffix("_memory") for name in occupancy.limiters)
    return Cell(occupancy.theoretical, Unit.SHARE, remark=", ".join(names))
