"""A variant against the vendors' libraries, in bursts and under sustained load."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpuprof import units
from gpuprof.analysis.timing.estimate import Estimate
from gpuprof.analysis.timing.noise import Timings
from gpuprof.model import Sample, VariantResult
from gpuprof.model.fair_pairs import byte_scale, numerics_of

_BETWEEN_STRETCHES = 0.003  # a stretch moves with the card's heat by this much, even where two agree


@dataclass(frozen=True)
class VendorRatio:
    """Above 1 where the variant beats the library."""

    variant: str
    vendor: str
    ratio: Estimate
    per_byte: bool  # the two declare different bytes, so this compares bytes per second and not time
    same_numerics: bool
    sustained: Estimate | None  # of a fair pair that took turns back to back

    @property
    def in_words(self) -> str:
        rate = "bytes per second" if self.per_byte else "speed"
        tie = ", too close to call" if self.sustained and self.sustained.too_close_to_call else ""
        sustained = f" ({units.factor(self.sustained.value)} sustained{tie})" if self.sustained else ""
        return f"{units.factor(self.ratio.value)} the {rate} of {self.vendor}{sustained}"


@dataclass(frozen=True)
class Sustained:
    """The means of a variant's stretches."""

    seconds: float  # of them all
    duration_ns: float
    sm_clock_hz: float | None
    watts: float | None
    throttle_reasons: tuple[str, ...]


def vendor_ratios(
    variant: VariantResult, timed: Sequence[VariantResult], timings: Timings, numerics: Sequence[str]
) -> tuple[VendorRatio, ...]:
    """Those of the same numerics first, and the fastest of them before the others."""

    def against(vendor: VariantResult) -> VendorRatio:
        alike = numerics_of(variant, numerics) == numerics_of(vendor, numerics)
        # Narrower operands are fewer bytes, but those are not what limits a matrix product.
        scale = byte_scale(variant, vendor) if alike or not variant.is_flop_heavy else 1
        ratio = timings.speedup(vendor.name, variant.name).times(scale)
        sustained = _sustained_speedup(vendor, variant) if alike else None
        return VendorRatio(
            variant.name, vendor.name, ratio, scale != 1, alike, sustained and sustained.times(scale)
        )

    ratios = (against(vendor) for vendor in timed if vendor.role == "vendor" and variant.role != "vendor")
    return tuple(sorted(ratios, key=lambda versus: (not versus.same_numerics, versus.ratio.value)))


def sustained_of(variant: VariantResult) -> Sustained | None:
    stretches = variant.sustained
    if not stretches or is_starved(variant):
        return None
    clocks, watts = [s.sm_clock_hz for s in stretches], [s.watts for s in stretches]
    return Sustained(
        seconds=sum(s.steps * s.duration_ns for s in stretches) / 1e9,
        duration_ns=statistics.fmean(s.duration_ns for s in stretches),
        sm_clock_hz=statistics.fmean(filter(None, clocks)) if any(clocks) else None,
        watts=statistics.fmean(filter(None, watts)) if any(watts) else None,
        throttle_reasons=tuple(dict.fromkeys(reason for s in stretches for reason in s.throttle_reasons)),
    )


def is_starved(variant: VariantResult) -> bool:
    return any(stretch.starved for stretch in variant.sustained)


def _sustained_speedup(before: VariantResult, after: VariantResult) -> Estimate | None:
    """A stretch is one sample, however many steps it holds: they share one clock and one temperature."""
    if not (sustained_of(before) and sustained_of(after)):
        return None
    sides = [
        replace(
            side,
            samples=tuple(Sample(turn, stretch.duration_ns) for turn, stretch in enumerate(side.sustained)),
            hidden_noise=_BETWEEN_STRETCHES,
        )
        for side in (before, after)
    ]
    return Timings(sides).speedup(before.name, after.name)
