"""Data that is used again, but too late for a cache to still hold it."""

import math

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.account import Cuts
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.mechanisms.mechanism import (
    ACCESS_METRICS,
    Claim,
    Mechanism,
    Remedy,
    cut,
    without,
)
from gpuprof.analysis.performance.mechanisms.precision import HALVED, narrowing
from gpuprof.analysis.performance.terms import Term
from gpuprof.analysis.performance.thresholds import CLEAR, WORTH_TILING, steady
from gpuprof.causes import Cause

_TERMS = (Term.DRAM, Term.L2, Term.MEMORY_WAIT)
_OVERFLOWING = 2  # DRAM reads of this many times L2's size cannot all be kept
_AVOIDABLE = 0.5  # of the DRAM reads; counters do not show how many are repeats
_DRAM_IN_THE_WAY = 0.3  # of its peak: with no stalls to go by, only a busy DRAM shows that traffic cost time
_CHANGE = (
    "If the inputs are smaller than that traffic, order blocks or passes so that those which share data run "
    "together and their working set fits in L2."
)


class CacheLocality(Mechanism):
    cause = Cause.CACHE_LOCALITY
    as_gain = "better cache locality"
    as_loss = "worse cache locality"
    order = 190
    brings = (Cause.INSTRUCTION_PARALLELISM,)
    needs = ("dram_read_bytes", "dram_write_bytes", "l2_sm_sectors", *ACCESS_METRICS)
    shown_by = (q.DRAM_BYTES, q.L2_HIT_RATE)

    def advise(self, kernel: Facts) -> Remedy | None:
        # Counters do not show how large the data is. That it is read again shows only where some reads hit.
        cache = kernel.main.device.l2_bytes or math.inf
        read = kernel.dram_read_bytes
        reuse = ratio(kernel.l2_bytes - kernel.stored_bytes, read)
        overflows = read / kernel.launches > _OVERFLOWING * cache
        # A gather reads whole sectors for its few bytes, and each again if L2 has lost it.
        if kernel.sector_excess > CLEAR:
            reuse = ratio(read, kernel.loaded_bytes)
        spills = kernel.local_requests > 0  # which also pass through L2 several times
        if spills or not (overflows and kernel.busy("dram") > _DRAM_IN_THE_WAY):
            return None
        if not reuse > CLEAR:
            return _advise_checking_the_size(kernel, cache)
        return Remedy(
            _without_repeats(kernel),
            Evidence(
                "Blocks share data (L2 serves {} what DRAM delivers), yet {} come from DRAM, against an L2 "
                "cache of {}.",
                Amount("L2 reads against DRAM reads", reuse, Unit.FACTOR),
                q.DRAM_READS.per_launch(kernel),
                Amount("L2 size", cache, Unit.BYTES),
            ),
            _CHANGE,
            "low",
        )

    def explain(self, change: Change) -> Claim | None:
        asked, used = change.fall(lambda k: k.asked_bytes), change.fall(q.GLOBAL_BYTES)
        if math.isnan(asked):
            return self._explain_by_hit_rate(change)
        # Traffic that fell because the code asked for less is another cause's doing.
        # The arrays that narrower elements halve may be a small part of that, and all of the misses.
        asked = max(asked, used, HALVED if narrowing(change) > 1 else 1)
        dram = change.fall(q.DRAM_BYTES) / asked
        # L1 is small, so its hit rate moves with any change in what is loaded.
        l2 = 1 if used > CLEAR else change.fall(q.L2_BYTES) / asked
        if not (dram > CLEAR or l2 > CLEAR):
            return None
        traffic = q.DRAM_BYTES if dram > CLEAR else q.L2_BYTES
        return Claim(
            self,
            Evidence(
                "{} {}, while the bytes that the code asked for {}.",
                traffic.label,
                change.moved(traffic),
                change.moved(q.GLOBAL_BYTES),
            ),
            cut(dram, Term.DRAM, Term.L2)
            | cut(l2, Term.L1)
            | cut(max(first_known(dram, 1), l2), Term.L2)
            | cut(change.drop(lambda k: k.mean_latency), Term.MEMORY_WAIT),
        )

    def _explain_by_hit_rate(self, change: Change) -> Claim | None:
        gain = change.fall(q.DRAM_BYTES)
        fewer_misses = change.drop(lambda k: 100 - k.mean("l2_hit_rate")) > CLEAR
        as_much_work = steady(change.fall(q.INSTRUCTIONS))
        if not (
            gain > CLEAR and fewer_misses and as_much_work and change.worse.busy("dram") > _DRAM_IN_THE_WAY
        ):
            return None
        evidence = Evidence(
            "DRAM traffic {}, and the L2 hit rate {}.",
            change.moved(q.DRAM_BYTES),
            change.moved(q.L2_HIT_RATE),
        )
        return Claim(self, evidence, cut(gain, *_TERMS), confidence="medium")


def _advise_checking_the_size(kernel: Facts, cache: float) -> Remedy | None:
    """Data that L2 has always lost by the time it is read again leaves the counts of a stream. An
    elementwise kernel, which stores about as much as it loads, is one."""
    declared = kernel.main.variant and kernel.main.variant.bytes
    if kernel.has_a_library_kernel or (declared and kernel.dram_bytes < CLEAR * declared * kernel.launches):
        return None
    if not (
        kernel.busy("dram") > LIMITING and kernel.dram_read_bytes > WORTH_TILING * CLEAR * kernel.stored_bytes
    ):
        return None
    evidence = Evidence(
        "{} come from DRAM, against an L2 cache of {}. Counters cannot show whether any of it is read twice.",
        q.DRAM_READS.per_launch(kernel),
        Amount("L2 size", cache, Unit.BYTES),
    )
    return Remedy(_without_repeats(kernel), evidence, _CHANGE, "low", removes_no_waste=True)


def _without_repeats(kernel: Facts) -> Cuts:
    return cut(without(_AVOIDABLE * ratio(kernel.dram_read_bytes, kernel.dram_bytes)), *_TERMS)
