"""The launch shapes that the kernels are compiled for, and how each is launched."""

from dataclasses import dataclass
from math import ceil
from pathlib import Path

from gpuprof.suite import Compiled, Gpu, Kernel, Step, Workload
from reference_kernels.attention.workload import HEAD_SIZE

QUERIES = 128  # in a block
_PANEL = 64  # columns that TMA copies at once: the width of its 128-byte swizzle
_BARRIER_BYTES = 3 * 1024  # three rings' barriers, each padded to a tile's alignment


@dataclass(frozen=True)
class Block:
    """What a kernel and its launch must agree on."""

    threads: int
    keys: int  # in a tile
    query_tiles: int  # in shared memory
    key_and_value_tiles: int
    needs: str
    cluster: int = 1  # blocks that share their keys and values
    group: int = 1  # heads that do
    joined: bool = False  # a token's heads lie side by side in the output

    @property
    def shared_bytes(self) -> int:
        rows = self.query_tiles * QUERIES + self.key_and_value_tiles * self.keys
        return rows * HEAD_SIZE * 2 + (0 if self.needs == "8.0" else _BARRIER_BYTES)

    def kernel(self, file: str, entry: str = "", **switches: int) -> Kernel:
        sizes = {"THREADS": self.threads, "QUERIES": QUERIES, "KEYS": self.keys}
        defines = {**sizes, "SHARED_BYTES": self.shared_bytes, "CLUSTER": self.cluster, **switches}
        defines |= {"GROUP": self.group, "JOINED": self.joined}
        source = Path(__file__).with_name(f"{file}.cu")
        return Kernel(source, f"attention_{entry or file}", defines=defines, needs=self.needs)

    def bind_unfused(
        self, gpu: Gpu, work: Workload, scores: Compiled, softmax: Compiled, values: Compiled
    ) -> Step:
        tiles, heads = grid = _grid(work)
        side = tiles * QUERIES
        matrix = gpu.empty((heads, side, side))
        sizes = (work.tokens, work.causal)
        launches = [
            self._launch(scores, grid, work.q, work.k, matrix, *sizes),
            softmax.launch((work.tokens, heads), self.threads, matrix, *sizes, shared_bytes=4 * side),
            self._launch(values, grid, matrix, work.v, work.output, *sizes),
        ]

        def step() -> None:
            for launch in launches:
                launch()

        return step

    def bind_pointers(self, _gpu: Gpu, work: Workload, kernel: Compiled) -> Step:
        return self._launch(
            kernel, _grid(work), work.q, work.k, work.v, work.output, work.tokens, work.causal
        )

    def bind_maps(self, gpu: Gpu, work: Workload, kernel: Compiled) -> Step:
        return self._launch(
            kernel, _grid(work), *self._maps(gpu, work), work.output, work.tokens, work.causal
        )

    def bind_persistent(self, gpu: Gpu, work: Workload, kernel: Compiled) -> Step:
        arguments = (*self._maps(gpu, work), work.output, work.tokens, work.causal, len(work.q))
        clusters = (gpu.device.sm_count or self.cluster) // self.cluster
        return self._launch(kernel, (clusters * self.cluster,), *arguments)

    def _launch(self, kernel: Compiled, grid: tuple[int, ...], *arguments: object) -> Step:
        return kernel.launch(grid, self.threads, *arguments, shared_bytes=self.shared_bytes)

    def _maps(self, gpu: Gpu, work: Workload) -> list[object]:
        tiles = ((work.q, QUERIES), (work.k, self.keys), (work.v, self.keys))
        return [gpu.tensor_map(array, (1, rows, _PANEL), swizzle=128) for array, rows in tiles]


def _grid(work: Workload) -> tuple[int, int]:
    return ceil(work.tokens / QUERIES), len(work.q)
