"""FP32 matrix multiplication on the ordinary arithmetic units, checked against an FP64 product.

Read naive.cu, shared_tiled.cu, register_tiled.cu, vectorized.cu, pipelined.cu, warp_tiled.cu, prefetched.cu
and spread.cu in that order. Padding and the wide tile change constants alone. The vectorized kernels need n
to be a multiple of 4.

Near the top the limit is instruction issue: every slot that is not an FMA is lost, and so is an FMA whose
operands share a register bank. So the last steps' factors depend on how NVRTC allocates registers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, product
from math import ceil
from pathlib import Path
from typing import Any

from gpuprof.suite import Compiled, Family, Gpu, Kernel, Problem, Step, Unsupported, Variant, Workload, sweep
from reference_kernels import cublaslt

HERE = Path(__file__).parent
FLOAT_BYTES = 4
REGISTERS_PER_SM = 65536
TILE = 32  # of the kernels that have a thread for each element of C


def prepare(gpu: Gpu, m: int, n: int, k: int) -> Workload:
    a, b, output = gpu.random((m, k)), gpu.random((k, n)), gpu.empty((m, n))
    return Workload(
        output=output,
        expected=lambda: a.astype("float64") @ b.astype("float64"),
        flops=2 * m * n * k,
        bytes=a.nbytes + b.nbytes + output.nbytes,
        a=a,
        b=b,
        m=m,
        n=n,
        k=k,
    )


def bind_cublas(gpu: Gpu, work: Workload) -> Step:
    return cublaslt.matmul(gpu, work.a, work.b, work.output, w_is_transposed=False)


def bind_thread_per_element(_gpu: Gpu, work: Workload, kernel: Compiled) -> Step:
    grid = ceil(work.n / TILE), ceil(work.m / TILE)
    return kernel.launch(grid, (TILE, TILE), work.a, work.b, work.output, work.m, work.n, work.k)


def thread_per_element(
    name: str, source: str, optimizations: Sequence[str], summary: str, **defines: int
) -> Variant:
    kernel = Kernel(HERE / f"{source}.cu", f"sgemm_{source}", defines=defines)
    return Variant(name, bind_thread_per_element, [kernel], optimizations=optimizations, summary=summary)


@dataclass(frozen=True)
class Design:
    """A register-tiled kernel. Its sizes become the macros of its source."""

    source: str = "register_tiled"
    block_m: int = 128
    block_n: int = 128
    block_k: int = 16
    thread_m: int = 8
    thread_n: int = 8
    padded: bool = False
    vector: int = 1
    stages: int = 1

    @property
    def threads(self) -> int:
        return self.block_m // self.thread_m * (self.block_n // self.thread_n)

    @property
    def blocks_per_sm(self) -> int:
        """For __launch_bounds__: as many as leave a thread registers for its sums and its other work."""
        sums = self.thread_m * self.thread_n
        return REGISTERS_PER_SM // ((sums + max(sums, 48)) * self.threads)

    @property
    def a_pitch(self) -> int:
        """Floats from one k to the next in A's transposed tile.

        A warp writes 8 values of k for 4 rows, all in 4 banks, unless padding moves each k on by 4 banks.
        """
        return self.block_m + 4 * self.padded

    @property
    def kernel(self) -> Kernel:
        sizes = "block_m", "block_n", "block_k", "thread_m", "thread_n", "a_pitch", "vector", "stages"
        defines = {name.upper(): getattr(self, name) for name in (*sizes, "blocks_per_sm")}
        needs = "7.5" if self.stages == 1 else "8.0"
        return Kernel(HERE / f"{self.source}.cu", f"sgemm_{self.source}", defines=defines, needs=needs)

    def bind(self, _gpu: Gpu, work: Workload, kernel: Compiled) -> Step:
        if work.n % self.vector:
            raise Unsupported(f"moves 16 bytes at a time, so n must be a multiple of {self.vector}")
        grid = ceil(work.n / self.block_n), ceil(work.m / self.block_m)
        shared_bytes = self.stages * self.block_k * (self.a_pitch + self.block_n) * FLOAT_BYTES
        arguments = work.a, work.b, work.output, work.m, work.n, work.k
        return kernel.launch(grid, self.threads, *arguments, shared_bytes=shared_bytes)

    def variant(self, name: str = "", added: Sequence[str] = (), summary: str = "") -> Variant:
        optimizations = ["coalescing", "shared_memory_tiling", "register_tiling", *added]
        return Variant(name, self.bind, [self.kernel], optimizations=optimizations, summary=summary)


SWITCHES = {
    "padding": "padding for conflict-free stores",
    "vectorization": "16-byte accesses",
    "async_pipelining": "a cp.async pipeline",
}


def switched() -> Iterator[Variant]:
    """Register tiling with every combination of the three switches."""
    for states in product((False, True), repeat=len(SWITCHES)):
        padded, vectors, pipelined = states
        source = "pipelined" if pipelined else "vectorized" if vectors else "register_tiled"
        design = Design(source, padded=padded, vector=4 if vectors else 1, stages=3 if pipelined else 1)
        name = " + ".join(compress(("padded", "vectorized", "pipelined"), states)) or "register tiled"
        summary = ", with ".join(["8 x 8 results a thread", *compress(SWITCHES.values(), states)])
        yield design.variant(name, list(compress(SWITCHES, states)), summary)


WARP_TILED = Design("warp_tiled", padded=True, vector=4, stages=3)
PREFETCHED = replace(WARP_TILED, source="prefetched")
WIDE = replace(PREFETCHED, block_n=256, block_k=8, thread_n=16, stages=4)


def setting(**changes: Any) -> Variant:
    source = "single_stage" if changes.get("stages") == 1 else "warp_tiled"
    return replace(WARP_TILED, source=source, **changes).variant()


GEMM_FP32 = Family(
    "gemm_fp32",
    prepare,
    problems=[Problem("square", {"m": 4096, "n": 4096, "k": 4096})],
    variants=[
        thread_per_element("naive", "naive", [], "A warp runs down a column of the result", COALESCED=0),
        thread_per_element("coalesced", "naive", ["coalescing"], "A warp runs along a row", COALESCED=1),
        thread_per_element(
            "shared tiled",
            "shared_tiled",
            ["coalescing", "shared_memory_tiling"],
            "Stages 32 x 32 tiles in shared memory",
            TILE=TILE,
        ),
        *switched(),
        WARP_TILED.variant("warp tiled", [*SWITCHES, "warp_tiling"], "Each warp takes a compact patch"),
        PREFETCHED.variant(
            "prefetched", [*SWITCHES, "warp_tiling", "prefetching"], "Reads operands one step ahead"
        ),
        WIDE.variant(
            "wide tile",
            [*SWITCHES, "warp_tiling", "prefetching", "wide_tile"],
            "8 x 16 results a thread: a quarter fewer loads for each FMA",
        ),
        replace(WIDE, source="spread").variant(
            "spread copies",
            [*SWITCHES, "warp_tiling", "prefetching", "wide_tile", "spread_copies"],
            "Deals the copies out among the FMAs",
        ),
        Variant("cuBLAS", bind_cublas, role="vendor", summary="The best of cuBLASLt's, without TF32"),
        *sweep("block tile", setting, block_m=[64, 128], block_n=[64, 128, 256]),
        *sweep("thread tile", partial(setting, block_m=64), thread_m=[4, 8], thread_n=[4, 8, 16]),
        *sweep("pipeline", setting, block_k=[8, 16, 32], stages=[1, 2, 3, 4]),
    ],
    summary="FP32 matrix multiplication without tensor cores",
    checks=[Problem("odd", {"m": 67, "n": 131, "k": 45}), Problem("ragged", {"m": 133, "n": 268, "k": 171})],
    shrink=("m", "n", "k"),
    causes={
        "padding": "bank_conflicts",
        "warp_tiling": "register_tiling",
        "prefetching": "instruction_parallelism",
        "spread_copies": "async_pipelining",
        "wide_tile": "register_tiling",
    },
)
