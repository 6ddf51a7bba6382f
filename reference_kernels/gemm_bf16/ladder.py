"""From mma.sync to a persistent Hopper kernel, on a square product and on a language model's shapes."""

from collections.abc import Sequence
from dataclasses import replace

from gpuprof.suite import Family, Gpu, Problem, Step, Variant, Workload, sweep
from reference_kernels import cublaslt
from reference_kernels.gemm_bf16.designs import Design, WarpDesign, WarpgroupDesign, deepest

# Of shared memory for a block's stages. Ampere and Ada cards allow 99 in all, and Hopper 227.
ANY_CARD_KILOBYTES, HOPPER_KILOBYTES = 96, 192

SQUARE = Problem("square", {"m": 4096, "n": 4096, "k": 4096})
PROMPT = Problem("prompt", {"m": 512, "n": 4096, "k": 4096})
DECODE = Problem("decode", {"m": 16, "n": 4096, "k": 4096})
SHAPES = [SQUARE, PROMPT, DECODE]
CHECKS = [
    Problem("deep", {"m": 133, "n": 264, "k": 1160}),  # every pipeline wraps round
    Problem("many tiles", {"m": 17001, "n": 40, "k": 72}),  # more than there are SMs
]


def prepare(gpu: Gpu, m: int, n: int, k: int) -> Workload:
    a, w = gpu.random((m, k), "bfloat16"), gpu.random((n, k), "bfloat16", scale=k**-0.5)
    output = gpu.empty((m, n), "bfloat16")
    return Workload(
        output=output,
        expected=lambda: a.astype("float64") @ w.astype("float64").T,
        flops=2 * m * n * k,
        bytes=a.nbytes + w.nbytes + output.nbytes,
        a=a,
        w=w,
        m=m,
        n=n,
        k=k,
    )


def bind_cublas(gpu: Gpu, work: Workload) -> Step:
    return cublaslt.matmul(gpu, work.a, work.w, work.output)


def step(
    name: str, design: Design, optimizations: Sequence[str], summary: str, on: Sequence[Problem] = (SQUARE,)
) -> Variant:
    problems = [problem.name for problem in on]
    return Variant(
        name, design.bind, [design.kernel], optimizations=optimizations, summary=summary, problems=problems
    )


def after(
    parent: Variant, added: str, design: Design, summary: str, on: Sequence[Problem] = (SQUARE,)
) -> Variant:
    return step(added.replace("_", " "), design, [*parent.optimizations, added], summary, on)


def mma_tile(block_m: int, block_n: int) -> Variant:
    design = deepest(replace(PIPELINED, block_m=block_m, block_n=block_n), ANY_CARD_KILOBYTES)
    return step("", design, [], "", SHAPES)


def wgmma_tile(block_m: int, block_n: int) -> Variant:
    design = deepest(replace(STORED, block_m=block_m, block_n=block_n), HOPPER_KILOBYTES)
    return step("", design, [], "", SHAPES)


def split_k(block_n: int, split: int) -> Variant:
    design = deepest(WarpgroupDesign("split_k", block_n=block_n, split=split), HOPPER_KILOBYTES)
    return step("", design, [], "", [PROMPT, DECODE])


PIPELINED = WarpDesign("pipelined", stages=3, swizzled=True)
NARROW = replace(PIPELINED, block_m=16, block_n=32, block_k=128, stages=8)
NARROW_SMALL, NARROW_DEEP = replace(NARROW, stages=4), replace(NARROW, block_k=256, stages=4)
PREFETCHED = replace(PIPELINED, source="prefetched")
LARGE = replace(PREFETCHED, block_n=256, stages=2, parts=1)
STAGED = replace(LARGE, source="staged")
WIDE = WarpgroupDesign(block_n=256, stages=4)
CLUSTERED = replace(WIDE, source="clustered", band=8, cluster=2)
STORED = replace(CLUSTERED, source="tma_store")
HOPPER = replace(CLUSTERED, source="overlapped")
CUBLAS = Variant("cuBLAS", bind_cublas, role="vendor", summary="The best of cuBLASLt's heuristics")

STEPS = [
    mma := step("mma.sync", WarpDesign(), [], "Tensor cores, fed by ldmatrix from plain shared tiles"),
    padded := after(mma, "padding", WarpDesign(padded=True), "Pads rows, so that ldmatrix spans all banks"),
    swizzled := after(padded, "swizzle", WarpDesign(swizzled=True), "Permutes rows in place of padding them"),
    pipelined := after(
        swizzled, "async_pipelining", PIPELINED, "cp.async loads two stages ahead", [SQUARE, DECODE]
    ),
    # A card without Hopper's instructions goes on here, within its 99 KB of shared memory.
    prefetched := after(pipelined, "prefetching", PREFETCHED, "Reads and copies go out among the products"),
    large := after(prefetched, "large_tile", LARGE, "Eight warps share 128 x 256, and load a quarter less"),
    after(large, "staged_store", STAGED, "Results leave through shared memory"),
    tma := after(pipelined, "TMA", replace(PIPELINED, source="tma"), "One thread asks for whole tiles"),
    wgmma := after(tma, "wgmma", WarpgroupDesign(), "Warpgroups multiply straight from shared memory"),
    # These two run apart and together, as each needs the other. With narrow tiles a second block on the SM
    # already fills the gaps at a barrier. With wide ones only the producer warp can.
    after(wgmma, "wide_tile", WIDE, "128 x 256 loads a quarter less, but leaves one block on an SM"),
    specialized := after(
        wgmma,
        "warp_specialization",
        WarpgroupDesign("specialized"),
        "One warp loads, and the others never wait for each other",
    ),
    both := step(
        "wide and specialized",
        replace(WIDE, source="specialized"),
        [*specialized.optimizations, "wide_tile"],
        "With a producer warp, one block keeps the tensor cores busy",
    ),
    persistent := after(
        both, "persistence", replace(WIDE, source="persistent"), "Loads the next tile while storing this one"
    ),
    ordered := after(
        persistent,
        "tile_order",
        replace(WIDE, source="persistent", band=16),
        "The tiles in flight form a square, which shares the most through L2",
    ),
    clustered := after(ordered, "clusters", CLUSTERED, "Pairs of blocks share each load of W"),
    stored := after(clustered, "TMA_store", STORED, "Results leave in whole cache lines", [SQUARE, PROMPT]),
    after(stored, "overlapped_store", HOPPER, "Stores one tile while it multiplies the next"),
    after(
        stored,
        "small_tile",
        replace(STORED, block_n=128, stages=6),
        "128 x 128 gives nearly every SM a tile of a prompt",
        [PROMPT],
    ),
    after(
        pipelined,
        "narrow_tile",
        NARROW,
        "16 x 32, and deep, sets nearly every SM streaming weights",
        [DECODE],
    ),
]

GEMM_BF16 = Family(
    "gemm_bf16",
    prepare,
    SHAPES,
    variants=[
        *STEPS,
        CUBLAS,
        *sweep("mma.sync tile", mma_tile, block_m=[16, 64, 128], block_n=[32, 128]),
        *sweep("wgmma tile", wgmma_tile, block_m=[64, 128], block_n=[128, 192, 256]),
        *sweep("split k", split_k, block_n=[64, 128], split=[2, 4]),
    ],
    summary="BF16 matrix multiplication on tensor cores, with FP32 accumulation",
    checks=CHECKS,
    tolerance=5e-3,  # rounding the result to BF16 costs up to 2^-8
    precision="tensor_bf16",
    shrink=("m", "n", "k"),
    causes={
        "padding": "bank_conflicts",
        "swizzle": "bank_conflicts",
        "prefetching": "instruction_parallelism",
        "large_tile": "shared_memory_tiling",
        "staged_store": "coalescing",
        "TMA": "async_pipelining",
        "wgmma": "tensor_cores",
        "wide_tile": "shared_memory_tiling",
        "warp_specialization": "synchronization",
        "persistence": "async_pipelining",
        "tile_order": "cache_locality",
        "clusters": "cache_locality",
        "TMA_store": "coalescing",
        "overlapped_store": "async_pipelining",
        "small_tile": "grid_size",
        "narrow_tile": "grid_size",
    },
)
