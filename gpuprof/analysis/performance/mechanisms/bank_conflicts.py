"""Threads of a warp that need the same bank of shared memory, and so take turns."""

from gpuprof import units
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.mechanisms.atomics import shared_atomics_dominate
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


class BankConflicts(Mechanism):
    cause = Cause.BANK_CONFLICTS
    needs = ("shared_wavefronts", "ideal_shared_wavefronts")
    brings = (Cause.INSTRUCTION_PARALLELISM,)
    costs = (Cause.CHEAPER_MATH, Cause.INSTRUCTION_PARALLELISM)

    def advise(self, kernel: Facts) -> Remedy | None:
        excess = kernel.wavefront_excess
        if not excess > CLEAR or shared_atomics_dominate(kernel):
            return None
        return Remedy(
            cut(without(_conflict_share_of_l1(kernel)), "l1") | cut(excess, "shared_wait"),
            f"Shared-memory accesses need {units.factor(excess)} the ideal number of wavefronts, because "
            "threads of a warp hit the same bank.",
            "Pad each row of the shared array (by one element, or by 16 bytes for vector and matrix "
            "loads), or swizzle its columns.",
        )

    def explain(self, change: Change) -> Finding | None:
        # A version that leaves shared memory alone has no conflicts.
        def excess(kernel: Facts) -> float:
            return 1 if kernel.shared_passes == 0 else kernel.wavefront_excess

        gain = change.drop(excess)
        if not gain > 1.1 or change.fall(lambda k: k.shared_passes * (1 - 1 / excess(k))) < CLEAR:
            return None
        moved = change.moved(excess, lambda times: f"{units.factor(times)} the ideal")
        # Global loads and stores queue behind the replays, in the same pipe.
        queue = without(_conflict_share_of_l1(change.worse) * change.worse.busy("l1"))
        return Finding(
            f"Shared-memory wavefronts {moved}.",
            cut(gain, "l1", "shared_wait") | cut(min(queue, gain), "memory_wait"),
        )


def _conflict_share_of_l1(kernel: Facts) -> float:
    replays = kernel.shared_passes * (1 - 1 / kernel.wavefront_excess)
    return first_known(ratio(replays, kernel.l1_cycles), 1 - 1 / kernel.wavefront_excess)
