"""The layer's four products, each with the norm before it and the epilogue after it, fused or not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

from gpuprof.suite import Array, Gpu, Kernel, Step, Unsupported, Workload
from reference_kernels.decoder_layer.launch import Loaded, Switches, layer_kernel, struct
from reference_kernels.decoder_layer.model import GROUP
from reference_kernels.gemm_bf16 import ladder
from reference_kernels.gemm_bf16.designs import Design, deepest

_THREADS = 256
_RUN = 8  # values that a thread finishes at once: 16 bytes
_EPILOGUES = ("Rotate", "AddResidual", "SwiGlu")
NORM, SQUARES = (
    layer_kernel("norm", entry, {"THREADS": _THREADS, "RUN": _RUN}) for entry in ("norm", "squares")
)
# Each is what leaves the fewest SMs idle at Llama 3.1 8B's sizes: the columns of a prompt's tile on Hopper...
_HOPPER_COLUMNS = {"Rotate": 192, "AddResidual": 128, "SwiGlu": 224}
# ...and a decode step's stages. With one block for an SM they must be deep, and with many, small.
_DECODE_STAGES = {"Rotate": ladder.NARROW, "AddResidual": ladder.NARROW_DEEP, "SwiGlu": ladder.NARROW_SMALL}


@dataclass(frozen=True)
class Linear:
    switches: Switches
    is_prompt: bool
    epilogue: str  # a struct of epilogues.cuh

    @property
    def design(self) -> Design:
        if self._on_hopper:
            design = replace(ladder.HOPPER, block_n=_HOPPER_COLUMNS[self.epilogue])
            return deepest(design, ladder.HOPPER_KILOBYTES)
        pipelined = ladder.PIPELINED if self.is_prompt else _DECODE_STAGES[self.epilogue]
        return pipelined if self.switches.async_pipelining else replace(pipelined, stages=1)

    @property
    def kernels(self) -> list[Kernel]:
        """The product, and then the pass over its result if there is one."""
        fused, base = self.switches.fused_epilogues, self.design.kernel
        defines: dict[str, int | str] = {"GROUP": GROUP, "EPILOGUE": self.epilogue, "RUN": _RUN}
        own: dict[str, int | str] = {
            "EPILOGUE": self.epilogue if fused else "Store",
            "RUN": _RUN if self.is_prompt else _RUN // 2,
            "TENSOR_CORES": self.switches.tensor_cores,
        }
        file = "hopper_linear" if self._on_hopper else "linear"
        product = layer_kernel(file, file, {**base.defines, **defines, **own}, base.needs)
        return [product] if fused else [product, layer_kernel("pointwise", "pointwise", defines)]

    @property
    def _on_hopper(self) -> bool:
        """A decode step waits for DRAM, and cp.async keeps that as busy as TMA would."""
        return self.is_prompt and self.switches.Hopper_kernels


class Products:
    """Prepares the products' launches, and owns what passes between them."""

    def __init__(self, gpu: Gpu, work: Workload, switches: Switches, loaded: Loaded) -> None:
        self._gpu, self._work, self._switches, self._loaded = gpu, work, switches, loaded
        rows, width = work.x.shape
        if switches.fused_epilogues:
            self._squares = dict(zip(("qkv", "gate_up"), gpu.empty((2, rows)), strict=True))
        else:
            self._normed = gpu.empty((rows, width), "bfloat16")
            self._result = gpu.empty(rows * max(map(len, work.weights.values())), "bfloat16")

    def launches(self, name: str, a: Array, epilogue: str, *fields: Array | int | None) -> Iterator[Step]:
        linear, w = Linear(self._switches, self._work.is_prompt, epilogue), self._work.weights[name]
        product, *passes = map(self._loaded, linear.kernels)
        (m, k), n = a.shape, len(w)
        if n % linear.design.block_n:
            raise Unsupported(f"needs {name} to have a multiple of {linear.design.block_n} outputs")

        def multiply(a: Array, finish: object, squares: object) -> Step:
            return linear.design.launch(self._gpu, product, a, w, m, n, k, finish, squares)

        if self._switches.fused_epilogues:
            if name == "qkv":
                yield self._loaded(SQUARES).launch(m, _THREADS, a, *self._squares.values(), k)
            of_output = self._squares["gate_up"] if name == "output" else None
            yield multiply(a, struct(*fields), struct(self._squares.get(name), of_output))
            return
        if name in ("qkv", "gate_up"):
            yield self._loaded(NORM).launch(m, _THREADS, a, self._normed, k)
            a = self._normed
        yield multiply(a, struct(self._result), struct(None, None))
        blocks = ceil(m * n / _RUN / _THREADS)
        yield passes[0].launch(blocks, _THREADS, self._result, m, n, struct(*fields))


def kernels(switches: Switches) -> Iterator[Kernel]:
    yield SQUARES if switches.fused_epilogues else NORM
    for is_prompt in (True, False):
        for epilogue in _EPILOGUES:
            yield from Linear(switches, is_prompt, epilogue).kernels
