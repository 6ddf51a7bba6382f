"""Which step is held against which vendor. Capture and analysis must choose the same ones."""

from collections.abc import Iterator, Sequence

from gpuprof.model.suite import VariantResult


def numerics_of(variant: VariantResult, numerics: Sequence[str]) -> tuple[str, ...]:
    """Those of a family's changes to the arithmetic that this variant makes."""
    return tuple(name for name in numerics if name in variant.optimizations)


def byte_scale(variant: VariantResult, vendor: VariantResult) -> float:
    """Turns a ratio of times into one of bytes a second, for a vendor that moves other bytes."""
    return variant.bytes / vendor.bytes if variant.bytes and vendor.bytes else 1


def fair_pairs(
    variants: Sequence[VariantResult], numerics: Sequence[str]
) -> Iterator[tuple[VariantResult, VariantResult]]:
    """For each kind of arithmetic that has both, its fastest step and its fastest vendor."""
    timed = [variant for variant in variants if variant.is_timed]
    for kind in dict.fromkeys(numerics_of(variant, numerics) for variant in timed):
        alike = [variant for variant in timed if numerics_of(variant, numerics) == kind]
        steps, vendors = ([v for v in alike if v.role == role] for role in ("step", "vendor"))
        if steps and vendors:
            step = min(steps, key=lambda step: step.median_ns)
            yield step, min(vendors, key=lambda vendor: vendor.median_ns * byte_scale(step, vendor))
