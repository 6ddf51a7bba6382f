"""Instructions that only some of a warp's threads take part in."""

import math

from gpuprof.analysis.evidence import Evidence, listed
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut
from gpuprof.analysis.performance.terms import INSTRUCTION_TERMS, Term
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

_TERMS = (*INSTRUCTION_TERMS, Term.FP64, Term.SPECIAL, Term.SM, Term.LOAD_STORE, Term.SHARED_WAIT)


class Divergence(Mechanism):
    cause = Cause.DIVERGENCE
    as_gain = "removing divergence within warps"
    as_loss = "more divergence within warps"
    as_optimization = "removing divergence"
    order = 180
    brings = (Cause.INSTRUCTION_PARALLELISM,)
    needs = ("active_lanes", "instructions")
    shown_by = (q.LANES,)

    def advise(self, kernel: Facts) -> Remedy | None:
        # One thread starts each bulk copy, by design.
        if not 0 < kernel.lanes < WARP_SIZE / CLEAR or kernel.loads_mostly_bulk:
            return None
        if kernel.warp_threads < CLEAR * kernel.lanes:
            return None  # the block has no more threads than that
        # A predicate that is false for a whole warp counts as idle threads too, and is no divergence.
        branched = kernel.converged_lanes < WARP_SIZE / CLEAR
        doubt = " Predicates may be switching off whole warps, which these counters cannot tell apart."
        return Remedy(
            cut(WARP_SIZE / kernel.lanes, *_TERMS),
            Evidence(
                "Only {} of a warp's 32 threads take part in the average instruction.{}",
                q.LANES.of(kernel),
                "" if branched else doubt,
            ),
            "Make the threads of a warp take the same path: sort or regroup the work, branch on the "
            "warp's index and not the thread's, and size blocks in multiples of 32.",
            "high" if branched else "low",
        )

    def explain(self, change: Change) -> Claim | None:
        # Threads that a block does not have are not idle.
        gain, fewer = change.rise(lambda k: k.lanes / k.warp_threads), change.fall(q.INSTRUCTIONS)
        if not gain > CLEAR or fewer < SLIGHT:
            return None
        if fewer > CLEAR * gain and math.isnan(change.worse.memory_instructions):
            return None  # more went than idle threads account for, and these counters cannot show what
        evidence = listed(
            Evidence("Active threads per warp {}", change.moved(q.LANES)),
            Evidence("instructions {}", change.moved(q.INSTRUCTIONS)),
        )
        return Claim(self, evidence, cut(gain, *_TERMS, Term.L1, Term.MEMORY_WAIT))
