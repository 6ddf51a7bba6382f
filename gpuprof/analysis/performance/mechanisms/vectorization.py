"""Loads and stores that move less than one instruction can."""

import math

from gpuprof import units
from gpuprof.analysis.performance.account import INSTRUCTIONS, Cuts
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import (
    ACCESS_METRICS,
    CLEAR,
    Change,
    Finding,
    Mechanism,
    Remedy,
    cut,
    steady,
    whole,
    without,
)
from gpuprof.analysis.resources.traffic import LINE_BYTES, SECTOR_BYTES
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

WIDEST_REQUEST_BYTES = 16 * WARP_SIZE
# The access itself, a 64-bit address, an index, a bounds test and a branch.
_INSTRUCTIONS_PER_ACCESS = 6
_LARGE_TILE = 4  # outputs a side


class Vectorization(Mechanism):
    cause = Cause.VECTORIZATION
    needs = ACCESS_METRICS
    brings = (Cause.INSTRUCTION_PARALLELISM, Cause.SYNCHRONIZATION)
    costs = (Cause.OCCUPANCY, Cause.GRID_SIZE, Cause.INSTRUCTION_PARALLELISM)

    def advise(self, kernel: Facts) -> Remedy | None:
        if fills_a_tile_by_words(kernel):
            return _advise_shared(kernel)
        gain = ratio(WIDEST_REQUEST_BYTES, kernel.bytes_per_request)
        contiguous = kernel.sector_excess < 2 and kernel.bytes_per_request >= SECTOR_BYTES
        if not (gain >= 1.9 and contiguous) or kernel.bulk_share > 0.5:
            return None
        if kernel.reuse > 3 and kernel.shared_loads < kernel.load_requests / 2:
            return None  # loads that repeat each other should go, not widen
        return Remedy(
            # A wider load also takes longer to return.
            cut(math.sqrt(gain), "memory_wait")
            | cut(gain, "block_starts")
            | _wider_global_accesses(kernel, gain),
            f"A warp's global access moves {whole(kernel.bytes_per_request)} of the {WIDEST_REQUEST_BYTES} "
            f"bytes that one instruction can, so the kernel issues {units.factor(gain)} as many as it needs.",
            "Load and store 16 bytes a thread (float4, uint4) from aligned addresses.",
            "high" if gain > 4 else "medium",
        )

    def explain(self, change: Change) -> Finding | None:
        found = [finding for finding in (_global(change), _shared(change)) if finding]
        if not found:
            return None
        terms = {term for finding in found for term in finding.cuts}
        cuts = {term: math.prod(finding.cuts.get(term, 1) for finding in found) for term in terms}
        return Finding(" ".join(finding.evidence for finding in found), cuts, confidence=found[0].confidence)


def fills_a_tile_by_words(kernel: Facts) -> bool:
    """Whether threads read shared memory a word at a time, for a register tile that is already large.

    A tile of t x t outputs does t FLOPs for each word that it reads.
    """
    by_words = kernel.loads_mostly_shared and kernel.passes_per_shared_access < CLEAR
    large_tile = _LARGE_TILE / CLEAR < kernel.flops_per_load < 4 * _LARGE_TILE
    return by_words and large_tile and not kernel.tensor_share


def _advise_shared(kernel: Facts) -> Remedy:
    gain = WIDEST_REQUEST_BYTES / LINE_BYTES
    share = ratio(kernel.shared_loads, kernel.instructions)
    return Remedy(
        # Unrolled shared loads have constant offsets, so no address arithmetic goes with them.
        cut(without(share * (1 - 1 / gain)), "issue", "execution", "arithmetic_wait")
        | cut(gain, "load_store", "shared_wait")
        # A wide load needs four passes, or two where threads share its addresses.
        | cut(gain / 3, "l1"),
        f"Shared loads are a word wide and make up {units.percent(share)} of the instructions, though each "
        f"already feeds {units.figures(kernel.flops_per_load)} FLOPs.",
        "Keep a thread's operands side by side in shared memory, and load 16 bytes at once (float4).",
        "medium",
    )


def _global(change: Change) -> Finding | None:
    gain = min(change.rise(lambda k: k.bytes_per_request), change.fall(lambda k: k.global_requests))
    # Up to a word a thread, requests also grow when threads stop reading the same address.
    wide = change.better.bytes_per_request > CLEAR * LINE_BYTES
    if not (gain > CLEAR and (wide or steady(change.fall(lambda k: k.thread_bytes)))):
        return None
    width = change.moved(lambda k: k.bytes_per_request, whole)
    return Finding(
        f"Bytes in a warp's global access {width}, and accesses {change.moved(lambda k: k.global_requests)}.",
        # L2 looks up a line at a time, so only requests for part of one cost it more.
        _wider_global_accesses(change.worse, gain)
        | cut(gain, "memory_wait", "block_starts")
        | cut(gain / 4, "l2"),
    )


def _shared(change: Change) -> Finding | None:
    gain = change.fall(lambda k: k.total("shared_loads"))
    passes = change.fall(lambda k: k.total("ideal_shared_wavefronts"))
    same_tiling = steady(change.fall(lambda k: k.threads)) and steady(change.fall(lambda k: k.flops))
    wide = change.better.passes_per_shared_access > CLEAR and not change.better.tensor_share > 0
    if not (1.5 < gain < math.inf and gain > CLEAR * passes and wide and same_tiling):
        return None
    return Finding(
        f"Shared loads {change.moved(lambda k: k.shared_loads)}, as their width changed.",
        _fewer_accesses(change.worse, change.worse.shared_loads, gain)
        | cut(gain, "shared_wait")
        | cut(passes, "l1"),
        confidence="medium",
    )


def _fewer_accesses(kernel: Facts, accesses: float, gain: float) -> Cuts:
    """Each access that goes takes its address arithmetic and its share of the loop with it."""
    gone = accesses * (1 - 1 / gain)
    of_instructions = min(ratio(_INSTRUCTIONS_PER_ACCESS * gone, kernel.instructions), 1 - 1 / gain)
    of_pipe = ratio(gone, first_known(kernel.memory_instructions, accesses))
    return cut(without(of_instructions), *INSTRUCTIONS) | cut(without(of_pipe), "load_store")


def _wider_global_accesses(kernel: Facts, gain: float) -> Cuts:
    # A request takes L1 a cycle however little it moves, but beyond a line, width saves nothing there.
    part_lines = kernel.global_requests - kernel.thread_bytes / LINE_BYTES
    of_l1 = ratio(part_lines, kernel.l1_cycles)
    return _fewer_accesses(kernel, kernel.global_requests, gain) | cut(without(of_l1), "l1")
