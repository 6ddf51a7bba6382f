"""One query for each head, its cache in either format, and the right answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpuprof.suite import Array, Gpu, Workload
from reference_kernels import e4m3

HEAD_SIZE = 128
_VALUES_AT_ONCE = 2**25


@dataclass(frozen=True)
class Cached:
    """Keys or values, made on demand, so that a variant's peak memory holds its own format and no other."""

    gpu: Gpu
    rows: Array  # [token][HEAD_SIZE]
    gains: Array  # [head][HEAD_SIZE]: each head scales the columns in its own way

    def groups(self) -> list[slice]:
        """The heads, as many at a time as memory comfortably holds."""
        at_once = max(1, _VALUES_AT_ONCE // self.rows.size)
        return [slice(first, first + at_once) for first in range(0, len(self.gains), at_once)]

    def heads(self, some: slice) -> Array:
        return (self.rows * self.gains[some, None]).astype("bfloat16").astype("float32")

    def heads_after_fp8(self, some: slice) -> Array:
        return dequantize(self.gpu.xp, *quantize(self.gpu.xp, self.heads(some)))

    def store(self, fp8: bool) -> tuple[Array, Array]:
        """All heads as the kernel reads them, and each head's scale."""
        heads = len(self.gains)
        stored = self.gpu.empty((heads, *self.rows.shape), "uint8" if fp8 else "bfloat16")
        scales = self.gpu.empty((heads, 1, 1))
        for some in self.groups():
            exact = self.heads(some)
            stored[some], scales[some] = quantize(self.gpu.xp, exact) if fp8 else (exact, 1)
        return stored, scales


def prepare(gpu: Gpu, heads: int, tokens: int, logit_spread: int = 1) -> Workload:
    queries = gpu.random((heads, HEAD_SIZE), scale=logit_spread)
    keys, values = (Cached(gpu, gpu.random((tokens, HEAD_SIZE)), gpu.random(queries.shape)) for _ in range(2))

    def attend(read: Callable[[Cached, slice], Array]) -> Array:
        out = gpu.empty(queries.shape, "float64")
        for some in keys.groups():
            logits = read(keys, some).astype("float64") @ queries[some, :, None] / HEAD_SIZE**0.5
            weights = gpu.xp.exp(logits - logits.max(axis=1, keepdims=True)).transpose(0, 2, 1)
            out[some] = (weights @ read(values, some))[:, 0] / weights.sum(axis=2)
        return out

    cached = 2 * heads * tokens * HEAD_SIZE
    return Workload(
        output=gpu.empty(queries.shape),
        expected=lambda: attend(Cached.heads),
        expected_from_fp8=lambda: attend(Cached.heads_after_fp8),
        flops=2 * cached,
        bytes=2 * cached,
        queries=queries,
        keys=keys,
        values=values,
        tokens=tokens,
    )


def quantize(xp: Any, exact: Array) -> tuple[Array, Array]:
    """The nearest E4M3 codes of [head][token][HEAD_SIZE] values, and each head's scale."""
    scale = abs(exact).max(axis=(1, 2), keepdims=True) / e4m3.LARGEST
    return e4m3.encode(xp, exact / scale), scale


def dequantize(xp: Any, codes: Array, scale: Array) -> Array:
    return e4m3.decode(xp, codes) * scale
