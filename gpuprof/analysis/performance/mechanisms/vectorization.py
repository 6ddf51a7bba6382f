"""Loads and stores that move less than one instruction can."""

import math
from dataclasses import replace

from gpuprof.analysis.evidence import Amount, Evidence, Unit, joined
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.account import Cuts
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import (
    ACCESS_METRICS,
    Claim,
    Mechanism,
    Remedy,
    cut,
    together,
    without,
)
from gpuprof.analysis.performance.mechanisms.precision import narrowing
from gpuprof.analysis.performance.terms import INSTRUCTION_TERMS, ISSUE_TERMS, OPERAND_TERMS, Term
from gpuprof.analysis.performance.thresholds import CLEAR, FEW_WAVES, SCATTERED, STRONG, steady
from gpuprof.analysis.resources.traffic import LINE_BYTES, SECTOR_BYTES, WIDEST_REQUEST_BYTES
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

# A global access, its 64-bit address, an index, a bounds test and a branch. A shared load in an unrolled
# loop has a constant offset, and needs none of those.
_INSTRUCTIONS_PER_ACCESS = 6
_LEAST_WIDENING = 1.9  # to twice the width, allowing for a few accesses that are wide already
_SURE_WIDENING = 4  # beyond this the data is narrower than a word, and widening nearly always pays
_SMALLEST_TILE, _LARGEST_TILE = 4, 16  # outputs a side, of a register tile that counts as large
_PASSES_PER_WIDE_LOAD = 3  # four, or two where threads share its addresses


class Vectorization(Mechanism):
    cause = Cause.VECTORIZATION
    as_gain = "widening memory accesses"
    as_loss = "narrowing memory accesses"
    order = 140
    brings = (Cause.INSTRUCTION_PARALLELISM,)
    costs = (Cause.OCCUPANCY,)
    needs = ACCESS_METRICS
    shown_by = (q.GLOBAL_REQUESTS, q.SHARED_LOADS)

    def advise(self, kernel: Facts) -> Remedy | None:
        if fills_a_tile_by_words(kernel):
            return _advise_shared(kernel)
        gain = ratio(WIDEST_REQUEST_BYTES, kernel.bytes_per_request)
        # Accesses that waste sectors are side by side if L1 serves their repeats.
        side_by_side = (
            kernel.sector_excess >= SCATTERED and kernel.l2_read_bytes < CLEAR * kernel.loaded_bytes
        )
        contiguous = kernel.sector_excess < SCATTERED or side_by_side
        if (
            not (gain >= _LEAST_WIDENING and contiguous and kernel.bytes_per_request >= SECTOR_BYTES)
            or kernel.loads_mostly_bulk
            or kernel.warp_threads < WARP_SIZE
        ):
            return None
        if kernel.repeats_global_loads and not (side_by_side or kernel.works_mostly_on_tensor_cores):
            return None  # loads that repeat each other should go, not widen
        return Remedy(
            # A wider load also takes longer to return.
            cut(math.sqrt(gain), Term.MEMORY_WAIT)
            | cut(gain, Term.BLOCK_STARTS)
            | _wider_global_accesses(kernel, gain)
            | cut(min(gain, kernel.sector_excess) if side_by_side else 1, Term.L1, Term.L2),
            Evidence(
                "A warp's global access moves {} of the {} bytes that one instruction can, so the kernel "
                "issues {} as many as it needs.",
                q.BYTES_PER_REQUEST.of(kernel),
                Amount("Bytes in the widest access", WIDEST_REQUEST_BYTES, Unit.WHOLE),
                Amount("Global requests against the fewest", gain, Unit.FACTOR),
            ),
            "Load and store 16 bytes a thread (float4, uint4) from aligned addresses.",
            "high" if gain > _SURE_WIDENING and not side_by_side else "medium",
        )

    def explain(self, change: Change) -> Claim | None:
        claims = [claim for claim in (self._explain_global(change), self._explain_shared(change)) if claim]
        if not claims:
            return None
        return replace(
            claims[0],
            evidence=joined(*(claim.evidence for claim in claims)),
            cuts=together(*(claim.cuts for claim in claims)),
        )

    def _explain_global(self, change: Change) -> Claim | None:
        gain = 1 if change.replaces_its_loads or change.widens_by_aligning else change.widening
        # Up to a word a thread, requests also grow when threads stop reading the same address.
        wide = change.better.bytes_per_request > CLEAR * LINE_BYTES
        if not (
            gain > CLEAR
            and (wide or steady(change.fall(lambda k: k.thread_bytes)) or change.store_widening > STRONG)
        ):
            return None
        shared_sectors = change.sectors_saved_by_widening
        return Claim(
            self,
            Evidence(
                "Bytes in a warp's global access {}, and accesses {}.",
                change.moved(q.BYTES_PER_REQUEST),
                change.moved(q.GLOBAL_REQUESTS),
            ),
            cuts_of_widening(change)
            | (cut(shared_sectors, Term.L1, Term.L2, Term.SHARED_WAIT) if shared_sectors > CLEAR else {}),
        )

    def _explain_shared(self, change: Change) -> Claim | None:
        gain = change.fall(lambda k: k.total("shared_loads"))
        passes = change.fall(lambda k: k.total("ideal_shared_wavefronts"))
        same_tiling = steady(change.fall(q.THREADS)) and steady(change.fall(q.FLOPS))
        wide = change.better.passes_per_shared_access > CLEAR and not change.better.tensor_share > 0
        if not (STRONG < gain < math.inf and gain > CLEAR * passes and wide and same_tiling):
            return None
        return Claim(
            self,
            Evidence("Shared loads {}, as their width changed.", change.moved(q.SHARED_LOADS)),
            _fewer_accesses(change.worse, change.worse.shared_loads, gain, instructions_each=1)
            | cut(gain, Term.SHARED_WAIT)
            | cut(passes, Term.L1),
            confidence="medium",
        )


def elements_widening(change: Change) -> float:
    """How many of a thread's accesses became one, where narrower elements hide a part of that."""
    if not change.widening > CLEAR:
        return change.widening
    return min(change.widening * narrowing(change), change.fall(q.GLOBAL_REQUESTS))


def cuts_of_widening(change: Change) -> Cuts:
    gain, fewer_threads = elements_widening(change), change.coarsening
    # With several elements a thread, fewer threads take part in a block's reduction or scan.
    exchanges_less = (
        fewer_threads > STRONG and change.fall(q.SHARED_LOADS) > STRONG and change.worse.waves > FEW_WAVES
    )
    return (
        _wider_global_accesses(change.worse, gain)
        # Where there is no arithmetic, every instruction is there to address the data.
        | cut(gain if change.worse.flops == 0 else 1, *INSTRUCTION_TERMS)
        | cut(min(fewer_threads, gain) if exchanges_less else 1, *INSTRUCTION_TERMS, *OPERAND_TERMS)
        | cut(gain, Term.MEMORY_WAIT, Term.BLOCK_STARTS)
        # L2 looks up a line at a time, so only requests for part of one cost it more.
        | cut(gain / (WIDEST_REQUEST_BYTES / LINE_BYTES), Term.L2)
    )


def fills_a_tile_by_words(kernel: Facts) -> bool:
    """Whether threads read shared memory a word at a time, for a register tile that is already large.

    A tile of t x t outputs does t FLOPs for each word that it reads.
    """
    by_words = kernel.loads_mostly_shared and kernel.passes_per_shared_access < CLEAR
    large_tile = _SMALLEST_TILE / CLEAR < kernel.flops_per_load < _LARGEST_TILE
    return by_words and large_tile and not kernel.tensor_share


def _advise_shared(kernel: Facts) -> Remedy:
    gain = WIDEST_REQUEST_BYTES / LINE_BYTES
    share = ratio(kernel.shared_loads, kernel.instructions)
    return Remedy(
        # Unrolled shared loads have constant offsets, so no address arithmetic goes with them.
        cut(without(share * (1 - 1 / gain)), *ISSUE_TERMS)
        | cut(gain, Term.LOAD_STORE, Term.SHARED_WAIT)
        | cut(gain / _PASSES_PER_WIDE_LOAD, Term.L1),
        Evidence(
            "Shared loads are a word wide and make up {} of the instructions, though each already feeds {} "
            "FLOPs.",
            Amount("Shared loads among the instructions", share, Unit.SHARE),
            q.FLOPS_PER_LOAD.of(kernel),
        ),
        "Keep a thread's operands side by side in shared memory, and load 16 bytes at once (float4).",
        "medium",
    )


def _fewer_accesses(kernel: Facts, accesses: float, gain: float, instructions_each: int) -> Cuts:
    gone = accesses * (1 - 1 / gain)
    of_instructions = min(ratio(instructions_each * gone, kernel.instructions), 1 - 1 / gain)
    of_pipe = ratio(gone, first_known(kernel.memory_instructions, accesses))
    return cut(without(of_instructions), *INSTRUCTION_TERMS) | cut(without(of_pipe), Term.LOAD_STORE)


def _wider_global_accesses(kernel: Facts, gain: float) -> Cuts:
    # A request takes L1 a cycle however little it moves, but beyond a line, width saves nothing there.
    part_lines = kernel.global_requests - kernel.thread_bytes / LINE_BYTES
    of_l1 = ratio(part_lines, kernel.l1_cycles)
    fewer = _fewer_accesses(kernel, kernel.global_requests, gain, _INSTRUCTIONS_PER_ACCESS)
    return fewer | cut(without(of_l1), Term.L1)
