"""Matrix products on the ordinary pipes, or on tensor instructions slower than the GPU's best."""

import math

from gpuprof.analysis.evidence import Amount, Confidence, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import NAN, Facts, ratio
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut, without
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import (
    FMA_TERMS,
    INSTRUCTION_TERMS,
    ISSUE_TERMS,
    OPERAND_TERMS,
    WORK_TERMS,
    Term,
)
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT, STRONG, TAKEN_UP
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

# Tensor cores change how operands are loaded as much as how they are multiplied.
_RESHAPED = tuple(term for term in WORK_TERMS if term != Term.DRAM)

# A matrix product is multiply-adds and little else, on operands that keep arriving and are reused.
_MOST_FLOPS_PER_MULTIPLY_ADD = 4.5  # an HFMA2 is four
_MULTIPLY_ADDS_PER_FUNCTION = 32  # a special function at most in the epilogue
_MOST_FLOPS_PER_LOAD = 128  # beyond any register tile: such a kernel iterates on what it holds
_LEAST_INTENSITY = 30  # FLOPs for each DRAM byte; below it, memory is the limit on any pipe
_SOME_HALVES = 0.05  # of the multiply-adds: the data is in half precision already
_LEAST_SHARE = 0.1  # of the instructions, even with every operand loaded and addressed by itself
_STRAY_FLOPS = 0.03  # for each instruction: an integer product still scales its results
_TIGHT_LOOP = 0.6  # multiply-adds' share of the instructions, where the rest only feeds them

_TENSOR_GAIN = 8  # TF32 against the FP32 pipe, the least that a data-centre GPU gains
_HALF_FRAGMENT_GAIN, _FRAGMENT_GAIN = 4, 3  # fewer operand loads, with half-precision data and without

# Half-precision moves also keep the tensor pipe a little busy: at most this much, or twice what they did.
_STRAY_LOAD, _STRAY_GROWTH = 0.08, 2
_WORTH_WGMMA = 0.4  # of the tensor pipe's peak
_LARGEST_MMA_SYNC = 2 * 16 * 8 * 32  # FLOPs. A warp's part of all but the narrowest wgmma is more.

_TENSOR_LOAD = Quantity("Load of the tensor cores", Unit.SHARE, lambda k: k.busy("tensor"))
_TENSOR_SHARE = Quantity("FLOPs done on tensor cores", Unit.SHARE, lambda k: k.tensor_share)


def _flops_per_tensor_cycle(kernel: Facts) -> float:
    """Of the longest kernel alone, since its neighbours' half-precision moves also use the pipe."""
    main = Facts([kernel.main])
    flops = main.flops_in("tensor") if main.works_mostly_on_tensor_cores else NAN
    return ratio(flops, main.pipe_cycles("tensor"))


_TENSOR_RATE = Quantity("FLOPs for each busy cycle of a tensor core", Unit.COUNT, _flops_per_tensor_cycle)


class TensorCores(Mechanism):
    cause = Cause.TENSOR_CORES
    as_gain = as_loss = "the change in tensor-core use"
    order = 60
    brings = (
        Cause.ASYNC_PIPELINING,
        Cause.CACHE_LOCALITY,
        Cause.INSTRUCTION_PARALLELISM,
        Cause.OCCUPANCY,
        Cause.REGISTER_TILING,
        Cause.SHARED_MEMORY_TILING,
        Cause.SYNCHRONIZATION,
        Cause.VECTORIZATION,
    )
    # Tensor cores at full load draw enough power to lower the clock.
    costs = (*brings, Cause.CLOCK, Cause.GRID_SIZE)
    needs = ("tensor_busy", "fma_busy")
    shown_by = (q.TENSOR_FLOPS, q.INSTRUCTIONS)

    def advise(self, kernel: Facts) -> Remedy | None:
        return _advise_wgmma(kernel) if kernel.tensor_share > 0 else _advise_tensor_cores(kernel)

    def explain(self, change: Change) -> Claim | None:
        worse, better = change.worse, change.better
        if not takes_up_tensor_cores(change):
            same_format = worse.works_mostly_on_tensor_cores and worse.precision == better.precision
            if not (same_format and CLEAR < change.rise(_TENSOR_RATE) < math.inf):
                return None
            if not max(map(_TENSOR_LOAD, (worse, better))) > _WORTH_WGMMA:
                return None
            words = "FLOPs for each busy cycle of a tensor core {}: the tensor instructions differ."
            evidence = Evidence(words, change.moved(_TENSOR_RATE))
        elif math.isnan(worse.flops + better.flops):
            evidence = Evidence("The tensor cores' load {}.", change.moved(_TENSOR_LOAD))
        else:
            evidence = Evidence("The share of FLOPs done on tensor cores {}.", change.moved(_TENSOR_SHARE))
        # A library also takes up tensor cores when it is only given narrower data.
        less_data = change.fall(lambda k: k.dram_read_bytes) > STRONG
        confidence: Confidence = "medium" if less_data else "high"
        return Claim(self, evidence, {}, _RESHAPED, confidence, stands_alone=takes_up_tensor_cores(change))


def takes_up_tensor_cores(change: Change) -> bool:
    worse, better = change.worse, change.better
    if not math.isnan(worse.flops + better.flops):
        return better.tensor_share - worse.tensor_share > TAKEN_UP
    strays = _STRAY_LOAD + _STRAY_GROWTH * worse.busy("tensor")
    return better.busy("tensor") > strays and not worse.tensor_share > 0


def _advise_tensor_cores(kernel: Facts) -> Remedy | None:
    multiply_adds = kernel.operations("ffma", "hfma") / WARP_SIZE
    intensity, share = ratio(kernel.flops, kernel.dram_bytes), ratio(multiply_adds, kernel.instructions)
    plain = multiply_adds > kernel.flops / WARP_SIZE / _MOST_FLOPS_PER_MULTIPLY_ADD and (
        share > _TIGHT_LOOP or multiply_adds > _MULTIPLY_ADDS_PER_FUNCTION * kernel.special_functions
    )
    reused = kernel.flops_per_load < _MOST_FLOPS_PER_LOAD and (
        kernel.reuse > STRONG or kernel.loads_mostly_shared
    )
    least = _LEAST_INTENSITY / 2 if kernel.loads_mostly_shared else _LEAST_INTENSITY  # a tile shows the reuse
    if not (plain and reused and least < intensity < math.inf and share > _LEAST_SHARE):
        return _advise_integer_products(kernel)
    halves = kernel.operations("hadd", "hfma") / WARP_SIZE > _SOME_HALVES * multiply_adds
    cuts = cut(_TENSOR_GAIN, *FMA_TERMS) | cut(without(share * (1 - 1 / _TENSOR_GAIN)), *ISSUE_TERMS)
    if halves or share > _TIGHT_LOOP:
        # Fragments also replace the loads and conversions that feed the multiply-adds.
        fewer_loads = _HALF_FRAGMENT_GAIN if halves else _FRAGMENT_GAIN
        cuts = cut(_TENSOR_GAIN, *INSTRUCTION_TERMS) | cut(fewer_loads, *OPERAND_TERMS)
    return Remedy(
        cuts,
        Evidence(
            "The work looks like a matrix product ({} FLOPs for each DRAM byte, and {} of the instructions "
            "are multiply-adds), but uses no tensor cores.",
            Amount("FLOPs for each DRAM byte", intensity, Unit.NUMBER),
            Amount("Multiply-adds", share, Unit.SHARE),
        ),
        "Multiply with tensor cores (cuBLAS, CUTLASS, WMMA or mma.sync)."
        + ("" if halves else " FP32 inputs must be rounded to TF32 or BF16, so check the accuracy."),
        "high" if halves else "medium",
    )


def _advise_integer_products(kernel: Facts) -> Remedy | None:
    """dp4a counts as no FLOPs, and runs on one half of the FP32 pipe at half its rate."""
    load = kernel.busy("fma_heavy")
    few_flops = kernel.flops / WARP_SIZE < _STRAY_FLOPS * kernel.instructions
    is_integer = few_flops and load > max(LIMITING, STRONG * kernel.busy("issue"))
    if not (is_integer and kernel.loads_mostly_shared) or kernel.has_a_library_kernel:
        return None
    return Remedy(
        cut(_TENSOR_GAIN, *INSTRUCTION_TERMS) | cut(_FRAGMENT_GAIN, *OPERAND_TERMS),
        Evidence(
            "Integer multiplications of shared operands keep their pipe {} busy, as dp4a would in a product.",
            Amount("Load of the integer multipliers", load, Unit.SHARE),
        ),
        "If it multiplies INT8 matrices, use tensor cores (cuBLASLt, CUTLASS or mma.sync).",
        "low",
    )


def _runs_mma_sync(kernel: Facts) -> bool:
    """Whether the counters show that it does. Loads of fragments do not: they feed wgmma too."""
    if not math.isnan(wgmma := kernel.total("wgmma_instructions")):
        return wgmma == 0
    each = ratio(kernel.flops_in("tensor"), kernel.total("tensor_pipe_instructions"))
    return each < SLIGHT * _LARGEST_MMA_SYNC and not kernel.mean("stall_gmma") > 0


def _advise_wgmma(kernel: Facts) -> Remedy | None:
    gain = kernel.architecture.wgmma_gain
    worthwhile = kernel.precision != "tensor_fp64" and kernel.busy("tensor") > _WORTH_WGMMA
    if gain is None or not (worthwhile and _runs_mma_sync(kernel)):
        return None
    return Remedy(
        cut(gain, Term.TENSOR, *OPERAND_TERMS, *INSTRUCTION_TERMS),
        Evidence(
            "The tensor cores are {} busy with fragments loaded into registers, as mma.sync needs. In a busy "
            "cycle it does two thirds of the work that wgmma does.",
            _TENSOR_LOAD.of(kernel),
        ),
        "If the product has 64 rows or more, use wgmma, directly or through CUTLASS 3, cuBLAS or cuDNN.",
        "medium",
    )
