"""Words advice for whoever owns the kernel: its author in CUDA or in Triton, or a library's caller."""

from collections.abc import Sequence

from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE
from gpuprof.libraries.kernels import kind_of

_COMPILE = "In PyTorch, torch.compile writes a kernel for just this case."
_FROM_OUTSIDE = {
    Cause.TENSOR_CORES: "Let the library use tensor cores: allow TF32 (in PyTorch, "
    'torch.set_float32_matmul_precision("high")) or pass 16-bit tensors, in sizes that are multiples of 8. '
    "Check the accuracy.",
    Cause.PRECISION: "Pass tensors of a narrower type, as torch.autocast does, and check the accuracy.",
    Cause.FUSION: "Call a fused operator where there is one, or let torch.compile fuse these.",
    Cause.COALESCING: "Pass tensors that are contiguous along the dimension that the operator runs over.",
    Cause.VECTORIZATION: "A library takes a slower path for strided, broadcast, unaligned or mixed-type "
    f"tensors. Pass contiguous ones of one shape and type. {_COMPILE}",
    Cause.CHEAPER_MATH: f"Call a cheaper form of the operator, if the accuracy allows it. {_COMPILE}",
    Cause.ALIGNMENT: "Pad the tensors' sizes to multiples of 8 elements, or of 64 where they are large.",
    Cause.LAYOUT: "Drop the .contiguous(), .clone() or torch.cat that the next operator does not need.",
    Cause.CACHE_LOCALITY: "Sort or group the indices or the calls, so that neighbours read the same data.",
    Cause.ATOMICS: "Sort or group the indices first, so that fewer updates meet at one address.",
    Cause.GRID_SIZE: "Give each call more work: a larger batch, or several calls in one batched call.",
    Cause.LOAD_BALANCE: "Split the longest rows or segments into pieces, and combine those in a second call.",
    Cause.LAUNCH_OVERHEAD: "Make fewer calls, each with more work, or replay them as a CUDA graph.",
}
_IN_TRITON = {
    Cause.REGISTER_SPILLS: "raise num_warps, or use smaller blocks and loop over them",
    Cause.OCCUPANCY: "lower num_stages or the block sizes, or change num_warps",
    Cause.GRID_SIZE: "change the block sizes, or split the reduction across programs",
    Cause.COALESCING: "load whole contiguous rows, and then pick elements out with tl.split",
    Cause.VECTORIZATION: "give each thread 16 bytes (a larger block or fewer num_warps), and make sizes and "
    "strides multiples of 16, or declare them so with tl.multiple_of",
    Cause.ASYNC_PIPELINING: "raise num_stages",
    Cause.SHARED_MEMORY_TILING: "raise BLOCK_M and BLOCK_N, with num_warps to match",
    Cause.REGISTER_TILING: "raise the block sizes, or lower num_warps",
    Cause.INSTRUCTION_PARALLELISM: "use a larger block for each program, or raise num_stages in tl.range",
    Cause.SYNCHRONIZATION: "accumulate in the loop and reduce once after it, or lower num_warps",
    Cause.BANK_CONFLICTS: "the compiler lays shared memory out, so avoid tl.trans or try other block sizes",
    Cause.TENSOR_CORES: "use tl.dot, on 8- or 16-bit inputs or with TF32 allowed, and 64 rows or more",
    Cause.CACHE_LOCALITY: "group the program ids, so that neighbours share tiles",
    Cause.CONSTANT_MEMORY: "which has no constant memory, pass the values as arguments, or load them once",
    Cause.ATOMICS: 'sum within a program first, and pass sem="relaxed" to tl.atomic_add',
}


def worded_for(kernels: Sequence[MeasuredKernel], cause: Cause, change: str) -> str | None:
    """None if its owner could not act on it: nobody edits a library's kernel."""
    if any(kind_of(kernel.name).library for kernel in kernels):
        return _FROM_OUTSIDE.get(cause)
    if cause in _IN_TRITON and all(map(_may_be_triton, kernels)):
        return f"{change} In Triton, {_IN_TRITON[cause]}."
    return change


def _may_be_triton(kernel: MeasuredKernel) -> bool:
    """Its kernels have C's linkage, a row of 2^n warps, and no static shared memory."""
    threads, *others = kernel.block or (0,)
    is_a_row = threads >= WARP_SIZE and threads.bit_count() == 1 and set(others) <= {1}
    return (
        kernel.name.isidentifier()
        and not kernel.name.startswith("_Z")
        and is_a_row
        and not kernel["static_shared_bytes"]
    )
