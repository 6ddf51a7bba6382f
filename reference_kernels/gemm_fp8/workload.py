"""A BF16 product's operands in E4M3, and what their product should be."""

from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import Any

from gpuprof.suite import Array, Gpu, Workload
from reference_kernels import e4m3
from reference_kernels.gemm_bf16 import ladder

BLOCK = 128  # values along k that share a scale
_OUTLIER_EVERY = 1021  # channels


@dataclass(frozen=True)
class Quantized:
    codes: Array
    scales: Array  # [down][across], one for each block
    block: tuple[int, int]

    def values(self, xp: Any) -> Array:
        return e4m3.decode(xp, self.codes) * _spread(self.scales, self.block, self.codes.shape)


def prepare(
    gpu: Gpu, m: int, n: int, k: int, outlier_bits: int = 0, exact: int = 0, uneven: int = 0
) -> Workload:
    """With `outlier_bits`, a few channels of A are larger by that power of two, and of W as much smaller.

    With `exact`, the operands lose nothing in E4M3, so that the only error is that of the sums. With
    `uneven`, neighbouring blocks differ in size, so that a kernel which takes the wrong scale is wrong.
    """
    xp, work = gpu.xp, ladder.prepare(gpu, m, n, k)
    for matrix, bits in ((work.a, outlier_bits), (work.w, -outlier_bits)):
        values = matrix.astype("float32")
        values[:, ::_OUTLIER_EVERY] *= 2.0**bits
        if uneven:
            values *= 2 ** ((xp.arange(len(values))[:, None] // BLOCK + xp.arange(k) // BLOCK) % 3)
        matrix[...] = quantize(xp, values, values.shape).values(xp) if exact else values

    def operands(per_block: bool) -> tuple[Quantized, Quantized]:
        a_block, w_block = ((1, BLOCK), (BLOCK, BLOCK)) if per_block else ((m, k), (n, k))
        return quantize(xp, work.a, a_block), quantize(xp, work.w, w_block)

    @cache
    def expected_from_fp8(per_block: bool) -> Array:
        a, w = (operand.values(xp).astype("float64") for operand in operands(per_block))
        return a @ w.T

    work.operands, work.expected_from_fp8 = operands, expected_from_fp8
    return work


def quantize(xp: Any, matrix: Array, block: tuple[int, int]) -> Quantized:
    """Scales are powers of two, so that dividing by one rounds nothing."""
    (rows, cols), (height, width), values = matrix.shape, block, matrix.astype("float32")
    down, across = ceil(rows / height), ceil(cols / width)
    sizes = xp.zeros((down * height, across * width), "float32")
    sizes[:rows, :cols] = abs(values)
    largest = sizes.reshape(down, height, across, width).max(axis=3).max(axis=1)
    scales = xp.exp2(xp.ceil(xp.log2(largest / e4m3.LARGEST)))
    return Quantized(e4m3.encode(xp, values / _spread(scales, block, matrix.shape)), scales, block)


def _spread(scales: Array, block: tuple[int, int], shape: tuple[int, int]) -> Array:
    """A scale for each element."""
    return scales.repeat(block[0], axis=0).repeat(block[1], axis=1)[: shape[0], : shape[1]]
