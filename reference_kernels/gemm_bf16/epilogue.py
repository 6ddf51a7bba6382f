"""A product followed by a bias and GELU: as a second kernel, and fused into the first.

The pass that fusion saves takes the same time after either product, so it is worth more to the faster one.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, pi, sqrt

from gpuprof.suite import Array, Compiled, Family, Gpu, Kernel, Step, Variant, Workload
from reference_kernels import cublaslt
from reference_kernels.gemm_bf16 import ladder
from reference_kernels.gemm_bf16.designs import CHUNK, HERE, Design

BIAS_GELU = Kernel(HERE / "bias_gelu.cu", "bias_gelu", needs="8.0")
THREADS = 256


def prepare(gpu: Gpu, m: int, n: int, k: int) -> Workload:
    work = ladder.prepare(gpu, m, n, k)
    product, bias = work.expected, gpu.random(n, "bfloat16")

    def expected() -> Array:
        x = product() + bias.astype("float64")
        return x / 2 * (1 + gpu.xp.tanh(sqrt(2 / pi) * (x + 0.044715 * x * x * x)))

    work.expected, work.bias = expected, bias
    work.bytes += bias.nbytes
    return work


def separate(name: str, design: Design, optimizations: Sequence[str], summary: str) -> Variant:
    def bind(gpu: Gpu, work: Workload, gemm: Compiled, bias_gelu: Compiled) -> Step:
        multiply = design.bind(gpu, work, gemm)
        blocks = ceil(work.output.size / CHUNK / THREADS)
        finish = bias_gelu.launch(blocks, THREADS, work.output, work.bias, work.m, work.n)
        return lambda: (multiply(), finish())

    return Variant(name, bind, [design.kernel, BIAS_GELU], optimizations=optimizations, summary=summary)


def fused(name: str, design: Design, optimizations: Sequence[str]) -> Variant:
    summary = "Applies the bias and GELU to the sums while they are in registers"
    return ladder.step(name, replace(design, fused=True), [*optimizations, "fusion"], summary)


def bind_cublas(gpu: Gpu, work: Workload) -> Step:
    return cublaslt.matmul(gpu, work.a, work.w, work.output, cublaslt.bias_gelu(work.bias))


GEMM_BF16_EPILOGUE = Family(
    "gemm_bf16_epilogue",
    prepare,
    [ladder.SQUARE],
    variants=[
        separate("separate", ladder.PIPELINED, [], "The cp.async GEMM, then a second pass over its result"),
        fused("fused", ladder.PIPELINED, []),
        separate("Hopper separate", ladder.HOPPER, ["Hopper_GEMM"], "The last Hopper GEMM, then that pass"),
        fused("Hopper fused", ladder.HOPPER, ["Hopper_GEMM"]),
        Variant("cuBLAS", bind_cublas, role="vendor", summary="The best of cuBLASLt's, with that epilogue"),
    ],
    summary="BF16 matrix multiplication, then a bias and GELU",
    checks=ladder.CHECKS,
    tolerance=1e-2,  # separate kernels round to BF16 twice
    precision="tensor_bf16",
    shrink=("m", "n", "k"),
    causes={"Hopper_GEMM": "tensor_cores"},
)
