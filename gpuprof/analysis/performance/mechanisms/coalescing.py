"""Warps whose threads touch scattered addresses, and so fetch sectors that they barely use."""

import math

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import (
    ACCESS_METRICS,
    Claim,
    Mechanism,
    Remedy,
    cut,
    without,
)
from gpuprof.analysis.performance.terms import MEMORY_TERMS, OPERAND_TERMS, Term
from gpuprof.analysis.performance.thresholds import CLEAR, REPLAYING, SCATTERED, SLIGHT, STRADDLING, STRONG
from gpuprof.analysis.resources.traffic import SECTORS_PER_LINE
from gpuprof.causes import Cause

_TERMS = (*MEMORY_TERMS, Term.SHARED_WAIT)
# L2 looks up a line at a time, so a sector that comes alone costs it more than one that comes with others.
_LOOKUP_GAIN = 1.5
_NARROWER_DATA = 2  # without the ideal count, this many times fewer sectors could as well be half the width
_CHANGE = (
    "Make neighbouring threads touch neighbouring addresses: let threadIdx.x run along the "
    "contiguous dimension, keep fields in separate arrays, or reorder through shared memory."
)


class Coalescing(Mechanism):
    cause = Cause.COALESCING
    as_gain = "coalescing global memory accesses"
    as_loss = "worse coalescing of global memory accesses"
    order = 130
    brings = (Cause.CACHE_LOCALITY, Cause.INSTRUCTION_PARALLELISM)
    costs = (Cause.SYNCHRONIZATION, Cause.CHEAPER_MATH)
    needs = ("global_sectors", *ACCESS_METRICS)
    shown_by = (q.SECTOR_EXCESS, q.GLOBAL_SECTORS)
    located_by = "excess_global_sectors"

    def advise(self, kernel: Facts) -> Remedy | None:
        excess = kernel.sector_excess
        if not excess > CLEAR:
            return _advise_by_load(kernel) if math.isnan(excess) else None
        gain = _overall_excess(kernel)
        # A cache may already absorb the waste: only traffic beyond the bytes used can go.
        in_l2 = first_known(ratio(kernel.l2_bytes, kernel.global_bytes), math.sqrt(gain))
        return Remedy(
            cut(without(_scattered_share_of_l1(kernel) * (1 - 1 / excess)), Term.L1)
            | cut(min(in_l2, gain) * (_LOOKUP_GAIN if in_l2 > CLEAR else 1), Term.L2)
            | cut(min(ratio(kernel.dram_bytes, kernel.global_bytes), gain), Term.DRAM)
            | cut(math.sqrt(gain), Term.MEMORY_WAIT)
            | cut(gain if kernel.shared_passes == 0 else math.sqrt(gain), Term.SHARED_WAIT),
            Evidence(
                "Global loads and stores touch {} the sectors that they need, so only {} of the bytes that "
                "they move are used.",
                Amount(q.SECTOR_EXCESS.label, excess, Unit.FACTOR),
                Amount("Global bytes used", 1 / excess, Unit.SHARE),
            ),
            _CHANGE,
        )

    def explain(self, change: Change) -> Claim | None:
        if math.isnan(change.worse.sector_excess + change.better.sector_excess):
            return self._explain_by_requests(change)
        gain = change.drop(_overall_excess)
        if not change.replaces_its_loads:
            gain /= change.sectors_saved_by_widening
        # A little excess also comes of misaligned rows, and of windows that a tile replaces.
        is_doubtful = change.replaces_its_loads or math.isnan(change.fall(q.GLOBAL_REQUESTS))
        if is_doubtful and not change.worse.sector_excess > STRADDLING:
            return None
        conflicts = change.rise(lambda k: first_known(k.wavefront_excess, 1))
        if change.replaces_its_loads and conflicts > SCATTERED:
            return None  # the accesses are as scattered in shared memory
        # A details page has no requests to show wider accesses, which waste fewer sectors too.
        if math.isnan(change.fall(q.GLOBAL_REQUESTS)) and _may_have_widened(change):
            return None
        # Narrower elements leave more of each sector unused, though no more sectors are touched.
        gain = min(gain, change.fall(lambda k: k.touched_bytes))
        least = SLIGHT if change.had_gaps else CLEAR
        if not gain > least or change.widens_by_aligning or change.stops_straddling:
            return None
        # Shared accesses and spills keep their parts of L1 and L2.
        worse, gone = change.worse, 1 - 1 / gain
        of_l2 = first_known(ratio(worse.touched_bytes, worse.asked_bytes), 1)
        cuts = cut(gain, *_TERMS) | cut(without(of_l2 * gone), Term.L2, Term.DRAM)
        if worse.shared_passes + worse.local_requests > 0:
            cuts |= cut(without(_scattered_share_of_l1(worse) * gone), *OPERAND_TERMS)
        return Claim(self, Evidence("Global sectors {}.", change.moved(q.SECTOR_EXCESS)), cuts)

    def _explain_by_requests(self, change: Change) -> Claim | None:
        gain = min(change.drop(q.SECTORS_PER_REQUEST), change.fall(q.GLOBAL_SECTORS))
        if not gain > _NARROWER_DATA * CLEAR:
            return None
        evidence = Evidence("Sectors for each global request {}.", change.moved(q.SECTORS_PER_REQUEST))
        return Claim(self, evidence, cut(gain, *_TERMS), confidence="medium")


def _may_have_widened(change: Change) -> bool:
    """There are fewer accesses, and L1 had served most of the repeats."""
    fewer = change.fall(lambda k: k.pipe_cycles("load_store"))
    return fewer > STRONG and not change.fall(lambda k: k.busy("l2") * k.time_ns) > STRONG


def _advise_by_load(kernel: Facts) -> Remedy | None:
    """With shared memory in use, a busy L1 alone is likelier to be its banks."""
    unit = "l2" if kernel.replays("l2") > REPLAYING or kernel.shared_bytes_per_block > 0 else "l1"
    if not kernel.replays(unit) > REPLAYING:
        return None
    words = "{} is {} as busy as the SMs while DRAM has room, as with scattered accesses. Spills look alike."
    evidence = Evidence(
        words, unit.upper(), Amount("Load against the SMs'", kernel.replays(unit), Unit.FACTOR)
    )
    return Remedy(cut(REPLAYING, *_TERMS), evidence, _CHANGE, "low")


def _overall_excess(kernel: Facts) -> float:
    """The excess over all global traffic, of which bulk copies are never scattered."""
    return 1 + (kernel.sector_excess - 1) * first_known(ratio(kernel.thread_bytes, kernel.global_bytes), 1)


def _scattered_share_of_l1(kernel: Facts) -> float:
    """L1 passes a line of sectors each cycle, but a scattered request needs a cycle for each one."""
    passes = kernel.total("global_sectors") * (1 - (1 - 1 / SECTORS_PER_LINE) / kernel.sector_excess)
    return ratio(
        passes, passes + first_known(kernel.shared_passes + kernel.local_requests, kernel.shared_passes, 0)
    )
