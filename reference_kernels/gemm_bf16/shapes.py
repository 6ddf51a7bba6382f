"""The ladder's best kernels on the linear layers of real models, from one token to 8192.

Both sides are tuned for each shape in the same way: every candidate is timed, and the fastest is timed anew.
"""

from collections.abc import Iterator, Sequence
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


def _hopper(design: WarpgroupDesign, **changes: int) -> Design:
    return deepest(replace(design, **changes), ladder.HOPPER_KILOBYTES)  # type: ignore[arg-type]


_SPLIT_K = WarpgroupDesign("split_k")
DESIGNS = [
    ladder.NARROW,
    _hopper(ladder.STORED, block_m=64, block_n=128, cluster=1),
    _hopper(_SPLIT_K, block_m=64, split=2),
    _hopper(_SPLIT_K, split=4),
    _hopper(ladder.STORED, block_n=128),
    _hopper(ladder.HOPPER, block_n=192),
    ladder.HOPPER,
]


def bind_tuned(gpu: Gpu, work: Workload, *kernels: Compiled) -> Step:
    return gpu.fastest(_candidates(gpu, work, kernels))


def _candidates(gpu: Gpu, work: Workload, kernels: Sequence[Compiled]) -> Iterator[partial[Step]]:
    for design, kernel in zip(DESIGNS, kernels, strict=True):
        if work.m <= 32 * design.block_m or design.block_m == ladder.HOPPER.block_m:
            yield partial(design.bind, gpu, work, kernel)


GEMM_BF16_SHAPES = Family(
    "gemm_bf16_shapes",
    ladder.prepare,
    [Problem(f"{layer}, m={m}", {"m": m, "n": n, "k": k}) for layer, m, n, k in _LAYERS],
    variants=[
        Variant("tuned", bind_tuned, [design.kernel for design in DESIGNS], summary="The best of our tiles"),
        ladder.CUBLAS,
    ],
    summary="BF16 matrix multiplication on twelve layers of real models",
    checks=ladder.CHECKS,
    tolerance=ladder.GEMM_BF16.tolerance,
    precision="tensor_bf16",
    shrink=("n",),
    default=False,
)
