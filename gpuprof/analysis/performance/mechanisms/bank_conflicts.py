"""Threads of a warp that need the same bank of shared memory, and so take turns."""

import math
from dataclasses import replace

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.mechanisms.atomics import shared_atomics_dominate
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut, without
from gpuprof.analysis.performance.terms import Term
from gpuprof.analysis.performance.thresholds import CLEAR, REPLAYING, SLIGHT
from gpuprof.causes import Cause

_CHANGE = (
    "Pad each row of the shared array (by one element, or by 16 bytes for vector and matrix "
    "loads), or swizzle its columns."
)
# A version that leaves shared memory alone has no conflicts.
_EXCESS = replace(q.WAVEFRONT_EXCESS, formula=lambda k: 1 if k.shared_passes == 0 else k.wavefront_excess)


class BankConflicts(Mechanism):
    cause = Cause.BANK_CONFLICTS
    as_gain = "removing shared-memory bank conflicts"
    as_loss = "adding shared-memory bank conflicts"
    as_optimization = "removing bank conflicts"
    order = 170
    brings = (Cause.INSTRUCTION_PARALLELISM,)
    costs = (Cause.CHEAPER_MATH, Cause.INSTRUCTION_PARALLELISM)
    needs = ("shared_wavefronts", "ideal_shared_wavefronts")
    shown_by = (q.WAVEFRONT_EXCESS,)
    located_by = "excess_shared_wavefronts"

    def advise(self, kernel: Facts) -> Remedy | None:
        excess = kernel.wavefront_excess
        if math.isnan(excess) and kernel.shared_bytes_per_block > 0 and kernel.replays("l1") > REPLAYING:
            return None if kernel.replays("l2") > REPLAYING else _advise_by_load(kernel)
        if not excess > CLEAR or shared_atomics_dominate(kernel):
            return None
        return Remedy(
            cut(without(_conflict_share_of_l1(kernel)), Term.L1) | cut(excess, Term.SHARED_WAIT),
            Evidence(
                "Shared-memory accesses need {} number of wavefronts, because threads of a warp hit the same "
                "bank.",
                q.WAVEFRONT_EXCESS.of(kernel),
            ),
            _CHANGE,
        )

    def explain(self, change: Change) -> Claim | None:
        gain = change.drop(_EXCESS)
        # The ratio also falls where accesses without conflicts are added.
        if not gain > SLIGHT or change.fall(lambda k: k.total("excess_shared_wavefronts")) < SLIGHT:
            return None
        # Global loads and stores queue behind the replays, in the same pipe.
        queue = without(_conflict_share_of_l1(change.worse) * change.worse.busy("l1"))
        return Claim(
            self,
            Evidence("Shared-memory wavefronts {}.", change.moved(_EXCESS)),
            cut(gain, Term.L1, Term.SHARED_WAIT) | cut(min(queue, gain), Term.MEMORY_WAIT),
        )


def _advise_by_load(kernel: Facts) -> Remedy:
    words = "L1 is {} as busy as the SMs, as with bank conflicts. Scattered global accesses look alike."
    evidence = Evidence(words, Amount("Load against the SMs'", kernel.replays("l1"), Unit.FACTOR))
    return Remedy(cut(REPLAYING, Term.L1, Term.SHARED_WAIT), evidence, _CHANGE, "low")


def _conflict_share_of_l1(kernel: Facts) -> float:
    replays = kernel.shared_passes * (1 - 1 / kernel.wavefront_excess)
    return first_known(ratio(replays, kernel.l1_cycles), 1 - 1 / kernel.wavefront_excess)
