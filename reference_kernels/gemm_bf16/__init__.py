"""BF16 matrix multiplication on tensor cores, and a fused epilogue. n and k must be multiples of 8.

ladder.py lists the steps, from mma.cu on. The shape decides what bounds a product:

- square does 1,365 FLOPs for each byte. The tensor cores bound it, and it wants the largest tile that fits
  the registers. What is left is the first load, the last store, and the SMs that its 512 tiles leave idle.
- prompt does 410. The same tile would cut it into 64, for an H100's 132 SMs, so it wants a smaller one.
- decode does 16, and reads W from DRAM once. wgmma's 64 rows would be three quarters empty. What counts is
  the number of bytes in flight, so the best kernel is the cp.async one, spread over the whole GPU.
"""

from reference_kernels.gemm_bf16.epilogue import GEMM_BF16_EPILOGUE
from reference_kernels.gemm_bf16.ladder import GEMM_BF16
from reference_kernels.gemm_bf16.shapes import GEMM_BF16_SHAPES

__all__ = ["GEMM_BF16", "GEMM_BF16_EPILOGUE", "GEMM_BF16_SHAPES"]
