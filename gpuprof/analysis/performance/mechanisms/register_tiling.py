"""Operands loaded again and again, where a thread's registers could have kept them."""

from gpuprof.analysis.evidence import Amount, Evidence, Unit, listed
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, ratio
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.mechanisms.less_work import work_saved
from gpuprof.analysis.performance.mechanisms.mechanism import (
    ACCESS_METRICS,
    Claim,
    Mechanism,
    Remedy,
    cut,
    without,
)
from gpuprof.analysis.performance.mechanisms.shared_memory_tiling import (
    RESHAPED_BY_TILING,
    SharedMemoryTiling,
)
from gpuprof.analysis.performance.mechanisms.vectorization import fills_a_tile_by_words
from gpuprof.analysis.performance.terms import ISSUE_TERMS, OPERAND_TERMS, Term
from gpuprof.analysis.performance.thresholds import (
    CLEAR,
    SLIGHT,
    SOME_REUSE,
    STRONG,
    TILED_FLOPS_PER_LOAD,
    steady,
)
from gpuprof.analysis.resources.traffic import LINE_BYTES
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

_LEAST_FLOPS = 0.5  # for each load: a product with one output a thread does one, and a stencil about as many
_MOST_FLOPS_PER_MULTIPLY_ADD = 5  # an HFMA2 is four, so the arithmetic is mostly multiply-adds
_MUCH_REUSE = 6  # passes through L1 for each byte from DRAM; a stencil's few neighbours stay below it
_LEAST_LOADS = 0.1  # of the instructions
_BEST_FLOPS_PER_LOAD = 16  # of a register tile that still leaves room for enough warps
# A 4 x 4 tile of outputs needs a quarter of the loads, but leaves fewer threads to hide their latency.
# Without shared memory to feed it, they seldom hide that of more than a 2 x 2 tile.
_GAIN_FROM_SHARED, _GAIN_FROM_GLOBAL = 2.7, 1.4
_INSTRUCTIONS_PER_LOAD = 2  # a load takes its address arithmetic with it


class RegisterTiling(Mechanism):
    cause = Cause.REGISTER_TILING
    as_gain = as_loss = "the change in register tiling"
    order = 110
    brings = SharedMemoryTiling.brings
    costs = (Cause.OCCUPANCY, Cause.GRID_SIZE)
    needs = ("shared_loads", "ideal_shared_wavefronts", "registers", *ACCESS_METRICS)
    shown_by = (q.SHARED_LOADS, q.GLOBAL_REQUESTS)

    def advise(self, kernel: Facts) -> Remedy | None:
        per_load = kernel.flops_per_load
        multiply_adds = kernel.operations("ffma", "dfma", "hfma")
        multiplies = multiply_adds > kernel.flops / _MOST_FLOPS_PER_MULTIPLY_ADD
        # Wide loads feed many FLOPs each, and can still take all of L1's time.
        fills_l1 = kernel.busy("l1") > max(LIMITING, CLEAR * kernel.busy("issue")) and not kernel.tensor_share
        enough = _BEST_FLOPS_PER_LOAD * 2 if fills_l1 else TILED_FLOPS_PER_LOAD
        fed_by_loads = (multiplies or kernel.repeats_global_loads) and _LEAST_FLOPS < per_load < enough
        if not (fed_by_loads and _operand_reuse(kernel) > _MUCH_REUSE and kernel.instructions > 0):
            return None
        loads = (kernel.load_requests + kernel.shared_loads) / kernel.instructions
        if loads < _LEAST_LOADS and not fills_l1:
            return None
        if fills_a_tile_by_words(kernel):
            return None  # its loads should widen instead
        most = min(_GAIN_FROM_SHARED, max(enough, _BEST_FLOPS_PER_LOAD) / per_load)
        gain = most if kernel.loads_mostly_shared else _GAIN_FROM_GLOBAL
        overhead = min(_INSTRUCTIONS_PER_LOAD * loads, 1 - multiply_adds / WARP_SIZE / kernel.instructions)
        feeds, outputs = q.FLOPS_PER_LOAD.of(kernel), "several outputs (4 x 4, say)"
        words = "Each load feeds only {} FLOPs, so loads make up {} of the instructions."
        evidence = Evidence(words, feeds, Amount("Loads", loads, Unit.SHARE))
        if per_load >= TILED_FLOPS_PER_LOAD or loads < _LEAST_LOADS:
            words = "Loading operands keeps L1 {} busy, though each load feeds {} FLOPs."
            evidence = Evidence(words, Amount("L1 load", kernel.busy("l1"), Unit.SHARE), feeds)
            outputs = "more outputs (twice as many each way, say)"
        return Remedy(
            cut(gain, *OPERAND_TERMS, Term.MEMORY_WAIT, Term.L2, Term.BARRIER_UNIT, Term.ALU)
            | cut(without(overhead * (1 - 1 / gain)), *ISSUE_TERMS),
            evidence,
            f"Give each thread {outputs}, so that an operand in a register is used several times.",
        )

    def explain(self, change: Change) -> Claim | None:
        worse = change.worse
        coarser = change.fall(q.THREADS) > STRONG
        gain = change.fall(lambda k: k.operand_passes) / work_saved(change)
        had_reuse = _operand_reuse(worse) > SOME_REUSE and worse.flops_per_load > _LEAST_FLOPS
        more_per_load = change.rise(q.FLOPS_PER_LOAD) > CLEAR
        more_registers = change.rise(q.REGISTERS) > CLEAR
        is_tiled = had_reuse and more_per_load and (coarser or more_registers)
        is_kept = change.keeps_operands_in_registers and steady(change.drop(q.BYTES_PER_REQUEST), SLIGHT)
        if not (gain > CLEAR and (is_tiled or is_kept)) or change.only_fills_less:
            return None
        return Claim(
            self,
            listed(
                Evidence("FLOPs for each load {}", change.moved(q.FLOPS_PER_LOAD)),
                Evidence("registers a thread {}", change.moved(q.REGISTERS)),
            ),
            cut(gain, *OPERAND_TERMS),
            RESHAPED_BY_TILING,
            "high" if coarser else "medium",
        )


def _operand_reuse(kernel: Facts) -> float:
    """How many times each byte from DRAM passes through L1 or shared memory."""
    return ratio(kernel.operand_passes * LINE_BYTES, kernel.dram_read_bytes)
