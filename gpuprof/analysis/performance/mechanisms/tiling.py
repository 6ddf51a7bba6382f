"""Operands fetched again and again, where shared memory or registers could have kept them."""

import math

from gpuprof import units
from gpuprof.analysis.performance.account import INSTRUCTIONS, MEMORY
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import (
    ACCESS_METRICS,
    CLEAR,
    Change,
    Finding,
    Mechanism,
    Remedy,
    cut,
    sentence,
    steady,
    whole,
    without,
)
from gpuprof.analysis.performance.mechanisms.vectorization import fills_a_tile_by_words
from gpuprof.analysis.resources.traffic import LINE_BYTES
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

_RESHAPED = (*MEMORY, *INSTRUCTIONS, "shared_wait", "barriers", "block_starts")
_BROUGHT = (Cause.CACHE_LOCALITY, Cause.INSTRUCTION_PARALLELISM, Cause.CHEAPER_MATH, Cause.SYNCHRONIZATION)


class SharedMemoryTiling(Mechanism):
    cause = Cause.SHARED_MEMORY_TILING
    needs = ("shared_loads", "ideal_shared_wavefronts", "dram_read_bytes", *ACCESS_METRICS)
    brings = _BROUGHT
    costs = (*brings, Cause.OCCUPANCY, Cause.DIVERGENCE, Cause.REGISTER_TILING)

    def advise(self, kernel: Facts) -> Remedy | None:
        untiled = kernel.shared_loads < kernel.load_requests / 2 and not kernel.async_share > 0.5
        if not (3 < kernel.reuse < math.inf and untiled and kernel.loads_per_thread > 4):
            return None
        kept = min(kernel.reuse, 16)  # the reuse that a tile of ordinary size captures
        return Remedy(
            # Shared memory has L1's data path, but needs no tag lookup and no 64-bit address.
            cut(1.5, "l1", "load_store", *INSTRUCTIONS)
            | cut(min(ratio(kernel.l2_bytes, kernel.global_bytes / kept), kept), "l2")
            | cut(math.sqrt(kept), "memory_wait"),
            f"Threads load {units.size(kernel.loaded_bytes / kernel.launches)} from global memory, "
            f"{units.factor(kernel.reuse)} what DRAM delivers: the same data is fetched again and again.",
            "Let each block copy a tile into shared memory once, and compute from there.",
        )

    def explain(self, change: Change) -> Finding | None:
        gain = change.fall(lambda k: k.loaded_bytes)
        if not (gain > CLEAR and _shared_use(change.better) > 0):
            return None
        loaded = f"Bytes loaded from global memory {change.moved(lambda k: k.loaded_bytes, units.size)}"
        if gain > 1.5 and change.rise(_shared_use) * change.work > 2:
            if math.isnan(change.worse.shared_loads + change.better.shared_loads):
                return Finding(f"{loaded}; only one version uses shared memory.", owns=_RESHAPED)
            shared = change.moved(lambda k: k.shared_loads)
            return Finding(f"{loaded}, and shared loads {shared}.", owns=_RESHAPED)
        # Larger tiles, unless it is the elements that shrank or each thread's own tile that grew.
        same_threads = steady(change.fall(lambda k: k.threads)) or change.better.bulk_share > 0.5
        same_output = steady(change.fall(lambda k: k.stored_bytes))
        larger = change.rise(lambda k: k.shared_bytes_per_block) > CLEAR
        if not (same_threads and same_output and larger and change.worse.reuse > 2):
            return None
        tile = change.moved(lambda k: k.shared_bytes_per_block, units.size)
        return Finding(f"{loaded}, and a block's shared memory {tile}.", owns=_RESHAPED, confidence="medium")


def _shared_use(kernel: Facts) -> float:
    """A count that is zero if shared memory goes unread. A conflict shows only that it is read."""
    passes, conflicts = kernel.total("ideal_shared_wavefronts"), kernel.total("bank_conflicts")
    return first_known(passes, kernel.shared_loads, min(conflicts, 1))


class RegisterTiling(Mechanism):
    cause = Cause.REGISTER_TILING
    needs = ("shared_loads", "ideal_shared_wavefronts", "registers", *ACCESS_METRICS)
    brings = _BROUGHT
    costs = (*brings, Cause.OCCUPANCY, Cause.GRID_SIZE)

    def advise(self, kernel: Facts) -> Remedy | None:
        per_load = kernel.flops_per_load
        multiply_adds = kernel.operations("ffma", "dfma", "hfma")
        fed_by_loads = 0.7 < per_load < 12 and multiply_adds > kernel.flops / 5
        if not (fed_by_loads and _operand_reuse(kernel) > 6 and kernel.instructions > 0):
            return None
        if fills_a_tile_by_words(kernel):
            return None  # its loads should widen
        # A 4 x 4 tile of outputs needs a quarter of the loads. Without shared memory to feed it, the
        # threads that are left seldom hide the latency of more than a 2 x 2 tile.
        gain = min(4, 16 / per_load) if kernel.loads_mostly_shared else 1.4
        loads = (kernel.load_requests + kernel.shared_loads) / kernel.instructions
        if loads < 0.1:
            return None
        # A load takes its address arithmetic with it.
        overhead = min(2 * loads, 1 - multiply_adds / WARP_SIZE / kernel.instructions)
        return Remedy(
            cut(gain, "l1", "load_store", "shared_wait", "memory_wait", "l2", "barrier_unit", "alu")
            | cut(without(overhead * (1 - 1 / gain)), "issue", "execution", "arithmetic_wait"),
            f"Each load feeds only {units.figures(per_load)} FLOPs, so loads make up "
            f"{units.percent(loads)} of the instructions.",
            "Give each thread several outputs (4 x 4, say), so that an operand in a register is used "
            "several times.",
        )

    def explain(self, change: Change) -> Finding | None:
        coarser = change.fall(lambda k: k.threads) > 1.5
        gain = change.fall(lambda k: k.operand_passes)
        if math.isnan(gain):
            return _explain_by_shape(change) if coarser else None
        had_reuse = _operand_reuse(change.worse) > 2 and change.worse.flops_per_load > 0.5
        more_per_load = change.rise(lambda k: k.flops_per_load) > CLEAR
        more_registers = change.rise(lambda k: k.registers) > CLEAR
        if not (gain > CLEAR and had_reuse and more_per_load and (coarser or more_registers)):
            return None
        return Finding(
            sentence(
                f"FLOPs for each load {change.moved(lambda k: k.flops_per_load)}",
                f"registers a thread {change.moved(lambda k: k.registers, whole)}",
            ),
            cut(gain, "l1", "load_store", "shared_wait"),
            _RESHAPED,
            confidence="high" if coarser else "medium",
        )


def _operand_reuse(kernel: Facts) -> float:
    """How many times each byte from DRAM passes through L1 or shared memory."""
    return ratio(kernel.operand_passes * LINE_BYTES, kernel.dram_read_bytes)


def _explain_by_shape(change: Change) -> Finding | None:
    """With no count of shared loads: fewer threads made the same output from fewer global loads."""
    same_output = steady(change.fall(lambda k: k.total("global_store_requests")), 1.05)
    if not (same_output and change.fall(lambda k: k.loaded_bytes) > 1.5 and _shared_use(change.worse) > 0):
        return None
    threads = change.moved(lambda k: k.threads)
    loaded = change.moved(lambda k: k.loaded_bytes, units.size)
    evidence = f"For the same output, threads {threads}, and bytes loaded from global memory {loaded}."
    return Finding(evidence, owns=_RESHAPED, confidence="low")
