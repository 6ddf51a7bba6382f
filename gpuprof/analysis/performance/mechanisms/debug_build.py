"""Device code that was compiled without optimization, as by nvcc -G."""

from gpuprof.analysis.evidence import Amount, Evidence, Unit, joined
from gpuprof.analysis.instructions.opcodes import is_unoptimized
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut
from gpuprof.analysis.performance.terms import WORK_TERMS, Term
from gpuprof.analysis.performance.thresholds import STRONG
from gpuprof.causes import Cause

_BLOAT = 10  # times the instructions: nothing is inlined, unrolled or kept in its register
# Cycles. A scheduled instruction waits at most for the one before, 4 to 6 cycles. With -G it waits about 14.
_UNSCHEDULED = 9
_IN_USE = 0.1  # of a pipe's peak


class DebugBuild(Mechanism):
    cause = Cause.DEBUG_BUILD
    as_gain, as_loss = "compiling with optimization", "compiling without optimization"
    order = 45
    shown_by = (q.INSTRUCTIONS,)

    def advise(self, kernel: Facts) -> Remedy | None:
        if not (sign := sign_of_no_optimizer(kernel)):
            return None
        return Remedy(
            cut(_BLOAT, *(term for term in WORK_TERMS if term != Term.DRAM)),
            sign,
            "Compile without -G. For source lines in a profile, -lineinfo is enough.",
            "high" if is_unoptimized(kernel.main) else "medium",
        )

    def explain(self, change: Change) -> Claim | None:
        sign = sign_of_no_optimizer(change.worse)
        if not sign or sign_of_no_optimizer(change.better) or not change.fall(q.INSTRUCTIONS) > STRONG:
            return None
        moved = Evidence("Instructions {}: one version is unoptimized.", change.moved(q.INSTRUCTIONS))
        return Claim(self, joined(moved, sign), owns=WORK_TERMS, is_other_code=True)


def sign_of_no_optimizer(kernel: Facts) -> Evidence | None:
    if (unoptimized := is_unoptimized(kernel.main)) is not None:
        words = "The code moves registers to themselves, which any optimizer removes."
        return Evidence(words) if unoptimized else None
    # Matrix instructions, and FP64 on a slow pipe, have long fixed stalls in any build.
    has_slow_pipes = kernel.busy("tensor") > _IN_USE or kernel.busy("fp64") > _IN_USE
    stall = kernel.mean("stall_wait")
    if has_slow_pipes or not stall > _UNSCHEDULED:
        return None
    words = "Each instruction is followed by a fixed stall of {} cycles, as in unscheduled code."
    return Evidence(words, Amount("Fixed stall for each instruction", stall, Unit.NUMBER))
