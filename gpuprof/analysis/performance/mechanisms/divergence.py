"""Instructions that only some of a warp's threads take part in."""

import math

from gpuprof import units
from gpuprof.analysis.performance.account import INSTRUCTIONS
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.mechanisms.mechanism import (
    CLEAR,
    Change,
    Finding,
    Mechanism,
    Remedy,
    cut,
    sentence,
)
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

_TERMS = (*INSTRUCTIONS, "fp64", "special", "sm", "load_store", "shared_wait")


class Divergence(Mechanism):
    cause = Cause.DIVERGENCE
    needs = ("active_lanes", "instructions")
    brings = (Cause.INSTRUCTION_PARALLELISM,)
    costs = (Cause.COALESCING, Cause.CHEAPER_MATH)

    def advise(self, kernel: Facts) -> Remedy | None:
        # One thread starts each bulk copy, by design.
        if not 0 < kernel.lanes < WARP_SIZE / CLEAR or kernel.bulk_share > 0.5:
            return None
        # A predicate that is false for a whole warp counts as idle threads too, and is no divergence.
        branched = kernel.converged_lanes < WARP_SIZE / CLEAR
        doubt = " Predicates may be switching off whole warps, which these counters cannot tell apart."
        return Remedy(
            cut(WARP_SIZE / kernel.lanes, *_TERMS),
            f"Only {units.figures(kernel.lanes)} of a warp's {WARP_SIZE} threads take part in the average "
            f"instruction.{'' if branched else doubt}",
            "Make the threads of a warp take the same path: sort or regroup the work, branch on the "
            f"warp's index and not the thread's, and size blocks in multiples of {WARP_SIZE}.",
            "high" if branched else "low",
        )

    def explain(self, change: Change) -> Finding | None:
        gain = change.rise(lambda k: k.lanes)
        fewer = change.fall(lambda k: k.instructions)
        if not gain > CLEAR or fewer < 1.1:
            return None
        if fewer > CLEAR * gain and math.isnan(change.worse.memory_instructions):
            return None  # more went than idle threads account for, and these counters cannot show what
        evidence = sentence(
            f"Active threads per warp {change.moved(lambda k: k.lanes)}",
            f"instructions {change.moved(lambda k: k.instructions)}",
        )
        return Finding(evidence, cut(gain, *_TERMS, "l1", "memory_wait"))
