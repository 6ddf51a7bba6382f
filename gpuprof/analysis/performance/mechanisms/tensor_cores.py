"""Matrix products on the ordinary pipes, or on tensor instructions slower than the GPU's best."""

import math

from gpuprof import units
from gpuprof.analysis.performance.account import INSTRUCTIONS, WORK
from gpuprof.analysis.performance.facts import NAN, Facts, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import (
    CLEAR,
    Change,
    Finding,
    Mechanism,
    Remedy,
    cut,
    without,
)
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

# Tensor cores change how operands are loaded as much as how they are multiplied.
_RESHAPED = tuple(term for term in WORK if term != "dram")
# On Hopper, mma.sync peaks at two thirds of wgmma.
_WGMMA_GAIN = 1.5


class TensorCores(Mechanism):
    cause = Cause.TENSOR_CORES
    needs = ("tensor_busy", "fma_busy")
    brings = (
        Cause.ASYNC_PIPELINING,
        Cause.CACHE_LOCALITY,
        Cause.CHEAPER_MATH,
        Cause.INSTRUCTION_PARALLELISM,
        Cause.OCCUPANCY,
        Cause.REGISTER_TILING,
        Cause.SHARED_MEMORY_TILING,
        Cause.SYNCHRONIZATION,
        Cause.VECTORIZATION,
    )
    # Tensor cores at full load draw enough power to lower the clock.
    costs = (*brings, Cause.CLOCK, Cause.GRID_SIZE, Cause.DIVERGENCE, Cause.COALESCING)

    def advise(self, kernel: Facts) -> Remedy | None:
        if kernel.tensor_share > 0:
            return _advise_wgmma(kernel)
        multiply_adds = kernel.operations("ffma", "hfma") / WARP_SIZE
        intensity = ratio(kernel.flops, kernel.dram_bytes)
        # A matrix product is multiply-adds and little else, on operands that keep arriving and are reused.
        plain = multiply_adds > max(kernel.flops / WARP_SIZE / 4.5, 32 * kernel.special_functions)
        share = ratio(multiply_adds, kernel.instructions)
        reused = kernel.flops_per_load < 128 and kernel.reuse > 1.5 and 30 < intensity < math.inf
        if not (plain and reused and share > 0):
            return None
        halves = kernel.operations("hadd", "hfma") / WARP_SIZE > 0.05 * multiply_adds
        cuts = cut(8, "fma") | cut(without(share * 7 / 8), "issue", "execution", "arithmetic_wait")
        if halves or share > 0.6:
            # Fragments also replace the loads and conversions that feed the multiply-adds.
            cuts = cut(8, *INSTRUCTIONS) | cut(4 if halves else 3, "l1", "load_store", "shared_wait")
        return Remedy(
            cuts,
            f"The work looks like a matrix product ({units.figures(intensity)} FLOPs for each DRAM byte, and "
            f"{units.percent(share)} of the instructions are multiply-adds), but uses no tensor cores.",
            "Multiply with tensor cores (cuBLAS, CUTLASS, WMMA or mma.sync)."
            + ("" if halves else " FP32 inputs must be rounded to TF32 or BF16, so check the accuracy."),
            "high" if halves else "medium",
        )

    def explain(self, change: Change) -> Finding | None:
        worse, better = change.worse, change.better
        if not takes_up_tensor_cores(change):
            same_format = worse.tensor_share > 0.5 and worse.precision == better.precision
            if not (same_format and CLEAR < change.rise(_flops_per_tensor_cycle) < math.inf):
                return None
            moved = change.moved(_flops_per_tensor_cycle)
            evidence = f"FLOPs for each busy cycle of a tensor core {moved}: the tensor instructions differ."
            return Finding(evidence, owns=_RESHAPED)
        if math.isnan(worse.flops + better.flops):
            moved = change.moved(lambda k: k.busy("tensor"), units.percent)
            return Finding(f"The tensor cores' load {moved}.", owns=_RESHAPED)
        moved = change.moved(lambda k: k.tensor_share, units.percent)
        return Finding(f"The share of FLOPs done on tensor cores {moved}.", owns=_RESHAPED)


def takes_up_tensor_cores(change: Change) -> bool:
    worse, better = change.worse, change.better
    if not math.isnan(worse.flops + better.flops):
        return better.tensor_share - worse.tensor_share > 0.25
    # Half-precision moves also keep the tensor pipe a little busy.
    return better.busy("tensor") > 0.08 + 2 * worse.busy("tensor") and not worse.tensor_share > 0


def _advise_wgmma(kernel: Facts) -> Remedy | None:
    # wgmma reads its operands from shared memory by itself, so it needs next to no loads.
    by_fragments = kernel.flops_per_load < 4096 and kernel.busy("tensor") > 0.4
    if kernel.main.device.cc != "9.0" or kernel.precision == "tensor_fp64" or not by_fragments:
        return None
    return Remedy(
        cut(_WGMMA_GAIN, "tensor", "l1", "load_store", *INSTRUCTIONS, "shared_wait"),
        f"The tensor cores are {units.percent(kernel.busy('tensor'))} busy with fragments loaded into "
        "registers, as mma.sync needs. In a busy cycle it does two thirds of the work that wgmma does.",
        "If the product has 64 rows or more, use wgmma, directly or through CUTLASS 3, cuBLAS or cuDNN.",
        "medium",
    )


def _flops_per_tensor_cycle(kernel: Facts) -> float:
    """Of the longest kernel alone, since its neighbours' half-precision moves also use the pipe."""
    main = Facts([kernel.main])
    return ratio(main.flops_in("tensor"), main.pipe_cycles("tensor")) if main.tensor_share > 0.5 else NAN
