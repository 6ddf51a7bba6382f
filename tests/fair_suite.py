"""A constructed suite run with several kinds of arithmetic, sustained load, tokens and many shapes.

Nothing here was measured: the times are chosen so that the right ratios are round.
"""

from dataclasses import replace

from gpuprof.model import FamilyResult, MeasuredCeiling, ProblemResult, Stretch
from tests.constructed import suite, variant

SHAPE_RATIOS = (2, 0.5, 4, 1, 1, 1, 1, 1, 8, 0.8, 1.25, 128)  # their product is 2 ** 12


def stretches(*milliseconds, megahertz=1500, **facts):
    load = {"watts": 700, "sm_clock_hz": megahertz * 1e6, "throttle_reasons": ("power cap",), **facts}
    return tuple(Stretch(round(600 / time), 1e6 * time, **load) for time in milliseconds)


def gemm():
    bf16, fp8 = {"flops": 1e12, "bytes": 2e8}, {"flops": 1e12, "bytes": 1e8, "error": 3.7e-2}
    variants = (
        variant("BF16", 2, error=1.7e-3, **bf16),
        variant("FP8", 1, "precision", sustained=stretches(1.25, 1.25), **fp8),
        variant("scaled", 1.25, "precision", "block_scales", **fp8),
        variant(
            "vendor FP8",
            1.1,
            "precision",
            role="vendor",
            sustained=stretches(1.2, 1.2, megahertz=1600),
            **fp8,
        ),
        variant("vendor scaled", 1, "precision", "block_scales", role="vendor", **fp8),
        variant("vendor BF16", 1.9, role="vendor", error=1.7e-3, **bf16),
    )
    problem = ProblemResult("square", {"n": 4096}, variants)
    return FamilyResult("gemm", (problem,), numerics=("precision", "block_scales"))


def layer():
    def costs(joules, megabytes, error=6e-3):
        return {"energy_joules": joules, "peak_memory_bytes": megabytes * 10**6, "error": error}

    variants = (
        variant("eager", 4, **costs(2, 900)),
        variant("graph", 2, "launch_overhead", sustained=stretches(2, 2), **costs(1.4, 900)),
        variant("FP8 cache", 1, "launch_overhead", "precision", **costs(0.64, 600, 3e-2)),
        variant("torch.compile", 2.4, role="vendor", error=6e-3, sustained=stretches(2.2, 2.2)),
    )
    problems = (
        ProblemResult("decode", {"batch": 8}, variants, tokens=8),
        ProblemResult("prompt", {"batch": 1}, variants, headline=True, tokens=512),
        ProblemResult("minor", {"batch": 2}, variants),
    )
    return FamilyResult("layer", problems, timing="wall", numerics=("precision",))


def shapes():
    problems = (
        ProblemResult(f"shape {n}", {"n": n}, (variant("tuned", 1), variant("library", ratio, role="vendor")))
        for n, ratio in enumerate(SHAPE_RATIOS)
    )
    return FamilyResult("shapes", tuple(problems))


def constructed_suite():
    ceilings = (
        MeasuredCeiling("tensor_bf16", 9e14, "wgmma"),
        MeasuredCeiling("tensor_bf16_mma_sync", 6e14, "mma.sync"),
    )
    return replace(suite(), families=(gemm(), layer(), shapes()), ceilings=ceilings)
