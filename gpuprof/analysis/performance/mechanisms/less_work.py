"""The same result from fewer operations: another algorithm, skipped blocks, or no recomputation."""

from gpuprof.analysis.evidence import Evidence, joined
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.facts import first_known
from gpuprof.analysis.performance.mechanisms.mechanism import Change, Claim, Mechanism, cut
from gpuprof.analysis.performance.mechanisms.precision import narrowing
from gpuprof.analysis.performance.quantities import Formula
from gpuprof.analysis.performance.same_code import same_code_at_any_size
from gpuprof.analysis.performance.terms import WORK_TERMS
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT, STRONG, steady
from gpuprof.causes import Cause

_MIX: tuple[Formula, ...] = (
    lambda k: k.instructions * k.lanes,
    lambda k: k.special_functions * k.lanes,
    q.SHARED_LOADS,
)
_AROUND_FUNCTIONS: tuple[Formula, ...] = (lambda k: k.special_functions, lambda k: k.pipe_cycles("alu"))


class LessWork(Mechanism):
    cause = Cause.LESS_WORK
    as_gain, as_loss = "doing less work", "doing more work"
    order = 75
    brings = (Cause.CHEAPER_MATH, Cause.INSTRUCTION_PARALLELISM, Cause.SYNCHRONIZATION)
    costs = (*brings, Cause.CACHE_LOCALITY, Cause.GRID_SIZE)
    shown_by = (q.FLOPS, q.INSTRUCTIONS)

    def explain(self, change: Change) -> Claim | None:
        stored = change.fall(q.STORED_BYTES)
        same_output = steady(stored, STRONG) or steady(stored / narrowing(change), STRONG)
        passes = _fewer_passes(change)
        if not (_multiplies_less(change) or (same_output and (passes > 1 or _computes_less(change)))):
            return None
        evidence = Evidence(
            "{} {}, and bytes loaded {}.",
            "For about the same output, instructions" if same_output else "Instructions",
            change.moved(q.INSTRUCTIONS),
            change.moved(q.LOADED_BYTES),
        )
        if change.fall(q.FLOPS) > CLEAR:
            evidence = joined(evidence, Evidence("FLOPs {}.", change.moved(q.FLOPS)))
        if not same_output:
            evidence = joined(evidence, Evidence("A smaller problem would look alike."))
        elif same_code_at_any_size(change.worse, change.better):
            evidence = joined(evidence, Evidence("A shorter run on the same data would look alike."))
        gain = max(passes, first_known(change.fall(q.FLOPS), 1))
        return Claim(self, evidence, cut(gain, *WORK_TERMS), WORK_TERMS, "medium")


def _multiplies_less(change: Change) -> bool:
    """Neither reuse, fusion nor a number format lowers a product's FLOPs."""
    on_tensor_cores = all(side.works_mostly_on_tensor_cores for side in (change.worse, change.better))
    return on_tensor_cores and change.fall(q.FLOPS) > CLEAR


def _computes_less(change: Change) -> bool:
    """Tiling saves loads and no FLOPs. Cheaper math changes the mix of instructions, and a precise function
    takes its special functions and its tests of the range with it."""
    gain = change.fall(q.FLOPS)
    if not gain > CLEAR or change.worse.precision != change.better.precision:
        return False
    fewer_operands = gain > STRONG and change.fall(lambda k: k.operand_passes) > STRONG
    same_mix = all(steady(first_known(change.fall(count) / gain, 1), SLIGHT) for count in _MIX)
    only_flops = change.fall(lambda k: k.memory_instructions) < CLEAR and not any(
        change.fall(count) > SLIGHT for count in _AROUND_FUNCTIONS
    )
    return fewer_operands or same_mix or (only_flops and change.has_the_same_data)


def _fewer_passes(change: Change) -> float:
    """How many times fewer elements the same threads load, with no tile to stand in for those loads."""
    narrower = narrowing(change)
    gain = change.fall(q.LOADED_BYTES) / narrower
    no_tile = not change.rise(lambda k: k.shared_loads) > CLEAR and not change.rise(q.SHARED_BYTES) > CLEAR
    # Accesses of another width also load less where they overlapped, but L1 had served those repeats.
    as_wide = steady(change.drop(q.BYTES_PER_REQUEST), SLIGHT)
    were_passes = as_wide or change.fall(q.L2_BYTES) / narrower > STRONG
    same_threads = steady(change.fall(q.THREADS), SLIGHT)
    return gain if gain > CLEAR and same_threads and no_tile and were_passes else 1
