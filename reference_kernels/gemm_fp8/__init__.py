"""Matrix multiplication in E4M3 on Hopper's tensor cores, from the BF16 design. k must be a multiple of 16.

The first step buys speed with accuracy, and the other two buy some of the accuracy back. Errors are against
the product of the BF16 operands, and each problem shows one source of them:

- square: E4M3 keeps 4 bits of each operand, whatever the scales. That error hides the other two.
- long sums has operands that E4M3 holds exactly. What is left is the tensor cores' short accumulator.
- outliers has five channels 16,384 times larger than the rest. One scale makes subnormals of the rest.

Quantising is not timed. Weights are quantised once, and activations by the kernel that makes them.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from gpuprof.suite import Array, Compiled, Family, Gpu, Problem, Step, Unsupported, Variant, Workload
from reference_kernels import cublaslt
from reference_kernels.gemm_bf16 import ladder
from reference_kernels.gemm_bf16.designs import WARP_ROWS, panel_map
from reference_kernels.gemm_fp8.workload import prepare

_IDEAS = ["precision", "FP32_promotion", "block_scales"]


def _operands(gpu: Gpu, work: Workload, per_block: bool) -> tuple[Array, Array, Array, Array]:
    """The codes of A and W, and their scales as both our kernels and cuBLASLt read them."""
    a, w = work.operands(per_block)
    return a.codes, w.codes, gpu.xp.ascontiguousarray(a.scales.T), w.scales


def _bind(gpu: Gpu, work: Workload, kernel: Compiled, *, ideas: list[str]) -> Step:
    a, w, *scales = _operands(gpu, work, "block_scales" in ideas)
    c = panel_map(gpu, work.output, WARP_ROWS)
    pairs = a.view("uint16"), w.view("uint16")
    launch = ladder.HOPPER.launch(gpu, kernel, *pairs, c, work.m, work.n, work.k // 2, *scales)

    def step(_owned: object = pairs) -> None:  # a tensor map does not keep its array alive
        launch()

    return step


def _bind_cublas(gpu: Gpu, work: Workload, *, ideas: list[str]) -> Step:
    if gpu.device.cc != "9.0":
        raise Unsupported("is the yardstick of kernels that need Hopper")
    a, w, a_scales, w_scales = _operands(gpu, work, per_block := "block_scales" in ideas)
    if per_block:
        options = cublaslt.block_scales(a_scales, w_scales)
    else:
        options = cublaslt.tensor_scales(a_scales, w_scales, promoted="FP32_promotion" in ideas)
    return cublaslt.matmul(gpu, a, w, work.output, options)


def _rung(name: str, rung: int, summary: str) -> list[Variant]:
    """A step, and cuBLASLt with the same scales and the same sums."""
    ideas, file = _IDEAS[:rung], name.replace(" ", "_")
    step = Variant(
        name,
        partial(_bind, ideas=ideas),
        [replace(ladder.HOPPER.kernel, source=Path(__file__).with_name(f"{file}.cu"), entry=f"gemm_{file}")],
        optimizations=ideas,
        summary=summary,
        # The short accumulator's own error passes 1e-2 at the worst element of a long sum, in cuBLASLt too.
        tolerance=None if "FP32_promotion" in ideas else 3e-2,
        precision="tensor_fp8",
        bytes=lambda work: (work.a.nbytes + work.w.nbytes) / 2 + work.output.nbytes,
        # Checked against what the rounded operands should give, so that rounding cannot hide a fault.
        expected=lambda work: work.expected_from_fp8("block_scales" in ideas),
    )
    vendor = replace(step, name=f"cuBLAS {name}", bind=partial(_bind_cublas, ideas=ideas), kernels=())
    return [
        step,
        replace(vendor, role="vendor", summary=ladder.CUBLAS.summary, problems=["square", "long sums"]),
    ]


GEMM_FP8 = Family(
    "gemm_fp8",
    prepare,
    [
        ladder.SQUARE,
        Problem("long sums", {"m": 2048, "n": 2048, "k": 16384, "exact": 1}),
        Problem("outliers", {**ladder.SQUARE.sizes, "outlier_bits": 14}),
    ],
    variants=[
        replace(ladder.step("BF16", ladder.HOPPER, [], "The last step of gemm_bf16"), problems=None),
        *_rung("per tensor", 1, "E4M3 operands with one scale each, summed wholly in the tensor cores"),
        *_rung("promoted", 2, "Adds each 128 of k to a sum in FP32"),
        *_rung("per block", 3, "A scale for each 128 values of A, and each 128 x 128 of W"),
    ],
    summary="FP8 matrix multiplication on tensor cores, with BF16 results",
    checks=[
        Problem("deep", {"m": 133, "n": 264, "k": 2320, "outlier_bits": 3, "uneven": 1}),
        Problem("many tiles", {"m": 17001, "n": 40, "k": 144, "uneven": 1}),
    ],
    tolerance=ladder.GEMM_BF16.tolerance,
    precision="tensor_bf16",
    shrink=("m", "n", "k"),
    causes={"FP32_promotion": "precision", "block_scales": "precision"},
    numerics=_IDEAS,
)
