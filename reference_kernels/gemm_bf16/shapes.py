"""The ladder's best kernels on the linear layers of real models, from one token to 8192.

Both sides are tuned for each shape in the same way: every candidate is timed, and the fastest is timed anew.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gpuprof.suite import Compiled, Family, Gpu, Problem, Step, Variant, Workload
from reference_kernels.gemm_bf16 import ladder
from reference_kernels.gemm_bf16.designs import Design, WarpgroupDesign, deepest

# A layer, its tokens, and its outputs and inputs. "Up" is the gate and up projections as one.
_LAYERS = [
    ("Llama 3.2 1B head", 1, 128256, 2048),
    ("Llama 3 8B QKV", 1, 6144, 4096),
    ("Llama 3 70B down", 16, 8192, 28672),
    ("Llama 3 8B up", 64, 28672, 4096),
    ("Qwen2.5 7B down", 128, 3584, 18944),
    ("Llama 3 8B head", 256, 128256, 4096),
    ("Llama 3 8B down", 512, 4096, 14336),
    ("Llama 2 13B QKV", 1024, 15360, 5120),
    ("Llama 3.2 1B up", 2048, 16384, 2048),
    ("Llama 3.2 3B down", 4096, 3072, 8192),
    ("Llama 3 70B output", 8192, 8192, 8192),
    ("Llama 2 7B head", 8192, 32000, 4096),
]
PROBLEMS = [Problem(f"{layer}, m={m}", {"m": m, "n": n, "k": k}) for layer, m, n, k in _LAYERS]

_ON_ANY_CARD = [
    ladder.NARROW,
    ladder.NARROW_SMALL,
    ladder.NARROW_DEEP,
    replace(ladder.STAGED, block_n=128, stages=3),
    ladder.STAGED,
]
_ON_HOPPER = [
    deepest(design, ladder.HOPPER_KILOBYTES)
    for design in (
        replace(ladder.STORED, block_m=64, cluster=1),
        WarpgroupDesign("split_k", block_n=64, split=2),
        replace(ladder.HOPPER, block_n=128),
        replace(ladder.HOPPER, block_n=192),
        ladder.HOPPER,
    )
]
_MOST_SHORT_TILES = 8  # down C: with more, a tile of under 128 rows reads W too often to be worth timing


def _bind(gpu: Gpu, work: Workload, *kernels: Compiled, designs: Sequence[Design]) -> Step:
    return gpu.fastest(
        partial(design.bind, gpu, work, kernel)
        for design, kernel in zip(designs, kernels, strict=True)
        if design.block_m >= 128 or work.m <= _MOST_SHORT_TILES * design.block_m
    )


def _tuned(name: str, designs: Sequence[Design], summary: str) -> Variant:
    kernels = [design.kernel for design in designs]
    return Variant(name, partial(_bind, designs=designs), kernels, summary=summary)


GEMM_BF16_SHAPES = Family(
    "gemm_bf16_shapes",
    ladder.prepare,
    PROBLEMS,
    variants=[
        _tuned("any card", _ON_ANY_CARD, "The best of the tiles that any card since Ampere can run"),
        replace(
            _tuned("Hopper tiles", _ON_HOPPER, "The best of Hopper's tiles"),
            optimizations=["Hopper_GEMM"],
            problems=[problem.name for problem in PROBLEMS if problem.sizes["m"] > ladder.NARROW.block_m],
        ),
        ladder.CUBLAS,
    ],
    summary="BF16 matrix multiplication on twelve layers of real models",
    checks=ladder.CHECKS,
    tolerance=ladder.GEMM_BF16.tolerance,
    precision="tensor_bf16",
    shrink=("n",),
    causes={"Hopper_GEMM": "tensor_cores"},
    default=False,
    counters=False,
)
