"""Numbers wider than they need be, in arithmetic or in memory."""

import math

from gpuprof.analysis.evidence import Amount, Evidence, Unit, joined, listed
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import NAN, Facts, ratio
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.mechanisms.layout import may_only_copy
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut, without
from gpuprof.analysis.performance.mechanisms.tensor_cores import takes_up_tensor_cores
from gpuprof.analysis.performance.quantities import Formula
from gpuprof.analysis.performance.terms import (
    INSTRUCTION_TERMS,
    MEMORY_TERMS,
    OPERAND_TERMS,
    RESOURCE_TERMS,
    WAIT_TERMS,
    Term,
)
from gpuprof.analysis.performance.thresholds import CLEAR, MOSTLY, SLIGHT, STRONG, TAKEN_UP, steady
from gpuprof.analysis.resources.traffic import LINE_BYTES
from gpuprof.causes import Cause
from gpuprof.libraries.kernels import may_have_wide_data

_BITS = {"fp64": 64, "fp32": 32, "tf32": 32, "fp16": 16, "bf16": 16, "fp8": 8, "int8": 8, "fp6": 6, "fp4": 4}
_NARROWER = {"fp32": "BF16 or FP16", "tensor_tf32": "BF16", "tensor_bf16": "FP8", "tensor_fp16": "FP8"}
HALVED = 2  # the next narrower format, in bytes and in the latency of its arithmetic
_HALF_BYTES = 2
_SOME_DOUBLES = 0.02  # of the instructions, or of the FP64 pipe's peak: fewer are strays
# With floats alone, next to nothing is left of the FP64 work, and little of the conversions around it.
_NO_DOUBLES, _NO_CONVERSIONS = 64, 16
_DOUBLES_IN_THE_WAY = 0.3  # of the FP64 pipe's peak
_WITH_DOUBLES = (*INSTRUCTION_TERMS, *OPERAND_TERMS, Term.SM)  # each move is two, and functions are longer
_IN_FLOATS = "Compute and store in FP32 wherever the accuracy allows."
_WORD_WIDE = 1.5 * LINE_BYTES  # a warp's request is one line with floats, and two with doubles
_MOST_NARROWING = 9  # from FP64 to INT8 is the most that a number format can save
_HALF_THE_OUTPUT = 1.8  # allowing for what keeps its type, such as scales
# How far the FLOPs may move for the same arithmetic. Half-precision instructions count as pairs even where
# they are not. Beyond the second, the main format could be that of a few stray instructions.
_SAME_FLOPS, _SIMILAR_FLOPS = 2.1, 3


class Precision(Mechanism):
    cause = Cause.PRECISION
    as_gain = as_optimization = "lower precision"
    as_loss = "higher precision"
    order = 80
    brings = (Cause.CHEAPER_MATH, Cause.INSTRUCTION_PARALLELISM)
    costs = (*brings, Cause.CACHE_LOCALITY)
    needs = ("fp64_busy", "special_busy", "ideal_global_sectors")
    shown_by = (q.FP64_FLOPS, q.DRAM_BYTES)

    def advise(self, kernel: Facts) -> Remedy | None:
        share = ratio(kernel.operations("dfma", "dadd", "dmul"), q.THREAD_INSTRUCTIONS(kernel))
        if math.isnan(share) and kernel.busy("fp64") > _DOUBLES_IN_THE_WAY:
            evidence = Evidence("FP64 arithmetic keeps {}.", _busy(kernel, Term.FP64))
            return Remedy(
                cut(_NO_DOUBLES, Term.FP64) | cut(STRONG, *_WITH_DOUBLES), evidence, _IN_FLOATS, "low"
            )
        if not (_SOME_DOUBLES < share <= 1 and kernel.busy("fp64") > 0):
            return _advise_narrower_data(kernel)
        doubles = Evidence(
            "{} of the instructions are FP64 arithmetic", Amount("FP64 instructions", share, Unit.SHARE)
        )
        cuts = cut(_NO_DOUBLES, Term.FP64) | cut(HALVED, Term.ARITHMETIC_WAIT)
        if kernel.precision == "fp64":
            cuts = cut(STRONG, *_WITH_DOUBLES) | cuts
        conversions = ratio(kernel.special_functions, kernel.instructions)
        if kernel.bytes_per_request < _WORD_WIDE and conversions > 0:
            return Remedy(
                cut(without(conversions), Term.ISSUE, Term.EXECUTION)
                | cuts
                | cut(_NO_CONVERSIONS, Term.SPECIAL, Term.SHARED_WAIT),
                listed(
                    Evidence("{}, though the data is no wider than 4 bytes", doubles),
                    Evidence("they keep {}", _busy(kernel, max(Term.FP64, Term.SPECIAL, key=kernel.busy))),
                ),
                "Look for doubles that crept in: write 0.5f for 0.5, and sqrtf for sqrt.",
            )
        return Remedy(
            cuts | cut(HALVED, Term.DRAM, Term.L2, Term.L1),
            Evidence("{}, and keep {}.", doubles, _busy(kernel, Term.FP64)),
            _IN_FLOATS,
            "medium",
        )

    def explain(self, change: Change) -> Claim | None:
        arithmetic, storage = _narrower_arithmetic(change), None
        if (gain := narrowing(change)) > 1:
            storage = Evidence("Bytes loaded and stored {} for the same work.", change.moved(q.GLOBAL_BYTES))
        if not (arithmetic or storage):
            return None
        evidence = joined(*filter(None, (arithmetic, storage)))
        if takes_up_tensor_cores(change):  # which get the credit for everything but the smaller data
            return Claim(self, evidence, cut(HALVED, Term.DRAM))
        cuts = cut(gain, *MEMORY_TERMS)
        if arithmetic:
            cuts |= cut(HALVED, *INSTRUCTION_TERMS)
            pipes = (Term.FP64, Term.SPECIAL, Term.TENSOR, Term.TC, *OPERAND_TERMS)
            return Claim(self, evidence, cuts, (*INSTRUCTION_TERMS, *pipes), stands_alone=True)
        return Claim(
            self, evidence, cuts, (*MEMORY_TERMS, *INSTRUCTION_TERMS, Term.BLOCK_STARTS), stands_alone=True
        )


def _advise_narrower_data(kernel: Facts) -> Remedy | None:
    """Counters give the format of the arithmetic, and not that of the data."""
    narrower = _NARROWER.get(kernel.precision or "")
    if kernel.works_mostly_on_tensor_cores:
        # FP8 needs scales, and so is no matter of passing a library other tensors.
        has_fp8 = kernel.main["tensor_fp8_peak"] is not None and not kernel.has_a_library_kernel
        if not narrower or (narrower == "FP8" and not has_fp8):
            return None
        evidence = Evidence("The tensor cores work in {}.", _format(kernel).upper())
        change = f"If the accuracy allows, keep the operands in {narrower}: half the bytes, twice the peak."
        return Remedy(
            cut(HALVED, *MEMORY_TERMS, Term.TENSOR) | cut(STRONG, *WAIT_TERMS), evidence, change, "low", True
        )
    unpacks = _read_as_halves(kernel) > MOSTLY or kernel.precision == "fp16"
    is_narrow = unpacks or not may_have_wide_data(kernel.main.name)
    if may_only_copy(kernel):
        return None  # a copy does not choose its types
    unit = "l2" if kernel.sector_excess < CLEAR and kernel.busy("dram") < LIMITING else "dram"
    # Ragged rows leave a warp's floats a little short of a line. Halves are half of one.
    if is_narrow or not kernel.busy(unit) > LIMITING or kernel.bytes_per_request < LINE_BYTES / STRONG:
        return None
    load = Amount(f"{unit.upper()} load", kernel.busy(unit), Unit.SHARE)
    evidence = Evidence("{} is {} busy, and narrower data would be fewer bytes.", unit.upper(), load)
    change = f"If the data is FP32 and the accuracy allows, store it in {narrower}, and compute in FP32."
    if not narrower:
        change = "If the data has 32 bits or more, store it in the narrowest type that is accurate enough."
    return Remedy(cut(HALVED, *MEMORY_TERMS), evidence, change, "low", True)


def _busy(kernel: Facts, pipe: Term) -> Evidence:
    label = RESOURCE_TERMS[pipe].label
    return Evidence("{} {} busy", label, Amount(f"Load of {label}", kernel.busy(pipe), Unit.SHARE))


def _format(kernel: Facts) -> str:
    return (kernel.precision or "").removeprefix("tensor_")


def _bits(kernel: Facts) -> float:
    return _BITS.get(_format(kernel), NAN)


def _narrower_arithmetic(change: Change) -> Evidence | None:
    if change.drop(_bits) > 1 and steady(change.fall(q.FLOPS), _SIMILAR_FLOPS):
        return Evidence(
            "The arithmetic went from {} to {}.", *(_format(k).upper() for k in change.in_order())
        )
    had_doubles = change.worse.busy("fp64") > _SOME_DOUBLES
    # Against the floats, as other changes may save arithmetic in both formats.
    floats = change.fall(lambda k: k.flops_in("fp32"))
    if had_doubles and change.fall(lambda k: k.pipe_cycles("fp64")) > HALVED * max(floats, 1):
        return Evidence("FP64 FLOPs {}.", change.moved(q.FP64_FLOPS))
    return None


def narrowing(change: Change) -> float:
    """How many times fewer bytes narrower elements make. Where the counters show the formats, these bound
    it, and other causes have the rest of the bytes."""
    gain = change.fall(q.GLOBAL_BYTES)
    if _takes_up_halves(change):  # tables that all threads read may stay as they were
        gain = max(gain, change.fall(q.DRAM_BYTES))
    if not gain > CLEAR or change.runs_one_library_kernel:
        return 1
    if (formats := _ratio_of_formats(change)) > 1:
        less_data = change.fall(lambda k: k.dram_read_bytes) > CLEAR or change.fall(q.STORED_BYTES) > CLEAR
        return min(gain, formats) if less_data else 1
    if gain > _MOST_NARROWING or change.worse.launches != change.better.launches:
        return 1
    return gain if _narrower_accesses(change) or _denser_accesses(change, gain) else 1


def _ratio_of_formats(change: Change) -> float:
    """That of the arithmetic, or of floats to halves."""
    if change.drop(_bits) > 1:
        return change.drop(_bits) if _narrower_arithmetic(change) else NAN
    return HALVED if _takes_up_halves(change) else NAN


def _takes_up_halves(change: Change) -> bool:
    return _read_as_halves(change.better) > MOSTLY > TAKEN_UP > _read_as_halves(change.worse)


def _read_as_halves(kernel: Facts) -> float:
    """At most this share of the bytes from DRAM. HADD2 converts a half to a float. HFMA2 says nothing, as
    compilers also load constants with it."""
    return ratio(_HALF_BYTES * kernel.operations("hadd"), kernel.dram_read_bytes)


def _narrower_accesses(change: Change) -> bool:
    """As many accesses, each of fewer useful bytes."""
    counted = not math.isnan(change.worse.sector_excess + change.better.sector_excess)
    same_count = steady(change.fall(q.GLOBAL_REQUESTS), SLIGHT)
    return counted and same_count and change.drop(q.BYTES_PER_REQUEST) > CLEAR


def _denser_accesses(change: Change, gain: float) -> bool:
    """Fewer accesses that each hold more elements. Unlike reuse, that saves DRAM as much as it saves L1,
    and it shrinks the output too or needs instructions to unpack the input."""
    in_dram = change.fall(lambda k: k.dram_read_bytes) > 1 + MOSTLY * (gain - 1)
    unpacking: tuple[Formula, ...] = (
        lambda k: k.pipe_cycles("alu"),
        lambda k: k.special_functions,
        lambda k: k.operations("hadd"),
    )
    unpacks = any(change.fall(count) < 1 / CLEAR for count in unpacking)
    smaller_output = change.fall(q.STORED_BYTES) > _HALF_THE_OUTPUT
    return in_dram and steady(change.fall(q.FLOPS), _SAME_FLOPS) and (smaller_output or unpacks)
