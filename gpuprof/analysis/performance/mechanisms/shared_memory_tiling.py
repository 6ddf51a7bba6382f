"""Operands fetched from global memory again and again, where shared memory could have kept them."""

import math

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.mechanisms.less_work import work_saved
from gpuprof.analysis.performance.mechanisms.mechanism import ACCESS_METRICS, Claim, Mechanism, Remedy, cut
from gpuprof.analysis.performance.mechanisms.precision import narrowing
from gpuprof.analysis.performance.terms import INSTRUCTION_TERMS, MEMORY_TERMS, Term
from gpuprof.analysis.performance.thresholds import CLEAR, SOME_REUSE, STRONG, WORTH_TILING, steady
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

RESHAPED_BY_TILING = (*MEMORY_TERMS, *INSTRUCTION_TERMS, Term.SHARED_WAIT, Term.BARRIERS, Term.BLOCK_STARTS)
_TILE_REUSE = 16  # the reuse that a tile of ordinary size captures
# Shared memory has L1's data path, but needs no tag lookup and no 64-bit address.
_CHEAPER_LOADS = cut(1.5, Term.L1, Term.LOAD_STORE, *INSTRUCTION_TERMS)
_NEW_USE = 2  # times the passes through shared memory: a tile, where there was at most a reduction


class SharedMemoryTiling(Mechanism):
    cause = Cause.SHARED_MEMORY_TILING
    as_gain = as_loss = "the change in shared-memory tiling"
    order = 100
    brings = (Cause.INSTRUCTION_PARALLELISM, Cause.CHEAPER_MATH, Cause.SYNCHRONIZATION)
    costs = (*brings, Cause.CACHE_LOCALITY)
    needs = ("shared_loads", "ideal_shared_wavefronts", "dram_read_bytes", *ACCESS_METRICS)
    shown_by = (q.GLOBAL_REQUESTS, q.L2_BYTES)

    def advise(self, kernel: Facts) -> Remedy | None:
        untiled = kernel.repeats_global_loads and not kernel.loads_mostly_async
        if not (untiled and kernel.reuse < math.inf):
            return _advise_larger_tiles(kernel)
        if kernel.warp_threads < WARP_SIZE:
            return None  # too few threads to share a tile
        kept = min(kernel.reuse, _TILE_REUSE)
        return Remedy(
            _CHEAPER_LOADS
            | cut(min(ratio(kernel.l2_bytes, kernel.global_bytes / kept), kept), Term.L2)
            | cut(math.sqrt(kept), Term.MEMORY_WAIT),
            Evidence(
                "Threads load {} from global memory, {} what DRAM delivers: the same data is fetched again "
                "and again.",
                q.LOADED_BYTES.per_launch(kernel),
                Amount("Bytes loaded against DRAM reads", kernel.reuse, Unit.FACTOR),
            ),
            "Let each block copy a tile into shared memory once, and compute from there.",
            # Without the ideal count, sectors that strided loads half use look like loads repeated.
            "high" if kernel.sector_excess > 0 else "low",
        )

    def explain(self, change: Change) -> Claim | None:
        gain = change.fall(q.LOADED_BYTES) / (work_saved(change) * narrowing(change))
        if not (gain > CLEAR and shared_use(change.better) > 0):
            return None
        loaded = Evidence("Bytes loaded from global memory {}", change.moved(q.LOADED_BYTES))
        if gain > STRONG and change.rise(shared_use) * change.work > _NEW_USE:
            evidence = Evidence("{}, and shared loads {}.", loaded, change.moved(q.SHARED_LOADS))
            if not evidence.is_known:
                evidence = Evidence("{}; only one version uses shared memory.", loaded)
            return Claim(self, evidence, owns=RESHAPED_BY_TILING)
        # Larger tiles, unless it is the elements that shrank or each thread's own tile that grew.
        same_threads = steady(change.fall(q.THREADS)) or change.better.loads_mostly_bulk
        same_output = steady(change.fall(q.STORED_BYTES))
        is_larger = (same_threads and change.rise(q.SHARED_BYTES) > CLEAR) or change.only_fills_less
        if not (is_larger and same_output and change.worse.reuse > SOME_REUSE):
            return None
        evidence = Evidence("{}, and a block's shared memory {}.", loaded, change.moved(q.SHARED_BYTES))
        return Claim(self, evidence, owns=RESHAPED_BY_TILING, confidence="medium")


def _advise_larger_tiles(kernel: Facts) -> Remedy | None:
    """A tile twice as long each way loads half as much for each output, and has four times the sums."""
    tiled = kernel.loads_mostly_async or kernel.stages_tiles
    has_room = kernel.occupancy is not None and kernel.occupancy.blocks_per_sm > 2 and kernel.waves > 1
    if not (tiled and has_room and WORTH_TILING < kernel.reuse < math.inf):
        return None
    is_starved = kernel.works_mostly_on_tensor_cores and kernel.busy("tensor") < LIMITING / 2
    if not (kernel.busy("l2") > LIMITING or is_starved):
        return None
    return Remedy(
        cut(2, Term.L2, Term.L1, Term.LOAD_STORE, Term.MEMORY_WAIT, *INSTRUCTION_TERMS),
        Evidence(
            "Filling tiles keeps L2 {} busy: blocks load {} what DRAM delivers.",
            Amount("L2 load", kernel.busy("l2"), Unit.SHARE),
            Amount("Bytes loaded against DRAM reads", kernel.reuse, Unit.FACTOR),
        ),
        "Give each block a larger tile of the output, so that it uses each loaded operand more often.",
        "medium",
    )


def shared_use(kernel: Facts) -> float:
    """A count that is zero if shared memory goes unread. A conflict shows only that it is read."""
    passes, conflicts = kernel.total("ideal_shared_wavefronts"), kernel.total("bank_conflicts")
    return first_known(passes, kernel.shared_loads, min(conflicts, 1))
