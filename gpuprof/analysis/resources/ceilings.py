"""The roofs over a kernel: the user's, else measured ones, else the export's peaks, else the table's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.resources.cards import STAND_INS, find_card, flops_per_cycle
from gpuprof.analysis.resources.flops import tensor_operations
from gpuprof.analysis.resources.overrides import CARD, ROOFED, Overrides
from gpuprof.analysis.resources.traffic import LINE_BYTES, SECTOR_BYTES
from gpuprof.metrics import MEMORY_LEVELS, PRECISIONS
from gpuprof.metrics.work import FMA_OPCODES, SCALAR_OPCODES
from gpuprof.model import Device, MeasuredCeiling
from gpuprof.model.suite import MMA_SYNC_BF16
from gpuprof.units import UNKNOWN, quantity

ABOVE_ROOF = 1.02  # counters come from separate passes, so they disagree a little
_LABELS = {
    "compute": "compute",
    "dram": "DRAM",
    "l2": "L2",
    "l1": "L1",
    "shared": "shared memory",
    MMA_SYNC_BF16: "tensor BF16, mma.sync",
}
_LEAST_PERCENTAGE = 0.5  # below it, two printed decimals are too coarse to scale up
_HALVED = 0.75  # a rate below this share of another is half of it, allowing for measurement


@dataclass(frozen=True, slots=True)
class Ceiling:
    resource: str  # a memory level or a precision
    per_second: float  # bytes or FLOPs
    source: Literal["user", "measured", "export", "table", "assumed"]
    method: str

    @property
    def label(self) -> str:
        """As a chart's legend has it: "DRAM 4.81 TB/s (export)"."""
        return f"{resource_label(self.resource)} {rate_text(self.resource, self.per_second)} ({self.source})"


def resource_label(resource: str) -> str:
    return _LABELS.get(resource) or resource.upper().replace("TENSOR_", "tensor ")


def rate_unit(resource: str) -> Unit:
    if resource in MEMORY_LEVELS:
        return Unit.BYTES_PER_SECOND
    return Unit.OPS_PER_SECOND if resource == "tensor_int8" else Unit.FLOPS_PER_SECOND


def rate_text(resource: str, per_second: float | None) -> str:
    return UNKNOWN if per_second is None else rate_unit(resource).show(per_second)


def ceilings_for(
    kernel: MeasuredKernel,
    measured: Sequence[MeasuredCeiling] = (),
    overrides: Overrides | None = None,
) -> dict[str, Ceiling]:
    """The best-founded ceiling of each resource that has one. Peaks follow the kernel's own clock."""
    given = dict(overrides or {})
    card = _table(Device(name=str(given.pop(CARD, ""))))
    found = {
        ceiling.resource: ceiling
        for ceiling in (
            *_assumed(kernel),
            *_table(kernel.device, kernel["sm_count"], kernel["sm_clock"]),
            *_exported(kernel),
            *(Ceiling(c.resource, c.per_second, "measured", c.method) for c in measured),
            *(replace(ceiling, source="user", method="given") for ceiling in card),
        )
    }
    found |= {ceiling.resource: ceiling for ceiling in _with_fp32_accumulators(kernel, found)}
    found |= {name: Ceiling(name, float(rate), "user", "given") for name, rate in given.items()}
    return {resource: found[resource] for resource in ROOFED if resource in found}


def ceilings_of_device(
    device: Device, measured: Sequence[MeasuredCeiling] = (), overrides: Overrides | None = None
) -> dict[str, Ceiling]:
    """Those of a kernel about which nothing is known."""
    return ceilings_for(MeasuredKernel("", device, 1, None, {}), measured, overrides)


def _with_fp32_accumulators(kernel: MeasuredKernel, found: Mapping[str, Ceiling]) -> list[Ceiling]:
    """GeForce cards halve their FP16 and FP8 rates to accumulate in FP32, as BF16 always does."""
    if not (bf16 := found.get("tensor_bf16")):
        return []
    lowered = [replace(bf16, resource="tensor_fp16")] if tensor_operations(kernel, "fp16_dst_fp32") else []
    if "tensor_fp16" in found and bf16.per_second < _HALVED * found["tensor_fp16"].per_second:
        fp8 = replace(bf16, resource="tensor_fp8", per_second=2 * bf16.per_second)
        # Ada's counter does not name the accumulator. Libraries use FP32; a kernel above that roof did not.
        work = tensor_operations(kernel, "fp8_dst_fp32") or tensor_operations(kernel, "fp8")
        if work and not work / (kernel.duration_ns or math.inf) * 1e9 > ABOVE_ROOF * fp8.per_second:
            lowered.append(fp8)
    return lowered


def _exported(kernel: MeasuredKernel) -> Iterator[Ceiling]:
    peaks = {
        name: _product(kernel[f"{fma}_peak"], SCALAR_OPCODES[name][fma]) for name, fma in FMA_OPCODES.items()
    }
    peaks |= {name: kernel[f"{name}_peak"] for name in PRECISIONS if name not in FMA_OPCODES}
    peaks |= dict.fromkeys(("l1", "shared"), _product(kernel["sm_count"], LINE_BYTES))
    peaks |= {"l2": _product(kernel["l2_peak"], SECTOR_BYTES), "dram": kernel["dram_peak"]}
    clocks = {"dram": kernel["dram_clock"], "l2": kernel["l2_clock"]}
    if not (peaks["dram"] and clocks["dram"]):
        yield from _implied_dram(kernel)
    for resource, per_cycle in peaks.items():
        if rate := _product(per_cycle, clocks.get(resource, kernel["sm_clock"])):
            yield Ceiling(resource, rate, "export", "peak per cycle x the kernel's clock")


def _implied_dram(kernel: MeasuredKernel) -> Iterator[Ceiling]:
    rate, busy, device = kernel["dram_byte_rate"], kernel["dram_busy"], kernel.device
    if rate and busy and busy >= _LEAST_PERCENTAGE:
        yield Ceiling("dram", 100 * rate / busy, "export", "throughput / its percent of peak")
    elif pins := _product(device.memory_clock_hz, device.memory_bus_bits):
        yield Ceiling("dram", 2 * pins / 8, "export", "2 x memory clock x bus width")
    elif device.memory_bytes_per_second:
        yield Ceiling("dram", device.memory_bytes_per_second, "export", "2 x memory clock x bus width")


def _table(device: Device, sm_count: float | None = None, clock: float | None = None) -> Iterator[Ceiling]:
    sm_count, clock = sm_count or device.sm_count, clock or device.sm_clock_hz
    if card := find_card(device.name or ""):
        yield Ceiling("dram", card.dram_gb_per_s * 1e9, "table", card.name)
        sm_count, clock = sm_count or card.sm_count, clock or card.boost_mhz * 1e6
    if sm_count and clock:
        rates = flops_per_cycle(device)
        kind = card.name if card else f"compute capability {device.cc}"
        method = f"{kind}, {sm_count:.0f} SMs at {quantity(clock, 'Hz')}"
        for resource, per_cycle in {**rates, "l1": LINE_BYTES, "shared": LINE_BYTES}.items():
            yield Ceiling(resource, per_cycle * sm_count * clock, "table", method)


def _assumed(kernel: MeasuredKernel) -> Iterator[Ceiling]:
    if not kernel.device.name and (name := STAND_INS.get(kernel.device.cc or "")):
        for ceiling in _table(Device(name=name), kernel["sm_count"], kernel["sm_clock"]):
            yield replace(ceiling, source="assumed")


def _product(a: float | None, b: float | None) -> float | None:
    return a * b if a and b else None
