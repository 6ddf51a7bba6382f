"""Tiles whose loading takes turns with the computing, where the two could overlap."""

from gpuprof.analysis.evidence import Evidence, Unit, listed
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import ISSUE_TERMS, OPERAND_TERMS, Term
from gpuprof.analysis.performance.thresholds import CLEAR, LEADING_STALL, MOSTLY, SLIGHT, TAKEN_UP, steady
from gpuprof.causes import Cause

_OVERLAPPED = (Term.MEMORY_WAIT, Term.BARRIERS)
# Warps that no longer stop for loads run more smoothly, and a copy that bypasses registers does away with a
# store and its addressing. Neither is worth more than a third of a loop's work.
_SMOOTHER = cut(1.5, *ISSUE_TERMS, *OPERAND_TERMS, Term.ALU)
_STAGES = 5  # four tiles in flight beside the one in use
_ANOTHER_BUFFER = 1.3  # a fourth stage after three adds a third; padding adds far less
_SINGLED_OUT = 1.3  # how much more than the other waits the wait for global memory must fall

_BULK_LOADS = Quantity("Loads by bulk copies", Unit.SHARE, lambda k: k.bulk_share)


class AsyncPipelining(Mechanism):
    cause = Cause.ASYNC_PIPELINING
    as_gain = as_loss = "the change in asynchronous loading"
    order = 120
    hides_latency = True
    brings = (Cause.INSTRUCTION_PARALLELISM, Cause.SYNCHRONIZATION)
    costs = (*brings, Cause.CHEAPER_MATH, Cause.OCCUPANCY)  # the buffers take shared memory
    needs = ("stall_long_scoreboard", "global_load_requests", "shared_stores")
    shown_by = (q.ASYNC_LOADS,)
    located_by = "stall_samples"

    def advise(self, kernel: Facts) -> Remedy | None:
        if kernel.loads_mostly_async:
            return _advise_more_stages(kernel)
        if not kernel.stages_tiles:
            return None
        has_async_copies = kernel.main["async_copies"] is not None
        means = "with cp.async or TMA into a ring of buffers" if has_async_copies else "into a second buffer"
        return Remedy(
            cut(_STAGES, Term.MEMORY_WAIT),
            Evidence(
                "Tiles go to shared memory through registers, and warps wait for them {} of the time: "
                "loading and computing take turns.",
                q.MEMORY_STALLS.of(kernel),
            ),
            f"Fetch the next tiles while computing on this one, {means}.",
        )

    def explain(self, change: Change) -> Claim | None:
        worse, better = change.worse, change.better
        if better.async_share - worse.async_share > TAKEN_UP:
            copied = Evidence("The share of loads copied asynchronously {}", change.moved(q.ASYNC_LOADS))
            # Other tiles, or a library's other kernel, may bring their own way of loading.
            alone = steady(change.fall(q.THREADS), SLIGHT) and not better.has_a_library_kernel
            return Claim(self, listed(copied, _waits(change)), _SMOOTHER, _OVERLAPPED, stands_alone=alone)
        if better.bulk_share - worse.bulk_share > TAKEN_UP:
            copied = Evidence("The share of loads made by bulk copies (TMA) {}.", change.moved(_BULK_LOADS))
            return Claim(self, copied, _SMOOTHER, _OVERLAPPED)
        staged = all(kernel.loads_mostly_async or kernel.stages_tiles for kernel in (worse, better))
        same_tiles = steady(change.fall(q.LOADED_BYTES)) and steady(change.fall(q.THREADS))
        return self._explain_prefetching(change) if staged and same_tiles else None

    def _explain_prefetching(self, change: Change) -> Claim | None:
        """More stages, or a tile held in registers: the same tiles, with less waiting for them."""
        if not change.fall(lambda k: k.stall_cycles("long_scoreboard") + k.stall_cycles("barrier")) > CLEAR:
            return None
        if change.rise(q.SHARED_BYTES) > _ANOTHER_BUFFER:
            room = Evidence("A block's buffers {}", change.moved(q.SHARED_BYTES))
            return Claim(self, listed(room, _waits(change)), _SMOOTHER, _OVERLAPPED, "medium")
        same_accesses = steady(change.fall(lambda k: k.memory_instructions))
        # Other causes shorten every wait alike. Prefetching shortens the wait for global memory alone.
        others = change.fall(lambda k: k.stall_cycles("short_scoreboard") + k.stall_cycles("wait"))
        alone = change.fall(lambda k: k.stall_cycles("long_scoreboard")) > _SINGLED_OUT * max(others, 1)
        if not (same_accesses and alone) or change.work != 1:
            return None
        evidence = listed(Evidence("The same tiles pass through shared memory"), _waits(change))
        return Claim(self, evidence, owns=(Term.MEMORY_WAIT,), confidence="low")


def _advise_more_stages(kernel: Facts) -> Remedy | None:
    """Where each SM has room for twice the blocks that it gets, it has room for twice their buffers."""
    if kernel.loads_mostly_bulk or not (kernel.waves < MOSTLY and q.MEMORY_STALLS(kernel) > LEADING_STALL):
        return None
    words = "Tiles are copied asynchronously, yet warps wait for them {} of the time."
    change = "Keep more tiles in flight: there is shared memory for more stages."
    return Remedy(cut(_STAGES, *_OVERLAPPED), Evidence(words, q.MEMORY_STALLS.of(kernel)), change, "medium")


def _waits(change: Change) -> Evidence:
    moved = change.moved(q.MEMORY_STALLS)
    return Evidence("the share of warp time spent waiting for global memory {}", moved)
