"""Kernels that only copy or transpose data for the next one."""

import math
from collections.abc import Iterable, Sequence

from gpuprof.analysis.evidence import Amount, Confidence, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, SequenceRemedy, cut
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import (
    CLAIMABLE_TERMS,
    WORK_TERMS,
    Term,
)
from gpuprof.analysis.performance.thresholds import (
    MOSTLY,
    SLIGHT,
    STRONG,
    steady,
)
from gpuprof.causes import Cause
from gpuprof.libraries.kernels import may_cast, only_rearranges

_GONE = 100  # times smaller
_INDEXING = 50  # instructions an access: a copy needs fewer even to divide its index into several dimensions


class Layout(Mechanism):
    cause = Cause.LAYOUT
    as_gain, as_loss = "rearranging less data", "rearranging more data"
    order = 35
    shown_by = (q.LAUNCHES, q.DRAM_BYTES)

    def advise_sequence(self, kernels: Sequence[Facts]) -> Iterable[SequenceRemedy]:
        copies = [kernel for kernel in kernels if only_rearranges(kernel.main.name) and only_copies(kernel)]
        if copies and len(copies) < len(kernels):
            time = Amount("Time", sum(kernel.time_ns for kernel in copies), Unit.NANOSECONDS)
            yield SequenceRemedy(
                {kernel: cut(_GONE, *WORK_TERMS, Term.LAUNCH, Term.EXCESS_WAIT) for kernel in copies},
                Evidence("Kernels that only copy or transpose take {}.", time),
                "Drop those that the next operator does not need: products take transposed views.",
                "low",
            )

    def explain(self, change: Change) -> Claim | None:
        worse, better = change.worse, change.better
        saved = _COPYING(worse) - _COPYING(better)
        leads = saved > MOSTLY * (worse.time_ns - better.time_ns) > 0
        if not (worse.launches > better.launches and saved > 0 and (leads or drops_only_copies(change))):
            return None
        evidence = Evidence("Time in kernels that only copy or transpose {}.", change.moved(_COPYING))
        confidence: Confidence = "high" if worse.flops >= 0 else "medium"
        if leads:
            return Claim(self, evidence, owns=CLAIMABLE_TERMS, confidence=confidence, is_other_code=True)
        # The mean of what dropping them gains as the first change, and as the last.
        gain = math.sqrt((1 + saved / better.time_ns) / (1 - saved / worse.time_ns))
        return Claim(self, evidence, cut(gain, *WORK_TERMS), confidence=confidence)


def drops_only_copies(change: Change) -> bool:
    worse, better = (
        sum(kernel.launches for kernel in side.kernels if not only_copies(Facts([kernel])))
        for side in (change.worse, change.better)
    )
    return 0 < worse <= better


def may_only_copy(kernel: Facts) -> bool:
    return _computes_nothing(kernel) and steady(ratio(kernel.loaded_bytes, kernel.stored_bytes), SLIGHT)


def _computes_nothing(kernel: Facts) -> bool:
    """A sort or a hash has no FLOPs either, but many instructions."""
    return kernel.flops == 0 and not kernel.instructions > _INDEXING * kernel.global_requests


def only_copies(kernel: Facts) -> bool:
    """A user's kernel with no FLOPs may still compute, so it counts only if it also reorders."""
    reorders = _computes_nothing(kernel) and (kernel.sector_excess > STRONG or kernel.shared_passes > 0)
    # A cast has the same name as a copy.
    growth = ratio(kernel.loaded_bytes, kernel.stored_bytes)
    same_bytes = not may_cast(kernel.main.name) if math.isnan(growth) else steady(growth)
    return same_bytes and (reorders or only_rearranges(kernel.main.name))


def _time_in_copies(facts: Facts) -> float:
    """Beside a kernel that does something else."""
    copies = [kernel for kernel in facts.kernels if only_copies(Facts([kernel]))]
    return sum(kernel.total_ns or 0 for kernel in copies) if len(copies) < len(facts.kernels) else 0


_COPYING = Quantity("Time in copies", Unit.NANOSECONDS, _time_in_copies)
