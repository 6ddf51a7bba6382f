"""How each BF16 kernel is compiled and launched."""

from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from typing import TypeVar

from gpuprof.suite import Array, Compiled, Gpu, Kernel, Step, Unsupported, Workload

HERE = Path(__file__).parent

WARP = 32
BF16_BYTES = 2
CHUNK = 8  # elements in a 16-byte access
PANEL = 64  # elements in a row of the 128-byte swizzle
WARP_ROWS = 16  # of C, for each warp of a warpgroup


@dataclass(frozen=True)
class WarpDesign:
    """A kernel on mma.sync: mma.cu, or one of the files that descend from it short of wgmma.cu."""

    source: str = "mma"
    block_m: int = 128
    block_n: int = 128
    block_k: int = 64
    stages: int = 1
    padded: bool = False
    swizzled: bool = False
    fused: bool = False
    parts: int = 2  # in which prefetching.cuh starts a stage's copies

    @property
    def warp_tile(self) -> tuple[int, int]:
        """A quarter of the block's tile, but no less than one ldmatrix fills or more than registers hold."""
        return min(max(self.block_m // 2, 16), 64), min(max(self.block_n // 2, 16), 64)

    @property
    def kernel(self) -> Kernel:
        warp_m, warp_n = self.warp_tile
        macros = {"WARP_M": warp_m, "WARP_N": warp_n, "PADDED": self.padded, "SWIZZLED": self.swizzled}
        macros |= {"PARTS": self.parts} if self.source in ("prefetched", "staged") else {}
        return _kernel(self, "9.0" if self.source == "tma" else "8.0", macros)

    def bind(self, gpu: Gpu, work: Workload, kernel: Compiled) -> Step:
        return self.launch(gpu, kernel, work.a, work.w, work.output, *_rest(self, work))

    def launch(self, gpu: Gpu, kernel: Compiled, a: Array, w: Array, *rest: object) -> Step:
        """For any kernel of this shape, which takes A, W and then the rest."""
        m, n = _sizes(a, w)
        if self.source == "tma":
            a, w = panel_map(gpu, a, self.block_m), panel_map(gpu, w, self.block_n)
        warp_m, warp_n = self.warp_tile
        threads = self.block_m // warp_m * (self.block_n // warp_n) * WARP
        pitch = self.block_k + CHUNK * self.padded
        shared_bytes = self.stages * (self.block_m + self.block_n) * pitch * BF16_BYTES
        grid = ceil(n / self.block_n), ceil(m / self.block_m)
        return kernel.launch(grid, threads, a, w, *rest, shared_bytes=shared_bytes)


@dataclass(frozen=True)
class WarpgroupDesign:
    """A kernel on wgmma: wgmma.cu, or one of the files that descend from it."""

    source: str = "wgmma"
    block_m: int = 128
    block_n: int = 128
    block_k: int = PANEL
    stages: int = 3
    band: int = 1
    cluster: int = 1
    split: int = 1
    fused: bool = False

    @property
    def tma_store(self) -> bool:
        return self.source in ("tma_store", "overlapped")

    @property
    def kernel(self) -> Kernel:
        split = {"SPLIT": self.split} if self.source == "split_k" else {}
        return _kernel(self, "9.0a", {"BAND": self.band, "CLUSTER": self.cluster, **split})

    def bind(self, gpu: Gpu, work: Workload, kernel: Compiled) -> Step:
        c = panel_map(gpu, work.output, WARP_ROWS) if self.tma_store else work.output
        return self.launch(gpu, kernel, work.a, work.w, c, *_rest(self, work))

    def launch(self, gpu: Gpu, kernel: Compiled, a: Array, w: Array, *rest: object) -> Step:
        """For any kernel of this shape, which takes A, W and then the rest."""
        grid = self._grid(gpu, *_sizes(a, w))
        maps = panel_map(gpu, a, self.block_m), panel_map(gpu, w, self.block_n // self.cluster)
        producer_warps = {"wgmma": 0, "overlapped": 4}.get(self.source, 1)
        threads = (self.block_m // WARP_ROWS + producer_warps) * WARP
        panel_rows = self.stages * (self.block_m + self.block_n) + 2 * self.block_m * self.tma_store
        return kernel.launch(grid, threads, *maps, *rest, shared_bytes=panel_rows * PANEL * BF16_BYTES)

    def _grid(self, gpu: Gpu, m: int, n: int) -> tuple[int, ...]:
        across, down = ceil(n / self.block_n), ceil(m / (self.block_m * self.cluster))
        if self.source in ("wgmma", "specialized", "split_k"):
            return across, down, self.split
        # The fewest clusters that need no extra round: any more would only compete for L2 and for power.
        rounds = ceil(across * down / ((gpu.device.sm_count or self.cluster) // self.cluster))
        return (ceil(across * down / rounds) * self.cluster,)


Design = WarpDesign | WarpgroupDesign
AnyDesign = TypeVar("AnyDesign", WarpDesign, WarpgroupDesign)


def deepest(design: AnyDesign, kilobytes: int) -> AnyDesign:
    """With as many stages as fit."""
    stage_bytes = (design.block_m + design.block_n) * design.block_k * BF16_BYTES
    return replace(design, stages=min(8, kilobytes * 1024 // stage_bytes))


def panel_map(gpu: Gpu, matrix: Array, rows: int) -> object:
    return gpu.tensor_map(matrix, (rows, PANEL), swizzle=PANEL * BF16_BYTES)


def _kernel(design: Design, needs: str, macros: dict[str, int]) -> Kernel:
    tile = {"BLOCK_M": design.block_m, "BLOCK_N": design.block_n, "BLOCK_K": design.block_k}
    defines = {**tile, "STAGES": design.stages, **macros, "FUSED": design.fused}
    return Kernel(
        HERE / f"{design.source}.cu",
        f"gemm_{design.source}",
        defines={name: int(value) for name, value in defines.items()},
        needs=needs,
    )


def _rest(design: Design, work: Workload) -> tuple[object, ...]:
    """The arguments that follow the three matrices."""
    return work.m, work.n, work.k, *([work.bias] if design.fused else [])


def _sizes(a: Array, w: Array) -> tuple[int, int]:
    (m, k), n = a.shape, len(w)
    if n % CHUNK or k % CHUNK:
        raise Unsupported(f"moves 16 bytes at a time, so n and k must be multiples of {CHUNK}")
    return m, n
