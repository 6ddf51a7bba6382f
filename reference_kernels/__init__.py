"""The built-in suite: a package for each family, written against gpuprof.suite alone."""

from reference_kernels.attention import ATTENTION
from reference_kernels.decode_attention import DECODE_ATTENTION
from reference_kernels.decoder_layer import DECODER_LAYER
from reference_kernels.gemm_bf16 import GEMM_BF16, GEMM_BF16_EPILOGUE, GEMM_BF16_SHAPES
from reference_kernels.gemm_fp8 import GEMM_FP8
from reference_kernels.gemm_fp32 import GEMM_FP32
from reference_kernels.l2_persistence import L2_PERSISTENCE
from reference_kernels.launches import BRANCHES, CHAIN, LOOP, UPDATE
from reference_kernels.reduction import REDUCTION
from reference_kernels.transpose import TRANSPOSE

# In the order that they run and are reported.
FAMILIES = [
    GEMM_FP32,
    GEMM_BF16,
    GEMM_BF16_EPILOGUE,
    GEMM_BF16_SHAPES,
    GEMM_FP8,
    ATTENTION,
    DECODE_ATTENTION,
    DECODER_LAYER,
    TRANSPOSE,
    REDUCTION,
    L2_PERSISTENCE,
    CHAIN,
    BRANCHES,
    UPDATE,
    LOOP,
]
